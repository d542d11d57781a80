//! One context with one device, whose stream hands all work to the pool.

use crate::job::Job;
use crate::pool::Pool;
use crate::{Completion, Error, Event, Result, Work};

/// So few that a worker which is not woken is missed.
const THREADS: u32 = 2;

pub struct Settings {
    pub threads: Option<u32>,
}

impl Settings {
    pub fn get() -> Settings {
        Settings { threads: Some(THREADS) }
    }
}

#[derive(Default)]
pub struct Header {}

#[derive(Default)]
pub struct Context {
    pub memories: [(); 0],
}

impl Context {
    pub fn memory_of(&self, _: &Device) -> Result<Option<usize>> {
        Ok(None)
    }

    pub fn check_owns(&self, _: &Context, _what: &str) -> Result<()> {
        Ok(())
    }

    pub fn report(&self, _: &Error) {}
}

pub struct Device {
    pub backend: Backend,
    pub compute_units: u32,
}

pub const DEVICE: Device = Device { backend: Backend, compute_units: THREADS };

pub struct Backend;

impl Backend {
    pub fn stream(&self, _compute_units: u32) -> Result<Box<dyn Stream>> {
        Ok(Box::new(Backend))
    }
}

pub trait OrderedStream {
    fn append(&self, work: Work) -> Result<()>;
    fn drain(&self) -> Result<()>;
}

pub trait Stream: Send + Sync {
    fn ordered(&self) -> Option<&dyn OrderedStream>;
    fn submit(&self, work: Work, completion: Completion);
    fn help(&self, awaited: &Event);
}

impl Stream for Backend {
    fn ordered(&self) -> Option<&dyn OrderedStream> {
        None
    }

    fn submit(&self, work: Work, completion: Completion) {
        match work {
            Work::Nothing => completion.finish(Ok(())),
            Work::Task(task) => Pool::get().submit(Job::new(task, completion, THREADS)),
        }
    }

    fn help(&self, awaited: &Event) {
        Pool::get().help(awaited);
    }
}
