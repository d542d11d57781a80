//! Finds the loops in which a work-item may wait for another, for another group or for the host.
//!
//! A *watcher* is an operation that can see what others wrote meanwhile: an atomic, a volatile load,
//! or a call of a function that has one. A loop whose end depends on a watcher may wait, unless it
//! is one of the forms that `lock_free` proves to end without help. Doubt means "may wait".
//!
//! Devices rely on this to keep such a kernel out of lock step, to start its groups in order, and
//! to keep it out of the enqueue call.
//!
//! Trap: the end can depend on a watcher through a branch or through memory, not only through data.

mod lock_free;
mod taint;

use crate::provenance::{Object, Objects, Provenance};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use std::cell::OnceCell;

/// How a loop comes to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// Whatever others do.
    Alone,
    /// It repeats only when a compare-and-swap loses to another, so some work-item always gets on.
    Retries,
    /// It may wait, but it passes a barrier each time, so the rest of its group gets its turns.
    WaitsOutsideGroup,
    /// It may wait for any work-item.
    Waits,
}

impl Progress {
    pub fn may_wait(self) -> bool {
        self >= Progress::WaitsOutsideGroup
    }
}

/// The worst progress of any loop that a kernel can reach. `params` are the kinds of its arguments.
pub fn of_kernel(objects: Objects, kernel: FuncId) -> Progress {
    let module = objects.module;
    let watching = watching_functions(module, kernel);
    let watches = |id: &FuncId| watching[*id];
    let worst = module.reach([kernel]).functions.into_iter().filter(watches).map(|id| {
        let func = &module.functions[id];
        let params = if id == kernel { objects.params } else { &[] };
        let flow = Flow::new(func);
        // The cycles of irreducible flow are not told apart, so any of them may wait.
        if !flow.loops.reducible {
            return Progress::Waits;
        }
        let loops = Loops::new(func, &flow, Objects { params, ..objects }, &watching);
        loops.progress().into_iter().max().unwrap_or(Progress::Alone)
    });
    worst.max().unwrap_or(Progress::Alone)
}

/// Whether any cycle that a kernel can reach has a watcher. This is the quick answer, for a kernel
/// that is not yet optimised.
pub fn watches_in_a_cycle(module: &Module, kernel: FuncId) -> bool {
    let watching = watching_functions(module, kernel);
    module.reach([kernel]).functions.into_iter().filter(|&id| watching[id]).any(|id| {
        let func = &module.functions[id];
        let flow = Flow::new(&module.functions[id]);
        let in_loops = flow.cfg.order.iter().filter(|&&block| flow.loops.of(block).is_some());
        let mut insts = in_loops.flat_map(|&block| &func.blocks[block].insts);
        !flow.loops.reducible || insts.any(|&inst| is_watcher(func.op(inst), &watching))
    })
}

/// Which of the functions that `root` reaches have a watcher, or call one that has.
pub fn watching_functions(module: &Module, root: FuncId) -> SecondaryMap<FuncId, bool> {
    let mut watching = SecondaryMap::new();
    for id in module.reach([root]).functions {
        let func = &module.functions[id];
        watching[id] = func.insts().any(|inst| is_watcher(func.op(inst), &watching));
    }
    watching
}

fn is_watcher(op: Op, watching: &SecondaryMap<FuncId, bool>) -> bool {
    op.watches() || matches!(op, Op::Call(callee) if watching[callee])
}

/// Makes the plain loads volatile that a loop polls, so that they are watchers and are repeated.
///
/// A load is polled if nothing else could end its loop, as in `while (*flag == 0);`, or if the loop
/// has a fence and the function writes that memory.
pub fn expose_polling(func: &mut Function, objects: Objects) {
    let flow = Flow::new(func);
    let watching = SecondaryMap::new();
    let loops = Loops::new(func, &flow, objects, &watching);
    let polled: Vec<_> =
        (0..flow.loops.loops.len()).flat_map(|index| loops.polled(index)).collect();
    for load in polled {
        if let Op::Load(mem) = &mut func.values[load].op {
            mem.volatile = true;
        }
    }
}

