//! What one launch prints.

use crate::card::Card;
use crate::memory::Block;
use cruller_runtime::Result;
use cruller_runtime::backend::Allocation;
use cruller_runtime::os::HostBlock;
use cruller_runtime::printf::{self, Printer};
use cruller_runtime::sync::Mutex;
use std::sync::{Arc, OnceLock};

pub struct Printout {
    pub address: u64,
    buffer: Mutex<Option<Block>>,
    printer: Printer,
    outcome: OnceLock<Result<()>>,
}

impl Printout {
    pub fn new(card: &Arc<Card>, kernel_name: &str) -> Result<Printout> {
        let buffer = Block::new(card, printf::BUFFER_BYTES)?;
        buffer.write(0, &printf::empty_header())?;
        Ok(Printout {
            address: buffer.address(),
            buffer: Mutex::new(Some(buffer)),
            printer: Printer::new(kernel_name),
            outcome: OnceLock::new(),
        })
    }

    /// Prints the records of the launch, which has run, and frees their buffer. Only the first call does that.
    pub fn print(&self) -> Result<()> {
        let print = || {
            let buffer = self.buffer.lock().take().expect("this is the first call");
            self.read(&buffer).inspect_err(|error| self.printer.complain(error))?;
            self.printer.check_assertions()
        };
        self.outcome.get_or_init(print).clone()
    }

    fn read(&self, buffer: &Block) -> Result<()> {
        let mut header = [0; printf::HEADER_BYTES];
        buffer.read(0, &mut header)?;
        let mut records = HostBlock::new(printf::used_bytes(header) as u64)?;
        if records.size() > 0 {
            buffer.read(printf::HEADER_BYTES as u64, records.bytes_mut())?;
        }
        self.printer.print(header, records.bytes_mut());
        Ok(())
    }
}
