//! Runs the project's kernel files on each tier and at each width.

use crate::{cruller, folder_with, repository};
use std::io::Write;

fn run_all(settings: &[(&str, &str)]) {
    let arguments = ["test", "tests/kernels", "examples", "--seed", "1", "--timeout", "300"];
    cruller(&repository(), &arguments, settings).expect(0, &[" 0 failed, 0 skipped\n"]);
}

fn run_optimised(width: &str) {
    if let Err(reason) = cruller_llvm::Llvm::get() {
        // Written past the harness, which hides what passing tests print.
        let note = format!("skipped the kernels at width {width}: {reason}\n");
        std::io::stderr().write_all(note.as_bytes()).unwrap();
        return;
    }
    run_all(&[("CRULLER_TIER", "opt"), ("CRULLER_WIDTH", width)]);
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

/// Without SSE4.1, Cranelift rounds by calling the host.
#[test]
fn first_tier_for_the_oldest_processor() {
    let file = b"/*!
[config]
kernel_name: k
[test]
name: floor
arg_in:  0 buffer float[1] -2.5
arg_out: 0 buffer float[1] -3
!*/
kernel void k(global float *p) { *p = floor(*p); }";
    let folder = folder_with(&[("floor.cl", file)]);
    let settings =
        [("CRULLER_TIER", "fast"), ("CRULLER_PROCESSOR", "sse2"), ("CRULLER_LOG", "debug")];
    cruller(folder.path(), &["test", "floor.cl"], &settings)
        .expect(0, &["`k` calls the host's `floorf`", " 0 failed"]);
    run_all(&settings[..2]);
}
