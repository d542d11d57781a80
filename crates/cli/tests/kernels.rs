//! Runs the project's kernel files on each tier and at each width.

use crate::{cruller, repository};

fn run_all(settings: &[(&str, &str)]) {
    let arguments = ["test", "tests/kernels", "examples", "--seed", "1", "--timeout", "300"];
    cruller(&repository(), &arguments, settings).expect(0, &[" 0 failed, 0 skipped\n"]);
}

fn run_optimised(width: &str) {
    if cruller_skip::loaded("LLVM", cruller_llvm::Llvm::get()).is_some() {
        run_all(&[("CRULLER_TIER", "opt"), ("CRULLER_WIDTH", width)]);
    }
}

#[test]
fn first_tier() {
    run_all(&[("CRULLER_TIER", "fast")]);
}

#[test]
fn chosen_width() {
    run_optimised("");
}

#[test]
fn width_1() {
    run_optimised("1");
}

#[test]
fn width_4() {
    run_optimised("4");
}

#[test]
fn width_8() {
    run_optimised("8");
}

#[test]
fn width_16() {
    run_optimised("16");
}

#[test]
fn first_tier_for_the_oldest_processor() {
    run_all(&[("CRULLER_TIER", "fast"), ("CRULLER_PROCESSOR", "sse2")]);
}
