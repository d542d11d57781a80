//! Command queues: the order among commands, and the short cuts past it.
//!
//! A command goes the first of three ways that is open to it.
//!
//! 1. *Inline.* Nothing holds it back and it takes microseconds, so it runs in the enqueue call.
//! 2. *Appended.* Nobody watches it and the device keeps order, so it goes there without an event.
//! 3. *Scheduled.* It gets an event in the graph, and starts once the events before it allow.

use crate::backend::Stream;
use crate::event::{Place, start_all};
use crate::graph::{self, Edge, Stage, Vertex};
use crate::sync::Mutex;
use crate::{Command, Context, Device, Error, Event, Header, Result, Status, ensure, os};
use std::collections::VecDeque;
use std::sync::Arc;

/// How a queue behaves.
#[derive(Clone, Copy, Debug, Default)]
pub struct QueueMode {
    pub out_of_order: bool,
    pub profiling: bool,
    pub on_device: Option<OnDevice>,
}

/// What makes a queue one for kernels' commands, and not for the host's.
#[derive(Clone, Copy, Debug)]
pub struct OnDevice {
    /// The room for commands that have not started.
    pub bytes: u32,
    /// Whether it was made to be the default one.
    pub as_default: bool,
}

/// The circumstances of a command.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// The API's name for the command, to give back.
    pub command_type: u32,
    pub after: &'a [Arc<Event>],
    pub blocking: bool,
    pub wants_event: bool,
}

/// A command queue. Commands start as soon as they can, so there is nothing to flush.
#[repr(C)]
pub struct Queue {
    pub header: Header,
    pub(crate) stream: Box<dyn Stream>,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    pub mode: QueueMode,
    /// The list that the application gave, to give back.
    pub properties: Vec<u64>,
    /// The index in the context of the memory that the device works in; `None` is the host's.
    pub(crate) memory: Option<usize>,
    /// On an ordered stream, it is held from choosing a command's way until the command has its
    /// place. Appending may compile a kernel, and `state` must stay free for that long.
    entrance: Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The events from the oldest unfinished one on.
    pending: VecDeque<Arc<Event>>,
    /// How many of them came before the latest fence that waits for all. Waiting for it covers those.
    fenced: usize,
    /// The latest barrier of an out-of-order queue, while it is pending.
    barrier: Option<Arc<Event>>,
    commands: u64,
    /// Whether the stream may hold work that no event follows.
    appended: bool,
    /// A failure on the device that no call has returned yet.
    fault: Option<Error>,
}

impl Queue {
    pub fn new(
        context: &Arc<Context>,
        device: &Arc<Device>,
        mode: QueueMode,
        properties: Vec<u64>,
    ) -> Result<Arc<Queue>> {
        Ok(Arc::new(Queue {
            header: Header::default(),
            memory: context.memory_of(device)?,
            stream: device.backend.stream(device.compute_units)?,
            context: context.clone(),
            device: device.clone(),
            mode,
            properties,
            entrance: Mutex::default(),
            state: Mutex::default(),
        }))
    }

    /// Adds a command, and returns its event if that is wanted.
    pub fn enqueue(
        self: &Arc<Self>,
        mut command: Command,
        request: Request,
    ) -> Result<Option<Arc<Event>>> {
        self.check_on_host()?;
        command.check_context(&self.context)?;
        request
            .after
            .iter()
            .try_for_each(|event| self.context.check_owns(&event.context, "event"))?;
        command.note_access();
        let queued = self.timestamp();
        let ordered = self.stream.ordered();
        let entrance = ordered.map(|_| self.entrance.lock());
        let mut state = self.state.lock();

        // The lock keeps other threads' commands behind one that runs right here.
        if self.may_run_inline(&state, &command, request) && command.run_now(&*self.stream)? {
            if request.blocking {
                state.take_fault()?;
            }
            drop(state);
            return Ok(request
                .wants_event
                .then(|| Event::complete(self, request.command_type, queued)));
        }

        if let Some(stream) = ordered.filter(|_| self.may_append(&state, &command, request)) {
            state.appended = true;
            drop(state);
            return stream.append(command.prepare(self.memory)?).map(|()| None);
        }

        state.reserve_for(request)?;
        let (fence, event) = self.schedule(&mut state, command, request, queued);
        drop(state);
        // Starting a command may call back into the application, which may enqueue.
        drop(entrance);
        start_all(fence.into_iter().chain([event.clone()]).filter(|event| graph::arm(&**event)));
        if request.blocking {
            let status = event.wait();
            self.state.lock().take_fault()?;
            ensure!(status == Status::COMPLETE, FailedEventInWaitList, "an awaited event failed");
        }
        Ok(request.wants_event.then_some(event))
    }

    pub fn check_on_host(&self) -> Result<()> {
        ensure!(self.mode.on_device.is_none(), InvalidCommandQueue, "the queue is on the device");
        Ok(())
    }

    /// Whether all that `command` follows has finished, and no memory has to move for it.
    fn may_run_inline(&self, state: &State, command: &Command, request: Request) -> bool {
        let after_all = command.is_fence() && request.after.is_empty();
        self.context.memories.is_empty()
            && self.leaders(state, after_all).all(|event| event.is_finished())
            && request.after.iter().all(|event| event.status() == Status::COMPLETE)
    }

