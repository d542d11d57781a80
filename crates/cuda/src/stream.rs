//! A queue as a CUDA stream.
//!
//! Commands are issued at once and stay in flight until someone sees that the stream has passed
//! them: a thread that waits for one, or else the stream's monitor. Marking a point in a stream
//! costs a good part of a launch, so only commands with an event get a mark.

use crate::card::{Card, Current, Mark};
use crate::driver::{self, Raw, Status, call};
use crate::kernel::GpuKernel;
use crate::pool::Holder;
use crate::printout::Printout;
use crate::{graph, transfer};
use cruller_runtime::backend::{OrderedStream, Stream};
use cruller_runtime::sync::{Condvar, Mutex};
use cruller_runtime::{Completion, Event, Resources, Result, Work, callback, os};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// How often the monitor looks at a busy stream. Waking it for each command would slow launches.
const MONITOR_PERIOD: Duration = Duration::from_micros(250);

/// At least one in so many commands gets a mark, so that a stream that is never idle lets go of them.
const MARK_PERIOD: u64 = 512;

/// The most launches of a stream that hold a buffer for `printf` at once.
const PRINTING_LAUNCHES: usize = 8;

pub struct GpuStream(Arc<Shared>);

struct Shared {
    card: Arc<Card>,
    stream: Raw,
    /// Held while a command is issued, so that `flights` has the stream's order.
    issuing: Mutex<Issuing>,
    /// Held while commands are ended, so that they end in order. It guards when the last one did.
    landing: Mutex<u64>,
    state: Mutex<State>,
    activity: Condvar,
}

#[derive(Default)]
struct Issuing {
    serial: u64,
    /// The latest launches that print, each with the point after it.
    printing: VecDeque<(Arc<Printout>, Mark)>,
}

#[derive(Default)]
struct State {
    flights: VecDeque<Flight>,
    issued: u64,
    monitor_asleep: bool,
    closed: bool,
}

/// A command in the stream.
struct Flight {
    serial: u64,
    resources: Resources,
    completion: Option<Completion>,
    issued: Result<Issued>,
}

#[derive(Default)]
struct Issued {
    /// For a profiled command, the point before it and the host's time then.
    start: Option<(Mark, u64)>,
    end: Option<Arc<Mark>>,
    printouts: Vec<Arc<Printout>>,
}

/// A point in the stream: after the flight with this serial number, at a mark or at the very end.
type Point = (u64, Option<Arc<Mark>>);

impl GpuStream {
    pub fn new(card: &Arc<Card>) -> Result<GpuStream> {
        const APART_FROM_DEFAULT_STREAM: u32 = 1;
        let current = card.enter()?;
        let mut stream = Raw::default();
        // SAFETY: The context is current, and `stream` is valid for writing.
        unsafe { call!(current.driver, cuStreamCreate(&mut stream, APART_FROM_DEFAULT_STREAM)) }?;
        let shared = Arc::new(Shared {
            card: card.clone(),
            stream,
            issuing: Mutex::default(),
            landing: Mutex::default(),
            state: Mutex::default(),
            activity: Condvar::default(),
        });
        card.pool.register(Arc::downgrade(&shared) as _);
        let monitored = shared.clone();
        os::spawn("cruller-gpu", move || monitored.monitor())?;
        Ok(GpuStream(shared))
    }
}

impl Stream for GpuStream {
    fn ordered(&self) -> Option<&dyn OrderedStream> {
        Some(self)
    }

    fn run_now(&self, _: &mut Work) -> Result<bool> {
        Ok(false)
    }

    fn submit(&self, work: Work, completion: Completion) {
        // The completion gets the outcome.
        let _ = self.0.add(work, Some(completion));
    }

    fn help(&self, awaited: &Event) {
        while !awaited.is_finished() {
            let state = self.0.state.lock();
            let Some(last) = state.flights.iter().rposition(|flight| {
                flight.completion.as_ref().is_some_and(|completion| awaited.needs(completion))
            }) else {
                return;
            };
            let point = state.point_from(last);
            drop(state);
            self.0.reach(point, true);
        }
    }
}

impl OrderedStream for GpuStream {
    fn append(&self, work: Work) -> Result<()> {
        self.0.add(work, None)
    }

