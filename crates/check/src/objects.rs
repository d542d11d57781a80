//! The objects that a kernel can point into, and which of their bytes have been written.

use cruller_ir::Space;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A pointer has its address in these bits, and its tag above them.
pub const ADDRESS_MASK: u64 = (1 << TAG_SHIFT) - 1;
pub const TAG_SHIFT: u32 = 48;
pub const MOST_OBJECTS: usize = 1 << (64 - TAG_SHIFT);

/// Which bytes of a buffer have had a value put into them. It lasts as long as the buffer.
#[derive(Debug)]
pub struct Written {
    size: u64,
    /// Empty for as long as all have.
    bytes: Mutex<Vec<bool>>,
}

impl Written {
    /// For a buffer of this size that is full of values.
    pub fn new(size: u64) -> Written {
        Written { size, bytes: Mutex::default() }
    }

    /// Notes that the host or a transfer gave these bytes a value, or made them undefined.
    pub fn set(&self, range: Range<u64>, has_value: bool) {
        let mut bytes = self.lock();
        if has_value && range == (0..self.size) {
            *bytes = Vec::new();
        } else if !(has_value && bytes.is_empty()) {
            bytes.resize(self.size as usize, true);
            bytes[range.start as usize..range.end as usize].fill(has_value);
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Vec<bool>> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Memory outside the checker that a launch is given.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// Where it starts.
    pub address: u64,
    /// In bytes.
    pub size: u64,
    /// Whether kernels may read it.
    pub readable: bool,
    /// Whether kernels may write it.
    pub writable: bool,
    /// Its record and where it starts in that, unless it all counts as written.
    pub written: Option<(Arc<Written>, u64)>,
}

impl Buffer {
    /// The bytes of a value, which kernels may read.
    pub fn holding<T: ?Sized>(value: &T) -> Buffer {
        Buffer::constant((&raw const *value).cast::<u8>() as u64, size_of_val(value) as u64)
    }

    /// Initialised memory that kernels may read and write.
    pub fn variable(address: u64, size: u64) -> Buffer {
        Buffer { writable: true, ..Buffer::constant(address, size) }
    }

    /// Initialised memory that kernels may read.
    pub fn constant(address: u64, size: u64) -> Buffer {
        Buffer { address, size, readable: true, writable: false, written: None }
    }
}

/// What a launch passes for one parameter.
#[derive(Clone, Debug)]
pub enum Argument {
    /// A scalar, or a null pointer.
    Bits(u64),
    /// A pointer to shared virtual memory.
    Shared(u64),
    /// A buffer, or the bytes of a vector or a struct.
    Buffer(Buffer),
    /// An image.
    Image {
        /// What the kernel's parameter points to.
        descriptor: Buffer,
        /// What that points to.
        pixels: Buffer,
        /// Its width, its height, and its depth or number of layers.
        size: [u32; 3],
    },
    /// This many bytes of local memory.
    Local(u64),
}

/// Where an object's memory comes from.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Argument(usize),
    /// It is in the program's block of variables.
    Program {
        space: Space,
        offset: u64,
        size: u64,
    },
    Local(u64),
    Private(u64),
}

/// An object as the compiler knows it.
#[derive(Debug)]
pub struct Declared {
    pub name: String,
    pub origin: Origin,
}

/// An object in a launch.
#[derive(Debug)]
pub struct Object<'a> {
    pub name: &'a str,
    pub space: Space,
    pub memory: Buffer,
    /// The distance between the copies of a private variable; 0 for any other object.
    pub stride: u64,
    /// The offset that the kernel is given a pointer to. Only shared memory has one.
    pub entry: u64,
    /// The index of the map of its written bytes, and where it starts in that.
    pub map: Option<(usize, usize)>,
    /// The index of the history that it shares with the objects that it overlaps.
    pub history: Option<usize>,
    /// For a private variable, whether it has ended for each work-item.
    pub has_ended: Vec<bool>,
    /// Holds the memory of a local or private object.
    _storage: Vec<u64>,
}

impl<'a> Object<'a> {
    pub fn outside(name: &'a str, space: Space, memory: Buffer) -> Object<'a> {
        let map = None;
        let history = None;
        let _storage = Vec::new();
        Object {
            name,
            space,
            memory,
            stride: 0,
            entry: 0,
            map,
            history,
            has_ended: Vec::new(),
            _storage,
        }
    }

    /// Allocates a local object, or a private one for each of `items` work-items.
    pub fn owned(name: &'a str, space: Space, size: u64, items: u64) -> Object<'a> {
        // The address is as aligned as any type can ask for, since a kernel may look at it.
        const ALIGNMENT: u64 = 128;
        let stride = match space {
            Space::Private => size.next_multiple_of(size.next_power_of_two().min(ALIGNMENT)),
            _ => 0,
        };
        let mut storage = vec![0; (size.max(stride * items) + ALIGNMENT).div_ceil(8) as usize];
        let address = (storage.as_mut_ptr() as u64).next_multiple_of(ALIGNMENT);
        let memory = Buffer::variable(address, size);
        let has_ended = vec![false; if space == Space::Private { items as usize } else { 0 }];
        Object { stride, has_ended, _storage: storage, ..Object::outside(name, space, memory) }
    }

    /// Where the object starts for a work-item.
    pub fn start(&self, item: u32) -> u64 {
        self.memory.address + self.stride * u64::from(item)
    }

    /// Whether the object has this address for a work-item.
    pub fn holds(&self, address: u64, item: u32) -> bool {
        address.wrapping_sub(self.start(item)) < self.memory.size
    }

    /// Where an address within the object is in its map.
    pub fn place_in_map(&self, address: u64) -> Option<(usize, usize)> {
        let (map, first) = self.map?;
        Some((map, first + (address - self.memory.address) as usize))
    }

    pub fn describe(&self) -> String {
        let space = self.space.name();
        let size = self.memory.size;
        match self.name {
            "" if self.space == Space::Global => format!("an SVM or USM allocation ({size} bytes)"),
            "" => format!("a temporary ({space}, {size} bytes)"),
            name => format!("`{}` ({space}, {size} bytes)", crate::demangled(name)),
        }
    }
}
