//! Memory objects: buffers, sub-buffers, images and pipes.

mod flags;
mod format;
mod image;
mod mapping;
mod pipe;
mod pointee;
mod region;
mod residency;
mod shared;
mod storage;
mod watch;

pub use flags::MemFlags;
pub use format::Format;
pub use image::{Image, ImageShape, ImageType};
pub use mapping::MapMode;
pub use pipe::Pipe;
pub use pointee::Pointee;
pub(crate) use region::Keeper;
pub use region::Region;
pub(crate) use shared::{Lease, SharedMemory};
pub use shared::{SharedAllocation, SharedSnapshot, Sharing};
pub(crate) use storage::Use;

use crate::backend::BUFFER_ALIGNMENT;
use crate::object::Destructors;
use crate::os::{HostBlock, HostPointer};
use crate::sync::Mutex;
use crate::{Context, Header, Result, ensure};
use mapping::LiveMaps;
use std::ops::Range;
use std::sync::Arc;
use storage::Storage;

/// A buffer, an image or a pipe.
#[repr(C)]
pub struct Mem {
    pub header: Header,
    pub flags: MemFlags,
    pub size: u64,
    /// Where it begins in its parent.
    pub origin: u64,
    pub image: Option<Image>,
    pub pipe: Option<Pipe>,
    /// The list that the application gave, to give back.
    pub properties: Vec<u64>,
    storage: Arc<Storage>,
    /// Where it begins in `storage`.
    offset: u64,
    mappings: Mutex<LiveMaps>,
    // Fields are dropped in this order, which is the one that destructors must be called in.
    destructors: Destructors,
    /// The object whose memory this one is a view of.
    pub parent: Option<Arc<Mem>>,
    pub context: Arc<Context>,
}

impl Mem {
    /// Makes a buffer.
    pub fn buffer(
        context: &Arc<Context>,
        flags: MemFlags,
        size: u64,
        host: HostPointer,
        properties: Vec<u64>,
    ) -> Result<Arc<Mem>> {
        let limit = context.max_allocation_bytes();
        ensure!((1..=limit).contains(&size), InvalidBufferSize, "{size} is not 1 to {limit} bytes");
        flags.check_host_pointer(host)?;
        let overruns =
            context.is_shared(host.address(), 0) && !context.is_shared(host.address(), size);
        ensure!(!overruns, InvalidBufferSize, "the buffer is larger than its SVM allocation");
        let storage = Storage::new(context, flags, size, host, |block: &mut HostBlock| {
            block.copy_from(0, host, 0, size);
        })?;
        Ok(Arc::new(Mem { properties, ..Mem::over(context, flags, Arc::new(storage), size) }))
    }

    /// Makes a view of a part of this buffer.
    pub fn sub_buffer(
        self: &Arc<Self>,
        flags: MemFlags,
        origin: u64,
        size: u64,
    ) -> Result<Arc<Mem>> {
        let whole = self.is_buffer() && self.parent.is_none();
        ensure!(whole, InvalidMemObject, "only a whole buffer can have sub-buffers");
        let flags = flags.inherit(self.flags)?;
        ensure!(size > 0, InvalidBufferSize, "a sub-buffer cannot be empty");
        self.linear_region(origin, size)?;
        let aligned = origin.is_multiple_of(BUFFER_ALIGNMENT);
        ensure!(
            aligned,
            MisalignedSubBufferOffset,
            "{origin} is no multiple of {BUFFER_ALIGNMENT}"
        );
        Ok(Arc::new(self.view(flags, origin, size)))
    }

    fn over(context: &Arc<Context>, flags: MemFlags, storage: Arc<Storage>, size: u64) -> Mem {
        Mem {
            header: Header::default(),
            flags,
            size,
            origin: 0,
            image: None,
            pipe: None,
            properties: Vec::new(),
            storage,
            offset: 0,
            mappings: Mutex::default(),
            destructors: Destructors::default(),
            parent: None,
            context: context.clone(),
        }
    }

    fn view(self: &Arc<Self>, flags: MemFlags, origin: u64, size: u64) -> Mem {
        let whole = Mem::over(&self.context, flags, self.storage.clone(), size);
        Mem { origin, offset: self.offset + origin, parent: Some(self.clone()), ..whole }
    }

    pub fn is_buffer(&self) -> bool {
        self.image.is_none() && self.pipe.is_none()
    }

    /// Where the object is on the host. Its latest content may be elsewhere.
    pub fn host_address(&self) -> u64 {
        self.storage.host_address() + self.offset
    }

    /// Calls `destructor` at the object's end.
    pub fn on_destruction(self: &Arc<Self>, destructor: Box<dyn FnOnce() + Send>) {
        // Its address is not used again meanwhile, and its parent's and context's destructors wait.
        let kept = (Arc::downgrade(self), self.parent.clone(), self.context.clone());
        self.destructors.push(destructor, kept);
    }
}

/// A use of some bytes of an object.
pub(crate) struct Visit {
    pub object: Arc<Mem>,
    range: Range<u64>,
    usage: Use,
}

impl Visit {
    pub fn whole(object: &Arc<Mem>, usage: Use) -> Visit {
        Visit { object: object.clone(), range: 0..object.size, usage }
    }

    /// Readies the bytes in `memory`, and returns the address of the object there.
    pub fn place(&self, memory: Option<usize>) -> Result<u64> {
        let Mem { storage, offset, context, .. } = &*self.object;
        let range = offset + self.range.start..offset + self.range.end;
        Ok(storage.place(context, memory, range, self.usage)? + offset)
    }
}
