//! Structurisation by a dispatch variable: gives any flow the form of plain nested loops, for a
//! sub-group whose items must meet again.
//!
//! Each item holds the number of the block that it is due at, and the blocks are offered in turn.
//! A cycle's blocks stand together, and are offered again while any item is due at the first.
//!
//! Needs: the function will run in lock step, since a ballot ends each cycle.
//! Promises: the flow is reducible.
//! Trap: in reverse postorder a loop's exit can come before its latch, so the items that leave first
//! would run on alone.
//!
//! # Turns
//!
//! A cycle that waits is not repeated. Its items stay due at it, and the sub-group is *stalled* for the
//! rest of its turn. The others go on, since one of them may have a lock to release, but not into a
//! sub-group operation or a cycle that has one. There they stay until a turn without a stall.

use crate::edit::{Storage, Variable, build, demote, split_edge};
use crate::promote;
use cruller_ir::cfg::{Cfg, homes};
use cruller_ir::*;
use rustc_hash::FxHashSet;

/// What an item that has returned is due at.
const NOWHERE: u64 = u32::MAX as u64;

/// Added to a cycle's number while an item waits there for the others to end their iteration.
const HELD: u64 = 1 << 31;

/// Where the offers begin, and the block after the last, which returns.
#[derive(Clone, Copy, Debug)]
pub struct Offers {
    pub start: Block,
    pub end: Block,
}

/// What happens when some items are about to repeat a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repetition {
    AtOnce,
    /// In the next turn. All of the sub-group will come to wait there.
    NextTurn,
    /// In the next turn, and the sub-group is stalled.
    Stalling,
}

pub fn make_reducible(func: &mut Function) {
    run(func, |_| Repetition::AtOnce);
    promote::run(func);
}

/// `repetition` is asked of each cycle's first block. A turn is one pass from the start to the end, and
/// it is for the caller to add further ones. What this adds is left for [`crate::promote`].
pub fn run(func: &mut Function, repetition: impl Fn(Block) -> Repetition) -> Offers {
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
    let due = Variable::new(func, Type::I32);
    let may_stall = cfg.order.iter().any(|&block| repetition(block) == Repetition::Stalling);
    let is_stalled = may_stall.then(|| Variable::new(func, Type::BOOL));
    let [start, end] = [(); 2].map(|()| func.add_block());
    let dispatcher = Dispatcher { cfg: &cfg, passed, due, is_stalled, repetition: &repetition };
    build(func, |b| {
        dispatcher.redirect(b, cfg.order[0], start);
        is_stalled.inspect(|is_stalled| is_stalled.clear(b));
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
    /// The same in all items. There is none if no cycle stalls.
    is_stalled: Option<Variable>,
    repetition: &'a dyn Fn(Block) -> Repetition,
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
            let mut rest = Vec::new();
            let mut pending = vec![head];
            while let Some(block) = pending.pop() {
                for &(pred, _) in self.cfg.preds[block].iter().filter(|pred| left.remove(&pred.0)) {
                    pending.push(pred);
                    rest.push(pred);
                }
            }
            rest.sort_unstable_by_key(|&block| self.cfg.position(block));
            let mut insts =
                rest.iter().chain([&head]).flat_map(|&block| &b.func.blocks[block].insts);
            let is_convergent = insts.any(|&inst| b.func.op(inst).is_sub_group());
            // Only what the items must do together is held up by a stall.
            let is_stalled = self.is_stalled.filter(|_| is_convergent);
            let done = b.func.add_block();
            if let Some(is_stalled) = is_stalled {
                let skips = is_stalled.get(b);
                let part = b.func.add_block();
                b.branch(skips, done, part);
                b.block = part;
            }
            if rest.is_empty() && self.cfg.preds[head].iter().all(|pred| pred.0 != head) {
                self.offer(b, head);
            } else {
                self.offer_cycle(b, head, &rest, is_stalled);
            }
            b.jump(done, &[]);
            b.block = done;
        }
    }

    /// With `holding`, no item starts an iteration while that says that another is stalled in the last.
    fn offer_cycle(&self, b: &mut Builder, head: Block, rest: &[Block], holding: Option<Variable>) {
        let [header, onwards] = [(); 2].map(|()| b.func.add_block());
        b.jump(header, &[]);
        b.block = header;
        self.offer(b, head);
        self.offer_all(b, rest);
        let number = self.number(head);
        if let Some(is_stalled) = holding {
            let [is_due, is_held] = [number, HELD + number].map(|number| self.is_due(b, number));
            let is_at_head = b.binary(BinaryOp::Or, is_due, is_held);
            let [held, free] = [HELD + number, number].map(|number| b.constant(Type::I32, number));
            let is_stalled = is_stalled.get(b);
            let at_head = b.select(is_stalled, held, free);
            let elsewhere = self.due.get(b);
            let due = b.select(is_at_head, at_head, elsewhere);
            self.due.set(b, due);
        }
        let repeats = self.is_due(b, number);
        let lanes = b.inst(Op::SubGroupBallot, Type::I32, &[repeats]);
        let any = b.compare_const(CompareOp::Ne, lanes, 0);
        match ((self.repetition)(head), self.is_stalled) {
            (Repetition::AtOnce, _) => {
                b.branch(any, header, onwards);
                b.block = onwards;
            }
            (Repetition::Stalling, Some(is_stalled)) => {
                let was_stalled = is_stalled.get(b);
                let either = b.binary(BinaryOp::Or, was_stalled, any);
                is_stalled.set(b, either);
            }
            _ => {}
        }
    }

    fn offer(&self, b: &mut Builder, block: Block) {
        let args = self.passed[block].iter().map(|variable| variable.get(b)).collect();
        let is_due = self.is_due(b, self.number(block));
        let done = b.func.add_block();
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
