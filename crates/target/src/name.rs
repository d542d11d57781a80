//! The names of the processors that can be compiled for.

use crate::Processor;
use crate::aarch64::{Aarch64, Core};
use crate::x86::{self, X86};
use std::str::FromStr;

/// A kind of CPU, such as `avx2`, `avx512-intel` or `neoverse-v1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    X86(x86::Name),
    Aarch64(Core),
}

impl Name {
    /// What [`Name::from_str`] takes.
    pub const SYNTAX: &str = "sse2, sse4, avx2 or avx512, perhaps followed by -intel or -amd; \
        or armv8, neoverse-n1, neoverse-v1 or neoverse-v2";

    /// The least processor of this kind.
    pub fn processor(self) -> Processor {
        match self {
            Name::X86(name) => Processor::X86(X86::named(name)),
            Name::Aarch64(core) => Processor::Aarch64(Aarch64::named(core)),
        }
    }

    /// Whether it has this machine's architecture.
    pub fn is_native(self) -> bool {
        matches!(self, Name::Aarch64(_)) == cfg!(target_arch = "aarch64")
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Name, String> {
        let name = x86::Name::parse(text).map(Name::X86);
        name.or_else(|| Core::from_name(text).map(Name::Aarch64))
            .ok_or_else(|| format!("expected {}", Name::SYNTAX))
    }
}
