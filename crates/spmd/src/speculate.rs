//! Speculation, for loop versioning: picks shapes that cannot be proved but nearly always hold, such as that
//! a bounds test goes one way for a whole tile, or that a clamped index is consecutive.
//!
//! A region is then compiled twice. A test before it runs the version without masks and gathers
//! when the guesses hold, so a wrong guess costs only time.
//!
//! Needs: what [`crate::shape`] needs.
//! Promises: nothing relies on a guess that is not tested.
//! Trap: the test comes before any effect, so only values that can be computed that early are guessed.

use crate::shape::{Seeds, Shape, Shapes};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::induction::counted_loops;
use cruller_opt::range::Range;
use rustc_hash::FxHashMap;

/// More guesses than this cost more to test than they are likely to save.
const MOST_GUESSES: usize = 48;

#[derive(Debug, Default)]
pub struct Guesses {
    pub shapes: FxHashMap<Value, Shape>,
    /// The guessed values and the instructions that they need, definitions first.
    pub slice: Vec<Value>,
    /// The ranges of those that are integers.
    pub ranges: SecondaryMap<Value, Option<Range>>,
}

/// The step that each value probably has between most neighbouring lanes.
#[derive(Debug, Default)]
pub struct Likely(SecondaryMap<Value, Option<i64>>);

impl Likely {
    pub fn new(func: &Function, flow: &Flow, shapes: &Shapes, width: u16) -> Likely {
        let mut likely = Likely::default();
        for &inst in flow.cfg.order.iter().flat_map(|&block| &func.blocks[block].insts) {
            likely.0[inst] = likely.infer(func, shapes, inst, width.into());
        }
        likely
    }

    pub fn step(&self, shapes: &Shapes, value: Value) -> Option<i64> {
        shapes.of(value).step().or(self.0[value])
    }

