//! Outlining: makes a function of one iteration of a loop, in which [`Env::Lane`] counts the iterations.
//!
//! Its parameters are the kernel's, the addresses of private variables and of reductions, and then what else it
//! takes from outside. In that order, alias analysis still knows the objects.

use super::quiet;
use super::reduction::{self, Reduction};
use crate::item::{self, Item};
use crate::layout::LARGEST_VERSIONED;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::Copier;
use cruller_opt::induction::{Counted, Step, passed_to_header};
use cruller_opt::invariants::Invariants;
use cruller_opt::tidy;

/// What a parameter of the loop's header does from one iteration to the next.
#[derive(Clone, Copy, Debug)]
pub enum Carried {
    Induction(Step),
    Reduction(Reduction),
    /// It changes only off the [quiet] path.
    Unchanged,
}

/// What is passed for a parameter of the body.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    Invariant(Value),
    Slot(Slot),
    /// The first lane of the header's parameter with this index.
    Carried(usize),
    /// The address of that parameter's total for each lane.
    Totals(usize),
    /// The address of an `I32` for each lane, which is set if the lane leaves the quiet path.
    Alarms,
}

pub struct Body {
    pub func: Function,
    pub flow: Flow,
    pub inputs: Vec<Input>,
    kinds: Vec<ArgKind>,
    /// These three are of the loop in its own function.
    pub carried: Vec<Carried>,
    pub counted: Counted,
    pub invariants: Invariants,
}

impl Body {
    /// There is none unless the loop is counted, carries only inductions and reductions, and has no effect but
    /// plain stores.
    pub fn outline(host: &Function, flow: &Flow, index: usize, item: &Item) -> Option<Body> {
        let data = &flow.loops.loops[index];
        let insts = || data.blocks.iter().flat_map(|&block| &host.blocks[block].insts).copied();
        let is_plain = |inst| match host.op(inst) {
            Op::Store(mem) => !mem.volatile,
            Op::Call(callee) => item.callees.is_arithmetic(callee),
            op => !op.has_effect() && !op.is_sub_group(),
        };
        if !insts().all(is_plain) || insts().count() > LARGEST_VERSIONED {
            return None;
        }
        let carry =
            |param, next| reduction::find(host, flow, index, param, next).map(Carried::Reduction);
        let (counted, invariants, carried) = analyse(host, flow, index, carry)?;
        Some(Body::of_blocks(
            Source { host, flow, index, blocks: &data.blocks },
            counted,
            invariants,
            carried,
            item,
        ))
    }

    /// The loop's [quiet] path alone, if it is counted and has one.
    pub fn probe(host: &Function, flow: &Flow, index: usize, item: &Item) -> Option<Body> {
        let (counted, invariants, carried) =
            analyse(host, flow, index, |_, _| Some(Carried::Unchanged))?;
        let params = host.blocks[flow.loops.loops[index].header].params.iter().copied().enumerate();
        let unchanged: Vec<_> =
            params.filter(|&(at, _)| matches!(carried[at], Carried::Unchanged)).collect();
        let blocks = &quiet::path(host, flow, index, &unchanged)?;
        Some(Body::of_blocks(
            Source { host, flow, index, blocks },
            counted,
            invariants,
            carried,
            item,
        ))
    }

    fn of_blocks(
        source: Source,
        counted: Counted,
        invariants: Invariants,
        carried: Vec<Carried>,
        item: &Item,
    ) -> Body {
        let Source { host, flow, index, blocks } = source;
        let data = &flow.loops.loops[index];
        let is_probe = blocks.len() < data.blocks.len();
        let insts = || blocks.iter().flat_map(|&block| &host.blocks[block].insts).copied();
        let params = &host.blocks[data.header].params;
        let [_, nexts] = passed_to_header(host, flow, index).expect("a counted loop is canonical");
        let b = Builder::new(Function::define(&host.name, &[], &[], Linkage::Internal));
        let mut outliner = Outliner { host, b, copier: Copier::default(), inputs: Vec::new() };
        let mut kinds = item.kinds.to_vec();
        let totals = outliner.add_objects(&carried, &mut kinds);
        let alarms = is_probe.then(|| outliner.add_private(Input::Alarms, &mut kinds));
        let exits = blocks.iter().flat_map(|&block| host.blocks[block].exit.uses());
        let used =
            insts().flat_map(|inst| host.args(inst).iter().copied().chain([inst])).chain(exits);
        used.filter(|&value| invariants.contains(value))
            .for_each(|value| _ = outliner.invariant(value));
        let places = outliner.start_iteration(params, &carried, &totals);
        outliner.copy_blocks(source, &counted, alarms, places.into_iter().zip(nexts));

        let Outliner { b: Builder { mut func, .. }, inputs, .. } = outliner;
        tidy(&mut func, &item.context.with_params(&kinds));
        let flow = item::canonicalise(&mut func);
        Body { func, flow, inputs, kinds, carried, counted, invariants }
    }

    /// What passes know of the body. Its private variables are not interleaved, so its calls are serial.
    pub fn item<'a>(&'a self, host: &Item<'a>) -> Item<'a> {
        let context = host.context.with_params(&self.kinds);
        Item { kinds: &self.kinds, context, vectorises_calls: false, ..*host }
    }
}

/// Some blocks of a loop.
#[derive(Clone, Copy)]
struct Source<'a> {
    host: &'a Function,
    flow: &'a Flow,
    index: usize,
    blocks: &'a [Block],
}

