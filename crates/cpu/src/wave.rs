//! Independent launches that kernels have enqueued, as one task. Most are too small to fill the pool alone.

use crate::job::{Chunks, Task};
use crate::launch_task::LaunchTask;
use cruller_runtime::{Launch, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

struct Member {
    task: LaunchTask,
    /// Its own among those of the wave.
    units: Range<u64>,
    busy_nanoseconds: AtomicU64,
}

pub struct Wave {
    members: Vec<Member>,
    may_wait: bool,
}

impl Wave {
    /// There is at least one launch.
    pub fn new(launches: Vec<Launch>) -> Wave {
        let mut end = 0;
        let members = launches.into_iter().map(|launch| {
            let task = LaunchTask::new(launch, 0);
            let start = end;
            end += task.units().end;
            Member { task, units: start..end, busy_nanoseconds: 0.into() }
        });
        let members: Vec<_> = members.collect();
        Wave { may_wait: members.iter().any(|member| member.task.may_wait()), members }
    }

    fn run(&self, units: Range<u64>) -> Result<Duration> {
        let first = self.members.partition_point(|member| member.units.end <= units.start);
        let members =
            self.members[first..].iter().take_while(|member| member.units.start < units.end);
        let run = |Member { task, units: own, busy_nanoseconds }: &Member| {
            let shared = units.start.max(own.start) - own.start..units.end.min(own.end) - own.start;
            let time = task.run(&mut task.shift(), shared)?;
            busy_nanoseconds.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
            Ok(time)
        };
        members.map(run).sum()
    }
}

impl Task for Wave {
    fn units(&self) -> Range<u64> {
        0..self.members.last().map_or(0, |last| last.units.end)
    }

    fn may_wait(&self) -> bool {
        self.may_wait
    }

    fn estimate(&self) -> Option<Duration> {
        self.members.iter().map(|member| member.task.estimate()).sum()
    }

    fn work(&self, chunks: &mut Chunks) {
        chunks.each(|units| self.run(units));
    }

    fn finish(self: Box<Self>, _busy: Duration) {
        for Member { task, busy_nanoseconds, .. } in self.members {
            task.end(Duration::from_nanos(busy_nanoseconds.into_inner()));
        }
    }
}
