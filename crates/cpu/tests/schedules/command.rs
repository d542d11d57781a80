//! Commands whose work is any task.

use crate::backend::Stream;
use crate::job::Task;
use crate::{Context, Result};

pub enum Work {
    Nothing,
    Task(Box<dyn Task>),
}

pub enum Command {
    Task(Box<dyn Task>),
    Barrier,
}

impl Command {
    pub fn marker() -> Command {
        unreachable!("only ordered streams add markers")
    }

    pub fn is_fence(&self) -> bool {
        self.is_barrier()
    }

    pub fn is_barrier(&self) -> bool {
        matches!(self, Command::Barrier)
    }

    pub fn needs_host(&self) -> bool {
        false
    }

    pub fn check_context(&self, _: &Context) -> Result<()> {
        Ok(())
    }

    pub fn note_access(&self) {}

    pub fn work_mut(&mut self) -> Option<&mut Work> {
        unreachable!("this device absorbs no command")
    }

    pub fn run_now(&mut self, _: &dyn Stream) -> Result<bool> {
        Ok(self.is_fence())
    }

    pub fn prepare(self, _memory: Option<usize>) -> Result<Work> {
        Ok(match self {
            Command::Task(task) => Work::Task(task),
            Command::Barrier => Work::Nothing,
        })
    }
}
