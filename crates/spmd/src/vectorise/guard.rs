//! Tests the guesses of [`crate::speculate`] for one tile.

use super::{Mask, Vectoriser};
use cruller_ir::BinaryOp::*;
use cruller_ir::CompareOp::*;
use cruller_ir::*;

impl Vectoriser<'_> {
    /// Emits the region for a tile whose lanes are all active, behind a test that leaves for
    /// `fallback` if a guess is wrong.
    pub fn emit_or(mut self, fallback: Block) {
        let holds = self.guesses_hold();
        let body = self.b.func.add_block();
        self.b.branch(holds, body, fallback);
        self.b.block = body;
        self.emit(None);
    }

    fn guesses_hold(&mut self) -> Value {
        let mut holds = self.b.constant(Type::BOOL, 1);
        for &inst in &self.input.guesses.slice {
            // Its bundle, if it has one, is not emitted here.
            self.classify(&[inst], &Mask::ALL);
            self.inst(inst, &Mask::ALL);
            let Some(guess) = self.input.guesses.shapes.get(&inst).copied() else { continue };
            let actual = self.known.shapes.infer(self.input.func, inst, self.input.seeds);
            for row in 0..self.row_count(actual) {
                let mut tests = vec![self.row_has_step(
                    inst,
                    row,
                    guess.step().unwrap_or(0),
                    actual.is_scalar(),
                )];
                if !guess.rows && row > 0 {
                    let here = self.on_first(inst, row);
                    let top = self.first(inst, 0);
                    tests.push(self.equal(here, top));
                }
                holds =
                    tests.into_iter().fold(holds, |holds, test| self.b.binary(And, holds, test));
            }
        }
        holds
    }

    fn row_has_step(&mut self, inst: Value, row: usize, step: i64, scalar: bool) -> Value {
        if scalar || self.is_implied(inst) {
            return self.b.constant(Type::BOOL, 1);
        }
        if let Some(holds) = self.ends_agree(inst, row) {
            return holds;
        }
        let first = self.on_first(inst, row);
        let actual = self.on_vectors(inst, row);
        let expected = self.spread(first, step);
        let equal = self.equal(actual, expected);
        self.b.all(equal)
    }

    fn equal(&mut self, a: Value, b: Value) -> Value {
        if !self.b.ty(a).is_bool() {
            return self.b.compare(Eq, a, b);
        }
        let differs = self.b.binary(Xor, a, b);
        self.b.not(differs)
    }

    /// The operand that a minimum or maximum is guessed to equal in every lane.
    pub(super) fn unclamped(&self, inst: Value) -> Option<Value> {
        let Op::Binary(SMin | SMax | UMin | UMax) = self.input.func.op(inst) else { return None };
        let step = self.input.guesses.shapes.get(&inst)?.step();
        let ([moving, _], own_step) = self.moving_and_fixed(inst)?;
        (step == Some(own_step)).then_some(moving)
    }

    /// The strided and the scalar operand of a binary operation, and the step of the first.
    fn moving_and_fixed(&self, inst: Value) -> Option<([Value; 2], i64)> {
        let &[a, b] = self.input.func.args(inst) else { return None };
        let pair = if self.shape(a).is_scalar() { [b, a] } else { [a, b] };
        let ty = self.input.func.ty(a);
        let step = self
            .shape(pair[0])
            .step()
            .filter(|&step| step != 0 && self.shape(pair[1]).is_scalar())?;
        (ty.is_int() && step.unsigned_abs().checked_mul(self.width().into())? < ty.mask() / 2)
            .then_some((pair, step))
    }

    /// Whether the value's range leaves no room for it to wrap between two lanes.
    fn never_wraps(&self, value: Value, step: i64, signed: bool) -> bool {
        let range = self.input.guesses.ranges[value];
        let ty = self.input.func.ty(value);
        range.is_some_and(|range| {
            (signed || range.is_natural())
                && range.high.abs_diff(range.low) < ty.mask() - step.unsigned_abs()
        })
    }

    /// A clamp's kind, bound and base, and how far its operand is from the base towards the bound.
    fn clamp_of(&self, inst: Value) -> Option<((Op, Value, Value), i64)> {
        let op = self.input.func.op(inst);
        let ([_, bound], step) = self.moving_and_fixed(inst)?;
        let moving =
            std::iter::successors(self.unclamped(inst), |&inner| self.unclamped(inner)).last()?;
        let (base, offset) = match (self.input.func.op(moving), self.input.func.args(moving)) {
            (Op::Binary(Add), &[base, offset])
                if let Some(offset) = self.input.func.as_signed(offset) =>
            {
                (base, offset)
            }
            _ => (moving, 0),
        };
        let exact = [base, moving].iter().all(|&value| self.never_wraps(value, step, true));
        let towards = match op {
            Op::Binary(SMin) => offset,
            Op::Binary(SMax) => offset.checked_neg()?,
            _ => return None,
        };
        exact.then_some(((op, bound, base), towards))
    }

    /// Whether another clamp's test passes only when this one's does, as for the taps of a filter.
    fn is_implied(&self, inst: Value) -> bool {
        let Some((kind, towards)) = self.clamp_of(inst) else { return false };
        self.input
            .guesses
            .shapes
            .keys()
            .filter_map(|&other| self.clamp_of(other))
            .any(|other| other.0 == kind && other.1 > towards)
    }

    /// The test for a comparison, minimum, maximum or remainder of a strided and a scalar value. These are
    /// monotonic unless the strided one wraps, so the first and the last lane tell all.
    fn ends_agree(&mut self, inst: Value, row: usize) -> Option<Value> {
        let op = self.input.func.op(inst);
        let ([moving, fixed], step) = self.moving_and_fixed(inst)?;
        let span = step * (i64::from(self.width()) - 1);
        let first = self.first(moving, row);
        let bound = self.first(fixed, row);
        let last = self.b.binary_const(Add, first, span as u64);
        let (low, high) = if step > 0 { (first, last) } else { (last, first) };
        let signed = matches!(op, Op::Compare(SLt | SLe) | Op::Binary(SMin | SMax));
        let at_most = if signed { SLe } else { ULe };
        let agree = match op {
            Op::Compare(Eq | Ne) => {
                let distance = self.b.binary(Sub, bound, low);
                let within = self.b.compare_const(ULe, distance, span.unsigned_abs());
                return Some(self.b.not(within));
            }
            Op::Compare(op) => {
                let on_left = self.input.func.args(inst)[0] == moving;
                let [a, b] = [low, high].map(|end| {
                    if on_left {
                        self.b.compare(op, end, bound)
                    } else {
                        self.b.compare(op, bound, end)
                    }
                });
                self.equal(a, b)
            }
            Op::Binary(URem)
                if step > 0
                    && self.shape(inst).step() == Some(step)
                    && self.input.func.args(inst)[0] == moving =>
            {
                // Neither can this sum wrap, since the remainder is at most the first lane.
                let rest = self.first(inst, row);
                let last_rest = self.b.binary_const(Add, rest, span as u64);
                self.b.compare(ULt, last_rest, bound)
            }
            Op::Binary(SMin | UMin) if self.unclamped(inst).is_some() => {
                self.b.compare(at_most, high, bound)
            }
            Op::Binary(SMax | UMax) if self.unclamped(inst).is_some() => {
                self.b.compare(at_most, bound, low)
            }
            _ => return None,
        };
        if self.never_wraps(moving, step, signed) {
            return Some(agree);
        }
        let in_order = self.b.compare(at_most, low, high);
        Some(self.b.binary(And, in_order, agree))
    }
}
