//! Expressions that modify a variable, and use it in an order that C leaves open.

use crate::ast::{Expr, ExprKind, Var};
use crate::check::Checker;
use crate::source::Span;
use crate::warning::Warning;

/// An expression with more accesses is not examined to its end.
const MOST_ACCESSES: usize = 256;

#[derive(Clone, Copy)]
struct Access<'a> {
    var: &'a Var<'a>,
    span: Span,
    writes: bool,
    /// Whether a sequence point lies between it and the value of the expression.
    is_complete: bool,
}

/// Gives the first two accesses that conflict as its error.
fn collect<'a>(expr: Expr<'a>, seen: &mut Vec<Access<'a>>) -> Result<(), [Access<'a>; 2]> {
    use ExprKind::*;
    let start = seen.len();
    let access = |var, writes| Access { var, span: expr.span, writes, is_complete: false };
    let complete =
        |accesses: &mut [Access]| accesses.iter_mut().for_each(|access| access.is_complete = true);
    match expr.kind {
        _ if start > MOST_ACCESSES => {}
        Var(var) if !var.name.is_empty() => seen.push(access(var, false)),
        AddressOf(object) if matches!(object.kind, Var(_)) => {}
        Assign(target, value) | Update { target, value, .. } if let Var(var) = target.kind => {
            collect(value, seen)?;
            let is_pending = |earlier: &&Access| {
                std::ptr::addr_eq(earlier.var, var) && earlier.writes && !earlier.is_complete
            };
            if let Some(&earlier) = seen[start..].iter().find(is_pending) {
                return Err([earlier, access(var, true)]);
            }
            seen.extend((!var.name.is_empty()).then(|| access(var, true)));
        }
        Comma(..) | Logical(..) | Conditional(..) | Vector(_) => {
            expr.kind.with_operands(|operands| {
                operands.iter().try_for_each(|operand| collect(operand, seen))
            })?;
            complete(&mut seen[start..]);
        }
        kind => {
            kind.with_operands(|operands| {
                for operand in operands {
                    let middle = seen.len();
                    collect(operand, seen)?;
                    for &later in &seen[middle..] {
                        let conflicts = |earlier: &&Access| {
                            std::ptr::addr_eq(earlier.var, later.var)
                                && (earlier.writes || later.writes)
                        };
                        if let Some(&earlier) = seen[start..middle].iter().find(conflicts) {
                            return Err([earlier, later]);
                        }
                    }
                }
                Ok(())
            })?;
            if matches!(kind, Call(..) | CallEach(..) | Printf(..)) {
                complete(&mut seen[start..]);
            }
        }
    }
    Ok(())
}

impl<'a> Checker<'_, 'a> {
    pub(in crate::check) fn note_modification(&mut self, target: Expr<'a>) {
        self.watch.modifications += usize::from(matches!(target.kind, ExprKind::Var(_)));
    }

    /// `modifications` is the number of assignments to variables within the expression.
    pub fn warn_if_unsequenced(&mut self, expr: Expr<'a>, modifications: usize) {
        let is_one_itself = matches!(expr.kind,
            ExprKind::Assign(target, _) | ExprKind::Update { target, .. } if matches!(target.kind, ExprKind::Var(_)));
        if modifications > is_one_itself.into()
            && let Err([first, second]) = collect(expr, &mut Vec::new())
        {
            let other = if first.writes && second.writes { "modified again" } else { "read" };
            let text = format!("'{}' is modified and {other} in no fixed order", first.var.name);
            self.warn_if_live(
                Warning::Unsequenced,
                if first.writes { first.span } else { second.span },
                text,
            );
        }
    }
}
