//! Finds platforms and devices, and asks about them.

use super::{Error, Table, check, query, text};
use libloading::Library;
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;

/// The signature of `clGetPlatformIDs` and `clIcdGetPlatformIDsKHR`.
type ListPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

/// An OpenCL implementation.
#[derive(Clone, Copy)]
pub struct Platform {
    pub(super) handle: cl_platform_id,
    pub(super) table: Table,
}

/// One of a platform's devices.
#[derive(Clone, Copy)]
pub struct Device {
    pub(super) platform: Platform,
    pub(super) handle: cl_device_id,
}

/// Runs a query for handles twice: for their number, and for the handles.
fn handles(
    ask: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Result<(), Error>,
) -> Result<Vec<*mut c_void>, Error> {
    let mut count = 0;
    ask(0, null_mut(), &mut count)?;
    let mut handles = vec![null_mut(); count as usize];
    ask(count, handles.as_mut_ptr(), null_mut())?;
    Ok(handles)
}

/// Loads a library for good, since its threads may outlive any use of it.
///
/// # Safety
/// If the library has `symbol`, its type is `F`.
unsafe fn load<F: Copy>(path: &Path, symbol: &str) -> Result<F, Error> {
    let failed = |error: libloading::Error| {
        let cause = std::error::Error::source(&error).map_or(error.to_string(), |e| e.to_string());
        Error::Load(cause)
    };
    // SAFETY: The user asked to run this library's code.
    let library = Box::leak(Box::new(unsafe { Library::new(path) }.map_err(failed)?));
    // SAFETY: The caller vouches for the type.
    unsafe { library.get::<F>(symbol) }.map(|function| *function).map_err(failed)
}

/// The first item, or the first whose name starts with `prefix`.
fn pick<T: Copy>(
    items: &[T],
    name: impl Fn(T) -> String,
    prefix: Option<&str>,
    what: &str,
) -> Result<T, Error> {
    let prefix = prefix.unwrap_or_default();
    let names: Vec<String> = items.iter().map(|&item| name(item)).collect();
    let found =
        names.iter().position(|name| name.to_lowercase().starts_with(&prefix.to_lowercase()));
    let missing = || format!("no {what} matches `{prefix}`; there are: {names:?}");
    found.map(|index| items[index]).ok_or_else(|| Error::Unavailable(missing()))
}

impl Platform {
    /// The first platform that `list` gives, or the first whose name starts with `name`.
    ///
    /// # Safety
    /// `list` behaves as `clIcdGetPlatformIDsKHR`, and its platforms live as long as the process.
    pub unsafe fn listed_by(list: ListPlatforms, name: Option<&str>) -> Result<Platform, Error> {
        // SAFETY: `handles` passes room for as many as it asks for.
        let found =
            handles(|n, to, count| check(unsafe { list(n, to, count) }, "clGetPlatformIDs"))?;
        // SAFETY: An installable driver's objects start with a pointer to its dispatch table.
        let wrap = |handle: cl_platform_id| Platform { handle, table: unsafe { *handle.cast() } };
        pick(&found.into_iter().map(wrap).collect::<Vec<_>>(), Platform::name, name, "platform")
    }

    /// The installed platform whose name starts with `name`, by way of the ICD loader.
    pub fn installed(name: &str) -> Result<Platform, Error> {
        // SAFETY: The specification gives `clGetPlatformIDs` its type and behaviour.
        unsafe {
            Self::listed_by(load(Path::new("libOpenCL.so.1"), "clGetPlatformIDs")?, Some(name))
        }
    }

    /// A platform of the driver in this shared library, which need not be installed, or in the
    /// one that this `.icd` file names.
    pub fn from_library(path: &Path, name: Option<&str>) -> Result<Platform, Error> {
        type Lookup = unsafe extern "C" fn(*const c_char) -> Option<ListPlatforms>;
        let listed = path.extension().is_some_and(|ending| ending == "icd").then(|| {
            let unreadable = |error| Error::Load(format!("{}: {error}", path.display()));
            std::fs::read_to_string(path).map_err(unreadable)
        });
        let listed = listed.transpose()?;
        let path = listed.as_ref().map_or(path, |text| Path::new(text.trim()));
        // A bare file name means the file here if there is one, rather than a system library.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        // SAFETY: `cl_khr_icd` gives both functions their types and behaviour.
        unsafe {
            let lookup: Lookup = load(&path, "clGetExtensionFunctionAddress")?;
            let list = lookup(c"clIcdGetPlatformIDsKHR".as_ptr());
            Self::listed_by(super::entry(list, "clIcdGetPlatformIDsKHR")?, name)
        }
    }

