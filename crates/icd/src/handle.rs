//! Handles: the addresses of the runtime's objects, checked before each use.
//!
//! Each reference that the application holds is one count of the object's `Arc`. Null handles and
//! live handles of another type are always caught. A released one is caught until its memory is
//! used again.

use crate::dispatch::TABLE;
use crate::ffi::{Array, Count};
use crate::platform::Platform;
use cruller_runtime::recording::{CommandBuffer, Dispatch};
use cruller_runtime::{
    Code, Context, Device, Error, Event, Header, Kernel, Mem, Program, Queue, Result, Sampler,
};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A type that applications have handles to.
///
/// # Safety
/// The type is `repr(C)` and begins with a [`Header`], and no other type has its tag.
pub unsafe trait Object: Send + Sync + 'static {
    const TAG: u32;
    const NAME: &str;
    const INVALID: Code;

    fn header(&self) -> &Header;
}

macro_rules! objects {
    ($($object:ident, $name:literal, $invalid:ident;)*) => {$(
        const _: () = assert!(std::mem::offset_of!($object, header) == 0);
        // SAFETY: The offset was just asserted, and each type has its own error code.
        unsafe impl Object for $object {
            const TAG: u32 = 0xC1C0_FFFF & Code::$invalid as u32;
            const NAME: &str = $name;
            const INVALID: Code = Code::$invalid;

            fn header(&self) -> &Header {
                &self.header
            }
        }
    )*};
}

objects! {
    Platform, "platform", InvalidPlatform;
    Device, "device", InvalidDevice;
    Context, "context", InvalidContext;
    Queue, "command queue", InvalidCommandQueue;
    Mem, "memory object", InvalidMemObject;
    Sampler, "sampler", InvalidSampler;
    Program, "program", InvalidProgram;
    Kernel, "kernel", InvalidKernel;
    Event, "event", InvalidEvent;
    CommandBuffer, "command buffer", InvalidCommandBuffer;
    Dispatch, "mutable command", InvalidMutableCommand;
}

/// What the application says is a handle to a `T`. It is null or points to some object of OpenCL's.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Handle(0, PhantomData)
    }
}

/// An object that the application's reference keeps alive during a call. It borrows the argument
/// that named it, and so cannot outlive the call.
pub struct Borrowed<'a, T>(ManuallyDrop<Arc<T>>, PhantomData<&'a Handle<T>>);

impl<T> std::ops::Deref for Borrowed<'_, T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}

impl<T: Object> Handle<T> {
    /// The handle of `object`, without a new reference.
    pub fn of(object: &Arc<T>) -> Handle<T> {
        let header = object.header();
        header.dispatch.store(&raw const TABLE as usize, Relaxed);
        header.tag.store(T::TAG, Relaxed);
        Handle(Arc::as_ptr(object).expose_provenance(), PhantomData)
    }

    /// Gives the application a reference to `object`.
    pub fn give(object: Arc<T>) -> Handle<T> {
        object.header().references.fetch_add(1, Relaxed);
        Handle::of(&ManuallyDrop::new(object))
    }

    /// The handle that an application has stored in `bytes`, or null if they are none.
    ///
    /// # Safety
    /// The specification says that they hold a handle.
    pub unsafe fn from_bytes(bytes: &[u8]) -> Handle<T> {
        Handle(bytes.try_into().map_or(0, usize::from_ne_bytes), PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn get(&self) -> Result<Borrowed<'_, T>> {
        /// No process has this page, and small integers are common mistakes for handles.
        const NULL_PAGE: usize = 4096;
        let header = std::ptr::with_exposed_provenance::<Header>(self.0);
        // SAFETY: Any OpenCL object begins with a dispatch table. Only if that is ours do we read
        // on, and then the tag tells whether it is a live `T` in an `Arc`.
        unsafe {
            if self.0 >= NULL_PAGE
                && header.is_aligned()
                && (*header).dispatch.load(Relaxed) == &raw const TABLE as usize
                && (*header).tag.load(Relaxed) == T::TAG
            {
                return Ok(Borrowed(ManuallyDrop::new(Arc::from_raw(header.cast())), PhantomData));
            }
        }
        Err(Error::new(T::INVALID, format_args!("{:#x} is no {}", self.0, T::NAME)))
    }

    /// The object, with a reference of our own.
    pub fn owned(self) -> Result<Arc<T>> {
        Ok(Arc::clone(&*self.get()?))
    }

    /// The same, or nothing for a null handle.
    pub fn optional(self) -> Result<Option<Arc<T>>> {
        (!self.is_null()).then(|| self.owned()).transpose()
    }

    pub fn retain(self) -> Result<()> {
        Handle::give(self.owned()?);
        Ok(())
    }

    pub fn release(self) -> Result<()> {
        let object = self.get()?;
        if object.header().references.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_err()
        {
            return Err(Error::new(
                T::INVALID,
                format_args!("the {} was released before", T::NAME),
            ));
        }
        drop(ManuallyDrop::into_inner(object.0));
        Ok(())
    }
}

impl<'n, T: Object> Array<'n, Handle<T>> {
    /// The objects of an optional list. `code` is for a count that disagrees with the pointer.
    pub fn objects(self, count: Count<'n>, code: Code) -> Result<SmallVec<[Arc<T>; 4]>> {
        self.list(count, code)?.iter().map(|handle| handle.owned()).collect()
    }
}

/// The number of references that the application holds.
pub fn reference_count<T: Object>(object: &Arc<T>) -> u32 {
    object.header().references.load(Relaxed)
}
