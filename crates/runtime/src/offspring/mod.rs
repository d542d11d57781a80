//! Device-side enqueue: all the commands that descend from one launch of the host's.
//!
//! They run in waves. A wave is the commands that are ready once the wave before has ended, so a child never starts
//! before its parent's last work-item, and nothing ever waits on a thread.

mod tree;

use crate::launch::Indirect;
use crate::program::Instance;
use crate::sync::Mutex;
use crate::{Argument, Device, Launch, NdRange, Queue, Result, SharedSnapshot, os};
use cruller_ir::ArgKind;
use std::sync::Arc;
use tree::Tree;
pub use tree::{EventId, Timing};

/// The sizes of a queue on the device, by default and at most. Only what is used is allocated.
pub const USUAL_QUEUE_BYTES: u32 = 16 << 20;
pub const LARGEST_QUEUE_BYTES: u32 = 256 << 20;

/// The most events that the kernels of one launch of the host's may hold.
pub const MOST_EVENTS: u32 = 1 << 20;

/// What a command takes of its queue, besides its lists and what it captures.
const COMMAND_BYTES: u64 = 64;

/// Why a command was not enqueued, with OpenCL C's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    OutOfResources = -5,
    InvalidArgSize = -51,
    InvalidEventWaitList = -57,
    EventAllocationFailure = -100,
    /// It stands for all others, unless the program was built with `-g`.
    Unexplained = -101,
    InvalidQueue = -102,
    InvalidNdRange = -160,
    QueueFull = -161,
}

/// A command as a kernel describes it.
#[derive(Default)]
pub struct Draft {
    pub queue: u64,
    /// The address of its block's handle, or 0 for a marker.
    pub block: u64,
    /// The number of dimensions, and then three words each of the offset, the size and the group's size.
    pub range: Vec<usize>,
    pub captures: Vec<u8>,
    pub local_sizes: Vec<u64>,
    pub after: Vec<EventId>,
}

/// A launch that has passed all checks and waits for its wave.
struct Child {
    instance: Instance,
    range: NdRange,
    arguments: Vec<Argument>,
}

struct State {
    /// Each command's load is the index of its queue, the bytes that it takes there, and what it runs.
    tree: Tree<(usize, u64, Option<Child>)>,
    /// For each queue.
    used_bytes: Vec<u64>,
}

pub struct Offspring {
    root: Instance,
    device: Arc<Device>,
    /// Those that the kernels can name.
    queues: Vec<Arc<Queue>>,
    default_queue: u64,
    /// Children reach what the host's launch does, through the pointers that they capture.
    pub arguments: Vec<Argument>,
    _indirect: Option<Box<Indirect>>,
    shared_memory: Option<Box<SharedSnapshot>>,
    explains_refusals: std::sync::OnceLock<bool>,
    state: Mutex<State>,
}

/// A launch's place among the offspring.
#[derive(Clone)]
pub struct Lineage {
    pub offspring: Arc<Offspring>,
    event: EventId,
}

fn handle(queue: &Arc<Queue>) -> u64 {
    Arc::as_ptr(queue).addr() as u64
}

