//! Indices that go a long way round.
//!
//! A small number is converted, offset and scaled at random, which gives a key. Then the steps are
//! undone, often in a wider type or on the pointer. Say the number is an id, and the steps are "to
//! `uint`" and "add the base 2^32 - 3". The key is then -3, -2, -1, 0, 1 and so on, as `uint`. Undone as
//! `uint`, that is the id again. Undone as `ulong`, it is so for three work-items and wild for the
//! others, so the access gets a guard, such as `base <= key`.

use super::expression::Need;
use super::traced::Traced;
use super::{Generator, INTEGERS};
use crate::model::*;
use crate::number::*;
use crate::operation::Operator::{self, *};
use crate::parameter::Parameter;

/// How many chains are tried before an index is left plain.
const ATTEMPTS: usize = 6;

/// A number that is fixed for a launch, and can be had in several ways.
#[derive(Clone, Copy)]
pub enum Offset {
    Base(usize),
    Literal(Type, i128),
    Global(usize),
}

/// A step from a number towards its key.
#[derive(Clone, Copy)]
pub enum Step {
    /// With `Add`, `Sub` or `Xor`.
    Shift(Operator, Offset),
    /// Takes the number from the offset.
    Mirror(Offset),
    Scale(i128),
}

/// A small number on its way.
#[derive(Clone)]
pub struct Chain {
    /// What the index is to be, in the order of the key's values.
    pub wanted: Vec<i64>,
    pub key: Traced,
    pub steps: Vec<Step>,
}

impl Chain {
    pub fn new(number: Traced) -> Chain {
        Chain { wanted: number.offsets().collect(), key: number, steps: Vec::new() }
    }
}

/// An index, which is the wanted one and within its array wherever the guard holds.
pub struct Guarded {
    pub index: Expr,
    pub guard: Option<Expr>,
}

impl Generator {
    /// An expression that is from zero to less than `count` of its launch.
    pub(super) fn counting(&self, expr: Expr, count: impl Fn(&Launch) -> usize) -> Traced {
        let values = self.case.launches.iter().map(|launch| (0..count(launch) as u64).collect());
        Traced { expr, values: values.collect() }
    }

    pub(super) fn local_linear_id(&self) -> Traced {
        self.counting(Expr::query(Query::LocalLinearId), |launch| launch.local.iter().product())
    }

    /// A number that suits an array of this length: most often an id, which may be too large.
    pub(super) fn small_number(&mut self, length: usize, need: Need) -> Chain {
        let (axis, style) = (self.pick(&[0, 0, 0, 1]), self.rng.u8(..10));
        if need.is_uniform || style < 2 || length < 32 && style < 6 {
            let bound = length.min(INPUT_PERIOD);
            let number = self.below(bound, Need { depth: 0, ..need });
            return Chain::new(self.counting(number, |_| bound));
        }
        Chain::new(match self.rng.u8(..6) {
            0 if self.sees_groups => self.local_linear_id(),
            1 if self.sees_groups => {
                self.counting(Expr::query(Query::LocalId(axis)), |launch| launch.local[axis])
            }
            0..=2 => self.counting(self.linear_id(), Launch::items),
            _ => return self.global_id(axis),
        })
    }

    fn global_id(&mut self, axis: usize) -> Chain {
        let id = Expr::query(Query::GlobalId(axis));
        let mut chain = Chain::new(self.counting(id.clone(), |launch| launch.global[axis]));
        if self.case.launches.iter().any(|launch| launch.offset[axis] != 0) {
            chain.key =
                Traced { expr: id, ..chain.key.with(Add, self.offset(Offset::Global(axis))) };
            chain.steps.push(Step::Shift(Add, Offset::Global(axis)));
        }
        chain
    }

    pub(super) fn any_base(&mut self) -> usize {
        self.pick(&[0, 0, 0, 1, 1, 1, 1, 1, 2, 3])
    }

