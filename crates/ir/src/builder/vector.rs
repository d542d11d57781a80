//! Appends operations on vectors and masks.

use crate::*;

impl Builder {
    pub fn splat(&mut self, scalar: Value, lanes: u16) -> Value {
        self.inst(Op::Splat, self.ty(scalar).with_lanes(lanes), &[scalar])
    }

    /// The vector of these scalars.
    pub fn build(&mut self, lanes: &[Value]) -> Value {
        self.inst(Op::Build, self.ty(lanes[0]).with_lanes(lanes.len() as u16), lanes)
    }

    /// The vector of 0, `step`, twice that and so on.
    pub fn steps(&mut self, ty: Type, step: i64) -> Value {
        let lanes = (0..ty.lanes).map(|lane| step.wrapping_mul(lane.into()) as u64);
        let lanes: Vec<_> = lanes.map(|bits| self.constant(ty.lane(), bits)).collect();
        self.build(&lanes)
    }

    /// The lane that an `I32` names.
    pub fn extract(&mut self, vector: Value, lane: Value) -> Value {
        self.inst(Op::Extract, self.ty(vector).lane(), &[vector, lane])
    }

    pub fn lane(&mut self, vector: Value, lane: u16) -> Value {
        let lane = self.constant(Type::I32, lane.into());
        self.extract(vector, lane)
    }

    /// Every lane of a vector.
    pub fn lanes(&mut self, vector: Value) -> Vec<Value> {
        (0..self.ty(vector).lanes).map(|lane| self.lane(vector, lane)).collect()
    }

    /// Picks from the lanes of `a` and then `b`.
    pub fn permute(&mut self, a: Value, b: Value, picks: impl Iterator<Item = u64>) -> Value {
        let args: Vec<_> =
            [a, b].into_iter().chain(picks.map(|pick| self.constant(Type::I32, pick))).collect();
        self.inst(Op::Permute, self.ty(a).with_lanes(args.len() as u16 - 2), &args)
    }

    /// Some neighbouring lanes of a vector. One alone is a scalar.
    pub fn part(&mut self, vector: Value, start: u16, count: u16) -> Value {
        match count {
            1 => self.lane(vector, start),
            _ => self.permute(vector, vector, (start..start + count).map(u64::from)),
        }
    }

    pub fn mask_bits(&mut self, mask: Value) -> Value {
        self.inst(Op::MaskBits, Type::I64, &[mask])
    }

    pub fn any(&mut self, mask: Value) -> Value {
        self.inst(Op::Any, Type::BOOL, &[mask])
    }

    pub fn all(&mut self, mask: Value) -> Value {
        self.inst(Op::All, Type::BOOL, &[mask])
    }
}
