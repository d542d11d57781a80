//! The OpenCL C API: each entry point converts its arguments, calls the runtime and returns.
//!
//! Applications reach the entry points through an ICD loader and the dispatch table. Their
//! parameters are the transparent wrappers of `ffi` and `handle`, which only a C caller can
//! supply and which stand for its side of the API's contract. Where those types cannot
//! say how far a pointer reaches, the entry point has an `unsafe` block. Memory that a command uses
//! after its call has returned comes as the runtime's `HostPointer`.

#![allow(non_snake_case, non_upper_case_globals)]
#![allow(clippy::too_many_arguments, reason = "the signatures are OpenCL's")]

mod absent;
mod command_buffer;
mod context;
mod device;
mod device_address;
mod device_info;
mod dispatch;
mod enqueue;
mod entry;
mod event;
mod ffi;
mod handle;
mod image;
mod info;
mod kernel;
mod launch;
mod loader;
mod memory;
mod mutable_dispatch;
mod native;
mod pipe;
mod platform;
mod program;
mod queue;
mod record;
mod sampler;
mod svm;
mod transfer;
mod usm;
mod variable;

pub use dispatch::clIcdGetPlatformIDsKHR;

#[global_allocator]
static ALLOCATOR: cruller_runtime::os::heap::Allocator = cruller_runtime::os::heap::Allocator;

/// What nearly every entry point needs.
mod prelude {
    pub(crate) use crate::entry::{create, entry};
    pub(crate) use crate::ffi::{
        Array, Count, In, Out, OutArray, PropertyList, Size, Text, UserData,
    };
    pub(crate) use crate::handle::Handle;
    pub(crate) use crate::info::{Answer, unknown};
    pub(crate) use cruller_runtime::os::HostPointer;
    pub(crate) use cruller_runtime::{
        Code, Command, Context, Device, Event, Kernel, Mem, Program, Queue, Result, bail, ensure,
        error,
    };
    pub(crate) use opencl_sys::*;
    pub(crate) use std::sync::Arc;
}
