//! Memory that kernels are given by its address: shared virtual memory (SVM), and unified shared memory (USM).
//!
//! A command keeps the allocations that it names. So it is safe to free one early, and a blocking free need only
//! wait until all have let go.

use super::{Mem, Pointee, Region};
use crate::backend::{Allocation, BUFFER_ALIGNMENT, Memory};
use crate::os::{HostBlock, HostPointer};
use crate::sync::Mutex;
use crate::{Context, Device, Result, ensure, error};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

/// Unused bytes after an allocation. A pointer to its end, or to just before the next, is then in no other.
const GAP_BYTES: u64 = BUFFER_ALIGNMENT;

/// How memory was allocated.
#[derive(Clone)]
pub enum Sharing {
    Virtual { is_fine_grained: bool },
    Host,
    Device(Arc<Device>),
    Migrating(Option<Arc<Device>>),
}

/// Something that commands hold, and whose end can be waited for.
#[derive(Default)]
pub(crate) struct Lease(Arc<OnceLock<()>>);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.get_or_init(|| ());
    }
}

enum Block {
    Host(HostBlock),
    Device(Box<dyn Allocation>),
}

pub struct SharedAllocation {
    pub range: Range<u64>,
    pub sharing: Sharing,
    /// The hints that the application gave, to give back.
    pub flags: u64,
    _block: Block,
    lease: Lease,
}

/// What a context has given addresses for.
#[derive(Default)]
pub(crate) struct SharedMemory {
    /// By address.
    allocations: Mutex<BTreeMap<u64, Arc<SharedAllocation>>>,
    /// The buffers with fixed addresses, under that of each device.
    pub(super) buffers: Mutex<BTreeMap<u64, Weak<Mem>>>,
    indirect: Mutex<IndirectLaunches>,
    used: AtomicBool,
}

/// The launches that may reach any allocation. Those between two blocking frees share a lease.
#[derive(Default)]
struct IndirectLaunches {
    latest: Weak<Lease>,
    earlier: Vec<Arc<OnceLock<()>>>,
}

/// A context's shared memory at the time of a launch.
#[derive(Clone, Default)]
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

    pub(super) fn note_use(&self) {
        self.used.store(true, Ordering::Relaxed);
    }

    /// `is_wanted` says that the application has told the kernel of shared memory.
    pub fn snapshot(&self, is_wanted: bool) -> SharedSnapshot {
        let buffers: Vec<_> = self.buffers.lock().values().filter_map(Weak::upgrade).collect();
        let mut allocations: Vec<_> =
            self.allocations.lock().values().map(|own| own.range.clone()).collect();
        allocations
            .extend(buffers.into_iter().filter_map(|buffer| Pointee::Buffer(buffer).extent()));
        allocations.sort_by_key(|range| range.start);
        SharedSnapshot { allocations, is_in_use: is_wanted || self.was_used() }
    }

    /// What a launch holds if it may reach any allocation.
    pub fn lease_all(&self) -> Arc<Lease> {
        let mut indirect = self.indirect.lock();
        indirect.latest.upgrade().unwrap_or_else(|| {
            let lease = Arc::default();
            indirect.latest = Arc::downgrade(&lease);
            lease
        })
    }

    /// Blocks until all such launches so far have ended.
    fn wait_for_indirect_launches(&self) {
        let mut indirect = self.indirect.lock();
        let latest = std::mem::take(&mut indirect.latest).upgrade();
        indirect.earlier.retain(|end| end.get().is_none());
        indirect.earlier.extend(latest.map(|lease| lease.0.clone()));
        let ends = indirect.earlier.clone();
        drop(indirect);
        ends.iter().for_each(|end| *end.wait());
    }
}

