//! Which bytes each group of a launch touches, to tell whether two launches can run chunk by chunk.
//!
//! An address is followed as an affine function of the group and local ids, with the launch's own numbers for all
//! else. If two launches touch a byte only from groups of the same number, group `n` of the second may run as soon as
//! group `n` of the first has. With groups of 64 items:
//!
//! ```text
//! first:   t[i] = ..       t + 256 group + 4 local     4 bytes
//! second:  .. = t[i]       t + 256 group + 4 local     together 4 bytes wide, so each step clears all smaller ones
//! third:   .. = t[i + 1]   t + 256 group + 4 local + 4 together 8 bytes wide, which reaches into the next group
//! ```
//!
//! Needs: launches of one range.
//! Promises: doubt means that groups meet. Branches are ignored, so every item counts as making every access.
//! Trap: a narrow index may wrap, so it is extended only if it fits for all ids.

use crate::Context;
use crate::given::{Given, Grid, by_value};
use crate::loop_memory::private_functions;
use crate::provenance::{Object, Provenance};
use cruller_ir::cfg::Cfg;
use cruller_ir::*;

/// Comparing two launches takes the square of this.
const MOST_ACCESSES: usize = 128;

/// The group ids come first, and then the local ones.
const IDS: usize = 6;

impl Grid {
    fn last_id(&self, id: usize) -> i128 {
        i128::from(if id < 3 { self.groups(id) } else { self.local[id - 3] }) - 1
    }
}

/// A constant plus a step for each id, modulo the width of its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Affine {
    constant: i64,
    steps: [i64; IDS],
}

impl Affine {
    fn constant(bits: u64) -> Affine {
        Affine { constant: bits as i64, ..Affine::default() }
    }

    fn id(id: usize) -> Affine {
        Affine { constant: 0, steps: std::array::from_fn(|at| (at == id).into()) }
    }

    fn as_constant(self) -> Option<i64> {
        (self.steps == [0; IDS]).then_some(self.constant)
    }

    fn map(self, change: impl Fn(i64) -> i64) -> Affine {
        Affine { constant: change(self.constant), steps: self.steps.map(change) }
    }

    /// `self + factor * other`.
    fn plus(self, factor: i64, other: Affine) -> Affine {
        let sum = |a: i64, b: i64| a.wrapping_add(factor.wrapping_mul(b));
        let steps = std::array::from_fn(|id| sum(self.steps[id], other.steps[id]));
        Affine { constant: sum(self.constant, other.constant), steps }
    }

    /// The same in `ty`, with each term as near to zero as it can be.
    fn wrapped(self, ty: Type) -> Affine {
        let unused = ty.mask().leading_zeros();
        self.map(|term| term << unused >> unused)
    }

    /// The least and the greatest that it comes to as the ids in `counts` vary and nothing wraps.
    fn bounds(self, grid: &Grid, counts: impl Fn(usize) -> bool) -> (i128, i128) {
        let reaches = (0..IDS)
            .filter(|&id| counts(id))
            .map(|id| i128::from(self.steps[id]) * grid.last_id(id));
        reaches.fold(
            (self.constant.into(), self.constant.into()),
            |(low, high): (i128, i128), reach| {
                (low.saturating_add(reach.min(0)), high.saturating_add(reach.max(0)))
            },
        )
    }

    /// Its extension from `ty`, unless it wraps for some ids.
    fn extended(self, ty: Type, is_signed: bool, grid: &Grid) -> Option<Affine> {
        let modulus = i128::from(ty.mask()) + 1;
        let least = if is_signed { -modulus / 2 } else { 0 };
        let (low, high) = self.bounds(grid, |_| true);
        let shift = low.checked_sub(least)?.div_euclid(modulus) * modulus;
        let constant = i64::try_from(i128::from(self.constant).checked_sub(shift)?).ok()?;
        (high.checked_sub(shift)? < least + modulus).then_some(Affine { constant, ..self })
    }
}

/// What one load or store of a launch touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// The index of the argument in whose object it lies.
    pub arg: usize,
    pub writes: bool,
    size: u64,
    address: Option<Affine>,
}

impl Touch {
    /// The number of bytes from its first to its last, if that is known.
    pub fn span(&self, grid: &Grid) -> Option<u64> {
        let (low, high) = self.address?.bounds(grid, |_| true);
        Some((high - low) as u64 + self.size)
    }

