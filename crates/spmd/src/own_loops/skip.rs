//! Lets a loop pass over whole tiles of iterations that stay on its [quiet](super::quiet) path.
//!
//! After a tile that does not, the loop runs as it is for a while. That rest doubles each time that probing gains
//! nothing, so a loop whose branches are often taken loses little.

use super::body::{Body, Carried, Input};
use super::emit::take_invariants_out;
use crate::cost::{self, Tiles};
use crate::item::Item;
use crate::layout::Layout;
use crate::report::{Note, Report};
use crate::vectorise::emit_row;
use cruller_ir::BinaryOp::*;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::{build, forwarder};

/// The longest rest, in iterations.
const LONGEST_REST: u64 = 1024;

/// A probe must bring the cycles of the quiet path down to this share, since some of it is wasted.
const WORTH_PROBING: f64 = 0.5;

/// A shorter loop is over before its branches have become rare.
const LEAST_TRIPS: u64 = 64;

pub struct Probe {
    pub index: usize,
    body: Body,
    width: u16,
    /// Per iteration that is passed over.
    pub cycles: f64,
}

impl Probe {
    pub fn find(func: &Function, flow: &Flow, index: usize, item: &Item) -> Option<Probe> {
        let body = Body::probe(func, flow, index, item)?;
        let item = &body.item(item);
        let vectors = item.context.target.vectors;
        let width = item.loop_width.unwrap_or(vectors.lanes).max(vectors.narrowest);
        let cycles =
            Tiles::new(&body.func, &body.flow, item, &Layout::of_row(width)).at_width(width, None);
        let is_long = body.counted.likely_trips(func).is_none_or(|trips| trips >= LEAST_TRIPS);
        (item.loop_width.is_some()
            || is_long && cycles < WORTH_PROBING * cost::packed(&body.func, item))
        .then_some(Probe { index, body, width, cycles })
    }

    pub fn emit(mut self, func: &mut Function, flow: &Flow, item: &Item, report: &mut Report) {
        let header = flow.loops.loops[self.index].header;
        let &[entry, latch] = &flow.cfg.preds[header][..] else {
            unreachable!("a counted loop is canonical")
        };
        let loc = func.blocks[self.body.counted.exit.0].exit_loc;
        report.add(loc, Note::SkippingLoop { width: self.width });
        report.has_own_loops = true;
        // The iterations until the next probe, and the rest that follows if it fails at once.
        let [wait, rest] = [(); 2].map(|()| func.add_param(header, Type::I64));
        let head = forwarder(func, header);
        build(func, |b| {
            b.loc = loc;
            b.block = latch.0;
            let shorter = b.binary_const(Sub, wait, 1);
            b.func.edge_mut(latch).args.extend([shorter, rest]);
            b.block = entry.0;
            take_invariants_out(b, &mut self.body);
            let first = [0, self.width.into()].map(|count| b.constant(Type::I64, count));
            b.func.edge_mut(entry).args.extend(first);
            [entry, latch].into_iter().for_each(|edge| b.func.edge_mut(edge).to = head);
            b.block = head;
            self.head(b, header, &self.body.item(item), report);
        });
    }

    fn head(&self, b: &mut Builder, header: Block, item: &Item, report: &mut Report) {
        let Probe { ref body, width, .. } = *self;
        let params = b.func.blocks[b.block].params.clone();
        let [ref starts @ .., wait, rest] = params[..] else { unreachable!("they were added") };
        let [begin, again, tile, onwards, stop] = [(); 5].map(|()| b.func.add_block());
        let is_due = b.compare_const(CompareOp::Eq, wait, 0);
        b.exit(Exit::Branch(is_due, [Edge::new(begin, &[]), Edge::new(header, &params)]));

        b.block = begin;
        let count = body.counted.trips_from(b, starts[body.counted.variable]);
        let [zero, lanes] = [0, width.into()].map(|count| b.constant(Type::I64, count));
        b.jump(again, &[zero]);
        b.block = again;
        let passed = b.func.add_param(again, Type::I64);
        let advance = |(carried, &start): (&Carried, &Value)| match carried {
            Carried::Induction(step) => step.advance(b, start, passed),
            _ => start,
        };
        let values: Vec<_> = body.carried.iter().zip(starts).map(advance).collect();
        let further = b.binary(Add, passed, lanes);
        let fits = b.compare(CompareOp::ULe, further, count);
        b.branch(fits, tile, stop);

        b.block = tile;
        let none = b.constant(Type::I32.with_lanes(width), 0);
        let alarms = b.slot("", Type::I32.size() * u64::from(width), 64);
        b.store(alarms, none, Mem::SCRATCH);
        let inputs = body.inputs.iter().map(|&input| match input {
            Input::Invariant(value) => value,
            Input::Slot(slot) => b.func.unplaced(Op::SlotAddr(slot), Type::PTR),
            Input::Carried(at) => values[at],
            Input::Alarms => alarms,
            Input::Totals(_) => unreachable!("a probe has no reductions"),
        });
        let inputs: Vec<_> = inputs.collect();
        emit_row(b, (&body.func, &body.flow), &inputs, width, item, report, |vectoriser| {
            vectoriser.emit(None)
        });
        let raised = b.load(b.ty(none), alarms, Mem::SCRATCH);
        let raised = b.compare(CompareOp::Ne, raised, none);
        let is_raised = b.any(raised);
        b.branch(is_raised, stop, onwards);
        b.block = onwards;
        b.jump(again, &[further]);

        b.block = stop;
        let has_gained = b.compare(CompareOp::Ne, passed, zero);
        let wait = b.select(has_gained, lanes, rest);
        let longer = b.binary_const(Shl, wait, 1);
        let longer = b.binary_const(UMin, longer, LONGEST_REST);
        b.jump(header, &[&values[..], &[wait, longer]].concat());
    }
}
