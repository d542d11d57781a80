//! Statements. Each is appended to [`Flow::statements`], from which bodies are cut.

use super::Parser;
use crate::ast::*;
use crate::diagnostics::Result;
use crate::names::{Keyword, Name};
use crate::source::Span;
use crate::token::Tok;
use crate::types::Ty;
use cruller_front::Num;
use cruller_ir::Unroll;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// What is known of the control flow in the function being read.
#[derive(Default)]
pub struct Flow<'a> {
    /// The statements of all the bodies that are open.
    pub statements: Vec<Stmt<'a>>,
    pub label_count: u32,
    /// The number of named labels and cases so far.
    pub entry_count: u32,
    named: FxHashMap<Name, NamedLabel>,
    /// The index of each token that names the target of a `goto`.
    gotos: Vec<usize>,
    /// The tokens of each statement expression so far.
    expressions: Vec<Range<usize>>,
    /// The index of the innermost statement expression that is open.
    open_expression: Option<usize>,
    break_label: Option<Label>,
    continue_label: Option<Label>,
    switch: Option<Cases>,
}

#[derive(Clone, Copy)]
struct NamedLabel {
    label: Label,
    /// Where it is defined, once it is.
    span: Option<Span>,
    /// The statement expression that it is in.
    expression: Option<usize>,
}

/// The labels of the innermost `switch`.
struct Cases {
    num: Num,
    values: Vec<(u64, Label, Span)>,
    default: Option<Label>,
}

