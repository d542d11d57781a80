//! Barriers and work-group functions that only some work-items reach.
//!
//! A condition counts only if it is made from a work-item's id in dimension 0, by way of variables
//! that never change and operators that keep neighbouring ids apart. Whether a variable changes is
//! known at the end of its function, so the verdict waits until then.

use crate::ast::{Expr, ExprKind, Func};
use crate::check::Checker;
use crate::source::Span;
use crate::token::Tok;
use crate::warning::{Levels, Warning};

/// How many nodes of one condition, and of the variables in it, are looked at.
const FUEL: u32 = 64;

/// A condition of an `if`, a `switch` or a loop, and those around it.
pub struct Guard<'a> {
    pub condition: Expr<'a>,
    pub outer: Option<&'a Guard<'a>>,
}

/// A call that every work-item of a group must make.
pub struct Meeting<'a> {
    name: &'a str,
    span: Span,
    guard: Option<&'a Guard<'a>>,
    /// How many of the function's exits come before it.
    exits: usize,
    /// What the diagnostic pragmas said there.
    levels: Levels,
}

/// How an expression differs between the work-items of a group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variation {
    /// It does not, as far as is known.
    Unknown,
    /// It compares a global id with a bound, which the host may have put between two groups.
    Possible,
    /// It follows the global id.
    Global,
    Certain,
}

fn variation(expr: Expr, fuel: &mut u32) -> Variation {
    use Variation::*;
    let Some(rest) = fuel.checked_sub(1).filter(|_| !expr.looks_constant) else { return Unknown };
    *fuel = rest;
    match expr.kind {
        ExprKind::Call(func, args)
            if func.is_built_in
                && args.iter().all(|arg| matches!(arg.kind, ExprKind::Const(0))) =>
        {
            match func.name {
                "get_local_id" | "get_local_linear_id" | "get_sub_group_local_id" => Certain,
                "get_global_id" | "get_global_linear_id" => Global,
                _ => Unknown,
            }
        }
        ExprKind::Var(var) if !var.may_change.get() => {
            var.usage.get().first_value.map_or(Unknown, |value| variation(value, fuel))
        }
        ExprKind::Convert(operand) | ExprKind::Unary(_, operand) => variation(operand, fuel),
        ExprKind::Logical(_, left, right) => variation(left, fuel).max(variation(right, fuel)),
        ExprKind::Binary { op, left, right, .. } | ExprKind::Compare(op, left, right) => {
            // Two that vary may cancel, as a global id less a local one does.
            let ((only, Unknown) | (Unknown, only)) =
                (variation(left, fuel), variation(right, fuel))
            else {
                return Unknown;
            };
            match (op, right.kind) {
                (Tok::Lt | Tok::Le | Tok::Gt | Tok::Ge, _) if only == Global => Possible,
                (Tok::Amp, ExprKind::Const(mask)) if mask & 1 == 1 => only,
                (Tok::Amp | Tok::Pipe | Tok::Slash | Tok::Shr, _) => Unknown,
                _ => only,
            }
        }
        _ => Unknown,
    }
}

/// The most suspect of the conditions, and its place.
fn worst(guard: Option<&Guard>) -> (Variation, Span) {
    let guards = std::iter::successors(guard, |guard| guard.outer).take(FUEL as usize);
    let found =
        guards.map(|guard| (variation(guard.condition, &mut { FUEL }), guard.condition.span));
    found.max_by_key(|found| found.0).unwrap_or((Variation::Unknown, Span::default()))
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn note_meeting(&mut self, func: &Func<'a>, span: Span) {
        let name = func.name;
        let is_collective = func.is_built_in
            && (name == "barrier"
                || name.starts_with("work_group_")
                || name.starts_with("async_work_group_"));
        if let Some(caller) = self.function
            && (is_collective || func.synchronizes.get())
            && !(self.watch.is_dead || self.unit.dialect.is_library)
        {
            caller.synchronizes.set(true);
            let (guard, exits) = (self.watch.guard, self.watch.exits.len());
            self.watch.meetings.push(Meeting {
                name,
                span,
                guard,
                exits,
                levels: self.unit.diagnostics.levels,
            });
        }
    }

    pub(super) fn warn_of_divergence(&mut self) {
        let outer_levels = self.unit.diagnostics.levels;
        let mut worst_exit = worst(None);
        let mut exits_seen = 0;
        for Meeting { name, span, guard, exits, levels } in std::mem::take(&mut self.watch.meetings)
        {
            for &exit in &self.watch.exits[exits_seen..exits] {
                worst_exit = std::cmp::max_by_key(worst(Some(exit)), worst_exit, |found| found.0);
            }
            exits_seen = exits;
            let around = worst(guard);
            let ((variation, condition), note) = match around.0 >= worst_exit.0 {
                true => (around, "this condition differs between work-items"),
                false => (worst_exit, "some work-items return because of this condition"),
            };
            let (warning, verb) = match variation {
                Variation::Unknown => continue,
                Variation::Possible => (Warning::PossiblyDivergentBarrier, "may"),
                _ => (Warning::DivergentBarrier, "do"),
            };
            let text =
                format!("every work-item of a group must reach '{name}', but some {verb} not");
            self.unit.diagnostics.levels = levels;
            self.unit.diagnostics.warn_with_note(warning, span, text, Some((condition, note)));
        }
        self.unit.diagnostics.levels = outer_levels;
    }
}
