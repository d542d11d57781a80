//! One command's work, shared out among threads in chunks.
//!
//! The units are cut into one contiguous part per thread. A thread takes the part that it had
//! last time, whose data is then still in its caches, and afterwards helps with the others.
//!
//! Units that may wait for each other form one part that all threads share. They then start in
//! ascending order, so a unit that waits for an earlier one waits for a thread that is running.

use cruller_runtime::sync::Mutex;
use cruller_runtime::sync::atomic::Ordering::Relaxed;
use cruller_runtime::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use cruller_runtime::{Completion, Error, Result};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::{ControlFlow, Range};
use std::time::Duration;

/// How long a chunk should take: long beside the cost of claiming it, short beside a launch.
const CHUNK_TIME: Duration = Duration::from_micros(100);

/// Towards the end of a part, chunks shrink until they take about this long.
const LEAST_CHUNK_TIME: Duration = Duration::from_micros(4);

/// Work made of units.
pub trait Task: Send + Sync {
    /// The units to run; not empty.
    fn units(&self) -> Range<u64>;

    /// Whether a unit may wait for another. Otherwise they are independent.
    fn may_wait(&self) -> bool {
        false
    }

    /// How long all units should take on one thread, if that is known.
    fn estimate(&self) -> Option<Duration>;

    /// Does what must come before any unit, and is no part of the time that the command runs.
    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    /// Does one thread's share, by calling [`Chunks::each`].
    fn work(&self, chunks: &mut Chunks);

    /// Ends the task after all its units have run, in `busy` over all threads.
    fn finish(self: Box<Self>, busy: Duration);
}

/// What remains of a command after one of its tasks.
pub trait Sequel: Send + Sync {
    /// Hears how that task went, and gives the next, or else the command's outcome.
    fn next(
        &mut self,
        outcome: Result<()>,
        completion: &mut Completion,
    ) -> ControlFlow<Result<()>, Box<dyn Task>>;
}

/// Alone in its cache lines, because its thread updates it for each chunk.
#[repr(align(128))]
struct Part {
    next: AtomicU64,
    end: u64,
    taken: AtomicBool,
}

impl Part {
    /// Takes a share of what remains, of `least` to `most` units.
    fn claim(&self, least: u64, most: u64) -> Option<Range<u64>> {
        let end_from = |start: u64| {
            start + ((self.end - start) / 3).min(most).max(least).min(self.end - start)
        };
        let start = self
            .next
            .fetch_update(Relaxed, Relaxed, |next| (next < self.end).then(|| end_from(next)));
        start.ok().map(|start| start..end_from(start))
    }
}

/// The parts that have units left, as bits. A thread finds one without looking at the others' cache lines.
struct OpenParts(SmallVec<[AtomicU64; 2]>);

impl OpenParts {
    fn all(parts: u64) -> OpenParts {
        let word = |first: u64| AtomicU64::new(u64::MAX >> (64 - (parts - first).min(64)));
        OpenParts((0..parts).step_by(64).map(word).collect())
    }

    fn close(&self, part: usize) {
        self.0[part / 64].fetch_and(!(1 << (part % 64)), Relaxed);
    }

    /// The first from `part` on, going round.
    fn nearest(&self, part: usize) -> Option<usize> {
        (0..self.0.len()).map(|step| (part / 64 + step) % self.0.len()).find_map(|word| {
            let bits = self.0[word].load(Relaxed).rotate_right(part as u32);
            (bits != 0).then(|| 64 * word + (part + bits.trailing_zeros() as usize) % 64)
        })
    }
}

/// The chunks of a job that one thread gets.
pub struct Chunks<'a> {
    job: &'a Job,
    seat: usize,
    go_on: &'a mut dyn FnMut() -> bool,
}

