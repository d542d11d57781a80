//! Comparisons, logical operators and `?:`.

use super::arithmetic::{arithmetic_op, for_kind};
use super::expression::num_of;
use super::function::Lowering;
use crate::ast::{Expr, ExprKind};
use crate::token::Tok;
use cruller_front::Num;
use cruller_ir::*;
use smallvec::smallvec;

/// An operand of `&&`, `||` or `?:` with at most this many operations, none of which can fail,
/// is evaluated whether it is needed or not, which saves a branch.
const CHEAP: u8 = 4;

pub fn is_cheap(expr: Expr) -> bool {
    expr.cost <= CHEAP
}

impl<'a> Lowering<'_, '_, 'a> {
    /// A comparison or logical operation as numbers: 1 for a true scalar, -1 in a vector.
    pub fn truth_values(&mut self, expr: Expr<'a>) -> Values {
        let ty = expr.ty.ir().0;
        let is_signed = expr.ty.is_vector();
        self.truths(expr).into_iter().map(|truth| self.emit.resize(truth, ty, is_signed)).collect()
    }

    pub fn truth(&mut self, expr: Expr<'a>) -> Value {
        self.truths(expr)[0]
    }

    /// Whether each component is other than zero, as `Bool` values.
    fn truths(&mut self, expr: Expr<'a>) -> Values {
        match expr.kind {
            ExprKind::Compare(op, left, right) => {
                let (a, b) = self.operands(left, right);
                self.locate(expr.span);
                self.compare(op, num_of(left.ty), a, b)
            }
            ExprKind::Unary(Tok::Bang, operand) => {
                self.truths(operand).into_iter().map(|truth| self.emit.not(truth)).collect()
            }
            ExprKind::Logical(op, left, right) if expr.ty.is_vector() || is_cheap(right) => {
                let a = self.truths(left);
                let b = self.truths(right);
                self.locate(expr.span);
                a.into_iter().zip(b).map(|(a, b)| self.logical(op, a, b)).collect()
            }
            ExprKind::Logical(op, left, right) => {
                self.choose(left, &[Type::BOOL], |this, is_true| {
                    if is_true == (op == Tok::AmpAmp) {
                        return this.truths(right);
                    }
                    Values::from_slice(&[this.emit.constant(Type::BOOL, is_true.into())])
                })
            }
            ExprKind::Convert(operand) if expr.ty.scalar() == Some(Num::Bool) => {
                self.truths(operand)
            }
            _ => {
                let values = self.values(expr);
                let num = num_of(expr.ty);
                if num.is_wide() {
                    return smallvec![self.wide_is_nonzero(&values)];
                }
                values.into_iter().map(|value| self.emit.is_nonzero(value, num)).collect()
            }
        }
    }

    fn logical(&mut self, op: Tok, a: Value, b: Value) -> Value {
        match self.emit.known(a) {
            Some(bits) if (bits != 0) == (op == Tok::AmpAmp) => b,
            Some(_) => a,
            None => self.emit.binary(arithmetic_op(op, Num::Bool), a, b),
        }
    }

    pub fn conditional(
        &mut self,
        condition: Expr<'a>,
        yes: Expr<'a>,
        no: Expr<'a>,
        expr: Expr<'a>,
    ) -> Values {
        let (ty, count) = expr.ty.ir();
        let mask: Values = if condition.ty.is_vector() {
            let values = self.values(condition).into_iter();
            values.map(|value| self.emit.compare_const(CompareOp::SLt, value, 0)).collect()
        } else if yes.cost.saturating_add(no.cost) <= CHEAP && !condition.looks_constant {
            Values::from_elem(self.truth(condition), count)
        } else {
            return self.choose(condition, &vec![ty; count], |this, is_true| {
                this.values(if is_true { yes } else { no })
            });
        };
        let yes = self.values(yes);
        let no = self.values(no);
        self.locate(expr.span);
        (0..count).map(|lane| self.emit.select(mask[lane], yes[lane], no[lane])).collect()
    }

    /// Runs `arm` for the way that `condition` goes, and gives its values, of these types.
    pub fn choose(
        &mut self,
        condition: Expr<'a>,
        types: &[Type],
        mut arm: impl FnMut(&mut Self, bool) -> Values,
    ) -> Values {
        let truth = self.truth(condition);
        if let Some(bits) = self.emit.known(truth) {
            return arm(self, bits != 0);
        }
        let [yes, no, join] = [(); 3].map(|()| self.new_block());
        self.emit.branch(truth, yes, no);
        for (block, is_true) in [(yes, true), (no, false)] {
            self.emit.block = block;
            let values = arm(self, is_true);
            self.emit.jump(join, &values);
        }
        self.emit.block = join;
        types.iter().map(|&ty| self.emit.func.add_param(join, ty)).collect()
    }

    /// Compares two values of type `num`, component by component.
    fn compare(&mut self, op: Tok, num: Num, a: Values, b: Values) -> Values {
        use CompareOp::*;
        let (a, b) = if matches!(op, Tok::Gt | Tok::Ge) { (b, a) } else { (a, b) };
        let op = match op {
            Tok::EqEq => for_kind(num, [Eq, Eq, FEq]),
            Tok::Ne => for_kind(num, [Ne, Ne, FNe]),
            Tok::Lt | Tok::Gt => for_kind(num, [SLt, ULt, FLt]),
            _ => for_kind(num, [SLe, ULe, FLe]),
        };
        if num.is_wide() {
            return smallvec![self.wide_compare(op, &a, &b)];
        }
        let compare = |(a, b)| {
            let a = self.emit.widen(a, num);
            let b = self.emit.widen(b, num);
            self.emit.compare(op, a, b)
        };
        a.into_iter().zip(b).map(compare).collect()
    }
}
