//! NVIDIA GPUs as devices: kernels become PTX, which the CUDA driver compiles and runs.
//!
//! The driver is loaded at run time, and only by [`discover`].

mod card;
mod device;
mod driver;
mod graph;
mod grid;
mod image;
mod kernel;
mod memory;
mod module;
mod plan;
mod pool;
mod printout;
mod stream;
mod transfer;

pub use device::{Gpu, discover};
