//! What other threads do for a kernel. None of it keeps the kernel alive.
//!
//! A `fork` waits for a task that has begun, and the child takes over those that have not. So the
//! child finds no lock taken, and waits for no code that only its parent will get.

use super::compilers::{self, Turn};
use super::{CpuKernel, HOT};
use crate::compile::{Mapping, Object};
use crate::program::{Optimised, optimising_target};
use crate::settings::Tier;
use cruller_ir::Facts;
use cruller_runtime::os::{self, Mailbox, exit, fork};
use std::sync::Weak;
use std::time::{Duration, Instant};

/// A first launch is watched for this many times as long as makes it hot, in case the machine is busy.
const WATCHED: u32 = 32;

/// The thread that watches first launches, and stores the winners of contests.
static CHORES: Mailbox = Mailbox::new("cruller-chores");

/// A task without which a kernel would never get faster.
#[derive(Clone, Copy, PartialEq)]
pub enum Errand {
    Optimise {
        family: usize,
    },
    /// Unless that should take longer than `longest`.
    CompileRival {
        variant: usize,
        mapping: Mapping,
        longest: Duration,
    },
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
        compilers::submit(kernel.clone(), errand);
    }

    pub fn resume_after_fork(&mut self, kernel: &Weak<CpuKernel>) {
        if self.generation != fork::generation() {
            self.generation = fork::generation();
            self.waiting.iter().for_each(|&errand| compilers::submit(kernel.clone(), errand));
        }
    }
}

impl Errand {
    pub fn run(self, kernel: &Weak<CpuKernel>, turn: &Turn) {
        let _hold = fork::hold();
        let Some(alive) = kernel.upgrade() else { return };
        alive.tiers().lock().errands.waiting.retain(|&other| other != self);
        drop(alive);
        match self {
            Errand::Optimise { family } => optimise_hot(kernel, family, turn),
            Errand::CompileRival { variant, mapping, longest } => {
                compile_rival(kernel, variant, mapping, longest)
            }
        }
    }
}

/// Puts the winner of a contest into the cache.
pub fn store(kernel: &CpuKernel, facts: Facts, object: Object) {
    let program = kernel.program.clone();
    let index = kernel.index;
    CHORES.post(Box::new(move || {
        let _hold = fork::hold();
        program.store(index, &facts, &object);
    }));
}

/// Makes a family hot if the kernel's first launch, which begins now, goes on for `hot`.
pub fn watch_first_launch(kernel: &CpuKernel, family: usize, hot: Duration) {
    let kernel = kernel.this.clone();
    let begun = Instant::now();
    let busy_before = os::process_time();
    CHORES.post(Box::new(move || {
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

fn optimise_hot(kernel: &Weak<CpuKernel>, family: usize, turn: &Turn) {
    // Launches that come while LLVM loads may still show facts to be fleeting.
    if let Err(error) = optimising_target(Tier::Auto) {
        return tracing::warn!("staying on the first tier: {error}");
    }
    let Some(alive) = kernel.upgrade() else { return };
    let program = alive.program.clone();
    let index = alive.index;
    let facts = alive.tiers().lock().specialiser.request(family);
    drop(alive);
    let is_worth = |time| {
        turn.expects(time);
        kernel.upgrade().is_some_and(|kernel| kernel.prospect().repays(time))
    };
    let outcome = program.optimise(index, &facts, None, &is_worth);
    let Some(kernel) = kernel.upgrade() else { return };
    let mut tiers = kernel.tiers().lock();
    match outcome {
        Ok(Optimised::Done(compiled)) => kernel.add_variant(&mut tiers, facts, *compiled),
        Ok(Optimised::Declined(time)) => {
            tiers.specialiser.withdraw(family);
            tiers.hot = kernel.prospect().heat_before_second_thought(time);
        }
        Ok(Optimised::TooLarge) => tiers.is_too_large = true,
        Err(error) => report_failure(&error),
    }
}

pub fn report_failure(error: &cruller_runtime::Error) {
    match exit::has_begun() {
        true => tracing::debug!("{error}"),
        false => {
            cruller_env::tell_user(format_args!("a kernel stays on the slow first tier: {error}"))
        }
    }
}

/// Gives a variant a rival. If that fails, the variant stays as it is.
fn compile_rival(kernel: &Weak<CpuKernel>, variant: usize, mapping: Mapping, longest: Duration) {
    let Some(alive) = kernel.upgrade() else { return };
    let program = alive.program.clone();
    let index = alive.index;
    let facts = alive.tiers().lock().variants[variant].facts.clone();
    drop(alive);
    let rival = program.optimise(index, &facts, Some(mapping), &|time| time <= longest);
    let Some(kernel) = kernel.upgrade() else { return };
    let mut tiers = kernel.tiers().lock();
    let own = &mut tiers.variants[variant].tuner;
    let Some(tuner) = own else { return };
    let step = match rival {
        Ok(Optimised::Declined(time)) => tuner.pass_over(Some(time)),
        Ok(Optimised::TooLarge) => tuner.pass_over(None),
        Ok(Optimised::Done(rival)) => {
            tuner.admit(*rival);
            None
        }
        // The cause may be this process's own, so the cache keeps the rival.
        Err(_) => {
            *own = None;
            None
        }
    };
    kernel.take_step(&mut tiers, variant, step);
    kernel.changed(&mut tiers);
}
