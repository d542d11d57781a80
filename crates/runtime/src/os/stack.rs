//! Running on stacks of our own and in the default floating-point mode.
//!
//! The caller's stack may be tiny.

use super::{abandon, with_default_floats};
use crate::{Error, Result, error};
use corosensei::stack::{Stack, StackPointer};
use memmap2::{MmapOptions, MmapRaw};
use rustix::mm::{MprotectFlags, mprotect};
use std::panic::UnwindSafe;

/// The inaccessible bytes below a stack; a multiple of any page size, and twice the step in which
/// both code generators probe a large frame.
const GUARD_BYTES: usize = 64 << 10;

/// The stack of the compilers that follow the front end.
const BACK_END_STACK_BYTES: usize = 64 << 20;

/// One lazily committed mapping of `[head][guard][stack]`.
pub struct OwnStack {
    mapping: MmapRaw,
    head_bytes: usize,
}

impl OwnStack {
    pub fn new(head_bytes: usize, stack_bytes: usize) -> Result<OwnStack> {
        let [head_bytes, stack_bytes] =
            [head_bytes, stack_bytes].map(|n| n.next_multiple_of(GUARD_BYTES));
        let length = head_bytes + GUARD_BYTES + stack_bytes;
        let failure =
            |cause| error!(OutOfHostMemory, "cannot map {length} bytes of stack: {cause}");
        let mapping = MmapOptions::new().len(length).stack().no_reserve_swap().map_anon();
        let mapping = MmapRaw::from(mapping.map_err(failure)?);
        let guard = mapping.as_mut_ptr().wrapping_add(head_bytes);
        // SAFETY: The guard lies within the mapping, which nothing uses yet.
        unsafe { mprotect(guard.cast(), GUARD_BYTES, MprotectFlags::empty()) }
            .map_err(|cause| failure(cause.into()))?;
        Ok(OwnStack { mapping, head_bytes })
    }

    /// The start of the mapping.
    pub fn head(&self) -> *mut u8 {
        self.mapping.as_mut_ptr()
    }

    /// The end of the mapping, where the stack begins.
    pub fn end(&self) -> *mut u8 {
        self.head().wrapping_add(self.mapping.len())
    }

    pub fn head_bytes(&self) -> usize {
        self.head_bytes
    }

    pub fn stack_bytes(&self) -> usize {
        self.mapping.len() - self.head_bytes - GUARD_BYTES
    }

    /// Runs `body` on this stack, in the default floating-point mode.
    pub fn run<T>(&mut self, body: impl FnOnce() -> T) -> T {
        with_default_floats(|| corosensei::on_stack(self, body))
    }
}

// SAFETY: Both ends are page-aligned and within a live mapping, with a guard at the low end.
unsafe impl Stack for OwnStack {
    fn base(&self) -> StackPointer {
        self.limit().saturating_add(GUARD_BYTES + self.stack_bytes())
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.head() as usize + self.head_bytes).expect("a mapping is not at null")
    }
}

/// Runs a compiler with all the stack that it may need. A panic or a lack of memory becomes an error.
///
/// `body` may be left at any allocation, so it takes no lock and initialises no static.
pub fn on_compiler_stack<T>(body: impl FnOnce() -> Result<T> + UnwindSafe) -> Result<T> {
    let bytes = BACK_END_STACK_BYTES.max(cruller_clc::STACK_BYTES);
    // SAFETY: Panics are caught. `body` is unwind-safe, and so can change nothing that it borrows,
    // and the compilers keep no state in statics.
    let outcome =
        OwnStack::new(0, bytes)?.run(|| unsafe { abandon::attempt(|| Error::catch(body)) });
    outcome.unwrap_or_else(|| Err(error!(OutOfHostMemory, "the compiler ran out of memory")))
}
