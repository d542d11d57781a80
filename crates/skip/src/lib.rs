//! How a test says that it cannot run on this machine. No skip is silent.

#![forbid(unsafe_code)]

use std::fmt::Display;
use std::io::Write;

/// Where this is set, as it is in CI, all the software that tests need must be there.
const NO_SKIPS: &str = "CRULLER_TEST_NO_SKIPS";

/// Says that a test is skipped for lack of a program or a library, or fails it under `NO_SKIPS`.
#[track_caller]
pub fn missing_software(what: impl Display) {
    let is_forbidden = std::env::var_os(NO_SKIPS).is_some_and(|value| !value.is_empty());
    assert!(!is_forbidden, "{NO_SKIPS} is set, and this test needs {what}");
    unfit_machine(what);
}

/// Says that a test is skipped for lack of something that cannot be installed, such as a GPU.
pub fn unfit_machine(what: impl Display) {
    // The test harness would hide what `eprintln!` writes.
    let _ = std::io::stderr().write_all(format!("skipped a test that needs {what}\n").as_bytes());
}

/// What loading `software` gave. If that failed, it counts as [`missing_software`].
#[track_caller]
pub fn loaded<T>(software: &str, outcome: Result<T, impl Display>) -> Option<T> {
    outcome.map_err(|cause| missing_software(format_args!("{software}: {cause}"))).ok()
}
