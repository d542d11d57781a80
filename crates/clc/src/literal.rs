//! The values of number, character and string literals.

use cruller_front::Num;

/// A number literal's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(Num, u64),
    /// The type that its suffix gives, if any, and its value as a `float` and as a `double`.
    Float(Option<Num>, f32, f64),
}

type Result<T> = std::result::Result<T, &'static str>;

pub fn number(text: &[u8]) -> Result<Number> {
    if text.contains(&b'\'') {
        return number(&text.iter().copied().filter(|&byte| byte != b'\'').collect::<Vec<_>>());
    }
    let (radix, digits) = match text {
        [b'0', b'o' | b'O', digits @ ..] => (8, digits),
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        _ => (10, text),
    };
    let length = digits.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    match (radix, digits.get(length)) {
        (10, Some(b'.' | b'e' | b'E')) => decimal_float(text),
        (16, Some(b'.' | b'p' | b'P')) => hex_float(digits),
        (10, _) if text[0] == b'0' => integer(&digits[..length], 8, &digits[length..]),
        _ => integer(&digits[..length], radix, &digits[length..]),
    }
}

fn integer(digits: &[u8], radix: u32, suffix: &[u8]) -> Result<Number> {
    if digits.is_empty() {
        return Err("a number needs digits");
    }
    let value = digits.iter().try_fold(0u64, |value, &byte| {
        let digit = char::from(byte).to_digit(radix).ok_or("invalid digit in an octal number")?;
        let value = value.checked_mul(radix.into()).and_then(|v| v.checked_add(digit.into()));
        value.ok_or("this integer is too large for any type")
    })?;
    let (unsigned, length) = match suffix {
        [b'u' | b'U', length @ ..] | [length @ .., b'u' | b'U'] => (true, length),
        length => (false, length),
    };
    let least = match length {
        b"" => Num::Int,
        b"l" | b"L" => Num::Long,
        b"ll" | b"LL" => return Ok(Number::Int(Num::int(16, !unsigned), value)),
        _ => return Err("invalid suffix on an integer"),
    };
    let allowed = |num: Num| if num.is_signed() { !unsigned } else { unsigned || radix != 10 };
    let mut types = [Num::Int, Num::UInt, Num::Long].into_iter();
    let num = types.find(|&num| num >= least && allowed(num) && num.holds(value.into()));
    Ok(Number::Int(num.unwrap_or(Num::ULong), value))
}

fn split_float_suffix(text: &[u8]) -> Result<(&str, Option<Num>)> {
    let (text, num) = match text {
        [text @ .., b'f' | b'F'] => (text, Some(Num::Float)),
        [text @ .., b'h' | b'H'] | [text @ .., b'f' | b'F', b'1', b'6'] => (text, Some(Num::Half)),
        [text @ .., b'l' | b'L'] => (text, Some(Num::Double)),
        _ => (text, None),
    };
    Ok((str::from_utf8(text).map_err(|_| BAD_FLOAT)?, num))
}

const BAD_FLOAT: &str = "invalid floating-point number";

fn decimal_float(text: &[u8]) -> Result<Number> {
    let (text, num) = split_float_suffix(text)?;
    match (text.parse(), text.parse()) {
        (Ok(single), Ok(double)) => Ok(Number::Float(num, single, double)),
        _ => Err(BAD_FLOAT),
    }
}

fn hex_float(text: &[u8]) -> Result<Number> {
    let (text, num) = split_float_suffix(text)?;
    let (digits, exponent) =
        text.split_once(['p', 'P']).ok_or("a hexadecimal float needs an exponent")?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return Err(BAD_FLOAT);
    }
    let mut exponent = i64::from(exponent.parse::<i32>().map_err(|_| BAD_FLOAT)?);
    exponent -= 4 * fraction.len() as i64;
    let mut significand = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16).ok_or(BAD_FLOAT)?);
        if significand >> 60 == 0 {
            significand = significand << 4 | digit;
        } else {
            // Digits beyond any type's precision only break ties.
            significand |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    let single = f32::from_bits(round(significand, exponent, 23, 8) as u32);
    Ok(Number::Float(num, single, f64::from_bits(round(significand, exponent, 52, 11))))
}

/// The bits of the IEEE 754 number nearest to `significand * 2^exponent`.
fn round(significand: u64, exponent: i64, fraction_bits: i64, exponent_bits: u32) -> u64 {
    if significand == 0 {
        return 0;
    }
    let bias = (1 << (exponent_bits - 1)) - 1;
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    let leading = (exponent + i64::from(significand.ilog2())).max(1 - bias);
    if leading > bias {
        return infinity;
    }
    // `scaled` counts units in the last place, with 64 bits after the point.
    let shift = 64 + exponent - (leading - fraction_bits);
    let scaled = if shift < 0 { 0 } else { u128::from(significand) << shift };
    let units = (scaled >> 64) as u64;
    let rest = scaled as u64;
    let rounds_up = rest > 1 << 63 || (rest == 1 << 63 && units & 1 == 1);
    let units = if rounds_up { units + 1 } else { units };
    // The leading bit, and a carry out of the fraction, add to the exponent.
    (((leading + bias - 1) as u64) << fraction_bits) + units
}

/// Appends the bytes that a string or character literal, with its quotes, stands for.
pub fn unescape(text: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
    let mut rest = &text[1..text.len() - 1];
    while let Some((&byte, tail)) = rest.split_first() {
        rest = tail;
        let Some((&escape, tail)) = rest.split_first().filter(|_| byte == b'\\') else {
            bytes.push(byte);
            continue;
        };
        let (radix, most, digits) = match escape {
            b'0'..=b'7' => (8, 3, rest),
            b'x' => (16, usize::MAX, tail),
            b'u' => (16, 4, tail),
            b'U' => (16, 8, tail),
            _ => {
                bytes.push(simple_escape(escape));
                rest = tail;
                continue;
            }
        };
        let values = digits.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) = values.fold((0, 0u32), |(count, value), digit| {
            (count + 1, value.saturating_mul(radix).saturating_add(digit))
        });
        rest = &digits[count..];
        if count == 0 {
            return Err("an escape sequence needs digits");
        } else if matches!(escape, b'u' | b'U') {
            let character = char::from_u32(value).filter(|_| count == most);
            let character = character.ok_or("invalid universal character name")?;
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        } else {
            bytes.push(u8::try_from(value).map_err(|_| "an escape sequence is out of range")?);
        }
    }
    Ok(())
}

fn simple_escape(letter: u8) -> u8 {
    match letter {
        b'a' => 7,
        b'b' => 8,
        b't' => 9,
        b'n' => 10,
        b'v' => 11,
        b'f' => 12,
        b'r' => 13,
        b'e' => 27,
        other => other,
    }
}

/// The value of a character literal, with its quotes.
pub fn character(text: &[u8]) -> Result<i32> {
    let mut bytes = Vec::new();
    unescape(text, &mut bytes)?;
    match bytes[..] {
        [] => Err("a character literal cannot be empty"),
        [byte] => Ok((byte as i8).into()),
        _ => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// The value of a character literal that has `L` before it.
pub fn wide_character(text: &[u8]) -> Result<i32> {
    let mut bytes = Vec::new();
    unescape(text, &mut bytes)?;
    match (&bytes[..], &String::from_utf8_lossy(&bytes).chars().collect::<Vec<_>>()[..]) {
        (&[byte], _) => Ok(byte.into()),
        (_, &[character]) => Ok(character as i32),
        _ => Err("a wide character literal needs one character"),
    }
}
