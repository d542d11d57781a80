//! Random statements. Barriers and sub-group operations stand only where a whole group arrives.

use super::expression::Need;
use super::{Generator, Size, Theme, Variable};
use crate::model::*;
use crate::number::*;
use crate::operation::Operator;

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
pub struct Context {
    /// Whether all of a group's work-items get here, or none.
    pub is_collective: bool,
    /// How often a work-item may get here.
    pub rounds: usize,
    /// Whether this is in a function other than the kernel.
    pub is_called: bool,
    targets: Vec<Target>,
    pub nesting: usize,
}

/// A call, and what its function needs of a [`Context`].
pub struct Callable {
    call: Stmt,
    is_collective: bool,
    rounds: usize,
}

impl Context {
    pub fn inner(&self, stays_collective: bool) -> Context {
        Context {
            is_collective: self.is_collective && stays_collective,
            nesting: self.nesting + 1,
            ..self.clone()
        }
    }

    pub fn within(mut self, label: usize, is_loop: bool) -> Context {
        self.targets.push(Target { label, is_loop, is_collective: self.is_collective });
        self
    }
}

impl Generator {
    pub(super) fn need(&mut self, is_uniform: bool) -> Need {
        let depths: &[usize] =
            if self.size == Size::Tiny { &[0, 0, 1] } else { &[0, 1, 1, 2, 2, 3] };
        Need { is_uniform, depth: self.pick(depths) }
    }

    /// Sets the variables, computes, and stores the variables.
    pub(super) fn kernel_body(&mut self) -> Vec<Stmt> {
        let context = Context {
            is_collective: true,
            rounds: 1,
            is_called: false,
            targets: Vec::new(),
            nesting: 0,
        };
        let variables = self.variables.clone();
        let mut body: Vec<Stmt> = variables
            .iter()
            .take(match self.size {
                Size::Tiny => 0,
                Size::Small => 4,
                Size::Large => 8,
            })
            .map(|variable| self.assign(variable.clone()))
            .collect();
        while self.statements_left > 0 {
            body.push(self.statement(&context));
        }
        let mut values: Vec<Expr> =
            variables.into_iter().map(|variable| self.sample(variable)).collect();
        if self.size != Size::Large {
            let ty = self.case.output;
            let digest =
                |sum: Expr, value| sum.with_constant(Operator::Mul, 31).with(Operator::Add, value);
            values = vec![values.into_iter().fold(Expr::constant(ty, 0), digest)];
        }
        let overwrites = values.len() <= 2 * self.case.cells && self.chance(25);
        for (index, value) in values.into_iter().enumerate() {
            let place = self.own_output(
                index / self.case.cells % 2,
                1,
                Expr::constant(UINT, (index % self.case.cells) as i128),
            );
            let stored = if overwrites {
                value.to(place.ty)
            } else {
                Expr::load(place.clone()).with(Operator::Add, value)
            };
            body.push(Stmt::Assign(place, stored));
        }
        // The usual test against the size of the problem.
        let percent = if self.size == Size::Tiny { 10 } else { 40 };
        if self.may_part() && !self.has_flags && self.chance(percent) {
            let (axis, ty) = (self.pick(&[0, 0, 1]), self.pick(&[INT, UINT, ULONG]));
            let is_inside = Expr::query(Query::GlobalId(axis))
                .to(ty)
                .with(Operator::Less, Expr::query(Query::Scalar(axis)));
            return vec![Stmt::If(is_inside, body, Vec::new())];
        }
        body
    }

    /// An integer that shows one scalar of a variable.
    fn sample(&mut self, variable: Variable) -> Expr {
        let value = Expr::load(self.element(variable, Need { is_uniform: false, depth: 0 }));
        let (ty, lane) = (value.ty.times(1), self.rng.usize(..value.ty.lanes));
        let scalar =
            if value.ty == ty { value } else { Expr::new(ty, Kind::Swizzle(vec![lane]), [value]) };
        if ty.is_float() { Expr::new(UINT, Kind::Observe, [scalar]) } else { scalar }
    }

