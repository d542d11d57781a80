//! The OpenCL C front end: source text in, IR and a build log out.
//!
//! `preprocess` turns the source into tokens. `parse` reads them and has `check` build a
//! typed tree in which every conversion is explicit. `lower` turns the functions that are
//! needed into IR; it also evaluates constant expressions, by folding them as it lowers.
//!
//! Nothing is read at start-up: predefined macros, types and built-in functions are looked up
//! when their names first appear.

#![forbid(unsafe_code)]

mod ast;
mod attribute_names;
mod check;
mod diagnostics;
mod lexer;
pub mod limits;
mod literal;
mod lower;
mod names;
mod options;
mod parse;
mod preprocess;
mod source;
mod token;
mod types;
mod warning;

pub use options::{DeviceFeatures, OptionError, Options};
pub use source::standalone_file;

use ast::Program;
use bumpalo::Bump;
use cruller_ir::{Archive, Module};
use diagnostics::{Diagnostics, Result};
use names::Names;
use options::Dialect;
use source::Sources;
use std::collections::BTreeMap;

/// The stack that [`compile`] may need for a source at the [`limits`].
pub const STACK_BYTES: usize = 32 << 20;

/// A translation unit and how to compile it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// What messages call the source.
    pub name: &'a str,
    pub source: &'a [u8],
    /// Embedded headers by name. They are found before any file.
    pub headers: &'a [(String, Vec<u8>)],
    pub options: &'a Options,
    pub target: &'a DeviceFeatures,
    /// The table of built-in functions.
    pub signatures: Archive<'static>,
}

/// What compiling gave.
#[derive(Debug)]
pub struct Output {
    /// `None` if there was an error.
    pub module: Option<Module>,
    /// Errors and warnings.
    pub log: String,
    /// A source that gives the same module with the same options and no other file.
    pub standalone: Vec<u8>,
}

/// The built-in library.
#[derive(Debug)]
pub struct Library {
    pub module: Module,
    /// The entries of the table for [`Input::signatures`].
    pub signatures: BTreeMap<String, Vec<u8>>,
}

/// Compiles a translation unit. The caller provides [`STACK_BYTES`] of stack and the default
/// floating-point mode.
pub fn compile(input: &Input) -> Output {
    let arena = Bump::new();
    let mut unit = Unit::new(&arena, input, false);
    let module = unit.parse().and_then(|program| unit.lower(program)).ok();
    let standalone = if module.is_some() { unit.sources.standalone() } else { Vec::new() };
    Output { module, log: unit.log(), standalone }
}

/// Compiles the built-in library, in which every function is overloadable and may be used
/// before it is declared, and the IR's operations are available as `__ir_NAME`.
/// The error is the build log.
pub fn compile_library(input: &Input) -> std::result::Result<Library, String> {
    let arena = Bump::new();
    let mut unit = Unit::new(&arena, input, true);
    let library = unit.parse().and_then(|program| {
        let signatures = lower::signatures(&program.functions, &mut unit.diagnostics)?;
        Ok(Library { module: unit.lower(program)?, signatures })
    });
    library.map_err(|_| unit.log())
}

/// What every stage needs.
struct Unit<'a> {
    arena: &'a Bump,
    input: &'a Input<'a>,
    dialect: Dialect,
    sources: Sources<'a>,
    names: Names<'a>,
    diagnostics: Diagnostics,
}

impl<'a> Unit<'a> {
    fn new(arena: &'a Bump, input: &'a Input<'a>, is_library: bool) -> Unit<'a> {
        Unit {
            arena,
            input,
            dialect: Dialect::new(input.options, input.target, is_library),
            sources: Sources::new(arena, input),
            names: Names::new(),
            diagnostics: Diagnostics::new(input.options),
        }
    }

    fn parse(&mut self) -> Result<Program<'a>> {
        let tokens = preprocess::run(self)?;
        parse::run(self, &tokens)
    }

    fn lower(&mut self, program: Program<'a>) -> Result<Module> {
        let module = lower::run(self, program)?;
        self.diagnostics.check().map(|()| module)
    }

    fn log(&self) -> String {
        self.diagnostics.render(&self.sources)
    }
}
