//! Gives volatile accesses the order that x86 gives them, on a processor whose memory model is weaker.
//!
//! Programs that are older than C11's atomics publish data by a volatile store, and wait for it by a volatile load.
//!
//! Needs: accesses in their final form.
//! Promises: a fence follows each volatile load that another thread may see, and one precedes each such store.

use cruller_ir::{Function, Mem, Op, Scope, Space, Type};
use cruller_opt::edit;

fn is_shared(mem: Mem) -> bool {
    mem.volatile && matches!(mem.space, Space::Global | Space::Generic)
}

pub fn run(func: &mut Function) {
    edit::rewrite(func, |b, inst| {
        let fence = Op::Fence(Scope::Device);
        match b.func.op(inst) {
            Op::Store(mem) if is_shared(mem) => {
                b.inst(fence, Type::VOID, &[]);
                None
            }
            op @ Op::Load(mem) if is_shared(mem) => {
                let (ty, address) = (b.ty(inst), b.func.args(inst)[0]);
                let loaded = b.inst(op, ty, &[address]);
                b.inst(fence, Type::VOID, &[]);
                Some(loaded)
            }
            _ => None,
        }
    });
}
