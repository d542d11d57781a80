//! Prints the worst error of each math function, as a Markdown table.

use clap::Parser;
use cruller_accuracy::{FUNCTIONS, Format, Function, Subject, Worst, session};
use cruller_test::opencl::Error;
use half::f16;
use std::process::ExitCode;

/// Tries every half and every float on the functions of one argument, and samples the rest.
#[derive(Parser)]
struct Arguments {
    /// The functions to check [default: all]
    names: Vec<String>,
    /// Try only one in this many floats
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    stride: u32,
    /// How many arguments to sample in double; the narrower formats get 200 times as many
    #[arg(long, default_value_t = 20_000)]
    samples: usize,
}

/// Tries every `stride`th float, with each thread taking its turn of the batches.
fn sweep_floats(function: &Function, stride: u32) -> Result<Worst, Error> {
    const BATCH: u64 = 1 << 18;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let count = u64::from(u32::MAX / stride) + 1;
    let sweep = |thread: usize| {
        let session = session()?;
        let subject = Subject::new(&session, function, Format::Float)?;
        let mut batches = (0..count.div_ceil(BATCH)).skip(thread).step_by(threads);
        batches.try_fold(Worst::default(), |worst, batch| {
            let indices = batch * BATCH..count.min((batch + 1) * BATCH);
            let floats = indices.map(|i| (f32::from_bits(i as u32 * stride).into(), 0.0));
            Ok(worst.max(subject.measure(&floats.collect::<Vec<_>>())?))
        })
    };
    std::thread::scope(|scope| {
        let running: Vec<_> =
            (0..threads).map(|thread| scope.spawn(move || sweep(thread))).collect();
        running.into_iter().try_fold(Worst::default(), |worst, thread| {
            let found: Result<Worst, Error> = thread.join().expect("a sweep does not panic");
            Ok(worst.max(found?))
        })
    })
}

fn measure(function: &Function, format: Format, arguments: &Arguments) -> Result<Worst, Error> {
    let session = session()?;
    let subject = Subject::new(&session, function, format)?;
    match format {
        Format::Half if function.is_unary() => {
            let halves = (0..=u16::MAX).map(|bits| (f16::from_bits(bits).into(), 0.0));
            subject.measure(&halves.collect::<Vec<_>>())
        }
        Format::Float if function.is_unary() => sweep_floats(function, arguments.stride),
        Format::Half | Format::Float => subject.sample(200 * arguments.samples, 2),
        Format::Double => subject.sample(arguments.samples, 2),
    }
}

fn main() -> Result<ExitCode, Error> {
    let arguments = Arguments::parse();
    let is_known = |name: &&String| FUNCTIONS.iter().any(|function| function.name == *name);
    if let Some(name) = arguments.names.iter().find(|name| !is_known(name)) {
        eprintln!("error: there is no reference for `{name}`");
        return Ok(ExitCode::from(2));
    }
    let is_chosen = |name| arguments.names.is_empty() || arguments.names.iter().any(|n| n == name);
    let mut status = ExitCode::SUCCESS;
    println!("| Function | Limit | `half` | `float` | `double` |\n| --- | --- | --- | --- | --- |");
    for function in FUNCTIONS.iter().filter(|function| is_chosen(function.name)) {
        let mut row = format!("| `{}` | {} |", function.name, function.limit(Format::Float));
        for format in [Format::Half, Format::Float, Format::Double] {
            let worst = measure(function, format, &arguments)?;
            row += &format!(" {:.2} |", worst.ulps);
            if worst.ulps > function.limit(format) {
                eprintln!("{} on {} is beyond its limit: {worst:?}", function.name, format.name());
                status = ExitCode::FAILURE;
            }
        }
        println!("{row}");
    }
    Ok(status)
}
