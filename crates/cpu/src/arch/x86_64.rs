//! x86-64.

use super::{Interrupted, Reference};
use cruller_target::x86::X86;
use cruller_target::{Name, Processor};
use object::elf::{R_X86_64_PC32, R_X86_64_PLT32};

/// `jmp [rip]`: a jump to the address in the eight bytes that follow.
pub const FAR_JUMP: &[u8] = &[0xff, 0x25, 0, 0, 0, 0];

/// This machine's processor, with no instructions past those of `limit`.
pub fn processor(limit: Option<Name>) -> Processor {
    Processor::X86(X86::host(match limit {
        Some(Name::X86(name)) => Some(name),
        _ => None,
    }))
}

/// The PCI id of the processor's maker, or 0 if that is not known.
pub fn vendor_id() -> u32 {
    let leaf = std::arch::x86_64::__cpuid(0);
    match [leaf.ebx, leaf.edx, leaf.ecx].map(u32::to_le_bytes).as_flattened() {
        b"GenuineIntel" => 0x8086,
        b"AuthenticAMD" => 0x1022,
        b"HygonGenuine" => 0x1d94,
        b"CentaurHauls" => 0x1106,
        b"  Shanghai  " => 0x1d17,
        _ => 0,
    }
}

/// What the four bytes at a reference become, if it is of a known kind and reaches its target.
pub fn relocate(_word: u32, Reference { kind, place, target }: Reference) -> Option<u32> {
    let distance = i32::try_from(target - place).ok()?;
    matches!(kind, R_X86_64_PC32 | R_X86_64_PLT32).then_some(distance as u32)
}

/// The processor keeps its instruction caches coherent by itself.
pub fn publish_code(_code: &[u8]) {}

pub fn see_published_code() {}

pub fn interrupted(context: &libc::ucontext_t) -> Interrupted {
    let [instruction, stack] = [libc::REG_RIP, libc::REG_RSP]
        .map(|register| context.uc_mcontext.gregs[register as usize] as usize);
    Interrupted { instruction, stack, link: None }
}
