//! Index narrowing: computes an access's distance from its root in 32 bits, and takes constants
//! out of it, so that neighbouring accesses share a base and lanes keep their stride.
//!
//! Every rewrite here rests on one argument. An access that runs lies within its object, and so
//! does its [root](crate::provenance). If the object is under 2^30 elements, their distance is too,
//! so it is known from its low 32 bits. Those can be computed with wrapping 32-bit arithmetic,
//! however large the terms are, and however they were extended.
//!
//! ```text
//! table[(ulong)(key + 1) - base]      uint key; long base
//!
//! p = table + zext(key + 1) * 4 - base * 4        as written
//! p = table + index(key - trunc(base)) * 4 + 4    narrowed
//! ```
//!
//! [`CastOp::Index`] marks the result, and is all that later passes trust.
//!
//! Needs: the facts state the size of the largest object, or nothing is narrowed.
//! Promises: every access that runs reaches the same address.
//! Traps: the argument says nothing of one term alone, such as `key` above, of a pointer that is no
//! root, or of a pointer that is not accessed. So an address is narrowed whole or not at all, and
//! other uses of the pointer keep the old value.

use crate::edit::rewrite;
use crate::provenance::{Objects, Provenance};
use cruller_ir::cfg::{Cfg, homes};
use cruller_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// How far into an index constants are looked for.
const DEEPEST: u32 = 6;

/// The magnitudes that keep a narrow index from wrapping. In a 32-bit one, the distance is under
/// 2^30, at most eight constants under 2^26 are taken out, and the lanes of a tile span under 2^28.
#[derive(Clone, Copy, Debug)]
pub struct IndexLimits {
    pub ty: Type,
}

impl IndexLimits {
    /// What devices use. Tests use a type that is small enough to try every value.
    pub const I32: IndexLimits = IndexLimits { ty: Type::I32 };

    fn distance_bits(self) -> u32 {
        self.ty.bits() - 2
    }

    fn is_small_constant(self, constant: i64) -> bool {
        constant.unsigned_abs() < 1 << (self.ty.bits() - 6)
    }

    /// Whether lanes that are `span` apart at most, of which one is accessed, cannot wrap.
    pub fn is_small_span(self, span: u64) -> bool {
        span <= self.longest_span()
    }

    pub fn longest_span(self) -> u64 {
        (1 << (self.ty.bits() - 4)) - 1
    }
}

/// Which accesses to narrow, and how.
pub struct Narrowing<'a> {
    pub limits: IndexLimits,
    pub accesses: Vec<Value>,
    /// The largest scale of an index, as a power of two.
    pub most_shift: u32,
    /// Whether a 64-bit block parameter is worth a narrow twin. Any other is truncated.
    pub follows: &'a dyn Fn(Value) -> bool,
}

/// Narrows the accesses that it helps on any device: those that are indexed by an extension.
pub fn run(func: &mut Function, objects: Objects) {
    split_constants(func, IndexLimits::I32);
    let accesses = extended_accesses(func, IndexLimits::I32);
    let narrowing =
        Narrowing { limits: IndexLimits::I32, accesses, most_shift: 63, follows: &|_| false };
    narrow(func, objects, &narrowing);
    split_constants(func, IndexLimits::I32);
}

/// An address as `start + constant + each index * its scale`.
struct Terms {
    start: Value,
    constant: i64,
    indices: Vec<(Value, u64)>,
}

impl Terms {
    fn of(func: &Function, address: Value) -> Terms {
        let mut terms = Terms { start: address, constant: 0, indices: Vec::new() };
        while let (Op::PtrAdd(scale), &[base, index]) =
            (func.op(terms.start), func.args(terms.start))
        {
            match func.as_signed(index) {
                Some(index) => {
                    terms.constant = terms.constant.wrapping_add(index.wrapping_mul(scale as i64))
                }
                None => terms.indices.push((index, scale)),
            }
            terms.start = base;
        }
        terms
    }
}

