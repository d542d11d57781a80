//! Puts a loop's vector versions before it. The loop itself stays, for the iterations that they leave.
//!
//! Trap: a test that fails may pass one iteration later, as where a row meets a column. So a long loop takes one
//! iteration, as a masked tile of one lane, and tries once more.

use super::Choice;
use super::body::{Body, Carried, Input};
use crate::item::Item;
use crate::report::{Note, Report};
use crate::vectorise::emit_row;
use cruller_ir::BinaryOp::*;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::build;
use cruller_opt::induction::Step;

/// A loop is worth a second test if it has this many tiles.
const TILES_FOR_RETRY: u64 = 4;

pub fn run(func: &mut Function, flow: &Flow, mut choice: Choice, item: &Item, report: &mut Report) {
    let header = flow.loops.loops[choice.index].header;
    let (preheader, _) = flow.cfg.preds[header][0];
    let loc = func.blocks[choice.body.counted.exit.0].exit_loc;
    report
        .add(loc, Note::OwnLoop { width: choice.width, is_tested: choice.dependences.tests() > 0 });
    report.has_own_loops = true;
    let starts = func.blocks[preheader].take_exit().edges()[0].args.clone();
    build(func, |b| {
        b.loc = loc;
        b.block = preheader;
        take_invariants_out(b, &mut choice.body);
        let item = &choice.body.item(item);
        Emitter { b, choice: &choice, item, report }.runs(&starts, header);
    });
}

/// Computes all that the vector loops take from the loop's own blocks before it.
pub fn take_invariants_out(b: &mut Builder, body: &mut Body) {
    let Body { inputs, carried, counted, invariants, .. } = body;
    *counted = counted.before_loop(b, invariants);
    for input in inputs {
        if let Input::Invariant(value) = input {
            *value = invariants.before_loop(b, *value);
        }
    }
    for carried in carried {
        if let Carried::Induction(Step { amount, .. }) = carried {
            *amount = invariants.before_loop(b, *amount);
        }
    }
}

struct Emitter<'a> {
    b: &'a mut Builder,
    choice: &'a Choice,
    item: &'a Item<'a>,
    report: &'a mut Report,
}

