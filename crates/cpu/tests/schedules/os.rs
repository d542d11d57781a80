//! Simulated threads. One schedule is one process.

use crate::Result;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::time::Duration;

// The scheduler runs all simulated threads on one real one.
std::thread_local! {
    static STATICS: RefCell<Vec<&'static dyn Any>> = const { RefCell::new(Vec::new()) };
    static AWAKE: Cell<isize> = const { Cell::new(0) };
}

/// Runs `main` as a new process, which ends once all its other threads sleep.
pub fn process(main: impl FnOnce()) {
    STATICS.take();
    AWAKE.set(0);
    main();
    while AWAKE.get() > 0 {
        shuttle::thread::yield_now();
    }
}

/// Runs a wait, during which the thread does not count as awake.
pub fn asleep<T>(wait: impl FnOnce() -> T) -> T {
    AWAKE.set(AWAKE.get() - 1);
    let outcome = wait();
    AWAKE.set(AWAKE.get() + 1);
    outcome
}

/// Workers never end, and only a detached task may outlast a schedule.
pub fn spawn(_name: &str, body: impl FnOnce() + Send + 'static) -> Result<()> {
    AWAKE.set(AWAKE.get() + 1);
    drop(shuttle::future::spawn(async {
        body();
        AWAKE.set(AWAKE.get() - 1);
    }));
    Ok(())
}

/// Any number of other steps may come before, between and after two looks.
pub fn spin_until(_limit: Duration, done: impl Fn() -> bool) -> bool {
    done() || done()
}

pub fn now() -> u64 {
    1
}

pub struct PerProcess<T>(PhantomData<T>);

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        PerProcess(PhantomData)
    }

    pub fn get(&'static self) -> &'static T {
        let known = STATICS.with_borrow(|all| all.iter().find_map(|&any| any.downcast_ref()));
        known.unwrap_or_else(|| {
            let fresh: &'static T = Box::leak(Box::default());
            STATICS.with_borrow_mut(|all| all.push(fresh));
            fresh
        })
    }
}

/// Each task gets a thread.
pub struct Mailbox(&'static str);

impl Mailbox {
    pub const fn new(name: &'static str) -> Mailbox {
        Mailbox(name)
    }

    pub fn open(&self) -> Result<()> {
        Ok(())
    }

    pub fn post(&self, task: Box<dyn FnOnce() + Send>) {
        spawn(self.0, task).unwrap();
    }
}

/// The scheduler's thread variable, with the methods of the standard library's.
pub struct Local<T: 'static>(pub &'static shuttle::thread::LocalKey<T>);

impl<T> Local<T> {
    pub fn with<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        self.0.with(read)
    }
}

impl<T: Copy + Default> Local<Cell<T>> {
    pub fn get(&self) -> T {
        self.with(Cell::get)
    }

    pub fn take(&self) -> T {
        self.with(Cell::take)
    }

    pub fn set(&self, value: T) {
        self.with(|cell| cell.set(value));
    }
}

pub mod fork {
    pub fn hold() -> Box<()> {
        Box::new(())
    }
}

pub mod heap {
    pub use check_room as check_reserve;

    pub fn check_room() -> crate::Result<()> {
        Ok(())
    }
}
