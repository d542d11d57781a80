//! Widening: emits a region for a tile of work-items at once.
//!
//! A value with a stride is computed for its first lane only, and becomes a vector where one is needed.
//! A value is computed once per row only if the rows differ. `control` turns branches into masks, `memory`
//! and `bundled` emit accesses, `serial` what runs a lane at a time, and `guard` the test of the guesses.
//!
//! ```text
//! v1: i64 = global_id.0                        v2: ptr = ptr_add.4 v0, FIRST_ID
//! v2: ptr = ptr_add.4 v0, v1           =>      v3: f32x8 = load.global.1 v2
//! v3: f32 = load.global.4 v2                   v4: f32x8 = fmul v3, v3
//! v4: f32 = fmul v3, v3
//! ```
//!
//! Needs: what [`crate::shape`] needs.
//! Promises: only general operations are emitted. Variables are left for [`cruller_opt::promote`].
//! Trap: a pure operation runs in every lane, so an inactive lane may hold anything, even in the first
//! lane of a strided value.

mod bundled;
mod control;
mod guard;
mod memory;
mod serial;
mod tree;

use crate::access::Patterns;
use crate::item::Item;
use crate::layout::Layout;
use crate::report::{Note, Report};
use crate::shape::{Among, Seeds, Shape, Shapes};
use crate::speculate::{Guesses, Likely};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::lanes::Active;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// One entry per row, or one for all of them.
type Rows<T> = SmallVec<[T; 2]>;

fn at<T: Copy>(rows: &[T], row: usize) -> T {
    rows[row.min(rows.len() - 1)]
}

/// A value of the region in one row.
#[derive(Clone, Copy, Debug, Default)]
struct Forms {
    first: Option<Value>,
    vector: Option<Value>,
}

/// The lanes that run a block.
#[derive(Clone, Debug)]
struct Mask {
    /// `None` for all of them.
    rows: Option<Rows<Value>>,
    /// Of all rows together.
    occupancy: Occupancy,
}

impl Mask {
    const ALL: Mask = Mask { rows: None, occupancy: Occupancy::Occupied };
}

/// A region, and how it is to run.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub func: &'a Function,
    pub flow: &'a Flow,
    pub item: &'a Item<'a>,
    pub seeds: Seeds<'a>,
    pub guesses: &'a Guesses,
    pub rows: usize,
}

/// A value that a region gets from the loops around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leaf {
    Argument(usize),
    Query(Query, u8),
    Env(Env),
    /// What one of the group's cells held when the region began.
    Cell(u32),
}

impl Leaf {
    /// The leaf that an instruction asks for, if it is one.
    pub fn of_op(op: Op) -> Option<Leaf> {
        match op {
            Op::Query(query, axis) => Some(Leaf::Query(query, axis)),
            Op::Env(env) => Some(Leaf::Env(env)),
            Op::Restore(Area::Group(cell)) => Some(Leaf::Cell(cell)),
            _ => None,
        }
    }
}

/// The loops around a tile. They give the values of a row's first lane.
pub trait Surroundings {
    fn leaf(&self, b: &mut Builder, leaf: Leaf, row: usize) -> Value;
    /// The address of a row's copy of a private variable.
    fn slot(&mut self, b: &mut Builder, slot: Slot, row: usize) -> Value;
}

/// The surroundings of a function that is no region of a kernel. Its lanes are told apart by
/// [`Env::Lane`] alone.
struct Arguments<'a> {
    func: &'a Function,
    values: &'a [Value],
    slots: FxHashMap<Slot, Value>,
}

impl Surroundings for Arguments<'_> {
    fn leaf(&self, b: &mut Builder, leaf: Leaf, _: usize) -> Value {
        match leaf {
            Leaf::Argument(index) => self.values[index],
            Leaf::Env(Env::Lane) => b.constant(Type::I64, 0),
            _ => unreachable!("{leaf:?} is passed as an argument"),
        }
    }

    fn slot(&mut self, b: &mut Builder, slot: Slot, _: usize) -> Value {
        let SlotData { size, align, .. } = self.func.slots[slot];
        *self.slots.entry(slot).or_insert_with(|| b.slot("", size, align))
    }
}

