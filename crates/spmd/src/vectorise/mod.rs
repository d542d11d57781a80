//! Emits a region for a tile of work-items at once.
//!
//! A value with a stride is computed for its first lane only, and becomes a vector where
//! one is needed. A value is computed once per row only if the rows differ.

mod control;
mod guard;
mod memory;
mod serial;
mod strided;
mod tree;

pub use serial::combiner;

use crate::Machine;
use crate::bundles::Bundle;
use crate::report::{Note, Report};
use crate::shape::{Seeds, Shape, Shapes};
use crate::speculate::{Guesses, Likely};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;

/// One entry per row, or one for all of them.
type Rows<T> = SmallVec<[T; 2]>;

fn at<T: Copy>(rows: &[T], row: usize) -> T {
    rows[row.min(rows.len() - 1)]
}

/// A value of the source in one row.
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
    /// Whether some lane is known to be active.
    live: bool,
}

/// The lanes of one row that run an instruction.
#[derive(Clone, Copy, Debug)]
struct Active {
    lanes: Option<Value>,
    live: bool,
}

/// A region and its analyses.
pub struct Source<'a> {
    pub func: &'a Function,
    pub flow: &'a Flow,
    pub seeds: Seeds<'a>,
    pub guesses: &'a Guesses,
    pub module: &'a Module,
    /// The parameters whose stores bypass the caches.
    pub streamed: &'a [usize],
}

/// The first lane's value, in a row, of a parameter, a query or a slot's address.
pub type Leaf<'a> = &'a mut dyn FnMut(&mut Builder, Value, usize) -> Value;

pub struct Vectoriser<'a> {
    b: &'a mut Builder,
    src: &'a Function,
    source: &'a Source<'a>,
    machine: &'a Machine,
    report: &'a mut Report,
    leaf: Leaf<'a>,
    shapes: Shapes,
    likely: Likely,
    width: u16,
    rows: usize,
    forms: SecondaryMap<Value, Rows<Forms>>,
    constants: FxHashMap<(Type, Vec<u64>), Value>,
    tree: tree::Tree,
    entrances: SecondaryMap<Block, control::Entrance>,
    bundles: FxHashMap<Value, Rc<Bundle>>,
    /// The fields of a bundle that is loaded, by its first member and the row.
    fields: FxHashMap<(Value, usize), Vec<Value>>,
    /// The values that read each call's results, with their indices.
    results: FxHashMap<Value, Vec<(Value, u16)>>,
    used: SecondaryMap<Value, bool>,
    /// The tile's own mask, if that is a known number of leading lanes.
    prefix: Option<(Value, u16)>,
}

impl<'a> Vectoriser<'a> {
    pub fn new(
        b: &'a mut Builder,
        source: &'a Source<'a>,
        rows: usize,
        leaf: Leaf<'a>,
        machine: &'a Machine,
        report: &'a mut Report,
    ) -> Self {
        let Source { func, flow, seeds, guesses, .. } = *source;
        let shapes = Shapes::new(func, flow, seeds, &guesses.shapes);
        let mut results = FxHashMap::<_, Vec<_>>::default();
        for inst in func.insts() {
            if let Op::Result(index) = func.op(inst) {
                results.entry(func.args(inst)[0]).or_default().push((inst, index));
            }
        }
        let mut used = SecondaryMap::new();
        func.uses().for_each(|value| used[value] = true);
        Vectoriser {
            results,
            used,
            prefix: None,
            b,
            src: func,
            source,
            machine,
            report,
            leaf,
            likely: Likely::new(func, flow, &shapes, seeds.width),
            tree: tree::Tree::new(func, flow, &shapes),
            shapes,
            width: seeds.width,
            rows,
            forms: SecondaryMap::new(),
            constants: FxHashMap::default(),
            entrances: SecondaryMap::new(),
            bundles: FxHashMap::default(),
            fields: FxHashMap::default(),
        }
    }

    /// Emits the region for the lanes below `count`, an `I64` that is not 0, or for all.
    pub fn emit(mut self, count: Option<Value>) {
        let rows = count.map(|count| {
            let known = self.b.func.as_const(count).filter(|&count| count < self.width.into());
            let count = self.b.binary_const(BinaryOp::UMin, count, self.width.into());
            let count = self.b.resize(count, Type::I32, false);
            let (lanes, count) = (self.steps(Type::I32, 1), self.splat(count));
            let lanes = self.b.compare(CompareOp::SLt, lanes, count);
            self.prefix = known.map(|count| (lanes, count as u16));
            smallvec![lanes]
        });
        self.subtree(self.src.entry(), &Mask { rows, live: true });
    }

    fn wide(&self, ty: Type) -> Type {
        ty.with_lanes(self.width)
    }

    fn row_count(&self, shape: Shape) -> usize {
        if shape.rows { self.rows } else { 1 }
    }

    fn note(&mut self, note: Note) {
        self.report.add(self.b.loc, note);
    }

