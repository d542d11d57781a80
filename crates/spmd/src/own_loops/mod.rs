//! Loop vectorisation, for a kernel that runs one work-item at a time: puts the iterations of an item's own
//! loop into lanes. Code that is written for CPUs has few items and long loops, and its consecutive accesses
//! are there.
//!
//! `body` makes one iteration a function whose lanes are iterations, which the vectoriser then treats like any
//! region, with its branches and inner loops. `dependence` says when iterations may run side by side, and
//! `emit` puts the vector loops before the original one:
//!
//! ```text
//! for (i = a; i < b; i++)         i = a
//!     y[i] = x[i] + 1;            if b - i is worth it, and y + i is far from x + i:
//!                            =>       whole tiles, and then masked ones, which advance i
//!                                 for (; i < b; i++)
//!                                     y[i] = x[i] + 1;
//! ```
//!
//! A loop that cannot be vectorised may still `skip` the iterations that do nothing.
//!
//! Needs: saves and restores are lowered.
//! Promises: every value and every byte in memory ends up as before. So a sum of floats keeps its loop scalar.
//! Trap: the result has vectors beside queries, so it is of no [`Stage`] until it is inlined into its group.

mod body;
mod dependence;
mod emit;
mod quiet;
mod reduction;
mod skip;

use crate::cost::{self, Tiles};
use crate::item::{self, Item};
use crate::layout::{LARGEST_VERSIONED, Layout, MOST_LANES};
use crate::report::Report;
use body::Body;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::addresses::{self, IndexLimits, Narrowing};
use cruller_opt::{Effort, Pass, tidy};
use dependence::Dependences;
use skip::Probe;

/// How often a loop is taken to run when that is not known. It is more than the cost model's figure,
/// since a short run costs little either way.
const USUAL_TRIPS: u64 = 72;

/// Vectors must bring a loop's cycles down to this share.
const WORTH_VECTORS: f64 = 0.8;

/// The cycles for getting into the vector loops and out again, and for one test of two addresses.
const ENTRY_CYCLES: f64 = 6.0;
const TEST_CYCLES: f64 = 2.0;

/// How many times a masked tile costs more if it moves structs, whose masks must be shuffled too.
const MASKED_BUNDLES: f64 = 2.5;

/// The operations, as one register wide, of all loops that are vectorised in one function.
const MOST_OPERATIONS: usize = 2 * LARGEST_VERSIONED;

/// A loop that is better as vectors.
struct Choice {
    index: usize,
    body: Body,
    dependences: Dependences,
    /// The lanes of whole tiles, and of the masked ones after them.
    width: u16,
    tail_width: u16,
    /// Fewer iterations than this run one at a time.
    least_trips: u64,
    /// Per iteration.
    cycles: f64,
    /// For one run of the function.
    saved_cycles: f64,
}

/// Vectorises the loops that gain by it.
pub fn run(func: &mut Function, item: &Item, report: &mut Report) {
    let item = &item.trial();
    item.context.runner.time(Pass::OwnLoops, || {
        let Some(Plan { func: mut narrowed, flow, choices, probes }) = choose(func, item) else {
            return;
        };
        probes.into_iter().for_each(|probe| probe.emit(&mut narrowed, &flow, item, report));
        choices
            .into_iter()
            .for_each(|choice| emit::run(&mut narrowed, &flow, choice, item, report));
        *func = narrowed;
    });
}

/// The cycles for a work-item after [`run`], if that would change anything.
pub fn cycles(func: &Function, item: &Item) -> Option<f64> {
    let Plan { func, flow, choices, probes } = choose(func, item)?;
    let probed = probes.iter().map(|probe| (probe.index, probe.cycles));
    let replaced: Vec<_> =
        choices.iter().map(|choice| (choice.index, choice.cycles)).chain(probed).collect();
    Some(cost::scalar_with(&func, &flow, item, &replaced))
}

/// A copy of a function with narrow indices, and its best loops, of which none lies within another.
struct Plan {
    func: Function,
    flow: Flow,
    choices: Vec<Choice>,
    probes: Vec<Probe>,
}

