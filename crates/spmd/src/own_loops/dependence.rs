//! Dependence analysis: when no iteration in a tile touches a byte that another one there stores.
//!
//! The accesses from one base form a *stream*. Within a stream the offsets and the step decide, here. Two streams
//! that may be in one object are compared at run time, before the loop.
//!
//! Trap: an address is `first + iteration * step` only as far as a narrow index cannot wrap, and only in an
//! iteration that accesses it. So a test covers a limited run of iterations, and uses only differences.

use super::body::Body;
use crate::item::Item;
use crate::layout::{Layout, MOST_LANES};
use crate::shape::{Among, Shapes};
use cruller_ir::BinaryOp::*;
use cruller_ir::*;
use cruller_opt::addresses::IndexLimits;
use cruller_opt::alias::Place;
use rustc_hash::FxHashMap;

/// More tests than this are unlikely all to pass.
const MOST_TESTS: usize = 48;

/// Offsets and steps are below this, so that sums of them do not overflow.
const FARTHEST: u64 = 1 << 40;

struct Stream {
    /// Each access's place, and whether it stores.
    accesses: Vec<(Place, bool)>,
    /// The bytes from one iteration to the next, if the base is known before the body runs.
    step: Option<i64>,
    is_in_inner_loop: bool,
}

impl Stream {
    fn stores(&self) -> bool {
        self.accesses.iter().any(|access| access.1)
    }

    /// The offsets of its first byte and of its end.
    fn extent(&self) -> (i64, i64) {
        let places = self.accesses.iter().map(|access| access.0);
        places.fold((i64::MAX, i64::MIN), |(low, high), place| {
            (low.min(place.offset), high.max(place.end()))
        })
    }
}

/// How many neighbouring iterations are independent, for two streams from one base with this step.
fn independent_lanes(first: &Stream, second: &Stream, step: i64) -> u16 {
    let pairs = first.accesses.iter().flat_map(|a| second.accesses.iter().map(move |b| (a, b)));
    let pairs: Vec<_> = pairs.filter(|(a, b)| a.1 || b.1).map(|(a, b)| (a.0, b.0)).collect();
    let meet = |shift: i64| {
        pairs.iter().any(|(a, b)| a.end() > b.offset + shift && b.end() + shift > a.offset)
    };
    let conflict = (1..MOST_LANES)
        .find(|&lanes| meet(step * i64::from(lanes)) || meet(-step * i64::from(lanes)));
    conflict.unwrap_or(MOST_LANES)
}

pub struct Dependences {
    streams: Vec<Stream>,
    /// The streams that must be found apart at run time.
    pairs: Vec<(usize, usize)>,
    /// The widest tile that no stream forbids.
    pub most_lanes: u16,
}

impl Dependences {
    /// There are none if iterations cannot be shown to be independent.
    pub fn find(body: &Body, item: &Item) -> Option<Dependences> {
        let streams = streams(body, item)?;
        let mut most_lanes = MOST_LANES;
        let mut pairs = Vec::new();
        for (at, stream) in streams.iter().enumerate() {
            let may_meet = |other: &Stream| {
                (stream.stores() || other.stores())
                    && item.objects().may_share_object(&stream.accesses[0].0, &other.accesses[0].0)
            };
            for (other_at, other) in
                streams[..at].iter().enumerate().filter(|(_, other)| may_meet(other))
            {
                stream.step.and(other.step).filter(|_| pairs.len() < MOST_TESTS)?;
                pairs.push((other_at, at));
            }
            // One store alone is done in the order of the lanes, wherever they point.
            let is_lone_store = stream.accesses.len() == 1 && !stream.is_in_inner_loop;
            if stream.stores() && !is_lone_store {
                most_lanes = most_lanes.min(independent_lanes(stream, stream, stream.step?));
            }
        }
        (most_lanes > 1).then_some(Dependences { streams, pairs, most_lanes })
    }

    pub fn tests(&self) -> usize {
        self.pairs.len()
    }

    /// The most iterations that one test covers.
    pub fn longest_run(&self) -> u64 {
        let tested = self.pairs.iter().flat_map(|&(a, b)| [a, b]);
        let steps = tested.filter_map(|at| self.streams[at].step);
        let longest_step = steps.map(i64::unsigned_abs).fold(1, u64::max);
        (IndexLimits::I32.longest_span() / longest_step).max(1)
    }

