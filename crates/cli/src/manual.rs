//! The manual page and the shell completions, both made from the command's own definition.

use crate::{Cli, Error, show};
use clap::CommandFactory;
use clap_mangen::Man;
use std::process::ExitCode;

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cruller", &mut script);
    show(&String::from_utf8(script)?);
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for each subcommand.
pub fn page() -> Result<ExitCode, Error> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let whole = Man::new(command.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_description_section(&mut page)?;
    let mut page = String::from_utf8(page)?;
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        let mut section = Vec::new();
        let part = Man::new(subcommand.clone());
        part.render_synopsis_section(&mut section)?;
        part.render_description_section(&mut section)?;
        part.render_options_section(&mut section)?;
        page += &format!(".SH \"CRULLER {}\"\n", subcommand.get_name().to_uppercase());
        for line in String::from_utf8(section)?.lines() {
            page += if line.starts_with(".SH") { ".PP" } else { line };
            page.push('\n');
        }
    }
    show(&page);
    Ok(ExitCode::SUCCESS)
}
