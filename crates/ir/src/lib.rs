//! The intermediate representation of OpenCL programs: an SSA control-flow graph with block parameters.
//!
//! Front ends produce scalar code only: a `float4` is four values. Types with several lanes appear at
//! a later [`Stage`]. Until the last, nothing is undefined but a memory access outside its object.

#![forbid(unsafe_code)]

mod archive;
mod assembly;
mod builder;
pub mod cfg;
pub mod debug;
mod facts;
pub mod fold;
mod function;
mod indirect;
mod layout;
mod link;
mod module;
mod op;
mod parse;
mod pointers;
mod print;
mod types;
mod verify;

pub use archive::Archive;
pub use assembly::Assembly;
pub use builder::Builder;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use facts::{ArgFact, Facts};
pub use function::*;
pub use layout::{DataLayout, Usage};
pub use link::{LinkError, Reach, Slicer, link};
pub use module::*;
pub use op::*;
pub use parse::{ParseError, parse};
pub use pointers::{root, split_offset};
pub use print::inst_text;
pub use types::*;
pub use verify::{VerifyError, verify, verify_function, verify_stage};
