//! The SPIR-V front end: a module for the OpenCL environment in, IR out.
//!
//! SPIR-V and the IR differ in a few ways. A composite value becomes one IR value per scalar in
//! it. `OpPhi` becomes block parameters. Integers have no sign in either, so the instruction
//! chooses among the built-in library's overloads. Nothing in the input is trusted: what the
//! translation does not check, the IR's verifier does.

#![forbid(unsafe_code)]

mod annotations;
mod binary;
mod body;
mod constant;
mod debug;
mod kernel;
mod library;
mod program;
mod requirements;
mod routine;
mod types;

pub use kernel::SizeLimit;
pub use requirements::{CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, OPTIONAL_CAPABILITIES};

use binary::Binary;
use cruller_ir::Module;
use program::Program;

/// Scalars in all the values and constants of a module, and instructions of IR.
pub const SIZE_LIMIT: u64 = 1 << 24;

/// What is wrong with a module, or what it asks for that is not supported.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use this SPIR-V module: {text}")]
pub struct Error {
    text: String,
    /// Whether the module may well be valid.
    pub is_unsupported: bool,
}

type Result<T = ()> = std::result::Result<T, Error>;

#[cold]
fn fail<T>(text: impl Into<String>) -> Result<T> {
    Err(Error { text: text.into(), is_unsupported: false })
}

#[cold]
fn unsupported<T>(text: impl Into<String>) -> Result<T> {
    Err(Error { text: text.into(), is_unsupported: true })
}

fn require(condition: bool, text: &str) -> Result {
    if condition { Ok(()) } else { fail(text) }
}

/// Turns what is missing into an error.
trait OrFail<T> {
    fn or_fail(self, text: &str) -> Result<T>;
}

impl<T> OrFail<T> for Option<T> {
    fn or_fail(self, text: &str) -> Result<T> {
        self.map_or_else(|| fail(text), Ok)
    }
}

/// The id and the size in bytes of each specialisation constant. It checks the module's framing
/// and declarations, but not its functions.
pub fn spec_constants(bytes: &[u8]) -> Result<Vec<(u32, usize)>> {
    let binary = Binary::read(bytes)?;
    Ok(Program::declare(&binary, &[])?.spec_constants)
}

/// The limits that a module sets on the memory of its kernels' arguments.
pub fn size_limits(bytes: &[u8], spec_values: &[(u32, u64)]) -> Result<Vec<SizeLimit>> {
    let binary = Binary::read(bytes)?;
    // LLVM's tools write `MaxByteOffset` for the least size of what a C++ reference refers to.
    if binary.is_from_llvm() {
        return Ok(Vec::new());
    }
    Program::declare(&binary, spec_values)?.size_limits()
}

/// Translates a module, with these bits for its specialisation constants by id, for a device with
/// sub-groups of these sizes. The built-in functions that it calls are left as imports.
pub fn translate(
    bytes: &[u8],
    spec_values: &[(u32, u64)],
    sub_group_sizes: &[u32],
) -> Result<Module> {
    let binary = Binary::read(bytes)?;
    let module = Program::declare(&binary, spec_values)?.define(sub_group_sizes)?;
    cruller_ir::verify(&module).or_else(|error| fail(error.to_string()))?;
    Ok(module)
}
