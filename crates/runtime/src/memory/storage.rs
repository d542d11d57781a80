//! The bytes behind a memory object and its views: one copy per memory, made when first used.

use super::MemFlags;
use super::mapping::Claims;
use super::residency::{HOST, Residency};
use super::watch::Watch;
use crate::backend::Allocation;
use crate::os::{HostBlock, HostPointer};
use crate::sync::Mutex;
use crate::{Context, Result};
use std::any::Any;
use std::ops::Range;

/// What a command does with some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    /// It reads and writes.
    Update,
    /// It writes them all, so the old content is not needed.
    Overwrite,
}

pub(super) struct Storage {
    /// There are none if all of the context's devices reach the host's block.
    copies: Option<Mutex<Copies>>,
    _pinning: Option<Box<dyn Any + Send + Sync>>,
    host: HostBlock,
    pub claims: Mutex<Claims>,
    pub watch: Option<Watch>,
}

struct Copies {
    /// One per memory of the context.
    allocations: Vec<Option<Box<dyn Allocation>>>,
    residency: Residency,
}

impl Storage {
    /// `fill` copies the application's data, and is called if the flags ask for that.
    pub fn new(
        context: &Context,
        flags: MemFlags,
        size: u64,
        pointer: HostPointer,
        fill: impl FnOnce(&mut HostBlock),
    ) -> Result<Storage> {
        let in_place = flags.contains(MemFlags::USE_HOST_PTR);
        let mut host =
            if in_place { HostBlock::borrowed(pointer, size) } else { HostBlock::new(size)? };
        if flags.contains(MemFlags::COPY_HOST_PTR) {
            fill(&mut host);
        }
        let single = context.memories.is_empty() || context.is_shared(host.address(), size);
        let copies = (!single).then(|| Copies {
            allocations: context.memories.iter().map(|_| None).collect(),
            residency: Residency::new(size, !pointer.is_null()),
        });
        let pinner = context.memories.first().filter(|_| flags.contains(MemFlags::ALLOC_HOST_PTR));
        let _pinning = pinner.and_then(|memory| memory.pin(&host));
        Ok(Storage {
            copies: copies.map(Mutex::new),
            _pinning,
            host,
            claims: Mutex::default(),
            watch: context.is_checked().then(|| Watch::new(flags, size)),
        })
    }

    pub fn host_address(&self) -> u64 {
        self.host.address()
    }

    /// The address of the copy in `memory`, which is made now if there is none.
    pub fn address_in(&self, context: &Context, memory: Option<usize>) -> Result<u64> {
        let Some((copies, index)) = self.copies.as_ref().zip(memory) else {
            return Ok(self.host.address());
        };
        Ok(match &mut copies.lock().allocations[index] {
            Some(copy) => copy.address(),
            // A device address that is just past one buffer must not be that of the next.
            none => none.insert(context.memories[index].allocate(self.host.size() + 1)?).address(),
        })
    }

    /// Readies `range` for `usage` in `memory`, and returns the address of the copy there.
    pub fn place(
        &self,
        context: &Context,
        memory: Option<usize>,
        range: Range<u64>,
        usage: Use,
    ) -> Result<u64> {
        let Some(copies) = &self.copies else { return Ok(self.host.address()) };
        let address = self.address_in(context, memory)?;
        let Copies { allocations, residency } = &mut *copies.lock();
        let allocation = |place: usize| allocations[place.checked_sub(1)?].as_ref();
        let place = memory.map_or(HOST, |index| index + 1);
        if usage != Use::Overwrite {
            for (part, holder) in residency.missing(&range, place) {
                if let Some(source) = allocation(holder) {
                    source.download(&self.host, part.clone())?;
                    residency.update(&part, HOST, false);
                }
                if let Some(target) = allocation(place) {
                    target.upload(&self.host, part)?;
                }
            }
        }
        residency.update(&range, place, usage != Use::Read);
        Ok(address)
    }
}
