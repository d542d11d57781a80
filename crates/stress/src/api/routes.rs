//! The calls behind each [`Route`]. The `unsafe` code relies on what that of `session` does.

use super::call::Route;
use super::session::{Handle, Outcome, call, create, dispatch_table, outcome, platform};
use opencl_sys::*;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

/// A buffer, and the start and the length of some bytes in it.
type Bytes = (Handle, usize, usize);

/// The queue of a command, its wait list, and the place for its event.
#[derive(Clone, Copy)]
pub struct Destination {
    pub queue: Handle,
    pub count: u32,
    pub list: *const Handle,
    pub event: *mut Handle,
}

/// Calls a function of an extension.
macro_rules! extension {
    ($name:literal($($argument:expr => $type:ty),*) -> $result:ty) => {{
        let find = dispatch_table().clGetExtensionFunctionAddressForPlatform.expect("the dispatch table is full");
        // SAFETY: The types are those of the specification, and an unused pointer is a 0 of its size.
        let function = unsafe {
            std::mem::transmute::<Handle, Option<extern "C" fn($($type),*) -> $result>>(find(platform(), $name.as_ptr()))
        };
        function.expect("Cruller has the extension")($($argument),*)
    }};
}

/// Asks for a handle.
macro_rules! query {
    ($name:ident($object:expr, $query:expr)) => {{
        let mut handle: Handle = null_mut();
        call!($name($object, $query, size_of::<Handle>(), (&raw mut handle).cast(), null_mut()))
            .map(|()| handle)
    }};
}

/// `cl_mutable_dispatch_config_khr`
#[repr(C)]
struct Change {
    command: Handle,
    counts_and_lists: [usize; 5],
    range: [*const usize; 3],
}

#[repr(C)]
struct NativeArguments {
    from: Bytes,
    to: Bytes,
    rounds: u32,
}

unsafe extern "C" fn mix_in(arguments: *mut c_void) {
    // SAFETY: These are a copy of the arguments, with each buffer's address for its handle.
    let NativeArguments { from, to, rounds } =
        unsafe { arguments.cast::<NativeArguments>().read() };
    for at in 0..from.2 {
        // SAFETY: The bytes are within their buffers, and do not overlap.
        let (byte, to) = unsafe {
            (*from.0.cast::<u8>().add(from.1 + at), &mut *to.0.cast::<u8>().add(to.1 + at))
        };
        *to = (0..rounds)
            .fold(*to, |to, round| to.wrapping_mul(5).wrapping_add(byte).wrapping_add(round as u8));
    }
}

fn set_argument<T>(kernel: Handle, index: u32, value: T) -> Outcome {
    call!(clSetKernelArg(kernel, index, size_of::<T>(), (&raw const value).cast()))
}

/// Another kernel of the same program.
fn sibling(kernel: Handle, name: &CStr) -> Outcome<Handle> {
    let program = query!(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM))?;
    create!(clCreateKernel(program, name.as_ptr()))
}

impl Destination {
    /// Has `record` fill a mutable command buffer, and `update` change it with what that gave.
    fn replay<T>(
        self,
        record: impl FnOnce(Handle) -> Outcome<T>,
        update: impl FnOnce(Handle, T) -> Outcome,
    ) -> Outcome {
        const MUTABLE: [u64; 3] = [0x1293, 1 << 1, 0];
        let Destination { queue, count, list, event } = self;
        let buffer = extension!(c"clCreateCommandBufferKHR"(1 => u32, &queue => &Handle, &MUTABLE => &[u64; 3], 0 => usize) -> Handle);
        let recorded = record(buffer)?;
        outcome(extension!(c"clFinalizeCommandBufferKHR"(buffer => Handle) -> cl_int))?;
        update(buffer, recorded)?;
        outcome(extension!(c"clEnqueueCommandBufferKHR"(
            0 => u32, 0 => usize, buffer => Handle, count => u32, list => *const Handle, event => *mut Handle
        ) -> cl_int))?;
        outcome(extension!(c"clReleaseCommandBufferKHR"(buffer => Handle) -> cl_int))
    }

