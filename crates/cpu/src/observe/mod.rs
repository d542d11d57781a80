//! Shows running kernels to their authors: in the report of a crash, in `gdb`, in `perf` and in a profile.

mod crash;
pub mod gdb;
mod handlers;
pub mod perf;
mod running;
mod sampling;
mod sources;

pub use running::{Running, Watch};
pub use sources::paths as source_paths;
