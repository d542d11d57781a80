//! `cl_intel_unified_shared_memory`. Allocations move by themselves, so hints only take a place in a queue.

use crate::enqueue::Enqueue;
use crate::entry::produce;
use crate::ffi::{Address, Properties};
use crate::memory::check_migration_flags;
use crate::prelude::*;
use crate::transfer::fill;
use cruller_runtime::{ArgValue, SharedAllocation, Sharing};

const PLACEMENTS: u64 =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// What `device` can do with each kind of allocation.
pub fn capabilities(
    device: &Arc<Device>,
    query: cl_device_info,
    answer: &Answer,
) -> Option<Result<()>> {
    let access = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL;
    let atomics = access | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    let concurrent = CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL;
    let on_gpu = match query {
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => access | concurrent,
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => atomics,
        CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => access,
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => 0,
        _ => return None,
    };
    let all = atomics | concurrent | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
    Some(answer.wide(if device.info().system_svm { all } else { on_gpu }))
}

/// An alignment may be any power of two, as with other implementations, since SYCL passes on its caller's.
fn allocate(
    context: &Context,
    sharing: Sharing,
    properties: PropertyList,
    size: u64,
    alignment: cl_uint,
) -> Result<Address> {
    let known = CL_MEM_ALLOC_FLAGS_INTEL;
    let flags =
        Properties::read(properties, &[known], Code::InvalidProperty)?.get(known).unwrap_or(0);
    let placements = if matches!(sharing, Sharing::Migrating(_)) { PLACEMENTS } else { 0 };
    let is_valid = flags & !(CL_MEM_ALLOC_WRITE_COMBINED_INTEL | placements) == 0
        && flags & PLACEMENTS != PLACEMENTS;
    ensure!(is_valid, InvalidProperty, "{flags:#x} are no flags for this kind of allocation");
    Ok(context.allocate_shared(sharing, size, alignment.into(), flags)? as Address)
}

pub extern "C" fn clHostMemAllocINTEL(
    context: Handle<Context>,
    properties: PropertyList,
    size: u64,
    alignment: cl_uint,
    status: Out<cl_int>,
) -> Address {
    produce("clHostMemAllocINTEL", status, || {
        allocate(&*context.get()?, Sharing::Host, properties, size, alignment)
    })
}

pub extern "C" fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: PropertyList,
    size: u64,
    alignment: cl_uint,
    status: Out<cl_int>,
) -> Address {
    produce("clDeviceMemAllocINTEL", status, || {
        allocate(&*context.get()?, Sharing::Device(device.owned()?), properties, size, alignment)
    })
}

pub extern "C" fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: PropertyList,
    size: u64,
    alignment: cl_uint,
    status: Out<cl_int>,
) -> Address {
    produce("clSharedMemAllocINTEL", status, || {
        allocate(
            &*context.get()?,
            Sharing::Migrating(device.optional()?),
            properties,
            size,
            alignment,
        )
    })
}

/// The unified allocation that `pointer` is in. Shared virtual memory is none.
fn unified(context: &Context, pointer: HostPointer) -> Option<Arc<SharedAllocation>> {
    let found = context.allocation_with(pointer.address(), 0);
    found.filter(|allocation| !matches!(allocation.sharing, Sharing::Virtual { .. }))
}

fn free(context: Handle<Context>, pointer: HostPointer, blocking: bool) -> Result<()> {
    let context = context.get()?;
    let is_known = pointer.is_null() || unified(&context, pointer).is_some();
    ensure!(is_known, InvalidValue, "{:#x} is in no unified allocation", pointer.address());
    context.free_shared(pointer.address(), blocking)
}

pub extern "C" fn clMemFreeINTEL(context: Handle<Context>, pointer: HostPointer) -> cl_int {
    entry("clMemFreeINTEL", || free(context, pointer, false))
}

pub extern "C" fn clMemBlockingFreeINTEL(context: Handle<Context>, pointer: HostPointer) -> cl_int {
    entry("clMemBlockingFreeINTEL", || free(context, pointer, true))
}

