//! What the runtime and its devices share of the process: memory, stacks, threads, clocks and
//! standard output. Mapping code is the CPU device's own business, and loading LLVM that crate's.
//!
//! We are a guest here. Nothing in this module outlasts its call in the host's threads: not the
//! floating-point mode, the locale or the signal mask.

mod abandon;
pub mod exit;
mod float_mode;
pub mod fork;
pub mod heap;
mod memory;
mod output;
mod reserve;
mod stack;
mod thread;

pub use cruller_env::tell_user;
pub use float_mode::with_default_floats;
pub use fork::PerProcess;
pub use memory::{AlignedBytes, BUFFER_ALIGNMENT, HostBlock, HostPointer};
pub(crate) use output::{Number, format_number, write_stdout};
pub use stack::{OwnStack, on_compiler_stack};
pub use thread::{Mailbox, spawn, spin_until};

use rustix::time::{ClockId, clock_gettime};
use std::time::Duration;

/// The clock of all timestamps, in nanoseconds.
pub fn now() -> u64 {
    read_clock(ClockId::Monotonic).as_nanos() as u64
}

/// How long this thread has had a processor. Reading it takes a system call.
pub fn thread_time() -> Duration {
    read_clock(ClockId::ThreadCPUTime)
}

/// The same for all threads together.
pub fn process_time() -> Duration {
    read_clock(ClockId::ProcessCPUTime)
}

fn read_clock(clock: ClockId) -> Duration {
    Duration::try_from(clock_gettime(clock)).unwrap_or_default()
}
