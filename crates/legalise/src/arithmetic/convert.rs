//! Conversions between integers, floats and halves.

use super::Expander;
use cruller_ir::BinaryOp::*;
use cruller_ir::CastOp::*;
use cruller_ir::*;

/// How many more bits of fraction a float has than a half.
const EXTRA_FRACTION: u64 = 13;

/// The difference of their exponents' biases, in a float's exponent field.
const EXTRA_BIAS: u64 = (127 - 15) << 23;

/// The bits, as a float, of a half's least normal number and of the first number past its range.
const LEAST_NORMAL: u64 = (127 - 14) << 23;
const PAST_RANGE: u64 = (127 + 16) << 23;

const FLOAT_INFINITY: u64 = 0x7f80_0000;
const HALF_INFINITY: u64 = 0x7c00;
const HALF_QUIET: u64 = 0x200;
const HALF_SIGN: u64 = 0x8000;

impl Expander<'_> {
    fn float(&mut self, ty: Type, number: f64) -> Value {
        self.b.constant(ty, fold::from_f64(ty, number))
    }

    /// Rounds towards zero a float that is known to fit.
    pub(super) fn truncate_in_range(&mut self, a: Value, to: Type, signed: bool) -> Value {
        match (self.is_llvm(), signed) {
            (true, true) => self.b.inst(Op::Bare(BareOp::FToS), to, &[a]),
            (true, false) => self.b.inst(Op::Bare(BareOp::FToU), to, &[a]),
            (false, true) => self.cast(FToS, to, a),
            (false, false) => self.cast(FToU, to, a),
        }
    }

    pub(super) fn saturate(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        let from = self.b.ty(a);
        let signed = op == FToS;
        let most = if signed { to.mask() >> 1 } else { to.mask() };
        let limit = most as f64 + 1.0;
        // This is one maximum instruction, and takes NaN to the lower bound.
        let low = self.float(from, if signed { -limit } else { 0.0 });
        let is_above = self.b.compare(CompareOp::FLt, low, a);
        let bounded = self.b.select(is_above, a, low);
        let result = if to.bits() < 32 {
            let high = self.float(from, most as f64);
            let is_below = self.b.compare(CompareOp::FLt, bounded, high);
            let bounded = self.b.select(is_below, bounded, high);
            let whole = self.truncate_in_range(bounded, Type::I32.with_lanes(to.lanes), true);
            self.resize(whole, to, false)
        } else {
            // The greatest integer may be no float, so it is chosen afterwards.
            let whole = self.truncate_in_range(bounded, to, signed);
            let limit = self.float(from, limit);
            let is_too_large = self.b.compare(CompareOp::FLe, limit, a);
            let most = self.b.constant(to, most);
            self.b.select(is_too_large, most, whole)
        };
        if !signed {
            return result;
        }
        let is_number = self.b.compare(CompareOp::FEq, a, a);
        let zero = self.b.constant(to, 0);
        self.b.select(is_number, result, zero)
    }

    pub(super) fn float_from_narrow(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        let word = self.resize(a, Type::I32, op == SToF);
        self.cast(SToF, to, word)
    }

    /// `yes` where `magnitude` is below `bound`, and otherwise `no`.
    fn choose_below(&mut self, magnitude: Value, bound: u64, yes: Value, no: Value) -> Value {
        let is_below = self.b.compare_const(CompareOp::SLt, magnitude, bound);
        self.b.select(is_below, yes, no)
    }

    /// Adds two floats that are given and returned as bits.
    fn add_as_floats(&mut self, bits: Value, addend: u64) -> Value {
        let float = self.cast(Bitcast, Type::F32, bits);
        let sum = self.binary_const(FAdd, float, addend);
        self.cast(Bitcast, Type::I32, sum)
    }

    pub(super) fn half_to_float(&mut self, half: Value) -> Value {
        let bits = self.resize(half, Type::I32, false);
        let magnitude = self.binary_const(And, bits, HALF_SIGN - 1);
        let shifted = self.binary_const(Shl, magnitude, EXTRA_FRACTION);
        let normal = self.binary_const(Add, shifted, EXTRA_BIAS);
        let special = self.binary_const(Or, shifted, FLOAT_INFINITY);
        // A denormal is its fraction under the least exponent, less the leading one which that implies.
        let raised = self.binary_const(Or, shifted, LEAST_NORMAL);
        let denormal = self.add_as_floats(raised, 1 << 31 | LEAST_NORMAL);
        let finite = self.choose_below(magnitude, 0x400, denormal, normal);
        let unsigned = self.choose_below(magnitude, HALF_INFINITY, finite, special);
        let sign = self.binary_const(And, bits, HALF_SIGN);
        let sign = self.binary_const(Shl, sign, 16);
        let result = self.binary(Or, unsigned, sign);
        self.cast(Bitcast, Type::F32, result)
    }

    pub(super) fn float_to_half(&mut self, float: Value) -> Value {
        let bits = self.cast(Bitcast, Type::I32, float);
        let magnitude = self.binary_const(And, bits, (1 << 31) - 1);
        let upper = self.binary_const(LShr, magnitude, EXTRA_FRACTION);
        // Just under half a unit, and one more after an odd digit, carries exactly when rounding goes up.
        let is_odd = self.binary_const(And, upper, 1);
        let rounding = ((1u64 << (EXTRA_FRACTION - 1)) - 1).wrapping_sub(EXTRA_BIAS);
        let rounded = self.binary_const(Add, magnitude, rounding);
        let rounded = self.binary(Add, rounded, is_odd);
        let normal = self.binary_const(LShr, rounded, EXTRA_FRACTION);
        // The last digit of a float near one half has the weight of a denormal half's.
        let one_half = 0.5f32.to_bits().into();
        let sum = self.add_as_floats(magnitude, one_half);
        let denormal = self.binary_const(Sub, sum, one_half);
        let payload = self.binary_const(And, upper, 0x3ff);
        let nan = self.binary_const(Or, payload, HALF_INFINITY | HALF_QUIET);
        let infinity = self.b.constant(self.b.ty(bits), HALF_INFINITY);
        let finite = self.choose_below(magnitude, LEAST_NORMAL, denormal, normal);
        let special = self.choose_below(magnitude, FLOAT_INFINITY + 1, infinity, nan);
        let unsigned = self.choose_below(magnitude, PAST_RANGE, finite, special);
        let sign = self.binary_const(LShr, bits, 16);
        let sign = self.binary_const(And, sign, HALF_SIGN);
        let result = self.binary(Or, unsigned, sign);
        self.resize(result, Type::I16, false)
    }
}
