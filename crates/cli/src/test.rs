//! `cruller test`, and the worker processes that it starts.

use crate::implementation::{self, Choice};
use crate::{Error, check, show};
use cruller_test::opencl::Session;
use cruller_test::pool::{self, Pool};
use cruller_test::{Dialect, Format, Platform, Printer, Runner, Settings, Verdict, plain};
use indicatif::{ProgressBar, ProgressStyle};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Human,
    Piglit,
    Junit,
    Json,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Test files, and folders to search for .cl and .program_test files
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    target: Target,
    /// Run only what has this text or regular expression in its path or name
    #[arg(long, value_name = "PATTERN")]
    filter: Option<String>,
    /// List the tests without running them
    #[arg(long)]
    list: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "human")]
    format: FormatName,
    /// Read files and judge results exactly as Piglit's runner does
    #[arg(long)]
    piglit_compat: bool,
    /// Also fail a file if the checker finds a bug in its kernels
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    check_options: check::Options,
    /// The seed of random input [default: a new one]
    #[arg(long)]
    seed: Option<u64>,
    /// Take the description from this file, rather than from the program
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How many files run at once [default: one per processor]
    #[arg(long, short)]
    jobs: Option<NonZero<usize>>,
    /// Fail a file that runs for longer than this
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Also show passing tests, and what their kernels print
    #[arg(long, short)]
    verbose: bool,
}

/// Where tests run.
#[derive(clap::Args)]
struct Target {
    #[command(flatten)]
    choice: Choice,
    /// Use the first `cpu` or `gpu`, or the device whose name starts with this [default: Cruller's CPU, or
    /// another platform's first device]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Also compare the outputs with those of the implementation in this shared library
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct WorkerArguments {
    /// The settings, in JSON
    settings: String,
    #[command(flatten)]
    target: Target,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

impl Target {
    fn runner(&self, settings: Settings) -> Result<Runner, Error> {
        let session = Session::new(self.choice.platform()?.device(self.device.as_deref())?)?;
        let rival = self.against.as_ref().map(|path| {
            let is_own = path.as_os_str().eq_ignore_ascii_case("cruller");
            let platform =
                if is_own { implementation::own() } else { Platform::from_library(path, None) };
            Session::new(platform?.device(None)?)
        });
        Ok(Runner::new(session, settings).against(rival.transpose()?))
    }

    /// Repeats these options on a worker's command line.
    fn pass_to(&self, command: &mut Command) {
        let options = [
            ("--icd", self.choice.icd.as_ref().map(|path| path.as_os_str())),
            ("--platform", self.choice.platform.as_ref().map(AsRef::as_ref)),
            ("--device", self.device.as_ref().map(AsRef::as_ref)),
            ("--against", self.against.as_ref().map(|path| path.as_os_str())),
        ];
        command.args(
            options.iter().filter_map(|&(name, value)| Some([name.as_ref(), value?])).flatten(),
        );
    }
}

impl Arguments {
    fn settings(&self) -> Settings {
        Settings {
            dialect: if self.piglit_compat { Dialect::Piglit } else { Dialect::Cruller },
            seed: self.seed.unwrap_or_else(|| Settings::default().seed),
            filter: self.filter.clone(),
            config: self.config.clone(),
            names_source: false,
        }
    }

    fn printer(&self) -> Printer {
        let format = match self.format {
            FormatName::Human => Format::Human,
            FormatName::Piglit => Format::Piglit,
            FormatName::Junit => Format::Junit,
            FormatName::Json => Format::Json,
        };
        Printer::new(format, self.verbose)
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode, Error> {
    let mut files = Vec::new();
    for path in &arguments.paths {
        files.extend(cruller_test::find_files(path)?);
    }
    if files.is_empty() {
        return Err("found no .cl or .program_test file".into());
    }
    let worst = if arguments.list { list(&files, &arguments) } else { test(&files, &arguments)? };
    Ok(match worst.ok_or("the filter matches no test")? {
        Verdict::Skip | Verdict::Pass | Verdict::Warn => ExitCode::SUCCESS,
        Verdict::Fail => ExitCode::FAILURE,
        Verdict::Malformed => ExitCode::from(2),
    })
}

fn list(files: &[PathBuf], arguments: &Arguments) -> Option<Verdict> {
    let settings = arguments.settings();
    let list_file = |file: &PathBuf| match cruller_test::list(file, &settings) {
        Ok(names) => {
            let path = plain(&file.to_string_lossy());
            let names = names?;
            if names.is_empty() {
                show(&format!("{path}\n"));
            }
            names.iter().for_each(|name| show(&format!("{path}: {}\n", plain(name))));
            Some(Verdict::Pass)
        }
        Err(error) => {
            eprintln!("error: {error}");
            Some(Verdict::Malformed)
        }
    };
    files.iter().filter_map(list_file).max()
}

/// Gives the worst verdict, if anything ran.
fn test(files: &[PathBuf], arguments: &Arguments) -> Result<Option<Verdict>, Error> {
    let settings = arguments.settings();
    let target = &arguments.target;
    // A wrong name or path is one mistake of usage, rather than a failure of every file.
    if !target.choice.is_own() || target.device.is_some() || target.against.is_some() {
        target.runner(settings.clone())?;
    }
    let checks = arguments.check || arguments.check_options.strict_races;
    if checks && target.choice.platform()?.name() != "Cruller" {
        return Err("the checker is a part of Cruller, and cannot watch another platform".into());
    }
    let program = std::env::current_exe()?;
    let seed = settings.seed;
    let settings = serde_json::to_string(&settings)?;
    // Workers are killed, and so cannot remove what they have made.
    let temporary = tempfile::Builder::new().prefix("cruller-").tempdir().ok();
    let command = || {
        let mut command = Command::new(&program);
        command.envs(temporary.as_ref().map(|folder| ("TMPDIR", folder.path())));
        target.pass_to(command.args(["worker", &settings]));
        if checks {
            arguments.check_options.apply_to(&mut command);
        }
        command
    };
    let jobs = arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let bar = ProgressBar::new(files.len() as u64)
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {elapsed}")?);
    let mut printer = arguments.printer();
    let mut worst = None;
    Pool { command: &command, jobs, timeout: arguments.timeout, seed }.run(files, |report| {
        if let Some(mut report) = report {
            for text in [&mut report.message, &mut report.output] {
                *text = text.replace(cruller_runtime::SOURCE_NAME, &report.program);
            }
            worst = worst.max(Some(report.verdict));
            bar.suspend(|| show(&printer.file(&report)));
        }
        bar.inc(1);
    });
    bar.finish_and_clear();
    if worst.is_some() {
        show(&printer.finish());
    }
    Ok(worst)
}

pub fn work(arguments: &WorkerArguments) -> Result<ExitCode, Error> {
    let runner = arguments.target.runner(serde_json::from_str(&arguments.settings)?)?;
    pool::serve(|path| runner.run(path))?;
    Ok(ExitCode::SUCCESS)
}