/// Emits a function for one row of lanes, whose parameters have these scalar values. `emit` says for which lanes.
pub fn emit_row(
    b: &mut Builder,
    (func, flow): (&Function, &Flow),
    values: &[Value],
    width: u16,
    item: &Item,
    report: &mut Report,
    emit: impl FnOnce(Vectoriser),
) {
    let seeds = item.seeds(&Layout::of_row(width), Among::Lanes);
    let input = Input { func, flow, item, seeds, guesses: &Guesses::default(), rows: 1 };
    let mut arguments = Arguments { func, values, slots: FxHashMap::default() };
    emit(Vectoriser::new(b, input, &mut arguments, report));
}

/// What is found out about the region before any of it is emitted.
struct Analyses {
    shapes: Shapes,
    likely: Likely,
    tree: tree::Tree,
    /// The values that read each call's results, with their indices.
    results: FxHashMap<Value, Vec<(Value, u16)>>,
    is_used: SecondaryMap<Value, bool>,
}

impl Analyses {
    fn new(Input { func, flow, seeds, guesses, .. }: Input) -> Analyses {
        let shapes = Shapes::assuming(func, flow, seeds, &guesses.shapes);
        let mut results = FxHashMap::<_, Vec<_>>::default();
        for inst in func.insts() {
            if let Op::Result(index) = func.op(inst) {
                results.entry(func.args(inst)[0]).or_default().push((inst, index));
            }
        }
        let mut is_used = SecondaryMap::new();
        func.uses().for_each(|value| is_used[value] = true);
        Analyses {
            likely: Likely::new(func, flow, &shapes, seeds.width()),
            tree: tree::Tree::new(func, flow, &shapes),
            shapes,
            results,
            is_used,
        }
    }
}

pub struct Vectoriser<'a> {
    b: &'a mut Builder,
    input: Input<'a>,
    known: Analyses,
    surroundings: &'a mut dyn Surroundings,
    report: &'a mut Report,
    /// What stands for each value of the region.
    forms: SecondaryMap<Value, Rows<Forms>>,
    entrances: SecondaryMap<Block, control::Entrance>,
    /// Those of the block being emitted.
    patterns: Patterns,
    /// The fields of a bundle that is loaded, by its first member and the row.
    fields: FxHashMap<(Value, usize), Vec<Value>>,
}

impl<'a> Vectoriser<'a> {
    pub fn new(
        b: &'a mut Builder,
        input: Input<'a>,
        surroundings: &'a mut dyn Surroundings,
        report: &'a mut Report,
    ) -> Self {
        Vectoriser {
            b,
            input,
            known: Analyses::new(input),
            surroundings,
            report,
            forms: SecondaryMap::new(),
            entrances: SecondaryMap::new(),
            patterns: Patterns::default(),
            fields: FxHashMap::default(),
        }
    }

    /// Emits the region for the lanes below `count`, an `I64` that is not 0, or for all.
    pub fn emit(mut self, count: Option<Value>) {
        let rows = count.map(|count| smallvec![self.lanes_below(count)]);
        self.subtree(self.input.func.entry(), &Mask { rows, ..Mask::ALL });
    }

    /// Emits the region for the lanes of a mask, of which some are active.
    pub fn emit_under(mut self, mask: Value) {
        self.subtree(self.input.func.entry(), &Mask { rows: Some(smallvec![mask]), ..Mask::ALL });
    }

