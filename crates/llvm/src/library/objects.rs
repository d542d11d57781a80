//! Owners of LLVM's objects, with one safe method for each step of a compilation.

use super::Output;
use super::api::{Api, Handle, Message};
use crate::Error;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::null_mut;

const VERIFIER_RETURNS_STATUS: c_int = 2;
const OPTIMISE_BY_DEFAULT: c_int = 2;
const POSITION_INDEPENDENT: c_int = 2;
const DEFAULT_CODE_MODEL: c_int = 0;
const SEVERITY_ERROR: c_int = 0;

/// Disposes of an object of LLVM's.
struct Owned {
    handle: Handle,
    dispose: unsafe extern "C-unwind" fn(Handle),
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: Each handle is paired with its own kind's disposer, and is owned by no other.
        unsafe { (self.dispose)(self.handle) }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// Makes a call that returns a status, and names it `step` if that is a failure.
///
/// # Safety
/// `call` leaves its argument null, or stores a message from LLVM there.
unsafe fn checked(
    api: &Api,
    step: &'static str,
    call: impl FnOnce(*mut Message) -> c_int,
) -> Result<(), Error> {
    let mut message = null_mut();
    let status = call(&mut message);
    // SAFETY: By this function's contract.
    let cause = unsafe { api.take(message) };
    if status == 0 { Ok(()) } else { Err(Error::Failed { step, cause }) }
}

/// A processor to compile for.
pub struct TargetMachine(Owned);

impl TargetMachine {
    pub fn new(api: &Api, triple: &str, cpu: &str, features: &str) -> Result<TargetMachine, Error> {
        let [triple, cpu, features] = [triple, cpu, features].map(c_string);
        let mut target = null_mut();
        // SAFETY: The triple is a C string, and the other two pointers are valid for writing.
        unsafe {
            checked(api, "find its target", |message| {
                (api.LLVMGetTargetFromTriple)(triple.as_ptr(), &mut target, message)
            })?;
        }
        // SAFETY: The target was found, and the texts are C strings.
        let handle = unsafe {
            (api.LLVMCreateTargetMachine)(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                OPTIMISE_BY_DEFAULT,
                POSITION_INDEPENDENT,
                DEFAULT_CODE_MODEL,
            )
        };
        if handle.is_null() {
            let cause = format!("there is no {cpu:?} for {triple:?}");
            return Err(Error::Failed { step: "describe the processor", cause });
        }
        Ok(TargetMachine(Owned { handle, dispose: api.LLVMDisposeTargetMachine }))
    }
}

/// The errors that LLVM reports to a context. Without a handler it would end the process.
pub struct Diagnostics<'a> {
    api: &'a Api,
    errors: RefCell<Vec<String>>,
}

impl<'a> Diagnostics<'a> {
    pub fn new(api: &'a Api) -> Diagnostics<'a> {
        Diagnostics { api, errors: RefCell::default() }
    }

    unsafe extern "C" fn collect(info: Handle, this: *mut c_void) {
        // SAFETY: LLVM passes a live diagnostic, and the pointer that its context borrows.
        unsafe {
            let Diagnostics { api, errors } = &*this.cast::<Diagnostics>();
            if (api.LLVMGetDiagInfoSeverity)(info) == SEVERITY_ERROR {
                errors.borrow_mut().push(api.take((api.LLVMGetDiagInfoDescription)(info)));
            }
        }
    }
}

/// It owns the modules that are parsed in it.
pub struct Context<'a> {
    owned: Owned,
    diagnostics: &'a Diagnostics<'a>,
}

