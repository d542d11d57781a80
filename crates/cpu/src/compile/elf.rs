//! Links one ELF object from LLVM into code that runs at any address.

use super::{Error, Object};
use crate::arch::{self, FAR_JUMP, Reference};
use object::{
    Object as _, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionKind,
};
use std::collections::HashMap;

fn malformed(cause: impl ToString) -> Error {
    Error::Load(cause.to_string())
}

/// Fills in the code, the entry and the imports of `linked`.
pub fn link(elf: &[u8], mut linked: Object) -> Result<Object, Error> {
    let file = object::File::parse(elf).map_err(malformed)?;
    let loaded = || {
        file.sections().filter(|section| {
            matches!(section.kind(), SectionKind::Text | SectionKind::ReadOnlyData)
                && section.name() != Ok(".eh_frame")
        })
    };
    let mut starts = HashMap::new();
    for section in loaded() {
        let start = linked.bytes.len().next_multiple_of(section.align().max(1) as usize);
        linked.bytes.resize(start, 0);
        linked.bytes.extend(section.data().map_err(malformed)?);
        starts.insert(section.index(), start);
    }
    let mut places = HashMap::new();
    for symbol in file.symbols() {
        let name = symbol.name().map_err(malformed)?;
        if let Some(start) = symbol.section_index().and_then(|section| starts.get(&section)) {
            places.insert(symbol.index(), start + symbol.address() as usize);
        } else if symbol.is_undefined() && !name.is_empty() {
            linked.bytes.resize(linked.bytes.len().next_multiple_of(8), 0);
            places.insert(symbol.index(), linked.bytes.len());
            linked.bytes.extend(FAR_JUMP);
            linked.imports.push((linked.bytes.len(), name.to_owned()));
            linked.bytes.extend([0; 8]);
        }
    }
    for section in loaded() {
        for (offset, relocation) in section.relocations() {
            let unsupported = || malformed(format!("{relocation:?} is not supported"));
            let (RelocationFlags::Elf { r_type: kind }, RelocationTarget::Symbol(symbol)) =
                (relocation.flags(), relocation.target())
            else {
                return Err(unsupported());
            };
            let target = places
                .get(&symbol)
                .ok_or_else(|| malformed("code refers to a section that is not loaded"))?;
            let at = starts[&section.index()] + offset as usize;
            let reference =
                Reference { kind, place: at as i64, target: *target as i64 + relocation.addend() };
            let word = linked.bytes[at..].first_chunk_mut().ok_or_else(unsupported)?;
            let relocated = arch::relocate(u32::from_le_bytes(*word), reference);
            *word = relocated.ok_or_else(unsupported)?.to_le_bytes();
        }
    }
    let entry = file
        .symbol_by_name(cruller_llvm::cpu::ENTRY)
        .and_then(|symbol| places.get(&symbol.index()));
    linked.entry = *entry.ok_or_else(|| malformed("it has no entry point"))?;
    Ok(linked)
}
