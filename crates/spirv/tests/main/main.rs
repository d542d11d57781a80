//! The SPIR-V front end: modules written by hand, damaged ones, and Clang's.

mod addresses;
mod assembler;
mod clang;
mod damage;
mod enqueue;
mod instructions;
mod sycl;
