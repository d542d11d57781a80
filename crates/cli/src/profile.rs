//! `cruller profile`.

use crate::{Error, run};
use cruller_runtime::profile::{self, Activity, Record};
use indicatif::HumanBytes;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    program: run::Program,
}

fn label(activity: Activity) -> &'static str {
    match activity {
        Activity::Kernel => "kernel",
        Activity::Transfer => "transfer",
        Activity::Build => "build",
        Activity::Compile => "compile",
        Activity::Line => "line",
    }
}

fn table(records: &[Record]) -> String {
    let mut totals = BTreeMap::<_, (Duration, u32, u64)>::new();
    for record in records {
        let total = totals.entry((record.activity, &record.name, &record.detail)).or_default();
        *total = (total.0 + record.duration, total.1 + 1, total.2 + record.amount);
    }
    let mut rows: Vec<_> = totals.into_iter().collect();
    rows.sort_by_key(|&(key, total)| (key.0, Reverse(total.0)));
    let mut text = format!("{:10}{:>10}{:>9}{:>10}  name\n", "", "total", "count", "mean");
    for ((activity, name, detail), (time, count, bytes)) in rows {
        let note = match (bytes, detail.as_str()) {
            (0, "") => String::new(),
            (0, _) => format!(" ({detail})"),
            _ => format!(" ({})", HumanBytes(bytes)),
        };
        let label = label(activity);
        let mean = time / count;
        text += &format!("{label:10}{time:>10.1?}{count:>9}{mean:>10.1?}  {name}{note}\n");
    }
    text
}

/// The lines of each kernel that the most samples found it at.
fn hottest_lines(samples: &[Record]) -> String {
    const MOST_LINES: usize = 5;
    let mut kernels = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for record in samples {
        *kernels.entry(&record.name).or_default().entry(&record.detail).or_default() +=
            record.amount;
    }
    let total = |lines: &BTreeMap<_, u64>| lines.values().sum::<u64>();
    let mut kernels: Vec<_> =
        kernels.iter().map(|(name, lines)| (total(lines), name, lines)).collect();
    kernels.sort_by_key(|kernel| Reverse(kernel.0));
    let mut text = String::new();
    for (total, name, lines) in kernels {
        text += &format!("\nhottest lines of {name}, in {total} samples\n");
        let mut lines: Vec<_> = lines.iter().collect();
        lines.sort_by_key(|line| Reverse(line.1));
        for (line, &count) in lines.into_iter().take(MOST_LINES) {
            text += &format!(
                "{:9.1}%  {:.140}\n",
                100.0 * count as f64 / total as f64,
                line.trim_end()
            );
        }
    }
    text
}

/// The Trace Event format. Spans that overlap go on tracks of their own.
fn trace(records: &[Record]) -> String {
    let origin = records.first().map(|record| record.start).unwrap_or_default();
    let microseconds = |time: Duration| time.as_secs_f64() * 1e6;
    let mut tracks: Vec<(u32, Activity, Duration)> = Vec::new();
    let mut events = Vec::new();
    for record in records {
        let process = record.process;
        let activity = record.activity;
        let is_free = |track: &(_, _, _)| {
            (track.0, track.1) == (process, activity) && track.2 <= record.start
        };
        let track = tracks.iter().position(is_free).unwrap_or_else(|| {
            let id = tracks.len();
            let args = json!({ "name": label(activity) });
            events.push(json!({ "ph": "M", "name": "thread_name", "pid": process, "tid": id + 1, "args": args }));
            tracks.push((process, activity, Duration::ZERO));
            id
        });
        tracks[track].2 = record.start + record.duration;
        events.push(json!({
            "ph": "X", "cat": label(activity), "name": record.name, "pid": process, "tid": track + 1,
            "ts": microseconds(record.start - origin), "dur": microseconds(record.duration),
            "args": { "tier": record.detail, "bytes": record.amount },
        }));
    }
    json!({ "traceEvents": events }).to_string()
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let write_trace = |text: &str| match &arguments.trace {
        Some(path) => {
            std::fs::write(path, text).map_err(|error| format!("{}: {error}", path.display()))
        }
        None => Ok(()),
    };
    // A bad path should not come to light only after a long run.
    write_trace("")?;
    let program = &arguments.program;
    let (status, mut log) = program.run_with_log(program.command()?, cruller_env::PROFILE.name)?;
    let mut records = profile::read(&mut log);
    for record in &mut records {
        record.name = cruller_check::demangled(&record.name).into_owned();
    }
    let samples: Vec<_> =
        records.extract_if(.., |record| record.activity == Activity::Line).collect();
    records.sort_by_key(|record| record.start);
    // Standard output belongs to the program.
    if records.is_empty() {
        eprintln!("cruller profile: the program did nothing on Cruller");
    } else {
        eprint!("\n{}{}", table(&records), hottest_lines(&samples));
    }
    write_trace(&trace(&records))?;
    Ok(status)
}
