//! A safe layer over the part of the OpenCL API that tests need.
//!
//! Every call goes through the dispatch table at the start of the platform object, as an ICD
//! loader's would, so no loader is needed.

use opencl_sys::*;

/// Calls an entry point that returns a status, and gives a `Result`.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::opencl::entry($table.$name, stringify!($name))
            .and_then(|f| $crate::opencl::check(f($($argument),*), stringify!($name)))
    };
}

/// Calls an entry point that returns a new object and has its status as its last argument.
macro_rules! create {
    ($table:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::opencl::entry($table.$name, stringify!($name)).and_then(|f| {
            let mut status = 0;
            let object = f($($argument,)* &mut status);
            $crate::opencl::check(status, stringify!($name)).map(|()| object)
        })
    };
}

mod platform;
mod session;

pub use platform::{Device, Platform};
pub use session::{ImageFormat, Kernel, Memory, Program, Range, Sampler, Sampling, Session};

type Table = &'static cl_icd::_cl_icd_dispatch;

/// What went wrong in a call.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An entry point and the status that it returned.
    #[error("{call} failed with {}", status_name(*.status))]
    Status {
        /// The entry point.
        call: &'static str,
        /// Its error code.
        status: cl_int,
    },
    /// A program did not build, for the reasons in this log.
    #[error("the build failed:\n{0}")]
    Build(String),
    /// A library or its entry point is not there, for this reason.
    #[error("cannot load an OpenCL library: {0}")]
    Load(String),
    /// Something is missing or unusable.
    #[error("{0}")]
    Unavailable(String),
}

fn entry<F>(function: Option<F>, name: &str) -> Result<F, Error> {
    function.ok_or_else(|| Error::Unavailable(format!("the implementation lacks {name}")))
}

fn check(status: cl_int, call: &'static str) -> Result<(), Error> {
    if status == CL_SUCCESS { Ok(()) } else { Err(Error::Status { call, status }) }
}

/// Runs an info query twice: for the size, and for the bytes.
fn query(
    ask: impl Fn(usize, *mut std::ffi::c_void, *mut usize) -> Result<(), Error>,
) -> Result<Vec<u8>, Error> {
    let mut size = 0;
    ask(0, std::ptr::null_mut(), &mut size)?;
    let mut bytes = vec![0u8; size];
    if size > 0 {
        ask(size, bytes.as_mut_ptr().cast(), std::ptr::null_mut())?;
    }
    Ok(bytes)
}

/// The text of a C string.
fn text(bytes: &[u8]) -> String {
    let string = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(string).trim_end().to_owned()
}

/// Names the errors that a mistake in a test file can cause.
fn status_name(status: cl_int) -> String {
    macro_rules! names {
        ($($name:ident)*) => {
            match status {
                $($name => stringify!($name).to_owned(),)*
                _ => format!("error {status}"),
            }
        };
    }
    names!(
        CL_DEVICE_NOT_FOUND CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES
        CL_OUT_OF_HOST_MEMORY CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_INVALID_VALUE CL_INVALID_MEM_OBJECT
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE CL_INVALID_SAMPLER
        CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM_EXECUTABLE
        CL_INVALID_KERNEL_NAME CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE
        CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE
        CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_OPERATION
        CL_INVALID_BUFFER_SIZE CL_INVALID_GLOBAL_WORK_SIZE
    )
}
