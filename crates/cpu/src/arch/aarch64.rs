//! 64-bit Arm.

use super::{Interrupted, Reference};
use cruller_target::aarch64::Aarch64;
use cruller_target::{Name, Processor};
use object::elf::*;

/// `ldr x16, .+8; br x16`: a jump to the address in the eight bytes that follow.
pub const FAR_JUMP: &[u8] = &[0x50, 0x00, 0x00, 0x58, 0x00, 0x02, 0x1f, 0xd6];

/// This machine's processor, with no instructions past those of `limit`.
pub fn processor(limit: Option<Name>) -> Processor {
    let limit = match limit {
        Some(Name::Aarch64(core)) => Some(core),
        _ => None,
    };
    Processor::Aarch64(Aarch64::host(crate::system::main_id_register(), limit))
}

/// The PCI id of the maker of the processor's cores, or 0 if that is not known.
pub fn vendor_id() -> u32 {
    match crate::system::main_id_register().map(|id| id >> 24) {
        Some(0x41) => 0x13b5, // Arm
        Some(0x46) => 0x10cf, // Fujitsu
        Some(0x48) => 0x19e5, // HiSilicon
        Some(0x4e) => 0x10de, // NVIDIA
        Some(0x51) => 0x5143, // Qualcomm
        Some(0x61) => 0x106b, // Apple
        Some(0xc0) => 0x1def, // Ampere
        _ => 0,
    }
}

/// What the four bytes at a reference become, if it is of a known kind and reaches its target.
pub fn relocate(word: u32, Reference { kind, place, target }: Reference) -> Option<u32> {
    let signed = |number: i64, bits: u32| {
        (-1 << (bits - 1)..1 << (bits - 1))
            .contains(&number)
            .then_some(number as u32 & !0 >> (32 - bits))
    };
    let within_page = |log2_size: u32| Some(word | (target as u32 & 0xfff) >> log2_size << 10);
    match kind {
        R_AARCH64_PREL32 => signed(target - place, 32),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => Some(word | signed((target - place) >> 2, 26)?),
        R_AARCH64_ADR_PREL_PG_HI21 => {
            let pages = signed((target >> 12) - (place >> 12), 21)?;
            Some(word | (pages & 3) << 29 | pages >> 2 << 5)
        }
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => within_page(0),
        R_AARCH64_LDST16_ABS_LO12_NC => within_page(1),
        R_AARCH64_LDST32_ABS_LO12_NC => within_page(2),
        R_AARCH64_LDST64_ABS_LO12_NC => within_page(3),
        R_AARCH64_LDST128_ABS_LO12_NC => within_page(4),
        _ => None,
    }
}

/// Writes new code back from the data caches, and drops its addresses from every core's instruction cache.
pub fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let std::ops::Range { start, end } = code.as_ptr_range();
    // SAFETY: The range is mapped, and the call changes none of its bytes.
    unsafe { __clear_cache(start, end) }
}

/// Drops the instructions that this core has fetched ahead. Each thread must do so before it enters code that
/// another has published.
pub fn see_published_code() {
    // SAFETY: The instruction has no operands and no other effect.
    unsafe { std::arch::asm!("isb", options(nostack, preserves_flags)) }
}

pub fn interrupted(context: &libc::ucontext_t) -> Interrupted {
    let libc::mcontext_t { pc, sp, regs, .. } = &context.uc_mcontext;
    Interrupted { instruction: *pc as usize, stack: *sp as usize, link: Some(regs[30] as usize) }
}