    fn drain(&self) -> Result<()> {
        let end = (self.0.state.lock().issued, None);
        self.0.reach(end, true).unwrap_or(Ok(()))
    }
}

impl Drop for GpuStream {
    fn drop(&mut self) {
        self.0.state.lock().closed = true;
        self.0.activity.notify_one();
    }
}

impl State {
    /// The first point after the flight with this index.
    fn point_from(&self, index: usize) -> Point {
        let marked = |flight: &Flight| {
            Some((flight.serial, Some(flight.issued.as_ref().ok()?.end.clone()?)))
        };
        self.flights.range(index..).find_map(marked).unwrap_or((self.issued, None))
    }
}

impl Shared {
    /// Issues `work`. Even if that fails, some of it may be in the stream.
    fn add(&self, work: Work, completion: Option<Completion>) -> Result<()> {
        let mut issuing = self.issuing.lock();
        issuing.serial += 1;
        let serial = issuing.serial;
        let marked = completion.is_some() || serial.is_multiple_of(MARK_PERIOD);
        let timed = completion.as_ref().is_some_and(Completion::is_profiled);
        let issued = self
            .card
            .enter()
            .and_then(|current| self.issue(&current, &work, marked, timed, &mut issuing));
        let outcome = issued.as_ref().map(drop).map_err(Clone::clone);
        let flight = Flight { serial, resources: work.into_resources(), completion, issued };
        let mut state = self.state.lock();
        state.issued = serial;
        state.flights.push_back(flight);
        if std::mem::take(&mut state.monitor_asleep) {
            self.activity.notify_one();
        }
        outcome
    }

    fn issue(
        &self,
        current: &Current,
        work: &Work,
        marked: bool,
        timed: bool,
        issuing: &mut Issuing,
    ) -> Result<Issued> {
        let mut issued = Issued::default();
        self.issue_step(current, work, timed, &mut issued, issuing)?;
        issued.end = (marked || !issued.printouts.is_empty())
            .then(|| self.card.mark(current, self.stream, timed).map(Arc::new))
            .transpose()?;
        Ok(issued)
    }

    /// Adds a command's work to the stream, or one step of that.
    fn issue_step(
        &self,
        current: &Current,
        work: &Work,
        timed: bool,
        issued: &mut Issued,
        issuing: &mut Issuing,
    ) -> Result<()> {
        // A launch starts after its compiling.
        let start = |issued: &mut Issued| -> Result<()> {
            if timed && issued.start.is_none() {
                issued.start = Some((self.card.mark(current, self.stream, true)?, os::now()));
            }
            Ok(())
        };
        match work {
            Work::Nothing => start(issued),
            Work::Begun(_) | Work::Native(_) => unreachable!("the device has neither"),
            Work::Transfer(transfer) => {
                start(issued).and_then(|()| transfer::issue(current, transfer, self.stream))
            }
            Work::Sequence(sequence) => {
                start(issued)?;
                if graph::launch(&self.card, current, sequence, self.stream)? {
                    return Ok(());
                }
                sequence
                    .steps
                    .iter()
                    .try_for_each(|step| self.issue_step(current, step, timed, issued, issuing))
            }
            Work::Launch(launch) => {
                let kernel: &GpuKernel = launch.device_kernel();
                let parts = kernel.choose(current, launch)?;
                let printout =
                    kernel.prints().then(|| self.printout(current, kernel, issuing)).transpose()?;
                issued.printouts.extend(printout.clone());
                start(issued)?;
                let printf = printout.as_ref().map_or(0, |printout| printout.address);
                for part in parts {
                    kernel.issue(current, part, launch, printf, self.stream)?;
                }
                if let Some(printout) = printout {
                    issuing
                        .printing
                        .push_back((printout, self.card.mark(current, self.stream, false)?));
                }
                Ok(())
            }
        }
    }

    /// A buffer for a launch of `kernel` to print to. It may have to wait for an earlier launch's.
    fn printout(
        &self,
        current: &Current,
        kernel: &GpuKernel,
        issuing: &mut Issuing,
    ) -> Result<Arc<Printout>> {
        let is_full = issuing.printing.len() == PRINTING_LAUNCHES;
        if let Some((oldest, end)) = issuing.printing.pop_front_if(|_| is_full) {
            // SAFETY: The mark's event is alive.
            unsafe { call!(current.driver, cuEventSynchronize(end.event)) }?;
            // Its own command gets the outcome.
            let _ = oldest.print();
        }
        Printout::new(&self.card, kernel.name()).map(Arc::new)
    }

