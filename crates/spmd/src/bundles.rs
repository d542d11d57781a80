//! Interleaved-access grouping: finds the accesses to neighbouring fields of one struct or vector, which
//! are moved together.
//!
//! ```text
//! p[i].x, p[i].y      memory   x0 y0 x1 y1 x2 y2 x3 y3       two vector loads,
//!                     wanted   x0 x1 x2 x3   y0 y1 y2 y3     and a permutation for each field
//! ```
//!
//! Needs: constants have been taken out of addresses, so that neighbours share a base.
//! Promises: a bundle's members are in one block, and all load or all store one type.
//! Trap: loads move up to the first of their bundle and stores down to the last, so a bundle ends
//! at any access that could tell.

use crate::shape::Shapes;
use cruller_ir::*;
use cruller_opt::alias::Place;
use cruller_opt::provenance::Objects;
use cruller_target::Vectors;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The size of a tuple: the part of a register within which shuffles are cheapest.
pub const TUPLE_BYTES: i64 = 16;

/// The most fields in a struct that is loaded or stored whole for all lanes.
const MOST_FIELDS: i64 = 8;

/// A set of neighbours is searched in quadratic time, so it has no more members than this.
const MOST_NEIGHBOURS: usize = 64;

/// Accesses of one type from one base, with their offsets, in program order.
pub type Members = Vec<(Value, i64)>;

#[derive(Debug)]
pub struct Bundle {
    pub members: Members,
    /// The lowest and the highest offset.
    pub low: i64,
    pub high: i64,
    /// Whether each lane moves [`TUPLE_BYTES`] at its own address. Otherwise the lanes' structs
    /// lie side by side.
    pub is_tuple: bool,
}

/// Neighbours that are being collected.
struct Set {
    base: Value,
    members: Members,
    places: Vec<Place>,
    is_store: bool,
    is_open: bool,
    /// The positions of its first and last member in the block.
    span: (usize, usize),
}

/// The loads, and the stores, that share a base and a type and may be moved together.
fn neighbours(func: &Function, insts: &[Value], objects: Objects) -> Vec<(Value, Members)> {
    let mut sets: Vec<Set> = Vec::new();
    // Those before this index are closed, and the others began after their stores.
    let mut first_recent = 0;
    for (at, &inst) in insts.iter().enumerate().filter(|&(_, &inst)| !func.op(inst).is_pure()) {
        let Some(place) = objects.place_of(func, inst) else {
            first_recent = sets.len();
            continue;
        };
        if sets.len() - first_recent >= MOST_NEIGHBOURS {
            first_recent = sets.len();
        }
        let is_store = !func.op(inst).is_load();
        let recent = &mut sets[first_recent..];
        let touches = |set: &Set| set.places.iter().any(|other| objects.may_overlap(other, &place));
        // No store may pass this access, and a load may pass no store, even one that has moved.
        let mut latest_store = None;
        for set in recent.iter_mut().filter(|set| set.is_store && touches(set)) {
            set.is_open = false;
            latest_store = latest_store.max(Some(set.span.1));
        }
        let is_own_kind = |set: &Set| {
            (set.base, set.places[0].ty, set.is_store) == (place.base, place.ty, is_store)
        };
        let can_join = |set: &Set| {
            set.is_open
                && set.members.len() < MOST_NEIGHBOURS
                && (is_store || latest_store < Some(set.span.0) && !touches(set))
        };
        match recent.iter_mut().rev().find(|set| is_own_kind(set)).filter(|set| can_join(set)) {
            Some(set) => {
                set.members.push((inst, place.offset));
                set.places.push(place);
                set.span.1 = at;
            }
            None => sets.push(Set {
                base: place.base,
                members: vec![(inst, place.offset)],
                places: vec![place],
                is_store,
                is_open: true,
                span: (at, at),
            }),
        }
    }
    sets.into_iter().map(|set| (set.base, set.members)).collect()
}

/// Takes out the sets of members that `accept` likes, each within `span` bytes from its lowest.
fn extract(
    members: &mut Members,
    size: i64,
    span: i64,
    accept: impl Fn(&Members, Value) -> bool,
) -> Vec<Members> {
    let mut starts = members.clone();
    starts.sort_by_key(|member| member.1);
    let taken = starts.into_iter().filter_map(|start @ (lowest, low)| {
        let within = |member: &(Value, i64)| {
            member.1.checked_sub(low).is_some_and(|at| (0..span).contains(&at) && at % size == 0)
        };
        let set: Members = members.iter().copied().filter(within).collect();
        (set.contains(&start) && accept(&set, lowest))
            .then(|| members.extract_if(.., |member| within(member)).collect())
    });
    taken.collect()
}

/// A block of a tile.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub insts: &'a [Value],
    pub width: u16,
    /// Whether all lanes run it.
    pub is_full: bool,
}

