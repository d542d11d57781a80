//! Clang's built-in functions that take a type, or that do not evaluate all of their arguments.

use super::Parser;
use crate::ast::{Expr, ExprKind};
use crate::check::Form;
use crate::diagnostics::Result;
use crate::source::Span;
use crate::token::Tok;
use crate::types::Ty;
use cruller_front::Num;
use cruller_ir::Space;

impl<'a> Parser<'_, '_, 'a> {
    /// Reads what follows the name.
    pub(super) fn special_form(&mut self, form: Form, span: Span) -> Result<Expr<'a>> {
        let expr = self.parenthesized(|parser| match form {
            Form::AsType => {
                let (value, ty) = parser.pair(Self::assignment, Self::type_name)?;
                parser.check.reinterpret(ty, value, span)
            }
            Form::ConvertVector => {
                let (value, ty) = parser.pair(Self::assignment, Self::type_name)?;
                parser.check.convert_vector(ty, value, span)
            }
            Form::BitCast => {
                let (ty, value) = parser.pair(Self::type_name, Self::assignment)?;
                parser.check.bit_cast(ty, value, span)
            }
            Form::TypesCompatible => {
                let (a, b) = parser.pair(Self::type_name, Self::type_name)?;
                Ok(parser.check.constant(Num::Int, are_compatible(a, b).into(), span))
            }
            Form::VectorElements => {
                let ty = parser.type_or_expression()?;
                match ty.lanes() {
                    1 => parser.error(span, format!("expected a vector, but this is '{ty}'")),
                    lanes => Ok(parser.check.constant(Num::ULong, lanes.into(), span)),
                }
            }
            Form::Choose => parser.choice(),
            Form::OffsetOf => parser.offsetof(span),
        })?;
        Ok(self.check.opaque(expr))
    }

    fn pair<A, B>(
        &mut self,
        first: fn(&mut Self) -> Result<A>,
        second: fn(&mut Self) -> Result<B>,
    ) -> Result<(A, B)> {
        let first = first(self)?;
        self.expect(Tok::Comma)?;
        Ok((first, second(self)?))
    }

    fn choice(&mut self) -> Result<Expr<'a>> {
        let takes_first = self.integer_constant()? != 0;
        self.expect(Tok::Comma)?;
        let first = self.operand(takes_first, Self::assignment)?;
        self.expect(Tok::Comma)?;
        let second = self.operand(!takes_first, Self::assignment)?;
        Ok(if takes_first { first } else { second })
    }

    /// The offset is the address of the member in an object at address zero.
    fn offsetof(&mut self, span: Span) -> Result<Expr<'a>> {
        let ty = self.type_name()?.in_space(Space::Private);
        self.expect(Tok::Comma)?;
        let null = self.check.node(ExprKind::Const(0), self.check.pointer(ty), span);
        let object = self.check.dereference(null, span)?;
        let name = self.name()?;
        let member = self.check.member(object, name.name, name.span)?;
        let member = self.operand(false, |parser| parser.postfix(member))?;
        let address = self.check.address_of(member, span)?;
        Ok(self.check.converted(address, Num::ULong.into()))
    }
}

/// An array of unknown length is compatible with any of the same elements.
fn are_compatible<'a>(a: Ty<'a>, b: Ty<'a>) -> bool {
    match a.element().zip(b.element()) {
        Some((x, y)) if !(a.is_complete() && b.is_complete()) => x.kind == y.kind,
        _ => a.kind == b.kind,
    }
}
