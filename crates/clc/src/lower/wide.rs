//! The integers of 128 bits, each as a low and a high word of 64.
//!
//! Only division may branch. Most programs have these types only through an `LL` suffix and
//! keep the low word of the result, so the optimiser drops the work on the high one.

use super::function::Lowering;
use cruller_front::Num;
use cruller_ir::BinaryOp::*;
use cruller_ir::{BinaryOp, Block, CompareOp, Type, UnaryOp, Value};

type Wide = [Value; 2];

const WORD_RANGE: f64 = (1u128 << 64) as f64;

impl Lowering<'_, '_, '_> {
    pub fn wide_constant(&mut self, bits: u128) -> Wide {
        [bits, bits >> 64].map(|word| self.emit.constant(Type::I64, word as u64))
    }

    /// The bits of a scalar of one or two words, if it is a constant.
    pub fn known_bits(&self, words: &[Value]) -> Option<u128> {
        let high = words.get(1).map_or(Some(0), |&high| self.emit.known(high))?;
        Some(u128::from(high) << 64 | u128::from(self.emit.known(*words.first()?)?))
    }

    pub fn wide_is_nonzero(&mut self, a: &[Value]) -> Value {
        let either = self.emit.binary(Or, a[0], a[1]);
        self.emit.compare_const(CompareOp::Ne, either, 0)
    }

    pub fn wide_negate(&mut self, a: &[Value]) -> Wide {
        let zero = self.wide_constant(0);
        self.wide_binary(Sub, &zero, a)
    }

    /// The high words decide, unless they are equal.
    pub fn wide_compare(&mut self, op: CompareOp, a: &[Value], b: &[Value]) -> Value {
        let low_op = match op {
            CompareOp::SLt => CompareOp::ULt,
            CompareOp::SLe => CompareOp::ULe,
            _ => op,
        };
        let low = self.emit.compare(low_op, a[0], b[0]);
        let high = self.emit.compare(op, a[1], b[1]);
        let is_tie = self.emit.compare(CompareOp::Eq, a[1], b[1]);
        self.emit.select(is_tie, low, high)
    }

    /// Ends the block with a search for `value` among `cases`.
    pub fn wide_switch(&mut self, value: &[Value], cases: &[(u128, Block)], default: Block) {
        for &(bits, target) in cases {
            let case = self.wide_constant(bits);
            let next = self.new_block();
            let found = self.wide_compare(CompareOp::Eq, value, &case);
            self.emit.branch(found, target, next);
            self.emit.block = next;
        }
        self.emit.jump(default, &[]);
    }

    pub fn wide_binary(&mut self, op: BinaryOp, a: &[Value], b: &[Value]) -> Wide {
        match op {
            Add | Sub => self.wide_sum(op, a, b),
            Mul => self.wide_product(a, b),
            Shl | LShr | AShr => self.wide_shift(op, a, b[0]),
            UDiv | URem => self.unsigned_division(op, a, b),
            SDiv | SRem => self.signed_division(op, a, b),
            _ => [0, 1].map(|word| self.emit.binary(op, a[word], b[word])),
        }
    }

    fn wide_sum(&mut self, op: BinaryOp, a: &[Value], b: &[Value]) -> Wide {
        let emit = &mut self.emit;
        let low = emit.binary(op, a[0], b[0]);
        let high = emit.binary(op, a[1], b[1]);
        let wraps = emit.compare(CompareOp::ULt, if op == Add { low } else { a[0] }, b[0]);
        let carry = emit.resize(wraps, Type::I64, false);
        [low, emit.binary(op, high, carry)]
    }

    fn wide_product(&mut self, a: &[Value], b: &[Value]) -> Wide {
        let emit = &mut self.emit;
        let mut high = emit.binary(UMulHi, a[0], b[0]);
        for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
            let across = emit.binary(Mul, x, y);
            high = emit.binary(Add, high, across);
        }
        [emit.binary(Mul, a[0], b[0]), high]
    }

    /// Shifts by `count` modulo 128. The IR's shifts take theirs modulo 64.
    fn wide_shift(&mut self, op: BinaryOp, a: &[Value], count: Value) -> Wide {
        let emit = &mut self.emit;
        // Bits move from one word into the other.
        let (source, target, along, against) =
            if op == Shl { (a[0], a[1], Shl, LShr) } else { (a[1], a[0], LShr, Shl) };
        // Two steps make a shift by `64 - count`, which gives zero for a count of zero.
        let first_step = emit.binary_const(against, source, 1);
        let rest = emit.not(count);
        let moved = emit.binary(against, first_step, rest);
        let kept = emit.binary(along, target, count);
        let joined = emit.binary(Or, moved, kept);
        let shifted = emit.binary(op, source, count);
        let fill = if op == AShr {
            emit.binary_const(AShr, source, 63)
        } else {
            emit.constant(Type::I64, 0)
        };
        let whole_word = emit.binary_const(And, count, 64);
        let is_far = emit.compare_const(CompareOp::Ne, whole_word, 0);
        let source = emit.select(is_far, fill, shifted);
        let target = emit.select(is_far, shifted, joined);
        if op == Shl { [source, target] } else { [target, source] }
    }

    fn wide_select(&mut self, condition: Value, yes: &[Value], no: &[Value]) -> Wide {
        [0, 1].map(|word| self.emit.select(condition, yes[word], no[word]))
    }

    fn negated_if(&mut self, condition: Value, a: &[Value]) -> Wide {
        let negated = self.wide_negate(a);
        self.wide_select(condition, &negated, a)
    }

    /// Whether a signed number is negative, and its magnitude.
    fn sign_and_magnitude(&mut self, a: &[Value]) -> (Value, Wide) {
        let is_negative = self.emit.compare_const(CompareOp::SLt, a[1], 0);
        (is_negative, self.negated_if(is_negative, a))
    }

    fn signed_division(&mut self, op: BinaryOp, a: &[Value], b: &[Value]) -> Wide {
        let (a_sign, a) = self.sign_and_magnitude(a);
        let (b_sign, b) = self.sign_and_magnitude(b);
        let (op, is_negative) =
            if op == SDiv { (UDiv, self.emit.binary(Xor, a_sign, b_sign)) } else { (URem, a_sign) };
        let magnitude = self.unsigned_division(op, &a, &b);
        self.negated_if(is_negative, &magnitude)
    }

    fn unsigned_division(&mut self, op: BinaryOp, a: &[Value], b: &[Value]) -> Wide {
        if let Some((a, b)) = self.known_bits(a).zip(self.known_bits(b)) {
            let result = if op == UDiv { a.checked_div(b) } else { a.checked_rem(b) };
            return self.wide_constant(result.unwrap_or(0));
        }
        // A low word of zero is no fault in a long divisor, so the checker must not see this then.
        let short =
            |this: &mut Self| [this.emit.binary(op, a[0], b[0]), this.emit.constant(Type::I64, 0)];
        let is_long = self.wide_is_nonzero(&[a[1], b[1]]);
        if self.emit.known(is_long) == Some(0) {
            return short(self);
        }
        let [long, brief, join] = [(); 3].map(|()| self.new_block());
        self.emit.branch(is_long, long, brief);
        self.emit.block = brief;
        let result = short(self);
        self.emit.jump(join, &result);
        self.emit.block = long;
        let (quotient, remainder) = self.long_division(a, b);
        self.emit.jump(join, &if op == UDiv { quotient } else { remainder });
        self.emit.block = join;
        [(); 2].map(|()| self.emit.func.add_param(join, Type::I64))
    }

    /// The quotient and the remainder, by a loop that finds one bit at a time. The quotient's
    /// bits enter at the bottom of the dividend as its own leave at the top.
    fn long_division(&mut self, dividend: &[Value], divisor: &[Value]) -> (Wide, Wide) {
        let [step, again, done] = [(); 3].map(|()| self.new_block());
        let [zero, one, steps] = [0, 1, 128].map(|bits| self.emit.constant(Type::I64, bits));
        self.emit.jump(step, &[dividend[0], dividend[1], zero, zero, steps]);
        self.emit.block = step;
        let state = [(); 5].map(|()| self.emit.func.add_param(step, Type::I64));
        let bits = &state[..2];
        let rest = &state[2..4];
        let steps = state[4];

        let top = self.emit.binary_const(LShr, bits[1], 63);
        let mut quotient = self.wide_shift(Shl, bits, one);
        let mut rest = self.wide_shift(Shl, rest, one);
        rest[0] = self.emit.binary(Or, rest[0], top);
        let fits = self.wide_compare(CompareOp::ULe, divisor, &rest);
        let reduced = self.wide_sum(Sub, &rest, divisor);
        let bit = self.emit.select(fits, one, zero);
        let rest = self.wide_select(fits, &reduced, &rest);
        quotient[0] = self.emit.binary(Or, quotient[0], bit);

        let steps = self.emit.binary(Sub, steps, one);
        let has_more = self.emit.compare(CompareOp::Ne, steps, zero);
        self.emit.branch(has_more, again, done);
        self.emit.block = again;
        self.emit.jump(step, &[quotient[0], quotient[1], rest[0], rest[1], steps]);
        self.emit.block = done;
        (quotient, rest)
    }

    /// Converts a narrower number, or an address, to the wide type `to`.
    pub fn wide_from(&mut self, value: Value, from: Num, to: Num) -> Wide {
        if from.is_float() {
            let exact = self.emit.convert(value, from, Num::Double);
            return self.wide_from_double(exact, to);
        }
        let number = self.emit.reinterpret(value, from.ir());
        let low = self.emit.convert(number, from, Num::Long);
        let high = if from.is_signed() {
            self.emit.binary_const(AShr, low, 63)
        } else {
            self.emit.constant(Type::I64, 0)
        };
        [low, high]
    }

    /// Rounds towards zero and saturates, like the conversions to other integers.
    fn wide_from_double(&mut self, value: Value, to: Num) -> Wide {
        let emit = &mut self.emit;
        let magnitude = if to.is_signed() { emit.unary(UnaryOp::FAbs, value) } else { value };
        let in_words = emit.binary_const(FMul, magnitude, WORD_RANGE.recip().to_bits());
        let high = emit.convert(in_words, Num::Double, Num::ULong);
        let taken = emit.convert(high, Num::ULong, Num::Double);
        let taken = emit.binary_const(FMul, taken, WORD_RANGE.to_bits());
        let rest = emit.binary(FSub, magnitude, taken);
        let low = emit.convert(rest, Num::Double, Num::ULong);

        let greatest = if to.is_signed() { i128::MAX as u128 } else { u128::MAX };
        let bound = emit.constant(Type::F64, (greatest as f64).to_bits());
        let overflows = emit.compare(CompareOp::FLe, bound, magnitude);
        let is_negative = emit.compare_const(CompareOp::FLt, value, 0);
        let [greatest, least] = [greatest, !greatest].map(|bound| self.wide_constant(bound));
        let limit = self.wide_select(is_negative, &least, &greatest);
        let exact = self.negated_if(is_negative, &[low, high]);
        self.wide_select(overflows, &limit, &exact)
    }

    /// Converts a number of the wide type `from` to a narrower type.
    pub fn wide_into(&mut self, a: &[Value], from: Num, to: Num) -> Value {
        if to == Num::Bool {
            let truth = self.wide_is_nonzero(a);
            self.emit.resize(truth, to.ir(), false)
        } else if !to.is_float() {
            self.emit.resize(a[0], to.ir(), false)
        } else if from.is_signed() {
            let (is_negative, magnitude) = self.sign_and_magnitude(a);
            let number = self.unsigned_to_float(&magnitude, to);
            let negated = self.emit.negate(number, to);
            self.emit.select(is_negative, negated, number)
        } else {
            self.unsigned_to_float(a, to)
        }
    }

    /// Rounds once: the bits below the leading 64 only break a tie.
    fn unsigned_to_float(&mut self, a: &[Value], to: Num) -> Value {
        let zeros = self.emit.unary(UnaryOp::Clz, a[1]);
        let [lost, leading] = self.wide_shift(Shl, a, zeros);
        let emit = &mut self.emit;
        let computed = to.max(Num::Float);
        let is_inexact = emit.compare_const(CompareOp::Ne, lost, 0);
        let sticky = emit.resize(is_inexact, Type::I64, false);
        let leading = emit.binary(Or, leading, sticky);
        let rounded = emit.convert(leading, Num::ULong, computed);
        // The scale is 2 to the power of `64 - zeros`.
        let largest_scale = emit.constant(Type::I64, WORD_RANGE.to_bits());
        let exponent = emit.binary_const(Shl, zeros, (f64::MANTISSA_DIGITS - 1).into());
        let scale = emit.binary(Sub, largest_scale, exponent);
        let scale = emit.reinterpret(scale, Type::F64);
        let scale = emit.convert(scale, Num::Double, computed);
        let scaled = emit.binary(FMul, rounded, scale);
        emit.narrow(scaled, to)
    }
}
