//! Statements in the styles that people write, above all accesses whose index goes a long way round.

use super::access::shared;
use super::expression::Need;
use super::index::{Chain, Guarded, Offset, Step};
use super::statement::Context;
use super::{Generator, Theme};
use crate::model::*;
use crate::number::*;
use crate::operation::Operator::*;

/// An array that any work-item may read at any index.
struct Readable {
    place: Place,
    length: usize,
    /// Whether a plain pointer may point into it.
    has_address: bool,
}

impl Generator {
    pub(super) fn idiom(&mut self, context: &Context) -> Stmt {
        if !context.is_called && self.chance(8) {
            return self.new_call(context, |generator, inner| vec![generator.idiom(inner)]);
        }
        let theme = self.theme;
        let themed = match theme {
            Theme::Waiting if self.chance(75) => self.waiting(context),
            Theme::Sweeps if context.rounds == 1 && self.chance(80) => Some(self.sweeps()),
            Theme::LoadedPointers if self.chance(40) => Some(self.overwriting()),
            Theme::LoadedPointers if self.chance(60) => Some(self.far_load()),
            _ => None,
        };
        themed.unwrap_or_else(|| match self.rng.u8(..32) {
            0 => self.overwriting(),
            1 => self.far_load(),
            2 | 3 => {
                let need = self.need(false);
                let relation = self.pointer_relation(need);
                self.absorb(relation)
            }
            4..=6 if context.rounds <= 32 => self.large_counter(),
            7..=10 if context.is_collective && self.case.uses_barriers => self.rebased_exchange(),
            19 | 20 if context.rounds <= 32 => self.window(),
            11..=18 => self.rebased_store(context),
            _ => {
                let need = Need { is_uniform: self.chance(8), depth: 0 };
                let lanes = self.pick(&[1, 1, 1, 1, 1, 1, 2, 4]);
                let (place, guard) = self.rebased_place(lanes, need);
                let statement = self.absorb(Expr::load(place));
                self.under(guard, statement, context)
            }
        })
    }

    /// Makes a variable depend on a value.
    pub(super) fn absorb(&mut self, value: Expr) -> Stmt {
        let (ty, place) = (value.ty, self.varying_scalar());
        let scalar = match ty.lanes {
            1 => value,
            lanes => Expr::new(ty.times(1), Kind::Swizzle(vec![self.rng.usize(..lanes)]), [value]),
        };
        Stmt::Assign(place.clone(), Expr::load(place).with(Add, scalar))
    }

    /// Runs a statement only where a guard holds: in a branch, or after the others have returned.
    fn under(&mut self, guard: Option<Expr>, statement: Stmt, context: &Context) -> Stmt {
        let Some(guard) = guard else { return statement };
        if self.may_part() && !context.is_called && self.chance(20) {
            self.has_returned = true;
            let leave = Stmt::If(guard.with_constant(Equal, 0), vec![Stmt::Return], Vec::new());
            return Stmt::Block(self.label(), vec![leave, statement]);
        }
        let otherwise = self.chance(30).then(|| {
            let value = self.load(1, Need { is_uniform: false, depth: 0 });
            self.absorb(value)
        });
        Stmt::If(guard, vec![statement], otherwise.into_iter().collect())
    }

    fn readable(&mut self, lanes: usize, need: Need) -> Readable {
        let array = self.variable(|variable| variable.length > 1 && lanes == 1 && !need.is_uniform);
        match (self.rng.u8(..8), array) {
            (0..=2, Some(array)) => Readable {
                place: array.place,
                length: array.length,
                has_address: array.has_address,
            },
            (3, _) if lanes == 1 => {
                Readable { place: self.table(), length: INPUT_PERIOD, has_address: true }
            }
            (style, _) => {
                let place = self.input_buffer(usize::from(style % 2), lanes);
                Readable {
                    place,
                    length: self.pick(&[40, MAX_ITEMS, MAX_ITEMS]),
                    has_address: true,
                }
            }
        }
    }

    /// Something to read, and the guard that it needs.
    fn rebased_place(&mut self, lanes: usize, need: Need) -> (Place, Option<Expr>) {
        let array = self.readable(lanes, need);
        let start = self.small_number(array.length, need);
        self.element_by_detour(&array, &start)
    }

    fn element_by_detour(&mut self, array: &Readable, start: &Chain) -> (Place, Option<Expr>) {
        let Guarded { mut index, guard } = self.detour(start, array.length, array.has_address);
        // The inputs have room for a row of this length times eight.
        let has_room = matches!(array.place.region, Region::Input(_)) && index.ty.bits() >= 32;
        if has_room && self.chance(25) {
            let column = self.below(8, Need { is_uniform: true, depth: 0 });
            if let Kind::Walk(strides) = &mut index.kind {
                strides.push(Stride { is_backward: false, unit: Unit::Element });
                index.operands.push(column);
            } else {
                index = index.with_constant(Mul, self.pick(&[1, 1, 2, 3, 8])).with(Add, column);
            }
        }
        (array.place.at(index), guard)
    }

