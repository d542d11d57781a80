//! The kernel cache on disk. It is disposable: whatever goes wrong with it costs only time.
//!
//! An entry is one file, named after its key, that holds a checksum and a kernel's variants. It
//! appears by renaming, so readers never see half of one. Entries hold machine code, so only
//! files that nobody but this user can have written are believed, in a directory of that kind.
//!
//! Finding the oldest entries means listing them all, so that is not done for each store. A trim
//! leaves an eighth of the capacity free, and a tally that all processes share says when that much
//! has been stored since. The tally is the length of a file, because appending needs no lock.

use crate::specialise::MAX_VARIANTS;
use cruller_ir::Facts;
use rustix::process::{getegid, geteuid};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

pub const DEFAULT_CAPACITY: u64 = 256 << 20;
const ENTRY_SUFFIX: &str = ".kernel";
const DRAFT_SUFFIX: &str = ".kernel-draft";
const TALLY_NAME: &str = "kernel-tally";

/// The bytes of entries that one byte of the tally stands for.
const TALLY_UNIT: u64 = 1024;

/// Bits of a file's mode.
const WORLD_WRITES: u32 = 0o002;
const OTHERS_WRITE: u32 = 0o022;

/// A hit renews an entry only if it is older than this, which keeps most hits free of writes.
const RENEWAL_AGE: Duration = Duration::from_hours(1);

/// Names an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(blake3::Hash);

impl Key {
    /// `parts` must be everything that the content depends on.
    pub fn new(parts: &[&[u8]]) -> Key {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        Key(hasher.finalize())
    }

    /// The key as an identifier for the API.
    pub fn uuid(&self) -> [u8; 16] {
        std::array::from_fn(|index| self.0.as_bytes()[index])
    }

    /// It depends on the key, so that an entry under another's name counts as damaged.
    fn checksum(&self, content: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), content)
    }
}

/// How full a cache is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

/// A directory of entries that any number of processes share.
#[derive(Clone, Debug)]
pub struct Cache {
    directory: PathBuf,
    capacity: u64,
}

fn chosen_directory() -> Option<PathBuf> {
    let absolute =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    match cruller_env::CACHE.raw() {
        Some(text) if text == "off" => None,
        // The application may change its directory later.
        Some(text) => std::path::absolute(text).ok(),
        None => {
            let base =
                absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
            Some(base?.join("cruller"))
        }
    }
}

