//! Keeps LLVM from ending the process.
//!
//! LLVM meets code that it cannot select, or a lack of memory, with a message and a call of `abort`
//! or `exit`. It is given ours, which jump back out of the call that failed. Its `operator new`
//! throws instead, and that ends in the same jump.

use sjlj2::JumpPoint;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};

thread_local!(static WAY_OUT: Cell<Option<*mut ()>> = const { Cell::new(None) });

/// What LLVM should find under these names.
pub fn replacements() -> [(&'static CStr, usize); 2] {
    [(c"abort", abort as *const () as usize), (c"exit", exit as *const () as usize)]
}

/// Nothing if LLVM gave up. It may have held a lock or been changing its global state, so it must
/// then never be called again.
///
/// # Safety
/// `calls` does not panic, calls LLVM as `C-unwind`, and owns nothing that may not be leaked.
pub unsafe fn survive<T>(calls: impl FnOnce() -> T) -> Option<T> {
    extern "C-unwind" fn enter(body: *mut c_void) {
        // SAFETY: This is the type of the variable that is passed below.
        unsafe { (*body.cast::<&mut dyn FnMut()>())() }
    }
    let mut calls = Some(calls);
    let mut outcome = None;
    let mut body: &mut dyn FnMut() = &mut || outcome = calls.take().map(|calls| calls());
    let _ = sjlj2::catch_long_jump(|way_out| {
        WAY_OUT.set(Some(way_out.as_raw()));
        // SAFETY: `enter` expects this argument, and the way out is set.
        unsafe { leave_on_exception((&raw mut body).cast(), enter) }
    });
    WAY_OUT.set(None);
    outcome
}

/// Calls `function` with `argument`, and leaves as `abort` does if a C++ exception comes out of it.
///
/// Rust cannot catch one. But before anything is unwound, the thrower looks for a handler by asking
/// the personality routine of each frame, and this frame's routine never answers.
///
/// # Safety
/// `function` may be called with `argument`.
#[unsafe(naked)]
unsafe extern "C" fn leave_on_exception(
    argument: *mut c_void,
    function: extern "C-unwind" fn(*mut c_void),
) {
    // The routine's address is given as a distance of four bytes.
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, .Lcruller_personality",
        "push rax",
        ".cfi_adjust_cfa_offset 8",
        "call rsi",
        "pop rax",
        ".cfi_adjust_cfa_offset -8",
        "ret",
        ".Lcruller_personality:",
        "jmp {abort}",
        ".cfi_endproc",
        abort = sym abort,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, .Lcruller_personality",
        "str x30, [sp, #-16]!",
        ".cfi_adjust_cfa_offset 16",
        ".cfi_offset x30, -16",
        "blr x1",
        "ldr x30, [sp], #16",
        ".cfi_adjust_cfa_offset -16",
        ".cfi_restore x30",
        "ret",
        ".Lcruller_personality:",
        "b {abort}",
        ".cfi_endproc",
        abort = sym abort,
    );
}

/// Returns if the failure is not in a call of ours.
pub extern "C" fn leave() {
    if let Some(way_out) = WAY_OUT.take() {
        // SAFETY: `survive` is running on this thread. What the frames since then own is leaked.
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
