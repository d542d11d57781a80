//! Defines and expands macros.

use super::{Preprocessor, predefined};
use crate::diagnostics::Result;
use crate::lexer;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Tok, Token};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::Range;

/// What a name means to the preprocessor.
#[derive(Clone, Copy, Default)]
pub enum Definition<'a> {
    /// It has not been looked up among the predefined macros yet.
    #[default]
    Unknown,
    None,
    Macro(&'a Macro<'a>),
    Special(Special),
}

/// A name whose expansion is computed.
#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    File,
    Line,
    Counter,
    Pragma,
    Defined,
    HasInclude,
    HasAttribute,
    HasBuiltin,
    HasFeature,
}

pub struct Macro<'a> {
    /// The number of parameters, if it is like a function.
    arity: Option<usize>,
    /// Whether the last parameter takes all remaining arguments.
    is_variadic: bool,
    body: &'a [Piece],
    pub is_active: Cell<bool>,
}

/// A token of a macro's body.
#[derive(Clone, Copy)]
struct Piece {
    token: Token,
    role: Role,
    /// Whether `##` stands before it.
    pasted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Literal,
    /// A parameter, whose argument is expanded first.
    Expanded(usize),
    /// A parameter beside `##`.
    Verbatim(usize),
    /// A parameter after `#`.
    Quoted(usize),
    /// `__VA_OPT__`, which governs this many of the following pieces.
    Optional(usize),
}

/// The arguments of a macro call.
struct Arguments {
    tokens: Vec<Token>,
    ranges: SmallVec<[Argument; 8]>,
}

/// An argument's place among the tokens as it was written, and once it has been expanded.
type Argument = (Range<usize>, Option<Range<usize>>);

impl Macro<'_> {
    fn is_same(&self, other: &Macro) -> bool {
        let key = |piece: &Piece| match piece.role {
            Role::Literal => (piece.role, piece.pasted, piece.token.kind, piece.token.name),
            _ => (piece.role, piece.pasted, Tok::Ident, Name::NONE),
        };
        self.arity == other.arity && self.body.iter().map(key).eq(other.body.iter().map(key))
    }
}

