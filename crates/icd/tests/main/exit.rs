//! Leaving the process while the background compiler is at work.

use crate::session::*;
use std::process::{Command, Stdio};
use std::time::Duration;

const DELAY_VARIABLE: &str = "TEST_EXIT_AFTER_MS";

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
    for delay in (0..400).step_by(25) {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .arg("exiting_during")
            .env(DELAY_VARIABLE, delay.to_string())
            .env("CRULLER_CACHE", "off");
        let status = child.stdout(Stdio::null()).status().unwrap();
        assert!(status.success(), "after {delay} ms: {status}");
    }
}
