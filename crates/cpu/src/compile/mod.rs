//! Compiles a kernel for this processor, on either tier.

mod elf;
mod host;
mod load;

pub use cruller_spmd::report::{self, Report};
pub use cruller_spmd::{
    GroupFn, LOCAL_MARGIN_BYTES, LOCAL_MEMORY_BYTES, Launch, Mapping, SUB_GROUP_SIZE,
    watches_in_a_cycle,
};
pub use host::{detect_host, has_fma, lanes, machine_key};
pub use load::{Code, Object};

use cruller_ir::cfg::Flow;
use cruller_ir::{Facts, Function, Kernel, Module};
use cruller_llvm::cpu::Unit;
use cruller_llvm::{Llvm, Output};
use cruller_spmd::{Lowered, Tier};

/// LLVM would take minutes and gigabytes over a larger kernel, which stays on the first tier.
const LARGEST_OPTIMISED: usize = 400_000;

/// LLVM's time grows faster with these than with operations, so each counts as this many.
const BLOCK_WEIGHT: usize = 20;
const LOOP_WEIGHT: usize = 100;
const BLOCK_ARGUMENT_WEIGHT: usize = 8;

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
    /// The work-group function in our IR.
    Ir,
    Llvm,
    Asm,
}

/// Code for any launch, made quickly.
pub fn first_tier(module: &Module, kernel: &Kernel) -> Result<Code, Error> {
    let mut lowered =
        cruller_spmd::lower(module, kernel, &Facts::default(), &host::get().machine, Tier::First)?;
    let cruller_cranelift::Image { bytes, entry, stack_bytes, imports } =
        cruller_cranelift::compile(&lowered.module, lowered.entry, &host::get().features)?;
    lowered.needs.stack_bytes = stack_bytes.max(lowered.needs.stack_bytes);
    for (_, function) in &imports {
        tracing::debug!("`{}` calls the host's `{function}` on the first tier", kernel.name);
    }
    Object {
        name: format!("{} (first tier)", kernel.name),
        bytes,
        entry,
        imports,
        needs: lowered.needs,
        ..Object::default()
    }
    .load()
}

/// Fast code for the launches that keep `facts`, with the given or the most promising mapping.
pub fn optimise(
    module: &Module,
    kernel: &Kernel,
    facts: &Facts,
    mapping: Option<Mapping>,
    llvm: &Llvm,
) -> Result<Object, Error> {
    let mut lowered = vectorise(module, kernel, facts, mapping)?;
    let Report { width, rows, dimension, .. } = lowered.report;
    tracing::debug!(
        "`{}` runs in tiles of {width} by {rows}, along dimension {dimension:?}",
        kernel.name
    );
    let size = weight(&lowered);
    if size > LARGEST_OPTIMISED {
        return Err(Error::TooLarge(size));
    }
    let object = unit(&lowered).compile(llvm, Output::Object)?;
    lowered.needs.stack_bytes += most_spilled_bytes(&lowered);
    elf::link(
        &object,
        Object {
            name: kernel.name.clone(),
            needs: lowered.needs,
            width,
            rivals: lowered.rivals,
            ..Object::default()
        },
    )
}

/// What the optimising tier would decide.
pub fn explain(
    module: &Module,
    kernel: &Kernel,
    facts: &Facts,
    width: Option<u16>,
) -> Result<Report, Error> {
    Ok(vectorise(module, kernel, facts, width.map(Mapping::plain))?.report)
}

/// What the optimising tier would make.
pub fn emit(
    module: &Module,
    kernel: &Kernel,
    facts: &Facts,
    width: Option<u16>,
    what: Emit,
) -> Result<String, Error> {
    show(&vectorise(module, kernel, facts, width.map(Mapping::plain))?, what)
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

fn show(lowered: &Lowered, what: Emit) -> Result<String, Error> {
    Ok(match what {
        Emit::Ir => lowered.module.to_string(),
        Emit::Llvm => unit(lowered).text("generic"),
        Emit::Asm => {
            String::from_utf8_lossy(&unit(lowered).compile(Llvm::get()?, Output::Assembly)?)
                .into_owned()
        }
    })
}

fn vectorise(
    module: &Module,
    kernel: &Kernel,
    facts: &Facts,
    mapping: Option<Mapping>,
) -> Result<Lowered, Error> {
    let lower = |mapping| {
        cruller_spmd::lower(module, kernel, facts, &host::get().machine, Tier::Optimising(mapping))
    };
    let lowered = lower(mapping)?;
    if lowered.report.width == 1 || weight(&lowered) <= LARGEST_OPTIMISED {
        return Ok(lowered);
    }
    drop(lowered);
    let mut narrow = lower(Some(Mapping::plain(1)))?;
    narrow.report.scalar = narrow.report.scalar.and(Some(report::Scalar::TooLarge));
    Ok(narrow)
}

/// The size of the code, in operations, as it bears on LLVM.
fn weight(Lowered { module, entry, .. }: &Lowered) -> usize {
    let weigh = |func: &Function| {
        let Flow { cfg, loops, .. } = Flow::new(func);
        let edges = cfg.order.iter().flat_map(|&block| func.blocks[block].exit.edges());
        func.size()
            + BLOCK_WEIGHT * cfg.order.len()
            + LOOP_WEIGHT * loops.loops.len()
            + BLOCK_ARGUMENT_WEIGHT * edges.map(|edge| edge.args.len()).sum::<usize>()
    };
    let functions = module.reach([*entry]).functions.into_iter().map(|id| &module.functions[id]);
    functions.filter(|func| func.is_defined()).map(weigh).sum()
}

/// LLVM does not tell the size of its frames, so this allows for every value to be spilled.
fn most_spilled_bytes(Lowered { module, entry, .. }: &Lowered) -> u64 {
    let lanes = |func: &Function| {
        let params = func.blocks.values().flat_map(|block| block.params.iter().copied());
        func.insts().chain(params).map(|value| u64::from(func.ty(value).lanes)).sum::<u64>()
    };
    let functions = module.reach([*entry]).functions.into_iter().map(|id| &module.functions[id]);
    size_of::<u64>() as u64 * functions.map(lanes).sum::<u64>()
}

fn unit(lowered: &Lowered) -> Unit<'_> {
    let (module, entry, (group, params)) = (&lowered.module, lowered.entry, &lowered.unaliased);
    Unit {
        module,
        entry,
        unaliased: (*group, params),
        vectorised: lowered.report.width > 1,
        features: &host::get().features,
    }
}
