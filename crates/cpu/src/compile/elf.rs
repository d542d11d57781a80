//! Links one ELF object from LLVM into code that runs at any address.

use super::{Error, Object};
use crate::arch::{self, FAR_JUMP, Reference};
use cruller_debug::{CodeMap, FunctionCode};
use cruller_ir::Loc;
use cruller_spmd::Lowered;
use object::{
    Object as _, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionKind,
    SymbolIndex,
};
use std::collections::HashMap;

fn malformed(cause: impl ToString) -> Error {
    Error::Load(cause.to_string())
}

/// Fills in the code, the entry, the imports and the map of `linked`. `locs` are what its lines stand for.
pub fn link(
    elf: &[u8],
    lowered: &Lowered,
    locs: &[Loc],
    mut linked: Object,
) -> Result<Object, Error> {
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
    linked.map = map(&file, &places, lowered, locs)?;
    Ok(linked)
}

fn map(
    file: &object::File,
    places: &HashMap<SymbolIndex, usize>,
    lowered: &Lowered,
    locs: &[Loc],
) -> Result<CodeMap, Error> {
    let section =
        file.section_by_name(".debug_line").ok_or_else(|| malformed("it has no lines"))?;
    let mut table = section.data().map_err(malformed)?.to_vec();
    for (offset, relocation) in section.relocations() {
        if let RelocationTarget::Symbol(symbol) = relocation.target()
            && let Some(&place) = places.get(&symbol)
            && let Some(address) = table[offset as usize..].first_chunk_mut()
        {
            *address = (place as i64 + relocation.addend()).to_le_bytes();
        }
    }
    let lines = cruller_debug::line_numbers(&table).map_err(malformed)?;
    let mut functions = Vec::new();
    for (id, func) in lowered.module.functions.iter().filter(|(_, func)| func.is_defined()) {
        let name =
            if id == lowered.entry { cruller_llvm::cpu::ENTRY.into() } else { id.to_string() };
        let Some(symbol) = file.symbol_by_name(&name) else { continue };
        let Some(&start) = places.get(&symbol.index()) else { continue };
        let (name, range) =
            (func.name.clone(), start as u32..(start + symbol.size() as usize) as u32);
        functions.push(FunctionCode {
            name,
            range,
            declared: func.declared,
            variables: Vec::new(),
        });
    }
    functions.sort_by_key(|function| function.range.start);
    let mut map = CodeMap::default();
    for function in functions {
        let bounds = [function.range.start, function.range.end];
        let [first, end] = bounds.map(|at| lines.partition_point(|row| row.0 < at));
        let rows = lines[first..end].iter();
        map.add(function, rows.filter_map(|&(at, line)| Some((at, *locs.get(line - 1)?))));
    }
    Ok(map)
}
