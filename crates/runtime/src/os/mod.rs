//! Everything that touches the process: memory, stacks, threads, clocks and standard output.
//!
//! We are a guest here. Nothing in this module outlasts its call in the host's threads: not the
//! floating-point mode, the locale or the signal mask.

mod abandon;
pub mod exit;
pub mod fork;
pub mod heap;
mod memory;
mod output;
mod reserve;
mod stack;
mod thread;

pub use cruller_env::tell_user;
pub use fork::PerProcess;
pub use memory::{AlignedBytes, HostBlock, HostPointer};
pub(crate) use output::{Number, format_number, write_stdout};
pub use stack::{OwnStack, on_compiler_stack, with_default_floats};
pub use thread::{Mailbox, spawn, spin_until};

use std::time::Duration;

/// The clock of all timestamps, in nanoseconds.
pub fn now() -> u64 {
    read_clock(libc::CLOCK_MONOTONIC)
}

/// How long this thread has had a processor. Reading it takes a system call.
pub fn thread_time() -> Duration {
    Duration::from_nanos(read_clock(libc::CLOCK_THREAD_CPUTIME_ID))
}

/// The same for all threads together.
pub fn process_time() -> Duration {
    Duration::from_nanos(read_clock(libc::CLOCK_PROCESS_CPUTIME_ID))
}

fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The user who owns the files that we create.
pub(crate) fn user_id() -> u32 {
    // SAFETY: The call has no preconditions.
    unsafe { libc::geteuid() }
}

/// The group that owns them.
pub(crate) fn group_id() -> u32 {
    // SAFETY: The call has no preconditions.
    unsafe { libc::getegid() }
}
