//! Answers to `clGet*Info` queries.

use crate::ffi::{Out, OutArray, Size};
use crate::handle::{Handle, Object};
use cruller_runtime::features::Version;
use cruller_runtime::{Result, bail, ensure};
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_name_version, cl_version};
use std::sync::Arc;

/// Where the application wants an answer: room for so many bytes, and a place for its size.
pub struct Answer<'v, 's>(pub Size<'v>, pub OutArray<'v, u8>, pub Out<'s, usize>);

impl Answer<'_, '_> {
    /// Gives only the size of the answer, and checks that there is room for it.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        let Answer(room, value, size) = self;
        let room = room.get();
        ensure!(
            value.is_null() || bytes <= room,
            InvalidValue,
            "{bytes} bytes do not fit in {room}"
        );
        size.set(bytes);
        Ok(())
    }

    pub fn list<T: Copy>(&self, values: &[T]) -> Result<()> {
        self.reserve(size_of_val(values))?;
        self.1.write_bytes(self.0, values);
        Ok(())
    }

    pub fn uint(&self, value: u32) -> Result<()> {
        self.list(&[value])
    }

    pub fn int(&self, value: i32) -> Result<()> {
        self.list(&[value])
    }

    /// A `cl_ulong`, a bit field, a `size_t` or a pointer: on our hosts they are all the same.
    pub fn wide(&self, value: u64) -> Result<()> {
        self.list(&[value])
    }

    pub fn flag(&self, value: bool) -> Result<()> {
        self.uint(value.into())
    }

    pub fn text(&self, text: impl AsRef<[u8]>) -> Result<()> {
        self.list(&[text.as_ref(), &[0]].concat())
    }

    /// A list of pointers, which the application may keep.
    pub fn strings(&self, strings: &'static [std::ffi::CString]) -> Result<()> {
        self.list(&strings.iter().map(|string| string.as_ptr()).collect::<Vec<_>>())
    }

    pub fn object<'a, T: Object>(&self, object: impl Into<Option<&'a Arc<T>>>) -> Result<()> {
        self.list(&[object.into().map(Handle::of).unwrap_or_default()])
    }

    pub fn objects<T: Object>(&self, objects: &[Arc<T>]) -> Result<()> {
        self.list(&objects.iter().map(Handle::of).collect::<Vec<_>>())
    }

    pub fn references<T: Object>(&self, object: &Arc<T>) -> Result<()> {
        self.uint(crate::handle::reference_count(object))
    }

    pub fn versioned<'a>(&self, items: impl IntoIterator<Item = (&'a str, Version)>) -> Result<()> {
        let entries = items.into_iter().map(|(text, version)| {
            let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
            name[..text.len()].copy_from_slice(text.as_bytes());
            cl_name_version { version: pack_version(version), name }
        });
        self.list(&entries.collect::<Vec<_>>())
    }
}

pub fn pack_version([major, minor, patch]: Version) -> cl_version {
    major << 22 | minor << 12 | patch
}

/// Refuses a query.
pub fn unknown(query: u32) -> Result<()> {
    bail!(InvalidValue, "query {query:#x} is unknown")
}
