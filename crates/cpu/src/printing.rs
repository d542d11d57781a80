//! The `printf` buffers of a launch: one for each thread, emptied between groups.
//!
//! A launch can therefore print any amount. Only what a few groups print together has a limit.

use cruller_runtime::Result;
use cruller_runtime::os::HostBlock;
use cruller_runtime::printf::{self, BUFFER_BYTES, HEADER_BYTES, Printer};
use cruller_runtime::sync::Mutex;

/// Small groups run together, up to this many work-items, before their buffer is looked at.
pub const ITEMS_AT_ONCE: u64 = 1024;

/// A buffer that holds less than this is not worth a system call yet.
const WORTH_WRITING: usize = 64 << 10;

pub struct Printing {
    printer: Printer,
    /// The buffers that no thread is using, all empty.
    idle: Mutex<Vec<HostBlock>>,
}

impl Printing {
    pub fn new(kernel_name: &str) -> Printing {
        Printing { printer: Printer::new(kernel_name), idle: Mutex::default() }
    }

    /// Fails if an `assert` did, in the buffers that have been given back.
    pub fn check_assertions(&self) -> Result<()> {
        self.printer.check_assertions()
    }

    pub fn buffer(&self) -> Result<PrintBuffer<'_>> {
        let idle = self.idle.lock().pop();
        let mut block = idle.map_or_else(|| HostBlock::new(BUFFER_BYTES), Ok)?;
        block.bytes_mut()[..HEADER_BYTES].copy_from_slice(&printf::empty_header());
        Ok(PrintBuffer { printing: self, address: block.address(), block: Some(block) })
    }
}

/// One thread's buffer. Dropping it prints what it holds.
pub struct PrintBuffer<'a> {
    printing: &'a Printing,
    pub address: u64,
    /// It is there until the buffer is dropped.
    block: Option<HostBlock>,
}

impl PrintBuffer<'_> {
    /// Leaves nearly all of the buffer to the groups that run next.
    pub fn make_room(&mut self) {
        self.print_from(WORTH_WRITING);
    }

    fn print_from(&mut self, least_bytes: usize) {
        let parts = self.block.as_mut().and_then(|block| block.bytes_mut().split_first_chunk_mut());
        if let Some((header, records)) = parts
            && printf::used_bytes(*header) >= least_bytes
        {
            self.printing.printer.print(*header, records);
            *header = printf::empty_header();
        }
    }
}

impl Drop for PrintBuffer<'_> {
    fn drop(&mut self) {
        self.print_from(1);
        self.printing.idle.lock().extend(self.block.take());
    }
}
