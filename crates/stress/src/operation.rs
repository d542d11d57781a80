//! Operations on components, as the specification defines them.

use crate::number::Type;
use serde::{Deserialize, Serialize};

/// An operation on two values of one type. A comparison gives an `int`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    Rotate,
    MulHi,
    AddSat,
    SubSat,
    Hadd,
    Rhadd,
    AbsDiff,
    Less,
    LessEqual,
    Equal,
    NotEqual,
}

/// An operation on one value: an integer for those up to `Abs`, and floating point for the rest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Function {
    Not,
    Clz,
    Ctz,
    Popcount,
    Abs,
    Negate,
    Fabs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Rint,
    Round,
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        matches!(self, Operator::Less | Operator::LessEqual | Operator::Equal | Operator::NotEqual)
    }

    /// Nothing where the result is not defined, or is so only for some dividends.
    pub fn apply(self, ty: Type, left: u64, right: u64) -> Option<u64> {
        use Operator::*;
        if ty.is_float() {
            return Some(self.apply_real(ty, ty.real(left), ty.real(right)));
        }
        let (a, b, count) = (ty.value(left), ty.value(right), right as u32 % ty.bits());
        Some(ty.wrap(match self {
            Add => a + b,
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            Div | Rem if b == 0 || b == -1 => return None,
            Div => a / b,
            Rem => a % b,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << count,
            Shr => a >> count,
            Min => a.min(b),
            Max => a.max(b),
            Rotate => i128::from(left) << count | i128::from(left) >> (ty.bits() - count),
            MulHi => a.wrapping_mul(b) >> ty.bits(),
            AddSat => ty.saturate(a + b).into(),
            SubSat => ty.saturate(a - b).into(),
            Hadd => (a + b) >> 1,
            Rhadd => (a + b + 1) >> 1,
            AbsDiff => (a - b).abs(),
            Less => (a < b).into(),
            LessEqual => (a <= b).into(),
            Equal => (a == b).into(),
            NotEqual => (a != b).into(),
        }))
    }

    /// A `double` has over twice the digits of the narrower types, so rounding to it first is harmless.
    fn apply_real(self, ty: Type, a: f64, b: f64) -> u64 {
        use Operator::*;
        match self {
            Add => ty.round(a + b),
            Sub => ty.round(a - b),
            Mul => ty.round(a * b),
            Div => ty.round(a / b),
            Rem => ty.round(a % b),
            // Either of two zeros may be chosen, so the kernel too adds one.
            Min => ty.round(a.min(b) + 0.0),
            Max => ty.round(a.max(b) + 0.0),
            Less => (a < b).into(),
            LessEqual => (a <= b).into(),
            Equal => (a == b).into(),
            NotEqual => (a != b).into(),
            _ => unreachable!("{self:?} is not generated for floating point"),
        }
    }
}

impl Function {
    pub fn apply(self, ty: Type, bits: u64) -> u64 {
        let real = |function: fn(f64) -> f64| ty.round(function(ty.real(bits)));
        match self {
            Function::Not => ty.wrap(!i128::from(bits)),
            Function::Clz => (bits.leading_zeros() + ty.bits() - 64).into(),
            Function::Ctz => bits.trailing_zeros().min(ty.bits()).into(),
            Function::Popcount => bits.count_ones().into(),
            Function::Abs => ty.wrap(ty.value(bits).abs()),
            Function::Negate => real(|x| -x),
            Function::Fabs => real(f64::abs),
            Function::Sqrt => real(f64::sqrt),
            Function::Floor => real(f64::floor),
            Function::Ceil => real(f64::ceil),
            Function::Trunc => real(f64::trunc),
            Function::Rint => real(f64::round_ties_even),
            Function::Round => real(f64::round),
        }
    }
}

/// `fma` on `float` or `double`.
pub fn fused(ty: Type, operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| ty.real(bits));
    match ty.bits() {
        32 => (a as f32).mul_add(b as f32, c as f32).to_bits().into(),
        _ => a.mul_add(b, c).to_bits(),
    }
}
