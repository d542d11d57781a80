//! Decides which buffers a code generator may take to be reached in no other way, which is LLVM's
//! `noalias`.
//!
//! That the launch's arguments do not overlap is not enough. The kernel may reach a buffer through a
//! pointer that it loads. And to LLVM, "no other way" takes in other threads, so it would move the
//! buffer's loads and stores across a fence, or across a barrier that it sees as a call.

use crate::provenance::{Object, Objects, Provenance};
use crate::waiting::Progress;
use cruller_ir::cfg::Cfg;
use cruller_ir::*;

/// Whether each argument of an optimised kernel is such a buffer. `synchronises` says which
/// operations order memory between the device's threads.
pub fn arguments(
    objects: Objects,
    kernel: FuncId,
    progress: Progress,
    synchronises: impl Fn(Op) -> bool,
) -> Vec<bool> {
    let Objects { module, facts, params } = objects;
    let mut exclusive: Vec<_> = (0..params.len())
        .map(|index| facts.args.get(index) == Some(&ArgFact::Distinct))
        // What a kernel waits for may be a write by the host or by another kernel.
        .map(|is_distinct| is_distinct && !progress.may_wait())
        .collect();
    if !exclusive.contains(&true) {
        return exclusive;
    }
    let mut reached = module.reach([kernel]).functions;
    reached.retain(|&id| module.functions[id].is_defined());
    let mut insts = reached.iter().flat_map(|&id| {
        let func = &module.functions[id];
        func.insts().map(|inst| func.op(inst))
    });
    let shares_writes = insts.any(synchronises);
    for id in reached {
        let func = &module.functions[id];
        let params = if id == kernel { params } else { &[] };
        let provenance = Provenance::new(func, &Cfg::new(func), Objects { params, ..objects });
        for (pointer, may_write) in buffer_uses(func) {
            let origin = provenance.of(pointer);
            match origin.object {
                _ if origin.is_foreign => exclusive.fill(false),
                _ if id != kernel || !shares_writes || !may_write => {}
                Object::Param(index) => exclusive[index] = false,
                Object::Any => exclusive.fill(false),
                Object::Slot(_) | Object::Global(_) => {}
            }
        }
    }
    exclusive
}

/// The pointers through which a function, or one that it hands them to, may reach a buffer, each
/// with whether it may write there.
fn buffer_uses(func: &Function) -> impl Iterator<Item = (Value, bool)> {
    let in_buffer = |space| !matches!(space, Space::Private | Space::Local);
    func.insts().flat_map(move |inst| {
        let args = func.args(inst);
        let (pointers, may_write) = match func.op(inst) {
            Op::Load(mem) if in_buffer(mem.space) => (&args[..1], false),
            Op::Store(Mem { space, .. }) | Op::Atomic(_, space) if in_buffer(space) => {
                (&args[..1], true)
            }
            Op::Call(_) => (args, true),
            _ => (&[][..], false),
        };
        let pointers = pointers.iter().filter(|&&pointer| func.ty(pointer).is_ptr());
        pointers.map(move |&pointer| (pointer, may_write))
    })
}
