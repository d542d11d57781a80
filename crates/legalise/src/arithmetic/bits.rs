//! Shifts, rotations, wide products and other work on bits.

use super::Expander;
use cruller_ir::BinaryOp::*;
use cruller_ir::*;

impl Expander<'_> {
    pub(super) fn shift(&mut self, op: BinaryOp, a: Value, count: Value) -> Value {
        let ty = self.b.ty(a);
        let largest = u64::from(ty.bits() - 1);
        let count = match self.b.func.as_const(count) {
            Some(count) => self.b.constant(ty, count & largest),
            None => self.binary_const(And, count, largest),
        };
        let bare = match op {
            Shl => BareOp::Shl,
            LShr => BareOp::LShr,
            _ => BareOp::AShr,
        };
        self.b.inst(Op::Bare(bare), ty, &[a, count])
    }

    /// Needs: all lanes have one count.
    pub(super) fn rotate(&mut self, a: Value, count: Value) -> Value {
        let ty = self.b.ty(a);
        // Counts are taken modulo the width, so the way back is the negation.
        let back = match self.b.func.as_const(count) {
            Some(count) => self.b.constant(ty, count.wrapping_neg() % u64::from(ty.bits())),
            None => {
                let zero = self.b.constant(ty.lane(), 0);
                let count = self.lane(count, 0);
                let back = self.binary(Sub, zero, count);
                self.b.splat(back, ty.lanes)
            }
        };
        let high = self.binary(Shl, a, count);
        let low = self.binary(LShr, a, back);
        self.binary(Or, high, low)
    }

    /// Either half of a product, in lanes of twice the width.
    pub(super) fn multiply_wider(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.b.ty(a);
        let double = Type::int_of_size(2 * ty.size());
        let [a, b] = [a, b].map(|factor| self.resize(factor, double, op == SMulHi));
        let mut product = self.binary(Mul, a, b);
        if op != Mul {
            product = self.binary_const(LShr, product, ty.bits().into());
        }
        self.resize(product, ty, false)
    }

    pub(super) fn copy_sign(&mut self, magnitude: Value, sign: Value) -> Value {
        let ty = self.b.ty(magnitude);
        let word = Type::int_of_size(ty.size());
        let [magnitude, sign] =
            [magnitude, sign].map(|float| self.cast(CastOp::Bitcast, word, float));
        let magnitude = self.binary_const(And, magnitude, ty.mask() >> 1);
        let sign = self.binary_const(And, sign, !(ty.mask() >> 1));
        let both = self.binary(Or, magnitude, sign);
        self.cast(CastOp::Bitcast, ty, both)
    }

    /// Adds neighbouring fields of 1, 2 and 4 bits, and then all bytes.
    pub(super) fn count_ones(&mut self, a: Value) -> Value {
        let fields =
            [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)];
        let mut sums = a;
        for (width, even) in fields {
            let shifted = self.binary_const(LShr, sums, width);
            let [low, high] = [sums, shifted].map(|part| self.binary_const(And, part, even));
            sums = self.binary(Add, low, high);
        }
        let bits = u64::from(self.b.ty(a).bits());
        for width in [8, 16, 32].into_iter().filter(|&width| width < bits) {
            let shifted = self.binary_const(LShr, sums, width);
            sums = self.binary(Add, sums, shifted);
        }
        self.binary_const(And, sums, 0x7f)
    }
}
