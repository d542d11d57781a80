//! Full loop unrolling, for loops whose trip count is known.
//!
//! Needs: reducible flow, or it does nothing.
//! Promises: it only peels iterations off the front and leaves the loop behind them, so it is right
//! whatever the count. Folding then finds the loop dead.
//! Trap: an inner loop's count may show only once the outer one is unrolled, so it runs in rounds.

use crate::edit::Copier;
use crate::induction::passed_to_header;
use crate::loops::{canonicalise, exits};
use cruller_ir::cfg::Flow;
use cruller_ir::fold::evaluate;
use cruller_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// The size that any loop may grow to.
const BUDGET: usize = 320;

/// The size that a loop may grow to on request, or to keep a private array in registers.
const GENEROUS_BUDGET: usize = 8000;

/// No device has registers for a larger array.
const LARGEST_FREED_BYTES: u64 = 1024;

const MOST_TRIPS: usize = 256;

/// Past this size a function's loops stay as they are.
const LARGEST_FUNCTION: usize = 100_000;

/// Unrolls one level of each loop nest, and says whether there was any.
pub fn run(func: &mut Function) -> bool {
    let flow = canonicalise(func);
    if !flow.loops.reducible {
        return false;
    }
    let counts: Vec<_> =
        (0..flow.loops.loops.len()).map(|index| count_trips(func, &flow, index)).collect();
    let stuck = stuck_slots(func, &flow, &counts);
    let mut size = func.size();
    let mut touched = vec![false; counts.len()];
    for (index, count) in counts.iter().enumerate() {
        let Some(count) = count.as_ref().filter(|_| !touched[index]) else { continue };
        let data = &flow.loops.loops[index];
        let insts = data.blocks.iter().flat_map(|&block| &func.blocks[block].insts);
        let body: usize = insts.map(|&inst| weight(func.op(inst))).sum();
        let growth = count.trips * body.saturating_sub(count.counted.len()).max(1);
        let can_be_freed =
            |slot| !stuck.contains(&slot) && func.slots[slot].size <= LARGEST_FREED_BYTES;
        let frees_array = indexed_slots(func, &data.blocks)
            .any(|(slot, at)| count.counted.contains(&at) && can_be_freed(slot));
        let innermost = data.blocks.iter().all(|&block| flow.loops.of(block) == Some(index));
        let budget = match func.blocks[data.header].unroll {
            Unroll::Never => 0,
            _ if frees_array => GENEROUS_BUDGET,
            Unroll::Always => GENEROUS_BUDGET / 4,
            // The copies behind an early exit are seldom reached, and save nothing of its test.
            Unroll::Auto if exits(func, &flow, index).len() > 1 => {
                BUDGET / 4 * usize::from(innermost)
            }
            Unroll::Auto if innermost => BUDGET,
            Unroll::Auto => 0,
        };
        if (count.trips <= 1 || growth <= budget) && size + growth <= LARGEST_FUNCTION {
            size += growth;
            peel(func, &flow, index, count.trips + 1);
            flow.loops.around(data.header).for_each(|outer| touched[outer] = true);
        }
    }
    touched.contains(&true)
}

/// An atomic is too slow to gain from unrolling, and may grow into a loop of its own.
fn weight(op: Op) -> usize {
    if matches!(op, Op::Atomic(..)) { 32 } else { 1 }
}

/// How a loop with constant bounds runs.
struct TripCount {
    /// How often the back edge is taken, at most.
    trips: usize,
    /// The values that are constant in each iteration.
    counted: FxHashSet<Value>,
}

