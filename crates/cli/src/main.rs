//! The `cruller` command.

mod build;
mod cache;
mod check;
mod debug;
mod devices;
mod doctor;
mod explain;
mod implementation;
mod install;
mod manual;
mod profile;
mod run;
mod source;
mod test;

use clap::{Parser, Subcommand};
use std::io::{self, Write};
use std::process::ExitCode;

/// Why a command could not do its work. It is shown to the user, and the exit status is 2.
type Error = Box<dyn std::error::Error>;

/// Tests, checks and explains OpenCL kernels.
///
/// Exits with 0 for success, 1 if a test, a check or a build failed, and 2 for bad usage or a
/// malformed file.
#[derive(Parser)]
#[command(name = "cruller", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run kernel test files
    Test(test::Arguments),
    /// Run a program with Cruller as its OpenCL implementation
    Run(run::Program),
    /// Run a program, and report the bugs in its kernels
    Check(check::Arguments),
    /// Run a test file or a program under gdb, with its kernels built for that
    Debug(debug::Arguments),
    /// Run a program, and show the time of its kernels, their lines, its builds and its transfers
    Profile(profile::Arguments),
    /// Compile a file, and show its errors or the code that it becomes
    Build(build::Arguments),
    /// Show how each kernel of a file is vectorised, and what makes it slow
    Explain(source::Source),
    /// Show, clear or fill the kernel cache
    Cache(cache::Arguments),
    /// List the devices
    Devices(implementation::Choice),
    /// Check the installation, and say how to mend it
    Doctor,
    /// Register libcruller.so with the ICD loader
    Install(install::Arguments),
    /// Undo `cruller install`
    Uninstall(install::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Manual,
    /// Run the files that `cruller test` hands over
    #[command(hide = true)]
    Worker(test::WorkerArguments),
    /// Run the file that `cruller debug` hands over
    #[command(hide = true)]
    Debuggee { file: std::path::PathBuf },
}

/// Prints a result. If its reader has gone, as `head` does, the command ends quietly.
fn show(text: &str) {
    const BROKEN_PIPE_STATUS: i32 = 128 + 13;
    let mut out = io::stdout().lock();
    if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        if error.kind() == io::ErrorKind::BrokenPipe {
            std::process::exit(BROKEN_PIPE_STATUS);
        }
        eprintln!("error: cannot write the output: {error}");
        std::process::exit(2);
    }
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Test(arguments) => test::run(arguments),
        Command::Run(program) => run::run(&program),
        Command::Check(arguments) => check::run(&arguments),
        Command::Debug(arguments) => debug::run(arguments),
        Command::Debuggee { file } => debug::run_file(&file),
        Command::Profile(arguments) => profile::run(&arguments),
        Command::Build(arguments) => build::build(&arguments),
        Command::Explain(source) => explain::explain(&source),
        Command::Cache(arguments) => cache::run(&arguments),
        Command::Devices(choice) => devices::run(&choice),
        Command::Doctor => doctor::run(),
        Command::Install(arguments) => install::install(&arguments),
        Command::Uninstall(arguments) => install::uninstall(&arguments),
        Command::Completions { shell } => manual::completions(shell),
        Command::Manual => manual::page(),
        Command::Worker(arguments) => test::work(&arguments),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
