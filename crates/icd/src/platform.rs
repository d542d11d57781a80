//! The platform, and finding its devices.

use crate::info::pack_version;
use crate::loader;
use crate::prelude::*;
use cruller_cpu::settings::Settings;
use cruller_runtime::Header;
use cruller_runtime::backend::DeviceKind;
use cruller_runtime::cache::Cache;
use cruller_runtime::features::{API_EXTENSIONS, OPENCL_VERSION, extension_version};
use std::sync::{LazyLock, OnceLock};

/// The name of the platform and of the vendor.
pub const NAME: &str = "Cruller";

pub const PROFILE: &str = "FULL_PROFILE";

/// The release, and a hash of the compiler's sources.
fn driver_version() -> String {
    format!("{}+{}", env!("CARGO_PKG_VERSION"), env!("CRULLER_BUILD"))
}

/// Whether the user has asked for the checker.
pub fn is_checked() -> bool {
    Settings::get().check.is_some()
}

/// The one platform. Each kind of device is looked for when it is first asked for.
#[repr(C)]
#[derive(Default)]
pub struct Platform {
    pub header: Header,
    cpu: OnceLock<Arc<Device>>,
    gpus: OnceLock<Vec<Arc<Device>>>,
}

impl Platform {
    pub fn get() -> &'static Arc<Platform> {
        static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
            crate::entry::start_logging();
            Arc::default()
        });
        &PLATFORM
    }

    /// The devices of the `wanted` types; at least one. The default is the first of all.
    pub fn devices(&self, wanted: cl_device_type) -> Result<Vec<Arc<Device>>> {
        // A program that chose a GPU would run unchecked, and seem to have no bug.
        self.select(wanted, !is_checked())
    }

    fn select(&self, wanted: cl_device_type, with_cards: bool) -> Result<Vec<Arc<Device>>> {
        let known = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        let valid = wanted == CL_DEVICE_TYPE_ALL || (wanted != 0 && wanted & !known == 0);
        ensure!(valid, InvalidDeviceType, "{wanted:#x} is no device type");
        let cpu = self.cpu.get_or_init(|| {
            Device::new(Arc::new(cruller_cpu::Cpu::new(&driver_version(), Settings::get())))
        });
        let mut all = vec![cpu.clone()];
        if with_cards && wanted & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) != 0 {
            all.extend_from_slice(self.gpus.get_or_init(|| {
                let gpus = cruller_cuda::discover(&driver_version(), Cache::get());
                gpus.into_iter().map(|gpu| Device::new(Arc::new(gpu))).collect()
            }));
        }
        // A loader that does not rank platforms may list ours ahead of a card's own. Programs that
        // take the first device then stay on a GPU.
        if all.len() > 1 && !Settings::get().cpu_as_gpu {
            all.rotate_left(1);
        }
        let default = (wanted & CL_DEVICE_TYPE_DEFAULT != 0).then(|| Arc::as_ptr(&all[0]));
        all.retain(|device| {
            wanted & device_type(device) != 0 || Some(Arc::as_ptr(device)) == default
        });
        ensure!(!all.is_empty(), DeviceNotFound, "there is no device of type {wanted:#x}");
        Ok(all)
    }
}

pub fn device_type(device: &Device) -> cl_device_type {
    match device.info().kind {
        DeviceKind::Cpu => CL_DEVICE_TYPE_CPU,
        DeviceKind::Gpu => CL_DEVICE_TYPE_GPU,
    }
}

/// The text of a version query, which begins with `prefix`.
pub fn version_text(prefix: &str, [major, minor, _]: [u32; 3]) -> String {
    format!("{prefix} {major}.{minor} {NAME} {}", env!("CARGO_PKG_VERSION"))
}

/// Checks a handle for which null means our platform.
fn check(platform: Handle<Platform>) -> Result<()> {
    platform.optional().map(drop)
}

/// Checks that a request for a list asks for something.
fn check_request(room: cl_uint, wants_list: bool, wants_count: bool) -> Result<()> {
    ensure!(if wants_list { room > 0 } else { wants_count }, InvalidValue, "nothing is asked for");
    Ok(())
}

pub extern "C" fn clGetPlatformIDs<'n>(
    room: Count<'n>,
    platforms: OutArray<'n, Handle<Platform>>,
    count: Out<cl_uint>,
) -> cl_int {
    entry("clGetPlatformIDs", || {
        check_request(room.get(), !platforms.is_null(), !count.is_null())?;
        loader::note_listing();
        platforms.write_and_count(room, count, &[Handle::of(Platform::get())]);
        Ok(())
    })
}

pub extern "C" fn clGetPlatformInfo<'v>(
    platform: Handle<Platform>,
    query: cl_platform_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetPlatformInfo", || {
        check(platform)?;
        let answer = Answer(room, value, size);
        match query {
            CL_PLATFORM_PROFILE => answer.text(PROFILE),
            CL_PLATFORM_VERSION => answer.text(version_text("OpenCL", OPENCL_VERSION)),
            CL_PLATFORM_NUMERIC_VERSION => answer.uint(pack_version(OPENCL_VERSION)),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR | CL_PLATFORM_ICD_SUFFIX_KHR => answer.text(NAME),
            CL_PLATFORM_EXTENSIONS => answer.text(API_EXTENSIONS.join(" ")),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
                answer.versioned(API_EXTENSIONS.iter().map(|&name| (name, extension_version(name))))
            }
            CL_PLATFORM_HOST_TIMER_RESOLUTION => answer.wide(1),
            _ => unknown(query),
        }
    })
}

pub extern "C" fn clGetDeviceIDs<'n>(
    platform: Handle<Platform>,
    wanted: cl_device_type,
    room: Count<'n>,
    devices: OutArray<'n, Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    entry("clGetDeviceIDs", || {
        check(platform)?;
        check_request(room.get(), !devices.is_null(), !count.is_null())?;
        count.set(0);
        let found = match devices.is_null() && loader::is_starting() {
            true => Platform::get().select(wanted, false)?,
            false => Platform::get().devices(wanted)?,
        };
        let found: Vec<_> = found.iter().map(Handle::of).collect();
        devices.write_and_count(room, count, &found);
        Ok(())
    })
}

/// The compiler holds no memory between builds.
pub extern "C" fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> cl_int {
    entry("clUnloadPlatformCompiler", || platform.get().map(drop))
}

pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}
