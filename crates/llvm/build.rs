//! Records where the Rust toolchain's libraries are, since its libLLVM serves when the system has none.
//! Packages run on other machines, so their build sets the variable to nothing.

use std::process::Command;

const VARIABLE: &str = "CRULLER_TOOLCHAIN_LIBRARIES";

fn main() {
    let folder = std::env::var(VARIABLE).unwrap_or_else(|_| {
        let rustc = std::env::var("RUSTC").unwrap_or_else(|_| "rustc".into());
        let output =
            Command::new(rustc).args(["--print", "sysroot"]).output().expect("it built this");
        format!("{}/lib", String::from_utf8_lossy(&output.stdout).trim())
    });
    println!("cargo::rustc-env={VARIABLE}={folder}");
    println!("cargo::rerun-if-env-changed={VARIABLE}");
}
