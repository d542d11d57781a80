//! A libLLVM that is loaded at run time.
//!
//! The library has local symbol scope and is never unloaded. Each compilation has a context of
//! its own, and none of LLVM's global options is touched, since the host may use it too.

mod api;
mod objects;

use crate::search::Wanted;
use crate::{Error, fatal, neighbours, room, search};
use api::{Api, Handle};
use libloading::os::unix::Library;
use objects::{Context, Diagnostics, TargetMachine};
use std::ffi::c_uint;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// What to make of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Assembly = 0,
    Object = 1,
}

/// What to compile for, and how.
pub(crate) struct Job<'a> {
    pub triple: &'a str,
    pub cpu: &'a str,
    pub features: &'a str,
    pub passes: &'a str,
    /// Whether a default pipeline may unroll loops.
    pub unroll: bool,
    pub output: Output,
}

/// A loaded libLLVM.
#[derive(Debug)]
pub struct Llvm {
    api: Api,
    path: PathBuf,
    /// The major, minor and patch numbers. The last two are 0 if it does not tell them.
    release: [u32; 3],
    makes_ptx: bool,
    /// The C++ library's `__cxa_get_globals`.
    exception_state: Option<unsafe extern "C" fn() -> Handle>,
    is_lost: AtomicBool,
}

