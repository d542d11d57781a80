//! The functions that the compiler provides itself, rather than the library.

use super::Checker;
use super::call::list_types;
use crate::ast::{Expr, ExprKind, Func};
use crate::diagnostics::Result;
use crate::source::Span;
use crate::types::{Kind, Ty};
use cruller_front::{Base, Num, PrintfArg};
use cruller_ir::{AtomicOp, BinaryOp, Op, Query, Scope, Space, UnaryOp};
use smallvec::SmallVec;

/// A function whose name begins with `__builtin_`.
#[derive(Clone, Copy)]
enum Gnu {
    Constant(Num, u64),
    Expect,
    /// It evaluates its arguments and does nothing.
    Hint,
    IsConstant,
    Count(UnaryOp, Num),
    /// It takes a type, so the parser reads it.
    Syntax,
}

fn gnu_builtin(name: &str) -> Option<Gnu> {
    Some(match name.strip_prefix("__builtin_")? {
        "inff" | "huge_valf" => Gnu::Constant(Num::Float, f32::INFINITY.to_bits().into()),
        "inf" | "huge_val" => Gnu::Constant(Num::Double, f64::INFINITY.to_bits()),
        "nanf" => Gnu::Constant(Num::Float, f32::NAN.to_bits().into()),
        "nan" => Gnu::Constant(Num::Double, f64::NAN.to_bits()),
        "expect" => Gnu::Expect,
        "assume" | "unreachable" | "prefetch" => Gnu::Hint,
        "constant_p" => Gnu::IsConstant,
        "clz" => Gnu::Count(UnaryOp::Clz, Num::UInt),
        "ctz" => Gnu::Count(UnaryOp::Ctz, Num::UInt),
        "popcount" => Gnu::Count(UnaryOp::Popcount, Num::UInt),
        "clzl" | "clzll" => Gnu::Count(UnaryOp::Clz, Num::ULong),
        "ctzl" | "ctzll" => Gnu::Count(UnaryOp::Ctz, Num::ULong),
        "popcountl" | "popcountll" => Gnu::Count(UnaryOp::Popcount, Num::ULong),
        "astype" | "offsetof" => Gnu::Syntax,
        _ => return None,
    })
}

/// The answer of `__has_builtin`.
pub fn is_compiler_builtin(name: &str) -> bool {
    gnu_builtin(name).is_some()
}

