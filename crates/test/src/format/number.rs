//! Reads numbers.

use super::Dialect;
use crate::element::{Class, Element};
use regex::Regex;
use std::sync::LazyLock;

/// The bits of `word` as a value of `element`.
pub fn value(word: &str, element: Element, dialect: Dialect) -> Result<u64, String> {
    if element.class == Class::Real {
        let value = real(word, dialect)?;
        let is_cut = dialect == Dialect::Piglit && element.bytes == 2;
        return Ok(if is_cut { piglit_half(value as f32) } else { element.round(value) });
    }
    if element.class == Class::Unsigned && sign(word, dialect).0 {
        return Err(format!("`{word}` is negative, but {} is unsigned", element.name));
    }
    let value = integer(word, dialect)?;
    let nearest = value.clamp(i64::MIN.into(), u64::MAX.into());
    // Values wrap to the type, so that 0xff is a char.
    if nearest == value || dialect == Dialect::Piglit {
        return Ok(element.wrap(nearest));
    }
    Err(format!("`{word}` does not fit in 64 bits"))
}

/// Whether the word is negative, and the rest of it.
pub fn sign(word: &str, dialect: Dialect) -> (bool, &str) {
    match word.strip_prefix(|c| c == '-' || c == '\u{2212}' && dialect == Dialect::Cruller) {
        Some(rest) => (true, rest),
        None => (false, word.strip_prefix('+').unwrap_or(word)),
    }
}

fn hexadecimal(digits: &str) -> Option<&str> {
    digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X"))
}

/// Reads an integer as C does. Very long ones saturate.
pub fn integer(word: &str, dialect: Dialect) -> Result<i128, String> {
    let (negative, mut digits) = sign(word, dialect);
    if dialect == Dialect::Cruller {
        digits = digits.trim_end_matches(['u', 'U', 'l', 'L']);
    }
    let (digits, radix) = match hexadecimal(digits) {
        Some(digits) => (digits, 16),
        None => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix.max(10))) {
        return Err(format!("`{word}` is not an integer"));
    }
    if dialect == Dialect::Cruller && !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(format!("`{word}` is not octal, as its leading zero says; drop the zero"));
    }
    let push = |sum: i128, digit: u32| (sum * i128::from(radix) + i128::from(digit)).min(1 << 80);
    let magnitude = digits.chars().map_while(|c| c.to_digit(radix)).fold(0, push);
    Ok(if negative { -magnitude } else { magnitude })
}

/// The spellings that Piglit takes. It ignores the junk after the first group.
static PIGLIT_REAL: LazyLock<Regex> = LazyLock::new(|| {
    let decimal = r"([0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?)(?:e*[+-]*[0-9]*)";
    let others = r"0[xX].*|nan|NaN|NAN|inf|Inf|INF|infinity|Infinity|INFINITY";
    Regex::new(&format!("^(?:{decimal}|({others}))$")).expect("the pattern is valid")
});

pub fn real(word: &str, dialect: Dialect) -> Result<f64, String> {
    let (negative, digits) = sign(word, dialect);
    let digits = match dialect {
        Dialect::Cruller => Some(digits).filter(|digits| !digits.starts_with(['+', '-'])),
        Dialect::Piglit => PIGLIT_REAL
            .captures(digits)
            .and_then(|groups| groups.get(1).or(groups.get(2)))
            .map(|group| group.as_str()),
    };
    let magnitude = digits.and_then(|digits| match hexadecimal(digits) {
        Some(digits) => hexadecimal_real(digits),
        None => digits.parse().ok().or_else(|| without_suffix(digits).parse().ok()),
    });
    let magnitude = magnitude.ok_or_else(|| format!("`{word}` is not a number"))?;
    Ok(if negative { -magnitude } else { magnitude })
}

fn without_suffix(digits: &str) -> &str {
    digits.strip_suffix(['f', 'F', 'h', 'H']).unwrap_or(digits)
}

fn hexadecimal_real(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let mut exponent = i64::from(without_suffix(exponent).parse::<i32>().ok()?);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    exponent -= 4 * fraction.len() as i64;
    let mut mantissa = 0u128;
    for c in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(c.to_digit(16)?);
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits this far down only break ties.
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    // The power itself may be out of range, so it is applied in two halves.
    let exponent = exponent.clamp(-2000, 2000) as i32;
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// Piglit cuts a float's fields short, which is right only for zero and the normal range.
fn piglit_half(value: f32) -> u64 {
    let bits = u64::from(value.to_bits());
    let sign = bits >> 16 & 0x8000;
    match value {
        0.0 => sign,
        _ if value.is_nan() => 0xfe00,
        _ if value.is_infinite() => 0xfc00,
        _ => sign | (bits >> 13).wrapping_sub(112 << 10) & 0x7fff,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value in our dialect and in Piglit's, with `!` for a refusal.
    fn read(name: &str, word: &str) -> String {
        let element = Element::named(name).unwrap();
        let show = |dialect| value(word, element, dialect).map_or("!".into(), |v| element.show(v));
        format!("{} {}", show(Dialect::Cruller), show(Dialect::Piglit))
    }

    #[test]
    fn spellings() {
        for (name, word, expected) in [
            ("int", "010", "8 8"),
            ("int", "08", "! 0"),
            ("int", "7u", "7 !"),
            ("int", "1.0", "! !"),
            ("char", "0xff", "-1 -1"),
            ("uint", "-1", "! !"),
            ("long", "-9223372036854775808", "-9223372036854775808 -9223372036854775808"),
            ("ulong", "99999999999999999999", "! 18446744073709551615"),
            ("long", "0xfffffffffffffffe", "-2 -2"),
            ("float", ".5", "0.5 !"),
            ("float", "1.0f", "1.0 !"),
            ("float", "1E3", "1000.0 !"),
            ("float", "1-2", "! 1.0"),
            ("float", "--1", "! !"),
            ("float", "1,5", "! !"),
            ("float", "0x1f", "31.0 31.0"),
            ("float", "-0x1.8p-1", "-0.75 -0.75"),
            ("double", "0x1p-1074", "5e-324 5e-324"),
            ("half", "inf", "inf -inf"),
            ("half", "2051", "2052.0 2050.0"),
            ("half", "2049.0000001", "2050.0 2048.0"),
        ] {
            assert_eq!(read(name, word), expected, "{name} {word}");
        }
    }
}
