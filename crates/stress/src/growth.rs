//! Measures how costs grow: each job runs at a usual size and at ten times that.
//!
//! Ten times the work should take about ten times the processor time. Quadratic work would take a
//! hundred times as long.

use cruller_cpu::Cpu;
use cruller_cpu::settings::{Settings, Tier};
use cruller_runtime::cache::{Cache, DEFAULT_CAPACITY, Key};
use cruller_runtime::os::{HostPointer, process_time};
use cruller_runtime::*;
use std::sync::Arc;
use std::time::Duration;

const FACTOR: usize = 10;

/// The greatest ratio that counts as linear. It leaves room for logarithms and cache misses.
const MOST_RATIO: f64 = 30.0;

/// The least time of so many runs counts, since noise only adds.
const RUNS: usize = 3;

/// Does its work at a size, and gives the time of the part that is measured.
type Work = fn(&Bench, usize) -> Result<Duration>;

/// The name, the usual size and the work of each job.
const JOBS: &[(&str, usize, Work)] = &[
    ("out-of-order barriers", 4000, |bench, size| bench.fences(size, Command::barrier)),
    ("out-of-order markers", 4000, |bench, size| bench.fences(size, Command::marker)),
    ("live maps for reading", 8000, |bench, size| bench.maps(size, MapMode::Read)),
    ("live maps for writing", 8000, |bench, size| bench.maps(size, MapMode::Write)),
    ("cache stores", 500, |_, size| cache_stores(size)),
    ("arguments: build", 200, |bench, size| timed(|| bench.build(&many_arguments(size)))),
    ("arguments: first launch", 200, Bench::first_launch_with_arguments),
    ("arguments: later launches", 200, Bench::later_launches_with_arguments),
    ("arguments: optimised launches", 200, |_, size| {
        Bench::new(Tier::Opt)?.later_launches_with_arguments(size)
    }),
    ("kernels: build", 500, |bench, size| timed(|| bench.build(&many_kernels(size)))),
    ("kernels: link", 500, Bench::link_kernels),
    ("kernels: create each", 500, Bench::create_kernels),
    ("kernels: first launch of each", 500, Bench::launch_kernels),
];

/// Prints the ratio of each job, and says whether all are linear.
pub fn measure() -> Result<bool> {
    let bench = Bench::new(Tier::Fast)?;
    let mut all_linear = true;
    println!("{:30} {:>6} {:>10} {:>10} {:>6}", "", "N", "ms at N", "at 10 N", "ratio");
    for &(name, size, work) in JOBS {
        let milliseconds = |size| {
            let least = (0..RUNS)
                .try_fold(Duration::MAX, |least, _| work(&bench, size).map(|time| time.min(least)));
            least.map(|time| time.as_secs_f64() * 1e3)
        };
        let (usual, large) = (milliseconds(size)?, milliseconds(FACTOR * size)?);
        let ratio = large / usual;
        let verdict = if ratio <= MOST_RATIO { "" } else { "  not linear" };
        println!("{name:30} {size:6} {usual:10.2} {large:10.2} {ratio:6.1}{verdict}");
        all_linear &= ratio <= MOST_RATIO;
    }
    Ok(all_linear)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let begun = process_time();
    work().map(|_| process_time() - begun)
}

/// A kernel `k0` that uses each of so many buffers.
fn many_arguments(count: usize) -> String {
    let parameters: Vec<_> = (0..count).map(|n| format!("global int *a{n}")).collect();
    let statements: String = (0..count).map(|n| format!("a{n}[i] += {n};\n")).collect();
    format!(
        "kernel void k0({}) {{ size_t i = get_global_id(0);\n{statements}}}",
        parameters.join(", ")
    )
}

/// Kernels from `k0` on, each with a table, a function and local memory of its own.
fn many_kernels(count: usize) -> String {
    let kernel = |n| {
        format!(
            "constant int table{n}[] = {{{n}, 1}};
            int look_up{n}(int x) {{ return table{n}[x & 1]; }}
            kernel void k{n}(global int *a) {{ local int kept; kept = look_up{n}(*a); *a = kept; }}\n"
        )
    };
    (0..count).map(kernel).collect()
}

fn create_each(program: &Arc<Program>, count: usize) -> Result<Vec<Arc<Kernel>>> {
    (0..count).map(|n| Kernel::new(program, &format!("k{n}"))).collect()
}

fn cache_stores(count: usize) -> Result<Duration> {
    let folder = tempfile::tempdir().map_err(|cause| error!(OutOfResources, "{cause}"))?;
    let cache = Cache::new(folder.path().to_owned(), DEFAULT_CAPACITY);
    let code = vec![0u8; 2000];
    let time = timed(|| {
        for n in 0..count {
            cache.store(Key::new(&[&n.to_le_bytes()]), &Default::default(), &code);
        }
        Ok(())
    });
    ensure!(cache.usage().entries == count, OutOfResources, "the cache lost entries");
    time
}

