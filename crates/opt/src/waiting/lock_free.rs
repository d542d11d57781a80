//! Proves that a loop which watches memory still needs no help to end.
//!
//! Both proofs suppose a lucky outcome, follow the loop's branches under it by conditional constant
//! propagation, and require that the loop then ends:
//!
//! - A compare-and-swap succeeds. If it expects what the loop has just seen at that address, only
//!   another's success can make it fail.
//! - A number drawn from a counter is past the bound. Each draw brings that nearer.
//!
//! Trap: a semaphore also swaps what it has just seen, but it repeats while that is zero.

use super::{Loops, Progress, is_write};
use cruller_ir::fold::evaluate;
use cruller_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// A loop such as `while (!done)` ends at the top of the iteration after the lucky one.
const ITERATIONS: usize = 2;

/// How deeply an expression is searched.
const DEEPEST: u32 = 8;

pub(super) fn prove(loops: &Loops, index: usize) -> Option<Progress> {
    let func = loops.func;
    let params = loops.blocks(index).flat_map(|block| func.blocks[block].params.iter().copied());
    let body = Body { loops, index, values: loops.insts(index).chain(params).collect() };
    if body.draws_from_a_counter() {
        return Some(Progress::Alone);
    }
    let is_swap = |&inst: &Value| matches!(func.op(inst), Op::Atomic(AtomicOp::CompareExchange, _));
    let mut swaps = loops.insts(index).filter(is_swap);
    swaps.any(|swap| body.only_retries(swap)).then_some(Progress::Retries)
}

/// What a value is known to be in one iteration.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Bits(u64),
    Same(Value),
}

type Knowledge = FxHashMap<Value, Known>;

/// Gives the outcome of a comparison that is supposed, given its operands as far as they are known.
type Supposition<'a> = &'a dyn Fn(CompareOp, [Value; 2]) -> Option<bool>;

struct Body<'a, 'func> {
    loops: &'a Loops<'func>,
    index: usize,
    /// The values that the loop defines.
    values: FxHashSet<Value>,
}

impl Body<'_, '_> {
    fn only_retries(&self, swap: Value) -> bool {
        let func = self.loops.func;
        let address = func.args(swap)[0];
        let expected = self.bits_of(func.args(swap)[1]);
        let outcome = |succeeds: bool| {
            move |op, operands: [Value; 2]| {
                let [a, b] = operands.map(|operand| self.bits_of(operand));
                let tests_swap = [a, b] == [swap, expected] || [b, a] == [swap, expected];
                match op {
                    CompareOp::Eq | CompareOp::FEq if tests_swap => Some(succeeds),
                    CompareOp::Ne | CompareOp::FNe if tests_swap => Some(!succeeds),
                    _ => None,
                }
            }
        };
        let is_seen = |value: Value| {
            let value = self.bits_of(value);
            self.values.contains(&value)
                && matches!(func.op(value), Op::Load(_) | Op::Atomic(..))
                && func.args(value)[0] == address
        };
        let is_seen_before = || {
            let next = self.iterate(Knowledge::default(), &outcome(false));
            let is_refreshed = |next: Knowledge| matches!(next.get(&expected), Some(&Known::Same(value)) if is_seen(value));
            self.is_invariant(address, DEEPEST) && next.is_some_and(is_refreshed)
        };
        (is_seen(expected) || is_seen_before()) && self.ends(&outcome(true), |_| false)
    }

    fn draws_from_a_counter(&self) -> bool {
        let Loops { func, .. } = *self.loops;
        let counts = |inst: Value| {
            matches!(func.op(inst), Op::Atomic(AtomicOp::Add, _))
                && func.as_signed(func.args(inst)[1]).is_some_and(|step| step > 0)
        };
        let writes = || self.loops.insts(self.index).filter(|&inst| is_write(func.op(inst)));
        let object = |inst: Value| self.loops.object(func.args(inst)[0]);
        let only_rises = |draw: Value| {
            self.is_invariant(func.args(draw)[0], DEEPEST)
                && writes().all(|write| counts(write) || object(write) != object(draw))
        };
        let draws: FxHashSet<_> =
            writes().filter(|&inst| counts(inst) && only_rises(inst)).collect();
        let is_drawn = |value: Value| match (func.op(value), func.args(value)) {
            (Op::Cast(CastOp::ZExt | CastOp::SExt), &[narrow]) => draws.contains(&narrow),
            _ => draws.contains(&value),
        };
        let is_past_the_bound = |op, [a, b]: [Value; 2]| match op {
            CompareOp::SLt | CompareOp::SLe | CompareOp::ULt | CompareOp::ULe => {
                let is_above = |high, low| is_drawn(high) && self.is_invariant(low, DEEPEST);
                (is_above(a, b) || is_above(b, a)).then(|| is_drawn(b))
            }
            _ => None,
        };
        !draws.is_empty() && self.ends(&is_past_the_bound, is_drawn)
    }

