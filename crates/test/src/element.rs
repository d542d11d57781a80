//! The scalar types of kernel arguments. A value is held as its bits, zero-extended.

use half::f16;

/// How an element's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Real,
}

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub name: &'static str,
    pub class: Class,
    pub bytes: usize,
}

const fn element(name: &'static str, class: Class, bytes: usize) -> Element {
    Element { name, class, bytes }
}

pub const FLOAT: Element = element("float", Class::Real, 4);

const ELEMENTS: [Element; 11] = [
    element("char", Class::Signed, 1),
    element("uchar", Class::Unsigned, 1),
    element("short", Class::Signed, 2),
    element("ushort", Class::Unsigned, 2),
    element("int", Class::Signed, 4),
    element("uint", Class::Unsigned, 4),
    element("long", Class::Signed, 8),
    element("ulong", Class::Unsigned, 8),
    element("half", Class::Real, 2),
    FLOAT,
    element("double", Class::Real, 8),
];

impl Element {
    pub fn named(name: &str) -> Option<Element> {
        ELEMENTS.into_iter().find(|element| element.name == name)
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes as u32
    }

    /// The bits of an integer, wrapped to this type.
    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits())
    }

    pub fn integer(self, bits: u64) -> i128 {
        let spare = 64 - self.bits();
        match self.class {
            Class::Signed => ((bits << spare) as i64 >> spare).into(),
            _ => bits.into(),
        }
    }

    /// The least and the greatest value of an integer type.
    pub fn range(self) -> (i128, i128) {
        let least = if self.class == Class::Signed { -1 << (self.bits() - 1) } else { 0 };
        (least, least + (1 << self.bits()) - 1)
    }

    /// The bits of the nearest value of a floating-point type.
    pub fn round(self, value: f64) -> u64 {
        match self.bytes {
            2 => f16::from_f32(to_odd_float(value)).to_bits().into(),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub fn real(self, bits: u64) -> f64 {
        match self.bytes {
            2 => f16::from_bits(bits as u16).into(),
            4 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The value as a test file would spell it.
    pub fn show(self, bits: u64) -> String {
        match (self.class, self.bytes) {
            (Class::Real, 8) => format!("{:?}", self.real(bits)),
            (Class::Real, _) => format!("{:?}", self.real(bits) as f32),
            _ => self.integer(bits).to_string(),
        }
    }

    /// The value that `bytes` starts with.
    pub fn read(self, bytes: &[u8]) -> u64 {
        bytes[..self.bytes].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

/// Of the two floats around an inexact value, the odd one. Rounding it again sees no false tie.
fn to_odd_float(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let rounded_up = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(rounded_up)) | 1)
}
