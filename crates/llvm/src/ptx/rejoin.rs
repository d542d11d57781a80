//! Makes the threads of a warp meet again after a loop that retries a compare-and-swap.
//!
//! The driver takes such a loop for a lock, and lets each thread that leaves run on alone. A shuffle
//! or a ballot would then miss the others.
//!
//! Trap: after a real lock, the thread that holds it must not wait for those that want it.

use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::{edit, loops};

/// The host function that stands for waiting for the threads in a mask.
pub const MEET: &str = "ptx:bar.warp.sync";

pub fn after_retries(module: &mut Module, kernel: FuncId) {
    let func = &module.functions[kernel];
    let has = |wanted: fn(Op) -> bool| func.insts().any(|inst| wanted(func.op(inst)));
    if !has(|op| matches!(op, Op::SubGroupShuffle | Op::SubGroupBallot)) || !has(is_swap) {
        return;
    }
    let meet = module.functions.push(Function::declare(MEET, &[Type::I32], &[], Linkage::Host));
    let (func, mut retrying) = (&mut module.functions[kernel], Vec::new());
    let flow = Flow::new(func);
    for (index, data) in flow.loops.loops.iter().enumerate() {
        let ways_in = flow.cfg.preds[data.header].iter();
        let ways_in: Vec<_> = ways_in.filter(|pred| !flow.loops.contains(index, pred.0)).collect();
        let (&[&entry], &[exit]) = (&ways_in[..], &loops::exits(func, &flow, index)[..]) else {
            continue;
        };
        retrying.extend(only_retries(func, &flow, data).then_some([entry, exit]));
    }
    // One loop's exit may be the next one's entry. An edge's latest split lies nearest to its source.
    for edges in retrying {
        let [before, after] = edges.map(|edge| edit::split_edge(func, edge));
        edit::build(func, |b| {
            b.block = before;
            let yes = b.constant(Type::BOOL, 1);
            let lanes = b.inst(Op::SubGroupBallot, Type::I32, &[yes]);
            b.block = after;
            b.call(meet, &[lanes], &[]);
        });
    }
}

fn is_swap(op: Op) -> bool {
    matches!(op, Op::Atomic(AtomicOp::CompareExchange, _))
}

/// Whether the loop swaps, and each time expects what it has last seen, so that it waits for nobody.
fn only_retries(func: &Function, flow: &Flow, data: &cfg::Loop) -> bool {
    let insts = || data.blocks.iter().flat_map(|&block| func.blocks[block].insts.iter().copied());
    let bits = |value| {
        if func.op(value) == Op::Cast(CastOp::Bitcast) { func.args(value)[0] } else { value }
    };
    let is_seen = |value| {
        let is_read =
            func.op(bits(value)).is_load() || matches!(func.op(bits(value)), Op::Atomic(..));
        is_read && insts().any(|inst| inst == bits(value))
    };
    let is_fresh = |value| match func.blocks[data.header]
        .params
        .iter()
        .position(|&param| param == bits(value))
    {
        None => is_seen(value),
        Some(at) => {
            let mut latches = flow.cfg.preds[data.header]
                .iter()
                .filter(|pred| flow.cfg.retreats(pred.0, data.header));
            latches.all(|&(latch, edge)| is_seen(func.blocks[latch].exit.edges()[edge].args[at]))
        }
    };
    let mut swaps = insts().filter(|&inst| is_swap(func.op(inst))).peekable();
    swaps.peek().is_some() && swaps.all(|swap| is_fresh(func.args(swap)[1]))
}
