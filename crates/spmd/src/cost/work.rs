//! Counts a function's work by kind and by loop, in issue slots of the processor.

use super::level::{Level, timing};
use super::loops::{empty_levels, frequencies, level_of, measure_chains, measure_pressure};
use crate::access::{self, Pattern};
use crate::item::Item;
use crate::shape::{Seeds, Shapes};
use crate::speculate::{self, Likely};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_target::{Costs, Operation, Right, Support};
use rustc_hash::FxHashSet;

/// The slots that the loop over tiles takes for each, and that the test of one guess takes.
const TILE_SLOTS: f64 = 6.0;
const GUESS_SLOTS: f64 = 4.0;

/// Further guesses about indices mostly fail together with these.
const MOST_DOUBTFUL: usize = 4;

/// Items whose addresses are at most this far apart share their cache lines.
const NEAR_BYTES: i64 = 16;

/// Lanes that are a multiple of this apart compete for a few places in the cache.
const CONFLICTING_BYTES: i64 = 1024;

/// The share of those conflicts that a field of a bundle has.
const BUNDLED_CONFLICTS: f64 = 3.0 / 7.0;

/// The operations that a field of a bundle adds to the code.
const SHUFFLES_PER_FIELD: usize = 12;

/// The share of integer work that each row repeats. Addresses in neighbouring rows mostly differ by a constant.
const REPEATED_BY_ROWS: f64 = 0.3;

/// The slots for combining the operands of all lanes into one atomic.
const COMBINING_SLOTS: f64 = 10.0;

/// How many times the work of a callee grows in a register's width, by its masks and long lanes.
const VECTOR_CALL_SHARE: f64 = 2.0;

/// The slots for moving one lane out of a register or into one.
const LANE_MOVE_SLOTS: f64 = 1.0;

/// The registers in which a divergent loop carries its mask, and what the lanes that have left take with them.
const DIVERGENT_LOOP_REGISTERS: f64 = 2.0;

/// Accesses from one base within this many bytes are one stream.
const STREAM_BYTES: i64 = 256;

/// The work of an item at width 1, which is all `shared`. The width in `seeds` is that of a register.
pub fn of_item(func: &Function, flow: &Flow, item: &Item, seeds: Seeds) -> Vec<Level> {
    let costs = item.context.target.costs;
    let shapes = Shapes::new(func, flow, seeds);
    let likely = Likely::new(func, flow, &shapes, seeds.width());
    let mut levels = empty_levels(func, flow);
    let frequencies = frequencies(func, flow, &shapes, &likely, &levels, item.context.module);
    for &block in &flow.cfg.order {
        let insts = &func.blocks[block].insts;
        let mut slots = insts
            .iter()
            .map(|&inst| {
                let ty = func.ty(inst);
                let slots = item.callees.slots(func.op(inst));
                slots.unwrap_or_else(|| timing(func, inst, costs).slots)
                    * (words(ty) * f64::from(ty.lanes) / f64::from(seeds.width())).max(1.0)
            })
            .sum::<f64>();
        // An item that loops over what its neighbours share a cache line with misses each time.
        let shares_line = |&&inst: &&Value| {
            is_access(func, inst)
                && is_global(func, inst)
                && shapes
                    .of(func.args(inst)[0])
                    .step()
                    .is_some_and(|step| (1..=NEAR_BYTES).contains(&step))
        };
        slots += if flow.loops.of(block).is_some() {
            costs.miss * insts.iter().filter(shares_line).count() as f64
        } else {
            0.0
        };
        slots += func.blocks[block].exit.operands().len() as f64;
        levels[level_of(flow, block)].shared += frequencies[block] * slots;
    }
    measure_chains(func, flow, &mut levels, costs, |_| true);
    levels
}

fn is_access(func: &Function, inst: Value) -> bool {
    matches!(func.op(inst), Op::Load(_) | Op::Store(_))
}

fn is_global(func: &Function, inst: Value) -> bool {
    matches!(func.op(inst), Op::Load(mem) | Op::Store(mem) if mem.space == Space::Global)
}

fn words(ty: Type) -> f64 {
    if ty.bits() == 64 { 2.0 } else { 1.0 }
}

