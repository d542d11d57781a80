//! The built-in functions of OpenCL C. They are written in OpenCL C under `cl/`, compiled to
//! IR when Cruller is built, and decoded one function at a time as programs need them.

#![forbid(unsafe_code)]

use cruller_ir::{Archive, LinkError, Module};

/// The overloads of each built-in function by name, as the front ends look them up.
pub fn signatures() -> Archive<'static> {
    static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/signatures"));
    Archive::new(BYTES)
}

/// Drops what no kernel reaches, and adds the built-in functions that the rest calls.
pub fn link(module: &mut Module) -> Result<(), LinkError> {
    static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/functions"));
    module.prune();
    module.import_from(Archive::new(BYTES))
}
