//! Sub-devices and clocks.

use crate::ffi::ZeroEnded;
use crate::prelude::*;
use cruller_runtime::{Partition, os};

fn read_partition(properties: ZeroEnded) -> Result<Partition> {
    let numbers = properties.numbers();
    let mut numbers =
        numbers.ok_or_else(|| error!(InvalidValue, "the list of properties is null"))?;
    let scheme = numbers.next().unwrap_or_default();
    let mut counts = numbers.map(u32::try_from).fuse();
    match scheme {
        CL_DEVICE_PARTITION_EQUALLY => match [counts.next(), counts.next()] {
            [Some(Ok(each)), None] => Ok(Partition::Equally(each)),
            _ => bail!(InvalidValue, "an equal partition takes one count above 0"),
        },
        CL_DEVICE_PARTITION_BY_COUNTS => {
            let out_of_range = |_| error!(InvalidDevicePartitionCount, "a count is out of range");
            Ok(Partition::ByCounts(counts.collect::<Result<_, _>>().map_err(out_of_range)?))
        }
        scheme => bail!(InvalidValue, "partition scheme {scheme:#x} is not supported"),
    }
}

/// The list of properties that asks for `partition`.
pub fn partition_properties(partition: &Partition) -> Vec<isize> {
    match partition {
        Partition::Equally(each) => vec![CL_DEVICE_PARTITION_EQUALLY, *each as isize, 0],
        Partition::ByCounts(counts) => {
            let counts = counts.iter().map(|&count| count as isize);
            [CL_DEVICE_PARTITION_BY_COUNTS].into_iter().chain(counts).chain([0, 0]).collect()
        }
    }
}

pub extern "C" fn clCreateSubDevices<'n>(
    device: Handle<Device>,
    properties: ZeroEnded,
    room: Count<'n>,
    devices: OutArray<'n, Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    entry("clCreateSubDevices", || {
        let parts = device.get()?.partition(&read_partition(properties)?)?;
        let total = parts.len() as cl_uint;
        if !devices.is_null() {
            ensure!(
                total <= room.get(),
                InvalidValue,
                "{total} sub-devices do not fit in {}",
                room.get()
            );
            devices.write(room, &parts.into_iter().map(Handle::give).collect::<Vec<_>>());
        }
        count.set(total);
        Ok(())
    })
}

/// Root devices are not counted.
pub extern "C" fn clRetainDevice(device: Handle<Device>) -> cl_int {
    entry(
        "clRetainDevice",
        || if device.get()?.parent.is_some() { device.retain() } else { Ok(()) },
    )
}

pub extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    entry(
        "clReleaseDevice",
        || if device.get()?.parent.is_some() { device.release() } else { Ok(()) },
    )
}

/// Every device's timestamps are on the host's clock.
pub extern "C" fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    device_time: Out<cl_ulong>,
    host_time: Out<cl_ulong>,
) -> cl_int {
    entry("clGetDeviceAndHostTimer", || read_clock(device, &[device_time, host_time]))
}

pub extern "C" fn clGetHostTimer(device: Handle<Device>, host_time: Out<cl_ulong>) -> cl_int {
    entry("clGetHostTimer", || read_clock(device, &[host_time]))
}

fn read_clock(device: Handle<Device>, places: &[Out<cl_ulong>]) -> Result<()> {
    device.get()?;
    ensure!(!places.iter().any(Out::is_null), InvalidValue, "there is no place for the time");
    let now = os::now();
    places.iter().for_each(|place| place.set(now));
    Ok(())
}
