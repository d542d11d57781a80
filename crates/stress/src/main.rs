//! The command for long runs of random kernels.

use clap::Parser;
use cruller_stress::{
    Case, MAPPINGS, Mismatch, Promises, Script, Size, Target, Worker, generate, shrink,
};
use std::error::Error;
use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Runs random kernels on the first tier and at each width of the optimising tier, and leaves
/// each failure, shrunk, as a file for `cruller test`.
#[derive(Parser)]
struct Arguments {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The number of kernels, or of sequences.
    #[arg(long, default_value_t = 1000)]
    count: u64,
    #[arg(long, value_enum, default_value_t = Size::Large)]
    size: Size,
    /// Stop after this many seconds.
    #[arg(long)]
    seconds: Option<u64>,
    /// Stop after this many failures.
    #[arg(long)]
    failures: Option<u64>,
    /// The number of worker processes; by default one for each core.
    #[arg(long)]
    jobs: Option<NonZero<usize>>,
    /// The milliseconds of processor time after which a kernel counts as hung; by default 10,000
    /// for a tiny one or a sequence, and 60,000 for others.
    #[arg(long)]
    patience: Option<NonZero<u64>>,
    /// The most seconds to spend on shrinking one failure.
    #[arg(long, default_value_t = 60)]
    shrink: u64,
    /// Try each kernel at one width, which its seed chooses; most often the default one.
    #[arg(long, conflicts_with = "first_tier")]
    one_width: bool,
    /// Use only the first tier.
    #[arg(long)]
    first_tier: bool,
    /// Use only the first GPU.
    #[arg(long, conflicts_with_all = ["first_tier", "one_width"])]
    gpu: bool,
    /// Run nothing, and write every kernel as a test file for another device or implementation.
    #[arg(long, conflicts_with_all = ["first_tier", "one_width", "gpu"])]
    write: bool,
    /// Check random sequences of API calls against a model, in place of kernels.
    #[arg(long, conflicts_with_all = ["size", "first_tier", "one_width", "gpu", "write"])]
    api: bool,
    /// Run no random kernel, and measure how costs grow at ten times the usual sizes.
    #[arg(long, exclusive = true)]
    growth: bool,
    /// Where failures go.
    #[arg(long, default_value = "target/stress")]
    out: PathBuf,
    /// Be a worker process.
    #[arg(long, hide = true)]
    serve: bool,
}

