//! Runs kernel test files on any OpenCL implementation.
//!
//! A file holds a kernel, its arguments and the results to expect, in Piglit's format with a few
//! additions. This crate speaks only the OpenCL API. To run a folder under `cargo test`:
//!
//! ```no_run
//! let platform = cruller_test::Platform::installed("Cruller").unwrap();
//! cruller_test::assert_folder(platform, "tests/kernels");
//! ```

#![warn(missing_docs)]

mod compare;
mod data;
mod dialect;
mod element;
mod format;
mod launch;
pub mod opencl;
pub mod pool;
mod render;
mod report;
mod requirements;
mod runner;

use std::path::Path;

pub use dialect::Dialect;
pub use format::{Malformed, find_files};
pub use opencl::Platform;
pub use render::{Format, Printer, plain};
pub use report::{FileReport, TestReport, Verdict};
pub use runner::{Runner, Settings, list};

/// Runs every test file under `folder` in this process: on Cruller's CPU, or on another
/// platform's first device.
///
/// # Panics
/// With a report, if a file fails or is malformed, or if no test ran.
pub fn assert_folder(platform: Platform, folder: impl AsRef<Path>) {
    let folder = folder.as_ref();
    let files = find_files(folder).unwrap_or_else(|error| panic!("{error}"));
    let session = platform.device(None).and_then(opencl::Session::new);
    let runner =
        Runner::new(session.unwrap_or_else(|error| panic!("{error}")), Settings::default());
    let reports: Vec<_> = files.iter().filter_map(|file| runner.run(file)).collect();
    let mut printer = Printer::new(Format::Human, false);
    let mut text: String = reports.iter().map(|report| printer.file(report)).collect();
    text += &printer.finish();
    let overall = reports.iter().map(|report| report.verdict).max();
    assert!(overall == Some(Verdict::Pass), "in {}:\n{text}", folder.display());
    print!("{text}");
}
