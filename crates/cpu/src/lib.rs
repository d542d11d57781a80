//! The CPU device: a pool of threads that runs work-groups, and two tiers of compiled code.

mod agenda;
mod arch;
mod chain;
mod checked;
mod checked_task;
pub mod compile;
mod contest;
mod device;
mod device_queue;
mod given;
mod invocation;
mod job;
mod kernel;
mod launch_task;
mod loaded;
mod native;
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
mod wave;

pub use cruller_runtime::cache;
pub use device::Cpu;
pub use statistics::{Counter, Statistics};
