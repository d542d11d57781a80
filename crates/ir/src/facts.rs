//! What a compiler may assume about the launches of a kernel.

use serde::{Deserialize, Serialize};

/// What is known of one argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ArgFact {
    #[default]
    Unknown,
    /// A scalar or a sampler has these bits.
    Bits(u64),
    /// A by-value argument or an image descriptor has these bytes from `offset` on.
    Bytes { offset: u64, bytes: Vec<u8> },
    /// The memory behind this pointer is reached through no other argument. The kernel may still
    /// reach it through a pointer that it loads.
    Distinct,
}

/// Promises about a launch. Code compiled under them may run only launches that keep them.
/// The default promises nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    /// Every group has exactly this size.
    pub local_size: Option<[u64; 3]>,
    pub global_size: Option<[u64; 3]>,
    pub work_dim: Option<u8>,
    pub zero_offset: bool,
    /// Offset plus global size is at most 2^30 in each dimension.
    pub small_ids: bool,
    /// Every object that an argument points into has at most 2^N bytes.
    pub object_bits: Option<u8>,
    /// One per argument, or fewer.
    pub args: Vec<ArgFact>,
}

impl Facts {
    pub const NONE: Facts = Facts {
        local_size: None,
        global_size: None,
        work_dim: None,
        zero_offset: false,
        small_ids: false,
        object_bits: None,
        args: Vec::new(),
    };
}
