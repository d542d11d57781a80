//! This processor, and the functions of this process that generated code may call.

use crate::settings::Settings;
use cruller_target::{Generator, Processor, System, Target};
use std::sync::OnceLock;

/// This machine, as each tier and generator sees it.
#[derive(Clone, Debug)]
pub struct Targets {
    pub first_tier: Target,
    pub cranelift: Target,
    pub llvm: Target,
    pub llvm_without_avx512: Target,
}

/// The first call finds them out. A compiler must not be the one to make it, since a lack of memory
/// could leave that half done.
pub fn targets() -> &'static Targets {
    static TARGETS: OnceLock<Targets> = OnceLock::new();
    TARGETS.get_or_init(|| {
        let system = System {
            threads: crate::pool::threads(),
            cache_bytes: crate::system::cache_bytes().unwrap_or(u64::MAX),
        };
        let limit = Settings::get().processor;
        if limit.is_some_and(|name| !name.is_native()) {
            let name = cruller_env::PROCESSOR.name;
            cruller_env::tell_user(format_args!(
                "ignoring {name}: this machine cannot run that code"
            ));
        }
        Targets::of(crate::arch::processor(limit), system)
    })
}

impl Targets {
    pub fn of(processor: Processor, system: System) -> Targets {
        let cranelift = processor.clone().target(Generator::Cranelift, system);
        let [llvm, llvm_without_avx512] = [processor.clone(), processor.without_avx512()]
            .map(|processor| processor.target(Generator::Llvm(None), system));
        Targets { first_tier: cranelift.clone().scalar(), cranelift, llvm, llvm_without_avx512 }
    }
}

/// The address of a function that generated code imports.
pub(super) fn function(name: &str) -> Option<usize> {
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
                _ => cruller_check::host_function(name)
                    .map(|address| address as usize)
                    .or_else(|| crate::device_queue::function(name)),
            }
        };
    }
    functions! {
        "cruller_clock" => | | -> u64 { cruller_runtime::os::now() }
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
