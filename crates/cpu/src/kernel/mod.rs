//! A kernel's compiled code, and its way up the tiers.
//!
//! Each change of its code begins a new generation. A thread looks at that number before every chunk of groups,
//! so a running launch takes up optimised code as soon as there is any.

mod background;
mod compilers;
mod prospect;
mod shift;

pub use shift::Shift;

use crate::Statistics;
use crate::checked::Checked;
use crate::compile::Code;
use crate::loaded::LoadedKernel;
use crate::program::{Optimised, ProgramCode};
use crate::settings::Tier;
use crate::tuning::{Compiled, Sample, Step, Tuner};
use background::{Errand, Errands};
use cruller_ir::Facts;
use cruller_opt::footprint::Footprint;
use cruller_runtime::os;
use cruller_runtime::specialise::{self, Specialiser};
use cruller_runtime::sync::Mutex;
use cruller_runtime::{Launch, Result, error};
use prospect::Prospect;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

/// A kernel is hot once it has run for this long without optimised code, or longer if it is large.
const HOT: Duration = Duration::from_millis(3);

/// A kernel that has not run for this long, beyond twice its last pause, may never run again.
const DORMANT: Duration = Duration::from_millis(15);

/// The code for a launch.
#[derive(Clone)]
pub struct Choice {
    pub code: Arc<Code>,
    optimised: bool,
    generation: u64,
    /// The launch's family, if better code could be compiled for it.
    family: Option<usize>,
    /// The variant's index, while it is being tuned.
    tuned: Option<usize>,
    /// What `code` is being measured against.
    rival: Option<Arc<Code>>,
}

impl Choice {
    /// How many neighbouring groups a chunk should have, to suit any code that may run it.
    pub fn groups_per_tile(&self) -> u64 {
        self.code
            .groups_per_tile()
            .max(self.rival.as_ref().map_or(1, |rival| rival.groups_per_tile()))
    }
}

struct Variant {
    facts: Facts,
    code: Arc<Code>,
    /// Whether an earlier process compiled it.
    inherited: bool,
    tuner: Option<Tuner>,
}

struct Tiers {
    variants: Vec<Variant>,
    specialiser: Specialiser,
    /// How long a family must run to be hot.
    hot: Duration,
    is_too_large: bool,
    errands: Errands,
}

/// A kernel on the CPU.
pub struct CpuKernel {
    this: Weak<CpuKernel>,
    program: Arc<ProgramCode>,
    index: usize,
    first_tier: OnceLock<Result<Arc<Code>>>,
    /// Held by the thread that compiles it.
    compiling_first_tier: Mutex<()>,
    tiers: OnceLock<Mutex<Tiers>>,
    /// It is raised under the lock of `tiers`.
    generation: AtomicU64,
    checked: OnceLock<Result<Checked>>,
    footprint: OnceLock<Option<Footprint>>,
    /// The `f32` nanoseconds per work-item of the latest launch; 0 before one has ended.
    item_time: AtomicU32,
    /// In nanoseconds: when it last ran, or the highest number while it runs.
    last_run: AtomicU64,
    /// In nanoseconds: the time between its last two launches.
    pause: AtomicU64,
    /// In nanoseconds: how long it has run with code that could be better, and how long its first tier took to compile.
    heat: AtomicU64,
    first_tier_time: AtomicU64,
    /// The groups of its first launch, and all those that have added to its heat.
    first_groups: AtomicU64,
    warming_groups: AtomicU64,
}

impl CpuKernel {
    pub fn new(program: &Arc<ProgramCode>, index: usize) -> Arc<CpuKernel> {
        Arc::new_cyclic(|this| CpuKernel {
            this: this.clone(),
            program: program.clone(),
            index,
            first_tier: OnceLock::new(),
            compiling_first_tier: Mutex::default(),
            tiers: OnceLock::new(),
            generation: AtomicU64::new(0),
            checked: OnceLock::new(),
            footprint: OnceLock::new(),
            item_time: AtomicU32::new(0),
            last_run: AtomicU64::new(0),
            pause: AtomicU64::new(0),
            heat: AtomicU64::new(0),
            first_tier_time: AtomicU64::new(0),
            first_groups: AtomicU64::new(0),
            warming_groups: AtomicU64::new(0),
        })
    }

