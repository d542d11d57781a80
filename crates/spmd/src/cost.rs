//! Estimates what a work-item costs at each width, in issue slots of the processor.

use crate::item::{Among, Item};
use crate::plan::{LARGEST_VERSIONED, Layout, MOST_LANES};
use crate::shape::{Seeds, Shapes};
use crate::speculate::{self, Likely};
use crate::{Machine, bundles};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::root;
use rustc_hash::FxHashMap;

/// How often a loop is taken to run.
const TRIPS: f64 = 16.0;

/// Operations that the processor starts in a cycle: of any kind, and on vectors.
const SCALAR_RATE: f64 = 3.0;
const VECTOR_RATE: f64 = 2.5;

/// The slots that are lost to a miss in the first-level cache.
const MISS: f64 = 20.0;

/// The registers that a loop needs besides those that it carries.
pub const SPARE_REGISTERS: u16 = 4;

/// A larger tile must bring the cycles down to this share.
const WORTH_MORE_CODE: f64 = 0.95;

/// How many operations ahead the processor looks for independent work.
const WINDOW: f64 = 100.0;

/// The cycles until an operation's result is ready, and the slots that it takes.
fn timing(func: &Function, inst: Value) -> (f64, f64) {
    use BinaryOp::*;
    let by_constant = || func.as_const(func.args(inst)[1]).is_some();
    match func.op(inst) {
        Op::Query(..) | Op::Result(_) | Op::Cast(CastOp::Bitcast) => (0.0, 0.0),
        // Another loop over the items.
        Op::Barrier => (0.0, 4.0),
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
fn frequencies(
    func: &Function,
    flow: &Flow,
    shapes: &Shapes,
    likely: &Likely,
) -> SecondaryMap<Block, f64> {
    let mut frequencies = SecondaryMap::new();
    for &block in &flow.cfg.order {
        let data = &func.blocks[block];
        let test = flow
            .dominators
            .parent(block)
            .map(|parent| &func.blocks[parent].exit)
            .filter(|exit| exit.edges().len() > 1);
        // The body of an `if` without `else`, which whole tiles skip.
        let skipped = test.is_some_and(|test| {
            let rejoins = test
                .edges()
                .iter()
                .any(|edge| data.exit.edges().iter().any(|next| next.to == edge.to));
            rejoins && likely.step(shapes, test.operands()[0]) == Some(0)
        });
        // Calls that were not inlined are mostly rare cases of built-in functions.
        let rare =
            test.is_some() && data.insts.iter().any(|&inst| matches!(func.op(inst), Op::Call(_)));
        frequencies[block] = TRIPS.powi(flow.loops.depth(block).min(4) as i32)
            * if rare {
                0.01
            } else if skipped {
                0.5
            } else {
                1.0
            };
    }
    frequencies
}

/// The work in one loop's own blocks, or outside all loops, weighted by frequency.
#[derive(Clone, Copy, Debug, Default)]
struct Level {
    frequency: f64,
    /// Scalar slots, and those of them that each row takes anew.
    shared: f64,
    per_row: f64,
    /// Slots per register of 32-bit lanes, and those of them that all rows share.
    vector: f64,
    row_invariant: f64,
    /// Slots per lane.
    serial: f64,
    gathers: f64,
    /// Accesses that become gathers or scatters when a guess fails, as it more often does in a
    /// wide tile.
    doubtful: f64,
    /// The size of an access that should fill cache lines: a streamed store, or a consecutive one
    /// in a loop, where what a tile leaves of a line may be gone before the next tile comes.
    line_bytes: f64,
    /// Cycles that one item's longest chain of operations adds to each iteration.
    latency: f64,
    /// The most 32-bit lanes of registers that are live at once.
    pressure: f64,
    /// Those of them that pass from one iteration to the next.
    carried: f64,
    divergent: bool,
}

/// A function's work, by loop.
#[derive(Debug)]
struct Estimate(Vec<Level>);

/// The cycles for a work-item at width 1. The width in `seeds` is that of a register.
pub fn scalar(func: &Function, flow: &Flow, seeds: Seeds) -> f64 {
    let shapes = Shapes::new(func, flow, seeds, &Default::default());
    let frequencies =
        frequencies(func, flow, &shapes, &Likely::new(func, flow, &shapes, seeds.width));
    let mut levels = vec![Level::default(); flow.loops.loops.len() + 1];
    for &block in &flow.cfg.order {
        let insts = &func.blocks[block].insts;
        let mut slots = insts
            .iter()
            .map(|&inst| {
                let ty = func.ty(inst);
                timing(func, inst).1
                    * (words(ty) * f64::from(ty.lanes) / f64::from(seeds.width)).max(1.0)
            })
            .sum::<f64>();
        // An item that loops over what its neighbours share a cache line with misses each time.
        let shares_line = |&&inst: &&Value| {
            is_access(func, inst)
                && is_global(func, inst)
                && shapes.of(func.args(inst)[0]).step().is_some_and(|step| (1..=16).contains(&step))
        };
        slots += if flow.loops.of(block).is_some() {
            MISS * insts.iter().filter(shares_line).count() as f64
        } else {
            0.0
        };
        slots += func.blocks[block].exit.operands().len() as f64;
        levels[level_of(flow, block)].shared += frequencies[block] * slots;
    }
    measure_chains(func, flow, &mut levels, |_| true);
    levels
        .iter()
        .map(|level| (level.shared / SCALAR_RATE).max(level.latency * level.frequency))
        .sum::<f64>()
        + 1.0
}

fn is_access(func: &Function, inst: Value) -> bool {
    matches!(func.op(inst), Op::Load(_) | Op::Store(_))
}

fn is_global(func: &Function, inst: Value) -> bool {
    matches!(func.op(inst), Op::Load(mem) | Op::Store(mem) if mem.space == Space::Global)
}

fn level_of(flow: &Flow, block: Block) -> usize {
    flow.loops.of(block).map_or(0, |index| index + 1)
}

/// Finds each level's frequency and latency. Only a chain from a parameter back to itself holds
/// a short loop up; a long body's longest chain does too, since the next is out of sight.
fn measure_chains(
    func: &Function,
    flow: &Flow,
    levels: &mut [Level],
    counts: impl Fn(Value) -> bool,
) {
    let timing = |inst| {
        if counts(inst) && !func.op(inst).has_effect() { timing(func, inst) } else { (0.0, 0.0) }
    };
    // When the values of `blocks` are ready, if they depend on `start` or there is none.
    let follow = |blocks: &[Block], start: Option<Value>| {
        let mut ready: FxHashMap<Value, f64> =
            start.map(|start| (start, 0.0)).into_iter().collect();
        for &block in blocks {
            for (index, &param) in
                func.blocks[block].params.iter().enumerate().filter(|_| block != blocks[0])
            {
                let passed = flow.cfg.preds[block].iter().filter_map(|&(pred, edge)| {
                    ready.get(&func.blocks[pred].exit.edges()[edge].args[index])
                });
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
                        .map(|time| (inst, time + timing(inst).0)),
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
            .map(|&inst| timing(inst).1)
            .sum();
        level.frequency = TRIPS.powi(flow.loops.depth(blocks[0]).min(4) as i32);
        level.latency =
            follow(&blocks, None).into_values().fold(0.0, f64::max) * size / (size + WINDOW);
        if let (&[_, (latch, _)], true) = (&flow.cfg.preds[blocks[0]][..], size <= WINDOW) {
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

impl Estimate {
    fn new(func: &Function, flow: &Flow, item: &Item, seeds: Seeds) -> Estimate {
        let guesses = speculate::guess(func, flow, item, seeds);
        let shapes = Shapes::new(func, flow, seeds, &guesses.shapes);
        let likely = Likely::new(func, flow, &shapes, seeds.width);
        let frequencies = frequencies(func, flow, &shapes, &likely);
        let mut levels = vec![Level::default(); flow.loops.loops.len() + 1];
        levels[0].shared = 6.0 + 4.0 * guesses.shapes.len() as f64;
        let is_index =
            |value: &&Value| matches!(func.op(**value), Op::Binary(_)) && func.ty(**value).is_int();
        levels[0].doubtful = guesses.shapes.keys().filter(is_index).count().min(4) as f64;
        let is_vector = |value: Value| shapes.of(value).stride.is_none();
        for &block in &flow.cfg.order {
            let (level, often) = (&mut levels[level_of(flow, block)], frequencies[block]);
            // A bound on the ids parts the lanes only in the last iteration.
            let leaves = func.blocks[block]
                .exit
                .edges()
                .iter()
                .any(|edge| flow.loops.depth(edge.to) < flow.loops.depth(block));
            let bundles =
                bundles::find(func, &shapes, &func.blocks[block].insts, seeds.width, true);
            level.divergent |= leaves
                && func.blocks[block]
                    .exit
                    .operands()
                    .iter()
                    .any(|&condition| likely.step(&shapes, condition) != Some(0));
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
                let (mut vector, shared) = (0.0, level.shared);
                match op {
                    Op::Load(_) | Op::Store(_) => {
                        let size = bundles::accessed(func, inst).size();

                        if item
                            .streamed
                            .iter()
                            .any(|&index| func.param(index) == root(func, args[0]))
                        {
                            level.line_bytes = size as f64;
                        }
                        // Lanes that are pages apart compete for a few places in the cache.
                        let apart = shapes
                            .of(args[0])
                            .step()
                            .is_some_and(|step| step != 0 && step % 1024 == 0);
                        level.serial += if apart {
                            slots * if bundles.contains_key(&inst) { 1.5 } else { 3.5 }
                        } else {
                            0.0
                        };
                        // What a loop reads from global memory seldom stays in the first-level cache.
                        let slots = if flow.loops.of(block).is_some()
                            && is_global(func, inst)
                            && shapes.of(args[0]).step() == Some(size as i64)
                        {
                            level.line_bytes = size as f64;
                            3.0 * slots
                        } else {
                            slots
                        };
                        match likely.step(&shapes, args[0]).map(i64::unsigned_abs) {
                            Some(0) => level.shared += slots,
                            _ if bundles.contains_key(&inst) => {
                                vector = slots * widest * if is_vector(args[0]) { 9.0 } else { 5.0 }
                            }
                            Some(step) if step == size => {
                                vector = slots * widest * if is_vector(args[0]) { 5.0 } else { 1.0 }
                            }

                            Some(_) => level.serial += slots * 2.5,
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
                // Addresses in neighbouring rows mostly differ by a constant.
                let repeated = if func.ty(inst).is_int() { 0.3 } else { 1.0 };
                level.per_row +=
                    if shapes.of(inst).rows { repeated * (level.shared - shared) } else { 0.0 };
                level.vector += vector;
                level.row_invariant += if shapes.of(inst).rows { 0.0 } else { vector };
            }
            level.shared += often * func.blocks[block].exit.operands().len() as f64;
            if let Some(index) = flow.loops.headed_by(block) {
                let own = func.blocks[block]
                    .params
                    .iter()
                    .filter(|&&param| is_vector(param))
                    .map(|&param| words(func.ty(param)));
                // A divergent loop also carries its mask and what the lanes that have left take with them.
                level.carried =
                    own.sum::<f64>() + if shapes.divergent_loop[index] { 2.0 } else { 0.0 };
            }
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
    fn cycles(&self, machine: &Machine, width: u16, rows: u16) -> f64 {
        let (items, rows) = (f64::from(width * rows), f64::from(rows));
        let per_row = (f64::from(width) / f64::from(machine.lanes)).max(1.0);
        let gather = if machine.fast_gather { 2.5 } else { 3.0 };
        let cycles = self.0.iter().map(|level| {
            let registers = level.pressure * per_row * rows;
            let spilled = (1.0 - f64::from(machine.registers) / registers.max(1.0)).max(0.0);
            let vector = per_row
                * (level.vector * rows - level.row_invariant * (rows - 1.0))
                * (1.0 + 0.3 * spilled);
            // Each of these is stored and loaded in every iteration, on its chain's critical path.
            let homeless = (level.carried * per_row * rows + f64::from(SPARE_REGISTERS)
                - f64::from(machine.registers))
            .max(0.0);
            // With one row, the loop can be split instead.
            if homeless > 0.0 && rows > 1.0 {
                return f64::INFINITY;
            }
            // Lanes that each stream through memory at their own pace defeat the prefetcher.
            let gathers = level.gathers * if level.divergent { 2.5 } else { 1.0 }
                + level.doubtful * per_row / 32.0;
            let wasted = if level.line_bytes > 0.0 {
                (1.0 - level.line_bytes * f64::from(width) / 64.0).max(0.0)
            } else {
                0.0
            };
            let serial =
                items * (level.serial + gather * gathers) + wasted * MISS * level.frequency;
            let busy = vector / VECTOR_RATE
                + (level.shared + level.per_row * (rows - 1.0) + serial) / SCALAR_RATE
                + homeless * level.frequency;
            let waiting =
                (level.latency + if homeless > 0.0 { 8.0 } else { 0.0 }) * level.frequency;
            // The more lanes there are, the longer they wait for the slowest.
            busy.hypot(waiting) * if level.divergent { 1.0 + 0.08 * items.log2() } else { 1.0 }
        });
        cycles.sum::<f64>() / items
    }
}

/// What a function costs in tiles of each size.
#[derive(Debug)]
pub struct Tiles {
    one_row: Estimate,
    /// With the number of rows that a group has.
    several_rows: Option<(Estimate, u64)>,
    size: usize,
}

impl Tiles {
    pub fn new(func: &Function, flow: &Flow, item: &Item, layout: &Layout) -> Tiles {
        let estimate =
            |among| item.with_seeds(layout, among, |seeds| Estimate::new(func, flow, item, seeds));
        let rows = layout.extents(item.context.facts)[1].filter(|&rows| rows % 2 == 0);
        Tiles {
            one_row: estimate(Among::Lanes),
            several_rows: rows.map(|rows| (estimate(Among::Tile), rows)),
            size: func.size(),
        }
    }

    /// The cheapest number of rows at a width, with its cycles per work-item.
    pub fn best_rows(&self, machine: &Machine, width: u16) -> (f64, u16) {
        let mut best = (self.one_row.cycles(machine, width, 1), 1);
        let Some((estimate, extent)) = &self.several_rows else { return best };
        let fits = |&rows: &u16| {
            extent % u64::from(rows) == 0
                && rows * width <= 2 * MOST_LANES
                && usize::from(rows) * self.size <= LARGEST_VERSIONED
        };
        for rows in [2, 4, 8].into_iter().filter(fits) {
            let cycles = estimate.cycles(machine, width, rows);
            if cycles < WORTH_MORE_CODE * best.0 {
                best = (cycles, rows);
            }
        }
        best
    }

    /// The cheapest width up to `most`, with its cycles, for rows of `extent` items.
    pub fn best_width(&self, machine: &Machine, extent: Option<u64>, most: u64) -> (f64, u16) {
        // A wide tile multiplies the code, which has to fit the instruction cache.
        let registers =
            (2 * LARGEST_VERSIONED / self.size).clamp(1, if extent.is_some() { 8 } else { 2 });
        let widest = (machine.lanes * registers as u16).min(MOST_LANES);
        let mut best = (f64::INFINITY, 1);
        for width in (1..=widest.ilog2())
            .map(|power| 1u16 << power)
            .filter(|&width| u64::from(width) <= most)
        {
            let filled = extent
                .map_or(1.0, |extent| extent as f64 / extent.next_multiple_of(width.into()) as f64);
            // The last tile of a row runs under a mask, and one row at a time.
            let last = extent
                .filter(|_| filled < 1.0)
                .map_or(0.0, |extent| 1.0 / extent.div_ceil(width.into()) as f64);
            let (whole, masked) =
                (self.best_rows(machine, width).0, 1.3 * self.one_row.cycles(machine, width, 1));
            let cycles = (whole * (1.0 - last) + masked * last) / filled;
            if cycles < WORTH_MORE_CODE * best.0 {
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
