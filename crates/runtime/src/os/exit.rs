//! Keeps `exit` and `fork` from catching one of our threads inside a library.
//!
//! If `exit` destroys LLVM's static objects, that crashes a thread that is inside LLVM. So the
//! exiting thread first waits for the work in hand, and no other is begun. There is no safe way to
//! stop a thread sooner: that takes a signal, and it might be holding the allocator's lock. If the
//! objects outlast the exit, it waits only briefly, for the work to reach the cache.
//!
//! `fork` waits in the same way, or the child would inherit LLVM's locks with nobody to free them.

use super::{PerProcess, fork};
use crate::sync::{Condvar, Mutex};
use crate::{Error, Result, ensure};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// Exit handlers run in reverse order of registration, and a library registers its own as it is
/// loaded and first used. So ours is registered anew around this many uses.
const EARLY_USES: usize = 8;

/// How long an exit waits for work that it could leave running.
const GRACE: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Gate {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    closed: bool,
    inside: usize,
    outlasts_exit: Option<fn() -> bool>,
}

static USES: AtomicUsize = AtomicUsize::new(0);
static GATE: PerProcess<Gate> = PerProcess::new();

/// Runs `body` unless the process is exiting, and holds up an exit or a fork meanwhile.
/// `outlasts_exit` says whether the library that it uses stays whole through an exit.
pub fn guarded<T>(outlasts_exit: fn() -> bool, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let _hold = fork::hold();
    let early = USES.fetch_add(1, Ordering::Relaxed) < EARLY_USES;
    let gate = GATE.get();
    let mut state = gate.state.lock();
    ensure!(!state.closed, OutOfResources, "the process is exiting");
    state.inside += 1;
    state.outlasts_exit = Some(outlasts_exit);
    drop(state);
    early.then(register);
    let outcome = Error::catch(body);
    early.then(register);
    gate.state.lock().inside -= 1;
    gate.changed.notify_all();
    outcome
}

pub fn has_begun() -> bool {
    GATE.get().state.lock().closed
}

/// Gets ahead of every exit handler if this thread should be the one to exit, because its variables
/// are destroyed before those run. That covers what a library registers in the middle of a use.
pub extern "C" fn watch() {
    struct Watch;
    impl Drop for Watch {
        fn drop(&mut self) {
            if USES.load(Ordering::Relaxed) > 0 {
                register();
            }
        }
    }
    thread_local!(static WATCH: Watch = const { Watch });
    // It fails only once the variable has been destroyed.
    let _ = WATCH.try_with(|_| ());
    fork::watch();
}

/// The thread that loads us is nearly always the one that exits, even if others do the OpenCL.
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_ON_LOAD: extern "C" fn() = watch;

fn register() {
    // SAFETY: The handler does not unwind, and this library is never unloaded.
    unsafe { libc::atexit(close) };
}

extern "C" fn close() {
    let gate = GATE.get();
    let mut state = gate.state.lock();
    // The handler is registered many times, and only its first call gives grace.
    let mut grace = if std::mem::replace(&mut state.closed, true) { Duration::ZERO } else { GRACE };
    while state.inside > 0 {
        if !state.outlasts_exit.is_some_and(|outlasts| outlasts()) {
            state = gate.changed.wait(state);
        } else if grace.is_zero() {
            break;
        } else {
            let begun = Instant::now();
            state = gate.changed.wait_for(state, grace);
            grace = grace.saturating_sub(begun.elapsed());
        }
    }
}
