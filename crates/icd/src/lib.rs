//! The OpenCL C API: each entry point converts its arguments, calls the runtime and returns.
//!
//! Applications reach the entry points through an ICD loader and the dispatch table. Their
//! parameters are the transparent wrappers of `ffi` and `handle`, which only a C caller can
//! supply and which stand for its side of the API's contract. All `unsafe` code is there, but for
//! the look at the stack in `loader`.

#![allow(non_snake_case, non_upper_case_globals)]
#![allow(clippy::too_many_arguments, reason = "the signatures are OpenCL's")]

mod absent;
mod context;
mod device;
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
mod platform;
mod program;
mod queue;
mod sampler;
mod svm;
mod transfer;

pub use dispatch::clIcdGetPlatformIDsKHR;

#[global_allocator]
static ALLOCATOR: cruller_runtime::os::heap::Allocator = cruller_runtime::os::heap::Allocator;

/// What nearly every entry point needs.
mod prelude {
    pub(crate) use crate::entry::{create, entry};
    pub(crate) use crate::ffi::{In, Out, UserData};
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
