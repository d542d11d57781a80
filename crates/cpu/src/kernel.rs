//! A kernel's compiled code, and its way up the tiers.
//!
//! Code is chosen anew for every chunk of groups, so a running launch takes up optimised code as
//! soon as there is any.

use crate::Statistics;
use crate::checked::Checked;
use crate::compile::{self, Code, Object};
use crate::profiled::{FIRST_TIER, OPTIMISING_TIER};
use cruller_ir::{Facts, Kernel, Module};
use cruller_llvm::Llvm;
use cruller_runtime::backend::DeviceKernel;
use cruller_runtime::cache::{Cache, Key};
use cruller_runtime::os::{self, HostBlock, Mailbox, exit, on_compiler_stack};
use cruller_runtime::profile::{Activity, Span};
use cruller_runtime::settings::Tier;
use cruller_runtime::specialise::{self, Specialiser};
use cruller_runtime::sync::Mutex;
use cruller_runtime::{Executable, Launch, Result, error};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Once, OnceLock, Weak};
use std::time::{Duration, Instant};

/// A kernel is hot once it has run for this long without optimised code.
const HOT: Duration = Duration::from_millis(3);

/// How often a kernel's first launch is looked at, at most.
const WATCHES: u32 = 64;

/// The thread that optimises hot kernels.
static BACKGROUND: Mailbox = Mailbox::new("cruller-compile");

/// LLVM, loaded if need be.
pub fn llvm() -> Result<&'static Llvm> {
    exit::guarded(|| Llvm::get().map_err(|cause| error!(OutOfResources, "{cause}")))
}

/// What the programs of a device share.
pub struct Tiering {
    pub tier: Tier,
    pub width: Option<u16>,
    pub cache: Option<Cache>,
    pub driver_version: String,
    pub statistics: Statistics,
}

/// What the kernels of a program share.
pub struct LoadedProgram {
    executable: Arc<Executable>,
    /// The program's global and constant variables.
    data: HostBlock,
    tier: Tier,
    tiering: Arc<Tiering>,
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
}

/// The code for a launch.
pub struct Choice {
    pub code: Arc<Code>,
    pub optimised: bool,
    /// The launch's family, if better code could be compiled for it.
    family: Option<usize>,
}

impl Choice {
    /// How long `run` takes. While that could make the kernel hot, waiting for a processor does not
    /// count, or a busy machine would load LLVM for the smallest of kernels.
    pub fn time(&self, run: impl FnOnce()) -> Duration {
        let clock = self.family.map_or(wall_time as fn() -> Duration, |_| os::thread_time);
        let begun = clock();
        run();
        clock().saturating_sub(begun)
    }
}

fn wall_time() -> Duration {
    Duration::from_nanos(os::now())
}

struct Variant {
    facts: Facts,
    code: Arc<Code>,
    /// Whether an earlier process compiled it.
    inherited: bool,
}

struct Tiers {
    variants: Vec<Variant>,
    specialiser: Specialiser,
}

/// A kernel on the CPU.
pub struct CpuKernel {
    this: Weak<CpuKernel>,
    program: Arc<LoadedProgram>,
    index: usize,
    first_tier: OnceLock<Result<Arc<Code>>>,
    tiers: OnceLock<Mutex<Tiers>>,
    checked: OnceLock<Result<Checked>>,
    /// The `f32` nanoseconds per work-item of the latest launch; 0 before one has ended.
    item_time: AtomicU32,
}

impl DeviceKernel for CpuKernel {
    /// Several groups for each thread, and a power of two so that similar launches share a variant.
    fn group_size_for(&self, total_items: u64, compute_units: u32) -> u64 {
        1 << (total_items / u64::from(4 * compute_units)).clamp(16, 256).ilog2()
    }
}

impl CpuKernel {
    pub fn new(program: &Arc<LoadedProgram>, index: usize) -> Arc<CpuKernel> {
        Arc::new_cyclic(|this| CpuKernel {
            this: this.clone(),
            program: program.clone(),
            index,
            first_tier: OnceLock::new(),
            tiers: OnceLock::new(),
            checked: OnceLock::new(),
            item_time: AtomicU32::new(0),
        })
    }

    pub fn of(launch: &Launch) -> &CpuKernel {
        launch.device_kernel()
    }

    pub fn data_address(&self) -> u64 {
        self.program.data.address()
    }

    pub fn name(&self) -> &str {
        &self.program.definition(self.index).1.name
    }

    /// The kernel's form for the checker, compiled now if there is none.
    pub fn checked(&self) -> Result<&Checked> {
        let (module, kernel) = self.program.definition(self.index);
        self.checked.get_or_init(|| Checked::compile(module, kernel)).as_ref().map_err(Clone::clone)
    }

    pub fn prints(&self) -> bool {
        self.program.executable.usage(self.index).printf
    }

