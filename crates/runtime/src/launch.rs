//! One launch of a kernel: its range and a snapshot of its arguments.

use crate::backend::DeviceKernel;
use crate::memory::{Lease, Pointee, SharedSnapshot, Use, Visit};
use crate::offspring::Lineage;
use crate::os::AlignedBytes;
use crate::{Mem, Result};
use smallvec::SmallVec;
use std::sync::Arc;

/// A range of work-items. Dimensions beyond `dimensions` have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u8,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// The last group in a dimension may be smaller.
    pub local: [u64; 3],
}

impl NdRange {
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }

    pub fn group_count(&self) -> u64 {
        self.groups().iter().product()
    }

    pub fn group_items(&self) -> u64 {
        self.local.iter().product()
    }

    pub fn items(&self) -> u64 {
        self.global.iter().product()
    }

    /// Whether all groups have the same size.
    pub fn is_uniform(&self) -> bool {
        (0..3).all(|axis| self.global[axis].is_multiple_of(self.local[axis]))
    }

    /// Chooses a group of at most `budget` items, as wide in the first dimension as it can be.
    pub(crate) fn choose_local(
        global: [u64; 3],
        limits: [u64; 3],
        budget: u64,
        uniform: bool,
    ) -> [u64; 3] {
        /// Rows that are a multiple of this fill whole SIMD registers and warps.
        const ROW: u64 = 32;
        let mut room = budget;
        [0, 1, 2].map(|axis| {
            let size = global[axis];
            let most = room.min(limits[axis]).min(global[axis]);
            let largest =
                |step| (1..=most / step).rev().map(|n| n * step).find(|&n| size.is_multiple_of(n));
            let divisor = largest(ROW).or_else(|| largest(1)).unwrap_or(1);
            let too_narrow = axis == 0 && divisor < most.min(ROW / 2);
            let chosen = if too_narrow && !uniform { most } else { divisor };
            room /= chosen;
            chosen
        })
    }
}

/// An argument's value in a launch.
#[derive(Clone)]
pub enum Argument {
    /// A scalar, a sampler or a null pointer.
    Bits(u64),
    /// A vector or struct.
    Bytes(Arc<AlignedBytes>),
    /// The size of a piece of local memory.
    Local(u64),
    /// A buffer or image, and the address of its data on the device.
    Memory { object: Arc<Mem>, address: u64, written: bool },
    /// A bare address, and what it points into if that is known.
    Shared(u64, Option<Pointee>),
}

impl Argument {
    /// All that it lets a kernel reach, if that is a known object, in the addresses that the host has for it.
    pub fn host_range(&self) -> Option<std::ops::Range<u64>> {
        match self {
            Argument::Memory { object, .. } => {
                Some(object.host_address()..object.host_address() + object.size)
            }
            Argument::Shared(_, pointee) => pointee.as_ref()?.extent(),
            _ => None,
        }
    }
}

/// What the application says that a kernel reaches other than through its arguments.
#[derive(Clone, Default)]
pub(crate) struct Indirect {
    pub named: Vec<Pointee>,
    /// It is there if that may be any allocation.
    pub _all: Option<Arc<Lease>>,
}

/// A launch that has passed all checks.
#[non_exhaustive]
pub struct Launch {
    pub(crate) kernel: Arc<dyn DeviceKernel>,
    pub range: NdRange,
    /// They are on the heap, since a launch is moved many times on its way to the device.
    pub arguments: Vec<Argument>,
    pub(crate) indirect: Option<Box<Indirect>>,
    /// On a checked device, what the kernel may reach besides its arguments' objects.
    pub shared_memory: Option<Box<SharedSnapshot>>,
    /// There is one if the kernel enqueues others, or was enqueued by one.
    pub lineage: Option<Lineage>,
}

impl Launch {
    /// The kernel, as the type that its device made it with.
    pub fn device_kernel<K: DeviceKernel>(&self) -> &K {
        let kernel: &dyn std::any::Any = &*self.kernel;
        kernel.downcast_ref().expect("a queue gets only its own device's kernels")
    }

    /// The offset of each local argument, in order, when the first may be at `start`, and
    /// the end of the last.
    pub fn local_layout(&self, start: u64) -> (SmallVec<[u64; 8]>, u64) {
        let sizes = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Local(bytes) => Some(*bytes),
            _ => None,
        });
        local_layout(start, sizes)
    }

    pub(crate) fn place(&mut self, memory: Option<usize>) -> Result<()> {
        for argument in &mut self.arguments {
            match argument {
                Argument::Memory { object, address, written } => {
                    let usage = if *written { Use::Update } else { Use::Read };
                    *address = Visit::whole(object, usage).place(memory)?;
                }
                Argument::Shared(_, Some(pointee)) => pointee.place(memory)?,
                _ => {}
            }
        }
        let mut named = self.indirect.iter().flat_map(|indirect| &indirect.named);
        named.try_for_each(|pointee| pointee.place(memory))
    }
}

/// See [`Launch::local_layout`]. A piece is aligned for the largest type that fits into it.
pub(crate) fn local_layout(
    start: u64,
    sizes: impl Iterator<Item = u64>,
) -> (SmallVec<[u64; 8]>, u64) {
    let mut end = start;
    let offsets = sizes.map(|bytes| {
        let alignment = 1 << bytes.clamp(1, crate::backend::BUFFER_ALIGNMENT).ilog2();
        let offset = end.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
        end = offset.saturating_add(bytes);
        offset
    });
    (offsets.collect(), end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chosen_groups_are_wide_and_divide_when_they_must() {
        let choose = |global, uniform| NdRange::choose_local(global, [1024; 3], 256, uniform);
        assert_eq!(choose([4096, 1, 1], true), [256, 1, 1]);
        assert_eq!(choose([1920, 1080, 1], true), [192, 1, 1]);
        assert_eq!(choose([4, 100, 9], true), [4, 50, 1]);
        assert_eq!(choose([1009, 1, 1], true), [1, 1, 1]);
        assert_eq!(choose([1009, 1, 1], false), [256, 1, 1]);
    }

    #[test]
    fn local_arguments_are_aligned_and_cannot_wrap() {
        let (offsets, end) = local_layout(3, [4, 0, 200].into_iter());
        assert_eq!((&offsets[..], end), (&[4, 8, 128][..], 328));
        assert_eq!(local_layout(0, [u64::MAX, 64].into_iter()).1, u64::MAX);
    }
}
