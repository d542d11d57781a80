//! Maps machine code. No page is ever writable and executable at once.

use super::{Error, GroupFn, host};
use cruller_spmd::{Mapping, Needs};
use memmap2::{Mmap, MmapMut, MmapOptions};
use rustix::fs::{MemfdFlags, memfd_create};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Write};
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
    needs: Needs,
    _mapping: Mmap,
}

impl Code {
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
    pub fn load(&self) -> Result<Code, Error> {
        let mut bytes = self.bytes.clone();
        for (at, name) in &self.imports {
            let address = host::function(name)
                .ok_or_else(|| Error::Load(format!("it calls `{name}`, which does not exist")))?;
            bytes[*at..][..8].copy_from_slice(&address.to_le_bytes());
        }
        let mapping = map_executable(&bytes).map_err(Error::Map)?;
        crate::arch::publish_code(&mapping);
        name_for_perf(&self.name, &mapping);
        // SAFETY: Both tiers compile the entry point with this signature, and `Code` keeps it mapped.
        let entry =
            unsafe { std::mem::transmute::<*const u8, GroupFn>(&raw const mapping[self.entry]) };
        let needs = self.needs;
        Ok(Code {
            entry,
            local_bytes: needs.local_bytes,
            stack_bytes: needs.stack_bytes,
            needs,
            _mapping: mapping,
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
/// start. It is second best, since it needs a free descriptor and `perf` cannot name such code.
fn map_as_file(code: &[u8]) -> io::Result<Mmap> {
    let mut file = File::from(memfd_create("cruller-kernel", MemfdFlags::CLOEXEC)?);
    file.write_all(code)?;
    // SAFETY: The file has no name and is closed next, so nothing changes it.
    unsafe { MmapOptions::new().map_exec(&file) }
}

/// With `CRULLER_PERF=1`, lists the code in the file where `perf` looks for generated code.
fn name_for_perf(name: &str, code: &[u8]) {
    if crate::settings::Settings::get().names_for_perf {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let line = format!("{:x} {:x} {name}\n", code.as_ptr().addr(), code.len());
        let written = File::options()
            .create(true)
            .append(true)
            .open(&path)
            .and_then(|mut file| file.write_all(line.as_bytes()));
        if let Err(error) = written {
            tracing::warn!("cannot write {path}: {error}");
        }
    }
}
