//! Finds the *quiet* path of a loop whose effects all lie behind branches on its data, such as a search for
//! the largest values. Vectors can then pass over the iterations that do nothing.
//!
//! ```text
//! for (i = 0; i < n; i++)             for (i = 0; i < n; i++) {
//!     if (x[i] > *least)       =>         if i starts a tile: while no lane has x[i] > *least: i += width
//!         insert(x[i]);                   if (x[i] > *least) insert(x[i]);
//!                                     }
//! ```
//!
//! Trap: a lane runs ahead of the effects of the lanes before it. Its result is then thrown away, but its loads
//! must not fault. So whether they happen, and where, may depend on nothing that was loaded.

use cruller_ir::cfg::Flow;
use cruller_ir::*;
use rustc_hash::FxHashSet;

/// The blocks of the quiet path, in reverse postorder. `unchanged` are the header's parameters that are no
/// inductions, with their places.
pub fn path(
    func: &Function,
    flow: &Flow,
    index: usize,
    unchanged: &[(usize, Value)],
) -> Option<Vec<Block>> {
    let data = &flow.loops.loops[index];
    let latch = flow.cfg.preds[data.header][1].0;
    let successors = |block: Block| {
        let edges = func.blocks[block].exit.edges().iter();
        edges.map(|edge| edge.to).filter(|&to| to != data.header && flow.loops.contains(index, to))
    };
    let does_nothing = |block: Block| {
        let mut ops = func.blocks[block].insts.iter().map(|&inst| func.op(inst));
        flow.loops.of(block) == Some(index) && ops.all(|op| op.is_pure() || op.is_load())
    };
    let mut leads_on = FxHashSet::default();
    for &block in data.blocks.iter().rev().filter(|&&block| does_nothing(block)) {
        leads_on.extend(
            (block == latch || successors(block).any(|to| leads_on.contains(&to))).then_some(block),
        );
    }
    let mut quiet = FxHashSet::from_iter(leads_on.get(&data.header).copied());
    for &block in &data.blocks {
        if quiet.contains(&block) {
            quiet.extend(successors(block).filter(|to| leads_on.contains(to)));
        }
    }
    let path: Vec<_> = data.blocks.iter().copied().filter(|block| quiet.contains(block)).collect();
    // Another lane's view of memory would be out of date, and a waiting loop has its own order.
    let watches =
        |&block: &Block| func.blocks[block].insts.iter().any(|&inst| func.op(inst).watches());
    if path.is_empty() || path.len() == data.blocks.len() || data.blocks.iter().any(watches) {
        return None;
    }

    // What may differ once an earlier lane has left the path.
    let mut stale: FxHashSet<Value> = unchanged.iter().map(|&(_, param)| param).collect();
    // Where such lanes come back to it.
    let mut detours = Vec::new();
    let mut same = SecondaryMap::<Value, Option<Value>>::new();
    for &block in &path {
        let own = &func.blocks[block];
        for (at, &param) in own.params.iter().enumerate().filter(|_| block != data.header) {
            let edges = flow.cfg.preds[block].iter().filter(|edge| quiet.contains(&edge.0));
            let mut passed =
                edges.map(|&edge| func.edge(edge).args[at]).map(|arg| same[arg].unwrap_or(arg));
            let first = passed.next()?;
            same[param] = passed.all(|arg| arg == first).then_some(first);
            stale.insert(param);
        }
        for &inst in &own.insts {
            let is_stale = func.args(inst).iter().any(|arg| stale.contains(arg));
            let is_load = func.op(inst).is_load();
            if is_load
                && (is_stale
                    || !detours.iter().all(|&start| must_pass(func, flow, start, block, latch)))
            {
                return None;
            }
            stale.extend((is_stale || is_load).then_some(inst));
        }
        let leaves_path = successors(block).any(|to| !quiet.contains(&to));
        match own.exit.operands().iter().any(|condition| stale.contains(condition)) {
            true => detours.push(block),
            // Such a branch is no rare event of the data.
            false if leaves_path => return None,
            false => {}
        }
    }
    let nexts = &func.blocks[latch].exit.edges()[0].args;
    unchanged.iter().all(|&(at, param)| same[nexts[at]] == Some(param)).then_some(path)
}

/// Whether every way from `start` to the end of the iteration passes `block`.
fn must_pass(func: &Function, flow: &Flow, start: Block, block: Block, latch: Block) -> bool {
    let mut seen = FxHashSet::from_iter([start, block]);
    let mut pending = vec![start];
    while let Some(at) = pending.pop() {
        if at == latch {
            return false;
        }
        let onwards =
            func.blocks[at].exit.edges().iter().filter(|edge| !flow.cfg.retreats(at, edge.to));
        pending.extend(onwards.map(|edge| edge.to).filter(|&to| seen.insert(to)));
    }
    true
}