    fn splat(&mut self, scalar: Value) -> Value {
        self.b.inst(Op::Splat, self.wide(self.b.ty(scalar)), &[scalar])
    }

    fn extract(&mut self, vector: Value, lane: Value) -> Value {
        self.b.inst(Op::Extract, self.b.ty(vector).lane(), &[vector, lane])
    }

    fn lane(&mut self, vector: Value, lane: u16) -> Value {
        let lane = self.b.constant(Type::I32, lane.into());
        self.extract(vector, lane)
    }

    fn permute(&mut self, a: Value, b: Value, picks: impl Iterator<Item = u64>) -> Value {
        let args: Vec<_> =
            [a, b].into_iter().chain(picks.map(|pick| self.b.constant(Type::I32, pick))).collect();
        self.b.inst(Op::Permute, self.b.ty(a).with_lanes(args.len() as u16 - 2), &args)
    }

    /// The vector of 0, `step`, twice that and so on.
    fn steps(&mut self, ty: Type, step: i64) -> Value {
        let lanes: Vec<_> =
            (0..self.width).map(|lane| step.wrapping_mul(lane.into()) as u64).collect();
        *self.constants.entry((ty, lanes)).or_insert_with_key(|(_, lanes)| {
            let lanes: Vec<_> = lanes.iter().map(|&bits| self.b.constant(ty, bits)).collect();
            let vector =
                self.b.func.add_value(Op::Build, ty.with_lanes(self.width), &lanes, Loc::default());
            self.b.func.blocks[Block::new(0)].insts.push(vector);
            vector
        })
    }

    /// The vector with this first lane and step.
    fn spread(&mut self, first: Value, step: i64) -> Value {
        let (ty, vector) = (self.b.ty(first), self.splat(first));
        if step == 0 {
            vector
        } else if ty.is_ptr() {
            let steps = self.steps(Type::I64, step);
            self.b.ptr_add(vector, steps, 1)
        } else {
            let steps = self.steps(ty, step);
            self.b.binary(BinaryOp::Add, vector, steps)
        }
    }

    fn forms(&mut self, value: Value, row: usize) -> Forms {
        if !self.forms[value].is_empty() {
            return at(&self.forms[value], row);
        }
        let first = match self.src.op(value) {
            op @ (Op::Const(_) | Op::GlobalAddr(_)) => self.b.func.floating(op, self.src.ty(value)),
            _ => (self.leaf)(self.b, value, row),
        };
        Forms { first: Some(first), vector: None }
    }

    /// The first lane of a value of the source.
    fn first(&mut self, value: Value, row: usize) -> Value {
        let forms = self.forms(value, row);
        forms.first.unwrap_or_else(|| self.lane(forms.vector.expect("a value has some form"), 0))
    }

    /// All lanes of a value of the source.
    fn vector(&mut self, value: Value, row: usize) -> Value {
        self.forms(value, row).vector.unwrap_or_else(|| {
            let first = self.first(value, row);
            self.spread(
                first,
                self.shapes.of(value).step().expect("only a value with a stride has no vector"),
            )
        })
    }

    fn bits(&mut self, lanes: Value) -> Value {
        self.b.inst(Op::MaskBits, Type::I64, &[lanes])
    }

    /// Combines the halves of a mask until it fits a register, and gives the bits of that.
    fn folded_bits(&mut self, mut lanes: Value, op: BinaryOp) -> (Value, u16) {
        while let half = self.b.ty(lanes).lanes / 2
            && half >= self.machine.lanes
        {
            let [low, high] = [0, half].map(|start| self.part(lanes, start, half));
            lanes = self.b.binary(op, low, high);
        }
        (self.bits(lanes), self.b.ty(lanes).lanes)
    }

    /// Some neighbouring lanes of a vector.
    fn part(&mut self, vector: Value, start: u16, count: u16) -> Value {
        if count == 1 {
            self.lane(vector, start)
        } else {
            self.permute(vector, vector, (start..start + count).map(u64::from))
        }
    }

    fn any(&mut self, lanes: Value) -> Value {
        let (bits, _) = self.folded_bits(lanes, BinaryOp::Or);
        self.b.compare_const(CompareOp::Ne, bits, 0)
    }

    fn all(&mut self, lanes: Value) -> Value {
        let (bits, count) = self.folded_bits(lanes, BinaryOp::And);
        self.b.compare_const(CompareOp::Eq, bits, u64::MAX >> (64 - count))
    }

    fn or_all(&mut self, lanes: Option<Value>) -> Value {
        lanes.unwrap_or_else(|| self.b.constant(self.wide(Type::BOOL), 1))
    }

    /// The lanes that are active in any row.
    fn union(&mut self, mask: &Mask) -> Option<Value> {
        mask.rows.as_ref()?.iter().copied().reduce(|a, b| self.b.binary(BinaryOp::Or, a, b))
    }

