//! The units in which work is counted.

use cruller_ir::*;
use cruller_target::{Costs, Timing};

/// What one operation takes, on scalars or on one register of 32-bit lanes.
pub fn timing(func: &Function, inst: Value, costs: &Costs) -> Timing {
    use BinaryOp::*;
    let is_by_constant = || func.as_const(func.args(inst)[1]).is_some();
    match func.op(inst) {
        Op::Query(..) | Op::Env(_) | Op::Restore(Area::Group(_)) => Timing::FREE,
        Op::Result(_) | Op::Cast(CastOp::Bitcast) => Timing::FREE,
        Op::Barrier => costs.barrier,
        Op::PtrAdd(_) => costs.address,
        Op::Binary(SDiv | UDiv | SRem | URem) if is_by_constant() => costs.divide_by_constant,
        Op::Binary(SDiv | UDiv | SRem | URem) => costs.divide,
        Op::Binary(FDiv) | Op::Unary(UnaryOp::Sqrt) => costs.divide_floats,
        Op::Binary(Mul | FAdd | FSub | FMul) | Op::Fma => costs.multiply,
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Index) => costs.resize,
        Op::Cast(_) | Op::Unary(_) => costs.convert,
        Op::Atomic(_, Space::Local) => costs.local_atomic,
        Op::Atomic(..) | Op::Fence(_) => costs.atomic,
        Op::Call(_) => costs.call,
        Op::Load(_) | Op::Restore(_) => costs.load,
        _ => costs.simple,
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
    /// Those of them that are for the second register of 64-bit lanes, which a narrow tile does not need.
    pub long_lanes: f64,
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
    /// The operations, not weighted, that put the fields of bundles into place in one register.
    pub shuffles: usize,
    /// The operations, not weighted, that are written out once for each lane.
    pub unrolled: usize,
}

impl Level {
    /// The share of the work per lane that is done once for all rows.
    pub fn shared_by_rows(&self) -> f64 {
        self.lanes_shared / (self.serial + self.gathers).max(f64::MIN_POSITIVE)
    }
}
