//! The device's side of a queue under the checker. A launch runs on one thread, group after group.

use crate::compile::SUB_GROUP_SIZE;
use crate::invocation::{Invocation, MAX_PRIVATE_BYTES};
use crate::job::{Chunks, Job, Task};
use crate::kernel::CpuKernel;
use crate::pool::Pool;
use crate::printing::{PrintBuffer, Printing};
use crate::stream::CpuStream;
use cruller_check::{Buffer, CheckedLaunch, Checker, Mode};
use cruller_runtime::backend::{OrderedStream, Stream};
use cruller_runtime::printf::BUFFER_BYTES;
use cruller_runtime::{Argument, Completion, Event, Image, Launch, MemFlags, Result, Work, ensure};
use std::ops::Range;
use std::time::Duration;

pub struct CheckedStream {
    pub mode: Mode,
    /// It does all but launches.
    pub unchecked: CpuStream,
}

impl Stream for CheckedStream {
    fn ordered(&self) -> Option<&dyn OrderedStream> {
        None
    }

    fn run_now(&self, work: &mut Work) -> Result<bool> {
        Ok(matches!(work, Work::Nothing))
    }

    fn submit(&self, work: Work, completion: Completion) {
        let Work::Launch(launch) = work else { return self.unchecked.submit(work, completion) };
        let task = CheckedTask { launch, mode: self.mode };
        Pool::get().submit(Job::new(Box::new(task), completion, 1));
    }

    fn help(&self, awaited: &Event) {
        self.unchecked.help(awaited);
    }
}

/// A whole launch as one unit.
struct CheckedTask {
    launch: Launch,
    mode: Mode,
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
            let kernel = CpuKernel::of(&self.launch);
            let printing = kernel.prints().then(|| Printing::new(kernel.name()));
            let printed = printing.as_ref().map(Printing::buffer).transpose()?;
            run(&self.launch, printed, self.mode)?;
            printing.iter().try_for_each(Printing::check_assertions).map(|()| Duration::ZERO)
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

/// Runs all the groups of `launch`.
fn run(launch: &Launch, printed: Option<PrintBuffer>, mode: Mode) -> Result<()> {
    let kernel = CpuKernel::of(launch);
    let range = &launch.range;
    let checked = kernel.checked()?;
    let shared = launch.shared_memory.as_deref();
    let allocations = shared.iter().flat_map(|shared| &shared.allocations);
    let described = CheckedLaunch {
        arguments: launch.arguments.iter().map(describe).collect(),
        offset: range.offset,
        global: range.global,
        local: range.local,
        sub_group_size: checked.kernel.kernel().required_sub_group_size.unwrap_or(SUB_GROUP_SIZE),
        data: crate::loaded::LoadedKernel::of(launch).data_address(),
        printf: printed.as_ref().map(|buffer| Buffer::variable(buffer.address, BUFFER_BYTES)),
        shared: allocations.map(|at| Buffer::variable(at.start, at.end - at.start)).collect(),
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
