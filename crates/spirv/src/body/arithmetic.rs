//! Arithmetic and bit operations, component by component.

use super::call::Arg;
use super::{Accepts, Body, Val, WRONG_TYPE, components, is_integer};
use crate::binary::Inst;
use crate::types::Ty;
use crate::{Result, require};
use cruller_front::Num;
use cruller_ir::{BinaryOp, CompareOp, Type, UnaryOp, Value, Values};
use spirv::Op;

fn is_bool(num: Num) -> bool {
    num == Num::Bool
}

/// The IR's operation for an instruction, and the types that it takes.
fn binary_op(op: Op) -> Option<(BinaryOp, Accepts)> {
    use BinaryOp::*;
    Some(match op {
        Op::IAdd => (Add, is_integer),
        Op::ISub => (Sub, is_integer),
        Op::IMul => (Mul, is_integer),
        Op::UDiv => (UDiv, is_integer),
        Op::SDiv => (SDiv, is_integer),
        Op::UMod => (URem, is_integer),
        Op::SRem | Op::SMod => (SRem, is_integer),
        Op::BitwiseAnd => (And, is_integer),
        Op::BitwiseOr => (Or, is_integer),
        Op::BitwiseXor => (Xor, is_integer),
        Op::ShiftLeftLogical => (Shl, is_integer),
        Op::ShiftRightLogical => (LShr, is_integer),
        Op::ShiftRightArithmetic => (AShr, is_integer),
        Op::FAdd => (FAdd, Num::is_float),
        Op::FSub => (FSub, Num::is_float),
        Op::FMul | Op::VectorTimesScalar => (FMul, Num::is_float),
        Op::FDiv => (FDiv, Num::is_float),
        Op::LogicalAnd => (And, is_bool),
        Op::LogicalOr => (Or, is_bool),
        Op::LogicalEqual | Op::LogicalNotEqual => (Xor, is_bool),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn arithmetic(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        if let Some((op, accepts)) = binary_op(inst.op) {
            return self.binary(inst, op, accepts, ty).map(Some);
        }
        Ok(Some(match inst.op {
            Op::SNegate | Op::FNegate => {
                let accepts = if inst.op == Op::SNegate { is_integer } else { Num::is_float };
                let (num, _) = components(ty, accepts)?;
                let parts = self.operand_of(&mut inst, ty)?;
                parts.into_iter().map(|part| self.emit.negate(part, num)).collect()
            }
            Op::Not | Op::LogicalNot => {
                components(ty, |num| !num.is_float())?;
                let parts = self.operand_of(&mut inst, ty)?;
                parts.into_iter().map(|part| self.emit.not(part)).collect()
            }
            Op::BitCount => self.bit_count(inst, ty)?,
            Op::Any | Op::All => Values::from_slice(&[self.any_or_all(inst)?]),
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                self.double_width(inst, ty)?
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(inst, ty)?
            }
            _ => return Ok(None),
        }))
    }

    fn bit_count(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let (num, _) = components(ty, is_integer)?;
        let value = self.operand(&mut inst)?;
        components(&value.ty, is_integer)?;
        let count = |part| {
            let count = self.emit.unary(UnaryOp::Popcount, part);
            self.emit.resize(count, num.ir(), false)
        };
        Ok(value.parts.into_iter().map(count).collect())
    }

    fn any_or_all(&mut self, mut inst: Inst) -> Result<Value> {
        let Val { ty, parts } = self.operand(&mut inst)?;
        let (num, _) = components(&ty, |num| !num.is_float())?;
        let op = if inst.op == Op::Any { BinaryOp::Or } else { BinaryOp::And };
        let all = parts[1..].iter().fold(parts[0], |a, &b| self.emit.binary(op, a, b));
        // Clang passes integers too, whose highest bits count as in OpenCL C.
        Ok(if is_bool(num) { all } else { self.emit.compare_const(CompareOp::SLt, all, 0) })
    }

    fn binary(
        &mut self,
        mut inst: Inst,
        op: BinaryOp,
        accepts: Accepts,
        ty: &Ty,
    ) -> Result<Values> {
        let (num, lanes) = components(ty, accepts)?;
        let left = self.operand(&mut inst)?;
        let right = self.operand(&mut inst)?;
        let (left_num, left_lanes) = components(&left.ty, accepts)?;
        let (right_num, right_lanes) = components(&right.ty, accepts)?;
        let expected_lanes = if inst.op == Op::VectorTimesScalar { 1 } else { lanes };
        require(left_lanes == lanes && right_lanes == expected_lanes, WRONG_TYPE)?;
        let apply = |(a, &b): (Value, &Value)| {
            // A shift count may have another width, and Clang gives other operands one too.
            let a = self.emit.convert(a, left_num, num);
            let b = self.emit.convert(b, right_num, num);
            let a = self.emit.widen(a, num);
            let b = self.emit.widen(b, num);
            let result = super::extension::binary(&mut self.emit, op, a, b);
            match inst.op {
                Op::LogicalEqual => self.emit.not(result),
                Op::SMod => self.with_divisor_sign(result, b),
                _ => self.emit.narrow(result, num),
            }
        };
        Ok(left.parts.into_iter().zip(right.parts.iter().cycle()).map(apply).collect())
    }

    /// Turns a remainder with the dividend's sign into one with the divisor's.
    fn with_divisor_sign(&mut self, remainder: Value, divisor: Value) -> Value {
        let emit = &mut self.emit;
        let signs = emit.binary(BinaryOp::Xor, remainder, divisor);
        let differ = emit.compare_const(CompareOp::SLt, signs, 0);
        let is_nonzero = emit.compare_const(CompareOp::Ne, remainder, 0);
        let adjusts = emit.binary(BinaryOp::And, differ, is_nonzero);
        let adjusted = emit.binary(BinaryOp::Add, remainder, divisor);
        emit.select(adjusts, adjusted, remainder)
    }

    /// An instruction that gives a struct of low and high parts.
    fn double_width(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let half = ty.element(0)?.ty;
        let (num, _) = components(half, is_integer)?;
        let left = self.operand_of(&mut inst, half)?;
        let right = self.operand_of(&mut inst, half)?;
        let emit = &mut self.emit;
        let both = |(a, b)| match inst.op {
            Op::IAddCarry => {
                let sum = emit.binary(BinaryOp::Add, a, b);
                let carry = emit.compare(CompareOp::ULt, sum, a);
                (sum, emit.resize(carry, num.ir(), false))
            }
            Op::ISubBorrow => {
                let borrow = emit.compare(CompareOp::ULt, a, b);
                (emit.binary(BinaryOp::Sub, a, b), emit.resize(borrow, num.ir(), false))
            }
            Op::UMulExtended => {
                (emit.binary(BinaryOp::Mul, a, b), emit.binary(BinaryOp::UMulHi, a, b))
            }
            _ => (emit.binary(BinaryOp::Mul, a, b), emit.binary(BinaryOp::SMulHi, a, b)),
        };
        let (mut low, high): (Values, Values) = left.into_iter().zip(right).map(both).unzip();
        low.extend(high);
        Ok(low)
    }

    fn integer_dot(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let (num, _) = components(ty, is_integer)?;
        let is_signed = !matches!(inst.op, Op::UDot | Op::UDotAccSat);
        let are_both_signed = matches!(inst.op, Op::SDot | Op::SDotAccSat);
        let left = self.dot_factors(&mut inst, num, is_signed)?;
        let right = self.dot_factors(&mut inst, num, are_both_signed)?;
        let mut sum = self.emit.constant(num.ir(), 0);
        for (a, b) in left.into_iter().zip(right) {
            let product = self.emit.binary(BinaryOp::Mul, a, b);
            sum = self.emit.binary(BinaryOp::Add, sum, product);
        }
        let sum = Arg::numbers(num, &[sum]);
        if matches!(inst.op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum.parts);
        }
        let shape = sum.shape;
        let accumulator = self.next_arg(&mut inst)?;
        self.builtin("add_sat", &[sum, accumulator], shape, is_signed)
    }

    /// Reads a vector, or four bytes packed in an integer, and extends each component to `num`.
    fn dot_factors(&mut self, inst: &mut Inst, num: Num, is_signed: bool) -> Result<Values> {
        let Val { ty, mut parts } = self.operand(inst)?;
        if components(&ty, is_integer)? == (Num::UInt, 1) {
            parts = self.emit.regroup(&parts, Type::I8, 4);
        }
        Ok(parts.into_iter().map(|part| self.emit.resize(part, num.ir(), is_signed)).collect())
    }

    /// The remainder with the sign of the divisor: -1 modulo 3 is `fmod(-1, 3) + 3`, which is 2.
    fn float_modulus(&mut self, mut inst: Inst, ty: &Ty) -> Result<Values> {
        let (num, _) = components(ty, Num::is_float)?;
        let dividend = self.operand_of(&mut inst, ty)?;
        let divisor = self.operand_of(&mut inst, ty)?;
        let shape = self.shape(ty)?;
        let args = [dividend, divisor.clone()].map(|parts| Arg { shape, parts });
        let remainders = self.builtin("fmod", &args, shape, false)?;
        let emit = &mut self.emit;
        let adjust = |(remainder, divisor)| {
            let [left, right] = [remainder, divisor].map(|part| emit.widen(part, num));
            let wide = emit.ty(left);
            let zero = emit.constant(wide, 0);
            let [below, right_below] = [left, right].map(|x| emit.compare(CompareOp::FLt, x, zero));
            let signs_differ = emit.binary(BinaryOp::Xor, below, right_below);
            let is_nonzero = emit.compare(CompareOp::FNe, left, zero);
            let wraps = emit.binary(BinaryOp::And, signs_differ, is_nonzero);
            let sum = emit.binary(BinaryOp::FAdd, left, right);
            let sum = emit.narrow(sum, num);
            emit.select(wraps, sum, remainder)
        };
        let parts = remainders.into_iter().zip(divisor).map(adjust).collect();
        let [_, divisor] = args;
        self.builtin("copysign", &[Arg { shape, parts }, divisor], shape, false)
    }

    /// The core instructions that are functions of OpenCL C.
    pub(super) fn by_library(&mut self, mut inst: Inst, ty: &Ty) -> Result<Option<Values>> {
        let name = match inst.op {
            Op::FRem => "fmod",
            Op::FMod => return self.float_modulus(inst, ty).map(Some),
            Op::Dot => "dot",
            Op::IsNan => "isnan",
            Op::IsInf => "isinf",
            Op::IsFinite => "isfinite",
            Op::IsNormal => "isnormal",
            Op::SignBitSet => "signbit",
            Op::Ordered => "isordered",
            Op::Unordered => "isunordered",
            Op::BitReverse => "bit_reverse",
            Op::BitFieldInsert => "bitfield_insert",
            Op::BitFieldSExtract => "bitfield_extract_signed",
            Op::BitFieldUExtract => "bitfield_extract_unsigned",
            _ => return Ok(None),
        };
        self.forward(name, &mut inst, ty, false).map(Some)
    }
}
