//! `cruller cache`.

use crate::run::Program;
use crate::{Error, show};
use cruller_cpu::cache::Cache;
use indicatif::HumanBytes;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
enum Action {
    /// Print its place and its size. This is the default
    Info,
    /// Remove every entry
    Clear,
    /// Run a program, and keep optimised code for every kernel that it launches
    Fill(Program),
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

pub fn describe(cache: &Cache) -> String {
    let usage = cache.usage();
    let capacity = HumanBytes(cache.capacity());
    let directory = cache.directory().display();
    let used = HumanBytes(usage.bytes);
    format!("{directory}: {} entries, {used} of {capacity}", usage.entries)
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let mut status = ExitCode::SUCCESS;
    match (Cache::get(), &arguments.action) {
        (None, Some(Action::Fill(_))) => {
            return Err("the kernel cache is off, so it cannot be filled".into());
        }
        (None, _) => show("the kernel cache is off\n"),
        (Some(cache), action) => {
            match action {
                None | Some(Action::Info) => {}
                Some(Action::Clear) => {
                    let directory = cache.directory().display();
                    cache.clear().map_err(|error| format!("cannot clear {directory}: {error}"))?;
                }
                Some(Action::Fill(program)) => {
                    let mut command = program.command()?;
                    command.env(cruller_env::TIER.name, "opt").env(cruller_env::TUNE.name, "eager");
                    status = program.wait_for(&mut command)?;
                }
            }
            show(&(describe(cache) + "\n"));
        }
    }
    Ok(status)
}
