//! Post-dominators: where all the ways from a block meet again.
//!
//! This is the iterative algorithm of Cooper, Harvey and Kennedy, on the reversed graph.

use cruller_ir::cfg::Cfg;
use cruller_ir::{Block, Function, SecondaryMap};

/// Each block's immediate post-dominator. It has none if its ways meet only in returning.
pub fn of(func: &Function, cfg: &Cfg) -> SecondaryMap<Block, Option<Block>> {
    let order = backwards(func, cfg);
    // The number 0 is a common exit, and the others are places in `order` from 1 on.
    let mut numbers = SecondaryMap::<Block, Option<usize>>::new();
    order.iter().zip(1..).for_each(|(&block, number)| numbers[block] = Some(number));
    let mut parents = vec![None; order.len() + 1];
    parents[0] = Some(0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (&block, number) in order.iter().zip(1..) {
            let meet = |mut a: usize, mut b: usize| {
                while a != b {
                    let later = if a > b { &mut a } else { &mut b };
                    *later = parents[*later].unwrap_or(0);
                }
                a
            };
            let next = func.blocks[block].exit.edges().iter().filter_map(|edge| numbers[edge.to]);
            let parent =
                Some(next.filter(|&next| parents[next].is_some()).reduce(meet).unwrap_or(0));
            has_changed |= std::mem::replace(&mut parents[number], parent) != parent;
        }
    }
    let mut joins = SecondaryMap::new();
    for (&block, parent) in order.iter().zip(&parents[1..]) {
        joins[block] = parent.and_then(|parent| parent.checked_sub(1)).map(|place| order[place]);
    }
    joins
}

/// The blocks that can return, in reverse postorder from the returns.
fn backwards(func: &Function, cfg: &Cfg) -> Vec<Block> {
    let returns = cfg.order.iter().filter(|&&block| func.blocks[block].exit.edges().is_empty());
    let mut stack: Vec<_> = returns.map(|&block| (block, false)).collect();
    let mut is_seen = SecondaryMap::<Block, bool>::new();
    let mut order = Vec::new();
    while let Some((block, is_leaving)) = stack.pop() {
        if is_leaving {
            order.push(block);
        } else if !std::mem::replace(&mut is_seen[block], true) {
            stack.push((block, true));
            stack.extend(cfg.preds[block].iter().map(|&(pred, _)| (pred, false)));
        }
    }
    order.reverse();
    order
}

/// The blocks that the ways from `block` pass before they reach `join`, in the order of `cfg`.
pub fn between(func: &Function, cfg: &Cfg, block: Block, join: Block) -> Vec<Block> {
    let mut is_found = SecondaryMap::<Block, bool>::new();
    let mut found = Vec::new();
    let mut stack = vec![block];
    while let Some(from) = stack.pop() {
        for &cruller_ir::Edge { to, .. } in func.blocks[from].exit.edges() {
            if to != join && !std::mem::replace(&mut is_found[to], true) {
                found.push(to);
                stack.push(to);
            }
        }
    }
    found.sort_by_key(|&block| cfg.position(block));
    found
}
