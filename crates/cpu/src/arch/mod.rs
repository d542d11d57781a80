//! What differs between the architectures that the CPU device runs on.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod host;

pub use host::{
    FAR_JUMP, interrupted, processor, publish_code, relocate, see_published_code, vendor_id,
};

/// A place in an image that refers to another. Both count from the image's start, which is a page's.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    /// ELF's type of relocation.
    pub kind: u32,
    pub place: i64,
    pub target: i64,
}

/// Where a thread was when a signal came.
pub struct Interrupted {
    pub instruction: usize,
    pub stack: usize,
    /// The return address, if calls leave it in a register.
    pub link: Option<usize>,
}
