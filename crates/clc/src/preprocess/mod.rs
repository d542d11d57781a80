//! The C99 preprocessor.
//!
//! Tokens come from a stack of pending ones, and when that is empty from the innermost file.
//! Expanding a macro pushes its result and disables the macro until that has been read; its
//! name, if met meanwhile, is frozen for good. An argument is expanded by pushing it above an
//! [`Tok::End`], which keeps the expansion from reading further.

mod condition;
mod define;
mod directive;
mod expand;
mod pragma;
mod predefined;

pub use pragma::Pragma;

use crate::diagnostics::Result;
use crate::lexer::{self, Lexer};
use crate::names::{Name, NameMap};
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::warning::Levels;
use crate::{Unit, limits};
use define::{Definition, Macro};

/// A translation unit after preprocessing.
pub struct Tokens {
    /// The last is [`Tok::End`].
    pub tokens: Vec<Token>,
    /// Each pragma that the parser acts on, with the index of the token that follows it.
    pub pragmas: Vec<(usize, Pragma)>,
}

/// A file that is being read.
struct Frame<'a> {
    lexer: Lexer<'a>,
    path: &'a str,
    /// How many conditional groups were open when it began.
    outer_conditions: usize,
}

/// An `#if` that has not ended.
struct Condition {
    span: Span,
    /// Whether one of its groups has been chosen.
    taken: bool,
    seen_else: bool,
}

struct Preprocessor<'u, 'a> {
    unit: &'u mut Unit<'a>,
    frame: Frame<'a>,
    includers: Vec<Frame<'a>>,
    conditions: Vec<Condition>,
    macros: NameMap<Definition<'a>>,
    /// The definitions that `#pragma push_macro` saved.
    saved_macros: Vec<(Name, Definition<'a>)>,
    /// What `#pragma clang diagnostic push` saved.
    saved_levels: Vec<Levels>,
    /// The files that said `#pragma once`.
    read_once: Vec<&'a [u8]>,
    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token>,
    /// The macros being expanded, each with the length of `pending` below its result.
    active: Vec<(&'a Macro<'a>, usize)>,
    /// Buffers to use again.
    spare: Vec<Vec<Token>>,
    /// Whether an expansion to nothing has left its white space to the next token.
    owes_space: bool,
    /// Whether `defined` is an operator.
    in_condition: bool,
    nesting: u32,
    tokens_spent: usize,
    counter: u32,
    output: Tokens,
}

/// Preprocesses the unit's main source.
pub fn run(unit: &mut Unit) -> Result<Tokens> {
    let name = unit.input.name;
    let source = unit.sources.main;
    let mut preprocessor = Preprocessor {
        frame: Frame { lexer: Lexer::new(b"", 0), path: name, outer_conditions: 0 },
        unit,
        includers: Vec::new(),
        conditions: Vec::new(),
        macros: NameMap::default(),
        saved_macros: Vec::new(),
        saved_levels: Vec::new(),
        read_once: Vec::new(),
        pending: Vec::new(),
        active: Vec::new(),
        spare: Vec::new(),
        owes_space: false,
        in_condition: false,
        nesting: 0,
        tokens_spent: 0,
        counter: 0,
        output: Tokens {
            tokens: Vec::with_capacity(source.len().min(1 << 16) / 3),
            pragmas: Vec::new(),
        },
    };
    preprocessor.frame.lexer = preprocessor.open(name, source, Span::default())?;
    let levels = preprocessor.unit.diagnostics.levels;
    preprocessor.define_from_options()?;
    preprocessor.read_all()?;
    // The parser meets the diagnostic pragmas again.
    preprocessor.unit.diagnostics.levels = levels;
    Ok(preprocessor.output)
}

impl<'a> Preprocessor<'_, 'a> {
    fn read_all(&mut self) -> Result {
        loop {
            let token = self.expanded()?;
            if token.kind == Tok::End && self.end_file()? {
                continue;
            }
            self.output.tokens.push(token);
            if token.kind == Tok::End {
                return self.unit.diagnostics.carry_on();
            }
        }
    }

