//! Launches under the checker. They run on one thread, group after group.

use crate::compile::SUB_GROUP_SIZE;
use crate::invocation::{Invocation, MAX_PRIVATE_BYTES};
use crate::job::{Chunks, Task};
use crate::kernel::CpuKernel;
use crate::printing::{PrintBuffer, Printing};
use cruller_check::{Buffer, CheckedLaunch, Checker, Mode};
use cruller_runtime::printf::BUFFER_BYTES;
use cruller_runtime::{Argument, Image, Launch, MemFlags, Result, ensure};
use std::ops::Range;
use std::time::Duration;

/// Whole launches as one unit.
pub struct CheckedTask {
    pub launches: Vec<Launch>,
    pub mode: Mode,
}

impl Task for CheckedTask {
    fn units(&self) -> Range<u64> {
        0..1
    }

    fn estimate(&self) -> Option<Duration> {
        None
    }

    fn work(&self, chunks: &mut Chunks) {
        chunks.each(|_| {
            for launch in &self.launches {
                let kernel = CpuKernel::of(launch);
                let printing = kernel.prints().then(|| Printing::new(kernel.name()));
                let printed = printing.as_ref().map(Printing::buffer).transpose()?;
                run(launch, printed, self.mode)?;
                printing.iter().try_for_each(Printing::check_assertions)?;
            }
            Ok(Duration::ZERO)
        });
    }

    fn finish(self: Box<Self>, _busy: Duration) {}
}

fn describe(argument: &Argument) -> cruller_check::Argument {
    match argument {
        Argument::Bits(bits) => cruller_check::Argument::Bits(*bits),
        Argument::Shared(address, _) => cruller_check::Argument::Shared(*address),
        Argument::Local(bytes) => cruller_check::Argument::Local(*bytes),
        Argument::Bytes(bytes) => cruller_check::Argument::Buffer(Buffer::holding(bytes.bytes())),
        Argument::Memory { object, address, .. } => {
            let buffer = Buffer {
                address: *address,
                size: object.size,
                readable: !object.flags.contains(MemFlags::WRITE_ONLY),
                writable: !object.flags.contains(MemFlags::READ_ONLY),
                written: object.written(),
            };
            match &object.image {
                Some(Image { descriptor, .. }) => cruller_check::Argument::Image {
                    descriptor: Buffer::holding(descriptor),
                    pixels: buffer,
                    size: [descriptor.width, descriptor.height, descriptor.depth],
                },
                None => cruller_check::Argument::Buffer(buffer),
            }
        }
    }
}

/// What `launch` may reach other than through its arguments, in ascending order.
fn reachable(launch: &Launch) -> Vec<Buffer> {
    let allocations = launch.shared_memory.iter().flat_map(|shared| &shared.allocations);
    let mut buffers: Vec<_> =
        allocations.map(|at| Buffer::variable(at.start, at.end - at.start)).collect();
    if let Some(lineage) = launch.lineage.as_ref().filter(|lineage| lineage.is_child()) {
        for argument in
            lineage.offspring.arguments.iter().filter(|own| matches!(own, Argument::Memory { .. }))
        {
            match describe(argument) {
                cruller_check::Argument::Buffer(buffer) => buffers.push(buffer),
                cruller_check::Argument::Image { descriptor, pixels, .. } => {
                    buffers.extend([descriptor, pixels])
                }
                _ => {}
            }
        }
        // Of a buffer and its views, the whole stands for all.
        buffers.sort_by_key(|buffer| (buffer.address, u64::MAX - buffer.size));
        buffers.dedup_by(|inner, outer| inner.address + inner.size <= outer.address + outer.size);
    }
    buffers
}

/// Runs all the groups of `launch`.
fn run(launch: &Launch, printed: Option<PrintBuffer>, mode: Mode) -> Result<()> {
    let kernel = CpuKernel::of(launch);
    let range = &launch.range;
    let checked = kernel.checked()?;
    let shared = launch.shared_memory.as_deref();
    let described = CheckedLaunch {
        arguments: launch.arguments.iter().map(describe).collect(),
        offset: range.offset,
        global: range.global,
        local: range.local,
        sub_group_size: checked.kernel.kernel().required_sub_group_size.unwrap_or(SUB_GROUP_SIZE),
        data: crate::loaded::LoadedKernel::of(launch).data_address(),
        printf: printed.as_ref().map(|buffer| Buffer::variable(buffer.address, BUFFER_BYTES)),
        shared: reachable(launch),
        unknown_memory: shared.is_some_and(|shared| shared.is_in_use),
    };
    let private = checked.kernel.private_bytes().saturating_mul(range.group_items());
    ensure!(
        private <= MAX_PRIVATE_BYTES,
        OutOfResources,
        "a group needs {private} bytes of private memory, and the limit is {MAX_PRIVATE_BYTES}"
    );
    // SAFETY: The code is this kernel's, and assumes no facts.
    let mut invocation = unsafe { Invocation::new(&checked.code, launch, printed) }?;
    // SAFETY: The launch keeps its arguments and its program alive, and the print buffer outlives the checker.
    let mut checker = unsafe { Checker::new(&checked.kernel, &described, mode) };
    for group in 0..range.group_count() {
        checker.run_group(group, || invocation.run(group..group + 1));
        invocation.make_room_to_print();
    }
    Ok(())
}
