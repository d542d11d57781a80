//! Loop fission: splits a loop that has more accumulators than there are registers into loops that
//! each have some of them. Register-blocked matrix products are like that.
//!
//! Needs: the loop has no effects, so that running it twice changes nothing.
//! Promises: each result comes from the same operations in the same order.
//! Trap: the copies repeat the work that accumulators share, which can cost more than the spills did.

use crate::edit::Copier;
use crate::loops::{canonicalise, exits};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use rustc_hash::FxHashSet;

/// How much more work the loops may do together, by repeating what they share.
const MOST_GROWTH: f64 = 1.6;

/// `weigh` gives the registers that each value takes, and `most` is how many a loop may carry.
/// Says whether a loop was split. The dead half of each copy is left for [`crate::clean`].
pub fn run(
    func: &mut Function,
    most: u32,
    weigh: impl FnOnce(&Function, &Flow) -> SecondaryMap<Value, u32>,
) -> bool {
    let flow = canonicalise(func);
    let weights = weigh(func, &flow);
    let mut changed = false;
    for (index, data) in flow.loops.loops.iter().enumerate() {
        let insts = || data.blocks.iter().flat_map(|&block| &func.blocks[block].insts);
        let carried: u32 =
            func.blocks[data.header].params.iter().map(|&param| weights[param]).sum();
        let innermost = data.blocks.iter().all(|&block| flow.loops.of(block) == Some(index));
        let plain = insts().all(|&inst| func.op(inst).is_pure() || func.op(inst).is_load());
        let (&[exit], true) =
            (&exits(func, &flow, index)[..], carried > most && innermost && plain)
        else {
            continue;
        };
        let results = func.blocks[exit.0].exit.edges()[exit.1].args.clone();
        let share = results.len().div_ceil(carried.div_ceil(most) as usize).max(1);
        let slices: Vec<_> =
            results.chunks(share).map(|part| slice(func, &flow, &data.blocks, part)).collect();
        let fits = |slice: &FxHashSet<Value>| {
            func.blocks[data.header]
                .params
                .iter()
                .filter(|param| slice.contains(param))
                .map(|&param| weights[param])
                .sum::<u32>()
                <= most
        };
        let work = |slice: &FxHashSet<Value>| {
            insts()
                .filter(|inst| {
                    slice.contains(inst) && (weights[**inst] > 0 || func.op(**inst).is_load())
                })
                .count() as f64
        };
        if slices.iter().all(fits)
            && slices.iter().map(work).sum::<f64>()
                <= MOST_GROWTH * work(&slice(func, &flow, &data.blocks, &results))
        {
            split(func, &flow, index, exit, share);
            changed = true;
        }
    }
    changed
}

/// The values in `blocks` that `results` and the branches depend on.
fn slice(func: &Function, flow: &Flow, blocks: &[Block], results: &[Value]) -> FxHashSet<Value> {
    let mut needed: FxHashSet<_> = blocks
        .iter()
        .flat_map(|&block| func.blocks[block].exit.operands())
        .chain(results)
        .copied()
        .collect();
    loop {
        let before = needed.len();
        for &block in blocks.iter().rev() {
            for &inst in func.blocks[block].insts.iter().rev() {
                if needed.contains(&inst) {
                    needed.extend(func.args(inst));
                }
            }
            for (index, param) in func.blocks[block].params.iter().enumerate() {
                if needed.contains(param) {
                    needed.extend(
                        flow.cfg.preds[block].iter().map(|&edge| func.edge(edge).args[index]),
                    );
                }
            }
        }
        if needed.len() == before {
            return needed;
        }
    }
}

/// Runs copies of the loop after it, and takes each `share` of its results from another of them.
fn split(func: &mut Function, flow: &Flow, index: usize, (exiting, edge): EdgeId, share: usize) {
    let data = &flow.loops.loops[index];
    let start = func.blocks[flow.cfg.preds[data.header][0].0].exit.edges()[0].args.clone();
    let Edge { to, args: mut results } = func.edge((exiting, edge)).clone();
    let copies: Vec<_> = (share..results.len())
        .step_by(share)
        .map(|first| (first, Copier::duplicate(func, &data.blocks)))
        .collect();
    let mut last = exiting;
    for (first, copy) in copies {
        func.blocks[last].exit.edges_mut()[edge] = Edge::new(copy.blocks[&data.header], &start);
        last = copy.blocks[&exiting];
        let own = first..results.len().min(first + share);
        results[own.clone()].copy_from_slice(&func.edge((last, edge)).args[own]);
    }
    func.blocks[last].exit.edges_mut()[edge] = Edge { to, args: results };
}