    /// Ends the commands up to `point` if the stream has come so far, or once it has, and
    /// then says how they went.
    fn reach(&self, (serial, mark): Point, wait: bool) -> Option<Result<()>> {
        let driver = self.card.driver;
        let current = self.card.enter();
        // SAFETY: The stream and the mark's event are alive.
        let status: Status = unsafe {
            match (&mark, wait) {
                (Some(mark), true) => (driver.cuEventSynchronize)(mark.event),
                (Some(mark), false) => (driver.cuEventQuery)(mark.event),
                (None, true) => (driver.cuStreamSynchronize)(self.stream),
                (None, false) => (driver.cuStreamQuery)(self.stream),
            }
        };
        drop(current);
        // The driver shuts down as the process exits, which is no failure for the monitor to report.
        if status == driver::NOT_READY || (status == driver::DEINITIALISED && !wait) {
            return None;
        }
        // A fault in a kernel ends the context, and with it all that is in flight.
        let outcome = driver.check("the GPU", status);
        let mut latest_end = self.landing.lock();
        loop {
            let flight = self.state.lock().flights.pop_front_if(|flight| flight.serial <= serial);
            let Some(Flight { resources, completion, issued, .. }) = flight else {
                return Some(outcome);
            };
            drop(resources);
            let landed = outcome
                .clone()
                .and(issued)
                .and_then(|issued| issued.land(completion.as_ref(), &mut latest_end));
            if let Some(completion) = completion {
                completion.finish(landed);
            }
        }
    }

    /// Ends the commands that no thread waits for. It sleeps while the stream is idle.
    fn monitor(&self) {
        let mut state = self.state.lock();
        let mut seen = 0;
        while !(state.closed && state.flights.is_empty()) {
            if state.flights.is_empty() && seen == state.issued {
                state.monitor_asleep = true;
                state = self.activity.wait(state);
                continue;
            }
            seen = state.issued;
            state = self.activity.wait_for(state, MONITOR_PERIOD);
            let mut advancing = true;
            while advancing && !state.flights.is_empty() {
                let point = state.point_from(0);
                // Nobody watches unmarked commands, and asking would hold up the thread that is
                // still issuing them.
                if point.1.is_none() && seen != state.issued {
                    break;
                }
                drop(state);
                advancing = self.reach(point, false).is_some();
                state = self.state.lock();
            }
        }
    }
}

impl Holder for Shared {
    fn let_go(&self, current: &Current) {
        let last = self.state.lock().issued;
        // SAFETY: The stream is alive.
        if unsafe { call!(current.driver, cuStreamSynchronize(self.stream)) }.is_err() {
            return;
        }
        let mut state = self.state.lock();
        let done = state.flights.iter_mut().take_while(|flight| flight.serial <= last);
        let resources: Vec<_> = done.map(|flight| std::mem::take(&mut flight.resources)).collect();
        drop(state);
        callback::handing_over(|| drop(resources));
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let _ = self.card.enter().map(|current| self.card.pool.trim(&current));
        // SAFETY: Nothing else has the stream any more.
        self.card.release(|driver| unsafe { (driver.cuStreamDestroy_v2)(self.stream) });
    }
}

impl Issued {
    /// Collects the times and the output of a command that has run.
    fn land(self, completion: Option<&Completion>, latest_end: &mut u64) -> Result<()> {
        if let (Some((start, issued_at)), Some(end), Some(completion)) =
            (self.start, self.end, completion)
        {
            // The GPU begins a command as soon as it has it and is done with the one before.
            let started = issued_at.max(*latest_end);
            let nanoseconds = end.nanoseconds_since(&start)?;
            let started = started.min(os::now() - nanoseconds).max(*latest_end);
            completion.measured(started, nanoseconds);
            *latest_end = started + nanoseconds;
        }
        self.printouts.iter().map(|printout| printout.print()).fold(Ok(()), Result::and)
    }
}
