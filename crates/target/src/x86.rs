//! The x86-64 processors.

use crate::{
    CPU_SUB_GROUP_SIZE, Generator, MaskForm, Processor, System, Target, Vectors, WideVectors, costs,
};

/// The generations of vector instructions, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Sse2,
    Sse4,
    Avx2,
    Avx512,
}

/// Whose timings to choose instructions by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Intel,
}

/// A kind of processor, such as `avx2` or `avx512-intel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub level: Level,
    pub vendor: Option<Vendor>,
}

impl Name {
    pub(crate) fn parse(text: &str) -> Option<Name> {
        let (level, vendor) = match text.split_once('-') {
            None => (text, None),
            Some((level, "intel")) => (level, Some(Vendor::Intel)),
            Some((level, "amd")) => (level, Some(Vendor::Amd)),
            Some(_) => return None,
        };
        let level = match level {
            "sse2" => Level::Sse2,
            "sse4" => Level::Sse4,
            "avx2" => Level::Avx2,
            "avx512" => Level::Avx512,
            _ => return None,
        };
        Some(Name { level, vendor })
    }
}

/// The features that every processor of a level has besides those of the one before, as LLVM names them.
const FEATURES: [(Level, &[&str]); 3] = [
    (Level::Sse4, &["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"]),
    (Level::Avx2, &["lzcnt", "bmi", "bmi2", "movbe", "avx", "avx2", "fma", "f16c"]),
    (Level::Avx512, &["avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512cd"]),
];

/// Those that only some processors with AVX-512 have.
#[cfg(target_arch = "x86_64")]
const LATER_AVX512: &[&str] = &["avx512vbmi", "avx512vbmi2", "avx512vpopcntdq"];

const ZEN_5_FAMILY: u32 = 0x1a;

/// One processor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct X86 {
    /// As LLVM names them.
    pub features: Vec<&'static str>,
    pub vendor: Vendor,
    /// The family and model that `cpuid` gives, if it is this machine's. Code is tuned for it.
    pub model: Option<u32>,
}

impl X86 {
    /// The least processor of a kind.
    pub fn named(Name { level, vendor }: Name) -> X86 {
        let sets = FEATURES.iter().filter(|(since, _)| *since <= level);
        let features = sets.flat_map(|(_, features)| *features).copied().collect();
        X86 { features, vendor: vendor.unwrap_or(Vendor::Amd), model: None }
    }

    /// This machine's processor, with no instructions past those of `limit`.
    #[cfg(target_arch = "x86_64")]
    pub fn host(limit: Option<Name>) -> X86 {
        use std::arch::x86_64::__cpuid;
        let level = limit.map_or(Level::Avx512, |limit| limit.level);
        let mut features = Vec::new();
        for (since, set) in FEATURES.into_iter().filter(|(since, _)| *since <= level) {
            if since < Level::Avx512 {
                features.extend(set.iter().filter(|feature| host_has(feature)));
            } else if set.iter().all(|feature| host_has(feature)) {
                features.extend(set.iter().chain(LATER_AVX512).filter(|feature| host_has(feature)));
            }
        }
        let is_intel = __cpuid(0).ebx.to_le_bytes() == *b"Genu";
        let own = if is_intel { Vendor::Intel } else { Vendor::Amd };
        let vendor = limit.and_then(|limit| limit.vendor).unwrap_or(own);
        X86 { features, vendor, model: Some(__cpuid(1).eax) }
    }

    /// The sum of the base and the extended family.
    fn family(&self) -> Option<u32> {
        self.model.map(|model| (model >> 8 & 0xf) + (model >> 20 & 0xff))
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(&feature)
    }

    pub fn target(self, generator: Generator, system: System) -> Target {
        Target {
            generator,
            vectors: match generator {
                Generator::Llvm(_) => self.llvm_vectors(),
                Generator::Cranelift => self.cranelift_vectors(),
            },
            has_fma: self.has("fma"),
            converts_half: self.has("f16c") && generator != Generator::Cranelift,
            sub_group_size: CPU_SUB_GROUP_SIZE,
            system,
            costs: match self.vendor {
                Vendor::Intel if self.has("avx2") => &costs::INTEL_CORE,
                Vendor::Amd if self.family() == Some(ZEN_5_FAMILY) => &costs::ZEN_5,
                _ => &costs::GENERIC,
            },
            processor: Processor::X86(self),
        }
    }

    fn llvm_vectors(&self) -> Vectors {
        let is_intel = self.vendor == Vendor::Intel;
        let sse = Vectors {
            lanes: 4,
            registers: 16,
            wide: WideVectors::Accepted,
            masks: MaskForm::Words,
            has_streaming_store: true,
            ..Vectors::NONE
        };
        if self.has("avx512f") {
            Vectors {
                lanes: 16,
                registers: 32,
                masks: MaskForm::Bits,
                smallest_masked: Some(1),
                has_fast_masked_store: true,
                has_fast_gather: is_intel,
                has_fast_scatter: is_intel,
                gathers_fast_under_mask: !is_intel && self.family() == Some(ZEN_5_FAMILY),
                ..sse
            }
        } else if self.has("avx2") {
            Vectors {
                lanes: 8,
                smallest_masked: Some(4),
                has_fast_masked_store: is_intel,
                has_fast_gather: is_intel,
                ..sse
            }
        } else {
            sse
        }
    }

    /// Cranelift stops at 128 bits, and would call a function for each shuffle before SSE4.
    fn cranelift_vectors(&self) -> Vectors {
        if !(self.has("ssse3") && self.has("sse4.2")) {
            return Vectors::NONE;
        }
        Vectors {
            lanes: 4,
            registers: 16,
            narrowest: 4,
            wide: WideVectors::Split,
            masks: MaskForm::Lanes,
            ..Vectors::NONE
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn host_has(feature: &str) -> bool {
    macro_rules! detect {
        ($($name:tt),*) => {
            match feature {
                "bmi" => std::arch::is_x86_feature_detected!("bmi1"),
                $($name => std::arch::is_x86_feature_detected!($name),)*
                _ => unreachable!("`{feature}` is not among the features"),
            }
        };
    }
    detect! {
        "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "lzcnt", "bmi2", "movbe", "avx", "avx2", "fma",
        "f16c", "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512cd", "avx512vbmi", "avx512vbmi2",
        "avx512vpopcntdq"
    }
}
