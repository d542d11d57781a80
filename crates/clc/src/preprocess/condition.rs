//! Evaluates the expression of an `#if`, in 64-bit integers.

use super::define::Special;
use super::{Preprocessor, predefined};
use crate::attribute_names::{is_known_attribute, is_known_vendor, standard_since};
use crate::diagnostics::Result;
use crate::literal::{self, Number};
use crate::names::Name;
use crate::source::Span;
use crate::token::{Tok, Token};
use cruller_front::Num;
use cruller_ir::{BinaryOp, Type, fold};

#[derive(Clone, Copy)]
struct Integer {
    bits: u64,
    signed: bool,
}

impl From<bool> for Integer {
    fn from(truth: bool) -> Integer {
        Integer { bits: truth.into(), signed: true }
    }
}

/// The tokens left to read, and the place to blame if there are none.
struct Rest<'t>(&'t [Token], Span);

impl Rest<'_> {
    fn peek(&self) -> Token {
        self.0.first().copied().unwrap_or(Token::new(Tok::End, Name::NONE, self.1))
    }

    fn next(&mut self) -> Token {
        let token = self.peek();
        self.0.split_off_first();
        token
    }
}

impl Preprocessor<'_, '_> {
    /// Evaluates tokens whose macros have been expanded.
    pub(super) fn evaluate(&mut self, tokens: &[Token], span: Span) -> Result<bool> {
        Ok(self.evaluate_integer(tokens, span)? != 0)
    }

    pub(super) fn evaluate_integer(&mut self, tokens: &[Token], span: Span) -> Result<u64> {
        let mut rest = Rest(tokens, span);
        let value = self.conditional(&mut rest, true)?;
        self.expect(&mut rest, Tok::End)?;
        Ok(value.bits)
    }

    fn expect(&mut self, rest: &mut Rest, kind: Tok) -> Result {
        let token = rest.next();
        if token.kind == kind { Ok(()) } else { self.unexpected(token) }
    }

    fn unexpected<T>(&mut self, token: Token) -> Result<T> {
        if token.kind == Tok::End {
            return self.error(token.span, "this preprocessor expression is incomplete");
        }
        let found = self.unit.names.describe(token);
        self.error(token.span, format!("unexpected {found} in a preprocessor expression"))
    }

    /// `live` is false in an operand that is not evaluated, where division by zero is allowed.
    fn conditional(&mut self, rest: &mut Rest, live: bool) -> Result<Integer> {
        self.nested(rest.peek().span, |this| {
            let condition = this.binary(rest, 1, live)?;
            if rest.peek().kind != Tok::Question {
                return Ok(condition);
            }
            rest.next();
            let chosen = condition.bits != 0;
            let yes = this.conditional(rest, live && chosen)?;
            this.expect(rest, Tok::Colon)?;
            let no = this.conditional(rest, live && !chosen)?;
            Ok(Integer {
                bits: if chosen { yes.bits } else { no.bits },
                signed: yes.signed && no.signed,
            })
        })
    }

    fn binary(&mut self, rest: &mut Rest, least: u8, live: bool) -> Result<Integer> {
        let mut left = self.unary(rest, live)?;
        while rest.peek().kind.precedence() >= least {
            let operator = rest.next();
            let decided = match operator.kind {
                Tok::AmpAmp => left.bits == 0,
                Tok::PipePipe => left.bits != 0,
                _ => false,
            };
            let right = self.binary(rest, operator.kind.precedence() + 1, live && !decided)?;
            if live && right.bits == 0 && matches!(operator.kind, Tok::Slash | Tok::Percent) {
                return self.error(operator.span, "division by zero in a preprocessor expression");
            }
            left = apply(operator.kind, left, right);
        }
        Ok(left)
    }