impl Emitter<'_> {
    /// Takes one run of iterations after another, and goes on to the loop's `header` once none is worth vectors.
    fn runs(&mut self, starts: &[Value], header: Block) {
        let Choice { body, dependences, width, tail_width, least_trips, .. } = self.choice;
        let [head, test, vectors] = [(); 3].map(|()| self.b.func.add_block());
        let first_try = self.b.constant(Type::BOOL, 1);
        self.b.jump(head, &[starts, &[first_try]].concat());
        self.b.block = head;
        let values: Vec<_> =
            starts.iter().map(|&start| self.b.func.add_param(head, self.b.ty(start))).collect();
        let may_retry = self.b.func.add_param(head, Type::BOOL);
        let count = body.counted.trips_from(self.b, values[body.counted.variable]);
        let count = self.b.binary_const(UMin, count, dependences.longest_run());
        let is_worth_it = self.at_least(count, *least_trips);
        let one_at_a_time = Edge::new(header, &values);
        self.b.exit(Exit::Branch(is_worth_it, [Edge::new(test, &[]), one_at_a_time.clone()]));

        self.b.block = test;
        let unused_totals = self.totals(1, &values);
        let inputs = self.inputs(&values, &unused_totals);
        let holds = dependences.emit_test(self.b, body, &inputs, count, *width);
        let is_long = self.at_least(count, TILES_FOR_RETRY * u64::from(*width));
        let retries = self.b.binary(And, may_retry, is_long);
        let goes_on = self.b.binary(Or, holds, retries);
        self.b.exit(Exit::Branch(goes_on, [Edge::new(vectors, &[]), one_at_a_time]));

        self.b.block = vectors;
        // At least `least_trips` come here, so one of the two loops runs, and the head is never entered in vain.
        let [one, least_masked] = [1, *least_trips].map(|count| self.b.constant(Type::I64, count));
        let count = self.b.select(holds, count, one);
        let least_masked = self.b.select(holds, least_masked, one);
        let (values, left) = self.tiles(&values, count, *width, None);
        let (values, _) = self.tiles(&values, left, *tail_width, Some(least_masked));
        self.b.jump(head, &[&values[..], &[holds]].concat());
    }

    fn at_least(&mut self, count: Value, least: u64) -> Value {
        let least = self.b.constant(Type::I64, least);
        self.b.compare(CompareOp::SLe, least, count)
    }

    /// A variable for each reduction, with its identity in every lane.
    fn totals(&mut self, width: u16, values: &[Value]) -> Vec<Option<Value>> {
        let totals = self.choice.body.carried.iter().zip(values).map(|(carried, &value)| {
            let Carried::Reduction(reduction) = carried else { return None };
            let ty = self.b.ty(value).with_lanes(width);
            let address = self.b.slot("", ty.size() * u64::from(width), 64);
            let identity = self.b.constant(ty, reduction.identity);
            self.b.store(address, identity, Mem::SCRATCH);
            Some(address)
        });
        totals.collect()
    }

    fn inputs(&mut self, values: &[Value], totals: &[Option<Value>]) -> Vec<Value> {
        let inputs = self.choice.body.inputs.iter().map(|&input| match input {
            Input::Invariant(value) => value,
            Input::Slot(slot) => self.b.func.unplaced(Op::SlotAddr(slot), Type::PTR),
            Input::Carried(at) => values[at],
            Input::Alarms => unreachable!("only a probe has them"),
            Input::Totals(at) => totals[at].expect("a reduction has totals"),
        });
        inputs.collect()
    }

    /// Runs whole tiles of the next `count` iterations, or masked ones while at least `least_masked` are left.
    /// Gives the header's parameters after them, and the iterations that are left.
    fn tiles(
        &mut self,
        starts: &[Value],
        count: Value,
        width: u16,
        least_masked: Option<Value>,
    ) -> (Vec<Value>, Value) {
        let body = &self.choice.body;
        let totals = self.totals(width, starts);
        let [header, tile, done] = [(); 3].map(|()| self.b.func.add_block());
        self.b.jump(header, &[starts, &[count]].concat());
        self.b.block = header;
        let values: Vec<_> =
            starts.iter().map(|&start| self.b.func.add_param(header, self.b.ty(start))).collect();
        let left = self.b.func.add_param(header, Type::I64);
        let least = least_masked.unwrap_or_else(|| self.b.constant(Type::I64, width.into()));
        let goes_on = self.b.compare(CompareOp::SLe, least, left);
        self.b.branch(goes_on, tile, done);

        self.b.block = tile;
        let inputs = self.inputs(&values, &totals);
        let mut unheard = Report::default();
        let report = if least_masked.is_some() { &mut unheard } else { &mut *self.report };
        emit_row(
            self.b,
            (&body.func, &body.flow),
            &inputs,
            width,
            self.item,
            report,
            |vectoriser| vectoriser.emit(least_masked.map(|_| left)),
        );
        let lanes = least_masked.map_or(least, |_| self.b.binary_const(SMin, left, width.into()));
        let advance = |(carried, &value): (&Carried, &Value)| match carried {
            Carried::Induction(step) => step.advance(self.b, value, lanes),
            _ => value,
        };
        let mut nexts: Vec<_> = body.carried.iter().zip(&values).map(advance).collect();
        nexts.push(self.b.binary(Sub, left, lanes));
        self.b.jump(header, &nexts);

        self.b.block = done;
        let ends = body.carried.iter().zip(values).zip(totals).map(|((carried, value), totals)| {
            let (Carried::Reduction(reduction), Some(totals)) = (carried, totals) else {
                return value;
            };
            let lanes = self.b.load(self.b.ty(value).with_lanes(width), totals, Mem::SCRATCH);
            let total = fold_lanes(self.b, reduction.combine, lanes);
            self.b.binary(reduction.combine, value, total)
        });
        (ends.collect(), left)
    }
}

fn fold_lanes(b: &mut Builder, combine: BinaryOp, mut vector: Value) -> Value {
    // Not every target has vectors of fewer lanes.
    while b.ty(vector).lanes > 4 {
        let half = b.ty(vector).lanes / 2;
        let [low, high] = [0, half].map(|start| b.part(vector, start, half));
        vector = b.binary(combine, low, high);
    }
    let lanes = b.lanes(vector);
    lanes[1..].iter().fold(lanes[0], |total, &lane| b.binary(combine, total, lane))
}
