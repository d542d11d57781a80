//! Formats the records that `printf` in kernels leaves in its buffer.
//!
//! The buffer is `u32 used, u32 capacity` and then records. A record is `u32 length, u32 count`,
//! `count` pairs of `u64 tag, u64 bits` (one per scalar or vector component), and then the format
//! and each string argument, NUL-terminated. A record that does not fit still counts as used, so
//! `used` beyond `capacity` means that output was lost. A failed `assert` is a record whose last pair has a tag
//! of its own.

use crate::os::{self, Number};
use crate::{Result, bail};
use std::sync::{Once, OnceLock};

/// The size to advertise. A record is much larger than the text that it stands for.
pub const ADVERTISED_BYTES: u64 = 1 << 20;

/// The size of a buffer, header included.
pub const BUFFER_BYTES: u64 = 16 << 20;

/// The size of the header.
pub const HEADER_BYTES: usize = 8;

const CAPACITY: usize = BUFFER_BYTES as usize - HEADER_BYTES;

/// Text is written once there is this much, since wide fields make far more of it than of records.
const PIECE_BYTES: usize = 64 << 10;

/// Wider fields and greater precisions are cut down to this.
const MAX_FIELD: usize = 1 << 16;

const TAG_DOUBLE: u64 = 1;
const TAG_STRING: u64 = 2;
const TAG_ASSERTION: u64 = 3;

/// The header of an empty buffer.
pub fn empty_header() -> [u8; HEADER_BYTES] {
    ((CAPACITY as u64) << 32).to_le_bytes()
}

fn claimed_bytes(header: [u8; HEADER_BYTES]) -> usize {
    u64::from_le_bytes(header) as u32 as usize
}

/// How many bytes after `header` hold records.
pub fn used_bytes(header: [u8; HEADER_BYTES]) -> usize {
    claimed_bytes(header).min(CAPACITY)
}

/// The output of one launch. It says on standard error, once, if any is lost.
pub struct Printer {
    kernel_name: String,
    complaint: Once,
    /// The message of the first `assert` that failed.
    assertion: OnceLock<String>,
}

impl Printer {
    pub fn new(kernel_name: &str) -> Printer {
        Printer {
            kernel_name: kernel_name.to_owned(),
            complaint: Once::new(),
            assertion: OnceLock::new(),
        }
    }

    /// Prints a buffer's records, up to the first that is incomplete, on the host's standard output.
    pub fn print(&self, header: [u8; HEADER_BYTES], records: &[u8]) {
        let mut records = &records[..used_bytes(header)];
        let mut text = Vec::new();
        while let Some((format, values, is_assertion)) = next_record(&mut records) {
            if is_assertion {
                self.assertion.get_or_init(|| {
                    let mut message = Vec::new();
                    format_record(format, values.into_iter(), &mut message);
                    String::from_utf8_lossy(&message).into_owned()
                });
                continue;
            }
            format_record(format, values.into_iter(), &mut text);
            if text.len() >= PIECE_BYTES {
                self.write(&mut text);
            }
        }
        if !text.is_empty() {
            self.write(&mut text);
        }
        if claimed_bytes(header) > CAPACITY {
            self.complain(format_args!("its buffer of {} MiB was full", BUFFER_BYTES >> 20));
        }
    }

    fn write(&self, text: &mut Vec<u8>) {
        if let Err(cause) = os::write_stdout(text) {
            self.complain(format_args!("cannot write to standard output: {cause}"));
        }
        text.clear();
    }

    /// Fails if an `assert` did, in what has been printed so far.
    pub fn check_assertions(&self) -> Result<()> {
        match self.assertion.get() {
            Some(message) => bail!(OutOfResources, "{message}"),
            None => Ok(()),
        }
    }

    /// Says that output was lost.
    pub fn complain(&self, cause: impl std::fmt::Display) {
        let name = &self.kernel_name;
        self.complaint
            .call_once(|| os::tell_user(format_args!("`printf` in `{name}` lost output: {cause}")));
    }
}

#[derive(Clone, Copy)]
enum Value<'a> {
    Integer(u64),
    Double(f64),
    String(u64, &'a [u8]),
}

/// Its format, its values, and whether it is of a failed `assert`.
fn next_record<'a>(records: &mut &'a [u8]) -> Option<(&'a [u8], Vec<Value<'a>>, bool)> {
    let header = u64::from_le_bytes(*records.first_chunk()?);
    let length = header as u32 as usize;
    let count = (header >> 32) as usize;
    let (pairs, strings) = records.split_off(..length)?.get(8..)?.split_at_checked(16 * count)?;
    let mut strings = strings.split(|&byte| byte == 0);
    let format = strings.next()?;
    let values = pairs.as_chunks::<8>().0.as_chunks().0.iter().map(|&[tag, bits]| {
        let bits = u64::from_le_bytes(bits);
        match u64::from_le_bytes(tag) {
            TAG_DOUBLE => Value::Double(f64::from_bits(bits)),
            TAG_STRING => Value::String(bits, strings.next().unwrap_or_default()),
            _ => Value::Integer(bits),
        }
    });
    let is_assertion =
        pairs.last_chunk::<16>().is_some_and(|last| last.starts_with(&TAG_ASSERTION.to_le_bytes()));
    Some((format, values.collect(), is_assertion))
}

