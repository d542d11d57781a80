//! Pipes.

use crate::memory::memory_properties;
use crate::prelude::*;
use cruller_runtime::{MemFlags, Pipe};

pub extern "C" fn clCreatePipe(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_bytes: cl_uint,
    capacity: cl_uint,
    properties: PropertyList,
    status: Out<cl_int>,
) -> Handle<Mem> {
    create("clCreatePipe", status, || {
        let context = context.get()?;
        let properties =
            memory_properties(properties).map_err(|error| error.with_code(Code::InvalidValue))?;
        Mem::pipe(&context, MemFlags::parse(flags)?, Pipe { packet_bytes, capacity }, properties)
    })
}

pub extern "C" fn clGetPipeInfo<'v>(
    object: Handle<Mem>,
    query: cl_pipe_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetPipeInfo", || {
        let object = object.get()?;
        let pipe = object.pipe.ok_or_else(|| error!(InvalidMemObject, "the object is no pipe"))?;
        let answer = Answer(room, value, size);
        match query {
            CL_PIPE_PACKET_SIZE => answer.uint(pipe.packet_bytes),
            CL_PIPE_MAX_PACKETS => answer.uint(pipe.capacity),
            CL_PIPE_PROPERTIES => answer.list(&object.properties),
            _ => unknown(query),
        }
    })
}
