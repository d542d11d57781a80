//! A context and a queue on one device, and the objects made in them.

use super::{Device, Error, Table, query, text};
use opencl_sys::*;
use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

/// The work-items of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// How many of the three numbers count.
    pub dimensions: u32,
    /// The number of work-items.
    pub global: [usize; 3],
    /// The size of a group, unless the implementation is to choose.
    pub local: Option<[usize; 3]>,
    /// The first global id.
    pub offset: Option<[usize; 3]>,
}

impl Range {
    /// So many work-items in one dimension, in groups of any size.
    pub fn line(items: usize) -> Range {
        Range { dimensions: 1, global: [items, 1, 1], local: None, offset: None }
    }
}

/// The size and format of a 2D image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageFormat {
    /// In pixels.
    pub width: usize,
    /// In pixels.
    pub height: usize,
    /// The channels of a pixel.
    pub order: cl_channel_order,
    /// The type of each.
    pub channel: cl_channel_type,
}

/// The properties of a sampler.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// Whether coordinates run from 0 to 1.
    pub normalized: cl_bool,
    /// What lies outside the image.
    pub addressing: cl_addressing_mode,
    /// How pixels are blended.
    pub filter: cl_filter_mode,
}

/// A handle that is released when dropped.
struct Owned {
    handle: *mut c_void,
    release: Option<unsafe extern "C" fn(*mut c_void) -> cl_int>,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: This is the one reference that creating the object gave us.
        self.release.map(|release| unsafe { release(self.handle) });
    }
}

/// A built program.
pub struct Program(Owned, Table);
/// A kernel and its arguments. Objects given as arguments must outlive its launches.
pub struct Kernel(Owned, Table);
/// A sampler.
pub struct Sampler(Owned);

/// A buffer or an image.
pub struct Memory {
    object: Owned,
    bytes: usize,
    region: Option<[usize; 3]>,
}

/// A context, an in-order queue, and a default queue on the device if it has those.
pub struct Session {
    device: Device,
    table: Table,
    queue: Owned,
    _device_queue: Option<Owned>,
    context: Owned,
    checker: Option<extern "C" fn() -> u64>,
}

fn c_string(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error::Unavailable(format!("{text:?} holds a NUL character")))
}

impl Session {
    /// Opens a device.
    pub fn new(device: Device) -> Result<Session, Error> {
        let table = device.platform.table;
        let properties = [CL_CONTEXT_PLATFORM, device.platform.handle as cl_context_properties, 0];
        // SAFETY: The properties end with 0, and the list of devices has one entry.
        let handle = unsafe {
            create!(
                table,
                clCreateContext(properties.as_ptr(), 1, &device.handle, None, null_mut())
            )
        }?;
        let context = Owned { handle, release: table.clReleaseContext };
        // SAFETY: Both handles are live.
        let handle = unsafe { create!(table, clCreateCommandQueue(handle, device.handle, 0)) }?;
        let queue = Owned { handle, release: table.clReleaseCommandQueue };
        let flags = CL_QUEUE_ON_DEVICE
            | CL_QUEUE_ON_DEVICE_DEFAULT
            | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
        // SAFETY: Both handles are live, and the properties end with 0.
        let make = || unsafe {
            create!(
                table,
                clCreateCommandQueueWithProperties(
                    context.handle,
                    device.handle,
                    properties.as_ptr()
                )
            )
            .ok()
        };
        let handle = (device.number(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE) > 0).then(make).flatten();
        let _device_queue =
            handle.map(|handle| Owned { handle, release: table.clReleaseCommandQueue });
        Ok(Session {
            device,
            table,
            queue,
            _device_queue,
            context,
            checker: device.platform.checker(),
        })
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// How many reports Cruller's checker has made, if it is watching.
    pub fn reports(&self) -> Option<u64> {
        self.checker.map(|count| count())
    }

    /// Builds OpenCL C.
    pub fn build_source(&self, source: &[u8], options: &str) -> Result<Program, Error> {
        // A length of zero would mean a string with a terminator.
        let source = if source.is_empty() { b"\n" } else { source };
        let mut string = source.as_ptr().cast();
        let length = source.len();
        // SAFETY: There is one string, of this length.
        let handle = unsafe {
            create!(
                self.table,
                clCreateProgramWithSource(self.context.handle, 1, &mut string, &length)
            )
        }?;
        self.build(handle, options)
    }

    /// Builds a device binary or a SPIR-V module.
    pub fn build_binary(&self, binary: &[u8], options: &str) -> Result<Program, Error> {
        const SPIRV_MAGIC: u32 = 0x0723_0203;
        let context = self.context.handle;
        let device = &self.device.handle;
        let mut start = binary.as_ptr();
        let length = binary.len();
        // SAFETY: There is one device and one binary, of this length.
        let handle = unsafe {
            if binary.starts_with(&SPIRV_MAGIC.to_le_bytes()) {
                create!(self.table, clCreateProgramWithIL(context, start.cast(), length))
            } else {
                create!(
                    self.table,
                    clCreateProgramWithBinary(context, 1, device, &length, &mut start, null_mut())
                )
            }
        }?;
        self.build(handle, options)
    }

    fn build(&self, handle: cl_program, options: &str) -> Result<Program, Error> {
        let program = Program(Owned { handle, release: self.table.clReleaseProgram }, self.table);
        let device = self.device.handle;
        let options = c_string(options)?;
        // SAFETY: The handles are live, and the options are a C string.
        let built = unsafe {
            call!(
                self.table,
                clBuildProgram(handle, 1, &device, options.as_ptr(), None, null_mut())
            )
        };
        let Err(error) = built else { return Ok(program) };
        // SAFETY: `query` passes a buffer of the size that it states.
        let log = query(|size, to, needed| unsafe {
            let key = CL_PROGRAM_BUILD_LOG;
            call!(self.table, clGetProgramBuildInfo(handle, device, key, size, to, needed))
        });
        let log = text(&log.unwrap_or_default());
        Err(Error::Build(if log.is_empty() { error.to_string() } else { log }))
    }

    /// A buffer that holds `data`.
    pub fn buffer(&self, data: &[u8]) -> Result<Memory, Error> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
        let bytes = data.len();
        let data = data.as_ptr().cast_mut().cast();
        // SAFETY: The data has this length, and is only read.
        let handle = unsafe {
            create!(self.table, clCreateBuffer(self.context.handle, flags, bytes, data))
        }?;
        Ok(Memory { object: self.own_memory(handle), bytes, region: None })
    }