    fn infer(&self, func: &Function, shapes: &Shapes, inst: Value, width: i64) -> Option<i64> {
        use BinaryOp::*;
        let args = func.args(inst);
        let step = |index: usize| self.step(shapes, args[index]);
        let either =
            |a: i64, b: i64| (a == b || a == 0 || b == 0).then_some(if a == 0 { b } else { a });
        match func.op(inst) {
            Op::Load(_) if step(0)? == 0 => Some(0),
            Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::Index) => step(0),
            Op::Compare(_) => step(0).and(step(1)).map(|_| 0),
            Op::Select if step(0)? == 0 => either(step(1)?, step(2)?),
            Op::PtrAdd(scale) => step(0)?.checked_add(step(1)?.checked_mul(scale as i64)?),
            Op::Binary(op) => {
                let a = step(0)?;
                let b = step(1)?;
                // How many lanes a run must have to be worth a guess.
                let run = a.checked_abs()?.checked_mul(2 * width)?;
                match (op, func.as_signed(args[1])) {
                    _ if a == 0 && b == 0 => Some(0),
                    (Xor, Some(-1)) => a.checked_neg(),
                    (Xor | Or, Some(bits)) if bits % width != 0 => None,
                    (Add | Or | Xor, _) => a.checked_add(b),
                    (Sub, _) => a.checked_sub(b),
                    (SMin | SMax | UMin | UMax, _) => either(a, b),
                    (Mul, Some(factor)) => a.checked_mul(factor),
                    (Shl, Some(count @ 0..32)) => a.checked_mul(1 << count),
                    (And, Some(mask)) if mask.trailing_ones() >= run.ilog2() => Some(a),
                    (And, Some(mask)) => (mask.trailing_zeros() >= run.ilog2()).then_some(0),
                    (And, None) if a == 0 || b == 0 => {
                        let uniform = if b == 0 { args[1] } else { args[0] };
                        Some(if is_low_mask(func, uniform) { a + b } else { 0 })
                    }
                    (UDiv | SDiv | URem | SRem, Some(divisor)) if divisor < run => None,
                    (LShr | AShr, Some(count)) if count < run.ilog2().into() => None,
                    (URem | SRem, _) if b == 0 => Some(a),
                    (UDiv | SDiv | LShr | AShr, _) if b == 0 => Some(0),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// Whether a value looks like a power of two less one.
fn is_low_mask(func: &Function, value: Value) -> bool {
    match (func.op(value), func.args(value)) {
        (Op::Binary(BinaryOp::Add), &[_, step]) => func.as_signed(step) == Some(-1),
        (Op::Cast(_), &[inner]) => is_low_mask(func, inner),
        _ => false,
    }
}

/// What a value is used for.
#[derive(Clone, Copy, Default)]
struct Role {
    /// A branch depends on it, through truth values alone.
    steers: bool,
    /// An index is computed from it.
    addresses: bool,
    /// It is an index, or is only extended to become one.
    indexes: bool,
    /// The start or the end of a counted loop is computed from it.
    bounds: bool,
}

fn roles(func: &Function, flow: &Flow) -> SecondaryMap<Value, Role> {
    let mut roles = SecondaryMap::<Value, Role>::new();
    for counted in counted_loops(func, flow).into_iter().flatten() {
        [counted.start, counted.bound].into_iter().for_each(|end| roles[end].bounds = true);
    }
    for data in flow.cfg.order.iter().rev().map(|&block| &func.blocks[block]) {
        data.exit.operands().iter().for_each(|&condition| roles[condition].steers = true);
        for &inst in data.insts.iter().rev() {
            let role = roles[inst];
            let op = func.op(inst);
            for (index, &arg) in func.args(inst).iter().enumerate() {
                let is_index = matches!(op, Op::PtrAdd(_)) && index == 1;
                roles[arg].steers |= role.steers && func.ty(arg).is_bool();
                roles[arg].bounds |= role.bounds && op.is_pure();
                roles[arg].addresses |= is_index || role.addresses && op.is_pure();
                let extends = matches!(op, Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Index));
                roles[arg].indexes |= is_index || role.indexes && extends;
            }
        }
    }
    roles
}

/// Whether a minimum or maximum is of a uniform reach and of the room up to an edge, as in `max(-r, -x)` and
/// `min(r, n - 1 - x)`. That room falls as the id rises, and away from the edge it is the reach that counts.
pub fn is_clipped_by_edge(func: &Function, shapes: &Shapes, value: Value) -> bool {
    let (Op::Binary(BinaryOp::SMin | BinaryOp::SMax), args) = (func.op(value), func.args(value))
    else {
        return false;
    };
    let clips = |reach, room| {
        shapes.of(reach).is_uniform() && !shapes.of(room).is_uniform() && slope(func, room, 6) < 0
    };
    clips(args[0], args[1]) || clips(args[1], args[0])
}

/// How a sum changes with the work-item's ids.
fn slope(func: &Function, value: Value, depth: u32) -> i32 {
    let of = |arg| if depth > 0 { slope(func, arg, depth - 1) } else { 0 };
    match (func.op(value), func.args(value)) {
        (Op::Query(Query::GlobalId | Query::LocalId, _), _) => 1,
        (Op::Binary(BinaryOp::Add), &[a, b]) => of(a) + of(b),
        (Op::Binary(BinaryOp::Sub), &[a, b]) => of(a) - of(b),
        (Op::Binary(BinaryOp::Mul | BinaryOp::Shl), &[a, b]) => {
            of(a) * func.as_signed(b).map_or(0, i64::signum) as i32
        }
        (Op::Cast(_), &[a]) => of(a),
        _ => 0,
    }
}

pub fn guess(func: &Function, flow: &Flow, seeds: Seeds) -> Guesses {
    let roles = roles(func, flow);
    let mut shapes = Shapes::of_leaves(func, seeds);
    let mut likely = Likely::default();
    let mut early = SecondaryMap::<Value, bool>::new();
    func.blocks[func.entry()].params.iter().for_each(|&param| early[param] = true);
    let mut guesses = Guesses::default();
    let mut candidates = Vec::new();
    // Whether nothing has been written yet, so that a load gives the same before the region.
    let mut untouched = true;
    for &block in &flow.cfg.order {
        for &inst in &func.blocks[block].insts {
            let op = func.op(inst);
            let args = func.args(inst);
            untouched &= block == func.entry() && !op.has_effect();
            let reads = op.is_load() || matches!(op, Op::Restore(_));
            if !(op.is_pure() || reads && untouched)
                || !args.iter().all(|&arg| early[arg] || func.op(arg).is_unplaced())
            {
                continue;
            }
            early[inst] = true;
            candidates.push(inst);
            let range_of = |arg| {
                func.as_signed(arg)
                    .map(Range::exactly)
                    .or(guesses.ranges[arg])
                    .unwrap_or(Range::full(func.ty(arg)))
            };
            guesses.ranges[inst] =
                Some(Range::of(func, op, func.ty(inst), args, seeds.facts, range_of));
            let shape = shapes.infer(func, inst, seeds);
            shapes.set(inst, shape);
            likely.0[inst] = likely.infer(func, &shapes, inst, seeds.width().into());
            // A restored truth value is mostly the same for all items, such as that they are still running.
            let saved_flag =
                || matches!(func.op(args[0]), Op::Restore(_)) && func.as_const(args[1]) == Some(0);
            let role = roles[inst];
            let step = likely.step(&shapes, inst);
            let guess = match op {
                Op::Compare(_)
                    if (role.steers || role.bounds)
                        && !shape.is_uniform()
                        && (step == Some(0) || saved_flag()) =>
                {
                    Some(Shape::UNIFORM)
                }
                _ if role.bounds && is_clipped_by_edge(func, &shapes, inst) => Some(Shape::UNIFORM),
                _ if shape.stride.is_some() || !func.ty(inst).is_int() => None,
                Op::Binary(
                    BinaryOp::SMin
                    | BinaryOp::SMax
                    | BinaryOp::UMin
                    | BinaryOp::UMax
                    | BinaryOp::URem,
                ) if role.addresses || role.bounds => {
                    step.map(|step| Shape::strided(step, 0).by_row(shape.rows))
                }
                _ => step
                    .filter(|_| role.indexes)
                    .map(|step| Shape::strided(step, 0).by_row(shape.rows)),
            };
            if let Some(guess) = guess.filter(|_| guesses.shapes.len() < MOST_GUESSES) {
                guesses.shapes.insert(inst, guess);
                shapes.set(inst, guess);
            }
        }
    }
    let mut needed = SecondaryMap::<Value, bool>::new();
    for &inst in candidates.iter().rev() {
        if needed[inst] || guesses.shapes.contains_key(&inst) {
            func.args(inst).iter().for_each(|&arg| needed[arg] = true);
            guesses.slice.push(inst);
        }
    }
    guesses.slice.reverse();
    guesses
}
