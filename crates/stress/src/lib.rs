//! Differential testing with random kernels.
//!
//! [`generate`] makes a valid, race-free kernel and some launches from a seed. The evaluator in
//! this crate, which shares nothing with the compiler, says what they must give. A [`Worker`]
//! tries them on one tier at one width, and [`shrink`] makes a failing case small.
//!
//! A [`Script`] does the like for the API: it is a random sequence of calls, checked against a model.

mod api;
mod arguments;
mod evaluate;
mod generate;
pub mod growth;
mod model;
mod number;
mod operation;
mod parameter;
mod print;
mod run;
mod shrink;
mod sparse;
mod waiting;
mod worker;

pub use api::Script;
pub use evaluate::Results;
pub use generate::{Promises, Size, generate};
pub use model::Case;
pub use run::{MAPPINGS, Mapping, Mismatch, Runner, Target};
pub use shrink::shrink;
pub use worker::{Worker, serve};
