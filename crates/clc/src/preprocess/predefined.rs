//! The macros that the language predefines.

use super::define::Special;
use crate::Unit;
use crate::attribute_names::without_underscores;

/// The name's meaning, if its expansion is computed.
pub fn special(name: &str) -> Option<Special> {
    Some(match name {
        "__FILE__" => Special::File,
        "__LINE__" => Special::Line,
        "__COUNTER__" => Special::Counter,
        "_Pragma" => Special::Pragma,
        "defined" => Special::Defined,
        "__has_include" => Special::HasInclude,
        "__has_attribute" => Special::HasAttribute,
        "__has_builtin" => Special::HasBuiltin,
        "__has_feature" => Special::HasFeature,
        "__has_extension" => Special::HasExtension,
        "__has_c_attribute" => Special::HasStandardAttribute,
        "__has_warning" => Special::HasWarning,
        "__is_identifier" => Special::IsIdentifier,
        "__FILE_NAME__" => Special::FileName,
        "__BASE_FILE__" => Special::BaseFile,
        "__INCLUDE_LEVEL__" => Special::IncludeLevel,
        _ => return None,
    })
}

/// The answer of `__has_feature`.
pub fn has_feature(name: &str) -> bool {
    const FEATURES: &str = "attribute_deprecated_with_message attribute_ext_vector_type \
        attribute_overloadable attribute_unavailable_with_message attribute_unused_on_fields \
        enumerator_attributes nullability";
    FEATURES.split(' ').any(|feature| feature == without_underscores(name))
}

/// The answer of `__has_extension`, which adds what later standards of C have.
pub fn has_extension(name: &str) -> bool {
    const EXTENSIONS: &str = "c_alignas c_alignof c_attributes c_countof c_fixed_enum \
        c_generic_selection_with_controlling_type c_generic_selections c_static_assert \
        cxx_binary_literals cxx_fixed_enum gnu_asm";
    has_feature(name) || EXTENSIONS.split(' ').any(|known| known == without_underscores(name))
}

/// Whether this is a name under which Clang ships what is always declared here.
pub fn is_built_in_header(name: &str) -> bool {
    matches!(name, "opencl-c.h" | "opencl-c-base.h")
}

/// Whether the [`body`] of this macro begins with a list of parameters.
pub fn is_function_like(name: &str) -> bool {
    matches!(name, "kernel_exec" | "__kernel_exec" | "ATOMIC_VAR_INIT")
        || constant_maker(name).is_some()
}

/// The type whose literals a macro such as `__UINT32_C` makes.
fn constant_maker(name: &str) -> Option<IntegerType> {
    integer_type(name.strip_prefix("__")?.strip_suffix("_C")?)
}

/// What follows `#define name` for a predefined macro.
pub fn body<'a>(name: &str, unit: &Unit<'a>) -> Option<&'a str> {
    let options = unit.input.options;
    let target = unit.input.target;
    let version = unit.dialect.version;
    let flag = |is_set: bool| is_set.then_some("1");
    let keep = |text: String| Some(&*unit.arena.alloc_str(&text));
    if let Some(value) = enqueue_constant(name).filter(|_| unit.dialect.blocks) {
        return Some(value);
    }
    if name == "CLK_NULL_RESERVE_ID" && unit.dialect.pipes {
        return Some("((reserve_id_t)0)");
    }
    if let Some(constant) = name.strip_prefix("CLK_") {
        return clk_constant(constant);
    }
    if let Some(constant) = name.strip_prefix("M_") {
        let suffixed = |from, to| Some((constant.strip_suffix(from)?, to));
        let (constant, suffix) =
            suffixed("_F", "f").or(suffixed("_H", "h")).unwrap_or((constant, ""));
        return keep(format!("{}{suffix}", math_constant(constant)?));
    }
    match name {
        "__OPENCL_VERSION__" => keep(target.opencl_version.to_string()),
        "__OPENCL_C_VERSION__" => keep(version.to_string()),
        "CL_VERSION_1_0" => Some("100"),
        "CL_VERSION_1_1" => Some("110"),
        "CL_VERSION_1_2" => Some("120"),
        "CL_VERSION_2_0" => Some("200"),
        "CL_VERSION_3_0" => Some("300"),
        "CL_VERSION_3_1" => Some("310"),
        "__ENDIAN_LITTLE__" | "__STDC__" | "__CRULLER__" => Some("1"),
        "__STDC_VERSION__" => Some("199901L"),
        // A program's meaning must not depend on when it is built.
        "__DATE__" => Some("\"??? ?? ????\""),
        "__TIME__" => Some("\"??:??:??\""),
        "__IMAGE_SUPPORT__" => flag(target.images),
        "__FAST_RELAXED_MATH__" => flag(options.fast_relaxed_math),
        "__FINITE_MATH_ONLY__" => flag(options.finite_math_only).or(Some("0")),
        "NULL" => Some("((void *)0)"),
        "kernel_exec" | "__kernel_exec" => {
            Some("(x, t) __kernel __attribute__((work_group_size_hint(x, 1, 1), vec_type_hint(t)))")
        }
        "ATOMIC_VAR_INIT" if version >= 200 => Some("(value) (value)"),
        "ATOMIC_FLAG_INIT" if version >= 200 => Some("0"),
        _ if name.starts_with("cl_") => flag(target.has(name)),
        _ if name.starts_with("__opencl_c_") => {
            let belongs_to_extension =
                ["_integer_dot_", "_ext_", "_kernel_clock_"].iter().any(|part| name.contains(part));
            flag(target.has(name) && (version >= 200 || belongs_to_extension))
        }
        "_LP64" | "__STDC_UTF_16__" | "__STDC_UTF_32__" | "__NO_MATH_ERRNO__" => Some("1"),
        "__OPTIMIZE__" => flag(!options.opt_disable),
        "__TIMESTAMP__" => Some("\"??? ??? ?? ??:??:?? ????\""),
        _ if let Some(value) = builtin_argument(name) => Some(value),
        _ if let Some(ty) = constant_maker(name) => match ty.suffix() {
            "" => Some("(c) c"),
            suffix => keep(format!("(c) c##{suffix}")),
        },
        _ => match name.strip_prefix("__").and_then(|name| name.strip_suffix("__")) {
            Some(fact) => data_model(fact),
            None => numeric_limit(name),
        },
    }
}

