//! Warnings for statements that are not what their layout suggests.

use super::Parser;
use crate::names::Keyword;
use crate::source::Span;
use crate::token::Tok;
use crate::warning::Warning;

impl Parser<'_, '_, '_> {
    /// Whether the next token is a `;` right after the previous one, without even an empty macro between.
    fn has_bare_semicolon(&self) -> bool {
        let (close, next) = (self.previous(), self.peek());
        if next.kind != Tok::Semi || close.is_expanded() || next.is_expanded() {
            return false;
        }
        self.check.unit.sources.text_from(close.span.at)[1..].trim_ascii_start().starts_with(b";")
    }

    /// Comes before the body of an `if`.
    pub(super) fn warn_of_empty_arm(&mut self) {
        if self.has_bare_semicolon()
            && self.peek_at(1).kind != Tok::End
            && self.keyword_of(self.peek_at(1)) != Some(Keyword::Else)
        {
            self.check.warn(
                Warning::EmptyBody,
                self.peek().span,
                "this ';' is the whole body of the 'if'",
            );
        }
    }

    /// Comes before the body of a loop. An empty one is fine, unless what follows looks like a body.
    pub(super) fn warn_of_empty_loop(&mut self, keyword: Span) {
        if !self.has_bare_semicolon() {
            return;
        }
        let following = self.peek_at(1);
        let column = |span: Span| span.at - self.check.unit.sources.place(span.at).start;
        let is_indented = !matches!(following.kind, Tok::RBrace | Tok::End)
            && following.starts_line
            && column(following.span) > column(keyword);
        if following.kind == Tok::LBrace || is_indented {
            self.check.warn(
                Warning::EmptyBody,
                self.peek().span,
                "this ';' is the whole body of the loop",
            );
        }
    }

    /// Comes after an `if` without an `else`, whose body began at the token with index `body`.
    pub(super) fn warn_of_dangling_else(&mut self, body: usize) {
        if let Some(tokens) = self.flow.last_else.take()
            && tokens.start > body
            && tokens.end == self.at
        {
            let text = "this 'else' belongs to the inner 'if'; braces would make that clear";
            self.check.warn(Warning::DanglingElse, self.tokens[tokens.start].span, text);
        }
    }
}
