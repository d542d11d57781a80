//! Compiles IR with an LLVM that is loaded at run time: text goes in, and an object file or
//! assembly comes out. LLVM gets no fast-math flags, so it never changes a result.

pub mod cpu;
mod fatal;
mod installation;
mod library;
mod neighbours;
pub mod ptx;
mod room;
mod search;
mod shim;
mod text;

pub use installation::Installation;
pub use library::{Llvm, Output};
pub use neighbours::outlasts_exit;

/// LLVM is missing, or refused what it was given.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("LLVM is turned off by CRULLER_LLVM=off")]
    Off,
    #[error(
        "found no libLLVM of a version from {} to {}: install one, such as Debian's libllvm19 or \
         Fedora's llvm-libs, set CRULLER_LLVM to its path, or use a package of Cruller, which has its own",
        search::OLDEST,
        search::NEWEST
    )]
    Missing,
    #[error("cannot use {path} as LLVM: {cause}")]
    Unusable { path: String, cause: String },
    #[error("there is not enough memory for LLVM")]
    NoRoom,
    #[error("LLVM ran out of memory or met a fatal error, and this process will not use it again")]
    Lost,
    #[error("LLVM failed to {step}: {cause}")]
    Failed { step: &'static str, cause: String },
}
