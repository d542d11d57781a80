//! A context and a queue on one device, and short ways to call the API.

pub use opencl_sys::*;
pub use std::ffi::c_void;
pub use std::ptr::{null, null_mut};

use std::ffi::CString;

pub type Handle = *mut c_void;

pub fn platform() -> cl_platform_id {
    let mut platform = null_mut();
    assert_eq!(
        unsafe { cruller::clIcdGetPlatformIDsKHR(1, &mut platform, null_mut()) },
        CL_SUCCESS
    );
    platform
}

pub fn table() -> &'static cl_icd::cl_icd_dispatch {
    unsafe { *platform().cast() }
}

/// Calls a function, and gives what it returns.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        let function = table().$name.unwrap();
        #[allow(unused_unsafe)]
        unsafe { function($($argument),*) }
    }};
}

/// Calls a function that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(call!($($call)*), CL_SUCCESS) };
}

/// Calls a function whose last parameter is its status.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut status = 1;
        let made = call!($name($($argument,)* &mut status));
        if status == CL_SUCCESS { Ok(made) } else { Err(status) }
    }};
}

/// Calls a function of an extension.
macro_rules! call_extension {
    ($result:ty, $name:ident($($argument:expr => $type:ty),*)) => {{
        let name = std::ffi::CString::new(stringify!($name)).unwrap();
        let address = call!(clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()));
        #[allow(unused_unsafe)]
        let function = unsafe { std::mem::transmute::<Handle, Option<extern "C" fn($($type),*) -> $result>>(address) };
        function.unwrap()($($argument),*)
    }};
}

/// Asks for a value of a fixed size.
macro_rules! query {
    ($type:ty, $name:ident($($argument:expr),*)) => {{
        let mut value = std::mem::MaybeUninit::<$type>::zeroed();
        let mut size = 0;
        ok!($name($($argument,)* size_of::<$type>(), value.as_mut_ptr().cast(), &mut size));
        assert_eq!(size, size_of::<$type>());
        unsafe { value.assume_init() }
    }};
}

/// Asks for a string.
macro_rules! query_text {
    ($name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        ok!($name($($argument,)* 0, null_mut(), &mut size));
        let mut text = vec![1u8; size];
        ok!($name($($argument,)* size, text.as_mut_ptr().cast(), null_mut()));
        std::ffi::CString::from_vec_with_nul(text).unwrap().into_string().unwrap()
    }};
}

/// The first GPU. Without one, it says once that tests are skipped.
pub fn gpu() -> Option<cl_device_id> {
    static NOTICE: std::sync::Once = std::sync::Once::new();
    let mut device = null_mut();
    if call!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 1, &mut device, null_mut()))
        != CL_SUCCESS
    {
        NOTICE.call_once(|| cruller_skip::unfit_machine("a GPU"));
        return None;
    }
    Some(device)
}

pub struct Session {
    pub device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
}

impl Session {
    pub fn new() -> Session {
        let mut device = null_mut();
        ok!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut()));
        Session::on(device, CL_QUEUE_PROFILING_ENABLE)
    }

    /// A session on the CPU, and one on a GPU if there is any.
    pub fn on_each_device() -> impl Iterator<Item = Session> {
        let on_gpu = gpu().map(|device| Session::on(device, CL_QUEUE_PROFILING_ENABLE));
        [Session::new()].into_iter().chain(on_gpu)
    }

    pub fn on(device: cl_device_id, properties: cl_command_queue_properties) -> Session {
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut())).unwrap();
        let queue = create!(clCreateCommandQueue(context, device, properties)).unwrap();
        Session { device, context, queue }
    }

    pub fn buffer(&self, bytes: &[u8]) -> cl_mem {
        create!(clCreateBuffer(
            self.context,
            CL_MEM_COPY_HOST_PTR,
            bytes.len(),
            bytes.as_ptr() as _
        ))
        .unwrap()
    }

    pub fn read(&self, buffer: cl_mem) -> Vec<u8> {
        let mut bytes = vec![0u8; query!(usize, clGetMemObjectInfo(buffer, CL_MEM_SIZE))];
        ok!(clEnqueueReadBuffer(
            self.queue,
            buffer,
            CL_TRUE,
            0,
            bytes.len(),
            bytes.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        ));
        bytes
    }

    pub fn read_ints(&self, buffer: cl_mem) -> Vec<i32> {
        self.read(buffer).as_chunks().0.iter().copied().map(i32::from_ne_bytes).collect()
    }

    pub fn program(&self, source: &str) -> cl_program {
        create!(clCreateProgramWithSource(
            self.context,
            1,
            &mut source.as_ptr().cast(),
            &source.len()
        ))
        .unwrap()
    }

    pub fn build(&self, program: cl_program, options: &str) -> cl_int {
        let options = CString::new(options).unwrap();
        call!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()))
    }

    pub fn log(&self, program: cl_program) -> String {
        query_text!(clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG))
    }

    /// Builds `source`, and makes its kernel `k` with `buffer` as the first argument.
    pub fn kernel(&self, source: &str, options: &str, buffer: cl_mem) -> cl_kernel {
        let program = self.program(source);
        assert_eq!(self.build(program, options), CL_SUCCESS, "{}", self.log(program));
        let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
        ok!(clReleaseProgram(program));
        assert_eq!(set_arg(kernel, 0, buffer), CL_SUCCESS);
        kernel
    }

    pub fn launch(
        &self,
        kernel: cl_kernel,
        items: usize,
        group: usize,
        after: &[cl_event],
    ) -> Result<cl_event, cl_int> {
        let mut event = null_mut();
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        match call!(clEnqueueNDRangeKernel(
            self.queue,
            kernel,
            1,
            null(),
            &items,
            &group,
            after.len() as u32,
            list,
            &mut event
        )) {
            CL_SUCCESS => Ok(event),
            status => Err(status),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        call!(clReleaseCommandQueue(self.queue));
        call!(clReleaseContext(self.context));
    }
}

pub fn set_arg<T>(kernel: cl_kernel, index: u32, value: T) -> cl_int {
    call!(clSetKernelArg(kernel, index, size_of::<T>(), (&raw const value).cast()))
}

pub const INCREMENT: &str = "kernel void k(global uchar *p) { p[get_global_id(0)]++; }";
