//! Thread coarsening: one thread does the same work-item of several neighbouring groups, in step.
//!
//! A short kernel mostly waits for its loads, and a multiprocessor holds only so many threads. With the copies'
//! instructions side by side, each thread has more loads in flight, and what the copies have in common is done once.
//!
//! ```text
//! x = load in[id]          x0 = load in[id]; x1 = load in[id + size]
//! if id < n:               if (id < n) == (id + size < n):
//!     out[id] = f(x)           if id < n: out[id] = f(x0); out[id + size] = f(x1)
//!                          else:
//!                              if id < n: out[id] = f(x0)
//!                              if id + size < n: out[id + size] = f(x1)
//! ```
//!
//! A branch that is short, or depends on data, gets only the last form.
//!
//! Needs: the kernel's function, optimised, with a known group size. No work-item waits for another.
//! Promises: the ids that it asks for are those of the first copy.
//! Trap: groups are unordered, which is all that allows this. Each copy needs its own local memory.

use crate::{Coarsening, joins};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::Context;

/// The most operations that the copies of a kernel may have together. More would take too many registers.
const LARGEST: usize = 700;

/// The assembler predicates a branch over fewer operations than this, and then overlaps the copies by itself.
const LEAST_SPECULATED: usize = 24;

/// The function with as many copies as are worth it and `wanted` allows, and their number.
pub fn run(
    func: &Function,
    kernel: &Kernel,
    wanted: Coarsening,
    context: &Context,
) -> Option<(Function, u32)> {
    let fitting = 1 << (LARGEST / func.size()).checked_ilog2()?;
    let factor = if wanted.is_forced { wanted.factor } else { wanted.factor.min(fitting) };
    let is_obstacle = |op: Op| matches!(op, Op::Call(_) | Op::InSpace(_)) || op.is_sub_group();
    let has_slots = func.uses().any(|value| matches!(func.op(value), Op::SlotAddr(_)));
    if factor < 2 || has_slots || func.insts().any(|inst| is_obstacle(func.op(inst))) {
        return None;
    }
    let func = &with_one_return(func);
    let locals = local_roots(func, kernel, context.module);
    let variance = Variance::of(func, wanted.axis, &locals)?;
    let declaration = Function::define(&func.name, &func.params, &[], func.linkage);
    let mut jam = Jam {
        b: Builder::new(declaration),
        func,
        variance: &variance,
        copies: vec![SecondaryMap::new(); factor as usize],
        blocks: SecondaryMap::new(),
        axis: wanted.axis,
        group_size: context.facts.local_size?[usize::from(wanted.axis)],
    };
    jam.enter(&locals, wanted.local_bytes);
    for &block in &variance.flow.cfg.order {
        jam.block(block);
    }
    Some((jam.b.func, factor))
}

fn with_one_return(func: &Function) -> Function {
    let mut func = func.clone();
    let end = func.add_block();
    for (_, data) in func.blocks.iter_mut().filter(|(block, _)| *block != end) {
        if let Exit::Return(_) = data.exit {
            data.exit = Exit::Jump(Edge::new(end, &[]));
        }
    }
    func
}

/// The values that are the addresses of local variables and arguments.
fn local_roots(func: &Function, kernel: &Kernel, module: &Module) -> Vec<Value> {
    let is_variable =
        |op| matches!(op, Op::GlobalAddr(id) if module.globals[id].space == Space::Local);
    let variables = func.values.keys().filter(|&value| is_variable(func.op(value)));
    let args = kernel.args.iter().zip(&func.blocks[func.entry()].params);
    let args = args.filter(|(arg, _)| arg.kind == ArgKind::Pointer(Space::Local));
    variables.chain(args.map(|(_, &param)| param)).collect()
}

/// A branch on which the copies may differ.
#[derive(Clone)]
struct Fork {
    join: Block,
    between: Vec<Block>,
}

/// What may differ between the copies.
struct Variance {
    flow: Flow,
    varies: SecondaryMap<Value, bool>,
    /// Whether it does so by what is in memory, and not only by its ids.
    is_data: SecondaryMap<Value, bool>,
    forks: SecondaryMap<Block, Option<Fork>>,
}