    /// The answer to a query for a string, or nothing if the platform does not know it.
    pub fn text(self, key: cl_platform_info) -> String {
        // SAFETY: `query` passes a buffer of the size that it states.
        let bytes = query(|size, to, needed| unsafe {
            call!(self.table, clGetPlatformInfo(self.handle, key, size, to, needed))
        });
        text(&bytes.unwrap_or_default())
    }

    /// Its name.
    pub fn name(self) -> String {
        self.text(CL_PLATFORM_NAME)
    }

    /// A function that counts the checker's reports so far, if this is Cruller and it is checking.
    pub(super) fn checker(self) -> Option<extern "C" fn() -> u64> {
        // The slot is past the end of the table of an OpenCL 1.1 implementation.
        let table = Some(self.table).filter(|_| self.name() == "Cruller")?;
        let lookup = table.clGetExtensionFunctionAddressForPlatform?;
        let name = c"clCountReportsCRULLER";
        // SAFETY: The name is a C string, and Cruller answers with null or a function of this type.
        unsafe { std::mem::transmute(lookup(self.handle, name.as_ptr())) }
    }

    /// All of its devices.
    pub fn devices(self) -> Result<Vec<Device>, Error> {
        self.devices_of(CL_DEVICE_TYPE_ALL)
    }

    fn devices_of(self, kind: cl_device_type) -> Result<Vec<Device>, Error> {
        // SAFETY: `handles` passes room for as many as it asks for.
        let found = handles(|room, to, count| unsafe {
            call!(self.table, clGetDeviceIDs(self.handle, kind, room, to, count))
        })?;
        Ok(found.into_iter().map(|handle| Device { platform: self, handle }).collect())
    }

    /// The first device whose name starts with `name`, where `cpu` and `gpu` stand for a type of
    /// device. Without a name, it is the CPU on Cruller, and the first device elsewhere.
    pub fn device(self, name: Option<&str>) -> Result<Device, Error> {
        let kind = match name.map(str::to_lowercase).as_deref() {
            None if self.name() == "Cruller" => Some(CL_DEVICE_TYPE_CPU),
            Some("cpu") => Some(CL_DEVICE_TYPE_CPU),
            Some("gpu") => Some(CL_DEVICE_TYPE_GPU),
            _ => None,
        };
        match kind.and_then(|kind| self.devices_of(kind).ok()?.first().copied()) {
            Some(device) => Ok(device),
            None => pick(&self.devices()?, Device::name, name, "device"),
        }
    }
}

impl Device {
    /// The platform that it belongs to.
    pub fn platform(self) -> Platform {
        self.platform
    }

    /// The answer to a query, or nothing if the device does not know it.
    fn info(self, key: cl_device_info) -> Vec<u8> {
        // SAFETY: `query` passes a buffer of the size that it states.
        let bytes = query(|size, to, needed| unsafe {
            call!(self.platform.table, clGetDeviceInfo(self.handle, key, size, to, needed))
        });
        bytes.unwrap_or_default()
    }

    /// The answer to a query for a string.
    pub fn text(self, key: cl_device_info) -> String {
        text(&self.info(key))
    }

    /// Its name.
    pub fn name(self) -> String {
        self.text(CL_DEVICE_NAME)
    }

    /// The answer to a query for one or more integers.
    pub fn numbers(self, key: cl_device_info) -> Vec<u64> {
        let read = |bytes: &[u8]| bytes.iter().rev().fold(0, |all, &b| all << 8 | u64::from(b));
        self.info(key).chunks(size_of::<u64>()).map(read).collect()
    }

    /// The answer to a query for an integer, or 0.
    pub fn number(self, key: cl_device_info) -> u64 {
        self.numbers(key).first().copied().unwrap_or(0)
    }

    /// The answer to a query for names and their versions, the latter as major * 10 + minor.
    pub fn versioned_names(self, key: cl_device_info) -> Vec<(String, u32)> {
        let read = |entry: &[u8]| {
            let (version, name) = entry.split_first_chunk()?;
            let version = u32::from_ne_bytes(*version);
            Some((text(name), version_major(version) * 10 + version_minor(version)))
        };
        self.info(key).chunks_exact(size_of::<cl_name_version>()).filter_map(read).collect()
    }
}
