//! Statements. Each is appended to the list of open statements, from which bodies are cut.

use super::Parser;
use crate::ast::*;
use crate::check::Guard;
use crate::diagnostics::Result;
use crate::names::Keyword;
use crate::source::Span;
use crate::token::Tok;
use crate::types::Ty;

use cruller_ir::Unroll;

use smallvec::SmallVec;

impl<'a> Parser<'_, '_, 'a> {
    /// Cuts out the statements that `parse` appends.
    pub(super) fn collecting(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result,
    ) -> Result<&'a [Stmt<'a>]> {
        let start = self.flow.statements.len();
        let outcome = parse(self).map(|()| self.check.keep_all(&self.flow.statements[start..]));
        self.flow.statements.truncate(start);
        outcome
    }

    /// Reads `{ ... }` in the current scope.
    pub(super) fn block_items(&mut self) -> Result {
        let span = self.expect(Tok::LBrace)?.span;
        let may_fuse = self.check.may_fuse;
        let hidden = self.local_labels()?;
        while !self.is(Tok::RBrace) && !self.is(Tok::End) {
            self.recovering(|parser| parser.statement(true))?;
        }
        self.flow.reveal(hidden);
        self.apply_pragmas();
        self.check.may_fuse = may_fuse;
        if self.eat(Tok::RBrace) {
            Ok(())
        } else {
            Err(self.check.unit.diagnostics.fatal(span, "this '{' is not closed".into()))
        }
    }

    /// Reads a statement that has a scope, and tells the checker of the variables that end with it.
    fn with_lifetimes(&mut self, parse: impl FnOnce(&mut Self) -> Result) -> Result {
        let (outer, entries) = (self.flow.live.len(), self.flow.entry_count);
        let outcome = self.scoped(parse);
        let ended = self.flow.live.drain(outer..);
        // A jump past a declaration brings a variable back without a word.
        if self.flow.entry_count == entries {
            self.flow.statements.extend(ended.map(Stmt::End));
        }
        outcome
    }

    /// Reads the body of an `if` or a loop, which runs only where `condition` allows.
    fn guarded(&mut self, condition: Option<Expr<'a>>) -> Result<&'a [Stmt<'a>]> {
        let outer = self.check.watch.guard;
        if let Some(condition) = condition {
            self.check.watch.guard = Some(self.check.keep(Guard { condition, outer }));
        }
        let body = self.sub_statement();
        self.check.watch.guard = outer;
        body
    }

    fn sub_statement(&mut self) -> Result<&'a [Stmt<'a>]> {
        self.collecting(|parser| parser.statement(false))
    }

    /// A whole expression, whose value is used or dropped.
    pub(super) fn full_expression(&mut self) -> Result<Expr<'a>> {
        let expr = self.sequenced(Self::expression)?;
        self.deepest = self.deepest.max(expr.depth);
        self.check.value(expr)
    }

    fn condition(&mut self) -> Result<Expr<'a>> {
        let expr = self.full_expression()?;
        self.check.warn_of_condition(expr);
        self.check.condition(expr)
    }

    /// A whole expression that is there for its effects.
    fn effect(&mut self) -> Result<Expr<'a>> {
        let first = self.peek();
        let expr = self.full_expression()?;
        let ends_statement_expression =
            self.peek_at(1).kind == Tok::RBrace && self.peek_at(2).kind == Tok::RParen;
        if !first.is_expanded() && !ends_statement_expression {
            self.check.warn_if_unused(expr);
        }
        Ok(expr)
    }

    pub(super) fn statement(&mut self, may_declare: bool) -> Result {
        self.nested(|parser| {
            let mut is_labelled = false;
            while parser.named_label()? || parser.case_label()? {
                is_labelled = true;
            }
            if is_labelled && parser.is(Tok::RBrace) {
                return Ok(());
            }
            parser.apply_pragmas();
            parser.statement_attributes()?;
            parser.eat_keyword(Keyword::Extension);
            match parser.peek().kind {
                Tok::LBrace => parser.with_lifetimes(Self::block_items),
                _ if !parser.starts_declaration() => parser.command(),
                _ if may_declare => parser.declaration(),
                _ => parser.expected("a statement rather than a declaration"),
            }
        })
    }

    fn starts_declaration(&mut self) -> bool {
        self.keyword() == Some(Keyword::StaticAssert)
            || self.starts_bracketed_attributes()
            || self.starts_type(self.peek())
    }

    /// Reads attributes, unless they begin a declaration.
    fn statement_attributes(&mut self) -> Result {
        let start = self.at;
        loop {
            if self.keyword() == Some(Keyword::Attribute) && self.peek_at(1).kind == Tok::LParen {
                self.next();
                self.skip_group(Tok::LParen, Tok::RParen);
            } else if self.starts_bracketed_attributes() {
                self.skip_group(Tok::LBracket, Tok::RBracket);
            } else {
                break;
            }
        }
        let are_for_statement = self.at != start && !self.starts_declaration();
        self.at = start;
        if are_for_statement {
            let mut attributes = Attributes::default();
            self.attributes(&mut attributes)?;
            self.unroll = attributes.unroll.or(self.unroll);
        }
        Ok(())
    }

    /// Reads a statement that is not a block or a declaration.
    fn command(&mut self) -> Result {
        use Keyword::*;
        let span = self.peek().span;
        let unroll = self.unroll.take().unwrap_or_default();
        let openers = [If, Switch, While, Do, For, Goto, Break, Continue, Return];
        let keyword = self.keyword().filter(|keyword| openers.contains(keyword));
        self.advance_if(keyword.is_some());
        let statement = match keyword {
            Some(If) => self.if_chain()?,
            Some(Switch) => self.switch()?,
            Some(keyword @ (While | Do | For)) => {
                return self.with_lifetimes(|parser| {
                    let iteration = parser.iteration(keyword, unroll, span)?;
                    parser.flow.statements.push(Stmt::Loop(iteration));
                    Ok(())
                });
            }
            None if self.starts_assembly() => self.assembly()?,
            _ if keyword.is_none() && self.eat(Tok::Semi) => return Ok(()),
            _ => {
                let statement = self.simple_statement(keyword, span)?;
                self.expect(Tok::Semi)?;
                match statement {
                    Stmt::Goto(label, _) if !self.check.watch.is_dead => self.flow.reach(label),
                    Stmt::Return(value, _) => self.check.note_return(value),
                    _ => {}
                }
                self.check.watch.is_dead |= keyword.is_some();
                statement
            }
        };
        self.flow.statements.push(statement);
        Ok(())
    }

    fn simple_statement(&mut self, keyword: Option<Keyword>, span: Span) -> Result<Stmt<'a>> {
        let (label, fault) = match keyword {
            Some(Keyword::Goto) => return Ok(Stmt::Goto(self.goto_target()?, span)),
            Some(Keyword::Break) => {
                (self.flow.break_label, "'break' is not in a loop or a 'switch'")
            }
            Some(Keyword::Continue) => (self.flow.continue_label, "'continue' is not in a loop"),
            Some(_) => return Ok(Stmt::Return(self.returned_value(span)?, span)),
            None => return Ok(Stmt::Expr(self.effect()?)),
        };
        label.map(|label| Stmt::Goto(label, span)).ok_or_else(|| self.check.report(span, fault))
    }

    fn returned_value(&mut self, span: Span) -> Result<Option<Expr<'a>>> {
        let value = if self.is(Tok::Semi) { None } else { Some(self.full_expression()?) };
        self.check.infer_result(value, span)?;
        let result = self.check.function.map_or(Ty::void(), |func| func.prototype.get().result);
        match value {
            Some(value) if result.is_void() && !value.ty.is_void() => {
                self.error(span, "this function returns 'void', so 'return' takes no value")
            }
            Some(value) => self.check.implicit(value, result).map(Some),
            None if result.is_void() => Ok(None),
            None => self.error(span, format!("this function must return '{result}'")),
        }
    }

    fn if_chain(&mut self) -> Result<Stmt<'a>> {
        let guard = self.check.watch.guard;
        let arms = self.arms();
        self.check.watch.guard = guard;
        Ok(Stmt::If(self.check.keep_all(&arms?)))
    }

    /// Each condition stays a guard for the arms after its own.
    fn arms(&mut self) -> Result<SmallVec<[Arm<'a>; 2]>> {
        let mut arms = SmallVec::new();
        let mut has_condition = true;
        let mut first_else = None;
        let mut is_end_dead = true;
        loop {
            let condition =
                if has_condition { Some(self.parenthesized(Self::condition)?) } else { None };
            let mut truth = Some(true);
            if let Some(condition) = condition {
                self.warn_of_empty_arm();
                truth = self.check.known_truth(condition);
                let outer = self.check.watch.guard;
                self.check.watch.guard = Some(self.check.keep(Guard { condition, outer }));
            }
            let is_rest_dead = self.check.watch.is_dead || truth == Some(true);
            self.check.watch.is_dead |= truth == Some(false);
            let (entries, start) = (self.flow.entry_count, self.at);
            let body = self.sub_statement()?;
            arms.push(Arm { condition, body, has_labels: self.flow.entry_count != entries });
            is_end_dead &= std::mem::replace(&mut self.check.watch.is_dead, is_rest_dead);
            if !has_condition || !self.eat_keyword(Keyword::Else) {
                self.check.watch.is_dead &= is_end_dead;
                if has_condition {
                    self.warn_of_dangling_else(start);
                }
                self.flow.last_else = first_else.map(|first| first..self.at);
                return Ok(arms);
            }
            first_else = first_else.or(Some(self.at - 1));
            has_condition = self.eat_keyword(Keyword::If);
        }
    }

    fn iteration(&mut self, keyword: Keyword, unroll: Unroll, span: Span) -> Result<&'a Loop<'a>> {
        let mut condition = None;
        let mut step = None;
        if keyword == Keyword::While {
            condition = Some(self.parenthesized(Self::condition)?);
        } else if keyword == Keyword::For {
            self.expect(Tok::LParen)?;
            if self.starts_declaration() {
                self.declaration()?;
            } else {
                let first = self.clause(Self::effect, Tok::Semi)?;
                self.flow.statements.extend(first.map(Stmt::Expr));
            }
            condition = self.clause(Self::condition, Tok::Semi)?;
            step = self.clause(Self::effect, Tok::RParen)?;
        }
        let continue_label = self.flow.new_label();
        let break_label = self.flow.new_label();
        let outer = (
            self.flow.continue_label.replace(continue_label),
            self.flow.break_label.replace(break_label),
        );
        let tests_first = keyword != Keyword::Do;
        let truth = |parser: &mut Self, condition: Option<Expr<'a>>| {
            condition.map_or(Some(true), |condition| parser.check.known_truth(condition))
        };
        let is_start_dead = self.check.watch.is_dead;
        if tests_first {
            self.warn_of_empty_loop(span);
            self.check.watch.is_dead |= truth(self, condition) == Some(false);
        }
        let body = self.guarded(condition);
        (self.flow.continue_label, self.flow.break_label) = outer;
        let body = body?;
        self.check.watch.is_dead &= !self.flow.is_reached(continue_label);
        if !tests_first {
            if !self.eat_keyword(Keyword::While) {
                return self.expected("'while'");
            }
            condition = Some(self.parenthesized(Self::condition)?);
            self.expect(Tok::Semi)?;
        }
        let is_test_dead = self.check.watch.is_dead && (is_start_dead || !tests_first);
        self.check.watch.is_dead = (is_test_dead || truth(self, condition) == Some(true))
            && !self.flow.is_reached(break_label);
        Ok(self.check.keep(Loop {
            condition,
            tests_first,
            body,
            step,
            continue_label,
            break_label,
            unroll,
            span,
        }))
    }

    /// Reads an expression that may be left out, and the token after it.
    fn clause(
        &mut self,
        parse: fn(&mut Self) -> Result<Expr<'a>>,
        end: Tok,
    ) -> Result<Option<Expr<'a>>> {
        let expr = if self.is(end) { None } else { Some(parse(self)?) };
        self.expect(end).map(|_| expr)
    }
}