    /// Emits one of two pieces of code, each of which may give a value.
    fn either(
        &mut self,
        condition: Value,
        mut side: impl FnMut(&mut Self, bool) -> Option<Value>,
    ) -> Option<Value> {
        let [yes, no, join] = [(); 3].map(|()| self.b.func.add_block());
        self.b.branch(condition, yes, no);
        let mut ty = None;
        for (block, truth) in [(yes, true), (no, false)] {
            self.b.block = block;
            let result = side(self, truth);
            ty = result.map(|result| self.b.ty(result));
            self.b.jump(join, result.as_slice());
        }
        self.b.block = join;
        ty.map(|ty| self.b.func.add_param(join, ty))
    }

    /// Emits code that must not run without an active lane, and that gives a value of type `ty`.
    fn if_live(
        &mut self,
        active: Active,
        ty: Type,
        mut emit: impl FnMut(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let Some(lanes) = active.lanes.filter(|_| !active.live) else { return emit(self) };
        let live = self.any(lanes);
        self.either(live, |this, live| {
            if live { emit(this) } else { (ty != Type::VOID).then(|| this.b.constant(ty, 0)) }
        })
    }

    fn inst(&mut self, inst: Value, mask: &Mask) {
        let op = self.src.op(inst);
        self.b.loc = self.src.values[inst].loc;
        if matches!(op, Op::Query(..) | Op::Result(_) | Op::SubGroupBarrier) {
            return;
        }
        let rows = self.row_count(self.shapes.of(inst));
        let mut forms = Rows::new();
        for row in 0..rows {
            if op.is_pure() {
                forms.push(self.pure(inst, row));
                continue;
            }
            let active = match &mask.rows {
                Some(lanes) if rows > 1 => {
                    Active { lanes: Some(at(lanes, row)), live: mask.live && lanes.len() == 1 }
                }
                _ => Active { lanes: self.union(mask), live: mask.live },
            };
            forms.push(self.impure(inst, row, active));
        }
        self.forms[inst] = forms;
    }

    fn pure(&mut self, inst: Value, row: usize) -> Forms {
        let shape = self.shapes.of(inst);
        if let Some(unclamped) = self.unclamped(inst) {
            return self.forms(unclamped, row);
        }
        // A guessed value needs the first lanes of what it is made from.
        let guessing = !self.source.guesses.shapes.is_empty();
        let first = shape.stride.is_some()
            || guessing
                && self.src.args(inst).iter().all(|&arg| self.forms(arg, row).first.is_some());
        Forms {
            first: first.then(|| self.on_first(inst, row)),
            vector: shape.stride.is_none().then(|| self.on_vectors(inst, row)),
        }
    }

    fn on_first(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ty, ref args, .. } = self.src.values[inst];
        let firsts: Values = args.iter().map(|&arg| self.first(arg, row)).collect();
        self.b.inst(op, ty, &firsts)
    }

    fn on_vectors(&mut self, inst: Value, row: usize) -> Value {
        let Inst { op, ty, ref args, .. } = self.src.values[inst];
        let mut vectors: Values = args.iter().map(|&arg| self.vector(arg, row)).collect();
        if op == Op::Select && self.shapes.of(args[0]).is_scalar() {
            vectors[0] = self.first(args[0], row);
        }
        self.b.inst(op, self.wide(ty), &vectors)
    }

    fn impure(&mut self, inst: Value, row: usize, active: Active) -> Forms {
        let Inst { op, ty, ref args, .. } = self.src.values[inst];
        let result = match op {
            Op::Load(mem) => self.load(inst, mem, row, active),
            Op::Store(mem) => self.store(inst, mem, row, active),
            Op::Atomic(op, space) => self.atomic(inst, op, space, row, active),
            Op::Call(callee) => self.call(inst, callee, row, active),
            Op::SubGroupBallot => {
                let (truth, lanes) = (self.vector(args[0], row), self.or_all(active.lanes));
                let truth = self.b.binary(BinaryOp::And, truth, lanes);
                let mut bits = self.bits(truth);
                // A tile this wide is no sub-group, and is only asked whether any lane votes.
                if self.width > 32 {
                    let high = self.b.binary_const(BinaryOp::LShr, bits, 32);
                    bits = self.b.binary(BinaryOp::Or, bits, high);
                }
                Some(self.b.resize(bits, ty, false))
            }
            Op::SubGroupShuffle => {
                let (values, lane) = (self.vector(args[0], row), self.first(args[1], row));
                Some(if self.shapes.of(inst).is_scalar() {
                    self.extract(values, lane)
                } else {
                    let lanes = self.vector(args[1], row);
                    self.b.inst(Op::Lookup, self.wide(ty), &[values, lanes])
                })
            }
            _ => Some(self.b.inst(op, ty, &[])),
        };
        result.map_or_else(Forms::default, |value| self.forms_of(value))
    }

    fn forms_of(&self, value: Value) -> Forms {
        let is_vector = self.b.ty(value).is_vector();
        Forms { first: (!is_vector).then_some(value), vector: is_vector.then_some(value) }
    }
}
