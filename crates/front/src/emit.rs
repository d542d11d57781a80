//! A [`Builder`] that folds constants and knows the source languages' conversions.

use crate::Num;
use cruller_ir::*;
use std::ops::{Deref, DerefMut};

/// A `switch` with at most this many cases tests them in turn.
const LINEAR_CASES: usize = 3;

/// Appends instructions. Its methods hide the [`Builder`]'s of the same name, and give a
/// constant where their arguments are constants.
#[derive(Debug)]
pub struct Emitter(pub Builder);

impl Deref for Emitter {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.0
    }
}

impl DerefMut for Emitter {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.0
    }
}

impl Emitter {
    /// Starts at the end of the entry block.
    pub fn new(func: Function) -> Emitter {
        Emitter(Builder::new(func))
    }

    /// The bits of a constant.
    pub fn known(&self, value: Value) -> Option<u64> {
        self.func.as_const(value)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        let ty = self.ty(a);
        match self.known(a) {
            Some(a) => self.constant(ty, fold::unary(op, ty, a)),
            None => self.0.unary(op, a),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        match self.known(a).zip(self.known(b)) {
            Some((a, b)) => self.constant(ty, fold::binary(op, ty, a, b)),
            None => self.0.binary(op, a, b),
        }
    }

    /// A binary operation with a constant on the right.
    pub fn binary_const(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let ty = self.ty(a);
        let b = self.constant(ty, bits);
        self.binary(op, a, b)
    }

    /// Inverts every bit of an integer or a `Bool`.
    pub fn not(&mut self, a: Value) -> Value {
        self.binary_const(BinaryOp::Xor, a, u64::MAX)
    }

    pub fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        match self.known(a).zip(self.known(b)) {
            Some((a, b)) => self.constant(Type::BOOL, fold::compare(op, ty, a, b).into()),
            None => self.0.compare(op, a, b),
        }
    }

    /// A comparison with a constant on the right.
    pub fn compare_const(&mut self, op: CompareOp, a: Value, bits: u64) -> Value {
        let ty = self.ty(a);
        let b = self.constant(ty, bits);
        self.compare(op, a, b)
    }

    /// Converts `a`, or gives it back if it has the type already.
    pub fn cast(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        let from = self.ty(a);
        match self.known(a) {
            Some(bits) if from != to => self.constant(to, fold::cast(op, from, to, bits)),
            _ => self.0.cast(op, to, a),
        }
    }

    /// Truncates or extends an integer or a `Bool`.
    pub fn resize(&mut self, a: Value, to: Type, signed: bool) -> Value {
        match self.known(a) {
            Some(bits) => {
                let bits = if signed { self.ty(a).signed(bits) as u64 } else { bits };
                self.constant(to, bits)
            }
            None => self.0.resize(a, to, signed),
        }
    }

    /// Reads a value's bits as any type of the same size.
    pub fn reinterpret(&mut self, a: Value, to: Type) -> Value {
        match self.known(a) {
            Some(bits) => self.constant(to, bits),
            None => self.0.reinterpret(a, to),
        }
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.known(condition) {
            Some(0) => no,
            Some(_) => yes,
            None => self.0.select(condition, yes, no),
        }
    }

    /// `pointer + index * scale`, for an `I64` index.
    pub fn ptr_add(&mut self, pointer: Value, index: Value, scale: u64) -> Value {
        match (self.known(pointer), self.known(index)) {
            (_, Some(0)) => pointer,
            (Some(base), Some(index)) => {
                self.constant(Type::PTR, base.wrapping_add(index.wrapping_mul(scale)))
            }
            _ => self.0.ptr_add(pointer, index, scale),
        }
    }

