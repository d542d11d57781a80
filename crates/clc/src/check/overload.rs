//! The choice among overloads.
//!
//! As in C++, an overload wins if it is at least as good as every other for each argument,
//! and better for one.

use super::Checker;
use super::convert::{are_alike, encloses};
use crate::ast::{Expr, Func};
use crate::names::Name;
use crate::types::{Kind, Param, Ty};
use cruller_front::{Base, Form, Num};
use smallvec::SmallVec;

/// An overload, or one of the vector forms that it stands for.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub func: &'a Func<'a>,
    /// The width of the vector form, or 1 for the function itself.
    pub lanes: u8,
    /// Whether the parameters that may stay scalar do.
    broadcasts: bool,
}

impl<'a> Variant<'a> {
    pub fn plain(func: &'a Func<'a>) -> Variant<'a> {
        Variant { func, lanes: 1, broadcasts: false }
    }

    /// The form for vectors of this many components, all of whose arguments are vectors.
    pub fn for_lanes(func: &'a Func<'a>, lanes: u8) -> Variant<'a> {
        Variant { func, lanes, broadcasts: false }
    }

    /// Between equals, the program's own definition wins, and then an explicit vector form.
    fn precedence(&self) -> (bool, bool, bool, bool) {
        let Func { is_built_in, ref body, .. } = *self.func;
        (is_built_in || body.get().is_some(), !is_built_in, self.lanes == 1, self.broadcasts)
    }
}

pub enum Choice<'a> {
    Best(Variant<'a>),
    Ambiguous,
    NoneFits,
}

/// How well an argument fits a parameter, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    AddsQualifier,
    ToGeneric,
    Promotion,
    Conversion,
    ConversionToGeneric,
    Splat,
    DropsQualifier,
    OtherSign,
    OtherPointee,
}

/// A variant that fits, and how well for each argument.
struct Candidate<'a> {
    variant: Variant<'a>,
    ranks: SmallVec<[Rank; 8]>,
}

impl Candidate<'_> {
    /// Its worst conversion of a pointer to another type, which only C would allow.
    fn misfit(&self) -> Option<Rank> {
        self.ranks.iter().copied().filter(|&rank| rank >= Rank::OtherSign).max()
    }

    fn beats(&self, other: &Candidate) -> bool {
        if self.misfit() != other.misfit() {
            return self.misfit() < other.misfit();
        }
        if self.ranks == other.ranks {
            return self.variant.precedence() > other.variant.precedence();
        }
        self.ranks.iter().zip(&other.ranks).all(|(mine, theirs)| mine <= theirs)
    }
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn choose_overload(&mut self, name: Name, args: &[Expr<'a>]) -> Choice<'a> {
        let width = |arg: &Expr| arg.ty.pointee().unwrap_or(arg.ty).lanes();
        let lanes = args.iter().map(width).find(|&lanes| lanes > 1).unwrap_or(1);
        let mut candidates = SmallVec::<[Candidate; 8]>::new();
        for func in self.overloads(name) {
            let params = func.prototype.get().params;
            if params.len() != args.len() {
                continue;
            }
            candidates.extend(self.candidate(Variant::plain(func), args));
            if lanes > 1 && func.attributes.get().form != Form::Plain {
                candidates.extend(self.candidate(Variant { func, lanes, broadcasts: false }, args));
                if params.iter().any(|param| param.broadcast) {
                    candidates
                        .extend(self.candidate(Variant { func, lanes, broadcasts: true }, args));
                }
            }
        }
        let best =
            candidates.iter().reduce(|best, next| if next.beats(best) { next } else { best });
        let Some(best) = best else { return Choice::NoneFits };
        let is_clear =
            candidates.iter().all(|other| std::ptr::eq(best, other) || best.beats(other));
        if is_clear { Choice::Best(best.variant) } else { Choice::Ambiguous }
    }

    /// The type of a parameter in a vector form of its function.
    pub(super) fn widened(&self, param: &Param<'a>, variant: Variant) -> Ty<'a> {
        let Variant { lanes, broadcasts, .. } = variant;
        let widen =
            |ty: Ty<'a>| ty.scalar().map_or(ty, |num| Ty::vector(num, lanes).qualified(ty.quals));
        match param.ty.pointee() {
            _ if lanes == 1 || (broadcasts && param.broadcast) => param.ty,
            Some(pointee) => self.pointer(widen(pointee)),
            None => widen(param.ty),
        }
    }

    fn candidate(&mut self, variant: Variant<'a>, args: &[Expr<'a>]) -> Option<Candidate<'a>> {
        let pairs = variant.func.prototype.get().params.iter().zip(args);
        let ranks = pairs.map(|(param, arg)| self.rank(arg, self.widened(param, variant)));
        Some(Candidate { variant, ranks: ranks.collect::<Option<_>>()? })
    }

    fn rank(&mut self, arg: Expr<'a>, param: Ty<'a>) -> Option<Rank> {
        match (arg.ty.kind, param.kind) {
            (from, to) if from == to => Some(Rank::Exact),
            (Kind::Base(Base::Num(from, 1)), Kind::Base(Base::Num(to, 1))) => {
                let is_wider_float =
                    matches!((from, to), (Num::Half, Num::Float) | (Num::Float, Num::Double));
                let is_promotion = from.promoted() == to || is_wider_float;
                Some(if is_promotion { Rank::Promotion } else { Rank::Conversion })
            }
            (Kind::Base(Base::Num(_, 1)), Kind::Base(Base::Num(..))) => Some(Rank::Splat),
            (_, Kind::Pointer(_) | Kind::Base(Base::Event)) if self.is_null(arg) => {
                Some(Rank::Conversion)
            }
            _ if param.is_id() => self.is_null(arg).then_some(Rank::Conversion),
            (Kind::Pointer(from), Kind::Pointer(to)) => pointer_rank(*from, *to),
            (Kind::Pointer(_), Kind::Base(Base::Num(Num::Bool, 1))) => Some(Rank::Conversion),
            (_, Kind::Base(Base::Sampler)) => arg.ty.integer().map(|_| Rank::Conversion),
            _ => None,
        }
    }
}

fn pointer_rank<'a>(from: Ty<'a>, to: Ty<'a>) -> Option<Rank> {
    let drops = (from.quals.is_const && !to.quals.is_const)
        || (from.quals.is_volatile && !to.quals.is_volatile);
    let rank = if from.kind != to.kind && !from.is_void() && !to.is_void() {
        if are_alike(from, to) { Rank::OtherSign } else { Rank::OtherPointee }
    } else if drops {
        Rank::DropsQualifier
    } else {
        match (from.kind == to.kind, from.space() == to.space()) {
            (true, true) => Rank::AddsQualifier,
            (true, false) => Rank::ToGeneric,
            (false, true) => Rank::Conversion,
            (false, false) => Rank::ConversionToGeneric,
        }
    };
    encloses(to.space(), from.space()).then_some(rank)
}
