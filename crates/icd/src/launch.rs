//! Launching kernels.

use crate::enqueue::Enqueue;
use crate::prelude::*;

fn checked_dimensions(dimensions: cl_uint) -> Result<usize> {
    ensure!((1..=3).contains(&dimensions), InvalidWorkDimension, "{dimensions} is not 1, 2 or 3");
    Ok(dimensions as usize)
}

pub extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    waits: cl_uint,
    list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueNDRangeKernel", CL_COMMAND_NDRANGE_KERNEL, |queue| {
        let (kernel, count) = (kernel.get()?, checked_dimensions(dimensions)?);
        let global = global.array(count).unwrap_or(&[0; 3][..count]);
        kernel.launch(queue, kernel.range(queue, offset.array(count), global, local.array(count))?)
    })
}

pub extern "C" fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    waits: cl_uint,
    list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueTask", CL_COMMAND_TASK, |queue| {
        let kernel = kernel.get()?;
        kernel.launch(queue, kernel.range(queue, None, &[1], Some(&[1]))?)
    })
}

pub extern "C" fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: Out<u64>,
) -> cl_int {
    entry("clGetKernelSuggestedLocalWorkSize", || {
        let (queue, kernel, count) = (queue.get()?, kernel.get()?, checked_dimensions(dimensions)?);
        let global = global.array(count).filter(|sizes| !sizes.contains(&0));
        let global = global.ok_or_else(|| error!(InvalidGlobalWorkSize, "the range is empty"))?;
        ensure!(!local.is_null(), InvalidValue, "there is no place for the size");
        let range = kernel.range(&queue, offset.array(count), global, None)?;
        // The arguments must be fit for a launch.
        kernel.launch(&queue, range)?;
        local.set_all(&range.local[..count]);
        Ok(())
    })
}
