//! Has `cruller-opencl` linked as a shared library, with the exports of `libcruller.so`.

use std::path::PathBuf;

const EXPORTS: [&str; 5] = [
    "clGetExtensionFunctionAddress",
    "clGetPlatformInfo",
    "clIcdGetPlatformIDsKHR",
    FOR_GDB[0],
    FOR_GDB[1],
];

/// The command exports these too, so that `gdb` finds them after it is stripped.
const FOR_GDB: [&str; 2] = ["__jit_debug_descriptor", "__jit_debug_register_code"];

fn main() -> std::io::Result<()> {
    let script = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it")).join("exports");
    std::fs::write(&script, format!("{{ global: {}; local: *; }};", EXPORTS.join("; ")))?;
    let script = format!("-Wl,--version-script={}", script.display());
    let roots = EXPORTS.map(|name| format!("-Wl,--undefined={name}"));
    for argument in
        ["-shared".into(), "-Wl,-z,nodelete,-Bsymbolic".into(), script].into_iter().chain(roots)
    {
        println!("cargo::rustc-link-arg-bin=cruller-opencl={argument}");
    }
    for name in FOR_GDB {
        println!("cargo::rustc-link-arg-bin=cruller=-Wl,--export-dynamic-symbol={name}");
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
