//! Tests the guesses of [`crate::speculate`] for one tile.

use super::{Mask, Vectoriser};
use cruller_ir::*;

impl Vectoriser<'_> {
    /// Emits the region for a tile whose lanes are all active, behind a test that leaves for
    /// `fallback` if a guess is wrong.
    pub fn emit_or(mut self, fallback: Block) {
        let (holds, body) = (self.guesses_hold(), self.b.func.add_block());
        self.b.branch(holds, body, fallback);
        self.b.block = body;
        self.emit(None);
    }

    fn guesses_hold(&mut self) -> Value {
        let mut holds = self.b.constant(Type::BOOL, 1);
        for &inst in &self.source.guesses.slice {
            self.inst(inst, &Mask { rows: None, live: true });
            let Some(guess) = self.source.guesses.shapes.get(&inst).copied() else { continue };
            let actual = self.shapes.infer(self.src, inst, self.source.seeds);
            for row in 0..self.row_count(actual) {
                let mut tests = vec![self.row_has_step(
                    inst,
                    row,
                    guess.step().unwrap_or(0),
                    actual.is_scalar(),
                )];
                if !guess.rows && row > 0 {
                    let (here, top) = (self.on_first(inst, row), self.first(inst, 0));
                    let differs = self.b.binary(BinaryOp::Xor, here, top);
                    tests.push(self.b.not(differs));
                }
                holds = tests
                    .into_iter()
                    .fold(holds, |holds, test| self.b.binary(BinaryOp::And, holds, test));
            }
        }
        holds
    }

    fn row_has_step(&mut self, inst: Value, row: usize, step: i64, scalar: bool) -> Value {
        if scalar {
            return self.b.constant(Type::BOOL, 1);
        }
        if let Some(holds) = self.ends_have_step(inst, row, step) {
            return holds;
        }
        let (first, actual) = (self.on_first(inst, row), self.on_vectors(inst, row));
        let expected = self.spread(first, step);
        let equal = self.equal(actual, expected);
        self.all(equal)
    }

    fn equal(&mut self, a: Value, b: Value) -> Value {
        if !self.b.ty(a).is_bool() {
            return self.b.compare(CompareOp::Eq, a, b);
        }
        let differs = self.b.binary(BinaryOp::Xor, a, b);
        self.b.not(differs)
    }

    /// The test for a comparison, minimum or maximum of a strided and a scalar value. These are
    /// monotonic unless the strided one wraps, so the first and the last lane tell all.
    fn ends_have_step(&mut self, inst: Value, row: usize, step: i64) -> Option<Value> {
        use {BinaryOp::*, CompareOp::*};
        let Inst { op, ty, ref args, .. } = self.src.values[inst];
        let &[a, b] = &args[..] else { return None };
        let moving = usize::from(self.shapes.of(a).is_scalar());
        let own_step = self
            .shapes
            .of(args[moving])
            .exact_step()
            .filter(|_| self.shapes.of(args[1 - moving]).is_scalar())?;
        let operand = self.src.ty(a);
        let span = own_step
            .checked_mul(i64::from(self.width) - 1)
            .filter(|span| operand.is_int() && span.unsigned_abs() < operand.mask() / 2)?;
        let firsts = [self.first(a, row), self.first(b, row)];
        let mut lasts = firsts;
        lasts[moving] = self.b.binary_const(Add, firsts[moving], span as u64);
        let (low, high) = if span > 0 {
            (firsts[moving], lasts[moving])
        } else {
            (lasts[moving], firsts[moving])
        };
        let in_order = match op {
            Op::Compare(Eq | Ne) => {
                let distance = self.b.binary(Sub, firsts[1 - moving], low);
                let within = self.b.compare_const(ULe, distance, span.unsigned_abs());
                return Some(self.b.not(within));
            }
            Op::Compare(SLt | SLe) | Op::Binary(SMin | SMax) => self.b.compare(SLe, low, high),
            Op::Compare(ULt | ULe) | Op::Binary(UMin | UMax) => self.b.compare(ULe, low, high),
            _ => return None,
        };
        let (mut first, last) = (self.b.inst(op, ty, &firsts), self.b.inst(op, ty, &lasts));
        if step != 0 {
            first = self.b.binary_const(
                Add,
                first,
                step.wrapping_mul(i64::from(self.width) - 1) as u64,
            );
        }
        let ends_agree = self.equal(first, last);
        Some(self.b.binary(And, in_order, ends_agree))
    }
}
