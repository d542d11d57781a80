//! Recognises the shifts and masks by which LLVM spells the extension of a 32-bit index.
//!
//! Only an extension tells the vectoriser that neighbouring items' indices are consecutive.

use cruller_front::Emitter;
use cruller_ir::{BinaryOp, Op, Type, Value};

/// `left op right`, written with an extension if it is one.
pub fn binary(b: &mut Emitter, op: BinaryOp, left: Value, right: Value) -> Value {
    let constant = b.func.as_const(right).filter(|_| b.ty(left) == Type::I64);
    match (op, constant) {
        (BinaryOp::And, Some(0xffff_ffff)) => {
            let low = b.resize(left, Type::I32, false);
            b.resize(low, Type::I64, false)
        }
        // A smaller count also scales the index by the size of an element.
        (BinaryOp::AShr, Some(count @ 24..=32)) if let Some(index) = high_half(b, left) => {
            let wide = b.resize(index, Type::I64, true);
            b.binary_const(BinaryOp::Shl, wide, 32 - count)
        }
        _ => b.binary(op, left, right),
    }
}

/// The high half of a value whose low half is plainly zero: a multiple of 2^32, perhaps plus a
/// constant one.
fn high_half(b: &mut Emitter, value: Value) -> Option<Value> {
    let with_constant = |b: &Emitter, value| match (b.func.op(value), b.func.args(value)) {
        (Op::Binary(op), &[inner, constant]) => Some((op, inner, b.func.as_const(constant)?)),
        _ => None,
    };
    let (product, addend) = match with_constant(b, value)? {
        (BinaryOp::Add, inner, addend) => (inner, addend),
        _ => (value, 0),
    };
    let (whole, factor) = match with_constant(b, product)? {
        (BinaryOp::Shl, inner, count @ 0..64) => (inner, 1 << count),
        (BinaryOp::Mul, inner, factor) => (inner, factor),
        _ => return None,
    };
    ((factor | addend).trailing_zeros() >= 32).then(|| {
        let low = b.resize(whole, Type::I32, false);
        let scaled = b.binary_const(BinaryOp::Mul, low, factor >> 32);
        b.binary_const(BinaryOp::Add, scaled, addend >> 32)
    })
}
