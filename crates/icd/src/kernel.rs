//! Kernels, their arguments and their queries.

use crate::ffi::words;
use crate::prelude::*;
use crate::program::kernel_names;
use cruller_ir::{Access, ArgKind, ArgObject, KernelArg, Space};
use cruller_runtime::{ArgValue, Indirection};

pub extern "C" fn clCreateKernel(
    program: Handle<Program>,
    name: Text,
    status: Out<cl_int>,
) -> Handle<Kernel> {
    create("clCreateKernel", status, || {
        let program = program.get()?;
        Kernel::new(&program, &name.text().ok_or_else(|| error!(InvalidValue, "the name is null"))?)
    })
}

pub extern "C" fn clCreateKernelsInProgram<'n>(
    program: Handle<Program>,
    room: Count<'n>,
    kernels: OutArray<'n, Handle<Kernel>>,
    count: Out<cl_uint>,
) -> cl_int {
    entry("clCreateKernelsInProgram", || {
        let program = program.get()?;
        let names = kernel_names(&program)?;
        let total = names.len() as cl_uint;
        if !kernels.is_null() {
            ensure!(
                total <= room.get(),
                InvalidValue,
                "{total} kernels do not fit in {}",
                room.get()
            );
            let made =
                names.iter().map(|name| Kernel::new(&program, name)).collect::<Result<Vec<_>>>()?;
            kernels.write(room, &made.into_iter().map(Handle::give).collect::<Vec<_>>());
        }
        count.set(total);
        Ok(())
    })
}

pub extern "C" fn clCloneKernel(kernel: Handle<Kernel>, status: Out<cl_int>) -> Handle<Kernel> {
    create("clCloneKernel", status, || Ok(kernel.get()?.duplicate()))
}

pub extern "C" fn clRetainKernel(kernel: Handle<Kernel>) -> cl_int {
    entry("clRetainKernel", || kernel.retain())
}

pub extern "C" fn clReleaseKernel(kernel: Handle<Kernel>) -> cl_int {
    entry("clReleaseKernel", || kernel.release())
}

pub extern "C" fn clSetKernelArg<'n>(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: Size<'n>,
    value: Array<'n, u8>,
) -> cl_int {
    entry("clSetKernelArg", || set_arg(&*kernel.get()?, index, size, value))
}

pub fn set_arg<'n>(
    kernel: &Kernel,
    index: cl_uint,
    size: Size<'n>,
    value: Array<'n, u8>,
) -> Result<()> {
    let KernelArg { kind, name, object, .. } = kernel.arg(index)?;
    let given = size.get() as u64;
    // It looks at the value only once the size has proved right.
    let bytes = |expected: u64| {
        ensure!(given == expected, InvalidArgSize, "`{name}` takes {expected} bytes, not {given}");
        Ok(value.slice(size).unwrap_or_default())
    };
    let handle_bytes = size_of::<Handle<Mem>>() as u64;
    let value = match *kind {
        _ if *object == Some(ArgObject::DeviceQueue) => {
            // SAFETY: The value of such an argument is a handle.
            let queue = unsafe { Handle::from_bytes(bytes(handle_bytes)?) }.owned();
            ArgValue::Queue(queue.map_err(|error| error.with_code(Code::InvalidDeviceQueue))?)
        }
        ArgKind::Pointer(Space::Local) => {
            ensure!(value.is_null(), InvalidArgValue, "local argument `{name}` takes no value");
            ArgValue::Local(given)
        }
        ArgKind::Pointer(_) | ArgKind::Image(..) => {
            // SAFETY: The value of such an argument is a handle.
            ArgValue::Memory(unsafe { Handle::from_bytes(bytes(handle_bytes)?) }.optional()?)
        }
        ArgKind::Sampler => {
            // SAFETY: The value of such an argument is a handle.
            ArgValue::Sampler(unsafe { Handle::from_bytes(bytes(handle_bytes)?) }.owned()?)
        }
        ArgKind::Scalar { size: expected } | ArgKind::Bytes { size: expected, .. } => {
            ensure!(!value.is_null(), InvalidArgValue, "the value of `{name}` is null");
            ArgValue::Bytes(bytes(expected)?)
        }
    };
    kernel.set_arg(index, value)
}

