//! Expressions as values: one IR value for each component.

use super::function::{Home, Lowering};
use crate::ast::{Expr, ExprKind};
use crate::token::Tok;
use crate::types::Ty;
use cruller_front::Num;
use cruller_ir::*;

/// An operand of `&&`, `||` or `?:` with at most this many operations, none of which can fail,
/// is evaluated whether it is needed or not, which saves a branch.
const CHEAP: u8 = 4;

/// The operation that an arithmetic operator stands for on this type.
pub fn arithmetic_op(op: Tok, num: Num) -> BinaryOp {
    use BinaryOp::*;
    let (signed, unsigned, float) = match op {
        Tok::Plus => (Add, Add, FAdd),
        Tok::Minus => (Sub, Sub, FSub),
        Tok::Star => (Mul, Mul, FMul),
        Tok::Slash => (SDiv, UDiv, FDiv),
        Tok::Percent => return if num.is_signed() { SRem } else { URem },
        Tok::Shr => return if num.is_signed() { AShr } else { LShr },
        Tok::Shl => return Shl,
        Tok::Amp | Tok::AmpAmp => return And,
        Tok::Pipe | Tok::PipePipe => return Or,
        Tok::Caret => return Xor,
        _ => unreachable!("'{}' is not an arithmetic operator", op.text()),
    };
    if num.is_float() {
        float
    } else if num.is_signed() {
        signed
    } else {
        unsigned
    }
}

/// The numeric type of each component. A pointer or a sampler is an unsigned integer.
fn num_of(ty: Ty) -> Num {
    ty.num().map_or_else(|| Num::int(ty.size(), false), |(num, _)| num)
}

fn is_old(expr: Expr) -> bool {
    match expr.kind {
        ExprKind::Convert(inner) => matches!(inner.kind, ExprKind::Old),
        kind => matches!(kind, ExprKind::Old),
    }
}

