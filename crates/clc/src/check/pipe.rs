//! Pipes. Their functions take packets of any type, so the compiler checks them and calls the library with a size.

use super::Checker;
use crate::ast::Expr;
use crate::diagnostics::Result;
use crate::source::Span;
use crate::types::{Kind, Pipe, Ty};
use cruller_front::{Base, Num, Opaque};
use cruller_ir::{Access, Space};

pub(super) fn is_pipe_function(name: &str) -> bool {
    let unscoped = name.strip_prefix("work_group_").or(name.strip_prefix("sub_group_"));
    let step = unscoped.unwrap_or(name);
    let end = step.strip_prefix("reserve_").or(step.strip_prefix("commit_"));
    matches!(end.unwrap_or(name), "read_pipe" | "write_pipe")
        || matches!(name, "get_pipe_num_packets" | "get_pipe_max_packets")
}

impl<'a> Checker<'_, 'a> {
    pub fn pipe_of(
        &mut self,
        packet: Ty<'a>,
        access: Option<Access>,
        span: Span,
    ) -> Result<Ty<'a>> {
        if !self.unit.dialect.pipes {
            return self
                .error(span, "pipes need -cl-std=CL2.0 or later, and a device that has them");
        }
        let is_data =
            matches!(packet.kind, Kind::Base(Base::Num(..)) | Kind::Record(_) | Kind::Array(_));
        if !is_data || !packet.is_complete() {
            return self.error(span, format!("a pipe cannot hold '{packet}'"));
        }
        if access == Some(Access::ReadWrite) {
            return self.error(span, "a pipe is 'read_only' or 'write_only'");
        }
        let access = access.unwrap_or(Access::ReadOnly);
        Ok(Kind::Pipe(self.keep(Pipe { packet: packet.kind, access })).into())
    }

    /// Nothing if the arguments are of the wrong kinds.
    pub(super) fn call_pipe_function(
        &mut self,
        name: &str,
        args: &[Expr<'a>],
        span: Span,
    ) -> Option<Result<Expr<'a>>> {
        let Kind::Pipe(&Pipe { packet, access }) = args.first()?.ty.kind else { return None };
        let forbidden = if access == Access::ReadOnly { "write_pipe" } else { "read_pipe" };
        if name.ends_with(forbidden) {
            return Some(self.error(span, format!("'{name}' cannot take a '{}'", args[0].ty)));
        }
        let mut args = args.to_vec();
        args[0] = self.converted(args[0], Opaque::Pipe.into());
        if let "read_pipe" | "write_pipe" = name {
            let last = args.last_mut()?;
            let pointee = last.ty.pointee().filter(|pointee| pointee.kind == packet)?;
            if name == "read_pipe" && pointee.space() == Space::Constant {
                return None;
            }
            *last = self.converted(last, self.pointer(Ty::void().in_space(Space::Generic)));
            args.push(self.constant(Num::UInt, pointee.size().min(u32::MAX.into()), span));
        }
        Some(self.call_hidden(name, &args, span))
    }
}
