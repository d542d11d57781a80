//! Reads NumPy's `.npy` files.

use crate::data::Layout;
use crate::element::Class;

/// The text that follows a key in the header, which is a Python dictionary.
fn field<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    Some(header.split_once(key)?.1.split_once(':')?.1.trim_start())
}

/// The header and the data.
fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match file.strip_prefix(b"\x93NUMPY")? {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length as usize)?;
    Some((str::from_utf8(header).ok()?, data))
}

/// The values of an array in any shape, whose type and size must be those of `layout`.
pub fn values(file: &[u8], layout: Layout) -> Result<Vec<u64>, String> {
    let (header, data) = split(file).ok_or("it is not an .npy file")?;
    let element = layout.element;
    let described = field(header, "descr").and_then(|text| text.split(['\'', '"']).nth(1));
    let (order, code) =
        described.and_then(|text| text.split_at_checked(1)).ok_or("its header names no type")?;
    let (letter, family) = match element.class {
        Class::Signed => ('i', "int"),
        Class::Unsigned => ('u', "uint"),
        Class::Real => ('f', "float"),
    };
    if code != format!("{letter}{}", element.bytes) {
        let name = element.name;
        let bits = element.bits();
        return Err(format!(
            "it holds `{code}`, not {name}; save it with astype('{family}{bits}')"
        ));
    }
    if field(header, "fortran_order").is_some_and(|text| text.starts_with("True")) {
        return Err("it is in Fortran order; save it with ascontiguousarray".into());
    }
    if data.len() != layout.components() * element.bytes {
        let count = data.len() / element.bytes;
        return Err(format!("it holds {count} values, not {}", layout.components()));
    }
    let read = |bytes| match order {
        ">" => element.read(bytes).swap_bytes() >> (64 - element.bits()),
        _ => element.read(bytes),
    };
    Ok(data.chunks_exact(element.bytes).map(read).collect())
}