impl Variance {
    /// Nothing if the copies could leave a loop at different times, or part ways before a barrier.
    fn of(func: &Function, axis: u8, locals: &[Value]) -> Option<Variance> {
        let flow = Some(Flow::new(func)).filter(|flow| flow.loops.reducible)?;
        let joins = joins::of(func, &flow.cfg);
        let mut varies = SecondaryMap::<Value, bool>::new();
        let mut is_data = SecondaryMap::<Value, bool>::new();
        let mut forks = SecondaryMap::<Block, Option<Fork>>::new();
        locals.iter().for_each(|&root| varies[root] = true);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            let mut mark = |marks: &mut SecondaryMap<Value, bool>, value: Value, holds: bool| {
                has_changed |= holds && !std::mem::replace(&mut marks[value], true);
            };
            for &block in &flow.cfg.order {
                let data = &func.blocks[block];
                for &inst in &data.insts {
                    let (op, args) = (func.op(inst), func.args(inst));
                    let is_id = matches!(op, Op::Query(Query::GroupId | Query::GlobalId, own) if own == axis);
                    let differs = is_id || op.watches() || args.iter().any(|&arg| varies[arg]);
                    mark(&mut varies, inst, differs);
                    let reads = differs && (!op.is_pure() || args.iter().any(|&arg| is_data[arg]));
                    mark(&mut is_data, inst, reads);
                }
                for edge in data.exit.edges() {
                    for (&param, &arg) in func.blocks[edge.to].params.iter().zip(&edge.args) {
                        let (differs, reads) = (varies[arg], is_data[arg]);
                        mark(&mut varies, param, differs);
                        mark(&mut is_data, param, reads);
                    }
                }
                if matches!(data.exit, Exit::Branch(condition, _) if varies[condition])
                    && forks[block].is_none()
                {
                    let join = joins[block]?;
                    let between = joins::between(func, &flow.cfg, block, join);
                    let has_barrier = |own: Block| {
                        func.blocks[own].insts.iter().any(|&inst| func.op(inst) == Op::Barrier)
                    };
                    if between
                        .iter()
                        .any(|&own| flow.dominators.dominates(own, block) || has_barrier(own))
                    {
                        return None;
                    }
                    func.blocks[join]
                        .params
                        .iter()
                        .for_each(|&param| mark(&mut varies, param, true));
                    forks[block] = Some(Fork { join, between });
                }
            }
        }
        Some(Variance { flow, varies, is_data, forks })
    }
}

/// What each value of the original is in one copy.
type Copy = SecondaryMap<Value, Option<Value>>;

/// Builds the function in which the copies run in step.
struct Jam<'a> {
    b: Builder,
    func: &'a Function,
    variance: &'a Variance,
    copies: Vec<Copy>,
    /// The blocks that something jumps to so far.
    blocks: SecondaryMap<Block, Option<Block>>,
    axis: u8,
    group_size: u64,
}

