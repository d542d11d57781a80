//! Where in the source each instruction of a kernel's code comes from.

use crate::Error;
use cruller_ir::Loc;
use cruller_ir::debug::{InlinedCall, Variable};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ops::Range;

/// Places in the code are offsets from its start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CodeMap {
    pub functions: Vec<FunctionCode>,
    /// In ascending order. Each holds until the next, and only a function's first may be unknown.
    rows: Vec<(u32, Loc)>,
    pub inlined: Vec<InlinedCall>,
    /// Such code may hold several copies of one place.
    pub is_optimised: bool,
}

/// A piece of code that comes from one place.
pub(crate) struct Span {
    pub range: Range<u32>,
    pub loc: Loc,
    /// Optimised code is cut into numbered parts, none of which has a place twice.
    pub part: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionCode {
    pub name: String,
    pub range: Range<u32>,
    pub declared: Loc,
    pub variables: Vec<FrameVariable>,
}

/// A variable, and its slot. That is at the frame pointer plus `offset`, rounded down to `align`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameVariable {
    pub variable: Variable,
    pub offset: i64,
    pub align: u64,
}

impl CodeMap {
    /// Adds a function that follows all others. An instruction with no place gets that of the one before.
    pub fn add(&mut self, function: FunctionCode, rows: impl IntoIterator<Item = (u32, Loc)>) {
        self.rows.push((function.range.start, function.declared));
        for row in rows.into_iter().filter(|row| row.1.is_known()) {
            match self.rows.last_mut() {
                Some(last) if last.1 == row.1 => {}
                Some(last) if last.0 == row.0 => *last = row,
                _ => self.rows.push(row),
            }
        }
        self.functions.push(function);
    }

    pub fn rows(&self) -> &[(u32, Loc)] {
        &self.rows
    }

    /// The index of the row for the instruction at this offset, if it has a place.
    pub fn row_at(&self, offset: usize) -> Option<usize> {
        let after = self.rows.partition_point(|row| row.0 as usize <= offset);
        after.checked_sub(1).filter(|&index| self.rows[index].1.is_known())
    }

    /// The same place in a real file, without the calls that led there.
    pub fn in_source(&self, loc: Loc) -> Loc {
        Loc { file: loc.inlined(&self.inlined).map_or(loc.file, |inlined| inlined.file), ..loc }
    }

    /// Whether the program was built with `-g`.
    pub fn is_for_debugger(&self) -> bool {
        self.functions.iter().any(|function| function.declared.is_known())
    }

    /// The pieces of a function's code that have a place.
    pub(crate) fn spans(&self, function: &FunctionCode) -> Vec<Span> {
        let Range { start, end } = function.range;
        let [first, last] = [start, end].map(|at| self.rows.partition_point(|row| row.0 < at));
        let rows = &self.rows[first..last];
        let ends = rows.iter().skip(1).map(|row| row.0).chain([end]);
        let (mut part, mut seen) = (0, HashSet::new());
        let span = |(&(start, loc), end): (&(u32, Loc), u32)| {
            if !seen.insert(loc) {
                (part, seen) = (part + 1, HashSet::from([loc]));
            }
            Span { range: start..end, loc, part: self.is_optimised.then_some(part) }
        };
        rows.iter().zip(ends).filter(|(row, _)| row.1.is_known()).map(span).collect()
    }
}

/// The addresses and line numbers in the `.debug_line` section of an object that has one unit.
pub fn line_numbers(section: &[u8]) -> Result<Vec<(u32, usize)>, Error> {
    let section = gimli::DebugLine::new(section, gimli::LittleEndian);
    let mut rows = section.program(gimli::DebugLineOffset(0), 8, None, None)?.rows();
    let mut found = Vec::new();
    while let Some((_, row)) = rows.next_row()? {
        if let (Some(line), false) = (row.line(), row.end_sequence()) {
            found.push((row.address() as u32, line.get() as usize));
        }
    }
    found.sort_by_key(|row| row.0);
    Ok(found)
}
