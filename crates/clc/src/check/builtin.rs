//! The functions that the compiler provides itself, rather than the library.

use super::Checker;
use super::call::list_types;
use super::gnu::Gnu;
use crate::ast::{Expr, ExprKind};
use crate::diagnostics::Result;
use crate::source::Span;
use crate::types::Ty;
use cruller_front::{Num, PrintfArg};
use cruller_ir::Space;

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
        } else if dialect.pipes && super::pipe::is_pipe_function(name) {
            self.call_pipe_function(name, args, span)
        } else if dialect.blocks && name == "enqueue_kernel" {
            self.call_enqueue_kernel(args, span)
        } else if dialect.blocks && super::enqueue::BLOCK_QUERIES.contains(&name) {
            self.call_block_query(name, args, span)
        } else if name == "printf" {
            self.call_printf(args, span)
        } else {
            self.call_gnu(Gnu::named(name)?, name, args, span)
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
        let (num, lanes) = to.num()?;
        let (from, from_lanes) = arg.ty.num()?;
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

    fn pointer_if_in(&self, space: Space, arg: Expr<'a>, span: Span) -> Option<Expr<'a>> {
        let pointee = arg.ty.pointee().filter(|pointee| pointee.space() != Space::Constant)?;
        let ty = self.pointer(pointee.in_space(space));
        Some(self.node(ExprKind::PointerIfIn(space, arg), ty, span))
    }

    pub(super) fn call_printf(
        &mut self,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let format = args.first()?.ty.pointee()?;
        let has_format = format.space() == Space::Constant && format.size() == 1;
        if !has_format
            || !args.iter().all(|arg| arg.ty.num().is_some() || arg.ty.pointee().is_some())
        {
            return None;
        }
        let func = self.library_function(PrintfArg::FUNCTION, |_| true)?;
        self.warn_of_format(args);
        // No format prints more than 64 bits.
        let narrowed = |&arg: &Expr<'a>| {
            if arg.ty.is_wide() { self.converted(arg, Num::Long.into()) } else { arg }
        };
        let args = self.unit.arena.alloc_slice_fill_iter(args.iter().map(narrowed));
        Some(Ok(self.node(ExprKind::Printf(func, args), Num::Int.into(), span)))
    }
}

fn only<'a>(args: &[Expr<'a>]) -> Option<Expr<'a>> {
    if let [arg] = args { Some(arg) } else { None }
}

pub(super) fn named_space(name: &str) -> Option<Space> {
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
