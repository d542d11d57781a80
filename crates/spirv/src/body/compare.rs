//! Comparisons, component by component.

use super::{Body, components, is_integer};
use crate::Result;
use crate::binary::Inst;
use crate::types::Ty;
use cruller_front::Num;
use cruller_ir::{BinaryOp, CompareOp, Values};
use spirv::Op;

/// The IR's comparison for an instruction, whether to swap its operands, and whether to invert
/// its result.
fn compare_op(op: Op) -> Option<(CompareOp, bool, bool)> {
    use CompareOp::*;
    Some(match op {
        Op::IEqual => (Eq, false, false),
        Op::INotEqual => (Ne, false, false),
        Op::ULessThan => (ULt, false, false),
        Op::ULessThanEqual => (ULe, false, false),
        Op::UGreaterThan => (ULt, true, false),
        Op::UGreaterThanEqual => (ULe, true, false),
        Op::SLessThan => (SLt, false, false),
        Op::SLessThanEqual => (SLe, false, false),
        Op::SGreaterThan => (SLt, true, false),
        Op::SGreaterThanEqual => (SLe, true, false),
        Op::FOrdEqual => (FEq, false, false),
        Op::FUnordNotEqual => (FNe, false, false),
        Op::FOrdLessThan | Op::FOrdNotEqual | Op::LessOrGreater => (FLt, false, false),
        Op::FOrdLessThanEqual => (FLe, false, false),
        Op::FOrdGreaterThan => (FLt, true, false),
        Op::FOrdGreaterThanEqual => (FLe, true, false),
        Op::FUnordLessThan => (FLe, true, true),
        Op::FUnordLessThanEqual => (FLt, true, true),
        Op::FUnordGreaterThan => (FLe, false, true),
        Op::FUnordGreaterThanEqual | Op::FUnordEqual => (FLt, false, true),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn comparison(&mut self, mut inst: Inst, _: &Ty) -> Result<Option<Values>> {
        let Some((op, swaps, inverts)) = compare_op(inst.op) else {
            return Ok(None);
        };
        let left = self.operand(&mut inst)?;
        let right = self.operand_of(&mut inst, &left.ty)?;
        let num = match left.ty.space() {
            Some(_) if !op.is_float() => Num::ULong,
            _ => components(&left.ty, if op.is_float() { Num::is_float } else { is_integer })?.0,
        };
        let both_ways = matches!(inst.op, Op::FOrdNotEqual | Op::LessOrGreater | Op::FUnordEqual);
        let emit = &mut self.emit;
        let compare = |(a, b)| {
            let a = emit.widen(a, num);
            let b = emit.widen(b, num);
            let mut truth = if swaps { emit.compare(op, b, a) } else { emit.compare(op, a, b) };
            if both_ways {
                let reverse = emit.compare(op, b, a);
                truth = emit.binary(BinaryOp::Or, truth, reverse);
            }
            if inverts { emit.not(truth) } else { truth }
        };
        Ok(Some(left.parts.into_iter().zip(right).map(compare).collect()))
    }
}
