//! Calls, and the choice among overloads.
//!
//! As in C++, an overload wins if it is at least as good as every other for each argument,
//! and better for one.

use super::convert::{are_alike, encloses};
use super::{Binding, Checker};
use crate::ast::{Attributes, Expr, ExprKind, Func};
use crate::diagnostics::Result;
use crate::names::Name;
use crate::source::Span;
use crate::types::{Kind, Param, Prototype, Quals, Ty};
use cruller_front::{Base, Form, Num, Shape, Signature};
use smallvec::SmallVec;
use std::cell::Cell;

/// How well an argument fits a parameter, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    AddsQualifier,
    ToGeneric,
    Promotion,
    Conversion,
    Splat,
    DropsQualifier,
    OtherSign,
    OtherPointee,
}

/// An overload, or one of the vector forms that it stands for.
struct Candidate<'a> {
    func: &'a Func<'a>,
    /// The width of the vector form, or 1 for the function itself.
    lanes: u8,
    /// Whether the parameters that may stay scalar do.
    broadcasts: bool,
    ranks: SmallVec<[Rank; 8]>,
}

impl Candidate<'_> {
    /// Its worst conversion of a pointer to another type, which only C would allow.
    fn misfit(&self) -> Option<Rank> {
        self.ranks.iter().copied().filter(|&rank| rank >= Rank::OtherSign).max()
    }

    fn beats(&self, other: &Candidate) -> bool {
        // Between equals, the program's own definition wins, and then an explicit vector form.
        let order = |candidate: &Candidate| {
            let Func { is_built_in, ref body, .. } = *candidate.func;
            (
                is_built_in || body.get().is_some(),
                !is_built_in,
                candidate.lanes == 1,
                candidate.broadcasts,
            )
        };
        if self.misfit() != other.misfit() {
            return self.misfit() < other.misfit();
        }
        if self.ranks == other.ranks {
            return order(self) > order(other);
        }
        self.ranks.iter().zip(&other.ranks).all(|(mine, theirs)| mine <= theirs)
    }
}

type Exprs<'a> = SmallVec<[Expr<'a>; 8]>;

