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

/// Each rival is paid for by running as long as the variant took to compile, and at least this long.
const LEAST_PRICE: Duration = Duration::from_millis(40);

/// A rival that should take longer to compile is left out, since it could hold up the process's exit.
const LONGEST_COMPILATION: Duration = Duration::from_millis(500);

/// A rival may be many times slower, so one chunk must be small beside the time so far.
const CHUNKS_AT_STAKE: u32 = 32;

/// Optimised code, and the form in which the cache keeps it.
pub struct Compiled {
    pub object: Object,
    pub code: Arc<Code>,
}

enum Stage {
    Waiting,
    Compiling,
    Measuring(Box<Compiled>, Contest),
}

/// What the tuner's owner must do next.
pub enum Step {
    /// Compile this, and pass it to [`Tuner::admit`].
    Compile(Mapping),
    /// A contest is over, so [`Tuner::champion`] has changed, if only in its rivals.
    Decided,
}

pub struct Tuner {
    pub champion: Compiled,
    stage: Stage,
    /// The time run over all threads, and how much of that has paid for rivals.
    earned: Duration,
    spent: Duration,
}

impl Tuner {
    /// There is none if the code has no rival that is worth compiling.
    pub fn new(mut champion: Compiled) -> Option<Tuner> {
        let Object { rivals, compile_time, width, register_lanes, .. } = &mut champion.object;
        let growth = |rival: &Mapping| {
            (rival.width.div_ceil(*register_lanes) / width.div_ceil(*register_lanes)).max(1)
        };
        rivals.retain(|rival| *compile_time * growth(rival).into() <= LONGEST_COMPILATION);
        (!rivals.is_empty()).then_some(Tuner {
            champion,
            stage: Stage::Waiting,
            earned: Duration::ZERO,
            spent: Duration::ZERO,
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
        self.earned += time;
        match &mut self.stage {
            Stage::Waiting => {
                let Object { rivals, compile_time, .. } = &mut self.champion.object;
                let due = self.spent + LEAST_PRICE.max(*compile_time) * pool::threads();
                if rivals.is_empty() || self.earned < due.max(time * CHUNKS_AT_STAKE) {
                    return None;
                }
                self.stage = Stage::Compiling;
                self.spent = due;
                Some(Step::Compile(rivals.remove(0)))
            }
            Stage::Compiling => None,
            Stage::Measuring(rival, contest) => {
                let sides = [(Side::Champion, &self.champion), (Side::Rival, &**rival)];
                // A chunk may have begun under an earlier contest.
                let (side, _) = sides.into_iter().find(|side| Arc::ptr_eq(&side.1.code, code))?;
                let winner = with_default_floats(|| {
                    let winner = contest.record(side, items, time)?;
                    tracing::debug!("the {winner:?} wins: {contest}");
                    Some(winner)
                })?;
                if winner == Side::Rival {
                    rival.object.rivals = std::mem::take(&mut self.champion.object.rivals);
                    std::mem::swap(&mut self.champion, rival);
                }
                self.stage = Stage::Waiting;
                Some(Step::Decided)
            }
        }
    }
}
