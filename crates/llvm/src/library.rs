//! The part of LLVM's C API that we call.
//!
//! The library has local symbol scope and is never unloaded. Each compilation has a context of
//! its own, and none of LLVM's global options is touched, since the host may use it too.

use crate::search::Wanted;
use crate::{Error, fatal, neighbours, room, search};
use libloading::os::unix::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

type Handle = *mut c_void;
type Text = *const c_char;
type Message = *mut c_char;
type DiagnosticHandler = unsafe extern "C" fn(Handle, *mut c_void);

macro_rules! api {
    ($($name:ident($($param:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        #[derive(Debug)]
        struct Api { $($name: unsafe extern "C-unwind" fn($($param),*) $(-> $result)?,)* }

        impl Api {
            fn bind(library: &Library) -> Result<Api, libloading::Error> {
                // SAFETY: These are the functions' types in `llvm-c`, unchanged since version 15.
                unsafe { Ok(Api { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

api! {
    LLVMContextCreate() -> Handle;
    LLVMContextDispose(Handle);
    LLVMContextSetDiagnosticHandler(Handle, DiagnosticHandler, *mut c_void);
    LLVMGetDiagInfoSeverity(Handle) -> c_int;
    LLVMGetDiagInfoDescription(Handle) -> Message;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Handle;
    LLVMParseIRInContext(Handle, Handle, *mut Handle, *mut Message) -> c_int;
    LLVMVerifyModule(Handle, c_int, *mut Message) -> c_int;
    LLVMGetTargetFromTriple(Text, *mut Handle, *mut Message) -> c_int;
    LLVMCreateTargetMachine(Handle, Text, Text, Text, c_int, c_int, c_int) -> Handle;
    LLVMDisposeTargetMachine(Handle);
    LLVMCreateTargetDataLayout(Handle) -> Handle;
    LLVMSetModuleDataLayout(Handle, Handle);
    LLVMDisposeTargetData(Handle);
    LLVMCreatePassBuilderOptions() -> Handle;
    LLVMDisposePassBuilderOptions(Handle);
    LLVMPassBuilderOptionsSetSLPVectorization(Handle, c_int);
    LLVMPassBuilderOptionsSetLoopUnrolling(Handle, c_int);
    LLVMRunPasses(Handle, Text, Handle, Handle) -> Handle;
    LLVMGetErrorMessage(Handle) -> Message;
    LLVMDisposeErrorMessage(Message);
    LLVMTargetMachineEmitToMemoryBuffer(Handle, Handle, c_int, *mut Message, *mut Handle) -> c_int;
    LLVMGetBufferStart(Handle) -> Text;
    LLVMGetBufferSize(Handle) -> usize;
    LLVMDisposeMemoryBuffer(Handle);
    LLVMGetHostCPUName() -> Message;
    LLVMDisposeMessage(Message);
}

const VERIFIER_RETURNS_STATUS: c_int = 2;
const OPTIMISE_BY_DEFAULT: c_int = 2;
const POSITION_INDEPENDENT: c_int = 2;
const DEFAULT_CODE_MODEL: c_int = 0;
const SEVERITY_ERROR: c_int = 0;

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
    version: u32,
    /// The C++ library's `__cxa_get_globals`.
    exception_state: Option<unsafe extern "C" fn() -> Handle>,
    is_lost: AtomicBool,
}

/// Disposes of an object of LLVM's.
struct Owned(Handle, unsafe extern "C-unwind" fn(Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: Each handle is paired with its own kind's disposer, and is owned by no other.
        unsafe { (self.1)(self.0) }
    }
}

/// The errors that LLVM reports to a context. Without a handler it would end the process.
struct Diagnostics<'a>(&'a Llvm, Vec<String>);

unsafe extern "C" fn collect(info: Handle, diagnostics: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `compile` keeps alive for it.
    unsafe {
        let Diagnostics(llvm, errors) = &mut *diagnostics.cast::<Diagnostics>();
        if (llvm.api.LLVMGetDiagInfoSeverity)(info) == SEVERITY_ERROR {
            errors.push(llvm.take((llvm.api.LLVMGetDiagInfoDescription)(info)));
        }
    }
}

impl Llvm {
    /// The library that `CRULLER_LLVM` names, or the best that is installed. The first call
    /// loads it.
    pub fn get() -> Result<&'static Llvm, Error> {
        static LOADED: OnceLock<Result<Llvm, Error>> = OnceLock::new();
        let load = || match Wanted::get() {
            Wanted::Nothing => Err(Error::Off),
            Wanted::File(path) => Llvm::open(path),
            Wanted::Best => search::candidates()
                .find_map(|path| {
                    Llvm::open(&path).inspect_err(|error| tracing::debug!("{error}")).ok()
                })
                .ok_or(Error::Missing),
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

    /// Whether the user wants no LLVM.
    pub fn is_turned_off() -> bool {
        matches!(Wanted::get(), Wanted::Nothing)
    }

    fn open(wanted: &Path) -> Result<Llvm, Error> {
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
        // SAFETY: The function, which is new in version 16, writes through the pointers given.
        let reported = unsafe {
            library
                .get::<unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint)>(
                    "LLVMGetVersion",
                )
                .ok()
                .map(|get| {
                    let [mut major, mut minor, mut patch] = [0; 3];
                    get(&mut major, &mut minor, &mut patch);
                    major
                })
        };
        let named = || search::version(&path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let version = reported.or_else(named).filter(|&major| major >= search::OLDEST);
        let version = version
            .ok_or_else(|| unusable(format!("it is older than version {}", search::OLDEST)))?;
        for target in ["X86", "NVPTX"] {
            for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
                // SAFETY: These take nothing, and may be called more than once. A target that
                // is missing shows when it is looked up.
                unsafe {
                    if let Ok(initialise) = library
                        .get::<unsafe extern "C" fn()>(format!("LLVMInitialize{target}{part}"))
                    {
                        initialise();
                    }
                }
            }
        }
        // SAFETY: This is the function's type in the C++ ABI.
        let exception_state = unsafe { library.get("__cxa_get_globals").ok().map(|found| *found) };
        Ok(Llvm { api, path: path.to_owned(), version, exception_state, is_lost: false.into() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    pub(crate) fn host_cpu(&self) -> Result<String, Error> {
        // SAFETY: It takes nothing and gives a message.
        self.attempt(|| Ok(unsafe { self.take((self.api.LLVMGetHostCPUName)()) }))
    }

    /// # Safety
    /// `message` is null, or is a message from LLVM that has not been disposed of.
    unsafe fn take(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: By this function's contract.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.api.LLVMDisposeMessage)(message);
            text
        }
    }

    pub(crate) fn compile(&self, text: &str, job: &Job) -> Result<Vec<u8>, Error> {
        self.attempt(|| self.run(text, job))
    }

    /// Makes calls of LLVM, unless it is lost, and loses it if they meet a fatal error.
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
        let api = &self.api;
        let [triple, cpu, features, passes] = [job.triple, job.cpu, job.features, job.passes]
            .map(|text| CString::new(text).unwrap_or_default());
        let mut diagnostics = Diagnostics(self, Vec::new());
        // SAFETY: Every handle comes from the call that makes its kind and is used only after
        // that call succeeded. The parser takes over the buffer, and the context owns the module.
        let bytes = unsafe {
            let check = |step, call: &mut dyn FnMut(*mut Message) -> c_int| {
                let mut message = null_mut();
                let (status, cause) = (call(&mut message), self.take(message));
                if status == 0 { Ok(()) } else { Err(Error::Failed { step, cause }) }
            };
            let [mut target, mut module, mut output] = [null_mut(); 3];
            check("find its target", &mut |message| {
                (api.LLVMGetTargetFromTriple)(triple.as_ptr(), &mut target, message)
            })?;
            let machine = (api.LLVMCreateTargetMachine)(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                OPTIMISE_BY_DEFAULT,
                POSITION_INDEPENDENT,
                DEFAULT_CODE_MODEL,
            );
            check("describe the processor", &mut |_| machine.is_null().into())?;
            let machine = Owned(machine, api.LLVMDisposeTargetMachine);
            let context = Owned((api.LLVMContextCreate)(), api.LLVMContextDispose);
            (api.LLVMContextSetDiagnosticHandler)(
                context.0,
                collect,
                (&raw mut diagnostics).cast(),
            );
            let buffer = (api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(
                text.as_ptr().cast(),
                text.len(),
                c"kernel".as_ptr(),
            );
            check("parse", &mut |message| {
                (api.LLVMParseIRInContext)(context.0, buffer, &mut module, message)
            })?;
            check("verify", &mut |message| {
                (api.LLVMVerifyModule)(module, VERIFIER_RETURNS_STATUS, message)
            })?;
            let layout =
                Owned((api.LLVMCreateTargetDataLayout)(machine.0), api.LLVMDisposeTargetData);
            (api.LLVMSetModuleDataLayout)(module, layout.0);
            let options =
                Owned((api.LLVMCreatePassBuilderOptions)(), api.LLVMDisposePassBuilderOptions);
            (api.LLVMPassBuilderOptionsSetSLPVectorization)(options.0, 1);
            (api.LLVMPassBuilderOptionsSetLoopUnrolling)(options.0, job.unroll.into());
            let error = (api.LLVMRunPasses)(module, passes.as_ptr(), machine.0, options.0);
            if !error.is_null() {
                let message = (api.LLVMGetErrorMessage)(error);
                let cause = CStr::from_ptr(message).to_string_lossy().into_owned();
                (api.LLVMDisposeErrorMessage)(message);
                return Err(Error::Failed { step: "optimise", cause });
            }
            let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
            check("generate code", &mut |message| {
                emit(machine.0, module, job.output as c_int, message, &mut output)
            })?;
            let output = Owned(output, api.LLVMDisposeMemoryBuffer);
            std::slice::from_raw_parts(
                (api.LLVMGetBufferStart)(output.0).cast(),
                (api.LLVMGetBufferSize)(output.0),
            )
            .to_vec()
        };
        if diagnostics.1.is_empty() {
            Ok(bytes)
        } else {
            Err(Error::Failed { step: "generate code", cause: diagnostics.1.join("; ") })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn a_fatal_error_is_an_error_after_which_llvm_is_not_called_again() {
        let skip = |cause| writeln!(std::io::stderr(), "skipped a test that needs LLVM: {cause}");
        let Ok(llvm) = Llvm::get().map_err(skip) else { return };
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