/// The orders that `__atomic_` functions take, and the classes of `__builtin_isfpclass`.
fn builtin_argument(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("__")? {
        "ATOMIC_RELAXED" => "0",
        "ATOMIC_CONSUME" | "FPCLASS_SNAN" => "1",
        "ATOMIC_ACQUIRE" | "FPCLASS_QNAN" => "2",
        "ATOMIC_RELEASE" => "3",
        "ATOMIC_ACQ_REL" | "FPCLASS_NEGINF" => "4",
        "ATOMIC_SEQ_CST" => "5",
        "FPCLASS_NEGNORMAL" => "0x8",
        "FPCLASS_NEGSUBNORMAL" => "0x10",
        "FPCLASS_NEGZERO" => "0x20",
        "FPCLASS_POSZERO" => "0x40",
        "FPCLASS_POSSUBNORMAL" => "0x80",
        "FPCLASS_POSNORMAL" => "0x100",
        "FPCLASS_POSINF" => "0x200",
        _ => return None,
    })
}

/// What Clang says of a floating-point type beyond what OpenCL C does.
fn float_fact(ty: &str, fact: &str) -> Option<&'static str> {
    Some(match (ty, fact) {
        (_, "HAS_DENORM" | "HAS_INFINITY" | "HAS_QUIET_NAN") => "1",
        ("HALF", "DECIMAL_DIG") => "5",
        ("FLT", "DECIMAL_DIG") => "9",
        ("DBL", "DECIMAL_DIG") => "17",
        ("HALF", "DENORM_MIN") => "0x1p-24h",
        ("FLT", "DENORM_MIN") => "0x1p-149f",
        ("DBL", "DENORM_MIN") => "0x1p-1074",
        _ => return numeric_limit(&format!("{ty}_{}", fact.trim_start_matches("NORM_"))),
    })
}

/// What Clang and GCC say of the target's types in macros `__NAME__`. Portable headers test these
/// in `#if`, where a missing one would count as 0 and choose the wrong branch without a word.
fn data_model(name: &str) -> Option<&'static str> {
    if let Some(ty) = name.strip_prefix("SIZEOF_") {
        return match ty {
            "FLOAT" => Some("4"),
            "DOUBLE" => Some("8"),
            _ => Some(integer_type(ty.strip_suffix("_T").unwrap_or(ty))?.bytes),
        };
    }
    if let Some((ty @ ("FLT" | "DBL" | "FLT16"), fact)) = name.split_once('_') {
        return float_fact(if ty == "FLT16" { "HALF" } else { ty }, fact);
    }
    if let Some(ty) = name.strip_suffix("_C_SUFFIX") {
        return Some(integer_type(ty)?.suffix());
    }
    match name {
        "BYTE_ORDER" | "ORDER_LITTLE_ENDIAN" => Some("1234"),
        "ORDER_BIG_ENDIAN" => Some("4321"),
        "ORDER_PDP_ENDIAN" => Some("3412"),
        "LITTLE_ENDIAN" | "LP64" => Some("1"),
        "CHAR_BIT" => Some("8"),
        "BOOL_WIDTH" => Some("1"),
        "BIGGEST_ALIGNMENT" => Some("128"),
        _ => match name.rsplit_once('_')? {
            (ty, "WIDTH") => Some(integer_type(ty)?.bits),
            (ty, "MAX") => Some(integer_type(ty)?.max),
            (ty, "TYPE") => Some(integer_type(ty)?.name),
            _ => None,
        },
    }
}

