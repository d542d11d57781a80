//! Tracks which memories hold the latest content of each part of an allocation.
//!
//! It works on ranges, so that devices can write different sub-buffers of one buffer at once.

use std::ops::Range;

/// The host is place 0; the others are the context's memories.
pub const HOST: usize = 0;

/// A run of bytes that are up to date in the same places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Run {
    start: u64,
    end: u64,
    /// One bit per place; none if the bytes were never written.
    places: u128,
}

/// Runs that cover an allocation, in order.
pub struct Residency(Vec<Run>);

impl Residency {
    pub fn new(size: u64, on_host: bool) -> Residency {
        Residency(vec![Run { start: 0, end: size, places: u128::from(on_host) << HOST }])
    }

    /// The parts of `range` that `place` lacks, each with a place that has it: the host if it can.
    pub fn missing(&self, range: &Range<u64>, place: usize) -> Vec<(Range<u64>, usize)> {
        let stale = self.0.iter().filter(|run| run.places != 0 && run.places & 1 << place == 0);
        let part = |run: &Run| run.start.max(range.start)..run.end.min(range.end);
        let parts = stale.map(|run| (part(run), run.places.trailing_zeros() as usize));
        parts.filter(|(part, _)| !part.is_empty()).collect()
    }

    /// Records that `place` has the latest `range`, and if `alone`, that no other place has.
    pub fn update(&mut self, range: &Range<u64>, place: usize, alone: bool) {
        let (first, end) = (self.split(range.start), self.split(range.end));
        for run in &mut self.0[first..end] {
            run.places = if alone { 0 } else { run.places } | 1 << place;
        }
        self.0.dedup_by(|next, run| {
            let same = next.places == run.places;
            if same {
                run.end = next.end;
            }
            same
        });
    }

    /// Makes a run begin at `at`, and returns its index.
    fn split(&mut self, at: u64) -> usize {
        let index = self.0.partition_point(|run| run.end <= at);
        match self.0.get(index).copied() {
            Some(run) if run.start < at => {
                self.0.splice(index..=index, [Run { end: at, ..run }, Run { start: at, ..run }]);
                index + 1
            }
            _ => index,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_written_in_different_places_are_all_found() {
        let mut residency = Residency::new(100, true);
        residency.update(&(10..30), 1, true);
        residency.update(&(20..50), 2, true);
        assert_eq!(residency.missing(&(0..40), HOST), [(10..20, 1), (20..40, 2)]);
        assert_eq!(residency.missing(&(5..25), 1), [(5..10, HOST), (20..25, 2)]);
        residency.update(&(0..100), HOST, false);
        assert_eq!(residency.missing(&(10..30), 2), [(10..20, HOST)]);
        residency.update(&(0..100), 1, true);
        assert_eq!(residency.0.len(), 1);
    }

    #[test]
    fn bytes_never_written_are_never_copied() {
        assert_eq!(Residency::new(100, false).missing(&(0..100), 1), []);
    }
}