impl Context {
    /// Allocates shared memory, and returns its address. An `alignment` of 0 suits any type.
    pub fn allocate_shared(
        &self,
        sharing: Sharing,
        size: u64,
        alignment: u64,
        flags: u64,
    ) -> Result<u64> {
        let users = match &sharing {
            Sharing::Device(device) | Sharing::Migrating(Some(device)) => {
                std::slice::from_ref(&self.devices[self.index_of(device)?])
            }
            _ => &self.devices,
        };
        let fits = users.iter().all(|device| size <= device.info().max_allocation_bytes);
        ensure!(size > 0 && fits, InvalidBufferSize, "cannot share {size} bytes");
        let is_valid = alignment == 0 || alignment.is_power_of_two();
        ensure!(is_valid, InvalidValue, "the alignment {alignment} is no power of two");
        let alignment = alignment.max(BUFFER_ALIGNMENT);
        let block =
            self.allocate_block(&sharing, size + GAP_BYTES + (alignment - BUFFER_ALIGNMENT))?;
        let start = match &block {
            Block::Host(block) => block.address(),
            Block::Device(allocation) => allocation.address(),
        };
        let address = start.next_multiple_of(alignment);
        let range = address..address + size;
        let allocation =
            SharedAllocation { range, sharing, flags, _block: block, lease: Lease::default() };
        self.shared.note_use();
        self.shared.allocations.lock().insert(address, Arc::new(allocation));
        Ok(address)
    }

    fn allocate_block(&self, sharing: &Sharing, bytes: u64) -> Result<Block> {
        let Some(first) = self.memories.first() else {
            return HostBlock::new(bytes).map(Block::Host);
        };
        let own_memory = |device| -> Result<Option<&Arc<dyn Memory>>> {
            Ok(self.memory_of(device)?.map(|index| &self.memories[index]))
        };
        // A CPU's queue may be asked to copy any allocation.
        let has_cpu = self.devices.iter().any(|device| device.info().unified_memory);
        let allocation = match sharing {
            Sharing::Virtual { is_fine_grained } => {
                ensure!(!is_fine_grained, InvalidValue, "a device lacks fine-grained sharing");
                first.allocate_shared(bytes)
            }
            Sharing::Host => first.allocate_on_host(bytes),
            Sharing::Migrating(None) => first.allocate_shared(bytes),
            Sharing::Device(device) | Sharing::Migrating(Some(device)) => match own_memory(device)?
            {
                Some(own) if matches!(sharing, Sharing::Device(_)) && !has_cpu => {
                    own.allocate(bytes)
                }
                Some(own) => own.allocate_shared(bytes),
                None => first.allocate_on_host(bytes),
            },
        };
        allocation.map(Block::Device)
    }

    /// Frees what [`allocate_shared`](Context::allocate_shared) returned, or nothing for null. If `blocking`, it
    /// first waits for the commands that may use it.
    pub fn free_shared(&self, address: u64, blocking: bool) -> Result<()> {
        if address == 0 {
            return Ok(());
        }
        let allocation = self.shared.allocations.lock().remove(&address);
        let allocation = allocation
            .ok_or_else(|| error!(InvalidValue, "no allocation begins at {address:#x}"))?;
        if blocking {
            self.shared.wait_for_indirect_launches();
            let end = allocation.lease.0.clone();
            drop(allocation);
            end.wait();
        }
        Ok(())
    }

    /// The allocation that `address` is in, or just past.
    pub(crate) fn allocation_near(&self, address: u64) -> Option<Arc<SharedAllocation>> {
        let allocations = self.shared.was_used().then(|| self.shared.allocations.lock())?;
        let (_, nearest) = allocations.range(..=address).next_back()?;
        (address <= nearest.range.end).then(|| nearest.clone())
    }

    /// The allocation that holds `address` and `size` bytes from there.
    pub fn allocation_with(&self, address: u64, size: u64) -> Option<Arc<SharedAllocation>> {
        self.allocation_near(address).filter(|nearest| size.max(1) <= nearest.range.end - address)
    }

    pub fn is_shared(&self, address: u64, size: u64) -> bool {
        self.allocation_with(address, size).is_some()
    }

    /// `size` bytes of an allocation, or of the application's own memory.
    pub fn region_at(&self, pointer: HostPointer, size: u64) -> Result<Region> {
        let Some(allocation) = self.allocation_with(pointer.address(), 0) else {
            return Region::host(pointer, size);
        };
        let room = allocation.range.end - pointer.address();
        ensure!(
            size <= room,
            InvalidValue,
            "{size} bytes exceed the {room} that the allocation has left"
        );
        Region::kept_by(allocation, pointer.address(), size)
    }
}
