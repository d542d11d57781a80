//! What a module may ask for. All that it lacks is named at once, before any instruction of those is met.

use crate::binary::{Binary, Inst};
use crate::{Result, unsupported};
use spirv::{AddressingModel, Capability, MemoryModel, Op};

/// The capability of `SPV_INTEL_global_variable_decorations`, which DPC++ writes and Khronos's grammar lacks.
const GLOBAL_VARIABLE_DECORATIONS: u32 = 6146;

/// The capabilities that a module may declare.
pub const CAPABILITIES: &[u32] = &[
    Capability::Addresses as u32,
    Capability::Linkage as u32,
    Capability::Kernel as u32,
    Capability::Vector16 as u32,
    Capability::Float16Buffer as u32,
    Capability::Float16 as u32,
    Capability::Float64 as u32,
    Capability::Int8 as u32,
    Capability::Int16 as u32,
    Capability::Int64 as u32,
    Capability::Int64Atomics as u32,
    Capability::GenericPointer as u32,
    Capability::ImageBasic as u32,
    Capability::ImageReadWrite as u32,
    Capability::LiteralSampler as u32,
    Capability::Sampled1D as u32,
    Capability::Image1D as u32,
    Capability::SampledBuffer as u32,
    Capability::ImageBuffer as u32,
    Capability::Groups as u32,
    Capability::Pipes as u32,
    Capability::DeviceEnqueue as u32,
    Capability::ShaderClockKHR as u32,
    Capability::SubgroupDispatch as u32,
    Capability::GroupNonUniform as u32,
    Capability::GroupNonUniformVote as u32,
    Capability::GroupNonUniformArithmetic as u32,
    Capability::GroupNonUniformBallot as u32,
    Capability::GroupNonUniformShuffle as u32,
    Capability::GroupNonUniformShuffleRelative as u32,
    Capability::GroupNonUniformClustered as u32,
    Capability::GroupNonUniformRotateKHR as u32,
    Capability::DotProduct as u32,
    Capability::DotProductInput4x8Bit as u32,
    Capability::DotProductInput4x8BitPacked as u32,
    Capability::BitInstructions as u32,
    Capability::ExpectAssumeKHR as u32,
    Capability::AtomicFloat32AddEXT as u32,
    Capability::AtomicFloat64AddEXT as u32,
    Capability::AtomicFloat32MinMaxEXT as u32,
    Capability::AtomicFloat64MinMaxEXT as u32,
    Capability::GroupUniformArithmeticKHR as u32,
    Capability::SubgroupShuffleINTEL as u32,
    Capability::SubgroupBufferBlockIOINTEL as u32,
    Capability::SubgroupImageBlockIOINTEL as u32,
    Capability::FunctionPointersINTEL as u32,
    Capability::GlobalVariableHostAccessINTEL as u32,
    GLOBAL_VARIABLE_DECORATIONS,
    // Hints and permissions.
    Capability::ArithmeticFenceEXT as u32,
    Capability::CacheControlsINTEL as u32,
    Capability::DebugInfoModuleINTEL as u32,
    Capability::FPFastMathModeINTEL as u32,
    Capability::FPGALoopControlsALTERA as u32,
    Capability::IndirectReferencesINTEL as u32,
    Capability::MemoryAccessAliasingINTEL as u32,
    Capability::OptNoneEXT as u32,
    Capability::RegisterLimitsINTEL as u32,
    Capability::RuntimeAlignedAttributeALTERA as u32,
    Capability::UnstructuredLoopControlsINTEL as u32,
];

/// Those of them that only a device with a feature of OpenCL C can serve.
pub const OPTIONAL_CAPABILITIES: [(u32, &str); 3] = [
    (Capability::Pipes as u32, "__opencl_c_pipes"),
    (Capability::DeviceEnqueue as u32, "__opencl_c_device_enqueue"),
    (Capability::ShaderClockKHR as u32, "cl_khr_kernel_clock"),
];

/// The extensions that a module may declare.
pub const EXTENSIONS: &[&str] = &[
    "SPV_EXT_arithmetic_fence",
    "SPV_EXT_optnone",
    "SPV_EXT_relaxed_printf_string_address_space",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_arithmetic_fence",
    "SPV_INTEL_cache_controls",
    "SPV_INTEL_debug_module",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_fpga_loop_controls",
    "SPV_INTEL_function_pointers",
    "SPV_INTEL_global_variable_decorations",
    "SPV_INTEL_global_variable_host_access",
    "SPV_INTEL_maximum_registers",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_optnone",
    "SPV_INTEL_runtime_aligned",
    "SPV_INTEL_subgroups",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_shader_clock",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
];

/// The extended instruction sets that a module may import. So may any that is non-semantic.
pub const INSTRUCTION_SETS: &[&str] = &["OpenCL.std", "OpenCL.DebugInfo.100"];

pub fn check(binary: &Binary) -> Result {
    let is_requirement = |inst: &Inst| {
        matches!(inst.op, Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel)
    };
    let requirements = binary.instructions().map_while(Result::ok).filter(is_requirement);
    let lacking =
        requirements.filter_map(|inst| lack(inst).map_err(|error| inst.blame(error)).transpose());
    match &lacking.collect::<Result<Vec<_>>>()?[..] {
        [] => Ok(()),
        [only] => unsupported(format!("it needs {only}, which is not supported")),
        all => unsupported(format!("it needs {}, which are not supported", all.join(", "))),
    }
}

/// What an instruction asks for, if that is not supported.
fn lack(mut inst: Inst) -> Result<Option<String>> {
    let (name, is_supported) = match inst.op {
        Op::Capability => {
            let number = inst.word()?;
            let name =
                Capability::from_u32(number).map_or(number.to_string(), |name| format!("{name:?}"));
            (format!("the capability {name}"), CAPABILITIES.contains(&number))
        }
        Op::Extension => {
            let name = inst.string()?;
            (format!("the extension {name}"), EXTENSIONS.contains(&name.as_str()))
        }
        Op::ExtInstImport => {
            let _id = inst.word()?;
            let name = inst.string()?;
            let is_debug = name.starts_with("NonSemantic.") || name == "SPIRV.debug";
            (
                format!("the instruction set {name}"),
                is_debug || INSTRUCTION_SETS.contains(&name.as_str()),
            )
        }
        _ => {
            let addressing = inst.choice(AddressingModel::from_u32)?;
            let memory = inst.choice(MemoryModel::from_u32)?;
            let is_supported =
                addressing == AddressingModel::Physical64 && memory == MemoryModel::OpenCL;
            (format!("the model {addressing:?} {memory:?}"), is_supported)
        }
    };
    Ok((!is_supported).then_some(name))
}