impl Chunks<'_> {
    /// Calls `run` for each. It says how long the units took, not counting any preparation.
    pub fn each(&mut self, mut run: impl FnMut(Range<u64>) -> Result<Duration>) {
        let job = self.job;
        let mut least = (job.first_chunk / 8).max(1);
        let mut most = job.first_chunk.max(1);
        let mut busy = Duration::ZERO;
        let mut at = self.seat;
        loop {
            let Some(chunk) = job.parts[at].claim(least, most) else {
                job.open.close(at);
                let Some(next) = job.open.nearest(at) else { break };
                at = next;
                continue;
            };
            if chunk.end == job.parts[at].end {
                job.open.close(at);
            }
            let count = chunk.end - chunk.start;
            match Error::catch(|| run(chunk)) {
                Ok(time) => {
                    busy += time;
                    if let Pace::Timed(longest) = job.pace {
                        most = units_in(longest, count, time).clamp(1, count.saturating_mul(8));
                        least = units_in(LEAST_CHUNK_TIME, count, time).clamp(1, most);
                    }
                }
                Err(error) => job.abandon(error),
            }
            if !(self.go_on)() {
                break;
            }
        }
        job.busy_nanoseconds.fetch_add(busy.as_nanos() as u64, Relaxed);
    }
}

/// How long a job's chunks grow.
#[derive(Clone, Copy)]
enum Pace {
    /// To this time.
    Timed(Duration),
    /// Not at all, so that every unit can have a thread of its own.
    UnitByUnit,
}

/// A task on its way through the pool. Whoever lets go of it last finishes it.
pub struct Job {
    task: Box<dyn Task>,
    sequel: Option<Box<dyn Sequel>>,
    threads: u32,
    pub completion: Completion,
    parts: Vec<Part>,
    open: OpenParts,
    is_retired: AtomicBool,
    /// How many threads it can use.
    seats: u32,
    pace: Pace,
    /// The threads that are at work on it.
    crew: AtomicU32,
    /// The size of a thread's first chunk.
    first_chunk: u64,
    busy_nanoseconds: AtomicU64,
    error: Mutex<Option<Error>>,
}

impl Job {
    pub fn new(task: Box<dyn Task>, completion: Completion, threads: u32) -> Job {
        let units = task.units();
        let count = units.end - units.start;
        let seats = count.min(threads.into());
        let (parts, estimate) = if task.may_wait() { (1, None) } else { (seats, task.estimate()) };
        let pace = match task.may_wait() {
            false => Pace::Timed(CHUNK_TIME),
            true if count == seats => Pace::UnitByUnit,
            // The next thread's first unit may wait for the last of this chunk.
            true => Pace::Timed(LEAST_CHUNK_TIME),
        };
        let border = |part: u64| {
            units.start + (u128::from(count) * u128::from(part) / u128::from(parts)) as u64
        };
        let part =
            |part| Part { next: border(part).into(), end: border(part + 1), taken: false.into() };
        Job {
            parts: (0..parts).map(part).collect(),
            open: OpenParts::all(parts),
            is_retired: false.into(),
            seats: seats as u32,
            pace,
            first_chunk: estimate.map_or(0, |time| units_in(CHUNK_TIME / 4, count, time)),
            task,
            sequel: None,
            threads,
            completion,
            crew: AtomicU32::new(0),
            busy_nanoseconds: AtomicU64::new(0),
            error: Mutex::default(),
        }
    }

    pub fn followed_by(self, sequel: Box<dyn Sequel>) -> Job {
        Job { sequel: Some(sequel), ..self }
    }

    fn has_work(&self) -> bool {
        self.open.nearest(0).is_some()
    }

    /// Whether a waiting thread may join. A worker whose place it takes still ends its chunk, so
    /// a job for one thread never changes hands.
    pub fn is_open(&self) -> bool {
        self.has_work() && (self.seats > 1 || self.is_untouched())
    }

    /// Whether this is the first call since its work ran out. That caller takes it off the pool's list.
    pub fn retire(&self) -> bool {
        !self.has_work() && !self.is_retired.swap(true, Relaxed)
    }