    fn unary(&mut self, rest: &mut Rest, live: bool) -> Result<Integer> {
        let token = rest.next();
        let text = self.spelling(token);
        match token.kind {
            Tok::Ident => Ok((text == b"true").into()),
            Tok::Number => {
                match literal::number(text).or_else(|text| self.error(token.span, text))? {
                    Number::Int(_, bits) => {
                        let has_suffix = text.iter().any(|byte| matches!(byte, b'u' | b'U'));
                        Ok(Integer { bits, signed: !has_suffix && Num::Long.holds(bits.into()) })
                    }
                    Number::Float(..) => self.unexpected(token),
                }
            }
            Tok::Char => {
                let value =
                    literal::character(text).or_else(|text| self.error(token.span, text))?;
                Ok(Integer { bits: i64::from(value) as u64, signed: true })
            }
            Tok::LParen => {
                let value = self.conditional(rest, live)?;
                self.expect(rest, Tok::RParen).map(|()| value)
            }
            Tok::Plus | Tok::Minus | Tok::Tilde | Tok::Bang => {
                let value = self.nested(token.span, |this| this.unary(rest, live))?;
                Ok(match token.kind {
                    Tok::Minus => Integer { bits: value.bits.wrapping_neg(), ..value },
                    Tok::Tilde => Integer { bits: !value.bits, ..value },
                    Tok::Bang => (value.bits == 0).into(),
                    _ => value,
                })
            }
            _ => self.unexpected(token),
        }
    }

    /// Reads the operand of `defined` or of a `__has_` operator, and gives its value.
    pub(super) fn test_operator(&mut self, special: Special, operator: Token) -> Result<u32> {
        let mut operand = vec![self.unexpanded()?];
        if operand[0].kind == Tok::LParen {
            operand.clear();
            loop {
                let is_header = special == Special::HasInclude;
                match if is_header { self.expanded()? } else { self.unexpanded()? } {
                    Token { kind: Tok::RParen, .. } => break,
                    token @ Token { kind: Tok::End, .. } => return self.unexpected(token),
                    token => operand.push(token),
                }
            }
        }
        if special == Special::HasInclude {
            let (name, quoted) = self.header_name(&operand, operator.span)?;
            return Ok(self.find_header(&name, quoted).is_some().into());
        }
        match (special, &operand[..]) {
            (Special::HasWarning, &[option]) => {
                let option = self.string_value(option)?;
                return Ok(option.strip_prefix("-W").is_some_and(crate::warning::exists).into());
            }
            (Special::HasStandardAttribute, &[vendor, _, _, name]) => {
                let [vendor, name] = [vendor, name].map(|token| self.unit.names.text(token.name));
                return Ok((is_known_vendor(vendor) && is_known_attribute(name)).into());
            }
            _ => {}
        }
        let [Token { kind: Tok::Ident, name, .. }] = operand[..] else {
            let text = format!("{} needs a name", self.unit.names.describe(operator));
            return self.error(operator.span, text);
        };
        let text = self.unit.names.text(name);
        let truth = match special {
            Special::Defined => self.is_defined(name),
            Special::HasAttribute => is_known_attribute(text),
            Special::HasStandardAttribute => return Ok(standard_since(text).unwrap_or(0)),
            Special::HasBuiltin => crate::check::has_builtin(text, self.unit.input.signatures),
            Special::HasFeature | Special::HasExtension if text == "blocks" => {
                self.unit.dialect.blocks
            }
            Special::HasFeature => predefined::has_feature(text),
            Special::HasExtension => predefined::has_extension(text),
            Special::IsIdentifier => self.unit.names.keyword(name).is_none(),
            _ => false,
        };
        Ok(truth.into())
    }
}

fn apply(operator: Tok, left: Integer, right: Integer) -> Integer {
    let is_shift = matches!(operator, Tok::Shl | Tok::Shr);
    let signed = left.signed && (right.signed || is_shift);
    let num = Num::int(8, signed);
    let a = num.value(left.bits);
    let b = num.value(right.bits);
    let op: BinaryOp = match operator {
        Tok::AmpAmp => return (a != 0 && b != 0).into(),
        Tok::PipePipe => return (a != 0 || b != 0).into(),
        Tok::Lt => return (a < b).into(),
        Tok::Gt => return (a > b).into(),
        Tok::Le => return (a <= b).into(),
        Tok::Ge => return (a >= b).into(),
        Tok::EqEq => return (a == b).into(),
        Tok::Ne => return (a != b).into(),
        _ => crate::lower::arithmetic_op(operator, num),
    };
    Integer { bits: fold::binary(op, Type::I64, left.bits, right.bits), signed }
}
