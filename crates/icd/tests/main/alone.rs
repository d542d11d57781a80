//! Runs a test in a process of its own, where it may fork, set limits and be listened to.

use std::process::Command;

const CASE_VARIABLE: &str = "TEST_ALONE_CASE";

/// A process that takes longer than this has hung.
pub const PATIENCE_SECONDS: u32 = 300;

/// What a process wrote.
pub struct Written {
    pub output: String,
    pub errors: String,
}

/// The case that this process was started for, if [`run`] started it.
pub fn case() -> Option<u64> {
    let case = std::env::var(CASE_VARIABLE).ok()?;
    unsafe { libc::alarm(PATIENCE_SECONDS) };
    Some(case.parse().unwrap())
}

/// Runs the calling test again in a new process, which must succeed. It has no cache, unless
/// `settings` name one.
pub fn run(case: u64, settings: &[(&str, &str)]) -> Written {
    let ended = Command::new(std::env::current_exe().unwrap())
        .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
        .env(CASE_VARIABLE, case.to_string())
        .env("CRULLER_CACHE", "off")
        .envs(settings.iter().copied())
        .output()
        .unwrap();
    let [output, errors] =
        [ended.stdout, ended.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
    assert!(ended.status.success(), "case {case} with {settings:?}: {}\n{errors}", ended.status);
    assert!(output.contains("running 1 test"), "the test was not found");
    Written { output, errors }
}

/// Whether the optimising tier can run. If not, it says that a test is skipped.
pub fn has_llvm() -> bool {
    cruller_skip::loaded("LLVM", cruller_llvm::Llvm::get()).is_some()
}

/// The values of `CRULLER_TIER` that force a tier and can be tried here.
pub fn tiers() -> impl Iterator<Item = &'static str> {
    ["fast"].into_iter().chain(has_llvm().then_some("opt"))
}