    /// Whether any byte that both touch is touched only by groups of one number.
    pub fn stays_within_groups(&self, other: &Touch, grid: &Grid) -> bool {
        let (Some(a), Some(b)) = (self.address, other.address) else { return false };
        let bytes = |counts: &dyn Fn(usize) -> bool| {
            [(a, self.size), (b, other.size)].map(|(address, size)| {
                let (low, high) = address.bounds(grid, counts);
                low..high + i128::from(size)
            })
        };
        let [first, second] = bytes(&|_| true);
        if first.end <= second.start || second.end <= first.start {
            return true;
        }
        let differs = |id: usize| a.steps[id] != b.steps[id] && grid.last_id(id) > 0;
        if (0..3).any(differs) {
            return false;
        }
        // From the first group id on, each step must clear all that the smaller ones can reach.
        let [first, second] = bytes(&differs);
        let mut reach = first.end.max(second.end) - first.start.min(second.start);
        let mut shared: Vec<_> =
            (0..IDS).filter(|&id| !differs(id) && grid.last_id(id) > 0).collect();
        shared.sort_by_key(|&id| (a.steps[id].unsigned_abs(), id < 3));
        let mut must_clear = false;
        shared.into_iter().all(|id| {
            let step = i128::from(a.steps[id]).abs();
            must_clear |= id < 3;
            let is_clear = step >= reach;
            reach += step * grid.last_id(id);
            is_clear || !must_clear
        })
    }
}

/// A kernel whose only effects are plain loads and stores in the objects of its arguments.
#[derive(Debug)]
pub struct Footprint {
    func: Function,
    /// Its instructions, each after its operands.
    order: Vec<Value>,
    /// Each load or store in a buffer, with its argument.
    accesses: Vec<(Value, usize)>,
}

impl Footprint {
    /// Nothing if the kernel may do anything else.
    pub fn of(kernel: &Kernel, context: &Context) -> Option<Footprint> {
        let mut module = crate::kernel(kernel, context).ok()?;
        let is_private = private_functions(&module, &module.reach([kernel.func]).functions);
        let func = std::mem::take(&mut module.functions[kernel.func]);
        let (cfg, kinds) = (Cfg::new(&func), kernel.arg_kinds());
        let provenance = Provenance::new(&func, &cfg, context.objects(&kinds));
        let order: Vec<_> =
            cfg.order.iter().flat_map(|&block| func.blocks[block].insts.iter().copied()).collect();
        let mut accesses = Vec::new();
        for &inst in &order {
            let args = func.args(inst);
            let is_own = |&arg: &Value| {
                !func.ty(arg).is_ptr() || matches!(provenance.of(arg).object, Object::Slot(_))
            };
            match func.op(inst) {
                Op::Load(mem) | Op::Store(mem)
                    if matches!(mem.space, Space::Private | Space::Local) => {}
                Op::Load(mem) | Op::Store(mem) if !mem.volatile => {
                    match provenance.of(args[0]).object {
                        Object::Param(arg) => match kinds[arg] {
                            ArgKind::Pointer(Space::Global | Space::Constant) => {
                                accesses.push((inst, arg))
                            }
                            _ => continue,
                        },
                        Object::Global(id) if module.globals[id].space != Space::Global => {}
                        Object::Slot(_) => {}
                        Object::Global(_) | Object::Any => return None,
                    }
                }
                Op::Barrier | Op::SubGroupBarrier | Op::Atomic(_, Space::Local) => {}
                Op::Call(callee) if is_private[callee] && args.iter().all(is_own) => {}
                op if op.has_effect() => return None,
                _ => {}
            }
        }
        (accesses.len() <= MOST_ACCESSES).then_some(Footprint { func, order, accesses })
    }

    /// What a launch touches.
    pub fn touches(&self, grid: &Grid, args: &[Given]) -> Vec<Touch> {
        let func = &self.func;
        let mut walk = Walk { func, grid, args, known: SecondaryMap::new() };
        for (&param, arg) in func.blocks[func.entry()].params.iter().zip(args) {
            if let Given::Bits(bits) = *arg {
                walk.known[param] = Some(Affine::constant(bits).wrapped(func.ty(param)));
            }
        }
        for &inst in self.order.iter().filter(|&&inst| func.ty(inst) != Type::VOID) {
            walk.known[inst] = walk.infer(inst).map(|value| value.wrapped(func.ty(inst)));
        }
        let is_within_memory = |address: &Affine| {
            let (low, high) = address.bounds(grid, |_| true);
            low >= 0 && high < i64::MAX.into()
        };
        let touch = |&(inst, arg): &(Value, usize)| Touch {
            arg,
            writes: matches!(func.op(inst), Op::Store(_)),
            size: func.accessed_type(inst).size(),
            address: walk.of(func.args(inst)[0]).filter(is_within_memory),
        };
        self.accesses.iter().map(touch).collect()
    }
}

struct Walk<'a> {
    func: &'a Function,
    grid: &'a Grid,
    args: &'a [Given<'a>],
    known: SecondaryMap<Value, Option<Affine>>,
}

