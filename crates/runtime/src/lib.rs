//! OpenCL's objects and the rules between them, for any device and without C types.
//!
//! A device implements the traits of [`backend`]. The C API is a thin layer over this crate.
//! All of this crate's unsafe code, for threads, stacks and raw memory, is in [`os`].

#![deny(unsafe_code)]

pub mod backend;
pub mod cache;
pub mod callback;
mod command;
mod context;
mod device;
mod error;
mod event;
pub mod features;
mod graph;
mod kernel;
mod launch;
mod memory;
mod object;
pub mod offspring;
#[allow(unsafe_code)]
pub mod os;
pub mod printf;
pub mod profile;
mod program;
mod queue;
pub mod recording;
mod sampler;
pub mod specialise;
pub mod sync;

pub use command::{Command, Memo, Native, Resources, Sequence, Source, Transfer, Work};
pub use context::Context;
pub use cruller_clc::DeviceFeatures;
pub use device::{Device, Partition};
pub use error::{Code, Error, Result};
pub use event::{Completion, Event, Status, Timestamps};
pub use kernel::{ArgValue, Indirection, Kernel};
pub use launch::{Argument, Launch, NdRange};
pub use memory::*;
pub use object::Header;
pub use program::{
    BinaryKind, BuildInfo, BuildStatus, Executable, Origin, Program, SOURCE_NAME, build_source,
};
pub use queue::{OnDevice, Queue, QueueMode, Request};
pub use sampler::{Addressing, Filter, Sampler};
