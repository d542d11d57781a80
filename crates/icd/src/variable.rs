//! `cl_intel_global_variable_access`, by which SYCL reads and writes a `device_global`.

use crate::enqueue::Enqueue;
use crate::prelude::*;
use cruller_runtime::Region;

const READ_COMMAND: cl_command_type = 0x418E;
const WRITE_COMMAND: cl_command_type = 0x418F;

fn variable(program: &Program, device: &Device, name: Text) -> Result<Region> {
    program.variable(device, &name.text().ok_or_else(|| error!(InvalidValue, "the name is null"))?)
}

fn part(
    queue: &Queue,
    program: Handle<Program>,
    name: Text,
    offset: u64,
    size: u64,
) -> Result<Region> {
    let program = program.get()?;
    queue.context.check_owns(&program.context, "program")?;
    variable(&program, &queue.device, name)?.part(offset, size)
}

pub extern "C" fn clEnqueueReadGlobalVariableINTEL<'w>(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: Text,
    blocking: cl_bool,
    size: u64,
    offset: u64,
    to: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueReadGlobalVariableINTEL", READ_COMMAND, |queue| {
        Command::copy(part(queue, program, name, offset, size)?, queue.context.region_at(to, size)?)
    })
}

pub extern "C" fn clEnqueueWriteGlobalVariableINTEL<'w>(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: Text,
    blocking: cl_bool,
    size: u64,
    offset: u64,
    from: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueWriteGlobalVariableINTEL", WRITE_COMMAND, |queue| {
        Command::copy(
            queue.context.region_at(from, size)?,
            part(queue, program, name, offset, size)?,
        )
    })
}

pub extern "C" fn clGetDeviceGlobalVariablePointerINTEL(
    device: Handle<Device>,
    program: Handle<Program>,
    name: Text,
    size: Out<u64>,
    address: Out<u64>,
) -> cl_int {
    entry("clGetDeviceGlobalVariablePointerINTEL", || {
        let region = variable(&*program.get()?, &*device.get()?, name)?;
        ensure!(!address.is_null(), InvalidValue, "there is no place for the address");
        size.set(region.bytes());
        address.set(region.address());
        Ok(())
    })
}
