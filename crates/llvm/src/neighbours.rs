//! Loads LLVM so that it and the rest of the process leave each other alone.
//!
//! The bundled LLVM is linked for that: it binds within itself, has no destructors, and reports a fatal
//! error to a hook. The rest of this page is about any other.
//!
//! PoCL puts its LLVM and Clang into the global scope. Their instances of LLVM's templates carry
//! no symbol version, so another LLVM that is loaded as usual binds to them, and crashes. Ours
//! therefore binds deeply, behind a [`shim`] that gives it back what a process must have only one of.
//!
//! The shim also keeps LLVM's static objects from being destroyed at exit, which can come from any
//! thread while one of ours is making or using them. And it lets a [`fatal`] error be survived.

use crate::{fatal, search, shim};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};
use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

/// The allocators of C and C++, which a process may replace, and variables that it may move.
const SHARED: &[&CStr] = &[
    c"malloc",
    c"calloc",
    c"realloc",
    c"reallocarray",
    c"free",
    c"aligned_alloc",
    c"memalign",
    c"posix_memalign",
    c"valloc",
    c"malloc_usable_size",
    c"_Znwm",
    c"_ZnwmRKSt9nothrow_t",
    c"_ZnwmSt11align_val_t",
    c"_ZnwmSt11align_val_tRKSt9nothrow_t",
    c"_Znam",
    c"_ZnamRKSt9nothrow_t",
    c"_ZnamSt11align_val_t",
    c"_ZnamSt11align_val_tRKSt9nothrow_t",
    c"_ZdlPv",
    c"_ZdlPvm",
    c"_ZdlPvRKSt9nothrow_t",
    c"_ZdlPvSt11align_val_t",
    c"_ZdlPvmSt11align_val_t",
    c"_ZdlPvSt11align_val_tRKSt9nothrow_t",
    c"_ZdaPv",
    c"_ZdaPvm",
    c"_ZdaPvRKSt9nothrow_t",
    c"_ZdaPvSt11align_val_t",
    c"_ZdaPvmSt11align_val_t",
    c"_ZdaPvSt11align_val_tRKSt9nothrow_t",
    c"environ",
    c"__environ",
    c"stdin",
    c"stdout",
    c"stderr",
    c"__libc_single_threaded",
    c"_ZSt3cin",
    c"_ZSt4cout",
    c"_ZSt4cerr",
    c"_ZSt4clog",
];

thread_local!(static IS_OUR_CALL: Cell<bool> = const { Cell::new(false) });

/// Whether a destructor has been dropped for us, and whether one has been registered for the host.
static HAS_DROPPED: AtomicBool = AtomicBool::new(false);
static HAS_REGISTERED: AtomicBool = AtomicBool::new(false);

/// Loads `wanted`, or the process's own LLVM if the two cannot be kept apart, and says which.
/// It is called within [`as_ours`].
///
/// # Safety
/// `wanted` is an LLVM, whose initialisers only set up its own state.
pub unsafe fn load(wanted: &Path) -> (PathBuf, Result<Library, libloading::Error>) {
    // SAFETY: By this function's contract.
    let open = |path: &Path, binding| unsafe {
        Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL | binding)
    };
    HAS_DROPPED.store(search::is_bundled(wanted), Ordering::Relaxed);
    if search::is_bundled(wanted) {
        let hook = |library: Library| {
            // SAFETY: This is the function's type in `packaging/llvm.c`.
            unsafe {
                library.get::<unsafe extern "C" fn(extern "C" fn())>("cruller_on_failure")?(
                    fatal::leave,
                )
            };
            Ok(library)
        };
        return (wanted.to_owned(), open(wanted, 0).and_then(hook));
    }
    // A sanitiser ends a process that binds deeply.
    if address(c"__sanitizer_set_report_path").is_none() {
        let shared = SHARED.iter().filter_map(|&name| Some((name, address(name)? as usize)));
        let symbols: Vec<_> = shared
            .chain([(c"__cxa_atexit", at_exit as *const () as usize)])
            .chain(fatal::replacements())
            .collect();
        match shim::create(wanted, &symbols) {
            Ok((file, path)) => {
                if let Ok(library) = open(&path, libc::RTLD_DEEPBIND) {
                    // The loader knows the shim by its descriptor's number, which must not be reused.
                    std::mem::forget(file);
                    return (wanted.to_owned(), Ok(library));
                }
            }
            Err(error) => tracing::debug!("cannot keep LLVM apart: {error}"),
        }
    }
    let path = provider(c"LLVMContextCreate").unwrap_or_else(|| wanted.to_owned());
    let library = open(&path, 0);
    (path, library)
}

/// Runs calls of LLVM, whose new static objects then last for ever.
pub fn as_ours<T>(calls: impl FnOnce() -> T) -> T {
    let before = IS_OUR_CALL.replace(true);
    let outcome = calls();
    IS_OUR_CALL.set(before);
    outcome
}

/// Whether `exit` leaves LLVM whole, so that it need not wait for a compilation. It does unless
/// the process uses the same library, or there is no shim.
pub fn outlasts_exit() -> bool {
    HAS_DROPPED.load(Ordering::Relaxed) && !HAS_REGISTERED.load(Ordering::Relaxed)
}

/// LLVM's `__cxa_atexit`. The host may come to use the same libraries, and then gets the real one.
unsafe extern "C" fn at_exit(
    destructor: *mut c_void,
    object: *mut c_void,
    library: *mut c_void,
) -> c_int {
    unsafe extern "C" {
        fn __cxa_atexit(
            destructor: *mut c_void,
            object: *mut c_void,
            library: *mut c_void,
        ) -> c_int;
    }
    if IS_OUR_CALL.get() {
        HAS_DROPPED.store(true, Ordering::Relaxed);
        return 0;
    }
    HAS_REGISTERED.store(true, Ordering::Relaxed);
    // SAFETY: The caller meant these arguments for that function.
    unsafe { __cxa_atexit(destructor, object, library) }
}

/// What `symbol` means in the global scope.
fn address(symbol: &CStr) -> Option<*mut c_void> {
    // SAFETY: The name is a C string.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) })
        .filter(|found| !found.is_null())
}

/// The file that defines `symbol` in the global scope, if any does.
fn provider(symbol: &CStr) -> Option<PathBuf> {
    Some(file_at(address(symbol)?)?.1)
}

/// The library or program that this code is part of.
pub fn own_file() -> Option<PathBuf> {
    let (base, name) = file_at(own_file as *const c_void)?;
    // SAFETY: The call has no preconditions.
    let program = file_at(unsafe { libc::getauxval(libc::AT_PHDR) } as *const c_void);
    // The loader knows a program only by its first argument.
    let is_program = program.is_some_and(|program| program.0 == base);
    if is_program { std::env::current_exe().ok() } else { name.canonicalize().ok() }
}

/// The base and the name of the loaded file that has this address.
fn file_at(address: *const c_void) -> Option<(*mut c_void, PathBuf)> {
    let mut place = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: If `dladdr` succeeds it has filled `place`, whose name is a C string that lasts while
    // the file is loaded.
    unsafe {
        let place =
            (libc::dladdr(address, place.as_mut_ptr()) != 0).then(|| place.assume_init())?;
        let name = OsStr::from_bytes(CStr::from_ptr(place.dli_fname).to_bytes());
        Some((place.dli_fbase, name.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_is_traced_to_its_file() {
        assert!(provider(c"qsort").is_some_and(|path| path.ends_with("libc.so.6")));
        assert_eq!(provider(c"LLVMContextCreate"), None);
    }
}
