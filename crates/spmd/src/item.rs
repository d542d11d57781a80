//! What the passes know of the kernel whose work-item they are turning into a group.

use crate::callees::Callees;
use crate::layout::Layout;
use crate::private::Across;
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
    /// Whether it knows of sub-groups, if only of their size.
    pub has_sub_groups: bool,
    /// The arguments whose stores bypass the caches.
    pub streamed: &'a [usize],
    pub context: Context<'a>,
    pub callees: &'a Callees,
    /// Whether a call runs for all lanes at once where the callee allows it.
    pub vectorises_calls: bool,
    /// The lanes that its own loops must get, if the user has asked for that.
    pub loop_width: Option<u16>,
}

impl<'a> Item<'a> {
    pub fn objects(&self) -> Objects<'a> {
        self.context.objects(self.kinds)
    }

    pub fn sub_group_size(&self) -> u16 {
        self.kernel.required_sub_group_size.unwrap_or(self.context.target.sub_group_size) as u16
    }

    /// For work on a copy that is only measured.
    pub fn trial(&self) -> Item<'a> {
        Item { context: self.context.trial(), ..*self }
    }

    /// Which pointers are interleaved across calls, for the kernel's function or else a callee.
    pub fn interleaving(&self, callee: Option<FuncId>) -> Across<'a> {
        Across { interleaved: &self.callees.interleaved, own: callee }
    }

    /// The seeds of a shape analysis under `layout`.
    pub fn seeds(&self, layout: &Layout, among: Among) -> Seeds<'a> {
        Seeds { layout: *layout, among, facts: self.context.facts, pure: &self.callees.pure }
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