/// The natural loops of one function.
pub struct Loops<'a> {
    func: &'a Function,
    flow: &'a Flow,
    objects: Objects<'a>,
    watching: &'a SecondaryMap<FuncId, bool>,
    provenance: OnceCell<Provenance<'a>>,
}

impl<'a> Loops<'a> {
    /// `watching` is from [`watching_functions`].
    pub fn new(
        func: &'a Function,
        flow: &'a Flow,
        objects: Objects<'a>,
        watching: &'a SecondaryMap<FuncId, bool>,
    ) -> Self {
        Loops { func, flow, objects, watching, provenance: OnceCell::new() }
    }

    /// The progress of each loop, by its index.
    pub fn progress(&self) -> Vec<Progress> {
        (0..self.flow.loops.loops.len()).map(|index| self.progress_of(index)).collect()
    }

    fn progress_of(&self, index: usize) -> Progress {
        let func = self.func;
        let watches = |inst: Value| is_watcher(func.op(inst), self.watching);
        if !self.insts(index).any(watches) || !self.decides_end(index, &watches) {
            return Progress::Alone;
        }
        if let Some(progress) = lock_free::prove(self, index) {
            return progress;
        }
        let has_barrier = |block: &Block| {
            func.blocks[*block].insts.iter().any(|&inst| func.op(inst) == Op::Barrier)
        };
        let mut barriers = self.blocks(index).filter(has_barrier);
        match barriers.any(|block| self.runs_each_time(index, block)) {
            true => Progress::WaitsOutsideGroup,
            false => Progress::Waits,
        }
    }

    fn polled(&self, index: usize) -> Vec<Value> {
        let func = self.func;
        let is_shared_load = |inst: Value| {
            matches!(func.op(inst), Op::Load(mem)
                if !mem.volatile && !matches!(mem.space, Space::Private | Space::Constant))
        };
        let mut loads: Vec<_> = self.insts(index).filter(|&inst| is_shared_load(inst)).collect();
        if loads.is_empty() {
            return loads;
        }
        let carried = &func.blocks[self.flow.loops.loops[index].header].params;
        let is_own_doing = |value: Value| func.op(value).has_effect() || carried.contains(&value);
        if self.decides_end(index, &is_own_doing) {
            let is_fenced = self.insts(index).any(|inst| matches!(func.op(inst), Op::Fence(_)));
            loads.retain(|&load| is_fenced && self.is_written(func.args(load)[0]));
        }
        loads.retain(|&load| self.decides_end(index, &|value| value == load));
        loads
    }

    /// Whether the function writes the object that `pointer` points into, under that name.
    fn is_written(&self, pointer: Value) -> bool {
        let func = self.func;
        let object = self.object(pointer);
        let mut writes = func.insts().filter(|&inst| is_write(func.op(inst)));
        object == Object::Any || writes.any(|inst| self.object(func.args(inst)[0]) == object)
    }

    fn provenance(&self) -> &Provenance<'a> {
        self.provenance.get_or_init(|| Provenance::new(self.func, &self.flow.cfg, self.objects))
    }

    fn object(&self, pointer: Value) -> Object {
        self.provenance().of(pointer).object
    }

    fn blocks(&self, index: usize) -> impl Iterator<Item = Block> + '_ {
        self.flow.loops.loops[index].blocks.iter().copied()
    }

    fn insts(&self, index: usize) -> impl Iterator<Item = Value> + '_ {
        self.blocks(index).flat_map(|block| self.func.blocks[block].insts.iter().copied())
    }

    /// Whether the loop cannot repeat without passing `block`.
    fn runs_each_time(&self, index: usize, block: Block) -> bool {
        let Flow { cfg, dominators, loops } = self.flow;
        let sources = cfg.preds[loops.loops[index].header].iter().map(|source| source.0);
        let mut latches = sources.filter(|&source| loops.contains(index, source));
        latches.all(|latch| dominators.dominates(block, latch))
    }
}

fn is_write(op: Op) -> bool {
    matches!(op, Op::Store(_)) || matches!(op, Op::Atomic(op, _) if op != AtomicOp::Load)
}
