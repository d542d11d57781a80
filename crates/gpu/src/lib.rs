//! Compiles a kernel for a GPU, where the hardware runs each work-item as a thread.
//!
//! In order: `approximate` brings in the GPU's own instructions, the optimiser runs, `rejoin` keeps warps
//! together, `release` keeps locks apart from barriers, and the legalised result goes to LLVM.

#![forbid(unsafe_code)]

mod approximate;
mod rejoin;
mod release;

pub use approximate::Division;
pub use cruller_llvm::ptx::{ENTRY, GridHeader, Ptx};

use cruller_ir::{Facts, Kernel, Module, Op};
use cruller_llvm::Llvm;
use cruller_llvm::ptx::Unit;
use cruller_opt::{Context, Effort, Pass, Runner, exclusive, specialise, waiting};
use cruller_target::Target;

/// Why a kernel has no code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Limit(#[from] cruller_opt::TooLarge),
    #[error(transparent)]
    Llvm(#[from] cruller_llvm::Error),
}

/// A GPU, and how to compile for it.
#[derive(Clone, Copy)]
pub struct Compiler<'a> {
    pub target: &'a Target,
    pub division: Division,
    pub llvm: &'a Llvm,
    pub runner: &'a Runner,
}

impl Compiler<'_> {
    /// Code for the launches that keep `facts`.
    pub fn compile(&self, program: &Module, kernel: &Kernel, facts: &Facts) -> Result<Ptx, Error> {
        let facts = &specialise::complete(kernel, facts);
        let target = &self.target.with_llvm(self.llvm.version());
        let context = Context::new(program, facts, target, Effort::Full, self.runner);
        let approximated = approximate::run(kernel, self.division, &context);
        let mut module = cruller_opt::kernel(kernel, &context.within(&approximated))?;

        let kinds = kernel.arg_kinds();
        let optimised = context.within(&module);
        let progress = waiting::of_kernel(optimised.objects(&kinds), kernel.func);
        let exclusive =
            &exclusive::arguments(optimised.objects(&kinds), kernel.func, progress, |op| {
                matches!(op, Op::Barrier | Op::Fence(_)) || op.is_sub_group()
            });
        let mut func = module.functions[kernel.func].clone();
        optimised.run(Pass::Rejoin, &mut func, |func| rejoin::run(func, kernel, &optimised));
        module.functions[kernel.func] = func;
        if progress == waiting::Progress::Waits {
            for id in module.reach([kernel.func]).functions {
                let mut func = module.functions[id].clone();
                context.within(&module).run(Pass::Release, &mut func, release::run);
                module.functions[id] = func;
            }
        }

        cruller_legalise::run(&mut module, kernel.func, &context);
        let unit = Unit { program, module: &module, kernel, facts, exclusive, target };
        Ok(self.runner.time(Pass::Generate, || unit.compile(self.llvm))?)
    }
}
