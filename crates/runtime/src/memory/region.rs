//! Boxes of bytes in a memory object or in the application's memory, checked against bounds.

use super::{Mem, Use, Visit};
use crate::os::HostPointer;
use crate::{Result, ensure, error};
use std::any::Any;
use std::sync::Arc;

/// What some memory lives by.
pub(crate) type Keeper = Arc<dyn Any + Send + Sync>;

/// Slices of rows of bytes. Rows never overlap, and ascend in memory.
#[derive(Clone)]
pub struct Region {
    owner: Option<Arc<Mem>>,
    pub(crate) keeper: Option<Keeper>,
    /// The address of the owner, or 0 for the application's memory.
    base: u64,
    offset: u64,
    pitches: [u64; 2],
    extent: [u64; 3],
}

impl Mem {
    /// `size` bytes of a buffer from `offset` on.
    pub fn linear_region(self: &Arc<Self>, offset: u64, size: u64) -> Result<Region> {
        self.packed_region(offset, [size, 1, 1])
    }

    /// A box in a buffer with no gaps between its rows.
    pub fn packed_region(self: &Arc<Self>, offset: u64, extent: [u64; 3]) -> Result<Region> {
        self.check_buffer()?;
        Region::new(Some(self), [offset, 0, 0], [0, 0], extent)
    }

    /// A box in a buffer. A pitch of 0 leaves no gaps.
    pub fn rect_region(
        self: &Arc<Self>,
        origin: [u64; 3],
        pitches: [u64; 2],
        extent: [u64; 3],
    ) -> Result<Region> {
        self.check_buffer()?;
        check_rect(pitches, extent)?;
        Region::new(Some(self), origin, pitches, extent)
    }

    pub fn check_buffer(&self) -> Result<()> {
        ensure!(
            self.is_buffer(),
            InvalidMemObject,
            "the object is an image or a pipe, not a buffer"
        );
        Ok(())
    }
}

fn check_rect([row, slice]: [u64; 2], extent: [u64; 3]) -> Result<()> {
    ensure!(!extent.contains(&0), InvalidValue, "the region {extent:?} is empty");
    let row = if row == 0 { extent[0] } else { row };
    ensure!(slice.is_multiple_of(row), InvalidValue, "slices of {slice} bytes cut rows of {row}");
    Ok(())
}

impl Region {
    /// `size` bytes of the application's memory.
    pub fn host(pointer: HostPointer, size: u64) -> Result<Region> {
        Region::host_box(pointer, [0; 3], [0, 0], [size, 1, 1])
    }

    /// Memory of ours that is in no memory object.
    pub(crate) fn kept_by(keeper: Keeper, address: u64, size: u64) -> Result<Region> {
        Ok(Region {
            keeper: Some(keeper),
            ..Region::new(None, [address, 0, 0], [0, 0], [size, 1, 1])?
        })
    }

    /// `size` bytes of a region of one row, from `offset` on.
    pub fn part(self, offset: u64, size: u64) -> Result<Region> {
        let whole = self.extent[0];
        ensure!(
            offset.saturating_add(size) <= whole,
            InvalidValue,
            "{size} bytes at {offset} exceed {whole}"
        );
        Ok(Region { offset: self.offset + offset, extent: [size, 1, 1], ..self })
    }

    /// A box in the application's memory. A pitch of 0 leaves no gaps.
    pub fn host_rect(
        pointer: HostPointer,
        origin: [u64; 3],
        pitches: [u64; 2],
        extent: [u64; 3],
    ) -> Result<Region> {
        check_rect(pitches, extent)?;
        Region::host_box(pointer, origin, pitches, extent)
    }

    pub(super) fn host_box(
        pointer: HostPointer,
        [x, y, z]: [u64; 3],
        pitches: [u64; 2],
        extent: [u64; 3],
    ) -> Result<Region> {
        ensure!(!pointer.is_null(), InvalidValue, "the host pointer is null");
        Region::new(None, [x.saturating_add(pointer.address()), y, z], pitches, extent)
    }

