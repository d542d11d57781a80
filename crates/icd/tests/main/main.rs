//! The C API, called through the dispatch table as a loader would.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each is an OpenCL call with live arguments")]

#[macro_use]
mod session;
mod stand_in;

mod alone;
mod cache_key;
mod callbacks;
mod device_side;
mod events;
mod exit;
mod gpu;
mod hardened;
mod hot_kernels;
mod loader;
mod maps;
mod memory;
mod objects;
mod one_thread;
mod out_of_memory;
mod printing;
mod processor;
mod programs;
mod recordings;
mod unified;
