//! A kernel as built for one device, and what it asks of a launch there.

use super::Executable;
use crate::backend::{DeviceKernel, DeviceProgram};
use crate::launch::local_layout;
use crate::{Device, NdRange, Result, ensure, error};
use cruller_ir::Usage;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Instance {
    pub executable: Arc<Executable>,
    program: Arc<dyn DeviceProgram>,
    pub index: usize,
    pub code: Arc<dyn DeviceKernel>,
}

impl Instance {
    pub fn new(
        executable: Arc<Executable>,
        program: Arc<dyn DeviceProgram>,
        index: usize,
    ) -> Result<Instance> {
        Ok(Instance { code: program.kernel(index)?, executable, program, index })
    }

    pub fn definition(&self) -> &cruller_ir::Kernel {
        &self.executable.module().kernels[self.index]
    }

    pub fn usage(&self) -> &Usage {
        self.executable.usage(self.index)
    }

    /// The enqueued block of the same program whose handle is at `address`.
    pub fn block(&self, address: u64) -> Option<Instance> {
        let index = self.executable.block_at(address.checked_sub(self.program.data_address())?)?;
        Instance::new(self.executable.clone(), self.program.clone(), index).ok()
    }

    /// Checks that `device` has room for the kernel's local variables and for local arguments of these sizes.
    pub fn check_local_memory(
        &self,
        device: &Device,
        sizes: impl Iterator<Item = u64>,
    ) -> Result<()> {
        let needed = local_layout(self.usage().local_bytes, sizes).1;
        let limit = device.info().local_memory_bytes;
        ensure!(needed <= limit, OutOfResources, "{needed} bytes of local memory exceed {limit}");
        Ok(())
    }

    /// Checks the shape of a launch, and chooses the group size if none is given.
    pub fn range(
        &self,
        device: &Device,
        offset: Option<&[usize]>,
        global: &[usize],
        local: Option<&[usize]>,
    ) -> Result<NdRange> {
        let definition = self.definition();
        let dimensions = global.len();
        ensure!((1..=3).contains(&dimensions), InvalidWorkDimension, "{dimensions} dimensions");
        let pad =
            |sizes: &[usize], rest| [0, 1, 2].map(|n| sizes.get(n).map_or(rest, |&s| s as u64));
        let product = |sizes: [u64; 3]| sizes.into_iter().try_fold(1u64, u64::checked_mul);
        let offset = pad(offset.unwrap_or_default(), 0);
        let global = pad(global, 1);
        let too_many = || error!(InvalidGlobalWorkSize, "{global:?} is too many work-items");
        let items = product(global).ok_or_else(too_many)?;
        let fits = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
        ensure!(fits, InvalidGlobalOffset, "the offset {offset:?} makes ids overflow");

        let limits = device.info().max_group_sizes;
        let required = definition.required_group_size;
        let local = local.map(|local| pad(local, 1)).or(required).unwrap_or_else(|| {
            let budget = self.code.group_size_for(items, device.compute_units);
            NdRange::choose_local(global, limits, budget, definition.uniform_groups)
        });
        if let Some(required) = required {
            ensure!(local == required, InvalidWorkGroupSize, "the group must be {required:?}");
        }
        let fits = (0..3).all(|axis| local[axis] <= limits[axis]);
        ensure!(fits, InvalidWorkItemSize, "the group {local:?} is not within {limits:?}");
        let most = device.info().target.largest_group;
        let fits = product(local).is_some_and(|items| (1..=most).contains(&items));
        ensure!(fits, InvalidWorkGroupSize, "{local:?} is not 1 to {most} work-items");
        let range = NdRange { dimensions: dimensions as u8, offset, global, local };
        let divides = !definition.uniform_groups || range.is_uniform();
        ensure!(divides, InvalidWorkGroupSize, "the group {local:?} does not divide {global:?}");
        Ok(range)
    }
}