/// The accesses whose one index is an extension, and those from a pointer that has neighbours,
/// like `row[i]` beside `row[i + 1]`. Any other would only gain an addition.
fn extended_accesses(func: &Function, limits: IndexLimits) -> Vec<Value> {
    let extended = |&(index, _): &(Value, u64)| match (func.op(index), func.args(index)) {
        (Op::Cast(CastOp::SExt | CastOp::ZExt), &[narrow]) if func.ty(narrow) == limits.ty => {
            Some(narrow)
        }
        _ => None,
    };
    let accesses = func.insts().filter(|&inst| matches!(func.op(inst), Op::Load(_) | Op::Store(_)));
    let accesses: Vec<_> = accesses
        .map(|access| (access, Terms::of(func, func.args(access)[0])))
        .filter(|(_, terms)| terms.indices.iter().any(|term| extended(term).is_some()))
        .collect();
    let has_neighbours: FxHashSet<_> = accesses
        .iter()
        .filter(|(_, terms)| {
            let mut narrow = terms.indices.iter().filter_map(extended);
            narrow.any(|index| has_constant(func, index, DEEPEST))
        })
        .map(|(_, terms)| terms.start)
        .collect();
    let gains = |terms: &Terms| {
        let is_plain = !matches!(func.op(terms.start), Op::Select | Op::Param)
            || func.blocks[func.entry()].params.contains(&terms.start);
        terms.indices.len() == 1 && is_plain || has_neighbours.contains(&terms.start)
    };
    accesses.into_iter().filter(|(_, terms)| gains(terms)).map(|(access, _)| access).collect()
}

/// Gives each chosen access the address `root + index(distance) * scale + constant`, if its object
/// is known to be small enough. What this makes needless is left for [`crate::clean`].
pub fn narrow(func: &mut Function, objects: Objects, narrowing: &Narrowing) {
    if narrowing.accesses.is_empty() {
        return;
    }
    let cfg = Cfg::new(func);
    let provenance = Provenance::new(func, &cfg, objects);
    let mut twins = Twins::new(func, &cfg, narrowing);
    let mut narrowed = SecondaryMap::<Value, Option<Narrowed>>::new();
    for &access in &narrowing.accesses {
        let terms = Terms::of(twins.func, twins.func.args(access)[0]);
        narrowed[access] = twins.narrowed(&terms, &provenance);
    }
    twins.place();
    rewrite(func, |b, access| {
        let Narrowed { root, summands, scale, constant } = narrowed[access].take()?;
        let products: Vec<_> = summands
            .into_iter()
            .map(|(value, factor)| b.binary_const(BinaryOp::Mul, value, factor))
            .collect();
        let sum = products.into_iter().reduce(|sum, next| b.binary(BinaryOp::Add, sum, next))?;
        let index = b.cast(CastOp::Index, Type::I64, sum);
        let element = b.ptr_add(root, index, scale);
        b.func.values[access].args[0] = b.ptr_offset(element, constant);
        None
    });
}

/// `root + index(the sum of each value * its factor) * scale + constant`.
#[derive(Clone)]
struct Narrowed {
    root: Value,
    summands: Vec<(Value, u64)>,
    scale: u64,
    constant: i64,
}

/// A value that is computed beside one of the program's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Twin {
    /// The low bits of an integer.
    Low,
    /// The root of a pointer.
    Root,
    /// The low bits of a pointer's distance from its root, in units of 2^N bytes.
    Distance(u32),
}

/// Makes twins, each just after its original, so that it is available wherever that is.
struct Twins<'a> {
    func: &'a mut Function,
    cfg: &'a Cfg,
    narrowing: &'a Narrowing<'a>,
    homes: SecondaryMap<Value, Option<Block>>,
    made: FxHashMap<(Value, Twin), Value>,
    /// The new instructions that follow each value.
    after: SecondaryMap<Value, Vec<Value>>,
    /// The new block parameters, whose arguments are yet to be made.
    unfilled: Vec<(Value, Twin)>,
}

impl<'a> Twins<'a> {
    fn new(func: &'a mut Function, cfg: &'a Cfg, narrowing: &'a Narrowing<'a>) -> Self {
        Twins {
            homes: homes(func, cfg),
            func,
            cfg,
            narrowing,
            made: FxHashMap::default(),
            after: SecondaryMap::new(),
            unfilled: Vec::new(),
        }
    }

