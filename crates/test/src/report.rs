//! The results of running files.

use serde::{Deserialize, Serialize};
use std::path::Path;

/// How a test or a file ended. Of several verdicts, the greatest stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The device lacks something that it needs.
    Skip,
    /// It gave the expected results.
    Pass,
    /// Piglit would run it, but warn.
    Warn,
    /// It gave other results or none.
    Fail,
    /// The file could not be read.
    Malformed,
}

/// The result of one `[test]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestReport {
    /// Its name, which need not be unique.
    pub name: String,
    /// How it ended.
    pub verdict: Verdict,
    /// Why, unless it passed.
    pub message: String,
    /// How long it took.
    pub seconds: f64,
}

/// The result of one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileReport {
    /// The file.
    pub path: String,
    /// The file with its program's source, which may be another.
    pub program: String,
    /// The name in its `[config]`.
    pub name: Option<String>,
    /// How it ended, its tests included.
    pub verdict: Verdict,
    /// What happened to the file as a whole, if anything.
    pub message: String,
    /// What its kernels and the implementation printed, if it ran in a process of its own.
    pub output: String,
    /// How long it took.
    pub seconds: f64,
    /// The tests that ran.
    pub tests: Vec<TestReport>,
}

impl FileReport {
    pub(crate) fn new(path: &Path, verdict: Verdict, message: String) -> FileReport {
        FileReport {
            path: path.display().to_string(),
            program: path.display().to_string(),
            name: None,
            verdict,
            message,
            output: String::new(),
            seconds: 0.0,
            tests: Vec::new(),
        }
    }

    /// Its tests, and the file itself as one more if they do not explain its verdict.
    pub(crate) fn cases(&self) -> Vec<TestReport> {
        let mut cases = self.tests.clone();
        if cases.iter().all(|test| test.verdict < self.verdict) {
            cases.push(TestReport {
                name: self.name.as_ref().unwrap_or(&self.path).clone(),
                verdict: self.verdict,
                message: self.message.clone(),
                seconds: self.seconds,
            });
        }
        cases
    }
}
