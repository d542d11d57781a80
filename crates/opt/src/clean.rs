//! Dead-code elimination and control-flow simplification: drops dead code, needless parameters and
//! needless jumps, and renumbers what is left.
//!
//! Needs: nothing.
//! Promises: every block is reachable, and blocks are numbered in reverse postorder.
//! Trap: every value gets a new number, so no table about the function outlives it.

use crate::edit::Copier;
use cruller_ir::cfg::Cfg;
use cruller_ir::*;

pub fn run(func: &mut Function) {
    let cfg = Cfg::new(func);
    let mut same = SecondaryMap::new();
    while merge_params(func, &cfg, &mut same) {}
    func.map_uses(|value| resolve(&same, value));
    drop_dead(func, &cfg);
    skip_empty_blocks(func, &cfg);
    merge_blocks(func);
    compact(func);
}

/// The end of a chain of values that each stand for the next.
pub(crate) fn resolve(same: &SecondaryMap<Value, Option<Value>>, mut value: Value) -> Value {
    while let Some(next) = same[value] {
        value = next;
    }
    value
}

/// Finds parameters that receive only one value besides themselves.
fn merge_params(func: &Function, cfg: &Cfg, same: &mut SecondaryMap<Value, Option<Value>>) -> bool {
    let mut changed = false;
    for &block in &cfg.order[1..] {
        for (index, &param) in func.blocks[block].params.iter().enumerate() {
            if same[param].is_some() {
                continue;
            }
            let passed = cfg.preds[block].iter().map(|&edge| func.edge(edge).args[index]);
            let mut others = passed.map(|arg| resolve(same, arg)).filter(|&arg| arg != param);
            if let Some(first) = others.next()
                && others.all(|arg| arg == first)
            {
                same[param] = Some(first);
                changed = true;
            }
        }
    }
    changed
}

/// Drops the instructions and parameters that no effect, branch or return depends on.
pub fn drop_dead(func: &mut Function, cfg: &Cfg) {
    let mut param_of = SecondaryMap::<Value, Option<(Block, u32)>>::new();
    let mut pending = func.blocks[func.entry()].params.clone();
    for &block in &cfg.order {
        let data = &func.blocks[block];
        (0..).zip(&data.params).for_each(|(index, &param)| param_of[param] = Some((block, index)));
        pending.extend(data.insts.iter().filter(|&&inst| func.op(inst).has_effect()));
        pending.extend(data.exit.operands());
    }
    let mut live = vec![false; func.values.len()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        pending.extend(func.args(value));
        if let Some((block, index)) = param_of[value] {
            let edges = cfg.preds[block].iter().map(|&edge| func.edge(edge));
            pending.extend(edges.map(|edge| edge.args[index as usize]));
        }
    }
    for &block in &cfg.order {
        func.blocks[block].insts.retain(|inst| live[inst.index()]);
        if func.blocks[block].params.iter().all(|param| live[param.index()]) {
            continue;
        }
        let mut params = std::mem::take(&mut func.blocks[block].params);
        for &(pred, edge) in &cfg.preds[block] {
            let mut kept = params.iter().map(|param| live[param.index()]);
            func.edge_mut((pred, edge)).args.retain(|_| kept.next() == Some(true));
        }
        params.retain(|param| live[param.index()]);
        func.blocks[block].params = params;
    }
}

/// Sends edges past blocks that only jump forwards.
fn skip_empty_blocks(func: &mut Function, cfg: &Cfg) {
    for &block in cfg.order.iter().rev() {
        let mut exit = func.blocks[block].take_exit();
        for edge in exit.edges_mut() {
            let target = &func.blocks[edge.to];
            // A latch that merges several edges stays, so that its loop keeps one back edge.
            if let (true, true, Exit::Jump(next)) =
                (target.params.is_empty(), target.insts.is_empty(), &target.exit)
                && (!cfg.retreats(edge.to, next.to) || cfg.preds[edge.to].len() == 1)
            {
                *edge = next.clone();
            }
        }
        if let Exit::Branch(_, [yes, no]) = &exit
            && yes == no
        {
            exit = Exit::Jump(yes.clone());
        }
        func.blocks[block].exit = exit;
    }
}

/// Appends a block to its only predecessor, if that has no other successor.
fn merge_blocks(func: &mut Function) {
    let cfg = Cfg::new(func);
    let mut same = SecondaryMap::new();
    let mut merged_params = false;
    for &block in &cfg.order {
        while let Exit::Jump(edge) = &func.blocks[block].exit
            && cfg.preds[edge.to].len() == 1
        {
            let edge = edge.clone();
            let next = &mut func.blocks[edge.to];
            for (&param, &arg) in next.params.iter().zip(&edge.args) {
                same[param] = Some(arg);
                merged_params = true;
            }
            let exit = next.take_exit();
            let insts = std::mem::take(&mut next.insts);
            let loc = next.exit_loc;
            let data = &mut func.blocks[block];
            data.insts.extend(insts);
            data.exit = exit;
            data.exit_loc = loc;
        }
    }
    if merged_params {
        func.map_uses(|value| resolve(&same, value));
    }
}

fn compact(func: &mut Function) {
    let mut fresh = Function::declare(&func.name, &func.params, &func.results, func.linkage);
    (fresh.inline, fresh.declared) = (func.inline, func.declared);
    Copier::default().import(&mut fresh, func, &Cfg::new(func).order, Loc::default());
    *func = fresh;
}
