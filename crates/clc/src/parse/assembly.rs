//! GNU's `asm` statement. Only the link for a device knows whether it can run.

use super::Parser;
use crate::ast::{Asm, AsmOperand, Stmt};
use crate::check::Binding;
use crate::diagnostics::Result;
use crate::names::{Keyword, Name};
use crate::source::Span;
use crate::token::Tok;

/// An operand as it is written.
struct Written<'a> {
    name: Name,
    operand: AsmOperand<'a>,
    /// The value of one that is to stand in the text itself.
    immediate: Option<i128>,
}

impl<'a> Parser<'_, '_, 'a> {
    /// Plain `asm` is a name like any other, unless it is used as the keyword.
    pub(super) fn starts_assembly(&mut self) -> bool {
        let token = self.peek();
        self.keyword() == Some(Keyword::Asm)
            || (self.text(token) == "asm" && matches!(self.check.lookup(token.name), Binding::None))
    }

    pub(super) fn assembly(&mut self) -> Result<Stmt<'a>> {
        let span = self.next().span;
        let mut is_volatile = false;
        while !self.is(Tok::LParen) {
            match self.keyword() {
                Some(Keyword::Volatile) => is_volatile = true,
                Some(Keyword::Inline) => {}
                _ => return self.expected("'('"),
            }
            self.next();
        }
        self.next();
        let text = self.string_text()?;
        let has_operands = self.is(Tok::Colon);
        let mut written = self.assembly_operands(true)?;
        let output_count = written.len();
        written.extend(self.assembly_operands(false)?);
        if self.eat(Tok::Colon) {
            while self.is(Tok::String) {
                is_volatile |= self.string_text()? == "memory";
                self.eat(Tok::Comma);
            }
        }
        self.expect(Tok::RParen)?;
        self.expect(Tok::Semi)?;
        let template = match has_operands {
            true => self.template(text, &written, span)?,
            false => text.replace('$', "$$"),
        };
        written.retain(|operand| operand.immediate.is_none());
        let operands: Vec<_> = written.iter().map(|written| written.operand).collect();
        let (outputs, inputs) = self.check.keep_all(&operands).split_at(output_count);
        let is_untied =
            |input: &AsmOperand| input.tie().is_some_and(|index| index >= outputs.len());
        if inputs.iter().any(is_untied) {
            return self.error(span, "a constraint names an output that does not exist");
        }
        let template = self.check.unit.arena.alloc_str(&template);
        let has_effects = is_volatile || outputs.is_empty();
        Ok(Stmt::Asm(self.check.keep(Asm { template, outputs, inputs, has_effects, span })))
    }

    fn string_text(&mut self) -> Result<&'a str> {
        let bytes = self.string_bytes()?;
        Ok(self.check.unit.arena.alloc_str(&String::from_utf8_lossy(&bytes)))
    }

    fn assembly_operands(&mut self, are_outputs: bool) -> Result<Vec<Written<'a>>> {
        let mut operands = Vec::new();
        let mut has_more = self.eat(Tok::Colon) && !self.is(Tok::Colon) && !self.is(Tok::RParen);
        while has_more {
            let mut name = Name::NONE;
            if self.eat(Tok::LBracket) {
                name = self.name()?.name;
                self.expect(Tok::RBracket)?;
            }
            let span = self.peek().span;
            let constraint = self.string_text()?;
            let value = self.parenthesized(Self::full_expression)?;
            if constraint.starts_with(['=', '+']) != are_outputs || constraint.contains([' ', ','])
            {
                return self
                    .error(span, format!("the constraint '{constraint}' cannot stand here"));
            }
            if value.ty.is_aggregate()
                || value.ty.is_void()
                || (value.ty.ir().1 > 1 && constraint.ends_with(['h', 'r', 'l', 'f', 'd']))
            {
                return self.error(span, format!("an operand cannot have the type '{}'", value.ty));
            }
            if are_outputs {
                self.check.assignable(value, span)?;
            }
            let is_immediate = matches!(constraint, "n" | "i");
            let immediate = is_immediate.then(|| self.check.integer_constant(value)).transpose()?;
            operands.push(Written { name, operand: AsmOperand { constraint, value }, immediate });
            has_more = self.eat(Tok::Comma);
        }
        Ok(operands)
    }

    /// Turns `%0` and `%[name]` into `$0`. Any other `%` begins the name of a register.
    fn template(&mut self, text: &str, operands: &[Written], span: Span) -> Result<String> {
        let mut result = String::new();
        let escaped = text.replace('$', "$$");
        let mut rest = &escaped[..];
        while let Some((before, after)) = rest.split_once('%') {
            result += before;
            let digits = after.len() - after.trim_start_matches(|c: char| c.is_ascii_digit()).len();
            let index = match after.strip_prefix('[').and_then(|name| name.split_once(']')) {
                Some((name, after)) => {
                    rest = after;
                    operands.iter().position(|own| self.check.unit.names.text(own.name) == name)
                }
                None if digits > 0 => {
                    rest = &after[digits..];
                    after[..digits].parse().ok()
                }
                None => {
                    result.push('%');
                    rest = after.strip_prefix('%').unwrap_or(after);
                    continue;
                }
            };
            let Some(index) = index.filter(|&index| index < operands.len()) else {
                return self.error(span, "the text names an operand that does not exist");
            };
            let place = operands[..index].iter().filter(|own| own.immediate.is_none()).count();
            result += &operands[index].immediate.map_or(format!("${{{place}}}"), |n| n.to_string());
        }
        Ok(result + rest)
    }
}
