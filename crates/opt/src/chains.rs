//! Leaves a sum of sparse products uncontracted.
//!
//! In `sum += values[k] * x[columns[k]]` each iteration waits for the one before. An addition is ready in
//! half the time of a fused multiply-add, and with a load that depends on another there is always room for
//! the separate multiplication.
//!
//! Needs: variables are promoted, and `Mad` is not yet settled.
//! Trap: this changes bits, as the language allows. So it sees only one function as it was written, before
//! facts or inlining make the tiers differ.

use crate::edit::rewrite;
use cruller_ir::cfg::Flow;
use cruller_ir::*;

pub fn run(func: &mut Function) {
    let accumulates = |inst| func.op(inst) == Op::Mad && func.op(func.args(inst)[2]) == Op::Param;
    if !func.insts().any(accumulates) {
        return;
    }
    let Flow { cfg, loops, .. } = Flow::new(func);
    let homes = cfg::homes(func, &cfg);
    // The longest chain of loads behind each value, within its own block.
    let mut loads = SecondaryMap::<Value, u8>::new();
    let mut is_sparse = SecondaryMap::<Value, bool>::new();
    for &block in &cfg.order {
        for &inst in &func.blocks[block].insts {
            let near = func.args(inst).iter().filter(|&&arg| homes[arg] == Some(block));
            let behind = near.map(|&arg| loads[arg]).max().unwrap_or(0);
            let is_far = matches!(func.op(inst), Op::Load(mem) if mem.space != Space::Private);
            loads[inst] = behind.saturating_add(is_far.into());
            let is_carried = || homes[func.args(inst)[2]].and_then(|home| loops.headed_by(home));
            is_sparse[inst] = behind > 1 && accumulates(inst) && is_carried().is_some();
        }
    }
    rewrite(func, |b, inst| {
        let (&[x, y, sum], true) = (b.func.args(inst), is_sparse[inst]) else { return None };
        let product = b.binary(BinaryOp::FMul, x, y);
        Some(b.binary(BinaryOp::FAdd, product, sum))
    });
}
