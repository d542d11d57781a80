//! Keeps LLVM from ending the process.
//!
//! LLVM meets code that it cannot select, or a lack of memory, with a message and a call of `abort`
//! or `exit`. It is given ours, which jump back out of the call that failed.

use sjlj2::JumpPoint;
use std::cell::Cell;
use std::ffi::{CStr, c_int};

thread_local!(static WAY_OUT: Cell<Option<*mut ()>> = const { Cell::new(None) });

/// What LLVM should find under these names.
pub fn replacements() -> [(&'static CStr, usize); 2] {
    [(c"abort", abort as *const () as usize), (c"exit", exit as *const () as usize)]
}

/// Nothing if LLVM gave up. The objects that it was working on must then never be touched again.
///
/// # Safety
/// `call` only calls one of LLVM's functions, and owns nothing that needs dropping.
pub unsafe fn survive<T>(call: impl FnOnce() -> T) -> Option<T> {
    let outcome = sjlj2::catch_long_jump(|way_out| {
        WAY_OUT.set(Some(way_out.as_raw()));
        call()
    });
    WAY_OUT.set(None);
    outcome.continue_value()
}

/// Returns if the failure is not in a call of ours.
fn leave() {
    if let Some(way_out) = WAY_OUT.take() {
        // SAFETY: `survive` is running on this thread. The frames since then are LLVM's, which is
        // built without unwinding, and what they own is leaked.
        unsafe { JumpPoint::from_raw(way_out).long_jump(0) }
    }
}

extern "C" fn abort() -> ! {
    leave();
    std::process::abort()
}

extern "C" fn exit(status: c_int) -> ! {
    leave();
    std::process::exit(status)
}
