//! Calls the application back, without letting callbacks nest deeply.
//!
//! A callback may do something whose own callback is due at once: set one on a complete event,
//! release a buffer, build a program. That can go on for ever, so past a small allowance the next
//! is handed to the callback thread, where it begins on an empty stack.

use crate::Result;
use crate::os::Mailbox;
use std::cell::Cell;

/// How many callbacks may be within one another, and how much stack the outer ones may have taken.
const DEEPEST: u32 = 4;
const MOST_STACK_BYTES: usize = 16 << 10;

static THREAD: Mailbox = Mailbox::new("cruller-notify");

/// The callbacks that a thread is in.
#[derive(Clone, Copy)]
struct Nest {
    depth: u32,
    /// Where the stack stood before the outermost.
    stack_base: usize,
}

thread_local!(static NEST: Cell<Option<Nest>> = const { Cell::new(None) });

/// Calls `callback` at once if this thread has room for it, or else on the callback thread.
pub fn call(callback: impl FnOnce() + Send + 'static) {
    let has_room = |Nest { depth, stack_base }| {
        depth < DEEPEST && stack_base.abs_diff(stack_position()) <= MOST_STACK_BYTES
    };
    if NEST.get().is_none_or(has_room) { run_here(callback) } else { post(callback) }
}

/// Runs `body`, and hands the callbacks that it causes to the callback thread. This is for a caller that holds locks.
pub fn handing_over(body: impl FnOnce()) {
    let outer = NEST.get();
    NEST.set(Some(Nest { depth: DEEPEST, stack_base: stack_position() }));
    body();
    NEST.set(outer);
}

/// Starts the callback thread, so that a later [`post`] need not.
pub(crate) fn start_thread() -> Result<()> {
    THREAD.open()
}

/// Calls `callback` on the callback thread, after all that were posted before.
pub(crate) fn post(callback: impl FnOnce() + Send + 'static) {
    THREAD.post(Box::new(|| run_here(callback)));
}

/// Calls `callback` at once. The caller sees to it that such calls do not recurse.
pub(crate) fn run_here(callback: impl FnOnce()) {
    let outer = NEST.get();
    let nest = outer.unwrap_or(Nest { depth: 0, stack_base: stack_position() });
    NEST.set(Some(Nest { depth: nest.depth + 1, ..nest }));
    callback();
    NEST.set(outer);
}

fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}
