//! Pipes. The built-ins in `pipe.cl` do all the work on them; this lays out an empty one.

use super::storage::Storage;
use super::{Mem, MemFlags};
use crate::os::{HostBlock, HostPointer};
use crate::{Context, Result, ensure, features};
use std::sync::Arc;

/// The size of `pipe_header`. The slots' turns follow it, and then the packets.
const HEADER_BYTES: u64 = 384;

/// What makes a memory object a pipe.
#[derive(Clone, Copy, Debug)]
pub struct Pipe {
    pub packet_bytes: u32,
    /// The most packets that it holds.
    pub capacity: u32,
}

impl Pipe {
    pub const LARGEST_PACKET: u32 = 4096;
}

impl Mem {
    /// Makes an empty pipe.
    pub fn pipe(
        context: &Arc<Context>,
        flags: MemFlags,
        pipe: Pipe,
        properties: Vec<u64>,
    ) -> Result<Arc<Mem>> {
        let Pipe { packet_bytes, capacity } = pipe;
        let is_supported = context
            .devices
            .iter()
            .any(|device| features::has(&device.info().target, features::PIPES));
        ensure!(is_supported, InvalidOperation, "no device of the context has pipes");
        let usual = MemFlags::READ_WRITE | MemFlags::HOST_NO_ACCESS;
        ensure!(usual.contains(flags), InvalidValue, "a pipe cannot be {flags:?}");
        let fits = (1..=Pipe::LARGEST_PACKET).contains(&packet_bytes) && capacity > 0;
        ensure!(
            fits,
            InvalidPipeSize,
            "a pipe cannot have {capacity} packets of {packet_bytes} bytes"
        );
        let packets = HEADER_BYTES + 4 * u64::from(capacity);
        let size = packets + u64::from(capacity) * u64::from(packet_bytes);
        let limit = context.max_allocation_bytes();
        ensure!(size <= limit, AllocationFailure, "the pipe's {size} bytes exceed {limit}");
        let empty = |block: &mut HostBlock| {
            let bytes = block.bytes_mut();
            bytes[..packets as usize].fill(0);
            bytes[..8]
                .copy_from_slice([packet_bytes, capacity].map(u32::to_ne_bytes).as_flattened());
        };
        let storage =
            Storage::new(context, MemFlags::COPY_HOST_PTR, size, HostPointer::default(), empty)?;
        let flags = if flags.is_empty() { usual } else { flags };
        Ok(Arc::new(Mem {
            pipe: Some(pipe),
            properties,
            ..Mem::over(context, flags, Arc::new(storage), size)
        }))
    }
}
