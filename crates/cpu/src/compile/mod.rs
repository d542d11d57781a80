//! Compiles a kernel for a CPU, on either tier: `spmd`, then `legalise`, then a code generator.

mod elf;
pub mod host;
mod load;
mod size;

pub use cruller_opt::waiting::watches_in_a_cycle;
pub use cruller_spmd::report::{self, Report};
pub use cruller_spmd::{GroupFn, LOCAL_MARGIN_BYTES, LOCAL_MEMORY_BYTES, LaunchHeader, Mapping};
pub use cruller_target::CPU_SUB_GROUP_SIZE as SUB_GROUP_SIZE;
pub use load::{Code, Object};
pub use size::{generating_time, repays_waiting};

use cruller_ir::{Facts, Kernel, Module};
use cruller_llvm::cpu::Unit;
use cruller_llvm::{Llvm, Output};
use cruller_opt::footprint::Footprint;
use cruller_opt::{Context, Effort, Pass, Runner};
use cruller_spmd::Lowered;
use cruller_target::{Generator, Target};

/// A generator would take minutes and gigabytes over a larger kernel, which stays on the first tier.
const LARGEST_OPTIMISED: usize = 400_000;

/// The optimiser takes a few milliseconds over this many operations.
const LARGEST_WITH_FOOTPRINT: usize = 6000;

/// Why a kernel has no code.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Limit(#[from] cruller_spmd::Error),
    #[error(transparent)]
    Cranelift(#[from] cruller_cranelift::Error),
    #[error(transparent)]
    Llvm(#[from] cruller_llvm::Error),
    #[error("it counts as {0} operations, and the optimising tier takes {LARGEST_OPTIMISED}")]
    TooLarge(usize),
    #[error("cannot load the generated code: {0}")]
    Load(String),
    #[error("cannot map the generated code: {0}")]
    Map(std::io::Error),
}

/// A form in which to show a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    /// The work-group function in general operations.
    VectorIr,
    /// The same, legalised.
    MachineIr,
    Llvm,
    Asm,
}

/// The facts of an ordinary launch, for showing a kernel without one.
pub fn usual_facts(local_size: Option<[u64; 3]>) -> Facts {
    Facts {
        local_size,
        zero_offset: true,
        small_ids: true,
        object_bits: Some(30),
        ..Facts::default()
    }
}

/// Code for any launch on this machine, made quickly.
pub fn first_tier(module: &Module, kernel: &Kernel) -> Result<Object, Error> {
    generate_first_tier(&lower_first_tier(module, kernel)?, kernel)
}

pub fn lower_first_tier(module: &Module, kernel: &Kernel) -> Result<Lowered, Error> {
    Compiler::first_tier(&host::targets().first_tier, module, kernel).lower(&Runner::default())
}

pub fn generate_first_tier(lowered: &Lowered, kernel: &Kernel) -> Result<Object, Error> {
    let object = generate(lowered, &kernel.name, &host::targets().first_tier, Effort::Quick)?;
    for (_, function) in &object.imports {
        tracing::debug!("`{}` calls the host's `{function}` on the first tier", kernel.name);
    }
    Ok(object)
}

/// What any launch of the kernel touches, if that can be told quickly.
pub fn footprint(module: &Module, kernel: &Kernel) -> Option<Footprint> {
    let functions = module.reach([kernel.func]).functions;
    let size: usize = functions.into_iter().map(|id| module.functions[id].size()).sum();
    let (facts, runner) = (&Facts::default(), &Runner::default());
    let context = Context::new(module, facts, &host::targets().cranelift, Effort::Full, runner);
    (size <= LARGEST_WITH_FOOTPRINT).then(|| Footprint::of(kernel, &context))?
}

/// One kernel, and how to compile it.
#[derive(Clone, Copy)]
pub struct Compiler<'a> {
    pub target: &'a Target,
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    /// The code is for the launches that keep these.
    pub facts: &'a Facts,
    pub effort: Effort,
    /// `None` for the most promising.
    pub mapping: Option<Mapping>,
}

impl<'a> Compiler<'a> {
    pub fn first_tier(target: &'a Target, module: &'a Module, kernel: &'a Kernel) -> Self {
        static NO_FACTS: Facts = Facts::NONE;
        let mapping = Some(Mapping::plain(1));
        Compiler { target, module, kernel, facts: &NO_FACTS, effort: Effort::Quick, mapping }
    }

