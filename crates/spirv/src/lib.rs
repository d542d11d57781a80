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
mod kernel;
mod library;
mod program;
mod routine;
mod types;

pub use kernel::SizeLimit;

use binary::Binary;
use cruller_ir::Module;
use program::Program;
use spirv::Capability;

/// The capabilities that a module may declare.
pub const CAPABILITIES: &[u32] = &[
    Capability::Addresses as u32,
    Capability::Linkage as u32,
    Capability::Kernel as u32,
    Capability::Vector16 as u32,
    Capability::Float16Buffer as u32,
    Capability::Float16 as u32,
    Capability::Float64 as u32,
    Capability::Int8 as u32,
    Capability::Int16 as u32,
    Capability::Int64 as u32,
    Capability::Int64Atomics as u32,
    Capability::GenericPointer as u32,
    Capability::ImageBasic as u32,
    Capability::ImageReadWrite as u32,
    Capability::LiteralSampler as u32,
    Capability::Sampled1D as u32,
    Capability::Image1D as u32,
    Capability::SampledBuffer as u32,
    Capability::ImageBuffer as u32,
    Capability::Groups as u32,
    Capability::SubgroupDispatch as u32,
    Capability::GroupNonUniform as u32,
    Capability::GroupNonUniformVote as u32,
    Capability::GroupNonUniformArithmetic as u32,
    Capability::GroupNonUniformBallot as u32,
    Capability::GroupNonUniformShuffle as u32,
    Capability::GroupNonUniformShuffleRelative as u32,
    Capability::GroupNonUniformClustered as u32,
    Capability::GroupNonUniformRotateKHR as u32,
    Capability::DotProduct as u32,
    Capability::DotProductInput4x8Bit as u32,
    Capability::DotProductInput4x8BitPacked as u32,
    Capability::BitInstructions as u32,
    Capability::ExpectAssumeKHR as u32,
    Capability::AtomicFloat32AddEXT as u32,
    Capability::AtomicFloat64AddEXT as u32,
    Capability::AtomicFloat32MinMaxEXT as u32,
    Capability::AtomicFloat64MinMaxEXT as u32,
];

/// The extensions that a module may declare.
pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_subgroup_rotate",
];

/// The extended instruction sets that a module may import. Debug information is ignored.
pub const INSTRUCTION_SETS: &[&str] = &["OpenCL.std", "OpenCL.DebugInfo.100"];

/// Scalars in all the values and constants of a module, and instructions of IR.
pub const SIZE_LIMIT: u64 = 1 << 24;

/// What is wrong with a module, or what it asks for that is not supported.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use this SPIR-V module: {0}")]
pub struct Error(String);

type Result<T = ()> = std::result::Result<T, Error>;

#[cold]
fn fail<T>(text: impl Into<String>) -> Result<T> {
    Err(Error(text.into()))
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
/// sub-groups of this size. The built-in functions that it calls are left as imports.
pub fn translate(bytes: &[u8], spec_values: &[(u32, u64)], sub_group_size: u32) -> Result<Module> {
    let binary = Binary::read(bytes)?;
    let module = Program::declare(&binary, spec_values)?.define(sub_group_size)?;
    cruller_ir::verify(&module).or_else(|error| fail(error.to_string()))?;
    Ok(module)
}
