//! Division, which traps on a machine and has no instruction for vectors.

use super::Expander;
use cruller_ir::BinaryOp::*;
use cruller_ir::*;

impl Expander<'_> {
    pub(super) fn divide(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.b.ty(a);
        let signed = matches!(op, SDiv | SRem);
        let constant = self.b.func.as_signed(b).filter(|&divisor| divisor > 1);
        let divisor = if constant.is_some() { b } else { self.safe_divisor(a, b, signed) };
        let quotient = match constant {
            // LLVM finds the multiplication by itself.
            Some(_) if self.is_llvm() => return self.b.inst(bare(op), ty, &[a, divisor]),
            Some(divisor) if signed => self.signed_by_constant(a, divisor as u64),
            Some(divisor) => self.unsigned_by_constant(a, divisor as u64),
            None if ty.is_vector() && ty.bits() < 64 => self.by_floats(a, divisor, signed),
            None => return self.b.inst(bare(op), ty, &[a, divisor]),
        };
        if matches!(op, SDiv | UDiv) {
            return quotient;
        }
        let product = self.binary(Mul, quotient, divisor);
        self.binary(Sub, a, product)
    }

    /// The divisor, or 1 where dividing by it would trap.
    fn safe_divisor(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let ty = self.b.ty(a);
        let mut traps = self.b.compare_const(CompareOp::Eq, b, 0);
        if signed {
            let is_least = self.b.compare_const(CompareOp::Eq, a, !(ty.mask() >> 1));
            let negates = self.b.compare_const(CompareOp::Eq, b, u64::MAX);
            let overflows = self.binary(And, is_least, negates);
            traps = self.binary(Or, traps, overflows);
        }
        let one = self.b.constant(ty, 1);
        self.b.select(traps, one, b)
    }

    /// A float with more digits than the integers never rounds a quotient up to the next whole number.
    fn by_floats(&mut self, a: Value, b: Value, signed: bool) -> Value {
        let ty = self.b.ty(a);
        let real = if ty.bits() == 32 { Type::F64 } else { Type::F32 };
        let to_real = if signed { CastOp::SToF } else { CastOp::UToF };
        let [a, b] = [a, b].map(|operand| self.cast(to_real, real, operand));
        let quotient = self.binary(FDiv, a, b);
        self.truncate_in_range(quotient, ty, signed)
    }

    /// Granlund and Montgomery's method. With N bits, and 2^L the least power of two that is not below
    /// the divisor, the quotient is `a * m >> (N + L)` for `m = 2^(N + L) / divisor + 1`. That `m` has
    /// N + 1 bits, so its top one is an addition of `a`, which is halved so as not to overflow.
    fn unsigned_by_constant(&mut self, a: Value, divisor: u64) -> Value {
        let bits = self.b.ty(a).bits();
        let power = divisor.next_power_of_two();
        let multiplier = (u128::from(power - divisor) << bits) / u128::from(divisor) + 1;
        let high = self.binary_const(UMulHi, a, multiplier as u64);
        let gap = self.binary(Sub, a, high);
        let half_gap = self.binary_const(LShr, gap, 1);
        let mean = self.binary(Add, high, half_gap);
        self.binary_const(LShr, mean, (power.ilog2() - 1).into())
    }

    /// The same with one bit less. That rounds down, so a negative dividend adds one.
    fn signed_by_constant(&mut self, a: Value, divisor: u64) -> Value {
        let bits = self.b.ty(a).bits();
        let shift = divisor.next_power_of_two().ilog2() - 1;
        let multiplier = (1u128 << (bits + shift)) / u128::from(divisor) + 1;
        let high = self.binary_const(SMulHi, a, multiplier as u64);
        let sum = self.binary(Add, high, a);
        let floor = self.binary_const(AShr, sum, shift.into());
        let sign = self.binary_const(AShr, a, (bits - 1).into());
        self.binary(Sub, floor, sign)
    }
}

fn bare(op: BinaryOp) -> Op {
    Op::Bare(match op {
        SDiv => BareOp::SDiv,
        UDiv => BareOp::UDiv,
        SRem => BareOp::SRem,
        _ => BareOp::URem,
    })
}
