//! Statements as blocks and branches.

use super::condition::is_cheap;
use super::function::Lowering;
use crate::ast::{Arm, Expr, ExprKind, Label, Loop, Stmt, Switch};
use crate::source::Span;
use crate::token::Tok;
use cruller_ir::Block;

impl<'a> Lowering<'_, '_, 'a> {
    pub fn statements(&mut self, statements: &[Stmt<'a>]) {
        for statement in statements {
            if self.is_hopeless() {
                return;
            }
            match *statement {
                Stmt::Expr(expr) => self.discard(expr),
                Stmt::Init(var, initializer) => self.initialize(var, initializer),
                Stmt::Asm(asm) => self.assembly(asm),
                Stmt::Begin(var) => self.begin_variable(var),
                Stmt::End(var) => self.end_variable(var),
                Stmt::If(arms) => self.if_chain(arms),
                Stmt::Loop(iteration) => self.iteration(iteration),
                Stmt::Switch(switch) => self.switch(switch),
                Stmt::Label(label) => {
                    let block = self.label(label);
                    self.continue_in(block);
                }
                Stmt::Goto(label, span) => {
                    let block = self.label(label);
                    self.locate(span);
                    self.anchor_line();
                    self.emit.jump(block, &[]);
                    self.emit.block = self.new_block();
                }
                Stmt::Return(value, span) => {
                    self.return_value(value, span);
                    self.emit.block = self.new_block();
                }
            }
        }
    }

    fn label(&mut self, label: Label) -> Block {
        *self.labels[label.0 as usize].get_or_insert_with(|| self.emit.func.add_block())
    }

    fn return_value(&mut self, value: Option<Expr<'a>>, span: Span) {
        let values = match (value, self.result) {
            (Some(value), Some(result)) => {
                let source = self.place(value);
                self.copy(result, source, value.ty.size());
                Default::default()
            }
            _ => value.map(|value| self.values(value)).unwrap_or_default(),
        };
        self.locate(span);
        self.anchor_line();
        self.emit.ret(&values);
    }

    /// Ends the block with a branch. A costly operand of `&&` or `||` gets its own branch.
    fn branch(&mut self, condition: Expr<'a>, yes: Block, no: Block) {
        match condition.kind {
            ExprKind::Unary(Tok::Bang, operand) => self.branch(operand, no, yes),
            ExprKind::Logical(op, left, right) if !is_cheap(right) => {
                let second = self.new_block();
                let (on_true, on_false) =
                    if op == Tok::AmpAmp { (second, no) } else { (yes, second) };
                self.branch(left, on_true, on_false);
                self.emit.block = second;
                self.branch(right, yes, no);
            }
            _ => {
                let truth = self.truth(condition);
                self.locate(condition.span);
                self.emit.branch(truth, yes, no);
            }
        }
    }

    fn if_chain(&mut self, arms: &[Arm<'a>]) {
        let join = self.new_block();
        let mut is_decided = false;
        for (index, arm) in arms.iter().enumerate() {
            let known = match arm.condition {
                None => Some(true),
                Some(condition) if condition.looks_constant && condition.ty.integer().is_some() => {
                    super::evaluate(self.module, condition).map(|bits| bits != 0)
                }
                Some(_) => None,
            };
            // What can never run is left out, since it may call functions that do not exist.
            if (is_decided || known == Some(false)) && !arm.has_labels {
                continue;
            }
            is_decided |= known == Some(true);
            let rest = if index + 1 == arms.len() { join } else { self.new_block() };
            if let Some(condition) = arm.condition {
                let body = self.new_block();
                self.branch(condition, body, rest);
                self.emit.block = body;
            }
            self.statements(arm.body);
            self.emit.jump(join, &[]);
            self.emit.block = rest;
        }
        if self.emit.block != join {
            self.continue_in(join);
        }
    }

    fn iteration(&mut self, iteration: &Loop<'a>) {
        let header = self.new_block();
        let done = self.label(iteration.break_label);
        self.emit.func.blocks[header].unroll = iteration.unroll;
        self.locate(iteration.span);
        self.continue_in(header);
        if let Some(condition) = iteration.condition.filter(|_| iteration.tests_first) {
            let body = self.new_block();
            self.branch(condition, body, done);
            self.emit.block = body;
        }
        self.statements(iteration.body);
        if let Some(latch) = self.labels[iteration.continue_label.0 as usize] {
            self.continue_in(latch);
        }
        if let Some(step) = iteration.step {
            self.discard(step);
        }
        self.locate(iteration.span);
        match iteration.condition.filter(|_| !iteration.tests_first) {
            Some(condition) => self.branch(condition, header, done),
            None => self.emit.jump(header, &[]),
        }
        self.emit.block = done;
    }

    fn switch(&mut self, switch: &Switch<'a>) {
        let words = self.values(switch.value);
        let cases: Vec<_> =
            switch.cases.iter().map(|&(bits, label)| (bits, self.label(label))).collect();
        let default = self.label(switch.default);
        self.locate(switch.value.span);
        if switch.value.ty.is_wide() {
            self.wide_switch(&words, &cases, default);
        } else {
            let cases: Vec<_> =
                cases.into_iter().map(|(bits, block)| (bits as u64, block)).collect();
            self.emit.switch(words[0], &cases, default);
        }
        self.emit.block = self.new_block();
        self.statements(switch.body);
    }
}
