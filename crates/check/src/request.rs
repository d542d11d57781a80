//! What instrumented code tells the checker.

use crate::objects::ADDRESS_MASK;
use crate::sites::Site;
use cruller_ir::{Mem, Type};

/// The flags of a barrier that orders all memory.
pub const ALL_FENCES: u64 = u64::MAX;

/// A misuse of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    DivisionByZero,
    UndefinedBranch,
    UndefinedAddress,
    UndefinedOperand,
    ComponentOutOfRange,
    Unreachable,
    UndefinedStore,
    UndefinedUpdate,
}

impl Fault {
    /// Those that instrumented code finds by itself.
    pub const ALL: [Fault; 6] = [
        Fault::DivisionByZero,
        Fault::UndefinedBranch,
        Fault::UndefinedAddress,
        Fault::UndefinedOperand,
        Fault::ComponentOutOfRange,
        Fault::Unreachable,
    ];
}

/// What is fixed about an access.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub size: u8,
    pub align: u8,
    pub is_pointer: bool,
    pub volatile: bool,
    /// It is a piece of a struct's copy, which may be padding.
    pub copies: bool,
    /// It is an atomic operation whose new value does not depend on the old.
    pub replaces: bool,
}

impl Shape {
    pub fn of(ty: Type, mem: Mem, copies: bool) -> Shape {
        let size = ty.size() as u8;
        let is_pointer = ty.is_ptr();
        Shape {
            size,
            align: mem.align,
            is_pointer,
            volatile: mem.volatile,
            copies,
            replaces: false,
        }
    }

    pub fn pack(self) -> u64 {
        let flags = [self.is_pointer, self.volatile, self.copies, self.replaces];
        let flags = flags.into_iter().rev().fold(0, |all, flag| all << 1 | u8::from(flag));
        u32::from_le_bytes([self.size, self.align, flags, 0]).into()
    }

    fn unpack(bits: u64) -> Shape {
        let [size, align, flags, ..] = bits.to_le_bytes();
        let [is_pointer, volatile, copies, replaces] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
        Shape { size, align, is_pointer, volatile, copies, replaces }
    }
}

/// An access that a work-item wants to make.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub item: u32,
    pub site: Site,
    pub pointer: u64,
    pub shape: Shape,
}

impl Request {
    pub fn new(item: u32, site: u64, pointer: u64, shape: u64) -> Request {
        Request { item, site: site as Site, pointer, shape: Shape::unpack(shape) }
    }

    pub fn address(self) -> u64 {
        self.pointer & ADDRESS_MASK
    }

    pub fn size(self) -> u64 {
        self.shape.size.into()
    }
}
