//! The part of LLVM's C API that we call.

use libloading::os::unix::Library;
use std::ffi::{CStr, c_char, c_int, c_void};

pub type Handle = *mut c_void;
pub type Text = *const c_char;
pub type Message = *mut c_char;
pub type DiagnosticHandler = unsafe extern "C" fn(Handle, *mut c_void);

macro_rules! api {
    ($($name:ident($($param:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        #[derive(Debug)]
        pub struct Api { $(pub $name: unsafe extern "C-unwind" fn($($param),*) $(-> $result)?,)* }

        impl Api {
            pub fn bind(library: &Library) -> Result<Api, libloading::Error> {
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

impl Api {
    /// # Safety
    /// `message` is null, or is a message from LLVM that has not been disposed of.
    pub unsafe fn take(&self, message: Message) -> String {
        if message.is_null() {
            return String::new();
        }
        // SAFETY: By this function's contract.
        unsafe {
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            (self.LLVMDisposeMessage)(message);
            text
        }
    }
}
