//! The faults and oddities of the code generators, and the versions that have them.
//!
//! A fault that shows in only a few kernels may hide in any version, so it is worked round in all.

use crate::{Generator, Processor, Target};
use std::ops::RangeInclusive;

/// Something that a generator must be spared or told. Each names its test in `tests/kernels`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// LLVM 17, 22 and 23 can lose the truncation of a lane that is cut out of a vector by shifting one
    /// wide integer. `gvn` makes such code, and no option keeps it from loads. Test: `serial_atomic_lanes`.
    WideShiftLosesLane,
    /// LLVM's loop vectoriser, from 15 to 22, can miss that an index such as `i * 3 % 16` wraps.
    /// Test: `scaled_index_wraps_in_item_loop`.
    LoopVectoriserMissesWrap,
    /// With AVX-512, LLVM 22 merges a truncation into a masked store, and if it then finds that one lane
    /// is set, stores that lane untruncated. Test: `narrow_store_by_last_lane_alone`.
    MaskedStoreSkipsTruncation,
    /// `instcombine`, as it is named in text, checks itself and fails if it could do more.
    /// Test: `combining_without_a_fixed_point`.
    CombinerWantsFixedPoint,
    /// A generic processor gets no 512-bit registers unless it asks for `evex512`.
    WideRegistersOnRequest,

    /// LLVM 17 does not reduce the count of a 64-bit rotation on a GPU. Test: `shift_and_rotate_counts`.
    RotationKeepsCount,
    /// LLVM turns a choice between a float and zero into `min` or `max`, which may give the other zero.
    /// Test: `choice_of_zero_keeps_its_sign`.
    ChoiceLosesSignOfZero,
    /// Up to 18, LLVM may compute the lowest bit of a product on single bits, for which it has no multiplication.
    /// Test: `loop_from_the_parity_of_a_product`.
    NoProductOfBits,
    /// As it infers address spaces, LLVM crashes on a pointer that is made from a variable's address as an integer.
    /// Test: `table_through_an_integer`.
    InferenceDropsConstantAddress,
    /// NVIDIA's assembler merges some 16-bit operations with a later comparison or extension, and
    /// loses the width. Test: `short_results_keep_their_width`.
    AssemblerWidensShorts,
    /// It keeps 32 bits of a constant byte that is extended to 16.
    /// Test: `negative_integers_through_float`.
    AssemblerWidensBytes,
    /// It moves a constant out of a sum of 8 or 16 bits that is extended to an address, and loses the wrap.
    /// Test: `short_index_wraps_before_it_is_an_address`.
    AssemblerMissesShortWrap,
    /// In a store that narrows an untyped register, it stores the value of a float and not its bits.
    /// Test: `low_bits_of_a_converted_float`.
    AssemblerConvertsOnStore,
}

const EVERY_VERSION: RangeInclusive<u32> = 0..=u32::MAX;

impl Quirk {
    /// The versions of LLVM with which it applies to a processor, if any.
    fn versions(self, processor: &Processor) -> Option<RangeInclusive<u32>> {
        use Processor::*;
        use Quirk::*;
        Some(match (self, processor) {
            (WideShiftLosesLane | LoopVectoriserMissesWrap, X86(_) | Aarch64(_)) => EVERY_VERSION,
            (CombinerWantsFixedPoint, X86(_) | Aarch64(_)) => 18..=u32::MAX,
            (MaskedStoreSkipsTruncation, X86(_)) => EVERY_VERSION,
            (WideRegistersOnRequest, X86(_)) => 18..=21,
            (RotationKeepsCount | InferenceDropsConstantAddress, Nvidia(_)) => EVERY_VERSION,
            (ChoiceLosesSignOfZero, Aarch64(_) | Nvidia(_)) => EVERY_VERSION,
            (NoProductOfBits, Nvidia(_)) => 0..=18,
            (
                AssemblerWidensShorts
                | AssemblerWidensBytes
                | AssemblerMissesShortWrap
                | AssemblerConvertsOnStore,
                Nvidia(_),
            ) => EVERY_VERSION,
            _ => return None,
        })
    }
}

impl Target {
    /// Whether a quirk applies. Before LLVM's version is known, all of them do.
    pub fn has(&self, quirk: Quirk) -> bool {
        let Generator::Llvm(version) = self.generator else { return false };
        let includes_it =
            |versions: RangeInclusive<u32>| version.is_none_or(|own| versions.contains(&own));
        quirk.versions(&self.processor).is_some_and(includes_it)
    }
}
