//! `cruller run`.

use crate::Error;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode};

#[derive(clap::Args)]
pub struct Program {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
}

/// Has the ICD loader of a command find Cruller alone.
pub fn select_cruller(command: &mut Command) -> Result<(), Error> {
    let library = crate::install::library()?;
    // The first is for the ocl-icd loader, and the second for that of Khronos.
    command.env("OCL_ICD_VENDORS", &library).env("OCL_ICD_FILENAMES", &library);
    // Some releases of DPC++ hide the platforms that they do not know, unless there is a list.
    if std::env::var_os("SYCL_DEVICE_ALLOWLIST").is_none() {
        command.env("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl");
    }
    Ok(())
}

impl Program {
    /// The program, set up so that its ICD loader finds Cruller alone.
    pub fn command(&self) -> Result<Command, Error> {
        let mut command = Command::new(&self.words[0]);
        select_cruller(command.args(&self.words[1..]))?;
        Ok(command)
    }

    /// Runs the program with `variable` naming a new file. Gives its status and what it wrote there.
    pub fn run_with_log(
        &self,
        mut command: Command,
        variable: &str,
    ) -> Result<(ExitCode, Vec<u8>), Error> {
        let log = tempfile::NamedTempFile::new()?;
        let status = self.wait_for(command.env(variable, log.path()))?;
        Ok((status, std::fs::read(log.path())?))
    }

    /// Runs the program, and gives its status.
    pub fn wait_for(&self, command: &mut Command) -> Result<ExitCode, Error> {
        const SIGNAL_STATUS: i32 = 128;
        let status = command.status().map_err(|e| self.cannot_run(e))?;
        let code = status.code().unwrap_or_else(|| {
            eprintln!("cruller: the program ended by {status}");
            SIGNAL_STATUS + status.signal().unwrap_or(0)
        });
        Ok(ExitCode::from(code as u8))
    }

    fn cannot_run(&self, error: std::io::Error) -> Error {
        format!("cannot run {}: {error}", self.words[0].display()).into()
    }
}

pub fn run(program: &Program) -> Result<ExitCode, Error> {
    Err(program.cannot_run(program.command()?.exec()))
}
