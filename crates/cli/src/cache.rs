//! `cruller cache`.

use crate::{Error, show};
use cruller_cpu::cache::Cache;
use indicatif::HumanBytes;
use std::process::ExitCode;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Action {
    /// Print its place and its size
    Info,
    /// Remove every entry
    Clear,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, default_value = "info")]
    action: Action,
}

pub fn describe(cache: &Cache) -> String {
    let usage = cache.usage();
    let capacity = HumanBytes(cache.capacity());
    let directory = cache.directory().display();
    let used = HumanBytes(usage.bytes);
    format!("{directory}: {} entries, {used} of {capacity}", usage.entries)
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Some(cache) = Cache::get() else {
        show("the kernel cache is off\n");
        return Ok(ExitCode::SUCCESS);
    };
    if arguments.action == Action::Clear {
        let directory = cache.directory().display();
        cache.clear().map_err(|error| format!("cannot clear {directory}: {error}"))?;
    }
    show(&(describe(cache) + "\n"));
    Ok(ExitCode::SUCCESS)
}
