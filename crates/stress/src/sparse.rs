//! A mapping of over 16 GiB, of which only a few windows hold anything.

use crate::number::{Type, UCHAR, UINT, USHORT, from_bytes};
use memmap2::{MmapMut, MmapOptions};
use std::sync::LazyLock;

/// The types in which it is read.
pub const ELEMENTS: [Type; 4] = [UCHAR, UCHAR, USHORT, UINT];

/// The first element of each window. All but the first two reach past what 32 bits can index, or
/// past what they can with a sign.
pub const STARTS: [u64; 6] = [0, 3 << 29, (1 << 31) - 5, 0x9000_0000, (1 << 32) - 9, 0x1_1000_0000];

/// The elements in a window.
pub const WINDOW: u64 = 1 << 13;

/// The bytes repeat after this many, a prime, so that a wrong wrap shows.
pub const PERIOD: u64 = 251;

fn byte(offset: u64) -> u8 {
    (offset % PERIOD) as u8 + 1
}

/// An element of the first window, or of the one at `start`.
pub fn element(ty: Type, start: u64, index: u64) -> Option<u64> {
    (index < WINDOW || (start..start + WINDOW).contains(&index)).then(|| {
        let size = ty.size();
        let bytes: [u8; 4] = std::array::from_fn(|part| byte(index * size as u64 + part as u64));
        from_bytes(&bytes[..size])
    })
}

/// The bytes up to the end of the window at `start`.
pub fn bytes_through(ty: Type, start: u64) -> u64 {
    (start + WINDOW) * ty.size() as u64
}

/// The mapping, made at its first use. Nothing writes to it afterwards.
pub fn mapping() -> &'static [u8] {
    static MAPPING: LazyLock<MmapMut> = LazyLock::new(|| {
        let length = bytes_through(UINT, STARTS[STARTS.len() - 1]) as usize;
        let mapping = MmapOptions::new().len(length).no_reserve_swap().map_anon();
        let mut mapping = mapping.expect("the address space has room for the sparse mapping");
        for (ty, start) in ELEMENTS.into_iter().flat_map(|ty| STARTS.map(|start| (ty, start))) {
            for offset in start * ty.size() as u64..bytes_through(ty, start) {
                mapping[offset as usize] = byte(offset);
            }
        }
        mapping
    });
    &MAPPING
}
