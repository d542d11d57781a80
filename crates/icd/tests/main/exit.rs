//! Leaving or forking the process while the background compiler is at work.

use crate::session::*;
use std::process::{Command, Stdio};
use std::time::Duration;

const DELAY_VARIABLE: &str = "TEST_EXIT_AFTER_MS";

/// Runs the test with this name in a new process, which finds `delay` in its environment.
fn run_alone(name: &str, delay: u64) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.arg(name).env(DELAY_VARIABLE, delay.to_string()).env("CRULLER_CACHE", "off");
    let status = child.stdout(Stdio::null()).status().unwrap();
    assert!(status.success(), "after {delay} ms: {status}");
}

/// It runs itself in new processes. Their main thread never calls OpenCL, and exits at any stage of
/// LLVM's loading and first use.
#[test]
fn exiting_during_a_compilation_is_clean() {
    if let Ok(delay) = std::env::var(DELAY_VARIABLE) {
        let session = Session::new();
        let source = "kernel void k(global float *p) {
            for (ulong n = 0; n < ULONG_MAX; n++) p[get_global_id(0)] = tan(p[n % 64]) + pow(p[0], n);
        }";
        session.launch(session.kernel(source, "", session.buffer(&[0; 256])), 1, 1, &[]).unwrap();
        return std::thread::sleep(Duration::from_millis(delay.parse().unwrap()));
    }
    (0..400).step_by(25).for_each(|delay| run_alone("exiting_during", delay));
}

/// Runs a kernel for just long enough to have it optimised.
fn run_hot_kernel() {
    let session = Session::new();
    let source = "kernel void k(volatile global uchar *p) {
        for (int n = 0; n < 1 << 19; n++) *p += 1;
    }";
    let buffer = session.buffer(&[7]);
    let kernel = session.kernel(source, "", buffer);
    for _ in 0..16 {
        session.launch(kernel, 1, 1, &[]).unwrap();
    }
    assert_eq!(session.read(buffer), [7]);
}

#[test]
fn a_child_forked_during_a_compilation_works_and_exits() {
    let Ok(delay) = std::env::var(DELAY_VARIABLE) else {
        return [0, 10].into_iter().for_each(|delay| run_alone("a_child_forked", delay));
    };
    run_hot_kernel();
    std::thread::sleep(Duration::from_millis(delay.parse().unwrap()));
    let child = unsafe { libc::fork() };
    if child == 0 {
        unsafe { libc::alarm(120) };
        std::process::exit(std::panic::catch_unwind(run_hot_kernel).map_or(1, |()| 0));
    }
    let mut status = -1;
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
}
