//! Address-space inference, and the other things that are plain once one thread runs a whole group.
//!
//! Needs: all that asks for its work-item is inlined.
//! Promises: no `InSpace` or group fence is left.
//! Trap: a generic pointer's space is otherwise told by its address, which relies on the order of a
//! thread's memory in [`crate::GroupFn`].

use crate::abi::LOCAL_MEMORY_BYTES;
use crate::item::Item;
use cruller_ir::*;
use cruller_opt::edit::rewrite;

pub fn run(func: &mut Function, item: &Item) {
    rewrite(func, |b, inst| {
        let known = |space| match space {
            Space::Generic => space_of(&b.func, b.func.args(inst)[0], item),
            _ => space,
        };
        b.func.values[inst].op = match b.func.op(inst) {
            Op::Load(mem) => Op::Load(Mem { space: known(mem.space), ..mem }),
            Op::Store(mem) => Op::Store(Mem { space: known(mem.space), ..mem }),
            Op::Atomic(op, space) => Op::Atomic(op, known(space)),
            Op::InSpace(space) => return Some(in_space(b, space, b.func.args(inst)[0])),
            // Groups of one item can then run side by side.
            Op::Query(Query::GroupId, axis) if item.context.facts.local_size == Some([1; 3]) => {
                let [id, offset] =
                    [Query::GlobalId, Query::GlobalOffset].map(|query| b.query(query, axis));
                return Some(b.binary(BinaryOp::Sub, id, offset));
            }
            // The thread runs the group in program order, so this is dropped.
            Op::Fence(Scope::Group) => return Some(inst),
            op => op,
        };
        None
    });
}

fn space_of(func: &Function, pointer: Value, item: &Item) -> Space {
    let root = root(func, pointer);
    let mut params = func.blocks[func.entry()].params.iter().zip(item.kinds);
    match (func.op(root), params.find(|(param, _)| **param == root)) {
        (Op::SlotAddr(_), _) => Space::Private,
        (Op::GlobalAddr(id), _) => item.context.module.globals[id].space,
        (_, Some((_, ArgKind::Pointer(space)))) => *space,
        _ => Space::Generic,
    }
}

fn in_space(b: &mut Builder, space: Space, pointer: Value) -> Value {
    let start = b.env(if space == Space::Private { Env::PrivateStart } else { Env::LocalStart });
    let end = match space {
        Space::Local => b.ptr_offset(start, LOCAL_MEMORY_BYTES as i64),
        _ => b.env(Env::PrivateEnd),
    };
    let above = b.compare(CompareOp::ULe, start, pointer);
    let below = b.compare(CompareOp::ULt, pointer, end);
    let within = b.binary(BinaryOp::And, above, below);
    // Global memory is all that is not the thread's own.
    if matches!(space, Space::Local | Space::Private) { within } else { b.not(within) }
}

/// Derives the ids from the linear local id, for lanes that run across the group's rows.
pub fn linearise_ids(func: &mut Function) {
    rewrite(func, |b, inst| {
        let Op::Query(query @ (Query::LocalId | Query::GlobalId), dimension) = b.func.op(inst)
        else {
            return None;
        };
        let along = b.env(Env::Along);
        // The mask changes nothing, but shows that the divisions fit 32 bits.
        let mut id = b.binary_const(BinaryOp::And, along, 0xffff);
        for earlier in 0..dimension {
            let size = b.query(Query::LocalSize, earlier);
            id = b.binary(BinaryOp::UDiv, id, size);
        }
        let size = b.query(Query::LocalSize, dimension);
        id = b.binary(BinaryOp::URem, id, size);
        if query == Query::GlobalId {
            let [group, size, offset] =
                [Query::GroupId, Query::EnqueuedLocalSize, Query::GlobalOffset]
                    .map(|query| b.query(query, dimension));
            let start = b.binary(BinaryOp::Mul, group, size);
            let start = b.binary(BinaryOp::Add, start, offset);
            id = b.binary(BinaryOp::Add, start, id);
        }
        Some(id)
    });
}
