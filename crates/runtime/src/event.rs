//! Events: the life of a command from its queue to its end, and user events.

use crate::command::Command;
use crate::graph::{self, Node, Stage, Vertex};
use crate::os::{fork, heap};
use crate::sync::Mutex;
use crate::sync::atomic::{AtomicI32, Ordering};
use crate::{Code, Context, Error, Header, Queue, Result, Work, callback, ensure, error};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// A command's state, with OpenCL's values: it counts down to 0, and is negative after a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Status(pub i32);

impl Status {
    pub const COMPLETE: Status = Status(0);
    pub const RUNNING: Status = Status(1);
    pub const SUBMITTED: Status = Status(2);
    pub const QUEUED: Status = Status(3);
}

/// When a command reached each state, in nanoseconds on the clock of [`crate::os::now`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Timestamps {
    pub queued: u64,
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
    /// When the kernels that it enqueued had ended too.
    pub completed: u64,
}

/// Where a command stands in its queue.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub sequence: u64,
    /// Whether it waits for nothing from elsewhere.
    pub follows_only_queue: bool,
}

type Callback = Box<dyn FnOnce(&Arc<Event>, Status) + Send>;

/// An event.
#[repr(C)]
pub struct Event {
    pub header: Header,
    pub context: Arc<Context>,
    /// A user event has none.
    pub queue: Option<Arc<Queue>>,
    /// The API's name for the command, to give back.
    pub command_type: u32,
    pub(crate) place: Place,
    /// It changes only while `details` is locked.
    status: AtomicI32,
    details: Mutex<Details>,
    node: Node<Event>,
}

#[derive(Default)]
struct Details {
    command: Option<Box<Command>>,
    times: Timestamps,
    callbacks: Vec<(Status, Callback)>,
}

impl Vertex for Event {
    fn node(&self) -> &Node<Event> {
        &self.node
    }
}

impl Event {
    /// Makes an event that the application ends with [`Event::settle`].
    pub fn user(context: &Arc<Context>, command_type: u32) -> Arc<Event> {
        Arc::new(Event::new(context, command_type, Status::SUBMITTED, Details::default()))
    }

    /// Makes the event of a command that is yet to run.
    pub(crate) fn queued(
        queue: &Arc<Queue>,
        command_type: u32,
        place: Place,
        command: Command,
        queued: u64,
    ) -> Arc<Event> {
        let times = Timestamps { queued, ..Timestamps::default() };
        let details = Details { command: Some(Box::new(command)), times, callbacks: Vec::new() };
        let event = Event::new(&queue.context, command_type, Status::QUEUED, details);
        Arc::new(Event { queue: Some(queue.clone()), place, ..event })
    }

    /// Makes the event of a command that has just run.
    pub(crate) fn complete(queue: &Arc<Queue>, command_type: u32, started: u64) -> Arc<Event> {
        let ended = queue.timestamp();
        let times =
            Timestamps { queued: started, submitted: started, started, ended, completed: ended };
        let details = Details { times, ..Details::default() };
        let event = Event::new(&queue.context, command_type, Status::COMPLETE, details);
        Arc::new(Event { queue: Some(queue.clone()), ..event })
    }

    fn new(context: &Arc<Context>, command_type: u32, status: Status, details: Details) -> Event {
        let stage = if status == Status::COMPLETE { Stage::Finished } else { Stage::Waiting };
        Event {
            header: Header::default(),
            context: context.clone(),
            queue: None,
            command_type,
            place: Place::default(),
            status: AtomicI32::new(status.0),
            details: Mutex::new(details),
            node: Node::new(stage),
        }
    }

    pub fn status(&self) -> Status {
        Status(self.status.load(Ordering::Acquire))
    }

    /// Whether the command has completed or failed.
    pub fn is_finished(&self) -> bool {
        self.status() <= Status::COMPLETE
    }

    /// Whether the command is in an ordered stream, or further.
    pub(crate) fn is_submitted(&self) -> bool {
        self.is_finished() || self.node.stage() >= Stage::Submitted
    }

    /// Whether this event cannot finish before the command of `completion` has.
    pub fn needs(&self, completion: &Completion) -> bool {
        let other = &completion.event;
        let (Some(queue), Some(other_queue)) = (&self.queue, &other.queue) else { return false };
        let (own, other) = (self.place.sequence, other.place.sequence);
        Arc::ptr_eq(queue, other_queue) && (other < own && !queue.mode.out_of_order || other == own)
    }

