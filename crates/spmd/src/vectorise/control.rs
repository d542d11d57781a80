//! Partial linearisation: turns divergent branches into masks, and keeps uniform ones as branches.
//!
//! Blocks run one after another, in the order of [`super::tree`]. Taking an edge does not jump. It only
//! assigns variables of its target: for which lanes it runs, or whether it runs at all, and with what
//! parameters. Each block then begins with a test of those. The only other jump is from a latch, which is
//! last in its loop and is skipped once no lane reaches it.
//!
//! ```text
//! b0:                                  b0:
//!     v1 = slt v0, 0        varying        v1 = slt v0, 0
//!     branch v1, b1, b2(v0)                mask1 = v1                     take b0 -> b1
//!                                          param2 = v0                    take b0 -> b2
//! b1:                            =>    if any(mask1):                     b1 is Masked
//!     v2 = call.f0 v0                      v2 = call.f0 v0, under mask1
//!     jump b2(v2)                          param2 = select mask1, v2, param2
//! b2(v3):                              b2:                                b2 is Always
//!     ..                                   v3 = param2
//! ```
//!
//! The invariant: when a block's turn comes, its mask holds just the lanes that would run it, and for those
//! its parameters hold what their own edges passed. A divergent loop carries its mask from the latch to the
//! header, and its exits collect lanes over all iterations.
//!
//! Trap: a parameter is assigned by several edges, or by one exit in several iterations. So each assignment
//! but the first must keep the lanes that came before.

use super::tree::Entry;
use super::{Analyses, Forms, Mask, Rows, Vectoriser, at};
use crate::access;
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
    /// Whether it runs, if it is [`Entry::Flagged`].
    flag: Option<Variable>,
    /// For which lanes, if it is [`Entry::Masked`] or the header of a divergent loop.
    mask: Rows<Variable>,
    params: Vec<Rows<Carrier>>,
    /// Whether the variables may already hold something that must be kept.
    is_assigned: bool,
    /// A uniform condition that `mask` holds only under.
    when: Option<Value>,
    /// Where a back edge goes.
    header: Option<Block>,
}

/// Some lanes on their way along an edge.
struct Transfer<'a> {
    edge: &'a Edge,
    /// The lanes that go, if `when` holds.
    going: &'a Mask,
    when: Option<Value>,
    /// All lanes that ran the block which the edge leaves.
    present: &'a Mask,
}

