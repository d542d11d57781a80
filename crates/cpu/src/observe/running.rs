//! What a thread is running, in a form that its signal handlers can read.

use super::{handlers, sampling};
use crate::arch::{self, Interrupted};
use crate::compile::{Code, LaunchHeader};
use cruller_runtime::{Launch, profile};
use std::ops::Range;
use std::sync::OnceLock;

/// The words of the stack that are searched for a call from the program's own code.
const SEARCHED_WORDS: usize = 4096;

/// Thread-local variables of a library may allocate at their first use, which a handler must not.
static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

pub struct Running<'a> {
    pub code: &'a Code,
    pub launch: &'a Launch,
    /// The code writes its whereabouts there.
    pub header: *const LaunchHeader,
    pub stack: Range<usize>,
}

impl Running<'_> {
    /// Calls `body`, during which this is what the thread runs.
    pub fn during(&self, body: impl FnOnce()) {
        let Some(&Some(key)) = KEY.get() else { return body() };
        // SAFETY: The key exists. If the call fails, a crash goes unexplained.
        let set = |value: *const Self| unsafe { libc::pthread_setspecific(key, value.cast()) };
        set(self);
        body();
        set(std::ptr::null());
    }

    /// Calls `look` if this thread is in a kernel.
    pub(super) fn inspect(look: impl FnOnce(&Running)) {
        let Some(&Some(key)) = KEY.get() else { return };
        // SAFETY: The value is null unless `during` is further up this thread's stack.
        if let Some(running) = unsafe { libc::pthread_getspecific(key).cast::<Running>().as_ref() }
        {
            look(running);
        }
    }

    /// The row of the code's map at which a signal came. Built-in functions and the C library have no rows,
    /// so for them it is that of the nearest return address.
    ///
    /// # Safety
    /// `context` is what the signal's handler was given.
    pub(super) unsafe fn row(&self, context: *mut libc::c_void) -> Option<usize> {
        // SAFETY: By the contract.
        let Interrupted { instruction, stack, link } =
            arch::interrupted(unsafe { &*context.cast() });
        let slots = (stack..self.stack.end).step_by(8).filter(|_| self.stack.contains(&stack));
        // SAFETY: They are aligned words of the kernel's stack.
        let words = slots.take(SEARCHED_WORDS).map(|at| unsafe { (at as *const usize).read() });
        let calls = link.into_iter().chain(words).map(|after| after.wrapping_sub(1));
        std::iter::once(instruction).chain(calls).find_map(|address| self.code.row_at(address))
    }
}

/// While it lives, a crash of this code on this thread is reported, and a profile takes samples.
pub struct Watch<'a> {
    code: &'a Code,
    launch: &'a Launch,
    _handlers: handlers::Installed,
}

impl<'a> Watch<'a> {
    pub fn begin(code: &'a Code, launch: &'a Launch) -> Watch<'a> {
        KEY.get_or_init(|| {
            let mut key = 0;
            // SAFETY: It only fills in `key`.
            (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
        });
        if profile::is_on() {
            sampling::start_on_this_thread();
        }
        Watch { code, launch, _handlers: handlers::Installed::new() }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        sampling::record(self.code, self.launch);
    }
}
