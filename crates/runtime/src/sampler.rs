//! Samplers.

use crate::{Context, Header};
use std::sync::Arc;

/// What a coordinate outside the image means. The values are OpenCL C's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

/// How pixels are combined. The values are OpenCL C's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Nearest = 0x10,
    Linear = 0x20,
}

/// A sampler.
#[repr(C)]
pub struct Sampler {
    pub header: Header,
    pub context: Arc<Context>,
    pub normalised: bool,
    pub addressing: Addressing,
    pub filter: Filter,
    /// The list that the application gave, to give back.
    pub properties: Vec<u64>,
}

impl Sampler {
    /// The value that a kernel sees.
    pub(crate) fn bits(&self) -> u64 {
        u64::from(self.normalised) | self.addressing as u64 | self.filter as u64
    }
}
