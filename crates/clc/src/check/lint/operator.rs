//! Operators that bind unexpectedly, and operands that make them pointless or wrong.

use super::{as_written, bare_operator, is_truth, wrapping};
use crate::ast::{Expr, ExprKind};
use crate::check::Checker;
use crate::check::operator::is_comparison;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::types::{Array, Kind, Ty};
use crate::warning::Warning;
use cruller_front::Num;

fn is_bitwise(op: Tok) -> bool {
    matches!(op, Tok::Amp | Tok::Caret | Tok::Pipe)
}

/// Whether both name one variable, or one member or constant element of it.
fn are_same(a: Expr, b: Expr) -> bool {
    use ExprKind::*;
    match (a.kind, b.kind) {
        _ if a.is_opaque || b.is_opaque || a.span.is_from_macro() || b.span.is_from_macro() => {
            false
        }
        (Var(a), Var(b)) => std::ptr::addr_eq(a, b),
        (Member(x, at), Member(y, other)) => {
            at == other
                && matches!(x.ty.kind, Kind::Record(record) if !record.is_union)
                && are_same(x, y)
        }
        (Element(x, i), Element(y, j)) => {
            x.ty.element().is_some()
                && matches!((i.kind, j.kind), (Const(i), Const(j)) if i == j)
                && are_same(x, y)
        }
        _ => false,
    }
}

