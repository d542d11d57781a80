//! Decides which of two forms of a kernel is faster, from the chunks that each happened to run.
//!
//! Chunks go to either side at random, so both see the same mix of easy and hard work.

use std::fmt;
use std::time::Duration;

/// A rival must take no more than this share of the champion's time.
const WORTH_A_CHANGE: f64 = 0.95;

/// How many standard errors count as certain.
const CERTAINTY: f64 = 2.5;

/// A rival that takes this many times as long is dropped at once, since it is wasting time.
const HOPELESS: f64 = 3.0;

/// A rival wins only after both sides have run this much, which spans a program's phases.
const LEAST_CHUNKS: f64 = 8.0;
const LEAST_SECONDS: f64 = 0.03;

/// A contest ends after this many chunks, even undecided.
const MOST_CHUNKS: f64 = 2000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Champion,
    Rival,
}

/// How a contest ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub winner: Side,
    /// Otherwise it only was ahead when the time ran out.
    pub is_clear: bool,
}

/// Sums over one side's chunks.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    chunks: f64,
    items: f64,
    seconds: f64,
    items_squared: f64,
    seconds_squared: f64,
    products: f64,
}

impl Tally {
    /// Seconds per item.
    fn rate(&self) -> f64 {
        self.seconds / self.items
    }

    /// The rate's standard error.
    fn error(&self) -> f64 {
        let rate = self.rate();
        let residues =
            self.seconds_squared - 2.0 * rate * self.products + rate * rate * self.items_squared;
        residues.max(0.0).sqrt() / self.items
    }
}

#[derive(Debug, Default)]
pub struct Contest([Tally; 2]);

impl Contest {
    /// Notes a chunk, and gives the verdict once there is one.
    pub fn record(&mut self, side: Side, items: u64, time: Duration) -> Option<Verdict> {
        let tally = &mut self.0[side as usize];
        let items = items as f64;
        let seconds = time.as_secs_f64();
        tally.chunks += 1.0;
        tally.items += items;
        tally.seconds += seconds;
        tally.items_squared += items * items;
        tally.seconds_squared += seconds * seconds;
        tally.products += items * seconds;
        self.verdict()
    }

    fn verdict(&self) -> Option<Verdict> {
        let [champion, rival] = self.0;
        if champion.chunks == 0.0 || rival.chunks == 0.0 {
            return None;
        }
        let has_run = champion.seconds + rival.seconds >= LEAST_SECONDS;
        let is_sampled = champion.chunks.min(rival.chunks) >= LEAST_CHUNKS;
        if (has_run || is_sampled) && rival.rate() > HOPELESS * champion.rate() {
            return Some(Verdict { winner: Side::Champion, is_clear: true });
        }
        let lead = WORTH_A_CHANGE * champion.rate() - rival.rate();
        let is_clear = lead.abs() > CERTAINTY * champion.error().hypot(rival.error());
        let is_over = champion.chunks + rival.chunks >= MOST_CHUNKS;
        let winner = if lead > 0.0 { Side::Rival } else { Side::Champion };
        (has_run && is_sampled && (is_clear || is_over)).then_some(Verdict { winner, is_clear })
    }
}

impl fmt::Display for Contest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [champion, rival] = self.0;
        let ratio = rival.rate() / champion.rate();
        let chunks = champion.chunks + rival.chunks;
        write!(f, "the rival took {ratio:.2} times as long, over {chunks} chunks")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner and the chunks that it took, if the rival needs `ratio` of the time for any work.
    fn play(
        seed: u64,
        ratio: f64,
        chunk: impl Fn(&mut fastrand::Rng) -> (u64, f64),
    ) -> (Verdict, u32) {
        let mut contest = Contest::default();
        let mut rng = fastrand::Rng::with_seed(seed);
        let rounds = (1..).find_map(|round| {
            let (items, seconds) = chunk(&mut rng);
            let (side, factor) =
                if rng.bool() { (Side::Rival, ratio) } else { (Side::Champion, 1.0) };
            Some((contest.record(side, items, Duration::from_secs_f64(seconds * factor))?, round))
        });
        rounds.unwrap()
    }

    #[test]
    fn the_faster_side_wins_although_chunks_differ_tenfold() {
        let uneven = |rng: &mut fastrand::Rng| (rng.u64(100..1000), 1e-4 * (0.5 + rng.f64()));
        for seed in 0..50 {
            assert_eq!(play(seed, 0.7, uneven).0.winner, Side::Rival);
            assert_eq!(play(seed, 1.2, uneven).0.winner, Side::Champion);
        }
    }

    #[test]
    fn a_slight_gain_changes_nothing() {
        assert_eq!(
            play(0, 0.98, |_| (64, 1e-4)).0,
            Verdict { winner: Side::Champion, is_clear: true }
        );
    }

    #[test]
    fn noise_that_drowns_the_difference_leaves_it_undecided() {
        let wild = |rng: &mut fastrand::Rng| (64, if rng.u32(..200) == 0 { 1.0 } else { 1e-4 });
        let undecided = (0..20).filter(|&seed| !play(seed, 0.95, wild).0.is_clear).count();
        assert!(undecided > 0);
    }

    #[test]
    fn a_slow_rival_gets_few_long_chunks() {
        let (Verdict { winner, .. }, chunks) = play(0, 10.0, |_| (64, 0.1));
        assert_eq!(winner, Side::Champion);
        assert!(chunks < 8);
    }
}
