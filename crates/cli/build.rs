//! Has `cruller-opencl` linked as a shared library, with the exports of `libcruller.so`.

use std::path::PathBuf;

const EXPORTS: [&str; 3] =
    ["clGetExtensionFunctionAddress", "clGetPlatformInfo", "clIcdGetPlatformIDsKHR"];

fn main() -> std::io::Result<()> {
    let script = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it")).join("exports");
    std::fs::write(&script, format!("{{ global: {}; local: *; }};", EXPORTS.join("; ")))?;
    let script = format!("-Wl,--version-script={}", script.display());
    let roots = EXPORTS.map(|name| format!("-Wl,--undefined={name}"));
    for argument in ["-shared".into(), "-Wl,-z,nodelete".into(), script].into_iter().chain(roots) {
        println!("cargo::rustc-link-arg-bin=cruller-opencl={argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