pub extern "C" fn clSetKernelArgSVMPointer(
    kernel: Handle<Kernel>,
    index: cl_uint,
    pointer: HostPointer,
) -> cl_int {
    entry("clSetKernelArgSVMPointer", || kernel.get()?.set_arg(index, ArgValue::Shared(pointer)))
}

pub extern "C" fn clSetKernelExecInfo<'n>(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: Size<'n>,
    value: Array<'n, u8>,
) -> cl_int {
    entry("clSetKernelExecInfo", || set_exec_info(&*kernel.get()?, name, size, value))
}

pub fn set_exec_info<'n>(
    kernel: &Kernel,
    name: cl_kernel_exec_info,
    size: Size<'n>,
    value: Array<'n, u8>,
) -> Result<()> {
    let given = size.get();
    let reach_pointers = |way| {
        let is_valid =
            given.is_multiple_of(size_of::<HostPointer>()) && (given == 0 || !value.is_null());
        ensure!(is_valid, InvalidValue, "{given} bytes are no list of pointers");
        kernel.reach_pointers(way, words(value.slice(size).unwrap_or_default()));
        Ok(())
    };
    let reach_all = |way, is_possible: bool| {
        ensure!(given == size_of::<cl_bool>(), InvalidValue, "{given} bytes are no cl_bool");
        let flag = value.slice(size).ok_or_else(|| error!(InvalidValue, "the value is null"))?;
        let is_wanted = flag != CL_FALSE.to_ne_bytes();
        ensure!(is_possible || !is_wanted, InvalidOperation, "no device can reach such memory");
        kernel.reach_all(way, is_wanted);
        Ok(())
    };
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => reach_pointers(Indirection::SvmPointers),
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => reach_pointers(Indirection::UsmPointers),
        crate::device_address::REACHED_ADDRESSES => reach_pointers(Indirection::DevicePointers),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            let mut devices = kernel.program.context.devices.iter();
            reach_all(Indirection::SystemMemory, devices.any(|device| device.info().system_svm))
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => {
            reach_all(Indirection::HostAllocations, true)
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => {
            reach_all(Indirection::DeviceAllocations, true)
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
            reach_all(Indirection::SharedAllocations, true)
        }
        _ => bail!(InvalidValue, "{name:#x} is no kind of execution information"),
    }
}

pub extern "C" fn clGetKernelInfo<'v>(
    kernel: Handle<Kernel>,
    query: cl_kernel_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetKernelInfo", || {
        let kernel = kernel.get()?;
        let answer = Answer(room, value, size);
        match query {
            CL_KERNEL_FUNCTION_NAME => answer.text(&kernel.definition().name),
            CL_KERNEL_NUM_ARGS => answer.uint(kernel.definition().declared_args().len() as u32),
            CL_KERNEL_REFERENCE_COUNT => answer.references(&kernel),
            CL_KERNEL_CONTEXT => answer.object(&kernel.program.context),
            CL_KERNEL_PROGRAM => answer.object(&kernel.program),
            CL_KERNEL_ATTRIBUTES => answer.text(&kernel.definition().attributes),
            _ => unknown(query),
        }
    })
}

