//! Taint analysis within one loop: whether some values have a say in when it ends.
//!
//! Taint passes to the results of an operation, from a branch to the blocks that it steers and the
//! parameters where they meet, and from a store to the loads that may read it:
//!
//! ```text
//! for (done = false; !done;)          4. `done` meets here, so the exit is tainted
//!     if (atomic_xchg(lock, 1) == 0)  1. the source   2. a tainted branch
//!         done = true;                3. a steered block
//! ```

use super::{Loops, is_write};
use crate::provenance::Object;
use cruller_ir::*;
use rustc_hash::FxHashSet;

#[derive(Default)]
struct Taint {
    values: FxHashSet<Value>,
    /// The blocks that run or not as a tainted branch goes.
    steered: FxHashSet<Block>,
    /// The objects whose content is tainted, each with the space of the access.
    memory: Vec<(Object, Space)>,
}

impl Taint {
    fn size(&self) -> usize {
        self.values.len() + self.steered.len() + self.memory.len()
    }

    fn has_any(&self, values: &[Value]) -> bool {
        values.iter().any(|value| self.values.contains(value))
    }

    /// Whether taint decides that control leaves `block` by a certain edge.
    fn steers_from(&self, func: &Function, block: Block) -> bool {
        self.steered.contains(&block) || self.has_any(func.blocks[block].exit.operands())
    }
}

impl Loops<'_> {
    /// Whether the values that are sources can decide when the loop ends.
    pub(super) fn decides_end(&self, index: usize, is_source: &dyn Fn(Value) -> bool) -> bool {
        let func = self.func;
        let mut taint = Taint::default();
        loop {
            let before = taint.size();
            for block in self.blocks(index) {
                self.enter(index, block, is_source, &mut taint);
                for &inst in &func.blocks[block].insts {
                    self.pass_on(block, inst, is_source(inst), &mut taint);
                }
                let edges = func.blocks[block].exit.edges();
                let leaves = edges.iter().any(|edge| !self.flow.loops.contains(index, edge.to));
                if leaves && taint.steers_from(func, block) {
                    return true;
                }
            }
            if taint.size() == before {
                return false;
            }
        }
    }

    fn enter(
        &self,
        index: usize,
        block: Block,
        is_source: &dyn Fn(Value) -> bool,
        taint: &mut Taint,
    ) {
        let Loops { func, flow, .. } = *self;
        let sources = flow.cfg.preds[block].iter();
        let sources = sources.filter(|source| flow.loops.contains(index, source.0));
        let is_steered = sources.clone().any(|source| taint.steers_from(func, source.0));
        if is_steered && !self.runs_each_time(index, block) {
            taint.steered.insert(block);
        }
        let merges = is_steered && sources.clone().count() > 1;
        for (at, &param) in func.blocks[block].params.iter().enumerate() {
            let passed = |&(pred, edge): &EdgeId| func.edge((pred, edge)).args[at];
            let mut args = sources.clone().map(passed);
            let differs = merges && args.clone().any(|arg| Some(arg) != args.clone().next());
            if is_source(param) || differs || args.any(|arg| taint.values.contains(&arg)) {
                taint.values.insert(param);
            }
        }
    }

    fn pass_on(&self, block: Block, inst: Value, is_source: bool, taint: &mut Taint) {
        let op = self.func.op(inst);
        let args = self.func.args(inst);
        let place = || match op {
            Op::Load(mem) | Op::Store(mem) => Some((self.object(args[0]), mem.space)),
            Op::Atomic(_, space) => Some((self.object(args[0]), space)),
            // A function that is given no pointer can reach no memory but its own and constants.
            Op::Call(_) if args.iter().any(|&arg| self.func.ty(arg).is_ptr()) => {
                Some((Object::Any, Space::Generic))
            }
            _ => None,
        };
        let reads_taint = || {
            let overlaps = |(object, space): (Object, Space), other: &(Object, Space)| {
                (space == other.1 || space == Space::Generic || other.1 == Space::Generic)
                    && self.provenance().may_alias(object, other.0)
            };
            !taint.memory.is_empty()
                && place().is_some_and(|own| taint.memory.iter().any(|other| overlaps(own, other)))
        };
        let is_steered = taint.steered.contains(&block);
        // Which lanes take part in a sub-group's operation follows from the branches above it.
        let is_tainted = is_source
            || taint.has_any(args)
            || is_steered && op.is_sub_group()
            || !matches!(op, Op::Store(_)) && reads_taint();
        if is_tainted {
            taint.values.insert(inst);
        }
        let writes = is_write(op) || matches!(op, Op::Call(_));
        if writes
            && (is_tainted || is_steered)
            && let Some(place) = place().filter(|place| !taint.memory.contains(place))
        {
            taint.memory.push(place);
        }
    }
}