    fn lanes_below(&mut self, count: Value) -> Value {
        let width = self.width();
        if let Some(count) = self.b.func.as_const(count) {
            let truth = |lane| self.b.constant(Type::BOOL, (lane < count).into());
            let truths: Vec<_> = (0..width.into()).map(truth).collect();
            return if count < width.into() { self.b.build(&truths) } else { self.or_all(None) };
        }
        let count = self.b.binary_const(BinaryOp::UMin, count, width.into());
        let count = self.b.resize(count, Type::I32, false);
        let count = self.b.splat(count, width);
        let lanes = self.b.steps(self.wide(Type::I32), 1);
        self.b.compare(CompareOp::SLt, lanes, count)
    }

    fn width(&self) -> u16 {
        self.input.seeds.width()
    }

    fn wide(&self, ty: Type) -> Type {
        ty.with_lanes(self.width())
    }

    fn shape(&self, value: Value) -> Shape {
        self.known.shapes.of(value)
    }

    fn row_count(&self, shape: Shape) -> usize {
        if shape.rows { self.input.rows } else { 1 }
    }

    fn note(&mut self, note: Note) {
        self.report.add(self.b.loc, note);
    }

    /// The vector with this first lane and step.
    fn spread(&mut self, first: Value, step: i64) -> Value {
        let vector = self.b.splat(first, self.width());
        if step == 0 {
            vector
        } else if self.b.ty(first).is_ptr() {
            let steps = self.b.steps(self.wide(Type::I64), step);
            self.b.ptr_add(vector, steps, 1)
        } else {
            let steps = self.b.steps(self.b.ty(vector), step);
            self.b.binary(BinaryOp::Add, vector, steps)
        }
    }

    fn forms(&mut self, value: Value, row: usize) -> Forms {
        if !self.forms[value].is_empty() {
            return at(&self.forms[value], row);
        }
        let src = self.input.func;
        let first = match src.op(value) {
            op @ (Op::Const(_) | Op::GlobalAddr(_)) => self.b.func.unplaced(op, src.ty(value)),
            Op::SlotAddr(slot) => self.surroundings.slot(self.b, slot, row),
            op => {
                let index =
                    || src.blocks[src.entry()].params.iter().position(|&param| param == value);
                let leaf = Leaf::of_op(op).or_else(|| index().map(Leaf::Argument));
                self.surroundings.leaf(self.b, leaf.expect("any other value has been emitted"), row)
            }
        };
        Forms { first: Some(first), vector: None }
    }

    /// The first lane of a value of the region.
    fn first(&mut self, value: Value, row: usize) -> Value {
        let forms = self.forms(value, row);
        forms.first.unwrap_or_else(|| self.b.lane(forms.vector.expect("a value has some form"), 0))
    }

    /// All lanes of a value of the region.
    fn vector(&mut self, value: Value, row: usize) -> Value {
        self.forms(value, row).vector.unwrap_or_else(|| {
            let first = self.first(value, row);
            self.spread(
                first,
                self.shape(value).step().expect("only a value with a stride has no vector"),
            )
        })
    }

    fn or_all(&mut self, mask: Option<Value>) -> Value {
        mask.unwrap_or_else(|| self.b.constant(self.wide(Type::BOOL), 1))
    }

    /// The lanes that are active in any row.
    fn union(&mut self, mask: &Mask) -> Option<Value> {
        mask.rows.as_ref()?.iter().copied().reduce(|a, b| self.b.binary(BinaryOp::Or, a, b))
    }

    fn inst(&mut self, inst: Value, mask: &Mask) {
        let Inst { op, loc, .. } = self.input.func.values[inst];
        self.b.loc = loc;
        // A leaf is made where it is used, a result with its call, and lanes in lock step need no barrier.
        if Leaf::of_op(op).is_some() || matches!(op, Op::Result(_) | Op::SubGroupBarrier) {
            return;
        }
        let rows = self.row_count(self.shape(inst));
        let emit = |row| {
            if op.is_pure() {
                return self.pure(inst, row);
            }
            let (mask, occupancy) = match &mask.rows {
                Some(masks) if rows > 1 && masks.len() > 1 => {
                    (Some(masks[row]), Occupancy::Unknown)
                }
                // What all rows share runs once, if any of them is active.
                _ => (self.union(mask), mask.occupancy),
            };
            self.impure(inst, row, Active { width: self.width(), mask, occupancy })
        };
        let forms = (0..rows).map(emit).collect();
        self.forms[inst] = forms;
    }