fn choose(func: &Function, item: &Item) -> Option<Plan> {
    let has_vectors = item.context.target.vectors.lanes > 1 && item.context.effort == Effort::Full;
    let loops = has_vectors.then(|| Flow::new(func).loops)?;
    if !loops.reducible || loops.loops.is_empty() {
        return None;
    }
    let mut func = func.clone();
    narrow_indices(&mut func, &loops, item);
    let flow = item::canonicalise(&mut func);
    let trips = cost::loop_frequencies(&func, &flow);
    let mut choices: Vec<Choice> = Vec::new();
    // Inner loops come first, so a loop is set against the best that can be done within it.
    for (index, &trips) in trips.iter().enumerate() {
        let Some(choice) = weigh(&func, &flow, index, trips, item) else { continue };
        let is_within =
            |other: &Choice| flow.loops.contains(index, flow.loops.loops[other.index].header);
        let inner: f64 =
            choices.iter().filter(|other| is_within(other)).map(|other| other.saved_cycles).sum();
        if choice.saved_cycles * cost::WORTH_MORE_CODE > inner {
            choices.retain(|other| !is_within(other));
            choices.push(choice);
        }
    }
    choices.sort_by(|a, b| b.saved_cycles.total_cmp(&a.saved_cycles));
    let mut size = 0;
    choices.retain(|choice| {
        size += choice.body.func.size() * usize::from(choice.width.div_ceil(choice.tail_width) + 1);
        size <= MOST_OPERATIONS
    });
    let mut taken: Vec<_> = choices.iter().map(|choice| choice.index).collect();
    let is_within =
        |inner: usize, outer| flow.loops.contains(outer, flow.loops.loops[inner].header);
    let probes = (0..flow.loops.loops.len()).filter_map(|index| {
        let is_free =
            taken.iter().all(|&other| !is_within(index, other) && !is_within(other, index));
        is_free.then(|| Probe::find(&func, &flow, index, item))?.inspect(|_| taken.push(index))
    });
    let probes: Vec<_> = probes.collect();
    (!taken.is_empty()).then_some(Plan { func, flow, choices, probes })
}

/// An index has a stride from one iteration to the next only once it is narrowed. That is done here, where
/// the roots of all pointers are in sight.
fn narrow_indices(func: &mut Function, loops: &cfg::Loops, item: &Item) {
    let blocks = func.blocks.iter().filter(|&(block, _)| loops.of(block).is_some());
    let is_extended = |&access: &Value| {
        let chain = std::iter::successors(Some(func.args(access)[0]), |&pointer| {
            matches!(func.op(pointer), Op::PtrAdd(_)).then(|| func.args(pointer)[0])
        });
        let mut indices = chain.filter_map(|pointer| func.args(pointer).get(1));
        indices.any(|&index| !matches!(func.op(index), Op::Const(_) | Op::Cast(CastOp::Index)))
    };
    let accesses = blocks.flat_map(|(_, data)| &data.insts).copied();
    let accesses = accesses.filter(|&inst| matches!(func.op(inst), Op::Load(_) | Op::Store(_)));
    let narrowing = Narrowing {
        limits: IndexLimits::I32,
        accesses: accesses.filter(is_extended).collect(),
        most_shift: crate::indices::GATHER_SHIFT,
        follows: &|_| false,
    };
    if !narrowing.accesses.is_empty() {
        addresses::narrow(func, item.objects(), &narrowing);
        addresses::split_constants(func, narrowing.limits);
        tidy(func, &item.context);
    }
}

/// The best way to vectorise a loop whose body runs so often, if that is possible and gains.
fn weigh(
    func: &Function,
    flow: &Flow,
    index: usize,
    frequency: f64,
    item: &Item,
) -> Option<Choice> {
    let body = Body::outline(func, flow, index, item)?;
    let item = &body.item(item);
    let dependences = Dependences::find(&body, item)?;
    let vectors = item.context.target.vectors;
    let has_long_lanes = |inst| body.func.ty(inst).scalar == Scalar::F64;
    let register = vectors.lanes >> u16::from(body.func.insts().any(has_long_lanes));
    let tail_width = register.max(vectors.narrowest).max(2);

    let is_forced = item.loop_width.is_some();
    let known_trips = body.counted.likely_trips(func).map(|trips| trips.max(1));
    let trips = known_trips.unwrap_or(USUAL_TRIPS);
    // An inner loop may need several registers to hide its latency.
    let has_inner_loop = !body.flow.loops.loops.is_empty();
    let tiles = Tiles::new(&body.func, &body.flow, item, &Layout::of_row(vectors.lanes));
    let widest = match (has_inner_loop, known_trips) {
        _ if let Some(forced) = item.loop_width => forced.max(vectors.narrowest),
        (true, _) => MOST_LANES,
        (false, Some(_)) => 2 * tail_width,
        (false, None) => tail_width,
    };
    let entry = ENTRY_CYCLES + TEST_CYCLES * dependences.tests() as f64;
    let widths = (1..=widest.min(dependences.most_lanes).ilog2()).map(|power| 1 << power);
    let costed = widths
        .filter(|&width| width >= vectors.narrowest)
        .map(|width| (width, tiles.at_width(width, Some(trips)) + entry / trips as f64));
    let (width, cycles) = costed.reduce(|best, next| {
        if is_forced || next.1 < cost::WORTH_MORE_CODE * best.1 { next } else { best }
    })?;

    let scalar = cost::packed(&body.func, item);
    let tail_width = tail_width.min(width);
    let masking = if tiles.has_bundles() { MASKED_BUNDLES } else { 1.0 };
    let tail_cycles = masking * tiles.at_width(tail_width, Some(1)) + entry;
    let least_trips = ((tail_cycles / scalar).ceil() as u64).clamp(2, width.into());
    let least_trips = if is_forced { 2 } else { least_trips };
    let saved_cycles = frequency * (scalar - cycles).abs();
    (is_forced || cycles < WORTH_VECTORS * scalar && trips >= least_trips).then_some(Choice {
        index,
        body,
        dependences,
        width,
        tail_width,
        least_trips,
        cycles,
        saved_cycles,
    })
}
