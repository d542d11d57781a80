//! Random statements through which work-items meet: barriers, collective functions and atomics.

use super::access::shared;
use super::expression::Need;
use super::{Generator, Variable};
use crate::model::*;
use crate::number::*;
use crate::operation::Operator;

impl Generator {
    pub(super) fn synchronisation(&mut self) -> Stmt {
        match self.rng.u8(..20) {
            0..=4 => return Stmt::Barrier,
            5 | 6 => return Stmt::Fold(self.pick(&COUNTER_OPERATORS)),
            7 | 8 => return self.collective(Team::Group),
            _ => {}
        }
        let need = self.need(false);
        let condition = if self.chance(50) { self.condition(need) } else { Expr::constant(INT, 1) };
        let mut index = Expr::query(Query::LocalLinearId);
        if self.chance(20) {
            let last = Expr::query(Query::GroupItems).with_constant(Operator::Sub, 1);
            index = last.with(Operator::Sub, index);
        }
        Stmt::Publish { condition, value: self.expression(UINT, need), target: shared().at(index) }
    }

    pub(super) fn collective(&mut self, team: Team) -> Stmt {
        use Collective::*;
        let moved = if team == Team::Group { Broadcast } else { Shuffle(self.rng.usize(..8)) };
        let collective = self.pick(&[
            Reduce(Operator::Add),
            Reduce(Operator::Max),
            InclusiveSum,
            moved,
            Broadcast,
            Any,
        ]);
        let need = self.need(false);
        let value =
            if collective == Any { self.condition(need) } else { self.expression(UINT, need) };
        Stmt::Together(self.varying_scalar(), team, collective, value.to(UINT))
    }

    pub(super) fn varying_scalar(&mut self) -> Place {
        let fits =
            |v: &Variable| !v.is_uniform && !v.is_counter && v.length == 1 && v.place.ty.lanes == 1;
        self.variable(fits).expect("some scalars are not uniform").place
    }

    pub(super) fn atomic(&mut self) -> Stmt {
        let (need, operator) = (self.need(false), self.rng.usize(..COUNTER_OPERATORS.len()));
        if self.chance(20) {
            return Stmt::Ticket;
        } else if self.chance(30) && self.case.output == UINT {
            return Stmt::Fetch {
                old: self.varying_scalar(),
                target: self.output(1, need),
                operator: self.chance(80).then_some(COUNTER_OPERATORS[operator]),
                value: self.expression(UINT, need),
            };
        }
        let is_uniform = self.chance(30);
        Stmt::Count {
            operator,
            is_local: self.case.uses_barriers && self.chance(50),
            form: self.pick(&[
                AtomicForm::Plain,
                AtomicForm::Plain,
                AtomicForm::Explicit,
                AtomicForm::Retried,
            ]),
            index: self.below(COUNTERS, Need { is_uniform, depth: 1 }),
            value: self.expression(UINT, need),
        }
    }
}
