//! Turns a command into the tasks that the pool runs, one after another.

use crate::chain::ChainBuilder;
use crate::checked_task::CheckedTask;
use crate::job::{Sequel, Task};
use crate::launch_task::LaunchTask;
use crate::native::NativeTask;
use crate::profiled::ProfiledTransfer;
use crate::wave::Wave;
use crate::{device_queue, stream};
use cruller_check::Mode;
use cruller_runtime::offspring::Offspring;
use cruller_runtime::{Completion, Launch, Result, Work, profile};
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;

/// What is left to do of one command.
pub struct Agenda {
    steps: VecDeque<Work>,
    /// What the latest step enqueues, which comes before the next step.
    offspring: Option<Arc<Offspring>>,
    /// Whether the latest task was a step's own.
    follows_step: bool,
    check: Option<Mode>,
}

impl Agenda {
    pub fn new(work: Work, check: Option<Mode>) -> Agenda {
        let steps = match work {
            Work::Nothing => VecDeque::new(),
            Work::Sequence(sequence) => sequence.steps.into_iter().skip(sequence.done).collect(),
            work => VecDeque::from([work]),
        };
        Agenda { steps, offspring: None, follows_step: false, check }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.offspring.is_none()
    }

    fn next_task(&mut self, completion: &mut Completion) -> Result<Option<Box<dyn Task>>> {
        // The first call may come inside an enqueue, which must not be held up.
        let is_in_pool = self.follows_step || self.offspring.is_some();
        if let Some(offspring) = &self.offspring {
            if std::mem::take(&mut self.follows_step) && self.steps.is_empty() {
                completion.awaits_children();
            }
            let launches = device_queue::next_wave(offspring)?;
            if !launches.is_empty() {
                return Ok(Some(match self.check {
                    Some(mode) => Box::new(CheckedTask { launches, mode }),
                    None => Box::new(Wave::new(launches)),
                }));
            }
            self.offspring = None;
        }
        self.follows_step = true;
        while let Some(mut step) = self.steps.pop_front() {
            if is_in_pool && self.check.is_none() && stream::run_if_tiny(&mut step)? {
                continue;
            }
            return Ok(Some(match step {
                Work::Nothing => continue,
                Work::Launch(launch) => self.launch(launch, completion),
                Work::Begun(rest) => {
                    rest.downcast::<LaunchTask>().expect("only launches are begun")
                }
                Work::Transfer(transfer) if profile::is_on() => {
                    Box::new(ProfiledTransfer::new(transfer))
                }
                Work::Transfer(transfer) => Box::new(transfer),
                Work::Native(native) => Box::new(NativeTask::new(native)),
                Work::Sequence(_) => unreachable!("a recording holds no other"),
            }));
        }
        Ok(None)
    }

    /// The task of `launch`, and of as many later ones as can be chained to it: this command's, or the queue's.
    fn launch(&mut self, launch: Launch, completion: &mut Completion) -> Box<dyn Task> {
        self.offspring = launch.lineage.as_ref().map(|lineage| lineage.offspring.clone());
        if let Some(mode) = self.check {
            return Box::new(CheckedTask { launches: vec![launch], mode });
        }
        if !ChainBuilder::may_hold(&launch) {
            return Box::new(LaunchTask::new(launch, 0));
        }
        let mut chain = ChainBuilder::new(launch);
        loop {
            let mut admit = |work: &Work| matches!(work, Work::Launch(next) if chain.admit(next));
            let next = match self.steps.is_empty() {
                true => completion.absorb(admit),
                false => self.steps.pop_front_if(|step| admit(step)),
            };
            let Some(Work::Launch(next)) = next else { return chain.build() };
            chain.push(next);
        }
    }
}

impl Sequel for Agenda {
    fn next(
        &mut self,
        outcome: Result<()>,
        completion: &mut Completion,
    ) -> ControlFlow<Result<()>, Box<dyn Task>> {
        match outcome.and_then(|()| self.next_task(completion)) {
            Ok(Some(task)) => ControlFlow::Continue(task),
            ended => ControlFlow::Break(ended.map(drop)),
        }
    }
}
