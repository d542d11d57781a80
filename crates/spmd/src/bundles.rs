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
    /// lie side by side, and all lanes are active.
    pub is_tuple: bool,
}

/// The loads, and the stores, that share a base and a type and may be moved together.
fn neighbours(func: &Function, insts: &[Value]) -> Vec<(Value, Members)> {
    let mut found: Vec<(Value, Members)> = Vec::new();
    // The sets that may still grow, by base and type, as indices into `found`.
    let mut open = FxHashMap::<(Value, Type), usize>::default();
    // The base and type of the latest access, if it was a store.
    let mut storing = None;
    for &inst in insts.iter().filter(|&&inst| !func.op(inst).is_pure()) {
        let op = func.op(inst);
        if !matches!(op, Op::Load(mem) | Op::Store(mem) if !mem.volatile) {
            open.clear();
            continue;
        }
        let (base, offset) = split_offset(func, func.args(inst)[0]);
        let key = (base, func.accessed_type(inst));
        // Loads may pass each other, but a store may pass only its own neighbours.
        let stores = (!op.is_load()).then_some(key);
        if std::mem::replace(&mut storing, stores) != stores {
            open.clear();
        }
        let overlaps = |member: &(Value, i64)| member.1.abs_diff(offset) < key.1.size();
        let has_room =
            |members: &Members| members.len() < MOST_NEIGHBOURS && !members.iter().any(overlaps);
        if !open.get(&key).is_some_and(|&index| has_room(&found[index].1)) {
            open.insert(key, found.len());
            found.push((base, Vec::new()));
        }
        found[open[&key]].1.push((inst, offset));
    }
    found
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

/// The bundle of each access of a block that has one. `full` says that all lanes are active.
pub fn find(
    func: &Function,
    shapes: &Shapes,
    insts: &[Value],
    width: u16,
    full: bool,
) -> FxHashMap<Value, Rc<Bundle>> {
    let mut bundles = FxHashMap::default();
    for (base, mut members) in neighbours(func, insts) {
        let first = members[0].0;
        let step = shapes.of(base).step();
        let size = func.accessed_type(first).size() as i64;
        let is_load = func.op(first).is_load();
        if step.is_some_and(|step| step.unsigned_abs() <= size as u64)
            || members.iter().any(|member| shapes.of(member.0).rows != shapes.of(first).rows)
        {
            continue;
        }
        let fields = step
            .filter(|step| full && step % size == 0)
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
        if size >= 4 && fields != Some(2) && usize::from(width) >= count {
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
            let least = if !is_load {
                fields
            } else if size < 4 && fields <= 4 {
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
pub fn widen_narrow_accesses(func: &mut Function) {
    let mut words = FxHashMap::<Value, (Rc<Members>, i64)>::default();
    for (_, mut members) in func.blocks.values().flat_map(|block| neighbours(func, &block.insts)) {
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