    /// An offset, through any channel that it has.
    pub(super) fn offset(&mut self, offset: Offset) -> Traced {
        let channel =
            self.pick(&[Channel::Argument, Channel::Argument, Channel::Struct, Channel::Buffer]);
        let bits_in = |launch: &Launch| match offset {
            Offset::Base(base) => launch.bases[base],
            Offset::Literal(ty, value) => ty.wrap(value),
            Offset::Global(axis) => launch.offset[axis] as u64,
        };
        let values: Vec<_> =
            self.case.launches.iter().map(|launch| vec![bits_in(launch)]).collect();
        let is_literal = values.iter().all(|own| *own == values[0]) && self.chance(25);
        let (ty, query) = match offset {
            Offset::Base(base) => (self.case.base_types[base], Some(Query::Base(base, channel))),
            Offset::Literal(ty, _) => (ty, None),
            Offset::Global(axis) => (ULONG, Some(Query::GlobalOffset(axis))),
        };
        let kind = query.filter(|_| !is_literal).map_or(Kind::Constant(values[0][0]), Kind::Query);
        Traced { expr: Expr::new(ty, kind, []), values }
    }

    fn any_offset(&mut self) -> Offset {
        let ty = self.pick(&INTEGERS);
        let near = self.rng.i128(1..24);
        match self.rng.u8(..10) {
            0 => Offset::Literal(INT, near),
            1 => Offset::Literal(ty, (1 << (ty.bits() - self.pick(&[0, 0, 1, 2, 4]))) - near),
            _ => Offset::Base(self.any_base()),
        }
    }

    fn advance(&mut self, chain: &mut Chain) {
        let offset = self.any_offset();
        let operand = self.offset(offset);
        let ty = if self.chance(70) { operand.expr.ty } else { self.pick(&INTEGERS) };
        let key = chain.key.clone().to(ty);
        let (step, key) = match self.rng.u8(..16) {
            0 | 1 => {
                let factor = self.pick(&[2, 3, 4, 8]);
                (Step::Scale(factor), key.with_constant(Mul, factor))
            }
            2 => (Step::Mirror(offset), operand.to(ty).with(Sub, key)),
            style => {
                let op = if style > 5 { Add } else { self.pick(&[Sub, Sub, Xor]) };
                (Step::Shift(op, offset), key.with(op, operand))
            }
        };
        chain.key = key;
        chain.steps.push(step);
    }

    /// Looks the number up among the keys, so that the compiler sees no relation to it.
    fn look_up(&mut self, chain: &mut Chain) {
        let base = self.any_base();
        let (ty, text) = (self.case.base_types[base], Parameter::Keys(base).name().to_owned());
        let keys = Place { text, region: Region::Keys(base), ty, index: None };
        let expr = Expr::load(keys.at(chain.key.expr.clone().with_constant(Xor, KEY_SHUFFLE)));
        let sum = chain.key.clone().to(ty).with(Add, self.offset(Offset::Base(base)));
        chain.key = Traced { expr, ..sum };
        chain.steps.push(Step::Shift(Add, Offset::Base(base)));
    }

    fn undo(&mut self, key: Traced, step: Step) -> Traced {
        match step {
            Step::Scale(factor) if factor.count_ones() == 1 && self.chance(60) => {
                key.with_constant(Shr, factor.ilog2().into())
            }
            Step::Scale(factor) => key.with_constant(Div, factor),
            Step::Mirror(offset) => self.offset(offset).to(key.expr.ty).with(Sub, key),
            Step::Shift(Sub, offset) => key.with(Add, self.offset(offset)),
            Step::Shift(Xor, offset) => key.with(Xor, self.offset(offset)),
            Step::Shift(_, offset) => {
                let offset = self.offset(offset);
                if key.expr.ty.bits().max(offset.expr.ty.bits()) > 32 || !self.chance(8) {
                    return key.with(Sub, offset);
                }
                let values = key.distance_from(&offset);
                let kind = Kind::Relate(Relation::Difference, self.input_buffer(1, 1));
                Traced { expr: Expr::new(LONG, kind, [key.expr, offset.expr]), values }
            }
        }
    }

