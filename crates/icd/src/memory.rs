//! Buffers, and what they share with images: queries, mapping and migration.

use crate::device_address;
use crate::enqueue::Enqueue;
use crate::entry::produce;
use crate::ffi::{Address, Properties, required_callback};
use crate::prelude::*;
use cruller_runtime::{ImageType, MapMode, MemFlags};

const TYPES: [(cl_mem_object_type, ImageType); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageType::D1),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageType::D1Buffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageType::D1Array),
    (CL_MEM_OBJECT_IMAGE2D, ImageType::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageType::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, ImageType::D3),
];

fn object_type(image_type: ImageType) -> cl_mem_object_type {
    TYPES.iter().find(|entry| entry.1 == image_type).map_or(0, |entry| entry.0)
}

pub fn image_type(object_type: cl_mem_object_type) -> Result<ImageType> {
    let found = TYPES.iter().find(|entry| entry.0 == object_type).map(|entry| entry.1);
    found.ok_or_else(|| error!(InvalidValue, "{object_type:#x} is no type of image"))
}

/// No property of images or pipes is supported, but an empty list is valid.
pub fn memory_properties(list: PropertyList) -> Result<Vec<u64>> {
    Ok(Properties::read(list, &[], Code::InvalidProperty)?.raw)
}

pub fn map_mode(flags: cl_map_flags) -> Result<MapMode> {
    const READ_AND_WRITE: cl_map_flags = CL_MAP_READ | CL_MAP_WRITE;
    match flags {
        CL_MAP_READ => Ok(MapMode::Read),
        CL_MAP_WRITE => Ok(MapMode::Write),
        0 | READ_AND_WRITE => Ok(MapMode::ReadWrite),
        CL_MAP_WRITE_INVALIDATE_REGION => Ok(MapMode::Overwrite),
        _ => bail!(InvalidValue, "{flags:#x} is no valid set of map flags"),
    }
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, InvalidValue, "{flags:#x} is no valid set of migration flags");
    Ok(())
}

pub extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: u64,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Mem> {
    create("clCreateBuffer", status, || {
        Mem::buffer(&*context.get()?, MemFlags::parse(flags)?, size, host, Vec::new())
    })
}