impl<'a> Preprocessor<'_, 'a> {
    pub(super) fn definition(&mut self, name: Name) -> Definition<'a> {
        let known = self.macros.get(name);
        if !matches!(known, Definition::Unknown) {
            return known;
        }
        let text = self.unit.names.text(name);
        let definition = if let Some(special) = predefined::special(text) {
            Definition::Special(special)
        } else if let Some(body) = predefined::body(text, self.unit) {
            let tokens = self.tokenize(body.as_bytes(), Span::default());
            let is_function = predefined::is_function_like(text);
            self.parse_macro(&tokens, is_function).map_or(Definition::None, Definition::Macro)
        } else {
            Definition::None
        };
        self.macros.set(name, definition);
        definition
    }

    pub(super) fn is_defined(&mut self, name: Name) -> bool {
        !matches!(self.definition(name), Definition::None | Definition::Special(Special::Defined))
    }

    /// Defines `name`; `tokens` are the rest of the directive.
    pub(super) fn define(&mut self, name: Token, tokens: &[Token]) -> Result {
        let is_function =
            tokens.first().is_some_and(|first| first.kind == Tok::LParen && !first.spaced);
        let new = self.parse_macro(tokens, is_function)?;
        let differs = match self.definition(name.name) {
            Definition::Macro(old) => !old.is_same(new),
            Definition::Special(Special::Defined) => {
                return self.error(name.span, "'defined' cannot be the name of a macro");
            }
            other => matches!(other, Definition::Special(_)),
        };
        if differs {
            let text = format!("macro '{}' is redefined", self.unit.names.text(name.name));
            self.unit.diagnostics.warn(name.span, text);
        }
        self.macros.set(name.name, Definition::Macro(new));
        Ok(())
    }

    fn parse_macro(&mut self, mut tokens: &[Token], is_function: bool) -> Result<&'a Macro<'a>> {
        let mut params = SmallVec::<[Name; 8]>::new();
        let is_variadic = is_function && self.parse_parameters(&mut tokens, &mut params)?;
        let param = |token: &Token| params.iter().position(|&name| name == token.name);
        let mut body = Vec::<Piece>::with_capacity(tokens.len());
        // The index of an open `__VA_OPT__`, and the depth of parentheses in it.
        let mut optional = None::<(usize, u32)>;
        let (mut rest, mut pasted) = (tokens.iter().peekable(), false);
        self.spend(
            tokens.len() * (1 + params.len() / 16),
            tokens.first().map_or(Span::default(), |t| t.span),
        )?;
        while let Some(&token) = rest.next() {
            let role = match (token.kind, &mut optional) {
                (Tok::HashHash, _) => {
                    let Some(left) = body.last_mut().filter(|_| rest.peek().is_some()) else {
                        return self.error(token.span, "'##' needs a token on each side");
                    };
                    if let Role::Expanded(index) = left.role {
                        left.role = Role::Verbatim(index);
                    }
                    pasted = true;
                    continue;
                }
                (Tok::Hash, _) if is_function => match rest.next().and_then(param) {
                    Some(index) => Role::Quoted(index),
                    None => return self.error(token.span, "'#' must stand before a parameter"),
                },
                (Tok::Ident, None)
                    if is_variadic
                        && self.spelling(token) == b"__VA_OPT__"
                        && rest.next_if(|next| next.kind == Tok::LParen).is_some() =>
                {
                    optional = Some((body.len(), 0));
                    Role::Optional(0)
                }
                (Tok::RParen, Some((start, 0))) => {
                    body[*start].role = Role::Optional(body.len() - *start - 1);
                    optional = None;
                    continue;
                }
                (Tok::LParen | Tok::RParen, Some((_, depth))) => {
                    *depth = if token.kind == Tok::LParen { *depth + 1 } else { *depth - 1 };
                    Role::Literal
                }
                _ if pasted => param(&token).map_or(Role::Literal, Role::Verbatim),
                _ => param(&token).map_or(Role::Literal, Role::Expanded),
            };
            body.push(Piece { token, role, pasted: std::mem::take(&mut pasted) });
        }
        if let Some((start, _)) = optional {
            return self.error(body[start].token.span, "this '__VA_OPT__' is not closed");
        }
        let (arity, body) =
            (is_function.then_some(params.len()), self.unit.arena.alloc_slice_copy(&body));
        Ok(self.unit.arena.alloc(Macro { arity, is_variadic, body, is_active: Cell::new(false) }))
    }

    /// Reads a list of parameters off the front of `tokens`, and tells whether it is variadic.
    fn parse_parameters(
        &mut self,
        tokens: &mut &[Token],
        params: &mut SmallVec<[Name; 8]>,
    ) -> Result<bool> {
        let open = tokens[0];
        let Some(close) = tokens.iter().position(|token| token.kind == Tok::RParen) else {
            return self.error(open.span, "this list of macro parameters is not closed");
        };
        let (list, mut is_variadic) = (&tokens[1..close], false);
        *tokens = &tokens[close + 1..];
        for param in list.split(|token| token.kind == Tok::Comma).filter(|_| !list.is_empty()) {
            let name = match param {
                _ if is_variadic => None,
                [only] if only.kind == Tok::Ellipsis => {
                    Some(self.unit.names.intern(b"__VA_ARGS__"))
                }
                [name] if name.kind == Tok::Ident => Some(name.name),
                [name, dots] if name.kind == Tok::Ident && dots.kind == Tok::Ellipsis => {
                    Some(name.name)
                }
                _ => None,
            };
            let Some(name) = name.filter(|name| !params.contains(name)) else {
                return self.error(param.first().unwrap_or(&open).span, "invalid macro parameter");
            };
            self.spend(params.len() / 16, open.span)?;
            params.push(name);
            is_variadic = param[param.len() - 1].kind == Tok::Ellipsis;
        }
        Ok(is_variadic)
    }

    /// The next token that is not a macro call.
    pub(super) fn expanded(&mut self) -> Result<Token> {
        loop {
            let mut token = self.unexpanded()?;
            token.spaced |= std::mem::take(&mut self.owes_space);
            if token.kind != Tok::Ident || token.frozen {
                return Ok(token);
            }
            match self.definition(token.name) {
                Definition::Macro(called) if called.is_active.get() => token.frozen = true,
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
            Special::File => {
                let name = self.unit.sources.place(token.span.at).name;
                let text = format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
                return self.synthesize(Tok::String, text.as_bytes(), token.span);
            }
            Special::Line => self.unit.sources.place(token.span.at).line,
            Special::Counter => {
                self.counter += 1;
                self.counter - 1
            }
            Special::Pragma => return Ok(token),
            Special::Defined if !self.in_condition => return Ok(token),
            _ => self.test_operator(special, token)?.into(),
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
        self.pending.extend(result.iter().rev());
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
        let (mut depth, mut start) = (0usize, 0);
        loop {
            let mut token = self.unexpanded()?;
            let takes_commas = is_variadic && ranges.len() + 1 == arity;
            match token.kind {
                Tok::End => {
                    let text = format!(
                        "this call of macro {} is not closed",
                        self.unit.names.describe(name)
                    );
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
                    token.frozen |= matches!(definition, Definition::Macro(m) if m.is_active.get());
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
            let (called, given) = (self.unit.names.describe(name), ranges.len());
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
                        result.truncate(result.len() - usize::from(written.is_empty()));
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
