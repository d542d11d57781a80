//! Decides whether a device can run a file, and in which version of OpenCL C.

use crate::Dialect;
use crate::format::Config;
use crate::opencl::{Device, Range};
use opencl_sys::*;

/// The first `X.Y` in a version string, as `10 X + Y`.
fn version_in(text: &str) -> u32 {
    let parse = |word: &str| {
        let (major, minor) = word.split_once('.')?;
        Some(major.parse::<u32>().ok()? * 10 + minor.parse::<u32>().ok()?)
    };
    text.split_whitespace().find_map(parse).unwrap_or(10)
}

fn language_version(config: &Config, device: Device, dialect: Dialect) -> Option<u32> {
    let ceiling = if dialect == Dialect::Piglit { 20 } else { 30 };
    let greatest = config.greatest_version.unwrap_or(u32::MAX);
    let stated = [
        device.text(CL_DEVICE_OPENCL_C_VERSION),
        device.text(CL_DEVICE_VERSION),
        device.platform().text(CL_PLATFORM_VERSION),
    ];
    let usual = stated.iter().map(|text| version_in(text)).fold(greatest.min(ceiling), u32::min);
    if usual >= config.least_version {
        return Some(usual);
    }
    // From OpenCL 3.0 on, a device may know later versions than the one that it states.
    let known = device.versioned_names(CL_DEVICE_OPENCL_C_ALL_VERSIONS).into_iter().map(|v| v.1);
    let wanted = config.least_version..=greatest;
    known.filter(|version| dialect == Dialect::Cruller && wanted.contains(version)).min()
}

/// The options to build the file with, or the reason to skip it.
pub fn build_options(config: &Config, device: Device, dialect: Dialect) -> Result<String, String> {
    let platform = device.platform();
    for (pattern, name) in
        [(&config.platform_pattern, platform.name()), (&config.device_pattern, device.name())]
    {
        if let Some(pattern) = pattern.as_ref().filter(|pattern| !pattern.is_match(&name)) {
            return Err(format!("`{name}` does not match `{pattern}`"));
        }
    }
    for (needed, present) in [
        (&config.platform_extensions, platform.text(CL_PLATFORM_EXTENSIONS)),
        (&config.device_extensions, device.text(CL_DEVICE_EXTENSIONS)),
    ] {
        let is_absent = |name: &&String| !present.split_whitespace().any(|word| word == *name);
        if let Some(name) = needed.iter().find(is_absent) {
            return Err(format!("needs {name}"));
        }
    }
    if version_in(&device.text(CL_DEVICE_VERSION)) >= 30 {
        let present = device.versioned_names(CL_DEVICE_OPENCL_C_FEATURES);
        let mut needed = config.device_features.iter().map(|name| format!("__opencl_c_{name}"));
        if let Some(name) = needed.find(|name| present.iter().all(|feature| feature.0 != *name)) {
            return Err(format!("needs {name}"));
        }
    }
    if config.needs_images && device.number(CL_DEVICE_IMAGE_SUPPORT) == 0 {
        return Err("needs images".into());
    }
    let dotted = |version: u32| format!("{}.{}", version / 10, version % 10);
    let version = language_version(config, device, dialect)
        .ok_or_else(|| format!("needs OpenCL C {}", dotted(config.least_version)))?;
    Ok(match &config.build_options {
        options if version <= 10 || options.contains("-cl-std") => options.clone(),
        options => format!("{options} -cl-std=CL{}", dotted(version)),
    })
}

/// Whether the device takes work-groups of this size.
pub fn group_fits(range: &Range, device: Device) -> bool {
    let sizes = range.local.unwrap_or_default().map(|size| size.max(1) as u64);
    let limits = device.numbers(CL_DEVICE_MAX_WORK_ITEM_SIZES);
    sizes.iter().zip(limits).all(|(&size, limit)| size <= limit)
        && sizes.into_iter().fold(1, u64::saturating_mul)
            <= device.number(CL_DEVICE_MAX_WORK_GROUP_SIZE)
}
