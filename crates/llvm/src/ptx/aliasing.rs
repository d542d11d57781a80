//! Decides which buffers LLVM may be told that nothing else reaches.
//!
//! Trap: to LLVM, "nothing else" takes in the other threads. It sees a barrier as a call that was not
//! given the pointer, and moves the buffer's loads and stores across it.

use cruller_ir::*;
use std::collections::BTreeSet;

/// Whether the parameter of a buffer that overlaps no other may be `noalias`.
pub fn may_be_exclusive(module: &Module, func: FuncId, param: Value) -> bool {
    let synchronises = |func: &Function| {
        func.insts().any(|inst| {
            matches!(func.op(inst), Op::Barrier | Op::Fence(_)) || func.op(inst).is_sub_group()
        })
    };
    let reached = module.reach([func]).functions;
    !reached.iter().any(|&id| synchronises(&module.functions[id]))
        || is_only_read(&module.functions[func], param)
}

fn is_only_read(func: &Function, param: Value) -> bool {
    let mut pointers = BTreeSet::from([param]);
    loop {
        let known = pointers.len();
        for block in func.blocks.values() {
            for &inst in &block.insts {
                match func.op(inst) {
                    _ if !func.args(inst).iter().any(|arg| pointers.contains(arg)) => {}
                    Op::PtrAdd(_) | Op::Select => drop(pointers.insert(inst)),
                    Op::Load(_) | Op::Compare(_) => {}
                    _ => return false,
                }
            }
            for edge in block.exit.edges() {
                for (&target, arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                    if pointers.contains(arg) {
                        pointers.insert(target);
                    }
                }
            }
        }
        if pointers.len() == known {
            return true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For a kernel that copies from its first buffer to its second, and then does `last`.
    fn exclusive_buffers(last: Option<Op>) -> [bool; 2] {
        let mut b = Builder::new(Function::define("k", &[Type::PTR; 2], &[], Linkage::Internal));
        let (params, mem) = ([0, 1].map(|index| b.func.param(index)), Mem::new(Space::Global, 4));
        let [from, to] = params.map(|param| b.ptr_offset(param, 4));
        let value = b.load(Type::I32, from, mem);
        b.store(to, value, mem);
        last.map(|op| b.inst(op, Type::VOID, &[]));
        let mut module = Module::default();
        let func = module.functions.push(b.func);
        params.map(|param| may_be_exclusive(&module, func, param))
    }

    #[test]
    fn a_written_buffer_is_shared_with_the_threads_that_a_kernel_waits_for() {
        assert_eq!(exclusive_buffers(None), [true, true]);
        for op in [Op::Barrier, Op::Fence(Scope::Device), Op::SubGroupBarrier] {
            assert_eq!(exclusive_buffers(Some(op)), [true, false]);
        }
    }
}
