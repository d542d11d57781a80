//! Shared virtual memory. It is coherent on every device, so mapping it only takes a place in a queue.

use crate::enqueue::Enqueue;
use crate::entry::produce;
use crate::ffi::Address;
use crate::memory::{check_migration_flags, map_mode};
use crate::prelude::*;
use crate::transfer::fill;
use cruller_runtime::{MemFlags, Region, Sharing};

type FreeCallback = extern "C" fn(Handle<Queue>, cl_uint, *mut HostPointer, UserData);

pub extern "C" fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: u64,
    alignment: cl_uint,
) -> Address {
    produce("clSVMAlloc", Out::NULL, || {
        let fine_grained = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        let sharing =
            CL_MEM_SVM_FINE_GRAIN_BUFFER | if fine_grained { CL_MEM_SVM_ATOMICS } else { 0 };
        let access = MemFlags::parse(flags & !sharing)?;
        ensure!(
            MemFlags::DEVICE_ACCESS.contains(access),
            InvalidValue,
            "{flags:#x} are no SVM flags"
        );
        let sharing = Sharing::Virtual { is_fine_grained: fine_grained };
        Ok(context.get()?.allocate_shared(sharing, size, alignment.into(), 0)? as Address)
    })
}

pub extern "C" fn clSVMFree(context: Handle<Context>, pointer: HostPointer) {
    entry("clSVMFree", || context.get()?.free_shared(pointer.address(), false));
}

pub extern "C" fn clEnqueueSVMFree<'n, 'w>(
    queue: Handle<Queue>,
    count: Count<'n>,
    pointers: Array<'n, HostPointer>,
    free: Option<FreeCallback>,
    user_data: UserData,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueSVMFree", CL_COMMAND_SVM_FREE, |object| {
        let mut pointers = pointers.list(count, Code::InvalidValue)?.to_vec();
        let context = object.context.clone();
        Ok(Command::call(Box::new(move || match free {
            Some(free) => free(queue, pointers.len() as cl_uint, pointers.as_mut_ptr(), user_data),
            None => {
                pointers.into_iter().for_each(|pointer| clSVMFree(Handle::of(&context), pointer))
            }
        })))
    })
}

pub extern "C" fn clEnqueueSVMMemcpy<'w>(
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
    call.run("clEnqueueSVMMemcpy", CL_COMMAND_SVM_MEMCPY, |_| copy(to, from, size))
}

pub fn copy(to: HostPointer, from: HostPointer, size: u64) -> Result<Command> {
    if size == 0 {
        return Ok(Command::nothing());
    }
    Command::copy(Region::host(from, size)?, Region::host(to, size)?)
}

pub extern "C" fn clEnqueueSVMMemFill<'p, 'w>(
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
    call.run("clEnqueueSVMMemFill", CL_COMMAND_SVM_MEMFILL, |_| {
        fill(Region::host(to, size)?, pattern, pattern_size)
    })
}

pub extern "C" fn clEnqueueSVMMap<'w>(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: HostPointer,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueSVMMap", CL_COMMAND_SVM_MAP, |_| {
        ensure!(!pointer.is_null() && size > 0, InvalidValue, "there is nothing to map");
        map_mode(flags).map(|_| Command::nothing())
    })
}

pub extern "C" fn clEnqueueSVMUnmap<'w>(
    queue: Handle<Queue>,
    pointer: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueSVMUnmap", CL_COMMAND_SVM_UNMAP, |_| {
        ensure!(!pointer.is_null(), InvalidValue, "the pointer is null");
        Ok(Command::nothing())
    })
}

pub extern "C" fn clEnqueueSVMMigrateMem<'n, 'w>(
    queue: Handle<Queue>,
    count: Count<'n>,
    pointers: Array<'n, HostPointer>,
    sizes: Array<'n, u64>,
    flags: cl_mem_migration_flags,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueSVMMigrateMem", CL_COMMAND_SVM_MIGRATE_MEM, |queue| {
        check_migration_flags(flags)?;
        for (index, pointer) in pointers.filled_list(count)?.iter().enumerate() {
            let address = pointer.address();
            let size = sizes.slice(count).map_or(0, |sizes| sizes[index]);
            let within = address != 0 && (size == 0 || queue.context.is_shared(address, size));
            ensure!(within, InvalidValue, "range {index} is not within an SVM allocation");
        }
        Ok(Command::nothing())
    })
}