    /// Blocks until the event has finished, and returns how it did.
    pub fn wait(&self) -> Status {
        if let Some(queue) = self.queue.as_ref().filter(|_| !self.is_finished()) {
            queue.stream.help(self);
        }
        if !self.is_finished() {
            self.node.wait();
        }
        self.status()
    }

    /// Blocks until all `events` have finished.
    pub fn wait_for_all(events: &[Arc<Event>]) -> Result<()> {
        ensure!(!events.is_empty(), InvalidValue, "there is no event to wait for");
        events
            .iter()
            .try_for_each(|event| events[0].context.check_owns(&event.context, "event"))?;
        let worst = events.iter().map(|event| event.wait()).fold(Status::COMPLETE, Status::min);
        ensure!(
            worst == Status::COMPLETE,
            FailedEventInWaitList,
            "an event ended with {}",
            worst.0
        );
        Ok(())
    }

    /// Ends a user event.
    pub fn settle(self: &Arc<Self>, status: Status) -> Result<()> {
        ensure!(self.queue.is_none(), InvalidEvent, "the event is not a user event");
        ensure!(status <= Status::COMPLETE, InvalidValue, "status {} is not an end", status.0);
        ensure!(self.finish(status), InvalidOperation, "the event's status was set before");
        Ok(())
    }

    /// Calls `callback` once the event has reached `trigger`: by [`callback::call`] if it has, or
    /// else on the callback thread.
    pub fn notify(self: &Arc<Self>, trigger: Status, callback: Callback) -> Result<()> {
        let known = (Status::COMPLETE..=Status::SUBMITTED).contains(&trigger);
        ensure!(known, InvalidValue, "no callback can be set for status {}", trigger.0);
        heap::check_room()?;
        let mut details = self.details.lock();
        let status = self.status();
        if status > trigger {
            callback::start_thread()?;
            details.callbacks.try_reserve(1).map_err(Error::no_room)?;
            // They are kept in the order of the states, of which a command may pass several at once.
            let place = details.callbacks.partition_point(|(other, _)| *other >= trigger);
            details.callbacks.insert(place, (trigger, callback));
        } else {
            drop(details);
            let event = self.clone();
            callback::call(move || callback(&event, reported(trigger, status)));
        }
        Ok(())
    }

    pub fn timestamps(&self) -> Result<Timestamps> {
        let profiled = self.queue.as_ref().is_some_and(|queue| queue.mode.profiling);
        ensure!(profiled, ProfilingInfoNotAvailable, "the event is not of a profiling queue");
        let complete = self.status() == Status::COMPLETE;
        ensure!(complete, ProfilingInfoNotAvailable, "the command has not completed");
        Ok(self.details.lock().times)
    }

    /// Moves on to `status`, and says whether that was a step forward.
    fn reach(self: &Arc<Self>, status: Status) -> bool {
        let now = self.queue.as_ref().map_or(0, |queue| queue.timestamp());
        let mut details = self.details.lock();
        if self.is_finished() || self.status() <= status {
            return false;
        }
        // States can be skipped, and a device may have measured the last ones itself.
        let times = &mut details.times;
        let stamps =
            [&mut times.submitted, &mut times.started, &mut times.ended, &mut times.completed];
        for (stamp, state) in stamps.into_iter().zip([
            Status::SUBMITTED,
            Status::RUNNING,
            Status::COMPLETE,
            Status::COMPLETE,
        ]) {
            if *stamp == 0 && status <= state {
                *stamp = now;
            }
        }
        self.status.store(status.0, Ordering::Release);
        for (trigger, callback) in
            details.callbacks.extract_if(.., |(trigger, _)| status <= *trigger)
        {
            let event = self.clone();
            callback::post(move || callback(&event, reported(trigger, status)));
        }
        true
    }

    /// Ends the event unless it has ended, and starts what waited for it.
    fn finish(self: &Arc<Self>, status: Status) -> bool {
        // The application may fork as soon as it sees the status.
        let hold = fork::hold();
        if !self.reach(status) {
            return false;
        }
        if let Some(queue) = &self.queue {
            queue.forget_finished();
        }
        let ready = graph::advance(&**self, Stage::Finished, status < Status::COMPLETE);
        drop(hold);
        start_all(ready);
        true
    }

