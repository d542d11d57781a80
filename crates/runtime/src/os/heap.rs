//! The allocator, which keeps a lack of memory from ending the process.
//!
//! Rust aborts when an allocation fails, and an allocator may not unwind. So where `malloc` has
//! nothing, one of two things happens:
//!
//! - A compiler, whose needs have no bound, is abandoned (`abandon.rs`).
//! - Other code needs little at a time, and is served from a reserve (`reserve.rs`). The call in
//!   hand and the commands in flight can then end, while [`check_room`] refuses to take on more.

use super::{abandon, reserve};
use crate::{Result, ensure};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Memory is no longer short once `malloc` has this much.
const PLENTY: Layout = Layout::new::<[u8; 64 << 10]>();

/// Whether `malloc` has failed since it last had plenty.
static IS_SHORT: AtomicBool = AtomicBool::new(false);

/// Fails while memory is short. A call that makes something for the application to keep begins with it.
#[inline]
pub fn check_room() -> Result<()> {
    if IS_SHORT.load(Relaxed) {
        check_reserve()?;
        probe()?;
        IS_SHORT.store(false, Relaxed);
    }
    Ok(())
}

/// Fails if the reserve is running out too. Work that was accepted earlier begins with it.
#[inline]
pub fn check_reserve() -> Result<()> {
    ensure!(!reserve::is_low(), OutOfHostMemory, "the process is out of memory");
    Ok(())
}

/// Fails unless `malloc` has plenty. It goes before what the C library would abort over.
pub fn probe() -> Result<()> {
    // SAFETY: The layout's size is not zero.
    let block = std::hint::black_box(unsafe { System.alloc(PLENTY) });
    ensure!(!block.is_null(), OutOfHostMemory, "the process is out of memory");
    // SAFETY: The block was just allocated.
    unsafe { System.dealloc(block, PLENTY) };
    Ok(())
}

/// The process's `malloc`, and the ways out when that fails.
pub struct Allocator;

#[cold]
fn rescue(layout: Layout) -> *mut u8 {
    abandon::leave_compiler();
    IS_SHORT.store(true, Relaxed);
    reserve::allocate(layout)
}

// SAFETY: Each block is from `System` or the reserve, and goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: By the trait's contract.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { rescue(layout) } else { abandon::note(block, layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: By the trait's contract.
        let block = unsafe { System.alloc_zeroed(layout) };
        if !block.is_null() {
            return abandon::note(block, layout);
        }
        let block = rescue(layout);
        if !block.is_null() {
            // SAFETY: The block has this size.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: By the trait's contract.
        unsafe {
            if reserve::contains(block) {
                return reserve::free(block, layout);
            }
            abandon::forget(block, layout);
            System.dealloc(block, layout);
        }
    }

    #[inline]
    unsafe fn realloc(&self, old: *mut u8, old_layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: By the trait's contract. If `System` fails, it leaves the old block as it was.
        unsafe {
            let layout = Layout::from_size_align_unchecked(size, old_layout.align());
            if !reserve::contains(old) {
                let block = System.realloc(old, old_layout, size);
                if !block.is_null() {
                    abandon::forget(old, old_layout);
                    return abandon::note(block, layout);
                }
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.copy_from_nonoverlapping(old, size.min(old_layout.size()));
                self.dealloc(old, old_layout);
            }
            block
        }
    }
}
