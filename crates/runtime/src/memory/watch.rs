//! What the checker needs to know of memory objects: which bytes have a value, and which are mapped.

use super::{Mem, MemFlags};
use crate::sync::Mutex;
use cruller_check::Written;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// The record of one allocation, which its views share.
pub(super) struct Watch {
    /// There is none if the application can write the memory without a command.
    written: Option<Arc<Written>>,
    read_maps: Mutex<Ranges>,
    write_maps: Mutex<Ranges>,
}

/// Ranges that may overlap and repeat.
#[derive(Default)]
struct Ranges {
    /// How often each occurs, by the bits of its length and then by its start and its end. Among
    /// ranges of like length, only those that start nearby can reach a given byte.
    counts: BTreeMap<u32, BTreeMap<(u64, u64), usize>>,
}

impl Ranges {
    fn of_like_length(&mut self, range: &Range<u64>) -> &mut BTreeMap<(u64, u64), usize> {
        self.counts.entry(u64::BITS - (range.end - range.start).leading_zeros()).or_default()
    }

    fn add(&mut self, range: &Range<u64>) {
        *self.of_like_length(range).entry((range.start, range.end)).or_default() += 1;
    }

    fn remove(&mut self, range: &Range<u64>) {
        let counts = self.of_like_length(range);
        let bounds = (range.start, range.end);
        if let Some(count @ 2..) = counts.remove(&bounds) {
            counts.insert(bounds, count - 1);
        }
    }

    fn overlaps(&self, range: &Range<u64>) -> bool {
        self.counts.iter().any(|(bits, counts)| {
            let nearby = (range.start.saturating_sub(1 << bits), 0)..(range.end, 0);
            counts.range(nearby).rev().any(|(&(_, end), _)| range.start < end)
        })
    }
}

impl Watch {
    pub fn new(flags: MemFlags, size: u64) -> Watch {
        let written = Written::new(size);
        if !flags.contains(MemFlags::COPY_HOST_PTR) {
            written.set(0..size, false);
        }
        let written = (!flags.contains(MemFlags::USE_HOST_PTR)).then(|| Arc::new(written));
        Watch { written, read_maps: Mutex::default(), write_maps: Mutex::default() }
    }

    fn maps(&self, writable: bool) -> &Mutex<Ranges> {
        if writable { &self.write_maps } else { &self.read_maps }
    }
}

impl Mem {
    /// The record, and where `range` of this object is in it.
    fn watch(&self, range: &Range<u64>) -> Option<(&Watch, Range<u64>)> {
        Some((self.storage.watch.as_ref()?, self.offset + range.start..self.offset + range.end))
    }

    /// The checker's record of the bytes that have a value, and where this object begins in it.
    pub fn written(&self) -> Option<(Arc<Written>, u64)> {
        Some((self.storage.watch.as_ref()?.written.clone()?, self.offset))
    }

    /// Notes that something other than a kernel gives these bytes a value, or takes it away.
    pub(crate) fn note_content(&self, range: &Range<u64>, has_value: bool) {
        if let Some((Watch { written: Some(written), .. }, range)) = self.watch(range) {
            written.set(range, has_value);
        }
    }

    pub(super) fn note_mapped(&self, range: &Range<u64>, writable: bool) {
        if let Some((watch, range)) = self.watch(range) {
            watch.maps(writable).lock().add(&range);
        }
    }

    pub(super) fn note_unmapped(&self, range: &Range<u64>, writable: bool) {
        if let Some((watch, range)) = self.watch(range) {
            watch.maps(writable).lock().remove(&range);
        }
    }

    /// Reports the misuse that `describe` gives if a command that reads `range`, and perhaps
    /// `writes` it, would race with a mapping of this object or of one that it overlaps.
    pub(crate) fn check_unmapped(
        &self,
        range: &Range<u64>,
        writes: bool,
        describe: impl FnOnce() -> String,
    ) {
        let Some((watch, range)) = self.watch(range) else { return };
        let is_mapped = |writable| watch.maps(writable).lock().overlaps(&range);
        if is_mapped(true) || writes && is_mapped(false) {
            cruller_check::misuse(&describe());
        }
    }
}
