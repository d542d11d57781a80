//! Copies and fills, in pieces that threads can share.

use crate::job::{Chunks, Task};
use cruller_runtime::{Region, Source, Transfer};
use std::ops::Range;
use std::time::{Duration, Instant};

/// The bytes of one unit of work; a multiple of any pattern's length.
const UNIT_BYTES: u64 = 64 << 10;

/// A rough rate for one thread, which only sizes its first chunk.
const BYTES_PER_NANOSECOND: u64 = 8;

/// Does all of `transfer` on this thread.
pub fn run_whole(transfer: &Transfer) {
    run_bytes(transfer, 0..transfer.to.bytes());
}

impl Task for Transfer {
    fn units(&self) -> Range<u64> {
        0..self.to.bytes().div_ceil(UNIT_BYTES)
    }

    fn estimate(&self) -> Option<Duration> {
        Some(Duration::from_nanos(self.to.bytes() / BYTES_PER_NANOSECOND))
    }

    fn work(&self, chunks: &mut Chunks) {
        chunks.each(|units| {
            let begun = Instant::now();
            run_bytes(self, units.start * UNIT_BYTES..self.to.bytes().min(units.end * UNIT_BYTES));
            Ok(begun.elapsed())
        });
    }

    fn finish(self: Box<Self>, _: Duration) {}
}

/// Transfers these bytes, counted through the rows without their gaps.
fn run_bytes(Transfer { from, to, .. }: &Transfer, mut bytes: Range<u64>) {
    let row_bytes = to.extent()[0];
    let dense = to.is_dense() && !matches!(from, Source::Region(from) if !from.is_dense());
    while !bytes.is_empty() {
        let row = bytes.start / row_bytes;
        let column = bytes.start % row_bytes;
        let end = if dense { bytes.end } else { bytes.end.min((row + 1) * row_bytes) };
        let length = (end - bytes.start) as usize;
        let at = |region: &Region| (region.row_address(row) + column) as *mut u8;
        // SAFETY: A transfer's regions are valid and disjoint, and the piece lies within them.
        unsafe {
            match from {
                Source::Region(from) => at(to).copy_from_nonoverlapping(at(from), length),
                Source::Pattern(pattern) => fill(at(to), length, pattern),
            }
        }
        bytes.start = end;
    }
}

/// # Safety
/// `target` is valid for writing `length` bytes, which is a multiple of the pattern's length.
unsafe fn fill(target: *mut u8, length: usize, pattern: &[u8]) {
    /// The filled part is copied onto the rest in blocks that stay in the first-level cache.
    const BLOCK_BYTES: usize = 16 << 10;
    // SAFETY: All accesses are below `length`, and each copy's source ends before its target.
    unsafe {
        if pattern.iter().all(|&byte| byte == pattern[0]) {
            return target.write_bytes(pattern[0], length);
        }
        target.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
        let mut filled = pattern.len();
        while filled < length {
            let step = filled.min(BLOCK_BYTES).min(length - filled);
            target.add(filled).copy_from_nonoverlapping(target, step);
            filled += step;
        }
    }
}
