//! `cruller check`.

use crate::{Error, run};
use std::process::{Command, ExitCode};

/// What is checked.
#[derive(clap::Args)]
pub struct Options {
    /// Count it as a race when work-items store the same value to one place
    #[arg(long)]
    pub strict_races: bool,
}

impl Options {
    pub fn apply_to(&self, command: &mut Command) {
        command.env(cruller_env::CHECK.name, if self.strict_races { "strict" } else { "1" });
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    program: run::Program,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let mut command = arguments.program.command()?;
    arguments.options.apply_to(&mut command);
    let (status, log) = arguments.program.run_with_log(command, cruller_env::CHECK_LOG.name)?;
    Ok(if log.is_empty() { status } else { ExitCode::FAILURE })
}
