//! `clGetDeviceInfo`.

use crate::device::partition_properties;
use crate::info::pack_version;
use crate::platform::{PROFILE, Platform, device_type, version_text};
use crate::prelude::*;
use cruller_runtime::backend::{BUFFER_ALIGNMENT, MAX_VARIABLE_BYTES};
use cruller_runtime::cache::Key;
use cruller_runtime::features::*;
use cruller_runtime::{ImageType, Pipe, offspring, printf};
use std::ffi::CString;
use std::sync::LazyLock;

/// The queries of `cl_ext_float_atomics`, and its bits for adding and for minimum and maximum.
const SINGLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4231;
const DOUBLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4232;
const HALF_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4233;
const GLOBAL_AND_LOCAL_FP_ARITHMETIC: cl_bitfield = 0b110 | 0b110 << 16;

/// The query of `cl_khr_kernel_clock`, and its bits for the device, the group and the sub-group.
const KERNEL_CLOCK_CAPABILITIES: cl_device_info = 0x1076;
const ALL_CLOCK_SCOPES: cl_bitfield = 0b111;

const FP_CONFIG: cl_device_fp_config = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
const ALL_ROUNDINGS: cl_device_fp_config = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;

const ATOMIC_CAPABILITIES: cl_device_atomic_capabilities = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub extern "C" fn clGetDeviceInfo<'v>(
    device: Handle<Device>,
    query: cl_device_info,
    room: Size<'v>,
    value: OutArray<'v, u8>,
    size: Out<usize>,
) -> cl_int {
    entry("clGetDeviceInfo", || {
        let device = device.get()?;
        let answer = Answer(room, value, size);
        let topics = [
            identity,
            language,
            execution,
            pipes,
            device_queues,
            crate::command_buffer::capabilities,
            memory,
            crate::usm::capabilities,
            images,
            partitioning,
        ];
        topics
            .iter()
            .find_map(|topic| topic(&device, query, &answer))
            .unwrap_or_else(|| unknown(query))
    })
}

fn identity(device: &Arc<Device>, query: cl_device_info, answer: &Answer) -> Option<Result<()>> {
    let info = device.info();
    Some(match query {
        CL_DEVICE_TYPE => answer.wide(device_type(device)),
        CL_DEVICE_PLATFORM => answer.object(Platform::get()),
        CL_DEVICE_NAME => answer.text(&info.name),
        CL_DEVICE_VENDOR => answer.text(info.vendor),
        CL_DEVICE_VENDOR_ID => answer.uint(info.vendor_id),
        CL_DEVICE_PROFILE => answer.text(PROFILE),
        CL_DEVICE_VERSION => answer.text(version_text("OpenCL", OPENCL_VERSION)),
        CL_DEVICE_NUMERIC_VERSION => answer.uint(pack_version(OPENCL_VERSION)),
        CL_DRIVER_VERSION => answer.text(&info.driver_version),
        CL_DEVICE_UUID => answer.list(&info.uuid),
        CL_DRIVER_UUID => answer.list(&Key::new(&[info.driver_version.as_bytes()]).uuid()),
        CL_DEVICE_LUID_VALID | CL_DEVICE_NODE_MASK => answer.uint(0),
        CL_DEVICE_LUID => answer.list(&[0u8; 8]),
        // The form that the specification prescribes, with the date of no test run.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => answer.text("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE => answer.flag(true),
        CL_DEVICE_ADDRESS_BITS => answer.uint(64),
        _ => answer.uint(info.vendor_queries.iter().find(|known| known.0 == query)?.1),
    })
}

