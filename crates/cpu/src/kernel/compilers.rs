//! Decides which errands compile now. Each has a thread, and borrows a processor from the pool.
//!
//! Hot kernels go in the order of their gain: the time that they have lost so far, for each unit of compiling.
//! Up to half the processors are used, and beyond that a small kernel may pass those that are much larger.
//! Rivals are compiled one at a time, when no hot kernel is waiting.

use super::CpuKernel;
use super::background::Errand;
use crate::pool::{self, Pool};
use cruller_runtime::Error;
use cruller_runtime::os::{self, PerProcess};
use cruller_runtime::sync::Mutex;
use std::sync::Weak;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// About how many times as long as the first tier the optimising one takes.
const SLOWER_THAN_FIRST_TIER: u32 = 15;

/// A kernel passes those that should take this many times as long.
const MUCH_LARGER: u32 = 4;

struct Waiting {
    kernel: Weak<CpuKernel>,
    errand: Errand,
}

#[derive(Default)]
struct Queue {
    waiting: Vec<Waiting>,
    /// The hot kernels in hand: a number for each, and how long it should take.
    optimising: Vec<(u64, Duration)>,
    is_tuning: bool,
    begun: u64,
}

fn queue() -> &'static Mutex<Queue> {
    static QUEUE: PerProcess<Mutex<Queue>> = PerProcess::new();
    QUEUE.get()
}

/// An errand's place among those in hand.
pub struct Turn(u64);

impl Turn {
    /// Corrects how long it should take, which may let a smaller one pass.
    pub fn expects(&self, time: Duration) {
        let mut queue = queue().lock();
        queue.optimising.iter_mut().filter(|own| own.0 == self.0).for_each(|own| own.1 = time);
        queue.start_threads();
    }
}

pub fn submit(kernel: Weak<CpuKernel>, errand: Errand) {
    let mut queue = queue().lock();
    queue.waiting.push(Waiting { kernel, errand });
    queue.start_threads();
}

impl Queue {
    /// The errand that should begin now, if there is one, and how long it should take.
    fn next(&mut self) -> Option<(usize, Duration)> {
        self.waiting.retain(|waiting| waiting.kernel.strong_count() > 0);
        let is_hot = |waiting: &Waiting| matches!(waiting.errand, Errand::Optimise { .. });
        let has_room = self.optimising.len() < (pool::threads() as usize / 2).max(1);
        let hot = self.waiting.iter().enumerate().filter(|(_, waiting)| is_hot(waiting));
        let ranked = hot.filter_map(|(at, waiting)| {
            let kernel = waiting.kernel.upgrade()?;
            let first_tier = kernel.first_tier_time.load(Ordering::Relaxed).max(1);
            let cost = Duration::from_nanos(first_tier) * SLOWER_THAN_FIRST_TIER;
            let may_pass = self.optimising.iter().all(|other| other.1 > cost * MUCH_LARGER);
            let gain = 1000 * kernel.heat().as_nanos() / cost.as_nanos();
            (has_room || may_pass).then(|| ((!kernel.is_dormant(), gain), (at, cost)))
        });
        let is_idle = self.optimising.is_empty() && !self.is_tuning;
        let rival = || self.waiting.first().filter(|_| is_idle).map(|_| (0, Duration::ZERO));
        ranked.max_by_key(|(rank, _)| *rank).map(|(_, best)| best).or_else(rival)
    }

    fn begin(&mut self, at: usize, cost: Duration) -> (Waiting, Turn) {
        let waiting = self.waiting.remove(at);
        self.begun += 1;
        match waiting.errand {
            Errand::Optimise { .. } => self.optimising.push((self.begun, cost)),
            Errand::CompileRival { .. } => self.is_tuning = true,
        }
        (waiting, Turn(self.begun))
    }

    fn end(&mut self, errand: Errand, turn: u64) {
        self.optimising.retain(|other| other.0 != turn);
        self.is_tuning &= !matches!(errand, Errand::CompileRival { .. });
    }

    /// If a thread cannot start, its errand waits for the next call.
    fn start_threads(&mut self) {
        while let Some((at, cost)) = self.next() {
            let (Waiting { kernel, errand }, turn) = self.begin(at, cost);
            let own = Waiting { kernel: kernel.clone(), errand };
            if let Err(error) = os::spawn("cruller-compile", move || serve(own, turn)) {
                self.end(errand, self.begun);
                self.waiting.push(Waiting { kernel, errand });
                return tracing::error!("{error}");
            }
        }
    }
}

/// A thread's life, which ends once it has nothing to do.
fn serve(mut waiting: Waiting, mut turn: Turn) {
    let _loan = Pool::get().lend();
    loop {
        let outcome = Error::catch(|| {
            waiting.errand.run(&waiting.kernel, &turn);
            Ok(())
        });
        outcome.unwrap_or_else(|error| tracing::error!("{error}"));
        let mut queue = queue().lock();
        queue.end(waiting.errand, turn.0);
        let Some((at, cost)) = queue.next() else { return };
        (waiting, turn) = queue.begin(at, cost);
        queue.start_threads();
    }
}
