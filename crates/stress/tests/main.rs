//! A quick run of random kernels and of random API calls, and checks that the tester can fail.

use cruller_stress::{Case, Promises, Size, generate, shrink};
use std::path::Path;
use std::process::{Command, Output};

/// Words such as `NAME=VALUE` among the options are settings.
fn stress(options: &str, out: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cruller-stress"));
    command.envs(options.split(' ').filter_map(|word| word.split_once('=')));
    command
        .args(options.split(' ').filter(|word| !word.contains('=')))
        .args(["--jobs", "1", "--shrink", "0", "--out"])
        .arg(out);
    command.output().unwrap()
}

fn assert_agrees(options: &str) {
    let output = stress(options, &Path::new(env!("CARGO_TARGET_TMPDIR")).join("stress"));
    let [report, errors] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "cruller-stress {options}\n{report}{errors}");
}

#[test]
fn the_first_tier_agrees_with_the_evaluator() {
    assert_agrees("--first-tier --size large --count 100");
    assert_agrees("--first-tier --size tiny --count 500");
}

#[test]
fn every_width_agrees_with_the_evaluator() {
    if cruller_skip::loaded("LLVM", cruller_llvm::Llvm::get()).is_none() {
        return;
    }
    // The choice of a width repeats after 42 seeds.
    assert_agrees("--one-width --size large --count 42");
    assert_agrees("--one-width --size small --count 144");
    assert_agrees("--one-width --size tiny --count 360");
}

#[test]
fn every_width_agrees_without_llvm() {
    assert_agrees("CRULLER_LLVM=off --one-width --size small --count 144");
    assert_agrees("CRULLER_LLVM=off --one-width --size tiny --count 360");
}

#[test]
fn api_calls_agree_with_the_model() {
    assert_agrees("--api --count 500");
}

#[test]
fn a_run_goes_on_after_its_worker_is_ended() {
    // Compiling the largest of these kernels takes far over a millisecond.
    let out = tempfile::tempdir().unwrap();
    let output = stress("--first-tier --count 30 --patience 1", out.path());
    let report = String::from_utf8(output.stdout).unwrap();
    let hangs = report.matches("it hangs").count();
    assert!(
        hangs > 1 && report.contains(&format!("30 cases from seed 0, {hangs} failed")),
        "{report}"
    );
    assert_eq!(std::fs::read_dir(out.path()).unwrap().count(), hangs);
    assert!(!output.status.success());
}

#[test]
fn portable_kernels_are_valid_and_fit_in_test_files() {
    for seed in 0..500 {
        let case = generate(seed, Size::Tiny, Promises::PORTABLE);
        assert!(case.results().is_some() && case.test_file().is_some(), "{}", case.description());
    }
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let has_ticket = |case: &Case| case.source().contains("n * n") && case.results().is_some();
    let case = (0..)
        .map(|seed| generate(seed, Size::Large, Promises::PORTABLE))
        .find(|case| has_ticket(case) && case.source().lines().count() > 50)
        .unwrap();
    let source = shrink(case, has_ticket).source();
    assert!(source.contains("atomic_inc") && source.lines().count() < 16, "{source}");
}
