//! Shared virtual memory: allocations with one address on the host and all devices.

use crate::backend::{Allocation, BUFFER_ALIGNMENT};
use crate::os::HostBlock;
use crate::sync::Mutex;
use crate::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

enum Block {
    Host(HostBlock),
    Device(Box<dyn Allocation>),
}

/// A context's allocations.
#[derive(Default)]
pub(crate) struct SharedMemory {
    /// By address, each with its size.
    blocks: Mutex<BTreeMap<u64, (u64, Block)>>,
    used: AtomicBool,
}

/// A context's shared virtual memory at the time of a launch.
#[derive(Default)]
pub struct SharedSnapshot {
    /// In ascending order.
    pub allocations: Vec<Range<u64>>,
    /// Whether the program uses shared memory at all. A pointer outside every known object may then
    /// be a good one, into memory of the host's.
    pub is_in_use: bool,
}

impl SharedMemory {
    /// Whether pointers to shared memory may be lying in buffers.
    pub fn was_used(&self) -> bool {
        self.used.load(Ordering::Relaxed)
    }

    /// `is_wanted` says that the application has told the kernel of shared memory.
    pub fn snapshot(&self, is_wanted: bool) -> SharedSnapshot {
        let blocks = self.blocks.lock();
        SharedSnapshot {
            allocations: blocks.iter().map(|(&start, (size, _))| start..start + size).collect(),
            is_in_use: is_wanted || self.was_used(),
        }
    }
}

impl Context {
    /// Allocates shared memory, and returns its address. An `alignment` of 0 suits any type.
    pub fn allocate_shared(&self, size: u64, alignment: u64, fine_grained: bool) -> Result<u64> {
        let fits = self.devices.iter().all(|device| size <= device.info().max_allocation_bytes);
        ensure!(size > 0 && fits, InvalidBufferSize, "cannot share {size} bytes");
        ensure!(
            alignment == 0 || alignment.is_power_of_two(),
            InvalidValue,
            "alignment {alignment}"
        );
        let block = match self.memories.first() {
            None => Block::Host(HostBlock::aligned(size, alignment)?),
            Some(memory) => {
                ensure!(!fine_grained, InvalidValue, "a device lacks fine-grained sharing");
                ensure!(alignment <= BUFFER_ALIGNMENT, InvalidValue, "alignment {alignment}");
                Block::Device(memory.allocate_shared(size)?)
            }
        };
        let address = match &block {
            Block::Host(block) => block.address(),
            Block::Device(allocation) => allocation.address(),
        };
        self.shared.used.store(true, Ordering::Relaxed);
        self.shared.blocks.lock().insert(address, (size, block));
        Ok(address)
    }

    /// Frees what [`allocate_shared`](Context::allocate_shared) returned, or nothing for null.
    pub fn free_shared(&self, address: u64) -> Result<()> {
        let block = self.shared.blocks.lock().remove(&address);
        ensure!(block.is_some() || address == 0, InvalidValue, "{address:#x} is no SVM allocation");
        Ok(())
    }

    /// Whether one shared allocation holds `address` and `size` bytes from there.
    pub fn is_shared(&self, address: u64, size: u64) -> bool {
        self.shared.was_used() && {
            let blocks = self.shared.blocks.lock();
            let block = blocks.range(..=address).next_back();
            block.is_some_and(|(start, (len, _))| {
                size.max(1) <= (start + len).saturating_sub(address)
            })
        }
    }
}
