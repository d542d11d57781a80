//! The CPU device: a pool of threads that runs work-groups, and two tiers of compiled code.

mod arch;
mod checked;
mod checked_stream;
pub mod compile;
mod contest;
mod device;
mod invocation;
mod job;
mod kernel;
mod loaded;
mod observe;
mod pool;
mod printing;
mod profiled;
mod program;
pub mod settings;
mod statistics;
mod stream;
mod system;
mod transfer;
mod tuning;

pub use cruller_runtime::cache;
pub use device::Cpu;
pub use statistics::{Counter, Statistics};
