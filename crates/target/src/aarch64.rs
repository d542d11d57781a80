//! The 64-bit Arm processors.
//!
//! Their vectors are NEON's. SVE would be another [`Vectors`] here, with masks as bits and masked accesses,
//! for the cores that have it.

use crate::{
    CPU_SUB_GROUP_SIZE, Generator, MaskForm, Processor, System, Target, Vectors, WideVectors, costs,
};

/// The cores that have a name here. Any other is tuned for as the nearest of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Core {
    /// ARMv8.0, as in a Cortex-A72.
    Armv8,
    /// Graviton 2 and Ampere Altra.
    NeoverseN1,
    /// Graviton 3.
    NeoverseV1,
    /// Graviton 4 and Grace.
    NeoverseV2,
}

impl Core {
    pub fn from_name(name: &str) -> Option<Core> {
        Some(match name {
            "armv8" => Core::Armv8,
            "neoverse-n1" => Core::NeoverseN1,
            "neoverse-v1" => Core::NeoverseV1,
            "neoverse-v2" => Core::NeoverseV2,
            _ => return None,
        })
    }

    /// The nearest to the core with this main ID register, by its number of vector units.
    pub fn from_id(id: u32) -> Core {
        const ARM: u32 = 0x41;
        const QUALCOMM: u32 = 0x51;
        const APPLE: u32 = 0x61;
        match (id >> 24, id >> 4 & 0xfff) {
            // The V1, and the Cortex-X1 and X2.
            (ARM, 0xd40 | 0xd44 | 0xd48) => Core::NeoverseV1,
            // The V2 and V3, and the Cortex-X3, X4 and X925.
            (ARM, 0xd4f | 0xd83 | 0xd84 | 0xd4e | 0xd82 | 0xd85) => Core::NeoverseV2,
            (APPLE, _) | (QUALCOMM, 0x001) => Core::NeoverseV2,
            _ => Core::NeoverseN1,
        }
    }

    /// LLVM's name for its timings. Every LLVM that Cruller takes knows these.
    pub fn tuning(self) -> &'static str {
        match self {
            Core::Armv8 => "generic",
            Core::NeoverseN1 => "neoverse-n1",
            Core::NeoverseV1 | Core::NeoverseV2 => "neoverse-v1",
        }
    }
}

/// The features that every Neoverse has beyond ARMv8.0, as LLVM names them.
const NEOVERSE_FEATURES: [&str; 3] = ["lse", "dotprod", "fullfp16"];

/// One processor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aarch64 {
    /// As LLVM names them, besides NEON.
    pub features: Vec<&'static str>,
    pub core: Core,
    /// The main ID register, if it is this machine's.
    pub model: Option<u32>,
}

impl Aarch64 {
    pub fn named(core: Core) -> Aarch64 {
        let features = if core == Core::Armv8 { Vec::new() } else { NEOVERSE_FEATURES.to_vec() };
        Aarch64 { features, core, model: None }
    }

    /// This machine's processor, whose main ID register is `id`, with no instructions past those of `limit`.
    #[cfg(target_arch = "aarch64")]
    pub fn host(id: Option<u32>, limit: Option<Core>) -> Aarch64 {
        use std::arch::is_aarch64_feature_detected as has;
        let present = [has!("lse"), has!("dotprod"), has!("fp16")];
        let features = NEOVERSE_FEATURES.into_iter().zip(present);
        let features = features.filter(|&(_, present)| present && limit != Some(Core::Armv8));
        Aarch64 {
            features: features.map(|(feature, _)| feature).collect(),
            core: limit.or(id.map(Core::from_id)).unwrap_or(Core::Armv8),
            model: id,
        }
    }

    pub fn target(self, generator: Generator, system: System) -> Target {
        let neon = Vectors { lanes: 4, registers: 32, ..Vectors::NONE };
        Target {
            generator,
            vectors: match generator {
                Generator::Llvm(_) => {
                    Vectors { wide: WideVectors::Accepted, masks: MaskForm::Words, ..neon }
                }
                Generator::Cranelift => Vectors {
                    narrowest: 4,
                    wide: WideVectors::Split,
                    masks: MaskForm::Lanes,
                    ..neon
                },
            },
            has_fma: true,
            converts_half: generator != Generator::Cranelift,
            sub_group_size: CPU_SUB_GROUP_SIZE,
            system,
            costs: match self.core {
                Core::Armv8 | Core::NeoverseN1 => &costs::NEOVERSE_N,
                Core::NeoverseV1 | Core::NeoverseV2 => &costs::NEOVERSE_V,
            },
            processor: Processor::Aarch64(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_core_is_known_by_its_maker_and_part() {
        assert_eq!(Core::from_id(0x413f_d0c1), Core::NeoverseN1);
        assert_eq!(Core::from_id(0x411f_d401), Core::NeoverseV1);
        assert_eq!(Core::from_id(0x410f_d4f0), Core::NeoverseV2);
        // Another maker's part of the same number.
        assert_eq!(Core::from_id(0x480f_d400), Core::NeoverseN1);
    }
}