    /// Whether nobody watches `command`, and all that it follows is in the stream already.
    fn may_append(&self, state: &State, command: &Command, request: Request) -> bool {
        let unwatched = !request.wants_event && !request.blocking && request.after.is_empty();
        unwatched
            && !command.needs_host()
            && !command.is_fence()
            && self.leaders(state, false).all(|event| event.is_submitted())
    }

    /// Puts `command` into the graph, perhaps behind a fence. Returns the events of both.
    fn schedule(
        self: &Arc<Self>,
        state: &mut State,
        command: Command,
        request: Request,
        queued: u64,
    ) -> (Option<Arc<Event>>, Arc<Event>) {
        // The host's part of a command can follow appended work only through an event after it.
        let needs_fence = state.appended && command.needs_host();
        let fence =
            needs_fence.then(|| self.add(state, Command::marker(), Request::default(), queued));
        (fence, self.add(state, command, request, queued))
    }

    /// Gives a command its event and its place in the graph, where it is yet to be armed.
    fn add(
        self: &Arc<Self>,
        state: &mut State,
        command: Command,
        request: Request,
        queued: u64,
    ) -> Arc<Event> {
        let streams = self.stream.ordered().is_some() && !command.needs_host();
        let needs = if streams { Stage::Submitted } else { Stage::Finished };
        let after_all = command.is_fence() && request.after.is_empty();
        let is_barrier = command.is_barrier();
        state.commands += 1;
        let is_own =
            |event: &Arc<Event>| event.queue.as_ref().is_some_and(|queue| Arc::ptr_eq(queue, self));
        let follows_only_queue =
            request.after.iter().all(|event| is_own(event) || event.status() == Status::COMPLETE);
        let place = Place { sequence: state.commands, follows_only_queue };
        let event = Event::queued(self, request.command_type, place, command, queued);
        for leader in self.leaders(state, after_all) {
            graph::follow(&event, leader, Edge { needs, inherits_failure: false });
        }
        for leader in request.after {
            let needs = if is_own(leader) { needs } else { Stage::Finished };
            graph::follow(&event, leader, Edge { needs, inherits_failure: true });
        }
        if is_barrier && self.mode.out_of_order {
            state.barrier = Some(event.clone());
        }
        if after_all {
            state.fenced = state.pending.len();
        }
        state.appended &= self.mode.out_of_order;
        state.pending.push_back(event.clone());
        event
    }

    /// Blocks until all commands so far have finished. Fails if one of them did on the device.
    pub fn finish(&self) -> Result<()> {
        self.check_on_host()?;
        let mut state = self.state.lock();
        let undrained = self.stream.ordered().filter(|_| state.appended);
        if !state.pending.is_empty() || undrained.is_some() {
            // Out of order, a thread helps only with the very command that it waits for.
            let awaited: Vec<_> = match self.mode.out_of_order {
                true => state.pending.iter().cloned().collect(),
                false => state.pending.back().cloned().into_iter().collect(),
            };
            drop(state);
            for event in awaited {
                event.wait();
            }
            undrained.map_or(Ok(()), |stream| stream.drain())?;
            state = self.state.lock();
        }
        state.take_fault()
    }

    /// The events that a new command must follow by the queue's own rules.
    fn leaders<'a>(
        &self,
        state: &'a State,
        after_all: bool,
    ) -> impl Iterator<Item = &'a Arc<Event>> {
        let count = state.pending.len();
        let first = match (self.mode.out_of_order, after_all) {
            (false, _) => count.saturating_sub(1),
            (true, false) => count,
            (true, true) => state.fenced,
        };
        state.pending.range(first..).chain(&state.barrier)
    }

    /// The event of the command with this number, if a device may run that together with the one before it. Times
    /// would then be wrong, and memory could not move in between.
    pub(crate) fn absorbable(&self, sequence: u64) -> Option<Arc<Event>> {
        if self.mode.out_of_order || self.mode.profiling || !self.context.memories.is_empty() {
            return None;
        }
        let state = self.state.lock();
        let index = sequence.checked_sub(state.pending.front()?.place.sequence)?;
        let event = state
            .pending
            .get(index as usize)
            .filter(|event| event.place.follows_only_queue)
            .cloned();
        drop(state);
        event.filter(|event| !event.node().failed())
    }

    /// The time, if anyone can ask for it.
    pub(crate) fn timestamp(&self) -> u64 {
        if self.mode.profiling { os::now() } else { 0 }
    }

    /// Lets go of finished events, each of which keeps this queue alive.
    pub(crate) fn forget_finished(&self) {
        let mut state = self.state.lock();
        state.barrier.take_if(|event| event.is_finished());
        while state.pending.pop_front_if(|event| event.is_finished()).is_some() {
            state.fenced = state.fenced.saturating_sub(1);
        }
    }

    pub(crate) fn record_fault(&self, error: Error) {
        self.state.lock().fault.get_or_insert(error);
    }
}

impl State {
    /// Makes room to schedule a command. These lists grow too large for the allocator's reserve.
    fn reserve_for(&mut self, request: Request) -> Result<()> {
        self.pending.try_reserve(2).map_err(Error::no_room)?;
        let mut leaders = request.after.iter().chain(&self.barrier);
        leaders.try_for_each(|leader| leader.node().reserve_follower()).map_err(Error::no_room)
    }

    fn take_fault(&mut self) -> Result<()> {
        self.fault.take().map_or(Ok(()), Err)
    }
}
