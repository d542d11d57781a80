//! Runs a case on a device, and compares what it gives with the evaluator's results.

use crate::evaluate::{Results, evaluate};
use crate::model::{Case, INPUT_LENGTH, Launch};
use crate::number::{Type, UINT, from_bytes};
use crate::print::BUILD_OPTIONS;
use cruller_cpu::Cpu;
use cruller_cpu::settings::{Lanes, Settings, Tier};
use cruller_runtime::os::HostPointer;
use cruller_runtime::*;
use std::fmt;
use std::sync::Arc;

/// A width of the optimising tier, and what its lanes run along.
pub type Mapping = (Option<u16>, Option<Lanes>);

/// Those to try. The first lets the compiler choose, and the others stand for what tuning may.
pub const MAPPINGS: [Mapping; 12] = [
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
];

/// How a case failed.
#[derive(Clone, Debug, PartialEq)]
pub enum Mismatch {
    /// The compiler or the runtime gave this error.
    Refused(String),
    /// The first element that differs.
    Wrong { launch: usize, buffer: &'static str, index: usize, expected: u64, actual: u64 },
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Mismatch::Refused(reason) => f.write_str(reason),
            Mismatch::Wrong { launch, buffer, index, expected, actual } => {
                write!(
                    f,
                    "launch {launch}: {buffer}[{index}] should be {expected}, but is {actual}"
                )
            }
        }
    }
}

/// A GPU, or the CPU with one tier and width.
pub struct Runner {
    /// For the CPU, the environment variables that select the same.
    pub name: String,
    context: Arc<Context>,
    queue: Arc<Queue>,
}

impl Runner {
    pub fn first_tier() -> Runner {
        Runner::cpu("CRULLER_TIER=fast".to_owned(), Tier::Fast, (None, None))
    }

    /// The error says why there is no LLVM.
    pub fn optimising(mapping: Mapping) -> std::result::Result<Runner, String> {
        cruller_llvm::Llvm::get().map_err(|error| error.to_string())?;
        let width = mapping.0.map_or(String::new(), |width| format!(" CRULLER_WIDTH={width}"));
        let lanes = match mapping.1 {
            None => String::new(),
            Some(Lanes::Dimension(axis)) => format!(" CRULLER_LANES={axis}"),
            Some(Lanes::Linear) => " CRULLER_LANES=linear".to_owned(),
        };
        Ok(Runner::cpu(format!("CRULLER_TIER=opt{width}{lanes}"), Tier::Opt, mapping))
    }

    /// The first GPU, if there is one.
    pub fn gpu() -> Option<Runner> {
        let gpu = cruller_cuda::discover("stress", None).into_iter().next()?;
        Some(Runner::new("the GPU".to_owned(), Device::new(Arc::new(gpu))))
    }

    fn cpu(name: String, tier: Tier, (width, lanes): Mapping) -> Runner {
        let settings = Settings { tier, width, lanes, ..Settings::default() };
        Runner::new(name, Device::new(Arc::new(Cpu::new("stress", &settings))))
    }

    /// The same kernel, with the results that this device must give.
    pub fn adopt(&self, case: Case) -> Case {
        Case { sub_group_size: self.context.devices[0].info().sub_group_size as usize, ..case }
    }

    fn new(name: String, device: Arc<Device>) -> Runner {
        let context = Context::new(std::slice::from_ref(&device), Vec::new(), None)
            .expect("a device makes a context");
        let mode = QueueMode { out_of_order: false, profiling: false };
        let queue =
            Queue::new(&context, &device, mode, Vec::new()).expect("a device makes a queue");
        Runner { name, context, queue }
    }

    /// Runs the launches in turn on one kernel object, so that later ones get code that assumes less.
    pub fn check(&self, case: &Case, expected: &[Results]) -> Option<Mismatch> {
        let compare = || {
            let program = Program::from_source(&self.context, case.source().into());
            program.build(&[], BUILD_OPTIONS)?;
            let kernel = Kernel::new(&program, "k")?;
            for (index, (launch, expected)) in case.launches.iter().zip(expected).enumerate() {
                if let Some(mismatch) =
                    difference(index, expected, &self.launch(case, &kernel, launch)?)
                {
                    return Ok(Some(mismatch));
                }
            }
            Ok(None)
        };
        compare().unwrap_or_else(|error: Error| Some(Mismatch::Refused(error.to_string())))
    }

