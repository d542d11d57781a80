//! Cruller's intermediate representation: an SSA control-flow graph with block parameters.
//!
//! Front ends produce scalar code only: a `float4` is four values. Types with several lanes
//! appear when the SPMD pass runs work-items side by side. No operation has undefined
//! behaviour except a memory access outside its object.

#![forbid(unsafe_code)]

mod archive;
mod builder;
mod facts;
mod function;
mod module;
mod op;
mod types;

pub use archive::Archive;
pub use builder::Builder;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use facts::{ArgFact, Facts};
pub use function::*;
pub use module::*;
pub use op::*;
pub use types::*;
