//! Finds how each value differs between the work-items that run side by side.
//!
//! Items form a tile: consecutive lanes in each of a few rows. A shape holds among the lanes
//! that are active where the value is defined.
//!
//! Needs: reducible flow, canonical loops and one return.
//! Traps: a value that is uniform inside a divergent loop varies after it, and so does a
//! parameter where the sides of a divergent branch meet. A narrow integer can wrap between lanes,
//! so its extension has a stride only if the lanes are aligned, or if it is a [`CastOp::Index`].

use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::addresses::IndexLimits;
use cruller_opt::loops::exits;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Lane `k` holds `first + k * step`, in the wrapping arithmetic of its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stride {
    pub step: i64,
    /// The number of low bits of the first lane that are zero.
    pub zeros: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// `None` if the lanes are unrelated.
    pub stride: Option<Stride>,
    /// Whether the rows differ.
    pub rows: bool,
}

impl Shape {
    pub const UNIFORM: Shape = Shape::strided(0, 0);
    pub const VARYING: Shape = Shape { stride: None, rows: false };

    pub const fn strided(step: i64, zeros: u32) -> Shape {
        Shape { stride: Some(Stride { step, zeros }), rows: false }
    }

    pub fn by_row(self, rows: bool) -> Shape {
        Shape { rows, ..self }
    }

    /// The step between lanes.
    pub fn step(self) -> Option<i64> {
        self.stride.map(|stride| stride.step)
    }

    /// Whether the lanes of a row agree.
    pub fn is_scalar(self) -> bool {
        self.step() == Some(0)
    }

    /// Whether the whole tile agrees.
    pub fn is_uniform(self) -> bool {
        self.is_scalar() && !self.rows
    }

    fn join(self, other: Shape) -> Shape {
        let both = self.stride.zip(other.stride).filter(|(a, b)| a.step == b.step);
        let stride = both.map(|(a, b)| Stride { step: a.step, zeros: a.zeros.min(b.zeros) });
        Shape { stride, rows: self.rows || other.rows }
    }
}

