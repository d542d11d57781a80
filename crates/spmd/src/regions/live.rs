//! Liveness: finds the values that cross each barrier, and how each is best kept.

use super::barriers::Cut;
use crate::shape::Shapes;
use cruller_ir::cfg::{Cfg, Flow};
use cruller_ir::*;

/// The most operations that are repeated to spare saving a value.
const RECOMPUTE_LIMIT: u32 = 24;

/// How a value gets across a barrier, from the cheapest way on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Keep {
    /// Rematerialisation, from arguments, ids and what the group keeps.
    Recompute,
    PerGroup,
    /// Its first lane, given this step between lanes.
    PerRow(i64),
    PerItem,
}

/// The shapes that decide what is kept, if the flow is reducible.
pub struct KnownShapes {
    pub among_group: Shapes,
    /// None at width 1, where a row is an item.
    pub among_lanes: Option<Shapes>,
}

/// How each value would be kept. The function's parameters, constants and addresses need nothing.
pub fn choose_keeps(
    func: &Function,
    flow: &Flow,
    shapes: Option<&KnownShapes>,
) -> SecondaryMap<Value, Option<Keep>> {
    let mut keeps = SecondaryMap::<Value, Option<Keep>>::new();
    let mut costs = SecondaryMap::<Value, u32>::new();
    for data in flow.cfg.order[1..].iter().map(|&block| &func.blocks[block]) {
        for &value in data.params.iter().chain(&data.insts) {
            let Inst { op, ref args, .. } = func.values[value];
            let own_cost = match op {
                Op::Env(_) => 0,
                Op::Binary(BinaryOp::FDiv) | Op::Unary(UnaryOp::Sqrt) => RECOMPUTE_LIMIT / 2,
                _ => 1,
            };
            let cost = own_cost + args.iter().map(|&arg| costs[arg]).sum::<u32>();
            let is_at_hand =
                |&arg: &Value| matches!(keeps[arg], None | Some(Keep::Recompute | Keep::PerGroup));
            keeps[value] =
                Some(if op.is_pure() && args.iter().all(is_at_hand) && cost <= RECOMPUTE_LIMIT {
                    costs[value] = cost;
                    Keep::Recompute
                } else if shapes.is_some_and(|shapes| shapes.among_group.of(value).is_uniform()) {
                    Keep::PerGroup
                } else {
                    let step =
                        shapes.and_then(|shapes| shapes.among_lanes.as_ref()?.of(value).step());
                    step.map_or(Keep::PerItem, Keep::PerRow)
                });
        }
    }
    keeps
}

/// The uses of values outside the blocks that define them, sorted.
pub fn distant_uses(
    func: &Function,
    cfg: &Cfg,
    homes: &SecondaryMap<Value, Option<Block>>,
) -> Vec<(Value, Block)> {
    let mut uses = Vec::new();
    for &block in &cfg.order {
        let data = &func.blocks[block];
        let used =
            data.insts.iter().flat_map(|&inst| func.args(inst)).copied().chain(data.exit.uses());
        uses.extend(used.filter(|&value| homes[value] != Some(block)).map(|value| (value, block)));
    }
    uses.sort_unstable();
    uses
}

/// Lists the values that are live across each cut, and those that recomputing them needs. It gives
/// up, and says so, past `budget` of them.
pub fn find(
    func: &Function,
    flow: &Flow,
    cuts: &mut [Cut],
    keeps: &SecondaryMap<Value, Option<Keep>>,
    budget: usize,
) -> bool {
    let homes = cfg::homes(func, &flow.cfg);
    let mut cut_before = SecondaryMap::<Block, Option<usize>>::new();
    cuts.iter().enumerate().for_each(|(index, cut)| cut_before[cut.after] = Some(index));
    let uses = distant_uses(func, &flow.cfg, &homes);
    let mut live_in = SecondaryMap::<Block, Option<Value>>::new();
    let mut found = 0;
    // From each use back to the definition. The uses are sorted, so one mark for each block will do.
    for (value, block) in uses.into_iter().filter(|&(value, _)| keeps[value].is_some()) {
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if homes[value] != Some(block) && live_in[block].replace(value) != Some(value) {
                if let Some(index) = cut_before[block] {
                    cuts[index].live.push(value);
                    found += 1;
                }
                pending.extend(flow.cfg.preds[block].iter().map(|pred| pred.0));
            }
        }
        if found > budget {
            return false;
        }
    }
    for cut in &mut *cuts {
        let mut pending = cut.live.clone();
        while let Some(value) = pending.pop() {
            match keeps[value] {
                Some(Keep::Recompute) => pending.extend(func.args(value)),
                Some(Keep::PerGroup) => cut.live.push(value),
                _ => {}
            }
        }
        cut.live.sort_unstable();
        cut.live.dedup();
    }
    true
}
