//! Images.

use crate::enqueue::Enqueue;
use crate::entry::produce;
use crate::ffi::{Address, Unsized};
use crate::memory::{image_type, map_mode, memory_properties};
use crate::prelude::*;
use crate::transfer::{Triple, read, write};
use cruller_runtime::{Format, ImageShape, ImageType, MemFlags};

/// `cl_image_desc`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    object_type: cl_mem_object_type,
    width: u64,
    height: u64,
    depth: u64,
    layers: u64,
    pitches: [u64; 2],
    mip_levels: cl_uint,
    samples: cl_uint,
    parent: Handle<Mem>,
}

const _: () = assert!(size_of::<Description>() == size_of::<cl_image_desc>());

fn required_format(format: In<Format>) -> Result<Format> {
    format.get().ok_or_else(|| error!(InvalidImageFormatDescriptor, "the format is null"))
}

pub extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: PropertyList,
    flags: cl_mem_flags,
    format: In<Format>,
    description: In<Description>,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Mem> {
    create("clCreateImage", status, || {
        let context = context.get()?;
        let flags = MemFlags::parse(flags)?;
        let format = required_format(format)?;
        let invalid = |error: cruller_runtime::Error| error.with_code(Code::InvalidImageDescriptor);
        let given = description.required("image description").map_err(invalid)?;
        let image_type = image_type(given.object_type).map_err(invalid)?;
        ensure!(
            given.mip_levels == 0 && given.samples == 0,
            InvalidImageDescriptor,
            "mipmaps and samples are not supported"
        );
        let height = if image_type.has_height() { given.height } else { 1 };
        let slices = match image_type {
            ImageType::D3 => given.depth,
            ImageType::D1Array | ImageType::D2Array => given.layers,
            ImageType::D1 | ImageType::D1Buffer | ImageType::D2 => 1,
        };
        let shape = ImageShape {
            image_type,
            format,
            size: [given.width, height, slices],
            pitches: given.pitches,
        };
        Mem::image(
            &context,
            flags,
            shape,
            host,
            given.parent.optional().map_err(invalid)?,
            memory_properties(properties)?,
        )
    })
}

pub extern "C" fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<Format>,
    description: In<Description>,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Mem> {
    clCreateImageWithProperties(
        context,
        PropertyList::NULL,
        flags,
        format,
        description,
        host,
        status,
    )
}

/// The calls of OpenCL 1.0 have no descriptor to blame for bad pitches.
fn create_plain(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<Format>,
    image_type: ImageType,
    size: [u64; 3],
    pitches: [u64; 2],
    host: HostPointer,
) -> Result<Arc<Mem>> {
    let context = context.get()?;
    let flags = MemFlags::parse(flags)?;
    let shape = ImageShape { image_type, format: required_format(format)?, size, pitches };
    ensure!(image_type == ImageType::D2 || size[2] > 1, InvalidImageSize, "the depth is below 2");
    Mem::image(&context, flags, shape, host, None, Vec::new()).map_err(|error| match error.code {
        Code::InvalidImageDescriptor => error.with_code(Code::InvalidImageSize),
        _ => error,
    })
}

pub extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<Format>,
    width: u64,
    height: u64,
    row: u64,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Mem> {
    create("clCreateImage2D", status, || {
        create_plain(context, flags, format, ImageType::D2, [width, height, 1], [row, 0], host)
    })
}

pub extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<Format>,
    width: u64,
    height: u64,
    depth: u64,
    row: u64,
    slice: u64,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Mem> {
    create("clCreateImage3D", status, || {
        create_plain(
            context,
            flags,
            format,
            ImageType::D3,
            [width, height, depth],
            [row, slice],
            host,
        )
    })
}

pub extern "C" fn clGetSupportedImageFormats<'n>(
    context: Handle<Context>,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
    room: Count<'n>,
    formats: OutArray<'n, Format>,
    count: Out<cl_uint>,
) -> cl_int {
    entry("clGetSupportedImageFormats", || {
        context.get()?;
        let read_only =
            MemFlags::parse(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?.contains(MemFlags::READ_ONLY);
        ensure!(room.get() > 0 || formats.is_null(), InvalidValue, "there is room for no format");
        let written = !read_only || flags & CL_MEM_KERNEL_READ_AND_WRITE != 0;
        formats.write_and_count(room, count, &Format::supported(image_type(object_type)?, written));
        Ok(())
    })
}

pub extern "C" fn clGetImageInfo<'v>(
    object: Handle<Mem>,
    query: cl_image_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetImageInfo", || {
        let object = object.get()?;
        let answer = Answer(room, value, size);
        let image = object.as_image()?;
        let kind = image.image_type;
        let layout = &image.descriptor;
        let size_if = |has: bool, size: u64| answer.wide(if has { size } else { 0 });
        match query {
            CL_IMAGE_FORMAT => answer.list(&[image.format]),
            CL_IMAGE_ELEMENT_SIZE => answer.wide(layout.pixel_size.into()),
            CL_IMAGE_ROW_PITCH => answer.wide(layout.row_pitch),
            CL_IMAGE_SLICE_PITCH => size_if(kind.has_slices(), layout.slice_pitch),
            CL_IMAGE_WIDTH => answer.wide(layout.width.into()),
            CL_IMAGE_HEIGHT => size_if(kind.has_height(), layout.height.into()),
            CL_IMAGE_DEPTH => size_if(kind == ImageType::D3, layout.depth.into()),
            CL_IMAGE_ARRAY_SIZE => {
                size_if(kind.has_slices() && kind != ImageType::D3, layout.depth.into())
            }
            CL_IMAGE_BUFFER => {
                answer.object(object.parent.as_ref().filter(|parent| parent.image.is_none()))
            }
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => answer.uint(0),
            _ => unknown(query),
        }
    })
}