    /// How long `items` work-items should take on one thread, going by the latest launch.
    pub fn estimate(&self, items: u64) -> Option<Duration> {
        let each = f32::from_bits(self.item_time.load(Ordering::Relaxed));
        let nanoseconds = || (each * items as f32) as u64;
        (each > 0.0).then(|| Duration::from_nanos(os::with_default_floats(nanoseconds)))
    }

    /// Notes that a launch's `items` work-items took `time` over all threads.
    pub fn measured(&self, items: u64, time: Duration) {
        let each = os::with_default_floats(|| {
            (time.as_nanos() as u64).max(1) as f32 / items.max(1) as f32
        });
        self.item_time.store(each.to_bits(), Ordering::Relaxed);
    }

    /// The best code for `launch`, compiled now if there is none.
    pub fn choose(&self, launch: &Launch) -> Result<Choice> {
        if let Some(choice) = self.choose_compiled(launch) {
            return Ok(choice);
        }
        if self.program.tier == Tier::Opt {
            // The lock makes the launch's other threads wait for the same variant.
            let mut tiers = self.tiers().lock();
            if tiers.best(launch).is_none() {
                let family = tiers.specialiser.observe(launch);
                let facts = tiers.specialiser.request(family);
                let code = optimise(&self.program, self.index, &facts)?;
                self.add_variant(&mut tiers, facts, code);
            }
        } else {
            self.first_tier.get_or_init(|| self.compile_first_tier(launch)).clone()?;
        }
        self.choose_compiled(launch)
            .ok_or_else(|| error!(OutOfResources, "no code suits the launch"))
    }

    /// The best code for `launch` that needs no waiting for a compiler.
    pub fn choose_compiled(&self, launch: &Launch) -> Option<Choice> {
        let first_tier = || self.first_tier.get()?.clone().ok();
        if self.program.tier == Tier::Fast {
            return Some(Choice { code: first_tier()?, optimised: false, family: None });
        }
        let mut tiers = self.tiers().lock();
        let (code, optimised, improvable) = match tiers.best(launch) {
            Some(variant) => {
                let shapeless = variant.facts.local_size.is_none() && launch.range.is_uniform();
                (variant.code.clone(), true, variant.inherited && shapeless)
            }
            None => (first_tier()?, false, true),
        };
        let family = (improvable && self.program.tier == Tier::Auto)
            .then(|| tiers.specialiser.observe(launch));
        Some(Choice { code, optimised, family })
    }

    /// Notes that the chosen code ran so many groups, and counts `time` towards optimising it.
    pub fn ran(&self, choice: &Choice, groups: u64, time: Duration) {
        let Statistics { first_tier_groups, optimised_groups, .. } = self.statistics();
        if choice.optimised { optimised_groups } else { first_tier_groups }.add(groups);
        self.warm(choice, time);
    }

    fn statistics(&self) -> &Statistics {
        &self.program.tiering.statistics
    }

    /// Counts `time` that the chosen code ran, or is about to, towards optimising it.
    pub fn warm(&self, choice: &Choice, time: Duration) {
        if let Some(family) = choice.family {
            self.warm_family(family, time);
        }
    }

    fn warm_family(&self, family: usize, time: Duration) {
        let mut tiers = self.tiers().lock();
        if tiers.specialiser.warm(family, time) < HOT {
            return;
        }
        // Launches that come before the compiler is free may still show facts to be fleeting.
        tiers.specialiser.hold(family);
        let kernel = self.this.clone();
        BACKGROUND.post(Box::new(move || optimise_hot(&kernel, family)));
    }

    fn add_variant(&self, tiers: &mut Tiers, facts: Facts, code: Arc<Code>) {
        tiers.variants.push(Variant { facts, code, inherited: false });
        self.statistics().compiled_variants.add(1);
    }

    fn compile_first_tier(&self, launch: &Launch) -> Result<Arc<Code>> {
        let (module, kernel) = self.program.definition(self.index);
        let _span = Span::begin(Activity::Compile, &kernel.name, FIRST_TIER);
        let begun = Instant::now();
        let code = on_compiler_stack(|| {
            compile::first_tier(module, kernel).map_err(|e| failure(kernel, e))
        })?;
        tracing::info!("compiled `{}` on the first tier in {:.1?}", kernel.name, begun.elapsed());
        if self.program.tier == Tier::Auto {
            // A first launch of a few long groups would not report its time before it is over.
            let family = self.tiers().lock().specialiser.observe(launch);
            let (kernel, begun) = (self.this.clone(), (Instant::now(), os::process_time()));
            BACKGROUND.post(Box::new(move || watch_first_launch(&kernel, family, begun)));
        }
        Ok(Arc::new(code))
    }

