//! What is known of an attribute from its name alone. The preprocessor and the parser both ask.

pub fn without_underscores(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

/// The answer of `__has_attribute`.
pub fn is_known_attribute(name: &str) -> bool {
    const KNOWN: &[&str] = &[
        "aligned",
        "packed",
        "ext_vector_type",
        "vector_size",
        "opencl_unroll_hint",
        "overloadable",
        "weak",
        "always_inline",
        "noinline",
        "cold",
        "reqd_work_group_size",
        "work_group_size_hint",
        "vec_type_hint",
    ];
    KNOWN.contains(&without_underscores(name))
}

/// Whether other compilers give this attribute a meaning that is not implemented here.
pub fn is_refused(name: &str) -> bool {
    const REFUSED: &[&str] = &[
        // They change a type.
        "mode",
        "matrix_type",
        "neon_vector_type",
        "neon_polyvector_type",
        "scalar_storage_order",
        "transparent_union",
        "address_space",
        "opencl_constant",
        "opencl_generic",
        "opencl_global",
        "opencl_global_device",
        "opencl_global_host",
        "opencl_local",
        "opencl_private",
        // They change which code runs.
        "alias",
        "autorun",
        "cleanup",
        "constructor",
        "destructor",
        "enable_if",
        "ifunc",
        "naked",
        "weakref",
        // They shape the sub-groups.
        "qcom_reqd_sub_group_size",
        "reqd_sub_group_size",
        "required_num_sub_groups",
    ];
    REFUSED.contains(&name)
}

/// Whether a program could give other results if this attribute were dropped.
pub fn changes_meaning(name: &str) -> bool {
    let name = without_underscores(name);
    let is_honoured = matches!(name, "aligned" | "packed" | "ext_vector_type" | "vector_size");
    is_honoured
        || name.starts_with("intel_reqd_")
        || name == "reqd_work_group_size"
        || is_refused(name)
}
