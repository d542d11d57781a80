//! How large a kernel's code is, before there is any.

use cruller_ir::cfg::Flow;
use cruller_ir::{Function, Kernel};
use cruller_opt::given::{Given, Grid};
use cruller_opt::workload;
use cruller_spmd::Lowered;
use cruller_target::{Generator, Target};
use std::time::Duration;

/// A generator's time grows faster with these than with operations, so each counts as this many.
const BLOCK_WEIGHT: usize = 20;
const LOOP_WEIGHT: usize = 100;
const BLOCK_ARGUMENT_WEIGHT: usize = 8;

/// The size of the code, in operations, as it bears on the time to compile it.
pub fn weight(Lowered { module, entry, .. }: &Lowered) -> usize {
    let weigh = |func: &Function| {
        let Flow { cfg, loops, .. } = Flow::new(func);
        let edges = cfg.order.iter().flat_map(|&block| func.blocks[block].exit.edges());
        func.size()
            + BLOCK_WEIGHT * cfg.order.len()
            + LOOP_WEIGHT * loops.loops.len()
            + BLOCK_ARGUMENT_WEIGHT * edges.map(|edge| edge.args.len()).sum::<usize>()
    };
    let functions = module.reach([*entry]).functions.into_iter().map(|id| &module.functions[id]);
    functions.filter(|func| func.is_defined()).map(weigh).sum()
}

/// Roughly how long a target's generator takes over optimised code.
pub fn generating_time(lowered: &Lowered, target: &Target) -> Duration {
    let microseconds_each = if target.generator == Generator::Cranelift { 3 } else { 18 };
    Duration::from_micros(microseconds_each * weight(lowered) as u64)
}

/// Whether a launch ends sooner if it waits for optimised code, since a group that has begun stays on the first tier.
pub fn repays_waiting(first_tier: &Lowered, kernel: &Kernel, grid: &Grid, args: &[Given]) -> bool {
    /// The first tier at its fastest.
    const SECONDS_PER_OPERATION: f64 = 0.2e-9;
    /// The optimising tier's time, by the first tier's weight.
    const SECONDS_TO_START: f64 = 0.01;
    const SECONDS_PER_WEIGHT: f64 = 50e-6;
    let Some(module) = &first_tier.item_module else { return false };
    let group = workload::of_group(module, kernel.func, grid, args) * SECONDS_PER_OPERATION;
    group > SECONDS_TO_START
        && group > SECONDS_TO_START + SECONDS_PER_WEIGHT * weight(first_tier) as f64
}

/// LLVM does not tell the size of its frames, so this allows for every value to be spilled.
pub fn most_spilled_bytes(Lowered { module, entry, .. }: &Lowered) -> u64 {
    let lanes = |func: &Function| {
        let params = func.blocks.values().flat_map(|block| block.params.iter().copied());
        func.insts().chain(params).map(|value| u64::from(func.ty(value).lanes)).sum::<u64>()
    };
    let functions = module.reach([*entry]).functions.into_iter().map(|id| &module.functions[id]);
    size_of::<u64>() as u64 * functions.map(lanes).sum::<u64>()
}
