//! Random loops. A counter is never negative, and stays small enough to index the inputs.

use super::expression::Need;
use super::statement::Context;
use super::{Generator, Variable};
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

    /// More sums of products than there are registers, as in a blocked matrix product.
    pub(super) fn accumulation(&mut self) -> Stmt {
        let (ty, count) = (self.pick(&[FLOAT, FLOAT, UINT, DOUBLE]), self.pick(&[12, 16, 24, 36]));
        let (known, total) = (self.variables.len(), self.varying_scalar());
        let [sums, outer, inner] =
            [(ty, count), (INT, 1), (INT, 1)].map(|(ty, length)| self.declare(ty, length, false));

        // Nothing else may use them, or the sums would stay in memory.
        self.variables.truncate(known);
        self.variables.push(Variable {
            place: outer.clone(),
            length: 1,
            is_uniform: false,
            is_counter: true,
            has_address: false,
        });
        let factor = self.load(1, Need { is_uniform: false, depth: 1 }).to(ty);
        self.variables.pop();

        let [k, j] = [&outer, &inner].map(|counter| Expr::load(counter.clone()));
        let sum = Place { index: Some(Box::new(j.clone())), ..sums };
        let index = Some(Box::new(k.with_constant(Mul, count).with(Add, j)));
        let weight = Place {
            text: "in1".into(),
            region: Region::Input(1),
            ty: self.case.inputs[1].0,
            index,
        };
        let step = Expr::load(sum.clone()).with(Add, factor.with(Mul, Expr::load(weight)));
        let result = if ty.is_float() {
            Expr::new(UINT, Kind::Observe, [Expr::load(sum.clone())])
        } else {
            Expr::load(sum.clone())
        };
        let gather = Expr::load(total.clone()).with(Add, result);
        let (count, depth) = (
            Expr::constant(INT, count as i128),
            Expr::query(Query::Scalar(1)).with_constant(Rem, 5),
        );
        let each_sum = self.count_up(&inner, count.clone(), Stmt::Assign(sum, step));
        let body = vec![
            self.count_up(&outer, depth, each_sum),
            self.count_up(&inner, count, Stmt::Assign(total, gather)),
        ];
        Stmt::Block(self.label(), body)
    }

    fn count_up(&mut self, counter: &Place, limit: Expr, body: Stmt) -> Stmt {
        let count = Expr::load(counter.clone());
        Stmt::Loop(Box::new(Loop {
            label: self.label(),
            counter: counter.clone(),
            first: Expr::constant(counter.ty, 0),
            more: count.clone().with(Less, limit),
            next: count.with_constant(Add, 1),
            form: LoopForm::For,
            body: vec![body],
        }))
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
