//! Finds the libLLVM files of this machine.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The LLVM that `CRULLER_LLVM` asks for.
pub enum Wanted {
    Nothing,
    File(PathBuf),
    /// The first of the [`candidates`] that loads.
    Best,
}

impl Wanted {
    pub fn get() -> &'static Wanted {
        static WANTED: LazyLock<Wanted> = LazyLock::new(|| match cruller_env::LLVM.raw() {
            Some(value) if value == "off" => Wanted::Nothing,
            Some(path) => Wanted::File(path.into()),
            None => Wanted::Best,
        });
        &WANTED
    }
}

/// The first version with opaque pointers by default.
pub const OLDEST: u32 = 15;

/// The last version that the tests have passed with. A later one is used only if it is named.
pub const NEWEST: u32 = 23;

const SYSTEM_FOLDERS: &[&str] =
    &["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/local/lib", "/usr/lib"];

/// The major version in a name such as `libLLVM-15.so.1` or `libLLVM.so.22.1`.
pub fn version(path: &Path) -> Option<u32> {
    let rest =
        path.file_name()?.to_str()?.strip_prefix("libLLVM").filter(|rest| rest.contains(".so"))?;
    let digits = rest.strip_prefix(".so.").or(rest.strip_prefix('-'))?;
    digits.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn newest_first(folders: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let files = folders.filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let named = files
        .filter(|file| file.file_name().as_encoded_bytes().starts_with(b"libLLVM"))
        .map(|file| file.path());
    let tested = |path: &Path| version(path).filter(|major| (OLDEST..=NEWEST).contains(major));
    let mut found: Vec<_> =
        named.filter_map(|path| Some((Reverse(tested(&path)?), path))).collect();
    found.sort();
    found.into_iter().map(|(_, path)| path).collect()
}

/// The system's libraries, newest first, and then that of the toolchain that built Cruller.
pub fn candidates() -> impl Iterator<Item = PathBuf> {
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let conda = std::env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
    let sysroot = Path::new(env!("CRULLER_SYSROOT"));
    // `cargo run` puts the toolchain's folder on the path.
    let system = std::env::split_paths(&search_path)
        .filter(|folder| folder.is_absolute() && !folder.starts_with(sysroot.join("lib")))
        .chain(conda)
        .chain(SYSTEM_FOLDERS.iter().map(PathBuf::from));
    let toolchain = std::iter::once_with(|| newest_first([sysroot.join("lib")].into_iter()));
    newest_first(system).into_iter().chain(toolchain.flatten())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tested_versions_are_found() {
        let folder = tempfile::tempdir().unwrap();
        let path = |major: u32| folder.path().join(format!("libLLVM.so.{major}.1"));
        for major in [OLDEST - 1, OLDEST, NEWEST, NEWEST + 1] {
            std::fs::write(path(major), "").unwrap();
        }
        assert_eq!(newest_first([folder.path().into()].into_iter()), [path(NEWEST), path(OLDEST)]);
    }

    #[test]
    fn versions_are_read_from_the_names_that_distributions_use() {
        for (name, expected) in [
            ("libLLVM-15.so.1", Some(15)),
            ("libLLVM.so.22.1", Some(22)),
            ("libLLVM.so.22.1-rust-1.95.0-stable", Some(22)),
            ("libLLVM.so", None),
            ("libLLVMSPIRVLib.so.15", None),
            ("libLLVM-15.a", None),
        ] {
            assert_eq!(version(Path::new(name)), expected, "{name}");
        }
    }
}
