//! Runs a case on a device, and compares what it gives with the evaluator's results.

use crate::arguments::Arguments;
use crate::evaluate::{Results, evaluate};
use crate::generate::Promises;
use crate::model::{Case, Launch};
use crate::number::from_bytes;
use crate::parameter::Parameter;
use crate::print::{BUILD_OPTIONS, Source};
use cruller_cpu::Cpu;
use cruller_cpu::settings::{Lanes, Settings, Tier};
use cruller_runtime::os::HostPointer;
use cruller_runtime::*;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::Arc;

/// A width of the optimising tier, and what its lanes run along.
pub type Mapping = (Option<u16>, Option<Lanes>);

/// Those to try. The first lets the compiler choose, and the others stand for what tuning may.
pub const MAPPINGS: [Mapping; 14] = [
    (None, None),
    (Some(1), None),
    (Some(2), None),
    (Some(4), None),
    (Some(8), None),
    (Some(16), None),
    (Some(32), None),
    (Some(64), None),
    (Some(8), Some(Lanes::Dimension(1))),
    (Some(16), Some(Lanes::Dimension(1))),
    (Some(4), Some(Lanes::Dimension(2))),
    (Some(16), Some(Lanes::Linear)),
    (Some(4), Some(Lanes::Loops)),
    (Some(16), Some(Lanes::Loops)),
];

/// How often a launch runs whose outcome may depend on how its threads meet.
const RACES: usize = 4;

/// How a case failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mismatch {
    /// The compiler or the runtime gave this error.
    Refused(String),
    /// The first element that differs.
    Wrong {
        launch: usize,
        buffer: String,
        index: usize,
        expected: u64,
        actual: u64,
    },
    /// How a sequence of API calls went against the model.
    Unexpected(String),
    /// The process ended, in this way.
    Crashed(String),
    Hung,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Mismatch::Refused(reason) | Mismatch::Unexpected(reason) => f.write_str(reason),
            Mismatch::Crashed(status) => write!(f, "it crashes, with {status}"),
            Mismatch::Hung => f.write_str("it hangs"),
            Mismatch::Wrong { launch, buffer, index, expected, actual } => {
                write!(
                    f,
                    "launch {launch}: {buffer}[{index}] should be {expected}, but is {actual}"
                )
            }
        }
    }
}

/// Where a case runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    FirstTier,
    /// The optimising tier, with one of [`MAPPINGS`].
    Optimising(usize),
    /// The first GPU.
    Gpu,
}

/// For the CPU, the environment variables that select the same.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (width, lanes) = match *self {
            Target::FirstTier => return f.write_str("CRULLER_TIER=fast"),
            Target::Gpu => return f.write_str("the GPU"),
            Target::Optimising(mapping) => MAPPINGS[mapping],
        };
        f.write_str("CRULLER_TIER=opt")?;
        width.iter().try_for_each(|width| write!(f, " CRULLER_WIDTH={width}"))?;
        lanes.iter().try_for_each(|lanes| match lanes {
            Lanes::Dimension(axis) => write!(f, " CRULLER_LANES={axis}"),
            Lanes::Linear => f.write_str(" CRULLER_LANES=linear"),
            Lanes::Loops => f.write_str(" CRULLER_LANES=loops"),
        })
    }
}

/// A queue on a [`Target`].
pub struct Runner {
    pub(crate) context: Arc<Context>,
    queue: Arc<Queue>,
    _device_queue: Option<Arc<Queue>>,
}

impl Runner {
    /// The error says why there is no GPU.
    pub fn new(target: Target) -> std::result::Result<Runner, String> {
        let cpu = |tier, (width, lanes)| {
            let settings = Settings { tier, width, lanes, ..Settings::default() };
            Device::new(Arc::new(Cpu::new("stress", &settings)))
        };
        let device = match target {
            Target::FirstTier => cpu(Tier::Fast, (None, None)),
            Target::Optimising(mapping) => cpu(Tier::Opt, MAPPINGS[mapping]),
            Target::Gpu => {
                let gpus = cruller_cuda::discover("stress", None);
                Device::new(Arc::new(gpus.into_iter().next().ok_or("there is no GPU")?))
            }
        };
        let context = Context::new(std::slice::from_ref(&device), Vec::new(), None)
            .expect("a device makes a context");
        let mode = QueueMode::default();
        let queue =
            Queue::new(&context, &device, mode, Vec::new()).expect("a device makes a queue");
        let _device_queue = (target != Target::Gpu).then(|| {
            let on_device =
                Some(OnDevice { bytes: offspring::USUAL_QUEUE_BYTES, as_default: true });
            let queue = Queue::new(&context, &device, QueueMode { on_device, ..mode }, Vec::new());
            context.set_default_queue(&queue.expect("a device makes a queue"), true)
        });
        Ok(Runner { context, queue, _device_queue })
    }