pub extern "C" fn clGetMemAllocInfoINTEL<'v>(
    context: Handle<Context>,
    pointer: HostPointer,
    query: cl_uint,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetMemAllocInfoINTEL", || {
        let allocation = unified(&*context.get()?, pointer);
        let answer = Answer(room, value, size);
        let (range, flags) =
            allocation.as_ref().map_or((0..0, 0), |own| (own.range.clone(), own.flags));
        let (kind, device) = match allocation.as_ref().map(|own| &own.sharing) {
            Some(Sharing::Host) => (CL_MEM_TYPE_HOST_INTEL, None),
            Some(Sharing::Device(device)) => (CL_MEM_TYPE_DEVICE_INTEL, Some(device)),
            Some(Sharing::Migrating(device)) => (CL_MEM_TYPE_SHARED_INTEL, device.as_ref()),
            Some(Sharing::Virtual { .. }) | None => (CL_MEM_TYPE_UNKNOWN_INTEL, None),
        };
        match query {
            CL_MEM_ALLOC_TYPE_INTEL => answer.uint(kind),
            CL_MEM_ALLOC_BASE_PTR_INTEL => answer.wide(range.start),
            CL_MEM_ALLOC_SIZE_INTEL => answer.wide(range.end - range.start),
            CL_MEM_ALLOC_DEVICE_INTEL => answer.object(device),
            _ if u64::from(query) == CL_MEM_ALLOC_FLAGS_INTEL => answer.wide(flags),
            _ => unknown(query),
        }
    })
}

pub extern "C" fn clSetKernelArgMemPointerINTEL(
    kernel: Handle<Kernel>,
    index: cl_uint,
    pointer: HostPointer,
) -> cl_int {
    entry("clSetKernelArgMemPointerINTEL", || {
        kernel.get()?.set_arg(index, ArgValue::Address(pointer.address()))
    })
}

pub extern "C" fn clEnqueueMemFillINTEL<'p, 'w>(
    queue: Handle<Queue>,
    to: HostPointer,
    pattern: Array<'p, u8>,
    pattern_size: Size<'p>,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueMemFillINTEL", CL_COMMAND_MEMFILL_INTEL, |queue| {
        fill(fill_region(queue, to, size)?, pattern, pattern_size)
    })
}

/// The form of earlier versions of the extension.
pub extern "C" fn clEnqueueMemsetINTEL<'w>(
    queue: Handle<Queue>,
    to: HostPointer,
    value: cl_int,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueMemsetINTEL", CL_COMMAND_MEMFILL_INTEL, |queue| {
        Command::fill(fill_region(queue, to, size)?, &[value as u8])
    })
}

fn fill_region(queue: &Queue, to: HostPointer, size: u64) -> Result<cruller_runtime::Region> {
    let reachable = queue.device.info().system_svm || queue.context.is_shared(to.address(), 0);
    ensure!(reachable, InvalidValue, "the device cannot reach {:#x}", to.address());
    queue.context.region_at(to, size)
}

pub extern "C" fn clEnqueueMemcpyINTEL<'w>(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: HostPointer,
    from: HostPointer,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueMemcpyINTEL", CL_COMMAND_MEMCPY_INTEL, |queue| {
        Command::copy(queue.context.region_at(from, size)?, queue.context.region_at(to, size)?)
    })
}

pub extern "C" fn clEnqueueMigrateMemINTEL<'w>(
    queue: Handle<Queue>,
    _pointer: HostPointer,
    _size: u64,
    flags: cl_mem_migration_flags,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueMigrateMemINTEL", CL_COMMAND_MIGRATEMEM_INTEL, |_| {
        check_migration_flags(flags).map(|()| Command::nothing())
    })
}

pub extern "C" fn clEnqueueMemAdviseINTEL<'w>(
    queue: Handle<Queue>,
    _pointer: HostPointer,
    _size: u64,
    advice: cl_uint,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueMemAdviseINTEL", CL_COMMAND_MEMADVISE_INTEL, |_| {
        ensure!(advice == 0, InvalidValue, "the extension defines no advice {advice:#x}");
        Ok(Command::nothing())
    })
}
