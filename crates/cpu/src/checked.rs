//! Runs a launch under the checker: on one thread, on the first tier.

use crate::compile::{self, Code, SUB_GROUP_SIZE};
use crate::frame::{Frame, MAX_PRIVATE_BYTES};
use crate::kernel::CpuKernel;
use crate::printing::PrintBuffer;
use cruller_check::{Buffer, Checker, Instrumented, Mode};
use cruller_ir::{Kernel, Module};
use cruller_runtime::os::on_compiler_stack;
use cruller_runtime::printf::BUFFER_BYTES;
use cruller_runtime::{Argument, Image, Launch, MemFlags, Result, ensure, error};

/// A kernel's instrumented form, and the code for that.
pub struct Checked {
    kernel: Instrumented,
    code: Code,
}

impl Checked {
    pub fn compile(module: &Module, kernel: &Kernel) -> Result<Checked> {
        let failure =
            |cause: String| error!(OutOfResources, "cannot check `{}`: {cause}", kernel.name);
        on_compiler_stack(|| {
            let kernel = Instrumented::new(module, kernel).map_err(|e| failure(e.to_string()))?;
            let code = compile::first_tier(&kernel.module, kernel.kernel());
            Ok(Checked { code: code.map_err(|e| failure(e.to_string()))?, kernel })
        })
    }
}

fn describe(argument: &Argument) -> cruller_check::Argument {
    match argument {
        Argument::Bits(bits) => cruller_check::Argument::Bits(*bits),
        Argument::Shared(address) => cruller_check::Argument::Shared(*address),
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
pub fn run(launch: &Launch, mut printed: Option<PrintBuffer>, mode: Mode) -> Result<()> {
    let (kernel, range) = (CpuKernel::of(launch), &launch.range);
    let checked = kernel.checked()?;
    let shared = launch.shared.iter().map(|at| Buffer::variable(at.start, at.end - at.start));
    let described = cruller_check::Launch {
        arguments: launch.arguments.iter().map(describe).collect(),
        offset: range.offset,
        global: range.global,
        local: range.local,
        sub_group_size: SUB_GROUP_SIZE,
        data: kernel.data_address(),
        printf: printed.as_ref().map(|buffer| Buffer::variable(buffer.address, BUFFER_BYTES)),
        shared: shared.collect(),
        unknown_memory: launch.unknown_memory,
    };
    let private = checked.kernel.private_bytes().saturating_mul(range.group_items());
    ensure!(
        private <= MAX_PRIVATE_BYTES,
        OutOfResources,
        "a group needs {private} bytes of private memory, and the limit is {MAX_PRIVATE_BYTES}"
    );
    let printf = printed.as_ref().map_or(0, |buffer| buffer.address);
    let mut frame = Frame::new(&checked.code, launch, described.data, printf)?;
    // SAFETY: The launch keeps its arguments and its program alive, and `printed` outlives the checker.
    let mut checker = unsafe { Checker::new(&checked.kernel, &described, mode) };
    for group in 0..range.group_count() {
        checker.run_group(group, || frame.run(group..group + 1));
        printed.iter_mut().for_each(PrintBuffer::make_room);
    }
    Ok(())
}
