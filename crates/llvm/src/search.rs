//! Finds LLVM: the one that came with Cruller, or else the libLLVM files of this machine.

use crate::neighbours;
use std::cmp::Reverse;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The file of the LLVM that the packages carry.
const BUNDLED: &str = "libcruller-llvm.so";

/// The LLVM that `CRULLER_LLVM` asks for.
pub enum Wanted {
    Nothing,
    File(PathBuf),
    /// The best of the [`candidates`] that loads.
    Best,
}

impl Wanted {
    pub fn get() -> &'static Wanted {
        static WANTED: LazyLock<Wanted> = LazyLock::new(|| match cruller_env::LLVM.raw() {
            Some(value) if value == "off" => Wanted::Nothing,
            Some(path) => Wanted::File(path.into()),
            None => bundled().map_or(Wanted::Best, Wanted::File),
        });
        &WANTED
    }
}

/// The first version with opaque pointers by default.
pub const OLDEST: u32 = 15;

/// The last version that the tests have passed with. A later one is used only if it is named.
pub const NEWEST: u32 = 23;

/// For the systems on which the loader's cache is missing or stale.
const SYSTEM_FOLDERS: &[&str] = &["/usr/lib64", "/usr/local/lib", "/usr/lib"];

/// The folders where the packages put libraries, from that of this library or command.
fn own_folders() -> impl Iterator<Item = PathBuf> {
    let file = neighbours::own_file();
    let folder = file.as_deref().and_then(Path::parent).map(Path::to_owned);
    let places = |folder: PathBuf| ["", "../lib", "../lib/cruller"].map(|place| folder.join(place));
    folder.into_iter().flat_map(places)
}

fn bundled() -> Option<PathBuf> {
    own_folders().find_map(|folder| folder.join(BUNDLED).canonicalize().ok())
}

pub fn is_bundled(path: &Path) -> bool {
    path.ends_with(BUNDLED)
}

/// The major version in a name such as `libLLVM-15.so.1` or `libLLVM.so.22.1`.
pub fn version(path: &Path) -> Option<u32> {
    let rest =
        path.file_name()?.to_str()?.strip_prefix("libLLVM").filter(|rest| rest.contains(".so"))?;
    let digits = rest.strip_prefix(".so.").or(rest.strip_prefix('-'))?;
    digits.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn files_in(folders: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    let files = folders.into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    files.filter(|file| file.file_name().as_bytes().starts_with(b"libLLVM")).map(|file| file.path())
}

/// The libraries that `ldconfig` has listed. Its cache ends in their paths, as C strings.
fn files_in_cache(cache: &[u8]) -> impl Iterator<Item = PathBuf> {
    let paths = cache.split(|&byte| byte == 0).filter(|text| text.starts_with(b"/"));
    paths
        .map(|text| Path::new(OsStr::from_bytes(text)))
        .filter(|path| version(path).is_some())
        .map(Path::to_owned)
}

fn newest_first(files: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let tested = |path: &Path| version(path).filter(|major| (OLDEST..=NEWEST).contains(major));
    let found = files.filter_map(|path| Some((Reverse(tested(&path)?), path.canonicalize().ok()?)));
    let mut found: Vec<_> = found.collect();
    found.sort();
    found.dedup();
    found.into_iter().map(|(_, path)| path).collect()
}

/// The system's libraries, newest first, and then that of the toolchain that built Cruller from source.
pub fn candidates() -> impl Iterator<Item = PathBuf> {
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let conda = std::env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
    let toolchain = Path::new(env!("CRULLER_TOOLCHAIN_LIBRARIES"));
    // A wheel's library is in `lib/pythonX.Y/site-packages/cruller/lib` of its environment.
    let environment = own_folders().take(1).filter_map(|folder| {
        let packages = folder.ancestors().find(|folder| folder.ends_with("site-packages"))?;
        Some(packages.join("../.."))
    });
    // `cargo run` puts the toolchain's folder on the path.
    let is_toolchains = |folder: &Path| toolchain.is_absolute() && folder.starts_with(toolchain);
    let folders = std::env::split_paths(&search_path)
        .filter(|folder| folder.is_absolute() && !is_toolchains(folder))
        .chain(conda)
        .chain(own_folders())
        .chain(environment)
        .chain(SYSTEM_FOLDERS.iter().map(PathBuf::from));
    let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
    let system = newest_first(files_in(folders).chain(files_in_cache(&cache)));
    let last = std::iter::once_with(|| newest_first(files_in([toolchain.to_owned()])));
    system.into_iter().chain(last.flatten())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tested_versions_are_found() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path().canonicalize().unwrap();
        let path = |major: u32| folder.join(format!("libLLVM.so.{major}.1"));
        for major in [OLDEST - 1, OLDEST, NEWEST, NEWEST + 1] {
            std::fs::write(path(major), "").unwrap();
        }
        assert_eq!(newest_first(files_in([folder.clone()])), [path(NEWEST), path(OLDEST)]);
    }

    #[test]
    fn the_loaders_cache_names_libraries_in_any_folder() {
        let cache = b"glibc-ld.so.cache1.1\0\x03\0libLLVM.so.19.1\0/usr/lib/llvm/19/lib64/libLLVM.so.19.1\0/lib/libz.so.1\0";
        let found: Vec<_> = files_in_cache(cache).collect();
        assert_eq!(found, [Path::new("/usr/lib/llvm/19/lib64/libLLVM.so.19.1")]);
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
