//! Turns a pointer into an integer at its root, and adds its offsets as integers.
//!
//! A GPU keeps only 32 bits of an address in local or private memory as it makes a generic one. A pointer may be far
//! outside its object at that moment, and come back by arithmetic on the integer.

use cruller_ir::{BinaryOp, CastOp, Function, Op, Type};
use cruller_opt::edit;

pub fn run(func: &mut Function) {
    edit::rewrite(func, |b, inst| {
        let (Op::Cast(CastOp::Bitcast), &[mut pointer]) = (b.func.op(inst), b.func.args(inst))
        else {
            return None;
        };
        let mut offsets = Vec::new();
        while let (Op::PtrAdd(scale), &[base, index]) = (b.func.op(pointer), b.func.args(pointer)) {
            offsets.push(b.binary_const(BinaryOp::Mul, index, scale));
            pointer = base;
        }
        let root = (!offsets.is_empty()).then(|| b.cast(CastOp::Bitcast, Type::I64, pointer))?;
        Some(offsets.into_iter().fold(root, |sum, offset| b.binary(BinaryOp::Add, sum, offset)))
    });
}
