//! Devices and sub-devices.

use crate::backend::{Backend, DeviceInfo};
use crate::{Header, Result, ensure};
use std::sync::Arc;

/// How to share out a device's compute units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Partition {
    /// As many sub-devices as fit, with this many units each.
    Equally(u32),
    /// One sub-device per count.
    ByCounts(Vec<u32>),
}

/// A device, or a share of one.
#[repr(C)]
pub struct Device {
    pub header: Header,
    pub(crate) backend: Arc<dyn Backend>,
    pub compute_units: u32,
    /// For a sub-device, what it was made from and how.
    pub parent: Option<(Arc<Device>, Partition)>,
}

impl Device {
    pub fn new(backend: Arc<dyn Backend>) -> Arc<Device> {
        let compute_units = backend.info().compute_units;
        Arc::new(Device { header: Header::default(), backend, compute_units, parent: None })
    }

    pub fn info(&self) -> &DeviceInfo {
        self.backend.info()
    }

    /// The most sub-devices that this device can be split into; 0 if it cannot be split.
    pub fn max_sub_devices(&self) -> u32 {
        if self.info().divisible && self.compute_units > 1 { self.compute_units } else { 0 }
    }

    /// Makes sub-devices.
    pub fn partition(self: &Arc<Self>, partition: &Partition) -> Result<Vec<Arc<Device>>> {
        ensure!(self.max_sub_devices() > 0, InvalidValue, "the device cannot be partitioned");
        let units = self.compute_units;
        let counts = match *partition {
            Partition::Equally(each) => {
                ensure!(each > 0, InvalidValue, "a sub-device needs a compute unit");
                ensure!(each <= units, InvalidDevicePartitionCount, "there are {units} units");
                ensure!(each < units, DevicePartitionFailed, "the only part would be the whole");
                vec![each; (units / each) as usize]
            }
            Partition::ByCounts(ref counts) => {
                let total: u64 = counts.iter().map(|&count| u64::from(count)).sum();
                ensure!(
                    !counts.is_empty() && !counts.contains(&0) && total <= units.into(),
                    InvalidDevicePartitionCount,
                    "{units} compute units cannot be split into {counts:?}"
                );
                counts.clone()
            }
        };
        let sub_device = |compute_units| Device {
            header: Header::default(),
            backend: self.backend.clone(),
            compute_units,
            parent: Some((self.clone(), partition.clone())),
        };
        Ok(counts.into_iter().map(sub_device).map(Arc::new).collect())
    }

    /// The index in `devices` of this device, or else of the nearest one that it is part of.
    pub(crate) fn position_in(&self, devices: &[Arc<Device>]) -> Option<usize> {
        let own = devices.iter().position(|device| std::ptr::eq(&**device, self));
        own.or_else(|| self.parent.as_ref()?.0.position_in(devices))
    }
}
