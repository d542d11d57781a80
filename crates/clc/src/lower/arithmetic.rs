//! Arithmetic operators and conversions.

use super::expression::num_of;
use super::function::Lowering;
use crate::ast::{Expr, ExprKind};
use crate::token::Tok;
use cruller_front::Num;
use cruller_ir::*;

/// The one of three choices that suits a signed, an unsigned or a floating-point type.
pub fn for_kind<T>(num: Num, [signed, unsigned, float]: [T; 3]) -> T {
    match (num.is_float(), num.is_signed()) {
        (true, _) => float,
        (_, true) => signed,
        _ => unsigned,
    }
}

/// The operation that an arithmetic operator stands for on this type.
pub fn arithmetic_op(op: Tok, num: Num) -> BinaryOp {
    use BinaryOp::*;
    match op {
        Tok::Plus => for_kind(num, [Add, Add, FAdd]),
        Tok::Minus => for_kind(num, [Sub, Sub, FSub]),
        Tok::Star => for_kind(num, [Mul, Mul, FMul]),
        Tok::Slash => for_kind(num, [SDiv, UDiv, FDiv]),
        Tok::Percent if num.is_signed() => SRem,
        Tok::Percent => URem,
        Tok::Shr if num.is_signed() => AShr,
        Tok::Shr => LShr,
        Tok::Shl => Shl,
        Tok::Amp | Tok::AmpAmp => And,
        Tok::Pipe | Tok::PipePipe => Or,
        Tok::Caret => Xor,
        _ => unreachable!("'{}' is not an arithmetic operator", op.text()),
    }
}

/// The factors of a product that is worth fusing with an addition.
fn factors(expr: Expr<'_>) -> Option<[Expr<'_>; 2]> {
    match expr.kind {
        ExprKind::Binary { op: Tok::Star, left, right, .. } if !expr.looks_constant => {
            Some([left, right])
        }
        _ => None,
    }
}

impl<'a> Lowering<'_, '_, 'a> {
    /// `-` or `~`.
    pub fn unary(&mut self, op: Tok, operand: Expr<'a>, expr: Expr<'a>) -> Values {
        let values = self.values(operand);
        let num = num_of(expr.ty);
        self.locate(expr.span);
        match op {
            Tok::Tilde => values.into_iter().map(|value| self.emit.not(value)).collect(),
            _ if num.is_wide() => Values::from_slice(&self.wide_negate(&values)),
            _ => values.into_iter().map(|value| self.emit.negate(value, num)).collect(),
        }
    }

    pub fn convert(&mut self, operand: Expr<'a>, expr: Expr<'a>) -> Values {
        if expr.ty.is_void() {
            self.discard(operand);
            return Values::new();
        }
        let (ty, count) = expr.ty.ir();
        let from = num_of(operand.ty);
        let to = num_of(expr.ty);
        let values = self.values(operand);
        self.locate(expr.span);
        let are_addresses = ty.is_ptr() && operand.ty.ir().0.is_ptr();
        let converted = if are_addresses || (from.is_wide() && to.is_wide()) {
            values
        } else if to.is_wide() {
            Values::from_slice(&self.wide_from(values[0], from, to))
        } else if from.is_wide() {
            let number = self.wide_into(&values, from, to);
            Values::from_slice(&[self.emit.reinterpret(number, ty)])
        } else {
            values.into_iter().map(|value| self.convert_component(value, from, to, ty)).collect()
        };
        if converted.len() == count { converted } else { Values::from_elem(converted[0], count) }
    }

    /// Converts to `to`, which a value of type `ty` holds. Either side may be an address.
    fn convert_component(&mut self, value: Value, from: Num, to: Num, ty: Type) -> Value {
        if to == Num::Bool && self.emit.known_address(value).is_some() {
            return self.emit.constant(ty, 1);
        }
        let number = self.emit.reinterpret(value, from.ir());
        let converted = self.emit.convert(number, from, to);
        self.emit.reinterpret(converted, ty)
    }

    pub fn arithmetic(
        &mut self,
        op: Tok,
        may_fuse: bool,
        left: Expr<'a>,
        right: Expr<'a>,
        expr: Expr<'a>,
    ) -> Values {
        let num = num_of(expr.ty);
        let is_sum = matches!(op, Tok::Plus | Tok::Minus);
        if may_fuse && is_sum && num >= Num::Float && self.linker.is_some() {
            let subtracts = op == Tok::Minus;
            if let Some([a, b]) = factors(left) {
                return self.multiply_add([a, b, right], [false, false, subtracts], expr);
            }
            if let Some([a, b]) = factors(right) {
                return self.multiply_add([a, b, left], [subtracts, false, false], expr);
            }
        }
        let (left, right) = self.operands(left, right);
        let (token, op) = (op, arithmetic_op(op, num));
        self.locate(expr.span);
        if num.is_wide() {
            return Values::from_slice(&self.wide_binary(op, &left, &right));
        }
        // The reciprocal can then be folded, shared, or taken out of a loop.
        let by_reciprocal = op == BinaryOp::FDiv
            && num == Num::Float
            && self.linker.as_ref().is_some_and(|linker| linker.relaxes_division);
        let shows_zero_divisor = self.is_checked() && !num.is_float();
        let apply = |(a, b)| {
            if shows_zero_divisor
                && self.emit.known(b) == Some(0)
                && matches!(token, Tok::Slash | Tok::Percent)
            {
                return self.emit.0.binary(op, a, b);
            }
            if by_reciprocal {
                let one = self.emit.constant(Type::F32, 1f32.to_bits().into());
                let reciprocal = self.emit.binary(op, one, b);
                return self.emit.binary(BinaryOp::FMul, a, reciprocal);
            }
            let a = self.emit.widen(a, num);
            let b = self.emit.widen(b, num);
            let result = self.emit.binary(op, a, b);
            self.emit.narrow(result, num)
        };
        left.into_iter().zip(right).map(apply).collect()
    }

    fn multiply_add(
        &mut self,
        operands: [Expr<'a>; 3],
        negated: [bool; 3],
        expr: Expr<'a>,
    ) -> Values {
        let operands = operands.map(|operand| self.values(operand));
        self.locate(expr.span);
        let (ty, count) = expr.ty.ir();
        let fuse = |lane: usize| {
            let args = [0, 1, 2].map(|index| match operands[index][lane] {
                value if negated[index] => self.emit.unary(UnaryOp::FNeg, value),
                value => value,
            });
            self.emit.inst(Op::Mad, ty, &args)
        };
        (0..count).map(fuse).collect()
    }
}
