//! A launch as a task for the pool.

use crate::invocation::Invocation;
use crate::job::{Chunks, Task};
use crate::kernel::{Choice, CpuKernel, Shift};
use crate::printing::{ITEMS_AT_ONCE, Printing};
use crate::profiled::ProfiledLaunch;
use cruller_runtime::{Launch, Result};
use std::ops::Range;
use std::time::Duration;

pub struct LaunchTask {
    pub numbering: Numbering,
    /// Whether another kernel reads its results at once.
    pub is_chained: bool,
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
#[derive(Clone, Copy)]
pub struct Numbering {
    /// The dimension that changes fastest, and its number of groups.
    axis: u8,
    row: u64,
    /// The groups in a unit. The last unit of a row may have fewer.
    pub unit: u64,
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
    pub fn new(launch: Launch, groups_done: u64) -> LaunchTask {
        let kernel = CpuKernel::of(&launch);
        let printing = kernel.prints().then(|| Printing::new(kernel.name()));
        kernel.begins(launch.range.group_count());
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
            is_chained: false,
            may_wait,
            launch,
            choice,
            groups_done,
            printing,
            profile: ProfiledLaunch::default(),
        }
    }

    pub fn shift(&self) -> Shift<'_> {
        Shift::new(&self.launch, self.choice.as_ref())
    }

    pub fn run(&self, shift: &mut Shift, units: Range<u64>) -> Result<Duration> {
        let printed = self.printing.as_ref().map(Printing::buffer).transpose()?;
        let groups = self.numbering.first_group(units.start)..self.numbering.first_group(units.end);
        shift.run(groups.end - groups.start, |code, is_optimised| {
            self.profile.running(CpuKernel::of(&self.launch).name(), is_optimised);
            // SAFETY: The kernel chose the code for this launch, and has a buffer if it prints.
            let mut invocation = unsafe { Invocation::new(code, &self.launch, printed) }?;
            invocation.number_along(self.numbering.axis);
            invocation.keep_in_cache(self.is_chained);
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

    /// Notes that all its units have run, in `busy` over all threads.
    pub fn end(&self, busy: Duration) {
        CpuKernel::of(&self.launch).measured(self.items(), busy);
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
        let mut shift = self.shift();
        chunks.each(|units| self.run(&mut shift, units));
    }

    fn finish(self: Box<Self>, busy: Duration) {
        self.end(busy);
    }
}
