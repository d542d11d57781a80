//! Maps machine code. No page is ever writable and executable at once.

use super::{Error, GroupFn, LaunchHeader, host};
use crate::observe::{gdb, perf};
use crate::settings::Settings;
use cruller_debug::{CODE_OFFSET, CodeMap, SymbolFile};
use cruller_spmd::{Mapping, Needs};
use memmap2::{Mmap, MmapMut, MmapOptions};
use rustix::fs::{MemfdFlags, memfd_create};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

/// A compiled kernel, in the form that the cache stores.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Object {
    pub(super) name: String,
    pub(super) bytes: Vec<u8>,
    pub(super) entry: usize,
    /// Where the address of a function of this process goes, and its name.
    pub(super) imports: Vec<(usize, String)>,
    pub(super) needs: Needs,
    pub(super) map: CodeMap,
    /// The mappings that it has yet to be measured against, the most promising first.
    pub rivals: Vec<Mapping>,
    /// Those of them whose contest has once ended undecided.
    pub undecided: Vec<Mapping>,
    /// The processor time that making it took.
    pub compile_time: Duration,
}

/// A kernel that can run. Dropping it unmaps the code.
#[derive(Debug)]
pub struct Code {
    pub entry: GroupFn,
    /// The size of the local variables.
    pub local_bytes: u64,
    /// The stack that its private variables and spills take.
    pub stack_bytes: u64,
    /// The kernel's, demangled.
    pub name: String,
    pub map: CodeMap,
    /// They are there while a profile is being made.
    pub(crate) samples: Option<Samples>,
    needs: Needs,
    _debugger: Option<gdb::Registration>,
    mapping: Mmap,
}

/// How often code was found at each row of its map, since that was last recorded.
#[derive(Debug)]
pub(crate) struct Samples {
    pub counts: Vec<AtomicU32>,
    pub has_new: AtomicBool,
}

impl Code {
    /// The row of the map for the instruction at an address, if that is one of this code with a place.
    pub fn row_at(&self, address: usize) -> Option<usize> {
        let offset = address.wrapping_sub(self.mapping.as_ptr().addr());
        self.map.row_at(offset).filter(|_| offset < self.mapping.len())
    }

    /// The first and the last of the work-items that it is running with this header.
    pub fn running_items(&self, header: &LaunchHeader) -> [[u64; 3]; 2] {
        self.needs.tiling.running_items(header)
    }

    /// The best [`super::LaunchHeader::fastest_axis`].
    pub fn fastest_axis(&self) -> u8 {
        self.needs.fastest_axis
    }
    /// How many neighbouring groups along that axis it runs at once.
    pub fn groups_per_tile(&self) -> u64 {
        self.needs.groups_per_tile
    }

    /// Whether a group may wait for another, for another kernel or for the host.
    pub fn may_wait(&self) -> bool {
        self.needs.may_wait
    }

    /// The scratch memory for a group of this many work-items.
    pub fn scratch_bytes(&self, items: u64) -> u64 {
        self.needs.scratch_bytes(items)
    }
}

impl Object {
    /// `paths` gives those of the source files, if a debugger or a profiler needs them.
    pub fn load(&self, paths: impl Fn() -> Vec<String>) -> Result<Code, Error> {
        let mut bytes = self.bytes.clone();
        for (at, name) in &self.imports {
            let address = host::function(name)
                .ok_or_else(|| Error::Load(format!("it calls `{name}`, which does not exist")))?;
            bytes[*at..][..8].copy_from_slice(&address.to_le_bytes());
        }
        let symbols = |address| {
            let (entry, paths) = (self.entry as u32, &paths());
            let file = SymbolFile { code: &bytes, entry, map: &self.map, address, paths };
            file.write().map_err(io::Error::other)
        };
        let warn = |error: &io::Error| tracing::warn!("`{}` has no symbols: {error}", self.name);
        let from_file =
            Settings::get().is_under_perf.then(|| perf::map(&symbols(CODE_OFFSET)?, bytes.len()));
        let mapping = from_file.and_then(|mapping| mapping.inspect_err(warn).ok());
        let mapping = mapping.map_or_else(|| map_executable(&bytes), Ok).map_err(Error::Map)?;
        crate::arch::publish_code(&mapping);
        let for_debugger = self.map.is_for_debugger().then(|| symbols(mapping.as_ptr() as u64));
        let for_debugger = for_debugger.and_then(|file| file.inspect_err(warn).ok());
        let samples = cruller_runtime::profile::is_on().then(|| Samples {
            counts: self.map.rows().iter().map(|_| AtomicU32::new(0)).collect(),
            has_new: AtomicBool::new(false),
        });
        // SAFETY: Both tiers compile the entry point with this signature, and `Code` keeps it mapped.
        let entry =
            unsafe { std::mem::transmute::<*const u8, GroupFn>(&raw const mapping[self.entry]) };
        let needs = self.needs;
        Ok(Code {
            entry,
            local_bytes: needs.local_bytes,
            stack_bytes: needs.stack_bytes,
            name: self.name.clone(),
            map: self.map.clone(),
            samples,
            needs,
            _debugger: for_debugger.map(gdb::Registration::new),
            mapping,
        })
    }
}

fn map_executable(code: &[u8]) -> io::Result<Mmap> {
    let mut pages = MmapMut::map_anon(code.len())?;
    pages.copy_from_slice(code);
    match pages.make_exec() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => map_as_file(code),
        outcome => outcome,
    }
}

/// In a hardened process (`PR_SET_MDWE`) no page may become executable, but one may be so from the
/// start. It is second best, since it needs a free descriptor.
fn map_as_file(code: &[u8]) -> io::Result<Mmap> {
    let mut file = File::from(memfd_create("cruller-kernel", MemfdFlags::CLOEXEC)?);
    file.write_all(code)?;
    // SAFETY: The file has no name and is closed next, so nothing changes it.
    unsafe { MmapOptions::new().map_exec(&file) }
}