    pub fn promises(&self) -> Promises {
        let info = self.queue.device.info();
        Promises {
            sub_group_size: info.target.sub_group_size as usize,
            has_other_sub_group_sizes: info.target.sub_group_sizes.len() > 1,
            items_may_wait: true,
            independent_sub_groups: info.independent_sub_groups,
            locks_within_sub_groups: info.unified_memory,
            system_svm: info.system_svm,
            groups_may_wait: info.unified_memory,
            has_pipes_and_device_queues: features::has(&info.target, features::DEVICE_ENQUEUE),
            largest_buffer: if info.unified_memory { info.max_allocation_bytes } else { 0 },
        }
    }

    /// Runs the launches in turn on one kernel object, so that later ones get code that assumes less.
    /// A faulty compiler can make this crash or hang, which a [`Worker`](crate::Worker) survives.
    pub fn check(&self, case: &Case, expected: &[Results]) -> Option<Mismatch> {
        let Source { text, parameters } = case.program();
        let races = parameters.iter().any(|own| matches!(own, Parameter::Locks | Parameter::Flags));
        let compare = || {
            let program = Program::from_source(&self.context, text.into());
            program.build(&[], BUILD_OPTIONS)?;
            let kernel = Kernel::new(&program, "k")?;
            for (index, (launch, expected)) in case.launches.iter().zip(expected).enumerate() {
                for _ in 0..if races { RACES } else { 1 } {
                    let arguments =
                        Arguments::set(&self.context, &kernel, case, &parameters, launch)?;
                    self.launch(&kernel, launch)?;
                    if let Some(mismatch) = self.difference(index, expected, &arguments)? {
                        return Ok(Some(mismatch));
                    }
                }
            }
            Ok(None)
        };
        compare().unwrap_or_else(|error: Error| Some(Mismatch::Refused(error.to_string())))
    }

    fn launch(&self, kernel: &Kernel, launch: &Launch) -> Result<()> {
        let [offset, global, local] = [&launch.offset, &launch.global, &launch.local]
            .map(|sizes| &sizes[..launch.dimensions]);
        let range =
            kernel.range(&self.queue, Some(offset), global, launch.has_local.then_some(local))?;
        self.finish(kernel.launch(&self.queue, range)?)
    }

    fn difference(
        &self,
        launch: usize,
        results: &Results,
        arguments: &Arguments,
    ) -> Result<Option<Mismatch>> {
        for (parameter, buffer) in &arguments.buffers {
            let Some(expected) = results.of(*parameter) else { continue };
            let bytes = self.read(buffer)?;
            let actual = bytes.chunks(bytes.len() / expected.len()).map(from_bytes);
            let mut pairs = expected.iter().copied().zip(actual).enumerate();
            if let Some((index, (expected, actual))) = pairs.find(|(_, (a, b))| a != b) {
                let buffer = parameter.name().to_owned();
                return Ok(Some(Mismatch::Wrong { launch, buffer, index, expected, actual }));
            }
        }
        Ok(None)
    }

    fn read(&self, buffer: &Arc<Mem>) -> Result<Vec<u8>> {
        let mut bytes = vec![0u8; buffer.size as usize];
        // SAFETY: The copy blocks, so the bytes outlive it.
        let host =
            Region::host(unsafe { HostPointer::new(bytes.as_mut_ptr().cast()) }, buffer.size)?;
        self.finish(Command::copy(buffer.linear_region(0, buffer.size)?, host)?)?;
        Ok(bytes)
    }

    fn finish(&self, command: Command) -> Result<()> {
        self.queue.enqueue(command, Request { blocking: true, ..Request::default() }).map(drop)
    }
}

impl Case {
    /// What each launch must give. Every generated case has results, but a shrunk one may not.
    pub fn results(&self) -> Option<Vec<Results>> {
        self.launches.iter().map(|launch| evaluate(self, launch)).collect()
    }
}
