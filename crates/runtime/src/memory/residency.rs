//! Tracks which memories hold the latest content of each part of an allocation.
//!
//! It works on ranges, so that devices can write different sub-buffers of one buffer at once.

use rangemap::RangeMap;
use std::ops::Range;

/// The host is place 0; the others are the context's memories.
pub const HOST: usize = 0;

/// One bit per place that has the latest content; none if the bytes were never written.
type Places = u128;

/// Runs of bytes that are up to date in the same places, and that cover an allocation.
pub struct Residency {
    runs: RangeMap<u64, Places>,
}

impl Residency {
    /// `size` is not 0.
    pub fn new(size: u64, on_host: bool) -> Residency {
        let places = if on_host { 1 << HOST } else { 0 };
        Residency { runs: RangeMap::from_iter([(0..size, places)]) }
    }

    /// The parts of `range` that `place` lacks, each with a place that has it: the host if it can.
    pub fn missing(&self, range: &Range<u64>, place: usize) -> Vec<(Range<u64>, usize)> {
        let stale =
            self.parts(range).filter(|&(_, places)| places != 0 && places & 1 << place == 0);
        stale.map(|(part, places)| (part, places.trailing_zeros() as usize)).collect()
    }

    /// Records that `place` has the latest `range`, and if `alone`, that no other place has.
    pub fn update(&mut self, range: &Range<u64>, place: usize, alone: bool) {
        let updated = |places| if alone { 0 } else { places } | 1 << place;
        let changing = self.parts(range).filter(|&(_, places)| updated(places) != places);
        let changes: Vec<_> = changing.map(|(part, places)| (part, updated(places))).collect();
        self.runs.extend(changes);
    }

    /// The runs, cut to `range`.
    fn parts(&self, range: &Range<u64>) -> impl Iterator<Item = (Range<u64>, Places)> {
        let cut = |run: &Range<u64>| run.start.max(range.start)..run.end.min(range.end);
        let parts =
            self.runs.overlapping(range.clone()).map(move |(run, &places)| (cut(run), places));
        parts.filter(|(part, _)| !part.is_empty())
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
        assert_eq!(residency.runs.len(), 1);
    }

    #[test]
    fn every_pair_of_updates_agrees_with_a_record_per_byte() {
        const SIZE: u64 = 5;
        let ranges = (0..=SIZE).flat_map(|end| (0..=end).map(move |start| start..end));
        let kinds = [(HOST, false), (HOST, true), (1, false), (1, true)];
        let updates: Vec<_> =
            ranges.flat_map(|range| kinds.map(|kind| (range.clone(), kind))).collect();
        for pair in updates.iter().flat_map(|first| updates.iter().map(move |next| [first, next])) {
            let mut residency = Residency::new(SIZE, true);
            let mut bytes = vec![1; SIZE as usize];
            for (range, (place, alone)) in pair {
                residency.update(range, *place, *alone);
                for byte in &mut bytes[range.start as usize..range.end as usize] {
                    *byte = if *alone { 0 } else { *byte } | 1 << place;
                }
            }
            assert!(
                (0..SIZE).map(|at| *residency.runs.get(&at).unwrap()).eq(bytes.iter().copied())
            );
            bytes.dedup();
            assert_eq!(residency.runs.len(), bytes.len());
        }
    }

    #[test]
    fn bytes_never_written_are_never_copied() {
        assert_eq!(Residency::new(100, false).missing(&(0..100), 1), []);
    }
}
