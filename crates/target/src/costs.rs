//! What work costs on each kind of processor, for choosing how work-items map to lanes.
//!
//! The unit is an issue slot, of which a processor fills [`Costs::scalar_rate`] in a cycle. The figures only
//! have to rank mappings: a kernel that runs for long is then measured.

/// One kind of operation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The cycles until its result is ready.
    pub latency: f64,
    pub slots: f64,
}

impl Timing {
    pub const FREE: Timing = timing(0.0, 0.0);
}

const fn timing(latency: f64, slots: f64) -> Timing {
    Timing { latency, slots }
}

/// A processor's table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    /// The operations that start in a cycle: of any kind, and on vectors.
    pub scalar_rate: f64,
    pub vector_rate: f64,
    /// How many operations ahead it looks for independent work.
    pub window: f64,

    pub simple: Timing,
    /// An addition that an access mostly does for nothing.
    pub address: Timing,
    /// An integer's extension or truncation.
    pub resize: Timing,
    /// A multiplication, or arithmetic on floats.
    pub multiply: Timing,
    /// Any other conversion or unary operation.
    pub convert: Timing,
    pub divide_by_constant: Timing,
    pub divide: Timing,
    /// Also a square root.
    pub divide_floats: Timing,
    pub load: Timing,
    /// An atomic that is a plain update, since one thread has the memory.
    pub local_atomic: Timing,
    pub atomic: Timing,
    pub call: Timing,
    /// Starting another loop over the work-items.
    pub barrier: Timing,

    /// Per lane: a load from its own address, a store to it, and either at a fixed stride.
    pub gather: f64,
    pub scatter: f64,
    pub strided: f64,
    /// Per register: an access that is first tested, and a field that is shuffled into place.
    pub tested_access: f64,
    pub bundled_access: f64,
    /// Per register: splitting a mask at a branch.
    pub divergent_branch: f64,
    /// How many times a multiplication of vectors costs more for 64-bit lanes.
    pub long_multiply: f64,

    /// A miss in the first-level cache.
    pub miss: f64,
    /// How many times an access costs more if it comes from beyond that cache.
    pub streaming_access: f64,
    /// The same for a gather in a divergent loop, whose lanes defeat the prefetcher.
    pub divergent_gather: f64,
    /// The lines that it keeps of addresses that are whole pages apart.
    pub cache_ways: u16,
    /// Per lane: an access that competes for those, and how many times more once there are more lanes.
    pub conflict: f64,
    pub overflowing_conflict: f64,
    /// How many streams of consecutive accesses stay in it from tile to tile.
    pub kept_streams: usize,

    /// The share by which vector work grows if all values are spilled.
    pub spill: f64,
    /// The cycles that a spill adds to a chain from one iteration to the next.
    pub spill_latency: f64,
    /// The share by which a divergent loop grows with each doubling of the lanes, which wait for the slowest.
    pub straggling: f64,
    /// How many times a tile costs more under a mask.
    pub masked_tile: f64,
    /// The operations that the caches of decoded code hold, and how many more halve its speed.
    pub free_code_size: usize,
    pub halving_code_size: f64,
}

/// For any processor without a table of its own. These figures are estimates, not measurements.
pub(crate) const GENERIC: Costs = Costs {
    scalar_rate: 3.0,
    vector_rate: 2.5,
    window: 100.0,

    simple: timing(1.0, 1.0),
    address: timing(0.0, 0.3),
    resize: timing(1.0, 0.5),
    multiply: timing(4.0, 1.0),
    convert: timing(4.0, 1.5),
    divide_by_constant: timing(8.0, 5.0),
    divide: timing(20.0, 20.0),
    divide_floats: timing(13.0, 10.0),
    load: timing(5.0, 1.0),
    local_atomic: timing(6.0, 3.0),
    atomic: timing(20.0, 60.0),
    call: timing(20.0, 100.0),
    barrier: timing(0.0, 4.0),

    gather: 3.0,
    scatter: 3.0,
    strided: 2.5,
    tested_access: 4.0,
    bundled_access: 4.0,
    divergent_branch: 4.0,
    long_multiply: 5.0,

    miss: 20.0,
    streaming_access: 3.0,
    divergent_gather: 2.5,
    cache_ways: 8,
    conflict: 3.5,
    overflowing_conflict: 4.0,
    kept_streams: 12,

    spill: 0.3,
    spill_latency: 8.0,
    straggling: 0.08,
    masked_tile: 1.3,
    free_code_size: 6000,
    halving_code_size: 24_000.0,
};

/// Intel's processors from Haswell on, whose gather instruction is worth using.
pub(crate) const INTEL_CORE: Costs = Costs { gather: 2.5, ..GENERIC };

/// AMD's Zen 5, with the entries that `tools/fit_costs.py --lanes 16` measures on an EPYC.
pub(crate) const ZEN_5: Costs = Costs {
    scalar_rate: 3.4,
    vector_rate: 4.1,
    multiply: timing(2.8, 1.9),
    convert: timing(9.3, 1.0),
    divide_by_constant: timing(7.1, 5.3),
    divide: timing(8.6, 30.1),
    divide_floats: timing(9.0, 9.0),
    gather: 2.2,
    scatter: 3.0,
    ..GENERIC
};

/// Arm's cores with two vector units. The timings are those of LLVM's model of a Neoverse N1, and the
/// entries per lane count the instructions that move one.
pub(crate) const NEOVERSE_N: Costs = Costs {
    scalar_rate: 3.0,
    vector_rate: 2.0,
    window: 80.0,
    convert: timing(4.0, 2.0),
    divide: timing(12.0, 30.0),
    divide_floats: timing(10.0, 14.0),
    load: timing(5.0, 1.0),
    gather: 2.5,
    scatter: 2.5,
    strided: 2.0,
    bundled_access: 3.0,
    // A mask is tested by a reduction and a move to a scalar register.
    divergent_branch: 6.0,
    // NEON has no such multiplication, so each lane goes through scalar registers.
    long_multiply: 7.0,
    cache_ways: 4,
    free_code_size: 12_000,
    ..GENERIC
};

/// Those with four, by LLVM's model of a Neoverse V1.
pub(crate) const NEOVERSE_V: Costs = Costs {
    scalar_rate: 5.0,
    vector_rate: 4.0,
    window: 160.0,
    divide: timing(12.0, 50.0),
    divide_floats: timing(10.0, 20.0),
    load: timing(6.0, 1.3),
    ..NEOVERSE_N
};