impl Vectoriser<'_> {
    /// Emits a block, for lanes that are known to have reached it, and what it dominates.
    pub(super) fn subtree(&mut self, block: Block, mask: &Mask) {
        let inside = match self.input.flow.loops.headed_by(block) {
            None => mask.clone(),
            Some(index) if self.known.shapes.divergent_loop[index] => {
                self.start_divergent_loop(block, mask)
            }
            Some(_) => {
                self.start_loop(block);
                // Only the last iteration takes an exit, so each may start afresh.
                self.known.tree.after[block].clone().into_iter().for_each(|exit| self.open(exit));
                mask.clone()
            }
        };
        self.block(block, &inside);
        for child in self.known.tree.inner[block].clone() {
            self.enter(child, &inside);
        }
        for child in self.known.tree.after[block].clone() {
            self.enter(child, mask);
        }
    }

    fn start_loop(&mut self, block: Block) {
        let header = self.b.func.add_block();
        self.b.jump(header, &[]);
        self.b.block = header;
        self.entrances[block].header = Some(header);
    }

    /// Gives the mask of one iteration.
    fn start_divergent_loop(&mut self, block: Block, mask: &Mask) -> Mask {
        self.report.add(self.input.func.blocks[block].exit_loc, Note::DivergentLoop);
        for exit in self.known.tree.after[block].clone() {
            self.open(exit);
            // It is taken in many iterations.
            self.entrances[exit].is_assigned = true;
        }
        self.entrances[block].mask = self.mask_variables();
        self.set_mask(block, mask);
        self.start_loop(block);
        Mask { rows: Some(self.get_mask(block)), occupancy: mask.occupancy }
    }

    fn block(&mut self, block: Block, mask: &Mask) {
        let data = &self.input.func.blocks[block];
        for (&param, carriers) in data.params.iter().zip(self.entrances[block].params.clone()) {
            let mut get =
                |variable: Option<Variable>| variable.map(|variable| variable.get(self.b));
            let forms = |carrier: &Carrier| Forms {
                first: get(carrier.first),
                vector: get(carrier.vector),
            };
            self.forms[param] = carriers.iter().map(forms).collect();
        }
        self.insts(&data.insts, mask);
        self.b.loc = data.exit_loc;
        self.known.tree.inner[block].clone().into_iter().for_each(|child| self.open(child));
        let all_go = |edge, when| Transfer { edge, going: mask, when, present: mask };
        match &data.exit {
            Exit::Return(_) => {}
            Exit::Jump(edge) if self.input.flow.cfg.retreats(block, edge.to) => {
                self.repeat(edge, mask)
            }
            Exit::Jump(edge) => self.take(all_go(edge, None)),
            Exit::Branch(condition, [yes, no]) if !self.known.shapes.divergent_branch[block] => {
                self.note(if self.is_guessed(*condition) {
                    Note::GuessedBranch
                } else {
                    Note::UniformBranch
                });
                let truth = self.first(*condition, 0);
                let falsehood = self.b.not(truth);
                self.take(all_go(yes, Some(truth)));
                self.take(all_go(no, Some(falsehood)));
            }
            Exit::Branch(condition, [yes, no]) => {
                self.note(Note::DivergentBranch);
                let (when, varying) = self.split_uniform(*condition);
                let going = &self.lanes_where(varying, true, mask);
                self.take(Transfer { edge: yes, going, when, present: mask });
                let going = &self.lanes_where(*condition, false, mask);
                self.take(Transfer { edge: no, going, when: None, present: mask });
            }
        }
    }

    fn insts(&mut self, insts: &[Value], mask: &Mask) {
        self.classify(insts, mask);
        insts.iter().for_each(|&inst| self.inst(inst, mask));
    }

    pub(super) fn classify(&mut self, insts: &[Value], mask: &Mask) {
        let Analyses { shapes, likely, .. } = &self.known;
        let block = access::Block { insts, width: self.width(), is_full: mask.rows.is_none() };
        self.patterns = access::classify(self.input.func, shapes, likely, block, self.input.item);
    }

    /// The lanes of `mask` in which a condition has this truth.
    fn lanes_where(&mut self, condition: Value, truth: bool, mask: &Mask) -> Mask {
        let count = self
            .row_count(self.shape(condition))
            .max(mask.rows.as_ref().map_or(1, |rows| rows.len()));
        let rows = (0..count).map(|row| {
            let holds = self.vector(condition, row);
            let agrees = if truth { holds } else { self.b.not(holds) };
            mask.rows
                .as_ref()
                .map_or(agrees, |rows| self.b.binary(BinaryOp::And, at(rows, row), agrees))
        });
        Mask { rows: Some(rows.collect()), occupancy: Occupancy::Unknown }
    }

    /// A condition as a uniform part, which needs no vector, and the rest.
    fn split_uniform(&mut self, condition: Value) -> (Option<Value>, Value) {
        let src = self.input.func;
        match (src.op(condition), src.args(condition)) {
            (Op::Binary(BinaryOp::And), &[a, b]) if self.shape(a).is_uniform() => {
                (Some(self.first(a, 0)), b)
            }
            (Op::Binary(BinaryOp::And), &[a, b]) if self.shape(b).is_uniform() => {
                (Some(self.first(b, 0)), a)
            }
            _ => (None, condition),
        }
    }

    fn is_guessed(&self, condition: Value) -> bool {
        let parts = self
            .input
            .func
            .args(condition)
            .iter()
            .filter(|&&part| self.input.func.ty(part).is_bool());
        std::iter::once(&condition)
            .chain(parts)
            .any(|part| self.input.guesses.shapes.contains_key(part))
    }

    fn variable(&mut self, ty: Type) -> Variable {
        let variable = Variable::new(&mut self.b.func, ty);
        variable.clear(self.b);
        variable
    }

    fn mask_variables(&mut self) -> Rows<Variable> {
        (0..self.input.rows).map(|_| self.variable(self.wide(Type::BOOL))).collect()
    }

    fn get_mask(&mut self, block: Block) -> Rows<Value> {
        self.entrances[block].mask.iter().map(|variable| variable.get(self.b)).collect()
    }

    /// A mask for each row of the tile.
    fn each_row(&mut self, mask: &Mask) -> Rows<Value> {
        (0..self.input.rows)
            .map(|row| self.or_all(mask.rows.as_ref().map(|rows| at(rows, row))))
            .collect()
    }

    fn set_mask(&mut self, block: Block, mask: &Mask) {
        for (variable, lanes) in
            self.entrances[block].mask.clone().into_iter().zip(self.each_row(mask))
        {
            variable.set(self.b, lanes);
        }
    }

    /// Makes the variables of a block, with no lane having reached it.
    fn open(&mut self, block: Block) {
        let mut entrance = Entrance::default();
        match self.known.tree.entry[block] {
            Entry::Always => {}
            Entry::Flagged => entrance.flag = Some(self.variable(Type::BOOL)),
            Entry::Masked => entrance.mask = self.mask_variables(),
        }
        for &param in &self.input.func.blocks[block].params {
            let shape = self.shape(param);
            let ty = self.input.func.ty(param);
            let carriers = (0..self.row_count(shape)).map(|_| Carrier {
                first: shape.stride.map(|_| self.variable(ty)),
                vector: shape.stride.is_none().then(|| self.variable(self.wide(ty))),
            });
            entrance.params.push(carriers.collect());
        }
        self.entrances[block] = entrance;
    }

    fn take(&mut self, transfer: Transfer) {
        let Transfer { edge, going, when, .. } = transfer;
        let Entrance { is_assigned, ref mask, .. } = self.entrances[edge.to];
        if self.is_only_way_in(edge) && !is_assigned && !mask.is_empty() && !self.leaves_loop(edge)
        {
            // Nothing needs keeping, and the uniform part of the condition can wait for the block's test.
            self.entrances[edge.to].when = when;
            self.set_mask(edge.to, going);
            self.pass(edge, |_| None);
        } else {
            self.merge(transfer);
        }
        self.entrances[edge.to].is_assigned = true;
    }

    /// Adds some lanes to those that may have reached a block already.
    fn merge(&mut self, Transfer { edge, going, when, present }: Transfer) {
        let Entrance { flag, mask, is_assigned, .. } = self.entrances[edge.to].clone();
        let when = when.unwrap_or_else(|| self.b.constant(Type::BOOL, 1));
        let is_taken = match self.union(going).filter(|_| going.occupancy == Occupancy::Unknown) {
            Some(lanes) => {
                let any = self.b.any(lanes);
                self.b.binary(BinaryOp::And, any, when)
            }
            None => when,
        };
        let none = self.b.constant(self.wide(Type::BOOL), 0);
        let arriving: Rows<_> = self
            .each_row(going)
            .into_iter()
            .map(|lanes| self.b.select(when, lanes, none))
            .collect();

        let additions = flag
            .map(|flag| (flag, is_taken))
            .into_iter()
            .chain(mask.into_iter().zip(arriving.clone()));
        for (variable, new) in additions {
            let old = is_assigned.then(|| variable.get(self.b));
            let joined = old.map_or(new, |old| self.b.binary(BinaryOp::Or, old, new));
            variable.set(self.b, joined);
        }

        // Through a loop's own exit, all lanes that are still in the loop may pass their values: one that
        // stays either comes by here again or never reads them. That mask is known sooner.
        let overwritten = if self.is_only_way_in(edge) { self.each_row(present) } else { arriving };
        // Where lanes never mix, all come by one edge or none does.
        let mixes = self.known.shapes.mixes[edge.to];
        self.pass(edge, |row| is_assigned.then(|| if mixes { overwritten[row] } else { is_taken }));
    }

    fn is_only_way_in(&self, edge: &Edge) -> bool {
        self.input.flow.cfg.preds[edge.to].len() == 1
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
        let Flow { cfg, loops, .. } = self.input.flow;
        loops.of(cfg.preds[edge.to][0].0).is_some_and(|index| !loops.contains(index, edge.to))
    }

    /// Takes a back edge. What is emitted next is reached only by skipping the latch.
    fn repeat(&mut self, edge: &Edge, mask: &Mask) {
        self.pass(edge, |_| None);
        self.set_mask(edge.to, mask);
        self.b
            .jump(self.entrances[edge.to].header.expect("a back edge leads to an open loop"), &[]);
        self.b.block = self.b.func.add_block();
    }

    /// Emits a child's subtree behind a test for whether it runs.
    fn enter(&mut self, block: Block, outer: &Mask) {
        let Entrance { flag, when, .. } = self.entrances[block];
        let (test, mask) = match self.known.tree.entry[block] {
            Entry::Always => return self.subtree(block, outer),
            Entry::Flagged => (flag.expect("it was opened").get(self.b), outer.clone()),
            Entry::Masked => {
                let mask = Mask { rows: Some(self.get_mask(block)), occupancy: Occupancy::Unknown };
                if when.is_none() && self.is_slight(block) {
                    return self.subtree(block, &mask);
                }
                let lanes = self.union(&mask).expect("it has rows");
                let any = self.b.any(lanes);
                let test = when.map_or(any, |when| self.b.binary(BinaryOp::And, any, when));
                (test, Mask { occupancy: Occupancy::Occupied, ..mask })
            }
        };
        let [body, rest] = [(); 2].map(|()| self.b.func.add_block());
        self.b.branch(test, body, rest);
        self.b.block = body;
        self.subtree(block, &mask);
        self.b.jump(rest, &[]);
        self.b.block = rest;
    }

    /// Whether a block is cheaper to run for no lane than to test.
    fn is_slight(&self, block: Block) -> bool {
        let data = &self.input.func.blocks[block];
        let forward =
            data.exit.edges().iter().all(|edge| !self.input.flow.cfg.retreats(block, edge.to));
        let pure = data.insts.len() <= UNTESTED
            && data.insts.iter().all(|&inst| self.input.func.op(inst).is_pure());
        forward && pure && self.known.tree.inner[block].is_empty()
    }
}