    /// How many more threads it could use, if there are so many processors.
    pub fn vacancies(&self, processors: u32) -> u32 {
        let seats = self.most_threads(processors).saturating_sub(self.crew.load(Relaxed));
        if seats > 0 && self.has_work() { seats } else { 0 }
    }

    /// Units that may wait for each other keep all their threads.
    fn most_threads(&self, processors: u32) -> u32 {
        if self.task.may_wait() { self.seats } else { self.seats.min(processors) }
    }

    /// Whether no thread has joined it.
    pub fn is_untouched(&self) -> bool {
        self.crew.load(Relaxed) == 0
    }

    /// Whether its chunks are known to be short, so that a thread that joins can soon leave again.
    pub fn has_short_chunks(&self) -> bool {
        self.first_chunk > 0
    }

    /// Joins the crew, even if it is full, and returns the part to begin with.
    pub fn join(&self) -> usize {
        thread_local!(static USUAL_SEAT: Cell<usize> = const { Cell::new(0) });
        self.crew.fetch_add(1, Relaxed);
        let usual = USUAL_SEAT.get();
        let mut seats = self.seats_from(usual);
        let seat = seats.find(|&seat| !self.parts[seat].taken.swap(true, Relaxed));
        if self.parts.len() > 1 {
            USUAL_SEAT.set(seat.unwrap_or(usual));
        }
        seat.unwrap_or(usual % self.parts.len())
    }

    /// Leaves the crew if it is too large for the job or for so many processors, and says whether that was so.
    pub fn leave_if_crowded(&self, processors: u32) -> bool {
        let most = self.most_threads(processors);
        let crowded = |crew: u32| (crew > most).then(|| crew - 1);
        self.crew.fetch_update(Relaxed, Relaxed, crowded).is_ok()
    }

    /// Runs chunks until none is left, or until `go_on` says no after one.
    pub fn work(&self, seat: usize, mut go_on: impl FnMut() -> bool) {
        let outcome = Error::catch(|| {
            self.task.prepare()?;
            self.completion.running();
            self.task.work(&mut Chunks { job: self, seat, go_on: &mut go_on });
            Ok(())
        });
        outcome.unwrap_or_else(|error| self.abandon(error));
    }

    /// Gives up the units that nobody has claimed.
    fn abandon(&self, error: Error) {
        self.error.lock().get_or_insert(error);
        for (at, part) in self.parts.iter().enumerate() {
            part.next.store(part.end, Relaxed);
            self.open.close(at);
        }
    }

    /// Gives the command's next job, or else ends it. `before_release` runs just before that job or the command's
    /// dependants can start.
    #[must_use]
    pub fn finish(self, before_release: impl FnOnce()) -> Option<Job> {
        let Job { task, sequel, threads, mut completion, busy_nanoseconds, error, .. } = self;
        let mut outcome = Error::catch(|| {
            error.lock().take().map_or(Ok(()), Err)?;
            task.finish(Duration::from_nanos(busy_nanoseconds.into_inner()));
            Ok(())
        });
        if let Some(mut sequel) = sequel {
            outcome = match Error::catch(|| Ok(sequel.next(outcome, &mut completion))) {
                Ok(ControlFlow::Continue(task)) => {
                    before_release();
                    return Some(Job::new(task, completion, threads).followed_by(sequel));
                }
                Ok(ControlFlow::Break(outcome)) => outcome,
                Err(error) => Err(error),
            };
        }
        before_release();
        completion.finish(outcome);
        None
    }

    /// Ends the command, of which nothing more can run.
    pub fn fail(self, error: Error) {
        drop((self.task, self.sequel));
        self.completion.finish(Err(error));
    }

    fn seats_from(&self, first: usize) -> impl Iterator<Item = usize> {
        (0..self.parts.len()).map(move |step| (first + step) % self.parts.len())
    }
}

/// How many units fit into `budget`, if `count` of them take `time`.
fn units_in(budget: Duration, count: u64, time: Duration) -> u64 {
    (budget.as_nanos() as u64).saturating_mul(count) / (time.as_nanos() as u64).max(1)
}