impl<'a> Checker<'_, 'a> {
    /// Nothing if the compiler has no function of this name.
    pub(super) fn call_compiler_builtin(
        &mut self,
        name: &'a str,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let dialect = self.unit.dialect;
        let outcome = if let Some(to) = name.strip_prefix("as_").and_then(Ty::numeric_named) {
            only(args).map(|arg| self.reinterpret(to, arg, span))
        } else if let Some((to, mode)) = name.strip_prefix("convert_").and_then(conversion) {
            only(args).and_then(|arg| self.call_conversion(to, mode, arg, span))
        } else if let Some(space) =
            name.strip_prefix("to_").and_then(named_space).filter(|_| dialect.generic_space)
        {
            only(args).and_then(|arg| self.pointer_if_in(space, arg, span)).map(Ok)
        } else if let Some(operation) = name.strip_prefix("__ir_").filter(|_| dialect.is_library) {
            self.call_operation(operation, args, span)
        } else if name == "printf" {
            self.call_printf(args, span)
        } else {
            self.call_gnu(gnu_builtin(name)?, args, span)
        };
        Some(outcome.unwrap_or_else(|| {
            self.error(span, format!("'{name}' cannot take the arguments ({})", list_types(args)))
        }))
    }

    /// `convert_T` with a suffix `mode` for saturation and rounding.
    fn call_conversion(
        &mut self,
        to: Ty<'a>,
        mode: &str,
        arg: Expr<'a>,
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let ((num, lanes), (from, from_lanes)) = (to.num()?, arg.ty.num()?);
        if from_lanes != lanes && from_lanes != 1 {
            return None;
        }
        if mode.is_empty() {
            return Some(self.available(to, span).map(|to| self.conversion(arg, to, span)));
        }
        let from = if from == Num::Bool { Num::Int } else { from };
        let name = self.unit.arena.alloc_str(&format!("convert_{}{mode}", num.name()));
        let func = self.library_function(name, |params| params[0].ty.scalar() == Some(from))?;
        let args = self.keep_all(&[self.converted(arg, Ty::vector(from, lanes))]);
        Some(Ok(self.node(ExprKind::CallEach(func, args), to, span)))
    }

    fn library_function(
        &mut self,
        name: &'a str,
        fits: impl Fn(&[crate::types::Param]) -> bool,
    ) -> Option<&'a Func<'a>> {
        let name = self.unit.names.intern(name.as_bytes());
        let mut overloads = self.overloads(name).into_iter().flatten().flat_map(Func::overloads);
        overloads.find(|func| func.is_built_in && fits(func.prototype.get().params))
    }

    fn pointer_if_in(&self, space: Space, arg: Expr<'a>, span: Span) -> Option<Expr<'a>> {
        let pointee = arg.ty.pointee().filter(|pointee| pointee.space() != Space::Constant)?;
        Some(self.node(
            ExprKind::PointerIfIn(space, arg),
            self.pointer(pointee.in_space(space)),
            span,
        ))
    }

    fn call_printf(&mut self, args: &[Expr<'a>], span: Span) -> Option<Result<Expr<'a>>> {
        args.first()?
            .ty
            .pointee()
            .filter(|format| format.space() == Space::Constant && format.size() == 1)?;
        if !args.iter().all(|arg| arg.ty.num().is_some() || arg.ty.pointee().is_some()) {
            return None;
        }
        let func = self.library_function(PrintfArg::FUNCTION, |_| true)?;
        Some(Ok(self.node(ExprKind::Printf(func, self.keep_all(args)), Num::Int.into(), span)))
    }

    fn call_gnu(
        &mut self,
        builtin: Gnu,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        Some(match (builtin, args) {
            (Gnu::Constant(num, bits), [] | [_]) => Ok(self.constant(num, bits, span)),
            (Gnu::Expect, [value, _]) => self.cast(Num::Long.into(), value, span),
            (Gnu::Hint, _) => {
                let nothing = self.conversion(self.constant(Num::Int, 0, span), Ty::void(), span);
                args.iter().try_rfold(nothing, |rest, arg| self.comma(arg, rest, span))
            }
            (Gnu::IsConstant, [value]) => {
                Ok(self.constant(Num::Int, value.looks_constant.into(), span))
            }
            (Gnu::Count(op, num), [_]) => {
                let count = self.operation(Op::Unary(op), args, &[num.into()], num.into(), span)?;
                count.map(|count| self.converted(count, Num::Int.into()))
            }
            _ => return None,
        })
    }

    /// `__ir_NAME`.
    fn call_operation(
        &mut self,
        name: &str,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let type_of = |index: usize| args.get(index).map(|arg| arg.ty.unqualified());
        let (void, truth, uint) = (Ty::void(), Ty::from(Num::Bool), Ty::from(Num::UInt));
        let scalar = |is_float: bool| {
            type_of(0).filter(|ty| ty.scalar().is_some_and(|num| num.is_float() == is_float))
        };
        if let Some(op) = UnaryOp::from_name(name) {
            let ty = scalar(op.is_float())?;
            return self.operation(Op::Unary(op), args, &[ty], ty, span);
        }
        if let Some(op) = BinaryOp::from_name(name) {
            let ty = scalar(op.is_float())?;
            return self.operation(Op::Binary(op), args, &[ty, ty], ty, span);
        }
        if let Some(op) = AtomicOp::from_name(name) {
            return self.call_atomic(op, args, span);
        }
        if let Some(query) = Query::from_name(name) {
            return self.call_query(query, args, span);
        }
        if let Some(scope) = name.strip_prefix("fence_").and_then(Scope::from_name) {
            return self.operation(Op::Fence(scope), args, &[], void, span);
        }
        if let Some(space) = name.strip_prefix("in_").and_then(named_space) {
            let pointer = type_of(0).filter(|ty| ty.pointee().is_some())?;
            return self.operation(Op::InSpace(space), args, &[pointer], truth, span);
        }
        match name {
            "fma" | "mad" => {
                let (op, ty) = (if name == "fma" { Op::Fma } else { Op::Mad }, scalar(true)?);
                self.operation(op, args, &[ty, ty, ty], ty, span)
            }
            "select" => {
                let (yes, no) = (type_of(1)?, type_of(2)?);
                let ty = yes.scalar().zip(no.scalar()).map_or(yes, |(a, b)| a.max(b).into());
                let ty = Some(ty).filter(|ty| !ty.is_vector() && !ty.is_aggregate())?;
                self.operation(Op::Select, args, &[truth, ty, ty], ty, span)
            }
            "barrier" => self.operation(Op::Barrier, args, &[], void, span),
            "sub_group_barrier" => self.operation(Op::SubGroupBarrier, args, &[], void, span),
            "sub_group_ballot" => self.operation(Op::SubGroupBallot, args, &[truth], uint, span),
            "sub_group_shuffle" => {
                let ty = type_of(0).filter(|ty| ty.scalar().is_some())?;
                self.operation(Op::SubGroupShuffle, args, &[ty, uint], ty, span)
            }
            _ => None,
        }
    }

    fn call_atomic(
        &mut self,
        op: AtomicOp,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let pointer = args.first()?.ty;
        let pointee = pointer.pointee()?;
        let Kind::Base(Base::Num(num, 1) | Base::Atomic(num)) = pointee.kind else {
            return None;
        };
        let operands = match op {
            AtomicOp::Load => 0,
            AtomicOp::CompareExchange => 2,
            _ => 1,
        };
        let params = [pointer, num.into(), num.into()];
        self.operation(
            Op::Atomic(op, pointee.space()),
            args,
            &params[..=operands],
            num.into(),
            span,
        )
    }

    fn call_query(
        &mut self,
        query: Query,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let dimension = match args {
            [] if query >= Query::WorkDim => 0,
            [dimension] if query < Query::WorkDim => {
                self.evaluate(dimension).filter(|&bits| bits < 3)?
            }
            _ => return None,
        };
        let ty = match query {
            Query::PrintfBuffer => self.pointer(Ty::void().in_space(Space::Global)),
            _ => Num::ULong.into(),
        };
        self.operation(Op::Query(query, dimension as u8), &[], &[], ty, span)
    }

    fn operation(
        &mut self,
        op: Op,
        args: &[Expr<'a>],
        params: &[Ty<'a>],
        result: Ty<'a>,
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        (args.len() == params.len()).then(|| {
            let args = args.iter().zip(params).map(|(arg, &param)| self.implicit(arg, param));
            let args: SmallVec<[Expr; 3]> = args.collect::<Result<_>>()?;
            Ok(self.node(ExprKind::Operation(self.keep(op), self.keep_all(&args)), result, span))
        })
    }
}

fn only<'a>(args: &[Expr<'a>]) -> Option<Expr<'a>> {
    if let [arg] = args { Some(arg) } else { None }
}

fn named_space(name: &str) -> Option<Space> {
    Space::from_name(name)
        .filter(|space| matches!(space, Space::Global | Space::Local | Space::Private))
}

/// Splits `int4_sat_rte` into its type and its suffix.
fn conversion<'a>(name: &str) -> Option<(Ty<'a>, &str)> {
    let (ty, mode) = name.split_at(name.find('_').unwrap_or(name.len()));
    let rounding = mode.strip_prefix("_sat").unwrap_or(mode);
    matches!(rounding, "" | "_rte" | "_rtz" | "_rtp" | "_rtn")
        .then_some((Ty::numeric_named(ty)?, mode))
}
