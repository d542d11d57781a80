//! Estimates what a work-item costs at each width, in issue slots of the processor.

use crate::Machine;
use crate::item::Item;
use crate::plan::MOST_LANES;
use crate::shape::{Seeds, Shapes};
use crate::speculate::{self, Likely};
use cruller_ir::cfg::Flow;
use cruller_ir::*;

/// How often a loop is taken to run.
const TRIPS: f64 = 16.0;

/// Operations that the processor starts in a cycle: of any kind, and on vectors.
const SCALAR_RATE: f64 = 3.0;
const VECTOR_RATE: f64 = 2.5;

/// How many operations ahead the processor looks for independent work.
const WINDOW: f64 = 100.0;

/// The cycles until an operation's result is ready, and the slots that it takes.
fn timing(func: &Function, inst: Value) -> (f64, f64) {
    use BinaryOp::*;
    let by_constant = || func.as_const(func.args(inst)[1]).is_some();
    match func.op(inst) {
        Op::Query(..) | Op::Result(_) | Op::Barrier | Op::Cast(CastOp::Bitcast) => (0.0, 0.0),
        Op::PtrAdd(_) => (0.0, 0.3),
        Op::Binary(SDiv | UDiv | SRem | URem) if by_constant() => (8.0, 5.0),
        Op::Binary(SDiv | UDiv | SRem | URem) => (20.0, 20.0),
        Op::Binary(FDiv) | Op::Unary(UnaryOp::Sqrt) => (13.0, 10.0),
        Op::Binary(Mul | FAdd | FSub | FMul) | Op::Fma => (4.0, 1.0),
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) => (1.0, 0.5),
        Op::Cast(_) | Op::Unary(_) => (4.0, 1.5),
        Op::Atomic(_, Space::Local) => (6.0, 3.0),
        Op::Atomic(..) | Op::Fence(_) => (20.0, 60.0),
        Op::Call(_) => (20.0, 100.0),
        Op::Load(_) => (5.0, 1.0),
        _ => (1.0, 1.0),
    }
}

/// How often each block runs for one run of the function.
fn frequencies(func: &Function, flow: &Flow) -> SecondaryMap<Block, f64> {
    let mut frequencies = SecondaryMap::new();
    for &block in &flow.cfg.order {
        // Calls that were not inlined are mostly rare cases of built-in functions.
        let calls =
            func.blocks[block].insts.iter().any(|&inst| matches!(func.op(inst), Op::Call(_)));
        let rare = calls
            && flow
                .dominators
                .parent(block)
                .is_some_and(|parent| func.blocks[parent].exit.edges().len() > 1);
        frequencies[block] =
            TRIPS.powi(flow.loops.depth(block).min(4) as i32) * if rare { 0.01 } else { 1.0 };
    }
    frequencies
}

/// The work in one loop's own blocks, or outside all loops, weighted by frequency.
#[derive(Clone, Copy, Debug, Default)]
struct Level {
    frequency: f64,
    /// Slots that do not grow with the tile.
    shared: f64,
    /// Slots per register of 32-bit lanes, and those of them that all rows share.
    vector: f64,
    row_invariant: f64,
    /// Slots per lane.
    serial: f64,
    gathers: f64,
    /// Cycles that one item's longest chain of operations adds to each iteration.
    latency: f64,
    /// The most 32-bit lanes of registers that are live at once.
    pressure: f64,
    divergent: bool,
}

/// A function's work, by loop.
#[derive(Debug)]
pub struct Estimate(Vec<Level>);

/// The cycles for a work-item at width 1.
pub fn scalar(func: &Function, flow: &Flow) -> f64 {
    let frequencies = frequencies(func, flow);
    let mut levels = vec![Level::default(); flow.loops.loops.len() + 1];
    for &block in &flow.cfg.order {
        let slots: f64 = func.blocks[block].insts.iter().map(|&inst| timing(func, inst).1).sum();
        levels[level_of(flow, block)].shared +=
            frequencies[block] * (slots + func.blocks[block].exit.operands().len() as f64);
    }
    measure_chains(func, flow, &mut levels, |_| true);
    levels
        .iter()
        .map(|level| (level.shared / SCALAR_RATE).max(level.latency * level.frequency))
        .sum::<f64>()
        + 1.0
}

fn level_of(flow: &Flow, block: Block) -> usize {
    flow.loops.of(block).map_or(0, |index| index + 1)
}

