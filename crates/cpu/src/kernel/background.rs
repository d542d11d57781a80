//! What other threads do for a kernel. None of it keeps the kernel alive.
//!
//! A `fork` waits for a task that has begun, and the child takes over those that have not. So the
//! child finds no lock taken, and waits for no code that only its parent will get.

use super::{CpuKernel, HOT};
use crate::compile::{Mapping, Object};
use crate::program::optimising_target;
use crate::settings::Tier;
use cruller_ir::Facts;
use cruller_runtime::os::{self, Mailbox, fork};
use std::sync::Weak;
use std::time::{Duration, Instant};

/// A first launch is watched for this many times as long as makes it hot, in case the machine is busy.
const WATCHED: u32 = 32;

/// The thread that optimises hot kernels.
static OPTIMISING: Mailbox = Mailbox::new("cruller-compile");

/// The thread that compiles rivals, which must not keep a kernel on the first tier waiting.
static TUNING: Mailbox = Mailbox::new("cruller-tune");

/// A task without which a kernel would never get faster.
#[derive(Clone, Copy, PartialEq)]
pub enum Errand {
    Optimise { family: usize },
    CompileRival { variant: usize, mapping: Mapping },
}

/// A kernel's errands that have not begun.
#[derive(Default)]
pub struct Errands {
    waiting: Vec<Errand>,
    /// The process whose threads have been given them.
    generation: usize,
}

impl Errands {
    pub fn send(&mut self, kernel: &Weak<CpuKernel>, errand: Errand) {
        self.resume_after_fork(kernel);
        self.waiting.push(errand);
        errand.post(kernel.clone());
    }

    pub fn resume_after_fork(&mut self, kernel: &Weak<CpuKernel>) {
        if self.generation != fork::generation() {
            self.generation = fork::generation();
            self.waiting.iter().for_each(|errand| errand.post(kernel.clone()));
        }
    }
}

impl Errand {
    fn post(self, kernel: Weak<CpuKernel>) {
        let thread = match self {
            Errand::Optimise { .. } => &OPTIMISING,
            Errand::CompileRival { .. } => &TUNING,
        };
        thread.post(Box::new(move || self.run(&kernel)));
    }

    fn run(self, kernel: &Weak<CpuKernel>) {
        let _hold = fork::hold();
        let Some(alive) = kernel.upgrade() else { return };
        alive.tiers().lock().errands.waiting.retain(|&other| other != self);
        drop(alive);
        match self {
            Errand::Optimise { family } => optimise_hot(kernel, family),
            Errand::CompileRival { variant, mapping } => compile_rival(kernel, variant, mapping),
        }
    }
}

/// Puts the winner of a contest into the cache.
pub fn store(kernel: &CpuKernel, facts: Facts, object: Object) {
    let program = kernel.program.clone();
    let index = kernel.index;
    TUNING.post(Box::new(move || {
        let _hold = fork::hold();
        program.store(index, &facts, &object);
    }));
}

/// Makes a family hot if the kernel's first launch, which begins now, goes on for `hot`.
pub fn watch_first_launch(kernel: &CpuKernel, family: usize, hot: Duration) {
    let kernel = kernel.this.clone();
    let begun = Instant::now();
    let busy_before = os::process_time();
    OPTIMISING.post(Box::new(move || {
        let mut was_busy = false;
        for wait in (1..).map(|round| HOT / 2 * round).take_while(|&wait| wait <= hot * WATCHED) {
            std::thread::sleep((begun + wait).saturating_duration_since(Instant::now()));
            let _hold = fork::hold();
            let Some(kernel) = kernel.upgrade().filter(|kernel| kernel.estimate(1).is_none())
            else {
                return;
            };
            let busy = os::process_time().saturating_sub(busy_before);
            // One reading may be of a stall, such as a slow page fault or the hypervisor's.
            if was_busy && busy >= hot {
                return kernel.warm_family(family, hot);
            }
            was_busy = busy >= HOT / 4;
        }
    }));
}

fn optimise_hot(kernel: &Weak<CpuKernel>, family: usize) {
    // Launches that come while LLVM loads may still show facts to be fleeting.
    if let Err(error) = optimising_target(Tier::Auto) {
        return tracing::warn!("staying on the first tier: {error}");
    }
    let Some(alive) = kernel.upgrade() else { return };
    let program = alive.program.clone();
    let index = alive.index;
    let facts = alive.tiers().lock().specialiser.request(family);
    drop(alive);
    match (program.optimise(index, &facts, None), kernel.upgrade()) {
        (Ok(Some(compiled)), Some(kernel)) => {
            let mut tiers = kernel.tiers().lock();
            tiers.variants.push(kernel.variant(facts, compiled, false));
        }
        (Ok(None), Some(kernel)) => kernel.tiers().lock().is_too_large = true,
        (Ok(_), None) => {}
        (Err(error), _) => tracing::warn!("staying on the first tier: {error}"),
    }
}

/// Gives a variant a rival. If that fails, the variant stays as it is.
fn compile_rival(kernel: &Weak<CpuKernel>, variant: usize, mapping: Mapping) {
    let Some(alive) = kernel.upgrade() else { return };
    let program = alive.program.clone();
    let index = alive.index;
    let facts = alive.tiers().lock().variants[variant].facts.clone();
    drop(alive);
    let rival = program.optimise(index, &facts, Some(mapping));
    let Some(kernel) = kernel.upgrade() else { return };
    match (rival, &mut kernel.tiers().lock().variants[variant].tuner) {
        (Ok(Some(rival)), Some(tuner)) => tuner.admit(rival),
        (_, tuner) => *tuner = None,
    }
}
