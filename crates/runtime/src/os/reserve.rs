//! Memory for when `malloc` has none. Its pages stay untouched until then.
//!
//! It is a heap of its own, since memory that was merely given back could be taken by the host.

use linked_list_allocator::Heap;
use std::alloc::Layout;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};

const BYTES: usize = 8 << 20;

/// A larger block would leave too little for the rest.
const LARGEST_BLOCK_BYTES: usize = BYTES / 4;

static mut MEMORY: [u8; BYTES] = [0; BYTES];
static mut HEAP: Heap = Heap::empty();

/// It guards `HEAP`. A `Mutex` could not be taken before a fork and released after it.
static IS_LOCKED: AtomicBool = AtomicBool::new(false);
static IS_LOW: AtomicBool = AtomicBool::new(false);

pub fn lock() {
    while IS_LOCKED.swap(true, Ordering::Acquire) {
        std::thread::yield_now();
    }
}

/// # Safety
/// This thread has called [`lock`].
pub unsafe fn unlock() {
    IS_LOCKED.store(false, Ordering::Release);
}

fn with_heap<T>(change: impl FnOnce(&mut Heap) -> T) -> T {
    lock();
    // SAFETY: The lock is held, and nothing but the heap hands out the memory.
    unsafe {
        let heap = (&raw mut HEAP).as_mut_unchecked();
        if heap.size() == 0 {
            heap.init((&raw mut MEMORY).cast(), BYTES);
        }
        let outcome = change(heap);
        IS_LOW.store(heap.used() > BYTES / 2, Ordering::Relaxed);
        unlock();
        outcome
    }
}

/// Whether over half of it is in use.
#[inline]
pub fn is_low() -> bool {
    IS_LOW.load(Ordering::Relaxed)
}

#[inline]
pub fn contains(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const MEMORY).addr()) < BYTES
}

/// A block, or null.
pub fn allocate(layout: Layout) -> *mut u8 {
    if layout.size() > LARGEST_BLOCK_BYTES {
        return null_mut();
    }
    with_heap(|heap| heap.allocate_first_fit(layout).map_or(null_mut(), NonNull::as_ptr))
}

/// # Safety
/// [`allocate`] gave `block` for `layout`.
#[cold]
pub unsafe fn free(block: *mut u8, layout: Layout) {
    // SAFETY: By this function's contract.
    with_heap(|heap| unsafe { heap.deallocate(NonNull::new_unchecked(block), layout) });
}