impl<'a> Checker<'_, 'a> {
    pub fn warn_of_binary(&mut self, operator: Token, left: Expr<'a>, right: Expr<'a>) {
        let (op, span, is_expanded) = (operator.kind, operator.span, operator.is_expanded());
        match op {
            Tok::Plus if right.ty.integer().is_some() && self.is_bare_string(left) => {
                return self.warn(
                    Warning::StringPlusInt,
                    span,
                    "this moves along the string, and appends nothing",
                );
            }
            Tok::Slash
                if self.watch.pointee_size == Some(right.span)
                    && self.watch.pointer_size.is_some_and(|size| size.0 == left.span)
                    && [left, right].iter().all(|size| matches!(size.kind, ExprKind::Const(_))) =>
            {
                return self.warn(
                    Warning::SizeofPointerDiv,
                    span,
                    "this divides the size of a pointer, and counts no elements",
                );
            }
            Tok::Plus | Tok::Minus | Tok::Star => {
                return self.warn_of_overflow(op, left, right, span);
            }
            Tok::Slash | Tok::Percent => return self.warn_of_right_operand(op, left, right, span),
            Tok::Shl | Tok::Shr => self.warn_of_right_operand(op, left, right, span),
            Tok::AmpAmp | Tok::PipePipe | Tok::Caret if !is_expanded => {
                self.warn_of_literal_operand(op, left, right, span)
            }
            _ if is_comparison(op) => self.warn_of_comparison(operator, left, right),
            _ => {}
        }
        self.warn_of_precedence(operator, left, right);
    }

    fn is_bare_string(&self, expr: Expr<'a>) -> bool {
        expr.ty.element().is_some()
            && matches!(expr.kind, ExprKind::Var(var) if var.name.is_empty())
            && !(expr.is_parenthesized || expr.span.is_from_macro())
            && self.unit.sources.text_from(expr.span.at).starts_with(b"\"")
    }

    fn warn_of_precedence(&mut self, operator: Token, left: Expr<'a>, right: Expr<'a>) {
        let (op, span, is_expanded) = (operator.kind, operator.span, operator.is_expanded());
        if let ExprKind::Unary(Tok::Bang, negated) = left.kind
            && (is_comparison(op) || op == Tok::Amp)
            && !(left.is_parenthesized || left.is_opaque || left.ty.is_vector())
            && !(is_truth(negated) || is_truth(right))
        {
            let text = format!("'!' applies only to the left operand of '{}'", op.text());
            self.warn(Warning::LogicalNotParentheses, left.span, text);
        }
        let (inner, other) = match (bare_operator(left), bare_operator(right)) {
            (None, None) => return,
            (Some(a), Some(b))
                if b.precedence() > op.precedence() && !is_comparison(a) && is_comparison(b) =>
            {
                (b, Some(a))
            }
            (Some(inner), other) | (other, Some(inner)) => (inner, other),
        };
        let warning = match (op, inner) {
            _ if is_bitwise(op) && is_comparison(inner) => {
                // `a < b & c < d` is a way to spell `&&` without a branch.
                if other.is_some_and(|other| is_comparison(other) || is_bitwise(other)) {
                    return;
                }
                Warning::Parentheses
            }
            (Tok::Lt | Tok::Le | Tok::Gt | Tok::Ge, Tok::Lt | Tok::Le | Tok::Gt | Tok::Ge) => {
                return self.warn(
                    Warning::Parentheses,
                    span,
                    "this compares the 0 or 1 that another comparison gives",
                );
            }
            (Tok::Shl | Tok::Shr, Tok::Plus | Tok::Minus) => Warning::ShiftOpParentheses,
            (Tok::PipePipe, Tok::AmpAmp) if !is_expanded => Warning::LogicalOpParentheses,
            (Tok::Pipe, Tok::Amp | Tok::Caret) | (Tok::Caret, Tok::Amp) if !is_expanded => {
                Warning::BitwiseOpParentheses
            }
            _ => return,
        };
        if self.heeds(warning) {
            self.warn(
                warning,
                span,
                format!("'{}' is evaluated before this '{}'", inner.text(), op.text()),
            );
        }
    }

    /// `span` is that of the `?`.
    pub fn warn_of_choice(&mut self, condition: Expr<'a>, span: Span) {
        if let ExprKind::Binary { op, right, .. } = condition.kind
            && bare_operator(condition).is_some_and(|op| op.precedence() >= Tok::Shl.precedence())
            && is_truth(as_written(right))
        {
            self.warn(
                Warning::Parentheses,
                span,
                format!("'{}' is evaluated before this '?:'", op.text()),
            );
        }
    }

    fn warn_of_overflow(&mut self, op: Tok, left: Expr<'a>, right: Expr<'a>, span: Span) {
        if left.looks_constant
            && right.looks_constant
            && let Some((a, b)) = left.ty.integer().zip(right.ty.integer())
            && let num @ (Num::Int | Num::Long) = a.max(b).promoted()
            && let Some((a, b)) = self.small_constant(left).zip(self.small_constant(right))
            && !num.holds(wrapping(op, a, b))
        {
            let text = format!(
                "this overflows '{}', and gives {}",
                num.name(),
                num.value(wrapping(op, a, b) as u128)
            );
            self.warn_if_live(Warning::IntegerOverflow, span, text);
        }
    }

    fn warn_of_right_operand(&mut self, op: Tok, left: Expr<'a>, right: Expr<'a>, span: Span) {
        let Some(num) = left.ty.integer() else { return };
        let width = 8 * i128::from(num.promoted().size());
        match op {
            Tok::Slash | Tok::Percent if self.small_constant(right) == Some(0) => {
                self.warn_if_live(Warning::DivisionByZero, span, "division by zero");
            }
            Tok::Shl | Tok::Shr
                if self.heeds(Warning::ShiftCountOverflow)
                    && let Some(count) = self.small_constant(right)
                    && !(0..width).contains(&count) =>
            {
                let text = format!(
                    "this shifts by {}, since counts are taken modulo {width}",
                    count.rem_euclid(width)
                );
                self.warn_if_live(Warning::ShiftCountOverflow, span, text);
            }
            _ => {}
        }
    }

    fn warn_of_literal_operand(&mut self, op: Tok, left: Expr<'a>, right: Expr<'a>, span: Span) {
        let is_integer = |expr: Expr| expr.ty.integer().is_some_and(|num| num != Num::Bool);
        if !(right.looks_constant && is_integer(left) && is_integer(right))
            || right.span.is_from_macro()
        {
            return;
        }
        if op != Tok::Caret {
            if !left.looks_constant
                && self.small_constant(right).is_some_and(|value| !matches!(value, 0 | 1))
            {
                let text = format!(
                    "'{}' takes this constant as true; was '{}' meant?",
                    op.text(),
                    &op.text()[1..]
                );
                self.warn(Warning::ConstantLogicalOperand, span, text);
            }
            return;
        }
        let is_decimal = |expr: Expr| {
            matches!(expr.kind, ExprKind::Const(_))
                && !(expr.is_parenthesized || expr.is_opaque || expr.span.is_from_macro())
                && matches!(self.unit.sources.text_from(expr.span.at), [b'1'..=b'9', ..])
        };
        if matches!(left.kind, ExprKind::Const(2 | 10))
            && left.ty == right.ty
            && is_decimal(left)
            && is_decimal(right)
        {
            self.warn(Warning::XorUsedAsPow, span, "'^' is an exclusive or, not a power");
        }
    }

    fn warn_of_comparison(&mut self, operator: Token, left: Expr<'a>, right: Expr<'a>) {
        let (op, span, is_expanded) = (operator.kind, operator.span, operator.is_expanded());
        if !is_expanded
            && (left.ty.integer().is_some() || left.ty.pointee().is_some())
            && are_same(left, right)
        {
            let result = matches!(op, Tok::EqEq | Tok::Le | Tok::Ge);
            let text = format!("this compares a value with itself, and is always {result}");
            return self.warn_if_live(Warning::TautologicalCompare, span, text);
        }
        if let Some((a, b)) = left.ty.pointee().zip(right.ty.pointee()) {
            if a.scalar().zip(b.scalar()).is_some_and(|(a, b)| a != b) {
                self.warn(
                    Warning::CompareDistinctPointerTypes,
                    span,
                    format!("this compares '{}' with '{}'", left.ty, right.ty),
                );
            }
            return;
        }
        for (value, other) in [(left, right), (right, left)] {
            let Some(other_num) = other.ty.integer() else { continue };
            if value.ty.pointee().is_some() && !self.is_null(other) {
                self.warn(
                    Warning::PointerIntegerCompare,
                    span,
                    "this compares a pointer with an integer",
                );
            }
            let Some(num) = value.ty.integer().filter(|_| !value.looks_constant) else { continue };
            let common = num.max(other_num).promoted();
            if num.is_signed() && !common.is_signed() {
                // Only a variable is sure to have the whole range of its type.
                if value.is_lvalue && !other.looks_constant && self.heeds(Warning::SignCompare) {
                    let text = format!(
                        "a negative '{}' counts as a large '{}' here",
                        value.ty,
                        common.name()
                    );
                    self.warn_if_live(Warning::SignCompare, span, text);
                }
            } else if (num < common || is_truth(value))
                && !(is_expanded
                    || other.span.is_from_macro()
                    || value.ty.quals.enumeration.is_some())
                && let Some(constant) =
                    self.small_constant(other).map(|bits| common.value(bits as u128))
                && !(if is_truth(value) { matches!(constant, 0 | 1) } else { num.holds(constant) })
            {
                let what = if is_truth(value) {
                    "a truth value".to_owned()
                } else {
                    format!("a '{}'", value.ty)
                };
                let text =
                    format!("{what} is never {constant}, so this comparison always goes one way");
                self.warn_if_live(Warning::OutOfRangeCompare, span, text);
            }
        }
    }

    /// `op` is `=` or a compound assignment.
    pub fn warn_of_assignment(&mut self, op: Tok, target: Expr<'a>, value: Expr<'a>, span: Span) {
        match op.assigning() {
            Some(op) => self.warn_of_right_operand(op, target, value, span),
            None if self.heeds(Warning::SelfAssign)
                && matches!(target.kind, ExprKind::Var(_))
                && !(span.is_from_macro() || target.ty.quals.is_volatile)
                && are_same(target, value) =>
            {
                self.warn(Warning::SelfAssign, span, "this assigns a variable to itself");
            }
            None => {}
        }
    }

    pub fn warn_of_index(&mut self, whole: Expr<'a>, index: Expr<'a>) {
        let (warning, length) = match whole.ty.kind {
            _ if !index.looks_constant => return,
            // A struct may end in a short array that stands for a longer one.
            Kind::Array(Array { length: Some(0 | 1), .. })
                if matches!(whole.kind, ExprKind::Member(..)) =>
            {
                return;
            }
            Kind::Array(&Array { length: Some(length @ 1..), .. }) => {
                (Warning::ArrayBounds, length)
            }
            _ if whole.ty.is_vector() => (Warning::VectorBounds, whole.ty.lanes().into()),
            _ => return,
        };
        let end = i128::from(length) + i128::from(self.watch.is_under_address);
        if let Some(value) = self.small_constant(index).filter(|value| !(0..end).contains(value)) {
            self.warn_if_live(
                warning,
                index.span,
                format!("the index {value} is outside '{}'", whole.ty),
            );
        }
    }

    /// `pointer` is the operand of `*`.
    pub fn warn_if_null(&mut self, pointer: Expr<'a>, span: Span) {
        let is_read = |pointee: Ty| !(pointee.quals.is_volatile || pointee.is_aggregate());
        if let ExprKind::Convert(address) = pointer.kind
            && pointer.ty.pointee().is_some_and(is_read)
            && !self.watch.is_under_address
            && self.is_null(address)
        {
            self.warn_if_live(Warning::NullDereference, span, "this pointer is null");
        }
    }
}
