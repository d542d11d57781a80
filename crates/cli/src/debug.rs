//! `cruller debug`.

use crate::{Error, implementation, run, show};
use cruller_test::opencl::Session;
use cruller_test::{Format, Printer, Runner, Settings, Verdict};
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Arguments {
    /// A test file, whose tests are to run
    #[arg(required_unless_present = "program", conflicts_with = "program")]
    file: Option<PathBuf>,
    /// Have gdb run this command first; may be repeated
    #[arg(long = "ex", short = 'x', value_name = "COMMAND")]
    commands: Vec<OsString>,
    /// End after those commands
    #[arg(long)]
    batch: bool,
    /// The program and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode, Error> {
    let sources = tempfile::Builder::new().prefix("cruller-").tempdir()?;
    let mut gdb = Command::new("gdb");
    gdb.env(cruller_env::DEBUG.name, sources.path());
    if cruller_env::THREADS.raw().is_none() {
        gdb.env(cruller_env::THREADS.name, "1");
    }
    // No kernel exists until the program has built it.
    gdb.args(["--quiet", "-ex", "set breakpoint pending on", "-ex", "set print thread-events off"]);
    gdb.args(arguments.batch.then_some("--batch"));
    for command in &arguments.commands {
        gdb.arg("-ex").arg(command);
    }
    gdb.arg("--args");
    if let Some(file) = &arguments.file {
        let file = file.canonicalize().map_err(|error| format!("{}: {error}", file.display()))?;
        gdb.arg(std::env::current_exe()?).arg("debuggee").arg(file);
    } else {
        run::select_cruller(gdb.args(&arguments.program))?;
    }
    let mut child = gdb.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => "cannot find gdb: install it with your package manager".to_owned(),
        _ => format!("cannot run gdb: {error}"),
    })?;
    // SAFETY: No handler is involved. The terminal's interrupts are for the debugger.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    Ok(ExitCode::from(child.wait()?.code().unwrap_or(1) as u8))
}

/// Runs a file's tests in this process, with the same random input each time.
pub fn run_file(path: &Path) -> Result<ExitCode, Error> {
    let session = Session::new(implementation::own()?.device(None)?)?;
    let settings = Settings { seed: 0, names_source: true, ..Settings::default() };
    let report = Runner::new(session, settings).run(path).ok_or("the file has no test")?;
    let mut printer = Printer::new(Format::Human, true);
    show(&(printer.file(&report) + &printer.finish()));
    Ok(if report.verdict < Verdict::Fail { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
