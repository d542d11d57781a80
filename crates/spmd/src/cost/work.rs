//! Counts a function's work by kind and by loop, in issue slots of the processor.

use super::loops::{frequencies, level_of, measure_chains, measure_pressure};
use crate::bundles;
use crate::item::Item;
use crate::shape::{Seeds, Shapes};
use crate::speculate::{self, Likely};
use crate::vectorise::combiner;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::{root, split_offset};
use rustc_hash::FxHashSet;

/// The slots that are lost to a miss in the first-level cache.
pub const MISS: f64 = 20.0;

/// How many streams of consecutive accesses stay in the first-level cache from tile to tile.
const KEPT_STREAMS: usize = 12;

/// The cycles until an operation's result is ready, and the slots that it takes.
pub fn timing(func: &Function, inst: Value) -> (f64, f64) {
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
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Index) => (1.0, 0.5),
        Op::Cast(_) | Op::Unary(_) => (4.0, 1.5),
        Op::Atomic(_, Space::Local) => (6.0, 3.0),
        Op::Atomic(..) | Op::Fence(_) => (20.0, 60.0),
        Op::Call(_) => (20.0, 100.0),
        Op::Load(_) => (5.0, 1.0),
        _ => (1.0, 1.0),
    }
}

/// The work in one loop's own blocks, or outside all loops, weighted by frequency.
#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    pub frequency: f64,
    /// Scalar slots, and those of them that each row takes anew.
    pub shared: f64,
    pub per_row: f64,
    /// Slots per register of 32-bit lanes, and those of them that all rows share.
    pub vector: f64,
    pub row_invariant: f64,
    /// Slots per lane.
    pub serial: f64,
    pub gathers: f64,
    /// Those of both that all rows share.
    pub lanes_shared: f64,
    /// Slots per lane for accesses whose lanes compete for a few places in the cache.
    pub apart: f64,
    /// Accesses that become gathers or scatters when a guess fails, as it more often does in a
    /// wide tile.
    pub doubtful: f64,
    /// The size of an access that should fill cache lines: a streamed store, or a consecutive one
    /// in a loop, where what a tile leaves of a line may be gone before the next tile comes.
    pub line_bytes: f64,
    /// How many lines a tile that does not fill them loses.
    pub lines: f64,
    /// Cycles that one item's longest chain of operations adds to each iteration.
    pub latency: f64,
    /// The most 32-bit lanes of registers that are live at once.
    pub pressure: f64,
    /// Those of them that pass from one iteration to the next.
    pub carried: f64,
    pub divergent: bool,
    /// The operations, not weighted, that are written out once for each lane.
    pub unrolled: usize,
}

impl Level {
    /// The share of the work per lane that is done once for all rows.
    pub fn shared_by_rows(&self) -> f64 {
        self.lanes_shared / (self.serial + self.gathers).max(f64::MIN_POSITIVE)
    }
}

/// The work of an item at width 1, which is all `shared`. The width in `seeds` is that of a register.
pub fn of_item(func: &Function, flow: &Flow, seeds: Seeds) -> Vec<Level> {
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
    let guesses = speculate::guess(func, flow, item, seeds);
    let shapes = Shapes::new(func, flow, seeds, &guesses.shapes);
    let likely = Likely::new(func, flow, &shapes, seeds.width);
    let frequencies = frequencies(func, flow, &shapes, &likely);
    let mut levels = vec![Level::default(); flow.loops.loops.len() + 1];
    levels[0].shared = 6.0 + 4.0 * guesses.shapes.len() as f64;
    let is_index =
        |value: &&Value| matches!(func.op(**value), Op::Binary(_)) && func.ty(**value).is_int();
    levels[0].doubtful = guesses.shapes.keys().filter(is_index).count().min(4) as f64;
    let counter = Counter { func, flow, item, shapes, likely, width: seeds.width };
    for &block in &flow.cfg.order {
        counter.block(block, frequencies[block], &mut levels[level_of(flow, block)]);
    }
    counter.streams(&mut levels[0]);
    measure_chains(func, flow, &mut levels, |value| counter.is_vector(value));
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
    shapes: Shapes,
    likely: Likely,
    width: u16,
}

