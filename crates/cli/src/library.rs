//! `libcruller.so` once more, under the name of a program, since `cargo install` installs nothing else.
//!
//! The build script has it linked as a shared library. It cannot be run.

#![no_main]

use cruller as _;