/// What the jobs share.
struct Run {
    arguments: Arguments,
    begun: Instant,
    taken: AtomicU64,
    failed: AtomicU64,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments = Arguments::parse();
    if arguments.growth {
        let is_linear = cruller_stress::growth::measure()?;
        return Ok(if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    } else if arguments.serve {
        cruller_stress::serve()?;
        return Ok(ExitCode::SUCCESS);
    }
    std::fs::create_dir_all(&arguments.out)?;
    let jobs = arguments.jobs.map_or_else(std::thread::available_parallelism, Ok)?;
    let run = Run { arguments, begun: Instant::now(), taken: 0.into(), failed: 0.into() };
    if run.arguments.write {
        while let Some(seed) = run.next_seed() {
            run.save(seed, "", &generate(seed, run.arguments.size, Promises::PORTABLE))?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    std::thread::scope(|scope| {
        let jobs: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(|| run.job())).collect();
        jobs.into_iter().try_for_each(|job| job.join().expect("a job does not panic"))
    })?;
    let (taken, failed) = (run.taken.into_inner(), run.failed.into_inner());
    println!(
        "{taken} cases from seed {}, {failed} failed, in {:.0?} and {:.1?} of processor time",
        run.arguments.from,
        run.begun.elapsed(),
        processor_time()
    );
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Run {
    fn next_seed(&self) -> Option<u64> {
        let Arguments { from, count, seconds, failures, .. } = self.arguments;
        let goes_on = seconds.is_none_or(|seconds| self.begun.elapsed().as_secs() < seconds)
            && failures.is_none_or(|failures| self.failed.load(Relaxed) < failures);
        let next = |taken: u64| (goes_on && taken < count).then_some(taken + 1);
        self.taken.fetch_update(Relaxed, Relaxed, next).ok().map(|taken| from.wrapping_add(taken))
    }

    fn targets(&self, seed: u64) -> Vec<Target> {
        let chosen = if seed.is_multiple_of(3) { 0 } else { seed as usize / 3 % MAPPINGS.len() };
        let mappings = match self.arguments {
            Arguments { gpu: true, .. } => return vec![Target::Gpu],
            Arguments { first_tier: true, .. } => 0..0,
            Arguments { one_width: true, .. } => chosen..chosen + 1,
            _ => 0..MAPPINGS.len(),
        };
        std::iter::once(Target::FirstTier).chain(mappings.map(Target::Optimising)).collect()
    }

    fn patience(&self) -> Duration {
        let is_quick = self.arguments.api || self.arguments.size == Size::Tiny;
        let usual = if is_quick { 10_000 } else { 60_000 };
        Duration::from_millis(self.arguments.patience.map_or(usual, NonZero::get))
    }

    fn job(&self) -> io::Result<()> {
        let mut worker = Worker::new(&std::env::current_exe()?);
        if self.arguments.api {
            return std::iter::from_fn(|| self.next_seed())
                .try_for_each(|seed| self.try_calls(&mut worker, seed));
        }
        let promises = worker.promises(self.targets(0)[0])?;
        while let Some(seed) = self.next_seed() {
            self.try_kernel(&mut worker, seed, generate(seed, self.arguments.size, promises))?;
        }
        Ok(())
    }

    fn try_kernel(&self, worker: &mut Worker, seed: u64, case: Case) -> io::Result<()> {
        let Some(expected) = case.results() else {
            let path = self.save(seed, "// The generator is at fault.\n", &case)?;
            self.fail(format!("seed {seed} gives an invalid kernel: {}", path.display()));
            return Ok(());
        };
        for target in self.targets(seed) {
            if let Some(mismatch) = worker.check(target, self.patience(), &case, &expected)? {
                self.fail(format!("seed {seed} fails with {target}: {mismatch}"));
                let (small, mismatch) = self.shrink(worker, target, case, mismatch);
                let outcome = mismatch.to_string();
                let note = format!("// With {target}, {}\n", outcome.lines().next().unwrap_or(""));
                println!("seed {seed} is in {}", self.save(seed, &note, &small)?.display());
                break;
            }
        }
        Ok(())
    }

    fn try_calls(&self, worker: &mut Worker, seed: u64) -> io::Result<()> {
        let script = Script::generate(seed);
        let Some(mut mismatch) = worker.check_calls(self.patience(), &script)? else {
            return Ok(());
        };
        self.fail(format!("seed {seed} fails: {mismatch}"));
        let begun = Instant::now();
        let small = script.shrink(|script| {
            let has_time = begun.elapsed().as_secs() < self.arguments.shrink;
            let outcome = has_time.then(|| worker.check_calls(self.patience(), script).ok()?);
            outcome.flatten().map(|other| mismatch = other).is_some()
        });
        let path = self.arguments.out.join(format!("calls-{seed}.txt"));
        println!("seed {seed} is in {}", path.display());
        std::fs::write(path, format!("{mismatch}\n\n{small}"))
    }

    fn fail(&self, message: String) {
        self.failed.fetch_add(1, Relaxed);
        println!("{message}");
    }

    /// The smallest case found in time that fails in the same way, and how it does.
    fn shrink(
        &self,
        worker: &mut Worker,
        target: Target,
        case: Case,
        mut mismatch: Mismatch,
    ) -> (Case, Mismatch) {
        let (begun, kind) = (Instant::now(), std::mem::discriminant(&mismatch));
        let small = shrink(case, |case| {
            let has_time = begun.elapsed().as_secs() < self.arguments.shrink;
            let expected = has_time.then(|| case.results()).flatten();
            let outcome = expected.and_then(|expected| {
                worker.check(target, self.patience(), case, &expected).ok()?
            });
            let alike = outcome.filter(|other| std::mem::discriminant(other) == kind);
            alike.map(|other| mismatch = other).is_some()
        });
        (small, mismatch)
    }

    /// Writes a test file, or a description if the format cannot hold the case.
    fn save(&self, seed: u64, note: &str, case: &Case) -> io::Result<PathBuf> {
        let (ending, text) =
            case.test_file().map_or_else(|| ("txt", case.description()), |text| ("cl", text));
        let path = self.arguments.out.join(format!("seed-{seed}.{ending}"));
        std::fs::write(&path, format!("{note}{text}")).map(|()| path)
    }
}

/// That of this process and of the workers that have ended.
fn processor_time() -> Duration {
    // SAFETY: Zeros are a valid `tms`, which is then valid for writing.
    let (times, ticks_per_second) = unsafe {
        let mut times: libc::tms = std::mem::zeroed();
        libc::times(&mut times);
        (times, libc::sysconf(libc::_SC_CLK_TCK))
    };
    let ticks = times.tms_utime + times.tms_stime + times.tms_cutime + times.tms_cstime;
    Duration::from_secs_f64(ticks as f64 / ticks_per_second as f64)
}
