//! Turns branches into masks and flags.
//!
//! Blocks run in the order of [`super::tree`]. Taking an edge only assigns variables of its
//! target: whether it runs, for which lanes, and with what parameters. The only other jump is
//! from a latch, which is last in its loop and is skipped once no lane reaches it.

use super::tree::Entry;
use super::{Forms, Mask, Rows, Vectoriser, at};
use crate::bundles;
use crate::report::Note;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::{Storage, Variable};

/// A block with no more than this many pure operations runs without a test for active lanes.
const UNTESTED: usize = 12;

/// The variables of one parameter in one row.
#[derive(Clone, Copy, Debug)]
struct Carrier {
    first: Option<Variable>,
    vector: Option<Variable>,
}

/// The variables that the edges into a block assign.
#[derive(Clone, Debug, Default)]
pub struct Entrance {
    flag: Option<Variable>,
    mask: Rows<Variable>,
    params: Vec<Rows<Carrier>>,
    /// Whether the variables may already hold something that must be kept.
    assigned: bool,
    /// A condition that `mask` holds only under.
    when: Option<Value>,
    /// Where a back edge goes.
    header: Option<Block>,
}

impl Vectoriser<'_> {
    /// Emits a block, for lanes that are known to have reached it, and what it dominates.
    pub(super) fn subtree(&mut self, block: Block, mask: &Mask) {
        let divergent =
            self.source.flow.loops.headed_by(block).map(|index| self.shapes.divergent_loop[index]);
        let after = self.tree.after[block].clone();
        let mut inside = mask.clone();
        if divergent == Some(true) {
            self.report.add(self.src.blocks[block].exit_loc, Note::DivergentLoop);
            for &child in &after {
                self.open(child);
                // An exit is taken in many iterations.
                self.entrances[child].assigned = true;
            }
            self.entrances[block].mask = self.mask_variables();
            self.set_mask(block, mask);
        }
        if divergent.is_some() {
            let header = self.b.func.add_block();
            self.b.jump(header, &[]);
            (self.b.block, self.entrances[block].header) = (header, Some(header));
        }
        match divergent {
            Some(true) => inside.rows = Some(self.get_mask(block)),
            Some(false) => after.iter().for_each(|&child| self.open(child)),
            None => {}
        }
        self.block(block, &inside);
        for child in self.tree.inner[block].clone() {
            self.enter(child, &inside);
        }
        for child in after {
            self.enter(child, mask);
        }
    }

    fn block(&mut self, block: Block, mask: &Mask) {
        let data = &self.src.blocks[block];
        for (&param, carriers) in data.params.iter().zip(self.entrances[block].params.clone()) {
            let mut get =
                |variable: Option<Variable>| variable.map(|variable| variable.get(self.b));
            self.forms[param] = carriers
                .iter()
                .map(|carrier| Forms { first: get(carrier.first), vector: get(carrier.vector) })
                .collect();
        }
        self.bundles =
            bundles::find(self.src, &self.shapes, &data.insts, self.width, mask.rows.is_none());
        data.insts.iter().for_each(|&inst| self.inst(inst, mask));
        self.b.loc = data.exit_loc;
        self.tree.inner[block].clone().into_iter().for_each(|child| self.open(child));
        match &data.exit {
            Exit::Return(_) => {}
            Exit::Jump(edge) if self.source.flow.cfg.retreats(block, edge.to) => {
                self.repeat(edge, mask)
            }
            Exit::Jump(edge) => self.take(edge, mask, None, mask),
            Exit::Branch(condition, [yes, no]) if !self.shapes.divergent_branch[block] => {
                self.note(if self.is_guessed(*condition) {
                    Note::GuessedBranch
                } else {
                    Note::UniformBranch
                });
                let truth = self.first(*condition, 0);
                let falsehood = self.b.not(truth);
                self.take(yes, mask, Some(truth), mask);
                self.take(no, mask, Some(falsehood), mask);
            }
            Exit::Branch(condition, edges) => {
                self.note(Note::DivergentBranch);
                let count = self
                    .row_count(self.shapes.of(*condition))
                    .max(mask.rows.as_ref().map_or(1, |rows| rows.len()));
                for (edge, inverted) in edges.iter().zip([false, true]) {
                    let (when, condition) =
                        if inverted { (None, *condition) } else { self.split_uniform(*condition) };
                    let rows = (0..count).map(|row| {
                        let truth = self.vector(condition, row);
                        let truth = if inverted { self.b.not(truth) } else { truth };
                        mask.rows.as_ref().map_or(truth, |rows| {
                            self.b.binary(BinaryOp::And, at(rows, row), truth)
                        })
                    });
                    let taking = Mask { rows: Some(rows.collect()), live: false };
                    self.take(edge, &taking, when, mask);
                }
            }
        }
    }

    /// A condition as a uniform part, which needs no vector, and the rest.
    fn split_uniform(&mut self, condition: Value) -> (Option<Value>, Value) {
        match (self.src.op(condition), self.src.args(condition)) {
            (Op::Binary(BinaryOp::And), &[a, b]) if self.shapes.of(a).is_uniform() => {
                (Some(self.first(a, 0)), b)
            }
            (Op::Binary(BinaryOp::And), &[a, b]) if self.shapes.of(b).is_uniform() => {
                (Some(self.first(b, 0)), a)
            }
            _ => (None, condition),
        }
    }

    fn is_guessed(&self, condition: Value) -> bool {
        let parts = self.src.args(condition).iter().filter(|&&part| self.src.ty(part).is_bool());
        std::iter::once(&condition)
            .chain(parts)
            .any(|part| self.source.guesses.shapes.contains_key(part))
    }

    fn variable(&mut self, ty: Type) -> Variable {
        let variable = Variable::new(&mut self.b.func, ty);
        variable.clear(self.b);
        variable
    }

    fn mask_variables(&mut self) -> Rows<Variable> {
        (0..self.rows).map(|_| self.variable(self.wide(Type::BOOL))).collect()
    }

    fn get_mask(&mut self, block: Block) -> Rows<Value> {
        self.entrances[block].mask.iter().map(|variable| variable.get(self.b)).collect()
    }

    fn set_mask(&mut self, block: Block, mask: &Mask) {
        for (row, variable) in self.entrances[block].mask.clone().into_iter().enumerate() {
            let lanes = self.or_all(mask.rows.as_ref().map(|rows| at(rows, row)));
            variable.set(self.b, lanes);
        }
    }

    /// Makes the variables of a block, with no lane having reached it.
    fn open(&mut self, block: Block) {
        let mut entrance = Entrance::default();
        match self.tree.entry[block] {
            Entry::Always => {}
            Entry::Flagged => entrance.flag = Some(self.variable(Type::BOOL)),
            Entry::Masked => entrance.mask = self.mask_variables(),
        }
        for &param in &self.src.blocks[block].params {
            let (shape, ty) = (self.shapes.of(param), self.src.ty(param));
            let carriers = (0..self.row_count(shape)).map(|_| Carrier {
                first: shape.stride.map(|_| self.variable(ty)),
                vector: shape.stride.is_none().then(|| self.variable(self.wide(ty))),
            });
            entrance.params.push(carriers.collect());
        }
        self.entrances[block] = entrance;
    }

    /// Sends the lanes of `mask`, out of those `present`, along an edge if `when` holds.
    fn take(&mut self, edge: &Edge, mask: &Mask, when: Option<Value>, present: &Mask) {
        let entrance = self.entrances[edge.to].clone();
        self.entrances[edge.to].assigned = true;
        let when = when.unwrap_or_else(|| self.b.constant(Type::BOOL, 1));
        let taken = match self.union(mask).filter(|_| !mask.live) {
            Some(lanes) => {
                let any = self.any(lanes);
                self.b.binary(BinaryOp::And, any, when)
            }
            None => when,
        };
        let is_only_edge = self.source.flow.cfg.preds[edge.to].len() == 1;
        if is_only_edge
            && !entrance.assigned
            && !entrance.mask.is_empty()
            && !self.leaves_loop(edge)
        {
            self.entrances[edge.to].when = Some(when);
            self.set_mask(edge.to, mask);
            return self.pass(edge, |_| None);
        }
        let none = self.b.constant(self.wide(Type::BOOL), 0);
        let lanes = (0..self.rows).map(|row| {
            let lanes = self.or_all(mask.rows.as_ref().map(|rows| at(rows, row)));
            self.b.select(when, lanes, none)
        });
        let lanes: Rows<_> = lanes.collect();
        for (variable, new) in
            entrance.flag.iter().zip([taken]).chain(entrance.mask.iter().zip(lanes.clone()))
        {
            let old = entrance.assigned.then(|| variable.get(self.b));
            let joined = old.map_or(new, |old| self.b.binary(BinaryOp::Or, old, new));
            variable.set(self.b, joined);
        }
        let mixes = self.shapes.mixes[edge.to];
        // A lane that stays in its loop either comes by here again or never reads the parameters.
        let lanes = if is_only_edge {
            (0..self.rows)
                .map(|row| self.or_all(present.rows.as_ref().map(|rows| at(rows, row))))
                .collect()
        } else {
            lanes
        };
        self.pass(edge, |row| entrance.assigned.then(|| if mixes { lanes[row] } else { taken }));
    }

    /// Assigns the parameters of an edge's target, in each row where its condition holds.
    fn pass(&mut self, edge: &Edge, condition: impl Fn(usize) -> Option<Value>) {
        for (&arg, carriers) in edge.args.iter().zip(self.entrances[edge.to].params.clone()) {
            for (row, carrier) in carriers.into_iter().enumerate() {
                let first = carrier.first.map(|variable| (variable, self.first(arg, row)));
                let vector = carrier.vector.map(|variable| (variable, self.vector(arg, row)));
                for (variable, mut value) in first.into_iter().chain(vector) {
                    if let Some(condition) = condition(row) {
                        let old = variable.get(self.b);
                        value = self.b.select(condition, value, old);
                    }
                    variable.set(self.b, value);
                }
            }
        }
    }

    fn leaves_loop(&self, edge: &Edge) -> bool {
        let Flow { cfg, loops, .. } = self.source.flow;
        loops.of(cfg.preds[edge.to][0].0).is_some_and(|index| !loops.contains(index, edge.to))
    }

    fn repeat(&mut self, edge: &Edge, mask: &Mask) {
        self.pass(edge, |_| None);
        self.set_mask(edge.to, mask);
        self.b
            .jump(self.entrances[edge.to].header.expect("a back edge leads to an open loop"), &[]);
        self.b.block = self.b.func.add_block();
    }

    /// Emits a child's subtree behind a test for whether it runs.
    fn enter(&mut self, block: Block, outer: &Mask) {
        let (test, mask) = match (self.entrances[block].flag, self.tree.entry[block]) {
            (Some(flag), _) => (flag.get(self.b), outer.clone()),
            (None, Entry::Masked) => {
                let when =
                    self.entrances[block].when.filter(|&when| self.b.func.as_const(when).is_none());
                let mask = Mask {
                    rows: Some(self.get_mask(block)),
                    live: when.is_some() || !self.is_slight(block),
                };
                match self.union(&mask).filter(|_| mask.live) {
                    Some(lanes) => {
                        let any = self.any(lanes);
                        (when.map_or(any, |when| self.b.binary(BinaryOp::And, any, when)), mask)
                    }
                    None => return self.subtree(block, &mask),
                }
            }
            _ => return self.subtree(block, outer),
        };
        let (body, rest) = (self.b.func.add_block(), self.b.func.add_block());
        self.b.branch(test, body, rest);
        self.b.block = body;
        self.subtree(block, &mask);
        self.b.jump(rest, &[]);
        self.b.block = rest;
    }

    fn is_slight(&self, block: Block) -> bool {
        let data = &self.src.blocks[block];
        let forward =
            data.exit.edges().iter().all(|edge| !self.source.flow.cfg.retreats(block, edge.to));
        let pure = data.insts.len() <= UNTESTED
            && data.insts.iter().all(|&inst| self.src.op(inst).is_pure());
        forward && pure && self.tree.inner[block].is_empty()
    }
}
