//! The functions that take a block: `enqueue_kernel`, and the queries about what it would launch.

use super::Checker;
use super::block::Literal;
use crate::ast::{Expr, ExprKind};
use crate::diagnostics::Result;
use crate::source::Span;
use crate::types::{Kind, Ty};
use cruller_front::Num;
use cruller_ir::{Global, Op, Space};

pub(super) const BLOCK_QUERIES: [&str; 4] = [
    "get_kernel_work_group_size",
    "get_kernel_preferred_work_group_size_multiple",
    "get_kernel_max_sub_group_size_for_ndrange",
    "get_kernel_sub_group_count_for_ndrange",
];

impl<'a> Checker<'_, 'a> {
    /// Nothing if the arguments are of the wrong kinds.
    pub(super) fn call_enqueue_kernel(
        &mut self,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let at = args.iter().position(|arg| matches!(arg.ty.kind, Kind::Block(_)))?;
        let zero = self.constant(Num::Int, 0, span);
        let (placing, events) = match args[..at] {
            [queue, flags, range] => ([queue, flags, range], [zero; 3]),
            [queue, flags, range, count, after, event] => {
                ([queue, flags, range], [count, after, event])
            }
            _ => return None,
        };
        Some(self.enqueue(placing, events, args[at], &args[at + 1..], span))
    }

    fn enqueue(
        &mut self,
        [queue, flags, range]: [Expr<'a>; 3],
        [count, after, event]: [Expr<'a>; 3],
        block: Expr<'a>,
        local_sizes: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let locals = self.local_parameters(block)?;
        if locals != local_sizes.len() {
            let given = local_sizes.len();
            return self.error(
                span,
                format!("this block takes {locals} local pointers, but {given} sizes are given"),
            );
        }
        let index = self.literal_of(block)?;
        let Literal { func, captures, handle } = self.blocks.literals[index];
        let handle = handle.unwrap_or_else(|| {
            let handle = self.program.module.globals.push(Global::handle(func.name));
            self.blocks.literals[index].handle = Some(handle);
            self.program.enqueued.push((func, handle));
            handle
        });
        let address = ExprKind::Operation(self.keep(Op::GlobalAddr(handle)), &[]);
        let address = self.node(address, self.pointer(Ty::void().in_space(Space::Global)), span);
        let mut draft = self.call_hidden("enqueue_begin", &[queue, flags, range, address], span)?;
        let bytes = self.conversion(block, self.pointer(Ty::void().in_space(Space::Generic)), span);
        let size = self.constant(Num::ULong, captures.map_or(0, Ty::size), span);
        draft = self.call_hidden("enqueue_captures", &[draft, bytes, size], span)?;
        for &size in local_sizes {
            draft = self.call_hidden("enqueue_local", &[draft, size], span)?;
            draft = self.shallow(draft)?;
        }
        self.call_hidden("enqueue_end", &[draft, count, after, event], span)
    }

    /// Nothing if the last argument is no block.
    pub(super) fn call_block_query(
        &mut self,
        name: &str,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let (block, rest) =
            args.split_last().filter(|(last, _)| matches!(last.ty.kind, Kind::Block(_)))?;
        Some(self.local_parameters(block).and_then(|_| self.call_hidden(name, rest, span)))
    }

    /// The number of parameters of a block that is fit to be a kernel.
    fn local_parameters(&mut self, block: Expr<'a>) -> Result<usize> {
        let is_local = |ty: Ty| ty.pointee().is_some_and(|pointee| pointee.space() == Space::Local);
        match block.ty.kind {
            Kind::Block(ty)
                if ty.prototype.result.is_void()
                    && ty.prototype.params.iter().all(|param| is_local(param.ty)) =>
            {
                Ok(ty.prototype.params.len())
            }
            _ => self.error(
                block.span,
                "a block to enqueue must return 'void' and take only local pointers",
            ),
        }
    }
}
