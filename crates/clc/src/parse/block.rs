//! Block literals, each a function within an expression.

use super::Parser;
use crate::ast::Expr;
use crate::check::Watch;
use crate::diagnostics::Result;
use crate::token::Tok;
use crate::types::{Kind, Prototype, Ty};
use std::mem::take;

impl<'a> Parser<'_, '_, 'a> {
    /// Reads `^ result (parameters) { ... }`, where the result and the parameters may be left out.
    pub(super) fn block_literal(&mut self) -> Result<Expr<'a>> {
        let span = self.next().span;
        self.check.require_blocks(span)?;
        let infers_result = self.is(Tok::LBrace) || self.is(Tok::LParen);
        let mut ty = match self.peek().kind {
            Tok::LBrace => Ty::void(),
            Tok::LParen => self.parameters_giving(Ty::void())?,
            _ => self.type_name()?,
        };
        if !matches!(ty.kind, Kind::Function(_)) {
            ty = self.check.function_giving(ty, &[], false, span)?;
        }
        let Kind::Block(block) = self.check.block_of(ty, span)?.kind else {
            unreachable!("it makes a block's type")
        };
        self.block_body(block.prototype, infers_result)
    }

    fn block_body(
        &mut self,
        prototype: &'a Prototype<'a>,
        infers_result: bool,
    ) -> Result<Expr<'a>> {
        let span = self.peek().span;
        let check = &mut self.check;
        let outer = (check.function, check.variable_count, take(&mut check.in_static_initializer));
        let (flow, deepest) = (take(&mut self.flow), self.deepest);
        let mut watch = Watch::default();
        check.swap_watch(&mut watch);

        let func = check.open_block(prototype, infers_result, span);
        let body = self.function_body(func, prototype);
        let closed = self.check.close_block(func, body);

        let check = &mut self.check;
        (check.function, check.variable_count, check.in_static_initializer) = outer;
        (self.flow, self.deepest) = (flow, deepest);
        check.swap_watch(&mut watch);
        check.block_literal(closed?, span)
    }
}
