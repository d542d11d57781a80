//! Divergence analysis with strides: finds how each value differs between the work-items that run side
//! by side.
//!
//! Items form a tile: consecutive lanes in each of a few rows. A shape holds among the lanes that are
//! active where the value is defined. Shapes pass from operands to results, and from a branch that parts
//! the lanes to the parameters where they meet again, until nothing changes:
//!
//! ```text
//! b0(v0: ptr, v1: i64):                       v0 and v1 are uniform
//!     v2: i64 = global_id.0                   step 1
//!     v3: ptr = ptr_add.4 v0, v2              step 4
//!     v4: i32 = load.global.4 v3              varying
//!     v5: bool = slt v4, 0:i32                varying, so the branch is divergent
//!     branch v5, b1(), b2(v1)
//! b1():                                       partial: only some lanes come here
//!     v6: i64 = add v1, 1:i64                 uniform among those
//!     jump b2(v6)
//! b2(v7: i64):                                mixes, so v7 varies although both arguments are uniform
//! ```
//!
//! Needs: reducible flow, canonical loops and one return.
//! Promises: a step holds in the wrapping arithmetic of the value's type.
//! Traps: a value that is uniform inside a divergent loop varies after it. A narrow integer can wrap
//! between lanes, so its extension has a stride only if the lanes are aligned, or if it is a
//! [`CastOp::Index`].

mod seeds;
mod stride;

pub use seeds::{Among, Seeds, Shape};

use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::loops::exits;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use stride::Stride;

/// The shapes of a function's values, and what divergence does to its blocks.
#[derive(Debug)]
pub struct Shapes {
    values: SecondaryMap<Value, Option<Shape>>,
    /// Blocks that lanes may enter by different edges, or at different times.
    pub mixes: SecondaryMap<Block, bool>,
    /// The blocks that only some lanes of a divergent branch or loop reach, each with that
    /// branch's block or that loop's header.
    pub partial: Vec<(Block, Block)>,
    pub divergent_branch: SecondaryMap<Block, bool>,
    /// Loops that lanes may leave at different times.
    pub divergent_loop: Vec<bool>,
}

impl Shapes {
    pub fn new(func: &Function, flow: &Flow, seeds: Seeds) -> Shapes {
        Shapes::assuming(func, flow, seeds, &FxHashMap::default())
    }

    /// `assumed` are shapes that the caller has checked at run time.
    pub fn assuming(
        func: &Function,
        flow: &Flow,
        seeds: Seeds,
        assumed: &FxHashMap<Value, Shape>,
    ) -> Shapes {
        let mut shapes = Shapes::of_leaves(func, seeds);
        shapes.divergent_loop = vec![false; flow.loops.loops.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &flow.cfg.order {
                let data = &func.blocks[block];
                for (index, &param) in
                    data.params.iter().enumerate().filter(|_| block != func.entry())
                {
                    let edges = flow.cfg.preds[block].iter().map(|&edge| func.edge(edge));
                    // A back edge has no shape yet on the first round, and is hoped to agree.
                    let passed = edges.filter_map(|edge| shapes.values[edge.args[index]]);
                    let mixed =
                        shapes.mixes[block].then_some(Shape::VARYING.by_row(seeds.has_rows()));
                    let old = shapes.values[param];
                    shapes.values[param] = passed.chain(mixed).chain(old).reduce(Shape::join);
                    changed |= old.is_some() && old != shapes.values[param];
                }
                for &inst in &data.insts {
                    let shape = assumed
                        .get(&inst)
                        .copied()
                        .unwrap_or_else(|| shapes.infer(func, inst, seeds));
                    changed |= shapes.values[inst].replace(shape) != Some(shape);
                }
                if let Exit::Branch(condition, edges) = &data.exit
                    && !shapes.of(*condition).is_uniform()
                    && !std::mem::replace(&mut shapes.divergent_branch[block], true)
                {
                    shapes.spread(
                        func,
                        flow,
                        block,
                        flow.loops.of(block),
                        edges.iter().map(|edge| edge.to).collect(),
                    );
                    changed = true;
                }
            }
        }
        shapes
    }

    /// Only the shapes of the function's parameters and constants and addresses.
    pub fn of_leaves(func: &Function, seeds: Seeds) -> Shapes {
        let mut values = SecondaryMap::new();
        for (value, inst) in &func.values {
            values[value] = match inst.op {
                Op::Const(bits) => Some(Shape::strided(0, bits.trailing_zeros())),
                Op::GlobalAddr(_) => Some(Shape::UNIFORM),
                Op::SlotAddr(_) => Some(seeds.shape_of(inst.op)),
                _ => None,
            };
        }
        for &param in &func.blocks[func.entry()].params {
            values[param] = Some(Shape::UNIFORM);
        }
        Shapes {
            values,
            mixes: SecondaryMap::new(),
            partial: Vec::new(),
            divergent_branch: SecondaryMap::new(),
            divergent_loop: Vec::new(),
        }
    }

