//! The lines that begin with `#`.

use super::define::Definition;
use super::{Condition, Preprocessor};
use crate::diagnostics::Result;
use crate::literal;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::warning::Warning;
use std::path::Path;

impl<'a> Preprocessor<'_, 'a> {
    /// Carries out the directive whose `#` has been read.
    pub(super) fn directive(&mut self) -> Result {
        let name = self.lex(true);
        let outcome = self.dispatch(name);
        if outcome.is_err() {
            // What is left of the line is no use, and nothing else is pending in a directive.
            self.pending.clear();
            self.frame.lexer.skip_line();
        }
        self.unit.diagnostics.carry_on()
    }

    fn dispatch(&mut self, name: Token) -> Result {
        let span = name.span;
        match self.spelling(name) {
            b"" => Ok(()),
            b"define" => {
                let name = self.macro_name()?;
                let tokens = self.rest_of_line()?;
                self.define(name, &tokens)
            }
            b"undef" => {
                let name = self.macro_name()?;
                self.macros.set(name.name, Definition::None);
                self.frame.lexer.skip_line();
                Ok(())
            }
            b"include" => self.include(span),
            b"embed" => self.embed(span),
            kind @ (b"if" | b"ifdef" | b"ifndef") => {
                let taken = self.test(&kind[2..], span);
                self.conditions.push(Condition { span, taken, seen_else: false });
                if taken { Ok(()) } else { self.skip_group() }
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" => {
                if self.next_group(name)? {
                    Ok(())
                } else {
                    self.skip_group()
                }
            }
            b"line" => {
                let tokens = self.expanded_line(span)?;
                self.line(&tokens, span)
            }
            _ if name.kind == Tok::Number => {
                let tokens = [vec![name], self.rest_of_line()?].concat();
                self.line(&tokens, span)
            }
            b"ident" => self.rest_of_line().map(drop),
            b"pragma" => {
                let tokens = self.rest_of_line()?;
                self.pragma(tokens, span)
            }
            kind @ (b"error" | b"warning") => {
                let text = String::from_utf8_lossy(self.frame.lexer.skip_line().trim_ascii());
                if kind == b"error" {
                    return self.error(span, format!("#error {text}"));
                }
                self.unit.diagnostics.warn(Warning::Directive, span, format!("#warning {text}"));
                Ok(())
            }
            _ => self.error(span, format!("unknown directive {}", self.unit.names.describe(name))),
        }
    }

    fn macro_name(&mut self) -> Result<Token> {
        let name = self.lex(true);
        if name.kind == Tok::Ident {
            Ok(name)
        } else {
            self.error(name.span, "expected the name of a macro")
        }
    }

    fn rest_of_line(&mut self) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        loop {
            let token = self.lex(true);
            self.spend(1, token.span)?;
            if token.kind == Tok::End {
                return Ok(tokens);
            }
            tokens.push(token);
        }
    }

    fn expanded_line(&mut self, span: Span) -> Result<Vec<Token>> {
        let tokens = self.rest_of_line()?;
        self.expand_all(tokens, span)
    }

    pub(super) fn expand_all(&mut self, mut tokens: Vec<Token>, span: Span) -> Result<Vec<Token>> {
        let written = tokens.len();
        self.expand_range(&mut tokens, 0..written, span)?;
        tokens.drain(..written);
        Ok(tokens)
    }

    /// The condition of an `#if` or `#elif` with this suffix. A faulty one is false.
    fn test(&mut self, suffix: &[u8], span: Span) -> bool {
        let outcome = if suffix.is_empty() {
            self.in_condition = true;
            let tokens = self.expanded_line(span);
            self.in_condition = false;
            tokens.and_then(|tokens| self.evaluate(&tokens, span))
        } else {
            self.macro_name().map(|name| self.is_defined(name.name) == (suffix == b"def"))
        };
        self.pending.clear();
        self.frame.lexer.skip_line();
        outcome.unwrap_or(false)
    }

    /// Acts on a directive that ends a group, and tells whether the lines after it are read.
    fn next_group(&mut self, name: Token) -> Result<bool> {
        let kind = self.spelling(name);
        let open = self.conditions.len();
        if open == self.frame.outer_conditions {
            return self.error(name.span, format!("#{} without #if", kind.escape_ascii()));
        }
        let Condition { taken, seen_else, .. } = self.conditions[open - 1];
        if seen_else && kind != b"endif" {
            self.unit.diagnostics.error(name.span, format!("#{} after #else", kind.escape_ascii()));
        }
        let chosen =
            !taken && kind.strip_prefix(b"elif").is_none_or(|suffix| self.test(suffix, name.span));
        self.frame.lexer.skip_line();
        if kind == b"endif" {
            self.conditions.pop();
            return Ok(true);
        }
        self.conditions[open - 1].taken |= chosen;
        self.conditions[open - 1].seen_else |= kind == b"else";
        Ok(chosen)
    }

    /// Skips lines until a group of the innermost condition is chosen, or the condition ends.
    fn skip_group(&mut self) -> Result {
        let mut depth = 0usize;
        while self.frame.lexer.skip_to_directive() {
            let name = self.lex(true);
            match self.spelling(name) {
                b"if" | b"ifdef" | b"ifndef" => depth += 1,
                b"endif" if depth > 0 => depth -= 1,
                b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif"
                    if depth == 0 && self.next_group(name)? =>
                {
                    break;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn line(&mut self, tokens: &[Token], span: Span) -> Result {
        let number = tokens.first().and_then(|first| self.unit.names.text(first.name).parse().ok());
        let Some(number) = number else {
            return self.error(span, "#line needs a line number");
        };
        let name = match tokens.get(1) {
            Some(&name) => Some(&*self.unit.arena.alloc_str(&self.string_value(name)?)),
            None => None,
        };
        self.unit.sources.renumber(self.frame.lexer.span().at, number, name);
        Ok(())
    }

    pub(super) fn string_value(&mut self, token: Token) -> Result<String> {
        if token.kind != Tok::String {
            return self.error(token.span, "expected a string literal");
        }
        let mut bytes = Vec::new();
        literal::unescape(self.spelling(token), &mut bytes)
            .or_else(|text| self.error(token.span, text))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn include(&mut self, span: Span) -> Result {
        let (name, quoted) = match self.frame.lexer.header_name() {
            Some((name, quoted)) => (String::from_utf8_lossy(name).into_owned(), quoted),
            None => {
                let tokens = self.expanded_line(span)?;
                self.header_name(&tokens, span)?
            }
        };
        self.frame.lexer.skip_line();
        match self.find_header(&name, quoted) {
            Some((_, text)) if self.read_once.contains(&text) => Ok(()),
            Some((path, text)) => self.enter(path, text, span),
            None if super::predefined::is_built_in_header(&name) => Ok(()),
            None => {
                Err(self.unit.diagnostics.fatal(span, format!("cannot find the header '{name}'")))
            }
        }
    }

    /// Makes the bytes of a file the next tokens, with commas between.
    fn embed(&mut self, span: Span) -> Result {
        let tokens = self.expanded_line(span)?;
        let (name, quoted) = self.header_name(&tokens, span)?;
        let Some((_, bytes)) = self.find_header(&name, quoted) else {
            return self.error(span, format!("cannot find the file '{name}'"));
        };
        for (index, byte) in bytes.iter().enumerate().rev() {
            let number = self.synthesize(Tok::Number, byte.to_string().as_bytes(), span)?;
            self.pending.push(number);
            self.pending.extend((index > 0).then(|| Token::new(Tok::Comma, Name::NONE, span)));
        }
        Ok(())
    }

    /// The name that `tokens` spell, and whether it is in quotes rather than angle brackets.
    pub(super) fn header_name(&mut self, tokens: &[Token], span: Span) -> Result<(String, bool)> {
        let (name, quoted) = match tokens {
            [name] if name.kind == Tok::String => {
                let text = self.spelling(*name);
                (text[1..text.len() - 1].to_vec(), true)
            }
            [open, name @ .., close] if open.kind == Tok::Lt && close.kind == Tok::Gt => {
                (self.join(name, false)?, false)
            }
            _ => return self.error(span, "expected \"file\" or <file>"),
        };
        Ok((String::from_utf8_lossy(&name).into_owned(), quoted))
    }

    /// Looks among the embedded headers, beside the including file, in the `-I` directories,
    /// and in the current directory.
    pub(super) fn find_header(&mut self, name: &str, quoted: bool) -> Option<(&'a str, &'a [u8])> {
        let sources = &mut self.unit.sources;
        let beside = Path::new(self.frame.path).parent().filter(|_| quoted);
        let neighbour = beside.map(|dir| dir.join(name));
        let embedded = neighbour.and_then(|path| sources.header(&path.to_string_lossy()));
        embedded.or_else(|| sources.header(name)).or_else(|| {
            let listed = self.unit.input.options.include_dirs.iter().map(|dir| dir.as_path());
            let mut dirs = beside.into_iter().chain(listed).chain([Path::new("")]);
            dirs.find_map(|dir| sources.file(&dir.join(name).to_string_lossy()))
        })
    }
}