impl Llvm {
    /// The library that `CRULLER_LLVM` names, or the best that is installed. The first call
    /// loads it.
    pub fn get() -> Result<&'static Llvm, Error> {
        static LOADED: OnceLock<Result<Llvm, Error>> = OnceLock::new();
        let load = || match Wanted::get() {
            Wanted::Nothing => Err(Error::Off),
            Wanted::File(path) => Llvm::open(path),
            Wanted::Best => {
                let mut loaded = search::candidates().filter_map(|path| {
                    Llvm::open(&path).inspect_err(|error| tracing::debug!("{error}")).ok()
                });
                let first = loaded.next().ok_or(Error::Missing)?;
                let better = (!first.makes_ptx).then(|| loaded.find(|llvm| llvm.makes_ptx));
                Ok(better.flatten().unwrap_or(first))
            }
        };
        if LOADED.get().is_none() {
            room::check_for_loading()?;
        }
        LOADED.get_or_init(|| neighbours::as_ours(load)).as_ref().map_err(Error::clone)
    }

    /// Whether [`Llvm::get`] has a library to try. It loads none.
    pub fn is_installed() -> bool {
        match Wanted::get() {
            Wanted::Nothing => false,
            Wanted::File(_) => true,
            Wanted::Best => search::candidates().next().is_some(),
        }
    }

    /// Settles where LLVM is looked for. The path that loaded Cruller may be relative, so this must
    /// come before the host can change its folder.
    pub fn locate() {
        Wanted::get();
    }

    /// Whether the user wants no LLVM.
    pub fn is_turned_off() -> bool {
        matches!(Wanted::get(), Wanted::Nothing)
    }

    fn open(wanted: &Path) -> Result<Llvm, Error> {
        let begun = std::time::Instant::now();
        // SAFETY: The user or the file's name says that it is an LLVM.
        let (ref path, library) = unsafe { neighbours::load(wanted) };
        let unusable = |cause: String| Error::Unusable { path: path.display().to_string(), cause };
        let explain = |error: libloading::Error| {
            unusable(
                std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string),
            )
        };
        let library = &*Box::leak(Box::new(library.map_err(explain)?));
        let api = Api::bind(library).map_err(explain)?;
        let named = || search::version(&path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let release = reported_release(library).or_else(|| Some([named()?, 0, 0]));
        let release = release
            .filter(|release| release[0] >= search::OLDEST)
            .ok_or_else(|| unusable(format!("it is older than version {}", search::OLDEST)))?;
        initialise_target(library, "X86");
        initialise_target(library, "AArch64");
        let makes_ptx = initialise_target(library, "NVPTX");
        tracing::info!("loaded {} in {:.1?}", path.display(), begun.elapsed());
        // SAFETY: This is the function's type in the C++ ABI.
        let exception_state = unsafe { library.get("__cxa_get_globals").ok().map(|found| *found) };
        Ok(Llvm {
            api,
            path: path.to_owned(),
            release,
            makes_ptx,
            exception_state,
            is_lost: false.into(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it came with Cruller.
    pub fn is_bundled(&self) -> bool {
        search::is_bundled(&self.path)
    }

    /// The major, minor and patch numbers.
    pub fn release(&self) -> [u32; 3] {
        self.release
    }

    /// The major version.
    pub fn version(&self) -> u32 {
        self.release[0]
    }

    /// The first releases of LLVM 22 shorten a move from a vector through a mask register to `vmovmsk`, even
    /// from registers that this cannot name. No option stops that. Test: `masks_from_high_registers`.
    pub fn miscompiles_avx512(&self) -> bool {
        ([22, 0, 0]..[22, 1, 8]).contains(&self.release)
    }

    pub(crate) fn host_cpu(&self) -> Result<String, Error> {
        // SAFETY: It takes nothing and gives a message.
        self.attempt(|| Ok(unsafe { self.api.take((self.api.LLVMGetHostCPUName)()) }))
    }

    pub(crate) fn compile(&self, text: &str, job: &Job) -> Result<Vec<u8>, Error> {
        self.attempt(|| self.run(text, job))
    }

    /// Makes calls of LLVM. After one has met a fatal error, no more are made.
    fn attempt<T>(&self, calls: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        if self.is_lost.load(Ordering::Relaxed) {
            return Err(Error::Lost);
        }
        room::check_for_compiling()?;
        // A thread's first `throw` would allocate this, and the loader aborts if it cannot.
        // SAFETY: It takes nothing.
        self.exception_state.map(|get| unsafe { get() });
        // SAFETY: The calls go through `Api`, and own only memory and LLVM's objects.
        neighbours::as_ours(|| unsafe { fatal::survive(calls) }).unwrap_or_else(|| {
            self.is_lost.store(true, Ordering::Relaxed);
            Err(Error::Lost)
        })
    }

    fn run(&self, text: &str, job: &Job) -> Result<Vec<u8>, Error> {
        let machine = TargetMachine::new(&self.api, job.triple, job.cpu, job.features)?;
        let diagnostics = Diagnostics::new(&self.api);
        let context = Context::new(&diagnostics);
        let mut module = context.parse(text)?;
        module.lay_out_for(&machine);
        module.optimise(&machine, job.passes, job.unroll)?;
        module.emit(&machine, job.output)
    }
}

/// LLVM tells this from version 16 on.
fn reported_release(library: &Library) -> Option<[u32; 3]> {
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: This is the function's type, and it writes through the pointers given.
    unsafe {
        library.get::<GetVersion>("LLVMGetVersion").ok()?(&mut major, &mut minor, &mut patch)
    };
    Some([major, minor, patch])
}

/// Says whether the library has that target.
fn initialise_target(library: &Library, target: &str) -> bool {
    ["TargetInfo", "Target", "TargetMC", "AsmPrinter"].into_iter().all(|part| {
        let name = format!("LLVMInitialize{target}{part}");
        // SAFETY: These take nothing, and may be called more than once.
        unsafe { library.get::<unsafe extern "C" fn()>(name).map(|call| call()).is_ok() }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fatal_error_is_an_error_after_which_llvm_is_not_called_again() {
        let Some(llvm) = cruller_skip::loaded("LLVM", Llvm::get()) else { return };
        // The other tests keep theirs.
        let llvm = Llvm::open(llvm.path()).unwrap();
        let job = Job {
            triple: "x86_64-unknown-linux-gnu",
            cpu: "x86-64",
            features: "",
            passes: "default<O1>",
            unroll: false,
            output: Output::Assembly,
        };
        let calling = |name: &str| {
            format!(
                "declare i32 @{name}()\ndefine i32 @f() {{\n%x = call i32 @{name}()\nret i32 %x\n}}"
            )
        };
        let assembly = llvm.compile(&calling("plain"), &job).unwrap();
        assert!(String::from_utf8_lossy(&assembly).contains("plain"));
        for name in ["llvm.nvvm.read.ptx.sreg.tid.x", "plain"] {
            assert!(matches!(llvm.compile(&calling(name), &job), Err(Error::Lost)));
        }
    }
}
