//! Native kernels: functions of the application's that a queue runs.

use crate::enqueue::Enqueue;
use crate::ffi::{Address, required_callback};
use crate::prelude::*;
use cruller_runtime::Native;
use cruller_runtime::os::HostBlock;

pub extern "C" fn clEnqueueNativeKernel<'a, 'n, 'w>(
    queue: Handle<Queue>,
    function: Option<extern "C" fn(Address)>,
    arguments: Array<'a, u8>,
    size: Size<'a>,
    count: Count<'n>,
    buffers: Array<'n, Handle<Mem>>,
    places: Array<'n, Address>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueNativeKernel", CL_COMMAND_NATIVE_KERNEL, |queue| {
        ensure!(
            queue.device.info().runs_native_kernels,
            InvalidOperation,
            "the device runs no native kernels"
        );
        let function = required_callback(function)?;
        ensure!(
            arguments.is_null() == (size.get() == 0),
            InvalidValue,
            "the arguments disagree with their size"
        );
        let given = arguments.slice(size).unwrap_or_default();
        let places = places.list(count, Code::InvalidValue)?;
        let mut copy = HostBlock::new(given.len().max(1) as u64)?;
        let bytes = &mut copy.bytes_mut()[..given.len()];
        bytes.copy_from_slice(given);
        let mut kept = Vec::new();
        for (buffer, place) in buffers.list(count, Code::InvalidValue)?.iter().zip(places) {
            let buffer = buffer.optional()?;
            buffer.iter().try_for_each(|buffer| buffer.check_buffer())?;
            let word = bytes
                .get_mut(place.wrapping_sub(given.as_ptr().addr())..)
                .and_then(|rest| rest.first_chunk_mut());
            *word.ok_or_else(|| {
                error!(InvalidValue, "a buffer's place is outside the arguments")
            })? = buffer.as_ref().map_or(0, |buffer| buffer.host_address()).to_ne_bytes();
            kept.extend(buffer);
        }
        let copy = (!given.is_empty()).then_some(copy);
        let function =
            Box::new(move || function(copy.as_ref().map_or(0, HostBlock::address) as Address));
        Ok(Command::native(Native { function, buffers: kept }))
    })
}
