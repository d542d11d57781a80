//! The process's worker threads.
//!
//! Workers start when they are first needed, spin briefly when they run out of work, and then
//! sleep. A host thread that waits for a command takes a worker's place in it, so that there are
//! no more busy threads than processors and nobody has to be woken at the end. For the same reason, a
//! compiler borrows a processor: a worker that shared one with it would hold up the end of every launch.

use crate::job::Job;
use crate::settings::Settings;
use cruller_runtime::os::{self, PerProcess};
use cruller_runtime::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use cruller_runtime::sync::{Condvar, Mutex, MutexGuard};
use cruller_runtime::{Error, Event};
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// How long a thread looks for work before it sleeps: a few times what waking it would cost.
/// It does not yield meanwhile, because on a busy machine that loses it the processor for
/// milliseconds, whereas a sleeper is run as soon as it is woken.
const SPIN_TIME: Duration = Duration::from_micros(100);

/// Each thread that joins a job wakes this many more, so none spends long on waking.
const WAKE_FAN_OUT: u32 = 3;

thread_local! {
    /// Whether this is a worker that will look for a job right after the one it is finishing.
    static AVAILABLE: Cell<bool> = const { Cell::new(false) };
}

/// The number of threads that run kernels: by default, what the affinity mask and the cgroup's
/// quota allow.
pub fn threads() -> u32 {
    static THREADS: LazyLock<u32> = LazyLock::new(|| {
        let allowed = || std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
        Settings::get().threads.unwrap_or_else(allowed)
    });
    *THREADS
}

/// The workers and the jobs that have unclaimed work.
#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    alarm: Condvar,
    /// Counts jobs, so that spinning threads need not take the lock.
    submitted: AtomicU64,
    lent: AtomicU32,
}

/// A processor that jobs do without, until this is dropped.
pub struct Loan(&'static Pool);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.lent.fetch_sub(1, Ordering::Relaxed);
        self.0.recruit(&mut self.0.state.lock(), 0);
    }
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Arc<Job>>,
    workers: u32,
    /// Workers and host threads that are in a job.
    working: u32,
    /// Workers that are spinning or waking up, and so will see any job.
    searching: u32,
    /// Host threads that are spinning, and will see the jobs that they wait for.
    watching: u32,
    sleeping: u32,
    /// Wake-ups that no sleeper has taken yet.
    alarms: u32,
}

impl State {
    fn awake(&self) -> u32 {
        self.working + self.searching + self.watching
    }

    /// Whether some job has no thread, and no worker is looking for one. A running job may be
    /// waiting for that one, and so must not be counted on to end.
    fn has_neglected_job(&self) -> bool {
        self.searching == 0 && self.jobs.iter().any(|job| job.is_untouched())
    }
}

