//! Expressions.

use super::Parser;
use crate::ast::{Expr, ExprKind};
use crate::diagnostics::Result;
use crate::names::Keyword;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::types::Ty;
use crate::{limits, literal};
use cruller_front::Num;
use cruller_ir::Space;
use smallvec::SmallVec;
use std::ops::RangeInclusive;

impl<'a> Parser<'_, '_, 'a> {
    pub(super) fn expression(&mut self) -> Result<Expr<'a>> {
        let mut left = self.assignment()?;
        while self.is(Tok::Comma) {
            let span = self.next().span;
            let right = self.assignment()?;
            left = self.check.comma(left, right, span)?;
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Result<Expr<'a>> {
        self.nested(|parser| {
            let target = parser.conditional()?;
            let Token { kind, span, .. } = parser.peek();
            if kind != Tok::Eq && kind.assigning().is_none() {
                return parser.check.shallow(target);
            }
            parser.next();
            let value = parser.assignment()?;
            match kind.assigning() {
                Some(op) => parser.check.update(op, target, value, false, span),
                None => parser.check.assign(target, value, span),
            }
        })
    }

    pub(super) fn integer_constant(&mut self) -> Result<i128> {
        let expr = self.nested(Self::conditional)?;
        self.check.integer_constant(expr)
    }

    /// Reads an integer constant, or GNU's `first ... last`.
    pub(super) fn integer_range(&mut self) -> Result<RangeInclusive<i128>> {
        let span = self.peek().span;
        let first = self.integer_constant()?;
        let last = if self.eat(Tok::Ellipsis) { self.integer_constant()? } else { first };
        let further = last.saturating_sub(first).clamp(0, u64::MAX.into()) as u64;
        self.spend_range_values(further, span).map(|()| first..=last)
    }

    /// Counts values against the limit on ranges.
    pub(super) fn spend_range_values(&mut self, count: u64, span: Span) -> Result {
        self.range_values = self.range_values.saturating_add(count);
        let what = "the number of values in ranges";
        self.check.unit.diagnostics.within(limits::RANGE_VALUES, self.range_values, what, span)
    }

