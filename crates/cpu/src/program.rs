//! What a program's kernels share, and their way through the optimising compiler and the cache.

use crate::Statistics;
use crate::compile::{self, Code, Compiler, Mapping, Object, host};
use crate::profiled::{FIRST_TIER, OPTIMISING_TIER};
use crate::settings::Tier;
use crate::tuning::Compiled;
use cruller_ir::{Facts, Kernel, Module};
use cruller_llvm::{Installation, Llvm};
use cruller_opt::{Effort, Runner};
use cruller_runtime::cache::{Cache, Key};
use cruller_runtime::os::{self, HostBlock, exit, on_compiler_stack};
use cruller_runtime::profile::{Activity, Span};
use cruller_runtime::{Executable, Result, error};
use cruller_target::Target;
use std::io::ErrorKind;
use std::sync::{Arc, Once};
use std::time::Instant;

/// The optimising tier's target: LLVM's, which is loaded if need be, and otherwise Cranelift's. Under
/// [`Tier::Opt`], an LLVM that is there and does not work is an error.
pub fn optimising_target(tier: Tier) -> Result<&'static Target> {
    static ADVICE: Once = Once::new();
    exit::guarded(cruller_llvm::outlasts_exit, || {
        // An upgrade after this moment is not what gets loaded.
        Installation::current();
        match Llvm::get() {
            Ok(_) => return Ok(&host::targets().llvm),
            Err(cruller_llvm::Error::Off) => {}
            Err(cause @ cruller_llvm::Error::NoRoom) => {
                return Err(error!(OutOfHostMemory, "{cause}"));
            }
            Err(cause @ cruller_llvm::Error::Unusable { .. }) if tier == Tier::Opt => {
                return Err(error!(OutOfResources, "{cause}"));
            }
            Err(cause) => ADVICE.call_once(|| {
                cruller_env::tell_user(format_args!("kernels would run faster with LLVM: {cause}"));
            }),
        }
        Ok(&host::targets().cranelift)
    })
}

/// What the programs of a device share.
pub struct Tiering {
    pub tier: Tier,
    /// The mapping that the user forces.
    pub mapping: Option<Mapping>,
    /// Whether long-running code is measured against other forms of itself.
    pub tunes: bool,
    pub cache: Option<Cache>,
    pub driver_version: String,
    pub statistics: Statistics,
}

/// What the kernels of a program share. A kernel is named by its index.
pub struct LoadedProgram {
    pub executable: Arc<Executable>,
    /// The program's global and constant variables.
    pub data: HostBlock,
    pub tier: Tier,
    pub tiering: Arc<Tiering>,
}

impl LoadedProgram {
    pub fn new(executable: &Arc<Executable>, tiering: &Arc<Tiering>) -> Result<Self> {
        let layout = executable.data_layout()?;
        let mut data = HostBlock::aligned(layout.size, layout.align)?;
        let address = data.address();
        data.bytes_mut().fill(0);
        layout.write(executable.module(), data.bytes_mut(), address);
        let tier = if executable.is_unoptimised() { Tier::Fast } else { tiering.tier };
        Ok(LoadedProgram { executable: executable.clone(), data, tier, tiering: tiering.clone() })
    }

    pub fn definition(&self, index: usize) -> (&Module, &Kernel) {
        let module = self.executable.module();
        (module, &module.kernels[index])
    }

    pub fn first_tier(&self, index: usize) -> Result<Code> {
        let (_, kernel) = self.definition(index);
        let _span = Span::begin(Activity::Compile, &kernel.name, FIRST_TIER);
        let begun = Instant::now();
        let code = on_compiler_stack(|| {
            self.executable
                .with_kernel(index, compile::first_tier)
                .map_err(|cause| failure(kernel, cause))
        })?;
        tracing::info!("compiled `{}` on the first tier in {:.1?}", kernel.name, begun.elapsed());
        Ok(code)
    }

    /// Compiles a variant's first form, which goes into the cache, or a `rival` to it. There is none
    /// for a kernel that is too large.
    pub fn optimise(
        &self,
        index: usize,
        facts: &Facts,
        rival: Option<Mapping>,
    ) -> Result<Option<Compiled>> {
        let (_, kernel) = self.definition(index);
        let _span = Span::begin(Activity::Compile, &kernel.name, OPTIMISING_TIER);
        let target = optimising_target(self.tier)?;
        let mapping = rival.or(self.tiering.mapping);
        let object = exit::guarded(cruller_llvm::outlasts_exit, || {
            let begun = os::thread_time();
            let mut object = match on_compiler_stack(|| {
                Ok(self.executable.with_kernel(index, |module, kernel| {
                    Compiler { target, module, kernel, facts, effort: Effort::Full, mapping }
                        .object(&Runner::default())
                }))
            })? {
                Err(cause @ compile::Error::TooLarge(_)) => {
                    tracing::warn!("`{}` stays on the first tier: {cause}", kernel.name);
                    return Ok(None);
                }
                outcome => outcome.map_err(|cause| failure(kernel, cause))?,
            };
            object.compile_time = os::thread_time().saturating_sub(begun);
            if rival.is_none() {
                self.store(index, facts, &object);
            }
            Ok(Some(object))
        })?;
        let Some(object) = object else { return Ok(None) };
        tracing::info!(
            "optimised `{}` in {:.1?}, assuming {facts:?}",
            kernel.name,
            object.compile_time
        );
        let code = Arc::new(object.load().map_err(|cause| failure(kernel, cause))?);
        Ok(Some(Compiled { object, code }))
    }

    pub fn store(&self, index: usize, facts: &Facts, object: &Object) {
        if let Some(cache) = &self.tiering.cache {
            cache.store(self.key(index), facts, &(Installation::current(), object.clone()));
        }
    }

    /// The variants that earlier processes compiled with the same LLVM, oldest first.
    pub fn cached(&self, index: usize) -> impl Iterator<Item = (Facts, Compiled)> {
        let load = |cache: &Cache| cache.load::<(Installation, Object)>(self.key(index));
        let entries = self.tiering.cache.as_ref().map(load).into_iter().flatten();
        entries.filter(|(_, (maker, _))| maker.is_in_force()).filter_map(|(facts, (_, object))| {
            let code = Arc::new(object.load().ok()?);
            Some((facts, Compiled { object, code }))
        })
    }

    fn key(&self, index: usize) -> Key {
        let Tiering { driver_version, mapping, tunes, .. } = &*self.tiering;
        // Which generator made an entry follows from the installation that is stored with it.
        let targets = [&host::targets().llvm, &host::targets().cranelift].map(Target::key);
        let compiler = format!("{driver_version} {targets:?} {mapping:?} {tunes}");
        Key::new(&[compiler.as_bytes(), self.executable.digest(), &index.to_le_bytes()])
    }
}

fn failure(kernel: &Kernel, cause: compile::Error) -> cruller_runtime::Error {
    let error = error!(OutOfResources, "cannot compile `{}`: {cause}", kernel.name);
    match cause {
        compile::Error::Map(cause) if cause.kind() == ErrorKind::OutOfMemory => {
            error.with_code(cruller_runtime::Code::OutOfHostMemory)
        }
        _ => error,
    }
}
