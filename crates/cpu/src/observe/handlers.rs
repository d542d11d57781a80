//! Stands in front of the host's handlers for memory faults, and passes every fault on to them.
//!
//! Ours are there only while kernels run, so the host finds its own again, and may change them at any time.
//! Since that takes several system calls, a process that has come and gone [`MOST_VISITS`] times keeps them.
//!
//! Trap: a host that sets a handler while ours is there may pass faults on to ours. If ours were then put
//! in front of that one too, a fault would go round in a circle. So that copy of ours is retired, and goes on
//! passing faults to the older handler, while the next copy takes over.

use super::crash;
use cruller_runtime::os::PerProcess;
use libc::{SA_ONSTACK, SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, c_int, c_void, siginfo_t};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, PoisonError};

pub type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

const MOST_VISITS: usize = 1000;
const FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
const COPIES: [Handler; 4] = [handle::<0>, handle::<1>, handle::<2>, handle::<3>];

struct Chain {
    retired: AtomicUsize,
    /// The host's action behind each copy. None is ever freed, since a handler may be reading it.
    behind: [AtomicPtr<libc::sigaction>; COPIES.len()],
}

static CHAINS: [Chain; FAULTS.len()] = [const {
    let behind = [const { AtomicPtr::new(std::ptr::null_mut()) }; COPIES.len()];
    Chain { retired: AtomicUsize::new(0), behind }
}; FAULTS.len()];

static STAYS: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Visitors {
    present: usize,
    visits: usize,
}

fn with_visitors(update: impl FnOnce(&mut Visitors)) {
    static VISITORS: PerProcess<Mutex<Visitors>> = PerProcess::new();
    if !STAYS.load(Acquire) {
        update(&mut VISITORS.get().lock().unwrap_or_else(PoisonError::into_inner));
    }
}

/// Our handlers are in place while one of these lives.
pub struct Installed(());

impl Installed {
    pub fn new() -> Installed {
        with_visitors(|visitors| {
            if visitors.present == 0 {
                FAULTS.into_iter().zip(&CHAINS).for_each(|(signal, chain)| chain.install(signal));
                visitors.visits += 1;
                STAYS.store(visitors.visits >= MOST_VISITS, Release);
            }
            visitors.present += 1;
        });
        Installed(())
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        with_visitors(|visitors| {
            visitors.present = visitors.present.saturating_sub(1);
            if visitors.present == 0 && visitors.visits < MOST_VISITS {
                FAULTS.into_iter().zip(&CHAINS).for_each(|(signal, chain)| chain.remove(signal));
            }
        });
    }
}

/// Gives a signal's action, and sets a new one if there is one.
pub fn exchange(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: Zeros are the default action. A new one is ours, or one that the host has set.
    unsafe {
        let mut old = std::mem::zeroed();
        libc::sigaction(signal, new.map_or(std::ptr::null(), |new| new), &mut old);
        old
    }
}

impl Chain {
    fn behind(&self, copy: usize) -> Option<&'static libc::sigaction> {
        // SAFETY: It is null or leaked.
        unsafe { self.behind.get(copy)?.load(Acquire).as_ref() }
    }

    fn install(&self, signal: c_int) {
        let (copy, hosts) = (self.retired.load(Relaxed), exchange(signal, None));
        // A forked child may have inherited ours.
        let is_ours = COPIES.iter().any(|&ours| ours as usize == hosts.sa_sigaction);
        let (Some(&ours), false) = (COPIES.get(copy), is_ours) else { return };
        let key = |action: &libc::sigaction| (action.sa_sigaction, action.sa_flags);
        if self.behind(copy).map(key) != Some(key(&hosts)) {
            self.behind[copy].store(Box::leak(Box::new(hosts)), Release);
        }
        let stack = if hosts.sa_sigaction == SIG_DFL { SA_ONSTACK } else { 0 };
        let sa_flags = hosts.sa_flags & !SA_RESETHAND | SA_SIGINFO | stack;
        exchange(signal, Some(&libc::sigaction { sa_sigaction: ours as usize, sa_flags, ..hosts }));
    }

    fn remove(&self, signal: c_int) {
        let copy = self.retired.load(Relaxed);
        let Some(hosts) = self.behind(copy) else { return };
        if exchange(signal, None).sa_sigaction == COPIES[copy] as usize {
            exchange(signal, Some(hosts));
        } else {
            self.retired.store(copy + 1, Relaxed);
        }
    }
}

unsafe extern "C" fn handle<const COPY: usize>(
    signal: c_int,
    info: *mut siginfo_t,
    context: *mut c_void,
) {
    let chain = &CHAINS[usize::from(signal != FAULTS[0])];
    let Some(hosts) = chain.behind(COPY) else { return };
    let has_handler = ![SIG_DFL, SIG_IGN].contains(&hosts.sa_sigaction);
    // SAFETY: The arguments are a handler's, and the host's handler has the type that its flags say.
    unsafe {
        let is_sent = info.as_ref().is_none_or(|info| info.si_code <= 0);
        if !is_sent && !context.is_null() {
            crash::report(&*info, context, has_handler);
        }
        if !has_handler {
            // A real fault comes again on return, and then ends the process as it would have.
            if !is_sent || hosts.sa_sigaction == SIG_DFL {
                exchange(signal, Some(hosts));
            }
            if is_sent && hosts.sa_sigaction == SIG_DFL {
                libc::raise(signal);
            }
            return;
        }
        if hosts.sa_flags & SA_RESETHAND != 0 {
            exchange(signal, Some(&std::mem::zeroed()));
        }
        match hosts.sa_flags & SA_SIGINFO {
            0 => std::mem::transmute::<usize, extern "C" fn(c_int)>(hosts.sa_sigaction)(signal),
            _ => std::mem::transmute::<usize, Handler>(hosts.sa_sigaction)(signal, info, context),
        }
    }
}