impl Jam<'_> {
    fn enter(&mut self, locals: &[Value], local_bytes: u64) {
        let entry = self.func.entry();
        self.blocks[entry] = Some(self.b.block);
        for (index, &param) in self.func.blocks[entry].params.iter().enumerate() {
            let own = self.b.func.param(index);
            self.copies.iter_mut().for_each(|copy| copy[param] = Some(own));
        }
        for &root in locals {
            let first = self.value(0, root);
            for copy in 0..self.copies.len() {
                let own = self.b.ptr_offset(first, copy as i64 * local_bytes as i64);
                self.copies[copy][root] = Some(own);
            }
        }
    }

    fn value(&mut self, copy: usize, value: Value) -> Value {
        let known = self.copies[copy][value];
        known.unwrap_or_else(|| self.b.func.unplaced(self.func.op(value), self.func.ty(value)))
    }

    /// The copies that need a value of their own.
    fn distinct(&self, value: Value) -> std::ops::Range<usize> {
        0..if self.variance.varies[value] { self.copies.len() } else { 1 }
    }

    /// Gives a value to a copy, and to the later ones until they get their own.
    fn define(&mut self, copy: usize, value: Value, own: Value) {
        self.copies[copy..].iter_mut().for_each(|copy| copy[value] = Some(own));
    }

    fn inst(&mut self, copy: usize, inst: Value) -> Value {
        let Inst { op, ty, ref args, loc } = self.func.values[inst];
        let args: Values = args.iter().map(|&arg| self.value(copy, arg)).collect();
        self.b.loc = loc;
        let own = self.b.inst(op, ty, &args);
        let step = match op {
            Op::Query(Query::GroupId, axis) if axis == self.axis => 1,
            Op::Query(Query::GlobalId, axis) if axis == self.axis => self.group_size,
            _ => return own,
        };
        self.b.binary_const(BinaryOp::Add, own, step * copy as u64)
    }

    /// The block in which all copies run `block`.
    fn shared_block(&mut self, block: Block) -> Block {
        if let Some(known) = self.blocks[block] {
            return known;
        }
        let own = self.b.func.add_block();
        self.blocks[block] = Some(own);
        for &param in &self.func.blocks[block].params {
            for copy in self.distinct(param) {
                let value = self.b.func.add_param(own, self.func.ty(param));
                self.define(copy, param, value);
            }
        }
        own
    }

    fn shared_edge(&mut self, edge: &Edge) -> Edge {
        let mut args = Values::new();
        for (&param, &arg) in self.func.blocks[edge.to].params.iter().zip(&edge.args) {
            args.extend(self.distinct(param).map(|copy| self.value(copy, arg)));
        }
        Edge { to: self.shared_block(edge.to), args }
    }

    fn block(&mut self, block: Block) {
        let Some(own) = self.blocks[block] else { return };
        let data = &self.func.blocks[block];
        self.b.block = own;
        for &inst in &data.insts {
            let values: Values = self.distinct(inst).map(|copy| self.inst(copy, inst)).collect();
            values.into_iter().enumerate().for_each(|(copy, own)| self.define(copy, inst, own));
        }
        if let (Some(fork), &Exit::Branch(condition, _)) = (&self.variance.forks[block], &data.exit)
        {
            let size: usize =
                fork.between.iter().map(|&own| self.func.blocks[own].insts.len()).sum();
            let has_loop =
                fork.between.iter().any(|&own| self.variance.flow.loops.headed_by(own).is_some());
            if self.variance.is_data[condition] || (size < LEAST_SPECULATED && !has_loop) {
                return self.one_by_one(block, fork);
            }
            let first = self.value(0, condition);
            let mut differ = self.b.constant(Type::BOOL, 0);
            for copy in 1..self.copies.len() {
                let other = self.value(copy, condition);
                let differs = self.b.binary(BinaryOp::Xor, first, other);
                differ = self.b.binary(BinaryOp::Or, differ, differs);
            }
            let [apart, together] = [(); 2].map(|()| self.b.func.add_block());
            self.b.branch(differ, apart, together);
            self.b.block = apart;
            self.one_by_one(block, fork);
            self.b.block = together;
        }
        let exit = match &data.exit {
            Exit::Jump(edge) => Exit::Jump(self.shared_edge(edge)),
            Exit::Branch(condition, edges) => Exit::Branch(
                self.value(0, *condition),
                edges.each_ref().map(|edge| self.shared_edge(edge)),
            ),
            Exit::Return(_) => Exit::Return(Values::new()),
        };
        self.b.exit(exit);
    }

    /// Has each copy in turn go from the end of `block` to the fork's join.
    fn one_by_one(&mut self, block: Block, Fork { join, between }: &Fork) {
        let func = self.func;
        let mut arrivals = Vec::new();
        for copy in 0..self.copies.len() {
            let shared = self.copies[copy].clone();
            let mut blocks = SecondaryMap::<Block, Option<Block>>::new();
            for &old in between.iter().chain([join]) {
                let new = *blocks[old].insert(self.b.func.add_block());
                for &param in &func.blocks[old].params {
                    let own = self.b.func.add_param(new, func.ty(param));
                    // The join's parameters may still hold those of a loop's last turn.
                    if old != *join {
                        self.copies[copy][param] = Some(own);
                    }
                }
            }
            let own_block = |old: Block| blocks[old].expect("the ways end at the join");
            for &old in [block].iter().chain(between) {
                if old != block {
                    self.b.block = own_block(old);
                    for &inst in &func.blocks[old].insts {
                        self.copies[copy][inst] = Some(self.inst(copy, inst));
                    }
                }
                let mut exit = func.blocks[old].exit.clone();
                exit.map_uses(|value| self.value(copy, value));
                exit.edges_mut().iter_mut().for_each(|edge| edge.to = own_block(edge.to));
                self.b.exit(exit);
            }
            self.copies[copy] = shared;
            self.b.block = own_block(*join);
            arrivals.push(self.b.func.blocks[self.b.block].params.clone());
        }
        let params = 0..func.blocks[*join].params.len();
        let args: Values = params.flat_map(|at| arrivals.iter().map(move |own| own[at])).collect();
        let to = self.shared_block(*join);
        self.b.jump(to, &args);
    }
}
