//! Takes a queue's commands, and runs each here and now or hands it to the pool.

use crate::agenda::Agenda;
use crate::invocation::Invocation;
use crate::job::{Job, Sequel};
use crate::kernel::CpuKernel;
use crate::launch_task::LaunchTask;
use crate::pool::Pool;
use crate::transfer;
use cruller_check::Mode;
use cruller_runtime::backend::{OrderedStream, Stream};
use cruller_runtime::{Completion, Event, Launch, Result, Sequence, Work, profile};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// A launch that is expected to take less than this is not worth handing to another thread.
const TINY: Duration = Duration::from_micros(12);

/// What any launch counts towards making its kernel hot. One that is launched a thousand times will
/// be launched more, and a process's memory should settle early.
const LEAST_HEAT: Duration = Duration::from_micros(3);

/// The largest copy or fill for which the same holds.
const TINY_BYTES: u64 = 128 << 10;

pub struct CpuStream {
    pub threads: u32,
    pub check: Option<Mode>,
}

impl Stream for CpuStream {
    fn ordered(&self) -> Option<&dyn OrderedStream> {
        None
    }

    fn run_now(&self, work: &mut Work) -> Result<bool> {
        if self.check.is_some() { Ok(matches!(work, Work::Nothing)) } else { run_if_tiny(work) }
    }

    fn submit(&self, work: Work, mut completion: Completion) {
        let mut agenda = Agenda::new(work, self.check);
        match agenda.next(Ok(()), &mut completion) {
            ControlFlow::Break(outcome) => completion.finish(outcome),
            ControlFlow::Continue(task) => {
                let job = Job::new(task, completion, self.threads);
                Pool::get().submit(if agenda.is_empty() {
                    job
                } else {
                    job.followed_by(Box::new(agenda))
                });
            }
        }
    }

    fn help(&self, awaited: &Event) {
        Pool::get().help(awaited);
    }
}

/// See [`Stream::run_now`].
pub fn run_if_tiny(work: &mut Work) -> Result<bool> {
    match work {
        Work::Nothing => Ok(true),
        _ if profile::is_on() => Ok(false),
        Work::Launch(launch) if launch.lineage.is_none() => {
            let done = run_tiny_launch(launch)?;
            let is_finished = done == launch.range.group_count();
            if done > 0 && !is_finished {
                let Work::Launch(launch) = std::mem::replace(work, Work::Nothing) else {
                    unreachable!()
                };
                *work = Work::Begun(Box::new(LaunchTask::new(launch, done)));
            }
            Ok(is_finished)
        }
        Work::Transfer(transfer) if transfer.to.bytes() <= TINY_BYTES => {
            transfer::run_whole(transfer);
            Ok(true)
        }
        Work::Sequence(Sequence { steps, done, .. }) => {
            let begun = Instant::now();
            while *done < steps.len()
                && begun.elapsed() < 4 * TINY
                && run_if_tiny(&mut steps[*done])?
            {
                *done += 1;
            }
            Ok(*done == steps.len())
        }
        Work::Launch(_) | Work::Transfer(_) | Work::Native(_) | Work::Begun(_) => Ok(false),
    }
}

/// Runs `launch` if its kernel's latest launch suggests that it is tiny, and says how many groups
/// are done. New arguments can make it long, so it goes in growing steps and stops if it is late.
fn run_tiny_launch(launch: &Launch) -> Result<u64> {
    let kernel = CpuKernel::of(launch);
    let items = launch.range.items();
    if kernel.estimate(items).is_none_or(|time| time > TINY) || kernel.prints() {
        return Ok(0);
    }
    // What a kernel waits for may come only after the enqueue call has returned.
    let choice = kernel.choose_compiled(launch).filter(|choice| !choice.code.may_wait());
    let Some(choice) = choice else { return Ok(0) };
    // SAFETY: The kernel chose the code for this launch, and does not print.
    let mut invocation = unsafe { Invocation::new(&choice.code, launch, None) }?;
    let groups = launch.range.group_count();
    let begun = Instant::now();
    let mut done = 0;
    let mut time = Duration::ZERO;
    while done < groups && time < 4 * TINY {
        let end = (done * 32).clamp(1, groups);
        invocation.run(done..end);
        done = end;
        time = begun.elapsed();
    }
    drop(invocation);
    kernel.measured(items.min(done * launch.range.group_items()), time);
    // More time than this means a long group, which the pool will measure, or a preempted thread.
    kernel.count(&choice, done);
    kernel.warm(&choice, time.clamp(LEAST_HEAT, 4 * TINY));
    Ok(done)
}