    /// Declares that the content of `memory` means nothing.
    pub fn disown_content(&self, memory: &Memory) -> Result<(), Error> {
        let queue = self.queue.handle;
        let object = &memory.object.handle;
        let flags = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        // SAFETY: The list has one live object.
        unsafe {
            call!(
                self.table,
                clEnqueueMigrateMemObjects(queue, 1, object, flags, 0, null(), null_mut())
            )
        }
    }

    fn own_memory(&self, handle: cl_mem) -> Owned {
        Owned { handle, release: self.table.clReleaseMemObject }
    }

    /// An image that holds `data`, for kernels either to write or to read.
    pub fn image(&self, format: ImageFormat, writable: bool, data: &[u8]) -> Result<Memory, Error> {
        let ImageFormat { width, height, order, channel } = format;
        let format =
            cl_image_format { image_channel_order: order, image_channel_data_type: channel };
        let flags = if writable { CL_MEM_WRITE_ONLY } else { CL_MEM_READ_ONLY };
        let context = self.context.handle;
        // SAFETY: There is no host pointer.
        let handle = unsafe {
            create!(
                self.table,
                clCreateImage2D(context, flags, &format, width, height, 0, null_mut())
            )
        }?;
        let object = self.own_memory(handle);
        let mut pixel = 0usize;
        // SAFETY: The answer to this query is a `size_t`.
        unsafe {
            let size = size_of_val(&pixel);
            let to = (&raw mut pixel).cast();
            call!(self.table, clGetImageInfo(handle, CL_IMAGE_ELEMENT_SIZE, size, to, null_mut()))
        }?;
        if pixel * width * height > data.len() {
            return Err(Error::Unavailable(format!("a pixel of this format has {pixel} bytes")));
        }
        let origin = [0; 3];
        let region = [width, height, 1];
        // SAFETY: The data covers the region, and the call blocks until it is read.
        unsafe {
            let queue = self.queue.handle;
            let origin = origin.as_ptr();
            let region = region.as_ptr();
            let data = data.as_ptr().cast_mut().cast();
            call!(
                self.table,
                clEnqueueWriteImage(
                    queue,
                    handle,
                    CL_TRUE,
                    origin,
                    region,
                    0,
                    0,
                    data,
                    0,
                    null(),
                    null_mut()
                )
            )
        }?;
        Ok(Memory { object, bytes: data.len(), region: Some(region) })
    }

    /// A sampler.
    pub fn sampler(&self, sampling: Sampling) -> Result<Sampler, Error> {
        let Sampling { normalized, addressing, filter } = sampling;
        // SAFETY: The context is live.
        let handle = unsafe {
            create!(
                self.table,
                clCreateSampler(self.context.handle, normalized, addressing, filter)
            )
        }?;
        Ok(Sampler(Owned { handle, release: self.table.clReleaseSampler }))
    }

