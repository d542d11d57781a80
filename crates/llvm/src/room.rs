//! Looks for free memory before the steps in which running out cannot be survived.
//!
//! LLVM's initialisers run under the loader's lock, which a jump would leave held. And the loader
//! aborts if it cannot allocate a thread's variables.

use crate::Error;
use memmap2::MmapOptions;

/// Several times the data of LLVM and the libraries that it needs, and the size of their code.
const LOADING_DATA_BYTES: usize = 64 << 20;
const LOADING_CODE_BYTES: usize = 256 << 20;

/// What the smallest kernel takes.
const COMPILING_BYTES: usize = 4 << 20;

pub fn check_for_loading() -> Result<(), Error> {
    // Inaccessible pages count as address space, but not as data.
    let access = libc::PROT_NONE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: The mapping is new, and is gone again before anything uses it.
    unsafe {
        let code = libc::mmap(std::ptr::null_mut(), LOADING_CODE_BYTES, access, kind, -1, 0);
        if code == libc::MAP_FAILED {
            return Err(Error::NoRoom);
        }
        let outcome = check(LOADING_DATA_BYTES);
        libc::munmap(code, LOADING_CODE_BYTES);
        outcome
    }
}

pub fn check_for_compiling() -> Result<(), Error> {
    check(COMPILING_BYTES)
}

fn check(bytes: usize) -> Result<(), Error> {
    MmapOptions::new().len(bytes).map_anon().map(drop).map_err(|_| Error::NoRoom)
}
