//! Inlining, callees first.
//!
//! Needs: no recursion. A callee is finished before its callers.
//! Promises: what needs its work-item, group or launch ends up in the kernel's own function.
//! Trap: that part is not a matter of cost, so it ignores every budget but [`HARD_LIMIT`].

use crate::context::{Context, Effort};
use crate::edit::Copier;
use cruller_ir::*;
use std::collections::VecDeque;

/// The most operations that a function may have.
pub const HARD_LIMIT: usize = 4_000_000;

/// A callee of this size costs no more than its call.
const TINY: usize = 24;

/// The first tier inlines callees up to this size; it compiles a larger one once.
const QUICK_CALLEE: usize = 64;

/// A function grows to this size by choice. Past it, code generation takes many seconds.
const FULL_BUDGET: usize = 60_000;

/// Copying a function up a chain of calls, link by link, takes quadratic time. So one that holds
/// this many levels of calls is left for the top of the chain to inline.
const DEEPEST: u32 = 32;

/// A function is past [`HARD_LIMIT`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{0}` has over {HARD_LIMIT} operations once its calls are inlined")]
pub struct TooLarge(String);

/// The finished functions of one kernel.
#[derive(Debug)]
pub struct Inliner<'a> {
    functions: PrimaryMap<FuncId, Function>,
    call_sites: SecondaryMap<FuncId, u32>,
    /// Whether a function needs to know its work-item, group or launch, and so cannot stay a call.
    bound: SecondaryMap<FuncId, bool>,
    sizes: SecondaryMap<FuncId, usize>,
    /// How many levels of calls have been inlined into a function.
    depths: SecondaryMap<FuncId, u32>,
    module: &'a Module,
    effort: Effort,
    /// Whether a call runs one lane at a time.
    calls_are_serial: bool,
    /// Whether sub-groups may wait for each other, which they can do only in the kernel's function.
    has_sub_groups: bool,
}

impl<'a> Inliner<'a> {
    /// `reached` are the functions that will be passed to [`Inliner::finish`].
    pub fn new(reached: &[FuncId], context: &Context<'a>) -> Self {
        let module = context.module;
        let mut functions: PrimaryMap<_, _> = module
            .functions
            .keys()
            .map(|_| Function::declare("", &[], &[], Linkage::Imported))
            .collect();
        let mut call_sites = SecondaryMap::new();
        for &id in reached {
            let func = &module.functions[id];
            functions[id] =
                Function::declare(&func.name, &func.params, &func.results, func.linkage);
            func.callees().for_each(|callee| call_sites[callee] += 1);
        }

        let has_sub_groups = reached
            .iter()
            .map(|&id| &module.functions[id])
            .any(|func| func.insts().any(|inst| func.op(inst).reveals_sub_groups()));
        Inliner {
            functions,
            call_sites,
            bound: SecondaryMap::new(),
            sizes: SecondaryMap::new(),
            depths: SecondaryMap::new(),
            module,
            effort: context.effort,
            calls_are_serial: context.target.runs_items_in_lanes(),
            has_sub_groups,
        }
    }

    /// Records a function as ready to be inlined into its callers.
    pub fn finish(&mut self, id: FuncId, func: Function) {
        let bound = func.insts().chain(func.uses()).any(|value| match func.op(value) {
            Op::Barrier | Op::Query(..) | Op::InSpace(_) => true,
            Op::Call(callee) if self.bound[callee] => true,
            Op::GlobalAddr(global) => !self.module.is_self_contained(global),
            op => op.is_sub_group() || self.has_sub_groups && op.watches(),
        });
        self.bound[id] = bound;
        self.sizes[id] = func.size();
        self.functions[id] = func;
    }

    pub fn into_functions(self) -> PrimaryMap<FuncId, Function> {
        self.functions
    }

    fn wanted(&self, id: FuncId, caller_size: usize) -> bool {
        let callee = &self.functions[id];
        let size = self.sizes[id];
        if !callee.is_defined() || self.bound[id] {
            return self.bound[id];
        }
        match (callee.inline, self.effort) {
            // There, `noinline` holds only where it saves real compile time.
            (Inline::Never, Effort::Full) if self.calls_are_serial => {
                caller_size + size <= FULL_BUDGET / 4
            }
            (Inline::Cold | Inline::Never, _) => false,
            _ if size <= TINY => true,
            (_, Effort::Quick) => {
                size <= QUICK_CALLEE
                    || self.call_sites[id] == 1 && caller_size + size <= FULL_BUDGET / 16
            }
            (Inline::Always, Effort::Full) => caller_size + size <= 4 * FULL_BUDGET,
            (Inline::Auto, Effort::Full) => caller_size + size <= FULL_BUDGET,
        }
    }

    /// Whether it is for `caller` to decide on a call, which may have come with an inlined function.
    fn decides(&self, caller: FuncId, callee: FuncId, is_copy: bool) -> bool {
        match self.depths[callee] >= DEEPEST {
            true => self.call_sites[caller] != 1,
            false => !is_copy,
        }
    }

    /// Inlines the calls of `func`, which is function `id`, that are needed or worth it. Its callees
    /// must be finished.
    pub fn inline_into(&mut self, id: FuncId, func: &mut Function) -> Result<(), TooLarge> {
        let mut size = func.size();
        let mut returned = SecondaryMap::<Value, Option<Block>>::new();
        let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
        let own_blocks = func.blocks.len();
        let mut pending = VecDeque::from(cfg::Cfg::new(func).order);
        while let Some(mut block) = pending.pop_front() {
            let is_copy = block.index() >= own_blocks;
            for inst in std::mem::take(&mut func.blocks[block].insts) {
                match func.op(inst) {
                    Op::Call(callee)
                        if self.decides(id, callee, is_copy) && self.wanted(callee, size) =>
                    {
                        self.depths[id] = self.depths[id].max(self.depths[callee] + 1);
                        size += self.sizes[callee];
                        if size > HARD_LIMIT {
                            return Err(TooLarge(func.name.clone()));
                        }
                        let callee = &self.functions[callee];
                        let mut copy = Copier::default();
                        let params = callee.blocks[callee.entry()].params.iter();
                        copy.values.extend(params.copied().zip(func.args(inst).iter().copied()));
                        block = copy.inline(func, block, callee, func.values[inst].loc);
                        returned[inst] = Some(block);
                        // The copy's blocks follow the one that receives its results.
                        pending.extend((block.index() + 1..func.blocks.len()).map(Block::new));
                    }
                    Op::Result(index) if let Some(rest) = returned[func.args(inst)[0]] => {
                        replaced[inst] = Some(func.blocks[rest].params[usize::from(index)]);
                    }
                    _ => func.blocks[block].insts.push(inst),
                }
            }
        }
        func.map_uses(|value| replaced[value].unwrap_or(value));
        Ok(())
    }
}
