//! Expressions as values: one IR value for each component.

use super::function::{Home, Lowering, Updating};
use crate::ast::{Expr, ExprKind};
use crate::token::Tok;
use crate::types::Ty;
use cruller_front::Num;
use cruller_ir::*;
use smallvec::smallvec;

/// The numeric type of each component. A pointer or a sampler is an unsigned integer.
pub fn num_of(ty: Ty) -> Num {
    ty.num().map_or_else(|| Num::int(ty.size(), false), |(num, _)| num)
}

fn is_old(expr: Expr) -> bool {
    match expr.kind {
        ExprKind::Convert(inner) => matches!(inner.kind, ExprKind::Old),
        kind => matches!(kind, ExprKind::Old),
    }
}

/// Whether it cannot be part of a constant expression.
fn needs_running(expr: Expr) -> bool {
    use ExprKind::*;
    let is_call = matches!(expr.kind, Call(..) | CallEach(..) | Printf(..));
    is_call || matches!(expr.kind, Assign(..) | Update { .. } | Statements(..) | Temporary(..))
}

impl<'a> Lowering<'_, '_, 'a> {
    pub fn scalar(&mut self, expr: Expr<'a>) -> Value {
        self.values(expr)[0]
    }

    /// Evaluates an expression for its effects.
    pub fn discard(&mut self, expr: Expr<'a>) {
        if expr.ty.is_aggregate() {
            self.place(expr);
        } else {
            self.values(expr);
        }
    }

    /// The components of a scalar or a vector, or the address of the aggregate that a call gives.
    pub fn values(&mut self, expr: Expr<'a>) -> Values {
        use ExprKind::*;
        let ty = expr.ty;
        self.is_dynamic |= needs_running(expr);
        if self.is_hopeless() {
            return self.zeros(ty);
        }
        match expr.kind {
            Const(bits) => self.splat(ty, bits),
            Var(var) if let Some(bits) = var.constant.get() => self.splat(ty, bits),
            Var(var) if let Some(Home::Values(values)) = self.home(var) => values.clone(),
            Swizzle(whole, lanes) if !self.is_in_memory(whole) => {
                let whole = self.values(whole);
                lanes.iter().map(|&lane| whole[usize::from(lane).min(whole.len() - 1)]).collect()
            }
            Element(whole, index) if whole.ty.is_vector() && !self.is_in_memory(whole) => {
                let components = self.values(whole);
                let index = self.scalar(index);
                self.locate(expr.span);
                self.check_component(whole.ty, index);
                Values::from_slice(&[self.emit.pick(&components, index)])
            }
            Var(_) | Deref(_) | Member(..) | Element(..) | Swizzle(..) | Temporary(..) => {
                let place = self.place(expr);
                self.locate(expr.span);
                self.load(place, ty)
            }
            AddressOf(object) => Values::from_slice(&[self.place(object).address]),
            Vector(parts) => parts.iter().flat_map(|part| self.values(part)).collect(),
            Convert(operand) => self.convert(operand, expr),
            Unary(Tok::Bang, _) | Compare(..) | Logical(..) => self.truth_values(expr),
            Binary { op, may_fuse, left, right } => {
                self.arithmetic(op, may_fuse, left, right, expr)
            }
            Conditional(condition, yes, no) => self.conditional(condition, yes, no, expr),
            Comma(first, second) => {
                self.discard(first);
                self.values(second)
            }
            Assign(target, value) => self.assign(target, value, expr),
            Update { target, value, gives_old } => self.update(target, value, gives_old, expr),
            Old => self.old_value(expr),
            Call(..) | CallEach(..) | Printf(..) | Operation(..) => self.call(expr),
            Statements(statements, value) => {
                self.statements(statements);
                value.map(|value| self.values(value)).unwrap_or_default()
            }
            Unary(op, operand) => self.unary(op, operand, expr),
            Reinterpret(operand) => {
                let values = self.values(operand);
                let (to, count) = ty.ir();
                self.locate(expr.span);
                self.emit.regroup(&values, to, count)
            }
            PointerAdd(pointer, index) => {
                let (pointer, index) = self.operands(pointer, index);
                self.locate(expr.span);
                smallvec![self.emit.ptr_add(pointer[0], index[0], ty.pointee().map_or(1, Ty::size))]
            }
            PointerIfIn(space, pointer) => {
                let pointer = self.scalar(pointer);
                self.locate(expr.span);
                smallvec![self.emit.pointer_if_in(space, pointer)]
            }
            Function(_) => unreachable!("the checker lets no function be a value"),
        }
    }

    fn splat(&mut self, ty: Ty, bits: u64) -> Values {
        if ty.is_wide() {
            return Values::from_slice(&self.wide_constant(bits.into()));
        }
        let (ty, count) = ty.ir();
        Values::from_elem(self.emit.constant(ty, bits), count)
    }

    /// Evaluates two operands. The target of a compound assignment is read last, since a call
    /// in the other operand may change it.
    pub fn operands(&mut self, left: Expr<'a>, right: Expr<'a>) -> (Values, Values) {
        if is_old(left) {
            let right = self.values(right);
            return (self.values(left), right);
        }
        (self.values(left), self.values(right))
    }

    fn assign(&mut self, target: Expr<'a>, value: Expr<'a>, expr: Expr<'a>) -> Values {
        let values = self.values(value);
        let place = self.place(target);
        self.locate(expr.span);
        self.store(place, &values);
        values
    }

    fn update(
        &mut self,
        target: Expr<'a>,
        value: Expr<'a>,
        gives_old: bool,
        expr: Expr<'a>,
    ) -> Values {
        let place = self.place(target);
        let unread = self.zeros(expr.ty);
        self.updates.push(Updating { place, ty: target.ty, old: unread });
        let new = self.values(value);
        let Updating { old, .. } = self.updates.pop().expect("it was pushed above");
        self.locate(expr.span);
        self.store(place, &new);
        if gives_old { old } else { new }
    }

    /// Reads the target of the innermost compound assignment.
    fn old_value(&mut self, expr: Expr<'a>) -> Values {
        let innermost = self.updates.len() - 1;
        let Updating { place, ty, .. } = self.updates[innermost];
        self.locate(expr.span);
        let old = self.load(place, ty);
        self.updates[innermost].old = old.clone();
        old
    }
}