/// Runs the constant part of a loop.
fn count_trips(func: &Function, flow: &Flow, index: usize) -> Option<TripCount> {
    let data = &flow.loops.loops[index];
    let [starts, nexts] = passed_to_header(func, flow, index)?;
    let latch = flow.cfg.preds[data.header][1].0;
    let params = || func.blocks[data.header].params.iter().copied();
    let mut tests = exits(func, flow, index);
    tests.retain(|&(block, _)| {
        flow.loops.of(block) == Some(index) && flow.dominators.dominates(block, latch)
    });
    let mut known: FxHashMap<Value, u64> = params()
        .zip(starts)
        .filter_map(|(param, arg)| Some((param, func.as_const(arg)?)))
        .collect();
    let mut insts: Vec<Value> =
        data.blocks.iter().flat_map(|&block| &func.blocks[block].insts).copied().collect();
    for trips in 0..=MOST_TRIPS {
        // What is unknown in one iteration is unknown in the next, and need not be tried again.
        insts.retain(|&inst| {
            let Inst { op, ty, ref args, .. } = func.values[inst];
            let bits = evaluate(func, op, ty, args, |arg| {
                func.as_const(arg).or_else(|| known.get(&arg).copied())
            });
            bits.map(|bits| known.insert(inst, bits)).is_some()
        });
        let outcome = |&(block, edge): &EdgeId| {
            Some(known.get(func.blocks[block].exit.operands().first()?)? == &u64::from(edge == 0))
        };
        tests.retain(|test| outcome(test).is_some());
        if tests.iter().any(|test| outcome(test) == Some(true)) {
            return Some(TripCount { trips, counted: known.into_keys().collect() });
        }
        if tests.is_empty() {
            return None;
        }
        let value = |arg| func.as_const(arg).or_else(|| known.get(&arg).copied());
        let counters = params().zip(&nexts).filter(|(param, _)| known.contains_key(param));
        known = counters.filter_map(|(param, &arg)| Some((param, value(arg)?))).collect();
    }
    None
}

/// Each run-time index into a private array, with its slot.
fn indexed_slots<'a>(
    func: &'a Function,
    blocks: &'a [Block],
) -> impl Iterator<Item = (Slot, Value)> + 'a {
    blocks.iter().flat_map(|&block| &func.blocks[block].insts).filter_map(|&inst| {
        let (Op::PtrAdd(_), &[base, index]) = (func.op(inst), func.args(inst)) else { return None };
        let Op::SlotAddr(slot) = func.op(root(func, base)) else { return None };
        func.as_const(index).is_none().then_some((slot, index))
    })
}

/// The slots that stay in memory whatever is unrolled, because data chooses an index.
fn stuck_slots(func: &Function, flow: &Flow, counts: &[Option<TripCount>]) -> FxHashSet<Slot> {
    let mut from_data = SecondaryMap::<Value, bool>::new();
    for (at, &block) in flow.cfg.order.iter().enumerate() {
        let count = flow.loops.headed_by(block).map(|index| &counts[index]);
        for &param in &func.blocks[block].params {
            // An outermost loop that has no count now will never have one.
            from_data[param] = at == 0
                || count.is_some_and(|count| match count {
                    Some(count) => !count.counted.contains(&param) && flow.loops.depth(block) == 1,
                    None => flow.loops.depth(block) == 1,
                });
        }
        for &inst in &func.blocks[block].insts {
            let op = func.op(inst);
            let fixed_load = op.is_load()
                && matches!(func.op(root(func, func.args(inst)[0])), Op::GlobalAddr(_));
            let source = matches!(op, Op::Query(..)) || !op.is_pure() && !fixed_load;
            from_data[inst] = source || func.args(inst).iter().any(|&arg| from_data[arg]);
        }
    }
    indexed_slots(func, &flow.cfg.order)
        .filter(|&(_, index)| from_data[index])
        .map(|(slot, _)| slot)
        .collect()
}

fn peel(func: &mut Function, flow: &Flow, index: usize, count: usize) {
    let data = &flow.loops.loops[index];
    let [(mut from, _), (latch, _)] = flow.cfg.preds[data.header][..] else { return };
    for _ in 0..count {
        let copy = Copier::duplicate(func, &data.blocks);
        func.blocks[from].exit.edges_mut()[0].to = copy.blocks[&data.header];
        from = copy.blocks[&latch];
    }
    func.blocks[from].exit.edges_mut()[0].to = data.header;
    func.blocks[data.header].unroll = Unroll::Never;
}
