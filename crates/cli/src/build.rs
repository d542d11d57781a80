//! `cruller build`: compiles a file, and shows what the compiler makes of it.

use crate::source::{Generator, Source};
use crate::{Error, show};
use clap::builder::PossibleValuesParser;
use cruller_cpu::compile::{Compiler, Emit};
use cruller_ir::{Facts, Kernel, Module};
use cruller_opt::{Pass, Runner};
use cruller_runtime::features;
use cruller_target::Target;
use std::process::ExitCode;

/// The compute capability, times ten, that PTX is shown for.
const SHOWN_CAPABILITY: u32 = 80;

const EVERY_PASS: &str = "all";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    /// Cruller's IR of one work-item, before optimisation
    InputIr,
    /// Cruller's IR of a work-group, optimised and vectorised
    Ir,
    /// The same in the operations that the processor has
    MachineIr,
    /// The text that LLVM is given
    Llvm,
    /// Assembly for the processor
    Asm,
    /// PTX for NVIDIA GPUs of compute capability 8.0
    Ptx,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
    /// Print the kernels in this form
    #[arg(long, value_enum, value_name = "FORM")]
    emit: Option<Form>,
    /// Print and verify the IR after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_names())]
    print_after: Vec<String>,
    /// Print the time that each pass takes
    #[arg(long)]
    time_passes: bool,
    /// Show the first tier in place of the optimising one
    #[arg(long, conflicts_with_all = ["width", "generator", "local_size"])]
    first_tier: bool,
}

fn pass_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Pass::ALL.iter().map(|pass| pass.name()).chain([EVERY_PASS]))
}

pub fn build(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Arguments { source, emit, first_tier, .. } = arguments;
    let has_cranelift = *first_tier || source.generator == Some(Generator::Cranelift);
    if has_cranelift && matches!(emit, Some(Form::Llvm | Form::Ptx)) {
        return Err("only LLVM makes that form".into());
    }
    let features = if *emit == Some(Form::Ptx) { features::of_gpu() } else { features::of_cpu() };
    let Some(module) = source.build(&features)? else { return Ok(ExitCode::FAILURE) };
    if *emit == Some(Form::InputIr) {
        show(&module.to_string());
        return Ok(ExitCode::SUCCESS);
    }
    if *emit == Some(Form::Ptx) {
        cruller_llvm::Llvm::get()?;
    }
    let modules = std::sync::Mutex::new(Vec::new());
    let status = source.show_each(&module, |kernel, facts| {
        let runner = arguments.runner();
        let mut text = arguments.compile(&module, kernel, facts, &runner)?;
        if *emit == Some(Form::Ptx) {
            modules.lock().expect("nothing panics with it").push(std::mem::take(&mut text));
        }
        let times = runner.times().map(|table| format!("kernel `{}`\n{table}\n", kernel.name));
        Ok::<_, Error>(text + &times.unwrap_or_default())
    });
    show(&cruller_gpu::joined(&modules.into_inner()?));
    status
}

impl Arguments {
    fn runner(&self) -> Runner {
        let is_wanted = |pass: &Pass| {
            self.print_after.iter().any(|name| [pass.name(), EVERY_PASS].contains(&&**name))
        };
        let mut runner = Runner::default();
        if !self.print_after.is_empty() {
            runner = runner.printing(Pass::ALL.iter().copied().filter(is_wanted).collect(), show);
        }
        if self.time_passes { runner.timing() } else { runner }
    }

    fn compile(
        &self,
        module: &Module,
        kernel: &Kernel,
        facts: &Facts,
        runner: &Runner,
    ) -> Result<String, Error> {
        let what = match self.emit {
            Some(Form::Ptx) => return self.compile_for_gpu(module, kernel, facts, runner),
            Some(Form::Ir) => Some(Emit::VectorIr),
            Some(Form::MachineIr) => Some(Emit::MachineIr),
            Some(Form::Llvm) => Some(Emit::Llvm),
            Some(Form::Asm) => Some(Emit::Asm),
            Some(Form::InputIr) | None => None,
        };
        // With nothing to show, the quickest compilation finds the errors.
        let shows_nothing = what.is_none() && self.print_after.is_empty() && !self.time_passes;
        let is_first_tier = self.first_tier || shows_nothing;
        let target = &match what {
            _ if is_first_tier => self.source.targets().first_tier,
            Some(Emit::Llvm) => self.source.targets().llvm,
            _ => self.source.target(),
        };
        let compiler = match is_first_tier {
            true => Compiler::first_tier(target, module, kernel),
            false => self.source.optimiser(target, module, kernel, facts),
        };
        Ok(match what {
            Some(what) => compiler.emit(what, runner)?,
            None => compiler.object(runner).map(|_| String::new())?,
        })
    }

    fn compile_for_gpu(
        &self,
        module: &Module,
        kernel: &Kernel,
        facts: &Facts,
        runner: &Runner,
    ) -> Result<String, Error> {
        let options = cruller_clc::Options::parse_without_source(&self.source.options)?;
        let coarsening = |width: u16| cruller_gpu::Coarsening {
            axis: 0,
            factor: width.into(),
            local_bytes: module
                .usage(kernel)
                .local_bytes
                .next_multiple_of(cruller_gpu::WIDEST_ACCESS),
            is_forced: true,
        };
        let compiler = cruller_gpu::Compiler {
            target: &Target::nvidia(SHOWN_CAPABILITY),
            math: cruller_gpu::Math {
                exact_division: options.exact_division,
                fuses_freely: options.mad_enable || options.unsafe_math,
            },
            plan: cruller_gpu::Plan {
                is_aligned: true,
                has_spare_local_memory: true,
                coarsening: self.source.width.map(coarsening),
            },
            entry: &match module.kernels.len() {
                1 => cruller_gpu::ENTRY.to_owned(),
                _ => format!(
                    "{}_{}_",
                    cruller_gpu::ENTRY,
                    kernel.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
                ),
            },
            llvm: cruller_llvm::Llvm::get()?,
            runner,
        };
        Ok(compiler.compile(module, kernel, facts)?.text)
    }
}
