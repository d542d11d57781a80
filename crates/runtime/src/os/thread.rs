//! Threads of our own.

use super::PerProcess;
use crate::sync::{Condvar, Mutex};
use crate::{Error, Result, error};
use memmap2::MmapMut;
use std::collections::LinkedList;
use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

/// Our own code needs no more stack than this.
const LEAST_STACK_BYTES: usize = 2 << 20;

/// The C library ends the process if a new thread finds no memory for its variables, so none is
/// started without this much to spare.
const START_UP_BYTES: usize = 2 << 20;

/// The stack that the host's own threads get. Any thread of ours may come to run a callback.
fn stack_bytes() -> usize {
    let mut attributes = MaybeUninit::uninit();
    let mut bytes = 0;
    // SAFETY: The attributes are filled before they are read, and own nothing.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut bytes);
    }
    bytes.max(LEAST_STACK_BYTES)
}

/// Starts a thread that never receives the signals meant for the host.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<()> {
    let failure = |cause| error!(OutOfResources, "cannot start a thread: {cause}");
    drop(MmapMut::map_anon(stack_bytes() + START_UP_BYTES).map_err(failure)?);
    let thread = std::thread::Builder::new().name(name.to_owned()).stack_size(stack_bytes());
    let mut blocked = MaybeUninit::uninit();
    let mut previous = MaybeUninit::uninit();
    // SAFETY: Each set is filled before it is read. The new thread inherits the mask, and this
    // thread's is put back.
    let started = unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        // A fault in a kernel should reach the host's handler or debugger as any other would.
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), previous.as_mut_ptr());
        let started = thread.spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), std::ptr::null_mut());
        started
    };
    started.map(drop).map_err(failure)
}

/// Keeps the processor until `done` holds, and says whether that came within `limit`.
pub fn spin_until(limit: Duration, done: impl Fn() -> bool) -> bool {
    let begun = Instant::now();
    while !done() {
        if begun.elapsed() > limit {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}

type Task = Box<dyn FnOnce() + Send>;

/// Runs tasks in order on a thread that starts with the first.
pub struct Mailbox {
    thread_name: &'static str,
    inbox: PerProcess<Inbox>,
}

#[derive(Default)]
struct Inbox {
    state: Mutex<InboxState>,
    filled: Condvar,
}

#[derive(Default)]
struct InboxState {
    /// A list never needs one large block of memory.
    tasks: LinkedList<Task>,
    has_thread: bool,
}

impl Mailbox {
    pub const fn new(thread_name: &'static str) -> Mailbox {
        Mailbox { thread_name, inbox: PerProcess::new() }
    }

    /// Starts the thread, unless it runs.
    pub fn open(&'static self) -> Result<()> {
        let inbox = self.inbox.get();
        let mut state = inbox.state.lock();
        if !state.has_thread {
            spawn(self.thread_name, || inbox.serve())?;
            state.has_thread = true;
        }
        Ok(())
    }

    /// If the thread cannot start, the task waits for the next call to try again.
    pub fn post(&'static self, task: Task) {
        let inbox = self.inbox.get();
        inbox.state.lock().tasks.push_back(task);
        inbox.filled.notify_one();
        if let Err(error) = self.open() {
            tracing::error!("{error}");
        }
    }
}

impl Inbox {
    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            let Some(task) = state.tasks.pop_front() else {
                state = self.filled.wait(state);
                continue;
            };
            drop(state);
            let outcome = Error::catch(|| {
                task();
                Ok(())
            });
            if let Err(error) = outcome {
                tracing::error!("{error}");
            }
            state = self.state.lock();
        }
    }
}
