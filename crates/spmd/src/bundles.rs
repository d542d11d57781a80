//! Finds the accesses to neighbouring fields of one struct or vector, which are moved together.
//!
//! Trap: loads move up to the first of their bundle and stores down to the last, so a bundle ends
//! at any access that could tell.

use crate::shape::Shapes;
use cruller_ir::*;
use cruller_opt::edit::split_offset;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The size of a tuple: the part of a register within which shuffles are cheapest.
pub const TUPLE_BYTES: i64 = 16;

/// The most fields in a struct that is loaded or stored whole for all lanes.
const MOST_FIELDS: i64 = 8;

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

pub fn accessed(func: &Function, inst: Value) -> Type {
    func.ty(*func.args(inst).get(1).unwrap_or(&inst))
}

/// The loads, and the stores, that share a base and a type and may be moved together.
pub fn neighbours(func: &Function, insts: &[Value]) -> Vec<(Value, Members)> {
    let mut found: Vec<(Value, Members)> = Vec::new();
    let mut open = FxHashMap::default();
    let mut storing = None;
    for &inst in insts.iter().filter(|&&inst| !func.op(inst).is_pure()) {
        let op = func.op(inst);
        let place = matches!(op, Op::Load(mem) | Op::Store(mem) if !mem.volatile)
            .then(|| split_offset(func, func.args(inst)[0]));
        let stores = place.filter(|_| !op.is_load()).map(|place| (place.0, accessed(func, inst)));
        if place.is_none() || std::mem::replace(&mut storing, stores) != stores {
            open.clear();
        }
        let Some((base, offset)) = place else { continue };
        let key = (base, accessed(func, inst));
        let overlaps = |member: &(Value, i64)| member.1.abs_diff(offset) < key.1.size();
        if open.get(&key).is_none_or(|&index: &usize| {
            found[index].1.len() == 64 || found[index].1.iter().any(overlaps)
        }) {
            open.insert(key, found.len());
            found.push((base, Vec::new()));
        }
        found[open[&key]].1.push((inst, offset));
    }
    found
}

/// Takes out the sets of members that `accept` likes, each within `span` bytes from its lowest.
pub fn extract(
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
        let (first, step) = (members[0].0, shapes.of(base).step());
        let (size, is_load) = (accessed(func, first).size() as i64, func.op(first).is_load());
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
                let (low, high) =
                    (offsets.clone().fold(i64::MAX, i64::min), offsets.fold(i64::MIN, i64::max));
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
        let (size, private) = (
            accessed(func, members[0].0).size() as i64,
            matches!(func.op(members[0].0), Op::Load(mem) | Op::Store(mem) if mem.space == Space::Private),
        );
        for set in if size < 4 && !private {
            extract(&mut members, size, 4, |set, _| set.len() as i64 * size == 4)
        } else {
            Vec::new()
        } {
            let (low, set) =
                (set.iter().fold(i64::MAX, |low, member| low.min(member.1)), Rc::new(set));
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
        let (address, mem, key) = (b.ptr_offset(base, *low), Mem { align: 1, ..mem }, members[0].0);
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
