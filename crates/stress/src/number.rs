//! The types of random kernels, and what their bits stand for.

use half::f16;
use serde::{Deserialize, Serialize};

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scalar {
    Int { bits: u32, signed: bool },
    Float { bits: u32 },
}

/// A scalar, or a vector of up to [`MOST_LANES`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

pub const MOST_LANES: usize = 8;

/// The bits of each component, zero-extended.
pub type Bits = [u64; MOST_LANES];

pub const UCHAR: Type = Type::int(8, false);
pub const CHAR: Type = Type::int(8, true);
pub const USHORT: Type = Type::int(16, false);
pub const SHORT: Type = Type::int(16, true);
pub const UINT: Type = Type::int(32, false);
pub const INT: Type = Type::int(32, true);
pub const ULONG: Type = Type::int(64, false);
pub const LONG: Type = Type::int(64, true);
pub const HALF: Type = Type::float(16);
pub const FLOAT: Type = Type::float(32);
pub const DOUBLE: Type = Type::float(64);

impl Type {
    pub const fn int(bits: u32, signed: bool) -> Type {
        Type { scalar: Scalar::Int { bits, signed }, lanes: 1 }
    }

    const fn float(bits: u32) -> Type {
        Type { scalar: Scalar::Float { bits }, lanes: 1 }
    }

    pub const fn times(self, lanes: usize) -> Type {
        Type { lanes, ..self }
    }

    /// The unsigned integers with the same bits.
    pub fn unsigned(self) -> Type {
        Type::int(self.bits(), false).times(self.lanes)
    }

    /// The width of a component.
    pub fn bits(self) -> u32 {
        let (Scalar::Int { bits, .. } | Scalar::Float { bits }) = self.scalar;
        bits
    }

    pub fn size(self) -> usize {
        self.bits() as usize / 8 * self.lanes
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::Float { .. })
    }

    pub fn is_signed(self) -> bool {
        matches!(self.scalar, Scalar::Int { signed: true, .. })
    }

    /// The bits of the component that is `value` modulo its range.
    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits())
    }

    /// The integer that a component stands for.
    pub fn value(self, bits: u64) -> i128 {
        let is_negative = self.is_signed() && bits >> (self.bits() - 1) == 1;
        i128::from(bits) - (i128::from(is_negative) << self.bits())
    }

    /// The bits of the component that is nearest to `value`.
    pub fn saturate(self, value: i128) -> u64 {
        let least = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        self.wrap(value.clamp(least, least + (1 << self.bits()) - 1))
    }

    /// The number that a floating-point component stands for.
    pub fn real(self, bits: u64) -> f64 {
        match self.bits() {
            16 => f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the floating-point component that is nearest to `real`.
    pub fn round(self, real: f64) -> u64 {
        match self.bits() {
            16 => {
                // The crate's own conversion rounds twice.
                let exponent = (real.to_bits() >> 52 & 0x7ff) as i32 - 1023;
                let unit = 2f64.powi(exponent.max(-14) - 10);
                f16::from_f64((real / unit).round_ties_even() * unit).to_bits().into()
            }
            32 => (real as f32).to_bits().into(),
            _ => real.to_bits(),
        }
    }
}

/// Converts a component. From floating point it saturates, so that every input has a defined result.
pub fn convert(from: Type, to: Type, bits: u64) -> u64 {
    match (from.is_float(), to.is_float()) {
        (true, true) => to.round(from.real(bits)),
        (true, false) => to.saturate(from.real(bits) as i128),
        (false, true) if to.bits() == 32 => (from.value(bits) as f32).to_bits().into(),
        (false, true) => to.round(from.value(bits) as f64),
        (false, false) => to.wrap(from.value(bits)),
    }
}

/// The same bytes as another type, lowest first.
pub fn reinterpret(from: Type, to: Type, bits: Bits) -> Bits {
    let bytes =
        bits.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(from.times(1).size()));
    let (bytes, mut result): (Vec<u8>, _) = (bytes.collect(), Bits::default());
    for (lane, bytes) in result.iter_mut().zip(bytes.chunks(to.times(1).size())) {
        *lane = from_bytes(bytes);
    }
    result
}

/// A component that is in memory.
pub fn from_bytes(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// A `uint` made of a floating-point number's bits, or zero for NaN, whose bits may differ between
/// compilers.
pub fn observe(ty: Type, bits: u64) -> u64 {
    if ty.real(bits).is_nan() { 0 } else { UINT.wrap((bits ^ bits >> 32).into()) }
}
