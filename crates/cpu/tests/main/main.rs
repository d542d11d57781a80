//! The CPU device under the runtime's Rust API.

mod binaries;
mod chains;
mod forks;
mod graphs;
mod huge;
mod rig;
mod separate_memory;
mod stacks;
mod tiers;