struct IntegerType {
    name: &'static str,
    bytes: &'static str,
    bits: &'static str,
    max: &'static str,
}

impl IntegerType {
    /// What its literals end in.
    fn suffix(&self) -> &'static str {
        match (self.bytes, self.name.starts_with("unsigned")) {
            ("16", true) => "ULL",
            ("16", false) => "LL",
            ("8", true) => "UL",
            ("8", false) => "L",
            ("4", true) => "U",
            _ => "",
        }
    }
}

/// The type that a macro's name stands for, such as `INT32` in `__INT32_MAX__`.
fn integer_type(stem: &str) -> Option<IntegerType> {
    let [name, bytes, bits, max] = match stem.replace("_LEAST", "").replace("_FAST", "").as_str() {
        "SCHAR" | "INT8" => ["signed char", "1", "8", "127"],
        "UINT8" => ["unsigned char", "1", "8", "255"],
        "SHRT" | "SHORT" | "INT16" => ["short", "2", "16", "32767"],
        "UINT16" | "CHAR16" => ["unsigned short", "2", "16", "65535"],
        "INT" | "INT32" | "WCHAR" | "WINT" | "SIG_ATOMIC" => ["int", "4", "32", "2147483647"],
        "UINT32" | "CHAR32" => ["unsigned int", "4", "32", "4294967295U"],
        "LONG" | "INT64" | "INTPTR" | "PTRDIFF" => ["long", "8", "64", "9223372036854775807L"],
        "UINT64" | "UINTPTR" | "SIZE" | "POINTER" => {
            ["unsigned long", "8", "64", "18446744073709551615UL"]
        }
        "LONG_LONG" | "LLONG" | "INT128" | "INTMAX" => {
            ["long long", "16", "128", "((long long)(~0ULL >> 1))"]
        }
        "UINT128" | "UINTMAX" => ["unsigned long long", "16", "128", "(~0ULL)"],
        _ => return None,
    };
    Some(IntegerType { name, bytes, bits, max })
}

fn math_constant(name: &str) -> Option<&'static str> {
    Some(match name {
        "E" => "2.7182818284590452353602874713526625",
        "LOG2E" => "1.44269504088896340735992468100189214",
        "LOG10E" => "0.434294481903251827651128918916605082",
        "LN2" => "0.693147180559945309417232121458176568",
        "LN10" => "2.30258509299404568401799145468436421",
        "PI" => "3.14159265358979323846264338327950288",
        "PI_2" => "1.57079632679489661923132169163975144",
        "PI_4" => "0.785398163397448309615660845819875721",
        "1_PI" => "0.318309886183790671537767526745028724",
        "2_PI" => "0.636619772367581343075535053490057448",
        "2_SQRTPI" => "1.12837916709551257389615890312154517",
        "SQRT2" => "1.41421356237309504880168872420969808",
        "SQRT1_2" => "0.707106781186547524400844362104849039",
        _ => return None,
    })
}

fn numeric_limit(name: &str) -> Option<&'static str> {
    Some(match name {
        "CHAR_BIT" => "8",
        "SCHAR_MAX" => "127",
        "SCHAR_MIN" => "(-128)",
        "CHAR_MAX" => "127",
        "CHAR_MIN" => "(-128)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32768)",
        "USHRT_MAX" => "65535",
        "INT_MAX" => "2147483647",
        "INT_MIN" => "(-2147483647-1)",
        "UINT_MAX" => "0xffffffff",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL-1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "FLT_DIG" => "6",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX_10_EXP" => "+38",
        "FLT_MAX_EXP" => "+128",
        "FLT_MIN_10_EXP" => "-37",
        "FLT_MIN_EXP" => "-125",
        "FLT_RADIX" => "2",
        "FLT_MAX" => "0x1.fffffep127f",
        "MAXFLOAT" => "0x1.fffffep127f",
        "FLT_MIN" => "0x1.0p-126f",
        "FLT_EPSILON" => "0x1.0p-23f",
        "DBL_DIG" => "15",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX_10_EXP" => "+308",
        "DBL_MAX_EXP" => "+1024",
        "DBL_MIN_10_EXP" => "-307",
        "DBL_MIN_EXP" => "-1021",
        "DBL_RADIX" => "2",
        "DBL_MAX" => "0x1.fffffffffffffp1023",
        "DBL_MIN" => "0x1.0p-1022",
        "DBL_EPSILON" => "0x1.0p-52",
        "HALF_DIG" => "3",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX_10_EXP" => "+4",
        "HALF_MAX_EXP" => "+16",
        "HALF_MIN_10_EXP" => "-4",
        "HALF_MIN_EXP" => "-13",
        "HALF_RADIX" => "2",
        "HALF_MAX" => "0x1.ffcp15h",
        "HALF_MIN" => "0x1.0p-14h",
        "HALF_EPSILON" => "0x1.0p-10h",
        "HUGE_VALF" => "(__builtin_inff())",
        "INFINITY" => "(__builtin_inff())",
        "HUGE_VAL" => "(__builtin_inf())",
        "NAN" => "(__builtin_astype(0x7fffffff,float))",
        "FP_ILOGB0" => "(-2147483647-1)",
        "FP_ILOGBNAN" => "2147483647",
        _ => return None,
    })
}

