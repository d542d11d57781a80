//! Tries other SIMD mappings on a variant that runs for long, and keeps the fastest.
//!
//! The cost model cannot know how branches go or what stays in the cache. All mappings give the
//! same bits, so a rival is measured on the application's own launches.

use crate::compile::{Code, Mapping, Object};
use crate::contest::{Contest, Side, Verdict};
use crate::settings::Tuning;
use cruller_runtime::os::with_default_floats;
use std::sync::Arc;
use std::time::Duration;

/// A variant runs this many times as long, over all threads, as its rivals take to compile.
const RUN_PER_COMPILE: u32 = 6;

/// What a rival is taken to cost at least, since its contest costs something too.
const LEAST_PRICE: Duration = Duration::from_millis(15);

/// A rival that should take longer to compile is left out, since it could hold up the process's exit.
const LONGEST_COMPILATION: Duration = Duration::from_millis(500);

/// A rival may be many times slower, so one chunk must be small beside the time so far.
const CHUNKS_AT_STAKE: u32 = 32;

/// Optimised code, and the form in which the cache keeps it.
pub struct Compiled {
    pub object: Object,
    pub code: Arc<Code>,
}

/// One chunk of a launch.
#[derive(Clone, Copy)]
pub struct Sample {
    pub side: Side,
    pub items: u64,
    pub time: Duration,
}

enum Stage {
    Waiting,
    Compiling,
    Measuring(Box<Compiled>, Contest),
}

/// What the tuner's owner must do next.
pub enum Step {
    /// Compile this if that should take no longer than so. Then call [`Tuner::admit`] or [`Tuner::pass_over`].
    Compile(Mapping, Duration),
    /// [`Tuner::champion`] has changed, if only in its rivals.
    Decided,
}

pub struct Tuner {
    /// Its rivals are those that a later process should try.
    pub champion: Compiled,
    /// Those that this process has yet to try. The first is the one at hand.
    untried: Vec<Mapping>,
    stage: Stage,
    is_eager: bool,
    /// The time run over all threads, and how much of that has paid for rivals.
    earned: Duration,
    spent: Duration,
    /// What the next rival is expected to take to compile.
    price: Duration,
}

impl Tuner {
    /// There is none if the code has no rival.
    pub fn new(champion: Compiled, tuning: Tuning) -> Option<Tuner> {
        let untried = champion.object.rivals.clone();
        (!untried.is_empty() && tuning != Tuning::Off).then_some(Tuner {
            price: LEAST_PRICE.max(champion.object.compile_time),
            champion,
            untried,
            stage: Stage::Waiting,
            is_eager: tuning == Tuning::Eager,
            earned: Duration::ZERO,
            spent: Duration::ZERO,
        })
    }

    pub fn is_done(&self) -> bool {
        self.untried.is_empty()
    }

    /// The code that is being measured against the champion.
    pub fn rival(&self) -> Option<&Arc<Code>> {
        match &self.stage {
            Stage::Measuring(rival, _) => Some(&rival.code),
            _ => None,
        }
    }

    pub fn admit(&mut self, rival: Compiled) {
        self.spent += LEAST_PRICE.max(rival.object.compile_time) * RUN_PER_COMPILE;
        self.stage = Stage::Measuring(Box::new(rival), Contest::default());
    }

    /// The rival was not compiled. If it would only have taken a `price` that is not yet earned, it waits.
    pub fn pass_over(&mut self, price: Option<Duration>) -> Option<Step> {
        self.stage = Stage::Waiting;
        self.spent += LEAST_PRICE * RUN_PER_COMPILE;
        if let Some(price) = price.filter(|&price| price <= LONGEST_COMPILATION) {
            self.price = price;
            return None;
        }
        self.conclude(true);
        Some(Step::Decided)
    }

    /// Notes a chunk that ran under the present choice of code.
    pub fn record(&mut self, Sample { side, items, time }: Sample) -> Option<Step> {
        self.earned += time;
        match &mut self.stage {
            Stage::Waiting => {
                let affordable = self.earned.saturating_sub(self.spent) / RUN_PER_COMPILE;
                let is_due = affordable >= self.price && self.earned >= time * CHUNKS_AT_STAKE;
                let &mapping = self.untried.first().filter(|_| is_due || self.is_eager)?;
                self.stage = Stage::Compiling;
                // Finding the price out was a part of it, so a near miss goes on.
                let longest = if self.is_eager { LONGEST_COMPILATION } else { 2 * affordable };
                Some(Step::Compile(mapping, longest.min(LONGEST_COMPILATION)))
            }
            Stage::Compiling => None,
            Stage::Measuring(rival, contest) => {
                let Verdict { winner, is_clear } = with_default_floats(|| {
                    let verdict = contest.record(side, items, time)?;
                    tracing::debug!("{verdict:?}: {contest}");
                    Some(verdict)
                })?;
                if winner == Side::Rival {
                    rival.object.rivals = std::mem::take(&mut self.champion.object.rivals);
                    rival.object.undecided = std::mem::take(&mut self.champion.object.undecided);
                    std::mem::swap(&mut self.champion, rival);
                }
                self.stage = Stage::Waiting;
                self.conclude(is_clear || winner == Side::Rival);
                Some(Step::Decided)
            }
        }
    }

    /// Is done with the rival at hand. If it has not clearly lost, one later process tries it again.
    fn conclude(&mut self, is_settled: bool) {
        let mapping = self.untried.remove(0);
        let Object { rivals, undecided, compile_time, .. } = &mut self.champion.object;
        self.price = LEAST_PRICE.max(*compile_time);
        rivals.retain(|&other| other != mapping);
        if !is_settled && !undecided.contains(&mapping) {
            undecided.push(mapping);
            rivals.push(mapping);
        }
    }
}
