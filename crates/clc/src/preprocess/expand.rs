//! Expands macros.

use super::Preprocessor;
use super::define::{Definition, Macro, Piece, Role, Special};
use crate::diagnostics::Result;
use crate::lexer;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Origin, Tok, Token};
use smallvec::SmallVec;

use std::ops::Range;

/// The arguments of a macro call.
struct Arguments {
    tokens: Vec<Token>,
    ranges: SmallVec<[Argument; 8]>,
}

/// An argument's place among the tokens as it was written, and once it has been expanded.
type Argument = (Range<usize>, Option<Range<usize>>);

impl<'a> Preprocessor<'_, 'a> {
    /// The next token that is not a macro call.
    pub(super) fn expanded(&mut self) -> Result<Token> {
        loop {
            let mut token = self.unexpanded()?;
            token.spaced |= std::mem::take(&mut self.owes_space);
            if token.kind != Tok::Ident || token.origin == Origin::Frozen {
                return Ok(token);
            }
            match self.definition(token.name) {
                Definition::Macro(called) if called.is_active.get() => {
                    token.origin = Origin::Frozen
                }
                Definition::Macro(called) if self.expand(called, token)? => continue,
                Definition::Special(Special::Pragma) if self.nesting == 0 => {
                    self.nested(token.span, |this| this.pragma_operator(token))?;
                    continue;
                }
                Definition::Special(special) => {
                    let result =
                        self.nested(token.span, |this| this.expand_special(special, token))?;
                    token = Token { spaced: token.spaced, ..result };
                }
                _ => {}
            }
            return Ok(token);
        }
    }

    fn expand_special(&mut self, special: Special, token: Token) -> Result<Token> {
        let value = match special {
            Special::File | Special::FileName | Special::BaseFile => {
                let path = self.unit.sources.place(token.span.at).name;
                let name = match special {
                    Special::FileName => path.rsplit('/').next().unwrap_or(path),
                    Special::BaseFile => self.unit.input.name,
                    _ => path,
                };
                let text = format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
                return self.synthesize(Tok::String, text.as_bytes(), token.span);
            }
            Special::Line => self.unit.sources.place(token.span.at).line,
            Special::IncludeLevel => self.includers.len() as u32,
            Special::Counter => {
                self.counter += 1;
                self.counter - 1
            }
            Special::Pragma => return Ok(token),
            Special::Defined if !self.in_condition => return Ok(token),
            _ => self.test_operator(special, token)?,
        };
        self.synthesize(Tok::Number, value.to_string().as_bytes(), token.span)
    }

    /// Expands a call of a macro, unless it needs arguments and has none.
    fn expand(&mut self, called: &'a Macro<'a>, name: Token) -> Result<bool> {
        if called.arity.is_some() {
            let next = self.unexpanded()?;
            if next.kind != Tok::LParen {
                self.pending.push(next);
                return Ok(false);
            }
        }
        let mut arguments = Arguments { tokens: self.buffer(), ranges: SmallVec::new() };
        if let Some(arity) = called.arity {
            self.read_arguments(arity, called.is_variadic, name, &mut arguments)?;
        }
        let mut result = self.buffer();
        self.substitute(called, name.span, &mut arguments, &mut result)?;
        self.spend(result.len() + 1, name.span)?;
        let spaced = name.spaced || name.starts_line;
        match result.first_mut() {
            Some(first) => first.spaced = spaced,
            None => self.owes_space = spaced,
        }
        called.is_active.set(true);
        self.active.push((called, self.pending.len()));
        self.pending.extend(
            result
                .iter()
                .rev()
                .map(|&token| Token { origin: token.origin.max(Origin::Expansion), ..token }),
        );
        self.spare.extend([result, arguments.tokens]);
        Ok(true)
    }

    fn buffer(&mut self) -> Vec<Token> {
        let mut buffer = self.spare.pop().unwrap_or_default();
        buffer.clear();
        buffer
    }

    fn read_arguments(
        &mut self,
        arity: usize,
        is_variadic: bool,
        name: Token,
        arguments: &mut Arguments,
    ) -> Result {
        let Arguments { tokens, ranges } = arguments;
        let mut depth = 0usize;
        let mut start = 0;
        loop {
            let mut token = self.unexpanded()?;
            let takes_commas = is_variadic && ranges.len() + 1 == arity;
            match token.kind {
                Tok::End => {
                    let called = self.unit.names.describe(name);
                    let text = format!("this call of macro {called} is not closed");
                    return Err(self.unit.diagnostics.fatal(name.span, text));
                }
                Tok::RParen if depth == 0 => break,
                Tok::Comma if depth == 0 && !takes_commas => {
                    ranges.push((start..tokens.len(), None));
                    start = tokens.len();
                    continue;
                }
                Tok::LParen => depth += 1,
                Tok::RParen => depth -= 1,
                Tok::Ident => {
                    let definition = self.macros.get(token.name);
                    if matches!(definition, Definition::Macro(m) if m.is_active.get()) {
                        token.origin = Origin::Frozen;
                    }
                }
                _ => {}
            }
            tokens.push(Token { spaced: token.spaced || token.starts_line, ..token });
        }
        if arity > 0 || !tokens.is_empty() || !ranges.is_empty() {
            ranges.push((start..tokens.len(), None));
        }
        if is_variadic && ranges.len() + 1 == arity {
            ranges.push((0..0, None));
        }
        if ranges.len() != arity {
            let called = self.unit.names.describe(name);
            let given = ranges.len();
            let text = format!("macro {called} takes {arity} arguments, but is given {given}");
            self.unit.diagnostics.error(name.span, text);
            ranges.resize(arity, (0..0, None));
        }
        self.unit.diagnostics.carry_on()
    }

    fn substitute(
        &mut self,
        called: &Macro,
        site: Span,
        arguments: &mut Arguments,
        result: &mut Vec<Token>,
    ) -> Result {
        // Whether the left side of a following `##` is there, rather than an empty argument.
        let mut has_left = false;
        let mut pieces = called.body.iter();
        while let Some(&Piece { token, role, pasted }) = pieces.next() {
            let start = result.len();
            let span = Span { at: site.at, spelled: token.span.spelled };
            match role {
                Role::Literal => result.push(Token { span, ..token }),
                Role::Quoted(index) => {
                    let written = &arguments.tokens[arguments.ranges[index].0.clone()];
                    result.push(self.stringify(written, span)?);
                }
                Role::Verbatim(index) => {
                    let written = &arguments.tokens[arguments.ranges[index].0.clone()];
                    self.spend(written.len(), site)?;
                    result.extend_from_slice(written);
                    // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma if it can.
                    let is_rest = called.is_variadic && index + 1 == arguments.ranges.len();
                    if is_rest && pasted && has_left && result[start - 1].kind == Tok::Comma {
                        if written.is_empty() {
                            result.pop();
                        }
                        has_left = !written.is_empty();
                        continue;
                    }
                }
                Role::Expanded(index) => {
                    let range = self.expand_argument(arguments, index, site)?;
                    self.spend(range.len(), site)?;
                    result.extend_from_slice(&arguments.tokens[range]);
                }
                Role::Optional(length) => {
                    let last = arguments.ranges.len() - 1;
                    if self.expand_argument(arguments, last, site)?.is_empty() && length > 0 {
                        pieces.nth(length - 1);
                    }
                }
            }
            let is_empty = result.len() == start;
            if !is_empty && pasted && has_left {
                let right = result.remove(start);
                result[start - 1] = self.paste(result[start - 1], right, span)?;
            } else if !is_empty {
                result[start].spaced = token.spaced && !pasted;
            }
            has_left = !is_empty || (pasted && has_left);
        }
        Ok(())
    }

    fn expand_argument(
        &mut self,
        arguments: &mut Arguments,
        index: usize,
        site: Span,
    ) -> Result<Range<usize>> {
        let (written, expanded) = &mut arguments.ranges[index];
        if expanded.is_none() {
            let tokens = &mut arguments.tokens;
            let is_plain = |token: &Token| {
                token.kind != Tok::Ident || matches!(self.macros.get(token.name), Definition::None)
            };
            *expanded = Some(if tokens[written.clone()].iter().all(is_plain) {
                written.clone()
            } else {
                let start = tokens.len();
                self.expand_range(tokens, written.clone(), site)?;
                start..tokens.len()
            });
        }
        Ok(expanded.clone().unwrap_or_default())
    }

    /// Appends the full expansion of some of `tokens` to them.
    pub(super) fn expand_range(
        &mut self,
        tokens: &mut Vec<Token>,
        range: Range<usize>,
        site: Span,
    ) -> Result {
        self.spend(range.len(), site)?;
        self.pending.push(Token::new(Tok::End, Name::NONE, site));
        self.pending.extend(tokens[range].iter().rev());
        self.nested(site, |this| {
            loop {
                match this.expanded()? {
                    Token { kind: Tok::End, .. } => return Ok(()),
                    token => tokens.push(token),
                }
            }
        })
    }

    /// The spellings of `tokens`, with a space where they had any.
    pub(super) fn join(&mut self, tokens: &[Token], escape_literals: bool) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        for (index, &token) in tokens.iter().enumerate() {
            if token.spaced && index > 0 {
                text.push(b' ');
            }
            let escapes = escape_literals && matches!(token.kind, Tok::String | Tok::Char);
            self.spend(self.spelling(token).len(), token.span)?;
            for &byte in self.spelling(token) {
                if escapes && matches!(byte, b'"' | b'\\') {
                    text.push(b'\\');
                }
                text.push(byte);
            }
        }
        Ok(text)
    }

    fn stringify(&mut self, tokens: &[Token], span: Span) -> Result<Token> {
        let text = [b"\"", &self.join(tokens, true)?[..], b"\""].concat();
        self.synthesize(Tok::String, &text, span)
    }

    fn paste(&mut self, left: Token, right: Token, span: Span) -> Result<Token> {
        let mut text = SmallVec::<[u8; 64]>::from_slice(self.spelling(left));
        text.extend_from_slice(self.spelling(right));
        let (kind, length) = lexer::scan(&text);
        if length != text.len() {
            let [left_text, right_text] =
                [left, right].map(|token| self.unit.names.describe(token));
            let text = format!("pasting {left_text} and {right_text} does not give one token");
            self.unit.diagnostics.error(span, text);
            return self.unit.diagnostics.carry_on().map(|()| left);
        }
        let joined = match kind.text() {
            "" => self.synthesize(kind, &text, span)?,
            _ => Token::new(kind, Name::NONE, span),
        };
        Ok(Token { spaced: left.spaced, ..joined })
    }
}