pub extern "C" fn clCreateBufferWithProperties(
    context: Handle<Context>,
    properties: PropertyList,
    flags: cl_mem_flags,
    size: u64,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Mem> {
    create("clCreateBufferWithProperties", status, || {
        let context = context.get()?;
        let flags = MemFlags::parse(flags)?;
        let properties =
            Properties::read(properties, &[device_address::HAS_ADDRESS], Code::InvalidProperty)?;
        let flag = properties.get(device_address::HAS_ADDRESS).unwrap_or(0);
        ensure!(flag <= CL_TRUE.into(), InvalidProperty, "{flag} is no cl_bool");
        let buffer = Mem::buffer(&context, flags, size, host, properties.raw)?;
        if device_address::is_wanted(&buffer.properties) {
            buffer.fix_addresses()?;
        }
        Ok(buffer)
    })
}

pub extern "C" fn clCreateSubBuffer(
    buffer: Handle<Mem>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<cl_buffer_region>,
    status: Out<cl_int>,
) -> Handle<Mem> {
    create("clCreateSubBuffer", status, || {
        let buffer = buffer.get()?;
        ensure!(
            kind == CL_BUFFER_CREATE_TYPE_REGION,
            InvalidValue,
            "{kind:#x} is no kind of sub-buffer"
        );
        let cl_buffer_region { origin, size } = region.required("region")?;
        buffer.sub_buffer(MemFlags::parse(flags)?, origin as u64, size as u64)
    })
}

pub extern "C" fn clRetainMemObject(object: Handle<Mem>) -> cl_int {
    entry("clRetainMemObject", || object.retain())
}

pub extern "C" fn clReleaseMemObject(object: Handle<Mem>) -> cl_int {
    entry("clReleaseMemObject", || object.release())
}

pub extern "C" fn clSetMemObjectDestructorCallback(
    handle: Handle<Mem>,
    notify: Option<extern "C" fn(Handle<Mem>, UserData)>,
    user_data: UserData,
) -> cl_int {
    entry("clSetMemObjectDestructorCallback", || {
        let object = handle.get()?;
        let notify = required_callback(notify)?;
        object.on_destruction(Box::new(move || notify(handle, user_data)));
        Ok(())
    })
}

pub extern "C" fn clGetMemObjectInfo<'v>(
    object: Handle<Mem>,
    query: cl_mem_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetMemObjectInfo", || {
        let object = object.get()?;
        let answer = Answer(room, value, size);
        let host =
            if object.flags.contains(MemFlags::USE_HOST_PTR) { object.host_address() } else { 0 };
        match query {
            CL_MEM_TYPE if object.pipe.is_some() => answer.uint(CL_MEM_OBJECT_PIPE),
            CL_MEM_TYPE => answer.uint(
                object
                    .image
                    .as_ref()
                    .map_or(CL_MEM_OBJECT_BUFFER, |image| object_type(image.image_type)),
            ),
            CL_MEM_FLAGS => answer.wide(object.flags.bits()),
            CL_MEM_SIZE => answer.wide(object.size),
            CL_MEM_HOST_PTR => answer.wide(host),
            CL_MEM_MAP_COUNT => answer.uint(object.map_count() as u32),
            CL_MEM_REFERENCE_COUNT => answer.references(&object),
            CL_MEM_CONTEXT => answer.object(&object.context),
            CL_MEM_ASSOCIATED_MEMOBJECT => answer.object(object.parent.as_ref()),
            CL_MEM_OFFSET => answer.wide(object.origin),
            CL_MEM_USES_SVM_POINTER => answer.flag(object.context.is_shared(host, 0)),
            CL_MEM_PROPERTIES => answer.list(&object.properties),
            device_address::ADDRESSES => answer.list(&device_address::addresses(&object)?),
            _ => unknown(query),
        }
    })
}

pub extern "C" fn clEnqueueMapBuffer<'w>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: u64,
    size: u64,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
    status: Out<cl_int>,
) -> Address {
    let call = Enqueue::new(queue, waits, list, event).blocking(blocking);
    produce("clEnqueueMapBuffer", status, || {
        let queue = queue.get()?;
        let buffer = buffer.get()?;
        let submit = |command| call.submit(&queue, CL_COMMAND_MAP_BUFFER, command);
        Ok(buffer.map(&buffer.linear_region(offset, size)?, map_mode(flags)?, submit)? as Address)
    })
}

pub extern "C" fn clEnqueueUnmapMemObject<'w>(
    queue: Handle<Queue>,
    object: Handle<Mem>,
    pointer: HostPointer,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    entry("clEnqueueUnmapMemObject", || {
        let queue = queue.get()?;
        let submit = |command| call.submit(&queue, CL_COMMAND_UNMAP_MEM_OBJECT, command);
        object.get()?.unmap(pointer.address(), submit)
    })
}

pub extern "C" fn clEnqueueMigrateMemObjects<'n, 'w>(
    queue: Handle<Queue>,
    count: Count<'n>,
    objects: Array<'n, Handle<Mem>>,
    flags: cl_mem_migration_flags,
    waits: Count<'w>,
    list: Array<'w, Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    let call = Enqueue::new(queue, waits, list, event);
    call.run("clEnqueueMigrateMemObjects", CL_COMMAND_MIGRATE_MEM_OBJECTS, |_| {
        objects.filled_list(count)?;
        check_migration_flags(flags)?;
        let to_host = flags & CL_MIGRATE_MEM_OBJECT_HOST != 0;
        let keep_content = flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0;
        Ok(Command::migrate(&objects.objects(count, Code::InvalidValue)?, to_host, keep_content))
    })
}