/// The CPU on one tier, so that no compiler works in the background.
struct Bench {
    context: Arc<Context>,
    queue: Arc<Queue>,
}

impl Bench {
    fn new(tier: Tier) -> Result<Bench> {
        let settings =
            Settings { tier, tuning: cruller_cpu::settings::Tuning::Off, ..Settings::default() };
        let device = Device::new(Arc::new(Cpu::new("growth", &settings)));
        let context = Context::new(std::slice::from_ref(&device), Vec::new(), None)?;
        let queue = Queue::new(&context, &device, QueueMode::default(), Vec::new())?;
        Ok(Bench { context, queue })
    }

    fn buffer(&self, bytes: u64) -> Result<Arc<Mem>> {
        Mem::buffer(&self.context, MemFlags::empty(), bytes, HostPointer::default(), Vec::new())
    }

    fn build(&self, source: &str) -> Result<Arc<Program>> {
        let program = Program::from_source(&self.context, source.into());
        program.build(&[], "").map(|()| program)
    }

    fn submit(&self, command: Command) -> Result<()> {
        self.queue.enqueue(command, Request { blocking: true, ..Request::default() }).map(drop)
    }

    fn launch(&self, kernel: &Kernel, buffers: &[Arc<Mem>]) -> Result<()> {
        for (index, buffer) in (0..).zip(buffers) {
            kernel.set_arg(index, ArgValue::Memory(Some(buffer.clone())))?;
        }
        self.submit(kernel.launch(&self.queue, kernel.range(&self.queue, None, &[1], None)?)?)
    }

    /// Commands with a fence after each, all behind a user event.
    fn fences(&self, count: usize, fence: fn() -> Command) -> Result<Duration> {
        let mode = QueueMode { out_of_order: true, ..QueueMode::default() };
        let queue = Queue::new(&self.context, &self.queue.device, mode, Vec::new())?;
        let gate = [Event::user(&self.context, 0)];
        timed(|| {
            for _ in 0..count {
                queue
                    .enqueue(Command::nothing(), Request { after: &gate, ..Request::default() })?;
                queue.enqueue(fence(), Request::default())?;
            }
            gate[0].settle(Status::COMPLETE)?;
            queue.finish()
        })
    }

    fn maps(&self, count: usize, mode: MapMode) -> Result<Duration> {
        const BYTES: u64 = 64;
        let (buffer, submit) = (self.buffer(BYTES * count as u64)?, |command| self.submit(command));
        timed(|| {
            let map = |n| buffer.map(&buffer.linear_region(BYTES * n, BYTES)?, mode, submit);
            let addresses: Vec<u64> = (0..count as u64).map(map).collect::<Result<_>>()?;
            addresses.into_iter().try_for_each(|address| buffer.unmap(address, submit))
        })
    }

    fn kernel_with_arguments(&self, count: usize) -> Result<(Arc<Kernel>, Vec<Arc<Mem>>)> {
        let buffers = (0..count).map(|_| self.buffer(4)).collect::<Result<_>>()?;
        Ok((Kernel::new(&self.build(&many_arguments(count))?, "k0")?, buffers))
    }

    fn first_launch_with_arguments(&self, count: usize) -> Result<Duration> {
        let (kernel, buffers) = self.kernel_with_arguments(count)?;
        timed(|| self.launch(&kernel, &buffers))
    }

    fn later_launches_with_arguments(&self, count: usize) -> Result<Duration> {
        let (kernel, buffers) = self.kernel_with_arguments(count)?;
        self.launch(&kernel, &buffers)?;
        timed(|| (0..100).try_for_each(|_| self.launch(&kernel, &buffers)))
    }

    fn link_kernels(&self, count: usize) -> Result<Duration> {
        let sources = [many_kernels(count), "kernel void other() {}".to_owned()];
        let parts = sources.map(|source| Program::from_source(&self.context, source.into()));
        parts.iter().try_for_each(|part| part.compile(&[], "", &[]))?;
        timed(|| Program::link(&self.context, &[], "", &parts)?.1)
    }

    fn create_kernels(&self, count: usize) -> Result<Duration> {
        let program = self.build(&many_kernels(count))?;
        timed(|| create_each(&program, count))
    }

    fn launch_kernels(&self, count: usize) -> Result<Duration> {
        let kernels = create_each(&self.build(&many_kernels(count))?, count)?;
        let buffer = [self.buffer(4)?];
        timed(|| kernels.iter().try_for_each(|kernel| self.launch(kernel, &buffer)))
    }
}
