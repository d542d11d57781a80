//! Command buffers: commands that are recorded once, and enqueued as one [`Sequence`] any number of times.
//!
//! They run in the order of recording, which meets every sync point, since one can name only an earlier command.

use crate::sync::Mutex;
use crate::{
    Command, Header, Kernel, Memo, NdRange, Queue, Result, Sequence, Transfer, Work, ensure, error,
};
use std::sync::{Arc, Weak};

/// A command's number in its buffer, from 1.
pub type SyncPoint = u32;

bitflags::bitflags! {
    /// What can be changed of a recorded launch, with OpenCL's values.
    #[derive(Clone, Copy, Debug)]
    pub struct Fields: u64 {
        const OFFSET = 1 << 0;
        const GLOBAL_SIZE = 1 << 1;
        const LOCAL_SIZE = 1 << 2;
        const ARGUMENTS = 1 << 3;
        const EXEC_INFO = 1 << 4;
    }
}

/// How far a command buffer is, with OpenCL's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Recording = 0,
    Executable = 1,
    /// Recording is over, but some kernel lacks an argument.
    Finalised = 2,
}

/// A launch as the application describes it.
#[derive(Clone)]
pub struct Setting {
    /// It holds the arguments, and is not the application's.
    pub kernel: Arc<Kernel>,
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
}

impl Setting {
    fn check(self, queue: &Queue) -> Result<(Setting, NdRange)> {
        let range =
            self.kernel.range(queue, Some(&self.offset), &self.global, self.local.as_deref())?;
        self.kernel.check_local_memory(queue)?;
        Ok((self, range))
    }
}

/// A recorded launch.
#[repr(C)]
pub struct Dispatch {
    pub header: Header,
    pub buffer: Weak<CommandBuffer>,
    /// The kernel and the list that the application gave, to give back.
    pub kernel: Arc<Kernel>,
    pub properties: Vec<u64>,
    pub updatable: Fields,
    /// It changes only while its buffer's state is locked.
    present: Mutex<(Setting, NdRange)>,
}

impl Dispatch {
    pub fn setting(&self) -> Setting {
        self.present.lock().0.clone()
    }
}

enum Step {
    Nothing,
    Transfer(Transfer),
    Dispatch(Arc<Dispatch>),
}

#[derive(Default)]
struct State {
    steps: Vec<Step>,
    is_finalised: bool,
    memo: Arc<Memo>,
}

#[repr(C)]
pub struct CommandBuffer {
    pub header: Header,
    pub queue: Arc<Queue>,
    /// The list that the application gave, to give back.
    pub properties: Vec<u64>,
    is_mutable: bool,
    state: Mutex<State>,
}

impl CommandBuffer {
    pub fn new(
        queue: Arc<Queue>,
        is_mutable: bool,
        properties: Vec<u64>,
    ) -> Result<Arc<CommandBuffer>> {
        check_compatible(&queue)?;
        Ok(Arc::new(CommandBuffer {
            header: Header::default(),
            queue,
            properties,
            is_mutable,
            state: Mutex::default(),
        }))
    }

    pub fn phase(&self) -> Phase {
        let state = self.state.lock();
        let lacks_argument = |step: &Step| matches!(step, Step::Dispatch(dispatch) if !dispatch.present.lock().0.kernel.has_all_arguments());
        match state.is_finalised {
            false => Phase::Recording,
            true if state.steps.iter().any(lacks_argument) => Phase::Finalised,
            true => Phase::Executable,
        }
    }

    /// Records a copy, a fill or a barrier.
    pub fn record(&self, mut command: Command, after: &[SyncPoint]) -> Result<SyncPoint> {
        command.check_context(&self.queue.context)?;
        let step = match command.work_mut() {
            Some(Work::Transfer(transfer)) => Step::Transfer(transfer.clone()),
            _ => Step::Nothing,
        };
        self.push(step, after)
    }

    /// Records a launch of `setting.kernel` with its present arguments.
    pub fn record_launch(
        self: &Arc<Self>,
        setting: Setting,
        updatable: Fields,
        properties: Vec<u64>,
        after: &[SyncPoint],
    ) -> Result<(SyncPoint, Arc<Dispatch>)> {
        let kernel = setting.kernel.clone();
        let present = Setting { kernel: kernel.duplicate(), ..setting }.check(&self.queue)?;
        let may_defer = self.is_mutable && updatable.contains(Fields::ARGUMENTS);
        ensure!(
            may_defer || kernel.has_all_arguments(),
            InvalidKernelArgs,
            "an argument is not set"
        );
        let dispatch = Arc::new(Dispatch {
            header: Header::default(),
            buffer: Arc::downgrade(self),
            kernel,
            properties,
            updatable,
            present: Mutex::new(present),
        });
        Ok((self.push(Step::Dispatch(dispatch.clone()), after)?, dispatch))
    }

