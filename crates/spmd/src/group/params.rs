//! The parameters of the work-group function, and what it reads of the launch through them.

use crate::abi::LaunchHeader;
use cruller_ir::*;
use rustc_hash::FxHashMap;
use std::mem::offset_of;

pub const CONSTANT: Mem = Mem { space: Space::Constant, align: 8, volatile: false };

/// The function's first parameters. One per kernel argument follows: a pointer, a scalar, or
/// an `I64` offset in local memory.
#[derive(Clone, Copy, Debug)]
pub enum Param {
    Launch,
    Data,
    Local,
    Scratch,
    PrivateEnd,
    First,
    End,
}

pub const PARAMS: [Type; 7] =
    [Type::PTR, Type::PTR, Type::PTR, Type::PTR, Type::PTR, Type::I64, Type::I64];

impl Param {
    pub fn of(self, b: &Builder) -> Value {
        b.func.param(self as usize)
    }
}

/// The answer to each query that is the same for all groups.
pub fn launch_queries(b: &mut Builder, facts: &Facts) -> FxHashMap<(Query, u8), Value> {
    let groups = facts
        .global_size
        .zip(facts.local_size)
        .map(|(global, local)| [0, 1, 2].map(|axis| global[axis].div_ceil(local[axis])));
    let fields = [
        (
            Query::GlobalOffset,
            offset_of!(LaunchHeader, global_offset),
            3,
            facts.zero_offset.then_some([0; 3]),
        ),
        (Query::GlobalSize, offset_of!(LaunchHeader, global_size), 3, facts.global_size),
        (Query::EnqueuedLocalSize, offset_of!(LaunchHeader, local_size), 3, facts.local_size),
        (Query::NumGroups, offset_of!(LaunchHeader, num_groups), 3, groups),
        (Query::WorkDim, offset_of!(LaunchHeader, work_dim), 1, None),
        (Query::PrintfBuffer, offset_of!(LaunchHeader, printf), 1, None),
    ];
    let mut queries = FxHashMap::default();
    for (query, offset, count, known) in fields {
        for axis in 0..count {
            let ty = if query == Query::PrintfBuffer { Type::PTR } else { Type::I64 };
            let address = b.ptr_offset(Param::Launch.of(b), (offset + 8 * axis) as i64);
            let unused = facts
                .work_dim
                .is_some_and(|dims| axis >= dims.into())
                .then_some(if query == Query::GlobalOffset { 0 } else { 1 });
            let value = match known.map(|known| known[axis]).or(unused) {
                Some(bits) => b.constant(ty, bits),
                None => b.load(ty, address, CONSTANT),
            };
            queries.insert((query, axis as u8), value);
        }
    }
    queries
}

/// [`LaunchHeader::is_chained`], as a `Bool`.
pub fn is_chained(b: &mut Builder) -> Value {
    let address = b.ptr_offset(Param::Launch.of(b), offset_of!(LaunchHeader, is_chained) as i64);
    let flag = b.load(Type::I64, address, CONSTANT);
    b.compare_const(CompareOp::Ne, flag, 0)
}
