//! What is known of an attribute from its name alone. The preprocessor and the parser both ask.

use cruller_ir::Space;

pub fn without_underscores(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

/// Those that have their effect here.
const HONOURED: &str = "aligned always_inline cold const deprecated ext_vector_type \
    intel_reqd_sub_group_size mode noinline noreturn opencl_constant opencl_generic opencl_global \
    opencl_local opencl_private opencl_unroll_hint overloadable packed pure reqd_work_group_size \
    unavailable unused used vec_type_hint vector_size warn_unused_result weak work_group_size_hint";

/// Hints and promises, which a compiler is free to make no use of.
const HINTS: &str = "align_value alloc_align alloc_size annotate artificial assume assume_aligned \
    code_align convergent counted_by endian enum_extensibility fallthrough flag_enum flatten format \
    format_arg gnu_inline hot internal_linkage leaf likely malloc may_alias maybe_undef minsize \
    no_builtin no_instrument_function no_sanitize no_stack_protector noconvergent nodebug \
    noduplicate noescape nomerge nonnull nonstring nosvm not_tail_called nothrow optnone retain \
    returns_nonnull uninitialized unlikely visibility warn_unused";

/// What Clang knows for other targets, languages and tools. It is dropped without a warning.
const FOREIGN: &str = "availability btf_decl_tag btf_type_tag callback cdecl common cpu_dispatch \
    cpu_specific diagnose_if disable_tail_calls error fastcall gcc_struct lifetimebound \
    loader_uninitialized min_vector_width ms_abi ms_struct musttail no_split_stack nocommon noderef \
    nouwtable pass_object_size preserve_all preserve_most regcall regparm returns_twice section \
    selectany sentinel stdcall suppress sysv_abi target target_clones tls_model vectorcall warning \
    weak_import zero_call_used_regs";
const FOREIGN_PREFIXES: &str =
    "amdgpu_ analyzer_ annotate_ intel_ no_ ownership_ swift sycl_ xray_";

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// The answer of `__has_attribute`.
pub fn is_known_attribute(name: &str) -> bool {
    lists(HONOURED, without_underscores(name)) || lists(HINTS, without_underscores(name))
}

/// Whether this is no attribute at all, and so is likely to be misspelt.
pub fn is_unheard_of(name: &str) -> bool {
    let has_prefix = FOREIGN_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix));
    !(is_known_attribute(name) || lists(FOREIGN, name) || has_prefix)
}

/// Whether `[[vendor::name]]` means `__attribute__((name))`.
pub fn is_known_vendor(vendor: &str) -> bool {
    matches!(without_underscores(vendor), "gnu" | "clang" | "_Clang")
}

/// When an attribute that is written `[[name]]` entered C, as `__has_c_attribute` tells it.
pub fn standard_since(name: &str) -> Option<u32> {
    Some(match without_underscores(name) {
        "deprecated" => 201904,
        "fallthrough" => 201910,
        "nodiscard" => 202003,
        "maybe_unused" => 202106,
        "noreturn" | "_Noreturn" => 202202,
        _ => return None,
    })
}

/// The address space that an attribute such as `opencl_local` stands for.
pub fn address_space(name: &str) -> Option<Space> {
    Space::from_name(name.strip_prefix("opencl_")?)
}

/// Whether other compilers give this attribute a meaning that is not implemented here.
pub fn is_refused(name: &str) -> bool {
    const REFUSED: &[&str] = &[
        // They change a type.
        "matrix_type",
        "neon_vector_type",
        "neon_polyvector_type",
        "scalar_storage_order",
        "transparent_union",
        "address_space",
        "opencl_global_device",
        "opencl_global_host",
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
    let is_honoured =
        matches!(name, "aligned" | "packed" | "ext_vector_type" | "vector_size" | "mode");
    is_honoured
        || address_space(name).is_some()
        || name.starts_with("intel_reqd_")
        || name == "reqd_work_group_size"
        || is_refused(name)
}
