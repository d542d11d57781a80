//! Chooses the private arrays that are better kept in shared memory.
//!
//! A thread's own memory is fast only while a warp's threads use the same index. Where the index comes from
//! data, each may touch another cache line, while shared memory serves them nearly at once.
//!
//! Needs: the kernel's function, optimised, and a known group size.

use cruller_ir::*;
use cruller_opt::Context;

/// What these arrays may take up for each thread, and for a group. More would leave too few threads resident.
const THREAD_BYTES: u64 = 160;
const GROUP_BYTES: u64 = 40 << 10;

/// The arrays, each with the distance between two threads' copies.
pub fn shared_slots(func: &Function, context: &Context) -> Vec<(Slot, u64)> {
    let module = context.module;
    let mut ops = module.functions.values().flat_map(|func| func.insts().map(|inst| func.op(inst)));
    let Some(size) = context.facts.local_size else { return Vec::new() };
    if func.slots.is_empty() || ops.any(|op| matches!(op, Op::InSpace(_))) {
        return Vec::new();
    }
    let is_data = from_data(func);
    let mut is_scattered = SecondaryMap::<Slot, bool>::new();
    for inst in func.insts().filter(|&inst| matches!(func.op(inst), Op::PtrAdd(_))) {
        if let Op::SlotAddr(slot) = func.op(root(func, inst)) {
            is_scattered[slot] |= is_data[func.args(inst)[1]];
        }
    }
    let mut room = THREAD_BYTES.min(GROUP_BYTES / size.iter().product::<u64>());
    let slots = func.slots.iter().filter(|&(slot, data)| is_scattered[slot] && data.align <= 16);
    let placed = slots.filter_map(|(slot, data)| {
        // An odd number of words puts the threads' elements of one index into different banks.
        let unit = data.align.max(4);
        let stride = (data.size.div_ceil(unit) | 1) * unit;
        room = room.checked_sub(stride)?;
        Some((slot, stride))
    });
    placed.collect()
}

/// The values that depend on what is loaded from an address that differs between threads.
fn from_data(func: &Function) -> SecondaryMap<Value, bool> {
    let spread = |is_source: &dyn Fn(Value) -> bool| {
        let mut marks = SecondaryMap::<Value, bool>::new();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for data in func.blocks.values() {
                let by_args = data.insts.iter().map(|&inst| (inst, func.args(inst)));
                let by_edges = data.exit.edges().iter().flat_map(|edge| {
                    func.blocks[edge.to].params.iter().copied().zip(edge.args.chunks(1))
                });
                for (value, sources) in by_args.chain(by_edges) {
                    if !marks[value] && (is_source(value) || sources.iter().any(|&own| marks[own]))
                    {
                        (marks[value], has_changed) = (true, true);
                    }
                }
            }
        }
        marks
    };
    let varies =
        spread(&|value| matches!(func.op(value), Op::Query(Query::LocalId | Query::GlobalId, _)));
    spread(&|value| varies[value] && func.op(value).is_load())
}
