//! Every `CRULLER_*` environment variable of the product, and the one way to read them.
//!
//! What a value means is up to the crate that it steers, which reads it once.

#![forbid(unsafe_code)]

#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
compile_error!("Cruller runs on Linux with glibc, on x86-64 and AArch64");

use std::ffi::OsString;
use std::io::Write;

/// An environment variable. An empty one counts as unset.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub name: &'static str,
    /// Its good values, in words.
    pub expected: &'static str,
}

macro_rules! variables {
    ($($name:ident: $expected:literal,)*) => {
        $(pub const $name: Variable =
            Variable { name: concat!("CRULLER_", stringify!($name)), expected: $expected };)*

        #[cfg(test)]
        const ALL: &[Variable] = &[$($name),*];
    };
}

variables! {
    CACHE: "a folder or off",
    CHECK: "0, 1 or strict",
    CHECK_LOG: "a file",
    DEBUG: "a folder",
    DEVICE_TYPE: "cpu or gpu",
    LANES: "0, 1, 2, linear or loops",
    LLVM: "a library or off",
    LOG: "a level such as warn, or a list such as warn,cruller_cpu=debug",
    PERF: "0 or 1",
    PROCESSOR: "sse2, sse4, avx2 or avx512, perhaps followed by -intel or -amd; or armv8, neoverse-n1, neoverse-v1 or neoverse-v2",
    PROFILE: "a file",
    THREADS: "a number from 1 to 4096",
    TIER: "auto, fast or opt",
    TUNE: "on, off or eager",
    WIDTH: "a power of two up to 64",
}

impl Variable {
    /// The value as it is, for one that may be a path.
    pub fn raw(self) -> Option<OsString> {
        std::env::var_os(self.name).filter(|text| !text.is_empty())
    }

    /// What `parse` makes of the value. One that it refuses is reported, and counts as unset.
    pub fn parse<T>(self, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let text = self.raw()?;
        let value = text.to_str().and_then(parse);
        if value.is_none() {
            let Variable { name, expected } = self;
            tell_user(format_args!("ignoring {name}={}: expected {expected}", text.display()));
        }
        value
    }

    /// The meaning of the value, which must be one of `words`.
    pub fn choose<T: Copy>(self, words: &[(&str, T)]) -> Option<T> {
        self.parse(|text| words.iter().find(|(word, _)| *word == text).map(|&(_, value)| value))
    }
}

/// Writes a line to standard error, for what a user must hear of even with logging off.
pub fn tell_user(message: std::fmt::Arguments) {
    // The host may have closed the stream.
    let _ = std::io::stderr().write_all(format!("cruller: {message}\n").as_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_variable_has_a_row_in_the_manual() {
        let manual = include_str!("../../../docs/configuration.md");
        for variable in super::ALL {
            assert!(manual.contains(&format!("\n| `{}=", variable.name)), "{}", variable.name);
        }
    }
}
