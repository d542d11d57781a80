//! If-conversion: replaces branches around a few pure operations by selects, and joins the branches
//! that `&&` and `||` make.
//!
//! Needs: nothing.
//! Promises: loads and effects stay behind their branches. Emptied blocks are left for [`crate::clean`].
//! Trap: a division cannot trap in this IR, but is too slow to run for nothing.

use crate::clean::resolve;
use crate::edit::build;
use cruller_ir::cfg::Cfg;
use cruller_ir::*;

/// The most operations that run although their branch was not taken.
const MOST_WASTED: usize = 10;

pub fn run(func: &mut Function) {
    let cfg = Cfg::new(func);
    let mut preds = SecondaryMap::<Block, usize>::new();
    cfg.order.iter().for_each(|&block| preds[block] = cfg.preds[block].len());
    let mut same = SecondaryMap::<Value, Option<Value>>::new();
    build(func, |b| {
        for &block in cfg.order.iter().rev() {
            b.block = block;
            b.loc = b.func.blocks[block].exit_loc;
            while absorb_side(b, &mut preds)
                || join_edges(b, &mut preds)
                || absorb_next(b, &preds, &mut same)
            {}
        }
    });
    func.map_uses(|value| resolve(&same, value));
}

fn is_cheap(func: &Function, block: Block) -> bool {
    use BinaryOp::*;
    let slow =
        |op| matches!(op, Op::Binary(SDiv | UDiv | SRem | URem | FDiv) | Op::Unary(UnaryOp::Sqrt));
    let data = &func.blocks[block];
    data.params.is_empty()
        && data.insts.len() <= MOST_WASTED
        && data.insts.iter().all(|&inst| func.op(inst).is_pure() && !slow(func.op(inst)))
}

/// The edge that acts as `yes` under `condition` and as `no` otherwise. Both have one target.
fn blend(b: &mut Builder, condition: Value, yes: &Edge, no: &Edge) -> Edge {
    let args = yes
        .args
        .iter()
        .zip(&no.args)
        .map(|(&x, &y)| if x == y { x } else { b.select(condition, x, y) });
    Edge { to: yes.to, args: args.collect() }
}

/// Takes in a cheap successor that leads to where the other edge leads.
///
/// ```text
///     branch c, near, far                  ..near's operations..
/// near:                           =>       branch c and d, onwards, far(select c, y, x)
///     branch d, onwards, far(y)
/// ```
///
/// Here `far(x)` was the first edge to `far`. If `near` ends in a jump, the block is left with two edges
/// to one place, or with the other half of a diamond, which the next steps take in.
fn absorb_side(b: &mut Builder, preds: &mut SecondaryMap<Block, usize>) -> bool {
    let Exit::Branch(condition, edges) = b.func.blocks[b.block].exit.clone() else { return false };
    let absorbable = |func: &Function, block| preds[block] == 1 && is_cheap(func, block);
    let Some(side) = (0..2).find(|&side| {
        let near = edges[side].to;
        let far = edges[1 - side].to;
        let meets = |target| b.func.blocks[near].exit.edges().iter().any(|edge| edge.to == target);
        let diamond = matches!((&b.func.blocks[near].exit, &b.func.blocks[far].exit), (Exit::Jump(x), Exit::Jump(y)) if x.to == y.to);
        absorbable(&b.func, near) && (meets(far) || diamond && absorbable(&b.func, far))
    }) else {
        return false;
    };
    let near = &mut b.func.blocks[edges[side].to];
    let insts = std::mem::take(&mut near.insts);
    let exit = near.take_exit();
    b.func.blocks[b.block].insts.extend(insts);
    let far = &edges[1 - side];
    let entered = if side == 0 { condition } else { b.not(condition) };
    let exit = match exit {
        Exit::Branch(second, next) => {
            // Which of its edges leads to `far`.
            let shared = usize::from(next[0].to != far.to);
            let onwards = if shared == 1 { second } else { b.not(second) };
            preds[far.to] -= 1;
            Exit::Branch(
                b.binary(BinaryOp::And, entered, onwards),
                [next[1 - shared].clone(), blend(b, entered, &next[shared], far)],
            )
        }
        other => Exit::Branch(entered, [other.edges()[0].clone(), far.clone()]),
    };
    b.exit(exit);
    true
}

/// Makes a jump of a branch whose edges have one target.
fn join_edges(b: &mut Builder, preds: &mut SecondaryMap<Block, usize>) -> bool {
    let Exit::Branch(condition, [yes, no]) = b.func.blocks[b.block].exit.clone() else {
        return false;
    };
    if yes.to != no.to {
        return false;
    }
    preds[yes.to] -= 1;
    let edge = blend(b, condition, &yes, &no);
    b.exit(Exit::Jump(edge));
    true
}

/// Takes in the block jumped to, if nothing else leads there.
fn absorb_next(
    b: &mut Builder,
    preds: &SecondaryMap<Block, usize>,
    same: &mut SecondaryMap<Value, Option<Value>>,
) -> bool {
    let Exit::Jump(edge) = b.func.blocks[b.block].exit.clone() else { return false };
    // Long blocks are left to `clean`, which merges a chain of them in linear time.
    if preds[edge.to] != 1
        || edge.to == b.block
        || b.func.blocks[edge.to].insts.len() > 4 * MOST_WASTED
    {
        return false;
    }
    let next = &mut b.func.blocks[edge.to];
    next.params.iter().zip(&edge.args).for_each(|(&param, &arg)| same[param] = Some(arg));
    let insts = std::mem::take(&mut next.insts);
    let exit = next.take_exit();
    b.loc = next.exit_loc;
    b.func.blocks[b.block].insts.extend(insts);
    b.exit(exit);
    true
}
