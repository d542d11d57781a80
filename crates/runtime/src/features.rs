//! The versions, extensions and optional language features that Cruller's compiler provides.

use crate::DeviceFeatures;
use cruller_ir::LARGEST_GROUP;
use cruller_target::{CPU_SUB_GROUP_SIZE, CPU_SUB_GROUP_SIZES, LARGEST_BLOCK, WARP_SIZE};

pub use cruller_spirv::{
    EXTENSIONS as SPIRV_EXTENSIONS, INSTRUCTION_SETS as SPIRV_INSTRUCTION_SETS,
};

/// Major, minor and patch numbers.
pub type Version = [u32; 3];

/// The version of the API.
pub const OPENCL_VERSION: Version = [3, 1, 0];

pub const PIPES: &str = "__opencl_c_pipes";
pub const DEVICE_ENQUEUE: &str = "__opencl_c_device_enqueue";
pub const KERNEL_CLOCK: &str = "cl_khr_kernel_clock";

pub const SPIRV_VERSIONS: [Version; 5] = [[1, 0, 0], [1, 1, 0], [1, 2, 0], [1, 3, 0], [1, 4, 0]];

/// Extensions of the language, each of which is also a macro.
const LANGUAGE_EXTENSIONS: &[&str] = &[
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_image2d_from_buffer",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
    "cl_ext_float_atomics",
    "cl_intel_required_subgroup_size",
];

/// Programs take these to mean sub-groups of 8 or 16, so a device without those does not list them.
const INTEL_SUB_GROUP_EXTENSIONS: &[&str] = &[
    "cl_intel_spirv_subgroups",
    "cl_intel_subgroups",
    "cl_intel_subgroups_char",
    "cl_intel_subgroups_long",
    "cl_intel_subgroups_short",
];

const CPU_EXTENSIONS: [&str; 2] = ["cl_khr_device_enqueue_local_arg_types", KERNEL_CLOCK];

const CPU_FEATURES: [&str; 5] = [
    DEVICE_ENQUEUE,
    PIPES,
    "__opencl_c_kernel_clock_scope_device",
    "__opencl_c_kernel_clock_scope_sub_group",
    "__opencl_c_kernel_clock_scope_work_group",
];

const NVIDIA_EXTENSIONS: [&str; 3] =
    ["cl_nv_compiler_options", "cl_nv_device_attribute_query", "cl_nv_pragma_unroll"];

/// Extensions of the API alone.
pub const API_EXTENSIONS: &[&str] = &[
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
    "cl_ext_buffer_device_address",
    "cl_intel_devicelib_assert",
    "cl_intel_global_variable_access",
    "cl_intel_unified_shared_memory",
];

const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

pub fn of_cpu() -> DeviceFeatures {
    let mut features = all_features(LARGEST_GROUP, CPU_SUB_GROUP_SIZE, &CPU_SUB_GROUP_SIZES);
    features.extensions.extend(INTEL_SUB_GROUP_EXTENSIONS.iter().map(|&name| name.to_owned()));
    features.extensions.extend(CPU_EXTENSIONS.map(str::to_owned));
    features.features.extend(CPU_FEATURES.map(str::to_owned));
    features
}

pub fn of_gpu() -> DeviceFeatures {
    let mut features = all_features(LARGEST_BLOCK, WARP_SIZE, &[WARP_SIZE]);
    features.extensions.extend(NVIDIA_EXTENSIONS.map(str::to_owned));
    DeviceFeatures { inline_ptx: true, ..features }
}

/// The language of a device that can run all of the IR.
fn all_features(
    largest_group: u64,
    sub_group_size: u32,
    sub_group_sizes: &[u32],
) -> DeviceFeatures {
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
    let mut features = owned(FEATURES);
    for ty in ["fp32", "fp64"] {
        for space in ["global", "local"] {
            let operations = ["add", "min_max"];
            features
                .extend(operations.map(|op| format!("__opencl_c_ext_{ty}_{space}_atomic_{op}")));
        }
    }
    let [major, minor, _] = OPENCL_VERSION;
    DeviceFeatures {
        inline_ptx: false,
        keep_source: false,
        is_debugged: false,
        opencl_version: major * 100 + minor * 10,
        extensions: owned(LANGUAGE_EXTENSIONS),
        features,
        images: true,
        largest_group,
        sub_group_size,
        sub_group_sizes: sub_group_sizes.to_vec(),
    }
}

/// The version of an extension's specification that is implemented.
pub fn extension_version(name: &str) -> Version {
    match name {
        "cl_khr_command_buffer" => [0, 9, 8],
        "cl_khr_command_buffer_mutable_dispatch" => [0, 9, 5],
        "cl_khr_integer_dot_product" => [2, 0, 0],
        "cl_ext_buffer_device_address" => [1, 0, 2],
        "cl_intel_subgroups_short" => [1, 1, 0],
        "cl_intel_unified_shared_memory" => [1, 2, 0],
        _ => [1, 0, 0],
    }
}

/// Whether a device has the feature or the language extension `name`.
pub fn has(target: &DeviceFeatures, name: &str) -> bool {
    target.features.iter().chain(&target.extensions).any(|own| own == name)
}

/// OpenCL C 2.0 has no optional part, so a device lists it only if it has them all.
pub fn language_versions(target: &DeviceFeatures) -> impl Iterator<Item = Version> {
    let second = (has(target, PIPES) && has(target, DEVICE_ENQUEUE)).then_some([2, 0, 0]);
    [[1, 0, 0], [1, 1, 0], [1, 2, 0]].into_iter().chain(second).chain([[3, 0, 0], [3, 1, 0]])
}

pub fn spirv_capabilities(target: &DeviceFeatures) -> Vec<u32> {
    let mut optional = cruller_spirv::OPTIONAL_CAPABILITIES.to_vec();
    optional.retain(|(_, feature)| !has(target, feature));
    let is_served = |capability: &u32| optional.iter().all(|(lacking, _)| lacking != capability);
    cruller_spirv::CAPABILITIES.iter().copied().filter(is_served).collect()
}
