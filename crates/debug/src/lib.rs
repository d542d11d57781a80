//! Maps from machine code to the source, and the ELF files with DWARF that say the same to `gdb` and `perf`.

#![forbid(unsafe_code)]

mod dwarf;
mod elf;
mod locations;
mod map;
mod scopes;
mod types;

pub use elf::{CODE_OFFSET, SymbolFile};
pub use map::{CodeMap, FrameVariable, FunctionCode, line_numbers};

/// Debugging information cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] gimli::read::Error),
    #[error(transparent)]
    Dwarf(#[from] gimli::write::Error),
    #[error(transparent)]
    Elf(#[from] object::write::Error),
}