    fn conditional(&mut self) -> Result<Expr<'a>> {
        let condition = self.binary(1)?;
        if !self.is(Tok::Question) {
            return Ok(condition);
        }
        let span = self.next().span;
        if self.eat(Tok::Colon) {
            let second = self.nested(Self::conditional)?;
            return self.check.first_unless_zero(condition, second, span);
        }
        let yes = self.expression()?;
        self.expect(Tok::Colon)?;
        let no = self.nested(Self::conditional)?;
        self.check.conditional(condition, yes, no, span)
    }

    /// Reads operands joined by operators of at least this precedence.
    fn binary(&mut self, least: u8) -> Result<Expr<'a>> {
        let mut left = self.unary()?;
        while self.peek().kind.precedence() >= least {
            let operator = self.next();
            let right = self.binary(operator.kind.precedence() + 1)?;
            left = self.check.binary(operator.kind, left, right, operator.span)?;
        }
        Ok(left)
    }

    fn opens_type(&mut self) -> bool {
        self.is(Tok::LParen) && self.starts_type(self.peek_at(1))
    }

    /// Reads a cast, or an operand with its prefix and postfix operators.
    fn unary(&mut self) -> Result<Expr<'a>> {
        use Tok::*;
        let Token { kind, span, .. } = self.peek();
        match kind {
            LParen if self.opens_type() => self.nested(|parser| {
                let ty = parser.parenthesized(Self::type_name)?;
                parser.cast(ty, span)
            }),
            Plus | Minus | Tilde | Bang | Star | Amp | PlusPlus | MinusMinus => {
                self.next();
                let operand = self.nested(Self::unary)?;
                match kind {
                    Star => self.check.dereference(operand, span),
                    Amp => self.check.address_of(operand, span),
                    PlusPlus | MinusMinus => self.check.increment(kind, operand, false, span),
                    _ => self.check.unary(kind, operand, span),
                }
            }
            _ => {
                let primary = self.primary()?;
                self.postfix(primary)
            }
        }
    }

    /// Reads what follows the type in a cast, a vector literal or a compound literal.
    fn cast(&mut self, ty: Ty<'a>, span: Span) -> Result<Expr<'a>> {
        let has_parts =
            ty.is_vector() && self.is(Tok::LParen) && self.peek_at(1).kind != Tok::LBrace;
        let literal = if self.is(Tok::LBrace) {
            self.compound_literal(ty, span)?
        } else if has_parts && !self.opens_type() {
            let parts = self.arguments()?;
            self.check.vector_literal(ty, &parts, false, span)?
        } else {
            let operand = self.unary()?;
            return self.check.cast(ty, operand, span);
        };
        self.postfix(literal)
    }

    fn compound_literal(&mut self, ty: Ty<'a>, span: Span) -> Result<Expr<'a>> {
        if !ty.is_complete() && ty.element().is_none() {
            return self.error(span, format!("a literal cannot have the incomplete type '{ty}'"));
        }
        let (ty, initializer) = self.initializer(ty)?;
        self.check.compound_literal(ty, initializer, span)
    }

    fn arguments(&mut self) -> Result<SmallVec<[Expr<'a>; 8]>> {
        let mut args = SmallVec::new();
        self.expect(Tok::LParen)?;
        while !self.eat(Tok::RParen) {
            if !args.is_empty() && !self.eat(Tok::Comma) {
                return self.expected("',' or ')'");
            }
            args.push(self.assignment()?);
        }
        Ok(args)
    }

    fn postfix(&mut self, mut expr: Expr<'a>) -> Result<Expr<'a>> {
        loop {
            let Token { kind, span, .. } = self.peek();
            let next = match kind {
                Tok::LParen => {
                    let args = self.arguments()?;
                    self.check.call(expr, &args)?
                }
                Tok::LBracket => {
                    self.next();
                    let index = self.expression()?;
                    self.expect(Tok::RBracket)?;
                    self.check.subscript(expr, index, span)?
                }
                Tok::Dot | Tok::Arrow => {
                    self.next();
                    let whole =
                        if kind == Tok::Dot { expr } else { self.check.dereference(expr, span)? };
                    let name = self.name()?;
                    self.check.member(whole, name.name, name.span)?
                }
                Tok::PlusPlus | Tok::MinusMinus => {
                    self.next();
                    self.check.increment(kind, expr, true, span)?
                }
                _ => return Ok(expr),
            };
            expr = self.check.shallow(next)?;
        }
    }

    fn primary(&mut self) -> Result<Expr<'a>> {
        let token = self.peek();
        let span = token.span;
        match (token.kind, self.keyword()) {
            (Tok::Ident, None) => self.identifier(),
            (Tok::Ident, Some(keyword)) => self.nested(|parser| parser.keyword_expression(keyword)),
            (Tok::Number, _) => {
                self.next();
                self.check.number(token)
            }
            (Tok::Char, _) => {
                self.next();
                let value = literal::character(self.check.unit.names.bytes(token.name));
                let value = value.or_else(|text| self.error(span, text))?;
                Ok(self.check.constant(Num::Int, value as u64, span))
            }
            (Tok::String, _) => {
                let bytes = self.string_bytes()?;
                self.check.string(bytes, span)
            }
            (Tok::LParen, _) if self.peek_at(1).kind == Tok::LBrace => {
                self.parenthesized(Self::statement_expression)
            }
            (Tok::LParen, _) => self.parenthesized(Self::expression),
            _ => self.expected("an expression"),
        }
    }

    fn identifier(&mut self) -> Result<Expr<'a>> {
        let is_enclosed =
            self.previous().kind == Tok::LParen && self.peek_at(1).kind == Tok::RParen;
        let token = self.next();
        match self.check.unit.names.bytes(token.name) {
            b"__builtin_astype" => self.parenthesized(|parser| parser.astype(token.span)),
            b"__builtin_offsetof" => {
                self.nested(|parser| parser.parenthesized(|parser| parser.offsetof(token.span)))
            }
            _ => self.check.identifier(token, self.peek_at(is_enclosed.into()).kind == Tok::LParen),
        }
    }

    /// Reads adjacent string literals.
    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if !self.is(Tok::String) {
            return self.expected("a string");
        }
        while self.is(Tok::String) {
            let token = self.next();
            let text = self.check.unit.names.bytes(token.name);
            self.check.spend_initial_bytes(text.len() as u64, token.span)?;
            literal::unescape(text, &mut bytes).or_else(|text| self.error(token.span, text))?;
        }
        Ok(bytes)
    }

    fn keyword_expression(&mut self, keyword: Keyword) -> Result<Expr<'a>> {
        use Keyword::*;
        if ![True, False, Extension, GenericSelection, Sizeof, Alignof, VecStep].contains(&keyword)
        {
            return self.expected("an expression");
        }
        let token = self.next();
        let span = token.span;
        let ty = match keyword {
            True | False => {
                return Ok(self.check.constant(Num::Bool, (keyword == True).into(), span));
            }
            Extension => return self.unary(),
            GenericSelection => return self.parenthesized(|parser| parser.generic_selection(span)),
            _ => self.type_operand()?,
        };
        let has_size = ty.is_complete() || ty.is_void();
        match keyword {
            Sizeof if has_size => Ok(self.check.constant(Num::ULong, ty.size(), span)),
            Alignof if has_size => Ok(self.check.constant(Num::ULong, ty.align(), span)),
            VecStep if ty.num().is_some() => {
                Ok(self.check.constant(Num::Int, ty.lanes().next_power_of_two().into(), span))
            }
            _ => self.error(span, format!("'{}' cannot be applied to '{ty}'", self.text(token))),
        }
    }

    /// Reads a type in parentheses, or an expression that is not evaluated, and gives the type.
    fn type_operand(&mut self) -> Result<Ty<'a>> {
        if !self.opens_type() {
            return Ok(self.unary()?.ty);
        }
        let span = self.peek().span;
        let ty = self.parenthesized(Self::type_name)?;
        let is_literal = self.is(Tok::LBrace) || self.is(Tok::LParen);
        Ok(if is_literal { self.cast(ty, span)?.ty } else { ty })
    }

    /// Reads the operand of `__typeof__`, which always has parentheses.
    pub(super) fn typeof_operand(&mut self) -> Result<Ty<'a>> {
        let is_type = self.opens_type();
        self.parenthesized(
            |parser| if is_type { parser.type_name() } else { Ok(parser.expression()?.ty) },
        )
    }

    fn generic_selection(&mut self, span: Span) -> Result<Expr<'a>> {
        let controlling = self.assignment()?;
        let ty = self.check.value(controlling)?.ty;
        let mut chosen = None;
        let mut default = None;
        while self.eat(Tok::Comma) {
            let case =
                if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(Tok::Colon)?;
            let value = Some(self.assignment()?);
            match case {
                None => default = value,
                Some(case) if case == ty.unqualified() => chosen = value,
                Some(_) => {}
            }
        }
        chosen.or(default).ok_or_else(|| {
            self.check.report(span, format!("no case of this '_Generic' fits '{ty}'"))
        })
    }

    fn astype(&mut self, span: Span) -> Result<Expr<'a>> {
        let value = self.assignment()?;
        self.expect(Tok::Comma)?;
        let ty = self.type_name()?;
        self.check.reinterpret(ty, value, span)
    }

    /// The offset is the address of the member in an object at address zero.
    fn offsetof(&mut self, span: Span) -> Result<Expr<'a>> {
        let ty = self.type_name()?.in_space(Space::Private);
        self.expect(Tok::Comma)?;
        let null = self.check.node(ExprKind::Const(0), self.check.pointer(ty), span);
        let object = self.check.dereference(null, span)?;
        let name = self.name()?;
        let member = self.check.member(object, name.name, name.span)?;
        let member = self.postfix(member)?;
        let address = self.check.address_of(member, span)?;
        Ok(self.check.converted(address, Num::ULong.into()))
    }
}