    /// Hands a command that nothing holds back to its device.
    fn start(self: &Arc<Self>) {
        let command = self.details.lock().command.take();
        let (Some(queue), Some(command)) = (&self.queue, command) else { return };
        let mut completion =
            Completion { event: self.clone(), status: Status::COMPLETE, absorbed: Vec::new() };
        self.reach(Status::SUBMITTED);
        let work = if self.node.failed() {
            drop(command);
            completion.status = Status(Code::FailedEventInWaitList as i32);
            Work::Nothing
        } else {
            let prepare = || heap::check_reserve().and_then(|()| command.prepare(queue.memory));
            Error::catch(prepare).unwrap_or_else(|error| {
                completion.fail(error);
                Work::Nothing
            })
        };
        // Even a failed command goes through the stream, so that events end in order.
        let failed = completion.status < Status::COMPLETE;
        queue.stream.submit(work, completion);
        if queue.stream.ordered().is_some() {
            start_all(graph::advance(&**self, Stage::Submitted, failed));
        }
    }
}

/// The status that a callback set for `trigger` is told.
fn reported(trigger: Status, actual: Status) -> Status {
    if actual < Status::COMPLETE { actual } else { trigger }
}

/// Starts commands. Starting one can finish it and so start the next, which must not recurse:
/// a queue may hold any number of them.
pub(crate) fn start_all(ready: impl IntoIterator<Item = Arc<Event>>) {
    type Batches = VecDeque<std::vec::IntoIter<Arc<Event>>>;
    thread_local! {
        /// It has no destructor, which would take memory to register and run before exit handlers.
        static BACKLOG: ManuallyDrop<RefCell<Option<Batches>>> =
            const { ManuallyDrop::new(RefCell::new(None)) };
    }
    // A batch stays in the block that it came in, since there may be no memory for a copy.
    let mut batch = Vec::from_iter(ready).into_iter();
    if batch.len() == 0 {
        return;
    }
    BACKLOG.with(|backlog| {
        if let Some(batches) = &mut *backlog.borrow_mut() {
            return batches.push_back(batch);
        }
        backlog.replace(Some(Batches::new()));
        loop {
            for event in batch {
                // A device that panics drops the completion, which fails the command.
                let _ = Error::catch(|| {
                    event.start();
                    Ok(())
                });
            }
            let Some(next) = backlog.borrow_mut().as_mut().and_then(Batches::pop_front) else {
                break;
            };
            batch = next;
        }
        backlog.replace(None);
    });
}

/// A device's duty to end a command. Dropping it fails the command, so no waiter is left hanging.
pub struct Completion {
    event: Arc<Event>,
    status: Status,
    /// The later commands whose work is done along with this one's.
    absorbed: Vec<Arc<Event>>,
}

impl Completion {
    /// Says that the work has begun.
    pub fn running(&self) {
        self.event.reach(Status::RUNNING);
    }

    /// Whether the application can ask how long the work took.
    pub fn is_profiled(&self) -> bool {
        self.event.queue.as_ref().is_some_and(|queue| queue.mode.profiling)
    }

    /// Records the work's times, on the clock of [`crate::os::now`], as the device measured them.
    pub fn measured(&self, started: u64, nanoseconds: u64) {
        let times = &mut self.event.details.lock().times;
        times.started = started.max(times.submitted);
        times.ended = times.started + nanoseconds;
        times.completed = times.ended;
    }

    /// Says that only the kernels remain that the command has enqueued.
    pub fn awaits_children(&self) {
        let now = self.event.queue.as_ref().map_or(0, |queue| queue.timestamp());
        self.event.details.lock().times.ended = now;
    }

    /// Takes over the work of the queue's next command, if that waits only for this one and `accepts` agrees. It then
    /// has nothing left to do when its turn comes, and this command ends later: so the work must be sure to end soon.
    pub fn absorb(&mut self, accepts: impl FnOnce(&Work) -> bool) -> Option<Work> {
        let sequence = self.absorbed.last().unwrap_or(&self.event).place.sequence + 1;
        let next = self.event.queue.as_ref()?.absorbable(sequence)?;
        // Nobody looks for it before this command has ended.
        let mut command = next.details.lock().command.take()?;
        let work =
            command.work_mut().filter(|work| Error::catch(|| Ok(accepts(work))).unwrap_or(false));
        let work = work.map(|work| std::mem::replace(work, Work::Nothing));
        next.details.lock().command = Some(command);
        self.absorbed.extend(work.is_some().then_some(next));
        work
    }

    /// Ends the command.
    pub fn finish(mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.fail(error);
        }
        self.event.finish(self.status);
    }

    fn fail(&mut self, error: Error) {
        self.status = Status(error.code as i32);
        self.event.context.report(&error);
        for event in &self.absorbed {
            graph::advance(&**event, Stage::Waiting, true);
        }
        if let Some(queue) = &self.event.queue {
            queue.record_fault(error);
        }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        if !self.event.is_finished() {
            self.fail(error!(OutOfResources, "the device abandoned the command"));
            self.event.finish(self.status);
        }
    }
}
