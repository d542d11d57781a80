//! Names this build after all that decides what a program compiles to: the compilers' sources and
//! build scripts, and the versions of the crates that they use, Cranelift among them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

const COMPILER_CRATES: &str = "builtins check clc cpu cranelift cuda debug front gpu ir legalise llvm opt runtime spirv spmd target";

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    let parts = COMPILER_CRATES.split(' ').flat_map(|name| {
        ["src", "cl", "build.rs", "Cargo.toml"].map(|part| Path::new("..").join(name).join(part))
    });
    let workspace = ["Cargo.toml", "Cargo.lock"].map(|name| Path::new("../..").join(name));
    for path in parts.chain(workspace).filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", path.display());
        hash_tree(&path, &mut hasher)?;
    }
    println!("cargo::rustc-env=CRULLER_BUILD={:016x}", hasher.finish());
    // Our threads and exit handlers outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // Another compiler in the process may have the same symbols for GDB, and a list of its own.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        (path, fs::read(path)?).hash(hasher);
        return Ok(());
    }
    let mut entries =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}