    pub fn of(launch: &Launch) -> &CpuKernel {
        &LoadedKernel::of(launch).code
    }

    pub fn tells_groups(&self) -> bool {
        // A debugger shows the groups too.
        let (executable, kernel) = self.definition();
        executable.usage(self.index).tells_groups
            || executable.module().functions[kernel.func].declared.is_known()
    }

    pub fn definition(&self) -> (&cruller_runtime::Executable, &cruller_ir::Kernel) {
        (&self.program.executable, self.program.definition(self.index).1)
    }

    pub fn has_run(&self) -> bool {
        self.last_run.load(Ordering::Relaxed) != 0
    }

    fn is_dormant(&self) -> bool {
        Duration::from_nanos(os::now().saturating_sub(self.last_run.load(Ordering::Relaxed)))
            > DORMANT + 2 * Duration::from_nanos(self.pause.load(Ordering::Relaxed))
    }

    fn heat(&self) -> Duration {
        Duration::from_nanos(self.heat.load(Ordering::Relaxed))
    }

    fn prospect(&self) -> Prospect {
        Prospect {
            heat: self.heat(),
            is_dormant: self.is_dormant(),
            first_groups: self.first_groups.load(Ordering::Relaxed),
            warming_groups: self.warming_groups.load(Ordering::Relaxed),
        }
    }

    /// Learns from a launch in the queue, so that the first variant does not assume what is already known to change.
    pub fn foresee(&self, launch: &Launch) {
        let is_awaited = self.last_run.load(Ordering::Relaxed) == u64::MAX || !self.has_run();
        if is_awaited
            && self.generation.load(Ordering::Relaxed) == 0
            && self.program.tier == Tier::Auto
        {
            let mut tiers = self.tiers().lock();
            if tiers.variants.is_empty() {
                tiers.specialiser.observe(launch);
            }
        }
    }

    /// Notes that a launch of so many groups is about to run. [`CpuKernel::measured`] notes its end.
    pub fn begins(&self, groups: u64) {
        let ended = self.last_run.swap(u64::MAX, Ordering::Relaxed);
        if ended == 0 {
            self.first_groups.store(groups, Ordering::Relaxed);
        } else if ended != u64::MAX {
            self.pause.store(os::now().saturating_sub(ended), Ordering::Relaxed);
        }
    }

    pub fn name(&self) -> &str {
        &self.program.definition(self.index).1.name
    }

    /// The kernel's form for the checker, compiled now if there is none.
    pub fn checked(&self) -> Result<&Checked> {
        let (module, kernel) = self.program.definition(self.index);
        self.checked.get_or_init(|| Checked::compile(module, kernel)).as_ref().map_err(Clone::clone)
    }

    /// Nothing if that is not known, or if the kernel is too large to look at while a launch waits.
    pub fn footprint(&self) -> Option<&Footprint> {
        let find = || {
            os::on_compiler_stack(|| {
                Ok(self.program.executable.with_kernel(self.index, crate::compile::footprint))
            })
        };
        self.footprint.get_or_init(|| find().ok().flatten()).as_ref()
    }

    /// Whether the kernel may wait for others, as far as is known without compiling it.
    pub fn seems_to_wait(&self) -> bool {
        let (module, kernel) = self.program.definition(self.index);
        crate::compile::watches_in_a_cycle(module, kernel.func)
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
        self.last_run.store(os::now(), Ordering::Relaxed);
    }

    /// The best code for `launch`, compiled now if there is none.
    pub fn choose(&self, launch: &Launch) -> Result<Choice> {
        if let Some(choice) = self.choose_compiled(launch) {
            return Ok(choice);
        }
        if self.program.tier != Tier::Opt || !self.optimise_now(launch)? {
            self.ensure_code(launch)?;
        }
        self.choose_compiled(launch)
            .ok_or_else(|| error!(OutOfResources, "no code suits the launch"))
    }