fn language(device: &Arc<Device>, query: cl_device_info, answer: &Answer) -> Option<Result<()>> {
    let target = &device.info().target;
    let extensions =
        || API_EXTENSIONS.iter().copied().chain(target.extensions.iter().map(String::as_str));
    Some(match query {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => answer.flag(true),
        CL_DEVICE_EXTENSIONS => answer.text(extensions().collect::<Vec<_>>().join(" ")),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            answer.versioned(extensions().map(|name| (name, extension_version(name))))
        }
        // Programs build with this version, so it is the one that a build has by default.
        CL_DEVICE_OPENCL_C_VERSION => answer.text(version_text("OpenCL C", [1, 2, 0])),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => answer.uint(pack_version([1, 2, 0])),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            answer.versioned(language_versions(target).map(|version| ("OpenCL C", version)))
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            answer.versioned(target.features.iter().map(|name| (name.as_str(), [3, 0, 0])))
        }
        CL_DEVICE_IL_VERSION => answer.text(
            SPIRV_VERSIONS.map(|[major, minor, _]| format!("SPIR-V_{major}.{minor}")).join(" "),
        ),
        CL_DEVICE_ILS_WITH_VERSION => {
            answer.versioned(SPIRV_VERSIONS.map(|version| ("SPIR-V", version)))
        }
        CL_DEVICE_SPIRV_CAPABILITIES => answer.list(&spirv_capabilities(target)),
        KERNEL_CLOCK_CAPABILITIES if has(target, KERNEL_CLOCK) => answer.wide(ALL_CLOCK_SCOPES),
        CL_DEVICE_SPIRV_EXTENSIONS => {
            static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| c_strings(SPIRV_EXTENSIONS));
            answer.strings(&NAMES)
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => {
            static NAMES: LazyLock<Vec<CString>> =
                LazyLock::new(|| c_strings(SPIRV_INSTRUCTION_SETS));
            answer.strings(&NAMES)
        }
        CL_DEVICE_BUILT_IN_KERNELS => answer.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => answer.versioned([]),
        CL_DEVICE_HALF_FP_CONFIG => answer.wide(FP_CONFIG),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            let fma = if device.info().has_fma { CL_FP_FMA } else { 0 };
            answer.wide(FP_CONFIG | ALL_ROUNDINGS | fma | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        // The specification requires `CL_FP_FMA` of every device that has `double`.
        CL_DEVICE_DOUBLE_FP_CONFIG => answer.wide(FP_CONFIG | ALL_ROUNDINGS | CL_FP_FMA),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => answer.wide(ATOMIC_CAPABILITIES),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            answer.wide(ATOMIC_CAPABILITIES | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        SINGLE_FP_ATOMIC_CAPABILITIES | DOUBLE_FP_ATOMIC_CAPABILITIES => {
            answer.wide(GLOBAL_AND_LOCAL_FP_ARITHMETIC)
        }
        HALF_FP_ATOMIC_CAPABILITIES => answer.wide(0),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => answer.wide(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            answer.list(&[CL_FALSE; 6])
        }
        // Numerical programs size their groups by these two.
        CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => answer.uint(device.info().float_lanes),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => answer.uint(device.info().float_lanes.div_ceil(2)),
        // Programs choose their vector types by the others, and gain nothing: SIMD lanes are work-items.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => answer.uint(1),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => answer.flag(true),
        CL_DEVICE_PRINTF_BUFFER_SIZE => answer.wide(printf::ADVERTISED_BYTES),
        _ => return None,
    })
}

fn c_strings(names: &[&str]) -> Vec<CString> {
    names.iter().flat_map(|&name| CString::new(name)).collect()
}

