//! Launching kernels.

use crate::enqueue::Enqueue;
use crate::prelude::*;

pub fn checked_dimensions(dimensions: Count) -> Result<usize> {
    let dimensions = dimensions.get();
    ensure!((1..=3).contains(&dimensions), InvalidWorkDimension, "{dimensions} is not 1, 2 or 3");
    Ok(dimensions as usize)
}

pub extern "C" fn clEnqueueNDRangeKernel<'d, 'w>(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: Count<'d>,
    offset: Array<'d, usize>,
    global: Array<'d, usize>,
    local: Array<'d, usize>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueNDRangeKernel", CL_COMMAND_NDRANGE_KERNEL, |queue| {
        let kernel = kernel.get()?;
        let count = checked_dimensions(dimensions)?;
        let global = global.slice(dimensions).unwrap_or(&[0; 3][..count]);
        kernel.launch(
            queue,
            kernel.range(queue, offset.slice(dimensions), global, local.slice(dimensions))?,
        )
    })
}

pub extern "C" fn clEnqueueTask<'w>(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueTask", CL_COMMAND_TASK, |queue| {
        let kernel = kernel.get()?;
        kernel.launch(queue, kernel.range(queue, None, &[1], Some(&[1]))?)
    })
}

pub extern "C" fn clGetKernelSuggestedLocalWorkSize<'d>(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: Count<'d>,
    offset: Array<'d, usize>,
    global: Array<'d, usize>,
    local: OutArray<'d, u64>,
) -> cl_int {
    entry("clGetKernelSuggestedLocalWorkSize", || {
        let queue = queue.get()?;
        let kernel = kernel.get()?;
        checked_dimensions(dimensions)?;
        let global = global.slice(dimensions).filter(|sizes| !sizes.contains(&0));
        let global = global.ok_or_else(|| error!(InvalidGlobalWorkSize, "the range is empty"))?;
        ensure!(!local.is_null(), InvalidValue, "there is no place for the size");
        let range = kernel.range(&queue, offset.slice(dimensions), global, None)?;
        // The arguments must be fit for a launch.
        kernel.launch(&queue, range)?;
        local.write(dimensions, &range.local);
        Ok(())
    })
}
