//! Writes a [`crate::CodeMap`] as one unit of DWARF 4.

use crate::map::Span;
use crate::scopes::{Kind, Scope};
use crate::types::{Types, add, text};
use crate::{Error, FrameVariable, FunctionCode, SymbolFile, locations};
use cruller_ir::Loc;
use cruller_ir::debug::Visibility;
use gimli::constants::*;
use gimli::write::AttributeValue::{self, Exprloc, FileIndex, Flag, Udata, UnitRef};
use gimli::write::{
    self, Address, DwarfUnit, EndianVec, Expression, FileId, LineProgram, LineString, Sections,
    Unit, UnitEntryId,
};
use std::collections::HashMap;
use std::ops::Range;

const ENCODING: gimli::Encoding =
    gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };

/// The sections that are not empty, with their names.
pub fn sections(file: &SymbolFile) -> Result<Vec<(&'static str, Vec<u8>)>, Error> {
    let mut dwarf = DwarfUnit::new(ENCODING);
    let mut writer = Writer {
        file,
        unit: &mut dwarf.unit,
        files: HashMap::new(),
        types: Types::default(),
        origins: HashMap::new(),
    };
    writer.begin();
    file.map.functions.iter().for_each(|function| writer.function(function));
    let mut sections = Sections::new(EndianVec::new(gimli::LittleEndian));
    dwarf.write(&mut sections)?;
    let mut found = Vec::new();
    sections.for_each_mut(|id, bytes| {
        found.push((id.name(), bytes.take()));
        Ok::<_, Error>(())
    })?;
    found.retain(|section| !section.1.is_empty());
    Ok(found)
}

struct Writer<'a> {
    file: &'a SymbolFile<'a>,
    unit: &'a mut Unit,
    files: HashMap<u16, FileId>,
    types: Types<'a>,
    /// The entry that stands for each inlined function.
    origins: HashMap<&'a str, UnitEntryId>,
}

fn line_string(text: &str) -> LineString {
    LineString::String(text.bytes().filter(|&byte| byte != 0).collect())
}

