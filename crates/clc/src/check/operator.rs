//! Unary, binary, conditional and assignment operators.

use super::Checker;
use super::convert::encloses;
use crate::ast::{Expr, ExprKind};
use crate::diagnostics::Result;
use crate::source::Span;
use crate::token::Tok;
use crate::types::{Kind, Ty};
use crate::warning::Warning;
use cruller_front::Num;
use cruller_ir::Space;

pub(super) fn is_comparison(op: Tok) -> bool {
    matches!(op, Tok::Lt | Tok::Gt | Tok::Le | Tok::Ge | Tok::EqEq | Tok::Ne)
}

/// The type of a comparison of two values of this type.
fn truth_type<'a>(operand: Ty<'a>) -> Ty<'a> {
    match operand.num() {
        Some((num, lanes @ 2..)) => Ty::vector(num.mask(), lanes),
        _ => Num::Int.into(),
    }
}

/// A scalar's type after the integer promotions, or a vector's own.
fn promoted<'a>(num: Num, lanes: u8) -> Ty<'a> {
    Ty::vector(if lanes == 1 { num.promoted() } else { num }, lanes)
}

impl<'a> Checker<'_, 'a> {
    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, op: Tok, operand: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let operand = self.value(operand)?;
        match (op, operand.ty.num()) {
            (Tok::Bang, num) if num.is_some() || operand.ty.pointee().is_some() => {
                Ok(self.node(ExprKind::Unary(op, operand), truth_type(operand.ty), span))
            }
            (Tok::Plus, Some((num, lanes))) => {
                Ok(self.conversion(operand, promoted(num, lanes), span))
            }
            (_, Some((num, lanes))) if op == Tok::Minus || !num.is_float() => {
                let ty = promoted(num, lanes);
                Ok(self.node(ExprKind::Unary(op, self.converted(operand, ty)), ty, span))
            }
            _ => self.error(span, format!("'{}' cannot be applied to '{}'", op.text(), operand.ty)),
        }
    }

    pub fn binary(
        &mut self,
        op: Tok,
        left: Expr<'a>,
        right: Expr<'a>,
        span: Span,
    ) -> Result<Expr<'a>> {
        let left = self.value(left)?;
        let right = self.value(right)?;
        let is_scalar = |expr: Expr| expr.ty.scalar().is_some() || expr.ty.pointee().is_some();
        let result = match (left.ty.num(), right.ty.num()) {
            _ if matches!(op, Tok::AmpAmp | Tok::PipePipe)
                && is_scalar(left)
                && is_scalar(right) =>
            {
                Some(self.node(ExprKind::Logical(op, left, right), Num::Int.into(), span))
            }
            _ if matches!(op, Tok::EqEq | Tok::Ne) && (left.ty.is_id() || right.ty.is_id()) => {
                let ty = if left.ty.is_id() { left.ty } else { right.ty };
                let (left, right) = (self.implicit(left, ty)?, self.implicit(right, ty)?);
                Some(self.arithmetic(op, left, right, Num::ULong.into(), span))
            }
            (Some((num, lanes)), Some((count, counts))) if matches!(op, Tok::Shl | Tok::Shr) => {
                let is_valid =
                    !num.is_float() && !count.is_float() && (counts == 1 || counts == lanes);
                is_valid.then(|| self.arithmetic(op, left, right, promoted(num, lanes), span))
            }
            (Some(_), Some(_)) => {
                let ty = self.common_type(left, right, span)?;
                let needs_integers = matches!(op, Tok::Percent | Tok::Amp | Tok::Pipe | Tok::Caret);
                let is_float = ty.num().is_some_and(|(num, _)| num.is_float());
                (!needs_integers || !is_float).then(|| self.arithmetic(op, left, right, ty, span))
            }
            _ => self.pointer_operation(op, left, right, span),
        };
        let Some(result) = result else {
            let op = op.text();
            let left = left.ty;
            let right = right.ty;
            return self.error(span, format!("'{op}' cannot be applied to '{left}' and '{right}'"));
        };
        self.shallow(result)
    }

    /// Applies an operator to two numbers once they have been converted to `ty`.
    fn arithmetic(
        &self,
        op: Tok,
        left: Expr<'a>,
        right: Expr<'a>,
        ty: Ty<'a>,
        span: Span,
    ) -> Expr<'a> {
        let left = self.converted(left, ty);
        let right = self.converted(right, ty);
        match op {
            Tok::AmpAmp | Tok::PipePipe => {
                self.node(ExprKind::Logical(op, left, right), truth_type(ty), span)
            }
            _ if is_comparison(op) => {
                self.node(ExprKind::Compare(op, left, right), truth_type(ty), span)
            }
            _ => self.node(ExprKind::Binary { op, may_fuse: self.may_fuse, left, right }, ty, span),
        }
    }

    /// The usual arithmetic conversions, for two numbers.
    pub(super) fn common_type(
        &mut self,
        left: Expr<'a>,
        right: Expr<'a>,
        span: Span,
    ) -> Result<Ty<'a>> {
        let (Some((a, a_lanes)), Some((b, b_lanes))) = (left.ty.num(), right.ty.num()) else {
            let text = format!("'{}' and '{}' have no common type", left.ty, right.ty);
            return self.error(span, text);
        };
        let (vector, scalar) = match (a_lanes, b_lanes) {
            (1, 1) => return Ok(a.max(b).promoted().into()),
            _ if left.ty.kind == right.ty.kind => return Ok(left.ty.unqualified()),
            (_, 1) => (left, right),
            (1, _) => (right, left),
            _ => {
                let text =
                    format!("the vectors '{}' and '{}' have different types", left.ty, right.ty);
                return self.error(span, text);
            }
        };
        let (element, given) = if a_lanes == 1 { (b, a) } else { (a, b) };
        let is_small_constant = |this: &mut Self| {
            scalar.looks_constant
                && this.integer_value(scalar).is_some_and(|value| element.holds(value))
        };
        if given <= element || is_small_constant(self) {
            return Ok(vector.ty.unqualified());
        }
        let scalar = scalar.ty;
        let vector = vector.ty;
        let text =
            format!("the scalar '{scalar}' has a greater rank than the components of '{vector}'");
        self.error(span, text)
    }

    fn pointer_operation(
        &mut self,
        op: Tok,
        left: Expr<'a>,
        right: Expr<'a>,
        span: Span,
    ) -> Option<Expr<'a>> {
        let long = Ty::from(Num::Long);
        let steps = |pointee: Ty| pointee.is_complete() || pointee.is_void();
        match (op, left.ty.pointee(), right.ty.pointee()) {
            (Tok::Plus, None, Some(_)) => self.pointer_operation(op, right, left, span),
            (Tok::Plus | Tok::Minus, Some(pointee), None)
                if steps(pointee) && right.ty.integer().is_some() =>
            {
                let mut index = self.converted(right, long);
                if op == Tok::Minus {
                    index = self.node(ExprKind::Unary(op, index), long, span);
                }
                Some(self.node(ExprKind::PointerAdd(left, index), left.ty.unqualified(), span))
            }
            (Tok::Minus, Some(a), Some(b)) if a.kind == b.kind && steps(a) => {
                self.common_pointer(left, right)?;
                let bytes = self.arithmetic(op, left, right, long, span);
                let (op, operand) = match a.size() {
                    size if size.is_power_of_two() => (Tok::Shr, size.ilog2().into()),
                    size => (Tok::Slash, size),
                };
                let operand = self.constant(Num::Long, operand, span);
                Some(self.arithmetic(op, bytes, operand, long, span))
            }
            _ if is_comparison(op) => {
                let with_integer =
                    |a: Expr<'a>, b: Expr<'a>| b.ty.integer().and(a.ty.pointee()).map(|_| a.ty);
                let ty = with_integer(left, right).or(with_integer(right, left));
                let ty = ty.or_else(|| self.common_pointer(left, right));
                let ty = ty.or_else(|| self.generic_pointer(left, right, span))?;
                Some(self.arithmetic(op, left, right, ty, span))
            }
            _ => None,
        }
    }

    /// The type in which pointers to different named address spaces are compared.
    fn generic_pointer(&mut self, left: Expr<'a>, right: Expr<'a>, span: Span) -> Option<Ty<'a>> {
        let spaces = [left.ty.pointee()?.space(), right.ty.pointee()?.space()];
        if !self.unit.dialect.generic_space || spaces.contains(&Space::Constant) {
            return None;
        }
        self.warn(
            Warning::CompareDistinctPointerTypes,
            span,
            "these pointers are in different address spaces",
        );
        Some(self.pointer(Ty::void().in_space(Space::Generic)))
    }

    /// The type that two pointers, or a pointer and a null constant, both convert to.
    fn common_pointer(&mut self, left: Expr<'a>, right: Expr<'a>) -> Option<Ty<'a>> {
        for (pointer, other) in [(left, right), (right, left)] {
            if pointer.ty.pointee().is_some() && self.is_null(other) {
                return Some(pointer.ty.unqualified());
            }
        }
        let a = left.ty.pointee()?;
        let b = right.ty.pointee()?;
        let (wide, narrow) = if encloses(a.space(), b.space()) { (a, b) } else { (b, a) };
        let kind = if a.kind == b.kind { a.kind } else { Ty::void().kind };
        encloses(wide.space(), narrow.space())
            .then(|| self.pointer(Ty { kind, quals: wide.quals.merge(narrow.quals) }))
    }

    pub fn conditional(
        &mut self,
        condition: Expr<'a>,
        yes: Expr<'a>,
        no: Expr<'a>,
        span: Span,
    ) -> Result<Expr<'a>> {
        let yes = self.value(yes)?;
        let no = self.value(no)?;
        if matches!(yes.ty.kind, Kind::Block(_)) {
            return self.error(span, "'?:' cannot choose between blocks");
        }
        let (condition, ty) = if condition.ty.is_vector() {
            (condition, self.selection_type(condition, yes, no, span)?)
        } else if yes.ty.is_void() || no.ty.is_void() {
            (self.condition(condition)?, Ty::void())
        } else if yes.ty.num().is_none() && yes.ty.kind == no.ty.kind {
            (self.condition(condition)?, yes.ty.unqualified())
        } else {
            let ty = match self.common_pointer(yes, no) {
                Some(pointer) => pointer,
                None => self.common_type(yes, no, span)?,
            };
            (self.condition(condition)?, ty)
        };
        let kind =
            ExprKind::Conditional(condition, self.converted(yes, ty), self.converted(no, ty));
        Ok(self.node(kind, ty, span))
    }

    /// GNU's `first ?: second`, which evaluates `first` once.
    pub fn first_unless_zero(
        &mut self,
        first: Expr<'a>,
        second: Expr<'a>,
        span: Span,
    ) -> Result<Expr<'a>> {
        let first = self.condition(first)?;
        if first.looks_constant {
            return self.conditional(first, first, second, span);
        }
        let var = self.private_variable("", first.ty.unqualified(), 1, span);
        let kept = self.node(ExprKind::Var(var), var.ty.get(), span);
        let assignment = self.assign(kept, first, span)?;
        self.conditional(assignment, kept, second, span)
    }

    /// The type of `condition ? yes : no` where the condition is a vector.
    fn selection_type(
        &mut self,
        condition: Expr<'a>,
        yes: Expr<'a>,
        no: Expr<'a>,
        span: Span,
    ) -> Result<Ty<'a>> {
        let ty = match yes.ty.scalar().zip(no.ty.scalar()) {
            Some((a, b)) => Ty::vector(a.max(b), condition.ty.lanes()),
            None => self.common_type(yes, no, span)?,
        };
        let is_integer = condition.ty.num().is_some_and(|(num, _)| !num.is_float());
        if is_integer && ty.lanes() == condition.ty.lanes() && ty.size() == condition.ty.size() {
            return Ok(ty);
        }
        let mask = condition.ty;
        let text =
            format!("a condition of type '{mask}' cannot choose between values of type '{ty}'");
        self.error(span, text)
    }

    pub fn comma(&mut self, left: Expr<'a>, right: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let left = self.value(left)?;
        let right = self.value(right)?;
        self.shallow(self.node(ExprKind::Comma(left, right), right.ty.unqualified(), span))
    }

    pub fn assign(&mut self, target: Expr<'a>, value: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        self.assignable(target, span)?;
        self.note_modification(target);
        let value = self.implicit(value, target.ty)?;
        Ok(self.node(ExprKind::Assign(target, value), target.ty.of_value(), span))
    }

    /// `target op= operand`.
    pub fn update(
        &mut self,
        op: Tok,
        target: Expr<'a>,
        operand: Expr<'a>,
        gives_old: bool,
        span: Span,
    ) -> Result<Expr<'a>> {
        let unchanged =
            if let ExprKind::Var(var) = target.kind { Some((var, var.usage.get())) } else { None };
        self.assignable(target, span)?;
        // The new value comes from the old, so this does not count as setting the variable.
        unchanged.inspect(|(var, usage)| var.usage.set(*usage));
        self.note_modification(target);
        let ty = target.ty.unqualified();
        if operand.ty.num().is_none() {
            return self.error(span, format!("'{}=' cannot take '{}'", op.text(), operand.ty));
        }
        let value = self.binary(op, self.node(ExprKind::Old, ty, target.span), operand, span)?;
        let value = self.implicit(value, ty)?;
        Ok(self.node(ExprKind::Update { target, value, gives_old }, ty, span))
    }

    /// `++` or `--`.
    pub fn increment(
        &mut self,
        op: Tok,
        target: Expr<'a>,
        gives_old: bool,
        span: Span,
    ) -> Result<Expr<'a>> {
        if target.ty.num().is_some_and(|(num, lanes)| num.is_float() && lanes > 1) {
            let text = format!("'{}' cannot be applied to '{}'", op.text(), target.ty);
            return self.error(span, text);
        }
        let op = if op == Tok::PlusPlus { Tok::Plus } else { Tok::Minus };
        self.update(op, target, self.constant(Num::Char, 1, span), gives_old, span)
    }
}
