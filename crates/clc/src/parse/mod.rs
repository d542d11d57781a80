//! A recursive-descent parser, which hands what it reads to the [`Checker`] at once.
//!
//! After an error it skips to the end of the statement or declaration, and carries on.

mod assembly;
mod attribute;
mod block;
mod declaration;
mod declarator;
mod expression;
mod initializer;
mod label;
mod layout;
mod special_form;
mod specifier;
mod statement;
mod tagged;

use crate::ast::Program;
use crate::check::Checker;
use crate::diagnostics::Result;
use crate::names::Keyword;
use crate::preprocess::{Pragma, Tokens};
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::{Unit, limits};
use cruller_ir::Unroll;
use declaration::DeferredBody;
use label::Flow;

struct Parser<'t, 'u, 'a> {
    tokens: &'t [Token],
    at: usize,
    pragmas: &'t [(usize, Pragma)],
    /// The index of the first pragma that has not been acted on.
    next_pragma: usize,
    check: Checker<'u, 'a>,
    nesting: u32,
    /// The greatest depth of an expression in the statements being read.
    deepest: u16,
    /// What a pragma has asked of the next loop.
    unroll: Option<Unroll>,
    pack: Option<u64>,
    saved_packs: Vec<Option<u64>>,
    range_values: u64,
    flow: Flow<'a>,
    deferred: Vec<DeferredBody<'a>>,
}

/// Parses and checks a translation unit.
pub fn run<'a>(unit: &mut Unit<'a>, tokens: &Tokens) -> Result<Program<'a>> {
    let mut parser = Parser {
        tokens: &tokens.tokens,
        at: 0,
        pragmas: &tokens.pragmas,
        next_pragma: 0,
        check: Checker::new(unit),
        nesting: 0,
        deepest: 0,
        unroll: None,
        pack: None,
        saved_packs: Vec::new(),
        range_values: 0,
        flow: Flow::default(),
        deferred: Vec::new(),
    };
    while !parser.is(Tok::End) {
        parser.recovering(Parser::external_declaration)?;
    }
    parser.deferred_bodies()?;
    parser.check.unit.diagnostics.check()?;
    Ok(parser.check.program)
}

impl<'a> Parser<'_, '_, 'a> {
    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    fn peek_at(&self, distance: usize) -> Token {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn previous(&self) -> Token {
        self.tokens[self.at.saturating_sub(1)]
    }

    fn is(&self, kind: Tok) -> bool {
        self.tokens[self.at].kind == kind
    }

    fn next(&mut self) -> Token {
        let token = self.peek();
        self.advance_if(token.kind != Tok::End);
        token
    }

    fn eat(&mut self, kind: Tok) -> bool {
        self.advance_if(self.is(kind))
    }

    /// Adding the condition as a number would be shorter, but Rust 1.95 miscompiles that in release
    /// builds when the caller branches on the same comparison.
    fn advance_if(&mut self, condition: bool) -> bool {
        if condition {
            self.at += 1;
        }
        condition
    }

    fn expect(&mut self, kind: Tok) -> Result<Token> {
        if self.is(kind) { Ok(self.next()) } else { self.expected(&format!("'{}'", kind.text())) }
    }

    #[cold]
    fn error<T>(&mut self, span: Span, text: impl Into<String>) -> Result<T> {
        self.check.error(span, text)
    }

    #[cold]
    fn expected<T>(&mut self, what: &str) -> Result<T> {
        let token = self.peek();
        let found = self.check.unit.names.describe(token);
        let blamed = if token.kind == Tok::End { self.previous() } else { token };
        self.error(blamed.span, format!("expected {what}, but found {found}"))
    }

    fn keyword_of(&self, token: Token) -> Option<Keyword> {
        self.check.unit.names.keyword(token.name)
    }

    fn keyword(&self) -> Option<Keyword> {
        self.keyword_of(self.peek())
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.advance_if(self.keyword() == Some(keyword))
    }

    fn is_name(&self) -> bool {
        self.is(Tok::Ident) && self.keyword().is_none()
    }

    fn name(&mut self) -> Result<Token> {
        if self.is_name() { Ok(self.next()) } else { self.expected("a name") }
    }

    fn text(&self, token: Token) -> &'a str {
        self.check.unit.names.text(token.name)
    }

    fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Tok::LParen)?;
        let result = inside(self)?;
        self.expect(Tok::RParen).map(|_| result)
    }

    /// Parses something that may contain its own kind.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= limits::NESTING {
            let span = self.peek().span;
            return Err(self.check.unit.diagnostics.limit(span, "nesting", limits::NESTING));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    /// Parses something in a scope of its own.
    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check.scopes.enter();
        let result = parse(self);
        self.check.scopes.leave(self.peek().span);
        result
    }

    /// Parses a statement or declaration, and skips it if it is faulty.
    fn recovering(&mut self, parse: impl FnOnce(&mut Self) -> Result) -> Result {
        let start = self.at;
        self.apply_pragmas();
        if parse(self).is_ok() {
            return Ok(());
        }
        self.check.unit.diagnostics.carry_on()?;
        let failed_at = std::mem::replace(&mut self.at, start);
        loop {
            let before = self.at;
            self.skip_item();
            let continues = self.keyword() == Some(Keyword::Else) || self.at < failed_at;
            if self.at == before || !continues {
                break;
            }
        }
        if self.at == start {
            self.next();
        }
        Ok(())
    }

    /// Skips past a `;` or a body in braces, or up to the end of the enclosing block.
    fn skip_item(&mut self) {
        let in_for = self.keyword() == Some(Keyword::For);
        loop {
            match self.peek().kind {
                Tok::End | Tok::RBrace => return,
                Tok::LParen if in_for => self.skip_group(Tok::LParen, Tok::RParen),
                Tok::LBrace => {
                    let before = self.previous();
                    self.skip_group(Tok::LBrace, Tok::RBrace);
                    let is_body = before.kind == Tok::RParen
                        || self.keyword_of(before) == Some(Keyword::Else);
                    if is_body && !matches!(self.peek().kind, Tok::RParen | Tok::Comma | Tok::Semi)
                    {
                        return;
                    }
                }
                _ if self.next().kind == Tok::Semi => return,
                _ => {}
            }
        }
    }

    /// Skips from an opening bracket to just after its partner.
    fn skip_group(&mut self, open: Tok, close: Tok) {
        let mut depth = 0usize;
        loop {
            let kind = self.next().kind;
            if kind == open {
                depth += 1;
            } else if kind == close {
                depth -= 1;
            }
            if depth == 0 || kind == Tok::End {
                return;
            }
        }
    }

    /// Acts on the pragmas that stand before the next token.
    fn apply_pragmas(&mut self) {
        while let Some(&(index, pragma)) = self.pragmas.get(self.next_pragma)
            && index <= self.at
        {
            self.next_pragma += 1;
            match pragma {
                Pragma::Unroll(unroll) => self.unroll = Some(unroll).filter(|_| index == self.at),
                Pragma::Contract(may_fuse) => self.check.may_fuse = may_fuse,
                Pragma::Pack(pack) => self.pack = pack,
                Pragma::Diagnostic(levels) => self.check.unit.diagnostics.levels = levels,
                Pragma::PushPack => self.saved_packs.push(self.pack),
                Pragma::PopPack => self.pack = self.saved_packs.pop().flatten(),
            }
        }
    }
}
