//! Places in the source, from `OpLine` and from `NonSemantic.Shader.DebugInfo`.

use crate::binary::{Id, Inst};
use crate::program::Program;
use crate::{OrFail, Result};
use cruller_ir::{Loc, SourceFile};
use rustc_hash::FxHashMap;

const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// The files that a module names.
#[derive(Default)]
pub struct Sources {
    strings: FxHashMap<Id, String>,
    /// The string of each `DebugSource`.
    names: FxHashMap<Id, Id>,
    /// By the string, its index among the IR's files.
    files: FxHashMap<Id, u16>,
}

impl Sources {
    pub fn add_string(&mut self, id: Id, text: String) {
        self.strings.insert(id, text);
    }

    /// Reads debug information outside functions, from the instruction's number on.
    pub fn declare(&mut self, id: Id, inst: Inst) {
        if let [DEBUG_SOURCE, name, ..] = *inst.operands {
            self.names.insert(id, name);
        }
    }
}

impl Program<'_> {
    /// The place in a file, which is a `DebugSource` or, as also DPC++ has it, a string.
    pub fn place(&mut self, file: Id, line: u64, column: u64) -> Result<Loc> {
        let Sources { strings, names, files } = &mut self.sources;
        let id = names.get(&file).copied().unwrap_or(file);
        let name = strings.get(&id).or_fail("an operand is not a string")?;
        let file = *files.entry(id).or_insert_with(|| {
            self.module.files.push(SourceFile { name: name.clone(), text: None });
            u16::try_from(self.module.files.len() - 1).unwrap_or(u16::MAX)
        });
        Ok(Loc { file, line: line as u32, column: u16::try_from(column).unwrap_or(u16::MAX) })
    }

    /// The place of what follows some debug information, if that changes. What cannot be read is no
    /// reason to refuse a module.
    pub fn place_after(&mut self, inst: Inst) -> Option<Loc> {
        match *inst.operands {
            [DEBUG_LINE, file, line, _, column, ..] => {
                let [line, column] =
                    [line, column].map(|id| self.integer_constant(id).unwrap_or(0));
                Some(self.place(file, line, column).unwrap_or_default())
            }
            [DEBUG_NO_LINE, ..] => Some(Loc::default()),
            _ => None,
        }
    }
}