impl<'a> Lowering<'_, '_, 'a> {
    pub fn is_cheap(expr: Expr) -> bool {
        expr.cost <= CHEAP
    }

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
        let needs_running = matches!(
            expr.kind,
            Assign(..)
                | Update { .. }
                | Call(..)
                | CallEach(..)
                | Printf(..)
                | Statements(..)
                | Temporary(..)
        );
        self.is_dynamic |= needs_running;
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
                let (whole, index) = (self.values(whole), self.scalar(index));
                Values::from_slice(&[self.emit.pick(&whole, index)])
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
            Assign(..) | Update { .. } | Old => self.assignment(expr),
            Call(..) | CallEach(..) | Printf(..) | Operation(..) => self.call(expr),
            Statements(statements, value) => {
                self.statements(statements);
                value.map(|value| self.values(value)).unwrap_or_default()
            }
            Reinterpret(_) | Unary(..) | PointerAdd(..) | PointerIfIn(..) => self.simple(expr),
            Function(_) => unreachable!("the checker lets no function be a value"),
        }
    }

    fn splat(&mut self, ty: Ty, bits: u64) -> Values {
        let (ty, count) = ty.ir();
        Values::from_elem(self.emit.constant(ty, bits), count)
    }

    /// Evaluates two operands. The target of a compound assignment is read last, since a call
    /// in the other operand may change it.
    fn operands(&mut self, left: Expr<'a>, right: Expr<'a>) -> (Values, Values) {
        if is_old(left) {
            let right = self.values(right);
            return (self.values(left), right);
        }
        (self.values(left), self.values(right))
    }

    fn simple(&mut self, expr: Expr<'a>) -> Values {
        let (ty, count) = expr.ty.ir();
        let (first, second) = match expr.kind {
            ExprKind::PointerAdd(pointer, index) => self.operands(pointer, index),
            ExprKind::Reinterpret(only)
            | ExprKind::Unary(_, only)
            | ExprKind::PointerIfIn(_, only) => (self.values(only), Values::new()),
            _ => unreachable!("it is not a simple operation"),
        };
        self.locate(expr.span);
        let (emit, num) = (&mut self.emit, num_of(expr.ty));
        let apply = |&value: &Value| match expr.kind {
            ExprKind::PointerAdd(..) => {
                emit.ptr_add(value, second[0], expr.ty.pointee().map_or(1, Ty::size))
            }
            ExprKind::PointerIfIn(space, _) => emit.pointer_if_in(space, value),
            ExprKind::Unary(Tok::Tilde, _) => emit.not(value),
            _ => emit.negate(value, num),
        };
        match expr.kind {
            ExprKind::Reinterpret(_) => self.emit.regroup(&first, ty, count),
            _ => first.iter().map(apply).collect(),
        }
    }

    fn convert(&mut self, operand: Expr<'a>, expr: Expr<'a>) -> Values {
        if expr.ty.is_void() {
            self.discard(operand);
            return Values::new();
        }
        let (ty, count) = expr.ty.ir();
        let (from, to) = (num_of(operand.ty), num_of(expr.ty));
        let mut values = self.values(operand);
        self.locate(expr.span);
        for value in values.iter_mut().filter(|_| !(ty.is_ptr() && operand.ty.ir().0.is_ptr())) {
            *value = if to == Num::Bool && self.emit.known_address(*value).is_some() {
                self.emit.constant(ty, 1)
            } else {
                let number = self.emit.reinterpret(*value, from.ir());
                let converted = self.emit.convert(number, from, to);
                self.emit.reinterpret(converted, ty)
            };
        }
        if values.len() == count { values } else { Values::from_elem(values[0], count) }
    }

    fn arithmetic(
        &mut self,
        op: Tok,
        may_fuse: bool,
        left: Expr<'a>,
        right: Expr<'a>,
        expr: Expr<'a>,
    ) -> Values {
        let num = num_of(expr.ty);
        if may_fuse
            && num >= Num::Float
            && matches!(op, Tok::Plus | Tok::Minus)
            && self.linker.is_some()
        {
            let factors = |side: Expr<'a>| match side.kind {
                ExprKind::Binary { op: Tok::Star, left, right, .. } if !side.looks_constant => {
                    Some([left, right])
                }
                _ => None,
            };
            let subtracts = op == Tok::Minus;
            if let Some([a, b]) = factors(left) {
                return self.multiply_add([a, b, right], [false, false, subtracts], expr);
            }
            if let Some([a, b]) = factors(right) {
                return self.multiply_add([a, b, left], [subtracts, false, false], expr);
            }
        }
        let (mut values, right) = self.operands(left, right);
        self.locate(expr.span);
        for (value, other) in values.iter_mut().zip(right) {
            let (a, b) = (self.emit.widen(*value, num), self.emit.widen(other, num));
            let result = self.emit.binary(arithmetic_op(op, num), a, b);
            *value = self.emit.narrow(result, num);
        }
        values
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

    /// A comparison or logical operation as numbers: 1 for a true scalar, -1 in a vector.
    fn truth_values(&mut self, expr: Expr<'a>) -> Values {
        let truths = self.truths(expr);
        truths
            .into_iter()
            .map(|truth| self.emit.resize(truth, expr.ty.ir().0, expr.ty.is_vector()))
            .collect()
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
                a.into_iter().zip(b).map(|(a, b)| self.compare(op, num_of(left.ty), a, b)).collect()
            }
            ExprKind::Unary(Tok::Bang, operand) => {
                self.truths(operand).into_iter().map(|truth| self.emit.not(truth)).collect()
            }
            ExprKind::Logical(op, left, right) if expr.ty.is_vector() || Self::is_cheap(right) => {
                let (a, b) = (self.truths(left), self.truths(right));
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
                values
                    .into_iter()
                    .map(|value| self.emit.is_nonzero(value, num_of(expr.ty)))
                    .collect()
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

    fn compare(&mut self, op: Tok, num: Num, a: Value, b: Value) -> Value {
        use CompareOp::*;
        let (signed, unsigned, float) = match op {
            Tok::EqEq => (Eq, Eq, FEq),
            Tok::Ne => (Ne, Ne, FNe),
            Tok::Lt | Tok::Gt => (SLt, ULt, FLt),
            _ => (SLe, ULe, FLe),
        };
        let (a, b) = if matches!(op, Tok::Gt | Tok::Ge) { (b, a) } else { (a, b) };
        let (a, b) = (self.emit.widen(a, num), self.emit.widen(b, num));
        self.emit.compare(
            if num.is_float() {
                float
            } else if num.is_signed() {
                signed
            } else {
                unsigned
            },
            a,
            b,
        )
    }

    fn conditional(
        &mut self,
        condition: Expr<'a>,
        yes: Expr<'a>,
        no: Expr<'a>,
        expr: Expr<'a>,
    ) -> Values {
        let (ty, count) = expr.ty.ir();
        let mask: Values = if condition.ty.is_vector() {
            let values = self.values(condition);
            values
                .into_iter()
                .map(|value| self.emit.compare_const(CompareOp::SLt, value, 0))
                .collect()
        } else if yes.cost.saturating_add(no.cost) <= CHEAP && !condition.looks_constant {
            Values::from_elem(self.truth(condition), count)
        } else {
            return self.choose(condition, &vec![ty; count], |this, is_true| {
                this.values(if is_true { yes } else { no })
            });
        };
        let (yes, no) = (self.values(yes), self.values(no));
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

    fn assignment(&mut self, expr: Expr<'a>) -> Values {
        let (place, stored, result) = match expr.kind {
            ExprKind::Assign(target, value) => {
                let values = self.values(value);
                (self.place(target), values, None)
            }
            ExprKind::Update { target, value, gives_old } => {
                let place = self.place(target);
                let unread = self.zeros(expr.ty);
                self.updates.push((place, target.ty, unread));
                let values = self.values(value);
                let old = self.updates.pop().map(|update| update.2);
                (place, values, old.filter(|_| gives_old))
            }
            _ => {
                let innermost = self.updates.len() - 1;
                let (place, ty, _) = self.updates[innermost];
                self.locate(expr.span);
                let old = self.load(place, ty);
                self.updates[innermost].2 = old.clone();
                return old;
            }
        };
        self.locate(expr.span);
        self.store(place, &stored);
        result.unwrap_or(stored)
    }
}
