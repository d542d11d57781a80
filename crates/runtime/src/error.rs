//! Errors: the code that the specification prescribes, and the reason for it.

/// The result of an operation that OpenCL can refuse.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// OpenCL's error codes, with their values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Code {
    DeviceNotFound = -1,
    AllocationFailure = -4,
    OutOfResources = -5,
    OutOfHostMemory = -6,
    ProfilingInfoNotAvailable = -7,
    MemCopyOverlap = -8,
    ImageFormatMismatch = -9,
    ImageFormatNotSupported = -10,
    BuildProgramFailure = -11,
    MisalignedSubBufferOffset = -13,
    FailedEventInWaitList = -14,
    CompileProgramFailure = -15,
    LinkProgramFailure = -17,
    DevicePartitionFailed = -18,
    InvalidValue = -30,
    InvalidDeviceType = -31,
    InvalidPlatform = -32,
    InvalidDevice = -33,
    InvalidContext = -34,
    InvalidQueueProperties = -35,
    InvalidCommandQueue = -36,
    InvalidHostPtr = -37,
    InvalidMemObject = -38,
    InvalidImageFormatDescriptor = -39,
    InvalidImageSize = -40,
    InvalidSampler = -41,
    InvalidBinary = -42,
    InvalidBuildOptions = -43,
    InvalidProgram = -44,
    InvalidProgramExecutable = -45,
    InvalidKernelName = -46,
    InvalidKernelDefinition = -47,
    InvalidKernel = -48,
    InvalidArgIndex = -49,
    InvalidArgValue = -50,
    InvalidArgSize = -51,
    InvalidKernelArgs = -52,
    InvalidWorkDimension = -53,
    InvalidWorkGroupSize = -54,
    InvalidWorkItemSize = -55,
    InvalidGlobalOffset = -56,
    InvalidEventWaitList = -57,
    InvalidEvent = -58,
    InvalidOperation = -59,
    InvalidBufferSize = -61,
    InvalidGlobalWorkSize = -63,
    InvalidProperty = -64,
    InvalidImageDescriptor = -65,
    InvalidCompilerOptions = -66,
    InvalidLinkerOptions = -67,
    InvalidDevicePartitionCount = -68,
    InvalidPipeSize = -69,
    InvalidDeviceQueue = -70,
    InvalidSpecId = -71,
    MaxSizeExceeded = -72,
    InvalidCommandBuffer = -1138,
    InvalidSyncPointWaitList = -1139,
    IncompatibleCommandQueue = -1140,
    InvalidMutableCommand = -1141,
}

/// A refusal or failure. The reason is what `CRULLER_LOG` shows.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Error {
    pub code: Code,
    pub reason: String,
}

impl Error {
    #[cold]
    pub fn new(code: Code, reason: impl std::fmt::Display) -> Self {
        Error { code, reason: reason.to_string() }
    }

    /// A list could not grow.
    pub fn no_room(cause: std::collections::TryReserveError) -> Self {
        Error::new(Code::OutOfHostMemory, cause)
    }

    /// The same reason under another code.
    pub fn with_code(self, code: Code) -> Self {
        Error { code, ..self }
    }

    /// Runs `body`, and turns a panic into an error so that the host process lives on.
    pub fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
            Err(crate::error!(OutOfResources, "internal error in Cruller: {text}"))
        })
    }
}

/// Makes an [`Error`] from the name of a [`Code`] and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($reason:tt)+) => {
        $crate::Error::new($crate::Code::$code, format_args!($($reason)+))
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => { return Err($crate::error!($($error)+)) };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::bail!($($error)+);
        }
    };
}
