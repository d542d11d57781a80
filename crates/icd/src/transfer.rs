//! Reading, writing, copying and filling buffers.

use crate::enqueue::Enqueue;
use crate::prelude::*;
use cruller_runtime::Region;

/// An origin or a region.
pub type Triple<'a> = In<'a, [usize; 3]>;

/// The command that reads `region` of an object into `host`.
pub fn read(region: Region, host: Region) -> Result<Command> {
    region.owner().map_or(Ok(()), |object| object.flags.check_host_access(true, false))?;
    Command::copy(region, host)
}

/// The command that writes `host` to `region` of an object.
pub fn write(region: Region, host: Region) -> Result<Command> {
    region.owner().map_or(Ok(()), |object| object.flags.check_host_access(false, true))?;
    Command::copy(host, region)
}

/// The command that fills `region` with the application's pattern.
pub fn fill<'p>(region: Region, pattern: Array<'p, u8>, pattern_size: Size<'p>) -> Result<Command> {
    let size = pattern_size.get();
    ensure!(size <= 128, InvalidValue, "a pattern of {size} bytes is too long");
    Command::fill(region, pattern.slice(pattern_size).unwrap_or_default())
}

pub extern "C" fn clEnqueueReadBuffer<'w>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: cl_bool,
    offset: u64,
    size: u64,
    host: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueReadBuffer", CL_COMMAND_READ_BUFFER, |_| {
        read(buffer.get()?.linear_region(offset, size)?, Region::host(host, size)?)
    })
}

pub extern "C" fn clEnqueueWriteBuffer<'w>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: cl_bool,
    offset: u64,
    size: u64,
    host: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueWriteBuffer", CL_COMMAND_WRITE_BUFFER, |_| {
        write(buffer.get()?.linear_region(offset, size)?, Region::host(host, size)?)
    })
}

pub extern "C" fn clEnqueueCopyBuffer<'w>(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_offset: u64,
    to_offset: u64,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueCopyBuffer", CL_COMMAND_COPY_BUFFER, |_| {
        copy([from, to], [from_offset, to_offset], size)
    })
}

pub fn copy(
    [from, to]: [Handle<Mem>; 2],
    [from_offset, to_offset]: [u64; 2],
    size: u64,
) -> Result<Command> {
    let from = from.get()?;
    let to = to.get()?;
    Command::copy(from.linear_region(from_offset, size)?, to.linear_region(to_offset, size)?)
}

pub extern "C" fn clEnqueueFillBuffer<'p, 'w>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    pattern: Array<'p, u8>,
    pattern_size: Size<'p>,
    offset: u64,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueFillBuffer", CL_COMMAND_FILL_BUFFER, |_| {
        fill(buffer.get()?.linear_region(offset, size)?, pattern, pattern_size)
    })
}

pub extern "C" fn clEnqueueReadBufferRect<'w>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: cl_bool,
    origin: Triple,
    host_origin: Triple,
    extent: Triple,
    row: u64,
    slice: u64,
    host_row: u64,
    host_slice: u64,
    host: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueReadBufferRect", CL_COMMAND_READ_BUFFER_RECT, |_| {
        let region = buffer.get()?.rect_region(origin.triple()?, [row, slice], extent.triple()?)?;
        let origin = host_origin.triple()?;
        let pitches = [host_row, host_slice];
        read(region, Region::host_rect(host, origin, pitches, extent.triple()?)?)
    })
}

pub extern "C" fn clEnqueueWriteBufferRect<'w>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: cl_bool,
    origin: Triple,
    host_origin: Triple,
    extent: Triple,
    row: u64,
    slice: u64,
    host_row: u64,
    host_slice: u64,
    host: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueWriteBufferRect", CL_COMMAND_WRITE_BUFFER_RECT, |_| {
        let region = buffer.get()?.rect_region(origin.triple()?, [row, slice], extent.triple()?)?;
        let origin = host_origin.triple()?;
        let pitches = [host_row, host_slice];
        write(region, Region::host_rect(host, origin, pitches, extent.triple()?)?)
    })
}

pub extern "C" fn clEnqueueCopyBufferRect<'w>(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: Triple,
    to_origin: Triple,
    extent: Triple,
    from_row: u64,
    from_slice: u64,
    to_row: u64,
    to_slice: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueCopyBufferRect", CL_COMMAND_COPY_BUFFER_RECT, |_| {
        copy_rect(
            [from, to],
            [from_origin, to_origin],
            extent,
            [[from_row, from_slice], [to_row, to_slice]],
        )
    })
}

pub fn copy_rect(
    [from, to]: [Handle<Mem>; 2],
    [from_origin, to_origin]: [Triple; 2],
    extent: Triple,
    [from_pitches, to_pitches]: [[u64; 2]; 2],
) -> Result<Command> {
    let from = from.get()?;
    let to = to.get()?;
    let extent = extent.triple()?;
    let source = from.rect_region(from_origin.triple()?, from_pitches, extent)?;
    let target = to.rect_region(to_origin.triple()?, to_pitches, extent)?;
    let unlike = (0..2).all(|axis| source.pitches()[axis] != target.pitches()[axis]);
    ensure!(
        !(unlike && Arc::ptr_eq(&from, &to)),
        InvalidValue,
        "one buffer is given two sets of pitches"
    );
    Command::copy(source, target)
}
