//! The cost model: estimates what a work-item costs at each width, in cycles.
//!
//! `work` counts the slots of each loop by kind. Here they are scaled to a tile, and set against what the
//! loop's longest chain takes. The figures of the processor are the target's [`Costs`].

mod level;
mod loops;
mod work;

pub use loops::loop_frequencies;

use crate::item::{self, Item};
use crate::layout::{AXES, LARGEST_VERSIONED, Layout, MOST_LANES, Order};
use crate::pack;
use crate::shape::Among;
use cruller_ir::cfg::Flow;
use cruller_ir::{Function, Op};
use cruller_opt::tidy;
use cruller_target::{Costs, LINE_BYTES, Target};
use level::Level;

/// The registers that a loop needs besides those that it carries.
pub const SPARE_REGISTERS: u16 = 4;

/// A larger tile must bring the cycles down to this share.
pub const WORTH_MORE_CODE: f64 = 0.95;

/// How often a guess about an index fails, for each register of a row.
const WRONG_GUESSES: f64 = 1.0 / 32.0;

/// The machine operations for one lane of what is written out lane by lane.
const UNROLLED_OPERATIONS: usize = 4;

/// A draft of this many machine operations keeps a kernel waiting as long again as any optimised code does.
const DOUBLING_DELAY_SIZE: f64 = 2500.0;

/// The same as [`Tiles::delay`], for so many machine operations.
pub fn delay(size: usize) -> f64 {
    1.0 + size as f64 / DOUBLING_DELAY_SIZE
}

/// The cycles for a work-item at width 1, once its own vectors are packed.
pub fn packed(func: &Function, item: &Item) -> f64 {
    let mut packed = func.clone();
    pack::run(&mut packed);
    tidy(&mut packed, &item.context);
    let flow = item::canonicalise(&mut packed);
    scalar_with(&packed, &flow, item, &[])
}

/// The cycles for a work-item at width 1. The loops that are `replaced` take so many for each iteration.
pub fn scalar_with(func: &Function, flow: &Flow, item: &Item, replaced: &[(usize, f64)]) -> f64 {
    let Target { costs, vectors, .. } = *item.context.target;
    let neighbours = Layout { order: Order::Axes(AXES[0]), ..Layout::of_row(vectors.lanes) };
    let levels = work::of_item(func, flow, item, item.seeds(&neighbours, Among::Lanes));
    let own =
        |level: &Level| (level.shared / costs.scalar_rate).max(level.latency * level.frequency);
    let of_loop = |(index, level): (usize, &Level)| {
        let header = flow.loops.loops[index].header;
        match replaced.iter().find(|outer| flow.loops.contains(outer.0, header)) {
            Some(&(outer, cycles)) if outer == index => cycles * level.frequency,
            Some(_) => 0.0,
            None => own(level),
        }
    };
    1.0 + own(&levels[0]) + levels[1..].iter().enumerate().map(of_loop).sum::<f64>()
}

/// The slots of one call of a function that stays one. `of_call` gives those of its own calls.
pub fn callee_slots(func: &Function, costs: &Costs, of_call: impl Fn(Op) -> Option<f64>) -> f64 {
    let mut func = func.clone();
    let flow = item::canonicalise(&mut func);
    let levels = loops::empty_levels(&func, &flow);
    let of_block = |&block| {
        let slots =
            |&inst| of_call(func.op(inst)).unwrap_or(level::timing(&func, inst, costs).slots);
        levels[loops::level_of(&flow, block)].frequency
            * func.blocks[block].insts.iter().map(slots).sum::<f64>()
    };
    2.0 * (func.params.len() + func.results.len()) as f64
        + flow.cfg.order.iter().map(of_block).sum::<f64>()
}

/// The cycles that one loop's own blocks take for a whole tile.
fn level_cycles(level: &Level, target: &Target, width: u16, rows: u16) -> f64 {
    let costs: &Costs = target.costs;
    let registers = f64::from(target.vectors.registers);
    let items = f64::from(width * rows);
    let rows = f64::from(rows);
    let registers_per_row = (f64::from(width) / f64::from(target.vectors.lanes)).max(1.0);

    let wanted = level.pressure * registers_per_row * rows;
    let spilled = (1.0 - registers / wanted.max(1.0)).max(0.0);
    let unneeded = if width < target.vectors.lanes { level.long_lanes } else { 0.0 };
    let vector = registers_per_row
        * (level.vector * rows - level.row_invariant * (rows - 1.0))
        * (1.0 - unneeded / level.vector.max(f64::MIN_POSITIVE))
        * (1.0 + costs.spill * spilled);
    // Each of these is stored and loaded in every iteration, on its chain's critical path.
    let homeless = (level.carried * registers_per_row * rows + f64::from(SPARE_REGISTERS)
        - registers)
        .max(0.0);
    // With one row, the loop can be split instead.
    if homeless > 0.0 && rows > 1.0 {
        return f64::INFINITY;
    }

    let gathers = level.gathers * if level.divergent { costs.divergent_gather } else { 1.0 }
        + level.doubtful * registers_per_row * WRONG_GUESSES;
    let conflicts =
        level.apart * if width > costs.cache_ways { costs.overflowing_conflict } else { 1.0 };
    let lanes = items - f64::from(width) * (rows - 1.0) * level.shared_by_rows();
    let unused_line = (1.0 - level.line_bytes * f64::from(width) / LINE_BYTES as f64).max(0.0);
    let serial = lanes * (level.serial + conflicts + costs.gather * gathers)
        + unused_line * costs.miss * level.lines * level.frequency;

    let busy = vector / costs.vector_rate
        + (level.shared + level.per_row * (rows - 1.0) + serial) / costs.scalar_rate
        + homeless * level.frequency;
    let waiting =
        (level.latency + if homeless > 0.0 { costs.spill_latency } else { 0.0 }) * level.frequency;
    // Work and waiting overlap in part, so the time is between their maximum and their sum.
    busy.hypot(waiting) * if level.divergent { 1.0 + costs.straggling * items.log2() } else { 1.0 }
}

