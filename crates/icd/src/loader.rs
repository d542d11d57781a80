//! Tells the ICD loader's own questions from those that it passes on for an application.
//!
//! While it starts, ocl-icd counts each platform's GPUs, then its CPUs, and lists the platform with
//! the most first. With a card and the CPU, Cruller would pass the card's own driver, and every
//! program that takes the first platform would change drivers. So these counts leave the cards out,
//! which also spares a program for the CPU the loading of CUDA.
//!
//! Nothing in the call marks it. But the loader's function that asked for our platform is then still
//! running, and it never is when an application calls.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;

/// More frames than lie between that function and our look at the stack.
const FRAMES: usize = 24;

/// The address of the loader's start-up function, if a loader listed us.
static START_UP: OnceLock<usize> = OnceLock::new();

// The unwinder that Rust's standard library links.
#[allow(improper_ctypes, reason = "it only hands the vector back to us")]
unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, &mut Vec<usize>) -> c_int,
        functions: &mut Vec<usize>,
    ) -> c_int;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
}

/// Notes who is asking for our platform.
pub fn note_listing() {
    let own = place_of(note_listing as *const () as usize).map(|place| place.dli_fbase);
    let mut places = callers().into_iter().filter_map(|start| Some((start, place_of(start)?)));
    let Some((start, place)) = places.find(|(_, place)| Some(place.dli_fbase) != own) else {
        return;
    };
    // SAFETY: `dladdr` gives the name of a file that is loaded, since it is on the stack.
    let path = unsafe { CStr::from_ptr(place.dli_fname) }.to_bytes();
    let file = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    // A function that the loader exports could be on the stack for an application too.
    if file.starts_with(b"libOpenCL") && place.dli_sname.is_null() {
        START_UP.get_or_init(|| start);
    }
}

/// Whether the present call is one that the loader makes for itself, as it starts.
pub fn is_starting() -> bool {
    START_UP.get().is_some_and(|start| callers().contains(start))
}

/// The addresses of the innermost functions on this thread's stack.
fn callers() -> Vec<usize> {
    extern "C" fn visit(frame: *mut c_void, functions: &mut Vec<usize>) -> c_int {
        // SAFETY: The unwinder has just given this frame.
        functions.push(unsafe { _Unwind_GetRegionStart(frame) });
        c_int::from(functions.len() == FRAMES)
    }
    let mut functions = Vec::with_capacity(FRAMES);
    // SAFETY: The unwinder only reads the stack, and passes `functions` on to `visit`.
    unsafe { _Unwind_Backtrace(visit, &mut functions) };
    functions
}

fn place_of(address: usize) -> Option<libc::Dl_info> {
    let mut place = std::mem::MaybeUninit::uninit();
    // SAFETY: `dladdr` takes any address, and fills `place` unless it returns 0.
    unsafe { (libc::dladdr(address as _, place.as_mut_ptr()) != 0).then(|| place.assume_init()) }
}
