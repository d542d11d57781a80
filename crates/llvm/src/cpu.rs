//! Compiles for an x86-64 processor.

use crate::library::Job;
use crate::text::{Dialect, Writer};
use crate::{Error, Llvm, Output};
use cruller_ir::{FuncId, Module};

/// The symbol of the function that is called from outside.
pub const ENTRY: &str = "cruller_entry";

const TRIPLE: &str = "x86_64-unknown-linux-gnu";

/// For code that is vectorised already. `instcombine` is left out because it narrows masks to
/// single bits, which costs a pack and an unpack wherever one leaves a block.
///
/// So is `gvn`. It would cut a scalar out of a stored vector by shifting one wide integer, which only
/// `instcombine` turns back into lanes. The x86 back end of 17, 22 and 23 can lose the truncation of
/// such a shift. No option keeps `gvn` from loads: from 23 on, `no-memdep` only picks another analysis.
const VECTOR_PASSES: &str = "function(sroa,early-cse<memssa>,jump-threading,simplifycfg,loop-mssa(loop-rotate,licm),loop(indvars,loop-unroll-full),early-cse<memssa>,dse,adce,simplifycfg)";

/// LLVM's loop vectoriser, from 15 to 22, can miss that an index such as `i * 3 % 16` wraps. No option
/// takes it out of the default pipeline, so this is that pipeline's first half, and then SLP.
const SCALAR_PASSES: &str = "thinlto-pre-link<O2>,function(loop-mssa(loop-rotate),slp-vectorizer,vector-combine,instcombine,loop-mssa(licm),instsimplify,div-rem-pairs,simplifycfg)";

/// A large frame is touched in steps of 32 KiB, so that it cannot step over the stack's guard.
const PROBES: &str = r#""probe-stack"="inline-asm" "stack-probe-size"="32768""#;

/// What to compile.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    /// What `entry` reaches has no queries, barriers or addresses of variables.
    pub module: &'a Module,
    pub entry: FuncId,
    /// A function, and its parameters whose memory is reached in no other way.
    pub unaliased: (FuncId, &'a [usize]),
    /// Whether the work-items are in SIMD lanes already.
    pub vectorised: bool,
    /// LLVM's names for the processor's features.
    pub features: &'a [&'a str],
}

impl Unit<'_> {
    /// The module as LLVM's assembly language, tuned for a processor of this name.
    pub fn text(&self, tune: &str) -> String {
        let has = |feature| self.features.contains(&feature);
        let mut writer = Writer::new(
            self.module,
            Dialect::Cpu { mask_registers: has("avx512f"), converts_half: has("f16c") },
        );
        writer.line(format_args!("target triple = \"{TRIPLE}\""));
        for id in self.module.reach([self.entry]).functions {
            let unaliased = if id == self.unaliased.0 { self.unaliased.1 } else { &[] };
            writer.function(id, (id == self.entry).then_some(ENTRY), unaliased);
        }
        let widths = "\"prefer-vector-width\"=\"512\" \"min-legal-vector-width\"=\"512\"";
        writer.finish(&format!(
            "nounwind noinline \"no-builtins\" {widths} {PROBES} \"tune-cpu\"=\"{tune}\""
        ))
    }

    /// Gives assembly, or an ELF object whose undefined symbols are the module's host functions
    /// and a few of the C library's.
    pub fn compile(&self, llvm: &Llvm, output: Output) -> Result<Vec<u8>, Error> {
        let mut features: Vec<_> =
            self.features.iter().map(|feature| format!("+{feature}")).collect();
        // These versions give a generic processor no 512-bit registers unless asked.
        features.extend(
            ((18..=21).contains(&llvm.version()) && self.features.contains(&"avx512f"))
                .then(|| "+evex512".to_owned()),
        );

        let passes = if self.vectorised { VECTOR_PASSES } else { SCALAR_PASSES };
        // From 18 on, the pass as it is named in text checks itself, and fails if it could do more.
        let combine =
            if llvm.version() >= 18 { "instcombine<no-verify-fixpoint>" } else { "instcombine" };
        let passes = &passes.replace("instcombine", combine);
        llvm.compile(
            &self.text(&llvm.host_cpu()?),
            &Job {
                triple: TRIPLE,
                cpu: "x86-64",
                features: &features.join(","),
                passes,
                // A work-item's loops are mostly short, and a remainder loop is one more branch to mispredict.
                unroll: false,
                output,
            },
        )
    }
}
