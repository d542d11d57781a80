//! The container that applications store. `docs/binaries.md` describes it.
//!
//! Nothing here may change its encoding: new kinds of input are added at the end of [`Unit`].

use crate::{Result, ensure, error};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const MAGIC: &[u8; 8] = b"\x7fCRULLER";
const VERSION: u32 = 1;

/// How far a program has been built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryKind {
    Object,
    Library,
    Executable,
}

/// The self-contained input of one translation unit.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Unit {
    Source {
        #[serde(with = "serde_bytes")]
        text: Vec<u8>,
        options: String,
    },
    Spirv {
        #[serde(with = "serde_bytes")]
        module: Vec<u8>,
        /// The id and the bits of each specialisation constant that was set.
        constants: Vec<(u32, u64)>,
        options: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Container<'a> {
    pub kind: BinaryKind,
    pub units: Vec<Arc<Unit>>,
    /// Names the compiler and target that made `ir`, which no other may read.
    pub producer: &'a str,
    #[serde(with = "serde_bytes")]
    pub ir: &'a [u8],
}

impl<'a> Container<'a> {
    pub fn write(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("a container has only plain data");
        [MAGIC, &VERSION.to_le_bytes()[..], blake3::hash(&body).as_bytes(), &body].concat()
    }

    pub fn read(bytes: &'a [u8]) -> Result<Container<'a>> {
        let damaged = || error!(InvalidBinary, "the program binary is damaged");
        let foreign = || error!(InvalidBinary, "this is not a program binary of Cruller's");
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        ensure!(version == VERSION, InvalidBinary, "binary format {version} is of a later release");
        let (checksum, body) = rest.split_first_chunk().ok_or_else(damaged)?;
        if blake3::hash(body) != *checksum {
            return Err(damaged());
        }
        postcard::from_bytes(body).map_err(|_| damaged())
    }
}
