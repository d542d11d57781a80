//! `cruller build` and `cruller explain`: what the compiler makes of a file.

use crate::{Error, show};
use cruller_cpu::compile::{self, Emit, Report};
use cruller_cpu::settings;
use cruller_ir::{Facts, Kernel, Loc, Module};
use cruller_runtime::Code;
use cruller_runtime::os::on_compiler_stack;
use std::path::PathBuf;
use std::process::ExitCode;

/// A file, and how to compile it.
#[derive(clap::Args)]
pub struct Source {
    /// OpenCL C or SPIR-V
    file: PathBuf,
    /// Build options, as for clBuildProgram
    #[arg(long, default_value = "", allow_hyphen_values = true, hide_default_value = true)]
    options: String,
    /// Only this kernel [default: all]
    #[arg(long, short, value_name = "NAME")]
    kernel: Option<String>,
    /// Assume work-groups of this size
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = group_size)]
    local_size: Option<[u64; 3]>,
    /// Use this SIMD width [default: the fastest]
    #[arg(long, value_parser = width)]
    width: Option<u16>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// Cruller's IR of one work-item, before optimisation
    InputIr,
    /// Cruller's IR of a work-group, optimised and vectorised
    Ir,
    /// The text that LLVM is given
    Llvm,
    /// Assembly for this processor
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
}

fn group_size(text: &str) -> Result<[u64; 3], String> {
    let most = cruller_runtime::backend::MAX_GROUP_SIZE;
    let mut numbers = text.split([',', 'x']).map(|number| number.trim().parse().unwrap_or(0));
    let size = [(); 3].map(|()| numbers.next().unwrap_or(1));
    let fits = (1..=most).contains(&size.into_iter().fold(1, u64::saturating_mul));
    let expected = || format!("expected one to three numbers whose product is 1 to {most}");
    (fits && numbers.next().is_none()).then_some(size).ok_or_else(expected)
}

fn width(text: &str) -> Result<u16, String> {
    settings::parse_width(text).ok_or_else(|| format!("expected {}", settings::WIDTHS))
}

impl Source {
    /// Builds the file and prints its log. Gives nothing if it has errors.
    fn build(&self, sub_group_size: u32) -> Result<Option<Module>, Error> {
        let name = self.file.display().to_string();
        let bytes = std::fs::read(&self.file).map_err(|error| format!("{name}: {error}"))?;
        let target = cruller_runtime::features::full_target(sub_group_size);
        let built = cruller_runtime::build_source(&name, &bytes, &self.options, &target);
        if let Err(error @ cruller_runtime::Error { code: Code::InvalidBuildOptions, .. }) = &built
        {
            return Err(error.reason.trim_start_matches("error: ").trim_end().into());
        }
        eprint!("{}", built.as_ref().map_or_else(|error| &error.reason, |(_, log)| log));
        let Ok((mut module, _)) = built else { return Ok(None) };
        if let Some(wanted) = &self.kernel {
            module.kernels.retain(|kernel| kernel.name == *wanted);
            if module.kernels.is_empty() {
                return Err(format!("{name} has no kernel `{wanted}`").into());
            }
            module.prune();
        }
        Ok(Some(module))
    }

    /// Prints what `describe` gives for each kernel.
    fn show_each<E: ToString>(
        &self,
        module: &Module,
        describe: impl Fn(&Kernel, &Facts) -> Result<String, E> + Sync + std::panic::RefUnwindSafe,
    ) -> Result<ExitCode, Error> {
        let mut status = ExitCode::SUCCESS;
        for kernel in &module.kernels {
            let facts = compile::usual_facts(kernel.required_group_size.or(self.local_size));
            match on_compiler_stack(|| {
                Ok(describe(kernel, &facts).map_err(|error| error.to_string()))
            })? {
                Ok(text) => show(&text),
                Err(error) => {
                    eprintln!("error: cannot compile `{}`: {error}", kernel.name);
                    status = ExitCode::FAILURE;
                }
            }
        }
        Ok(status)
    }
}

pub fn build(arguments: &Arguments) -> Result<ExitCode, Error> {
    let source = &arguments.source;
    let sub_group_size = match arguments.emit {
        Some(Form::Ptx) => cruller_llvm::ptx::WARP_SIZE,
        _ => compile::SUB_GROUP_SIZE,
    };
    let Some(module) = source.build(sub_group_size)? else { return Ok(ExitCode::FAILURE) };
    let what = match arguments.emit {
        None => {
            return source.show_each(&module, |kernel, _| {
                compile::first_tier(&module, kernel).map(|_| String::new())
            });
        }
        Some(Form::InputIr) => {
            show(&module.to_string());
            return Ok(ExitCode::SUCCESS);
        }
        Some(Form::Ptx) => {
            let llvm = cruller_llvm::Llvm::get()?;
            let exact = cruller_clc::Options::parse_without_source(&source.options)?.exact_division;
            return source.show_each(&module, |kernel, facts| {
                cruller_llvm::ptx::compile(&module, kernel, facts, 80, exact, llvm)
                    .map(|ptx| ptx.text)
            });
        }
        Some(Form::Ir) => Emit::Ir,
        Some(Form::Llvm) => Emit::Llvm,
        Some(Form::Asm) => Emit::Asm,
    };
    source.show_each(&module, |kernel, facts| {
        compile::emit(&module, kernel, facts, source.width, what)
    })
}

pub fn explain(source: &Source) -> Result<ExitCode, Error> {
    let Some(module) = source.build(compile::SUB_GROUP_SIZE)? else { return Ok(ExitCode::FAILURE) };
    source.show_each(&module, |kernel, facts| {
        let report = compile::explain(&module, kernel, facts, source.width)?;
        Ok::<_, compile::Error>(format!(
            "kernel `{}`: {}\n{}\n",
            kernel.name,
            summary(&report),
            notes(&module, &report)
        ))
    })
}

fn summary(report: &Report) -> String {
    let mut text = match (report.scalar, report.dimension) {
        (Some(reason), _) => return format!("width 1, because {reason}"),
        (None, Some(axis)) => format!("width {} along dimension {axis}", report.width),
        (None, None) => format!("width {} along the linear local id", report.width),
    };
    if report.rows > 1 {
        text += &format!(", up to {} rows at once", report.rows);
    }
    if report.fused {
        text += ", with neighbouring groups run as one";
    }
    text
}

/// Each line of source that has notes, with the notes under their columns.
fn notes(module: &Module, report: &Report) -> String {
    let notes: Vec<_> = report.notes.iter().collect();
    let mut text = String::new();
    for notes in notes.chunk_by(|a, b| a.0.file == b.0.file) {
        let name = &module.files[usize::from(notes[0].0.file)].name;
        let source = std::fs::read(name).unwrap_or_default();
        let source = String::from_utf8_lossy(&source);
        for notes in notes.chunk_by(|a, b| a.0.line == b.0.line) {
            let Loc { line: number, .. } = notes[0].0;
            let line = source.lines().nth(number as usize - 1).unwrap_or_default();
            text += &format!("  {name}:{number}\n    | {line}\n");
            for (loc, note) in notes {
                let before = line.char_indices().take_while(|&(at, _)| at + 1 < loc.column.into());
                let margin: String = before.map(|(_, c)| if c == '\t' { c } else { ' ' }).collect();
                let cost = if note.is_costly() { "slow: " } else { "" };
                text += &format!("    | {margin}^ {cost}{note}\n");
            }
        }
    }
    text
}
