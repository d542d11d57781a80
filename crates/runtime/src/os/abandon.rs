//! Leaves a compiler that has run out of memory, by a long jump from the allocator.
//!
//! No destructor runs. The large blocks that the compiler allocated, which are nearly all of its
//! memory, are on record and are freed. The small ones are leaked.

use sjlj2::JumpPoint;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

/// Blocks of this size and more are recorded, up to this many.
const LARGE_BYTES: usize = 16 << 10;
const MOST_BLOCKS: usize = 512;

struct Compilation {
    way_out: *mut (),
    /// It never grows, so recording a block allocates nothing.
    large_blocks: Vec<(*mut u8, Layout)>,
}

thread_local!(static CURRENT: Cell<*mut Compilation> = const { Cell::new(null_mut()) });

/// Runs `compiler`, and gives nothing if memory ran out.
///
/// # Safety
/// `compiler` does not unwind, and what it allocates can be reached only from its own frames and
/// its result.
pub unsafe fn attempt<T>(compiler: impl FnOnce() -> T) -> Option<T> {
    // Within another attempt, it is the outer one that gives up.
    if !CURRENT.get().is_null() {
        return Some(compiler());
    }
    let mut compilation =
        Compilation { way_out: null_mut(), large_blocks: Vec::with_capacity(MOST_BLOCKS) };
    let own = &raw mut compilation;
    let compiler = ManuallyDrop::new(compiler);
    let outcome = sjlj2::catch_long_jump(|way_out| {
        // SAFETY: The variable outlives this call.
        unsafe { (*own).way_out = way_out.as_raw() };
        CURRENT.set(own);
        ManuallyDrop::into_inner(compiler)()
    });
    CURRENT.set(null_mut());
    if outcome.is_break() {
        for (block, layout) in compilation.large_blocks {
            // SAFETY: The block is live and from `System`, and its owner's frame is gone.
            unsafe { System.dealloc(block, layout) };
        }
    }
    outcome.continue_value()
}

/// Returns unless this thread is in [`attempt`].
pub fn leave_compiler() {
    let compilation = CURRENT.get();
    // A panic is on its way out already, and jumping would leave it on record for ever.
    if !compilation.is_null() && !std::thread::panicking() {
        // SAFETY: `attempt` is running on this thread, and nothing outlives the frames since then.
        unsafe { JumpPoint::from_raw((*compilation).way_out).long_jump(0) }
    }
}

#[inline]
fn if_recorded(layout: Layout, change: impl FnOnce(&mut Vec<(*mut u8, Layout)>)) {
    if layout.size() < LARGE_BYTES {
        return;
    }
    // SAFETY: The pointer is null or to a running `attempt`'s variable, and `change` does not allocate.
    if let Some(compilation) = unsafe { CURRENT.get().as_mut() } {
        change(&mut compilation.large_blocks);
    }
}

/// Notes a new block from `System`, and gives it back.
#[inline]
pub fn note(block: *mut u8, layout: Layout) -> *mut u8 {
    if_recorded(layout, |blocks| {
        if blocks.len() < MOST_BLOCKS {
            blocks.push((block, layout));
        }
    });
    block
}

/// Notes that a block is gone.
#[inline]
pub fn forget(block: *mut u8, layout: Layout) {
    if_recorded(layout, |blocks| {
        if let Some(index) = blocks.iter().rposition(|&(other, _)| other == block) {
            blocks.swap_remove(index);
        }
    });
}