    /// `pointer + bytes`.
    pub fn ptr_offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let index = self.constant(Type::I64, bytes);
        self.ptr_add(pointer, index, 1)
    }

    /// The variable and the offset in it, if `pointer` is a constant distance from one.
    pub fn known_address(&self, mut pointer: Value) -> Option<(GlobalId, u64)> {
        let mut offset = 0u64;
        loop {
            match (self.func.op(pointer), self.func.args(pointer)) {
                (Op::GlobalAddr(global), _) => return Some((global, offset)),
                (Op::PtrAdd(scale), &[base, index]) => {
                    offset = offset.wrapping_add(self.known(index)?.wrapping_mul(scale));
                    pointer = base;
                }
                (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[base, bytes]) => {
                    offset = fold::binary(op, Type::I64, offset, self.known(bytes)?);
                    pointer = base;
                }
                (Op::Cast(CastOp::Bitcast), &[same]) => pointer = same,
                _ => return None,
            }
        }
    }

    /// Branches, or jumps if the condition is a constant.
    pub fn branch(&mut self, condition: Value, yes: Block, no: Block) {
        match self.known(condition) {
            Some(bits) => self.jump(if bits == 0 { no } else { yes }, &[]),
            None => self.0.branch(condition, yes, no),
        }
    }

    /// Returns zeros, as a function does that ends without the value that its type promises.
    pub fn return_zeros(&mut self) {
        let types = self.func.results.clone();
        let zeros: Values = types.into_iter().map(|ty| self.constant(ty, 0)).collect();
        self.ret(&zeros);
    }

    /// Ends the block with a search for `value` among `cases`, which are sorted by their bits.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        if cases.len() <= LINEAR_CASES {
            for &(bits, target) in cases {
                let found = self.compare_const(CompareOp::Eq, value, bits);
                let next = self.func.add_block();
                self.branch(found, target, next);
                self.block = next;
            }
            return self.jump(default, &[]);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let is_low = self.compare_const(CompareOp::ULt, value, high[0].0);
        let blocks = [self.func.add_block(), self.func.add_block()];
        self.branch(is_low, blocks[0], blocks[1]);
        for (block, half) in blocks.into_iter().zip([low, high]) {
            self.block = block;
            self.switch(value, half, default);
        }
    }

    /// A value that arithmetic can take: a `half` as a `float`, and others as they are.
    pub fn widen(&mut self, value: Value, num: Num) -> Value {
        if num == Num::Half { self.cast(CastOp::HalfToFloat, Type::F32, value) } else { value }
    }

    /// The inverse of [`Emitter::widen`].
    pub fn narrow(&mut self, value: Value, num: Num) -> Value {
        if num == Num::Half { self.cast(CastOp::FloatToHalf, Type::I16, value) } else { value }
    }

    /// `-value`.
    pub fn negate(&mut self, value: Value, num: Num) -> Value {
        match num {
            Num::Half => self.binary_const(BinaryOp::Xor, value, 0x8000),
            Num::Float | Num::Double => self.unary(UnaryOp::FNeg, value),
            _ => {
                let zero = self.constant(num.ir(), 0);
                self.binary(BinaryOp::Sub, zero, value)
            }
        }
    }

    /// Whether a number is other than zero, as a `Bool`.
    pub fn is_nonzero(&mut self, value: Value, num: Num) -> Value {
        let value = self.widen(value, num);
        self.compare_const(if num.is_float() { CompareOp::FNe } else { CompareOp::Ne }, value, 0)
    }

    /// Converts a number as a cast in C does. Neither type is [wide](Num::is_wide).
    pub fn convert(&mut self, value: Value, from: Num, to: Num) -> Value {
        if from == to {
            return value;
        }
        if to == Num::Bool {
            let truth = self.is_nonzero(value, from);
            return self.resize(truth, to.ir(), false);
        }
        let value = self.widen(value, from);
        let ty = if to == Num::Half { Type::F32 } else { to.ir() };
        let converted = match (from.is_float(), to.is_float()) {
            _ if (from, to) == (Num::Double, Num::Half) => self.round_to_odd_float(value),
            (false, false) => self.resize(value, ty, from.is_signed()),
            (false, true) if from.is_signed() => self.cast(CastOp::SToF, ty, value),
            (false, true) => self.cast(CastOp::UToF, ty, value),
            (true, false) if to.is_signed() => self.cast(CastOp::FToS, ty, value),
            (true, false) => self.cast(CastOp::FToU, ty, value),
            (true, true) => self.cast(CastOp::FConvert, ty, value),
        };
        self.narrow(converted, to)
    }

    /// Rounds a `double` towards zero and sets the last bit if that was inexact, so that a
    /// second rounding to `half` gives what a single one would.
    fn round_to_odd_float(&mut self, exact: Value) -> Value {
        let nearest = self.cast(CastOp::FConvert, Type::F32, exact);
        let back = self.cast(CastOp::FConvert, Type::F64, nearest);
        let exact = self.unary(UnaryOp::FAbs, exact);
        let back = self.unary(UnaryOp::FAbs, back);
        let too_large = self.compare(CompareOp::FLt, exact, back);
        let inexact = self.compare(CompareOp::FNe, exact, back);
        let step_down = self.resize(too_large, Type::I32, true);
        let sticky = self.resize(inexact, Type::I32, false);
        let bits = self.reinterpret(nearest, Type::I32);
        let truncated = self.binary(BinaryOp::Add, bits, step_down);
        let odd = self.binary(BinaryOp::Or, truncated, sticky);
        self.reinterpret(odd, Type::F32)
    }

    /// Reads the bytes of `values`, which have one type, as `count` values of type `to`.
    /// Bytes that are missing count as zero.
    pub fn regroup(&mut self, values: &[Value], to: Type, count: usize) -> Values {
        let from = self.ty(values[0]);
        let from_int = Type::int_of_size(from.size());
        let to_int = Type::int_of_size(to.size());
        let from_bits = from.bits() as usize;
        let to_bits = to.bits() as usize;
        let mut results = Values::new();
        for start in (0..count).map(|index| index * to_bits) {
            let mut whole = None;
            let pieces = values.iter().skip(start / from_bits).take(to_bits.div_ceil(from_bits));
            for (index, &piece) in pieces.enumerate() {
                let piece = self.reinterpret(piece, from_int);
                let piece = self.shift(BinaryOp::LShr, piece, start % from_bits);
                let piece = self.resize(piece, to_int, false);
                let piece = self.shift(BinaryOp::Shl, piece, index * from_bits);
                whole = Some(whole.map_or(piece, |low| self.binary(BinaryOp::Or, low, piece)));
            }
            let whole = whole.unwrap_or_else(|| self.constant(to_int, 0));
            results.push(self.reinterpret(whole, to));
        }
        results
    }

    fn shift(&mut self, op: BinaryOp, value: Value, count: usize) -> Value {
        if count == 0 { value } else { self.binary_const(op, value, count as u64) }
    }

    /// The component of a vector at an index that is known only at run time.
    pub fn pick(&mut self, components: &[Value], index: Value) -> Value {
        (1..).zip(&components[1..]).fold(components[0], |picked, (lane, &component)| {
            let here = self.compare_const(CompareOp::Eq, index, lane);
            self.select(here, component, picked)
        })
    }

    /// `pointer` if it points into `space`, and otherwise null.
    pub fn pointer_if_in(&mut self, space: Space, pointer: Value) -> Value {
        let inside = self.inst(Op::InSpace(space), Type::BOOL, &[pointer]);
        let null = self.constant(Type::PTR, 0);
        self.select(inside, pointer, null)
    }
}
