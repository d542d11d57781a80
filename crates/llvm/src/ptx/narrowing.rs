//! Works round a fault of NVIDIA's assembler.
//!
//! A store may take the low bits of a wider register. If that register has no type and was set by a
//! floating-point instruction, the assembler converts its value to an integer instead. It does not
//! for a copy of the register, which costs nothing.

/// The prefixes of LLVM's untyped registers, the longer first, and their widths.
const REGISTERS: [(&str, u32); 3] = [("%rs", 16), ("%rd", 64), ("%r", 32)];

pub fn store_from_copies(ptx: &str) -> String {
    ptx.lines().map(|line| with_copies(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// Nothing unless the line is a store that narrows.
fn with_copies(line: &str) -> Option<String> {
    let name = line.split_whitespace().find(|word| !word.starts_with('@'))?;
    let bits: u32 = name.strip_prefix("st.")?.rsplit('.').next()?.get(1..)?.parse().ok()?;
    let (start, values) = line.split_once("],")?;
    let mut copies = String::new();
    let mut copied = |(index, piece): (usize, &str)| {
        let value = piece.trim_matches([' ', '\t', '{', '}', ',', ';']);
        match REGISTERS.into_iter().find(|(prefix, _)| value.starts_with(prefix)) {
            Some((_, width)) if width > bits => {
                copies +=
                    &format!(".reg .b{width} copy{index}; mov.b{width} copy{index}, {value}; ");
                piece.replace(value, &format!("copy{index}"))
            }
            _ => piece.to_owned(),
        }
    };
    let values: String = values.split_inclusive([',', ';']).enumerate().map(&mut copied).collect();
    (!copies.is_empty()).then(|| format!("\t{{ {copies}\n{start}],{values}\n\t}}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(line: &str) -> Option<String> {
        with_copies(line).map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn only_registers_that_are_wider_than_the_store_are_copied() {
        assert_eq!(
            rewritten("\tst.global.b8 \t[%rd4], %r1;").unwrap(),
            "{ .reg .b32 copy0; mov.b32 copy0, %r1; st.global.b8 [%rd4], copy0; }"
        );
        assert_eq!(
            rewritten("\t@%p1 st.v2.u8 [%rd4+2], {0, %rs12};").unwrap(),
            "{ .reg .b16 copy1; mov.b16 copy1, %rs12; @%p1 st.v2.u8 [%rd4+2], {0, copy1}; }"
        );
        for line in ["st.u16 [%rd4], %rs1;", "st.f32 [%rd4], %f1;", "ld.u8 %r1, [%rd4];", ""] {
            assert_eq!(rewritten(line), None);
        }
    }
}
