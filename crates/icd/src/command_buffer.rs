//! `cl_khr_command_buffer`: the objects, and their replay.

use crate::device_info::QUEUE_PROPERTIES;
use crate::enqueue::Enqueue;
use crate::ffi::Properties;
use crate::prelude::*;
use cruller_runtime::features;
use cruller_runtime::recording::{CommandBuffer, Fields};

// The extension is provisional, so its numbers stand here, as they are in the version that is advertised.
const DEVICE_SUPPORTED_QUEUE_PROPERTIES: cl_device_info = 0x129A;
const DEVICE_CAPABILITIES: cl_device_info = 0x12A9;
const DEVICE_REQUIRED_QUEUE_PROPERTIES: cl_device_info = 0x12AA;
const DEVICE_MUTABLE_FIELDS: cl_device_info = 0x12B0;
const CAN_PRINT: cl_bitfield = 1 << 0;
const CAN_ENQUEUE: cl_bitfield = 1 << 1;
const CAN_OVERLAP_ITSELF: cl_bitfield = 1 << 2;

const FLAGS: u64 = 0x1293;
const SIMULTANEOUS_USE: cl_bitfield = 1 << 0;
const MUTABLE: cl_bitfield = 1 << 1;
pub const ASSERTS: u64 = 0x12B7;
pub const NO_ADDITIONAL_GROUPS: cl_bitfield = 1 << 0;

const QUEUES: cl_uint = 0x1294;
const NUM_QUEUES: cl_uint = 0x1295;
const REFERENCE_COUNT: cl_uint = 0x1296;
const STATE: cl_uint = 0x1297;
const PROPERTIES_ARRAY: cl_uint = 0x1298;
const CONTEXT: cl_uint = 0x1299;

const COMMAND_TYPE: cl_command_type = 0x12A8;

pub fn capabilities(
    device: &Arc<Device>,
    query: cl_device_info,
    answer: &Answer,
) -> Option<Result<()>> {
    Some(answer.wide(match query {
        DEVICE_CAPABILITIES => {
            let enqueues = features::has(&device.info().target, features::DEVICE_ENQUEUE);
            CAN_PRINT | CAN_OVERLAP_ITSELF | if enqueues { CAN_ENQUEUE } else { 0 }
        }
        DEVICE_SUPPORTED_QUEUE_PROPERTIES => QUEUE_PROPERTIES,
        DEVICE_REQUIRED_QUEUE_PROPERTIES => 0,
        DEVICE_MUTABLE_FIELDS => Fields::all().bits(),
        _ => return None,
    }))
}

fn only_queue(queues: &[Handle<Queue>]) -> Result<Handle<Queue>> {
    let &[queue] = queues else {
        bail!(InvalidValue, "a command buffer has one queue, not {}", queues.len())
    };
    Ok(queue)
}

pub extern "C" fn clCreateCommandBufferKHR<'n>(
    count: Count<'n>,
    queues: Array<'n, Handle<Queue>>,
    properties: PropertyList,
    status: Out<cl_int>,
) -> Handle<CommandBuffer> {
    create("clCreateCommandBufferKHR", status, || {
        let queue = only_queue(queues.filled_list(count)?)?.owned()?;
        let properties = Properties::read(properties, &[FLAGS, ASSERTS], Code::InvalidValue)?;
        let [flags, asserts] = [FLAGS, ASSERTS].map(|name| properties.get(name).unwrap_or(0));
        let are_known =
            flags & !(SIMULTANEOUS_USE | MUTABLE) == 0 && asserts & !NO_ADDITIONAL_GROUPS == 0;
        ensure!(
            are_known,
            InvalidValue,
            "the flags {flags:#x} or the assertions {asserts:#x} are unknown"
        );
        CommandBuffer::new(queue, flags & MUTABLE != 0, properties.raw)
    })
}

pub extern "C" fn clRetainCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    entry("clRetainCommandBufferKHR", || buffer.retain())
}

pub extern "C" fn clReleaseCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    entry("clReleaseCommandBufferKHR", || buffer.release())
}

pub extern "C" fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    entry("clFinalizeCommandBufferKHR", || buffer.get()?.finalise())
}

pub extern "C" fn clEnqueueCommandBufferKHR<'n, 'w>(
    count: Count<'n>,
    queues: Array<'n, Handle<Queue>>,
    buffer: Handle<CommandBuffer>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    entry("clEnqueueCommandBufferKHR", || {
        let buffer = buffer.get()?;
        let handle = match queues.list(count, Code::InvalidValue)? {
            [] => Handle::of(&buffer.queue),
            queues => only_queue(queues)?,
        };
        let queue = handle.get()?;
        Enqueue::new(handle, waits, list, event).submit(
            &queue,
            COMMAND_TYPE,
            buffer.replay(&queue)?,
        )
    })
}

pub extern "C" fn clGetCommandBufferInfoKHR<'v>(
    buffer: Handle<CommandBuffer>,
    query: cl_uint,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetCommandBufferInfoKHR", || {
        let buffer = buffer.get()?;
        let answer = Answer(room, value, size);
        match query {
            QUEUES => answer.object(&buffer.queue),
            NUM_QUEUES => answer.uint(1),
            REFERENCE_COUNT => answer.references(&buffer),
            STATE => answer.uint(buffer.phase() as u32),
            PROPERTIES_ARRAY => answer.list(&buffer.properties),
            CONTEXT => answer.object(&buffer.queue.context),
            _ => unknown(query),
        }
    })
}