    /// Machine-ready functions, unless they are too large to be worth optimising.
    pub fn lower(&self, runner: &Runner) -> Result<Lowered, Error> {
        let mut context = self.context(runner);
        context.keeps_calls = true;
        let lowered = self.legalised(&context)?;
        let Report { width, rows, dimension, .. } = lowered.report;
        if self.effort == Effort::Full {
            let name = &self.kernel.name;
            tracing::debug!(
                "`{name}` runs in tiles of {width} by {rows}, along dimension {dimension:?}"
            );
            if let weight @ LARGEST_OPTIMISED.. = size::weight(&lowered) {
                return Err(Error::TooLarge(weight));
            }
        }
        Ok(lowered)
    }

    pub fn object(&self, runner: &Runner) -> Result<Object, Error> {
        let lowered = self.lower(runner)?;
        runner.time(Pass::Generate, || {
            generate(&lowered, &self.kernel.name, self.target, self.effort)
        })
    }

    /// What the vectoriser decides.
    pub fn explain(&self) -> Result<Report, Error> {
        Ok(self.legalised(&self.context(&Runner::default()))?.report)
    }

    pub fn emit(&self, what: Emit, runner: &Runner) -> Result<String, Error> {
        if what == Emit::VectorIr {
            let lowered = cruller_spmd::lower(self.kernel, self.mapping, &self.context(runner))?;
            return Ok(lowered.module.to_string());
        }
        let lowered = self.legalised(&self.context(runner))?;
        runner.time(Pass::Generate, || match (what, self.target.generator) {
            (Emit::VectorIr | Emit::MachineIr, _) => Ok(lowered.module.to_string()),
            (Emit::Llvm, _) => Ok(llvm_unit(&lowered, self.target).text("generic")),
            (Emit::Asm, Generator::Cranelift) => {
                Ok(cranelift_unit(&lowered, self.target, self.effort).assembly()?)
            }
            (Emit::Asm, Generator::Llvm(_)) => {
                let text =
                    llvm_unit(&lowered, self.target).compile(Llvm::get()?, Output::Assembly)?;
                Ok(String::from_utf8_lossy(&text).into_owned())
            }
        })
    }

    fn context<'b>(&'b self, runner: &'b Runner) -> Context<'b> {
        Context::new(self.module, self.facts, self.target, self.effort, runner)
    }

    /// Machine-ready functions, at width 1 if vector code would be too large.
    fn legalised(&self, context: &Context) -> Result<Lowered, Error> {
        let lower = |mapping| {
            let mut lowered = cruller_spmd::lower(self.kernel, mapping, context)?;
            cruller_legalise::run(&mut lowered.module, lowered.entry, context);
            Ok::<_, Error>(lowered)
        };
        let lowered = lower(self.mapping)?;
        let is_settled = self.effort == Effort::Quick || lowered.report.width == 1;
        if is_settled || size::weight(&lowered) < LARGEST_OPTIMISED {
            return Ok(lowered);
        }
        drop(lowered);
        let mut narrow = lower(Some(Mapping::plain(1)))?;
        narrow.report.obstacle = narrow.report.obstacle.and(Some(report::Obstacle::TooLarge));
        Ok(narrow)
    }
}

/// Machine code for what [`Compiler::lower`] gave.
pub fn generate(
    lowered: &Lowered,
    name: &str,
    target: &Target,
    effort: Effort,
) -> Result<Object, Error> {
    let mut object = Object {
        name: cruller_check::demangled(name).into_owned(),
        needs: lowered.needs,
        rivals: lowered.rivals.clone(),
        ..Object::default()
    };
    let mut object = match target.generator {
        Generator::Cranelift => {
            let cruller_cranelift::Image { bytes, entry, stack_bytes, imports, map } =
                cranelift_unit(lowered, target, effort).compile()?;
            object.needs.stack_bytes = stack_bytes.max(object.needs.stack_bytes);
            Object { bytes, entry, imports, map, ..object }
        }
        Generator::Llvm(_) => {
            object.needs.stack_bytes += size::most_spilled_bytes(lowered);
            let (elf, locs) = llvm_unit(lowered, target).compile_with_lines(Llvm::get()?)?;
            elf::link(&elf, lowered, &locs, object)?
        }
    };
    object.map.inlined.clone_from(&lowered.module.inlined);
    object.map.is_optimised = effort == Effort::Full;
    Ok(object)
}

fn cranelift_unit<'a>(
    lowered: &'a Lowered,
    target: &'a Target,
    effort: Effort,
) -> cruller_cranelift::Unit<'a> {
    let Lowered { module, entry, .. } = lowered;
    cruller_cranelift::Unit { module, entry: *entry, is_optimised: effort == Effort::Full, target }
}

fn llvm_unit<'a>(lowered: &'a Lowered, target: &'a Target) -> Unit<'a> {
    let Lowered { module, entry, unaliased: (group, params), report, .. } = lowered;
    let vectorised = report.width > 1 || report.has_own_loops;
    Unit { module, entry: *entry, unaliased: (*group, params), vectorised, target }
}
