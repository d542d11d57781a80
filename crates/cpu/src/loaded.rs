//! Programs on the device. Each has its own variables, but those with the same module share their code, their
//! heat and their tuning. So a library that builds its program anew for each call still gets fast.

use crate::kernel::CpuKernel;
use crate::program::{ProgramCode, Tiering};
use cruller_runtime::backend::{DeviceKernel, DeviceProgram};
use cruller_runtime::os::HostBlock;
use cruller_runtime::sync::Mutex;
use cruller_runtime::{Executable, Launch, NdRange, Result};
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};

/// The code of this many released programs is kept.
const MOST_RETIRED: usize = 8;

/// A launch should have this many groups for each thread, so that all threads end at about one time.
const GROUPS_PER_THREAD: u64 = 4;

/// A group is not split below the widest tile.
const SMALLEST_SPLIT_GROUP: u64 = 64;

/// The digest of a module, and whether it is to stay unoptimised.
type Identity = (Vec<u8>, bool);

struct Kernels {
    code: Arc<ProgramCode>,
    kernels: Vec<OnceLock<Arc<CpuKernel>>>,
}

/// The code of a device's programs.
#[derive(Default)]
pub struct Programs {
    /// Each with the number of its programs and of its places in `retired`.
    known: HashMap<Identity, (Arc<Kernels>, usize)>,
    retired: VecDeque<Identity>,
}

impl Programs {
    /// Gives the code if that was its last use, so that it is dropped outside the lock.
    fn release(&mut self, identity: &Identity) -> Option<Arc<Kernels>> {
        let (_, uses) = self.known.get_mut(identity)?;
        *uses -= 1;
        (*uses == 0).then(|| self.known.remove(identity))?.map(|known| known.0)
    }
}

pub struct LoadedProgram {
    programs: Arc<Mutex<Programs>>,
    identity: Identity,
    shared: Arc<Kernels>,
    /// Its global and constant variables.
    data: Arc<HostBlock>,
}

impl LoadedProgram {
    pub fn new(
        executable: &Arc<Executable>,
        tiering: &Arc<Tiering>,
        programs: &Arc<Mutex<Programs>>,
    ) -> Result<Self> {
        let layout = executable.data_layout()?;
        let mut data = HostBlock::aligned(layout.size, layout.align)?;
        let address = data.address();
        data.bytes_mut().fill(0);
        layout.write(executable.module(), data.bytes_mut(), address);

        let identity = (executable.digest().to_vec(), executable.is_unoptimised());
        let mut known = programs.lock();
        let (shared, uses) = known.known.entry(identity.clone()).or_insert_with(|| {
            let code = Arc::new(ProgramCode::new(executable, tiering));
            let kernels = executable.module().kernels.iter().map(|_| OnceLock::new()).collect();
            (Arc::new(Kernels { code, kernels }), 0)
        });
        *uses += 1;
        Ok(LoadedProgram {
            programs: programs.clone(),
            identity,
            shared: shared.clone(),
            data: Arc::new(data),
        })
    }
}

impl Drop for LoadedProgram {
    fn drop(&mut self) {
        let mut programs = self.programs.lock();
        let has_run =
            self.shared.kernels.iter().filter_map(OnceLock::get).any(|kernel| kernel.has_run());
        let released = if !has_run {
            Some(self.identity.clone())
        } else if let Some(at) = programs.retired.iter().position(|other| *other == self.identity) {
            programs.retired.push_back(self.identity.clone());
            programs.retired.remove(at)
        } else {
            programs.retired.push_back(self.identity.clone());
            (programs.retired.len() > MOST_RETIRED).then(|| programs.retired.pop_front()).flatten()
        };
        let unused = released.and_then(|identity| programs.release(&identity));
        drop(programs);
        drop(unused);
    }
}

impl DeviceProgram for LoadedProgram {
    fn kernel(&self, index: usize) -> Result<Arc<dyn DeviceKernel>> {
        let code =
            self.shared.kernels[index].get_or_init(|| CpuKernel::new(&self.shared.code, index));
        Ok(Arc::new(LoadedKernel { code: code.clone(), data: self.data.clone() }))
    }

    fn data_address(&self) -> u64 {
        self.data.address()
    }
}

pub struct LoadedKernel {
    pub code: Arc<CpuKernel>,
    data: Arc<HostBlock>,
}

impl LoadedKernel {
    pub fn of(launch: &Launch) -> &LoadedKernel {
        launch.device_kernel()
    }

    pub fn data_address(&self) -> u64 {
        self.data.address()
    }
}

impl DeviceKernel for LoadedKernel {
    /// A power of two, so that similar launches share a variant.
    fn group_size_for(&self, total_items: u64, compute_units: u32) -> u64 {
        1 << (total_items / (GROUPS_PER_THREAD * u64::from(compute_units))).clamp(16, 256).ilog2()
    }

    fn foresee(&self, launch: &Launch) {
        self.code.foresee(launch);
    }

    /// Halves groups that are too few for the threads, from the last dimension on.
    fn regroup(&self, mut range: NdRange, compute_units: u32) -> NdRange {
        let can_split = |range: &NdRange| {
            range.group_count() < GROUPS_PER_THREAD * u64::from(compute_units)
                && range.group_items() >= 2 * SMALLEST_SPLIT_GROUP
        };
        if compute_units > 1 && can_split(&range) && range.is_uniform() && !self.code.tells_groups()
        {
            while let Some(axis) =
                (0..3).rfind(|&axis| can_split(&range) && range.local[axis].is_multiple_of(2))
            {
                range.local[axis] /= 2;
            }
        }
        range
    }
}
