//! Compiles a kernel for a GPU, where the hardware runs each work-item as a thread.
//!
//! In order: `approximate` and `textures` bring in the GPU's own instructions, the optimiser runs, `coarsen` gives a
//! thread several groups, `rejoin` keeps warps together, `release` keeps locks apart from barriers, `integers` keeps
//! addresses whole, `private` places arrays, and the legalised result goes to LLVM.

#![forbid(unsafe_code)]

mod approximate;
mod coarsen;
mod integers;
mod joins;
mod private;
mod rejoin;
mod release;
mod textures;

pub use approximate::Math;
pub use cruller_llvm::ptx::{ENTRY, GridHeader, Ptx, WIDEST_ACCESS, joined};

use cruller_ir::{Assembly, Facts, Function, Kernel, Module, Op};
use cruller_llvm::Llvm;
use cruller_llvm::ptx::Unit;
use cruller_opt::waiting::{self, Progress};
use cruller_opt::{Context, Effort, Pass, Runner, clean, exclusive, specialise};
use cruller_target::Target;

/// Why a kernel has no code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Limit(#[from] cruller_opt::TooLarge),
    #[error(transparent)]
    Llvm(#[from] cruller_llvm::Error),
}

/// What a launch allows on a GPU, besides its facts. The default allows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// Whether each pointer that is an argument is a multiple of [`WIDEST_ACCESS`].
    pub is_aligned: bool,
    /// Whether it leaves most of a group's shared memory free.
    pub has_spare_local_memory: bool,
    pub coarsening: Option<Coarsening>,
}

/// How many neighbouring groups one block of threads may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coarsening {
    pub axis: u8,
    pub factor: u32,
    /// The distance between their local memories.
    pub local_bytes: u64,
    /// Whether that is to be done however large the kernel is.
    pub is_forced: bool,
}

/// A GPU, and how to compile for it.
#[derive(Clone, Copy)]
pub struct Compiler<'a> {
    pub target: &'a Target,
    pub math: Math,
    pub plan: Plan,
    /// The name of the entry point, which the other symbols begin with.
    pub entry: &'a str,
    pub llvm: &'a Llvm,
    pub runner: &'a Runner,
}

impl Compiler<'_> {
    /// Code for the launches that keep `facts` and allow the plan.
    pub fn compile(&self, program: &Module, kernel: &Kernel, facts: &Facts) -> Result<Ptx, Error> {
        let facts = &specialise::complete(kernel, facts);
        let target = &self.target.with_llvm(self.llvm.version());
        let context = Context::new(program, facts, target, Effort::Full, self.runner);
        let mut approximated = approximate::run(kernel, self.math, &context);
        textures::provide(&mut approximated);
        let mut module = cruller_opt::kernel(kernel, &context.within(&approximated))?;

        let kinds = kernel.arg_kinds();
        let optimised = context.within(&module);
        let progress = waiting::of_kernel(optimised.objects(&kinds), kernel.func);
        let exclusive = &exclusive::arguments(
            optimised.objects(&kinds),
            kernel.func,
            progress,
            |op| match op {
                Op::Call(id) => {
                    Assembly::of(&module.functions[id]).is_some_and(|asm| asm.has_effects)
                }
                _ => matches!(op, Op::Barrier | Op::Fence(_)) || op.is_sub_group(),
            },
        );
        let mut func = module.functions[kernel.func].clone();
        let groups_per_block = self.coarsen(&mut func, kernel, progress, &optimised);
        optimised
            .run(Pass::Rejoin, &mut func, |func| rejoin::run(func, kernel, progress, &optimised));
        module.functions[kernel.func] = func;
        for id in module.reach([kernel.func]).functions {
            let mut func = module.functions[id].clone();
            if func.is_defined() {
                let context = context.within(&module);
                if progress == Progress::Waits {
                    context.run(Pass::Release, &mut func, release::run);
                }
                context.run(Pass::Integers, &mut func, integers::run);
                module.functions[id] = func;
            }
        }

        cruller_legalise::run(&mut module, kernel.func, &context);
        let shared_slots = &match self.plan.has_spare_local_memory {
            true => private::shared_slots(&module.functions[kernel.func], &context.within(&module)),
            false => Vec::new(),
        };
        let unit = Unit {
            program,
            module: &module,
            kernel,
            facts,
            exclusive,
            is_aligned: self.plan.is_aligned,
            groups_per_block,
            shared_slots,
            entry: self.entry,
            target,
        };
        Ok(self.runner.time(Pass::Generate, || unit.compile(self.llvm))?)
    }

    /// Gives the groups that a block does along each dimension.
    fn coarsen(
        &self,
        func: &mut Function,
        kernel: &Kernel,
        progress: Progress,
        context: &Context,
    ) -> [u32; 3] {
        let mut groups = [1; 3];
        if let Some(wanted) = self.plan.coarsening.filter(|_| progress == Progress::Alone) {
            context.run(Pass::Coarsen, func, |func| {
                if let Some(done) = coarsen::run(func, kernel, wanted, context) {
                    (*func, groups[usize::from(wanted.axis)]) = done;
                    clean::run(func);
                }
            });
        }
        groups
    }
}

/// Whether the code reads images through the texture units.
pub fn samples_textures(ptx: &Ptx) -> bool {
    ptx.text.contains(textures::INSTRUCTION)
}
