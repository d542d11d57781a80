//! Loop-invariant code motion: moves each pure operation out of the loops that do not change it.
//!
//! Needs: nothing. Irreducible cycles are left as they are.
//! Promises: no value changes. The blocks that it adds are left for [`crate::clean`].
//! Trap: what moves out holds a register through the whole loop, so what an instruction gets for
//! nothing stays beside its use.

use crate::edit::forwarder;
use cruller_ir::cfg::{Flow, homes};
use cruller_ir::*;

pub fn run(func: &mut Function) {
    let preheaders = add_preheaders(func);
    let flow = Flow::new(func);
    let mut homes = homes(func, &flow.cfg);
    for &block in &flow.cfg.order {
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let is_invariant = |&index: &usize| {
                let mut defined = func.args(inst).iter().filter_map(|&arg| homes[arg]);
                defined.all(|home| !flow.loops.contains(index, home))
            };
            let around = flow.loops.around(block).filter(|_| is_worth_moving(func, inst));
            let outermost = around.take_while(is_invariant).last();
            let home = outermost.and_then(|index| preheaders[flow.loops.loops[index].header]);
            homes[inst] = Some(home.unwrap_or(block));
            func.blocks[home.unwrap_or(block)].insts.push(inst);
        }
    }
}

/// Gives each loop's header a block that all ways into the loop pass.
fn add_preheaders(func: &mut Function) -> SecondaryMap<Block, Option<Block>> {
    let flow = Flow::new(func);
    let mut preheaders = SecondaryMap::new();
    for (index, data) in flow.loops.loops.iter().enumerate() {
        let preheader = forwarder(func, data.header);
        let ways_in = flow.cfg.preds[data.header].iter();
        for &edge in ways_in.filter(|(pred, _)| !flow.loops.contains(index, *pred)) {
            func.edge_mut(edge).to = preheader;
        }
        preheaders[data.header] = Some(preheader);
    }
    preheaders
}

fn is_worth_moving(func: &Function, inst: Value) -> bool {
    match func.op(inst) {
        // These become part of an access, and of a branch.
        Op::PtrAdd(_) if func.as_const(func.args(inst)[1]).is_some() => false,
        Op::Compare(_) => false,
        op => op.is_pure(),
    }
}
