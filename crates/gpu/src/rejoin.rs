//! Reconvergence: makes the threads of a warp meet again after they have parted ways.
//!
//! A shuffle or a ballot takes the threads that happen to be together, and from Volta on nothing but a
//! meeting promises that those are all that the program means.
//!
//! Needs: the kernel's function, optimised.
//! Promises: the lanes that enter a branch or a loop together leave it together, if a shuffle or ballot may follow.
//! Trap: after a lock, the thread that holds it must not wait for those that want it. So a kernel that may
//! wait meets only after loops that retry a compare-and-swap, and at the last moment before a shuffle or ballot.

use crate::joins;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::waiting::{self, Progress};
use cruller_opt::{Context, edit, loops};
use std::iter::successors;

pub fn run(func: &mut Function, kernel: &Kernel, progress: Progress, context: &Context) {
    let flow = Flow::new(func);
    let precedes = precedes_exchange(func, &flow);
    if !precedes[func.entry()] {
        return;
    }
    let meetings = if progress == Progress::Waits {
        let mut meetings = last_moments(func, &flow);
        meetings.extend(retrying_loops(func, &flow, kernel, context));
        meetings
    } else {
        partings(func, &flow).into_iter().filter(|meeting| precedes[meeting.after]).collect()
    };
    for Meeting { before, after, place } in meetings {
        edit::build(func, |b| {
            b.block = before;
            let yes = b.constant(Type::BOOL, 1);
            let lanes = b.inst(Op::SubGroupBallot, Type::I32, &[yes]);
            b.block = after;
            b.inst(Op::SubGroupMeet, Type::VOID, &[lanes]);
            b.func.blocks[after].insts[place..].rotate_right(1);
        });
    }
}

/// The lanes that leave `before` together meet in `after`, ahead of the instruction at `place`.
struct Meeting {
    before: Block,
    after: Block,
    place: usize,
}

fn is_exchange(op: Op) -> bool {
    matches!(op, Op::SubGroupShuffle | Op::SubGroupBallot)
}

/// The blocks from which a shuffle or a ballot can be reached.
fn precedes_exchange(func: &Function, flow: &Flow) -> SecondaryMap<Block, bool> {
    let is_exchange = |&inst: &Value| is_exchange(func.op(inst));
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

/// The blocks above `after` that run exactly when it does, nearest first.
fn equivalents(
    func: &Function,
    Flow { cfg, dominators, loops }: &Flow,
    joins: &SecondaryMap<Block, Option<Block>>,
    after: Block,
) -> impl Iterator<Item = Block> {
    let is_met = move |&before: &Block| {
        let mut sure = successors(joins[before], |&own| joins[own]);
        // A lane that could come round to the first block again would miss the meeting.
        let repeats = || joins::between(func, cfg, before, after).contains(&before);
        loops.reducible && sure.any(|own| own == after) && !repeats()
    };
    successors(dominators.parent(after), |&own| dominators.parent(own))
        .filter(move |&own| loops.of(own) == loops.of(after))
        .take_while(is_met)
}

/// A meeting wherever a choice of ways ends.
fn partings(func: &Function, flow: &Flow) -> Vec<Meeting> {
    let joins = joins::of(func, &flow.cfg);
    let parting = |&after: &Block| {
        let before = equivalents(func, flow, &joins, after).next()?;
        let is_straight = matches!(&func.blocks[before].exit, Exit::Jump(edge) if edge.to == after);
        (!is_straight).then_some(Meeting { before, after, place: 0 })
    };
    flow.cfg.order.iter().filter_map(parting).collect()
}

/// A meeting just before each block's first exchange, and before a choice of ways that has one and releases nothing.
fn last_moments(func: &Function, flow: &Flow) -> Vec<Meeting> {
    let joins = joins::of(func, &flow.cfg);
    let ops = |block: Block| func.blocks[block].insts.iter().map(|&inst| func.op(inst));
    let moment = |&after: &Block| {
        let place = ops(after).position(is_exchange).or_else(|| {
            let ways = joins::between(func, &flow.cfg, after, joins[after]?);
            let mut inside = ways.into_iter().flat_map(ops);
            let only_exchanges = inside.clone().any(is_exchange) && !inside.any(may_release);
            only_exchanges.then(|| ops(after).count())
        })?;
        let before = equivalents(func, flow, &joins, after).last()?;
        Some(Meeting { before, after, place })
    };
    flow.cfg.order.iter().filter_map(moment).collect()
}

/// Whether another lane could be waiting for this.
fn may_release(op: Op) -> bool {
    matches!(op, Op::Store(_) | Op::Atomic(..) | Op::Call(_))
}

/// New blocks before and after each loop that retries a compare-and-swap.
fn retrying_loops(
    func: &mut Function,
    flow: &Flow,
    kernel: &Kernel,
    context: &Context,
) -> Vec<Meeting> {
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
        .map(|edges| edges.map(|edge| edit::split_edge(func, edge)))
        .map(|[before, after]| Meeting { before, after, place: 0 })
        .collect()
}
