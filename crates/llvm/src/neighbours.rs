//! Keeps the LLVM that we load apart from one that the process already has.
//!
//! PoCL puts its LLVM and Clang into the global scope. Their instances of LLVM's templates carry
//! no symbol version, so another LLVM that is loaded as usual binds to them, and crashes.

use std::ffi::{CStr, OsStr, c_int};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The library to load in order to have `wanted`, and the flags to add for `dlopen`.
pub fn plan(wanted: &Path) -> (PathBuf, c_int) {
    match provider(c"LLVMContextCreate") {
        None => (wanted.to_owned(), 0),
        Some(_) if has_system_allocators() => (wanted.to_owned(), libc::RTLD_DEEPBIND),
        // Binding deeply would pass over the process's allocator, so its LLVM must serve us too.
        Some(resident) => (resident, 0),
    }
}

fn has_system_allocators() -> bool {
    let is_from = |symbol, library: &str| {
        let names_it = |name: &OsStr| name.as_bytes().starts_with(library.as_bytes());
        provider(symbol).is_none_or(|path| path.file_name().is_some_and(names_it))
    };
    // The second is C++'s `operator new`.
    is_from(c"malloc", "libc.so") && is_from(c"_Znwm", "libstdc++.so")
}

/// The file that defines `symbol` in the global scope, if any does.
fn provider(symbol: &CStr) -> Option<PathBuf> {
    let mut place = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: The name is a C string. If `dladdr` succeeds it has filled `place`, whose name is a
    // C string that lasts while the file is loaded.
    let name = unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr());
        if address.is_null() || libc::dladdr(address, place.as_mut_ptr()) == 0 {
            return None;
        }
        CStr::from_ptr(place.assume_init().dli_fname)
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ordinary_process_loads_what_is_wanted_as_usual() {
        assert!(provider(c"qsort").is_some_and(|path| path.ends_with("libc.so.6")));
        assert_eq!(plan(Path::new("libLLVM.so")), ("libLLVM.so".into(), 0));
    }
}