    fn launch(&self, case: &Case, kernel: &Kernel, launch: &Launch) -> Result<Results> {
        let initial = Results::initial(case, launch);
        let first = self.buffer(case.output, &initial.outputs[0], initial.outputs[0].len())?;
        let second = match launch.aliased {
            true => first.sub_buffer(MemFlags::empty(), 0, first.size)?,
            false => self.buffer(case.output, &initial.outputs[1], initial.outputs[1].len())?,
        };
        let counters = self.buffer(UINT, &initial.counters, initial.counters.len())?;
        let [in0, in1] =
            case.inputs.each_ref().map(|(ty, content)| self.buffer(*ty, content, INPUT_LENGTH));
        let (in0, in1) = (in0?, in1?);
        for (index, buffer) in (0..).zip([&first, &second, &counters, &in0, &in1]) {
            kernel.set_arg(index, ArgValue::Memory(Some(buffer.clone())))?;
        }
        for (index, scalar) in (5..).zip(launch.scalars) {
            kernel.set_arg(index, ArgValue::Bytes(&scalar.to_ne_bytes()))?;
        }
        let [offset, global, local] = [&launch.offset, &launch.global, &launch.local]
            .map(|sizes| &sizes[..launch.dimensions]);
        self.finish(kernel.launch(
            &self.queue,
            kernel.range(&self.queue, Some(offset), global, launch.has_local.then_some(local))?,
        )?)?;
        let outputs = [self.read(case.output, &first)?, self.read(case.output, &second)?];
        Ok(Results { outputs, counters: self.read(UINT, &counters)? })
    }

    /// A buffer of `length` elements, in which `content` repeats.
    fn buffer(&self, ty: Type, content: &[u64], length: usize) -> Result<Arc<Mem>> {
        let once: Vec<u8> = content
            .iter()
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.size()))
            .collect();
        let mut bytes = once.repeat(length.div_ceil(content.len()));
        // SAFETY: The bytes are copied before `Mem::buffer` returns.
        let pointer = unsafe { HostPointer::new(bytes.as_mut_ptr().cast()) };
        Mem::buffer(
            &self.context,
            MemFlags::COPY_HOST_PTR,
            (length * ty.size()) as u64,
            pointer,
            Vec::new(),
        )
    }

    fn read(&self, ty: Type, buffer: &Arc<Mem>) -> Result<Vec<u64>> {
        let mut bytes = vec![0u8; buffer.size as usize];
        // SAFETY: The copy blocks, so the bytes outlive it.
        let host =
            Region::host(unsafe { HostPointer::new(bytes.as_mut_ptr().cast()) }, buffer.size)?;
        self.finish(Command::copy(buffer.linear_region(0, buffer.size)?, host)?)?;
        Ok(bytes.chunks(ty.size()).map(from_bytes).collect())
    }

    fn finish(&self, command: Command) -> Result<()> {
        self.queue.enqueue(command, Request { blocking: true, ..Request::default() }).map(drop)
    }
}

fn difference(launch: usize, expected: &Results, actual: &Results) -> Option<Mismatch> {
    let buffers = [
        ("out0", &expected.outputs[0], &actual.outputs[0]),
        ("out1", &expected.outputs[1], &actual.outputs[1]),
        ("counters", &expected.counters, &actual.counters),
    ];
    buffers.into_iter().find_map(|(buffer, expected, actual)| {
        let index =
            expected.iter().zip(actual).position(|(expected, actual)| expected != actual)?;
        Some(Mismatch::Wrong {
            launch,
            buffer,
            index,
            expected: expected[index],
            actual: actual[index],
        })
    })
}

impl Case {
    /// What each launch must give. Every generated case has results, but a shrunk one may not.
    pub fn results(&self) -> Option<Vec<Results>> {
        self.launches.iter().map(|launch| evaluate(self, launch)).collect()
    }
}