/// Finds each level's frequency and latency. Only a chain from one iteration to the next holds
/// a short loop up; a long body's own chain does too, since the next is out of sight.
fn measure_chains(
    func: &Function,
    flow: &Flow,
    levels: &mut [Level],
    counts: impl Fn(Value) -> bool,
) {
    let homes = cfg::homes(func, &flow.cfg);
    // When a value is ready: since the iteration began, and since its header's parameters were.
    let mut ready = SecondaryMap::<Value, (f64, Option<f64>)>::new();
    let mut sizes = vec![0.0; levels.len()];
    let mut longest = vec![0.0f64; levels.len()];
    for &block in &flow.cfg.order {
        let (at, data) = (level_of(flow, block), &func.blocks[block]);
        levels[at].frequency = TRIPS.powi(flow.loops.depth(block).min(4) as i32);
        let latest = |ready: &SecondaryMap<_, (f64, Option<f64>)>,
                      values: &mut dyn Iterator<Item = Value>| {
            let inside = values
                .filter(|&value| homes[value].is_some_and(|home| level_of(flow, home) == at))
                .map(|value| ready[value]);
            inside.fold((0.0f64, None), |(all, carried), next| {
                (all.max(next.0), if next.1 > carried { next.1 } else { carried })
            })
        };
        for (index, &param) in data.params.iter().enumerate() {
            let mut passed = flow.cfg.preds[block]
                .iter()
                .map(|&(pred, edge)| func.blocks[pred].exit.edges()[edge].args[index]);
            ready[param] = if flow.loops.headed_by(block).is_some() {
                (0.0, Some(0.0).filter(|_| counts(param)))
            } else {
                latest(&ready, &mut passed)
            };
        }
        for &inst in &data.insts {
            let (all, carried) = latest(&ready, &mut func.args(inst).iter().copied());
            let (delay, slots) = if counts(inst) && !func.op(inst).has_effect() {
                timing(func, inst)
            } else {
                (0.0, 0.0)
            };
            ready[inst] = (all + delay, carried.map(|carried| carried + delay));
            (sizes[at], longest[at]) = (sizes[at] + slots, longest[at].max(all + delay));
        }
        let decides = data.exit.edges().iter().any(|edge| {
            flow.cfg.retreats(block, edge.to) || flow.loops.depth(edge.to) < flow.loops.depth(block)
        });
        if decides {
            levels[at].latency =
                levels[at].latency.max(latest(&ready, &mut data.exit.uses()).1.unwrap_or(0.0));
        }
    }
    for (at, level) in levels.iter_mut().enumerate() {
        level.latency = level.latency.max(longest[at] * sizes[at] / (sizes[at] + WINDOW));
    }
}

impl Estimate {
    pub fn new(func: &Function, flow: &Flow, item: &Item, seeds: Seeds) -> Estimate {
        let guesses = speculate::guess(func, flow, item, seeds);
        let shapes = Shapes::new(func, flow, seeds, &guesses.shapes);
        let likely = Likely::new(func, flow, &shapes, seeds.width);
        let frequencies = frequencies(func, flow);
        let mut levels = vec![Level::default(); flow.loops.loops.len() + 1];
        levels[0].shared = 6.0 + 4.0 * guesses.shapes.len() as f64;
        let is_vector = |value: Value| shapes.of(value).stride.is_none();
        for &block in &flow.cfg.order {
            let (level, often) = (&mut levels[level_of(flow, block)], frequencies[block]);
            level.divergent |=
                flow.loops.of(block).is_some_and(|index| shapes.divergent_loop[index]);
            for &inst in &func.blocks[block].insts {
                let Inst { op, ty, ref args, .. } = func.values[inst];
                let slots = often * timing(func, inst).1;
                let widest = args
                    .iter()
                    .map(|&arg| func.ty(arg))
                    .chain([ty])
                    .filter(|ty| !ty.is_ptr())
                    .map(words)
                    .fold(1.0, f64::max);
                let mut vector = 0.0;
                match op {
                    Op::Load(_) | Op::Store(_) => {
                        let size = func.ty(*args.get(1).unwrap_or(&inst)).size();
                        match likely.step(&shapes, args[0]).map(i64::unsigned_abs) {
                            Some(0) => level.shared += slots,
                            Some(step) if step == size => {
                                vector = slots * widest * if is_vector(args[0]) { 5.0 } else { 1.0 }
                            }
                            Some(step) if step <= 8 * size => vector = slots * widest * 5.0,
                            Some(_) => level.serial += slots * 2.0,
                            None if op.is_load() => level.gathers += slots,
                            None => level.serial += slots * 3.0,
                        }
                    }
                    Op::Atomic(..) if shapes.of(args[0]).is_scalar() => {
                        level.shared += slots + 10.0 * often
                    }
                    Op::Atomic(..) | Op::Call(_) if is_vector(inst) => {
                        level.serial += slots + often
                    }
                    Op::Binary(
                        BinaryOp::SDiv
                        | BinaryOp::UDiv
                        | BinaryOp::SRem
                        | BinaryOp::URem
                        | BinaryOp::SMulHi
                        | BinaryOp::UMulHi,
                    ) if ty == Type::I64 && is_vector(inst) => {
                        level.serial += slots + 3.0 * often;
                    }
                    Op::Binary(BinaryOp::Mul) if ty == Type::I64 && is_vector(inst) => {
                        vector = 10.0 * slots
                    }
                    _ if is_vector(inst) => vector = slots * widest,
                    _ => level.shared += slots,
                }
                level.vector += vector;
                level.row_invariant += if shapes.of(inst).rows { 0.0 } else { vector };
            }
            level.shared += often * func.blocks[block].exit.operands().len() as f64;
            level.vector += often * if shapes.divergent_branch[block] { 4.0 } else { 0.0 };
            level.vector += often
                * if shapes.mixes[block] { func.blocks[block].params.len() as f64 } else { 0.0 };
        }
        measure_chains(func, flow, &mut levels, is_vector);
        measure_pressure(func, flow, &mut levels, |value| {
            if is_vector(value) && !func.ty(value).is_ptr() { words(func.ty(value)) } else { 0.0 }
        });
        Estimate(levels)
    }

