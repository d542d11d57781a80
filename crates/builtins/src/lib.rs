//! The built-in functions of OpenCL C. They are written in OpenCL C under `cl/`, compiled to
//! IR when Cruller is built, and decoded one function at a time as programs need them.

#![forbid(unsafe_code)]

use cruller_ir::{Archive, LinkError, Module};

/// The overloads of each built-in function by name, as the front ends look them up.
pub fn signatures() -> Archive<'static> {
    static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/signatures"));
    Archive::new(BYTES)
}

/// Drops what no kernel reaches, and adds the built-in functions that the rest calls. The device's groups have
/// at most `largest_group` work-items, and its usual sub-groups `sub_group_size`.
pub fn link(module: &mut Module, largest_group: u64, sub_group_size: u32) -> Result<(), LinkError> {
    static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/functions"));
    module.resolve_indirect_calls()?;
    module.prune();
    let own_variables = module.globals.len();
    module.import_from(Archive::new(BYTES))?;
    let required = module.kernels.iter().filter_map(|kernel| kernel.required_sub_group_size);
    let most_sub_groups = largest_group / u64::from(required.fold(sub_group_size, u32::min));
    let imported = module.globals.values_mut().skip(own_variables);
    for totals in imported.filter(|global| global.name.contains("sub_group_totals")) {
        totals.size *= most_sub_groups + 1;
    }
    Ok(())
}
