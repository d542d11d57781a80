//! `cruller devices`.

use crate::implementation::Choice;
use crate::{Error, show};
use cruller_test::opencl::Device;
use indicatif::HumanBytes;
use opencl_sys::*;
use std::process::ExitCode;

fn describe(device: Device) -> String {
    let kind = match device.number(CL_DEVICE_TYPE) {
        kind if kind & CL_DEVICE_TYPE_GPU != 0 => "GPU",
        kind if kind & CL_DEVICE_TYPE_CPU != 0 => "CPU",
        _ => "accelerator",
    };
    let bytes = |key| HumanBytes(device.number(key)).to_string();
    let facts = [
        ("type", kind.to_owned()),
        ("version", device.text(CL_DEVICE_VERSION)),
        ("compute units", device.number(CL_DEVICE_MAX_COMPUTE_UNITS).to_string()),
        ("global memory", bytes(CL_DEVICE_GLOBAL_MEM_SIZE)),
        ("local memory", bytes(CL_DEVICE_LOCAL_MEM_SIZE)),
        ("largest group", device.number(CL_DEVICE_MAX_WORK_GROUP_SIZE).to_string()),
    ];
    let lines = facts.map(|(name, value)| format!("    {name:14} {value}\n"));
    format!("  {}\n{}", device.name(), lines.concat())
}

pub fn run(choice: &Choice) -> Result<ExitCode, Error> {
    let platform = choice.platform()?;
    let devices: String = platform.devices()?.into_iter().map(describe).collect();
    show(&format!("{}, {}\n{devices}", platform.name(), platform.text(CL_PLATFORM_VERSION)));
    Ok(ExitCode::SUCCESS)
}
