//! Estimates what a work-item costs at each width, in cycles.

mod loops;
mod work;

use crate::Machine;
use crate::item::{Among, Item};
use crate::plan::{LARGEST_VERSIONED, Layout, MOST_LANES};
use crate::shape::Seeds;
use cruller_ir::Function;
use cruller_ir::cfg::Flow;
use work::{Level, MISS};

/// Operations that the processor starts in a cycle: of any kind, and on vectors.
const SCALAR_RATE: f64 = 3.0;
const VECTOR_RATE: f64 = 2.5;

/// The registers that a loop needs besides those that it carries.
pub const SPARE_REGISTERS: u16 = 4;

/// A larger tile must bring the cycles down to this share.
pub const WORTH_MORE_CODE: f64 = 0.95;

/// The lines that the first-level cache keeps of addresses that are whole pages apart.
const CACHE_WAYS: u16 = 8;

/// Code slows down once it has this many operations, as it outgrows the processor's caches.
const FREE_SIZE: usize = 6000;

/// So many more halve its speed.
const HALVING_SIZE: f64 = 24_000.0;

/// The cycles for a work-item at width 1. The width in `seeds` is that of a register.
pub fn scalar(func: &Function, flow: &Flow, seeds: Seeds) -> f64 {
    let cycles = |level: &Level| (level.shared / SCALAR_RATE).max(level.latency * level.frequency);
    work::of_item(func, flow, seeds).iter().map(cycles).sum::<f64>() + 1.0
}

/// The cycles per work-item in tiles of this size.
fn cycles(levels: &[Level], machine: &Machine, width: u16, rows: u16) -> f64 {
    let (items, rows) = (f64::from(width * rows), f64::from(rows));
    let per_row = (f64::from(width) / f64::from(machine.lanes)).max(1.0);
    let gather = if machine.fast_gather { 2.5 } else { 3.0 };
    let cycles = levels.iter().map(|level| {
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
        let wasted = (1.0 - level.line_bytes * f64::from(width) / 64.0).max(0.0);
        let conflicts = level.apart * if width > CACHE_WAYS { 4.0 } else { 1.0 };
        let lanes = items - f64::from(width) * (rows - 1.0) * level.shared_by_rows();
        let serial = lanes * (level.serial + conflicts + gather * gathers)
            + wasted * MISS * level.lines * level.frequency;
        let busy = vector / VECTOR_RATE
            + (level.shared + level.per_row * (rows - 1.0) + serial) / SCALAR_RATE
            + homeless * level.frequency;
        let waiting = (level.latency + if homeless > 0.0 { 8.0 } else { 0.0 }) * level.frequency;
        // The more lanes there are, the longer they wait for the slowest.
        busy.hypot(waiting) * if level.divergent { 1.0 + 0.08 * items.log2() } else { 1.0 }
    });
    cycles.sum::<f64>() / items
}

/// What a function costs in tiles of each size.
#[derive(Debug)]
pub struct Tiles {
    one_row: Vec<Level>,
    /// With the number of rows that a group has.
    several_rows: Option<(Vec<Level>, u64)>,
    size: usize,
}

impl Tiles {
    pub fn new(func: &Function, flow: &Flow, item: &Item, layout: &Layout) -> Tiles {
        let estimate =
            |among| item.with_seeds(layout, among, |seeds| work::of_tile(func, flow, item, seeds));
        let rows = layout.extents(item.context.facts)[1].filter(|&rows| rows % 2 == 0);
        Tiles {
            one_row: estimate(Among::Lanes),
            several_rows: rows.map(|rows| (estimate(Among::Tile), rows)),
            size: func.size(),
        }
    }

    /// About how many machine operations a row of this width comes to.
    pub fn code_size(&self, machine: &Machine, width: u16) -> usize {
        self.size * usize::from(width.div_ceil(machine.lanes)) + self.unrolled_size(width)
    }

    fn unrolled_size(&self, width: u16) -> usize {
        4 * usize::from(width) * self.one_row.iter().map(|level| level.unrolled).sum::<usize>()
    }

    fn cycles(&self, levels: &[Level], machine: &Machine, width: u16, rows: u16) -> f64 {
        // Writing more lanes out one by one gains nothing, so that counts from the start.
        let size =
            self.unrolled_size(width) + self.code_size(machine, width).saturating_sub(FREE_SIZE);
        cycles(levels, machine, width, rows) * (1.0 + size as f64 / HALVING_SIZE)
    }

    /// The cheapest number of rows at a width, with its cycles per work-item.
    pub fn best_rows(&self, machine: &Machine, width: u16) -> (f64, u16) {
        let mut best = (self.cycles(&self.one_row, machine, width, 1), 1);
        let Some((estimate, extent)) = &self.several_rows else { return best };
        let fits = |&rows: &u16| {
            extent % u64::from(rows) == 0
                && rows * width <= 2 * MOST_LANES
                && usize::from(rows) * self.size <= LARGEST_VERSIONED
        };
        for rows in [2, 4, 8].into_iter().filter(fits) {
            let cycles = self.cycles(estimate, machine, width, rows);
            if cycles < WORTH_MORE_CODE * best.0 {
                best = (cycles, rows);
            }
        }
        best
    }

    /// The cycles per work-item at a width, for rows of `extent` items.
    pub fn at_width(&self, machine: &Machine, width: u16, extent: Option<u64>) -> f64 {
        let whole = self.best_rows(machine, width).0;
        let Some(extent) = extent else { return whole };
        // What is left of a row runs under a mask, one row and after a full tile one register at a time.
        let left = extent % u64::from(width);
        let edge = if left == extent { width } else { width.min(machine.lanes) };
        let masked = 1.3 * self.cycles(&self.one_row, machine, edge, 1);
        (whole * (extent - left) as f64 + masked * left.next_multiple_of(edge.into()) as f64)
            / extent as f64
    }
}