    fn push(&self, step: Step, after: &[SyncPoint]) -> Result<SyncPoint> {
        let mut state = self.state.lock();
        ensure!(!state.is_finalised, InvalidOperation, "the command buffer is finalised");
        let known = 1..=state.steps.len() as SyncPoint;
        let are_known = after.iter().all(|point| known.contains(point));
        ensure!(
            are_known,
            InvalidSyncPointWaitList,
            "{after:?} are not all points of this command buffer"
        );
        state.steps.try_reserve(1).map_err(crate::Error::no_room)?;
        state.steps.push(step);
        Ok(state.steps.len() as SyncPoint)
    }

    pub fn finalise(&self) -> Result<()> {
        let was_finalised = std::mem::replace(&mut self.state.lock().is_finalised, true);
        ensure!(!was_finalised, InvalidOperation, "the command buffer is finalised");
        Ok(())
    }

    pub fn check_updatable(&self) -> Result<()> {
        ensure!(self.is_mutable, InvalidOperation, "the command buffer is not mutable");
        ensure!(
            self.state.lock().is_finalised,
            InvalidOperation,
            "the command buffer is not finalised"
        );
        Ok(())
    }

    /// Has each change work on a copy of its launch's setting, and keeps either all results or none. Replays that are
    /// in a queue stay as they were.
    pub fn update<C>(self: &Arc<Self>, changes: Vec<(Arc<Dispatch>, C)>) -> Result<()>
    where
        C: FnOnce(&mut Setting, Fields) -> Result<()>,
    {
        let mut state = self.state.lock();
        let mut changed: Vec<(Arc<Dispatch>, (Setting, NdRange))> = Vec::new();
        for (dispatch, change) in changes {
            let is_own = dispatch.buffer.as_ptr() == Arc::as_ptr(self);
            ensure!(is_own, InvalidMutableCommand, "the command is of another command buffer");
            let earlier = changed.iter().rfind(|(other, _)| Arc::ptr_eq(other, &dispatch));
            let (old, old_range) = earlier
                .map_or_else(|| dispatch.present.lock().clone(), |(_, present)| present.clone());
            let mut setting = Setting { kernel: old.kernel.duplicate(), ..old };
            change(&mut setting, dispatch.updatable)?;
            let (setting, range) = setting.check(&self.queue)?;
            let stays_even =
                setting.local.is_none() || range.is_uniform() == old_range.is_uniform();
            ensure!(
                stays_even,
                InvalidOperation,
                "the change alters whether all groups have one size"
            );
            changed.push((dispatch, (setting, range)));
        }
        for (dispatch, present) in changed {
            *dispatch.present.lock() = present;
        }
        state.memo = Arc::default();
        Ok(())
    }

    /// The command that replays the recording on `queue`.
    pub fn replay(&self, queue: &Queue) -> Result<Command> {
        self.queue.context.check_owns(&queue.context, "queue")?;
        ensure!(
            Arc::ptr_eq(&queue.device, &self.queue.device),
            InvalidDevice,
            "the queue is of another device"
        );
        check_compatible(queue)?;
        let state = self.state.lock();
        ensure!(state.is_finalised, InvalidOperation, "the command buffer is not finalised");
        let mut steps = Vec::new();
        steps.try_reserve_exact(state.steps.len()).map_err(crate::Error::no_room)?;
        for step in &state.steps {
            match step {
                Step::Nothing => {}
                Step::Transfer(transfer) => steps.push(Work::Transfer(transfer.clone())),
                Step::Dispatch(dispatch) => {
                    let (Setting { kernel, .. }, range) = &*dispatch.present.lock();
                    steps.push(kernel.work(queue, *range).map_err(|cause| {
                        match kernel.has_all_arguments() {
                            true => cause,
                            false => error!(
                                InvalidOperation,
                                "the command buffer is not executable: {cause}"
                            ),
                        }
                    })?);
                }
            }
        }
        Ok(Command::of(Work::Sequence(Sequence { steps, done: 0, memo: state.memo.clone() })))
    }
}

fn check_compatible(queue: &Queue) -> Result<()> {
    ensure!(queue.mode.on_device.is_none(), IncompatibleCommandQueue, "the queue is on the device");
    Ok(())
}
