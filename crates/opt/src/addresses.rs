//! Takes constants out of 32-bit indices, so that neighbouring accesses share a base.
//!
//! `extend(x + c)` is not `extend(x) + c` when the sum wraps. But an index that is used lies
//! within its object. If objects are small, so is the sum; if `c` is small too, then so is `x`,
//! read as signed, and nothing wraps.
//!
//! Trap: this says nothing of a pointer that is only compared, so only accesses are changed.

use crate::edit::rewrite;
use cruller_ir::*;

/// How far into an index constants are looked for.
const DEEPEST: u32 = 6;

/// Whether every index of this scale that stays within an object is under 2^30 in magnitude.
pub fn indices_are_small(facts: &Facts, scale: u64) -> bool {
    facts.object_bits.is_some_and(|bits| u32::from(bits) <= 30 + scale.max(1).ilog2())
}

pub fn run(func: &mut Function, facts: &Facts) {
    rewrite(func, |b, inst| {
        if matches!(b.func.op(inst), Op::Load(_) | Op::Store(_)) {
            let (base, offset) = peel_pointer(b, facts, b.func.args(inst)[0], DEEPEST);
            b.func.values[inst].args[0] = b.ptr_offset(base, offset);
        }
        None
    });
}

fn peel_pointer(b: &mut Builder, facts: &Facts, pointer: Value, depth: u32) -> (Value, i64) {
    let (Op::PtrAdd(scale), &[base, index], 1..) =
        (b.func.op(pointer), b.func.args(pointer), depth)
    else {
        return (pointer, 0);
    };
    let (base, offset) = peel_pointer(b, facts, base, depth - 1);
    let (mut index, mut constant) = peel(b, index, DEEPEST);
    if let (Op::Cast(CastOp::SExt | CastOp::ZExt), &[narrow]) =
        (b.func.op(index), b.func.args(index))
        && b.ty(narrow) == Type::I32
        && indices_are_small(facts, scale)
        && constant.unsigned_abs() < 1 << 28
    {
        let (rest, more) = peel(b, narrow, DEEPEST);
        if more.unsigned_abs() < 1 << 28 {
            (index, constant) = (b.resize(rest, Type::I64, true), constant + more);
        }
    }
    (b.ptr_add(base, index, scale), offset.wrapping_add(constant.wrapping_mul(scale as i64)))
}

/// `(x, c)` such that `value` is `x + c` in its own wrapping arithmetic.
fn peel(b: &mut Builder, value: Value, depth: u32) -> (Value, i64) {
    let ty = b.ty(value);
    if let Some(constant) = b.func.as_signed(value) {
        return (b.constant(ty, 0), constant);
    }
    let (Op::Binary(op), &[x, y], 1..) = (b.func.op(value), b.func.args(value), depth) else {
        return (value, 0);
    };
    let ((x, left), (y, right)) = match (op, b.func.as_signed(y)) {
        (BinaryOp::Add | BinaryOp::Sub, _) => (peel(b, x, depth - 1), peel(b, y, depth - 1)),
        (BinaryOp::Mul | BinaryOp::Shl, Some(factor)) => (peel(b, x, depth - 1), (y, factor)),
        _ => return (value, 0),
    };
    match fold::binary(op, ty, left as u64 & ty.mask(), right as u64 & ty.mask()) {
        0 if left == 0 => (value, 0),
        constant => (b.binary(op, x, y), ty.signed(constant)),
    }
}
