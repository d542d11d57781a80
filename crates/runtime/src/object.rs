//! What all objects that applications can hold have in common.

use crate::callback;
use crate::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

/// The first field of every such object. It belongs to the C API, whose handles are the objects'
/// addresses, and whose loader looks for a table of functions in the first word. The runtime never
/// reads it. It is here, not in a wrapper, because queries lead from one object to the handle of
/// another, as from an event to its queue, and each object would have to know its wrapper.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Header {
    pub dispatch: AtomicUsize,
    /// The object's type. It is zero before a handle is made and after the object's end.
    pub tag: AtomicU32,
    /// The references that the application holds.
    pub references: AtomicU32,
}

impl Drop for Header {
    fn drop(&mut self) {
        self.tag.store(0, Ordering::SeqCst);
    }
}

/// Functions to call at an object's end, the latest first.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    /// `kept` lives until `destructor` has been called, which may be after the object's end.
    pub fn push(&self, destructor: Box<dyn FnOnce() + Send>, kept: impl Send + 'static) {
        self.0.lock().push(Box::new(move || {
            destructor();
            drop(kept);
        }));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let destructors = std::mem::take(&mut *self.0.lock());
        if !destructors.is_empty() {
            callback::call(|| destructors.into_iter().rev().for_each(|destructor| destructor()));
        }
    }
}
