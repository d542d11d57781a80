//! Inlines calls, callees first.

use crate::edit::Copy;
use crate::{Effort, Error};
use cruller_ir::*;

/// The most operations that a function may have.
pub const HARD_LIMIT: usize = 4_000_000;

/// A callee of this size costs no more than its call.
const TINY: usize = 24;

/// The first tier inlines callees up to this size; it compiles a larger one once.
const QUICK_CALLEE: usize = 64;

/// A function grows to this size by choice. Past it, code generation takes many seconds.
const FULL_BUDGET: usize = 60_000;

/// The finished functions of one kernel.
#[derive(Debug)]
pub struct Inliner<'a> {
    functions: PrimaryMap<FuncId, Function>,
    call_sites: SecondaryMap<FuncId, u32>,
    /// Whether a function needs to know its work-item, group or launch, and so cannot stay a call.
    bound: SecondaryMap<FuncId, bool>,
    module: &'a Module,
    effort: Effort,
    /// Whether sub-groups may wait for each other, which they can do only in the kernel's function.
    has_sub_groups: bool,
}

impl<'a> Inliner<'a> {
    /// `reached` are the functions of `module` that will be passed to [`Inliner::finish`].
    pub fn new(module: &'a Module, reached: &[FuncId], effort: Effort) -> Self {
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
            module,
            effort,
            has_sub_groups,
        }
    }

    /// Records a function as ready to be inlined into its callers.
    pub fn finish(&mut self, id: FuncId, func: Function) {
        let bound = func.insts().chain(func.uses()).any(|value| match func.op(value) {
            Op::Barrier | Op::Query(..) | Op::InSpace(_) => true,
            Op::GlobalAddr(global) => !self.module.is_self_contained(global),
            op => op.is_sub_group() || self.has_sub_groups && op.watches(),
        });
        (self.bound[id], self.functions[id]) = (bound, func);
    }

    pub fn into_functions(self) -> PrimaryMap<FuncId, Function> {
        self.functions
    }

    fn wanted(&self, id: FuncId, caller_size: usize) -> bool {
        let callee = &self.functions[id];
        let size = callee.size();
        if !callee.is_defined() || self.bound[id] {
            return self.bound[id];
        }
        match (callee.inline, self.effort) {
            // A call runs one lane at a time, so `noinline` holds only where it saves real compile time.
            (Inline::Never, Effort::Full) => caller_size + size <= FULL_BUDGET / 4,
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

    /// Inlines the calls of `func` that are needed or worth it. Its callees must be finished.
    pub fn inline_into(&self, func: &mut Function) -> Result<(), Error> {
        let mut size = func.size();
        let mut returned = SecondaryMap::<Value, Option<Block>>::new();
        let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
        for mut block in cfg::Cfg::new(func).order {
            for inst in std::mem::take(&mut func.blocks[block].insts) {
                match func.op(inst) {
                    Op::Call(callee) if self.wanted(callee, size) => {
                        size += self.functions[callee].size();
                        if size > HARD_LIMIT {
                            return Err(Error::TooLarge(func.name.clone()));
                        }
                        let (callee, mut copy) = (&self.functions[callee], Copy::default());
                        let params = callee.blocks[callee.entry()].params.iter();
                        copy.values.extend(params.copied().zip(func.args(inst).iter().copied()));
                        block = copy.inline(func, block, callee, func.values[inst].loc);
                        returned[inst] = Some(block);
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