    pub fn recorded_copy(self, from: Bytes, to: Bytes) -> Outcome {
        let copy = |buffer, start: usize, size: usize| {
            outcome(extension!(c"clCommandCopyBufferKHR"(
                buffer => Handle, 0 => usize, 0 => usize, from.0 => Handle, to.0 => Handle, from.1 + start => usize,
                to.1 + start => usize, size => usize, 0 => u32, 0 => usize, 0 => usize, 0 => usize
            ) -> cl_int))
        };
        let first = from.2 / 5;
        self.replay(
            |buffer| copy(buffer, 0, first).and(copy(buffer, first, from.2 - first)),
            |_, ()| Ok(()),
        )
    }

    fn recorded_launch(self, kernel: Handle, items: usize) -> Outcome {
        let record = |buffer| {
            let mut command = null_mut();
            let status = extension!(c"clCommandNDRangeKernelKHR"(
                buffer => Handle, 0 => usize, 0 => usize, kernel => Handle, 1 => u32, 0 => usize, &1 => &usize,
                0 => usize, 0 => u32, 0 => usize, 0 => usize, &mut command => &mut Handle
            ) -> cl_int);
            outcome(status).map(|()| command)
        };
        self.replay(record, |buffer, command| {
            let change = Change { command, counts_and_lists: [0; 5], range: [null(), &items, null()] };
            outcome(extension!(c"clUpdateMutableCommandsKHR"(buffer => Handle, 1 => u32, &0 => &u32, &&change => &&Change) -> cl_int))
        })
    }

    pub fn native(self, from: Bytes, to: Bytes, rounds: u32) -> Outcome {
        let Destination { queue, count, list, event } = self;
        let mut arguments = NativeArguments { from, to, rounds };
        let buffers = [from.0, to.0];
        let mut places = [&raw const arguments.from.0, &raw const arguments.to.0]
            .map(|place| place.cast::<c_void>());
        let (start, size) = ((&raw mut arguments).cast(), size_of::<NativeArguments>());
        call!(clEnqueueNativeKernel(
            queue,
            Some(mix_in),
            start,
            size,
            2,
            buffers.as_ptr(),
            places.as_mut_ptr(),
            count,
            list,
            event
        ))
    }

    pub fn launch(
        self,
        route: Route,
        kernel: Handle,
        from: Bytes,
        to: Bytes,
        rounds: u32,
    ) -> Outcome {
        let Destination { queue, count, list, event } = self;
        let launch = |kernel| {
            set_argument(kernel, 0, from.0)?;
            set_argument(kernel, 1, from.1 as u32)?;
            set_argument(kernel, 2, to.0)?;
            set_argument(kernel, 3, to.1 as u32)?;
            set_argument(kernel, 4, rounds)?;
            match route {
                Route::Recorded => self.recorded_launch(kernel, from.2),
                _ => call!(clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    1,
                    null(),
                    &from.2,
                    null(),
                    count,
                    list,
                    event
                )),
            }
        };
        let context = query!(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT))?;
        match route {
            Route::ThroughChildren => {
                let kernel = sibling(kernel, c"through_children")?;
                let device = query!(clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE))?;
                let properties = [
                    CL_QUEUE_PROPERTIES.into(),
                    CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                    0,
                ];
                let inner = create!(clCreateCommandQueueWithProperties(
                    context,
                    device,
                    properties.as_ptr()
                ))?;
                set_argument(kernel, 5, inner).and_then(|()| launch(kernel))?;
                call!(clReleaseCommandQueue(inner)).and(call!(clReleaseKernel(kernel)))
            }
            Route::ThroughPipe => {
                let kernel = sibling(kernel, c"through_pipe")?;
                let pipe = create!(clCreatePipe(context, 0, 8, from.2 as u32, null()))?;
                set_argument(kernel, 5, pipe)
                    .and(set_argument(kernel, 6, pipe))
                    .and_then(|()| launch(kernel))?;
                call!(clReleaseMemObject(pipe)).and(call!(clReleaseKernel(kernel)))
            }
            _ => launch(kernel),
        }
    }
}
