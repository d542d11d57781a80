//! Keeps some of the GPU memory that was freed, since the driver waits for the whole GPU to free any.

use crate::card::Current;
use crate::driver::{OUT_OF_MEMORY, call};
use cruller_runtime::Result;
use cruller_runtime::sync::Mutex;
use std::collections::BTreeMap;
use std::sync::Weak;

/// The share of the GPU's memory that may lie unused, and the most bytes.
const KEPT_SHARE: u64 = 16;
const MOST_KEPT_BYTES: u64 = 1 << 30;

/// Something that keeps memory alive for work that may be done by now.
pub trait Holder: Send + Sync {
    /// Waits for that work, and drops what it needed.
    fn let_go(&self, current: &Current);
}

pub struct Pool {
    capacity: u64,
    spare: Mutex<Spare>,
    holders: Mutex<Vec<Weak<dyn Holder>>>,
}

#[derive(Default)]
struct Spare {
    addresses: BTreeMap<u64, Vec<u64>>,
    bytes: u64,
}

/// The driver rounds at least as coarsely.
fn rounded(bytes: u64) -> u64 {
    bytes.next_multiple_of(if bytes > 1 << 20 { 64 << 10 } else { 512 })
}

impl Pool {
    pub fn new(memory_bytes: u64) -> Pool {
        let capacity = MOST_KEPT_BYTES.min(memory_bytes / KEPT_SHARE);
        Pool { capacity, spare: Mutex::default(), holders: Mutex::default() }
    }

    pub fn register(&self, holder: Weak<dyn Holder>) {
        let mut holders = self.holders.lock();
        holders.retain(|known| known.strong_count() > 0);
        holders.push(holder);
    }

    /// The address of a block. It fails for lack of memory only if no finished work holds any.
    pub fn take(&self, current: &Current, bytes: u64) -> Result<u64> {
        let bytes = rounded(bytes);
        let mut spare = self.spare.lock();
        if let Some(address) = spare.addresses.get_mut(&bytes).and_then(Vec::pop) {
            spare.bytes -= bytes;
            return Ok(address);
        }
        drop(spare);
        let mut address = 0;
        // SAFETY: The context is current, and `address` is valid for writing.
        unsafe {
            match (current.driver.cuMemAlloc_v2)(&mut address, bytes) {
                OUT_OF_MEMORY => {
                    self.reclaim(current);
                    call!(current.driver, cuMemAlloc_v2(&mut address, bytes))?
                }
                status => current.driver.check("cuMemAlloc", status)?,
            }
        }
        Ok(address)
    }

    /// Takes back a block that nothing uses, if there is room for it.
    pub fn keep(&self, address: u64, bytes: u64) -> bool {
        let bytes = rounded(bytes);
        let mut spare = self.spare.lock();
        let fits = spare.bytes + bytes <= self.capacity;
        if fits {
            spare.bytes += bytes;
            spare.addresses.entry(bytes).or_default().push(address);
        }
        fits
    }

    /// Gives the driver all the memory that can be spared.
    pub fn reclaim(&self, current: &Current) {
        let holders: Vec<_> = self.holders.lock().iter().filter_map(Weak::upgrade).collect();
        holders.iter().for_each(|holder| holder.let_go(current));
        self.trim(current);
    }

    /// Gives it the blocks that are kept.
    pub fn trim(&self, current: &Current) {
        let spare = std::mem::take(&mut *self.spare.lock());
        for address in spare.addresses.into_values().flatten() {
            // SAFETY: Nothing uses the block.
            unsafe { (current.driver.cuMemFree_v2)(address) };
        }
    }
}
