//! Takes a queue's commands, and runs each here and now or hands it to the pool.

use crate::invocation::Invocation;
use crate::job::{Chunks, Job, Task};
use crate::kernel::{Choice, CpuKernel, Shift};
use crate::pool::Pool;
use crate::printing::{ITEMS_AT_ONCE, Printing};
use crate::profiled::{ProfiledLaunch, ProfiledTransfer};
use crate::transfer;
use cruller_runtime::backend::{OrderedStream, Stream};
use cruller_runtime::{Completion, Event, Launch, Result, Work, profile};
use std::ops::Range;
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
}

impl Stream for CpuStream {
    fn ordered(&self) -> Option<&dyn OrderedStream> {
        None
    }

    fn run_now(&self, work: &mut Work) -> Result<bool> {
        match work {
            Work::Nothing => Ok(true),
            _ if profile::is_on() => Ok(false),
            Work::Launch(launch) => {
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
            Work::Transfer(_) | Work::Begun(_) => Ok(false),
        }
    }

    fn submit(&self, work: Work, completion: Completion) {
        let task: Box<dyn Task> = match work {
            Work::Nothing => return completion.finish(Ok(())),
            Work::Launch(launch) => Box::new(LaunchTask::new(launch, 0)),
            Work::Begun(rest) => rest.downcast::<LaunchTask>().expect("only launches are begun"),
            Work::Transfer(transfer) if profile::is_on() => {
                Box::new(ProfiledTransfer::new(transfer))
            }
            Work::Transfer(transfer) => Box::new(transfer),
        };
        Pool::get().submit(Job::new(task, completion, self.threads));
    }

    fn help(&self, awaited: &Event) {
        Pool::get().help(awaited);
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

struct LaunchTask {
    numbering: Numbering,
    may_wait: bool,
    launch: Launch,
    /// The code that there was when it was submitted.
    choice: Option<Choice>,
    /// The groups that ran inside the enqueue call.
    groups_done: u64,
    printing: Option<Printing>,
    profile: ProfiledLaunch,
}

/// How a launch's groups are numbered and cut into units, to suit its code.
struct Numbering {
    /// The dimension that changes fastest, and its number of groups.
    axis: u8,
    row: u64,
    /// The groups in a unit. The last unit of a row may have fewer.
    unit: u64,
}

impl Numbering {
    fn units(&self, groups: u64) -> u64 {
        groups / self.row * self.row.div_ceil(self.unit)
    }

    fn first_group(&self, unit: u64) -> u64 {
        let per_row = self.row.div_ceil(self.unit);
        unit / per_row * self.row + unit % per_row * self.unit
    }
}

impl LaunchTask {
    fn new(launch: Launch, groups_done: u64) -> LaunchTask {
        let kernel = CpuKernel::of(&launch);
        let printing = kernel.prints().then(|| Printing::new(kernel.name()));
        kernel.begins();
        let choice = kernel.choose_compiled(&launch);
        let may_wait =
            choice.as_ref().map_or_else(|| kernel.seems_to_wait(), |choice| choice.code.may_wait());
        // The groups of a launch that has begun keep their numbers.
        let (axis, unit) = choice
            .as_ref()
            .filter(|_| groups_done == 0)
            .map_or((0, 1), |choice| (choice.code.fastest_axis(), choice.groups_per_tile()));
        LaunchTask {
            numbering: Numbering { axis, row: launch.range.groups()[usize::from(axis)], unit },
            may_wait,
            launch,
            choice,
            groups_done,
            printing,
            profile: ProfiledLaunch::default(),
        }
    }

    fn run(&self, shift: &mut Shift, units: Range<u64>) -> Result<Duration> {
        let printed = self.printing.as_ref().map(Printing::buffer).transpose()?;
        let groups = self.numbering.first_group(units.start)..self.numbering.first_group(units.end);
        shift.run(groups.end - groups.start, |code, is_optimised| {
            self.profile.running(CpuKernel::of(&self.launch).name(), is_optimised);
            // SAFETY: The kernel chose the code for this launch, and has a buffer if it prints.
            let mut invocation = unsafe { Invocation::new(code, &self.launch, printed) }?;
            invocation.number_along(self.numbering.axis);
            match self.printing {
                None => invocation.run(groups),
                Some(_) => self.run_printing(&mut invocation, units),
            }
            drop(invocation);
            self.printing.iter().try_for_each(Printing::check_assertions)
        })
    }

    /// Runs `units` a few at a time, so that they do not fill the print buffer.
    fn run_printing(&self, invocation: &mut Invocation, units: Range<u64>) {
        let numbering = &self.numbering;
        let step = (ITEMS_AT_ONCE / (numbering.unit * self.launch.range.group_items())).max(1);
        for first in units.clone().step_by(step as usize) {
            let end = units.end.min(first + step);
            invocation.run(numbering.first_group(first)..numbering.first_group(end));
            invocation.make_room_to_print();
        }
    }

    fn items(&self) -> u64 {
        let range = &self.launch.range;
        range.items().saturating_sub(self.groups_done * range.group_items())
    }
}

impl Task for LaunchTask {
    fn units(&self) -> Range<u64> {
        self.groups_done..self.numbering.units(self.launch.range.group_count())
    }

    fn may_wait(&self) -> bool {
        self.may_wait
    }

    fn estimate(&self) -> Option<Duration> {
        CpuKernel::of(&self.launch).estimate(self.items())
    }

    fn prepare(&self) -> Result<()> {
        match self.choice {
            Some(_) => Ok(()),
            None => CpuKernel::of(&self.launch).choose(&self.launch).map(drop),
        }
    }

    fn work(&self, chunks: &mut Chunks) {
        let mut shift = Shift::new(&self.launch, self.choice.as_ref());
        chunks.each(|units| self.run(&mut shift, units));
    }

    fn finish(self: Box<Self>, busy: Duration) {
        CpuKernel::of(&self.launch).measured(self.items(), busy);
    }
}