pub extern "C" fn clGetKernelArgInfo<'v>(
    kernel: Handle<Kernel>,
    index: cl_uint,
    query: cl_kernel_arg_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetKernelArgInfo", || {
        let kernel = kernel.get()?;
        let answer = Answer(room, value, size);
        let arg = kernel.arg(index)?;
        match query {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => answer.uint(match arg.kind {
                ArgKind::Pointer(Space::Local) => CL_KERNEL_ARG_ADDRESS_LOCAL,
                ArgKind::Pointer(Space::Constant) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgKind::Pointer(_) | ArgKind::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => answer.uint(match arg.kind {
                _ if arg.object == Some(ArgObject::ReadPipe) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                _ if arg.object == Some(ArgObject::WritePipe) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                ArgKind::Image(_, Access::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                ArgKind::Image(_, Access::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                ArgKind::Image(_, Access::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_NAME => answer.text(&arg.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER
                if matches!(arg.object, Some(ArgObject::ReadPipe | ArgObject::WritePipe)) =>
            {
                answer.wide(CL_KERNEL_ARG_TYPE_PIPE.into())
            }
            CL_KERNEL_ARG_TYPE_QUALIFIER => {
                let qualifiers = [
                    (
                        arg.is_const || arg.kind == ArgKind::Pointer(Space::Constant),
                        CL_KERNEL_ARG_TYPE_CONST,
                    ),
                    (arg.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                    (arg.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
                ];
                answer.wide(
                    qualifiers.iter().filter(|(has, _)| *has).map(|&(_, bit)| u64::from(bit)).sum(),
                )
            }
            CL_KERNEL_ARG_NAME => answer.text(&arg.name),
            _ => unknown(query),
        }
    })
}

/// The device of a query, which may be left out if the kernel has only one.
fn queried_device(kernel: &Kernel, device: Handle<Device>) -> Result<Arc<Device>> {
    let device = match (device.optional()?, &kernel.program.devices[..]) {
        (Some(device), _) => device,
        (None, [only]) => only.clone(),
        (None, _) => bail!(InvalidDevice, "the kernel has several devices, and none is named"),
    };
    kernel.usage(&device)?;
    Ok(device)
}

pub extern "C" fn clGetKernelWorkGroupInfo<'v>(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    query: cl_kernel_work_group_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetKernelWorkGroupInfo", || {
        let kernel = kernel.get()?;
        let answer = Answer(room, value, size);
        let device = queried_device(&kernel, device)?;
        match query {
            CL_KERNEL_WORK_GROUP_SIZE => answer.wide(device.info().target.largest_group),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                answer.list(&kernel.definition().required_group_size.unwrap_or_default())
            }
            CL_KERNEL_LOCAL_MEM_SIZE => answer.wide(kernel.local_bytes(&device)?),
            CL_KERNEL_PRIVATE_MEM_SIZE => answer.wide(kernel.usage(&device)?.private_bytes),
            // Only 0 has a meaning, which is a promise about code that is not compiled yet.
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => {
                answer.wide(kernel.usage(&device)?.private_bytes.max(1))
            }
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                answer.wide(device.info().preferred_group_multiple)
            }
            _ => unknown(query),
        }
    })
}

pub extern "C" fn clGetKernelSubGroupInfo<'i, 'v>(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    query: cl_kernel_sub_group_info,
    input_size: Size<'i>,
    input: Array<'i, u8>,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetKernelSubGroupInfo", || {
        let kernel = kernel.get()?;
        let answer = Answer(room, value, size);
        let device = queried_device(&kernel, device)?;
        let width = u64::from(kernel.sub_group_size(&device)?);
        let largest = device.info().target.largest_group;
        let required = kernel.definition().required_group_size;
        let dimensions_in = |bytes: usize| {
            ensure!(
                [8, 16, 24].contains(&bytes),
                InvalidValue,
                "{bytes} bytes are not 1 to 3 sizes"
            );
            Ok(bytes / 8)
        };
        let given = || {
            dimensions_in(input_size.get())?;
            let sizes =
                input.slice(input_size).ok_or_else(|| error!(InvalidValue, "the input is null"));
            sizes.map(|sizes| words(sizes).fold(1, u64::saturating_mul))
        };
        match query {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => given().and_then(|_| answer.wide(width)),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => answer.wide(given()?.div_ceil(width)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                ensure!(input_size.get() == 8, InvalidValue, "the input is not one size");
                let count = given()?;
                let dimensions = if value.is_null() { 3 } else { dimensions_in(room.get())? };
                let local = required.unwrap_or([count.saturating_mul(width), 1, 1]);
                let items = local[..dimensions].iter().product::<u64>();
                let possible = (1..=largest).contains(&items) && items.div_ceil(width) == count;
                answer.list(&if possible { local } else { [0; 3] }[..dimensions])
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => answer.wide(largest / width),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                answer.wide(kernel.definition().required_sub_group_size.unwrap_or(0).into())
            }
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => answer.wide(0),
            _ => unknown(query),
        }
    })
}
