//! Finds the dimension along which a kernel's neighbouring work-items are closest in memory. At width 1 they
//! then run in that order, which continues the streams of the item before.

use cruller_ir::cfg::Flow;
use cruller_ir::*;

/// What a factor is taken to be if it is not known, such as the length of a row.
const UNKNOWN_FACTOR: f64 = 256.0;

/// Bytes that are further apart than this are all alike to the caches.
const FARTHEST: f64 = (1 << 24) as f64;

/// How far apart the global accesses of neighbours along `axis` are: the sum of the logarithms.
pub fn distance(func: &Function, flow: &Flow, axis: usize) -> f64 {
    let mut apart = SecondaryMap::<Value, f64>::new();
    let mut sum = 0.0;
    for &block in &flow.cfg.order {
        if let Some(&entry) = flow.cfg.preds[block].first() {
            for (&param, &arg) in func.blocks[block].params.iter().zip(&func.edge(entry).args) {
                apart[param] = apart[arg];
            }
        }
        for &inst in &func.blocks[block].insts {
            let factor =
                |value| func.as_signed(value).map_or(UNKNOWN_FACTOR, |n| n.unsigned_abs() as f64);
            let args = func.args(inst);
            let distance = match (func.op(inst), args) {
                (Op::Query(Query::GlobalId | Query::LocalId, own), _) => {
                    f64::from(usize::from(own) == axis)
                }
                (Op::Binary(BinaryOp::Mul), &[a, b]) => apart[a] * factor(b) + apart[b] * factor(a),
                (Op::Binary(BinaryOp::Shl), &[a, b]) => apart[a] * factor(b).min(32.0).exp2(),
                (Op::PtrAdd(scale), &[base, index]) => apart[base] + apart[index] * scale as f64,
                _ => args.iter().map(|&arg| apart[arg]).fold(0.0, f64::max),
            };
            apart[inst] = distance.min(FARTHEST);
            if matches!(func.op(inst), Op::Load(mem) | Op::Store(mem) if mem.space == Space::Global)
            {
                sum += apart[args[0]].max(1.0).log2();
            }
        }
    }
    sum
}
