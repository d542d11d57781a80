//! Says what a kernel was doing when it made a bad access.
//!
//! This runs in a signal handler, perhaps after the kernel has damaged the heap. It allocates nothing and
//! takes no lock.

use super::running::Running;
use crate::kernel::CpuKernel;
use cruller_runtime::Argument;
use std::io::{self, Cursor, Write};
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

/// `si_code` for a page that is mapped, but not for this use.
const PROTECTED_PAGE: i32 = 2;

const LONGEST_QUOTE: usize = 160;

/// Reports a fault, if it is in a kernel and is the process's first there.
///
/// # Safety
/// `info` and `context` are what a handler was given.
pub unsafe fn report(info: &libc::siginfo_t, context: *mut libc::c_void, host_has_handler: bool) {
    static REPORTER: AtomicU32 = AtomicU32::new(0);
    static IS_WRITTEN: AtomicBool = AtomicBool::new(false);
    Running::inspect(|running| {
        // SAFETY: These signals have an address, unless the processor refused its very form.
        let address = (info.si_code != libc::SI_KERNEL).then(|| unsafe { info.si_addr() } as u64);
        let nearest = address.and_then(|address| nearest_argument(running, address));
        // A garbage collector protects its memory in order to see writes, and lets them go on.
        let is_inside = nearest.as_ref().zip(address).is_some_and(|(own, at)| own.1.contains(&at));
        if host_has_handler && is_inside && info.si_code == PROTECTED_PAGE {
            return;
        }
        if REPORTER.swap(std::process::id(), AcqRel) == std::process::id() {
            // This thread must not end the process before the first has spoken.
            cruller_runtime::os::spin_until(Duration::from_secs(1), || IS_WRITTEN.load(Acquire));
            return;
        }
        let mut text = Cursor::new([0; 1024]);
        // SAFETY: By the contract.
        let row = unsafe { running.row(context) };
        // What does not fit is left out.
        let _ = describe(&mut text, running, row, address, nearest);
        // SAFETY: So many bytes are there.
        unsafe { libc::write(2, text.get_ref().as_ptr().cast(), text.position() as usize) };
        IS_WRITTEN.store(true, Release);
    });
}

/// The index and the memory of the argument that is nearest to an address.
fn nearest_argument(running: &Running, address: u64) -> Option<(usize, Range<u64>)> {
    let extents = running.launch.arguments.iter().map(|argument| match argument {
        Argument::Memory { object, address, .. } => Some(*address..address + object.size),
        Argument::Shared(_, Some(pointee)) => pointee.extent(),
        _ => None,
    });
    let extents = extents.enumerate().filter_map(|(index, extent)| Some((index, extent?)));
    extents.min_by_key(|(_, own)| {
        own.start.saturating_sub(address).max(address.saturating_sub(own.end))
    })
}

fn describe(
    out: &mut impl Write,
    running: &Running,
    row: Option<usize>,
    address: Option<u64>,
    nearest: Option<(usize, Range<u64>)>,
) -> io::Result<()> {
    let Running { code, launch, .. } = *running;
    let (executable, kernel) = CpuKernel::of(launch).definition();
    writeln!(out, "cruller: kernel `{:.300}` crashed on a bad memory access", code.name)?;
    if let Some(loc) = row.map(|row| code.map.in_source(code.map.rows()[row].1)) {
        let file = executable.module().files.get(usize::from(loc.file));
        let name = file.map_or("?", |file| &file.name);
        writeln!(out, "  at {name}:{}:{}", loc.line, loc.column)?;
        if let Some(line) = executable.source_line(loc) {
            writeln!(out, "      {line:.LONGEST_QUOTE$}")?;
        }
    }
    // SAFETY: The header outlives `running`, and the code that writes it is interrupted.
    let header = unsafe { running.header.read_volatile() };
    match code.running_items(&header).map(|[x, y, z]| (x, y, z)) {
        [first, last] if first == last => writeln!(out, "  in work-item {first:?}")?,
        [first, last] => writeln!(out, "  in a work-item from {first:?} to {last:?}")?,
    }
    match (address, nearest) {
        (None, _) => writeln!(out, "  the address is one that no process can have")?,
        (Some(address), None) => writeln!(out, "  the address is {address:#x}")?,
        (Some(address), Some((index, Range { start, end }))) => {
            let (distance, place) = match address {
                _ if address < start => (start - address, "before"),
                _ if address < end => (address - start, "into"),
                _ => (address - end, "past the end of"),
            };
            let (name, size) = (&kernel.args[index].name, end - start);
            write!(out, "  the address {address:#x} is {distance} bytes {place} ")?;
            writeln!(out, "argument {index}, `{name}`, which has {size} bytes")?;
        }
    }
    writeln!(out, "  `cruller check -- PROGRAM` finds the first bad access, which may be earlier")
}