/// The bundle of each access of a block that has one.
pub fn find(
    func: &Function,
    shapes: &Shapes,
    Block { insts, width, is_full }: Block,
    objects: Objects,
    vectors: Vectors,
) -> FxHashMap<Value, Rc<Bundle>> {
    let mut bundles = FxHashMap::default();
    for (base, mut members) in neighbours(func, insts, objects) {
        let first = members[0].0;
        let step = shapes.of(base).step();
        let size = func.accessed_type(first).size() as i64;
        let is_load = func.op(first).is_load();
        if step.is_some_and(|step| step.unsigned_abs() <= size as u64)
            || members.iter().any(|member| shapes.of(member.0).rows != shapes.of(first).rows)
        {
            continue;
        }
        let can_mask = vectors.smallest_masked.is_some_and(|smallest| size as u64 >= smallest);
        let fields = step
            .filter(|step| (is_full || can_mask) && step % size == 0)
            .map(|step| step / size)
            .filter(|fields| (2..=MOST_FIELDS).contains(fields));
        let mut add = |sets: Vec<Members>, is_tuple| {
            for members in sets {
                let offsets = members.iter().map(|member| member.1);
                let low = offsets.clone().fold(i64::MAX, i64::min);
                let high = offsets.fold(i64::MIN, i64::max);
                let bundle = Rc::new(Bundle { members, low, high, is_tuple });
                bundles.extend(bundle.members.iter().map(|member| (member.0, bundle.clone())));
            }
        };
        let count = (TUPLE_BYTES / size) as usize;
        // Where a shuffle picks from two whole registers, small structs that lie side by side take fewer than tuples.
        let shuffles_freely =
            fields == Some(2) || fields.is_some_and(|fields| fields <= 5) && vectors.lanes >= 16;
        if size >= 4 && !shuffles_freely && usize::from(width) >= count {
            // What is aligned as a whole tuple is one, even if a field of it is not needed.
            let is_whole = |lowest| matches!(func.op(lowest), Op::Load(mem) if i64::from(mem.align) >= TUPLE_BYTES);
            add(
                extract(&mut members, size, TUPLE_BYTES, |set, lowest| {
                    set.len() == count || set.len() == 3 && is_whole(lowest)
                }),
                true,
            );
        }
        if let Some(fields) = fields {
            // Narrow lanes are so many to a register that even one field is worth a shuffle.
            let can_leave_gaps = can_mask && vectors.has_fast_masked_store;
            let least = if !is_load && !can_leave_gaps {
                fields
            } else if size < 4 && fields <= 4 || fields == 2 {
                1
            } else {
                (fields + 1) / 2
            };
            add(
                extract(&mut members, size, fields * size, |set, _| set.len() as i64 >= least),
                false,
            );
        }
    }
    bundles
}

/// Makes one word of the bytes or shorts that an item moves side by side, such as a pixel's. An
/// array of them is then consecutive, and a gather of them is one gather.
pub fn widen_narrow_accesses(func: &mut Function, objects: Objects) {
    let mut words = FxHashMap::<Value, (Rc<Members>, i64)>::default();
    for (_, mut members) in
        func.blocks.values().flat_map(|block| neighbours(func, &block.insts, objects))
    {
        let size = func.accessed_type(members[0].0).size() as i64;
        let private = matches!(func.op(members[0].0), Op::Load(mem) | Op::Store(mem) if mem.space == Space::Private);
        for set in if size < 4 && !private {
            extract(&mut members, size, 4, |set, _| set.len() as i64 * size == 4)
        } else {
            Vec::new()
        } {
            let low = set.iter().fold(i64::MAX, |low, member| low.min(member.1));
            let set = Rc::new(set);
            words.extend(set.iter().map(|member| (member.0, (set.clone(), low))));
        }
    }
    let mut values = FxHashMap::<Value, Value>::default();
    cruller_opt::edit::rewrite(func, |b, inst| {
        let (members, low) = words.get(&inst)?;
        let (base, offset) = split_offset(&b.func, b.func.args(inst)[0]);
        let (Op::Load(mem) | Op::Store(mem), shift) = (b.func.op(inst), 8 * (offset - low) as u64)
        else {
            return None;
        };
        let address = b.ptr_offset(base, *low);
        let mem = Mem { align: 1, ..mem };
        let key = members[0].0;
        if b.func.op(inst).is_load() {
            let word = *values.entry(key).or_insert_with(|| b.load(Type::I32, address, mem));
            let part = b.binary_const(BinaryOp::LShr, word, shift);
            return Some(b.resize(part, b.ty(inst), false));
        }
        let part = b.resize(b.func.args(inst)[1], Type::I32, false);
        let part = b.binary_const(BinaryOp::Shl, part, shift);
        let word = values.get(&key).map_or(part, |&earlier| b.binary(BinaryOp::Or, earlier, part));
        values.insert(key, word);
        if members.last()?.0 == inst {
            b.store(address, word, mem);
        }
        Some(inst)
    });
}
