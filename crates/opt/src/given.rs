//! The numbers of one launch, for the analyses that follow a kernel with them.

use cruller_ir::{Function, Type, Value, split_offset};

/// The range of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

impl Grid {
    pub(crate) fn groups(&self, axis: usize) -> u64 {
        self.global[axis].div_ceil(self.local[axis])
    }
}

/// An argument of a launch.
#[derive(Clone, Copy, Debug)]
pub enum Given<'a> {
    /// A scalar or an address.
    Bits(u64),
    Bytes(&'a [u8]),
}

/// What a load from a struct argument gives.
pub(crate) fn by_value<'a>(
    func: &Function,
    argument: impl Fn(usize) -> Option<Given<'a>>,
    address: Value,
    ty: Type,
) -> Option<u64> {
    let (base, offset) = split_offset(func, address);
    let params = &func.blocks[func.entry()].params;
    let Given::Bytes(bytes) = argument(params.iter().position(|&param| param == base)?)? else {
        return None;
    };
    let own = bytes.get(usize::try_from(offset).ok()?..)?.get(..ty.size() as usize)?;
    Some(own.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}
