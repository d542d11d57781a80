//! Recognises reductions of integers. Their order does not matter, so each lane can keep its own.

use cruller_ir::cfg::Flow;
use cruller_ir::*;
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub combine: BinaryOp,
    pub identity: u64,
}

/// The reduction that a header's parameter is, if the loop does nothing with it but combine it with other
/// values in one way, perhaps under conditions, to give `next`.
pub fn find(
    func: &Function,
    flow: &Flow,
    index: usize,
    param: Value,
    next: Value,
) -> Option<Reduction> {
    let ty = func.ty(param);
    let data = &flow.loops.loops[index];
    let params = |block: Block| &func.blocks[block].params;
    // The values that hold the running total. An inner loop's header takes its turn before its latch.
    let mut totals = FxHashSet::from_iter([param]);
    let mut combine = None;
    for &block in &data.blocks {
        for &inst in &func.blocks[block].insts {
            let mut holds = func.args(inst).iter().map(|arg| totals.contains(arg));
            let op = match (func.op(inst), [holds.next(), holds.next(), holds.next()]) {
                _ if !func.args(inst).iter().any(|arg| totals.contains(arg)) => continue,
                (Op::Select, [Some(false), Some(true), Some(true)]) => combine,
                (Op::Binary(BinaryOp::Sub), [Some(true), Some(false), _]) => Some(BinaryOp::Add),
                (Op::Binary(op), [left, right, _]) if left != right && op.commutes() => Some(op),
                _ => return None,
            };
            if combine.is_some_and(|earlier| Some(earlier) != op) {
                return None;
            }
            combine = op;
            totals.insert(inst);
        }
        for edge in func.blocks[block]
            .exit
            .edges()
            .iter()
            .filter(|edge| flow.loops.contains(index, edge.to))
        {
            let passed = params(edge.to).iter().zip(&edge.args);
            let reached: Vec<_> =
                passed.filter(|(_, arg)| totals.contains(arg)).map(|(&to, _)| to).collect();
            let goes_elsewhere = |to: &Value| edge.to == data.header && *to != param;
            let comes_late = |to: &Value| flow.cfg.retreats(block, edge.to) && !totals.contains(to);
            if reached.iter().any(|to| goes_elsewhere(to) || comes_late(to)) {
                return None;
            }
            totals.extend(reached);
        }
    }
    // A total that is replaced on some path is no reduction.
    let is_always_total = data.blocks[1..].iter().all(|&block| {
        let received =
            |at: usize| flow.cfg.preds[block].iter().map(move |&edge| func.edge(edge).args[at]);
        let mut own = params(block).iter().enumerate().filter(|(_, param)| totals.contains(param));
        own.all(|(at, _)| received(at).all(|arg| totals.contains(&arg)))
    });
    let combine = combine.filter(|_| is_always_total && totals.contains(&next) && ty.is_int())?;
    let mut combiners = AtomicOp::ALL.iter().filter_map(|op| op.combiner(ty));
    combiners
        .find(|known| known.0 == combine)
        .map(|(combine, identity)| Reduction { combine, identity })
}
