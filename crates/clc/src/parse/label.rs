//! Labels, the cases of a `switch`, and the statement expressions that no jump may enter.

use super::Parser;
use crate::ast::{Expr, ExprKind, Label, Stmt, Switch, Var};
use crate::check::Guard;
use crate::diagnostics::Result;
use crate::names::{Keyword, Name};
use crate::source::Span;
use crate::token::Tok;
use crate::types::Ty;
use cruller_front::Num;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What is known of the control flow in the function being read.
#[derive(Default)]
pub struct Flow<'a> {
    /// The statements of all the bodies that are open.
    pub statements: Vec<Stmt<'a>>,
    pub label_count: u32,
    /// The number of named labels and cases so far.
    pub entry_count: u32,
    named: Vec<NamedLabel>,
    /// The index among those of the label that each name stands for.
    visible: FxHashMap<Name, usize>,
    /// For each `goto`, the index of the token that names its target, and the index of that.
    gotos: Vec<(usize, usize)>,
    /// Whether code that can run jumps to each label.
    reached: Vec<bool>,
    /// The tokens from the first `else` of the latest `if` to its end.
    pub last_else: Option<Range<usize>>,
    /// Under the checker, the variables of the blocks that are open.
    pub live: Vec<&'a Var<'a>>,
    /// The tokens of each statement expression so far.
    expressions: Vec<Range<usize>>,
    /// The index of the innermost statement expression that is open.
    open_expression: Option<usize>,
    pub break_label: Option<Label>,
    pub continue_label: Option<Label>,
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
    values: Vec<(u128, Label, Span)>,
    default: Option<Label>,
    /// Whether the `switch` itself can never run.
    is_dead: bool,
    /// The value, if it is a constant.
    known: Option<i128>,
    /// Whether a case so far has that value.
    is_matched: bool,
}

/// The names that `__label__` has declared in a block, with what they stood for outside it.
type Hidden = Vec<(Name, Option<usize>)>;

