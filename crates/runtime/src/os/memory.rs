//! Host memory that kernels and the application reach by address.

use super::PerProcess;
use crate::sync::Mutex;
use crate::{Result, error};
use memmap2::{Advice, MmapOptions, MmapRaw};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

/// The alignment of buffers and sub-buffers, in bytes: that of the largest built-in type.
pub const BUFFER_ALIGNMENT: u64 = 128;

/// From this size on, a block has a mapping of its own.
const LARGE_BYTES: usize = 256 << 10;
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Kernels often walk several buffers in step. If those began at the same place in a page, their
/// elements would compete for the same cache sets, and loads would wait for unrelated stores.
const STAGGER_STEP: usize = 4096 + 9 * BUFFER_ALIGNMENT as usize;
const STAGGER_STEPS: usize = 16;

/// Freed mappings are kept up to these limits, because faulting in fresh pages costs more than
/// most kernels that fill them.
const SPARE_BYTES: usize = 128 << 20;
const SPARE_COUNT: usize = 16;

static SPARE_MAPPINGS: PerProcess<Mutex<Vec<MmapRaw>>> = PerProcess::new();

/// A pointer, possibly null, to the application's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct HostPointer(usize);

impl HostPointer {
    /// # Safety
    /// Unless it is null, `pointer` is valid for every use that OpenCL makes of it in the call
    /// that it is passed to, for as long as the specification demands.
    pub unsafe fn new(pointer: *mut u8) -> HostPointer {
        HostPointer(pointer as usize)
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

/// A range of host memory, aligned for any OpenCL type unless it is the application's.
pub struct HostBlock {
    address: usize,
    len: usize,
    owner: Owner,
}

enum Owner {
    Application,
    Heap(Layout),
    Mapping(MmapRaw),
}

impl HostBlock {
    /// Allocates `len` bytes with any content.
    pub fn new(len: u64) -> Result<HostBlock> {
        HostBlock::aligned(len, BUFFER_ALIGNMENT)
    }

    /// Allocates `len` bytes with any content at a multiple of `alignment`, a power of two.
    pub fn aligned(len: u64, alignment: u64) -> Result<HostBlock> {
        let failure = || error!(AllocationFailure, "cannot allocate {len} bytes");
        let len = len as usize;
        let alignment = alignment.max(BUFFER_ALIGNMENT) as usize;
        let layout =
            Layout::from_size_align(len.max(1), alignment).map_err(|_| failure())?.pad_to_align();
        if len >= LARGE_BYTES && alignment == BUFFER_ALIGNMENT as usize {
            return HostBlock::mapped(len).ok_or_else(failure);
        }
        // SAFETY: The layout's size is not zero. Failure is handled, so this needs no reserve.
        let address = unsafe { System.alloc_zeroed(layout) } as usize;
        (address != 0)
            .then(|| HostBlock { address, len, owner: Owner::Heap(layout) })
            .ok_or_else(failure)
    }

    fn mapped(len: usize) -> Option<HostBlock> {
        static BLOCKS: AtomicUsize = AtomicUsize::new(0);
        let huge = len >= HUGE_PAGE_BYTES;
        let alignment = if huge { HUGE_PAGE_BYTES } else { 1 };
        let length = (len + alignment + STAGGER_STEP * STAGGER_STEPS).next_multiple_of(LARGE_BYTES);
        let spare = {
            let mut spares = SPARE_MAPPINGS.get().lock();
            spares.iter().rposition(|spare| spare.len() == length).map(|index| spares.remove(index))
        };
        let mapping = spare.or_else(|| {
            Some(MmapOptions::new().len(length).no_reserve_swap().map_anon().ok()?.into())
        })?;
        let base = mapping.as_ptr() as usize;
        let start = base.next_multiple_of(alignment);
        let stagger = BLOCKS.fetch_add(1, Ordering::Relaxed) % STAGGER_STEPS * STAGGER_STEP;
        if huge {
            // Only whole huge pages, so that the tail does not commit one. It is only advice.
            let whole = (stagger + len) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
            let _ = mapping.advise_range(Advice::HugePage, start - base, whole);
        }
        Some(HostBlock { address: start + stagger, len, owner: Owner::Mapping(mapping) })
    }

    /// Uses the application's memory in place.
    pub(crate) fn borrowed(pointer: HostPointer, len: u64) -> HostBlock {
        HostBlock { address: pointer.0, len: len as usize, owner: Owner::Application }
    }

    pub fn address(&self) -> u64 {
        self.address as u64
    }

    pub fn size(&self) -> u64 {
        self.len as u64
    }

    /// Whether no other allocation shares a page with it.
    pub fn has_own_pages(&self) -> bool {
        matches!(self.owner, Owner::Mapping(_))
    }

    /// The content. The borrow vouches that no kernel is using the block.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: The block is live and initialised, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut u8, self.len) }
    }

    /// Copies `len` bytes from `source_offset` bytes past `source` to `offset`.
    pub(crate) fn copy_from(
        &mut self,
        offset: u64,
        source: HostPointer,
        source_offset: u64,
        len: u64,
    ) {
        let target = &mut self.bytes_mut()[offset as usize..][..len as usize];
        let source = (source.address() + source_offset) as *const u8;
        // SAFETY: A host pointer is valid for what its call reads, and the block is not yet known
        // to the application.
        unsafe { target.as_mut_ptr().copy_from_nonoverlapping(source, target.len()) };
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        match std::mem::replace(&mut self.owner, Owner::Application) {
            // SAFETY: The block was allocated with this layout.
            Owner::Heap(layout) => unsafe { System.dealloc(self.address as *mut u8, layout) },
            Owner::Mapping(mapping) if mapping.len() <= SPARE_BYTES => {
                let mut spares = SPARE_MAPPINGS.get().lock();
                spares.push(mapping);
                while spares.len() > SPARE_COUNT
                    || spares.iter().map(MmapRaw::len).sum::<usize>() > SPARE_BYTES
                {
                    spares.remove(0);
                }
            }
            Owner::Mapping(_) | Owner::Application => {}
        }
    }
}

/// Constant bytes, aligned for any OpenCL type.
pub struct AlignedBytes {
    lines: Vec<Line>,
    len: usize,
}

#[repr(C, align(128))]
struct Line([u8; BUFFER_ALIGNMENT as usize]);

impl AlignedBytes {
    pub fn new(bytes: &[u8]) -> AlignedBytes {
        let lines = bytes.chunks(size_of::<Line>()).map(|chunk| {
            let mut line = Line([0; _]);
            line.0[..chunk.len()].copy_from_slice(chunk);
            line
        });
        AlignedBytes { lines: lines.collect(), len: bytes.len() }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: Lines have no padding, and hold at least `len` bytes.
        unsafe { std::slice::from_raw_parts(self.lines.as_ptr().cast(), self.len) }
    }
}