    /// Whether the next `count` iterations may run in tiles of `width`. `inputs` are the body's arguments for
    /// the first of them.
    pub fn emit_test(
        &self,
        b: &mut Builder,
        body: &Body,
        inputs: &[Value],
        count: Value,
        width: u16,
    ) -> Value {
        let params = body.func.blocks[body.func.entry()].params.iter().copied();
        let mut known: FxHashMap<_, _> = params.zip(inputs.iter().copied()).collect();
        let last = b.binary_const(Sub, count, 1);
        let last_lane = b.binary_const(UMin, last, u64::from(width) - 1);
        let mut holds = b.constant(Type::BOOL, 1);
        for &(first, second) in &self.pairs {
            let streams = [&self.streams[first], &self.streams[second]];
            let steps = streams.map(|stream| stream.step.expect("a tested stream has a step"));
            let [from, to] = streams.map(|stream| {
                let base = first_lane(b, &body.func, stream.accesses[0].0.base, &mut known);
                b.reinterpret(base, Type::I64)
            });
            let distance = b.binary(Sub, to, from);
            // With one step, they keep their distance, so the first tile stands for all.
            let is_parallel = steps[0] == steps[1];
            let iterations = if is_parallel { last_lane } else { last };
            let mut is_beyond = |[near, far]: [usize; 2], distance: Value| {
                let closing = steps[near].max(0) - steps[far].min(0);
                let room = b.binary_const(Mul, iterations, closing as u64);
                let room = b.binary_const(
                    Add,
                    room,
                    (streams[near].extent().1 - streams[far].extent().0) as u64,
                );
                let distance =
                    if near == 0 { distance } else { b.binary_const(Mul, distance, u64::MAX) };
                b.compare(CompareOp::SLe, room, distance)
            };
            let [above, below] = [[0, 1], [1, 0]].map(|order| is_beyond(order, distance));
            let mut is_safe = b.binary(Or, above, below);
            if is_parallel && independent_lanes(streams[0], streams[1], steps[0]) >= width {
                let is_in_place = b.compare_const(CompareOp::Eq, distance, 0);
                is_safe = b.binary(Or, is_safe, is_in_place);
            }
            holds = b.binary(And, holds, is_safe);
        }
        holds
    }
}

fn streams(body: &Body, item: &Item) -> Option<Vec<Stream>> {
    let Body { func, flow, .. } = body;
    let shapes = Shapes::new(func, flow, item.seeds(&Layout::of_row(MOST_LANES), Among::Lanes));
    let mut is_early = SecondaryMap::<Value, bool>::new();
    func.blocks[func.entry()].params.iter().for_each(|&param| is_early[param] = true);
    let mut streams: Vec<Stream> = Vec::new();
    let mut by_base = FxHashMap::default();
    for &block in &flow.cfg.order {
        for &inst in &func.blocks[block].insts {
            let is_known = |&value: &Value| is_early[value] || func.op(value).is_unplaced();
            let is_pure_slice = func.op(inst).is_pure() && func.args(inst).iter().all(is_known);
            if let Some(place) = item.objects().place_of(func, inst) {
                let step = shapes.of(place.base).step().filter(|_| is_known(&place.base));
                let step = step.filter(|step| step.unsigned_abs() < FARTHEST);
                let at = *by_base.entry(place.base).or_insert(streams.len());
                if at == streams.len() {
                    streams.push(Stream { accesses: Vec::new(), step, is_in_inner_loop: false });
                }
                // One stream is in one space, or its first access could not stand for it.
                let is_odd =
                    streams[at].accesses.first().is_some_and(|first| first.0.space != place.space);
                if is_odd || place.offset.unsigned_abs() >= FARTHEST {
                    return None;
                }
                streams[at].accesses.push((place, !func.op(inst).is_load()));
                streams[at].is_in_inner_loop |= flow.loops.of(block).is_some();
            }
            is_early[inst] = is_pure_slice;
        }
    }
    Some(streams)
}

/// Computes a pure value of the body for its first lane.
fn first_lane(
    b: &mut Builder,
    body: &Function,
    value: Value,
    known: &mut FxHashMap<Value, Value>,
) -> Value {
    if let Some(&copy) = known.get(&value) {
        return copy;
    }
    let Inst { op, ty, ref args, .. } = body.values[value];
    let args: Values = args.iter().map(|&arg| first_lane(b, body, arg, known)).collect();
    let copy = match op {
        Op::Env(Env::Lane) => b.constant(ty, 0),
        _ if op.is_unplaced() => b.func.unplaced(op, ty),
        _ => b.inst(op, ty, &args),
    };
    known.insert(value, copy);
    copy
}
