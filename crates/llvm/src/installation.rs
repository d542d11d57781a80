//! Tells one installation of LLVM from another without loading it.
//!
//! Cached code names the installation that made it, so that what a faulty LLVM made does not
//! outlive an upgrade.

use crate::search::{self, Wanted};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::LazyLock;

/// A hash of the names, sizes and dates of the files among which LLVM is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation(Option<u64>);

impl Installation {
    /// As this process first saw it.
    pub fn current() -> Installation {
        static CURRENT: LazyLock<Installation> = LazyLock::new(|| match Wanted::get() {
            Wanted::Nothing => Installation(None),
            Wanted::File(path) => Installation::of([path.clone()]),
            Wanted::Best => Installation::of(search::candidates()),
        });
        *CURRENT
    }

    fn of(files: impl IntoIterator<Item = PathBuf>) -> Installation {
        let mut hasher = None;
        for path in files {
            // A bare name, which the loader searches for, has no metadata here.
            let stamp = path.metadata().ok().map(|file| (file.len(), file.mtime()));
            (path, stamp).hash(hasher.get_or_insert_with(DefaultHasher::new));
        }
        Installation(hasher.map(|hasher| hasher.finish()))
    }

    /// Whether code that it made may still run: it has not changed, or there is no LLVM to make other.
    pub fn is_in_force(self) -> bool {
        [self, Installation(None)].contains(&Installation::current())
    }
}
