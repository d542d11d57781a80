//! The peephole rules that the simplifier applies.
//!
//! A constant operand is on the right where the operation commutes. No rule changes a floating-point
//! result. `tests/exhaustive` checks the rules against [`cruller_ir::fold`] on every pair of bytes.

use super::Simplifier;
use crate::range::Range;
use cruller_ir::BinaryOp::*;
use cruller_ir::CastOp::*;
use cruller_ir::*;

impl Simplifier<'_> {
    pub(super) fn rewrite(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        match (op, args) {
            (Op::Binary(op), &[a, b]) if op.is_float() => self.float_rules(op, ty, a, b),
            (Op::Binary(op), &[a, b]) => self.integer_rules(op, ty, a, b),
            (Op::Compare(op), &[a, b]) if !op.is_float() => self.compare_rules(op, ty, a, b),
            (Op::Cast(op), &[a]) => self.cast_rules(op, ty, a),
            (Op::Select, &[condition, yes, no]) => self.select_rules(ty, condition, yes, no),
            (Op::PtrAdd(scale), &[pointer, index]) => self.pointer_rules(ty, pointer, index, scale),
            (Op::Unary(UnaryOp::FNeg), &[a]) if self.func.op(a) == op => Some(self.func.args(a)[0]),
            (Op::Extract, &[vector, lane]) => match self.func.op(vector) {
                Op::Splat => Some(self.func.args(vector)[0]),
                Op::Build => {
                    self.func.args(vector).get(self.func.as_const(lane)? as usize).copied()
                }
                _ => None,
            },
            (Op::InSpace(space), &[pointer]) => {
                let actual = match self.func.op(root(self.func, pointer)) {
                    Op::SlotAddr(_) => Space::Private,
                    Op::GlobalAddr(id) => self.context.module.globals[id].space,
                    _ => return None,
                };
                Some(self.constant(ty, (actual == space).into()))
            }
            _ => None,
        }
    }

    fn with_const(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.func.ty(a), bits);
        self.binary(op, a, b)
    }

    fn cast(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        if self.func.ty(a) == to { a } else { self.emit(Op::Cast(op), to, &[a]) }
    }

    fn not(&mut self, a: Value) -> Value {
        self.with_const(Xor, a, u64::MAX)
    }

    /// The operands of `value` if it is `x op constant`.
    fn matches(&self, op: BinaryOp, value: Value) -> Option<(Value, u64)> {
        let args = self.func.args(value);
        (self.func.op(value) == Op::Binary(op))
            .then(|| Some((args[0], self.func.as_const(args[1])?)))?
    }

    fn extension(&self, value: Value) -> Option<(CastOp, Value)> {
        match self.func.op(value) {
            Op::Cast(op @ (ZExt | SExt)) => Some((op, self.func.args(value)[0])),
            _ => None,
        }
    }

    /// What a truth value is the negation of.
    pub(super) fn inverted(&self, value: Value) -> Option<Value> {
        self.matches(Xor, value).filter(|_| self.func.ty(value).is_bool()).map(|(inner, _)| inner)
    }

    fn float_rules(&mut self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let number = fold::to_f64(ty, self.func.as_const(b)?);
        let power_of_two = number.to_bits() << 12 == 0 && (1e-30..1e30).contains(&number.abs());
        match op {
            FMul if number == 1.0 => Some(a),
            FDiv if power_of_two => {
                Some(self.with_const(FMul, a, fold::from_f64(ty, 1.0 / number)))
            }
            _ => None,
        }
    }

    fn integer_rules(&mut self, op: BinaryOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        let left = self.range(a);
        let right = self.range(b);
        let natural = left.is_natural() && right.is_natural();
        let orders = |op| ty.is_int() && Range::compare(op, left, right) == Some(true);
        let reverses = |op| ty.is_int() && Range::compare(op, right, left) == Some(true);
        match op {
            And | Or | SMin | SMax | UMin | UMax if a == b => return Some(a),
            Sub | Xor if a == b => return Some(self.constant(ty, 0)),
            SMin | SMax if orders(CompareOp::SLe) => return Some(if op == SMin { a } else { b }),
            SMin | SMax if reverses(CompareOp::SLe) => return Some(if op == SMin { b } else { a }),
            UMin | UMax if natural => {
                return Some(self.binary(if op == UMin { SMin } else { SMax }, a, b));
            }
            SDiv | SRem if natural => {
                return Some(self.binary(if op == SDiv { UDiv } else { URem }, a, b));
            }
            AShr if left.is_natural() => return Some(self.binary(LShr, a, b)),
            URem if orders(CompareOp::ULt) => return Some(a),
            _ => {}
        }
        if let Some(value) =
            self.func.as_const(b).and_then(|bits| self.constant_rules(op, ty, a, bits))
        {
            return Some(value);
        }
        if matches!(op, UDiv | URem | SMin | SMax) && natural && self.both_fit_i32(a, b) {
            let a = self.narrowed(a);
            let b = self.narrowed(b);
            let result = self.binary(op, a, b);
            return Some(self.cast(ZExt, ty, result));
        }
        match (op, self.extension(a), self.extension(b)) {
            (And | Or | Xor, Some((how, x)), Some((other, y)))
                if how == other && self.func.ty(x) == self.func.ty(y) =>
            {
                let result = self.binary(op, x, y);
                Some(self.cast(how, ty, result))
            }
            (Sub, _, Some((ZExt, x)))
                if self.func.as_const(a) == Some(0) && self.func.ty(x).is_bool() =>
            {
                Some(self.cast(SExt, ty, x))
            }
            (Or | Xor | Add, ..) if ty.is_int() => [(a, b), (b, a)]
                .into_iter()
                .find_map(|(a, b)| self.rejoined(ty, a, b).or_else(|| self.rotation(ty, a, b))),
            _ => None,
        }
    }

    /// The value whose halves these are. Structs are copied in pieces, which must not hide where a pointer is from.
    fn rejoined(&self, ty: Type, low: Value, high: Value) -> Option<Value> {
        let (high, count) = self.matches(Shl, high)?;
        let whole_of = |half| match self.extension(half)? {
            (ZExt, half) if u64::from(self.func.ty(half).bits()) == count => {
                (self.func.op(half) == Op::Cast(Trunc)).then(|| self.func.args(half)[0])
            }
            _ => None,
        };
        let whole = whole_of(low)?;
        let is_whole = self.func.ty(whole) == ty && 2 * count == ty.bits().into();
        (is_whole && self.matches(LShr, whole_of(high)?)? == (whole, count)).then_some(whole)
    }

    fn rotation(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (x, left) = self.matches(Shl, a)?;
        let (y, right) = self.matches(LShr, b)?;
        (x == y && left > 0 && right > 0 && left.checked_add(right) == Some(ty.bits().into()))
            .then(|| self.with_const(Rotl, x, left))
    }

    fn constant_rules(&mut self, op: BinaryOp, ty: Type, a: Value, bits: u64) -> Option<Value> {
        let range = self.range(a);
        let width = u64::from(ty.bits());
        let shift = u64::from(bits.trailing_zeros());
        Some(match op {
            Add | Sub | Or | Xor | Shl | LShr | AShr | Rotl if bits == 0 => a,
            Mul | UDiv | SDiv if bits == 1 => a,
            And if bits == ty.mask() => a,
            And if bits == 0 => self.constant(ty, 0),
            Or if bits == ty.mask() => self.constant(ty, bits),
            Shl | LShr | AShr | Rotl if bits >= width => self.with_const(op, a, bits % width),
            Sub => self.with_const(Add, a, bits.wrapping_neg()),
            Mul if bits.is_power_of_two() => self.with_const(Shl, a, shift),
            UDiv if bits.is_power_of_two() => self.with_const(LShr, a, shift),
            URem if bits.is_power_of_two() => self.with_const(And, a, bits - 1),
            And if range.is_natural()
                && u64::from(64 - range.high.leading_zeros()) <= bits.trailing_ones().into() =>
            {
                a
            }
            Add | Mul | And | Or | Xor => {
                let (inner, earlier) = self.matches(op, a)?;
                self.with_const(op, inner, fold::binary(op, ty, earlier, bits))
            }
            Shl | LShr => {
                let (inner, earlier) =
                    self.matches(op, a).filter(|inner| inner.1 < width - bits)?;
                self.with_const(op, inner, earlier + bits)
            }
            _ => return None,
        })
    }

    /// Whether two 64-bit values fit in 32 bits, which is cheaper on every target.
    fn both_fit_i32(&self, a: Value, b: Value) -> bool {
        self.func.ty(a).scalar == Scalar::I64 && self.range(a).union(self.range(b)).fits(Type::I32)
    }

    fn narrowed(&mut self, a: Value) -> Value {
        self.cast(Trunc, Type::I32.with_lanes(self.func.ty(a).lanes), a)
    }

    fn compare_rules(&mut self, op: CompareOp, ty: Type, a: Value, b: Value) -> Option<Value> {
        use CompareOp::*;
        if a == b {
            return Some(self.constant(ty, matches!(op, Eq | SLe | ULe).into()));
        }
        let from = self.func.ty(a);
        if !from.is_int() {
            return None;
        }
        let left = self.range(a);
        let right = self.range(b);
        if let Some(truth) = Range::compare(op, left, right) {
            return Some(self.constant(ty, truth.into()));
        }
        if let (Some((how, x)), Some(bits)) = (self.extension(a), self.func.as_const(b))
            && self.func.ty(x).is_bool()
        {
            let outcome =
                |truth| fold::compare(op, from, fold::cast(how, Type::BOOL, from, truth), bits);
            return Some(match (outcome(0), outcome(1)) {
                (false, true) => x,
                (true, false) => self.not(x),
                (truth, _) => self.constant(ty, truth.into()),
            });
        }
        if matches!(op, ULt | ULe) && left.is_natural() && right.is_natural() {
            return Some(self.emit(Op::Compare(if op == ULt { SLt } else { SLe }), ty, &[a, b]));
        }
        let unsigned = left.union(right).is_natural() && left.union(right).high <= u32::MAX.into();
        let op = match op {
            _ if self.both_fit_i32(a, b) => op,
            _ if from.scalar != Scalar::I64 || !unsigned => return None,
            SLt => ULt,
            SLe => ULe,
            _ => op,
        };
        let narrow = [self.narrowed(a), self.narrowed(b)];
        Some(self.emit(Op::Compare(op), ty, &narrow))
    }

    fn cast_rules(&mut self, op: CastOp, to: Type, a: Value) -> Option<Value> {
        let from = self.func.ty(a);
        let range = self.range(a);
        let inner = Values::from_slice(self.func.args(a));
        Some(match (op, self.func.op(a)) {
            (Bitcast, Op::Cast(Bitcast)) | (FloatToHalf, Op::Cast(HalfToFloat))
                if self.func.ty(inner[0]) == to =>
            {
                inner[0]
            }
            (FConvert, Op::Cast(FConvert)) if to.scalar == Scalar::F32 => inner[0],
            // One operation on floats, done in double and rounded back, rounds as it would in float.
            (FConvert, Op::Binary(op @ (FAdd | FSub | FMul | FDiv)))
                if to.scalar == Scalar::F32 =>
            {
                let x = self.as_single(inner[0], to)?;
                let y = self.as_single(inner[1], to)?;
                self.binary(op, x, y)
            }
            (Trunc, Op::Cast(how @ (ZExt | SExt | Trunc))) => {
                let wider = self.func.ty(inner[0]).bits() > to.bits();
                self.cast(if wider { Trunc } else { how }, to, inner[0])
            }
            (Trunc, Op::Binary(op)) if from.scalar == Scalar::I64 && to.scalar == Scalar::I32 => {
                let small_count = self.func.as_const(inner[1]).is_some_and(|count| count < 32);
                let short = self.range(inner[0]).is_natural()
                    && self.range(inner[0]).high <= u32::MAX.into();
                if !(matches!(op, Add | Sub | Mul | And | Or | Xor)
                    || small_count && (op == Shl || op == LShr && short))
                {
                    return None;
                }
                let x = self.narrowed(inner[0]);
                let y = self.narrowed(inner[1]);
                self.binary(op, x, y)
            }
            (ZExt | SExt, Op::Cast(ZExt)) => self.cast(ZExt, to, inner[0]),
            (ZExt, Op::Cast(Trunc)) if self.func.ty(inner[0]) == to && to.bits() <= 32 => {
                self.with_const(And, inner[0], from.mask())
            }
            (SExt, Op::Cast(SExt)) => self.cast(SExt, to, inner[0]),
            (ZExt | SExt, Op::Cast(Trunc)) if self.func.ty(inner[0]) == to => {
                let whole = self.range(inner[0]);
                (whole.fits(from) && (op == SExt || whole.is_natural())).then_some(inner[0])?
            }
            (UToF, _) if range.is_natural() => self.cast(SToF, to, a),
            (SToF, _) if self.both_fit_i32(a, a) => {
                let narrow = self.narrowed(a);
                self.cast(SToF, to, narrow)
            }
            _ => return None,
        })
    }

    /// The float that a double equals, if that is plain to see.
    fn as_single(&mut self, value: Value, single: Type) -> Option<Value> {
        if self.func.op(value) == Op::Cast(FConvert) {
            return Some(self.func.args(value)[0]);
        }
        let number = f64::from_bits(self.func.as_const(value)?);
        (f64::from(number as f32) == number)
            .then(|| self.constant(single, fold::from_f64(single, number)))
    }

    fn select_rules(&mut self, ty: Type, condition: Value, yes: Value, no: Value) -> Option<Value> {
        if let Some(truth) = self.func.as_const(condition).or((yes == no).then_some(1)) {
            return Some(if truth == 1 { yes } else { no });
        }
        if let Some(inverse) = self.inverted(condition) {
            return Some(self.emit(Op::Select, ty, &[inverse, no, yes]));
        }
        if self.func.ty(condition).lanes != ty.lanes {
            return None;
        }
        match (self.func.as_const(yes), self.func.as_const(no)) {
            (Some(1), _) if ty.is_bool() => return Some(self.binary(Or, condition, no)),
            (_, Some(0)) if ty.is_bool() => return Some(self.binary(And, condition, yes)),
            (Some(1), Some(0)) if ty.is_int() => return Some(self.cast(ZExt, ty, condition)),
            (Some(ones), Some(0)) if ty.is_int() && ones == ty.mask() => {
                return Some(self.cast(SExt, ty, condition));
            }
            _ => {}
        }
        // C's truth values are integers; keeping them as truth values spares the conversions.
        if let (Some(x), Some(y)) = (self.as_truth(yes), self.as_truth(no)) {
            let truth = self.emit(Op::Select, self.func.ty(x), &[condition, x, y]);
            return Some(self.cast(ZExt, ty, truth));
        }
        let (Op::Compare(op), &[x, y]) = (self.func.op(condition), self.func.args(condition))
        else {
            return None;
        };
        let (least, most) = match op {
            CompareOp::SLt | CompareOp::SLe if ty.is_int() => (SMin, SMax),
            CompareOp::ULt | CompareOp::ULe if ty.is_int() => (UMin, UMax),
            _ => return None,
        };
        ([x, y] == [yes, no] || [y, x] == [yes, no])
            .then(|| self.binary(if x == yes { least } else { most }, x, y))
    }

    /// The truth value that an integer is the extension of.
    fn as_truth(&mut self, value: Value) -> Option<Value> {
        let ty = self.func.ty(value);
        match (self.func.as_const(value), self.extension(value)) {
            (Some(bits @ 0..=1), _) if ty.is_int() => {
                Some(self.constant(Type::BOOL.with_lanes(ty.lanes), bits))
            }
            (_, Some((ZExt, inner))) if self.func.ty(inner).is_bool() => Some(inner),
            _ => None,
        }
    }

    /// Moves constant offsets outwards, so that neighbouring accesses share a base.
    fn pointer_rules(
        &mut self,
        ty: Type,
        pointer: Value,
        index: Value,
        scale: u64,
    ) -> Option<Value> {
        let (mut base, mut offset) = split_offset(self.func, pointer);
        if let Some(index) = self.func.as_signed(index) {
            if scale == 1 && offset == 0 && index != 0 {
                return None;
            }
            offset = offset.wrapping_add(index.wrapping_mul(scale as i64));
        } else if let Some((inner, more)) = self.matches(Add, index) {
            base = self.emit(Op::PtrAdd(scale), ty, &[base, inner]);
            offset = offset.wrapping_add(more.wrapping_mul(scale) as i64);
        } else if offset != 0 {
            base = self.emit(Op::PtrAdd(scale), ty, &[base, index]);
        } else {
            return None;
        }
        let bytes = self.constant(self.func.ty(index), offset as u64);
        Some(if offset == 0 { base } else { self.emit(Op::PtrAdd(1), ty, &[base, bytes]) })
    }
}
