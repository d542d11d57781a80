//! Takes apart the additions that make a pointer.

use crate::{Function, Op, Value};

/// A pointer without its constant offsets, and their sum.
pub fn split_offset(func: &Function, mut pointer: Value) -> (Value, i64) {
    let mut offset = 0i64;
    while let (Op::PtrAdd(scale), &[base, index]) = (func.op(pointer), func.args(pointer))
        && let Some(index) = func.as_signed(index)
    {
        pointer = base;
        offset = offset.wrapping_add(index.wrapping_mul(scale as i64));
    }
    (pointer, offset)
}

/// A pointer without any of its offsets.
pub fn root(func: &Function, mut pointer: Value) -> Value {
    while let Op::PtrAdd(_) = func.op(pointer) {
        pointer = func.args(pointer)[0];
    }
    pointer
}
