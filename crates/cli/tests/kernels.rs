//! Runs the project's kernel files on each tier and at each width.

use crate::{cruller, repository};

fn run_all(settings: &[(&str, &str)]) {
    let arguments = ["test", "tests/kernels", "examples", "--seed", "1", "--timeout", "300"];
    cruller(&repository(), &arguments, settings).expect(0, &[" 0 failed, 0 skipped\n"]);
}

fn run_optimised(settings: &[(&str, &str)]) {
    if cruller_skip::loaded("LLVM", cruller_llvm::Llvm::get()).is_some() {
        run_all(&[&[("CRULLER_TIER", "opt")], settings].concat());
    }
}

#[test]
fn first_tier() {
    run_all(&[("CRULLER_TIER", "fast")]);
}

#[test]
fn chosen_width() {
    run_optimised(&[]);
}

#[test]
fn width_1() {
    run_optimised(&[("CRULLER_WIDTH", "1")]);
}

#[test]
fn width_4() {
    run_optimised(&[("CRULLER_WIDTH", "4")]);
}

#[test]
fn width_8() {
    run_optimised(&[("CRULLER_WIDTH", "8")]);
}

#[test]
fn width_16() {
    run_optimised(&[("CRULLER_WIDTH", "16")]);
}

#[test]
fn first_tier_for_the_oldest_processor() {
    run_all(&[("CRULLER_TIER", "fast"), ("CRULLER_PROCESSOR", "sse2")]);
}

#[test]
fn lesser_processors() {
    for processor in ["sse2", "avx2-amd", "avx2-intel", "avx512-intel"] {
        run_optimised(&[("CRULLER_PROCESSOR", processor)]);
    }
}

#[test]
fn without_llvm() {
    let without = [("CRULLER_TIER", "opt"), ("CRULLER_LLVM", "off")];
    for setting in [
        ("CRULLER_WIDTH", ""),
        ("CRULLER_WIDTH", "1"),
        ("CRULLER_WIDTH", "16"),
        ("CRULLER_PROCESSOR", "sse2"),
        ("CRULLER_PROCESSOR", "sse4"),
    ] {
        run_all(&[without[0], without[1], setting]);
    }
}
