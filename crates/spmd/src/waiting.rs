//! Lets sub-groups wait for each other.
//!
//! One thread runs a whole group, so the item that is waited for must get its turn. Without
//! sub-groups, items run one at a time, which is enough for locks. Sub-groups are promised more:
//! each makes progress whatever the others wait for.

use crate::item::{self, Extra, Item};
use cruller_ir::cfg::Cfg;
use cruller_ir::*;
use cruller_opt::dispatch::{self, Offers};
use cruller_opt::edit::{self, Storage, Variable};
use cruller_opt::waiting::{Loops, Progress};

/// If the kernel may wait, makes it run in rounds. A sub-group's turn ends where it would repeat a
/// waiting loop, and a barrier becomes such a loop, which ends once a round finds nobody busy.
pub fn take_turns(func: &mut Function, item: &Item) {
    if item.progress != Progress::Waits {
        return;
    }
    let mut turned = func.clone();
    let flow = item::canonicalise(&mut turned);
    // The cycles of irreducible flow are not told apart, so any of them may wait.
    let mut pauses: Vec<_> = if flow.loops.reducible {
        // A kernel with sub-groups has every watcher inlined.
        let watching = SecondaryMap::new();
        let progress = Loops::new(&turned, &flow, item.objects(), &watching).progress();
        let loops = flow.loops.loops.iter().zip(progress);
        loops
            .filter(|(_, progress)| *progress == Progress::Waits)
            .map(|(data, _)| data.header)
            .collect()
    } else {
        flow.cfg.order.clone()
    };
    let state = State::new(&mut turned);
    edit::build(&mut turned, |b| pauses.extend(state.replace_barriers(b)));
    let offers = dispatch::run(&mut turned, |head| pauses.contains(&head));
    let local = item.extra(&turned, Extra::LocalStart);
    edit::build(&mut turned, |b| state.repeat_rounds(b, offers, local));
    item.context.tidy(&mut turned);
    *func = turned;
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
        let body = std::mem::take(&mut func.blocks[Block::new(0)].insts);
        edit::build(func, |b| [has_returned, at_barrier, round].map(|variable| variable.clear(b)));
        func.blocks[Block::new(0)].insts.extend(body);
        State { has_returned, at_barrier, round }
    }

    /// Gives the loops that stand for the barriers.
    fn replace_barriers(&self, b: &mut Builder) -> Vec<Block> {
        let (mut waits, yes) = (Vec::new(), b.constant(Type::BOOL, 1));
        for block in Cfg::new(&b.func).order {
            let exit = b.func.blocks[block].exit.clone();
            b.block = block;
            for inst in std::mem::take(&mut b.func.blocks[block].insts) {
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

    fn repeat_rounds(&self, b: &mut Builder, Offers { start, end }: Offers, local: Value) {
        b.block = end;
        let (round, has_returned, at_barrier) =
            (self.round.get(b), self.has_returned.get(b), self.at_barrier.get(b));
        let is_idle = b.binary(BinaryOp::Or, has_returned, at_barrier);
        // A word holds the last round in which some item objected. What an earlier group left there
        // can only cause one more round.
        let mem = Mem::new(Space::Local, 8);
        let words = [(-8, is_idle), (-16, has_returned)].map(|(offset, agrees)| {
            let (word, [object, next]) =
                (b.ptr_offset(local, offset), [(); 2].map(|()| b.func.add_block()));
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