    pub(super) fn new(
        owner: Option<&Arc<Mem>>,
        origin: [u64; 3],
        [row, slice]: [u64; 2],
        extent: [u64; 3],
    ) -> Result<Region> {
        let row = if row == 0 { extent[0] } else { row };
        let least_slice = row.saturating_mul(extent[1]);
        let slice = if slice == 0 { least_slice } else { slice };
        ensure!(row >= extent[0], InvalidValue, "the row pitch {row} is below {}", extent[0]);
        ensure!(
            slice >= least_slice,
            InvalidValue,
            "the slice pitch {slice} is below {least_slice}"
        );
        let position = |[x, y, z]: [u64; 3]| {
            y.checked_mul(row)?.checked_add(z.checked_mul(slice)?)?.checked_add(x)
        };
        let limit = owner.map_or(i64::MAX as u64, |owner| owner.size);
        let span = position([extent[0], extent[1] - 1, extent[2] - 1]);
        let offset = position(origin).filter(|&offset| {
            span.and_then(|span| span.checked_add(offset)).is_some_and(|end| end <= limit)
        });
        let outside = || error!(InvalidValue, "{extent:?} at {origin:?} exceeds {limit} bytes");
        Ok(Region {
            offset: offset.ok_or_else(outside)?,
            owner: owner.cloned(),
            keeper: None,
            base: owner.map_or(0, |owner| owner.host_address()),
            pitches: [row, slice],
            extent,
        })
    }

    /// The address of the first byte.
    pub fn address(&self) -> u64 {
        self.base + self.offset
    }

    /// The bytes from one row, and from one slice, to the next.
    pub fn pitches(&self) -> [u64; 2] {
        self.pitches
    }

    /// The bytes in a row, the rows in a slice, and the slices.
    pub fn extent(&self) -> [u64; 3] {
        self.extent
    }

    pub fn bytes(&self) -> u64 {
        self.extent.iter().product()
    }

    /// Whether there are no gaps between rows.
    pub fn is_dense(&self) -> bool {
        self.span() == self.bytes()
    }

    /// The address of a row, counting on through the slices.
    pub fn row_address(&self, row: u64) -> u64 {
        let [row_pitch, slice_pitch] = self.pitches;
        self.address() + row % self.extent[1] * row_pitch + row / self.extent[1] * slice_pitch
    }

    pub fn rows(&self) -> u64 {
        self.extent[1] * self.extent[2]
    }

    /// The object that the region is in, unless it is in the application's memory.
    pub fn owner(&self) -> Option<&Arc<Mem>> {
        self.owner.as_ref()
    }

    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.extent[0] == 0
    }

    /// The bytes from the first to the last.
    fn span(&self) -> u64 {
        self.row_address(self.rows() - 1) + self.extent[0] - self.address()
    }

    /// Whether `other`, which has the same extent, is the very same bytes.
    pub(crate) fn coincides_with(&self, other: &Region) -> bool {
        let same_pitch = |n: usize| self.extent[n + 1] == 1 || self.pitches[n] == other.pitches[n];
        self.address() == other.address() && same_pitch(0) && same_pitch(1)
    }

    pub(crate) fn overlaps(&self, other: &Region) -> bool {
        let start = self.address();
        let other_start = other.address();
        if start + self.span() <= other_start || other_start + other.span() <= start {
            return false;
        }
        let mut row = 0;
        let mut other_row = 0;
        while row < self.rows() && other_row < other.rows() {
            let start = self.row_address(row);
            let other_start = other.row_address(other_row);
            if start + self.extent[0] <= other_start {
                row += 1;
            } else if other_start + other.extent[0] <= start {
                other_row += 1;
            } else {
                return true;
            }
        }
        false
    }

    pub(crate) fn visit(&self, usage: Use) -> Option<Visit> {
        // The gaps between rows must survive.
        let usage = if usage == Use::Overwrite && !self.is_dense() { Use::Update } else { usage };
        Some(Visit {
            object: self.owner.clone()?,
            range: self.offset..self.offset + self.span(),
            usage,
        })
    }

    /// Tells the checker that a transfer reads the region, or else `writes` it.
    pub(crate) fn note_transfer(&self, writes: bool) {
        let Some(owner) = self.owner.as_ref().filter(|owner| owner.storage.watch.is_some()) else {
            return;
        };
        let range = self.offset..self.offset + self.span();
        if writes {
            owner.note_content(&range, true);
        }
        // Boxes can interleave without touching.
        if self.is_dense() {
            let verb = if writes { "writes" } else { "reads" };
            owner.check_unmapped(&range, writes, || format!("a transfer {verb} mapped memory"));
        }
    }

    /// Readies the region in `memory`, and moves its address there.
    pub(crate) fn place(&mut self, memory: Option<usize>, usage: Use) -> Result<()> {
        if let Some(visit) = self.visit(usage) {
            self.base = visit.place(memory)?;
        }
        Ok(())
    }
}