/// The work of a tile.
pub fn of_tile(func: &Function, flow: &Flow, item: &Item, seeds: Seeds) -> Vec<Level> {
    let guesses = speculate::guess(func, flow, seeds);
    let shapes = Shapes::assuming(func, flow, seeds, &guesses.shapes);
    let likely = Likely::new(func, flow, &shapes, seeds.width());
    let mut levels = empty_levels(func, flow);
    let frequencies = frequencies(func, flow, &shapes, &likely, &levels, item.context.module);
    levels[0].shared = TILE_SLOTS + GUESS_SLOTS * guesses.shapes.len() as f64;
    let is_index =
        |value: &&Value| matches!(func.op(**value), Op::Binary(_)) && func.ty(**value).is_int();
    levels[0].doubtful = guesses.shapes.keys().filter(is_index).count().min(MOST_DOUBTFUL) as f64;
    let costs = item.context.target.costs;
    let counter = Counter { func, flow, item, costs, shapes, likely, width: seeds.width() };
    for &block in &flow.cfg.order {
        counter.block(block, frequencies[block], &mut levels[level_of(flow, block)]);
    }
    counter.streams(&mut levels[0]);
    measure_chains(func, flow, &mut levels, costs, |value| counter.is_vector(value));
    measure_pressure(func, flow, &mut levels, |value| {
        let ty = func.ty(value);
        if counter.is_vector(value) && !ty.is_ptr() { words(ty) } else { 0.0 }
    });
    levels
}

/// How an operation runs in a tile, with its slots.
enum Work {
    Shared(f64),
    Vector(f64),
    Serial(f64),
    Gather(f64),
}

struct Counter<'a> {
    func: &'a Function,
    flow: &'a Flow,
    item: &'a Item<'a>,
    costs: &'a Costs,
    shapes: Shapes,
    likely: Likely,
    width: u16,
}