    fn open(&mut self, name: &'a str, text: &'a [u8], span: Span) -> Result<Lexer<'a>> {
        let text = lexer::with_line_feeds(text, self.unit.arena);
        let Some(base) = self.unit.sources.add(name, text) else {
            let what = "the size of the source";
            return Err(self.unit.diagnostics.limit(span, what, limits::SOURCE_BYTES));
        };
        Ok(Lexer::new(text, base))
    }

    /// Starts to read another file.
    fn enter(&mut self, path: &'a str, text: &'a [u8], span: Span) -> Result {
        let depth = self.includers.len() + 1;
        self.unit.diagnostics.within(
            limits::INCLUDE_DEPTH,
            depth,
            "the depth of #include",
            span,
        )?;
        let lexer = self.open(path, text, span)?;
        let frame = Frame { lexer, path, outer_conditions: self.conditions.len() };
        self.includers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    /// Returns to the including file, if there is one.
    fn end_file(&mut self) -> Result<bool> {
        if let Some(span) = self.frame.lexer.open_comment {
            return Err(self.unit.diagnostics.fatal(span, "this comment never ends".into()));
        }
        if let Some(open) = self.conditions.get(self.frame.outer_conditions) {
            return Err(self.unit.diagnostics.fatal(open.span, "this #if has no #endif".into()));
        }
        Ok(self.includers.pop().map(|includer| self.frame = includer).is_some())
    }

    fn define_from_options(&mut self) -> Result {
        let mut text = String::new();
        for define in &self.unit.input.options.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            let first_line = value.split(['\n', '\r']).next().unwrap_or("");
            // The empty comment keeps a final backslash from joining the next line.
            text.extend(["#define ", name, " ", first_line, " /**/\n"]);
        }
        if text.is_empty() {
            return Ok(());
        }
        self.enter("<options>", self.unit.arena.alloc_str(&text).as_bytes(), Span::default())
    }

    /// The next token, without expanding it. A file's end is not passed.
    fn unexpanded(&mut self) -> Result<Token> {
        while let Some(&(finished, below)) = self.active.last()
            && self.pending.len() <= below
        {
            finished.is_active.set(false);
            self.active.pop();
        }
        if let Some(token) = self.pending.pop() {
            return Ok(token);
        }
        loop {
            let token = self.lex(false);
            self.spend(1, token.span)?;
            if token.kind != Tok::Hash || !token.starts_line {
                return Ok(token);
            }
            self.directive()?;
            if let Some(embedded) = self.pending.pop() {
                return Ok(embedded);
            }
        }
    }

    fn lex(&mut self, within_line: bool) -> Token {
        self.frame.lexer.next(&mut self.unit.names, self.unit.arena, within_line)
    }

    /// Counts work against the limit on tokens.
    fn spend(&mut self, tokens: usize, span: Span) -> Result {
        self.tokens_spent += tokens;
        let what = "the number of tokens, with macro expansion,";
        self.unit.diagnostics.within(limits::TOKENS, self.tokens_spent, what, span)
    }

    /// Runs a step that may come back to itself.
    fn nested<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let what = "nesting in the preprocessor";
        self.unit.diagnostics.within(limits::NESTING, self.nesting + 1, what, span)?;
        self.nesting += 1;
        let result = step(self);
        self.nesting -= 1;
        result
    }

    /// The tokens of a text that is in no file.
    fn tokenize(&mut self, text: &'a [u8], span: Span) -> Vec<Token> {
        let mut lexer = Lexer::new(text, 0);
        let next = || Token { span, ..lexer.next(&mut self.unit.names, self.unit.arena, true) };
        std::iter::repeat_with(next).take_while(|token| token.kind != Tok::End).collect()
    }

    /// A token with a spelling that is in no file.
    fn synthesize(&mut self, kind: Tok, text: &[u8], span: Span) -> Result<Token> {
        self.spend(text.len(), span)?;
        let names = &mut self.unit.names;
        let name = names
            .find(text)
            .unwrap_or_else(|| names.intern(self.unit.arena.alloc_slice_copy(text)));
        Ok(Token::new(kind, name, span))
    }

    fn spelling(&self, token: Token) -> &'a [u8] {
        self.unit.names.spelling(token)
    }

    fn error<T>(&mut self, span: Span, text: impl Into<String>) -> Result<T> {
        Err(self.unit.diagnostics.error(span, text.into()))
    }
}
