//! Which operations each generator takes as they are.

use crate::{Generator, Processor, Target};
use cruller_ir::{AtomicOp, BinaryOp, CastOp, Function, Op, Scalar, Type, UnaryOp, Value};

/// What it takes to run an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The generator has it.
    Native,
    /// It is made of a few other operations.
    Expanded,
    /// It runs a lane at a time.
    PerLane,
}

/// What is known of an operation's second argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    Constant(i64),
    /// All lanes have one value.
    Uniform,
    Varying,
}

/// An instruction, as far as its support depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub op: Op,
    pub ty: Type,
    /// The type of the first argument.
    pub from: Type,
    pub right: Right,
}

impl Operation {
    pub fn of(func: &Function, inst: Value) -> Operation {
        Operation::new(func, func.op(inst), func.ty(inst), func.args(inst))
    }

    pub fn new(func: &Function, op: Op, ty: Type, args: &[Value]) -> Operation {
        let right = args.get(1).map_or(Right::Varying, |&right| match func.as_signed(right) {
            Some(number) => Right::Constant(number),
            None if func.op(right) == Op::Splat => Right::Uniform,
            None => Right::Varying,
        });
        let from = args.first().map_or(Type::VOID, |&first| func.ty(first));
        Operation { op, ty, from, right }
    }

    fn is_vector(self) -> bool {
        self.ty.is_vector() || self.from.is_vector()
    }
}

impl Target {
    /// How an operation on values is done. For those on memory, see [`crate::Vectors`].
    pub fn support(&self, operation: Operation) -> Support {
        use BinaryOp::*;
        let Operation { op, ty, .. } = operation;
        match op {
            Op::Any | Op::All | Op::Lookup => Support::Expanded,
            Op::Cast(CastOp::HalfToFloat | CastOp::FloatToHalf) if !self.converts_half => {
                Support::Expanded
            }
            Op::Binary(SDiv | UDiv | SRem | URem) if !ty.is_vector() || ty.bits() < 64 => {
                Support::Expanded
            }
            _ => match self.generator {
                Generator::Llvm(_) => self.llvm_support(operation),
                Generator::Cranelift if operation.is_vector() => {
                    cranelift_vector_support(operation)
                }
                Generator::Cranelift => cranelift_scalar_support(operation),
            },
        }
    }

    fn llvm_support(&self, Operation { op, ty, from, .. }: Operation) -> Support {
        use BinaryOp::*;
        let is_gpu = matches!(self.processor, Processor::Nvidia(_));
        match op {
            Op::Cast(CastOp::FToS | CastOp::FToU)
                if is_gpu && (from, ty) == (Type::F32, Type::I32) =>
            {
                Support::Native
            }
            Op::Cast(CastOp::FToS | CastOp::FToU)
                if matches!(self.processor, Processor::Aarch64(_)) && from.bits() == ty.bits() =>
            {
                Support::Native
            }
            // LLVM's own saturating conversions are done a lane at a time on x86.
            Op::Cast(CastOp::FToS | CastOp::FToU) => Support::Expanded,
            Op::Binary(SDiv | UDiv | SRem | URem | Shl | LShr | AShr) => Support::Expanded,
            Op::SubGroupShuffle if ty != Type::I32 => Support::Expanded,
            _ => Support::Native,
        }
    }
}

fn cranelift_scalar_support(Operation { op, ty, .. }: Operation) -> Support {
    match op {
        Op::Cast(CastOp::FToS | CastOp::FToU) if ty.bits() < 32 => Support::Expanded,
        Op::Atomic(AtomicOp::FAdd, _) => Support::Expanded,
        _ => Support::Native,
    }
}

fn cranelift_vector_support(Operation { op, ty, from, right }: Operation) -> Support {
    use BinaryOp::*;
    match op {
        Op::Unary(UnaryOp::Clz | UnaryOp::Ctz) => Support::PerLane,
        Op::Unary(UnaryOp::Popcount) => Support::Expanded,
        Op::Binary(SDiv | UDiv | SRem | URem | SMulHi | UMulHi) if ty.bits() == 64 => {
            Support::PerLane
        }
        Op::Binary(Shl | LShr | AShr | Rotl) if right == Right::Varying => Support::PerLane,
        Op::Binary(SMulHi | UMulHi | Rotl | CopySign) => Support::Expanded,
        Op::Binary(Mul) if ty.scalar == Scalar::I8 => Support::Expanded,
        Op::Cast(CastOp::SToF | CastOp::UToF) => conversion_support(from),
        Op::Cast(CastOp::FToS | CastOp::FToU) => conversion_support(ty),
        Op::Extract if !matches!(right, Right::Constant(_)) => Support::Expanded,
        _ => Support::Native,
    }
}

/// Vectors of floats convert only to and from those of 32-bit integers.
fn conversion_support(integers: Type) -> Support {
    match integers.bits() {
        32 => Support::Native,
        64 => Support::PerLane,
        _ => Support::Expanded,
    }
}