impl Counter<'_> {
    fn is_vector(&self, value: Value) -> bool {
        self.shapes.of(value).stride.is_none()
    }

    fn block(&self, block: Block, often: f64, level: &mut Level) {
        let Counter { func, flow, shapes, likely, .. } = self;
        let data = &func.blocks[block];
        let whole = access::Block { insts: &data.insts, width: self.width, is_full: true };
        let patterns = access::classify(func, shapes, likely, whole, self.item);
        for &inst in &data.insts {
            let work = match patterns.get(&inst) {
                Some(pattern) => {
                    self.access(inst, pattern, flow.loops.of(block).is_some(), often, level)
                }
                None => self.operation(inst),
            };
            let by_row = shapes.of(inst).rows;
            if let Work::Serial(slots) | Work::Gather(slots) = work {
                level.unrolled += 1;
                level.lanes_shared += if by_row { 0.0 } else { often * slots };
            }
            match work {
                Work::Shared(slots) => {
                    level.shared += often * slots;
                    let repeated = if func.ty(inst).is_int() { REPEATED_BY_ROWS } else { 1.0 };
                    level.per_row += if by_row { repeated * often * slots } else { 0.0 };
                }
                Work::Vector(slots) => {
                    level.vector += often * slots * self.widest(inst);
                    level.long_lanes += often * slots * (self.widest(inst) - 1.0);
                    level.row_invariant +=
                        if by_row { 0.0 } else { often * slots * self.widest(inst) };
                }
                Work::Serial(slots) => level.serial += often * slots,
                Work::Gather(slots) => level.gathers += often * slots,
            }
        }
        self.control(block, often, level);
    }

    fn control(&self, block: Block, often: f64, level: &mut Level) {
        let Counter { func, flow, shapes, .. } = self;
        let BlockData { params, exit, .. } = &func.blocks[block];
        let leaves = |edge: &Edge| flow.loops.depth(edge.to) < flow.loops.depth(block);
        // A bound on the ids parts the lanes only in the last iteration.
        let parts = |&condition: &Value| self.likely.step(shapes, condition) != Some(0);
        level.divergent |= exit.edges().iter().any(leaves) && exit.operands().iter().any(parts);
        level.shared += often * exit.operands().len() as f64;
        if let Some(index) = flow.loops.headed_by(block) {
            let own = params.iter().filter(|&&param| self.is_vector(param));
            level.carried = own.map(|&param| words(func.ty(param))).sum::<f64>()
                + if shapes.divergent_loop[index] { DIVERGENT_LOOP_REGISTERS } else { 0.0 };
        }
        level.vector +=
            often * if shapes.divergent_branch[block] { self.costs.divergent_branch } else { 0.0 };
        level.vector += often * if shapes.mixes[block] { params.len() as f64 } else { 0.0 };
    }

    fn widest(&self, inst: Value) -> f64 {
        let types = self.func.args(inst).iter().chain([&inst]).map(|&value| self.func.ty(value));
        types.filter(|ty| !ty.is_ptr()).map(words).fold(1.0, f64::max)
    }

    fn operation(&self, inst: Value) -> Work {
        use BinaryOp::*;
        let Inst { op, ty, ref args, .. } = self.func.values[inst];
        let callee_slots = self.item.callees.slots(op);
        let slots = callee_slots.unwrap_or_else(|| timing(self.func, inst, self.costs).slots);
        let serial = Work::Serial(slots + LANE_MOVE_SLOTS * (args.len() + 1) as f64);
        match op {
            Op::Atomic(op, _)
                if self.shapes.of(args[0]).is_scalar() && op.combiner(ty).is_some() =>
            {
                Work::Shared(slots + COMBINING_SLOTS)
            }
            _ if !self.is_vector(inst) => Work::Shared(slots),
            Op::Call(_) if callee_slots.is_some() && self.item.vectorises_calls => {
                Work::Vector(VECTOR_CALL_SHARE * slots)
            }
            Op::Atomic(..) | Op::Call(_) => Work::Serial(slots + LANE_MOVE_SLOTS),
            Op::Binary(SDiv | UDiv | SRem | URem | SMulHi | UMulHi) if ty == Type::I64 => serial,
            _ if self.item.context.target.support(self.widened(inst)) == Support::PerLane => serial,
            Op::Binary(Mul) if ty == Type::I64 => Work::Vector(self.costs.long_multiply * slots),
            _ => Work::Vector(slots),
        }
    }

    /// What an instruction becomes in a tile.
    fn widened(&self, inst: Value) -> Operation {
        let Operation { op, ty, from, mut right } = Operation::of(self.func, inst);
        let is_scalar = |&arg: &Value| self.shapes.of(arg).is_scalar();
        if right == Right::Varying && self.func.args(inst).get(1).is_some_and(is_scalar) {
            right = Right::Uniform;
        }
        Operation { op, ty: ty.with_lanes(self.width), from: from.with_lanes(self.width), right }
    }

    /// Also notes in `level` what the access costs in the cache.
    fn access(
        &self,
        inst: Value,
        pattern: &Pattern,
        in_loop: bool,
        often: f64,
        level: &mut Level,
    ) -> Work {
        let Counter { func, costs, .. } = *self;
        // A save or a restore has no address of its own, and stays in the cache.
        let address = is_access(func, inst).then(|| func.args(inst)[0]);
        let step = address.and_then(|address| self.shapes.of(address).step());
        if step.is_some_and(|step| step != 0 && step % CONFLICTING_BYTES == 0) {
            let share =
                if matches!(pattern, Pattern::Bundled(_)) { BUNDLED_CONFLICTS } else { 1.0 };
            level.apart += often * costs.conflict * share;
        }
        // What a loop reads from global memory seldom stays in the first-level cache.
        let misses = in_loop && self.is_stream(inst);
        if misses || address.is_some_and(|address| self.item.is_streamed(func, address)) {
            level.line_bytes = func.accessed_type(inst).size() as f64;
            level.lines = 1.0;
        }
        level.shuffles +=
            if matches!(pattern, Pattern::Bundled(_)) { SHUFFLES_PER_FIELD } else { 0 };
        let slots = if misses { costs.streaming_access } else { 1.0 };
        match pattern {
            Pattern::Uniform => Work::Shared(slots),
            Pattern::Consecutive | Pattern::Reversed => Work::Vector(slots),
            Pattern::Tested(_) => Work::Vector(slots + costs.tested_access),
            Pattern::Bundled(_) if step.is_some() => Work::Vector(slots + costs.bundled_access),
            // The lanes' addresses are then taken out of a vector too.
            Pattern::Bundled(_) => Work::Vector(slots + 2.0 * costs.bundled_access),
            Pattern::Strided(_) => Work::Serial(costs.strided),
            Pattern::Irregular if func.op(inst).is_load() => Work::Gather(slots),
            Pattern::Irregular => Work::Serial(costs.scatter),
        }
    }

    fn is_stream(&self, inst: Value) -> bool {
        let size = || self.func.accessed_type(inst).size() as i64;
        is_global(self.func, inst) && self.shapes.of(self.func.args(inst)[0]).step() == Some(size())
    }

    /// Outside loops, it takes many streams to push a line out before the next tile comes.
    fn streams(&self, level: &mut Level) {
        let Counter { func, flow, .. } = self;
        let outside = flow.cfg.order.iter().filter(|&&block| flow.loops.of(block).is_none());
        let accesses = outside
            .flat_map(|&block| &func.blocks[block].insts)
            .filter(|&&inst| self.is_stream(inst));
        let streams: FxHashSet<_> = accesses
            .map(|&inst| {
                let (base, offset) = split_offset(func, func.args(inst)[0]);
                (
                    base,
                    offset.saturating_add(STREAM_BYTES / 2).div_euclid(STREAM_BYTES),
                    func.accessed_type(inst).size(),
                )
            })
            .collect();
        if streams.len() > self.costs.kept_streams {
            level.line_bytes = streams.iter().map(|stream| stream.2).min().unwrap_or(0) as f64;
            level.lines = (streams.len() - self.costs.kept_streams) as f64;
        }
    }
}