impl Counter<'_> {
    fn is_vector(&self, value: Value) -> bool {
        self.shapes.of(value).stride.is_none()
    }

    fn block(&self, block: Block, often: f64, level: &mut Level) {
        let Counter { func, flow, shapes, .. } = self;
        let data = &func.blocks[block];
        let bundles = bundles::find(func, shapes, &data.insts, self.width, true);
        for &inst in &data.insts {
            let work = if is_access(func, inst) {
                let in_loop = flow.loops.of(block).is_some();
                self.access(inst, in_loop, bundles.contains_key(&inst), often, level)
            } else {
                self.operation(inst)
            };
            let by_row = shapes.of(inst).rows;
            if let Work::Serial(slots) | Work::Gather(slots) = work {
                level.unrolled += 1;
                level.lanes_shared += if by_row { 0.0 } else { often * slots };
            }
            match work {
                Work::Shared(slots) => {
                    level.shared += often * slots;
                    // Addresses in neighbouring rows mostly differ by a constant.
                    let repeated = if func.ty(inst).is_int() { 0.3 } else { 1.0 };
                    level.per_row += if by_row { repeated * often * slots } else { 0.0 };
                }
                Work::Vector(slots) => {
                    level.vector += often * slots * self.widest(inst);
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
            // A divergent loop also carries its mask and what the lanes that have left take with them.
            level.carried = own.map(|&param| words(func.ty(param))).sum::<f64>()
                + if shapes.divergent_loop[index] { 2.0 } else { 0.0 };
        }
        level.vector += often * if shapes.divergent_branch[block] { 4.0 } else { 0.0 };
        level.vector += often * if shapes.mixes[block] { params.len() as f64 } else { 0.0 };
    }

    fn widest(&self, inst: Value) -> f64 {
        let types = self.func.args(inst).iter().chain([&inst]).map(|&value| self.func.ty(value));
        types.filter(|ty| !ty.is_ptr()).map(words).fold(1.0, f64::max)
    }

    fn operation(&self, inst: Value) -> Work {
        use BinaryOp::*;
        let Inst { op, ty, ref args, .. } = self.func.values[inst];
        let slots = timing(self.func, inst).1;
        match op {
            Op::Atomic(op, _)
                if self.shapes.of(args[0]).is_scalar() && combiner(op, ty).is_some() =>
            {
                Work::Shared(slots + 10.0)
            }
            _ if !self.is_vector(inst) => Work::Shared(slots),
            Op::Atomic(..) | Op::Call(_) => Work::Serial(slots + 1.0),
            Op::Binary(SDiv | UDiv | SRem | URem | SMulHi | UMulHi) if ty == Type::I64 => {
                Work::Serial(slots + 3.0)
            }
            Op::Binary(Mul) if ty == Type::I64 => Work::Vector(5.0 * slots),
            _ => Work::Vector(slots),
        }
    }

    /// Also notes in `level` what the access costs in the cache.
    fn access(
        &self,
        inst: Value,
        in_loop: bool,
        bundled: bool,
        often: f64,
        level: &mut Level,
    ) -> Work {
        let func = self.func;
        let (address, size) = (func.args(inst)[0], bundles::accessed(func, inst).size());
        let step = self.shapes.of(address).step();

        if step.is_some_and(|step| step != 0 && step % 1024 == 0) {
            level.apart += often * if bundled { 1.5 } else { 3.5 };
        }
        // What a loop reads from global memory seldom stays in the first-level cache.
        let misses = in_loop && self.is_stream(inst);
        if misses
            || self.item.streamed.iter().any(|&index| func.param(index) == root(func, address))
        {
            (level.line_bytes, level.lines) = (size as f64, 1.0);
        }
        let (slots, tested) = (if misses { 3.0 } else { 1.0 }, self.is_vector(address));
        match self.likely.step(&self.shapes, address).map(i64::unsigned_abs) {
            Some(0) => Work::Shared(slots),
            _ if bundled => Work::Vector(slots * if tested { 9.0 } else { 5.0 }),
            Some(step) if step == size => Work::Vector(slots * if tested { 5.0 } else { 1.0 }),
            Some(_) => Work::Serial(slots * 2.5),
            None if func.op(inst).is_load() => Work::Gather(slots),
            None => Work::Serial(slots * 3.0),
        }
    }

    fn is_stream(&self, inst: Value) -> bool {
        let size = || bundles::accessed(self.func, inst).size() as i64;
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
                (base, offset.saturating_add(128) >> 8, bundles::accessed(func, inst).size())
            })
            .collect();
        if streams.len() > KEPT_STREAMS {
            level.line_bytes = streams.iter().map(|stream| stream.2).min().unwrap_or(0) as f64;
            level.lines = (streams.len() - KEPT_STREAMS) as f64;
        }
    }
}
