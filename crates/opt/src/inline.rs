//! Inlining, callees first.
//!
//! On a CPU the budget is on the sum of all functions. A function that would be copied often stays a call, which
//! `spmd` vectorises. So where each level of a program calls the next four times, the code grows with the levels,
//! not with their power.
//!
//! Needs: no recursion. A callee is finished before its callers.
//! Promises: what needs its work-item, group or launch ends up in the kernel's own function.
//! Trap: that part is not a matter of cost, so it ignores every budget but [`HARD_LIMIT`].

use crate::context::{Context, Effort};
use crate::edit::Copier;
use crate::inlined_calls;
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

/// A vectorised call takes a few dozen operations, which a smaller callee would not repay.
const LEAST_KEPT: usize = 120;

/// The operations that the copies of one function may add to a kernel, and those of all.
const MOST_GROWTH: usize = 8000;
const MOST_TOTAL_GROWTH: usize = 24_000;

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
    /// How many copies of a function the kernel would have if everything were inlined.
    copies: SecondaryMap<FuncId, usize>,
    /// The operations of a function that came with callees which count towards the growth themselves.
    inlined: SecondaryMap<FuncId, usize>,
    /// Whether its copies would be too much code.
    stays_call: SecondaryMap<FuncId, bool>,
    /// What the copies of the other finished functions add.
    growth: usize,
    /// Whether a function needs to know its work-item, group or launch, and so cannot stay a call.
    bound: SecondaryMap<FuncId, bool>,
    sizes: SecondaryMap<FuncId, usize>,
    /// How many levels of calls have been inlined into a function.
    depths: SecondaryMap<FuncId, u32>,
    module: &'a Module,
    effort: Effort,
    /// Whether work-items are lanes. Their calls are then vectorised, unless there are sub-groups.
    has_lanes: bool,
    /// Whether sub-groups may wait for each other, which they can do only in the kernel's function.
    has_sub_groups: bool,
    keeps_calls: bool,
    calls: Vec<debug::InlinedCall>,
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
        let mut copies = SecondaryMap::<FuncId, usize>::new();
        for &id in reached.iter().rev() {
            let own = copies[id].max(1);
            let callees = module.functions[id].callees();
            callees.for_each(|callee| copies[callee] = copies[callee].saturating_add(own));
        }

        let has_sub_groups = reached
            .iter()
            .map(|&id| &module.functions[id])
            .any(|func| func.insts().any(|inst| func.op(inst).reveals_sub_groups()));
        Inliner {
            functions,
            call_sites,
            copies,
            inlined: SecondaryMap::new(),
            stays_call: SecondaryMap::new(),
            growth: 0,
            bound: SecondaryMap::new(),
            sizes: SecondaryMap::new(),
            depths: SecondaryMap::new(),
            module,
            effort: context.effort,
            has_lanes: context.target.runs_items_in_lanes(),
            has_sub_groups,
            keeps_calls: context.keeps_calls,
            calls: Vec::new(),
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
        if self.has_lanes && !self.has_sub_groups && self.effort == Effort::Full && !bound {
            self.weigh(id, func.inline);
        }
        self.functions[id] = func;
    }

    /// Decides whether a function is worth its copies.
    fn weigh(&mut self, id: FuncId, wish: Inline) {
        let size = self.sizes[id];
        let further_copies = self.copies[id].saturating_sub(1);
        let allowance = if wish == Inline::Always { 4 } else { 1 };
        let is_too_much = size.saturating_mul(further_copies) > allowance * MOST_GROWTH
            || self.growth > allowance * MOST_TOTAL_GROWTH;
        self.stays_call[id] = wish == Inline::Never && size > TINY
            || size >= LEAST_KEPT && self.call_sites[id] > 1 && is_too_much;
        // What is small has to be copied, and counts once a caller has grown by it.
        if size >= LEAST_KEPT && !self.stays_call[id] && wish != Inline::Cold {
            let own = size.saturating_sub(self.inlined[id]);
            self.growth =
                self.growth.saturating_add(own.saturating_mul(further_copies).min(MOST_GROWTH));
        }
    }

    /// A module with only the functions.
    pub fn into_module(self) -> Module {
        Module { functions: self.functions, inlined: self.calls, ..Module::default() }
    }

    fn wanted(&self, id: FuncId, caller_size: usize) -> bool {
        let callee = &self.functions[id];
        let size = self.sizes[id];
        if !callee.is_defined() || self.bound[id] {
            return self.bound[id];
        }
        match (callee.inline, self.effort) {
            _ if self.stays_call[id] => false,
            // There, `noinline` holds only where it saves real compile time.
            (Inline::Never, Effort::Full) if self.has_lanes => {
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
                        self.inlined[id] += Some(self.sizes[callee])
                            .filter(|&size| size >= LEAST_KEPT)
                            .unwrap_or(0);
                        if size > HARD_LIMIT {
                            return Err(TooLarge(func.name.clone()));
                        }
                        let (callee, call) = (&self.functions[callee], func.values[inst].loc);
                        let marked =
                            (self.keeps_calls && callee.declared.is_known() && call.is_known())
                                .then(|| inlined_calls::called_at(callee, call, &mut self.calls));
                        let callee = marked.as_ref().unwrap_or(callee);
                        let mut copy = Copier::default();
                        let params = callee.blocks[callee.entry()].params.iter();
                        copy.values.extend(params.copied().zip(func.args(inst).iter().copied()));
                        block = copy.inline(func, block, callee, call);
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
