//! NVIDIA GPUs as devices: kernels become PTX, which the CUDA driver compiles and runs.
//!
//! The driver is loaded at run time, and only by [`discover`].

mod card;
mod device;
mod driver;
mod grid;
mod kernel;
mod memory;
mod stream;
mod transfer;

pub use device::{Gpu, discover};
