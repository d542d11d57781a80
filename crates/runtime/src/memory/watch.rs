//! What the checker needs to know of memory objects: which bytes have a value, and which are mapped.

use super::{Mem, MemFlags};
use crate::sync::Mutex;
use cruller_check::Written;
use std::ops::Range;
use std::sync::Arc;

/// The record of one allocation, which its views share.
pub(super) struct Watch {
    /// There is none if the application can write the memory behind our back.
    written: Option<Arc<Written>>,
    /// Each mapped range, and whether the host may write it.
    mapped: Mutex<Vec<(Range<u64>, bool)>>,
}

impl Watch {
    /// The record of a new allocation, if the checker is on.
    pub fn new(flags: MemFlags, size: u64) -> Option<Watch> {
        cruller_check::mode()?;
        let written = Written::new(size);
        if !flags.contains(MemFlags::COPY_HOST_PTR) {
            written.set(0..size, false);
        }
        let written = (!flags.contains(MemFlags::USE_HOST_PTR)).then(|| Arc::new(written));
        Some(Watch { written, mapped: Mutex::default() })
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
            watch.mapped.lock().push((range, writable));
        }
    }

    pub(super) fn note_unmapped(&self, range: &Range<u64>, writable: bool) {
        let Some((watch, range)) = self.watch(range) else { return };
        let (mut mapped, ended) = (watch.mapped.lock(), (range, writable));
        if let Some(index) = mapped.iter().position(|mapping| *mapping == ended) {
            mapped.remove(index);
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
        let races = |(mapped, writable): &(Range<u64>, bool)| {
            (writes || *writable) && mapped.start < range.end && range.start < mapped.end
        };
        if watch.mapped.lock().iter().any(races) {
            cruller_check::misuse(&describe());
        }
    }
}