    fn pure(&mut self, inst: Value, row: usize) -> Forms {
        let shape = self.shape(inst);
        if let Some(unclamped) = self.unclamped(inst) {
            return self.forms(unclamped, row);
        }
        // A guessed value needs the first lanes of what it is made from.
        let guessing = !self.input.guesses.shapes.is_empty();
        let first = shape.stride.is_some()
            || guessing
                && self
                    .input
                    .func
                    .args(inst)
                    .iter()
                    .all(|&arg| self.forms(arg, row).first.is_some());
        Forms {
            first: first.then(|| self.on_first(inst, row)),
            vector: shape.stride.is_none().then(|| self.on_vectors(inst, row)),
        }
    }

    fn on_first(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ty, ref args, .. } = self.input.func.values[inst];
        let firsts: Values = args.iter().map(|&arg| self.first(arg, row)).collect();
        self.b.inst(op, ty, &firsts)
    }

    fn on_vectors(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ty, ref args, .. } = self.input.func.values[inst];
        let mut vectors: Values = args.iter().map(|&arg| self.vector(arg, row)).collect();
        if op == Op::Select && self.shape(args[0]).is_scalar() {
            vectors[0] = self.first(args[0], row);
        }
        self.b.inst(op, self.wide(ty), &vectors)
    }

    fn impure(&mut self, inst: Value, row: usize, active: Active) -> Forms {
        let result = match self.input.func.op(inst) {
            Op::Load(_) | Op::Restore(_) => Some(self.load(inst, row, active)),
            Op::Store(_) | Op::Save(_) => {
                self.store(inst, row, active);
                None
            }
            Op::Atomic(op, space) => self.atomic(inst, op, space, row, active),
            Op::Call(callee) => {
                self.call(inst, callee, row, active);
                None
            }
            Op::SubGroupBallot => Some(self.ballot(inst, row, active)),
            Op::SubGroupShuffle => Some(self.shuffle(inst, row)),
            op @ Op::Fence(_) => Some(self.b.inst(op, Type::VOID, &[])),
            op => unreachable!("the vectoriser has no rule for `{op}`"),
        };
        result.map_or_else(Forms::default, |value| self.forms_of(value))
    }

    fn ballot(&mut self, inst: Value, row: usize, active: Active) -> Value {
        let truth = self.vector(self.input.func.args(inst)[0], row);
        let mask = active.value(self.b);
        let votes = self.b.binary(BinaryOp::And, truth, mask);
        let mut bits = self.b.mask_bits(votes);
        // A tile this wide is no sub-group, and is only asked whether any lane votes.
        if self.width() > 32 {
            let high = self.b.binary_const(BinaryOp::LShr, bits, 32);
            bits = self.b.binary(BinaryOp::Or, bits, high);
        }
        self.b.resize(bits, Type::I32, false)
    }

    fn shuffle(&mut self, inst: Value, row: usize) -> Value {
        let args = self.input.func.args(inst);
        let values = self.vector(args[0], row);
        if self.shape(inst).is_scalar() {
            let lane = self.first(args[1], row);
            return self.b.extract(values, lane);
        }
        let lanes = self.vector(args[1], row);
        self.b.inst(Op::Lookup, self.b.ty(values), &[values, lanes])
    }

    fn forms_of(&self, value: Value) -> Forms {
        let is_vector = self.b.ty(value).is_vector();
        Forms { first: (!is_vector).then_some(value), vector: is_vector.then_some(value) }
    }
}