impl Cache {
    /// The cache that the environment chooses, unless it turns it off.
    pub fn get() -> Option<&'static Cache> {
        static CACHE: LazyLock<Option<Cache>> =
            LazyLock::new(|| Some(Cache::new(chosen_directory()?, DEFAULT_CAPACITY)));
        CACHE.as_ref()
    }

    pub fn new(directory: PathBuf, capacity: u64) -> Cache {
        Cache { directory, capacity }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The size, in bytes, that removing the least recently used entries keeps the cache within.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// A kernel's variants, oldest first, each with the facts that it assumes.
    pub fn load<T: DeserializeOwned>(&self, key: Key) -> Vec<(Facts, T)> {
        let variants =
            self.read(key).and_then(|bytes| postcard::from_bytes(&bytes).map_err(io::Error::other));
        variants
            .inspect_err(|error| tracing::debug!("cache miss for {}: {error}", key.0))
            .unwrap_or_default()
    }

    /// Adds a variant. Of two processes that do so at once, one may lose its addition.
    pub fn store<T: Serialize + DeserializeOwned>(&self, key: Key, facts: &Facts, code: &T) {
        let known = self.load::<T>(key);
        let mut variants: Vec<_> = known.iter().map(|(facts, code)| (facts, code)).collect();
        variants.retain(|(other, _)| *other != facts);
        variants.push((facts, code));
        let content = postcard::to_stdvec(&variants[variants.len().saturating_sub(MAX_VARIANTS)..]);
        let written =
            content.map_err(io::Error::other).and_then(|content| self.write(key, &content));
        if let Err(error) = written.and_then(|bytes| self.account_for(bytes)) {
            tracing::warn!("cannot write to the cache in {}: {error}", self.directory.display());
        }
    }

    pub fn usage(&self) -> Usage {
        let files = self.files().unwrap_or_default();
        Usage { entries: files.len(), bytes: files.iter().map(|(_, file)| file.len()).sum() }
    }

    /// Removes all entries and their tally, and no other file.
    pub fn clear(&self) -> io::Result<()> {
        self.files()?.iter().try_for_each(|(path, _)| remove(path))?;
        remove(&self.directory.join(TALLY_NAME))
    }

    /// Fails unless the directory exists, and only this user can write to it.
    pub fn check_private(&self) -> io::Result<()> {
        let metadata = self.directory.metadata()?;
        // Where each user has a group of their own, new directories let that group write.
        let is_own_group = metadata.gid() == getegid().as_raw();
        check_private(&metadata, if is_own_group { WORLD_WRITES } else { OTHERS_WRITE })
    }

    fn path(&self, key: Key) -> PathBuf {
        self.directory.join(format!("{}{ENTRY_SUFFIX}", key.0))
    }

    fn read(&self, key: Key) -> io::Result<Vec<u8>> {
        self.check_private()?;
        let mut file = File::open(self.path(key))?;
        let metadata = file.metadata()?;
        check_private(&metadata, OTHERS_WRITE)?;
        let mut checksum = [0; blake3::OUT_LEN];
        let mut content = Vec::new();
        file.read_exact(&mut checksum)?;
        (&file).take(self.capacity).read_to_end(&mut content)?;
        if key.checksum(&content) != checksum {
            return Err(io::Error::other("the entry is damaged"));
        }
        if metadata.modified()?.elapsed().is_ok_and(|age| age > RENEWAL_AGE) {
            // A read-only cache still serves.
            let _ = file.set_modified(SystemTime::now());
        }
        Ok(content)
    }

    /// Returns the size of the entry.
    fn write(&self, key: Key, content: &[u8]) -> io::Result<u64> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        self.check_private()?;
        let mut draft =
            tempfile::Builder::new().suffix(DRAFT_SUFFIX).tempfile_in(&self.directory)?;
        draft.write_all(key.checksum(content).as_bytes())?;
        draft.write_all(content)?;
        draft.persist(self.path(key))?;
        Ok((blake3::OUT_LEN + content.len()) as u64)
    }

    /// Adds a new entry to the tally, and trims if the room that the last trim left is used up.
    fn account_for(&self, bytes: u64) -> io::Result<()> {
        let path = self.directory.join(TALLY_NAME);
        let mut tally = File::options().create(true).append(true).mode(0o600).open(path)?;
        let is_new = tally.metadata()?.len() == 0;
        tally.write_all(&vec![0; bytes.div_ceil(TALLY_UNIT) as usize])?;
        let room = self.capacity / 8;
        if is_new || tally.metadata()?.len().saturating_mul(TALLY_UNIT) > room {
            // First, so that what others store during the trim counts towards the next one.
            tally.set_len(1)?;
            self.trim_to(self.capacity - room)?;
        }
        Ok(())
    }

    fn trim_to(&self, bytes: u64) -> io::Result<()> {
        let mut files = self.files()?;
        files.sort_by_key(|(_, file)| std::cmp::Reverse(file.modified().ok()));
        let mut total = 0;
        for (path, file) in files {
            total += file.len();
            if total > bytes {
                remove(&path)?;
            }
        }
        Ok(())
    }

    /// The entries, and the drafts that killed processes left.
    fn files(&self) -> io::Result<Vec<(PathBuf, fs::Metadata)>> {
        let listing = match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let ours = |name: &str| name.ends_with(ENTRY_SUFFIX) || name.ends_with(DRAFT_SUFFIX);
        let files = listing.flatten().filter(|file| file.file_name().to_str().is_some_and(ours));
        Ok(files.filter_map(|file| Some((file.path(), file.metadata().ok()?))).collect())
    }
}

fn check_private(metadata: &fs::Metadata, forbidden_mode: u32) -> io::Result<()> {
    if metadata.uid() != geteuid().as_raw() || metadata.mode() & forbidden_mode != 0 {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "another user can write there",
        ));
    }
    Ok(())
}

/// Removes a file, unless another process just has.
fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => Ok(()),
        _ => Err(error),
    })
}