    /// The cycles per work-item in tiles of this size.
    pub fn cycles(&self, machine: &Machine, width: u16, rows: u16) -> f64 {
        let (items, rows) = (f64::from(width * rows), f64::from(rows));
        let per_row = (f64::from(width) / f64::from(machine.lanes)).max(1.0);
        let gather = if machine.fast_gather { 1.5 } else { 3.0 };
        let cycles = self.0.iter().map(|level| {
            let registers = level.pressure * per_row * rows;
            let spilled = (1.0 - f64::from(machine.registers) / registers.max(1.0)).max(0.0);
            let vector = per_row
                * (level.vector * rows - level.row_invariant * (rows - 1.0))
                * (1.0 + 0.6 * spilled);
            let busy = vector / VECTOR_RATE
                + (level.shared + items * (level.serial + gather * level.gathers)) / SCALAR_RATE;
            let waiting =
                (level.latency + if level.divergent { 4.0 } else { 0.0 }) * level.frequency;
            // The more lanes there are, the longer they wait for the slowest.
            busy.hypot(waiting) * if level.divergent { 1.0 + 0.08 * items.log2() } else { 1.0 }
        });
        cycles.sum::<f64>() / items
    }

    /// The cheapest width up to `most`, with its cycles, for rows of `extent` items.
    pub fn best_width(&self, machine: &Machine, extent: Option<u64>, most: u64) -> (f64, u16) {
        let size: f64 = self.0.iter().map(|level| level.vector / level.frequency.max(1.0)).sum();
        // A wide tile multiplies the code, which has to fit the instruction cache.
        let registers = (8000.0 / size.max(1.0)).clamp(1.0, 4.0) as u16;
        let widest = (machine.lanes * registers).min(MOST_LANES).min(if extent.is_some() {
            MOST_LANES
        } else {
            4 * machine.lanes
        });
        let mut best = (f64::INFINITY, 1);
        for width in (1..=widest.ilog2())
            .map(|power| 1u16 << power)
            .filter(|&width| u64::from(width) <= most)
        {
            let filled = extent
                .map_or(1.0, |extent| extent as f64 / extent.next_multiple_of(width.into()) as f64);
            let cycles =
                self.cycles(machine, width, 1) / filled * if filled < 1.0 { 1.1 } else { 1.0 };
            if cycles < 0.96 * best.0 {
                best = (cycles, width);
            }
        }
        best
    }
}

fn words(ty: Type) -> f64 {
    if ty.bits() == 64 { 2.0 } else { 1.0 }
}

/// Finds each level's pressure, taking a value to live from its definition to its last use in
/// the order of the blocks. What a loop only reads can be an operand in memory, and is left out.
fn measure_pressure(
    func: &Function,
    flow: &Flow,
    levels: &mut [Level],
    weight: impl Fn(Value) -> f64,
) {
    let homes = cfg::homes(func, &flow.cfg);
    let mut is_live = SecondaryMap::<Value, bool>::new();
    let mut live = vec![0.0; levels.len()];
    for &block in flow.cfg.order.iter().rev() {
        let (at, data) = (level_of(flow, block), &func.blocks[block]);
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
