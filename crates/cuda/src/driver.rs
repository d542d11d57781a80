//! The functions of the CUDA driver that we use.

use cruller_runtime::{Code, Error, Result, error};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

/// A context, stream, event, module or function of the driver's, which any thread may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Raw(usize);

impl Raw {
    /// The calling thread's own stream.
    pub const THREAD_STREAM: Raw = Raw(2);
}

/// A `CUresult`.
pub type Status = c_uint;

pub const SUCCESS: Status = 0;
pub const INVALID_VALUE: Status = 1;
pub const OUT_OF_MEMORY: Status = 2;
pub const DEINITIALISED: Status = 4;
pub const NOT_READY: Status = 600;

/// One side of a [`Copy2d`], in the unified address space.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rows {
    origin: [usize; 2],
    memory_type: c_uint,
    host: usize,
    address: u64,
    array: usize,
    pitch: u64,
}

impl Rows {
    pub fn new(address: u64, pitch: u64) -> Rows {
        const UNIFIED: c_uint = 4;
        Rows { origin: [0; 2], memory_type: UNIFIED, host: 0, address, array: 0, pitch }
    }

    pub fn address_of(&self, row: u64) -> u64 {
        self.address + row * self.pitch
    }
}

/// A `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Copy2d {
    pub from: Rows,
    pub to: Rows,
    pub row_bytes: u64,
    pub rows: u64,
}

/// A `CUDA_RESOURCE_DESC` of rows in linear memory.
#[derive(Default)]
#[repr(C)]
pub struct Pixels {
    pub kind: c_uint,
    pub address: u64,
    pub format: c_uint,
    pub channels: c_uint,
    pub width: u64,
    pub height: u64,
    pub pitch: u64,
    pub reserved: [u64; 12],
}

/// A `CUDA_TEXTURE_DESC`.
#[derive(Default)]
#[repr(C)]
pub struct Sampling {
    pub addressing: [c_uint; 3],
    pub filter: c_uint,
    pub rest: [c_uint; 22],
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// The loaded driver.
        #[allow(non_snake_case)]
        pub struct Driver {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
            _library: libloading::Library,
        }

        impl Driver {
            fn load() -> Result<Driver, libloading::Error> {
                // SAFETY: The driver is made to be loaded so, and the signatures are those of its API.
                unsafe {
                    let library = libloading::Library::new("libcuda.so.1")?;
                    Ok(Driver { $($name: *library.get(stringify!($name))?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    cuInit(c_uint);
    cuGetErrorString(Status, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetName(*mut u8, c_int, c_int);
    cuDeviceGetUuid_v2(*mut [u8; 16], c_int);
    cuDeviceGetAttribute(*mut c_int, c_uint, c_int);
    cuDeviceTotalMem_v2(*mut u64, c_int);
    cuDevicePrimaryCtxRetain(*mut Raw, c_int);
    cuCtxPushCurrent_v2(Raw);
    cuCtxPopCurrent_v2(*mut Raw);
    cuMemGetInfo_v2(*mut u64, *mut u64);
    cuMemAlloc_v2(*mut u64, u64);
    cuMemAllocManaged(*mut u64, u64, c_uint);
    cuMemFree_v2(u64);
    cuMemHostAlloc(*mut u64, u64, c_uint);
    cuMemFreeHost(u64);
    cuMemHostRegister_v2(u64, u64, c_uint);
    cuMemHostUnregister(u64);
    cuMemcpyAsync(u64, u64, u64, Raw);
    cuMemcpy2DAsync_v2(*const Copy2d, Raw);
    cuMemsetD8Async(u64, u8, u64, Raw);
    cuMemsetD32Async(u64, u32, u64, Raw);
    cuModuleLoadDataEx(*mut Raw, *const u8, c_uint, *const c_uint, *mut usize);
    cuModuleUnload(Raw);
    cuModuleGetFunction(*mut Raw, Raw, *const u8);
    cuFuncGetAttribute(*mut c_int, c_uint, Raw);
    cuFuncSetAttribute(Raw, c_uint, c_int);
    cuTexObjectCreate(*mut u64, *const Pixels, *const Sampling, *const c_void);
    cuTexObjectDestroy(u64);
    cuLaunchKernel(Raw, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Raw, *const *const c_void, *const c_void);
    cuStreamCreate(*mut Raw, c_uint);
    cuStreamDestroy_v2(Raw);
    cuStreamQuery(Raw);
    cuStreamSynchronize(Raw);
    cuStreamBeginCapture_v2(Raw, c_uint);
    cuStreamEndCapture(Raw, *mut Raw);
    cuGraphInstantiateWithFlags(*mut Raw, Raw, u64);
    cuGraphLaunch(Raw, Raw);
    cuGraphExecDestroy(Raw);
    cuGraphDestroy(Raw);
    cuEventCreate(*mut Raw, c_uint);
    cuEventRecord(Raw, Raw);
    cuEventQuery(Raw);
    cuEventSynchronize(Raw);
    cuEventElapsedTime(*mut f32, Raw, Raw);
}

/// Calls a function of a [`Driver`], and turns its status into a result. It is unsafe.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        $driver.check(stringify!($name), ($driver.$name)($($argument),*))
    };
}
pub(crate) use call;

impl Driver {
    /// The driver, loaded and started by the first call.
    pub fn get() -> Result<&'static Driver> {
        static DRIVER: LazyLock<Result<Driver>> = LazyLock::new(|| {
            let driver = Driver::load()
                .map_err(|cause| error!(DeviceNotFound, "no CUDA driver: {cause}"))?;
            // SAFETY: The call has no preconditions.
            unsafe { call!(driver, cuInit(0)) }.map(|()| driver)
        });
        DRIVER.as_ref().map_err(Error::clone)
    }

    pub fn check(&self, function: &str, status: Status) -> Result<()> {
        if status == SUCCESS {
            return Ok(());
        }
        let mut text = c"unknown error".as_ptr();
        // SAFETY: The driver sets the pointer to a static string, or else to null.
        let text = unsafe {
            (self.cuGetErrorString)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        let code =
            if status == OUT_OF_MEMORY { Code::AllocationFailure } else { Code::OutOfResources };
        Err(Error::new(
            code,
            format_args!("{function}: {} (CUDA error {status})", text.to_string_lossy()),
        ))
    }
}