impl<'a> Writer<'a> {
    fn path(&self, file: u16) -> &'a str {
        let path = self.file.paths.get(usize::from(file)).filter(|path| !path.is_empty());
        path.map_or("unknown", String::as_str)
    }

    fn address(&self, offset: u32) -> Address {
        Address::Constant(self.file.address + u64::from(offset))
    }

    fn extent(&self, range: &Range<u32>) -> [(DwAt, AttributeValue); 2] {
        let start = AttributeValue::Address(self.address(range.start));
        [(DW_AT_low_pc, start), (DW_AT_high_pc, Udata(range.len() as u64))]
    }

    fn begin(&mut self) {
        let map = self.file.map;
        let first = map.rows().iter().find(|row| row.1.is_known());
        let path = self.path(first.map_or(0, |row| map.in_source(row.1).file));
        let (folder, file) = (line_string("."), line_string(path));
        self.unit.line_program =
            LineProgram::new(ENCODING, Default::default(), folder, None, file, None);
        let own = [
            (DW_AT_producer, text("Cruller")),
            (DW_AT_language, AttributeValue::Language(DW_LANG_OpenCL)),
            (DW_AT_name, text(path)),
        ];
        for (name, value) in own.into_iter().chain(self.extent(&(0..self.file.code.len() as u32))) {
            self.unit.get_mut(self.unit.root()).set(name, value);
        }
    }

    fn file_of(&mut self, loc: Loc) -> FileId {
        let file = self.file.map.in_source(loc).file;
        let (path, lines) = (self.path(file), &mut self.unit.line_program);
        let add = || lines.add_file(line_string(path), lines.default_directory(), None);
        *self.files.entry(file).or_insert_with(add)
    }

    fn function(&mut self, function: &'a FunctionCode) {
        self.lines(function);
        let own = [
            (DW_AT_name, text(&function.name)),
            (DW_AT_external, Flag(true)),
            (DW_AT_frame_base, Exprloc(locations::frame_pointer())),
        ];
        let attributes = own.into_iter().chain(self.extent(&function.range));
        let root = self.unit.root();
        let id = add(self.unit, root, DW_TAG_subprogram, attributes);
        self.scope(id, &Scope::of(function, self.file.map));

        // These are in the work-group function, which the entry point calls.
        let is_global = |own: &&FrameVariable| own.variable.visibility == Visibility::Everywhere;
        let entry = self.file.map.functions.iter().find(|own| own.range.start == self.file.entry);
        let Some(Range { start, end }) = entry.map(|entry| entry.range.clone()) else { return };
        let [start, end] = [start, end].map(|at| self.file.address + u64::from(at));
        for own in function.variables.iter().filter(is_global) {
            self.variable(root, own, locations::frame_called_from(start..end));
        }
    }

    fn lines(&mut self, function: &FunctionCode) {
        let spans = self.file.map.spans(function);
        let Some(start) = spans.first().map(|span| span.range.start) else { return };
        let address = self.address(start);
        self.unit.line_program.begin_sequence(Some(address));
        let mut previous = None;
        for (index, Span { range, loc, part }) in spans.into_iter().enumerate() {
            // A debugger that steps would stop at each row.
            let line = (loc.file, loc.line, part);
            if previous.replace(line) == Some(line) && index > 1 {
                continue;
            }
            let file = self.file_of(loc);
            let row = self.unit.line_program.row();
            (row.file, row.line) = (file, loc.line.into());
            row.address_offset = (range.start - start).into();
            row.prologue_end = index == 1;
            self.unit.line_program.generate_row();
        }
        self.unit.line_program.end_sequence((function.range.end - start).into());
    }

    fn scope(&mut self, id: UnitEntryId, scope: &Scope<'a>) {
        for own in &scope.variables {
            self.variable(id, own, locations::frame_pointer());
        }
        for (&kind, inner) in &scope.children {
            // They count from the unit's first address.
            let ranges = inner.ranges.iter().map(|range| write::Range::OffsetPair {
                begin: range.start.into(),
                end: range.end.into(),
            });
            let ranges = self.unit.ranges.add(write::RangeList(ranges.collect()));
            let ranges = (DW_AT_ranges, AttributeValue::RangeListRef(ranges));
            let child = match kind {
                Kind::Block(_) => add(self.unit, id, DW_TAG_lexical_block, [ranges]),
                Kind::Part(_) => {
                    let block = add(self.unit, id, DW_TAG_lexical_block, [ranges]);
                    // `gdb` drops a block that declares nothing, and shows no labels.
                    let start = AttributeValue::Address(self.address(inner.ranges[0].start));
                    let label = [(DW_AT_name, text("part")), (DW_AT_low_pc, start)];
                    add(self.unit, block, DW_TAG_label, label);
                    block
                }
                Kind::Call { at, function } => {
                    let attributes = [
                        ranges,
                        (DW_AT_abstract_origin, UnitRef(self.origin(function))),
                        (DW_AT_call_file, FileIndex(Some(self.file_of(at)))),
                        (DW_AT_call_line, Udata(at.line.into())),
                    ];
                    add(self.unit, id, DW_TAG_inlined_subroutine, attributes)
                }
            };
            self.scope(child, inner);
        }
    }

    fn origin(&mut self, function: &'a str) -> UnitEntryId {
        *self.origins.entry(function).or_insert_with(|| {
            let inline = (DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
            let root = self.unit.root();
            add(self.unit, root, DW_TAG_subprogram, [(DW_AT_name, text(function)), inline])
        })
    }

    fn variable(&mut self, parent: UnitEntryId, own: &'a FrameVariable, frame: Expression) {
        let tag = match own.variable.visibility {
            Visibility::Parameter => DW_TAG_formal_parameter,
            _ => DW_TAG_variable,
        };
        let attributes = [
            (DW_AT_name, text(&own.variable.name)),
            (DW_AT_type, UnitRef(self.types.entry(self.unit, &own.variable.types))),
            (DW_AT_location, Exprloc(locations::within(frame, own))),
        ];
        add(self.unit, parent, tag, attributes);
    }
}