impl Offspring {
    /// `given` are the queues among the arguments of `launch`, which goes to the host's `queue`.
    pub(crate) fn of(
        launch: &Launch,
        root: &Instance,
        queue: &Queue,
        given: impl Iterator<Item = Arc<Queue>>,
    ) -> Lineage {
        let default = queue.context.default_queue(&queue.device);
        let default_queue = default.as_ref().map_or(0, handle);
        let queues: Vec<_> = default.into_iter().chain(given).collect();
        let offspring = Offspring {
            root: root.clone(),
            device: queue.device.clone(),
            default_queue,
            arguments: launch.arguments.clone(),
            _indirect: launch.indirect.clone(),
            shared_memory: launch.shared_memory.clone(),
            explains_refusals: Default::default(),
            state: Mutex::new(State { tree: Tree::new(), used_bytes: vec![0; queues.len()] }),
            queues,
        };
        Lineage { offspring: Arc::new(offspring), event: tree::ROOT }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// It is 0 if there is none.
    pub fn default_queue(&self) -> u64 {
        self.default_queue
    }

    pub fn user_event(&self) -> Option<EventId> {
        let tree = &mut self.state.lock().tree;
        (tree.held_events() < MOST_EVENTS).then(|| tree.add_user_event())
    }

    /// Adds to the references that kernels hold, and says whether they held any.
    pub fn count(&self, event: EventId, references: i32) -> bool {
        self.state.lock().tree.count(event, references)
    }

    /// Ends a user event.
    pub fn settle(&self, event: EventId, has_failed: bool) {
        self.state.lock().tree.settle(event, has_failed);
    }

    /// It is zero until the event is complete.
    pub fn timing(&self, event: EventId) -> Timing {
        self.state.lock().tree.timing(event)
    }

    /// Has [`Offspring::next_wave`] tell of `address` when the event completes.
    pub fn watch(&self, event: EventId, address: u64) {
        self.state.lock().tree.watch(event, address);
    }

    /// Notes that the launches so far have ended, and gives the next: at most `most`, and none if all is done.
    pub fn next_wave(
        self: &Arc<Self>,
        most: usize,
        mut tell: impl FnMut(u64, Timing),
    ) -> Result<Vec<Launch>> {
        let State { tree, used_bytes } = &mut *self.state.lock();
        let mut launches = Vec::new();
        while launches.is_empty() {
            let started = tree.advance(most, os::now(), &mut tell);
            if started.is_empty() {
                return tree.outcome().map(|()| launches);
            }
            for (event, (queue, bytes, child), has_failed) in started {
                used_bytes[queue] -= bytes;
                launches.extend(child.filter(|_| !has_failed).map(
                    |Child { instance, range, arguments }| Launch {
                        kernel: instance.code,
                        range,
                        arguments,
                        indirect: None,
                        shared_memory: self.shared_memory.clone(),
                        lineage: Some(Lineage { offspring: self.clone(), event }),
                    },
                ));
            }
        }
        Ok(launches)
    }

    /// Nothing if there is no work-item to run.
    fn child(&self, draft: &Draft) -> Result<Option<Child>, Refusal> {
        let instance = self.root.block(draft.block).ok_or(Refusal::Unexplained)?;
        let dimensions = draft.range.first().copied().filter(|count| (1..=3).contains(count));
        let dimensions = dimensions.ok_or(Refusal::InvalidNdRange)?;
        let [offset, global, local] =
            [1, 4, 7].map(|start| &draft.range[start..start + dimensions]);
        let local = Some(local).filter(|sizes| sizes.iter().any(|&size| size != 0));
        let range = instance
            .range(&self.device, Some(offset), global, local)
            .map_err(|_| Refusal::InvalidNdRange)?;
        if draft.local_sizes.contains(&0) {
            return Err(Refusal::InvalidArgSize);
        }
        let mut sizes = draft.local_sizes.iter().copied();
        instance
            .check_local_memory(&self.device, sizes.clone())
            .map_err(|_| Refusal::OutOfResources)?;
        let arguments = instance.definition().args.iter().map(|arg| match arg.kind {
            ArgKind::Bytes { size, .. } => Some(Argument::Bytes(Arc::new(os::AlignedBytes::new(
                draft.captures.get(..size as usize)?,
            )))),
            _ => sizes.next().map(Argument::Local),
        });
        let arguments = arguments.collect::<Option<_>>().ok_or(Refusal::InvalidArgSize)?;
        Ok((range.items() > 0).then_some(Child { instance, range, arguments }))
    }

    fn add(&self, parent: EventId, draft: &Draft, wants_event: bool) -> Result<EventId, Refusal> {
        let queue = self
            .queues
            .iter()
            .position(|queue| handle(queue) == draft.queue)
            .ok_or(Refusal::InvalidQueue)?;
        let room = self.queues[queue].mode.on_device.ok_or(Refusal::InvalidQueue)?.bytes;
        os::heap::check_room().map_err(|_| Refusal::OutOfResources)?;
        let child = if draft.block == 0 { None } else { self.child(draft)? };
        let bytes = COMMAND_BYTES
            + (draft.captures.len() + 8 * (draft.local_sizes.len() + draft.after.len())) as u64;
        let State { tree, used_bytes } = &mut *self.state.lock();
        let is_idle_marker = draft.block == 0 && draft.after.is_empty();
        if is_idle_marker || !draft.after.iter().all(|&event| tree.count(event, 0)) {
            return Err(Refusal::InvalidEventWaitList);
        }
        if used_bytes[queue] + bytes > room.into() {
            return Err(Refusal::QueueFull);
        }
        if wants_event && tree.held_events() >= MOST_EVENTS {
            return Err(Refusal::EventAllocationFailure);
        }
        let event = tree.add(parent, &draft.after, wants_event, (queue, bytes, child));
        let event = event.map_err(|_| Refusal::OutOfResources)?;
        used_bytes[queue] += bytes;
        Ok(event)
    }
}

impl Lineage {
    /// Whether a kernel enqueued this launch, and not the host.
    pub fn is_child(&self) -> bool {
        self.event != tree::ROOT
    }

    /// Adds a command as this launch's child. The kernel holds its event only if it `wants_event`.
    pub fn enqueue(&self, draft: &Draft, wants_event: bool) -> Result<EventId, Refusal> {
        let Offspring { root, explains_refusals, .. } = &*self.offspring;
        self.offspring.add(self.event, draft, wants_event).map_err(|refusal| {
            tracing::warn!(
                "enqueue_kernel under `{}` is refused: {refusal:?}",
                root.definition().name
            );
            let explains =
                *explains_refusals.get_or_init(|| root.executable.is_built_for_debugging());
            if explains { refusal } else { Refusal::Unexplained }
        })
    }
}
