//! The CPU posing as a device with memory of its own, so that buffers must follow their use.

use crate::rig;
use cruller_cpu::Cpu;
use cruller_cpu::settings::Tier;
use cruller_runtime::backend::*;
use cruller_runtime::os::HostBlock;
use cruller_runtime::{Device, Executable, Result};
use std::ops::Range;
use std::sync::Arc;

pub fn device() -> Arc<Device> {
    Device::new(Arc::new(Separate(rig::cpu(Tier::Fast))))
}

struct Separate(Arc<Cpu>);

impl Backend for Separate {
    fn info(&self) -> &DeviceInfo {
        self.0.info()
    }

    fn memory(&self) -> Result<Option<Arc<dyn Memory>>> {
        Ok(Some(Arc::new(OwnMemory)))
    }

    fn load(&self, program: &Arc<Executable>) -> Result<Arc<dyn DeviceProgram>> {
        self.0.load(program)
    }

    fn stream(&self, compute_units: u32) -> Result<Box<dyn Stream>> {
        self.0.stream(compute_units)
    }
}

struct OwnMemory;

impl Memory for OwnMemory {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(Block(HostBlock::new(bytes)?)))
    }

    fn allocate_shared(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        self.allocate(bytes)
    }

    fn allocate_on_host(&self, bytes: u64) -> Result<Box<dyn Allocation>> {
        self.allocate(bytes)
    }

    fn pin(&self, _: &HostBlock) -> Option<Box<dyn std::any::Any + Send + Sync>> {
        None
    }
}

struct Block(HostBlock);

fn copy(from: &HostBlock, to: &HostBlock, range: Range<u64>) -> Result<()> {
    assert!(range.end <= from.size().min(to.size()));
    let [from, to] = [from, to].map(|block| (block.address() + range.start) as *mut u8);
    // SAFETY: The range is within both blocks, and no command is using it.
    unsafe { to.copy_from_nonoverlapping(from, range.count()) };
    Ok(())
}

impl Allocation for Block {
    fn address(&self) -> u64 {
        self.0.address()
    }

    fn upload(&self, host: &HostBlock, range: Range<u64>) -> Result<()> {
        copy(host, &self.0, range)
    }

    fn download(&self, host: &HostBlock, range: Range<u64>) -> Result<()> {
        copy(&self.0, host, range)
    }
}