impl<'a> Flow<'a> {
    /// The state at the start of a function, with a buffer that has served before.
    pub fn reusing(mut statements: Vec<Stmt<'a>>) -> Flow<'a> {
        statements.clear();
        Flow { statements, ..Flow::default() }
    }

    fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    fn named_label(&mut self, name: Name) -> &mut NamedLabel {
        let label = self.new_label();
        self.named.entry(name).or_insert(NamedLabel { label, span: None, expression: None })
    }

    fn enter_at(&mut self, label: Label) {
        self.entry_count += 1;
        self.statements.push(Stmt::Label(label));
    }
}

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
        while !self.is(Tok::RBrace) && !self.is(Tok::End) {
            self.recovering(|parser| parser.statement(true))?;
        }
        self.apply_pragmas();
        self.check.may_fuse = may_fuse;
        if self.eat(Tok::RBrace) {
            Ok(())
        } else {
            Err(self.check.unit.diagnostics.fatal(span, "this '{' is not closed".into()))
        }
    }

    fn sub_statement(&mut self) -> Result<&'a [Stmt<'a>]> {
        self.collecting(|parser| parser.statement(false))
    }

    /// A whole expression, whose value is used or dropped.
    fn full_expression(&mut self) -> Result<Expr<'a>> {
        let expr = self.expression()?;
        self.deepest = self.deepest.max(expr.depth);
        self.check.value(expr)
    }

    fn condition(&mut self) -> Result<Expr<'a>> {
        let expr = self.full_expression()?;
        self.check.condition(expr)
    }

    fn statement(&mut self, may_declare: bool) -> Result {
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
                Tok::LBrace => parser.scoped(Self::block_items),
                _ if !parser.starts_declaration() => parser.command(),
                _ if may_declare => parser.declaration(),
                _ => parser.expected("a statement rather than a declaration"),
            }
        })
    }

    fn starts_declaration(&mut self) -> bool {
        self.keyword() == Some(Keyword::StaticAssert) || self.starts_type(self.peek())
    }

    /// Reads attributes, unless they begin a declaration.
    fn statement_attributes(&mut self) -> Result {
        let start = self.at;
        while self.keyword() == Some(Keyword::Attribute) && self.peek_at(1).kind == Tok::LParen {
            self.next();
            self.skip_group(Tok::LParen, Tok::RParen);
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

    /// Reads `name:` if it is next.
    fn named_label(&mut self) -> Result<bool> {
        if !self.is_name() || self.peek_at(1).kind != Tok::Colon {
            return Ok(false);
        }
        let (token, expression) = (self.next(), self.flow.open_expression);
        self.next();
        let named = self.flow.named_label(token.name);
        let label = named.label;
        named.expression = expression;
        if let Some(earlier) = named.span.replace(token.span) {
            let text = format!("label '{}' is defined twice", self.text(token));
            return Err(self.check.unit.diagnostics.conflict(token.span, text, earlier));
        }
        self.flow.enter_at(label);
        Ok(true)
    }

    /// Reads `case value:` or `default:` if it is next.
    fn case_label(&mut self) -> Result<bool> {
        let span = self.peek().span;
        let value = if self.eat_keyword(Keyword::Case) {
            Some(self.integer_range()?)
        } else if self.eat_keyword(Keyword::Default) {
            None
        } else {
            return Ok(false);
        };
        self.expect(Tok::Colon)?;
        let label = self.flow.new_label();
        match (&mut self.flow.switch, value) {
            (None, _) => return self.check.error(span, "this label is not in a 'switch'"),
            (Some(cases), Some(range)) => {
                let mask = cases.num.ir().mask();
                cases.values.extend(range.map(|value| (value as u64 & mask, label, span)));
            }
            (Some(Cases { default: default @ None, .. }), None) => *default = Some(label),
            _ => return self.check.error(span, "this 'switch' already has a 'default'"),
        }
        self.flow.enter_at(label);
        Ok(true)
    }

    /// Reads a statement that is not a block or a declaration.
    fn command(&mut self) -> Result {
        use Keyword::*;
        let (span, unroll) = (self.peek().span, self.unroll.take().unwrap_or_default());
        let keyword = self.keyword().filter(|keyword| {
            matches!(
                keyword,
                If | Switch | While | Do | For | Goto | Break | Continue | Return | Asm
            )
        });
        self.advance_if(keyword.is_some());
        let statement = match keyword {
            Some(If) => self.if_chain()?,
            Some(Switch) => self.switch()?,
            Some(keyword @ (While | Do | For)) => {
                Stmt::Loop(self.scoped(|parser| parser.iteration(keyword, unroll, span))?)
            }
            Some(Asm) => return self.check.error(span, "inline assembly is not supported"),
            _ if keyword.is_none() && self.eat(Tok::Semi) => return Ok(()),
            _ => {
                let statement = self.simple_statement(keyword, span)?;
                self.expect(Tok::Semi)?;
                statement
            }
        };
        self.flow.statements.push(statement);
        Ok(())
    }

    fn simple_statement(&mut self, keyword: Option<Keyword>, span: Span) -> Result<Stmt<'a>> {
        let (label, fault) = match keyword {
            Some(Keyword::Goto) => {
                let name = self.name()?;
                self.flow.gotos.push(self.at - 1);
                return Ok(Stmt::Goto(self.flow.named_label(name.name).label, span));
            }
            Some(Keyword::Break) => {
                (self.flow.break_label, "'break' is not in a loop or a 'switch'")
            }
            Some(Keyword::Continue) => (self.flow.continue_label, "'continue' is not in a loop"),
            Some(_) => return Ok(Stmt::Return(self.returned_value(span)?, span)),
            None => return Ok(Stmt::Expr(self.full_expression()?)),
        };
        label.map(|label| Stmt::Goto(label, span)).ok_or_else(|| self.check.report(span, fault))
    }

    fn returned_value(&mut self, span: Span) -> Result<Option<Expr<'a>>> {
        let result = self.check.function.map_or(Ty::void(), |func| func.prototype.get().result);
        let value = if self.is(Tok::Semi) { None } else { Some(self.full_expression()?) };
        match value {
            Some(value) if result.is_void() && !value.ty.is_void() => {
                self.check.error(span, "this function returns 'void', so 'return' takes no value")
            }
            Some(value) => self.check.implicit(value, result).map(Some),
            None if result.is_void() => Ok(None),
            None => self.check.error(span, format!("this function must return '{result}'")),
        }
    }

    fn if_chain(&mut self) -> Result<Stmt<'a>> {
        let (mut arms, mut has_condition) = (SmallVec::<[Arm; 2]>::new(), true);
        loop {
            let condition =
                if has_condition { Some(self.parenthesized(Self::condition)?) } else { None };
            let entries = self.flow.entry_count;
            let body = self.sub_statement()?;
            arms.push(Arm { condition, body, has_labels: self.flow.entry_count != entries });
            if !has_condition || !self.eat_keyword(Keyword::Else) {
                return Ok(Stmt::If(self.check.keep_all(&arms)));
            }
            has_condition = self.eat_keyword(Keyword::If);
        }
    }

    fn iteration(&mut self, keyword: Keyword, unroll: Unroll, span: Span) -> Result<&'a Loop<'a>> {
        let (mut condition, mut step) = (None, None);
        if keyword == Keyword::While {
            condition = Some(self.parenthesized(Self::condition)?);
        } else if keyword == Keyword::For {
            self.expect(Tok::LParen)?;
            if self.starts_declaration() {
                self.declaration()?;
            } else {
                let first = self.clause(Self::full_expression, Tok::Semi)?;
                self.flow.statements.extend(first.map(Stmt::Expr));
            }
            condition = self.clause(Self::condition, Tok::Semi)?;
            step = self.clause(Self::full_expression, Tok::RParen)?;
        }
        let (continue_label, break_label) = (self.flow.new_label(), self.flow.new_label());
        let outer = (
            self.flow.continue_label.replace(continue_label),
            self.flow.break_label.replace(break_label),
        );
        let body = self.sub_statement();
        (self.flow.continue_label, self.flow.break_label) = outer;
        let (body, tests_first) = (body?, keyword != Keyword::Do);
        if !tests_first {
            if !self.eat_keyword(Keyword::While) {
                return self.expected("'while'");
            }
            condition = Some(self.parenthesized(Self::condition)?);
            self.expect(Tok::Semi)?;
        }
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

    fn switch(&mut self) -> Result<Stmt<'a>> {
        let value = self.parenthesized(Self::full_expression)?;
        let Some(num) = value.ty.integer().map(Num::promoted) else {
            return self
                .check
                .error(value.span, format!("'switch' needs an integer, not '{}'", value.ty));
        };
        let end = self.flow.new_label();
        let outer_cases =
            self.flow.switch.replace(Cases { num, values: Vec::new(), default: None });
        let outer_break = self.flow.break_label.replace(end);
        let body = self.collecting(|parser| {
            parser.statement(false).map(|()| parser.flow.statements.push(Stmt::Label(end)))
        });
        self.flow.break_label = outer_break;
        let cases = std::mem::replace(&mut self.flow.switch, outer_cases);
        let (body, Cases { mut values, default, .. }) = (body?, cases.expect("this switch set it"));
        values.sort_by_key(|case| case.0);
        for pair in values.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let text = format!("this 'switch' has two cases for {}", num.value(pair[0].0));
            self.check.unit.diagnostics.conflict(pair[1].2, text, pair[0].2);
        }
        let cases =
            self.check.unit.arena.alloc_slice_fill_iter(values.iter().map(|case| (case.0, case.1)));
        let value = self.check.converted(value, num.into());
        Ok(Stmt::Switch(self.check.keep(Switch {
            value,
            cases,
            default: default.unwrap_or(end),
            body,
        })))
    }

    /// Reads the `{ ... }` of `({ ... })`.
    pub(super) fn statement_expression(&mut self) -> Result<Expr<'a>> {
        let (span, index) = (self.peek().span, self.flow.expressions.len());
        if self.check.function.is_none() {
            return self.check.error(span, "a statement expression must be in a function");
        }
        self.flow.expressions.push(self.at..self.at);
        let outer = (self.flow.switch.take(), self.flow.open_expression.replace(index));
        let outer_deepest = std::mem::take(&mut self.deepest);
        let statements = self.scoped(|parser| parser.collecting(Self::block_items));
        (self.flow.switch, self.flow.open_expression) = outer;
        self.flow.expressions[index].end = self.at;
        let deepest = std::mem::replace(&mut self.deepest, outer_deepest);
        let (statements, value) = match statements? {
            [before @ .., Stmt::Expr(last)] => (before, Some(*last)),
            all => (all, None),
        };
        let ty = value.map_or(Ty::void(), |value| value.ty.unqualified());
        self.check.enclosing(ExprKind::Statements(statements, value), ty, deepest, span)
    }

    /// Checks, at the end of a function, that each `goto` has a label that it may jump to.
    pub(super) fn check_gotos(&mut self) {
        for index in std::mem::take(&mut self.flow.gotos) {
            let token = self.tokens[index];
            let fault = match self.flow.named[&token.name] {
                NamedLabel { span: None, .. } => "is not defined",
                NamedLabel { expression: Some(inside), .. }
                    if !self.flow.expressions[inside].contains(&index) =>
                {
                    "is inside a statement expression"
                }
                _ => continue,
            };
            self.check.report(token.span, format!("label '{}' {fault}", self.text(token)));
        }
    }
}
