//! What the work in each loop depends on besides its amount: how often it runs, its longest chain
//! of operations, and the registers that it keeps.

use super::level::{Level, timing};
use crate::shape::Shapes;
use crate::speculate::Likely;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::induction::counted_loops;
use cruller_target::{Costs, Timing};
use rustc_hash::FxHashMap;

/// How often a loop is taken to run, unless its bounds tell.
const TRIPS: f64 = 16.0;

/// However deep a loop is, it is taken to run no more often than this.
const MOST_FREQUENT: f64 = 1e12;

/// How often the rare case of a built-in function is taken to run.
const RARE: f64 = 0.01;

/// The same for the body of an `if` without `else`, which whole tiles skip.
const SKIPPED: f64 = 0.5;

/// How often each loop's body runs for one run of the function.
pub fn loop_frequencies(func: &Function, flow: &Flow) -> Vec<f64> {
    let known = counted_loops(func, flow).into_iter().map(|counted| counted?.likely_trips(func));
    let mut frequencies: Vec<_> =
        known.map(|trips| trips.map_or(TRIPS, |trips| trips.max(1) as f64)).collect();
    for (index, data) in flow.loops.loops.iter().enumerate().rev() {
        let around = data.parent.map_or(1.0, |parent| frequencies[parent]);
        frequencies[index] = MOST_FREQUENT.min(frequencies[index] * around);
    }
    frequencies
}

/// The levels of a function, with their frequencies and no work yet.
pub fn empty_levels(func: &Function, flow: &Flow) -> Vec<Level> {
    let frequencies = std::iter::once(1.0).chain(loop_frequencies(func, flow));
    frequencies.map(|frequency| Level { frequency, ..Level::default() }).collect()
}

/// How often each block runs for one run of the function.
pub fn frequencies(
    func: &Function,
    flow: &Flow,
    shapes: &Shapes,
    likely: &Likely,
    levels: &[Level],
    module: &Module,
) -> SecondaryMap<Block, f64> {
    let mut frequencies = SecondaryMap::new();
    for &block in &flow.cfg.order {
        let data = &func.blocks[block];
        let test = flow
            .dominators
            .parent(block)
            .map(|parent| &func.blocks[parent].exit)
            .filter(|exit| exit.edges().len() > 1);
        let skipped = test.is_some_and(|test| {
            let rejoins = test
                .edges()
                .iter()
                .any(|edge| data.exit.edges().iter().any(|next| next.to == edge.to));
            rejoins && likely.step(shapes, test.operands()[0]) == Some(0)
        });
        let is_cold = |&inst: &Value| matches!(func.op(inst), Op::Call(id) if module.functions[id].inline == Inline::Cold);
        let rare = test.is_some() && data.insts.iter().any(is_cold);
        frequencies[block] = levels[level_of(flow, block)].frequency
            * if rare {
                RARE
            } else if skipped {
                SKIPPED
            } else {
                1.0
            };
    }
    frequencies
}

pub fn level_of(flow: &Flow, block: Block) -> usize {
    flow.loops.of(block).map_or(0, |index| index + 1)
}

/// Finds each level's latency. Only a chain from a parameter back to itself holds
/// a short loop up; a long body's longest chain does too, since the next is out of sight.
pub fn measure_chains(
    func: &Function,
    flow: &Flow,
    levels: &mut [Level],
    costs: &Costs,
    counts: impl Fn(Value) -> bool,
) {
    let timing = |inst| {
        if counts(inst) && !func.op(inst).has_effect() {
            timing(func, inst, costs)
        } else {
            Timing::FREE
        }
    };
    // When the values of `blocks` are ready, if they depend on `start` or there is none.
    let follow = |blocks: &[Block], start: Option<Value>| {
        let mut ready: FxHashMap<Value, f64> =
            start.map(|start| (start, 0.0)).into_iter().collect();
        for &block in blocks {
            for (index, &param) in
                func.blocks[block].params.iter().enumerate().filter(|_| block != blocks[0])
            {
                let passed = flow.cfg.preds[block]
                    .iter()
                    .filter_map(|&(pred, edge)| ready.get(&func.edge((pred, edge)).args[index]));
                ready.extend(passed.copied().reduce(f64::max).map(|time| (param, time)));
            }
            for &inst in &func.blocks[block].insts {
                let latest = func
                    .args(inst)
                    .iter()
                    .filter_map(|arg| ready.get(arg))
                    .copied()
                    .reduce(f64::max);
                ready.extend(
                    latest
                        .or(start.is_none().then_some(0.0))
                        .map(|time| (inst, time + timing(inst).latency)),
                );
            }
        }
        ready
    };
    for (at, level) in levels.iter_mut().enumerate() {
        let around =
            at.checked_sub(1).map_or(&flow.cfg.order, |index| &flow.loops.loops[index].blocks);
        let blocks: Vec<_> =
            around.iter().copied().filter(|&block| level_of(flow, block) == at).collect();
        let size: f64 = blocks
            .iter()
            .flat_map(|&block| &func.blocks[block].insts)
            .map(|&inst| timing(inst).slots)
            .sum();
        level.latency =
            follow(&blocks, None).into_values().fold(0.0, f64::max) * size / (size + costs.window);
        if let (&[_, (latch, _)], true) = (&flow.cfg.preds[blocks[0]][..], size <= costs.window) {
            for (&param, next) in
                func.blocks[blocks[0]].params.iter().zip(&func.blocks[latch].exit.edges()[0].args)
            {
                level.latency = level
                    .latency
                    .max(follow(&blocks, Some(param)).get(next).copied().unwrap_or(0.0));
            }
        }
    }
}

/// Finds each level's pressure, taking a value to live from its definition to its last use in
/// the order of the blocks. What a loop only reads can be an operand in memory, and is left out.
pub fn measure_pressure(
    func: &Function,
    flow: &Flow,
    levels: &mut [Level],
    weight: impl Fn(Value) -> f64,
) {
    let homes = cfg::homes(func, &flow.cfg);
    let mut is_live = SecondaryMap::<Value, bool>::new();
    let mut live = vec![0.0; levels.len()];
    for &block in flow.cfg.order.iter().rev() {
        let at = level_of(flow, block);
        let data = &func.blocks[block];
        let mut mark = |value: Value, state: bool| {
            if homes[value].is_some_and(|home| level_of(flow, home) == at)
                && std::mem::replace(&mut is_live[value], state) != state
            {
                live[at] += if state { weight(value) } else { -weight(value) };
                levels[at].pressure = levels[at].pressure.max(live[at]);
            }
        };
        data.exit.uses().for_each(|value| mark(value, true));
        for &inst in data.insts.iter().rev() {
            mark(inst, false);
            func.args(inst).iter().for_each(|&arg| mark(arg, true));
        }
        data.params.iter().for_each(|&param| mark(param, false));
    }
}
