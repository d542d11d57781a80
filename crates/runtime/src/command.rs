//! Commands, and the work that they become once their memory is in the right place.

use crate::backend::{DeviceKernel, Stream};
use crate::launch::Indirect;
use crate::memory::{Keeper, Pointee, Use, Visit};
use crate::sync::Mutex;
use crate::{Argument, Context, Launch, Mem, Region, Result, callback, ensure};
use smallvec::SmallVec;
use std::any::Any;
use std::sync::Arc;

/// What a device does. The addresses are valid on it for as long as the value lives.
pub enum Work {
    Nothing,
    Launch(Launch),
    Transfer(Transfer),
    Native(Native),
    Sequence(Sequence),
    /// The rest of what [`Stream::run_now`] began, in that stream's own terms.
    Begun(Box<dyn Any + Send + Sync>),
}

/// A function of the application's that runs as a kernel.
pub struct Native {
    pub function: Box<dyn FnOnce() + Send + Sync>,
    /// It has their addresses on the host.
    pub buffers: Vec<Arc<Mem>>,
}

/// Launches and transfers to do one after another.
pub struct Sequence {
    pub steps: Vec<Work>,
    /// How many of them [`Stream::run_now`] has done.
    pub done: usize,
    pub memo: Arc<Memo>,
}

/// What a device keeps between the replays of one unchanged recording.
pub type Memo = Mutex<Option<Box<dyn Any + Send>>>;

impl Work {
    /// Brings what it uses into `memory`.
    fn place(&mut self, memory: Option<usize>) -> Result<()> {
        match self {
            Work::Nothing | Work::Begun(_) => Ok(()),
            Work::Launch(launch) => launch.place(memory),
            Work::Transfer(Transfer { from, to }) => {
                if let Source::Region(from) = from {
                    from.place(memory, Use::Read)?;
                }
                to.place(memory, Use::Overwrite)
            }
            Work::Native(Native { buffers, .. }) => buffers
                .iter()
                .try_for_each(|buffer| Visit::whole(buffer, Use::Update).place(None).map(drop)),
            Work::Sequence(sequence) => {
                sequence.steps.iter_mut().try_for_each(|step| step.place(memory))
            }
        }
    }

    fn note_access(&self) {
        match self {
            Work::Transfer(Transfer { from, to }) => {
                if let Source::Region(from) = from {
                    from.note_transfer(false);
                }
                to.note_transfer(true);
            }
            Work::Native(Native { buffers, .. }) => {
                buffers.iter().for_each(|buffer| buffer.note_content(&(0..buffer.size), true));
            }
            Work::Sequence(sequence) => sequence.steps.iter().for_each(Work::note_access),
            Work::Nothing | Work::Launch(_) | Work::Begun(_) => {}
        }
    }

    /// Keeps only what must outlive work that a device has read and begun.
    pub fn into_resources(self) -> Resources {
        let mut resources = Resources::default();
        match self {
            Work::Nothing | Work::Native(_) | Work::Begun(_) => {}
            Work::Sequence(sequence) => resources.memory.push(Arc::new(sequence)),
            Work::Launch(launch) => {
                resources.kernel = Some(launch.kernel);
                resources.indirect = launch.indirect;
                for argument in launch.arguments {
                    match argument {
                        Argument::Memory { object, .. }
                        | Argument::Shared(_, Some(Pointee::Buffer(object))) => {
                            resources.memory.push(object)
                        }
                        Argument::Shared(_, Some(Pointee::Allocation(own))) => {
                            resources.memory.push(own)
                        }
                        _ => {}
                    }
                }
            }
            Work::Transfer(Transfer { from, to }) => {
                let from = match from {
                    Source::Region(from) => Some(from),
                    Source::Pattern(pattern) => {
                        resources.memory.push(Arc::new(pattern));
                        None
                    }
                };
                for region in from.into_iter().chain([to]) {
                    resources.memory.extend(region.owner().map(|owner| owner.clone() as Keeper));
                    resources.memory.extend(region.keeper);
                }
            }
        }
        resources
    }
}

/// The kernel and the memory of some work.
#[derive(Default)]
pub struct Resources {
    kernel: Option<Arc<dyn DeviceKernel>>,
    memory: SmallVec<[Keeper; 4]>,
    indirect: Option<Box<Indirect>>,
}

/// A copy or a fill.
#[derive(Clone)]
#[non_exhaustive]
pub struct Transfer {
    pub from: Source,
    /// It is not empty.
    pub to: Region,
}

/// Where the bytes of a transfer come from.
#[derive(Clone)]
pub enum Source {
    /// It has the extent of the destination, and does not overlap it.
    Region(Region),
    /// Its length is a power of two and divides the length of a row.
    Pattern(Vec<u8>),
}

/// A checked command, ready for [`Queue::enqueue`](crate::Queue::enqueue).
pub struct Command(Action);

enum Action {
    Device(Work),
    Fence {
        holds_back: bool,
    },
    /// Moves memory to the host, or else to the queue's device.
    Move {
        visits: Vec<Visit>,
        to_host: bool,
    },
    Call(Box<dyn FnOnce() + Send>),
}

impl Command {
    /// A command that only takes its place in the queue.
    pub fn nothing() -> Command {
        Command(Action::Device(Work::Nothing))
    }

