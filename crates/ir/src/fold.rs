//! What each operation gives for known bits. This is the reference for the code generators.
//!
//! Floating point is computed by the host, so the caller must be in the default mode.

use crate::{BinaryOp, CastOp, CompareOp, Function, Op, Scalar, Type, UnaryOp, Value};
use half::f16;

/// Evaluates `$body` with the arguments as the floating-point type `$ty`.
macro_rules! float {
    ($ty:expr, |$($arg:ident),*| $body:expr) => {
        if $ty.scalar == Scalar::F32 {
            $(let $arg = f32::from_bits($arg as u32);)*
            u64::from($body.to_bits())
        } else {
            $(let $arg = f64::from_bits($arg);)*
            $body.to_bits()
        }
    };
}

/// The value of floating-point bits.
pub fn to_f64(ty: Type, bits: u64) -> f64 {
    if ty.scalar == Scalar::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The bits of the nearest value of a floating-point type.
pub fn from_f64(ty: Type, value: f64) -> u64 {
    if ty.scalar == Scalar::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn unary(op: UnaryOp, ty: Type, a: u64) -> u64 {
    match op {
        UnaryOp::FNeg => float!(ty, |a| -a),
        UnaryOp::FAbs => float!(ty, |a| a.abs()),
        UnaryOp::Sqrt => float!(ty, |a| a.sqrt()),
        UnaryOp::Floor => float!(ty, |a| a.floor()),
        UnaryOp::Ceil => float!(ty, |a| a.ceil()),
        UnaryOp::FTrunc => float!(ty, |a| a.trunc()),
        UnaryOp::Rint => float!(ty, |a| a.round_ties_even()),
        UnaryOp::Clz => (a.leading_zeros() - (64 - ty.bits())).into(),
        UnaryOp::Ctz => a.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::Popcount => a.count_ones().into(),
    }
}

pub fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> u64 {
    let bits = ty.bits();
    let signed_a = ty.signed(a);
    let signed_b = ty.signed(b);
    let count = b as u32 % bits.max(1);
    let divisor = if b == 0 { 1 } else { signed_b };
    let result = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> bits) as u64,
        BinaryOp::UMulHi => ((u128::from(a) * u128::from(b)) >> bits) as u64,
        BinaryOp::SDiv => signed_a.wrapping_div(divisor) as u64,
        BinaryOp::UDiv => a / b.max(1),
        BinaryOp::SRem => signed_a.wrapping_rem(divisor) as u64,
        BinaryOp::URem => a % b.max(1),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::LShr => a >> count,
        BinaryOp::AShr => (signed_a >> count) as u64,
        BinaryOp::Rotl => (a << count) | (a >> ((bits - count) % bits)),
        BinaryOp::SMin => signed_a.min(signed_b) as u64,
        BinaryOp::SMax => signed_a.max(signed_b) as u64,
        BinaryOp::UMin => a.min(b),
        BinaryOp::UMax => a.max(b),
        BinaryOp::FAdd => float!(ty, |a, b| a + b),
        BinaryOp::FSub => float!(ty, |a, b| a - b),
        BinaryOp::FMul => float!(ty, |a, b| a * b),
        BinaryOp::FDiv => float!(ty, |a, b| a / b),
        BinaryOp::CopySign => float!(ty, |a, b| a.copysign(b)),
    };
    result & ty.mask()
}

pub fn fma(ty: Type, a: u64, b: u64, c: u64) -> u64 {
    float!(ty, |a, b, c| a.mul_add(b, c))
}

/// `ty` is the type of the arguments.
pub fn compare(op: CompareOp, ty: Type, a: u64, b: u64) -> bool {
    match op {
        CompareOp::Eq => a == b,
        CompareOp::Ne => a != b,
        CompareOp::SLt => ty.signed(a) < ty.signed(b),
        CompareOp::SLe => ty.signed(a) <= ty.signed(b),
        CompareOp::ULt => a < b,
        CompareOp::ULe => a <= b,
        CompareOp::FEq => to_f64(ty, a) == to_f64(ty, b),
        CompareOp::FNe => to_f64(ty, a) != to_f64(ty, b),
        CompareOp::FLt => to_f64(ty, a) < to_f64(ty, b),
        CompareOp::FLe => to_f64(ty, a) <= to_f64(ty, b),
    }
}

pub fn cast(op: CastOp, from: Type, to: Type, a: u64) -> u64 {
    let single = to.scalar == Scalar::F32;
    let result = match op {
        CastOp::Trunc | CastOp::ZExt | CastOp::Bitcast => a,
        CastOp::SExt | CastOp::Index => from.signed(a) as u64,
        CastOp::FConvert => from_f64(to, to_f64(from, a)),
        // Going through `f64` would round twice.
        CastOp::SToF if single => (from.signed(a) as f32).to_bits().into(),
        CastOp::UToF if single => (a as f32).to_bits().into(),
        CastOp::SToF => (from.signed(a) as f64).to_bits(),
        CastOp::UToF => (a as f64).to_bits(),
        CastOp::FToS => {
            let most = (to.mask() >> 1) as i64;
            (to_f64(from, a) as i64).clamp(!most, most) as u64
        }
        CastOp::FToU => (to_f64(from, a) as u64).min(to.mask()),
        CastOp::HalfToFloat => f16::from_bits(a as u16).to_f32().to_bits().into(),
        CastOp::FloatToHalf => f16::from_f32(f32::from_bits(a as u32)).to_bits().into(),
    };
    result & to.mask()
}

/// The bits that a pure operation gives, if `known` has those of all its arguments.
pub fn evaluate(
    func: &Function,
    op: Op,
    ty: Type,
    args: &[Value],
    known: impl Fn(Value) -> Option<u64>,
) -> Option<u64> {
    let arg = |index: usize| known(args[index]);
    Some(match op {
        Op::Unary(op) => unary(op, ty, arg(0)?),
        Op::Binary(op) => binary(op, ty, arg(0)?, arg(1)?),
        Op::Compare(op) => compare(op, func.ty(args[0]), arg(0)?, arg(1)?).into(),
        Op::Cast(op) => cast(op, func.ty(args[0]), ty, arg(0)?),
        Op::Fma => fma(ty, arg(0)?, arg(1)?, arg(2)?),
        Op::Select => arg(if arg(0)? == 1 { 1 } else { 2 })?,
        Op::Splat | Op::Extract | Op::Any | Op::All => arg(0)?,
        Op::MaskBits => arg(0)? * (u64::MAX >> (64 - func.ty(args[0]).lanes)),
        _ => return None,
    })
}
