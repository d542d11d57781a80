//! Operations across lanes.

use super::Expander;
use cruller_ir::BinaryOp::*;
use cruller_ir::*;
use cruller_target::{Operation, Support};

impl Expander<'_> {
    /// `Any` or `All`: combines the halves of the mask until it fits a register, and tests its bits.
    pub(super) fn reduce_mask(&mut self, op: Op, mut mask: Value) -> Value {
        while let half = self.b.ty(mask).lanes / 2
            && half >= self.target.vectors.lanes
        {
            let [low, high] = [0, half].map(|start| self.b.part(mask, start, half));
            mask = self.binary(if op == Op::Any { Or } else { And }, low, high);
        }
        let bits = self.b.mask_bits(mask);
        match op {
            Op::Any => self.b.compare_const(CompareOp::Ne, bits, 0),
            _ => {
                self.b.compare_const(CompareOp::Eq, bits, u64::MAX >> (64 - self.b.ty(mask).lanes))
            }
        }
    }

    pub(super) fn look_up(&mut self, vector: Value, picks: Value) -> Value {
        let picks = self.b.lanes(picks);
        let lanes = self.pick_lanes(vector, &picks);
        self.b.build(&lanes)
    }

    /// Lanes that are chosen at run time, through memory if no instruction takes them from a register.
    pub(super) fn pick_lanes(&mut self, vector: Value, picks: &[Value]) -> Vec<Value> {
        let ty = self.b.ty(vector);
        let extraction = Operation::new(&self.b.func, Op::Extract, ty.lane(), &[vector, picks[0]]);
        if self.target.support(extraction) == Support::Native {
            return picks.iter().map(|&pick| self.b.extract(vector, pick)).collect();
        }
        let buffer = self.b.slot("", ty.size() * u64::from(ty.lanes), 16);
        self.b.store(buffer, vector, Mem::SCRATCH);
        let load = |&pick: &Value| {
            let lane = match ty.lanes.is_power_of_two() {
                true => self.binary_const(And, pick, (ty.lanes - 1).into()),
                false => self.binary_const(URem, pick, ty.lanes.into()),
            };
            let lane = self.resize(lane, Type::I64, false);
            let address = self.b.ptr_add(buffer, lane, ty.size());
            self.b.load(ty.lane(), address, Mem::SCRATCH)
        };
        picks.iter().map(load).collect()
    }

    /// A GPU shuffles 32 bits at a time.
    pub(super) fn shuffle_in_words(&mut self, value: Value, lane: Value) -> Value {
        let ty = self.b.ty(value);
        let integer = Type::int_of_size(ty.size());
        let bits = self.b.reinterpret(value, integer);
        let shuffle = |this: &mut Self, part| {
            let word = this.resize(part, Type::I32, false);
            let moved = this.b.inst(Op::SubGroupShuffle, Type::I32, &[word, lane]);
            this.resize(moved, integer, false)
        };
        let mut moved = shuffle(self, bits);
        if integer == Type::I64 {
            let high = self.binary_const(LShr, bits, 32);
            let high = shuffle(self, high);
            let high = self.binary_const(Shl, high, 32);
            moved = self.binary(Or, moved, high);
        }
        self.b.reinterpret(moved, ty)
    }
}