    /// Makes sure of optimised code for `launch`, unless the kernel is too large.
    fn optimise_now(&self, launch: &Launch) -> Result<bool> {
        // The lock makes the launch's other threads wait for the same variant.
        let mut tiers = self.tiers().lock();
        if tiers.best(launch).is_none() && !tiers.is_too_large {
            let family = tiers.specialiser.observe(launch);
            let facts = tiers.specialiser.request(family);
            match self.program.optimise(self.index, &facts, None, &|_| true)? {
                Optimised::Done(compiled) => self.add_variant(&mut tiers, facts, *compiled),
                _ => tiers.is_too_large = true,
            }
        }
        Ok(!tiers.is_too_large)
    }

    /// The best code for `launch` that needs no waiting for a compiler.
    pub fn choose_compiled(&self, launch: &Launch) -> Option<Choice> {
        let generation = || self.generation.load(Ordering::Relaxed);
        let first_tier = || {
            let code = self.first_tier.get()?.clone().ok()?;
            Some(Choice {
                code,
                optimised: false,
                generation: generation(),
                family: None,
                tuned: None,
                rival: None,
            })
        };
        if self.program.tier == Tier::Fast {
            return first_tier();
        }
        let mut tiers = self.tiers().lock();
        tiers.errands.resume_after_fork(&self.this);
        let (mut choice, improvable) = match tiers.best(launch) {
            Some((at, Variant { facts, code, inherited, tuner })) => {
                let choice = Choice {
                    code: code.clone(),
                    optimised: true,
                    generation: generation(),
                    family: None,
                    tuned: tuner.as_ref().map(|_| at),
                    rival: tuner.as_ref().and_then(Tuner::rival).cloned(),
                };
                (choice, *inherited && facts.local_size.is_none() && launch.range.is_uniform())
            }
            None => (first_tier()?, true),
        };
        choice.family = (improvable && self.program.tier == Tier::Auto && !tiers.is_too_large)
            .then(|| tiers.specialiser.observe(launch));
        Some(choice)
    }

    /// Whether choosing again would give the same.
    fn is_current(&self, choice: &Choice) -> bool {
        self.generation.load(Ordering::Relaxed) == choice.generation
    }

    /// Makes running launches choose again.
    fn changed(&self, _locked: &mut Tiers) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    /// Notes that the chosen code ran so many groups.
    pub fn count(&self, choice: &Choice, groups: u64) {
        let Statistics { first_tier_groups, optimised_groups, .. } = self.statistics();
        if choice.optimised { optimised_groups } else { first_tier_groups }.add(groups);
        if choice.family.is_some() {
            self.warming_groups.fetch_add(groups, Ordering::Relaxed);
        }
    }

    pub fn statistics(&self) -> &Statistics {
        &self.program.tiering.statistics
    }

    /// Counts `time` that the chosen code ran, or is about to, towards optimising it.
    pub fn warm(&self, choice: &Choice, time: Duration) {
        if let Some(family) = choice.family {
            self.warm_family(family, time);
        }
    }

    fn warm_family(&self, family: usize, time: Duration) {
        self.heat.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
        let mut tiers = self.tiers().lock();
        if tiers.specialiser.warm(family, time) < tiers.hot {
            return;
        }
        // Launches that come before the compiler is free may still show facts to be fleeting.
        tiers.specialiser.hold(family);
        tiers.errands.send(&self.this, Errand::Optimise { family });
    }

    fn variant(&self, facts: Facts, compiled: Compiled, inherited: bool) -> Variant {
        let Statistics { compiled_variants, cached_variants, .. } = self.statistics();
        if inherited { cached_variants } else { compiled_variants }.add(1);
        let code = compiled.code.clone();
        Variant { facts, code, inherited, tuner: Tuner::new(compiled, self.program.tiering.tuning) }
    }

    fn add_variant(&self, tiers: &mut Tiers, facts: Facts, compiled: Compiled) {
        tiers.variants.push(self.variant(facts, compiled, false));
        self.changed(tiers);
    }

    /// Counts some chunks towards tuning the chosen variant.
    fn tune(&self, choice: &Choice, samples: &[Sample]) {
        let Some(at) = choice.tuned else { return };
        let mut tiers = self.tiers().lock();
        // Those from before a change may be of another contest.
        let Some(tuner) = tiers.variants[at].tuner.as_mut().filter(|_| self.is_current(choice))
        else {
            return;
        };
        let step = samples.iter().find_map(|&sample| tuner.record(sample));
        self.take_step(&mut tiers, at, step);
    }

