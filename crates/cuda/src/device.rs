//! Finding the GPUs, and describing them.

use crate::card::Card;
use crate::driver::{Driver, call};
use crate::kernel::{Compiler, GpuProgram};
use crate::memory::GpuMemory;
use crate::plan::Planner;
use crate::stream::GpuStream;
use cruller_runtime::backend::*;
use cruller_runtime::cache::Cache;
use cruller_runtime::{Executable, Result, ensure, features};
use cruller_target::{Target, WARP_SIZE};
use std::ffi::CStr;
use std::sync::Arc;

/// Values of `CUdevice_attribute`.
mod attribute {
    pub const MAX_BLOCK_SIZES: [u32; 3] = [2, 3, 4];
    pub const CLOCK_KHZ: u32 = 13;
    pub const MULTIPROCESSORS: u32 = 16;
    pub const ECC_ENABLED: u32 = 32;
    pub const L2_CACHE_BYTES: u32 = 38;
    pub const THREADS_PER_MULTIPROCESSOR: u32 = 39;
    pub const CAPABILITY_MAJOR: u32 = 75;
    pub const CAPABILITY_MINOR: u32 = 76;
    pub const CONCURRENT_MANAGED_ACCESS: u32 = 89;
    /// What a block has anyway, and what it has if its function asks.
    pub const SHARED_MEMORY: [u32; 2] = [8, 97];

    /// Those that answer `cl_nv_device_attribute_query`, from its first query on: the capability, the
    /// registers of a block, the warp's size, whether copies overlap kernels, whether kernels have a time limit,
    /// whether the memory is the host's, the copy engines, and the PCI bus, slot and domain.
    pub const QUERIED: [u32; 11] =
        [CAPABILITY_MAJOR, CAPABILITY_MINOR, 12, 10, 15, 17, 18, 40, 33, 34, 50];
}

const FIRST_NVIDIA_QUERY: u32 = 0x4000;
const PCI_SLOT_QUERY: u32 = 0x4009;

const NVIDIA_PCI_ID: u32 = 0x10de;

/// How finely CUDA's events measure time.
const EVENT_RESOLUTION_NANOSECONDS: u64 = 500;

/// Earlier GPUs lack double-precision atomics and coherent managed memory.
const LEAST_CAPABILITY: u32 = 60;

/// One GPU as a device.
pub struct Gpu {
    info: DeviceInfo,
    card: Arc<Card>,
    compiler: Arc<Compiler>,
    has_concurrent_managed_memory: bool,
}

/// The machine's GPUs. If there are none, the log says why. `driver_version` must differ between
/// any two builds whose compilers differ.
pub fn discover(driver_version: &str, cache: Option<&Cache>) -> Vec<Gpu> {
    if !cruller_llvm::Llvm::is_installed() {
        tracing::info!("no GPU: there is no LLVM to build programs for one");
        return Vec::new();
    }
    let found = Driver::get().and_then(|driver| {
        let mut count = 0;
        // SAFETY: `count` is valid for writing.
        unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
        Ok((0..count).map(|ordinal| Gpu::new(driver, ordinal, driver_version, cache)).collect())
    });
    let found: Vec<_> = found.unwrap_or_else(|error| vec![Err(error)]);
    let usable =
        found.into_iter().map(|gpu| gpu.inspect_err(|error| tracing::info!("no GPU: {error}")));
    usable.flatten().collect()
}

impl Gpu {
    fn new(
        driver: &'static Driver,
        ordinal: i32,
        driver_version: &str,
        cache: Option<&Cache>,
    ) -> Result<Gpu> {
        let mut device = 0;
        let mut name = [0; 256];
        let mut uuid = [0; 16];
        let mut memory_bytes = 0;
        // SAFETY: Each pointer is valid for what its call writes.
        unsafe {
            call!(driver, cuDeviceGet(&mut device, ordinal))?;
            call!(driver, cuDeviceGetName(name.as_mut_ptr(), name.len() as i32, device))?;
            call!(driver, cuDeviceGetUuid_v2(&mut uuid, device))?;
            call!(driver, cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
        }
        let name =
            CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let card = Arc::new(Card::new(driver, device, memory_bytes));
        let capability = 10 * card.attribute(attribute::CAPABILITY_MAJOR)?
            + card.attribute(attribute::CAPABILITY_MINOR)?;
        ensure!(capability >= LEAST_CAPABILITY, DeviceNotFound, "{name} is older than Pascal");
        let [x, y, z] = attribute::MAX_BLOCK_SIZES.map(|size| card.attribute(size).map(u64::from));
        let [usual_local_bytes, most_local_bytes] =
            attribute::SHARED_MEMORY.map(|own| card.attribute(own));
        // The slot is given together with the number of the function, which is 0.
        let answer = |(query, own)| {
            Ok((query, card.attribute(own)? << if query == PCI_SLOT_QUERY { 3 } else { 0 }))
        };
        let info = DeviceInfo {
            vendor: "NVIDIA Corporation",
            vendor_queries: (FIRST_NVIDIA_QUERY..)
                .zip(attribute::QUERIED)
                .map(answer)
                .collect::<Result<_>>()?,
            kind: DeviceKind::Gpu,
            name,
            vendor_id: NVIDIA_PCI_ID,
            driver_version: driver_version.to_owned(),
            uuid,
            target: features::of_gpu(),
            compute_units: card.attribute(attribute::MULTIPROCESSORS)?,
            divisible: false,
            clock_mhz: card.attribute(attribute::CLOCK_KHZ)? / 1000,
            timer_nanoseconds: EVENT_RESOLUTION_NANOSECONDS,
            has_fma: true,
            float_lanes: 1,
            corrects_errors: card.attribute(attribute::ECC_ENABLED)? != 0,
            max_group_sizes: [x?, y?, z?],
            independent_sub_groups: true,
            preferred_group_multiple: WARP_SIZE.into(),
            memory_bytes,
            max_allocation_bytes: memory_bytes / 2,
            cache_bytes: card.attribute(attribute::L2_CACHE_BYTES)?.into(),
            cache_line_bytes: 128,
            local_memory_bytes: usual_local_bytes?.max(most_local_bytes?).into(),
            max_parameter_bytes: 4096 - size_of::<cruller_gpu::GridHeader>() as u64,
            dedicated_local_memory: true,
            unified_memory: false,
            system_svm: false,
            runs_native_kernels: false,
            is_checked: false,
        };
        let compiler = Compiler {
            target: Target::nvidia(capability),
            planner: Planner::new(
                info.compute_units * card.attribute(attribute::THREADS_PER_MULTIPROCESSOR)?,
            ),
            local_bytes: info.local_memory_bytes,
            cache: cache.cloned(),
            driver_version: driver_version.to_owned(),
        };
        let has_concurrent_managed_memory =
            card.attribute(attribute::CONCURRENT_MANAGED_ACCESS)? != 0;
        Ok(Gpu { info, card, compiler: Arc::new(compiler), has_concurrent_managed_memory })
    }
}

impl Backend for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn memory(&self) -> Result<Option<Arc<dyn Memory>>> {
        Ok(Some(Arc::new(GpuMemory {
            card: self.card.clone(),
            may_manage: self.has_concurrent_managed_memory,
        })))
    }

    fn load(&self, executable: &Arc<Executable>) -> Result<Arc<dyn DeviceProgram>> {
        Ok(Arc::new(GpuProgram::new(&self.card, &self.compiler, executable)?))
    }

    fn stream(&self, _: u32) -> Result<Box<dyn Stream>> {
        Ok(Box::new(GpuStream::new(&self.card)?))
    }
}