impl<'a> Checker<'_, 'a> {
    pub fn call(&mut self, callee: Expr<'a>, args: &[Expr<'a>]) -> Result<Expr<'a>> {
        let span = callee.span;
        let ExprKind::Function(name) = callee.kind else {
            return self.error(span, format!("cannot call a value of type '{}'", callee.ty));
        };
        let args: Exprs = args.iter().map(|arg| self.value(arg)).collect::<Result<_>>()?;
        let own =
            self.functions.get(name).filter(|_| matches!(self.lookup(name), Binding::Function));
        if let Some(func) = own.filter(|func| !func.attributes.get().overloadable) {
            return self.call_as(func, 1, false, &args, span);
        }
        if (own.is_none() || self.unit.dialect.is_library)
            && let Some(result) =
                self.call_compiler_builtin(self.unit.names.text(name), &args, span)
        {
            return result;
        }
        self.call_overloaded(name, &args, span)
    }

    /// Calls the best of the program's and the library's functions of this name.
    fn call_overloaded(&mut self, name: Name, args: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let (text, overloads) = (self.unit.names.text(name), self.overloads(name));
        if overloads.iter().all(Option::is_none) {
            let since =
                Signature::lookup(self.unit.input.signatures, text).iter().map(|s| s.since).min();
            return self.error(
                span,
                match since {
                    Some(since) => format!(
                        "'{text}' needs -cl-std=CL{}.{} or later",
                        since / 100,
                        since / 10 % 10
                    ),
                    None => format!("function '{text}' is not declared"),
                },
            );
        }
        let width = |arg: &Expr| arg.ty.pointee().unwrap_or(arg.ty).lanes();
        let lanes = args.iter().map(width).find(|&lanes| lanes > 1).unwrap_or(1);
        let mut candidates = SmallVec::<[Candidate; 8]>::new();
        for func in overloads.into_iter().flatten().flat_map(Func::overloads) {
            let params = func.prototype.get().params;
            if params.len() != args.len() {
                continue;
            }
            candidates.extend(self.candidate(func, 1, false, args));
            if lanes > 1 && func.attributes.get().form != Form::Plain {
                candidates.extend(self.candidate(func, lanes, false, args));
                if params.iter().any(|param| param.broadcast) {
                    candidates.extend(self.candidate(func, lanes, true, args));
                }
            }
        }
        let best =
            candidates.iter().reduce(|best, next| if next.beats(best) { next } else { best });
        let (which, how) = match best {
            Some(best)
                if candidates
                    .iter()
                    .all(|other| std::ptr::eq(best, other) || best.beats(other)) =>
            {
                return self.call_as(best.func, best.lanes, best.broadcasts, args, span);
            }
            Some(_) => ("several", " equally well"),
            None => ("no", ""),
        };
        self.error(
            span,
            format!("{which} overloads of '{text}' fit the arguments ({}){how}", list_types(args)),
        )
    }

    /// The last overload of `name` in the program, and in the library.
    pub(super) fn overloads(&mut self, name: Name) -> [Option<&'a Func<'a>>; 2] {
        let built_in = self.built_ins.get(name).unwrap_or_else(|| {
            let text = self.unit.names.text(name);
            let signatures = Signature::lookup(self.unit.input.signatures, text);
            let visible =
                signatures.iter().filter(|signature| signature.since <= self.unit.dialect.version);
            let last = visible
                .fold(None, |previous, signature| Some(self.import(text, signature, previous)));
            self.built_ins.set(name, Some(last));
            last
        });
        [self.functions.get(name), built_in]
    }

    fn import(
        &self,
        name: &'a str,
        signature: &Signature,
        previous: Option<&'a Func<'a>>,
    ) -> &'a Func<'a> {
        let span = Span::default();
        let params =
            self.unit.arena.alloc_slice_fill_iter(signature.params.iter().map(|param| Param {
                name: Name::NONE,
                ty: self.type_of(param.shape),
                span,
                spelling: None,
                broadcast: param.broadcast,
            }));
        let prototype =
            Prototype { result: self.type_of(signature.result), params, is_variadic: false };
        self.keep(Func {
            name,
            span,
            prototype: Cell::new(self.keep(prototype)),
            attributes: Cell::new(Attributes {
                overloadable: true,
                form: signature.form,
                ..Attributes::default()
            }),
            is_static: false,
            is_inline: Cell::new(false),
            is_kernel: Cell::new(false),
            is_built_in: true,
            body: Cell::new(None),
            id: Cell::new(None),
            previous,
        })
    }

    fn type_of(&self, shape: Shape) -> Ty<'a> {
        shape.pointer.map_or(shape.base.into(), |pointer| {
            let quals = Quals {
                is_const: pointer.is_const,
                is_volatile: pointer.is_volatile,
                ..Quals::default()
            };
            self.pointer(Ty::from(shape.base).qualified(quals).in_space(pointer.space))
        })
    }

    /// The type of a parameter in a vector form of its function.
    fn widened(&self, param: &Param<'a>, lanes: u8, broadcasts: bool) -> Ty<'a> {
        let widen =
            |ty: Ty<'a>| ty.scalar().map_or(ty, |num| Ty::vector(num, lanes).qualified(ty.quals));
        match param.ty.pointee() {
            _ if lanes == 1 || (broadcasts && param.broadcast) => param.ty,
            Some(pointee) => self.pointer(widen(pointee)),
            None => widen(param.ty),
        }
    }

    fn candidate(
        &mut self,
        func: &'a Func<'a>,
        lanes: u8,
        broadcasts: bool,
        args: &[Expr<'a>],
    ) -> Option<Candidate<'a>> {
        let pairs = func.prototype.get().params.iter().zip(args);
        let ranks =
            pairs.map(|(param, arg)| self.rank(arg, self.widened(param, lanes, broadcasts)));
        Some(Candidate { func, lanes, broadcasts, ranks: ranks.collect::<Option<_>>()? })
    }

    fn rank(&mut self, arg: Expr<'a>, param: Ty<'a>) -> Option<Rank> {
        match (arg.ty.kind, param.kind) {
            (from, to) if from == to => Some(Rank::Exact),
            (Kind::Base(Base::Num(from, 1)), Kind::Base(Base::Num(to, 1))) => {
                let is_wider_float =
                    matches!((from, to), (Num::Half, Num::Float) | (Num::Float, Num::Double));
                Some(if from.promoted() == to || is_wider_float {
                    Rank::Promotion
                } else {
                    Rank::Conversion
                })
            }
            (Kind::Base(Base::Num(_, 1)), Kind::Base(Base::Num(..))) => Some(Rank::Splat),
            (_, Kind::Pointer(_) | Kind::Base(Base::Event)) if self.is_null(arg) => {
                Some(Rank::Conversion)
            }
            (Kind::Pointer(from), Kind::Pointer(to)) => pointer_rank(*from, *to),
            (Kind::Pointer(_), Kind::Base(Base::Num(Num::Bool, 1))) => Some(Rank::Conversion),
            (_, Kind::Base(Base::Sampler)) => arg.ty.integer().map(|_| Rank::Conversion),
            _ => None,
        }
    }

    fn call_as(
        &mut self,
        func: &'a Func<'a>,
        lanes: u8,
        broadcasts: bool,
        args: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let Prototype { result, params, .. } = *func.prototype.get();
        if params.len() != args.len() {
            let (name, expected, given) = (func.name, params.len(), args.len());
            let text = format!("'{name}' takes {expected} arguments, but is given {given}");
            return Err(self.unit.diagnostics.conflict(span, text, func.span));
        }
        if !result.is_void() && !result.is_complete() {
            return self
                .error(span, format!("'{}' returns the incomplete type '{result}'", func.name));
        }
        let converted = params
            .iter()
            .zip(args)
            .map(|(param, arg)| self.implicit(arg, self.widened(param, lanes, broadcasts)));
        let args: Exprs = converted.collect::<Result<_>>()?;
        let args = self.keep_all(&args);
        if lanes == 1 {
            return Ok(self.node(ExprKind::Call(func, args), result, span));
        }
        let component = match func.attributes.get().form {
            Form::Mask => params[0].ty.scalar().map(Num::mask),
            _ => result.scalar(),
        };
        let ty = component.map_or(result, |num| Ty::vector(num, lanes));
        Ok(self.node(ExprKind::CallEach(func, args), ty, span))
    }
}

/// The types of arguments, for a message.
pub(super) fn list_types(args: &[Expr]) -> String {
    args.iter().map(|arg| arg.ty.to_string()).collect::<Vec<_>>().join(", ")
}

fn pointer_rank<'a>(from: Ty<'a>, to: Ty<'a>) -> Option<Rank> {
    let drops = (from.quals.is_const && !to.quals.is_const)
        || (from.quals.is_volatile && !to.quals.is_volatile);
    let rank = if from.kind != to.kind && !from.is_void() && !to.is_void() {
        if are_alike(from, to) { Rank::OtherSign } else { Rank::OtherPointee }
    } else if drops {
        Rank::DropsQualifier
    } else if from.kind != to.kind {
        Rank::Conversion
    } else if from.space() != to.space() {
        Rank::ToGeneric
    } else {
        Rank::AddsQualifier
    };
    encloses(to.space(), from.space()).then_some(rank)
}
