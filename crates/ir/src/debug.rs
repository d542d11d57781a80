//! What a debugger is told about the source: its variables, their types, and the calls that were inlined.

use crate::{Function, Loc, Module};
use serde::{Deserialize, Serialize};

/// A type of the source. It names others by their index in [`Variable::types`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SourceType {
    Void,
    Number { name: String, size: u64, encoding: Encoding },
    Pointer(usize),
    Array { element: usize, length: u64 },
    Vector { name: String, element: usize, lanes: u64, size: u64 },
    Record { name: String, is_union: bool, size: u64, members: Vec<Member> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Encoding {
    Boolean,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Member {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub offset: u64,
    pub ty: usize,
}

/// Where a variable can be named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    Parameter,
    /// From its declaration until this place or, if that is unknown, in all of its function.
    Until(Loc),
    /// In every function of the kernel.
    Everywhere,
}

/// A variable that a debugger finds through a slot, which therefore stays in memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// Its own type comes first.
    pub types: Vec<SourceType>,
    pub declared: Loc,
    pub visibility: Visibility,
    /// The way from the slot's address to its own. Each step loads a pointer and adds this to it.
    pub path: Vec<u64>,
}

/// The part of one inlined copy of a function that is in one file.
///
/// Locations within the copy have [`FIRST_INLINED_FILE`] plus its index in [`Module::inlined`] as their
/// file, so every pass that keeps a location keeps the chain of calls too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InlinedCall {
    pub function: String,
    pub file: u16,
    pub call: Loc,
}

pub const FIRST_INLINED_FILE: u16 = 1 << 12;

impl Loc {
    /// The innermost of the inlined calls that it is in.
    pub fn inlined(self, calls: &[InlinedCall]) -> Option<&InlinedCall> {
        calls.get(usize::from(self.file.checked_sub(FIRST_INLINED_FILE)?))
    }
}

impl Function {
    /// Every location in it.
    pub fn locs_mut(&mut self) -> impl Iterator<Item = &mut Loc> {
        let variables = self.slots.values_mut().flat_map(|slot| &mut slot.variables);
        let values = self.values.values_mut().map(|inst| &mut inst.loc);
        let exits = self.blocks.values_mut().map(|block| &mut block.exit_loc);
        let declarations = variables.map(|variable| &mut variable.declared);
        values.chain(exits).chain(declarations).chain([&mut self.declared])
    }
}

impl Module {
    /// Does what `-g` asks for a front end that knows only lines: a function begins at its first.
    pub fn declare_functions_at_first_lines(&mut self) {
        for func in self.functions.values_mut() {
            let mut locs = func.values.values().map(|inst| inst.loc);
            func.declared = locs.find(|loc| loc.is_known()).unwrap_or_default();
        }
    }
}
