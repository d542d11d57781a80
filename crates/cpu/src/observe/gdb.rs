//! GDB's interface for generated code: a list of ELF files in memory, and a function that it watches.

use cruller_runtime::os::fork;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: 0, relevant: null_mut(), first: null_mut() };

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn notify() {
    // The linker must not merge it with another empty function.
    std::hint::black_box(&raw const DESCRIPTOR);
}

/// Has `edit` change the list for an entry, and tells the debugger.
fn change(action: u32, entry: *mut Entry, edit: impl FnOnce(&mut Descriptor)) {
    static LOCK: Mutex<()> = Mutex::new(());
    let _hold = fork::hold();
    let _lock = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let descriptor = &raw mut DESCRIPTOR;
    // SAFETY: The lock guards it.
    let descriptor = unsafe { &mut *descriptor };
    edit(descriptor);
    (descriptor.action, descriptor.relevant) = (action, entry);
    notify();
}

/// A symbol file that debuggers know of until it is dropped.
#[derive(Debug)]
pub struct Registration {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: The entry is touched only under the lock.
unsafe impl Send for Registration {}
// SAFETY: Nothing can be done through a shared reference.
unsafe impl Sync for Registration {}

impl Registration {
    pub fn new(file: Vec<u8>) -> Registration {
        let (next, previous, size) = (null_mut(), null_mut(), file.len() as u64);
        let entry = Box::into_raw(Box::new(Entry { next, previous, file: file.as_ptr(), size }));
        // SAFETY: The entries of the list are alive, and so is the new one.
        change(REGISTER, entry, |list| unsafe {
            (*entry).next = std::mem::replace(&mut list.first, entry);
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
        });
        Registration { entry, _file: file }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: The entries of the list are alive, and this is one.
        change(UNREGISTER, self.entry, |list| unsafe {
            let Entry { next, previous, .. } = *self.entry;
            *previous.as_mut().map_or(&mut list.first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
        });
        // SAFETY: It came from a box, and is off the list.
        drop(unsafe { Box::from_raw(self.entry) });
    }
}
