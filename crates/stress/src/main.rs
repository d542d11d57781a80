//! The command for long runs of random kernels.

use clap::Parser;
use cruller_stress::{Case, MAPPINGS, Mismatch, Runner, Size, generate, shrink};
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

/// Runs random kernels on the first tier and at each width of the optimising tier, and leaves
/// each failure, shrunk, as a file for `cruller test`.
#[derive(Parser)]
struct Arguments {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// The number of kernels.
    #[arg(long, default_value_t = 1000)]
    count: u64,
    #[arg(long, value_enum, default_value_t = Size::Large)]
    size: Size,
    /// Stop after this many seconds.
    #[arg(long)]
    seconds: Option<u64>,
    /// Try each kernel at one width, which its seed chooses; most often the default one.
    #[arg(long, conflicts_with = "first_tier")]
    one_width: bool,
    /// Use only the first tier, which needs no LLVM.
    #[arg(long)]
    first_tier: bool,
    /// Use only the first GPU.
    #[arg(long, conflicts_with_all = ["first_tier", "one_width"])]
    gpu: bool,
    /// Run nothing, and write every kernel as a test file for another device or implementation.
    #[arg(long, conflicts_with_all = ["first_tier", "one_width", "gpu"])]
    write: bool,
    /// Run no random kernel, and measure how costs grow at ten times the usual sizes.
    #[arg(long, exclusive = true)]
    growth: bool,
    /// Where failures go. `running.cl` there is the kernel in hand, in case it crashes or hangs.
    #[arg(long, default_value = "target/stress")]
    out: PathBuf,
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments = Arguments::parse();
    if arguments.growth {
        let is_linear = cruller_stress::growth::measure()?;
        return Ok(if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    std::fs::create_dir_all(&arguments.out)?;
    let seeds = (arguments.from..).take(arguments.count as usize);
    let path_of = |seed| arguments.out.join(format!("seed-{seed}.cl"));
    if arguments.write {
        for seed in seeds {
            std::fs::write(path_of(seed), generate(seed, arguments.size).test_file())?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let mappings = if arguments.first_tier || arguments.gpu { &[][..] } else { &MAPPINGS };
    let optimising: Vec<Runner> =
        mappings.iter().copied().map(Runner::optimising).collect::<Result<_, _>>()?;
    let first =
        if arguments.gpu { Runner::gpu().ok_or("there is no GPU")? } else { Runner::first_tier() };
    let running = arguments.out.join("running.cl");
    let (begun, mut kernels, mut failures) = (Instant::now(), 0, 0);
    let has_time =
        |_: &u64| arguments.seconds.is_none_or(|seconds| begun.elapsed().as_secs() < seconds);
    for seed in seeds.take_while(has_time) {
        let case = first.adopt(generate(seed, arguments.size));
        let expected =
            case.results().ok_or_else(|| format!("seed {seed} gives an invalid kernel"))?;
        let chosen = match arguments.one_width {
            true if seed % 3 == 0 => &optimising[..1],
            true => std::slice::from_ref(&optimising[seed as usize / 3 % optimising.len()]),
            false => &optimising,
        };
        kernels += 1;
        for runner in std::iter::once(&first).chain(chosen) {
            std::fs::write(
                &running,
                format!("// Seed {seed}, {}\n{}", runner.name, case.source()),
            )?;
            if let Some(mismatch) = runner.check(&case, &expected) {
                let path = path_of(seed);
                println!("seed {seed} fails with {}: {mismatch}", runner.name);
                // After a fault a GPU refuses everything, so there is no shrinking and no going on.
                if arguments.gpu && matches!(mismatch, Mismatch::Refused(_)) {
                    std::fs::write(&path, case.test_file())?;
                    return Ok(ExitCode::FAILURE);
                }
                std::fs::write(&path, report(runner, case, &mismatch))?;
                println!("shrunk to {}", path.display());
                failures += 1;
                break;
            }
        }
    }
    println!(
        "{kernels} kernels from seed {}, {failures} failed, in {:.0?}",
        arguments.from,
        begun.elapsed()
    );
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A test file for the smallest case that fails in the same way.
fn report(runner: &Runner, case: Case, mismatch: &Mismatch) -> String {
    let is_alike =
        |other: Mismatch| std::mem::discriminant(&other) == std::mem::discriminant(mismatch);
    let check = |case: &Case| runner.check(case, &case.results()?);
    let small = shrink(case, |case| check(case).is_some_and(is_alike));
    let outcome = check(&small).unwrap_or_else(|| mismatch.clone()).to_string();
    format!(
        "// With {}, {}\n{}",
        runner.name,
        outcome.lines().next().unwrap_or(""),
        small.test_file()
    )
}