    /// Whether the loop ends under a supposition. What it says of a value that `lasts` also holds
    /// in the next iteration.
    fn ends(&self, supposition: Supposition, lasts: impl Fn(Value) -> bool) -> bool {
        let mut carried = Knowledge::default();
        for _ in 0..ITERATIONS {
            let Some(next) = self.iterate(carried, supposition) else { return true };
            carried = next;
            carried.retain(|_, known| !matches!(*known, Known::Same(value) if !lasts(value)));
        }
        false
    }

    /// Follows one iteration. If another may follow, gives what is known of its header's parameters.
    fn iterate(&self, mut known: Knowledge, supposition: Supposition) -> Option<Knowledge> {
        let Loops { func, flow, .. } = *self.loops;
        let header = flow.loops.loops[self.index].header;
        // For each block that is reached, what all the edges to it agree on.
        let mut arrivals = FxHashMap::<Block, Vec<Option<Known>>>::default();
        for block in self.loops.blocks(self.index) {
            let data = &func.blocks[block];
            if block != header {
                let Some(args) = arrivals.remove(&block) else { continue };
                if flow.loops.headed_by(block).is_none() {
                    known.extend(paired(&data.params, args));
                }
            }
            for &inst in &data.insts {
                let result = self.fold(inst, &known, supposition);
                known.extend(result.map(|result| (inst, result)));
            }
            let truth = data.exit.operands().first().map(|&value| self.lookup(&known, value));
            for (at, edge) in data.exit.edges().iter().enumerate() {
                if truth != Some(Known::Bits(at as u64)) {
                    let args = edge.args.iter().map(|&arg| Some(self.lookup(&known, arg)));
                    let agreed = arrivals.entry(edge.to).or_insert_with(|| args.clone().collect());
                    agreed
                        .iter_mut()
                        .zip(args)
                        .for_each(|(old, new)| *old = old.filter(|_| *old == new));
                }
            }
        }
        Some(paired(&func.blocks[header].params, arrivals.remove(&header)?).collect())
    }

    fn fold(&self, inst: Value, known: &Knowledge, supposition: Supposition) -> Option<Known> {
        let func = self.loops.func;
        let Inst { op, ty, ref args, .. } = func.values[inst];
        let arg = |at: usize| self.lookup(known, args[at]);
        let bits = |value| match self.lookup(known, value) {
            Known::Bits(bits) => Some(bits),
            Known::Same(_) => None,
        };
        let has = |wanted: u64| args.iter().any(|&arg| bits(arg) == Some(wanted));
        match op {
            Op::Select => Some(arg(if bits(args[0])? == 1 { 1 } else { 2 })),
            Op::Binary(BinaryOp::And) if has(0) => Some(Known::Bits(0)),
            Op::Binary(BinaryOp::Or) if has(ty.mask()) => Some(Known::Bits(ty.mask())),
            Op::Compare(op)
                if let Some(truth) = supposition(
                    op,
                    [0, 1]
                        .map(|at| if let Known::Same(value) = arg(at) { value } else { args[at] }),
                ) =>
            {
                Some(Known::Bits(truth.into()))
            }
            _ => evaluate(func, op, ty, args, bits).map(Known::Bits),
        }
    }

    fn lookup(&self, known: &Knowledge, value: Value) -> Known {
        let constant = self.loops.func.as_const(value).map(Known::Bits);
        constant.or_else(|| known.get(&value).copied()).unwrap_or(Known::Same(value))
    }

    /// The value whose bits this one has.
    fn bits_of(&self, mut value: Value) -> Value {
        while self.loops.func.op(value) == Op::Cast(CastOp::Bitcast) {
            value = self.loops.func.args(value)[0];
        }
        value
    }

    fn is_invariant(&self, value: Value, depth: u32) -> bool {
        let func = self.loops.func;
        let from_invariants =
            || depth > 0 && func.args(value).iter().all(|&arg| self.is_invariant(arg, depth - 1));
        !self.values.contains(&value) || func.op(value).is_pure() && from_invariants()
    }
}

fn paired(params: &[Value], args: Vec<Option<Known>>) -> impl Iterator<Item = (Value, Known)> {
    params.iter().zip(args).filter_map(|(&param, known)| Some((param, known?)))
}
