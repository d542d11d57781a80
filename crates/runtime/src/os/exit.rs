//! Keeps `exit` from pulling a library out from under one of our threads.
//!
//! `exit` destroys LLVM's static objects, which would crash a thread that is inside LLVM. So the
//! exiting thread first waits for the work in hand, and no other is begun. There is no safe way to
//! stop a thread sooner: that takes a signal, and it might be holding the allocator's lock.

use super::PerProcess;
use crate::sync::{Condvar, Mutex};
use crate::{Error, Result, ensure};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Exit handlers run in reverse order of registration, and a library registers its own as it is
/// loaded and first used. So ours is registered anew around this many uses.
const EARLY_USES: usize = 8;

#[derive(Default)]
struct Gate {
    state: Mutex<State>,
    vacated: Condvar,
}

#[derive(Default)]
struct State {
    closed: bool,
    inside: usize,
}

static USES: AtomicUsize = AtomicUsize::new(0);
static GATE: PerProcess<Gate> = PerProcess::new();

/// Runs `body` unless the process is exiting, and holds up an exit meanwhile.
pub fn guarded<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let early = USES.fetch_add(1, Ordering::Relaxed) < EARLY_USES;
    let gate = GATE.get();
    let mut state = gate.state.lock();
    ensure!(!state.closed, OutOfResources, "the process is exiting");
    state.inside += 1;
    drop(state);
    early.then(register);
    let outcome = Error::catch(body);
    early.then(register);
    gate.state.lock().inside -= 1;
    gate.vacated.notify_all();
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
    state.closed = true;
    while state.inside > 0 {
        state = gate.vacated.wait(state);
    }
}
