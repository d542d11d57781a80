//! `cl_khr_command_buffer`: recording commands.

use crate::command_buffer::{ASSERTS, NO_ADDITIONAL_GROUPS};
use crate::ffi::{Properties, Unsized};
use crate::launch::checked_dimensions;
use crate::prelude::*;
use crate::transfer::{self, Triple};
use crate::{image, svm};
use cruller_runtime::Region;
use cruller_runtime::os::heap;
use cruller_runtime::recording::{CommandBuffer, Dispatch, Fields, Setting, SyncPoint};

/// The properties of a recorded launch.
const UPDATABLE_FIELDS: u64 = 0x12B1;
const DISPATCH_ASSERTS: u64 = 0x12B8;

/// The parameters that all these calls have.
struct Record<'a, 'w> {
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList<'a>,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<'a, SyncPoint>,
    handle: Out<'a, Handle<Dispatch>>,
}

impl<'w> Record<'_, 'w> {
    /// The command buffer, and the points that the command follows.
    fn check(&self) -> Result<(Arc<CommandBuffer>, &'w [SyncPoint])> {
        heap::check_room()?;
        let buffer = self.buffer.owned()?;
        ensure!(
            self.queue.is_null(),
            InvalidCommandQueue,
            "a recorded command takes no queue of its own"
        );
        Ok((buffer, self.list.list(self.waits, Code::InvalidSyncPointWaitList)?))
    }

    /// Runs the entry point `name`, whose command `make` gives. That is no launch.
    fn run(self, name: &str, make: impl FnOnce() -> Result<Command>) -> cl_int {
        entry(name, || {
            let (buffer, after) = self.check()?;
            Properties::read(self.properties, &[], Code::InvalidValue)?;
            ensure!(self.handle.is_null(), InvalidValue, "only a launch can be changed later");
            buffer.record(make()?, after).map(|point| self.point.set(point))
        })
    }
}

pub extern "C" fn clCommandBarrierWithWaitListKHR<'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,

    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandBarrierWithWaitListKHR", || Ok(Command::barrier()))
}

pub extern "C" fn clCommandCopyBufferKHR<'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_offset: u64,
    to_offset: u64,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandCopyBufferKHR", || {
        transfer::copy([from, to], [from_offset, to_offset], size)
    })
}

pub extern "C" fn clCommandCopyBufferRectKHR<'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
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
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandCopyBufferRectKHR", || {
        transfer::copy_rect(
            [from, to],
            [from_origin, to_origin],
            extent,
            [[from_row, from_slice], [to_row, to_slice]],
        )
    })
}

pub extern "C" fn clCommandCopyBufferToImageKHR<'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    from: Handle<Mem>,
    to: Handle<Mem>,
    offset: u64,
    origin: Triple,
    extent: Triple,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandCopyBufferToImageKHR", || {
        let [pixels, bytes] = image::pixels_and_bytes(to, origin, extent, from, offset)?;
        Command::copy(bytes, pixels)
    })
}

pub extern "C" fn clCommandCopyImageKHR<'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: Triple,
    to_origin: Triple,
    extent: Triple,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandCopyImageKHR", || image::copy([from, to], [from_origin, to_origin], extent))
}

pub extern "C" fn clCommandCopyImageToBufferKHR<'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    from: Handle<Mem>,
    to: Handle<Mem>,
    origin: Triple,
    extent: Triple,
    offset: u64,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandCopyImageToBufferKHR", || {
        let [pixels, bytes] = image::pixels_and_bytes(from, origin, extent, to, offset)?;
        Command::copy(pixels, bytes)
    })
}

pub extern "C" fn clCommandFillBufferKHR<'p, 'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    to: Handle<Mem>,
    pattern: Array<'p, u8>,
    pattern_size: Size<'p>,
    offset: u64,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandFillBufferKHR", || {
        transfer::fill(to.get()?.linear_region(offset, size)?, pattern, pattern_size)
    })
}

pub extern "C" fn clCommandFillImageKHR<'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    to: Handle<Mem>,
    colour: Unsized,
    origin: Triple,
    extent: Triple,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandFillImageKHR", || image::fill(to, colour, origin, extent))
}

pub extern "C" fn clCommandSVMMemcpyKHR<'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    to: HostPointer,
    from: HostPointer,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandSVMMemcpyKHR", || svm::copy(to, from, size))
}

pub extern "C" fn clCommandSVMMemFillKHR<'p, 'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    to: HostPointer,
    pattern: Array<'p, u8>,
    pattern_size: Size<'p>,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    call.run("clCommandSVMMemFillKHR", || {
        transfer::fill(Region::host(to, size)?, pattern, pattern_size)
    })
}

pub extern "C" fn clCommandNDRangeKernelKHR<'d, 'w>(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: PropertyList,
    kernel: Handle<Kernel>,
    dimensions: Count<'d>,
    offset: Array<'d, usize>,
    global: Array<'d, usize>,
    local: Array<'d, usize>,
    waits: Count<'w>,
    list: Array<'w, SyncPoint>,
    point: Out<SyncPoint>,
    handle: Out<Handle<Dispatch>>,
) -> cl_int {
    let call = Record { buffer, queue, properties, waits, list, point, handle };
    entry("clCommandNDRangeKernelKHR", || {
        let (buffer, after) = call.check()?;
        let properties = Properties::read(
            properties,
            &[UPDATABLE_FIELDS, DISPATCH_ASSERTS],
            Code::InvalidValue,
        )?;
        let fields =
            properties.get(UPDATABLE_FIELDS).map_or(Some(Fields::all()), Fields::from_bits);
        let fields = fields.ok_or_else(|| error!(InvalidValue, "an updatable field is unknown"))?;
        let of_buffer = Properties { raw: buffer.properties.clone() }.get(ASSERTS).unwrap_or(0);
        let asserts = of_buffer | properties.get(DISPATCH_ASSERTS).unwrap_or(0);
        ensure!(
            asserts & !NO_ADDITIONAL_GROUPS == 0,
            InvalidValue,
            "the assertions {asserts:#x} are unknown"
        );
        ensure!(
            asserts == 0 || !local.is_null(),
            InvalidValue,
            "an assertion about groups needs their size"
        );
        let kernel = kernel.owned()?;
        let count = checked_dimensions(dimensions)?;
        let [offset, global, local] =
            [offset, global, local].map(|sizes| sizes.slice(dimensions).map(<[usize]>::to_vec));
        let [offset, global] =
            [offset, global].map(|sizes| sizes.unwrap_or_else(|| vec![0; count]));
        let setting = Setting { kernel, offset, global, local };
        let (new, dispatch) = buffer.record_launch(setting, fields, properties.raw, after)?;
        point.set(new);
        handle.set(Handle::of(&dispatch));
        Ok(())
    })
}
