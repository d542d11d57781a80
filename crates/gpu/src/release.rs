//! Keeps the release of a lock ahead of the barrier that follows it.
//!
//! NVIDIA's assembler makes a warp meet before a barrier, and moves that meeting up past volatile stores. If one of
//! those releases a lock, its holder then waits for the threads that wait for the lock. A fence stops the move.
//!
//! Needs: a function of a kernel that may wait within its group.
//! Promises: a fence stands before each barrier.

use cruller_ir::{Function, Op, Scope, Type};
use cruller_opt::edit;

pub fn run(func: &mut Function) {
    edit::rewrite(func, |b, inst| {
        if matches!(b.func.op(inst), Op::Barrier | Op::SubGroupBarrier) {
            b.inst(Op::Fence(Scope::Group), Type::VOID, &[]);
        }
        None
    });
}
