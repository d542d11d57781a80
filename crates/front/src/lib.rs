//! What the OpenCL C and SPIR-V front ends share: the numeric types of the source languages,
//! the signatures of the built-in library, and an instruction builder that folds constants.

#![forbid(unsafe_code)]

mod embedded;
mod emit;
mod imports;
mod num;
mod printf;
mod signature;

pub use embedded::{LARGEST_SEARCHED, expose_pointers};
pub use emit::Emitter;
pub use imports::Imports;
pub use num::Num;
pub use printf::PrintfArg;
pub use signature::{Base, Form, Opaque, Param, Pointer, Shape, Signature, link_name};