fn format_record<'a>(
    mut format: &[u8],
    mut values: impl Iterator<Item = Value<'a>>,
    text: &mut Vec<u8>,
) {
    while let Some(&byte) = format.split_off_first() {
        let mut rest = format;
        match (byte == b'%').then(|| Conversion::parse(&mut rest, &mut values)).flatten() {
            // What is not a conversion stands for itself.
            None => text.push(byte),
            Some(Conversion { specifier: b'%', .. }) => {
                text.push(b'%');
                format = rest;
            }
            Some(conversion) => {
                for (lane, value) in values.by_ref().take(conversion.lanes).enumerate() {
                    text.extend((lane > 0).then_some(b','));
                    conversion.write(value, text);
                }
                format = rest;
            }
        }
    }
}

/// `%[flags][width][.precision][vN][length]specifier`
struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    integer_bits: u32,
    specifier: u8,
}

impl Conversion {
    fn parse<'a>(format: &mut &[u8], values: &mut impl Iterator<Item = Value<'a>>) -> Option<Self> {
        let mut flags: String = take_all(format, b"-+ #0").iter().map(|&f| char::from(f)).collect();
        let mut field = |format: &mut &[u8]| match take(format, b'*').then(|| values.next()) {
            Some(Some(Value::Integer(bits))) => i64::from(bits as i32),
            Some(_) => 0,
            None => number(format) as i64,
        };
        let width = field(format);
        flags.extend((width < 0).then_some('-'));
        let precision = take(format, b'.').then(|| field(format));
        let lanes = if take(format, b'v') { number(format) } else { 1 };
        let integer_bits = match take_all(format, b"hlztj") {
            b"hh" => 8,
            b"h" => 16,
            b"" | b"hl" => 32,
            _ => 64,
        };
        Some(Conversion {
            flags,
            width: (width.unsigned_abs() as usize).min(MAX_FIELD),
            precision: precision
                .and_then(|digits| usize::try_from(digits).ok())
                .map(|n| n.min(MAX_FIELD)),
            lanes,
            integer_bits,
            specifier: *format.split_off_first().filter(|s| b"diouxXfFeEgGaAcsp%".contains(s))?,
        })
    }

    fn write(&self, value: Value, text: &mut Vec<u8>) {
        let (bits, real) = match value {
            Value::Integer(bits) | Value::String(bits, _) => (bits, bits as i64 as f64),
            Value::Double(real) => (real as i64 as u64, real),
        };
        let unused = 64 - self.integer_bits;
        let number = match (self.specifier, value) {
            (b's', Value::String(_, string)) => {
                return self
                    .pad(&string[..string.len().min(self.precision.unwrap_or(usize::MAX))], text);
            }
            (b's', _) => return self.pad(b"(null)", text),
            (b'c', _) => return self.pad(&[bits as u8], text),
            (b'p', _) => return self.pad(format!("{bits:#x}").as_bytes(), text),
            (b'd' | b'i', _) => Number::Integer((bits << unused) as i64 >> unused),
            (b'o' | b'u' | b'x' | b'X', _) => Number::Integer((bits << unused >> unused) as i64),
            // A NaN's sign depends on the device and the tier, and means nothing.
            _ => Number::Real(if real.is_nan() { real.abs() } else { real }),
        };
        text.extend(os::format_number(
            &self.flags,
            self.width,
            self.precision,
            self.specifier,
            number,
        ));
    }

    fn pad(&self, content: &[u8], text: &mut Vec<u8>) {
        let padding = vec![b' '; self.width.saturating_sub(content.len())];
        let parts =
            if self.flags.contains('-') { [content, &padding] } else { [&padding, content] };
        text.extend(parts.concat());
    }
}

fn take(format: &mut &[u8], byte: u8) -> bool {
    format.first() == Some(&byte) && format.split_off_first().is_some()
}

fn take_all<'a>(format: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let length = format.iter().take_while(|byte| set.contains(byte)).count();
    format.split_off(..length).unwrap_or_default()
}

fn number(format: &mut &[u8]) -> usize {
    let digits = take_all(format, b"0123456789").iter();
    digits.fold(0, |sum, digit| (sum * 10 + usize::from(digit - b'0')).min(MAX_FIELD))
}

#[cfg(test)]
mod tests {
    use super::Value::{Double, Integer};
    use super::*;

    fn check(format: &str, values: &[Value], expected: &str) {
        let mut text = Vec::new();
        format_record(format.as_bytes(), values.iter().copied(), &mut text);
        assert_eq!(String::from_utf8_lossy(&text), expected);
    }

    #[test]
    fn conversions_follow_c() {
        check(
            "%5d|%-5u|%#x",
            &[Integer(-3i64 as u64), Integer(7), Integer(255)],
            "   -3|7    |0xff",
        );
        check(
            "%hhd %u %lu",
            &[Integer(0xff), Integer(u64::MAX), Integer(1 << 40)],
            "-1 4294967295 1099511627776",
        );
        check("%.2f %e %g %a", &[Double(1.25); 4], "1.25 1.250000e+00 1.25 0x1.4p+0");
        check("%.2s|%3c|%%", &[Value::String(8, b"abc"), Integer(65)], "ab|  A|%");
        check("%*d|", &[Integer(-3i64 as u64), Integer(1)], "1  |");
    }

    #[test]
    fn vectors_are_joined_by_commas() {
        check(
            "%2.1v2hlf %#v2hhx",
            &[Double(1.0), Double(2.0), Integer(0x1fa), Integer(1)],
            "1.0,2.0 0xfa,0x1",
        );
    }

    #[test]
    fn bad_formats_and_records_do_no_harm() {
        check("%n %d %", &[], "%n  %");
        for mut records in [&[0; 16][..], &[16, 0, 0, 0, 9, 0, 0, 0, b'x', 0, 0, 0, 0, 0, 0, 0]] {
            assert!(next_record(&mut records).is_none());
        }
    }
}
