//! Copies and fills as operations in a stream.

use crate::card::Current;
use crate::driver::{Copy2d, INVALID_VALUE, Raw, Rows, call};
use cruller_runtime::{Region, Result, Source, Transfer};

/// Adds `transfer` to `stream`. The caller keeps its objects alive until the stream has done it.
pub fn issue(current: &Current, transfer: &Transfer, stream: Raw) -> Result<()> {
    let engine = Engine { current, stream };
    let to = &transfer.to;
    // SAFETY: A transfer's regions are valid and disjoint, and every operation stays within them.
    unsafe {
        match &transfer.from {
            Source::Region(from) if from.is_dense() && to.is_dense() => {
                engine.copy(to.address(), from.address(), to.bytes())
            }
            Source::Region(from) => (0..to.extent()[2]).try_for_each(|z| {
                engine.copy_rows(to, slice(to, z), slice(from, z), to.extent()[1])
            }),
            Source::Pattern(pattern) if to.is_dense() => {
                engine.fill(to.address(), to.bytes(), pattern)
            }
            Source::Pattern(pattern) => engine.fill_box(to, pattern),
        }
    }
}

fn slice(region: &Region, z: u64) -> Rows {
    Rows::new(region.row_address(z * region.extent()[1]), region.pitches()[0])
}

/// The steps that grow `filled` units to `total` by copying what is there: where each goes, and
/// how many units it copies.
fn doublings(filled: u64, total: u64) -> impl Iterator<Item = (u64, u64)> {
    let starts = std::iter::successors(Some(filled), |start| start.checked_mul(2));
    starts
        .take_while(move |&start| start < total)
        .map(move |start| (start, start.min(total - start)))
}

/// Each of its methods needs the memory that it names to stay valid until the stream is done.
struct Engine<'a> {
    current: &'a Current,
    stream: Raw,
}

impl Engine<'_> {
    unsafe fn copy(&self, to: u64, from: u64, bytes: u64) -> Result<()> {
        // SAFETY: See the type's contract.
        unsafe { call!(self.current.driver, cuMemcpyAsync(to, from, bytes, self.stream)) }
    }

    /// Copies rows as long as those of `shape`.
    unsafe fn copy_rows(&self, shape: &Region, to: Rows, from: Rows, rows: u64) -> Result<()> {
        let copy = Copy2d { from, to, row_bytes: shape.extent()[0], rows };
        // SAFETY: See the type's contract.
        unsafe {
            match (self.current.driver.cuMemcpy2DAsync_v2)(&copy, self.stream) {
                // The driver does not take every pitch.
                INVALID_VALUE => (0..rows).try_for_each(|row| {
                    self.copy(to.address_of(row), from.address_of(row), copy.row_bytes)
                }),
                status => self.current.driver.check("cuMemcpy2DAsync", status),
            }
        }
    }

    unsafe fn fill(&self, to: u64, bytes: u64, pattern: &[u8]) -> Result<()> {
        let driver = self.current.driver;
        let repeats =
            |period: usize| (period..pattern.len()).all(|n| pattern[n] == pattern[n - period]);
        let word = u32::from_ne_bytes(std::array::from_fn(|n| pattern[n % pattern.len()]));
        // SAFETY: See the type's contract. The pattern is among the transfer's resources.
        unsafe {
            if repeats(1) {
                call!(driver, cuMemsetD8Async(to, pattern[0], bytes, self.stream))
            } else if repeats(4) && (to | bytes).is_multiple_of(4) {
                call!(driver, cuMemsetD32Async(to, word, bytes / 4, self.stream))
            } else {
                self.copy(to, pattern.as_ptr() as u64, pattern.len() as u64)?;
                doublings(pattern.len() as u64, bytes)
                    .try_for_each(|(at, count)| self.copy(to + at, to, count))
            }
        }
    }

    unsafe fn fill_box(&self, to: &Region, pattern: &[u8]) -> Result<()> {
        let [row_bytes, rows, slices] = to.extent();
        let [pitch, _] = to.pitches();
        // SAFETY: See the type's contract.
        unsafe {
            self.fill(to.address(), row_bytes, pattern)?;
            for (at, count) in doublings(1, rows) {
                self.copy_rows(to, Rows::new(to.row_address(at), pitch), slice(to, 0), count)?;
            }
            (1..slices).try_for_each(|z| self.copy_rows(to, slice(to, z), slice(to, 0), rows))
        }
    }
}
