//! Reconvergence: makes the threads of a warp meet again after they have parted ways.
//!
//! A shuffle or a ballot takes the threads that happen to be together, and from Volta on nothing but a
//! meeting promises that those are all that the program means.
//!
//! Needs: the kernel's function, optimised.
//! Promises: the lanes that enter a branch or a loop together leave it together, if a shuffle or ballot may follow.
//! Trap: after a lock, the thread that holds it must not wait for those that want it. So a kernel that may
//! wait meets only after loops that retry a compare-and-swap.

use crate::joins;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::waiting::{self, Progress};
use cruller_opt::{Context, edit, loops};

pub fn run(func: &mut Function, kernel: &Kernel, progress: Progress, context: &Context) {
    let flow = Flow::new(func);
    let precedes = precedes_exchange(func, &flow);
    if !precedes[func.entry()] {
        return;
    }
    let spans = match progress {
        Progress::Waits => retrying_loops(func, &flow, kernel, context),
        _ => partings(func, &flow),
    };
    for (before, after) in spans {
        if progress != Progress::Waits && !precedes[after] {
            continue;
        }
        edit::build(func, |b| {
            b.block = before;
            let yes = b.constant(Type::BOOL, 1);
            let lanes = b.inst(Op::SubGroupBallot, Type::I32, &[yes]);
            b.block = after;
            b.inst(Op::SubGroupMeet, Type::VOID, &[lanes]);
            b.func.blocks[after].insts.rotate_right(1);
        });
    }
}

/// The blocks from which a shuffle or a ballot can be reached.
fn precedes_exchange(func: &Function, flow: &Flow) -> SecondaryMap<Block, bool> {
    let is_exchange =
        |&inst: &Value| matches!(func.op(inst), Op::SubGroupShuffle | Op::SubGroupBallot);
    let blocks = flow.cfg.order.iter().copied();
    let mut stack: Vec<_> =
        blocks.filter(|&block| func.blocks[block].insts.iter().any(is_exchange)).collect();
    let mut precedes = SecondaryMap::<Block, bool>::new();
    while let Some(block) = stack.pop() {
        if !std::mem::replace(&mut precedes[block], true) {
            stack.extend(flow.cfg.preds[block].iter().map(|&(pred, _)| pred));
        }
    }
    precedes
}

/// The pairs of blocks of which each runs exactly when the other does, with a choice of ways between them.
fn partings(func: &Function, flow: &Flow) -> Vec<(Block, Block)> {
    let Flow { cfg, dominators, loops } = flow;
    let joins = joins::of(func, cfg);
    let parting = |&after: &Block| {
        let mut above =
            std::iter::successors(dominators.parent(after), |&own| dominators.parent(own));
        let before = above.find(|&own| loops.of(own) == loops.of(after))?;
        let is_straight = matches!(&func.blocks[before].exit, Exit::Jump(edge) if edge.to == after);
        let mut sure = std::iter::successors(joins[before], |&own| joins[own]);
        let is_met = !is_straight && sure.any(|own| own == after);
        // A lane that could come round to the first block again would miss the meeting.
        let repeats = || joins::between(func, cfg, before, after).contains(&before);
        (is_met && !repeats()).then_some((before, after))
    };
    if loops.reducible { cfg.order.iter().filter_map(parting).collect() } else { Vec::new() }
}

/// New blocks before and after each loop that retries a compare-and-swap.
fn retrying_loops(
    func: &mut Function,
    flow: &Flow,
    kernel: &Kernel,
    context: &Context,
) -> Vec<(Block, Block)> {
    let kinds = kernel.arg_kinds();
    let objects = context.objects(&kinds);
    let watching = waiting::watching_functions(context.module, kernel.func);
    let progress = waiting::Loops::new(func, flow, objects, &watching).progress();
    let mut retrying = Vec::new();
    for (index, data) in flow.loops.loops.iter().enumerate() {
        let ways_in = flow.cfg.preds[data.header].iter();
        let ways_in: Vec<_> = ways_in.filter(|pred| !flow.loops.contains(index, pred.0)).collect();
        if let (&[&entry], &[exit], Progress::Retries) =
            (&ways_in[..], &loops::exits(func, flow, index)[..], progress[index])
        {
            retrying.push([entry, exit]);
        }
    }
    // One loop's exit may be the next one's entry. An edge's latest split lies nearest to its source.
    retrying
        .into_iter()
        .map(|edges| edges.map(|edge| edit::split_edge(func, edge)).into())
        .collect()
}
