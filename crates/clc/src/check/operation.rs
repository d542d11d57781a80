//! `__ir_NAME`, by which the built-in library names the IR's operations.
//!
//! Each function gives nothing if the operation does not take such arguments.

use super::Checker;
use super::builtin::named_space;
use crate::ast::{Expr, ExprKind};
use crate::diagnostics::Result;
use crate::source::Span;
use crate::types::{Kind, Ty};
use cruller_front::{Base, Num};
use cruller_ir::{AtomicOp, BinaryOp, Op, Query, Scope, Space, UnaryOp};
use smallvec::SmallVec;

impl<'a> Checker<'_, 'a> {
    pub(super) fn call_operation(
        &mut self,
        name: &str,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let type_of = |index: usize| args.get(index).map(|arg| arg.ty.unqualified());
        let void = Ty::void();
        let truth = Ty::from(Num::Bool);
        let uint = Ty::from(Num::UInt);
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
                let op = if name == "fma" { Op::Fma } else { Op::Mad };
                let ty = scalar(true)?;
                self.operation(op, args, &[ty, ty, ty], ty, span)
            }
            "select" => {
                let yes = type_of(1)?;
                let no = type_of(2)?;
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
        let op = Op::Atomic(op, pointee.space());
        self.operation(op, args, &params[..=operands], num.into(), span)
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

    pub(super) fn operation(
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
