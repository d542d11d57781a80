//! What a device implements.

use crate::os::HostBlock;
use crate::{Completion, DeviceFeatures, Event, Executable, Launch, NdRange, Result, Work};
use std::any::Any;
use std::sync::Arc;

pub use crate::os::BUFFER_ALIGNMENT;

/// The most that a program's global and constant variables may take up together.
pub const MAX_VARIABLE_BYTES: u64 = 1 << crate::specialise::MIN_OBJECT_BITS;

/// What kind of device an application sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    Gpu,
}

/// What sets one device apart from another.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub kind: DeviceKind,
    pub name: String,
    /// Programs choose their tuning by it.
    pub vendor: &'static str,
    /// The PCI id of the hardware's maker.
    pub vendor_id: u32,
    /// It changes whenever the compiler does, and so keys whatever holds compiled code.
    pub driver_version: String,
    pub uuid: [u8; 16],
    pub target: DeviceFeatures,
    pub compute_units: u32,
    /// Whether the compute units can be shared out among sub-devices.
    pub divisible: bool,
    pub clock_mhz: u32,
    /// The resolution of profiling times.
    pub timer_nanoseconds: u64,
    /// Whether `fma` is an instruction.
    pub has_fma: bool,
    /// The floats that one instruction works on for one thread.
    pub float_lanes: u32,
    /// Whether its memory is known to correct errors.
    pub corrects_errors: bool,
    pub max_group_sizes: [u64; 3],
    /// Whether a sub-group may wait for another of its group without a barrier.
    pub independent_sub_groups: bool,
    pub preferred_group_multiple: u64,
    pub memory_bytes: u64,
    pub max_allocation_bytes: u64,
    pub cache_bytes: u64,
    pub cache_line_bytes: u32,
    pub local_memory_bytes: u64,
    pub max_parameter_bytes: u64,
    /// Whether local memory is a faster kind than global memory.
    pub dedicated_local_memory: bool,
    /// Whether buffers are used where they lie on the host. If not, there is a [`Backend::memory`].
    pub unified_memory: bool,
    /// Whether kernels reach all of the process's memory: fine-grained system SVM, with atomics.
    pub system_svm: bool,
    /// Whether it takes [`Work::Native`].
    pub runs_native_kernels: bool,
    /// Whether kernels run under the checker. A context then keeps the records that it needs.
    pub is_checked: bool,
    /// The queries of its vendor's extensions, each with its answer.
    pub vendor_queries: Vec<(u32, u32)>,
}

/// A device.
pub trait Backend: Send + Sync {
    fn info(&self) -> &DeviceInfo;

    /// The device's own memory, if it has one.
    fn memory(&self) -> Result<Option<Arc<dyn Memory>>>;

    /// Gives a program's variables their place and initial values. Kernels are compiled later.
    fn load(&self, program: &Arc<Executable>) -> Result<Arc<dyn DeviceProgram>>;

    /// Makes the device's side of a queue that may use so many compute units.
    fn stream(&self, compute_units: u32) -> Result<Box<dyn Stream>>;
}

/// A program on one device.
pub trait DeviceProgram: Send + Sync {
    /// The kernel with this index in the module. Asking again must not lose compiled code.
    fn kernel(&self, index: usize) -> Result<Arc<dyn DeviceKernel>>;

    /// Where its variables are, as [`Executable::data_layout`] places them.
    fn data_address(&self) -> u64;
}

/// A kernel on one device. The device gets it back in each [`Launch`].
pub trait DeviceKernel: Any + Send + Sync {
    /// The most work-items to put in a group if the application leaves the choice to us.
    fn group_size_for(&self, total_items: u64, compute_units: u32) -> u64;

    /// The range to run, which may have other groups where the kernel cannot tell.
    fn regroup(&self, range: NdRange, _compute_units: u32) -> NdRange {
        range
    }

    /// Shows the device a launch that may have to wait in its queue.
    fn foresee(&self, _launch: &Launch) {}
}

/// The device's side of a queue. It gets each command once nothing holds that back.
pub trait Stream: Send + Sync {
    /// The stream again, if its work runs and completes in the order of submission. A command is
    /// then submitted without waiting for its predecessor to complete.
    fn ordered(&self) -> Option<&dyn OrderedStream>;

    /// Does `work` on this thread if it is known to take only microseconds, and says whether it
    /// is all done. Otherwise `work` is what remains, perhaps as [`Work::Begun`]. It never compiles.
    fn run_now(&self, work: &mut Work) -> Result<bool>;

    /// Starts `work` without waiting for it. `work` is dropped before `completion` is finished.
    fn submit(&self, work: Work, completion: Completion);

    /// Lends the device a thread that has to wait for `awaited`. It may return early.
    fn help(&self, awaited: &Event);
}

/// A stream that keeps order, and so can take commands that have no event.
pub trait OrderedStream {
    /// Starts `work` without waiting for it.
    fn append(&self, work: Work) -> Result<()>;

    /// Blocks until all work so far is done.
    fn drain(&self) -> Result<()>;
}

/// A memory apart from the host's.
pub trait Memory: Send + Sync {
    fn allocate(&self, bytes: u64) -> Result<Box<dyn Allocation>>;

    /// Allocates memory that has one address for the host and all devices, and moves to where it is used.
    fn allocate_shared(&self, bytes: u64) -> Result<Box<dyn Allocation>>;

    /// The same, but it stays on the host.
    fn allocate_on_host(&self, bytes: u64) -> Result<Box<dyn Allocation>>;

    /// Makes transfers from and to `block` faster for as long as the result lives.
    fn pin(&self, block: &HostBlock) -> Option<Box<dyn Any + Send + Sync>>;
}

/// A piece of a [`Memory`], freed when dropped.
pub trait Allocation: Send + Sync {
    fn address(&self) -> u64;

    /// Copies `range` of `host` to the same range of this allocation, and waits for that.
    fn upload(&self, host: &HostBlock, range: std::ops::Range<u64>) -> Result<()>;

    /// The reverse of [`upload`](Allocation::upload).
    fn download(&self, host: &HostBlock, range: std::ops::Range<u64>) -> Result<()>;
}
