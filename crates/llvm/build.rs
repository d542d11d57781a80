//! Records where the Rust toolchain is, since its libLLVM serves when the system has none.

use std::process::Command;

fn main() {
    let rustc = std::env::var("RUSTC").unwrap_or_else(|_| "rustc".into());
    let output = Command::new(rustc).args(["--print", "sysroot"]).output();
    let sysroot = output.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
    println!("cargo::rustc-env=CRULLER_SYSROOT={}", sysroot.unwrap_or_default());
    println!("cargo::rerun-if-changed=build.rs");
}