    pub fn of(&self, value: Value) -> Shape {
        self.values[value].unwrap_or(Shape::VARYING.by_row(true))
    }

    pub fn set(&mut self, value: Value, shape: Shape) {
        self.values[value] = Some(shape);
    }

    /// Sync dependence: follows the lanes that part at `origin` for `targets`, until they meet again or
    /// the iteration of the loop `level` ends.
    ///
    /// Each path carries a label. Blocks are taken in reverse postorder, so a block's labels are all
    /// known when its turn comes. One that two labels reach is a mixing one, and passes on a label of its own.
    fn spread(
        &mut self,
        func: &Function,
        flow: &Flow,
        origin: Block,
        level: Option<usize>,
        targets: Vec<Block>,
    ) {
        // The blocks that some lanes have reached, by position, with their labels.
        let mut frontier = BTreeMap::new();
        let mut some_have_left = false;
        // The first labels are no block's position.
        let mut arrivals: Vec<_> = targets.into_iter().zip(flow.cfg.order.len()..).collect();
        loop {
            for (block, label) in arrivals.drain(..) {
                let position = flow.cfg.position(block);
                if level.is_some_and(|index| !flow.loops.contains(index, block)) {
                    some_have_left = true;
                } else if *frontier.entry(position).or_insert(label) != label {
                    self.mixes[block] = true;
                    frontier.insert(position, position);
                }
            }
            let Some((position, label)) = frontier.pop_first() else { break };
            let has_all_lanes = frontier.is_empty() && !some_have_left;
            if has_all_lanes {
                break;
            }
            let block = flow.cfg.order[position];
            self.partial.push((block, origin));
            let edges = func.blocks[block].exit.edges().iter();
            let onwards = edges.filter(|edge| !flow.cfg.retreats(block, edge.to));
            arrivals.extend(onwards.map(|edge| (edge.to, label)));
        }
        // Lanes then leave the loop in different iterations, which parts them in the loop around it.
        if let Some(index) = level.filter(|_| some_have_left)
            && !std::mem::replace(&mut self.divergent_loop[index], true)
        {
            let targets: Vec<_> =
                exits(func, flow, index).iter().map(|&edge| func.edge(edge).to).collect();
            targets.iter().for_each(|&target| self.mixes[target] = true);
            let data = &flow.loops.loops[index];
            self.spread(func, flow, data.header, data.parent, targets);
        }
    }

    /// An instruction's shape, from those of its arguments.
    pub fn infer(&self, func: &Function, inst: Value, seeds: Seeds) -> Shape {
        let Inst { op, ty, ref args, .. } = func.values[inst];
        let arg = |index: usize| self.of(args[index]);
        let rows = args.iter().any(|&arg| self.of(arg).rows);
        let scalar = args.iter().all(|&arg| self.of(arg).is_scalar());
        let stride = match op {
            Op::Query(..) | Op::Env(_) => return seeds.shape_of(op),
            Op::Save(Area::Item(_)) | Op::Restore(Area::Item(_)) => {
                return Shape::VARYING.by_row(seeds.has_rows());
            }
            Op::Save(Area::Row(_)) | Op::Restore(Area::Row(_)) => {
                return Shape::UNIFORM.by_row(seeds.has_rows());
            }
            Op::Call(callee) if !seeds.pure[callee] => {
                return Shape::VARYING.by_row(seeds.has_rows());
            }
            Op::Atomic(..) => return Shape::VARYING.by_row(seeds.has_rows()),
            Op::SubGroupBallot => return Shape::UNIFORM.by_row(seeds.has_rows()),
            Op::SubGroupShuffle if arg(0).is_scalar() || arg(1).is_scalar() => {
                return Shape::UNIFORM.by_row(seeds.has_rows());
            }
            Op::Load(_) if arg(0).step() == Some(0) => Shape::UNIFORM.stride,
            Op::Select if arg(0).is_scalar() => arg(1).join(arg(2)).stride,
            Op::Binary(op) if ty.is_int() => arg(0).stride.zip(arg(1).stride).and_then(|(a, b)| {
                stride::binary(op, ty, a, b, func.as_signed(args[1]), seeds.width())
            }),
            Op::Cast(op) => {
                arg(0).stride.and_then(|a| stride::cast(op, func.ty(args[0]), ty, a, seeds.width()))
            }
            Op::PtrAdd(scale) => arg(0).stride.zip(arg(1).stride).map(|(base, index)| Stride {
                step: base.step.wrapping_add(index.step.wrapping_mul(scale as i64)),
                zeros: 0,
            }),
            _ => None,
        };
        Shape { stride: stride.or(Shape::UNIFORM.stride.filter(|_| scalar)), rows }
    }
}
