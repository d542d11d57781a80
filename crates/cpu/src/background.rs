//! The thread that runs the optimising compiler, and getting it out of the way of `exit`.
//!
//! `exit` destroys LLVM's static objects, which would crash a thread that is inside LLVM. So the
//! exiting thread first waits for the task in hand, and no other is begun.

use cruller_llvm::Llvm;
use cruller_runtime::os::{Mailbox, PerProcess};
use cruller_runtime::sync::{Condvar, Mutex};
use cruller_runtime::{Result, error};
use std::sync::Once;
use std::time::{Duration, Instant};

/// How long `exit` waits for a compilation before it sidelines the thread instead.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Gate {
    state: Mutex<State>,
    vacated: Condvar,
}

#[derive(Default)]
struct State {
    closed: bool,
    /// The threads that may be inside LLVM.
    inside: Vec<libc::pid_t>,
}

static GATE: PerProcess<Gate> = PerProcess::new();

/// Runs `task` in the background, after those posted earlier.
pub fn post(task: impl FnOnce() + Send + 'static) {
    static COMPILER: Mailbox = Mailbox::new("cruller-compile");
    COMPILER.post(Box::new(task));
}

/// LLVM, loaded if need be.
pub fn llvm() -> Result<&'static Llvm> {
    let llvm = guarded(|| Llvm::get().map_err(|cause| error!(OutOfResources, "{cause}")));
    static AFTER_LOADING: Once = Once::new();
    AFTER_LOADING.call_once(close_at_exit);
    llvm
}

/// Runs `body`, which uses LLVM, unless the process is exiting.
pub fn guarded<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    static BEFORE_LOADING: Once = Once::new();
    BEFORE_LOADING.call_once(close_at_exit);
    let (gate, thread) = (GATE.get(), thread_id());
    let mut state = gate.state.lock();
    cruller_runtime::ensure!(!state.closed, OutOfResources, "the process is exiting");
    state.inside.push(thread);
    drop(state);
    let outcome = cruller_runtime::Error::catch(body);
    gate.state.lock().inside.retain(|&other| other != thread);
    gate.vacated.notify_all();
    outcome
}

pub fn is_exiting() -> bool {
    GATE.get().state.lock().closed
}

/// Exit handlers run in reverse order of registration, and LLVM registers more as it works. The
/// exiting thread's own variables are destroyed before them all, so one is left with the main
/// thread, which ends only with the process.
pub fn watch_for_exit() {
    struct Watch;
    impl Drop for Watch {
        fn drop(&mut self) {
            close();
        }
    }
    thread_local!(static WATCH: Watch = const { Watch });
    if thread_id() as u32 == std::process::id() {
        // It fails only once the variable has been destroyed.
        let _ = WATCH.try_with(|_| ());
    }
}

/// For an exit from another thread: goes ahead of the handlers registered so far.
pub fn close_at_exit() {
    // SAFETY: The handler does not unwind, and this library is never unloaded.
    unsafe { libc::atexit(close) };
}

extern "C" fn close() {
    let gate = GATE.get();
    let deadline = Instant::now() + EXIT_PATIENCE;
    let mut state = gate.state.lock();
    state.closed = true;
    while !state.inside.is_empty() && Instant::now() < deadline {
        state = gate.vacated.wait_for(state, deadline.saturating_duration_since(Instant::now()));
    }
    state.inside.drain(..).for_each(sideline);
}

/// Puts `thread` on the caller's processor at idle priority, where it gets next to no time while
/// the caller runs. Only a signal could stop it outright, and those belong to the host.
fn sideline(thread: libc::pid_t) {
    // SAFETY: An all-zero set is valid, and the calls only read their arguments.
    unsafe {
        let mut here: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu().clamp(0, libc::CPU_SETSIZE - 1) as usize, &mut here);
        libc::sched_setscheduler(
            thread,
            libc::SCHED_IDLE,
            &libc::sched_param { sched_priority: 0 },
        );
        for moved in [0, thread] {
            libc::sched_setaffinity(moved, size_of_val(&here), &here);
        }
    }
}

fn thread_id() -> libc::pid_t {
    // SAFETY: The call has no preconditions.
    unsafe { libc::gettid() }
}
