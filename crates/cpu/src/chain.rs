//! Runs consecutive launches block by block, so that each finds its input in the cache.
//!
//! ```text
//! apart:    a0 a1 a2 a3 | b0 b1 b2 b3 | c0 c1 c2 c3      all data passes through memory three times
//! chained:  a0 b0 c0  a1 b1 c1  a2 b2 c2  a3 b3 c3       once, and no thread waits for another
//! ```
//!
//! That gives the same result if a byte that one launch writes is touched by the others only from groups of the
//! same number, which [`Footprint`](cruller_opt::footprint::Footprint) has to prove for these very arguments.

use crate::given::{arguments, grid};
use crate::job::{Chunks, Task};
use crate::kernel::CpuKernel;
use crate::launch_task::LaunchTask;
use cruller_opt::footprint::Touch;
use cruller_runtime::{Argument, Launch, profile};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// A smaller launch leaves its data in the cache anyway.
const FEWEST_ITEMS: u64 = 1 << 17;

/// A kernel that takes longer for a work-item is not bound by memory, and would delay the events before it.
const LONGEST_ITEM_NANOSECONDS: u64 = 20;

const MOST_LAUNCHES: usize = 32;

/// What all launches together should touch in one block: a part of the second-level cache.
const BLOCK_BYTES: u64 = 256 << 10;

/// One load or store, and the addresses of the object that it stays in.
struct Access {
    touch: Touch,
    object: Range<u64>,
}

impl Access {
    fn shares_object(&self, other: &Access) -> bool {
        self.object.start < other.object.end && other.object.start < self.object.end
    }
}

/// Nothing if the launch may have any other effect.
fn accesses(launch: &Launch) -> Option<Vec<Access>> {
    let touches = CpuKernel::of(launch).footprint()?.touches(&grid(launch), &arguments(launch));
    let access = |touch: Touch| Access {
        touch,
        object: launch.arguments[touch.arg].host_range().unwrap_or(0..u64::MAX),
    };
    Some(touches.into_iter().map(access).collect())
}

pub struct ChainBuilder {
    launches: Vec<Launch>,
    /// For each launch, once a second one has been considered.
    accesses: Vec<Vec<Access>>,
}

impl ChainBuilder {
    /// Whether it is worth finding out what `launch` touches. Images may be views of the buffers beside them.
    pub fn may_hold(launch: &Launch) -> bool {
        let items = launch.range.items();
        let longest = Duration::from_nanos(items.saturating_mul(LONGEST_ITEM_NANOSECONDS));
        let is_image = |argument: &Argument| matches!(argument, Argument::Memory { object, .. } if !object.is_buffer());
        items >= FEWEST_ITEMS
            && CpuKernel::of(launch).estimate(items).is_some_and(|time| time <= longest)
            && launch.lineage.is_none()
            && !launch.arguments.iter().any(is_image)
            && !profile::is_on()
    }

    pub fn new(first: Launch) -> ChainBuilder {
        ChainBuilder { launches: vec![first], accesses: Vec::new() }
    }

    /// Whether `next` may follow, and would gain. If so, it must be [pushed](ChainBuilder::push).
    pub fn admit(&mut self, next: &Launch) -> bool {
        let first = &self.launches[0];
        if next.range != first.range
            || self.launches.len() == MOST_LAUNCHES
            || !ChainBuilder::may_hold(next)
        {
            return false;
        }
        if self.accesses.is_empty() {
            self.accesses.extend(accesses(first));
        }
        let Some(own) = (!self.accesses.is_empty()).then(|| accesses(next)).flatten() else {
            return false;
        };
        let pairs = self
            .accesses
            .iter()
            .flatten()
            .flat_map(|earlier| own.iter().map(move |later| (earlier, later)));
        let mut meetings = pairs.filter(|(earlier, later)| earlier.shares_object(later)).peekable();
        let is_harmless = |(earlier, later): (&Access, &Access)| {
            !(earlier.touch.writes || later.touch.writes)
                || earlier.touch.stays_within_groups(&later.touch, &grid(first))
        };
        let is_admitted = meetings.peek().is_some() && meetings.all(is_harmless);
        self.accesses.extend(is_admitted.then_some(own));
        is_admitted
    }

    pub fn push(&mut self, next: Launch) {
        self.launches.push(next);
    }

    pub fn build(mut self) -> Box<dyn Task> {
        if self.launches.len() == 1 {
            return Box::new(LaunchTask::new(self.launches.remove(0), 0));
        }
        let first = &self.launches[0];
        CpuKernel::of(first).statistics().chained_launches.add(self.launches.len() as u64);
        let groups_per_block =
            BLOCK_BYTES / (self.bytes_touched() / first.range.group_count()).max(1);
        let mut tasks: Vec<_> =
            self.launches.into_iter().map(|launch| LaunchTask::new(launch, 0)).collect();
        // All must number their groups alike.
        let widest = tasks.iter().map(|task| task.numbering).max_by_key(|numbering| numbering.unit);
        let numbering = widest.expect("there are several");
        for (at, task) in tasks.iter_mut().enumerate() {
            let (own, others) = (
                &self.accesses[at],
                self.accesses.iter().enumerate().filter(|other| other.0 != at),
            );
            let mut others = others.flat_map(|(_, accesses)| accesses);
            task.is_chained = others
                .any(|other| own.iter().any(|own| own.touch.writes && own.shares_object(other)));
            task.numbering = numbering;
        }
        let links = tasks.into_iter().map(|task| (task, 0.into())).collect();
        Box::new(Chain { links, block: (groups_per_block / numbering.unit).max(1) })
    }

    /// Roughly: the widest span in each object.
    fn bytes_touched(&self) -> u64 {
        let grid = grid(&self.launches[0]);
        let span = |Access { touch, object }: &Access| {
            let items = self.launches[0].range.items();
            (
                object.start,
                touch.span(&grid).unwrap_or(items.saturating_mul(8)).min(object.end - object.start),
            )
        };
        let mut spans: Vec<_> = self.accesses.iter().flatten().map(span).collect();
        spans.sort_unstable_by(|a, b| b.cmp(a));
        spans.dedup_by_key(|(object, _)| *object);
        spans.iter().fold(0, |sum, &(_, bytes)| bytes.saturating_add(sum))
    }
}

struct Chain {
    /// Each with the nanoseconds that it has run.
    links: Vec<(LaunchTask, AtomicU64)>,
    /// In units.
    block: u64,
}

impl Task for Chain {
    fn units(&self) -> Range<u64> {
        self.links[0].0.units()
    }

    fn estimate(&self) -> Option<Duration> {
        self.links.iter().map(|(task, _)| task.estimate()).sum()
    }

    fn work(&self, chunks: &mut Chunks) {
        let mut shifts: Vec<_> =
            self.links.iter().map(|(task, _)| (task.shift(), Duration::ZERO)).collect();
        chunks.each(|units| {
            let mut total = Duration::ZERO;
            for start in units.clone().step_by(self.block as usize) {
                for ((task, _), (shift, busy)) in self.links.iter().zip(&mut shifts) {
                    let time = task.run(shift, start..units.end.min(start + self.block))?;
                    *busy += time;
                    total += time;
                }
            }
            Ok(total)
        });
        for ((_, nanoseconds), (_, busy)) in self.links.iter().zip(shifts) {
            nanoseconds.fetch_add(busy.as_nanos() as u64, Ordering::Relaxed);
        }
    }

    fn finish(self: Box<Self>, _busy: Duration) {
        for (task, nanoseconds) in self.links {
            task.end(Duration::from_nanos(nanoseconds.into_inner()));
        }
    }
}
