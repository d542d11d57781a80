//! Warnings for code that is valid, but is unlikely to do what was meant.
//!
//! The parser asks as it reads, with operands as they were written, so there is no pass of its own.
//! Where Clang has the warning, ours is given in no case that Clang lets pass: `-Werror` must not
//! refuse more here. So what could only go wrong by running is not reported in dead code.

mod conversion;
mod declaration;
mod divergence;
mod format;
mod operator;
mod sequence;
mod statement;

pub use divergence::Guard;

use super::Checker;
use crate::ast::{Availability, Expr, ExprKind, Var};
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::types::Ty;
use crate::warning::Warning;
use cruller_front::Num;
use rustc_hash::{FxHashMap, FxHashSet};

/// Deeper expressions are not evaluated for a warning, which keeps a long chain from costing its square.
const DEEPEST_EVALUATED: u16 = 64;

/// What warnings need to know of the source so far.
#[derive(Default)]
pub struct Watch<'a> {
    /// Whether the code that is being read can never run.
    pub is_dead: bool,
    /// Whether it is within the operand of `&`.
    pub is_under_address: bool,
    /// Whether it is within the braces of an initialiser.
    pub is_in_braces: bool,
    /// The innermost condition that it depends on.
    pub guard: Option<&'a Guard<'a>>,
    /// The number of assignments to whole variables so far.
    pub modifications: usize,
    /// The private variables of the function, but for those that may be unused.
    variables: Vec<&'a Var<'a>>,
    meetings: Vec<divergence::Meeting<'a>>,
    /// What each `return` of the function so far depends on.
    exits: Vec<&'a Guard<'a>>,
    /// The latest `sizeof` of a pointer, with its type, and the latest of what that points to.
    pointer_size: Option<(Span, Ty<'a>)>,
    pointee_size: Option<Span>,
    // Declarations are known by the places of their names.
    array_parameters: FxHashSet<Span>,
    spare_parameters: FxHashSet<Span>,
    availability: FxHashMap<Span, Availability>,
    enumerations: Vec<Vec<(Token, i128)>>,
}

/// The expression without its implicit conversions.
fn as_written(mut expr: Expr<'_>) -> Expr<'_> {
    while let (ExprKind::Convert(inner), false) = (expr.kind, expr.is_opaque) {
        expr = inner;
    }
    expr
}

/// The binary operator at the top of an expression, unless parentheses enclose it.
fn bare_operator(expr: Expr) -> Option<Tok> {
    match expr.kind {
        _ if expr.is_parenthesized || expr.is_opaque => None,
        ExprKind::Binary { op, .. } | ExprKind::Compare(op, ..) | ExprKind::Logical(op, ..) => {
            Some(op)
        }
        _ => None,
    }
}

/// Whether it is a scalar that can only be 0 or 1.
fn is_truth(expr: Expr) -> bool {
    let is_test = matches!(
        expr.kind,
        ExprKind::Compare(..) | ExprKind::Logical(..) | ExprKind::Unary(Tok::Bang, _)
    );
    expr.ty.scalar().is_some_and(|num| is_test || num == Num::Bool)
}

impl<'a> Checker<'_, 'a> {
    #[cold]
    pub fn warn(&mut self, warning: Warning, span: Span, text: impl Into<String>) {
        self.unit.diagnostics.warn(warning, span, text.into());
    }

    /// Warns of something that does harm only if it runs.
    #[cold]
    fn warn_if_live(&mut self, warning: Warning, span: Span, text: impl Into<String>) {
        if !self.watch.is_dead {
            self.warn(warning, span, text);
        }
    }

    fn heeds(&self, warning: Warning) -> bool {
        self.unit.diagnostics.heeds(warning)
    }

    /// Forgets what concerns only one function.
    pub fn start_watching(&mut self) {
        let watch = &mut self.watch;
        (watch.is_dead, watch.guard) = (false, None);
        watch.variables.clear();
        watch.meetings.clear();
        watch.exits.clear();
    }

    /// Swaps what concerns only one function with `other`, around a block within it.
    pub fn swap_watch(&mut self, other: &mut Watch<'a>) {
        use std::mem::swap;
        let watch = &mut self.watch;
        swap(&mut watch.is_dead, &mut other.is_dead);
        swap(&mut watch.is_under_address, &mut other.is_under_address);
        swap(&mut watch.guard, &mut other.guard);
        swap(&mut watch.variables, &mut other.variables);
        swap(&mut watch.meetings, &mut other.meetings);
        swap(&mut watch.exits, &mut other.exits);
    }

    /// The value of an integer constant that is quick to evaluate.
    pub fn small_constant(&mut self, expr: Expr<'a>) -> Option<i128> {
        let num =
            expr.ty.integer().filter(|_| expr.looks_constant && expr.depth <= DEEPEST_EVALUATED)?;
        // The usual cases are spared the lowering that `integer_value` does.
        let value = match expr.kind {
            ExprKind::Var(var) => var.constant.get()?.into(),
            ExprKind::Unary(Tok::Minus, operand) => self.small_constant(operand)?.wrapping_neg(),
            ExprKind::Binary {
                op: op @ (Tok::Plus | Tok::Minus | Tok::Star), left, right, ..
            } => wrapping(op, self.small_constant(left)?, self.small_constant(right)?),
            _ => return self.integer_value(expr),
        };
        Some(num.value(value as u128))
    }

    /// Which way a condition always goes, if that is plain.
    pub fn known_truth(&mut self, expr: Expr<'a>) -> Option<bool> {
        match expr.kind {
            _ if expr.depth > DEEPEST_EVALUATED || expr.ty.is_vector() => None,
            ExprKind::Logical(op, left, right) => {
                let decisive = Some(op == Tok::PipePipe);
                let truths = [left, right].map(|operand| self.known_truth(operand));
                if truths.contains(&decisive) { decisive } else { truths[0].and(truths[1]) }
            }
            ExprKind::Unary(Tok::Bang, operand) => self.known_truth(operand).map(|truth| !truth),
            _ => self.small_constant(expr).map(|value| value != 0),
        }
    }
}

/// `+`, `-` or `*`.
fn wrapping(op: Tok, a: i128, b: i128) -> i128 {
    match op {
        Tok::Plus => a.wrapping_add(b),
        Tok::Minus => a.wrapping_sub(b),
        _ => a.wrapping_mul(b),
    }
}
