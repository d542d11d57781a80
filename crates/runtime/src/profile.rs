//! Records how long things take, for `cruller profile`.
//!
//! Each span is appended to a file in one write, so that it survives however the process ends,
//! and so that several processes can share the file.

use cruller_env::{PROFILE, tell_user};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = PROFILE.raw()?;
    let file = File::options().create(true).append(true).open(path);
    file.inspect_err(|error| tell_user(format_args!("ignoring {}: {error}", PROFILE.name))).ok()
});

/// What a span measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Activity {
    /// A launch, from its first group to its last.
    Kernel,
    Transfer,
    /// The front end or the linker.
    Build,
    /// A code generator.
    Compile,
    /// No span, but the samples that found a kernel at one line.
    Line,
}

/// One entry of the file, which is a COBS frame of postcard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub activity: Activity,
    pub name: String,
    /// The tier, the line, or nothing.
    pub detail: String,
    /// The bytes that a transfer moved, or the number of samples.
    pub amount: u64,
    pub process: u32,
    /// Since the Unix epoch.
    pub start: Duration,
    pub duration: Duration,
}

/// The whole records in a file's content.
pub fn read(content: &mut [u8]) -> Vec<Record> {
    let frames = content.split_inclusive_mut(|&byte| byte == 0);
    frames.filter_map(|frame| postcard::from_bytes_cobs(frame).ok()).collect()
}

pub fn is_on() -> bool {
    FILE.is_some()
}

/// Something under way. It is recorded when dropped.
pub struct Span {
    pub record: Record,
    begun: Instant,
}

impl Record {
    /// Something that starts now.
    pub fn new(activity: Activity, name: &str, detail: &str) -> Record {
        Record {
            activity,
            name: name.to_owned(),
            detail: detail.to_owned(),
            amount: 0,
            process: std::process::id(),
            start: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            duration: Duration::ZERO,
        }
    }

    pub fn write(&self) {
        if let (Some(mut file), Ok(frame)) = (FILE.as_ref(), postcard::to_stdvec_cobs(self)) {
            // A full disk must not disturb the program.
            let _ = file.write_all(&frame);
        }
    }
}

impl Span {
    /// Starts a span if profiling is on.
    pub fn begin(activity: Activity, name: &str, detail: &str) -> Option<Span> {
        is_on().then(|| Span { record: Record::new(activity, name, detail), begun: Instant::now() })
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.record.duration = self.begun.elapsed();
        self.record.write();
    }
}
