//! A launch, and the objects that it gives a kernel.

use crate::Instrumented;
use crate::objects::{Argument, Buffer, Object, Origin, Written};
use crate::races::History;
use cruller_ir::{ArgKind, Space};
use std::sync::Arc;

/// For `parallel_for_work_group`, DPC++ has every work-item build the same kernel object in a local variable
/// whose name ends so. That race is harmless, and not the user's to mend.
const SYCL_KERNEL: &str = "__SYCLKernel";

/// What the checker needs to know of a launch.
#[derive(Debug)]
pub struct CheckedLaunch {
    /// One per parameter.
    pub arguments: Vec<Argument>,
    /// The first global id.
    pub offset: [u64; 3],
    /// The number of work-items.
    pub global: [u64; 3],
    /// The size of a full group.
    pub local: [u64; 3],
    /// The number of work-items in a full sub-group.
    pub sub_group_size: u32,
    /// The address of the program's block of variables.
    pub data: u64,
    /// The `printf` buffer, if the kernel prints.
    pub printf: Option<Buffer>,
    /// The allocations of shared virtual memory, and for an enqueued block the objects of the host's launch, in ascending order.
    pub shared: Vec<Buffer>,
    /// Whether the kernel may rightly reach memory that belongs to no known object.
    pub unknown_memory: bool,
}

impl CheckedLaunch {
    pub(crate) fn group_id(&self, linear: u64) -> [u64; 3] {
        let [across, down, _] = [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]));
        [linear % across, linear / across % down, linear / across / down]
    }

    pub(crate) fn group_size(&self, linear: u64) -> [u64; 3] {
        let id = self.group_id(linear);
        [0, 1, 2].map(|axis| self.local[axis].min(self.global[axis] - id[axis] * self.local[axis]))
    }

    /// The index of the shared allocation that an address is in, or just past.
    pub(crate) fn shared_at(&self, address: u64) -> Option<usize> {
        let index = self.shared.partition_point(|block| block.address <= address).checked_sub(1)?;
        (address - self.shared[index].address <= self.shared[index].size).then_some(index)
    }

    /// The records of its buffers, each once, in the one order in which all threads lock them.
    pub(crate) fn records(&self) -> Vec<&Arc<Written>> {
        let mut records: Vec<_> = (self.arguments.iter())
            .filter_map(|argument| match argument {
                Argument::Buffer(buffer) | Argument::Image { pixels: buffer, .. } => {
                    Some(&buffer.written.as_ref()?.0)
                }
                _ => None,
            })
            .chain(self.shared.iter().filter_map(|buffer| Some(&buffer.written.as_ref()?.0)))
            .collect();
        records.sort_by_key(|record| Arc::as_ptr(record));
        records.dedup_by_key(|record| Arc::as_ptr(record));
        records
    }
}

/// The launch's objects, in the order of their tags. The last are the shared allocations, and then
/// the `printf` buffer.
pub fn objects<'a>(kernel: &'a Instrumented, launch: &CheckedLaunch) -> Vec<Object<'a>> {
    let items = launch.local.iter().product();
    let mut unnamed = Vec::new();
    let mut objects = Vec::new();
    for declared in &kernel.objects {
        let name = declared.name.as_str();
        objects.push(match declared.origin {
            Origin::Local(size) => Object::owned(name, Space::Local, size, items),
            Origin::Private(size) => Object::owned(name, Space::Private, size, items),
            Origin::Program { space, offset, size } => {
                let memory = Buffer::constant(launch.data + offset, size);
                Object::outside(name, space, Buffer { writable: space == Space::Global, ..memory })
            }
            Origin::Argument(index) => {
                match (&launch.arguments[index], kernel.kernel().args[index].kind) {
                    (Argument::Local(size), _) => Object::owned(name, Space::Local, *size, items),
                    (Argument::Shared(address), ArgKind::Pointer(space))
                        if let Some(index) = launch.shared_at(*address) =>
                    {
                        let block = launch.shared[index].clone();
                        let mut object = Object::outside(name, space, block);
                        object.entry = address - object.memory.address;
                        object
                    }
                    (Argument::Bits(bits) | Argument::Shared(bits), _) => {
                        Object::outside(name, Space::Generic, Buffer::constant(*bits, 0))
                    }
                    (Argument::Buffer(buffer), ArgKind::Pointer(space)) => {
                        Object::outside(name, space, buffer.clone())
                    }
                    (Argument::Buffer(bytes), _) => {
                        Object::outside(name, Space::Constant, bytes.clone())
                    }
                    (Argument::Image { descriptor, pixels, .. }, _) => {
                        unnamed.push(Object::outside(name, Space::Global, pixels.clone()));
                        Object::outside(name, Space::Constant, descriptor.clone())
                    }
                }
            }
        });
    }
    objects.extend(unnamed);
    let shared = launch.shared.iter().chain(&launch.printf);
    objects.extend(shared.map(|buffer| Object::outside("", Space::Global, buffer.clone())));
    objects
}

/// Gives a history to each set of overlapping objects that work-items share and may write.
pub fn histories(objects: &mut [Object]) -> Vec<History> {
    let is_shared = |object: &&mut Object| {
        object.space != Space::Private
            && object.memory.size > 0
            && !object.name.ends_with(SYCL_KERNEL)
    };
    let mut shared: Vec<_> = objects.iter_mut().filter(is_shared).collect();
    shared.sort_by_key(|object| object.memory.address);
    let mut histories = Vec::new();
    let mut rest = &mut shared[..];
    while let Some(first) = rest.first() {
        let start = first.memory.address;
        let is_local = first.space == Space::Local;
        let mut end = start + 1;
        let overlaps = |object: &&&mut Object| {
            let Buffer { address, size, .. } = object.memory;
            let overlaps = address < end;
            end = if overlaps { end.max(address + size) } else { end };
            overlaps
        };
        let count = rest.iter().take_while(overlaps).count();
        let members;
        (members, rest) = rest.split_at_mut(count);
        if members.iter().any(|object| object.memory.writable) {
            members.iter_mut().for_each(|object| object.history = Some(histories.len()));
            histories.push(History::new(start, end, is_local));
        }
    }
    histories
}
