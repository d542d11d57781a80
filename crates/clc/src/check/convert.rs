//! Implicit conversions, casts and vector literals.

use super::Checker;
use crate::ast::{Expr, ExprKind, Initializer, Part, Usage};
use crate::diagnostics::Result;
use crate::source::Span;
use crate::token::Tok;
use crate::types::{Kind, Record, Ty};
use cruller_front::{Base, Num};
use cruller_ir::Space;
use smallvec::SmallVec;

/// Whether a pointer into `from` converts to one into `to` without a cast.
pub(super) fn encloses(to: Space, from: Space) -> bool {
    to == from || (to == Space::Generic && from != Space::Constant)
}

impl<'a> Checker<'_, 'a> {
    /// An expression as a value: an array becomes a pointer to its first element.
    pub fn value(&mut self, expr: Expr<'a>) -> Result<Expr<'a>> {
        match expr.ty.kind {
            Kind::Base(Base::Num(Num::Half, _)) => self.available(expr.ty, expr.span).map(|_| expr),
            Kind::Base(_) | Kind::Pointer(_) | Kind::Pipe(_) | Kind::Block(_) => Ok(expr),
            Kind::Array(array) => {
                self.may_change(expr);
                let element = Ty { kind: array.element, quals: expr.ty.quals.inherited() };
                let pointer = self.pointer(element.in_space(element.space()));
                Ok(self.node(ExprKind::AddressOf(expr), pointer, expr.span))
            }
            Kind::Function(_) => self.error(expr.span, "a function can only be called"),
            Kind::Record(_) if expr.ty.is_complete() => Ok(expr),
            Kind::Record(_) => {
                self.error(expr.span, format!("the type '{}' is incomplete", expr.ty))
            }
        }
    }

    /// Converts a value to a type that it is known to convert to.
    pub fn converted(&self, expr: Expr<'a>, to: Ty<'a>) -> Expr<'a> {
        if expr.ty.kind == to.kind { expr } else { self.conversion(expr, to, expr.span) }
    }

    /// Like [`Checker::converted`], but never gives an lvalue.
    pub(super) fn conversion(&self, expr: Expr<'a>, to: Ty<'a>, span: Span) -> Expr<'a> {
        let kind = if let ExprKind::Const(bits) = expr.kind
            && let (Some(from), Some((num, _))) = (expr.ty.integer(), to.num())
            && !num.is_float()
            && num != Num::Bool
            && let Ok(bits) = u64::try_from(num.bits(from.value(bits)))
        {
            ExprKind::Const(bits)
        } else {
            ExprKind::Convert(expr)
        };
        self.node(kind, to.of_value(), span)
    }

    /// Whether it is a null pointer constant.
    pub(super) fn is_null(&mut self, expr: Expr<'a>) -> bool {
        match (expr.kind, expr.ty.pointee()) {
            (ExprKind::Convert(inner), Some(pointee)) => {
                pointee.is_void() && inner.ty.integer().is_some() && self.is_null(inner)
            }
            _ => {
                expr.ty.integer().is_some() && expr.looks_constant && self.evaluate(expr) == Some(0)
            }
        }
    }

    /// Converts as assignment does.
    pub fn implicit(&mut self, expr: Expr<'a>, to: Ty<'a>) -> Result<Expr<'a>> {
        let expr = self.value(expr)?;
        let from = expr.ty;
        let allowed = match (from.kind, to.kind) {
            (from, to) if from == to => return Ok(expr),
            (Kind::Base(Base::Num(Num::Bool, _)), Kind::Base(Base::Num(_, 2..))) => {
                // In a vector, true is -1.
                let negated = self.unary(Tok::Minus, expr, expr.span)?;
                return Ok(self.converted(negated, to));
            }
            (Kind::Base(Base::Num(_, 1)), Kind::Base(Base::Num(..))) => {
                self.warn_of_number_conversion(expr, to);
                true
            }
            (Kind::Pointer(_), Kind::Base(Base::Num(Num::Bool, _))) => true,
            (_, Kind::Base(Base::Sampler)) => from.integer().is_some(),
            (_, Kind::Pointer(_) | Kind::Base(Base::Event)) if self.is_null(expr) => true,
            _ if to.is_id() => self.is_null(expr),
            (Kind::Pointer(source), Kind::Pointer(target)) => {
                if !encloses(target.space(), source.space()) {
                    let text = format!("converting '{from}' to '{to}' changes the address space");
                    return self.error(expr.span, text);
                }
                self.warn_of_pointer_conversion(expr, to, *source, *target);
                true
            }
            _ => false,
        };
        if allowed {
            Ok(self.converted(expr, to))
        } else {
            self.error(expr.span, format!("cannot convert '{from}' to '{to}'"))
        }
    }

    /// Converts as initialisation does, which can also set an atomic variable.
    pub fn initial(&mut self, expr: Expr<'a>, to: Ty<'a>) -> Result<Expr<'a>> {
        match to.base() {
            Some(Base::Atomic(num)) => self.implicit(expr, num.into()),
            _ => self.implicit(expr, to),
        }
    }

    /// A value that is compared with zero to choose a path.
    pub fn condition(&mut self, expr: Expr<'a>) -> Result<Expr<'a>> {
        let expr = self.value(expr)?;
        if expr.ty.scalar().is_some() || expr.ty.pointee().is_some() {
            return Ok(expr);
        }
        self.error(expr.span, format!("a condition must be a scalar, not '{}'", expr.ty))
    }

    pub fn cast(&mut self, to: Ty<'a>, expr: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let expr = self.value(expr)?;
        let from = expr.ty;
        let is_library = self.unit.dialect.is_library;
        self.available(to, span)?;
        if let (ExprKind::Var(var), true) = (expr.kind, to.is_void()) {
            // This is how programs say that they mean not to use a variable.
            var.usage.set(Usage { is_set: true, ..var.usage.get() });
        }
        if let Kind::Record(Record { is_union: true, layout, .. }) = to.kind
            && layout
                .get()
                .is_some_and(|layout| layout.fields.iter().any(|field| field.ty.kind == from.kind))
        {
            let parts = self.keep_all(&[Part { offset: 0, size: from.size(), value: expr }]);
            return self.compound_literal(to, Initializer { parts, is_partial: true }, span);
        }
        let is_address = |ty: Ty| ty.ir().0.is_ptr() && !ty.is_aggregate();
        let allowed = match (from.kind, to.kind) {
            _ if from.kind == to.kind || to.is_void() => true,
            (Kind::Base(Base::Num(Num::Bool, _)), Kind::Base(Base::Num(_, 2..))) => {
                return self.implicit(expr, to);
            }
            (Kind::Base(Base::Num(_, 1)), Kind::Base(Base::Num(..))) => true,
            (Kind::Pointer(source), Kind::Pointer(target)) => {
                let a = source.space();
                let b = target.space();
                if !(encloses(a, b) || encloses(b, a) || is_library || self.is_null(expr)) {
                    let text = format!("casting '{from}' to '{to}' changes the address space");
                    return self.error(span, text);
                }
                true
            }
            (Kind::Pointer(_), Kind::Base(Base::Num(num, 1)))
            | (Kind::Base(Base::Num(num, 1)), Kind::Pointer(_)) => !num.is_float(),
            (_, Kind::Base(Base::Sampler)) => from.integer().is_some(),
            (_, Kind::Base(Base::Event)) if self.is_null(expr) => true,
            (Kind::Base(Base::Sampler), _) => is_library && to.integer().is_some(),
            _ if to.is_id() => self.is_null(expr),
            (_, Kind::Function(_)) => false,
            _ => is_library && is_address(from) && is_address(to),
        };
        if allowed {
            Ok(self.conversion(expr, to, span))
        } else {
            self.error(span, format!("cannot cast '{from}' to '{to}'"))
        }
    }

    /// `as_T`.
    pub fn reinterpret(&mut self, to: Ty<'a>, expr: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let expr = self.value(expr)?;
        let has_bits = |ty: Ty| {
            matches!(ty.kind, Kind::Base(Base::Num(..) | Base::Opaque(_)) | Kind::Pointer(_))
        };
        if !has_bits(to) || !has_bits(expr.ty) || to.size() != expr.ty.size() {
            let text = format!("cannot read '{}' as '{to}', whose size differs", expr.ty);
            return self.error(span, text);
        }
        Ok(self.node(ExprKind::Reinterpret(expr), to.unqualified(), span))
    }

    /// A vector made of scalars and shorter vectors. `{}` and `{ 0 }` are all zero.
    pub fn vector_literal(
        &mut self,
        ty: Ty<'a>,
        parts: &[Expr<'a>],
        in_braces: bool,
        span: Span,
    ) -> Result<Expr<'a>> {
        let (num, lanes) = ty.num().expect("a vector literal has a vector type");
        match (parts, in_braces) {
            ([only], false) => return self.cast(ty, only, span),
            ([] | [_], true) if parts.iter().all(|part| self.is_null(part)) => {
                return Ok(self.node(ExprKind::Const(0), ty.unqualified(), span));
            }
            _ => {}
        }
        let mut components = SmallVec::<[Expr; 16]>::new();
        let mut count = 0;
        for &part in parts {
            count += usize::from(part.ty.lanes());
            components.push(self.implicit(part, Ty::vector(num, part.ty.lanes()))?);
        }
        if count != usize::from(lanes) {
            let text = format!("'{ty}' has {lanes} components, but {count} are given");
            return self.error(span, text);
        }
        Ok(self.node(ExprKind::Vector(self.keep_all(&components)), ty.unqualified(), span))
    }
}

/// Whether pointers to these convert to each other without a warning.
pub(super) fn are_alike<'a>(a: Ty<'a>, b: Ty<'a>) -> bool {
    match (a.kind, b.kind) {
        (Kind::Base(Base::Void), _) | (_, Kind::Base(Base::Void)) => true,
        (Kind::Pointer(a), Kind::Pointer(b)) => are_alike(*a, *b),
        (Kind::Array(a), Kind::Array(b)) if a.length.and(b.length).is_none() => {
            a.element == b.element
        }
        _ => {
            a.kind == b.kind
                || a.integer().zip(b.integer()).is_some_and(|(a, b)| a.size() == b.size())
        }
    }
}
