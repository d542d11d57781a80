//! What a program's kernels share, and their way through the optimising compiler and the cache.

use crate::Statistics;
use crate::compile::{self, Code, Compiler, Mapping, Object, host};
use crate::given::{arguments, grid};
use crate::profiled::{FIRST_TIER, OPTIMISING_TIER};
use crate::settings::{Settings, Tier, Tuning};
use crate::tuning::Compiled;
use cruller_ir::{Facts, Kernel, Module};
use cruller_llvm::{Installation, Llvm};
use cruller_opt::{Effort, Runner};
use cruller_runtime::cache::{Cache, Key};
use cruller_runtime::os::{self, exit, on_compiler_stack};
use cruller_runtime::profile::{Activity, Span};
use cruller_runtime::{Executable, Launch, Result, error};
use cruller_target::Target;
use std::io::ErrorKind;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

/// The optimising tier's target: LLVM's, which is loaded if need be, and otherwise Cranelift's. Under
/// [`Tier::Opt`], an LLVM that is there and does not work is an error.
pub fn optimising_target(tier: Tier) -> Result<&'static Target> {
    static ADVICE: Once = Once::new();
    exit::guarded(cruller_llvm::outlasts_exit, || {
        // An upgrade after this moment is not what gets loaded.
        Installation::current();
        match Llvm::get() {
            Ok(llvm) if llvm.miscompiles_avx512() => {
                return Ok(&host::targets().llvm_without_avx512);
            }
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
    pub tuning: Tuning,
    pub cache: Option<Cache>,
    pub driver_version: String,
    pub statistics: Statistics,
}

/// What came of asking for optimised code.
pub enum Optimised {
    Done(Box<Compiled>),
    /// It would have taken about this long.
    Declined(Duration),
    TooLarge,
}

/// What the kernels of a module share. A kernel is named by its index.
pub struct ProgramCode {
    pub executable: Arc<Executable>,
    pub tier: Tier,
    pub tiering: Arc<Tiering>,
}

impl ProgramCode {
    pub fn new(executable: &Arc<Executable>, tiering: &Arc<Tiering>) -> Self {
        let is_debugged = Settings::get().debug_folder.is_some();
        let tier =
            if executable.is_unoptimised() || is_debugged { Tier::Fast } else { tiering.tier };
        ProgramCode { executable: executable.clone(), tier, tiering: tiering.clone() }
    }

    pub fn definition(&self, index: usize) -> (&Module, &Kernel) {
        let module = self.executable.module();
        (module, &module.kernels[index])
    }

    /// There is none if the launch that `may_wait` for optimised code had better do so.
    pub fn first_tier(&self, index: usize, may_wait: Option<&Launch>) -> Result<Option<Code>> {
        let (_, kernel) = self.definition(index);
        let _span = Span::begin(Activity::Compile, &kernel.name, FIRST_TIER);
        let begun = Instant::now();
        let given = may_wait.map(|launch| (grid(launch), arguments(launch)));
        let compile = |module: &Module, kernel: &Kernel| {
            let lowered = compile::lower_first_tier(module, kernel)?;
            let waits = given
                .as_ref()
                .is_some_and(|(grid, args)| compile::repays_waiting(&lowered, kernel, grid, args));
            (!waits).then(|| compile::generate_first_tier(&lowered, kernel)).transpose()
        };
        let object = on_compiler_stack(|| {
            self.executable.with_kernel(index, compile).map_err(|cause| failure(kernel, cause))
        })?;
        let Some(object) = object else { return Ok(None) };
        tracing::info!("compiled `{}` on the first tier in {:.1?}", kernel.name, begun.elapsed());
        self.load(&object).map(Some).map_err(|cause| failure(kernel, cause))
    }

    /// Compiles a variant's first form, which goes into the cache, or a `rival` to it. Before the generator,
    /// which takes most of the time, `is_worth` is asked about that time.
    pub fn optimise(
        &self,
        index: usize,
        facts: &Facts,
        rival: Option<Mapping>,
        is_worth: &dyn Fn(Duration) -> bool,
    ) -> Result<Optimised> {
        let (_, kernel) = self.definition(index);
        let _span = Span::begin(Activity::Compile, &kernel.name, OPTIMISING_TIER);
        let target = optimising_target(self.tier)?;
        let mapping = rival.or(self.tiering.mapping);
        let begun = os::thread_time();
        let cannot = |cause| failure(kernel, cause);
        let lower = |module: &Module, kernel: &Kernel| {
            Compiler { target, module, kernel, facts, effort: Effort::Full, mapping }
                .lower(&Runner::default())
        };
        let lowered = exit::guarded(cruller_llvm::outlasts_exit, || {
            on_compiler_stack(|| Ok(self.executable.with_kernel(index, lower)))
        });
        let lowered = match lowered? {
            Err(cause @ compile::Error::TooLarge(_)) => {
                if rival.is_none() {
                    let name = &kernel.name;
                    cruller_env::tell_user(format_args!(
                        "`{name}` stays on the slow first tier: {cause}"
                    ));
                }
                return Ok(Optimised::TooLarge);
            }
            outcome => outcome.map_err(cannot)?,
        };
        let expected = compile::generating_time(&lowered, target);
        if !is_worth(expected) {
            tracing::debug!("`{}` is not yet worth {expected:.1?} of optimising", kernel.name);
            return Ok(Optimised::Declined(expected));
        }
        let object = exit::guarded(cruller_llvm::outlasts_exit, || {
            let generate =
                || compile::generate(&lowered, &kernel.name, target, Effort::Full).map_err(cannot);
            let mut object = on_compiler_stack(generate)?;
            object.compile_time = os::thread_time().saturating_sub(begun);
            if rival.is_none() {
                self.store(index, facts, &object);
            }
            Ok(object)
        })?;
        let time = object.compile_time;
        tracing::info!(
            "optimised `{}` in {time:.1?} (expected {expected:.1?}), assuming {facts:?}",
            kernel.name
        );
        let code = Arc::new(self.load(&object).map_err(cannot)?);
        Ok(Optimised::Done(Box::new(Compiled { object, code })))
    }

    fn load(&self, object: &Object) -> std::result::Result<Code, compile::Error> {
        object.load(|| crate::observe::source_paths(&self.executable))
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
            let code = Arc::new(self.load(&object).ok()?);
            Some((facts, Compiled { object, code }))
        })
    }

    fn key(&self, index: usize) -> Key {
        let Tiering { driver_version, mapping, tuning, .. } = &*self.tiering;
        let tunes = *tuning != Tuning::Off;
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
