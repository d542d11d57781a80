//! Optimises one kernel, and runs the passes of every later stage too.
//!
//! No pass changes a bit of any result by its effort or its facts, so every tier computes the same
//! values. Passes know a machine only through its [`cruller_target::Target`].

#![forbid(unsafe_code)]

pub mod addresses;
pub mod alias;
pub mod chains;
pub mod clean;
mod context;
pub mod dispatch;
pub mod edit;
pub mod exclusive;
pub mod fission;
pub mod flatten;
pub mod footprint;
pub mod given;
pub mod hoist;
pub mod induction;
pub mod inline;
mod inlined_calls;
pub mod invariants;
pub mod lanes;
pub mod loop_memory;
pub mod loops;
mod pipeline;
pub mod promote;
pub mod provenance;
pub mod range;
mod runner;
pub mod simplify;
pub mod specialise;
pub mod unroll;
pub mod waiting;
pub mod workload;

pub use context::{Context, Effort};
pub use inline::TooLarge;
pub use pipeline::{kernel, tidy};
pub use runner::{Pass, Runner};
