//! Expands the operations on values that a target lacks, or has only for some operands.
//!
//! Needs: `Mad` is settled, and masks are vectors of `Bool`.
//! Promises: [`Target::support`] calls every operation native, and each result has the same bits.
//! Trap: an expansion may itself use what the target lacks, so all that it emits is checked in turn.

mod bits;
mod convert;
mod divide;
mod shuffle;

use cruller_ir::*;
use cruller_opt::edit::rewrite;
use cruller_target::{Generator, Operation, Support, Target};

pub fn run(func: &mut Function, target: &Target) {
    let is_native =
        |func: &Function, inst| target.support(Operation::of(func, inst)) == Support::Native;
    if func.insts().all(|inst| is_native(func, inst)) {
        return;
    }
    rewrite(func, |b, inst| {
        (!is_native(&b.func, inst)).then(|| {
            let Inst { op, ty, args, .. } = b.func.values[inst].clone();
            Expander { b, target }.emit(op, ty, &args)
        })
    });
}

/// A builder that emits only what the target has.
struct Expander<'a> {
    b: &'a mut Builder,
    target: &'a Target,
}

impl Expander<'_> {
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        match self.target.support(Operation::new(&self.b.func, op, ty, args)) {
            Support::Native => self.b.inst(op, ty, args),
            Support::Expanded => self.expand(op, ty, args),
            Support::PerLane => self.per_lane(op, ty, args),
        }
    }

    fn expand(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        use BinaryOp::*;
        match (op, args) {
            (Op::Binary(op @ (SDiv | UDiv | SRem | URem)), &[a, b]) => self.divide(op, a, b),
            (Op::Binary(op @ (Shl | LShr | AShr)), &[a, count]) => self.shift(op, a, count),
            (Op::Binary(Rotl), &[a, count]) => self.rotate(a, count),
            (Op::Binary(op @ (Mul | SMulHi | UMulHi)), &[a, b]) => self.multiply_wider(op, a, b),
            (Op::Binary(CopySign), &[a, b]) => self.copy_sign(a, b),
            (Op::Unary(UnaryOp::Popcount), &[a]) => self.count_ones(a),
            (Op::Cast(op @ (CastOp::FToS | CastOp::FToU)), &[a]) => self.saturate(op, ty, a),
            (Op::Cast(op @ (CastOp::SToF | CastOp::UToF)), &[a]) => {
                self.float_from_narrow(op, ty, a)
            }
            (Op::Cast(CastOp::HalfToFloat), &[a]) => self.half_to_float(a),
            (Op::Cast(CastOp::FloatToHalf), &[a]) => self.float_to_half(a),
            (Op::Any | Op::All, &[mask]) => self.reduce_mask(op, mask),
            (Op::Extract, &[vector, lane]) => self.pick_lanes(vector, &[lane])[0],
            (Op::Lookup, &[vector, lanes]) => self.look_up(vector, lanes),
            (Op::SubGroupShuffle, &[value, lane]) => self.shuffle_in_words(value, lane),
            (Op::Atomic(AtomicOp::FAdd, space), &[address, addend]) => {
                self.add_by_swapping(space, address, addend)
            }
            _ => unreachable!("`{op}` on {ty} has no expansion"),
        }
    }

    fn per_lane(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let scalar = |lane| {
            let args: Values = args.iter().map(|&arg| self.lane(arg, lane)).collect();
            self.emit(op, ty.lane(), &args)
        };
        let lanes: Vec<_> = (0..ty.lanes).map(scalar).collect();
        self.b.build(&lanes)
    }

    /// A lane of a vector, without an instruction if its definition shows it.
    fn lane(&mut self, vector: Value, lane: u16) -> Value {
        match self.b.func.op(vector) {
            Op::Const(bits) => self.b.constant(self.b.ty(vector).lane(), bits),
            Op::Splat => self.b.func.args(vector)[0],
            _ => self.b.lane(vector, lane),
        }
    }

    fn is_llvm(&self) -> bool {
        matches!(self.target.generator, Generator::Llvm(_))
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.b.ty(a), &[a, b])
    }

    fn binary_const(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.b.constant(self.b.ty(a), bits);
        self.binary(op, a, b)
    }

    /// Converts to as many lanes of `to`.
    fn cast(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        let to = to.with_lanes(self.b.ty(a).lanes);
        if self.b.ty(a) == to { a } else { self.emit(Op::Cast(op), to, &[a]) }
    }

    /// Truncates or extends to as many lanes of `to`.
    fn resize(&mut self, a: Value, to: Type, signed: bool) -> Value {
        self.b.resize(a, to.with_lanes(self.b.ty(a).lanes), signed)
    }

    /// Retries until no other thread has come between reading the sum and replacing it.
    fn add_by_swapping(&mut self, space: Space, address: Value, addend: Value) -> Value {
        let b = &mut *self.b;
        let word = Type::int_of_size(b.ty(addend).size());
        let [retry, done] = [(); 2].map(|()| b.func.add_block());
        b.jump(retry, &[]);
        b.block = retry;
        let expected = b.inst(Op::Atomic(AtomicOp::Load, space), word, &[address]);
        let old = b.reinterpret(expected, b.ty(addend));
        let sum = b.binary(BinaryOp::FAdd, old, addend);
        let sum = b.reinterpret(sum, word);
        let seen =
            b.inst(Op::Atomic(AtomicOp::CompareExchange, space), word, &[address, expected, sum]);
        let has_swapped = b.compare(CompareOp::Eq, seen, expected);
        b.branch(has_swapped, done, retry);
        b.block = done;
        old
    }
}