pub extern "C" fn clEnqueueReadImage<'w>(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    blocking: cl_bool,
    origin: Triple,
    extent: Triple,
    row: u64,
    slice: u64,
    host: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueReadImage", CL_COMMAND_READ_IMAGE, |_| {
        let image = image.get()?;
        let pixels = image.pixel_region(origin.triple()?, extent.triple()?)?;
        let host = image.host_pixels(&pixels, host, [row, slice])?;
        read(pixels, host)
    })
}

pub extern "C" fn clEnqueueWriteImage<'w>(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    blocking: cl_bool,
    origin: Triple,
    extent: Triple,
    row: u64,
    slice: u64,
    host: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    call.run("clEnqueueWriteImage", CL_COMMAND_WRITE_IMAGE, |_| {
        let image = image.get()?;
        let pixels = image.pixel_region(origin.triple()?, extent.triple()?)?;
        let host = image.host_pixels(&pixels, host, [row, slice])?;
        write(pixels, host)
    })
}

pub extern "C" fn clEnqueueCopyImage<'w>(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: Triple,
    to_origin: Triple,
    extent: Triple,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueCopyImage", CL_COMMAND_COPY_IMAGE, |_| {
        copy([from, to], [from_origin, to_origin], extent)
    })
}

pub fn copy(
    [from, to]: [Handle<Mem>; 2],
    [from_origin, to_origin]: [Triple; 2],
    extent: Triple,
) -> Result<Command> {
    let from = from.get()?;
    let to = to.get()?;
    ensure!(
        from.as_image()?.format == to.as_image()?.format,
        ImageFormatMismatch,
        "the formats differ"
    );
    let source = from.pixel_region(from_origin.triple()?, extent.triple()?)?;
    Command::copy(source, to.pixel_region(to_origin.triple()?, extent.triple()?)?)
}

/// The pixels of an image and the bytes of a buffer that a copy goes between.
pub fn pixels_and_bytes(
    image: Handle<Mem>,
    origin: Triple,
    extent: Triple,
    buffer: Handle<Mem>,
    offset: u64,
) -> Result<[cruller_runtime::Region; 2]> {
    let image = image.get()?;
    let buffer = buffer.get()?;
    let backs = image.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, &buffer));
    ensure!(
        !(backs && image.as_image()?.image_type == ImageType::D1Buffer),
        InvalidMemObject,
        "the image is a view of the buffer"
    );
    let pixels = image.pixel_region(origin.triple()?, extent.triple()?)?;
    let bytes = buffer.packed_region(offset, pixels.extent())?;
    Ok([pixels, bytes])
}

pub extern "C" fn clEnqueueCopyImageToBuffer<'w>(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    buffer: Handle<Mem>,
    origin: Triple,
    extent: Triple,
    offset: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueCopyImageToBuffer", CL_COMMAND_COPY_IMAGE_TO_BUFFER, |_| {
        let [pixels, bytes] = pixels_and_bytes(image, origin, extent, buffer, offset)?;
        Command::copy(pixels, bytes)
    })
}

pub extern "C" fn clEnqueueCopyBufferToImage<'w>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    image: Handle<Mem>,
    offset: u64,
    origin: Triple,
    extent: Triple,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueCopyBufferToImage", CL_COMMAND_COPY_BUFFER_TO_IMAGE, |_| {
        let [pixels, bytes] = pixels_and_bytes(image, origin, extent, buffer, offset)?;
        Command::copy(bytes, pixels)
    })
}

pub extern "C" fn clEnqueueFillImage<'w>(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    colour: Unsized,
    origin: Triple,
    extent: Triple,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueFillImage", CL_COMMAND_FILL_IMAGE, |_| fill(image, colour, origin, extent))
}

pub fn fill(
    image: Handle<Mem>,
    colour: Unsized,
    origin: Triple,
    extent: Triple,
) -> Result<Command> {
    let image = image.get()?;
    let length = image.as_image()?.colour_components() * size_of::<u32>();
    // SAFETY: A colour has four components of 32 bits, or one for a depth image.
    let bytes = unsafe { colour.bytes(length) };
    let bytes = bytes.ok_or_else(|| error!(InvalidValue, "the colour is null"))?;
    let colour: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
    image.fill_pixels(origin.triple()?, extent.triple()?, &colour)
}

pub extern "C" fn clEnqueueMapImage<'w>(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    extent: Triple,
    row: Out<u64>,
    slice: Out<u64>,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
    status: Out<cl_int>,
) -> Address {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    produce("clEnqueueMapImage", status, || {
        let queue = queue.get()?;
        let object = image.get()?;
        let image = object.as_image()?;
        let has_slices = image.image_type.has_slices();
        ensure!(
            !(row.is_null() || has_slices && slice.is_null()),
            InvalidValue,
            "there is no place for a pitch"
        );
        let pixels = object.pixel_region(origin.triple()?, extent.triple()?)?;
        let submit = |command| call.submit(&queue, CL_COMMAND_MAP_IMAGE, command);
        let address = object.map(&pixels, map_mode(flags)?, submit)?;
        row.set(image.descriptor.row_pitch);
        slice.set(if has_slices { image.descriptor.slice_pitch } else { 0 });
        Ok(address as Address)
    })
}
