//! This processor, and the functions of this process that generated code may call.

use crate::settings::{Instructions, Settings};
use cruller_ir::{CastOp, Type, fold};
use cruller_spmd::Machine;
use std::arch::is_x86_feature_detected;
use std::arch::x86_64::__cpuid;
use std::sync::OnceLock;

pub struct Host {
    pub machine: Machine,
    /// As LLVM names them.
    pub features: Vec<&'static str>,
    /// The vendor, family and model, which decide how code is tuned.
    model: [u32; 2],
}

pub fn get() -> &'static Host {
    static HOST: OnceLock<Host> = OnceLock::new();
    HOST.get_or_init(detect)
}

/// Does now what a compiler would do at first use, where a lack of memory could leave it half done.
pub fn detect_host() {
    get();
}

/// The 32-bit lanes of a vector register.
pub fn lanes() -> u16 {
    get().machine.lanes
}

/// Whether code may use the instructions for fused multiply-add.
pub fn has_fma() -> bool {
    get().machine.fused
}

/// Everything about the processor that affects the code.
pub fn machine_key() -> String {
    let Host { machine, features, model } = get();
    format!("{machine:?} {features:?} {model:x?}")
}

fn detect() -> Host {
    macro_rules! detected {
        ($($name:tt),*) => { [$(is_x86_feature_detected!($name).then_some($name)),*] };
    }
    let wanted = Settings::get().processor;
    let allows = |instructions| wanted.is_none_or(|wanted| wanted.newest >= instructions);
    let mut features = Vec::new();
    if allows(Instructions::Sse4) {
        features.extend(detected!("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt").iter().flatten());
    }
    if allows(Instructions::Avx2) {
        let newer = detected!("lzcnt", "bmi2", "movbe", "avx", "avx2", "fma", "f16c");
        features.extend(newer.iter().flatten());
        features.extend(is_x86_feature_detected!("bmi1").then_some("bmi"));
    }
    let basic = detected!("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512cd");
    let wide = allows(Instructions::Avx512) && basic.iter().all(Option::is_some);
    if wide {
        features.extend(
            basic
                .into_iter()
                .chain(detected!("avx512vbmi", "avx512vbmi2", "avx512vpopcntdq"))
                .flatten(),
        );
    }
    let (vendor, avx2) = (__cpuid(0).ebx, features.contains(&"avx2"));
    let intel =
        wanted.and_then(|wanted| wanted.is_intel).unwrap_or(vendor.to_le_bytes() == *b"Genu");
    let fast_gather = intel && avx2;
    features.extend(fast_gather.then_some("fast-gather"));
    let machine = Machine {
        lanes: if wide {
            16
        } else if avx2 {
            8
        } else {
            4
        },
        registers: if wide { 32 } else { 16 },
        fused: features.contains(&"fma"),
        fast_gather,
        fast_scatter: intel && wide,
        fast_masked_store: wide || intel && avx2,
        cache_bytes: cache_bytes(),
        threads: crate::pool::threads(),
        smallest_masked_bytes: if wide {
            1
        } else if avx2 {
            4
        } else {
            u64::MAX
        },
    };
    Host { machine, features, model: [vendor, __cpuid(1).eax] }
}

/// The size of the last-level cache, or more than any buffer if that is not known.
fn cache_bytes() -> u64 {
    let size = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index3/size")
        .unwrap_or_default();
    size.trim()
        .strip_suffix('K')
        .and_then(|kibibytes| kibibytes.parse::<u64>().ok())
        .map_or(u64::MAX, |kibibytes| kibibytes << 10)
}

/// The address of a function that generated code imports.
pub fn function(name: &str) -> Option<usize> {
    macro_rules! functions {
        ($($name:pat => |$($param:ident: $ty:ty),*| -> $result:ty $body:block)*) => {
            match name {
                $($name => {
                    extern "C" fn function($($param: $ty),*) -> $result $body
                    Some(function as *const () as usize)
                })*
                "memcpy" => Some(libc::memcpy as *const () as usize),
                "memmove" => Some(libc::memmove as *const () as usize),
                "memset" => Some(libc::memset as *const () as usize),
                _ => cruller_check::host_function(name).map(|address| address as usize),
            }
        };
    }
    functions! {
        cruller_cranelift::HALF_TO_FLOAT => |x: u16| -> f32 { f32::from_bits(fold::cast(CastOp::HalfToFloat, Type::I16, Type::F32, x.into()) as u32) }
        cruller_cranelift::FLOAT_TO_HALF => |x: f32| -> u16 { fold::cast(CastOp::FloatToHalf, Type::F32, Type::I16, x.to_bits().into()) as u16 }
        "fmaf" => |a: f32, b: f32, c: f32| -> f32 { a.mul_add(b, c) }
        "fma" => |a: f64, b: f64, c: f64| -> f64 { a.mul_add(b, c) }
        "floorf" => |x: f32| -> f32 { x.floor() }
        "floor" => |x: f64| -> f64 { x.floor() }
        "ceilf" => |x: f32| -> f32 { x.ceil() }
        "ceil" => |x: f64| -> f64 { x.ceil() }
        "truncf" => |x: f32| -> f32 { x.trunc() }
        "trunc" => |x: f64| -> f64 { x.trunc() }
        "fminf" => |a: f32, b: f32| -> f32 { a.min(b) }
        "fmin" => |a: f64, b: f64| -> f64 { a.min(b) }
        "fmaxf" => |a: f32, b: f32| -> f32 { a.max(b) }
        "fmax" => |a: f64, b: f64| -> f64 { a.max(b) }
        "rintf" | "nearbyintf" | "roundevenf" => |x: f32| -> f32 { x.round_ties_even() }
        "rint" | "nearbyint" | "roundeven" => |x: f64| -> f64 { x.round_ties_even() }
    }
}