    /// Launches a kernel and waits for it.
    pub fn launch(&self, kernel: &Kernel, range: &Range) -> Result<(), Error> {
        if range.dimensions > 3 {
            return super::check(CL_INVALID_WORK_DIMENSION, "clEnqueueNDRangeKernel");
        }
        let optional = |sizes: &Option<[usize; 3]>| sizes.as_ref().map_or(null(), |s| s.as_ptr());
        let offset = optional(&range.offset);
        let local = optional(&range.local);
        let queue = self.queue.handle;
        let kernel = kernel.0.handle;
        let global = range.global.as_ptr();
        let mut handle = null_mut();
        // SAFETY: Each array has three entries, and the event is ours to release.
        unsafe {
            call!(
                self.table,
                clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    range.dimensions,
                    offset,
                    global,
                    local,
                    0,
                    null(),
                    &mut handle
                )
            )?;
            let event = Owned { handle, release: self.table.clReleaseEvent };
            call!(self.table, clWaitForEvents(1, &event.handle))
        }
    }

    /// The content of a buffer or an image.
    pub fn read(&self, memory: &Memory) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0u8; memory.bytes];
        let queue = self.queue.handle;
        let from = memory.object.handle;
        let to = bytes.as_mut_ptr().cast();
        let origin = [0; 3];
        // SAFETY: There is room for the whole object, and the calls block until they are done.
        unsafe {
            match &memory.region {
                None => call!(
                    self.table,
                    clEnqueueReadBuffer(
                        queue,
                        from,
                        CL_TRUE,
                        0,
                        memory.bytes,
                        to,
                        0,
                        null(),
                        null_mut()
                    )
                ),
                Some(region) => {
                    let origin = origin.as_ptr();
                    let region = region.as_ptr();
                    call!(
                        self.table,
                        clEnqueueReadImage(
                            queue,
                            from,
                            CL_TRUE,
                            origin,
                            region,
                            0,
                            0,
                            to,
                            0,
                            null(),
                            null_mut()
                        )
                    )
                }
            }
        }?;
        Ok(bytes)
    }
}

impl Program {
    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let table = self.1;
        let c_name = c_string(name)?;
        // SAFETY: The program is live, and the name is a C string.
        match unsafe { create!(table, clCreateKernel(self.0.handle, c_name.as_ptr())) } {
            Ok(handle) => Ok(Kernel(Owned { handle, release: table.clReleaseKernel }, table)),
            Err(Error::Status { status: CL_INVALID_KERNEL_NAME, .. }) => {
                Err(Error::Unavailable(format!("the program has no kernel `{name}`")))
            }
            Err(error) => Err(error),
        }
    }
}

impl Kernel {
    fn set(&self, index: u32, size: usize, value: *const c_void) -> Result<(), Error> {
        // SAFETY: The callers pass null, or a value of this size.
        unsafe { call!(self.1, clSetKernelArg(self.0.handle, index, size, value)) }
    }

    /// Passes a scalar, a vector or a struct.
    pub fn set_bytes(&self, index: u32, bytes: &[u8]) -> Result<(), Error> {
        self.set(index, bytes.len(), bytes.as_ptr().cast())
    }

    /// Passes a buffer or an image.
    pub fn set_memory(&self, index: u32, memory: &Memory) -> Result<(), Error> {
        self.set(index, size_of::<cl_mem>(), (&raw const memory.object.handle).cast())
    }

    /// Passes a sampler.
    pub fn set_sampler(&self, index: u32, sampler: &Sampler) -> Result<(), Error> {
        self.set(index, size_of::<cl_sampler>(), (&raw const sampler.0.handle).cast())
    }

    /// Gives a `local` parameter this many bytes, and any other pointer null.
    pub fn set_null(&self, index: u32, local_bytes: usize) -> Result<(), Error> {
        let as_pointer = || self.set(index, size_of::<cl_mem>(), null());
        if let Ok(CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT) = self.space(index)
        {
            return as_pointer();
        }
        match self.set(index, local_bytes, null()) {
            Err(Error::Status { status: CL_INVALID_ARG_SIZE, .. }) => as_pointer(),
            result => result,
        }
    }

    /// A parameter's address space, if the implementation tells it.
    fn space(&self, index: u32) -> Result<cl_kernel_arg_address_qualifier, Error> {
        let mut space = 0;
        let key = CL_KERNEL_ARG_ADDRESS_QUALIFIER;
        let size = size_of_val(&space);
        let to = (&raw mut space).cast();
        // SAFETY: The answer to this query has the type of `space`.
        unsafe {
            call!(self.1, clGetKernelArgInfo(self.0.handle, index, key, size, to, null_mut()))
        }
        .map(|()| space)
    }
}
