//! Gives any flow the form of plain nested loops, for a sub-group whose items must meet again.
//!
//! Each item holds the number of the block that it is due at, and the blocks are offered in turn.
//! A cycle's blocks stand together, and are offered again while any item is due at the first.
//!
//! Trap: in reverse postorder a loop's exit can come before its latch, so the items that leave first
//! would run on alone.

use crate::edit::{Storage, Variable, build, demote, split_edge};
use crate::promote;
use cruller_ir::cfg::{Cfg, homes};
use cruller_ir::*;
use rustc_hash::FxHashSet;

/// What an item that has returned is due at.
const NOWHERE: u64 = u32::MAX as u64;

/// Added to a cycle's number while its sub-group is paused there.
const PAUSED: u64 = 1 << 31;

/// Where the offers begin, and the block after the last, which returns.
#[derive(Clone, Copy, Debug)]
pub struct Offers {
    pub start: Block,
    pub end: Block,
}

pub fn make_reducible(func: &mut Function) {
    run(func, |_| false);
    promote::run(func);
}

/// A sub-group that is about to repeat a cycle whose first block `pauses` goes to the end instead,
/// and carries on if it is then sent to the start. What this adds is left for [`crate::promote`].
pub fn run(func: &mut Function, pauses: impl Fn(Block) -> bool) -> Offers {
    let cfg = Cfg::new(func);
    let homes = homes(func, &cfg);
    let mut variables = SecondaryMap::new();
    for value in func.values.keys().filter(|&value| homes[value].is_some()).collect::<Vec<_>>() {
        variables[value] = (func.ty(value) != Type::VOID).then(|| Variable::like(func, value));
    }
    demote(func, &cfg.order, &variables, |value, block| homes[value] != Some(block));
    let mut passed = SecondaryMap::<Block, Vec<Variable>>::new();
    for &block in &cfg.order[1..] {
        let params = func.blocks[block].params.clone();
        passed[block] = params.into_iter().map(|param| Variable::like(func, param)).collect();
    }
    let [due, held] = [(); 2].map(|()| Variable::new(func, Type::I32));
    let [start, end] = [(); 2].map(|()| func.add_block());
    let dispatcher = Dispatcher { cfg: &cfg, passed, due, held, end, pauses: &pauses };
    build(func, |b| {
        dispatcher.redirect(b, cfg.order[0], start);
        dispatcher.offer_all(b, &cfg.order[1..]);
        b.jump(end, &[]);
    });
    Offers { start, end }
}

struct Dispatcher<'a> {
    cfg: &'a Cfg,
    /// The arguments of each block.
    passed: SecondaryMap<Block, Vec<Variable>>,
    due: Variable,
    /// What `due` was before the pause.
    held: Variable,
    end: Block,
    pauses: &'a dyn Fn(Block) -> bool,
}

impl Dispatcher<'_> {
    fn number(&self, block: Block) -> u64 {
        self.cfg.position(block) as u64
    }

    fn set_due(&self, b: &mut Builder, number: u64) {
        let number = b.constant(Type::I32, number);
        self.due.set(b, number);
    }

    fn is_due(&self, b: &mut Builder, number: u64) -> Value {
        let due = self.due.get(b);
        b.compare_const(CompareOp::Eq, due, number)
    }

    /// Offers `blocks`, which are in reverse postorder, one strongly connected part after another.
    fn offer_all(&self, b: &mut Builder, blocks: &[Block]) {
        let mut left: FxHashSet<Block> = blocks.iter().copied().collect();
        for &head in blocks {
            if !left.remove(&head) {
                continue;
            }
            let (mut rest, mut pending) = (Vec::new(), vec![head]);
            while let Some(block) = pending.pop() {
                for &(pred, _) in self.cfg.preds[block].iter().filter(|pred| left.remove(&pred.0)) {
                    pending.push(pred);
                    rest.push(pred);
                }
            }
            if rest.is_empty() && self.cfg.preds[head].iter().all(|pred| pred.0 != head) {
                self.offer(b, head);
            } else {
                rest.sort_unstable_by_key(|&block| self.cfg.position(block));
                self.offer_cycle(b, head, &rest);
            }
        }
    }

    fn offer_cycle(&self, b: &mut Builder, head: Block, rest: &[Block]) {
        let [header, again, onwards] = [(); 3].map(|()| b.func.add_block());
        let (pauses, paused) = ((self.pauses)(head), PAUSED + self.number(head));
        if pauses {
            let (resumes, held, due) = (self.is_due(b, paused), self.held.get(b), self.due.get(b));
            let due = b.select(resumes, held, due);
            self.due.set(b, due);
        }
        b.jump(header, &[]);
        b.block = header;
        self.offer(b, head);
        self.offer_all(b, rest);
        let repeats = self.is_due(b, self.number(head));
        let lanes = b.inst(Op::SubGroupBallot, Type::I32, &[repeats]);
        let any = b.compare_const(CompareOp::Ne, lanes, 0);
        b.branch(any, again, onwards);
        b.block = again;
        if pauses {
            let due = self.due.get(b);
            self.held.set(b, due);
            self.set_due(b, paused);
        }
        b.jump(if pauses { self.end } else { header }, &[]);
        b.block = onwards;
    }

    fn offer(&self, b: &mut Builder, block: Block) {
        let args = self.passed[block].iter().map(|variable| variable.get(b)).collect();
        let (is_due, done) = (self.is_due(b, self.number(block)), b.func.add_block());
        b.exit(Exit::Branch(is_due, [Edge { to: block, args }, Edge::new(done, &[])]));
        self.redirect(b, block, done);
    }

    /// Makes `block` note where it would have gone and go to `done`, where building goes on.
    fn redirect(&self, b: &mut Builder, block: Block, done: Block) {
        let edges = b.func.blocks[block].exit.edges().to_vec();
        for (index, edge) in edges.iter().enumerate() {
            b.block = split_edge(&mut b.func, (block, index));
            for (variable, &arg) in self.passed[edge.to].iter().zip(&edge.args) {
                variable.set(b, arg);
            }
            self.set_due(b, self.number(edge.to));
            b.jump(done, &[]);
        }
        if edges.is_empty() {
            b.block = block;
            self.set_due(b, NOWHERE);
            b.jump(done, &[]);
        }
        b.block = done;
    }
}
