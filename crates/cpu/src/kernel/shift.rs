//! One thread's part in one launch. It keeps the chosen code and counts for itself, so that a chunk takes no
//! lock and writes no cache line that another thread reads.

use super::{Choice, CpuKernel};
use crate::compile::Code;
use crate::contest::Side;
use crate::tuning::Sample;
use cruller_runtime::{Launch, Result, os};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::time::Duration;

/// What a thread has counted is handed in once it covers this long, or this many samples.
const LONGEST_UNREPORTED: Duration = Duration::from_micros(700);
const MOST_SAMPLES: usize = 16;

pub struct Shift<'a> {
    launch: &'a Launch,
    kernel: &'a CpuKernel,
    choice: Option<Cow<'a, Choice>>,
    groups: u64,
    heat: Duration,
    samples: SmallVec<[Sample; MOST_SAMPLES]>,
}

impl<'a> Shift<'a> {
    /// `choice` is the code that was chosen for the whole launch, if there was any.
    pub fn new(launch: &'a Launch, choice: Option<&'a Choice>) -> Shift<'a> {
        Shift {
            launch,
            kernel: CpuKernel::of(launch),
            choice: choice.map(Cow::Borrowed),
            groups: 0,
            heat: Duration::ZERO,
            samples: SmallVec::new(),
        }
    }

    /// Has `run` run a chunk of so many groups, with the best code or its rival, and gives its time. `run` is also
    /// told whether the code is optimised.
    pub fn run(
        &mut self,
        groups: u64,
        run: impl FnOnce(&Code, bool) -> Result<()>,
    ) -> Result<Duration> {
        if self.choice.as_ref().is_none_or(|choice| !self.kernel.is_current(choice)) {
            self.report();
            self.choice = Some(Cow::Owned(self.kernel.choose(self.launch)?));
        }
        let choice = self.choice.as_deref().expect("it has been chosen");
        let items = groups * self.launch.range.group_items();
        // Counting the time in advance starts the compiler before a long group, not after it.
        let expected = choice.family.and_then(|_| self.kernel.estimate(items));
        let foreseen = expected.filter(|&time| time > LONGEST_UNREPORTED).unwrap_or_default();
        if !foreseen.is_zero() {
            self.kernel.warm(choice, foreseen);
        }
        let (side, code) = match &choice.rival {
            Some(rival) if fastrand::bool() => (Side::Rival, rival),
            _ => (Side::Champion, &choice.code),
        };
        // Where the time decides something, waiting for a processor does not count, or a busy machine would load
        // LLVM for the smallest of kernels.
        let decides = choice.family.is_some() || choice.rival.is_some();
        let clock = if decides { os::thread_time } else { || Duration::from_nanos(os::now()) };
        let begun = clock();
        run(code, choice.optimised)?;
        let time = clock().saturating_sub(begun);

        self.groups += groups;
        self.heat += time.saturating_sub(foreseen);
        self.samples.extend(choice.tuned.map(|_| Sample { side, items, time }));
        let is_watched = choice.family.is_some() || choice.tuned.is_some();
        if is_watched && (self.heat > LONGEST_UNREPORTED || self.samples.len() == MOST_SAMPLES) {
            self.report();
        }
        Ok(time)
    }

    fn report(&mut self) {
        let Some(choice) = self.choice.as_deref().filter(|_| self.groups > 0) else { return };
        self.kernel.count(choice, std::mem::take(&mut self.groups));
        self.kernel.warm(choice, std::mem::take(&mut self.heat));
        self.kernel.tune(choice, &std::mem::take(&mut self.samples));
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.report();
    }
}
