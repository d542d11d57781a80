//! `cruller explain`: how each line of a kernel is vectorised.

use crate::Error;
use crate::source::Source;
use cruller_cpu::compile::{self, Report};
use cruller_ir::{Loc, Module};
use std::process::ExitCode;

pub fn explain(source: &Source) -> Result<ExitCode, Error> {
    let Some(module) = source.build(&cruller_runtime::features::of_cpu())? else {
        return Ok(ExitCode::FAILURE);
    };
    let target = source.target();
    source.show_each(&module, |kernel, facts| {
        let report = source.optimiser(&target, &module, kernel, facts).explain()?;
        Ok::<_, compile::Error>(format!(
            "kernel `{}`: {}\n{}\n",
            kernel.name,
            summary(&report),
            notes(&module, &report)
        ))
    })
}

fn summary(report: &Report) -> String {
    let mut text = match (report.obstacle, report.dimension) {
        (Some(reason), _) => return format!("width 1, because {reason}"),
        (None, Some(axis)) => format!("width {} along dimension {axis}", report.width),
        (None, None) => format!("width {} along the linear local id", report.width),
    };
    if report.rows > 1 {
        text += &format!(", up to {} rows at once", report.rows);
    }
    if report.merges_groups {
        text += ", with neighbouring groups run as one";
    }
    text
}

/// Each line of source that has notes, with the notes under their columns.
fn notes(module: &Module, report: &Report) -> String {
    let notes: Vec<_> = report.notes.iter().collect();
    let mut text = String::new();
    for notes in notes.chunk_by(|a, b| a.0.file == b.0.file) {
        let name = &module.files[usize::from(notes[0].0.file)].name;
        let source = std::fs::read(name).unwrap_or_default();
        let source = String::from_utf8_lossy(&source);
        for notes in notes.chunk_by(|a, b| a.0.line == b.0.line) {
            let Loc { line: number, .. } = notes[0].0;
            let line = source.lines().nth(number as usize - 1).unwrap_or_default();
            text += &format!("  {name}:{number}\n    | {line}\n");
            for (loc, note) in notes {
                let before = line.char_indices().take_while(|&(at, _)| at + 1 < loc.column.into());
                let margin: String = before.map(|(_, c)| if c == '\t' { c } else { ' ' }).collect();
                let cost = if note.is_costly() { "slow: " } else { "" };
                text += &format!("    | {margin}^ {cost}{note}\n");
            }
        }
    }
    text
}
