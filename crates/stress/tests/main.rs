//! A quick run of random kernels, and a check that the tester can fail.

use cruller_stress::{MAPPINGS, Runner, Size, generate, shrink};
use std::io::Write;

fn assert_agrees(runner: &Runner, seed: u64, size: Size) {
    let case = generate(seed, size);
    let expected = case.results().unwrap_or_else(|| panic!("seed {seed} gives an invalid kernel"));
    if let Some(mismatch) = runner.check(&case, &expected) {
        panic!("seed {seed} fails with {}: {mismatch}\n{}", runner.name, case.source());
    }
}

#[test]
fn the_first_tier_agrees_with_the_evaluator() {
    let runner = Runner::first_tier();
    (0..150).for_each(|seed| assert_agrees(&runner, seed, Size::Large));
}

#[test]
fn every_width_agrees_with_the_evaluator() {
    for (index, mapping) in (0..).zip(MAPPINGS) {
        match Runner::optimising(mapping) {
            Ok(runner) => {
                (0..5).for_each(|seed| assert_agrees(&runner, 5 * index + seed, Size::Large));
                (0..15).for_each(|seed| assert_agrees(&runner, 15 * index + seed, Size::Small));
            }
            Err(cause) => return skip(&cause),
        }
    }
}

fn skip(cause: &str) {
    // Written past the harness, which hides what passing tests print.
    let text = format!("skipped a test that needs LLVM: {cause}\n");
    std::io::stderr().write_all(text.as_bytes()).unwrap();
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let has_ticket = |case: &cruller_stress::Case| {
        case.results().is_some() && case.source().contains("atomic_inc")
    };
    let case = (0..)
        .map(|seed| generate(seed, Size::Large))
        .find(|case| has_ticket(case) && case.source().lines().count() > 50)
        .unwrap();
    let source = shrink(case, has_ticket).source();
    assert!(source.contains("atomic_inc") && source.lines().count() < 16, "{source}");
}