/// They have the values that SPIR-V from Clang has too.
fn enqueue_constant(name: &str) -> Option<&'static str> {
    Some(match name {
        "CL_COMPLETE" | "CLK_SUCCESS" | "CLK_NULL_QUEUE" | "CLK_ENQUEUE_FLAGS_NO_WAIT" => "0",
        "CL_RUNNING" | "CLK_ENQUEUE_FLAGS_WAIT_KERNEL" | "CLK_PROFILING_COMMAND_EXEC_TIME" => "1",
        "CL_SUBMITTED" | "CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP" => "2",
        "CL_QUEUED" => "3",
        "CLK_NULL_EVENT" => "((clk_event_t)0)",
        "CLK_OUT_OF_RESOURCES" => "(-5)",
        "CLK_INVALID_ARG_SIZE" => "(-51)",
        "CLK_INVALID_EVENT_WAIT_LIST" => "(-57)",
        "CLK_EVENT_ALLOCATION_FAILURE" => "(-100)",
        "CLK_ENQUEUE_FAILURE" => "(-101)",
        "CLK_INVALID_QUEUE" => "(-102)",
        "CLK_INVALID_NDRANGE" => "(-160)",
        "CLK_DEVICE_QUEUE_FULL" => "(-161)",
        _ => return None,
    })
}

/// Image formats have the API's values, and samplers those of [`cruller_ir::ArgKind::Sampler`].
fn clk_constant(name: &str) -> Option<&'static str> {
    Some(match name {
        "R" => "0x10B0",
        "A" => "0x10B1",
        "RG" => "0x10B2",
        "RA" => "0x10B3",
        "RGB" => "0x10B4",
        "RGBA" => "0x10B5",
        "BGRA" => "0x10B6",
        "ARGB" => "0x10B7",
        "INTENSITY" => "0x10B8",
        "LUMINANCE" => "0x10B9",
        "Rx" => "0x10BA",
        "RGx" => "0x10BB",
        "RGBx" => "0x10BC",
        "DEPTH" => "0x10BD",
        "DEPTH_STENCIL" => "0x10BE",
        "sRGB" => "0x10BF",
        "sRGBx" => "0x10C0",
        "sRGBA" => "0x10C1",
        "sBGRA" => "0x10C2",
        "ABGR" => "0x10C3",
        "SNORM_INT8" => "0x10D0",
        "SNORM_INT16" => "0x10D1",
        "UNORM_INT8" => "0x10D2",
        "UNORM_INT16" => "0x10D3",
        "UNORM_SHORT_565" => "0x10D4",
        "UNORM_SHORT_555" => "0x10D5",
        "UNORM_INT_101010" => "0x10D6",
        "SIGNED_INT8" => "0x10D7",
        "SIGNED_INT16" => "0x10D8",
        "SIGNED_INT32" => "0x10D9",
        "UNSIGNED_INT8" => "0x10DA",
        "UNSIGNED_INT16" => "0x10DB",
        "UNSIGNED_INT32" => "0x10DC",
        "HALF_FLOAT" => "0x10DD",
        "FLOAT" => "0x10DE",
        "UNORM_INT24" => "0x10DF",
        "UNORM_INT_101010_2" => "0x10E0",
        "LOCAL_MEM_FENCE" => "0x01",
        "GLOBAL_MEM_FENCE" => "0x02",
        "IMAGE_MEM_FENCE" => "0x04",
        "NORMALIZED_COORDS_FALSE" => "0",
        "NORMALIZED_COORDS_TRUE" => "1",
        "ADDRESS_NONE" => "0",
        "ADDRESS_CLAMP_TO_EDGE" => "2",
        "ADDRESS_CLAMP" => "4",
        "ADDRESS_REPEAT" => "6",
        "ADDRESS_MIRRORED_REPEAT" => "8",
        "FILTER_NEAREST" => "0x10",
        "FILTER_LINEAR" => "0x20",
        _ => return None,
    })
}
