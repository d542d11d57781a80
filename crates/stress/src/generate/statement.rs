//! Random statements. Barriers and sub-group operations stand only where a whole group arrives.

use super::expression::Need;
use super::{Generator, Variable};
use crate::model::*;
use crate::number::*;

const MAX_NESTING: usize = 4;
const MAX_LOOPS: usize = 3;

/// A statement that can be left early.
#[derive(Clone, Copy)]
struct Target {
    label: usize,
    is_loop: bool,
    /// Whether it may hold barriers, so that only a whole group may leave it early.
    is_collective: bool,
}

/// Where a statement stands.
#[derive(Clone)]
struct Context {
    /// Whether all of a group's work-items get here, or none.
    is_collective: bool,
    targets: Vec<Target>,
    nesting: usize,
}

impl Context {
    fn inner(&self, stays_collective: bool) -> Context {
        Context {
            is_collective: self.is_collective && stays_collective,
            nesting: self.nesting + 1,
            ..self.clone()
        }
    }

    fn within(mut self, label: usize, is_loop: bool) -> Context {
        self.targets.push(Target { label, is_loop, is_collective: self.is_collective });
        self
    }
}

impl Generator {
    fn need(&mut self, is_uniform: bool) -> Need {
        Need { is_uniform, depth: self.pick(&[0, 1, 1, 2, 2, 3]) }
    }

    /// Sets the variables, computes, and stores the variables.
    pub(super) fn kernel_body(&mut self) -> Vec<Stmt> {
        let context = Context { is_collective: true, targets: Vec::new(), nesting: 0 };
        let variables = self.variables.clone();
        let mut body: Vec<Stmt> = variables
            .iter()
            .take(if self.is_small { 4 } else { 8 })
            .map(|variable| self.assign(variable.clone()))
            .collect();
        while self.statements_left > 0 {
            body.push(self.statement(&context));
        }
        let mut values: Vec<Expr> =
            variables.into_iter().map(|variable| self.sample(variable)).collect();
        if self.is_small {
            let ty = self.case.output;
            let digest =
                |sum: Expr, value| sum.with_constant(Operator::Mul, 31).with(Operator::Add, value);
            values = vec![values.into_iter().fold(Expr::constant(ty, 0), digest)];
        }
        for (index, value) in values.into_iter().enumerate() {
            let place = self.own_output(
                index / self.case.cells % 2,
                1,
                Expr::constant(UINT, (index % self.case.cells) as i128),
            );
            let sum = Expr::load(place.clone()).with(Operator::Add, value);
            body.push(Stmt::Assign(place, sum));
        }
        // The usual test against the size of the problem.
        if !self.case.uses_barriers && !self.uses_sub_groups && self.chance(40) {
            let (axis, ty) = (self.pick(&[0, 0, 1]), self.pick(&[INT, UINT, ULONG]));
            let is_inside = Expr::query(Query::GlobalId(axis))
                .to(ty)
                .with(Operator::Less, Expr::query(Query::Scalar(axis)));
            return vec![Stmt::If(is_inside, body, Vec::new())];
        }
        body
    }

    /// One scalar of a variable.
    fn sample(&mut self, variable: Variable) -> Expr {
        let value = Expr::load(self.element(variable, Need { is_uniform: false, depth: 0 }));
        if value.ty.lanes > 1 {
            Expr::new(value.ty.times(1), Kind::Component(0), [value])
        } else {
            value
        }
    }

    fn statements(&mut self, context: &Context) -> Vec<Stmt> {
        let mut body: Vec<Stmt> =
            (0..self.pick(&[1, 1, 2, 2, 3, 4])).map(|_| self.statement(context)).collect();
        if self.chance(20) {
            body.extend(self.jump(context));
        }
        body
    }

    fn statement(&mut self, context: &Context) -> Stmt {
        self.statements_left = self.statements_left.saturating_sub(1);
        let can_nest = context.nesting < MAX_NESTING && self.statements_left > 0;
        let loops = context.targets.iter().filter(|target| target.is_loop).count();
        match self.rng.u8(..32) {
            0..=5 if can_nest => self.branch(context),
            6..=9 if can_nest && loops < MAX_LOOPS => self.iteration(context),
            10 if can_nest => self.switch(context),
            11 if can_nest => {
                let (label, stays) = (self.label(), self.chance(50));
                Stmt::Block(label, self.statements(&context.inner(stays).within(label, false)))
            }
            12 | 13 => {
                let (condition, inner) = self.guard(context);
                Stmt::If(condition, self.jump(&inner).into_iter().collect(), Vec::new())
            }
            14..=18 if context.is_collective && self.case.uses_barriers => self.synchronisation(),
            19..=21 if context.is_collective && self.uses_sub_groups => self.sub_group(),
            22 => self.atomic(),
            23..=25 => {
                let lanes = Some(self.pick(&[1, 1, 2, 4, 4]))
                    .filter(|&lanes| self.fits_output(lanes))
                    .unwrap_or(1);
                let need = self.need(false);
                let place = self.output(lanes, need);
                let value = self.expression(place.ty, need);
                Stmt::Assign(place, value)
            }
            26 => self.indirect().unwrap_or_else(|| self.assignment(context)),
            _ => self.assignment(context),
        }
    }