impl Pool {
    pub fn get() -> &'static Pool {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get()
    }

    pub fn lend(&'static self) -> Loan {
        self.lent.fetch_add(1, Ordering::Relaxed);
        Loan(self)
    }

    /// The processors that a job may use. It always has one.
    fn processors(&self) -> u32 {
        threads().saturating_sub(self.lent.load(Ordering::Relaxed)).max(1)
    }

    pub fn submit(&'static self, job: Job) {
        let mut state = self.state.lock();
        let outcome = if AVAILABLE.take() || state.searching > 0 {
            Ok(())
        } else {
            self.wake_one(&mut state)
        };
        let outcome = if state.workers == 0 { outcome } else { Ok(()) };
        if let Err(error) = outcome.and_then(|()| state.jobs.try_reserve(1).map_err(Error::no_room))
        {
            drop(state);
            return job.fail(error);
        }
        state.jobs.push_back(Arc::new(job));
        self.submitted.fetch_add(1, Ordering::Relaxed);
    }

    /// Works on the jobs that `awaited` needs, for as long as there are any.
    pub fn help(&'static self, awaited: &Event) {
        let mut state = self.state.lock();
        while !awaited.is_finished() {
            let job = state.jobs.iter().find(|job| awaited.needs(&job.completion) && job.is_open());
            if let Some(job) = job.cloned() {
                state = self.work_on(state, job, false);
                continue;
            }
            if state.working + state.watching >= threads() {
                return;
            }
            state.watching += 1;
            let news = self.spin(state, || awaited.is_finished());
            state = self.state.lock();
            state.watching -= 1;
            if !news {
                return self.recruit(&mut state, 0);
            }
        }
        // Others may have counted on this thread, or on its processor.
        if state.has_neglected_job() {
            self.recruit(&mut state, 0);
        }
    }

    /// A worker's life. It begins as one of those searching.
    fn serve(&'static self) {
        let mut state = self.state.lock();
        let mut patient = true;
        loop {
            state.searching -= 1;
            if let Some(job) =
                state.jobs.iter().find(|job| job.vacancies(self.processors()) > 0).cloned()
            {
                state = self.work_on(state, job, true);
                state.searching += 1;
                patient = true;
            } else if patient
                && state.searching + 1 < self.processors()
                && state.awake() < self.processors()
            {
                // One processor is always left to the application.
                state.searching += 1;
                patient = self.spin(state, || false);
                state = self.state.lock();
            } else {
                state.sleeping += 1;
                while state.alarms == 0 {
                    state = self.alarm.wait(state);
                }
                state.alarms -= 1;
                patient = true;
            }
        }
    }

    fn work_on(
        &'static self,
        mut state: MutexGuard<State>,
        job: Arc<Job>,
        is_worker: bool,
    ) -> MutexGuard<'static, State> {
        let seat = job.join();
        state.working += 1;
        // The thread that submitted the job is probably on its way here to wait for it.
        let reserved = is_worker
            && state.watching == 0
            && job.has_short_chunks()
            && !state.has_neglected_job();
        self.recruit(&mut state, reserved.into());
        drop(state);

        let mut chunks = 0u64;
        job.work(seat, || {
            // Vacancies can last, while other jobs have the workers. So it asks ever more seldom.
            chunks += 1;
            if chunks.is_power_of_two() && job.vacancies(self.processors()) > 0 {
                self.recruit(&mut self.state.lock(), 0);
            }
            !(is_worker && job.leave_if_crowded(self.processors()))
        });

        if job.retire() {
            let mut state = self.state.lock();
            if let Some(index) = state.jobs.iter().position(|listed| Arc::ptr_eq(listed, &job)) {
                state.jobs.remove(index);
            }
        }
        if let Some(job) = Arc::into_inner(job) {
            if let Some(next) = job.finish(|| AVAILABLE.set(is_worker)) {
                self.submit(next);
            }
            AVAILABLE.set(false);
        }
        let mut state = self.state.lock();
        state.working -= 1;
        state
    }

    /// Wakes workers for the jobs that could use them, but leaves `reserved` processors free.
    fn recruit(&'static self, state: &mut State, reserved: u32) {
        let room = threads().saturating_sub(state.awake() + reserved);
        let vacancies: u32 = state
            .jobs
            .iter()
            .take(threads() as usize)
            .map(|job| job.vacancies(self.processors()))
            .sum();
        let wanted = vacancies.saturating_sub(state.searching + state.watching);
        for _ in 0..wanted.min(room).min(WAKE_FAN_OUT) {
            if let Err(error) = self.wake_one(state) {
                return tracing::warn!("going on with {} workers: {error}", state.workers);
            }
        }
    }

    /// Wakes or starts a worker, unless all are busy.
    fn wake_one(&'static self, state: &mut State) -> cruller_runtime::Result<()> {
        if state.sleeping > 0 {
            state.sleeping -= 1;
            state.alarms += 1;
            self.alarm.notify_one();
        } else if state.workers < threads() {
            os::spawn("cruller-worker", || self.serve())?;
            state.workers += 1;
        } else {
            return Ok(());
        }
        state.searching += 1;
        Ok(())
    }

    /// Unlocks, and spins until there is a new job or `done` holds. Says whether that came in time.
    fn spin(&self, state: MutexGuard<State>, done: impl Fn() -> bool) -> bool {
        let seen = self.submitted.load(Ordering::Relaxed);
        drop(state);
        os::spin_until(SPIN_TIME, || self.submitted.load(Ordering::Relaxed) != seen || done())
    }
}