    fn narrowed(&mut self, terms: &Terms, provenance: &Provenance) -> Option<Narrowed> {
        let Narrowing { limits, most_shift, .. } = *self.narrowing;
        let origin = provenance.of(terms.start);
        let is_root = origin.zeros == 64;
        let shift = terms.indices.iter().map(|(_, scale)| scale.trailing_zeros());
        let shift = shift.fold(origin.zeros.min(most_shift), u32::min);
        if origin.object_bits? > limits.distance_bits() + shift
            || is_root && terms.indices.is_empty()
        {
            return None;
        }
        let mut summands = Vec::new();
        if !is_root {
            summands.push((self.twin(terms.start, Twin::Distance(shift)), 1));
        }
        for &(index, scale) in terms.indices.iter().rev() {
            summands.push((self.twin(index, Twin::Low), scale >> shift));
        }
        // A large constant is what brings a large index back, so it is part of the distance.
        let mut constant = terms.constant;
        if !limits.is_small_constant(constant >> shift) {
            summands.push((self.func.constant(limits.ty, (constant >> shift) as u64), 1));
            constant -= constant >> shift << shift;
        }
        let root = self.twin(terms.start, Twin::Root);
        Some(Narrowed { root, summands, scale: 1 << shift, constant })
    }

    fn twin(&mut self, value: Value, twin: Twin) -> Value {
        if let Some(&made) = self.made.get(&(value, twin)) {
            return made;
        }
        let narrow = self.narrowing.limits.ty;
        let ty = if twin == Twin::Root { Type::PTR } else { narrow };
        let Inst { op, args, .. } = self.func.values[value].clone();
        let merge = self.homes[value].filter(|&home| op == Op::Param && home != self.func.entry());
        let made = match (op, twin) {
            (Op::Select, _) => {
                let [yes, no] = [args[1], args[2]].map(|arg| self.twin(arg, twin));
                self.add(value, op, ty, &[args[0], yes, no])
            }
            _ if let Some(block) = merge
                && (twin != Twin::Low || (self.narrowing.follows)(value)) =>
            {
                self.unfilled.push((value, twin));
                self.func.add_param(block, ty)
            }
            (Op::PtrAdd(_), Twin::Root) => self.twin(args[0], twin),
            (Op::PtrAdd(scale), Twin::Distance(shift)) => {
                let base = self.twin(args[0], twin);
                let step = if let Some(index) = self.func.as_const(args[1]) {
                    self.func.constant(ty, (index.wrapping_mul(scale) as i64 >> shift) as u64)
                } else {
                    let index = self.twin(args[1], Twin::Low);
                    let factor = self.func.constant(ty, scale >> shift);
                    self.add(value, Op::Binary(BinaryOp::Mul), ty, &[index, factor])
                };
                self.add(value, Op::Binary(BinaryOp::Add), ty, &[base, step])
            }
            (_, Twin::Root) => value,
            (_, Twin::Distance(_)) => self.func.constant(ty, 0),
            (_, Twin::Low) => self.low_bits(value, op, &args),
        };
        self.made.insert((value, twin), made);
        made
    }

    fn low_bits(&mut self, value: Value, op: Op, args: &[Value]) -> Value {
        use BinaryOp::*;
        let ty = self.narrowing.limits.ty;
        let is_short_count =
            |count| self.func.as_const(count).is_some_and(|count| count < ty.bits().into());
        match op {
            Op::Const(bits) => self.func.constant(ty, bits),
            Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Index)
                if self.func.ty(args[0]) == ty =>
            {
                args[0]
            }
            Op::Binary(how)
                if matches!(how, Add | Sub | Mul) || how == Shl && is_short_count(args[1]) =>
            {
                let operands = [args[0], args[1]].map(|arg| self.twin(arg, Twin::Low));
                self.add(value, op, ty, &operands)
            }
            _ => self.add(value, Op::Cast(CastOp::Trunc), ty, &[value]),
        }
    }

    fn add(&mut self, original: Value, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add_value(op, ty, args, self.func.values[original].loc);
        self.after[original].push(value);
        value
    }

    /// Passes arguments to the new parameters, and puts the new instructions into their blocks.
    fn place(mut self) {
        // Arguments are added in the order of their parameters, and making one can add parameters.
        let mut filled = 0;
        while let Some(&(param, twin)) = self.unfilled.get(filled) {
            let block = self.homes[param].expect("a parameter has a block");
            let at = self.func.blocks[block].params.iter().position(|&other| other == param);
            let at = at.expect("a parameter is in its block");
            for &(pred, edge) in &self.cfg.preds[block] {
                let arg = self.twin(self.func.edge((pred, edge)).args[at], twin);
                self.func.edge_mut((pred, edge)).args.push(arg);
            }
            filled += 1;
        }
        for &block in &self.cfg.order {
            let data = &mut self.func.blocks[block];
            let after = |value: &Value| self.after[*value].iter().copied();
            let insts = data.insts.iter().flat_map(|inst| [*inst].into_iter().chain(after(inst)));
            data.insts = data.params.iter().flat_map(after).chain(insts).collect();
        }
    }
}

