//! Random loops. A counter is never negative, and stays small enough to index the inputs.

use super::Generator;
use super::expression::Need;
use super::statement::Context;
use crate::model::*;
use crate::number::*;
use crate::operation::Operator::{self, *};

/// The most rounds of a nest of loops, for the evaluator's sake.
const MAX_ROUNDS: usize = 250;

/// How a counter moves: from `first`, by `step`, while it compares so with `bound`.
struct Course {
    first: Expr,
    step: (Operator, Expr),
    bound: (Operator, Expr),
    rounds: usize,
}

impl Generator {
    pub(super) fn iteration(&mut self, context: &Context) -> Stmt {
        let (label, mut is_uniform, has_two_entries) =
            (self.label(), self.chance(55), self.chance(6));
        let need = self.need(is_uniform);
        let unusual = self
            .unusual_course(need)
            .filter(|course| !has_two_entries && course.rounds * context.rounds <= MAX_ROUNDS);
        let Course { first, step, bound, rounds } = unusual.unwrap_or_else(|| {
            let limit = self.below(6, need);
            let [first, one] = [0, 1].map(|value| Expr::constant(limit.ty, value));
            Course { first, step: (Add, one), bound: (Less, limit), rounds: 6 }
        });
        is_uniform &= !matches!(step.1.kind, Kind::Query(_));
        let stays = is_uniform && !has_two_entries && self.chance(70);
        let mut inner = context.inner(stays).within(label, true);
        inner.rounds *= rounds;
        let counter = self.declare(first.ty, 1, inner.is_collective);
        self.variables.last_mut().expect("the counter is declared").is_counter = true;
        let count = Expr::load(counter.clone());
        let (next, mut more) = (count.clone().with(step.0, step.1), count.with(bound.0, bound.1));
        if self.chance(20) {
            more = Expr::new(INT, Kind::LogicalAnd, [more, self.condition(need)]);
        }
        let body = self.statements(&inner);
        let form = match has_two_entries {
            true => LoopForm::EnteredAt(
                self.rng.usize(..body.len()),
                self.condition(Need { is_uniform, depth: 1 }),
            ),
            false => LoopForm::For,
        };
        Stmt::Loop(Box::new(Loop { label, counter, first, more, next, form, body }))
    }

    /// Nothing for a counter that goes up from zero to a small limit.
    fn unusual_course(&mut self, need: Need) -> Option<Course> {
        let ty = self.pick(&[INT, INT, UINT, ULONG]);
        let number = |value: usize| Expr::constant(ty, value as i128);
        let (first, step, bound, rounds) = match self.rng.u8(..14) {
            0..=3 => {
                let (first, step) = (self.pick(&[0, 0, 0, 1, 2]), self.pick(&[1, 1, 1, 2, 3]));
                let rounds = self.pick(&[1, 2, 3, 4, 5, 8, 16, 20]);
                let mut limit = number(rounds);
                if self.chance(30) {
                    limit = Expr::query(Query::Scalar(0)).with(Min, limit);
                }
                (
                    number(first),
                    (Add, number(step)),
                    (self.pick(&[Less, Less, LessEqual]), limit),
                    rounds,
                )
            }
            4 if self.sees_groups => {
                let (first, items) =
                    (Expr::query(Query::LocalLinearId).to(ty), Expr::query(Query::GroupItems));
                let limit = items
                    .clone()
                    .with_constant(Mul, self.rng.usize(..3))
                    .with(Add, self.below(5, need));
                (first, (Add, items), (Less, limit), 6)
            }
            5 => (self.below(8, need), (Sub, number(1)), (NotEqual, number(0)), 7),
            6 => {
                let first = if self.chance(50) {
                    number(1 << self.rng.usize(..7))
                } else {
                    self.below(100, need)
                };
                (first, (Shr, number(1)), (NotEqual, number(0)), 7)
            }
            7 => {
                let first = self.below(6, need).with_constant(Add, 250).to(UCHAR);
                (first, (Add, number(1)), (NotEqual, number(self.rng.usize(..4))), 9)
            }
            _ => return None,
        };
        Some(Course { first, step, bound, rounds })
    }
}
