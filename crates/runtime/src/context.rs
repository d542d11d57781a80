//! Contexts: a set of devices, and the memories that their buffers move between.

use crate::backend::Memory;
use crate::memory::SharedMemory;
use crate::object::Destructors;
use crate::sync::Mutex;
use crate::{Device, Error, Header, Queue, Result, callback, ensure};
use std::sync::{Arc, Weak};

/// Receives the reasons for errors that arise after a call has returned.
type Observer = Box<dyn Fn(&str) + Send + Sync>;

/// A context.
#[repr(C)]
pub struct Context {
    pub header: Header,
    pub devices: Vec<Arc<Device>>,
    /// The list that the application gave, to give back.
    pub properties: Vec<u64>,
    /// For each device, the index of its memory in `memories`, unless it uses the host's.
    memory_indices: Vec<Option<usize>>,
    pub(crate) memories: Vec<Arc<dyn Memory>>,
    pub(crate) shared: SharedMemory,
    /// The default queues on devices, each with its device.
    default_queues: Mutex<Vec<(Arc<Device>, Weak<Queue>)>>,
    observer: Option<Observer>,
    destructors: Destructors,
}

impl Context {
    /// Makes a context. Repeated devices are ignored.
    pub fn new(
        wanted: &[Arc<Device>],
        properties: Vec<u64>,
        observer: Option<Observer>,
    ) -> Result<Arc<Context>> {
        ensure!(!wanted.is_empty(), InvalidValue, "a context needs a device");
        let mut devices = Vec::new();
        let mut memory_indices = Vec::new();
        let mut memories = Vec::new();
        for device in wanted {
            if !devices.iter().any(|known| Arc::ptr_eq(known, device)) {
                let memory = device.backend.memory()?;
                memory_indices.push(memory.as_ref().map(|_| memories.len()));
                memories.extend(memory);
                devices.push(device.clone());
            }
        }
        Ok(Arc::new(Context {
            header: Header::default(),
            devices,
            properties,
            memory_indices,
            memories,
            shared: SharedMemory::default(),
            default_queues: Mutex::default(),
            observer,
            destructors: Destructors::default(),
        }))
    }

    /// Calls `destructor` at the context's end.
    pub fn on_destruction(self: &Arc<Self>, destructor: Box<dyn FnOnce() + Send>) {
        // No new object may get the address that the destructor knows this one by.
        self.destructors.push(destructor, Arc::downgrade(self));
    }

    /// The size of the largest memory object.
    pub fn max_allocation_bytes(&self) -> u64 {
        self.devices.iter().map(|device| device.info().max_allocation_bytes).max().unwrap_or(0)
    }

    /// What `get_default_queue` gives to kernels on `device`.
    pub fn default_queue(&self, device: &Arc<Device>) -> Option<Arc<Queue>> {
        self.default_queues.lock().iter().find(|(own, _)| Arc::ptr_eq(own, device))?.1.upgrade()
    }

    /// Makes `queue` the default one of its device, unless there is one that is not to be replaced. Gives the one that is.
    pub fn set_default_queue(&self, queue: &Arc<Queue>, replaces: bool) -> Arc<Queue> {
        let mut queues = self.default_queues.lock();
        let earlier = queues.iter().find(|(own, _)| !replaces && Arc::ptr_eq(own, &queue.device));
        earlier.and_then(|(_, earlier)| earlier.upgrade()).unwrap_or_else(|| {
            queues.retain(|(own, _)| !Arc::ptr_eq(own, &queue.device));
            queues.push((queue.device.clone(), Arc::downgrade(queue)));
            queue.clone()
        })
    }

    /// Whether its kernels run under the checker.
    pub(crate) fn is_checked(&self) -> bool {
        self.devices.iter().any(|device| device.info().is_checked)
    }

    /// The index of `device`, or of the device that it is part of.
    pub fn index_of(&self, device: &Device) -> Result<usize> {
        let index = device.position_in(&self.devices);
        index.ok_or_else(|| crate::error!(InvalidDevice, "the device is not in the context"))
    }

    /// The memory that `device` works in; `None` is the host's.
    pub(crate) fn memory_of(&self, device: &Device) -> Result<Option<usize>> {
        Ok(self.memory_indices[self.index_of(device)?])
    }

    /// Checks that an object of the kind `what`, made in `other`, may be used here.
    pub fn check_owns(&self, other: &Context, what: &str) -> Result<()> {
        ensure!(std::ptr::eq(self, other), InvalidContext, "the {what} is of another context");
        Ok(())
    }

    /// Tells of a command that failed on its device. Few applications check each event, so
    /// without an observer it goes to standard error.
    pub(crate) fn report(self: &Arc<Self>, error: &Error) {
        tracing::error!("a command failed with {:?}: {error}", error.code);
        match &self.observer {
            Some(_) => {
                let context = self.clone();
                let reason = error.reason.clone();
                callback::call(move || context.observer.iter().for_each(|tell| tell(&reason)));
            }
            None => crate::os::tell_user(format_args!("a command failed: {error}")),
        }
    }
}
