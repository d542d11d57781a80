//! Runs code from an ELF file, in which `perf` finds its names and lines as in any library's.

use super::sources;
use cruller_debug::CODE_OFFSET;
use memmap2::{Mmap, MmapOptions};
use std::io::{self, Write};

/// Maps so many bytes of code from a symbol file. The file stays, since reports are made after the run.
pub fn map(symbol_file: &[u8], code_bytes: usize) -> io::Result<Mmap> {
    let mut builder = tempfile::Builder::new();
    let file = builder.prefix("kernel-").suffix(".so").tempfile_in(sources::folder()?)?;
    let (mut file, _) = file.keep()?;
    file.write_all(symbol_file)?;
    // SAFETY: The file is new, and only this user may change it.
    unsafe { MmapOptions::new().offset(CODE_OFFSET).len(code_bytes).map_exec(&file) }
}
