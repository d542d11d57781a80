//! The flags of memory objects, and the rules for combining them.

use crate::os::HostPointer;
use crate::{Result, ensure, error};

bitflags::bitflags! {
    /// `cl_mem_flags`, with their values.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MemFlags: u64 {
        const READ_WRITE = 1 << 0;
        const WRITE_ONLY = 1 << 1;
        const READ_ONLY = 1 << 2;
        const USE_HOST_PTR = 1 << 3;
        const ALLOC_HOST_PTR = 1 << 4;
        const COPY_HOST_PTR = 1 << 5;
        const HOST_WRITE_ONLY = 1 << 7;
        const HOST_READ_ONLY = 1 << 8;
        const HOST_NO_ACCESS = 1 << 9;
    }
}

impl MemFlags {
    /// What kernels may do.
    pub const DEVICE_ACCESS: Self = Self::READ_WRITE.union(Self::WRITE_ONLY).union(Self::READ_ONLY);
    const HOST_ACCESS: Self =
        Self::HOST_WRITE_ONLY.union(Self::HOST_READ_ONLY).union(Self::HOST_NO_ACCESS);
    const ORIGIN: Self = Self::USE_HOST_PTR.union(Self::ALLOC_HOST_PTR).union(Self::COPY_HOST_PTR);

    /// Checks that the flags are known and do not contradict each other.
    pub fn parse(bits: u64) -> Result<MemFlags> {
        let exclusive = [
            Self::DEVICE_ACCESS,
            Self::HOST_ACCESS,
            Self::USE_HOST_PTR | Self::ALLOC_HOST_PTR,
            Self::USE_HOST_PTR | Self::COPY_HOST_PTR,
        ];
        let consistent = exclusive.iter().all(|group| (bits & group.bits()).count_ones() <= 1);
        let flags = Self::from_bits(bits).filter(|_| consistent);
        flags.ok_or_else(|| error!(InvalidValue, "{bits:#x} is no valid set of memory flags"))
    }

    /// Checks that the host may `read` and `write`, where it wants to.
    pub fn check_host_access(self, read: bool, write: bool) -> Result<()> {
        let unreadable = self.intersects(Self::HOST_WRITE_ONLY | Self::HOST_NO_ACCESS);
        let unwritable = self.intersects(Self::HOST_READ_ONLY | Self::HOST_NO_ACCESS);
        ensure!(!(read && unreadable), InvalidOperation, "the host may not read the object");
        ensure!(!(write && unwritable), InvalidOperation, "the host may not write the object");
        Ok(())
    }

    pub(super) fn check_host_pointer(self, host: HostPointer) -> Result<()> {
        let needed = self.intersects(Self::USE_HOST_PTR | Self::COPY_HOST_PTR);
        ensure!(
            needed != host.is_null(),
            InvalidHostPtr,
            "the host pointer does not suit the flags"
        );
        Ok(())
    }

    /// The flags of a view that asks for `self`, of an object that has `parent`.
    pub(super) fn inherit(self, parent: MemFlags) -> Result<MemFlags> {
        ensure!(!self.intersects(Self::ORIGIN), InvalidValue, "a view has no memory of its own");
        let mut flags = self | (parent & Self::ORIGIN);
        for group in [Self::DEVICE_ACCESS, Self::HOST_ACCESS] {
            let own = self & group;
            let inherited = parent & group;
            let narrower = (inherited - Self::READ_WRITE).is_empty() || own == Self::HOST_NO_ACCESS;
            if own.is_empty() {
                flags |= inherited;
            } else {
                ensure!(
                    own == inherited || narrower,
                    InvalidValue,
                    "{own:?} exceeds {inherited:?}"
                );
            }
        }
        Ok(flags)
    }
}
