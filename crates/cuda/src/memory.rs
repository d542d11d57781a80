//! The GPU's memory, managed memory for sharing, and pinned host memory.

use crate::card::Card;
use crate::driver::{Raw, SUCCESS, call};
use cruller_runtime::backend::{Allocation, Memory};
use cruller_runtime::os::HostBlock;
use cruller_runtime::{Result, ensure};
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

pub struct GpuMemory {
    pub card: Arc<Card>,
    /// Whether the host may touch managed memory while a kernel runs. Under WSL it may not.
    pub may_manage: bool,
}

impl Memory for GpuMemory {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Block::new(&self.card, bytes)?))
    }

    fn allocate_shared(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        const FOR_ANY_STREAM: u32 = 1;
        if !self.may_manage {
            return self.allocate_on_host(bytes);
        }
        let current = self.card.enter()?;
        let mut address = 0;
        let mut free = 0;
        let mut total = 0;
        // SAFETY: The context is current, and the pointers are valid for writing.
        unsafe {
            call!(current.driver, cuMemGetInfo_v2(&mut free, &mut total))?;
            if bytes > free {
                self.card.pool.reclaim(&current);
                call!(current.driver, cuMemGetInfo_v2(&mut free, &mut total))?;
            }
            // The driver would grant more, and then thrash.
            ensure!(bytes <= free, AllocationFailure, "the GPU has only {free} bytes free");
            call!(current.driver, cuMemAllocManaged(&mut address, bytes, FOR_ANY_STREAM))?;
        }
        Ok(Box::new(Block { card: self.card.clone(), address, bytes, kind: Kind::Managed }))
    }

    fn allocate_on_host(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        const MAPPED_FOR_ALL_CONTEXTS: u32 = 3;
        let current = self.card.enter()?;
        let mut address = 0;
        // SAFETY: The context is current, and `address` is valid for writing.
        unsafe {
            call!(current.driver, cuMemHostAlloc(&mut address, bytes, MAPPED_FOR_ALL_CONTEXTS))
        }?;
        Ok(Box::new(Block { card: self.card.clone(), address, bytes, kind: Kind::OnHost }))
    }

    fn pin(&self, block: &HostBlock) -> Option<Box<dyn Any + Send + Sync>> {
        const FOR_ALL_CONTEXTS: u32 = 1;
        // Pinning works on pages, which a block on the heap shares with others.
        if !block.has_own_pages() {
            return None;
        }
        let current = self.card.enter().ok()?;
        let address = block.address();
        // SAFETY: The block is alive, and its owner drops the pinning first.
        unsafe {
            call!(current.driver, cuMemHostRegister_v2(address, block.size(), FOR_ALL_CONTEXTS))
        }
        .ok()?;
        Some(Box::new(Pinning { card: self.card.clone(), address }))
    }
}

struct Pinning {
    card: Arc<Card>,
    address: u64,
}

impl Drop for Pinning {
    fn drop(&mut self) {
        // SAFETY: The address was registered.
        self.card.release(|driver| unsafe { (driver.cuMemHostUnregister)(self.address) });
    }
}

/// An allocation of the driver's.
pub struct Block {
    card: Arc<Card>,
    address: u64,
    bytes: u64,
    kind: Kind,
}

enum Kind {
    Pooled,
    Managed,
    OnHost,
}

impl Block {
    pub fn new(card: &Arc<Card>, bytes: u64) -> Result<Block> {
        let address = card.pool.take(&card.enter()?, bytes)?;
        Ok(Block { card: card.clone(), address, bytes, kind: Kind::Pooled })
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: The slice is valid for reading.
        unsafe { self.copy(offset, bytes.as_ptr() as u64, bytes.len() as u64, true) }
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: The slice is valid for writing.
        unsafe { self.copy(offset, bytes.as_mut_ptr() as u64, bytes.len() as u64, false) }
    }

    /// Copies to or from the host, apart from all queues, and waits for that.
    ///
    /// # Safety
    /// `host` is valid for `bytes` bytes.
    unsafe fn copy(&self, offset: u64, host: u64, bytes: u64, upwards: bool) -> Result<()> {
        assert!(offset + bytes <= self.bytes);
        let current = self.card.enter()?;
        let device = self.address + offset;
        let (to, from) = if upwards { (device, host) } else { (host, device) };
        // SAFETY: Both ranges are valid until the stream is done.
        unsafe {
            call!(current.driver, cuMemcpyAsync(to, from, bytes, Raw::THREAD_STREAM))?;
            call!(current.driver, cuStreamSynchronize(Raw::THREAD_STREAM))
        }
    }

    fn exchange(&self, host: &HostBlock, range: Range<u64>, upwards: bool) -> Result<()> {
        assert!(range.end <= host.size());
        // SAFETY: The range is within the host's block.
        unsafe {
            self.copy(range.start, host.address() + range.start, range.end - range.start, upwards)
        }
    }
}

impl Allocation for Block {
    fn address(&self) -> u64 {
        self.address
    }

    fn upload(&self, host: &HostBlock, range: Range<u64>) -> Result<()> {
        self.exchange(host, range, true)
    }

    fn download(&self, host: &HostBlock, range: Range<u64>) -> Result<()> {
        self.exchange(host, range, false)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: Commands keep what they use alive, so nothing needs the block any more.
        self.card.release(|driver| unsafe {
            match self.kind {
                Kind::OnHost => (driver.cuMemFreeHost)(self.address),
                Kind::Pooled if self.card.pool.keep(self.address, self.bytes) => SUCCESS,
                Kind::Pooled | Kind::Managed => (driver.cuMemFree_v2)(self.address),
            }
        });
    }
}
