//! Loop canonicalisation, with loop-closed SSA form (LCSSA): the form that unrolling and vectorising need.
//!
//! Needs: nothing. Irreducible cycles are left as they are.
//! Promises: see [`canonicalise`].
//! Trap: [`crate::clean`] undoes it, so a pass calls it just before it relies on it.

use crate::edit::{Storage, Variable, build, demote, forwarder, split_edge};
use crate::{clean, promote};
use cruller_ir::cfg::{Flow, homes};
use cruller_ir::*;

/// The edges that leave a loop.
pub fn exits(func: &Function, flow: &Flow, index: usize) -> Vec<EdgeId> {
    let edges = flow.loops.loops[index].blocks.iter().flat_map(|&block| {
        func.blocks[block]
            .exit
            .edges()
            .iter()
            .enumerate()
            .map(move |(edge, data)| ((block, edge), data.to))
    });
    edges.filter(|&(_, to)| !flow.loops.contains(index, to)).map(|(source, _)| source).collect()
}

/// Gives each loop one entering edge and one back edge, in that order and both jumps. Each edge
/// that leaves a loop gets a block of its own, and a value leaves only as its parameter.
pub fn canonicalise(func: &mut Function) -> Flow {
    let flow = Flow::new(func);
    if flow.loops.loops.is_empty() {
        return flow;
    }
    for header in flow.loops.loops.iter().map(|data| data.header) {
        let entry = forwarder(func, header);
        let latch = forwarder(func, header);
        for &(pred, edge) in &flow.cfg.preds[header] {
            let inside = flow.dominators.dominates(header, pred);
            func.edge_mut((pred, edge)).to = if inside { latch } else { entry };
        }
    }
    let flow = Flow::new(func);
    let mut leaving: Vec<_> =
        (0..flow.loops.loops.len()).flat_map(|index| exits(func, &flow, index)).collect();
    leaving.sort_unstable();
    leaving.dedup();
    for source in leaving {
        split_edge(func, source);
    }
    let flow = Flow::new(func);
    close(func, &flow);
    flow
}

/// Passes each value that is used outside its loop through a parameter of every exit on the way.
fn close(func: &mut Function, flow: &Flow) {
    let homes = homes(func, &flow.cfg);
    let escapes = |value, block| {
        let around = homes[value].and_then(|home| flow.loops.of(home));
        around.is_some_and(|index| !flow.loops.contains(index, block))
    };
    let mut escaping = Vec::new();
    for &block in &flow.cfg.order {
        let data = &func.blocks[block];
        let uses =
            data.insts.iter().flat_map(|&inst| func.args(inst)).copied().chain(data.exit.uses());
        escaping.extend(uses.filter(|&value| escapes(value, block)));
    }
    escaping.sort_unstable();
    escaping.dedup();
    let mut variables = SecondaryMap::new();
    for &value in &escaping {
        variables[value] = Some(Variable::like(func, value));
    }
    demote(func, &flow.cfg.order, &variables, escapes);
    let exits: Vec<_> = (0..flow.loops.loops.len()).map(|index| exits(func, flow, index)).collect();
    build(func, |b| {
        for value in escaping {
            let (Some(home), Some(variable)) = (homes[value], variables[value]) else { continue };
            let mut crossed: Vec<_> =
                flow.loops.around(home).flat_map(|index| &exits[index]).copied().collect();
            crossed.sort_unstable();
            crossed.dedup();
            for (from, edge) in
                crossed.into_iter().filter(|source| flow.dominators.dominates(home, source.0))
            {
                b.block = from;
                let passed = variable.get(b);
                let edge = &mut b.func.blocks[from].exit.edges_mut()[edge];
                edge.args.push(passed);
                b.block = edge.to;
                let param = b.func.add_param(b.block, b.ty(value));
                variable.set(b, param);
                b.func.blocks[b.block].insts.rotate_right(1);
            }
        }
    });
    promote::run(func);
    clean::drop_dead(func, &flow.cfg);
}
