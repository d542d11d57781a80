//! Expressions.

use super::Parser;
use crate::ast::Expr;
use crate::check::Form;
use crate::diagnostics::Result;
use crate::names::Keyword;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::types::{Array, Kind, Ty};
use crate::warning::Warning;
use crate::{limits, literal};
use cruller_front::Num;
use smallvec::SmallVec;
use std::ops::RangeInclusive;

impl<'a> Parser<'_, '_, 'a> {
    pub(super) fn expression(&mut self) -> Result<Expr<'a>> {
        let mut left = self.assignment()?;
        while self.is(Tok::Comma) {
            let comma @ Token { span, .. } = self.next();
            if !comma.is_expanded() {
                self.check.warn_if_unused(left);
            }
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
            parser.check.warn_of_assignment(kind, target, value, span);
            match kind.assigning() {
                Some(op) => parser.check.update(op, target, value, false, span),
                None => parser.check.assign(target, value, span),
            }
        })
    }

    /// Reads an expression that is part of no other.
    pub(super) fn sequenced(
        &mut self,
        parse: fn(&mut Self) -> Result<Expr<'a>>,
    ) -> Result<Expr<'a>> {
        let before = self.check.watch.modifications;
        let expr = parse(self)?;
        self.check.warn_if_unsequenced(expr, self.check.watch.modifications - before);
        Ok(expr)
    }

    /// Reads an operand that is evaluated at most if `may_run`.
    pub(super) fn operand<T>(
        &mut self,
        may_run: bool,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.check.watch.is_dead;
        self.check.watch.is_dead |= !may_run;
        let result = parse(self);
        self.check.watch.is_dead = outer;
        result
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
        let truth = self.check.known_truth(condition);
        let second = |parser: &mut Self| {
            parser.operand(truth != Some(true), |parser| parser.nested(Self::conditional))
        };
        if self.eat(Tok::Colon) {
            let second = second(self)?;
            return self.check.first_unless_zero(condition, second, span);
        }
        self.check.warn_of_choice(condition, span);
        let yes = self.operand(truth != Some(false), Self::expression)?;
        self.expect(Tok::Colon)?;
        let no = second(self)?;
        self.check.conditional(condition, yes, no, span)
    }

    /// Reads operands joined by operators of at least this precedence.
    fn binary(&mut self, least: u8) -> Result<Expr<'a>> {
        let mut left = self.unary()?;
        while self.peek().kind.precedence() >= least {
            let operator = self.next();
            let is_decided = matches!(operator.kind, Tok::AmpAmp | Tok::PipePipe)
                && self.check.known_truth(left) == Some(operator.kind == Tok::PipePipe);
            let right =
                self.operand(!is_decided, |parser| parser.binary(operator.kind.precedence() + 1))?;
            self.check.warn_of_binary(operator, left, right);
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
                let outer = self.check.watch.is_under_address;
                self.check.watch.is_under_address |= kind == Amp;
                let operand = self.nested(Self::unary);
                self.check.watch.is_under_address = outer;
                let operand = operand?;
                match kind {
                    Star => {
                        self.check.warn_if_null(operand, span);
                        self.check.dereference(operand, span)
                    }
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
            return self.check.cast(ty, operand, span).map(|cast| self.check.opaque(cast));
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

    pub(super) fn postfix(&mut self, mut expr: Expr<'a>) -> Result<Expr<'a>> {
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
                    self.check.warn_of_index(expr, index);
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
            (Tok::Ident, None) if self.peek_at(1).kind == Tok::Char && self.text(token) == "L" => {
                self.next();
                let name = self.next().name;
                let value = literal::wide_character(self.check.unit.names.bytes(name));
                let value = value.or_else(|text| self.error(span, text))?;
                Ok(self.check.constant(Num::Int, value as u64, span))
            }
            (Tok::Ident, None) => self.identifier(),
            (Tok::Ident, Some(keyword)) => self.nested(|parser| parser.keyword_expression(keyword)),
            (Tok::Caret, _) => self.nested(Self::block_literal),
            (Tok::Number, _) => {
                self.next();
                self.check.number(token)
            }
            (Tok::Char, _) => {
                self.next();
                let value = literal::character(self.check.unit.names.bytes(token.name));
                let value = value.or_else(|text| self.error(span, text))?;
                if i8::try_from(value).is_err() {
                    self.check.warn(
                        Warning::Multichar,
                        span,
                        "this character literal has several characters",
                    );
                }
                Ok(self.check.constant(Num::Int, value as u64, span))
            }
            (Tok::String, _) => {
                let bytes = self.string_bytes()?;
                self.check.string(bytes, span)
            }
            (Tok::LParen, _) if self.peek_at(1).kind == Tok::LBrace => {
                self.parenthesized(Self::statement_expression)
            }
            (Tok::LParen, _) => {
                self.parenthesized(Self::expression).map(|inner| self.check.parenthesized(inner))
            }
            _ => self.expected("an expression"),
        }
    }

    fn identifier(&mut self) -> Result<Expr<'a>> {
        let is_enclosed =
            self.previous().kind == Tok::LParen && self.peek_at(1).kind == Tok::RParen;
        let token = self.next();
        match Form::named(self.check.unit.names.bytes(token.name)) {
            Some(form) => self.nested(|parser| parser.special_form(form, token.span)),
            None => {
                self.check.identifier(token, self.peek_at(is_enclosed.into()).kind == Tok::LParen)
            }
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
        if ![
            True,
            False,
            Extension,
            GenericSelection,
            Sizeof,
            Alignof,
            Countof,
            VecStep,
            Real,
            Imaginary,
        ]
        .contains(&keyword)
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
            Real | Imaginary => {
                let operand = self.unary()?;
                return match operand.ty.scalar() {
                    Some(_) if keyword == Real => Ok(operand),
                    Some(num) => self.check.comma(operand, self.check.constant(num, 0, span), span),
                    None => {
                        self.error(span, format!("expected a number, but this is '{}'", operand.ty))
                    }
                };
            }
            _ => self.type_operand(token, keyword == Sizeof)?,
        };
        let has_size = ty.is_complete() || ty.is_void();
        match keyword {
            Sizeof if has_size => Ok(self.check.constant(Num::ULong, ty.size(), span)),
            Alignof if has_size => Ok(self.check.constant(Num::ULong, ty.align(), span)),
            Countof if let Kind::Array(&Array { length: Some(length), .. }) = ty.kind => {
                Ok(self.check.constant(Num::ULong, length, span))
            }
            VecStep if ty.num().is_some() => {
                Ok(self.check.constant(Num::Int, ty.lanes().next_power_of_two().into(), span))
            }
            _ => self.error(span, format!("'{}' cannot be applied to '{ty}'", self.text(token))),
        }
    }

    /// Reads a type in parentheses, or an expression that is not evaluated, and gives the type.
    fn type_operand(&mut self, keyword: Token, is_sizeof: bool) -> Result<Ty<'a>> {
        if !self.opens_type() {
            let operand = self.operand(false, Self::unary)?;
            if is_sizeof {
                self.check.warn_of_sizeof(operand, keyword);
            }
            return Ok(operand.ty);
        }
        let span = self.peek().span;
        let ty = self.parenthesized(Self::type_name)?;
        let is_literal = self.is(Tok::LBrace) || self.is(Tok::LParen);
        Ok(if is_literal { self.operand(false, |parser| parser.cast(ty, span))?.ty } else { ty })
    }

    /// Reads the operand of `__typeof__`, which always has parentheses.
    pub(super) fn typeof_operand(&mut self) -> Result<Ty<'a>> {
        self.parenthesized(Self::type_or_expression)
    }

    pub(super) fn type_or_expression(&mut self) -> Result<Ty<'a>> {
        if self.starts_type(self.peek()) {
            self.type_name()
        } else {
            Ok(self.operand(false, Self::expression)?.ty)
        }
    }

    fn generic_selection(&mut self, span: Span) -> Result<Expr<'a>> {
        let ty = if self.starts_type(self.peek()) {
            self.type_name()?
        } else {
            let controlling = self.operand(false, Self::assignment)?;
            self.check.value(controlling)?.ty.unqualified()
        };
        let mut chosen = None;
        let mut default = None;
        while self.eat(Tok::Comma) {
            let case =
                if self.eat_keyword(Keyword::Default) { None } else { Some(self.type_name()?) };
            self.expect(Tok::Colon)?;
            let value = self.operand(case == Some(ty), Self::assignment)?;
            let value = Some(self.check.parenthesized(value));
            match case {
                None => default = value,
                Some(case) if case == ty => chosen = value,
                Some(_) => {}
            }
        }
        chosen.or(default).ok_or_else(|| {
            self.check.report(span, format!("no case of this '_Generic' fits '{ty}'"))
        })
    }
}
