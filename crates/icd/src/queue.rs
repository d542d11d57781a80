//! Command queues, markers and barriers.

use crate::device_info::QUEUE_PROPERTIES;
use crate::enqueue::Enqueue;
use crate::ffi::Properties;
use crate::prelude::*;
use cruller_runtime::offspring::{LARGEST_QUEUE_BYTES, USUAL_QUEUE_BYTES};
use cruller_runtime::{OnDevice, QueueMode, features};

fn new_queue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    properties: Properties,
) -> Result<Arc<Queue>> {
    let context = context.get()?;
    let device = device.get()?;
    let has = |flag| flags & flag != 0;
    let on_device = has(CL_QUEUE_ON_DEVICE) && has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let known = QUEUE_PROPERTIES
        | if on_device { CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT } else { 0 };
    ensure!(flags & !known == 0, InvalidValue, "{flags:#x} is no valid set of queue properties");
    ensure!(!on_device || has_queues(&device), InvalidQueueProperties, "the device has no queues");
    let size = properties.get(CL_QUEUE_SIZE);
    ensure!(on_device || size.is_none(), InvalidValue, "a host queue has no size");
    let bytes = size.filter(|&bytes| bytes != 0).unwrap_or(USUAL_QUEUE_BYTES.into());
    ensure!(
        bytes <= LARGEST_QUEUE_BYTES.into(),
        InvalidValue,
        "{bytes} bytes exceed {LARGEST_QUEUE_BYTES}"
    );
    let as_default = has(CL_QUEUE_ON_DEVICE_DEFAULT);
    let mode = QueueMode {
        out_of_order: has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        profiling: has(CL_QUEUE_PROFILING_ENABLE),
        on_device: on_device.then_some(OnDevice { bytes: bytes as u32, as_default }),
    };
    let queue = Queue::new(&context, &device, mode, properties.raw)?;
    Ok(if as_default { context.set_default_queue(&queue, false) } else { queue })
}

fn has_queues(device: &Device) -> bool {
    features::has(&device.info().target, features::DEVICE_ENQUEUE)
}

fn flags_of(queue: &Queue) -> cl_command_queue_properties {
    let QueueMode { out_of_order, profiling, on_device } = queue.mode;
    let flag = |is_set: bool, bit| if is_set { bit } else { 0 };
    flag(out_of_order, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        | flag(profiling, CL_QUEUE_PROFILING_ENABLE)
        | flag(on_device.is_some(), CL_QUEUE_ON_DEVICE)
        | flag(on_device.is_some_and(|own| own.as_default), CL_QUEUE_ON_DEVICE_DEFAULT)
}

pub extern "C" fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<Queue>,
) -> cl_int {
    entry("clSetDefaultDeviceCommandQueue", || {
        let context = context.get()?;
        let device = device.get()?;
        context.index_of(&device)?;
        ensure!(has_queues(&device), InvalidOperation, "the device has no queues");
        let queue = queue.get()?;
        let is_there = Arc::ptr_eq(&queue.context, &context) && Arc::ptr_eq(&queue.device, &device);
        ensure!(
            is_there && queue.mode.on_device.is_some(),
            InvalidCommandQueue,
            "the queue is not on this device"
        );
        context.set_default_queue(&queue, true);
        Ok(())
    })
}

pub extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    status: Out<cl_int>,
) -> Handle<Queue> {
    create("clCreateCommandQueue", status, || {
        new_queue(context, device, flags, Properties::default())
    })
}

pub extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: PropertyList,
    status: Out<cl_int>,
) -> Handle<Queue> {
    create("clCreateCommandQueueWithProperties", status, || {
        let known = [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE].map(u64::from);
        let properties = Properties::read(properties, &known, Code::InvalidValue)?;
        new_queue(context, device, properties.get(CL_QUEUE_PROPERTIES).unwrap_or(0), properties)
    })
}

pub extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    entry("clRetainCommandQueue", || queue.retain())
}

pub extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    entry("clReleaseCommandQueue", || queue.release())
}

pub extern "C" fn clGetCommandQueueInfo<'v>(
    queue: Handle<Queue>,
    query: cl_command_queue_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetCommandQueueInfo", || {
        let queue = queue.get()?;
        let answer = Answer(room, value, size);
        match query {
            CL_QUEUE_CONTEXT => answer.object(&queue.context),
            CL_QUEUE_DEVICE => answer.object(&queue.device),
            CL_QUEUE_REFERENCE_COUNT => answer.references(&queue),
            CL_QUEUE_PROPERTIES => answer.wide(flags_of(&queue)),
            CL_QUEUE_PROPERTIES_ARRAY => answer.list(&queue.properties),
            CL_QUEUE_DEVICE_DEFAULT => {
                answer.object(queue.context.default_queue(&queue.device).as_ref())
            }
            CL_QUEUE_SIZE if let Some(own) = queue.mode.on_device => answer.uint(own.bytes),
            CL_QUEUE_SIZE => bail!(InvalidCommandQueue, "a host queue has no size"),
            _ => unknown(query),
        }
    })
}

/// OpenCL 1.0 could change a queue's properties. Later versions let a device refuse.
pub extern "C" fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    _: cl_command_queue_properties,
    _: cl_bool,
    _: Out<cl_command_queue_properties>,
) -> cl_int {
    entry("clSetCommandQueueProperty", || {
        queue.get()?;
        bail!(InvalidOperation, "a queue's properties cannot be changed")
    })
}

pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    entry("clFlush", || queue.get()?.check_on_host())
}

pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    entry("clFinish", || queue.get()?.finish())
}

pub extern "C" fn clEnqueueMarkerWithWaitList<'w>(
    queue: Handle<Queue>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueMarkerWithWaitList", CL_COMMAND_MARKER, |_| Ok(Command::marker()))
}

pub extern "C" fn clEnqueueBarrierWithWaitList<'w>(
    queue: Handle<Queue>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueBarrierWithWaitList", CL_COMMAND_BARRIER, |_| Ok(Command::barrier()))
}

pub extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> cl_int {
    let call = Enqueue::new(queue, Count::ZERO, Array::NULL, event);
    call.run("clEnqueueMarker", CL_COMMAND_MARKER, |_| {
        ensure!(!event.is_null(), InvalidValue, "there is no place for the event");
        Ok(Command::marker())
    })
}

pub extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    let call = Enqueue::new(queue, Count::ZERO, Array::NULL, Out::NULL);
    call.run("clEnqueueBarrier", CL_COMMAND_BARRIER, |_| Ok(Command::barrier()))
}

pub extern "C" fn clEnqueueWaitForEvents<'w>(
    queue: Handle<Queue>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, Out::NULL);
    call.run("clEnqueueWaitForEvents", CL_COMMAND_BARRIER, |_| {
        list.filled_list(waits)?.iter().try_for_each(|event| event.get().map(drop))?;
        Ok(Command::barrier())
    })
}
