//! The device's description, and programs loaded onto it.

use crate::compile::{self, LOCAL_MEMORY_BYTES, Mapping};
use crate::loaded::{LoadedProgram, Programs};
use crate::program::{Tiering, optimising_target};
use crate::settings::{Lanes, Settings, Tier};
use crate::stream::CpuStream;
use crate::{Statistics, pool, system};
use cruller_check::Mode;
use cruller_runtime::backend::*;
use cruller_runtime::cache::Key;
use cruller_runtime::os::exit;
use cruller_runtime::sync::Mutex;
use cruller_runtime::{DeviceFeatures, Executable, Result, features};
use std::sync::Arc;

/// The host's processors as one device.
pub struct Cpu {
    info: DeviceInfo,
    tiering: Arc<Tiering>,
    programs: Arc<Mutex<Programs>>,
    check: Option<Mode>,
}

impl Cpu {
    /// `driver_version` must differ between any two builds whose compilers differ.
    pub fn new(driver_version: &str, settings: &Settings) -> Cpu {
        cruller_llvm::Llvm::locate();
        let (name, clock_mhz) = system::processor();
        let memory_bytes = system::memory_bytes();
        let caches = [libc::_SC_LEVEL3_CACHE_SIZE, libc::_SC_LEVEL2_CACHE_SIZE].map(system::value);
        let is_checked = settings.check.is_some();
        // Applications key their stores of binaries by this, and the checker needs ones with source.
        let driver_version = &format!("{driver_version}{}", if is_checked { ".check" } else { "" });
        let info = DeviceInfo {
            kind: if settings.cpu_as_gpu { DeviceKind::Gpu } else { DeviceKind::Cpu },
            uuid: Key::new(&[name.as_bytes(), &system::identity()]).uuid(),
            name,
            vendor: "Cruller",
            vendor_queries: Vec::new(),
            vendor_id: crate::arch::vendor_id(),
            driver_version: driver_version.to_owned(),
            target: DeviceFeatures {
                keep_source: is_checked,
                is_debugged: settings.debug_folder.is_some(),
                ..features::of_cpu()
            },
            compute_units: pool::threads(),
            divisible: true,
            clock_mhz,
            timer_nanoseconds: 1,
            has_fma: compile::host::targets().first_tier.has_fma,
            float_lanes: compile::host::targets().llvm.vectors.lanes.into(),
            corrects_errors: false,
            max_group_sizes: [cruller_ir::LARGEST_GROUP; 3],
            independent_sub_groups: true,
            preferred_group_multiple: 16,
            memory_bytes,
            max_allocation_bytes: memory_bytes / 2,
            cache_bytes: Some(caches[0].max(caches[1]))
                .filter(|&bytes| bytes > 0)
                .or_else(system::cache_bytes)
                .unwrap_or(0),
            cache_line_bytes: system::value(libc::_SC_LEVEL1_DCACHE_LINESIZE).max(64) as u32,
            local_memory_bytes: LOCAL_MEMORY_BYTES,
            max_parameter_bytes: 4096,
            dedicated_local_memory: false,
            unified_memory: true,
            system_svm: true,
            runs_native_kernels: true,
            is_checked,
        };
        let tiering = Tiering {
            tier: settings.tier,
            mapping: forced_mapping(settings),
            tuning: settings.tuning,
            cache: settings.cache.clone(),
            driver_version: driver_version.to_owned(),
            statistics: Statistics::default(),
        };
        Cpu { info, tiering: Arc::new(tiering), programs: Arc::default(), check: settings.check }
    }

    pub fn statistics(&self) -> &Statistics {
        &self.tiering.statistics
    }
}

fn forced_mapping(Settings { width, lanes, .. }: &Settings) -> Option<Mapping> {
    let or_register = || width.unwrap_or(compile::host::targets().llvm.vectors.lanes);
    let dimension = match lanes {
        None => return width.map(Mapping::plain),
        Some(Lanes::Dimension(axis)) => Some(*axis),
        Some(Lanes::Linear) => None,
        Some(Lanes::Loops) => return Some(Mapping::along_loops(or_register())),
    };
    Some(Mapping::along(dimension, or_register()))
}

impl Backend for Cpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn memory(&self) -> Result<Option<Arc<dyn Memory>>> {
        Ok(None)
    }

    fn load(&self, executable: &Arc<Executable>) -> Result<Arc<dyn DeviceProgram>> {
        exit::watch();
        if self.tiering.tier == Tier::Opt {
            optimising_target(Tier::Opt)?;
        }
        Ok(Arc::new(LoadedProgram::new(executable, &self.tiering, &self.programs)?))
    }

    fn stream(&self, compute_units: u32) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CpuStream { threads: compute_units, check: self.check }))
    }
}
