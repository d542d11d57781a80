//! `cl_ext_buffer_device_address`: buffers that kernels can be given by their addresses.

use crate::prelude::*;
use cruller_ir::{ArgKind, Space};
use cruller_runtime::ArgValue;

pub const HAS_ADDRESS: u64 = 0x5000;
pub const ADDRESSES: cl_mem_info = 0x5001;
pub const REACHED_ADDRESSES: cl_kernel_exec_info = 0x5002;

/// Whether a buffer's properties ask for addresses.
pub fn is_wanted(properties: &[u64]) -> bool {
    properties.as_chunks().0.contains(&[HAS_ADDRESS, CL_TRUE.into()])
}

pub fn addresses(object: &Mem) -> Result<Vec<u64>> {
    let has_addresses =
        object.is_buffer() && is_wanted(&object.parent.as_deref().unwrap_or(object).properties);
    ensure!(has_addresses, InvalidOperation, "the buffer was not made to have an address");
    object.device_addresses()
}

pub extern "C" fn clSetKernelArgDevicePointerEXT(
    kernel: Handle<Kernel>,
    index: cl_uint,
    address: u64,
) -> cl_int {
    entry("clSetKernelArgDevicePointerEXT", || {
        let kernel = kernel.get()?;
        let arg = kernel.arg(index)?;
        let is_global = arg.kind == ArgKind::Pointer(Space::Global);
        ensure!(is_global, InvalidArgIndex, "`{}` is no pointer to global memory", arg.name);
        kernel.set_arg(index, ArgValue::Address(address))
    })
}