    /// A command that waits for its wait list, or for all earlier commands if that is empty.
    pub fn marker() -> Command {
        Command(Action::Fence { holds_back: false })
    }

    /// A marker that all later commands wait for.
    pub fn barrier() -> Command {
        Command(Action::Fence { holds_back: true })
    }

    /// Calls `function` on the host.
    pub fn call(function: Box<dyn FnOnce() + Send>) -> Command {
        Command(Action::Call(function))
    }

    /// Copies between regions of the same extent.
    pub fn copy(from: Region, to: Region) -> Result<Command> {
        ensure!(from.extent() == to.extent(), InvalidValue, "the regions differ in size");
        if from.is_empty() {
            return Ok(Command::nothing());
        }
        // Reading or writing a buffer from the very memory that it uses only updates that.
        if from.coincides_with(&to) {
            match (from.visit(Use::Read), to.visit(Use::Overwrite)) {
                (Some(visit), None) | (None, Some(visit)) => return Ok(Command::on_host(visit)),
                _ => {}
            }
        }
        ensure!(!from.overlaps(&to), MemCopyOverlap, "the source and the destination overlap");
        Ok(Command::transfer(Source::Region(from), to))
    }

    /// Fills a region with copies of `pattern`.
    pub fn fill(to: Region, pattern: &[u8]) -> Result<Command> {
        let size = pattern.len() as u64;
        ensure!(size.is_power_of_two() && size <= 128, InvalidValue, "a pattern of {size} bytes");
        let whole = to.offset().is_multiple_of(size) && to.extent()[0].is_multiple_of(size);
        ensure!(whole, InvalidValue, "the region is not made of whole {size}-byte patterns");
        if to.is_empty() {
            return Ok(Command::nothing());
        }
        Ok(Command::transfer(Source::Pattern(pattern.to_vec()), to))
    }

    fn transfer(from: Source, to: Region) -> Command {
        Command::of(Work::Transfer(Transfer { from, to }))
    }

    /// Moves `objects` to the host or to the queue's device, with or without their content.
    pub fn migrate(objects: &[Arc<Mem>], to_host: bool, keep_content: bool) -> Command {
        if !keep_content {
            objects.iter().for_each(|object| object.note_content(&(0..object.size), false));
        }
        let usage = if keep_content { Use::Read } else { Use::Overwrite };
        let visits = objects.iter().map(|object| Visit::whole(object, usage)).collect();
        Command(Action::Move { visits, to_host })
    }

    pub(crate) fn on_host(visit: Visit) -> Command {
        Command(Action::Move { visits: vec![visit], to_host: true })
    }

    /// The device must be one that [runs native kernels](crate::backend::DeviceInfo::runs_native_kernels).
    pub fn native(native: Native) -> Command {
        Command::of(Work::Native(native))
    }

    pub(crate) fn of(work: Work) -> Command {
        Command(Action::Device(work))
    }

    /// What the device is to do, if the command is no more than that.
    pub(crate) fn work_mut(&mut self) -> Option<&mut Work> {
        match &mut self.0 {
            Action::Device(work) => Some(work),
            _ => None,
        }
    }

    /// Tells the checker what the command reads and writes, other than through a kernel.
    pub(crate) fn note_access(&self) {
        if let Action::Device(work) = &self.0 {
            work.note_access();
        }
    }

    pub(crate) fn is_fence(&self) -> bool {
        matches!(self.0, Action::Fence { .. })
    }

    pub(crate) fn is_barrier(&self) -> bool {
        matches!(self.0, Action::Fence { holds_back: true })
    }

    /// Whether it acts on the host, outside the order of the device's stream.
    pub(crate) fn needs_host(&self) -> bool {
        matches!(self.0, Action::Move { .. } | Action::Call(_))
    }

    pub(crate) fn check_context(&self, context: &Context) -> Result<()> {
        let check = |object: &Arc<Mem>| context.check_owns(&object.context, "memory object");
        match &self.0 {
            Action::Device(Work::Transfer(Transfer { from: Source::Region(from), to })) => {
                from.owner().into_iter().chain(to.owner()).try_for_each(check)
            }
            Action::Device(Work::Transfer(Transfer { to, .. })) => to.owner().map_or(Ok(()), check),
            Action::Device(Work::Native(native)) => native.buffers.iter().try_for_each(check),
            Action::Move { visits, .. } => visits.iter().try_for_each(|visit| check(&visit.object)),
            // A kernel checks its arguments as they are set.
            _ => Ok(()),
        }
    }

    /// See [`Stream::run_now`]. The context must have no memory but the host's.
    pub(crate) fn run_now(&mut self, stream: &dyn Stream) -> Result<bool> {
        match &mut self.0 {
            Action::Device(work) => stream.run_now(work),
            Action::Fence { .. } | Action::Move { .. } => Ok(true),
            Action::Call(_) => Ok(false),
        }
    }

    /// Brings what the command uses into `memory`, and does the host's part.
    pub(crate) fn prepare(self, memory: Option<usize>) -> Result<Work> {
        match self.0 {
            Action::Device(mut work) => return work.place(memory).map(|()| work),
            Action::Fence { .. } => {}
            Action::Move { visits, to_host } => {
                for visit in visits {
                    visit.place(memory.filter(|_| !to_host))?;
                }
            }
            Action::Call(function) => callback::run_here(function),
        }
        Ok(Work::Nothing)
    }
}
