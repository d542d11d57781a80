//! Tries other SIMD mappings on a variant that runs for long, and keeps the fastest.
//!
//! The cost model cannot know how branches go or what stays in the cache. All mappings give the
//! same bits, so a rival is measured on the application's own launches.

use crate::compile::{Code, Mapping, Object};
use crate::contest::{Contest, Side};
use crate::pool;
use cruller_runtime::os::with_default_floats;
use std::sync::Arc;
use std::time::Duration;

/// Before each rival, a variant runs for as long as it took to compile, and at least for this long.
const LEAST_PATIENCE: Duration = Duration::from_millis(40);

/// Slower compilations are not repeated: they hold up other kernels, and the process's exit.
const LONGEST_COMPILATION: Duration = Duration::from_millis(600);

/// A rival may be many times slower, so one chunk must be small beside the time so far.
const CHUNKS_AT_STAKE: u32 = 32;

/// Optimised code, and the form in which the cache keeps it.
pub struct Compiled {
    pub object: Object,
    pub code: Arc<Code>,
}

enum Stage {
    /// With the time run since the last contest.
    Waiting(Duration),
    Compiling,
    Measuring(Box<Compiled>, Contest),
}

/// What the tuner's owner must do next.
pub enum Step {
    /// Compile this, and pass it to [`Tuner::admit`].
    Compile(Mapping),
    /// A contest is over, and this is its winner.
    Keep(Compiled),
}

pub struct Tuner {
    champion: Compiled,
    stage: Stage,
    total: Duration,
}

impl Tuner {
    /// There is none if the code has no rival that is worth compiling.
    pub fn new(champion: Compiled) -> Option<Tuner> {
        let Object { rivals, compile_time, .. } = &champion.object;
        (!rivals.is_empty() && *compile_time <= LONGEST_COMPILATION).then_some(Tuner {
            champion,
            stage: Stage::Waiting(Duration::ZERO),
            total: Duration::ZERO,
        })
    }

    /// The code that is being measured against the champion.
    pub fn rival(&self) -> Option<&Arc<Code>> {
        match &self.stage {
            Stage::Measuring(rival, _) => Some(&rival.code),
            _ => None,
        }
    }

    pub fn admit(&mut self, rival: Compiled) {
        self.stage = Stage::Measuring(Box::new(rival), Contest::default());
    }

    /// Notes that `code` ran a chunk.
    pub fn record(&mut self, code: &Arc<Code>, items: u64, time: Duration) -> Option<Step> {
        self.total += time;
        match &mut self.stage {
            Stage::Waiting(run) => {
                *run += time;
                let Object { rivals, compile_time, .. } = &mut self.champion.object;
                let is_due = *run >= LEAST_PATIENCE.max(*compile_time) * pool::threads();
                if !is_due || self.total < time * CHUNKS_AT_STAKE {
                    return None;
                }
                self.stage = Stage::Compiling;
                Some(Step::Compile(rivals.remove(0)))
            }
            Stage::Compiling => None,
            Stage::Measuring(rival, contest) => {
                let sides = [(Side::Champion, &self.champion), (Side::Rival, &**rival)];
                // A chunk may have begun under an earlier contest.
                let (side, _) = sides.into_iter().find(|side| Arc::ptr_eq(&side.1.code, code))?;
                let winner = with_default_floats(|| contest.record(side, items, time))?;
                tracing::debug!("the {winner:?} wins: {contest}");
                let Compiled { object, code } =
                    if winner == Side::Rival { &**rival } else { &self.champion };
                let mut object = object.clone();
                object.rivals.clone_from(&self.champion.object.rivals);
                Some(Step::Keep(Compiled { object, code: code.clone() }))
            }
        }
    }
}
