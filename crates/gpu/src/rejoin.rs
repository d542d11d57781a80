//! Reconvergence: makes the threads of a warp meet again after a loop that retries a compare-and-swap.
//!
//! The driver takes such a loop for a lock, and lets each thread that leaves run on alone. A shuffle
//! or a ballot would then miss the others.
//!
//! Needs: the kernel's function, optimised.
//! Promises: the lanes that enter such a loop together leave it together.
//! Trap: after a real lock, the thread that holds it must not wait for those that want it.

use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::waiting::{self, Progress};
use cruller_opt::{Context, edit, loops};

pub fn run(func: &mut Function, kernel: &Kernel, context: &Context) {
    if !func.insts().any(|inst| matches!(func.op(inst), Op::SubGroupShuffle | Op::SubGroupBallot)) {
        return;
    }
    let flow = Flow::new(func);
    let kinds = kernel.arg_kinds();
    let objects = context.objects(&kinds);
    let watching = waiting::watching_functions(context.module, kernel.func);
    let progress = waiting::Loops::new(func, &flow, objects, &watching).progress();
    let mut retrying = Vec::new();
    for (index, data) in flow.loops.loops.iter().enumerate() {
        let ways_in = flow.cfg.preds[data.header].iter();
        let ways_in: Vec<_> = ways_in.filter(|pred| !flow.loops.contains(index, pred.0)).collect();
        if let (&[&entry], &[exit], Progress::Retries) =
            (&ways_in[..], &loops::exits(func, &flow, index)[..], progress[index])
        {
            retrying.push([entry, exit]);
        }
    }
    // One loop's exit may be the next one's entry. An edge's latest split lies nearest to its source.
    for edges in retrying {
        let [before, after] = edges.map(|edge| edit::split_edge(func, edge));
        edit::build(func, |b| {
            b.block = before;
            let yes = b.constant(Type::BOOL, 1);
            let lanes = b.inst(Op::SubGroupBallot, Type::I32, &[yes]);
            b.block = after;
            b.inst(Op::SubGroupMeet, Type::VOID, &[lanes]);
        });
    }
}