/// What the shapes follow from.
#[derive(Clone, Copy)]
pub struct Seeds<'a> {
    pub width: u16,
    /// Whether the tile has several rows.
    pub rows: bool,
    pub facts: &'a Facts,
    /// The shape of a parameter of the function, a query or a slot's address.
    pub leaf: &'a dyn Fn(&Function, Value) -> Shape,
    /// Whether a function's results depend on its arguments alone, and it has no effect.
    pub is_pure: &'a dyn Fn(FuncId) -> bool,
}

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
    /// `assumed` are shapes that the caller has checked at run time.
    pub fn new(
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
                    let edges = flow.cfg.preds[block]
                        .iter()
                        .map(|&(pred, edge)| &func.blocks[pred].exit.edges()[edge]);
                    let passed = edges.filter_map(|edge| shapes.values[edge.args[index]]);
                    let mixed = shapes.mixes[block].then_some(Shape::VARYING.by_row(seeds.rows));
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

    /// Only the shapes of the function's parameters and floating values.
    pub fn of_leaves(func: &Function, seeds: Seeds) -> Shapes {
        let mut values = SecondaryMap::new();
        for (value, inst) in &func.values {
            values[value] = match inst.op {
                Op::Const(bits) => Some(Shape::strided(0, bits.trailing_zeros())),
                Op::GlobalAddr(_) => Some(Shape::UNIFORM),
                Op::SlotAddr(_) => Some((seeds.leaf)(func, value)),
                _ => None,
            };
        }
        for &param in &func.blocks[func.entry()].params {
            values[param] = Some((seeds.leaf)(func, param));
        }
        let (mixes, divergent_branch) = Default::default();
        Shapes { values, mixes, partial: Vec::new(), divergent_branch, divergent_loop: Vec::new() }
    }

    pub fn of(&self, value: Value) -> Shape {
        self.values[value].unwrap_or(Shape::VARYING.by_row(true))
    }

    pub fn set(&mut self, value: Value, shape: Shape) {
        self.values[value] = Some(shape);
    }

    /// Follows the lanes that part at `origin` for `targets`, until they meet again or the
    /// iteration of the loop `level` ends. Each path carries a label, and a block reached by
    /// two labels is a mixing one.
    fn spread(
        &mut self,
        func: &Function,
        flow: &Flow,
        origin: Block,
        level: Option<usize>,
        targets: Vec<Block>,
    ) {
        let mut frontier = BTreeMap::new();
        let mut left = false;
        let mut arrivals: Vec<_> = targets.into_iter().zip(flow.cfg.order.len()..).collect();
        loop {
            for (block, label) in arrivals.drain(..) {
                let position = flow.cfg.position(block);
                if level.is_some_and(|index| !flow.loops.contains(index, block)) {
                    left = true;
                } else if *frontier.entry(position).or_insert(label) != label {
                    self.mixes[block] = true;
                    frontier.insert(position, position);
                }
            }
            let Some((position, label)) = frontier.pop_first() else { break };
            if frontier.is_empty() && !left {
                break;
            }
            let block = flow.cfg.order[position];
            self.partial.push((block, origin));
            let onwards = func.blocks[block]
                .exit
                .edges()
                .iter()
                .filter(|edge| !flow.cfg.retreats(block, edge.to));
            arrivals.extend(onwards.map(|edge| (edge.to, label)));
        }
        if let Some(index) = level.filter(|_| left)
            && !std::mem::replace(&mut self.divergent_loop[index], true)
        {
            let targets: Vec<_> = exits(func, flow, index)
                .iter()
                .map(|&(from, edge)| func.blocks[from].exit.edges()[edge].to)
                .collect();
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
            Op::Query(..) => return (seeds.leaf)(func, inst),
            Op::Call(callee) if !(seeds.is_pure)(callee) => {
                return Shape::VARYING.by_row(seeds.rows);
            }
            Op::Atomic(..) => return Shape::VARYING.by_row(seeds.rows),
            Op::SubGroupBallot => return Shape::UNIFORM.by_row(seeds.rows),
            Op::SubGroupShuffle if arg(0).is_scalar() || arg(1).is_scalar() => {
                return Shape::UNIFORM.by_row(seeds.rows);
            }
            Op::Load(_) if arg(0).step() == Some(0) => Shape::UNIFORM.stride,
            Op::Select if arg(0).is_scalar() => arg(1).join(arg(2)).stride,
            Op::Binary(op) if ty.is_int() => arg(0)
                .stride
                .zip(arg(1).stride)
                .and_then(|(a, b)| binary(op, ty, a, b, func.as_signed(args[1]), seeds.width)),
            Op::Cast(op) => {
                arg(0).stride.and_then(|a| cast(op, func.ty(args[0]), ty, a, seeds.width))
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

/// The size, as a power of two, of an aligned block of numbers that holds every lane.
fn block_bits(a: Stride, width: u16) -> Option<u32> {
    let span = u64::try_from(a.step).ok()?.checked_mul(u64::from(width) - 1)?;
    Some(64 - span.leading_zeros()).filter(|&bits| bits <= a.zeros)
}

fn binary(
    op: BinaryOp,
    ty: Type,
    a: Stride,
    b: Stride,
    constant: Option<i64>,
    width: u16,
) -> Option<Stride> {
    use BinaryOp::*;
    // Whether the lanes differ only below this bit.
    let below = |bit: u32| block_bits(a, width).is_some_and(|bits| bits <= bit);
    let (step, zeros) = match (op, constant) {
        (Add, _) => (a.step.wrapping_add(b.step), a.zeros.min(b.zeros)),
        (Sub, _) => (a.step.wrapping_sub(b.step), a.zeros.min(b.zeros)),
        (Mul, Some(factor)) => (a.step.wrapping_mul(factor), a.zeros + b.zeros),
        (Mul, None) if a.step == 0 && b.step == 0 => (0, a.zeros + b.zeros),
        (Shl, Some(count)) => {
            let count = count as u32 % ty.bits();
            (a.step << count, a.zeros + count)
        }
        (Or | Xor, _) if b.step == 0 && below(b.zeros) => (a.step, a.zeros.min(b.zeros)),
        (Or | Xor, _)
            if a.step == 0 && block_bits(b, width).is_some_and(|bits| bits <= a.zeros) =>
        {
            (b.step, a.zeros.min(b.zeros))
        }
        (And, Some(mask)) if below(mask.trailing_ones()) => (a.step, a.zeros),
        (And, _) if b.step == 0 && below(b.zeros) => (0, a.zeros.max(b.zeros)),
        (LShr | AShr, Some(count)) if below(count as u32 % ty.bits()) => (0, 0),
        (UDiv, Some(1..)) if below(b.zeros) => (0, 0),
        (URem, Some(1..)) if below(b.zeros) => (a.step, a.zeros.min(b.zeros)),
        _ => return None,
    };
    Some(Stride { step: ty.signed(step as u64), zeros: zeros.min(64) })
}

fn cast(op: CastOp, from: Type, to: Type, a: Stride, width: u16) -> Option<Stride> {
    match op {
        CastOp::Trunc => Some(Stride { step: to.signed(a.step as u64), ..a }),
        CastOp::ZExt | CastOp::SExt
            if block_bits(a, width).is_some_and(|bits| bits < from.bits()) =>
        {
            Some(a)
        }
        // The first lane may be inactive, but it is near an active one, which is far from wrapping.
        CastOp::Index => {
            let span = a.step.unsigned_abs().saturating_mul(width.into());
            IndexLimits { ty: from }.is_small_span(span).then_some(a)
        }
        CastOp::Bitcast if from.is_ptr() || to.is_ptr() => Some(a),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: u16 = 4;

    /// Each stride of a byte with a small step, with each first lane that it allows.
    fn strided_bytes() -> impl Iterator<Item = (Stride, u64)> + Clone {
        let steps = [0, 1, 2, 3, 16, -1].into_iter();
        steps.flat_map(|step| {
            (0..256u64).map(move |first| (Stride { step, zeros: first.trailing_zeros() }, first))
        })
    }

    fn lanes(stride: Stride, first: u64, ty: Type) -> [u64; WIDTH as usize] {
        std::array::from_fn(|lane| {
            first.wrapping_add((stride.step * lane as i64) as u64) & ty.mask()
        })
    }

    fn holds(stride: Stride, actual: [u64; WIDTH as usize], ty: Type) -> bool {
        actual == lanes(stride, actual[0], ty) && actual[0].trailing_zeros() >= stride.zeros
    }

    #[test]
    fn the_stride_of_an_operation_holds_for_every_pair_of_bytes() {
        let ty = Type::I8;
        for &op in BinaryOp::ALL.iter().filter(|op| !op.is_float()) {
            for (a, x) in strided_bytes() {
                for (b, y) in strided_bytes().filter(|(b, _)| b.step == 0 || b.step == 1) {
                    let constants = [None, (b.step == 0).then(|| ty.signed(y))];
                    for stride in
                        constants.into_iter().filter_map(|c| binary(op, ty, a, b, c, WIDTH))
                    {
                        let [left, right] = [lanes(a, x, ty), lanes(b, y, ty)];
                        let actual =
                            std::array::from_fn(|k| fold::binary(op, ty, left[k], right[k]));
                        assert!(holds(stride, actual, ty), "{op:?} {x} {a:?} {y} {b:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn the_stride_of_an_extension_holds_for_every_byte() {
        for op in [CastOp::ZExt, CastOp::SExt, CastOp::Index] {
            for (a, first) in strided_bytes() {
                let Some(stride) = cast(op, Type::I8, Type::I64, a, WIDTH) else { continue };
                let actual =
                    lanes(a, first, Type::I8).map(|x| fold::cast(op, Type::I8, Type::I64, x));
                // An index promises that some lane is a distance, less a few constants.
                let is_promised = actual.iter().any(|&x| (x as i64).abs() < 64 + 8 * 4);
                let is_exempt = op == CastOp::Index && !is_promised;
                assert!(is_exempt || holds(stride, actual, Type::I64), "{op:?} {first} {a:?}");
            }
        }
    }
}
