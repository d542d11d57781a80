//! Finds the places where a function is cut.

use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use rustc_hash::FxHashSet;

/// A barrier, between the block that ends with it and the block that follows.
pub struct Cut {
    pub before: Block,
    pub after: Block,
    /// The values that are needed after it.
    pub live: Vec<Value>,
}

/// Ends a block at each barrier, and moves all code out of the entry block.
pub fn isolate(func: &mut Function) -> Vec<Cut> {
    let mut cuts = Vec::new();
    if !func.insts().any(|inst| func.op(inst) == Op::Barrier) {
        return cuts;
    }
    let continue_in_new = |func: &mut Function, block: Block| {
        let next = func.add_block();
        func.blocks[next].exit =
            std::mem::replace(&mut func.blocks[block].exit, Exit::Jump(Edge::new(next, &[])));
        func.blocks[next].exit_loc = func.blocks[block].exit_loc;
        next
    };
    for mut block in Cfg::new(func).order {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        if block == func.entry() {
            block = continue_in_new(func, block);
        }
        for inst in insts {
            if func.op(inst) == Op::Barrier {
                let after = continue_in_new(func, block);
                func.blocks[block].exit_loc = func.values[inst].loc;
                cuts.push(Cut { before: block, after, live: Vec::new() });
                block = after;
            } else {
                func.blocks[block].insts.push(inst);
            }
        }
    }
    cuts
}

/// In reverse postorder, the blocks that `start` leads to without passing the end of one that `stops`.
pub fn reach(func: &Function, start: Block, stops: impl Fn(Block) -> bool) -> Vec<Block> {
    let mut seen = FxHashSet::from_iter([start]);
    let mut postorder = Vec::new();
    let mut stack = vec![(start, 0)];
    while let Some((block, next)) = stack.last_mut() {
        let edge =
            func.blocks[*block].exit.edges().iter().rev().nth(*next).filter(|_| !stops(*block));
        *next += 1;
        match edge {
            Some(edge) => stack.extend(seen.insert(edge.to).then_some((edge.to, 0))),
            None => postorder.extend(stack.pop().map(|(block, _)| block)),
        }
    }
    postorder.reverse();
    postorder
}

/// Whether the regions after the cuts together have no more than `budget` operations.
pub fn regions_fit(func: &Function, cuts: &[Cut], budget: usize) -> bool {
    let ends: FxHashSet<Block> = cuts.iter().map(|cut| cut.before).collect();
    let mut blocks =
        cuts.iter().flat_map(|cut| reach(func, cut.after, |block| ends.contains(&block)));
    blocks
        .try_fold(budget, |left, block| left.checked_sub(func.blocks[block].insts.len() + 1))
        .is_some()
}