    fn take_step(&self, tiers: &mut Tiers, at: usize, step: Option<Step>) {
        let variant = &mut tiers.variants[at];
        match (step, &variant.tuner) {
            (Some(Step::Compile(mapping, longest)), _) => {
                tiers
                    .errands
                    .send(&self.this, Errand::CompileRival { variant: at, mapping, longest });
            }
            (Some(Step::Decided), Some(tuner)) => {
                variant.code = tuner.champion.code.clone();
                background::store(self, variant.facts.clone(), tuner.champion.object.clone());
                variant.tuner.take_if(|tuner| tuner.is_done());
                self.statistics().contests.add(1);
                self.changed(tiers);
            }
            _ => {}
        }
    }

    /// Compiles the first tier, unless the launch's groups are so long that it gets optimised code at once. A failure
    /// of the first tier is final, unless it was for lack of memory.
    fn ensure_code(&self, launch: &Launch) -> Result<()> {
        let _compiling = self.compiling_first_tier.lock();
        if let Some(earlier) = self.first_tier.get() {
            return earlier.clone().map(drop);
        }
        let mut may_wait = self.program.tier == Tier::Auto;
        if may_wait && self.tiers().lock().best(launch).is_some() {
            return Ok(());
        }
        let outcome = loop {
            if let Some(outcome) = self.compile_first_tier(launch, may_wait).transpose() {
                break outcome;
            }
            match self.optimise_now(launch) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => background::report_failure(&error),
            }
            may_wait = false;
        };
        if !outcome
            .as_ref()
            .is_err_and(|error| error.code == cruller_runtime::Code::OutOfHostMemory)
        {
            self.first_tier.get_or_init(|| outcome.clone());
        }
        outcome.map(drop)
    }

    fn compile_first_tier(&self, launch: &Launch, may_wait: bool) -> Result<Option<Arc<Code>>> {
        let begun = os::thread_time();
        let Some(code) = self.program.first_tier(self.index, may_wait.then_some(launch))? else {
            return Ok(None);
        };
        if self.program.tier == Tier::Auto {
            // LLVM takes tens of times as long, which a short run of a large kernel would never repay.
            let time = os::thread_time().saturating_sub(begun);
            self.first_tier_time.store(time.as_nanos() as u64, Ordering::Relaxed);
            let hot = HOT.max(time);
            self.tiers().lock().hot = hot;
            // A first launch of a few long groups would not report its time before it is over.
            let family = self.tiers().lock().specialiser.observe(launch);
            background::watch_first_launch(self, family, hot);
        }
        Ok(Some(Arc::new(code)))
    }

    /// The optimised variants, beginning with those in the cache.
    fn tiers(&self) -> &Mutex<Tiers> {
        self.tiers.get_or_init(|| {
            let (module, kernel) = self.program.definition(self.index);
            let mut specialiser = Specialiser::new(module, kernel, self.program.tier == Tier::Opt);
            let variants = self.program.cached(self.index).map(|(facts, compiled)| {
                tracing::info!("loaded `{}` from the cache, assuming {facts:?}", kernel.name);
                specialiser.remember(&facts);
                self.variant(facts, compiled, true)
            });
            Mutex::new(Tiers {
                variants: variants.collect(),
                specialiser,
                hot: HOT,
                is_too_large: false,
                errands: Errands::default(),
            })
        })
    }
}

impl Tiers {
    /// Older variants assume more. One that knows the group's shape beats any that does not.
    fn best(&self, launch: &Launch) -> Option<(usize, &Variant)> {
        let all = self.variants.iter().enumerate();
        let mut usable = all.filter(|(_, variant)| specialise::keeps(launch, &variant.facts));
        let first = usable.next()?;
        if first.1.facts.local_size.is_some() {
            return Some(first);
        }
        let rank = |variant: &Variant| (variant.facts.local_size.is_none(), variant.inherited);
        std::iter::once(first).chain(usable).min_by_key(|(_, variant)| rank(variant))
    }
}