    /// The optimised variants, beginning with those in the cache.
    fn tiers(&self) -> &Mutex<Tiers> {
        self.tiers.get_or_init(|| {
            let (module, kernel) = self.program.definition(self.index);
            let mut specialiser = Specialiser::new(module, kernel, self.program.tier == Tier::Opt);
            let cached = self
                .program
                .tiering
                .cache
                .as_ref()
                .map(|cache| cache.load::<Object>(self.program.key(self.index)));
            let variants = cached.into_iter().flatten().filter_map(|(facts, object)| {
                let code = Arc::new(object.load().ok()?);
                tracing::info!("loaded `{}` from the cache, assuming {facts:?}", kernel.name);
                specialiser.remember(&facts);
                self.statistics().cached_variants.add(1);
                Some(Variant { facts, code, inherited: true })
            });
            Mutex::new(Tiers { variants: variants.collect(), specialiser })
        })
    }
}

impl Tiers {
    /// Older variants assume more. One that knows the group's shape beats any that does not.
    fn best(&self, launch: &Launch) -> Option<&Variant> {
        let mut usable =
            self.variants.iter().filter(|variant| specialise::keeps(launch, &variant.facts));
        let rank = |variant: &Variant| (variant.facts.local_size.is_none(), variant.inherited);
        let first = usable.next()?;
        if first.facts.local_size.is_some() {
            return Some(first);
        }
        std::iter::once(first).chain(usable).min_by_key(|variant| rank(variant))
    }
}

impl LoadedProgram {
    fn definition(&self, index: usize) -> (&Module, &Kernel) {
        let module = self.executable.module();
        (module, &module.kernels[index])
    }

    fn key(&self, index: usize) -> Key {
        let Tiering { driver_version, width, .. } = &*self.tiering;
        let compiler = format!("{driver_version} {} {width:?}", compile::machine_key());
        Key::new(&[compiler.as_bytes(), self.executable.digest(), &index.to_le_bytes()])
    }
}

/// Makes a kernel hot if its first launch goes on for long enough from `begun`, a moment and the
/// process's processor time then.
fn watch_first_launch(kernel: &Weak<CpuKernel>, family: usize, begun: (Instant, Duration)) {
    let mut was_busy = false;
    for round in 1..=WATCHES {
        let due = begun.0 + HOT / 2 * round;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        let Some(kernel) = kernel.upgrade().filter(|kernel| kernel.estimate(1).is_none()) else {
            return;
        };
        let busy = os::process_time().saturating_sub(begun.1);
        // One reading may be of a stall, such as a slow page fault or the hypervisor's.
        if was_busy && busy >= HOT {
            return kernel.warm_family(family, HOT);
        }
        was_busy = busy >= HOT / 4;
    }
}

/// The background task for a hot family. It does not keep the kernel alive.
fn optimise_hot(kernel: &Weak<CpuKernel>, family: usize) {
    if kernel.strong_count() == 0 {
        return;
    }
    if let Err(error) = llvm() {
        static ADVICE: Once = Once::new();
        let unwanted = std::env::var_os("CRULLER_LLVM").is_some_and(|choice| choice == "off");
        if !unwanted && !exit::has_begun() {
            ADVICE.call_once(|| {
                os::tell_user(format_args!(
                    "kernels would run much faster with LLVM 15 or later (Debian's libllvm19, Fedora's \
                     llvm-libs), or with CRULLER_LLVM set to the library's path: {error}"
                ));
            });
        }
        return;
    }
    let Some(alive) = kernel.upgrade() else { return };
    let (program, index) = (alive.program.clone(), alive.index);
    let facts = alive.tiers().lock().specialiser.request(family);
    drop(alive);
    match (optimise(&program, index, &facts), kernel.upgrade()) {
        (Ok(code), Some(kernel)) => kernel.add_variant(&mut kernel.tiers().lock(), facts, code),
        (Ok(_), None) => {}
        (Err(error), _) => tracing::warn!("staying on the first tier: {error}"),
    }
}

fn optimise(program: &LoadedProgram, index: usize, facts: &Facts) -> Result<Arc<Code>> {
    let (module, kernel) = program.definition(index);
    let _span = Span::begin(Activity::Compile, &kernel.name, OPTIMISING_TIER);
    let (llvm, width, begun) = (llvm()?, program.tiering.width, Instant::now());
    let object = exit::guarded(|| {
        let compiled = || compile::optimise(module, kernel, facts, width, llvm);
        let object = on_compiler_stack(|| compiled().map_err(|cause| failure(kernel, cause)))?;
        if let Some(cache) = &program.tiering.cache {
            cache.store(program.key(index), facts, &object);
        }
        Ok(object)
    })?;
    tracing::info!("optimised `{}` in {:.1?}, assuming {facts:?}", kernel.name, begun.elapsed());
    Ok(Arc::new(object.load().map_err(|cause| failure(kernel, cause))?))
}

fn failure(kernel: &Kernel, cause: compile::Error) -> cruller_runtime::Error {
    error!(OutOfResources, "cannot compile `{}`: {cause}", kernel.name)
}
