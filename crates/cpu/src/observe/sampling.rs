//! Finds the lines that kernels spend their time on, for `cruller profile`.
//!
//! Each thread that runs kernels has a timer on its own processor time, so one that sleeps gets no signal.

use super::handlers::{Handler, exchange};
use super::running::Running;
use crate::compile::Code;
use crate::kernel::CpuKernel;
use cruller_runtime::Launch;
use cruller_runtime::profile::{Activity, Record};
use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

const PERIOD: Duration = Duration::from_millis(1);

/// A real-time signal that the host does not use, now with our handler.
static SIGNAL: LazyLock<Option<libc::c_int>> = LazyLock::new(|| {
    let actions = (libc::SIGRTMIN()..libc::SIGRTMAX() - 4).rev();
    let mut actions = actions.map(|signal| (signal, exchange(signal, None)));
    let (signal, unused) = actions.find(|(_, action)| action.sa_sigaction == libc::SIG_DFL)?;
    let (sa_sigaction, sa_flags) =
        (sample as Handler as usize, libc::SA_SIGINFO | libc::SA_RESTART);
    exchange(signal, Some(&libc::sigaction { sa_sigaction, sa_flags, ..unused }));
    Some(signal)
});

struct Timer {
    id: libc::timer_t,
    /// A forked child has none of its parent's timers.
    process: u32,
}

impl Timer {
    fn start(signal: libc::c_int) -> Option<Timer> {
        let period = libc::timespec { tv_sec: 0, tv_nsec: PERIOD.subsec_nanos().into() };
        let times = libc::itimerspec { it_interval: period, it_value: period };
        // SAFETY: Zeros are good values of these types, and the calls only read or fill them.
        unsafe {
            let (mut event, mut id, mut set): (libc::sigevent, _, _) = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, signal);
            event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as libc::c_int;
            if libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut id) != 0 {
                return None;
            }
            libc::sigaddset(&mut set, signal);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
            libc::timer_settime(id, 0, &times, std::ptr::null_mut());
            Some(Timer { id, process: std::process::id() })
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // SAFETY: It is this process's, and nothing else deletes it.
            unsafe { libc::timer_delete(self.id) };
        }
    }
}

pub fn start_on_this_thread() {
    thread_local!(static TIMER: Cell<Option<Timer>> = const { Cell::new(None) });
    let _ = TIMER.try_with(|slot| {
        let running = slot.take().filter(|timer| timer.process == std::process::id());
        slot.set(running.or_else(|| Timer::start((*SIGNAL)?)));
    });
}

unsafe extern "C" fn sample(_: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::c_void) {
    Running::inspect(|running| {
        // SAFETY: This is a handler.
        if let (Some(row), Some(samples)) = (unsafe { running.row(context) }, &running.code.samples)
        {
            samples.counts[row].fetch_add(1, Relaxed);
            samples.has_new.store(true, Relaxed);
        }
    });
}

/// Moves the samples of some code to the profile.
pub fn record(code: &Code, launch: &Launch) {
    let Some(samples) = code.samples.as_ref().filter(|own| own.has_new.swap(false, Relaxed)) else {
        return;
    };
    let (executable, kernel) = CpuKernel::of(launch).definition();
    for (&(_, loc), count) in code.map.rows().iter().zip(&samples.counts) {
        let (loc, count @ 1..) = (code.map.in_source(loc), count.swap(0, Relaxed)) else {
            continue;
        };
        let file = executable.module().files.get(usize::from(loc.file));
        let (file, text) = (file.map_or("?", |file| &file.name), executable.source_line(loc));
        let place = format!("{file}:{}  {}", loc.line, text.unwrap_or_default());
        Record { amount: count.into(), ..Record::new(Activity::Line, &kernel.name, &place) }
            .write();
    }
}
