//! Defines macros.

use super::{Preprocessor, predefined};
use crate::diagnostics::Result;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::warning::Warning;
use smallvec::SmallVec;
use std::cell::Cell;

/// Searching this many parameters for a name counts as one token of work.
const PARAMS_PER_TOKEN: usize = 16;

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
    FileName,
    BaseFile,
    IncludeLevel,
    Line,
    Counter,
    Pragma,
    Defined,
    HasInclude,
    HasAttribute,
    HasBuiltin,
    HasFeature,
    HasExtension,
    HasStandardAttribute,
    HasWarning,
    IsIdentifier,
}

pub struct Macro<'a> {
    /// The number of parameters, if it is like a function.
    pub arity: Option<usize>,
    /// Whether the last parameter takes all remaining arguments.
    pub is_variadic: bool,
    pub body: &'a [Piece],
    pub is_active: Cell<bool>,
}

/// A token of a macro's body.
#[derive(Clone, Copy)]
pub struct Piece {
    pub token: Token,
    pub role: Role,
    /// Whether `##` stands before it.
    pub pasted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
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
            self.unit.diagnostics.warn(Warning::MacroRedefined, name.span, text);
        }
        self.macros.set(name.name, Definition::Macro(new));
        Ok(())
    }

    fn parse_macro(&mut self, mut tokens: &[Token], is_function: bool) -> Result<&'a Macro<'a>> {
        let mut params = SmallVec::<[Name; 8]>::new();
        let is_variadic = is_function && self.parse_parameters(&mut tokens, &mut params)?;
        let span = tokens.first().map_or(Span::default(), |first| first.span);
        self.spend(tokens.len() * (1 + params.len() / PARAMS_PER_TOKEN), span)?;
        let body = self.parse_body(tokens, is_function.then_some(&params), is_variadic)?;
        let arity = is_function.then_some(params.len());
        let body = self.unit.arena.alloc_slice_copy(&body);
        Ok(self.unit.arena.alloc(Macro { arity, is_variadic, body, is_active: Cell::new(false) }))
    }

    /// `params` is nothing for a macro that is not like a function.
    fn parse_body(
        &mut self,
        tokens: &[Token],
        params: Option<&[Name]>,
        is_variadic: bool,
    ) -> Result<Vec<Piece>> {
        let param = |token: &Token| params?.iter().position(|&name| name == token.name);
        let mut body = Vec::<Piece>::with_capacity(tokens.len());
        // The index of an open `__VA_OPT__`, and the depth of parentheses in it.
        let mut optional = None::<(usize, u32)>;
        let mut rest = tokens.iter().peekable();
        let mut pasted = false;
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
                (Tok::Hash, _) if params.is_some() => match rest.next().and_then(param) {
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
        Ok(body)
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
        let list = &tokens[1..close];
        let mut is_variadic = false;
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
            self.spend(params.len() / PARAMS_PER_TOKEN, open.span)?;
            params.push(name);
            is_variadic = param[param.len() - 1].kind == Tok::Ellipsis;
        }
        Ok(is_variadic)
    }
}