/// Moves the constants of each load's and store's indices to the end of its address. That is exact
/// in 64 bits, and holds within a [`CastOp::Index`] for a small constant.
///
/// Needs: this is done at most seven times to an index, which is what [`IndexLimits`] allows for.
pub fn split_constants(func: &mut Function, limits: IndexLimits) {
    rewrite(func, |b, inst| {
        if matches!(b.func.op(inst), Op::Load(_) | Op::Store(_)) {
            let (base, offset) = peel_pointer(b, limits, b.func.args(inst)[0], DEEPEST);
            b.func.values[inst].args[0] = b.ptr_offset(base, offset);
        }
        None
    });
}

fn peel_pointer(b: &mut Builder, limits: IndexLimits, pointer: Value, depth: u32) -> (Value, i64) {
    let (Op::PtrAdd(scale), &[old_base, old_index], 1..) =
        (b.func.op(pointer), b.func.args(pointer), depth)
    else {
        return (pointer, 0);
    };
    let (base, offset) = peel_pointer(b, limits, old_base, depth - 1);
    let (mut index, mut constant) = peel(b, old_index, DEEPEST);
    if let (Op::Cast(CastOp::Index), &[narrow]) = (b.func.op(index), b.func.args(index)) {
        let (rest, more) = peel(b, narrow, DEEPEST);
        if rest != narrow && limits.is_small_constant(more) {
            index = b.cast(CastOp::Index, Type::I64, rest);
            constant = constant.wrapping_add(more);
        }
    }
    let pointer = match (base, index) {
        unchanged if unchanged == (old_base, old_index) => pointer,
        _ if b.func.as_const(index) == Some(0) => base,
        _ => b.ptr_add(base, index, scale),
    };
    (pointer, offset.wrapping_add(constant.wrapping_mul(scale as i64)))
}

/// Whether [`peel`] may find a constant.
fn has_constant(func: &Function, value: Value, depth: u32) -> bool {
    let within = |operand| depth > 0 && has_constant(func, operand, depth - 1);
    match (func.op(value), func.args(value)) {
        (Op::Const(_), _) => true,
        (Op::Binary(BinaryOp::Add | BinaryOp::Sub), &[x, y]) => within(x) || within(y),
        (Op::Binary(BinaryOp::Mul | BinaryOp::Shl), &[x, y]) => {
            func.as_const(y).is_some() && within(x)
        }
        _ => false,
    }
}

/// `(x, c)` such that `value` is `x + c` in its own wrapping arithmetic.
fn peel(b: &mut Builder, value: Value, depth: u32) -> (Value, i64) {
    let ty = b.ty(value);
    if let Some(constant) = b.func.as_signed(value) {
        return (b.constant(ty, 0), constant);
    }
    let (Op::Binary(op), &[x, y], 1..) = (b.func.op(value), b.func.args(value), depth) else {
        return (value, 0);
    };
    let ((x, left), (y, right)) = match (op, b.func.as_signed(y)) {
        (BinaryOp::Add | BinaryOp::Sub, _) => (peel(b, x, depth - 1), peel(b, y, depth - 1)),
        (BinaryOp::Mul | BinaryOp::Shl, Some(factor)) => (peel(b, x, depth - 1), (y, factor)),
        _ => return (value, 0),
    };
    match fold::binary(op, ty, left as u64 & ty.mask(), right as u64 & ty.mask()) {
        0 if left == 0 => (value, 0),
        constant => (b.binary(op, x, y), ty.signed(constant)),
    }
}
