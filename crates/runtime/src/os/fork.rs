//! What lets a forked child go on, although it has none of its parent's threads.
//!
//! State is of two kinds. That of our threads, such as the pool, is [`PerProcess`], and the child
//! makes its own. That of the application's objects and of LLVM is inherited, so it must be whole
//! and unlocked at the fork: a thread that touches it while no command is unfinished takes a [`hold`].

use super::reserve;
use crate::sync::{Condvar, Mutex};
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// How many forks lie between the process that loaded us and this one.
pub fn generation() -> usize {
    FORKS.load(Ordering::Relaxed)
}

/// A value that each process makes anew and never drops. A forked child has none of its
/// parent's threads, and the parent's locks may be held for ever.
pub struct PerProcess<T>(AtomicPtr<(usize, T)>);

impl<T: Default + Send + Sync> PerProcess<T> {
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        PerProcess(AtomicPtr::new(std::ptr::null_mut()))
    }

    pub fn get(&'static self) -> &'static T {
        loop {
            let current = self.0.load(Ordering::Acquire);
            let forks = generation();
            // SAFETY: The pointer is null, or from a box that is never freed.
            match unsafe { current.as_ref() } {
                Some((made_after, value)) if *made_after == forks => return value,
                _ => self.replace(current, forks),
            }
        }
    }

    #[cold]
    fn replace(&self, stale: *mut (usize, T), forks: usize) {
        watch();
        let fresh = Box::into_raw(Box::new((forks, T::default())));
        if self.0.compare_exchange(stale, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: Another thread was first, so nobody else has seen this box.
            drop(unsafe { Box::from_raw(fresh) });
        }
    }
}

#[derive(Default)]
struct Gate {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    holds: usize,
    /// How many threads are about to fork.
    forking: usize,
}

static GATE: PerProcess<Gate> = PerProcess::new();

/// A `fork` waits until it is dropped.
pub struct Hold(&'static Gate);

/// Holds up any `fork`. The application must not be called meanwhile: it might fork, or wait for a
/// thread that does.
pub fn hold() -> Hold {
    let gate = GATE.get();
    let mut state = gate.state.lock();
    // A fork that still waits lets others in, since a holder may be waiting for this thread.
    while state.forking > 0 && state.holds == 0 {
        state = gate.changed.wait(state);
    }
    state.holds += 1;
    Hold(gate)
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.holds -= 1;
        if state.forking > 0 {
            self.0.changed.notify_all();
        }
    }
}

/// Registers the handlers, unless that has been done.
pub(super) fn watch() {
    static WATCH: Once = Once::new();
    // SAFETY: The handlers do not unwind, and this library is never unloaded.
    WATCH.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
    });
}

extern "C" fn before_fork() {
    let gate = GATE.get();
    let mut state = gate.state.lock();
    state.forking += 1;
    while state.holds > 0 {
        state = gate.changed.wait(state);
    }
    drop(state);
    reserve::lock();
}

extern "C" fn in_parent() {
    // SAFETY: This thread took the lock before it forked.
    unsafe { reserve::unlock() };
    let gate = GATE.get();
    gate.state.lock().forking -= 1;
    gate.changed.notify_all();
}

extern "C" fn in_child() {
    // SAFETY: This thread took the lock before it forked.
    unsafe { reserve::unlock() };
    FORKS.fetch_add(1, Ordering::Relaxed);
}