impl Walk<'_> {
    fn of(&self, value: Value) -> Option<Affine> {
        let constant = |bits| Affine::constant(bits).wrapped(self.func.ty(value));
        self.func.as_const(value).map(constant).or(self.known[value])
    }

    fn infer(&self, inst: Value) -> Option<Affine> {
        let func = self.func;
        let Inst { op, ty, ref args, .. } = func.values[inst];
        let bits = |value| Some(self.of(value)?.as_constant()? as u64 & func.ty(value).mask());
        if let Some(bits) = fold::evaluate(func, op, ty, args, bits) {
            return Some(Affine::constant(bits));
        }
        let arg = |at: usize| self.of(args[at]);
        let times = |factor: i64, value| Some(Affine::default().plus(factor, value));
        match op {
            Op::Query(query, axis) => self.query(query, axis.into()),
            Op::Load(_) => {
                by_value(func, |at| self.args.get(at).copied(), args[0], ty).map(Affine::constant)
            }
            Op::Binary(BinaryOp::Add) => Some(arg(0)?.plus(1, arg(1)?)),
            Op::Binary(BinaryOp::Sub) => Some(arg(0)?.plus(-1, arg(1)?)),
            Op::Binary(BinaryOp::Mul) if let Some(factor) = arg(0)?.as_constant() => {
                times(factor, arg(1)?)
            }
            Op::Binary(BinaryOp::Mul) => times(arg(1)?.as_constant()?, arg(0)?),
            Op::Binary(BinaryOp::Shl) => times(1 << (bits(args[1])? % (8 * ty.size())), arg(0)?),
            Op::PtrAdd(scale) => Some(arg(0)?.plus(scale as i64, arg(1)?)),
            Op::Cast(CastOp::Trunc) => arg(0),
            Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt | CastOp::Index)) => {
                arg(0)?.extended(func.ty(args[0]), cast != CastOp::ZExt, self.grid)
            }
            _ => None,
        }
    }

    fn query(&self, query: Query, axis: usize) -> Option<Affine> {
        let Grid { offset, global, local } = *self.grid;
        let (group_id, local_id) = (Affine::id(axis), Affine::id(3 + axis));
        Some(match query {
            Query::GlobalId => {
                Affine::constant(offset[axis]).plus(local[axis] as i64, group_id).plus(1, local_id)
            }
            Query::GroupId => group_id,
            Query::LocalId => local_id,
            Query::GlobalOffset => Affine::constant(offset[axis]),
            Query::GlobalSize => Affine::constant(global[axis]),
            Query::NumGroups => Affine::constant(self.grid.groups(axis)),
            Query::EnqueuedLocalSize => Affine::constant(local[axis]),
            Query::LocalSize if global[axis].is_multiple_of(local[axis]) => {
                Affine::constant(local[axis])
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(grid: &Grid) -> impl Iterator<Item = [i64; IDS]> {
        let counts: [i64; IDS] = std::array::from_fn(|id| grid.last_id(id) as i64 + 1);
        (0..counts.iter().product())
            .map(move |mut rest: i64| counts.map(|count| (rest % count, rest /= count).0))
    }

    fn at(address: Affine, ids: [i64; IDS]) -> i64 {
        address.constant + address.steps.iter().zip(ids).map(|(step, id)| step * id).sum::<i64>()
    }

    #[test]
    fn touches_that_are_said_to_stay_within_groups_do() {
        let grid = Grid { offset: [0; 3], global: [4, 4, 1], local: [2, 2, 1] };
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..30_000 {
            let mut step = || [-8, -2, 0, 1, 2, 3, 4, 8, 16, 32][random.usize(..10)];
            let first = Affine { constant: 100, steps: std::array::from_fn(|_| step()) };
            let mut second = Affine { constant: 100 + random.i64(0..3), ..first };
            second.steps[random.usize(..IDS)] *= random.i64(-1..3);
            let [a, b] = [first, second].map(|address| Touch {
                arg: 0,
                writes: true,
                size: random.u64(1..3),
                address: Some(address),
            });
            if a.stays_within_groups(&b, &grid) {
                accepted += 1;
                for (x, y) in ids(&grid).flat_map(|x| ids(&grid).map(move |y| (x, y))) {
                    let (from, to) = (at(first, x), at(second, y));
                    let meet = from < to + b.size as i64 && to < from + a.size as i64;
                    assert!(!meet || x[..3] == y[..3], "{a:?} {b:?}");
                }
            }
        }
        assert!(accepted > 500, "{accepted}");
    }

    #[test]
    fn an_extension_is_followed_exactly_when_no_id_wraps() {
        let grid = Grid { offset: [0; 3], global: [12, 1, 1], local: [4, 1, 1] };
        for (constant, step) in
            (-128..128i64).flat_map(|constant| (-20..20i64).map(move |step| (constant, step)))
        {
            let narrow = Affine { constant, steps: [4 * step, 0, 0, step, 0, 0] };
            for is_signed in [false, true] {
                let extend =
                    |value: i64| if is_signed { value as i8 as i64 } else { value as u8 as i64 };
                let shifts: Vec<i64> =
                    ids(&grid).map(|ids| extend(at(narrow, ids)) - at(narrow, ids)).collect();
                let exact = shifts
                    .iter()
                    .all(|&shift| shift == shifts[0])
                    .then_some(Affine { constant: constant + shifts[0], ..narrow });
                assert_eq!(narrow.extended(Type::I8, is_signed, &grid), exact);
            }
        }
    }
}
