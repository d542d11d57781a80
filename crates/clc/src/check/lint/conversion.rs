//! Implicit conversions that lose something.

use crate::ast::{Expr, ExprKind};
use crate::check::Checker;
use crate::check::convert::are_alike;
use crate::token::Tok;
use crate::types::Ty;
use crate::warning::Warning;
use cruller_front::Num;

/// The value of a floating-point literal, which may be negated.
fn float_literal(expr: Expr) -> Option<f64> {
    match (expr.kind, expr.ty.scalar()?) {
        _ if expr.is_opaque || expr.span.spelled == 0 => None,
        (ExprKind::Const(bits), Num::Float) => Some(f32::from_bits(bits as u32).into()),
        (ExprKind::Const(bits), Num::Double) => Some(f64::from_bits(bits)),
        (ExprKind::Unary(Tok::Minus, operand), _) if operand.depth == 1 => {
            Some(-float_literal(operand)?)
        }
        _ => None,
    }
}

impl<'a> Checker<'_, 'a> {
    pub(in crate::check) fn warn_of_number_conversion(&mut self, expr: Expr<'a>, to: Ty<'a>) {
        let Some(target) = to.integer().filter(|_| expr.looks_constant) else { return };
        if let Some(value) = float_literal(expr) {
            let fits = if target == Num::Bool {
                value == 0.0 || value == 1.0
            } else {
                target.holds(value as i128)
            };
            if value.fract() != 0.0 || !fits {
                let text = format!("converting this '{}' to '{to}' changes its value", expr.ty);
                self.warn_if_live(Warning::LiteralConversion, expr.span, text);
            }
        } else if target != Num::Bool
            && target.size() < expr.ty.size()
            && expr.span.spelled != 0
            && let Some(value) = self.small_constant(expr)
            && !target.holds(value)
            && !self.is_bit_pattern(expr, value, target)
        {
            let kept = target.value(value as u128);
            let text = format!("converting to '{to}' changes {value} to {kept}");
            self.warn_if_live(Warning::ConstantConversion, expr.span, text);
        }
    }

    /// Whether a constant is likely to be meant as the bits of `target`, as -1 and 0xff are.
    fn is_bit_pattern(&self, expr: Expr<'a>, value: i128, target: Num) -> bool {
        let is_plain_decimal = || {
            matches!(expr.kind, ExprKind::Const(_))
                && expr.ty.scalar().is_some_and(Num::is_signed)
                && !(expr.is_opaque || expr.span.is_from_macro() || self.watch.is_in_braces)
                && matches!(self.unit.sources.text_from(expr.span.at), [b'1'..=b'9', ..])
        };
        Num::int(target.size(), !target.is_signed()).holds(value) && !is_plain_decimal()
    }

    pub(in crate::check) fn warn_of_pointer_conversion(
        &mut self,
        expr: Expr<'a>,
        to: Ty<'a>,
        source: Ty<'a>,
        target: Ty<'a>,
    ) {
        let from = expr.ty;
        let drops = |qualifier| format!("converting '{from}' to '{to}' drops '{qualifier}'");
        let (warning, text) = if !are_alike(source, target) {
            (
                Warning::IncompatiblePointerTypes,
                format!("converting '{from}' to the incompatible type '{to}'"),
            )
        } else if source.quals.is_const && !target.quals.is_const {
            (Warning::DiscardsQualifiers, drops("const"))
        } else if source.quals.is_volatile && !target.quals.is_volatile {
            (Warning::DiscardsQualifiers, drops("volatile"))
        } else if source.integer().zip(target.integer()).is_some_and(|(a, b)| a != b) {
            (Warning::PointerSign, format!("converting '{from}' to '{to}' changes the sign"))
        } else {
            return;
        };
        self.warn(warning, expr.span, text);
    }
}
