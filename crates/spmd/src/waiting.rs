//! Cooperative scheduling of sub-groups: lets them wait for each other.
//!
//! One thread runs a whole group, so the item that is waited for must get its turn. Without
//! sub-groups, items run one at a time, which is enough for locks. Sub-groups are promised more:
//! each makes progress whatever the others wait for.
//!
//! Needs: every atomic and volatile access is inlined.
//! Promises: no sub-group repeats a waiting loop before all others have had a turn.
//! Trap: the rounds are made of barriers, so the kernel's own barriers must become waiting loops too.

use crate::item::{self, Item};
use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use cruller_opt::dispatch::{self, Offers, Repetition};
use cruller_opt::edit::{self, Storage, Variable};
use cruller_opt::waiting::{Loops, Progress};
use cruller_opt::{Pass, promote, tidy};

/// If the kernel may wait, makes it run in rounds. An item's turn ends where it would repeat a
/// waiting loop, and a barrier becomes such a loop, which ends once a round finds nobody busy.
pub fn take_turns(func: &mut Function, item: &Item) {
    if item.progress == Progress::Waits {
        item.context.run(Pass::TakeTurns, func, |func| run_in_rounds(func, item));
        tidy(func, &item.context);
    }
}

fn run_in_rounds(func: &mut Function, item: &Item) {
    let flow = item::canonicalise(func);
    // The cycles of irreducible flow are not told apart, so any of them may wait.
    let waiting: Vec<_> = if flow.loops.reducible {
        // A kernel with sub-groups has every watcher inlined.
        let watching = SecondaryMap::new();
        let progress = Loops::new(func, &flow, item.objects(), &watching).progress();
        let loops = flow.loops.loops.iter().zip(progress);
        loops
            .filter(|(_, progress)| *progress == Progress::Waits)
            .map(|(data, _)| data.header)
            .collect()
    } else {
        flow.cfg.order.clone()
    };
    let state = State::new(func);
    let barriers = edit::build(func, |b| state.replace_barriers(b));
    let offers = dispatch::run(func, |head| match head {
        _ if barriers.contains(&head) => Repetition::NextTurn,
        _ if waiting.contains(&head) => Repetition::Stalling,
        _ => Repetition::AtOnce,
    });
    edit::build(func, |b| state.repeat_rounds(b, offers));
    promote::run(func);
}

/// An item's variables.
struct State {
    has_returned: Variable,
    at_barrier: Variable,
    round: Variable,
}

impl State {
    fn new(func: &mut Function) -> State {
        let [has_returned, at_barrier, round] =
            [Type::BOOL, Type::BOOL, Type::I64].map(|ty| Variable::new(func, ty));
        edit::prepend(func, |b| {
            [has_returned, at_barrier, round].map(|variable| variable.clear(b))
        });
        State { has_returned, at_barrier, round }
    }

    /// Gives the loops that stand for the barriers. It also starts a block at each sub-group operation, so
    /// that what comes before need not wait with it.
    fn replace_barriers(&self, b: &mut Builder) -> Vec<Block> {
        let mut waits = Vec::new();
        let yes = b.constant(Type::BOOL, 1);
        for block in Cfg::new(&b.func).order {
            let exit = b.func.blocks[block].exit.clone();
            b.block = block;
            for inst in std::mem::take(&mut b.func.blocks[block].insts) {
                if b.func.op(inst).is_sub_group() {
                    let next = b.func.add_block();
                    b.jump(next, &[]);
                    b.block = next;
                }
                if b.func.op(inst) != Op::Barrier {
                    b.func.blocks[b.block].insts.push(inst);
                    continue;
                }
                let [wait, after] = [(); 2].map(|()| b.func.add_block());
                self.at_barrier.set(b, yes);
                b.jump(wait, &[]);
                b.block = wait;
                let stays = self.at_barrier.get(b);
                b.branch(stays, wait, after);
                b.block = after;
                waits.push(wait);
            }
            if exit.edges().is_empty() {
                self.has_returned.set(b, yes);
            }
            b.exit(exit);
        }
        waits
    }

    fn repeat_rounds(&self, b: &mut Builder, Offers { start, end }: Offers) {
        b.block = end;
        let local = b.env(Env::LocalStart);
        let round = self.round.get(b);
        let has_returned = self.has_returned.get(b);
        let at_barrier = self.at_barrier.get(b);
        let is_idle = b.binary(BinaryOp::Or, has_returned, at_barrier);
        // A word holds the last round in which some item objected. What an earlier group left there
        // can only cause one more round.
        let mem = Mem::new(Space::Local, 8);
        let words = [(-8, is_idle), (-16, has_returned)].map(|(offset, agrees)| {
            let word = b.ptr_offset(local, offset);
            let [object, next] = [(); 2].map(|()| b.func.add_block());
            b.branch(agrees, next, object);
            b.block = object;
            b.store(word, round, mem);
            b.jump(next, &[]);
            b.block = next;
            word
        });
        b.inst(Op::Barrier, Type::VOID, &[]);
        let [any_busy, any_left] = words.map(|word| {
            let last = b.load(Type::I64, word, mem);
            b.compare(CompareOp::Eq, last, round)
        });
        b.inst(Op::Barrier, Type::VOID, &[]);
        let stays = b.binary(BinaryOp::And, at_barrier, any_busy);
        self.at_barrier.set(b, stays);
        let next = b.binary_const(BinaryOp::Add, round, 1);
        self.round.set(b, next);
        let done = b.func.add_block();
        b.branch(any_left, start, done);
    }
}