    pub(super) fn rebased_load(&mut self, lanes: usize, need: Need) -> Expr {
        let (place, guard) = self.rebased_place(lanes, need);
        let (ty, load) = (place.ty, Expr::load(place));
        match guard {
            Some(guard) => Expr::new(ty, Kind::Choose, [guard, load, self.constant(ty)]),
            None => load,
        }
    }

    /// A store to a private or local array, or to the work-item's own output.
    fn rebased_store(&mut self, context: &Context) -> Stmt {
        let (need, cells) = (self.need(false), self.case.cells);
        let array = self.variable(|variable| variable.length > 1).filter(|_| self.chance(70));
        let (place, Guarded { index, guard }) = if let Some(array) = array {
            let start = self.small_number(array.length, need);
            (array.place, self.detour(&start, array.length, array.has_address))
        } else {
            let place = self.output(1, Need { depth: 0, ..need });
            if self.case.launches.iter().any(|launch| launch.items() * cells > MAX_ITEMS) {
                return self.overwriting();
            }
            let own = place.index.as_deref().expect("an output has an index").clone();
            let start = Chain::new(self.counting(own, |launch| launch.items() * cells));
            (place, self.detour(&start, MAX_ITEMS, true))
        };
        let (place, mut value) = (place.at(index), self.expression(place.ty, need));
        if self.chance(30) {
            value = Expr::load(place.clone()).with(Add, value);
        }
        self.under(guard, Stmt::Assign(place, value), context)
    }

    /// A store to the work-item's element of the shared array, and a load of any element.
    fn rebased_exchange(&mut self) -> Stmt {
        let (need, own) = (self.need(false), Chain::new(self.local_linear_id()));
        let Guarded { index, guard } = self.detour(&own, MAX_GROUP, true);
        let publish = Stmt::Publish {
            condition: guard.unwrap_or(Expr::constant(INT, 1)),
            value: self.expression(UINT, need),
            target: shared().at(index),
        };
        let mut other = own;
        if self.chance(50) {
            let moved = other.key.expr.with_constant(Add, self.rng.usize(1..9));
            other.key.expr = moved.with(Rem, Expr::query(Query::GroupItems));
        }
        let Guarded { index, guard } = self.detour(&other, MAX_GROUP, true);
        let read = self.absorb(Expr::load(shared().at(index)));
        let read =
            guard.into_iter().fold(read, |read, guard| Stmt::If(guard, vec![read], Vec::new()));
        Stmt::Block(self.label(), vec![publish, read])
    }

    /// A loop over some elements, whose counter starts at a base, or an id above it.
    fn large_counter(&mut self) -> Stmt {
        let (base, rounds) = (Offset::Base(self.any_base()), self.pick(&[2, 3, 5, 8]));
        let (is_varying, lowest) = (self.chance(50), self.offset(base));
        let ty =
            if self.chance(80) { lowest.expr.ty } else { self.pick(&[INT, UINT, LONG, ULONG]) };
        let known = self.variables.len();
        let counter = self.declare(ty, 1, false);
        // Other statements expect a counter to be small.
        self.variables.truncate(known);
        let mut first = lowest.expr.clone().to(ty);
        if is_varying {
            first = first.with(Add, self.linear_id());
        }
        let count = Expr::load(counter.clone());
        let spread = |launch: &Launch| rounds + if is_varying { launch.items() } else { 0 };
        let mut chain = Chain::new(self.counting(Expr::constant(ULONG, 0), spread));
        chain.key = chain.key.to(ty).with(Add, lowest);
        chain.key.expr = count.clone();
        chain.steps.push(Step::Shift(Add, base));

        let array = self.readable(1, Need { is_uniform: false, depth: 0 });
        let (place, guard) = self.element_by_detour(&array, &chain);
        let read = self.absorb(Expr::load(place));
        let read =
            guard.into_iter().fold(read, |read, guard| Stmt::If(guard, vec![read], Vec::new()));
        let end = first.clone().with_constant(Add, rounds);
        Stmt::Loop(Box::new(Loop {
            label: self.label(),
            counter,
            first,
            more: count.clone().with(self.pick(&[Less, NotEqual]), end),
            next: count.with_constant(Add, 1),
            form: LoopForm::For,
            body: vec![read],
        }))
    }
}
