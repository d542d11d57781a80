//! Differential testing with random kernels.
//!
//! [`generate`] makes a valid, race-free kernel and some launches from a seed. The evaluator in
//! this crate, which shares nothing with the compiler, says what they must give. A [`Runner`]
//! tries them on one tier at one width, and [`shrink`] makes a failing case small.

mod evaluate;
mod generate;
pub mod growth;
mod model;
mod number;
mod operation;
mod print;
mod run;
mod shrink;

pub use evaluate::Results;
pub use generate::{Size, generate};
pub use model::Case;
pub use run::{MAPPINGS, Mapping, Mismatch, Runner};
pub use shrink::shrink;
