//! A faulty module gets an error that says why, and no input panics.

use crate::assembler::assemble;
use crate::instructions::{SWAPPING_LOOP, kernel};
use cruller_spirv::translate;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

#[test]
fn faults_are_named() {
    let whole = kernel("", "%result = CopyObject %int %id");
    let with_mode = |mode| {
        kernel(&format!("ExecutionMode %k ExecutionMode.{mode}"), "%result = CopyObject %int %id")
    };
    for (bytes, words) in [
        (b"kernel void k() {}  ".to_vec(), "magic number"),
        (whole[..whole.len() - 1].to_vec(), "whole words"),
        (whole[..whole.len() - 4].to_vec(), "it has no end"),
        (
            assemble("Capability Capability.PipeStorage"),
            "the capability PipeStorage, which is not supported",
        ),
        (
            assemble("Capability 6999\nExtension \"SPV_NEW\"\nDecorate %x 6998"),
            "needs the capability 6999, the extension SPV_NEW, which are",
        ),
        (assemble("MemoryModel AddressingModel.Physical32 MemoryModel.OpenCL"), "Physical32"),
        (assemble("%wide = TypeInt 128 0"), "128 bits"),
        (assemble("EntryPoint ExecutionModel.Kernel %k \"k\""), "has no function"),
        (kernel("", "%result = IAdd %int %id %missing"), "is not a value"),
        (kernel("", "%result = FAdd %int %id %id"), "OpFAdd at word"),
        (
            kernel("%zeros = ConstantNull %long3", "%result = CompositeExtract %int %zeros 3"),
            "outside its composite",
        ),
        (assemble("Decorate %array Decoration.ArrayStride 16"), "ArrayStride is not supported"),
        (assemble("MemberDecorate %pair 0 Decoration.Offset 4"), "Offset is not supported"),
        (assemble("MemberDecorate %pair 0 Decoration.Volatile"), "not supported on a member"),
        (with_mode("SubgroupSize 16"), "requires sub-groups of 16, but this device's have [8]"),
        (with_mode("SubgroupsPerWorkgroup 2"), "SubgroupsPerWorkgroup of 'k' is not supported"),
        (with_mode("DenormFlushToZero 32"), "DenormFlushToZero of 'k' is not supported"),
        (
            kernel(
                "Decorate %sum Decoration.FPRoundingMode 1\n%x = Constant %float 0.1",
                "%sum = FAdd %float %x %x",
            ),
            "another rounding mode",
        ),
        (
            kernel(
                "%many = Constant %int 1000000000\n%huge = TypeArray %int %many",
                "%result = Undef %huge",
            ),
            "exceeds the limit",
        ),
    ] {
        let message = translate(&bytes, &[], &[8]).unwrap_err().to_string();
        assert!(message.contains(words), "expected `{words}` in: {message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn changed_words(edits in prop::collection::vec((any::<Index>(), prop_oneof![0..40u16, 0..400u16]), 1..4)) {
        static MODULE: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| kernel("", SWAPPING_LOOP));
        let mut bytes = MODULE.clone();
        for (place, low_half) in edits {
            let word = 4 * place.index(bytes.len() / 4);
            bytes[word..word + 2].copy_from_slice(&low_half.to_le_bytes());
        }
        if let Ok(module) = translate(&bytes, &[], &[8]) {
            cruller_ir::verify(&module).unwrap();
        }
    }
}
