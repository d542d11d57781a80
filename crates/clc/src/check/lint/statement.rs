//! Conditions, results that are dropped, `return` and `switch`.

use crate::ast::{Expr, ExprKind, Func, Label, Node, Storage};
use crate::check::Checker;
use crate::token::{Tok, Token};
use crate::types::Ty;
use crate::warning::Warning;
use cruller_front::Num;
use std::num::NonZeroU16;

/// The warning for dropping the result of a call.
fn if_discarded(func: &Func) -> Option<Warning> {
    let acts = || {
        ["work_group_", "sub_group_", "get_sub_group_", "intel_", "__"]
            .iter()
            .any(|prefix| func.name.starts_with(prefix))
            || func.prototype.get().params.iter().any(|param| param.ty.num().is_none())
    };
    if func.is_built_in && !acts() {
        Some(Warning::UnusedValue)
    } else {
        func.attributes.get().if_discarded
    }
}

/// The warning for dropping the value of an expression, and the part of it to point at.
fn unused(expr: Expr<'_>) -> Option<(Warning, Expr<'_>)> {
    use ExprKind::*;
    let warning = match expr.kind {
        Assign(..)
        | Update { .. }
        | Statements(..)
        | Printf(..)
        | Operation(..)
        | Temporary(..) => return None,
        _ if expr.is_opaque
            || expr.ty.is_void()
            || expr.ty.quals.is_volatile
            || expr.span.is_from_macro() =>
        {
            return None;
        }
        Call(func, _) | CallEach(func, _) => if_discarded(func)?,
        // `(x = y, 0)` is a way to hide the value of an assignment.
        Comma(_, Node { kind: Const(0), .. }) => return None,
        Comma(_, last) | Convert(last) => return unused(last),
        Logical(_, a, b) | Conditional(_, a, b) => {
            unused(a).and(unused(b)).map(|_| Warning::UnusedValue)?
        }
        Compare(..) => Warning::UnusedComparison,
        _ => Warning::UnusedValue,
    };
    Some((warning, expr))
}

/// The private variable that a pointer is sure to point into.
fn private_target(mut pointer: Expr<'_>) -> Option<&str> {
    while let ExprKind::Convert(inner) | ExprKind::PointerAdd(inner, _) = pointer.kind {
        pointer.ty.pointee()?;
        pointer = inner;
    }
    let ExprKind::AddressOf(mut object) = pointer.kind else { return None };
    while let ExprKind::Member(whole, _) | ExprKind::Element(whole, _) = object.kind {
        object = whole;
    }
    let ExprKind::Var(var) = object.kind else { return None };
    matches!(var.storage, Storage::Private(_)).then_some(var.name)
}

impl<'a> Checker<'_, 'a> {
    pub fn warn_if_unused(&mut self, expr: Expr<'a>) {
        if let Some((warning, part)) = unused(expr) {
            let text = match part.kind {
                ExprKind::Call(func, _) | ExprKind::CallEach(func, _) => {
                    format!("the result of '{}' is not used", func.name)
                }
                ExprKind::Compare(Tok::EqEq, ..) => {
                    "the result of this comparison is not used; was '=' meant?".into()
                }
                _ => "the result of this expression is not used".into(),
            };
            self.warn_if_live(warning, part.span, text);
        }
    }

    /// For the condition of an `if` or a loop.
    pub fn warn_of_condition(&mut self, condition: Expr<'a>) {
        let span = condition.span;
        let assigns = "this condition assigns; compare, or put it in parentheses if that is meant";
        match condition.kind {
            _ if condition.is_parenthesized || condition.is_opaque => {}
            ExprKind::Assign(..) => self.warn(Warning::Parentheses, span, assigns),
            ExprKind::Update { value, .. }
                if matches!(
                    super::as_written(value).kind,
                    ExprKind::Binary { op: Tok::Pipe, .. }
                ) =>
            {
                self.warn(Warning::Parentheses, span, assigns);
            }
            ExprKind::AddressOf(Node { kind: ExprKind::Var(var), .. })
                if !span.is_from_macro() && !var.name.is_empty() =>
            {
                self.warn(
                    Warning::PointerBoolConversion,
                    span,
                    format!("the address of '{}' is never null", var.name),
                );
            }
            _ => {}
        }
    }

    pub fn note_return(&mut self, value: Option<Expr<'a>>) {
        self.watch.exits.extend(self.watch.guard.filter(|_| !self.watch.is_dead));
        if let Some((value, name)) = value.and_then(|value| Some((value, private_target(value)?))) {
            self.warn(
                Warning::ReturnStackAddress,
                value.span,
                format!("this points to '{name}', which ends with the function"),
            );
        }
    }

    /// The type of an enumeration, by which a `switch` can find its enumerators.
    pub fn enumeration_type(&mut self, num: Num, enumerators: Vec<(Token, i128)>) -> Ty<'a> {
        self.watch.enumerations.push(enumerators);
        let mut ty = Ty::from(num);
        ty.quals.enumeration =
            self.watch.enumerations.len().try_into().ok().and_then(NonZeroU16::new);
        ty
    }

    /// Whether a `switch` is over an enumeration and has a case for each enumerator. `cases` are sorted.
    pub fn check_coverage(
        &mut self,
        value: Expr<'a>,
        cases: &[(u128, Label)],
        has_default: bool,
    ) -> bool {
        let Some((number, num)) =
            value.ty.quals.enumeration.zip(value.ty.integer()).filter(|_| !has_default)
        else {
            return false;
        };
        let is_missing = |&&(_, value): &&(Token, i128)| {
            cases.binary_search_by_key(&num.promoted().bits(value), |case| case.0).is_err()
        };
        let mut missing =
            self.watch.enumerations[usize::from(number.get()) - 1].iter().filter(is_missing);
        let Some(&(first, _)) = missing.next() else { return true };
        let others = match missing.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let text =
            format!("this 'switch' has no case for '{}'{others}", self.unit.names.text(first.name));
        self.warn(Warning::Switch, value.span, text);
        false
    }
}