impl<'a> Context<'a> {
    pub fn new(diagnostics: &'a Diagnostics<'a>) -> Context<'a> {
        let api = diagnostics.api;
        let argument = std::ptr::from_ref(diagnostics).cast_mut().cast();
        // SAFETY: `collect` expects this argument, which outlives the context.
        let handle = unsafe {
            let handle = (api.LLVMContextCreate)();
            (api.LLVMContextSetDiagnosticHandler)(handle, Diagnostics::collect, argument);
            handle
        };
        Context { owned: Owned { handle, dispose: api.LLVMContextDispose }, diagnostics }
    }

    /// Reads LLVM's text form, and verifies it.
    pub fn parse(&self, text: &str) -> Result<Module<'_>, Error> {
        let api = self.diagnostics.api;
        let mut handle = null_mut();
        // SAFETY: The text is copied, and the parser takes over the copy.
        unsafe {
            let copy = api.LLVMCreateMemoryBufferWithMemoryRangeCopy;
            let buffer = copy(text.as_ptr().cast(), text.len(), c"kernel".as_ptr());
            checked(api, "parse", |message| {
                (api.LLVMParseIRInContext)(self.owned.handle, buffer, &mut handle, message)
            })?;
        }
        // SAFETY: Parsing succeeded, so there is a module.
        unsafe {
            checked(api, "verify", |message| {
                (api.LLVMVerifyModule)(handle, VERIFIER_RETURNS_STATUS, message)
            })?;
        }
        Ok(Module { handle, context: self })
    }
}

/// A valid module, which lives as long as its context.
pub struct Module<'a> {
    handle: Handle,
    context: &'a Context<'a>,
}

impl Module<'_> {
    fn api(&self) -> &Api {
        self.context.diagnostics.api
    }

    /// Gives the module the sizes and alignments of `machine`.
    pub fn lay_out_for(&mut self, machine: &TargetMachine) {
        let api = self.api();
        // SAFETY: Both objects are alive, and the module copies the layout.
        unsafe {
            let handle = (api.LLVMCreateTargetDataLayout)(machine.0.handle);
            let layout = Owned { handle, dispose: api.LLVMDisposeTargetData };
            (api.LLVMSetModuleDataLayout)(self.handle, layout.handle);
        }
    }

    /// Runs a pipeline of passes. `unroll` says whether a default one may unroll loops.
    pub fn optimise(
        &mut self,
        machine: &TargetMachine,
        passes: &str,
        unroll: bool,
    ) -> Result<(), Error> {
        let api = self.api();
        let passes = c_string(passes);
        // SAFETY: All three objects are alive, and the passes are a C string.
        let error = unsafe {
            let handle = (api.LLVMCreatePassBuilderOptions)();
            let options = Owned { handle, dispose: api.LLVMDisposePassBuilderOptions };
            (api.LLVMPassBuilderOptionsSetSLPVectorization)(options.handle, 1);
            (api.LLVMPassBuilderOptionsSetLoopUnrolling)(options.handle, unroll.into());
            (api.LLVMRunPasses)(self.handle, passes.as_ptr(), machine.0.handle, options.handle)
        };
        if error.is_null() {
            return Ok(());
        }
        // SAFETY: Asking for the message uses up the error. It has a disposer of its own.
        let cause = unsafe {
            let message = (api.LLVMGetErrorMessage)(error);
            let cause = CStr::from_ptr(message).to_string_lossy().into_owned();
            (api.LLVMDisposeErrorMessage)(message);
            cause
        };
        Err(Error::Failed { step: "optimise", cause })
    }

    /// Generates code. It fails if any step so far has reported an error to the context.
    pub fn emit(self, machine: &TargetMachine, output: Output) -> Result<Vec<u8>, Error> {
        const STEP: &str = "generate code";
        let api = self.api();
        let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
        let mut handle = null_mut();
        // SAFETY: Both objects are alive, and the two pointers are valid for writing.
        unsafe {
            checked(api, STEP, |message| {
                emit(machine.0.handle, self.handle, output as c_int, message, &mut handle)
            })?;
        }
        let buffer = Owned { handle, dispose: api.LLVMDisposeMemoryBuffer };
        let errors = self.context.diagnostics.errors.take();
        if !errors.is_empty() {
            return Err(Error::Failed { step: STEP, cause: errors.join("; ") });
        }
        // SAFETY: The buffer has so many bytes, and outlives the copying.
        unsafe {
            let start = (api.LLVMGetBufferStart)(buffer.handle).cast();
            Ok(std::slice::from_raw_parts(start, (api.LLVMGetBufferSize)(buffer.handle)).to_vec())
        }
    }
}
