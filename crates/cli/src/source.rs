//! The file that `cruller build` and `cruller explain` are about, and the processor that it is for.

use crate::{Error, show};
use cruller_cpu::compile::host::{self, Targets};
use cruller_cpu::compile::{self, Compiler, Mapping};
use cruller_cpu::settings;
use cruller_ir::{Facts, Kernel, Module};
use cruller_opt::Effort;
use cruller_runtime::Code;
use cruller_runtime::os::on_compiler_stack;
use cruller_target::{Name, System, Target};
use std::path::PathBuf;
use std::process::ExitCode;

/// A file, and how to compile it.
#[derive(clap::Args)]
pub struct Source {
    /// OpenCL C or SPIR-V
    file: PathBuf,
    /// Build options, as for clBuildProgram
    #[arg(long, default_value = "", allow_hyphen_values = true, hide_default_value = true)]
    pub options: String,
    /// Only this kernel [default: all]
    #[arg(long, short, value_name = "NAME")]
    kernel: Option<String>,
    /// Assume work-groups of this size
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = group_size)]
    local_size: Option<[u64; 3]>,
    /// Use this SIMD width [default: the fastest]
    #[arg(long, value_parser = width)]
    pub width: Option<u16>,
    /// Compile for sse2, sse4, avx2 or avx512, perhaps followed by -intel or -amd; or for armv8,
    /// neoverse-n1, neoverse-v1 or neoverse-v2 [default: this machine]
    #[arg(long, value_name = "NAME")]
    processor: Option<Name>,
    /// The optimising tier's code generator [default: llvm, if it is installed]
    #[arg(long, value_enum, value_name = "NAME")]
    pub generator: Option<Generator>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Generator {
    Llvm,
    Cranelift,
}

fn group_size(text: &str) -> Result<[u64; 3], String> {
    let most = cruller_ir::LARGEST_GROUP;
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
    pub fn targets(&self) -> Targets {
        let named = |name: Name| Targets::of(name.processor(), System::TYPICAL);
        let foreign = || settings::Settings::get().processor.filter(|name| !name.is_native());
        self.processor.or_else(foreign).map_or_else(|| host::targets().clone(), named)
    }

    /// The target of the optimising tier.
    pub fn target(&self) -> Target {
        let usual = || {
            if cruller_llvm::Llvm::is_installed() { Generator::Llvm } else { Generator::Cranelift }
        };
        match self.generator.unwrap_or_else(usual) {
            Generator::Llvm => self.targets().llvm,
            Generator::Cranelift => self.targets().cranelift,
        }
    }

    pub fn optimiser<'a>(
        &self,
        target: &'a Target,
        module: &'a Module,
        kernel: &'a Kernel,
        facts: &'a Facts,
    ) -> Compiler<'a> {
        Compiler {
            target,
            module,
            kernel,
            facts,
            effort: Effort::Full,
            mapping: self.width.map(Mapping::plain),
        }
    }

    /// Builds the file and prints its log. Gives nothing if it has errors.
    pub fn build(&self, target: &cruller_runtime::DeviceFeatures) -> Result<Option<Module>, Error> {
        let name = self.file.display().to_string();
        let bytes = std::fs::read(&self.file).map_err(|error| format!("{name}: {error}"))?;
        let built = cruller_runtime::build_source(&name, &bytes, &self.options, target);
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
    pub fn show_each<E: ToString>(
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