fn execution(device: &Arc<Device>, query: cl_device_info, answer: &Answer) -> Option<Result<()>> {
    let info = device.info();
    Some(match query {
        CL_DEVICE_MAX_COMPUTE_UNITS => answer.uint(device.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => answer.uint(info.clock_mhz),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => answer.uint(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => answer.wide(info.target.largest_group),
        CL_DEVICE_MAX_WORK_GROUP_SIZES => answer.list(&info.max_group_sizes),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => answer.wide(info.preferred_group_multiple),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => answer.flag(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            answer.uint(info.target.largest_group as u32 / info.target.sub_group_sizes[0])
        }
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => answer.list(
            &info.target.sub_group_sizes.iter().map(|&size| u64::from(size)).collect::<Vec<_>>(),
        ),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            answer.flag(info.independent_sub_groups)
        }
        CL_DEVICE_MAX_PARAMETER_SIZE => answer.wide(info.max_parameter_bytes),
        CL_DEVICE_EXECUTION_CAPABILITIES => answer.wide(
            CL_EXEC_KERNEL | if info.runs_native_kernels { CL_EXEC_NATIVE_KERNEL } else { 0 },
        ),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => answer.wide(QUEUE_PROPERTIES),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => answer.wide(info.timer_nanoseconds),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => answer.flag(true),
        _ => return None,
    })
}

fn pipes(device: &Arc<Device>, query: cl_device_info, answer: &Answer) -> Option<Result<()>> {
    let limit = match query {
        CL_DEVICE_PIPE_SUPPORT => CL_TRUE,
        // Neither has a limit of its own.
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => 64,
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => Pipe::LARGEST_PACKET,
        _ => return None,
    };
    Some(answer.uint(if has(&device.info().target, PIPES) { limit } else { 0 }))
}

fn device_queues(
    device: &Arc<Device>,
    query: cl_device_info,
    answer: &Answer,
) -> Option<Result<()>> {
    let has_queues = || has(&device.info().target, DEVICE_ENQUEUE);
    let flags = |flags| answer.wide(if has_queues() { flags } else { 0 });
    let limit = |limit| answer.uint(if has_queues() { limit } else { 0 });
    Some(match query {
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => flags(QUEUE_PROPERTIES),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            flags(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => limit(offspring::USUAL_QUEUE_BYTES),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => limit(offspring::LARGEST_QUEUE_BYTES),
        // They have no limit of their own.
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => limit(64),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => limit(offspring::MOST_EVENTS),
        _ => return None,
    })
}

fn memory(device: &Arc<Device>, query: cl_device_info, answer: &Answer) -> Option<Result<()>> {
    let info = device.info();
    Some(match query {
        CL_DEVICE_GLOBAL_MEM_SIZE => answer.wide(info.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => answer.wide(info.max_allocation_bytes),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => answer.uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => answer.wide(info.cache_bytes),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => answer.uint(info.cache_line_bytes),
        CL_DEVICE_LOCAL_MEM_SIZE => answer.wide(info.local_memory_bytes),
        CL_DEVICE_LOCAL_MEM_TYPE => {
            answer.uint(if info.dedicated_local_memory { CL_LOCAL } else { CL_GLOBAL })
        }
        CL_DEVICE_HOST_UNIFIED_MEMORY => answer.flag(info.unified_memory),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => answer.flag(info.corrects_errors),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => answer.uint(8 * BUFFER_ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => answer.uint(BUFFER_ALIGNMENT as u32),
        // Constant memory is global memory. Applications size tables by these, so they are modest.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE
        | CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => answer.wide(MAX_VARIABLE_BYTES / 256),
        CL_DEVICE_MAX_CONSTANT_ARGS => answer.uint(64),
        CL_DEVICE_SVM_CAPABILITIES => {
            let fine = CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
                | CL_DEVICE_SVM_ATOMICS;
            answer.wide(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | if info.system_svm { fine } else { 0 })
        }
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => answer.uint(0),
        _ => return None,
    })
}

fn images(_: &Arc<Device>, query: cl_device_info, answer: &Answer) -> Option<Result<()>> {
    Some(match query {
        CL_DEVICE_IMAGE_SUPPORT => answer.flag(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => answer.uint(128),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => answer.uint(64),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => answer.wide(ImageType::D2.max_size()[0]),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => answer.wide(ImageType::D2.max_size()[1]),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => answer.wide(ImageType::D3.max_size()[0]),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => answer.wide(ImageType::D3.max_size()[1]),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => answer.wide(ImageType::D3.max_size()[2]),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => answer.wide(ImageType::D1Buffer.max_size()[0]),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.wide(ImageType::D2Array.max_size()[2]),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer.uint(1),
        _ => return None,
    })
}

fn partitioning(
    device: &Arc<Device>,
    query: cl_device_info,
    answer: &Answer,
) -> Option<Result<()>> {
    let parent = device.parent.as_ref();
    Some(match query {
        CL_DEVICE_PARENT_DEVICE => answer.object(parent.map(|(parent, _)| parent)),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => answer.uint(device.max_sub_devices()),
        CL_DEVICE_PARTITION_PROPERTIES if device.max_sub_devices() == 0 => answer.wide(0),
        CL_DEVICE_PARTITION_PROPERTIES => {
            answer.list(&[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => answer.wide(0),
        CL_DEVICE_PARTITION_TYPE => {
            answer.list(&parent.map_or(vec![0], |(_, how)| partition_properties(how)))
        }
        CL_DEVICE_REFERENCE_COUNT if parent.is_none() => answer.uint(1),
        CL_DEVICE_REFERENCE_COUNT => answer.references(device),
        _ => return None,
    })
}