impl<'a> Flow<'a> {
    /// The state at the start of a function, with a buffer that has served before.
    pub fn reusing(mut statements: Vec<Stmt<'a>>) -> Flow<'a> {
        statements.clear();
        Flow { statements, ..Flow::default() }
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    pub fn reach(&mut self, label: Label) {
        self.reached.resize(self.label_count as usize, false);
        self.reached[label.0 as usize] = true;
    }

    pub fn is_reached(&self, label: Label) -> bool {
        self.reached.get(label.0 as usize) == Some(&true)
    }

    /// The index of the label with this name.
    fn find(&mut self, name: Name) -> usize {
        let label = self.new_label();
        *self.visible.entry(name).or_insert_with(|| {
            self.named.push(NamedLabel { label, span: None, expression: None });
            self.named.len() - 1
        })
    }

    pub fn reveal(&mut self, hidden: Hidden) {
        for (name, outer) in hidden.into_iter().rev() {
            self.visible.remove(&name);
            self.visible.extend(outer.map(|outer| (name, outer)));
        }
    }

    fn enter_at(&mut self, label: Label) {
        self.entry_count += 1;
        self.statements.push(Stmt::Label(label));
    }
}

impl<'a> Parser<'_, '_, 'a> {
    /// Reads the name after `goto`.
    pub(super) fn goto_target(&mut self) -> Result<Label> {
        let name = self.name()?;
        let index = self.flow.find(name.name);
        self.flow.gotos.push((self.at - 1, index));
        Ok(self.flow.named[index].label)
    }

    /// Reads any `__label__` declarations at the start of a block.
    pub(super) fn local_labels(&mut self) -> Result<Hidden> {
        let mut hidden = Hidden::new();
        while self.eat_keyword(Keyword::Label) {
            loop {
                let name = self.name()?.name;
                hidden.push((name, self.flow.visible.remove(&name)));
                if !self.eat(Tok::Comma) {
                    break;
                }
            }
            self.expect(Tok::Semi)?;
        }
        Ok(hidden)
    }

    /// Reads `name:` if it is next.
    pub(super) fn named_label(&mut self) -> Result<bool> {
        if !self.is_name() || self.peek_at(1).kind != Tok::Colon {
            return Ok(false);
        }
        let token = self.next();
        let expression = self.flow.open_expression;
        self.next();
        self.check.watch.is_dead = false;
        let index = self.flow.find(token.name);
        let named = &mut self.flow.named[index];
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
    pub(super) fn case_label(&mut self) -> Result<bool> {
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
            (None, _) => return self.error(span, "this label is not in a 'switch'"),
            (Some(cases), Some(range)) => {
                let is_match = cases.known.is_none_or(|known| range.contains(&known));
                cases.is_matched |= is_match && cases.known.is_some();
                self.check.watch.is_dead &= cases.is_dead || !is_match;
                cases.values.extend(range.map(|value| (cases.num.bits(value), label, span)));
            }
            (Some(cases @ Cases { default: None, .. }), None) => {
                cases.default = Some(label);
                self.check.watch.is_dead &= cases.is_dead || cases.is_matched;
            }
            _ => return self.error(span, "this 'switch' already has a 'default'"),
        }
        self.flow.enter_at(label);
        Ok(true)
    }

    pub(super) fn switch(&mut self) -> Result<Stmt<'a>> {
        let value = self.parenthesized(Self::full_expression)?;
        let Some(num) = value.ty.integer().map(Num::promoted) else {
            let text = format!("'switch' needs an integer, not '{}'", value.ty);
            return self.error(value.span, text);
        };
        let end = self.flow.new_label();
        let is_dead = std::mem::replace(&mut self.check.watch.is_dead, true);
        let known = self.check.small_constant(value);
        let cases =
            Cases { num, values: Vec::new(), default: None, is_dead, known, is_matched: false };
        let outer_cases = self.flow.switch.replace(cases);
        let outer_break = self.flow.break_label.replace(end);
        let outer = self.check.watch.guard;
        self.check.watch.guard = Some(self.check.keep(Guard { condition: value, outer }));
        let body = self.collecting(|parser| {
            parser.statement(false).map(|()| parser.flow.statements.push(Stmt::Label(end)))
        });
        self.check.watch.guard = outer;
        self.flow.break_label = outer_break;
        let cases = std::mem::replace(&mut self.flow.switch, outer_cases);
        let body = body?;
        let Cases { mut values, default, is_matched, .. } = cases.expect("this switch set it");
        values.sort_by_key(|case| case.0);
        for pair in values.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let text = format!("this 'switch' has two cases for {}", num.value(pair[0].0));
            self.check.unit.diagnostics.conflict(pair[1].2, text, pair[0].2);
        }
        let cases =
            self.check.unit.arena.alloc_slice_fill_iter(values.iter().map(|case| (case.0, case.1)));
        let is_covered =
            known.is_none() && self.check.check_coverage(value, cases, default.is_some());
        let may_skip = !(is_dead || is_matched || is_covered || default.is_some());
        self.check.watch.is_dead &= !(may_skip || self.flow.is_reached(end));
        let value = self.check.converted(value, num.into());
        let default = default.unwrap_or(end);
        Ok(Stmt::Switch(self.check.keep(Switch { value, cases, default, body })))
    }

    /// Reads the `{ ... }` of `({ ... })`.
    pub(super) fn statement_expression(&mut self) -> Result<Expr<'a>> {
        let span = self.peek().span;
        let index = self.flow.expressions.len();
        if self.check.function.is_none() {
            return self.error(span, "a statement expression must be in a function");
        }
        self.flow.expressions.push(self.at..self.at);
        let outer = (self.flow.switch.take(), self.flow.open_expression.replace(index));
        let outer_deepest = std::mem::take(&mut self.deepest);
        let live = self.flow.live.len();
        let statements = self.scoped(|parser| parser.collecting(Self::block_items));
        // The value may lie in one of its variables, so they are not ended.
        self.flow.live.truncate(live);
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
        for (index, target) in std::mem::take(&mut self.flow.gotos) {
            let token = self.tokens[index];
            let fault = match self.flow.named[target] {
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
