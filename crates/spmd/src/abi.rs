//! How the CPU device calls a work-group function.

use crate::whereabouts::{Tiling, Whereabouts};
use serde::{Deserialize, Serialize};

/// The local memory of one group.
pub const LOCAL_MEMORY_BYTES: u64 = 256 << 10;

/// Bytes on each side of local memory that inactive lanes may read and write back unchanged. Sub-groups
/// that take turns keep two words just below local memory.
pub const LOCAL_MARGIN_BYTES: u64 = 4096;

/// What all groups of a launch share.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LaunchHeader {
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// The enqueued size.
    pub local_size: [u64; 3],
    pub num_groups: [u64; 3],
    pub work_dim: u64,
    /// The address of the program's [`cruller_ir::DataLayout`] block.
    pub data: u64,
    /// The address of the `printf` buffer.
    pub printf: u64,
    /// The dimension that changes fastest as groups are numbered, in place of the first. Any is
    /// right, if all code for one launch gets the same, and [`Needs::fastest_axis`] is best.
    pub fastest_axis: u64,
    /// Not 0 if the next kernel reads the results at once, so that no store may bypass the cache.
    pub is_chained: u64,
    /// The code writes this, so each thread needs a header of its own.
    pub whereabouts: Whereabouts,
}

/// Runs the groups numbered `first..end`, which is not empty.
///
/// `args` has one word per argument: an address, a scalar's bits or, for a local pointer, its
/// offset from `local`. Local variables come first in `local`. Each thread has one mapping that
/// holds `local` with its margins, then `scratch`, then the stack, which ends at
/// `end_of_private`. Both are aligned to 128 bytes.
pub type GroupFn = unsafe extern "C" fn(
    launch: *mut LaunchHeader,
    args: *const u64,
    local: *mut u8,
    scratch: *mut u8,
    end_of_private: *mut u8,
    first: u64,
    end: u64,
);

/// The memory that a work-group function needs.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Needs {
    /// For local variables.
    pub local_bytes: u64,
    /// For private variables on the stack.
    pub stack_bytes: u64,
    /// The dimension along which it can run neighbouring groups as one.
    pub fastest_axis: u8,
    /// How many such neighbours it takes to fill the SIMD lanes.
    pub groups_per_tile: u64,
    /// Whether a group may wait for another, for another kernel or for the host.
    pub may_wait: bool,
    pub tiling: Tiling,
    pub(crate) frame_bytes: u64,
    /// How many frames a group has, if that is known; otherwise at most one per item.
    pub(crate) frames: Option<u64>,
}

impl Needs {
    /// The `scratch` of a group with this many work-items.
    pub fn scratch_bytes(&self, items: u64) -> u64 {
        self.frame_bytes.saturating_mul(self.frames.unwrap_or(items))
    }
}