    pub(super) fn statements(&mut self, context: &Context) -> Vec<Stmt> {
        let count = if self.size == Size::Tiny { 1 } else { self.pick(&[1, 1, 2, 2, 3, 4]) };
        let mut body: Vec<Stmt> = (0..count).map(|_| self.statement(context)).collect();
        if self.chance(20) {
            body.extend(self.jump(context));
        }
        body
    }

    fn statement(&mut self, context: &Context) -> Stmt {
        self.statements_left = self.statements_left.saturating_sub(1);
        let can_nest = context.nesting < MAX_NESTING && self.statements_left > 0;
        let loops = context.targets.iter().filter(|target| target.is_loop).count();
        if self.chance(if self.size == Size::Tiny || self.theme == Theme::Sweeps { 80 } else { 15 })
        {
            return self.idiom(context);
        }
        match self.rng.u8(..34) {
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
            19..=21 if context.is_collective && self.uses_sub_groups => {
                self.collective(Team::SubGroup)
            }
            22 => self.atomic(),
            23..=25 => {
                let lanes = Some(self.pick(&[1, 1, 1, 2, 3, 4, 4, 8]))
                    .filter(|&lanes| self.fits_output(lanes))
                    .unwrap_or(1);
                let need = self.need(false);
                let place = self.output(lanes, need);
                let value = self.expression(place.ty, need);
                Stmt::Assign(place, value)
            }
            26 => self.indirect().unwrap_or_else(|| self.assignment(context)),
            29 if context.rounds == 1 && self.chance(25) => self.accumulation(),
            27 | 28 if can_nest => self.call(context),
            _ => self.assignment(context),
        }
    }

    pub(super) fn label(&mut self) -> usize {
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

    /// A new function, or an earlier one that is valid here.
    fn call(&mut self, context: &Context) -> Stmt {
        let fits = |known: &&Callable| {
            known.rounds >= context.rounds && (context.is_collective || !known.is_collective)
        };
        let fitting: Vec<&Callable> = self.calls.iter().filter(fits).collect();
        if let Some(known) = self.rng.choice(fitting).filter(|_| self.rng.bool()) {
            return known.call.clone();
        }
        self.new_call(context, Generator::statements)
    }

    pub(super) fn new_call(
        &mut self,
        context: &Context,
        body: impl FnOnce(&mut Generator, &Context) -> Vec<Stmt>,
    ) -> Stmt {
        let (label, stays) = (self.label(), self.chance(60));
        let inner = Context { targets: Vec::new(), is_called: true, ..context.inner(stays) };
        let attribute = self.attribute();
        let takes_ids = self.chance(if attribute == Attribute::None { 30 } else { 85 });
        let (is_collective, rounds) = (inner.is_collective, inner.rounds);
        let call = Stmt::Call {
            label,
            attribute,
            takes_ids,
            body: body(self, &inner.within(label, false)),
        };
        self.calls.push(Callable { call: call.clone(), is_collective, rounds });
        call
    }

    pub(super) fn attribute(&mut self) -> Attribute {
        use Attribute::*;
        self.pick(&[None, Noinline, Noinline, Noinline, Cold, Cold])
    }

    /// Whether some of a group's work-items may leave the kernel while others go on.
    pub(super) fn may_part(&self) -> bool {
        !self.case.uses_barriers && !self.uses_sub_groups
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
        if (context.is_collective || self.may_part()) && !context.is_called && self.chance(10) {
            self.has_returned = true;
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
        let has_address = |v: &Variable| !v.is_uniform && !v.is_counter && v.has_address;
        let (first, need) = (self.variable(has_address)?, self.need(false));
        let second =
            self.variable(|variable| has_address(variable) && variable.place.ty == first.place.ty)?;
        let value = self.expression(first.place.ty, need);
        let mut places = [first, second].map(|variable| self.element(variable, need));
        if value.ty == self.case.output && self.chance(50) {
            places[1] = self.output(1, need);
        }
        Some(Stmt::AssignEither(self.condition(need), places, value))
    }
}
