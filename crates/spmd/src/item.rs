//! What the passes know of the kernel whose work-item they are turning into a group.

use crate::layout::Layout;
use crate::shape::{Among, Seeds};
use cruller_ir::*;
use cruller_opt::provenance::Objects;
use cruller_opt::waiting::Progress;
use cruller_opt::{Context, loops};

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub kernel: &'a Kernel,
    /// The kinds of its arguments.
    pub kinds: &'a [ArgKind],
    /// The worst progress of its loops.
    pub progress: Progress,
    /// The arguments whose stores bypass the caches.
    pub streamed: &'a [usize],
    pub context: Context<'a>,
    /// Which functions give results that depend on their arguments alone, with no effect.
    pub pure: &'a SecondaryMap<FuncId, bool>,
}

impl<'a> Item<'a> {
    pub fn objects(&self) -> Objects<'a> {
        self.context.objects(self.kinds)
    }

    /// For work on a copy that is only measured.
    pub fn trial(&self) -> Item<'a> {
        Item { context: self.context.trial(), ..*self }
    }

    /// The seeds of a shape analysis under `layout`.
    pub fn seeds(&self, layout: &Layout, among: Among) -> Seeds<'a> {
        Seeds { layout: *layout, among, facts: self.context.facts, pure: self.pure }
    }

    /// Whether an address lies in an argument whose stores bypass the caches.
    pub fn is_streamed(&self, func: &Function, address: Value) -> bool {
        self.streamed.iter().any(|&index| func.param(index) == root(func, address))
    }
}

/// Gives the function what shape analysis needs of it: one return and canonical loops.
pub fn canonicalise(func: &mut Function) -> cfg::Flow {
    join_returns(func);
    loops::canonicalise(func)
}

pub fn join_returns(func: &mut Function) {
    let returns: Vec<_> = cfg::Cfg::new(func)
        .order
        .into_iter()
        .filter(|&block| matches!(func.blocks[block].exit, Exit::Return(_)))
        .collect();
    if returns.len() > 1 {
        let last = func.add_block();
        returns
            .into_iter()
            .for_each(|block| func.blocks[block].exit = Exit::Jump(Edge::new(last, &[])));
    }
}

/// Which of these functions, callees first, depend on their arguments alone and have no effect.
pub fn pure_functions(module: &Module, order: &[FuncId]) -> SecondaryMap<FuncId, bool> {
    let mut pure = SecondaryMap::new();
    for &id in order {
        let func = &module.functions[id];
        pure[id] = func.is_defined()
            && func.insts().all(|inst| match func.op(inst) {
                Op::Store(_) => matches!(func.op(root(func, func.args(inst)[0])), Op::SlotAddr(_)),
                Op::Call(callee) => pure[callee],
                op => !op.has_effect(),
            });
    }
    pure
}