/// What a function costs in tiles of each size.
#[derive(Debug)]
pub struct Tiles<'a> {
    target: &'a Target,
    one_row: Vec<Level>,
    /// With the number of rows that a group has.
    several_rows: Option<(Vec<Level>, u64)>,
    size: usize,
}

impl<'a> Tiles<'a> {
    pub fn new(func: &Function, flow: &Flow, item: &Item<'a>, layout: &Layout) -> Self {
        let estimate = |among| work::of_tile(func, flow, item, item.seeds(layout, among));
        let rows = layout.extents(item.context.facts)[1].filter(|&rows| rows % 2 == 0);
        Tiles {
            target: item.context.target,
            one_row: estimate(Among::Lanes),
            several_rows: rows.map(|rows| (estimate(Among::Tile), rows)),
            size: func.size() + if item.vectorises_calls { item.callees.size() } else { 0 },
        }
    }

    pub fn has_bundles(&self) -> bool {
        self.one_row.iter().any(|level| level.shuffles > 0)
    }

    /// How many times a tile's cycles count in a draft, for the time that it takes to compile.
    pub fn delay(&self, width: u16, rows: u16) -> f64 {
        delay(self.code_size(width) * usize::from(rows))
    }

    /// About how many machine operations a row of this width comes to.
    pub fn code_size(&self, width: u16) -> usize {
        let shuffles: usize = self.one_row.iter().map(|level| level.shuffles).sum();
        (self.size + shuffles) * usize::from(width.div_ceil(self.target.vectors.lanes))
            + self.unrolled_size(width)
    }

    fn unrolled_size(&self, width: u16) -> usize {
        let unrolled: usize = self.one_row.iter().map(|level| level.unrolled).sum();
        UNROLLED_OPERATIONS * usize::from(width) * unrolled
    }

    /// The cycles per work-item in tiles of this size.
    fn cycles(&self, levels: &[Level], width: u16, rows: u16) -> f64 {
        let costs = self.target.costs;
        let tile: f64 =
            levels.iter().map(|level| level_cycles(level, self.target, width, rows)).sum();
        // Writing more lanes out one by one gains nothing, so that counts from the start.
        let size =
            self.unrolled_size(width) + self.code_size(width).saturating_sub(costs.free_code_size);
        tile / f64::from(width * rows) * (1.0 + size as f64 / costs.halving_code_size)
    }

    /// The cheapest number of rows at a width, with its cycles per work-item. In a draft, they include its delay.
    pub fn best_rows(&self, width: u16, is_draft: bool) -> (f64, u16) {
        let weighed = |levels, rows| {
            self.cycles(levels, width, rows) * if is_draft { self.delay(width, rows) } else { 1.0 }
        };
        let mut best = (weighed(&self.one_row, 1), 1);
        let Some((estimate, extent)) = &self.several_rows else { return best };
        let fits = |&rows: &u16| {
            extent % u64::from(rows) == 0
                && rows * width <= 2 * MOST_LANES
                && usize::from(rows) * self.size <= LARGEST_VERSIONED
        };
        for rows in [2, 4, 8].into_iter().filter(fits) {
            let cycles = weighed(estimate, rows);
            if cycles < WORTH_MORE_CODE * best.0 {
                best = (cycles, rows);
            }
        }
        best
    }

    /// The cycles per work-item at a width, for rows of `extent` items.
    pub fn at_width(&self, width: u16, extent: Option<u64>) -> f64 {
        let whole = self.best_rows(width, false).0;
        let Some(extent) = extent else { return whole };
        // What is left of a row runs under a mask, one row and after a full tile one register at a time.
        let left = extent % u64::from(width);
        let edge = if left == extent { width } else { width.min(self.target.vectors.lanes) };
        let masked = self.target.costs.masked_tile * self.cycles(&self.one_row, edge, 1);
        (whole * (extent - left) as f64 + masked * left.next_multiple_of(edge.into()) as f64)
            / extent as f64
    }
}
