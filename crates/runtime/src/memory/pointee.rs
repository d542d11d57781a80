//! What a bare address among a kernel's arguments points into, and the buffers that have such addresses.

use super::{Mem, MemFlags, SharedAllocation, Use, Visit};
use crate::{Context, Result};
use std::ops::Range;
use std::sync::{Arc, Weak};

#[derive(Clone)]
pub enum Pointee {
    Allocation(Arc<SharedAllocation>),
    Buffer(Arc<Mem>),
}

impl Pointee {
    /// All that a pointer into it can reach, in the addresses by which memory objects are compared. The
    /// application's own memory may go on past a buffer that uses it.
    pub fn extent(&self) -> Option<Range<u64>> {
        match self {
            Pointee::Allocation(allocation) => Some(allocation.range.clone()),
            Pointee::Buffer(buffer) if buffer.flags.contains(MemFlags::USE_HOST_PTR) => None,
            Pointee::Buffer(buffer) => {
                Some(buffer.host_address()..buffer.host_address() + buffer.size)
            }
        }
    }

    /// Readies it for a kernel in `memory`.
    pub(crate) fn place(&self, memory: Option<usize>) -> Result<()> {
        let Pointee::Buffer(buffer) = self else { return Ok(()) };
        let usage =
            if buffer.flags.contains(MemFlags::READ_ONLY) { Use::Read } else { Use::Update };
        Visit::whole(buffer, usage).place(memory).map(drop)
    }
}

impl Context {
    /// What `address` is in, or just past.
    pub(crate) fn pointee(&self, address: u64) -> Option<Pointee> {
        self.allocation_near(address).map(Pointee::Allocation).or_else(|| {
            let buffers = self.shared.was_used().then(|| self.shared.buffers.lock())?;
            let mut lower = buffers.range(..=address).rev();
            let (start, buffer) =
                lower.find_map(|(&start, buffer)| Some((start, buffer.upgrade()?)))?;
            // Dropping a buffer may take the lock.
            drop(buffers);
            (address - start <= buffer.size).then_some(Pointee::Buffer(buffer))
        })
    }
}

impl Mem {
    /// Gives a buffer its place on each device now, and lets kernels find it by those addresses.
    pub fn fix_addresses(self: &Arc<Self>) -> Result<()> {
        let addresses = self.device_addresses()?;
        let context = self.context.clone();
        context.shared.note_use();
        context
            .shared
            .buffers
            .lock()
            .extend(addresses.iter().map(|&at| (at, Arc::downgrade(self))));
        // The checker does not see which buffer a loaded pointer writes.
        self.note_content(&(0..self.size), true);
        self.on_destruction(Box::new(move || {
            let mut buffers = context.shared.buffers.lock();
            for address in addresses {
                // A new buffer may have the address by now.
                if buffers.get(&address).map(Weak::strong_count) == Some(0) {
                    buffers.remove(&address);
                }
            }
        }));
        Ok(())
    }

    /// Its address on each of the context's devices.
    pub fn device_addresses(&self) -> Result<Vec<u64>> {
        let memories = self.context.devices.iter().map(|device| self.context.memory_of(device));
        memories
            .map(|memory| Ok(self.storage.address_in(&self.context, memory?)? + self.offset))
            .collect()
    }
}
