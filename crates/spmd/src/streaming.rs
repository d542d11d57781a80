//! Finds the buffers that a launch fills past the size of the cache without reading them, so that their
//! stores can be non-temporal.
//!
//! An ordinary store first fetches its cache line. For such a buffer that is wasted traffic, and
//! the line would be evicted before anything read it.

use cruller_ir::*;
use cruller_opt::Context;

/// The indices of those arguments.
pub fn arguments(
    func: &Function,
    kernel: &Kernel,
    exclusive: &[bool],
    context: &Context,
) -> Vec<usize> {
    let Context { facts, target, .. } = context;
    if !target.vectors.has_streaming_store {
        return Vec::new();
    }
    let items = facts.global_size.map_or(0, |size| size.into_iter().fold(1, u64::saturating_mul));
    let is_streamed = |&index: &usize| {
        let points_in = |&value: &Value| root(func, value) == func.param(index);
        // The bytes that an item stores, if its only use of the buffer is one store.
        let mut stored = None;
        for inst in func.insts().filter(|&inst| func.args(inst).iter().any(points_in)) {
            match (func.op(inst), func.args(inst)) {
                (Op::PtrAdd(_), _) => {}
                (Op::Store(mem), [_, value])
                    if !mem.volatile && !points_in(value) && stored.is_none() =>
                {
                    stored = Some(func.accessed_type(inst).size())
                }
                _ => return false,
            }
        }
        let passed_on =
            func.blocks.values().any(|block| block.exit.uses().any(|value| points_in(&value)));
        !passed_on
            && stored.is_some_and(|bytes| items.saturating_mul(bytes) >= target.system.cache_bytes)
    };
    let is_own_buffer = |&index: &usize| {
        kernel.args[index].kind == ArgKind::Pointer(Space::Global) && exclusive[index]
    };
    (0..kernel.args.len()).filter(is_own_buffer).filter(is_streamed).collect()
}