/// How a loop is counted and what it carries. `other` is asked about each parameter that is no induction, with the
/// value that it gets next.
fn analyse(
    host: &Function,
    flow: &Flow,
    index: usize,
    other: impl Fn(Value, Value) -> Option<Carried>,
) -> Option<(Counted, Invariants, Vec<Carried>)> {
    let data = &flow.loops.loops[index];
    let invariants = Invariants::new(host, &data.blocks);
    let counted = Counted::find(host, flow, index, &invariants)?;
    let [_, nexts] = passed_to_header(host, flow, index)?;
    let carry = |(&param, next)| {
        Step::of(host, &invariants, param, next)
            .map(Carried::Induction)
            .or_else(|| other(param, next))
    };
    let carried =
        host.blocks[data.header].params.iter().zip(nexts).map(carry).collect::<Option<_>>()?;
    Some((counted, invariants, carried))
}

struct Outliner<'a> {
    host: &'a Function,
    b: Builder,
    copier: Copier,
    inputs: Vec<Input>,
}

impl Outliner<'_> {
    fn add(&mut self, input: Input, ty: Type) -> Value {
        self.inputs.push(input);
        self.b.func.params.push(ty);
        self.b.func.add_param(self.b.func.entry(), ty)
    }

    fn add_private(&mut self, input: Input, kinds: &mut Vec<ArgKind>) -> Value {
        kinds.push(ArgKind::Pointer(Space::Private));
        self.add(input, Type::PTR)
    }

    /// Adds the parameters that are objects, and gives those of the reductions.
    fn add_objects(&mut self, carried: &[Carried], kinds: &mut Vec<ArgKind>) -> Vec<Option<Value>> {
        let host = self.host;
        for &param in &host.blocks[host.entry()].params {
            let copy = self.add(Input::Invariant(param), host.ty(param));
            self.copier.values.insert(param, copy);
        }
        let slots: Vec<_> =
            host.slots.keys().map(|slot| self.add_private(Input::Slot(slot), kinds)).collect();
        for (value, inst) in &host.values {
            if let Op::SlotAddr(slot) = inst.op {
                self.copier.values.insert(value, slots[slot.index()]);
            }
        }
        let totals = carried.iter().enumerate().map(|(at, carried)| {
            matches!(carried, Carried::Reduction(_))
                .then(|| self.add_private(Input::Totals(at), kinds))
        });
        totals.collect()
    }

    /// A pointer is computed anew from its root, and anything else is passed.
    fn invariant(&mut self, value: Value) -> Value {
        if let Some(&copy) = self.copier.values.get(&value) {
            return copy;
        }
        let Inst { op, ty, ref args, .. } = self.host.values[value];
        let copy = match op {
            Op::PtrAdd(_) => {
                let args = [args[0], args[1]].map(|arg| self.invariant(arg));
                self.b.inst(op, ty, &args)
            }
            _ if op.is_unplaced() => self.b.func.unplaced(op, ty),
            _ => self.add(Input::Invariant(value), ty),
        };
        self.copier.values.insert(value, copy);
        copy
    }

    /// Gives the header's parameters their values in a lane, and gives the places of the lane's totals.
    fn start_iteration(
        &mut self,
        params: &[Value],
        carried: &[Carried],
        totals: &[Option<Value>],
    ) -> Vec<Option<Value>> {
        let lane = self.b.env(Env::Lane);
        let start = |(at, &param): (usize, &Value)| {
            let ty = self.host.ty(param);
            let place = totals[at].map(|totals| self.b.ptr_add(totals, lane, ty.size()));
            let value = match (carried[at], place) {
                (Carried::Induction(step), _) => {
                    let first = self.add(Input::Carried(at), ty);
                    Step { amount: self.invariant(step.amount), ..step }.advance(
                        &mut self.b,
                        first,
                        lane,
                    )
                }
                (Carried::Unchanged, _) => self.add(Input::Carried(at), ty),
                (_, place) => self.b.load(ty, place.expect("a reduction has totals"), Mem::SCRATCH),
            };
            self.copier.values.insert(param, value);
            place
        };
        params.iter().enumerate().map(start).collect()
    }

    /// `nexts` are the values that go round, each with its place if it is a total.
    fn copy_blocks(
        &mut self,
        Source { flow, index, blocks, .. }: Source,
        counted: &Counted,
        alarms: Option<Value>,
        nexts: impl Iterator<Item = (Option<Value>, Value)>,
    ) {
        let Outliner { host, b, copier, .. } = self;
        let data = &flow.loops.loops[index];
        let elsewhere = b.func.add_block();
        let targets = blocks.iter().flat_map(|&block| host.blocks[block].exit.edges());
        copier.blocks.extend(targets.map(|edge| (edge.to, elsewhere)));
        copier.import(&mut b.func, host, blocks, Loc::default());
        b.jump(copier.blocks[&data.header], &[]);
        for block in blocks {
            let edges = b.func.blocks[copier.blocks[block]].exit.edges_mut().iter_mut();
            edges.filter(|edge| edge.to == elsewhere).for_each(|edge| edge.args.clear());
        }
        if let Some(alarms) = alarms {
            b.block = elsewhere;
            let lane = b.env(Env::Lane);
            let own = b.ptr_add(alarms, lane, Type::I32.size());
            let set = b.constant(Type::I32, 1);
            b.store(own, set, Mem::SCRATCH);
        }
        // Only iterations that are known to go round come here.
        let (tested, leaving) = counted.exit;
        let exit = &mut b.func.blocks[copier.blocks[&tested]].exit;
        *exit = Exit::Jump(exit.edges()[1 - leaving].clone());
        b.block = copier.blocks[&flow.cfg.preds[data.header][1].0];
        for (place, next) in nexts {
            place.inspect(|&place| b.store(place, copier.values[&next], Mem::SCRATCH));
        }
        b.ret(&[]);
    }
}