    /// Moves the pointer on by the key and back by the offset, in either order.
    fn walk(&mut self, key: Traced, offset: Offset, may_cast: bool) -> Traced {
        let offset = self.offset(offset);
        let values = key.distance_from(&offset);
        let mut moves = vec![(true, offset.expr), (false, key.expr)];
        if self.chance(20) {
            let aside = self.any_offset();
            moves.extend([false, true].map(|is_backward| (is_backward, self.offset(aside).expr)));
        }
        if self.chance(40) {
            self.rng.shuffle(&mut moves);
        }
        let (strides, terms): (_, Vec<Expr>) = moves
            .into_iter()
            .map(|(is_backward, term)| {
                let is_cast = may_cast && self.chance(25);
                let unit =
                    if is_cast { self.pick(&[Unit::Byte, Unit::Integer]) } else { Unit::Element };
                (Stride { is_backward, unit }, term)
            })
            .unzip();
        Traced { expr: Expr::new(LONG, Kind::Walk(strides), terms), values }
    }

    fn retreat(&mut self, chain: &Chain, may_cast: bool) -> Traced {
        let mut key = chain.key.clone();
        for (earlier, &step) in chain.steps.iter().enumerate().rev() {
            if self.chance(55) {
                let ty = self.pick(&[LONG, LONG, ULONG, ULONG, INT, UINT]);
                key = if ty.bits() >= key.expr.ty.bits() || self.chance(30) {
                    key.to(ty)
                } else {
                    key
                };
            }
            key = match step {
                Step::Shift(Add, offset) if earlier == 0 && self.chance(30) => {
                    return self.walk(key, offset, may_cast);
                }
                _ => self.undo(key, step),
            };
        }
        if self.chance(15) { key.to(self.pick(&INTEGERS)) } else { key }
    }

    /// Conditions that might single out the work-items whose index is right.
    fn guards(&mut self, chain: &Chain, index: &Traced, length: usize) -> Vec<Traced> {
        let (key, length) = (&chain.key, length as i128);
        let mut guards = vec![key.constant(length).with(LessEqual, key.clone())];
        if let Some(&Step::Shift(Add, offset)) = chain.steps.last() {
            guards.push(self.offset(offset).to(key.expr.ty).with(LessEqual, key.clone()));
        }
        guards.push(index.clone().to(ULONG).with_constant(Less, length));
        self.rng.shuffle(&mut guards);
        guards
    }

    /// An index into an array of this length. With `may_cast`, the pointer may change its type.
    pub(super) fn detour(&mut self, start: &Chain, length: usize, may_cast: bool) -> Guarded {
        for _ in 0..ATTEMPTS {
            let mut chain = start.clone();
            if chain.steps.is_empty() && self.chance(35) {
                self.look_up(&mut chain);
            }
            let fewest = usize::from(chain.steps.is_empty());
            for _ in 0..fewest + self.pick(&[0, 0, 0, 1, 1, 2]) {
                self.advance(&mut chain);
            }
            if let Some(guarded) = self.conclude(&chain, length, may_cast) {
                return guarded;
            }
        }
        let undone = |key, &step| self.undo(key, step);
        let index = start.steps.iter().rfold(start.key.clone(), undone).expr.to(start.key.expr.ty);
        Guarded { guard: Some(index.clone().to(ULONG).with_constant(Less, length)), index }
    }

    /// Nothing if no guard leaves some work-items, all with the right index.
    fn conclude(&mut self, chain: &Chain, length: usize, may_cast: bool) -> Option<Guarded> {
        let index = self.retreat(chain, may_cast);
        let is_right = |(actual, &wanted): (i64, &i64)| actual == wanted && wanted < length as i64;
        let rights: Vec<bool> = index.offsets().zip(&chain.wanted).map(is_right).collect();
        if !rights.contains(&false) {
            return Some(Guarded { index: index.expr, guard: None });
        }
        let guard = self.guards(chain, &index, length).into_iter().find(|guard| {
            let mut passed =
                guard.offsets().zip(&rights).filter(|&(holds, _)| holds != 0).peekable();
            passed.peek().is_some() && passed.all(|(_, &is_right)| is_right)
        })?;
        Some(Guarded { index: index.expr, guard: Some(guard.expr) })
    }
}