    fn label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    /// A condition, and the context of what depends on it.
    fn guard(&mut self, context: &Context) -> (Expr, Context) {
        let is_uniform = self.chance(35);
        let need = self.need(is_uniform);
        (self.condition(need), context.inner(is_uniform))
    }

    fn branch(&mut self, context: &Context) -> Stmt {
        let (condition, inner) = self.guard(context);
        let yes = self.statements(&inner);
        Stmt::If(condition, yes, if self.chance(40) { self.statements(&inner) } else { Vec::new() })
    }

    fn iteration(&mut self, context: &Context) -> Stmt {
        let (label, is_uniform, has_two_entries) = (self.label(), self.chance(55), self.chance(6));
        let need = self.need(is_uniform);
        let (limit, stays) =
            (self.below(6, need), is_uniform && !has_two_entries && self.chance(70));
        let inner = context.inner(stays).within(label, true);
        let (counter, first) =
            (self.declare(limit.ty, 1, inner.is_collective), self.variables.len() - 1);
        self.variables[first].is_counter = true;
        let body = self.statements(&inner);
        let form = match has_two_entries {
            true => LoopForm::EnteredAt(
                self.rng.usize(..body.len()),
                self.condition(Need { is_uniform, depth: 1 }),
            ),
            false => LoopForm::For,
        };
        Stmt::Loop { label, counter, limit, form, body }
    }

    fn switch(&mut self, context: &Context) -> Stmt {
        let (label, is_uniform, count) = (self.label(), self.chance(35), self.rng.usize(2..7));
        let (need, stays) = (self.need(is_uniform), is_uniform && self.chance(70));
        let (value, inner) =
            (self.below(count + 1, need), context.inner(stays).within(label, false));
        let arm = |_| {
            let mut arm = vec![self.statement(&inner)];
            arm.extend(self.chance(70).then_some(Stmt::Leave(label)));
            arm
        };
        Stmt::Switch { label, value, arms: (0..count).map(arm).collect() }
    }

    fn jump(&mut self, context: &Context) -> Option<Stmt> {
        let may_part = !self.case.uses_barriers && !self.uses_sub_groups;
        if (context.is_collective || may_part) && self.chance(10) {
            return Some(Stmt::Return);
        }
        let allowed =
            context.targets.iter().filter(|target| context.is_collective || !target.is_collective);
        let target = self.rng.choice(allowed.collect::<Vec<_>>())?;
        Some(if target.is_loop && self.chance(40) {
            Stmt::Continue(target.label)
        } else {
            Stmt::Leave(target.label)
        })
    }

    fn assignment(&mut self, context: &Context) -> Stmt {
        let variable = self.variable(|variable| {
            !variable.is_counter && (context.is_collective || !variable.is_uniform)
        });
        self.assign(variable.expect("some variables are not uniform"))
    }

    fn assign(&mut self, variable: Variable) -> Stmt {
        let need = self.need(variable.is_uniform);
        let place = self.element(variable, need);
        let mut value = self.expression(place.ty, need);
        if self.chance(50) {
            value = Expr::load(place.clone()).with(Operator::Add, value);
        }
        Stmt::Assign(place, value)
    }

    /// A copy of a struct, or an assignment through a pointer.
    fn indirect(&mut self) -> Option<Stmt> {
        if self.chance(50) && !self.structs.is_empty() {
            let structs = self.structs.clone();
            return Some(Stmt::Copy(self.pick(&structs), self.pick(&structs)));
        }
        let has_address =
            |v: &Variable| !v.is_uniform && !v.is_counter && !v.place.text.ends_with(".y");
        let (first, need) = (self.variable(has_address)?, self.need(false));
        let second =
            self.variable(|variable| has_address(variable) && variable.place.ty == first.place.ty)?;
        let value = self.expression(first.place.ty, need);
        Some(Stmt::AssignEither(
            self.condition(need),
            [first, second].map(|variable| self.element(variable, need)),
            value,
        ))
    }

    fn synchronisation(&mut self) -> Stmt {
        if self.chance(30) {
            return Stmt::Barrier;
        }
        let need = self.need(false);
        let condition = if self.chance(50) { self.condition(need) } else { Expr::constant(INT, 1) };
        Stmt::Publish { condition, value: self.expression(UINT, need) }
    }

    fn sub_group(&mut self) -> Stmt {
        use Collective::*;
        let distance = self.rng.usize(..8);
        let collective = self.pick(&[
            Reduce(Operator::Add),
            Reduce(Operator::Max),
            InclusiveSum,
            Shuffle(distance),
            Any,
        ]);
        let need = self.need(false);
        let value =
            if collective == Any { self.condition(need) } else { self.expression(UINT, need) };
        let fits =
            |v: &Variable| !v.is_uniform && !v.is_counter && v.length == 1 && v.place.ty.lanes == 1;
        Stmt::SubGroup(
            self.variable(fits).expect("some scalars are not uniform").place,
            collective,
            value.to(UINT),
        )
    }

    fn atomic(&mut self) -> Stmt {
        if self.chance(25) {
            return Stmt::Ticket;
        }
        let (is_uniform, operator) = (self.chance(30), self.rng.usize(..COUNTER_OPERATORS.len()));
        let (index, need) = (self.below(COUNTERS, Need { is_uniform, depth: 1 }), self.need(false));
        Stmt::Count {
            operator,
            is_local: self.case.uses_barriers && self.chance(50),
            index,
            value: self.expression(UINT, need),
        }
    }
}
