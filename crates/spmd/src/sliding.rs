//! Gives a sliding window's loop a counter of its own, so that the lanes leave it together.
//!
//! ```text
//! for (i = x - r; i <= x + r; i++)     =>     for (i = x - r, left = count; left != 0; i++, left--)
//! ```
//!
//! Both ends move with the id, so the count is nearly always one for all lanes. That can be
//! [guessed](crate::speculate) before the loop, whereas `i <= x + r` is known only within it.
//!
//! Trap: the count must be exact. With a step of 1 and no extension, it is for every loop that ends.

use crate::item::{self, Item};
use crate::layout::Layout;
use crate::shape::{Among, Shapes};
use crate::speculate::{Likely, is_clipped_by_edge};
use cruller_ir::*;
use cruller_opt::edit::build;
use cruller_opt::induction::{Counted, counted_loops};
use cruller_opt::invariants::Invariants;

pub fn run(func: &mut Function, item: &Item, layout: &Layout) {
    let flow = item::canonicalise(func);
    let is_exact = |counted: &Counted| counted.step.abs() == 1 && counted.extension.is_none();
    let loops = counted_loops(func, &flow).into_iter().zip(&flow.loops.loops);
    let exact: Vec<_> =
        loops.filter_map(|(counted, data)| Some((counted.filter(is_exact)?, data))).collect();
    if exact.is_empty() {
        return;
    }
    let shapes = Shapes::new(func, &flow, item.seeds(layout, Among::Lanes));
    let likely = Likely::new(func, &flow, &shapes, layout.width);
    for (counted, data) in exact {
        let [start, bound] = [counted.start, counted.bound].map(|end| likely.step(&shapes, end));
        if is_clipped_by_edge(func, &shapes, counted.start)
            || start != bound
            || start.is_none_or(|step| step == 0)
            || func.ty(counted.start) != Type::I32
        {
            continue;
        }
        let &[entry, latch] = &flow.cfg.preds[data.header][..] else { continue };
        let mut invariants = Invariants::new(func, &data.blocks);
        build(func, |b| {
            b.block = entry.0;
            let count = counted.before_loop(b, &mut invariants).trips_from(b, counted.start);
            let count = b.resize(count, Type::I32, false);
            b.func.edge_mut(entry).args.push(count);
            let left = b.func.add_param(data.header, Type::I32);
            b.block = latch.0;
            let fewer = b.binary_const(BinaryOp::Sub, left, 1);
            b.func.edge_mut(latch).args.push(fewer);

            let (block, leaving) = counted.exit;
            b.block = block;
            let zero = b.constant(Type::I32, 0);
            let test = match leaving {
                0 => b.compare(CompareOp::Eq, left, zero),
                _ => b.compare(CompareOp::Ne, left, zero),
            };
            if let Exit::Branch(condition, _) = &mut b.func.blocks[block].exit {
                *condition = test;
            }
        });
    }
}
