//! Compiles for a CPU.

use crate::library::Job;
use crate::text::{Places, Writer};
use crate::{Error, Llvm, Output};
use cruller_ir::{FuncId, Loc, Module};
use cruller_target::{Processor, Quirk, Target};

/// The symbol of the function that is called from outside.
pub const ENTRY: &str = "cruller_entry";

/// A large frame is touched in steps of 32 KiB, so that it cannot step over the stack's guard.
const PROBES: &str = r#""probe-stack"="inline-asm" "stack-probe-size"="32768""#;

/// What to compile.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    /// What `entry` reaches is machine-ready for `target`.
    pub module: &'a Module,
    pub entry: FuncId,
    /// A function, and its parameters whose memory is reached in no other way.
    pub unaliased: (FuncId, &'a [usize]),
    /// Whether the work-items are in SIMD lanes already.
    pub vectorised: bool,
    pub target: &'a Target,
}

impl Unit<'_> {
    /// The module as LLVM's assembly language. `host` is LLVM's name for this machine's processor.
    pub fn text(&self, host: &str) -> String {
        self.write(host, None).0
    }

    fn write(&self, host: &str, places: Option<Places>) -> (String, Vec<Loc>) {
        let Machine { triple, tuning, attributes, .. } = Machine::of(self.target, host);
        let mut writer = Writer::new(self.module, self.target);
        writer.places = places;
        writer.line(format_args!("target triple = \"{triple}\""));
        for id in self.module.reach([self.entry]).functions {
            let unaliased = if id == self.unaliased.0 { self.unaliased.1 } else { &[] };
            writer.function(id, (id == self.entry).then_some(ENTRY), unaliased);
        }
        // A debugger finds the callers by the frame pointer.
        let is_debugged = self.module.functions[self.unaliased.0].declared.is_known();
        let frames = if is_debugged { r#" "frame-pointer"="all""# } else { "" };
        let text = writer.finish(&format!(
            "nounwind noinline \"no-builtins\" {attributes} {PROBES} \"tune-cpu\"=\"{tuning}\"{frames}"
        ));
        (text, writer.places.map(|places| places.locs).unwrap_or_default())
    }

    /// Gives assembly, or an ELF object whose undefined symbols are the module's host functions
    /// and a few of the C library's.
    pub fn compile(&self, llvm: &Llvm, output: Output) -> Result<Vec<u8>, Error> {
        Ok(self.generate(llvm, output, None)?.0)
    }

    /// The same object, with a table of lines. Line 1 stands for the first of the locations, and so on.
    pub fn compile_with_lines(&self, llvm: &Llvm) -> Result<(Vec<u8>, Vec<Loc>), Error> {
        self.generate(llvm, Output::Object, Some(Places::default()))
    }

    fn generate(
        &self,
        llvm: &Llvm,
        output: Output,
        places: Option<Places>,
    ) -> Result<(Vec<u8>, Vec<Loc>), Error> {
        let target = &self.target.with_llvm(llvm.version());
        let host = llvm.host_cpu()?;
        let Machine { triple, cpu, features, .. } = Machine::of(target, &host);
        let features: Vec<_> = features.iter().map(|feature| format!("+{feature}")).collect();
        let (text, locs) = Unit { target, ..*self }.write(&host, places);
        let bytes = llvm.compile(
            &text,
            &Job {
                triple,
                cpu,
                features: &features.join(","),
                passes: &if self.vectorised {
                    vector_passes(target)
                } else {
                    scalar_passes(target)
                },
                // A work-item's loops are mostly short, and a remainder loop is one more branch to mispredict.
                unroll: false,
                output,
            },
        )?;
        Ok((bytes, locs))
    }
}

/// A processor in LLVM's words.
struct Machine<'a> {
    triple: &'static str,
    cpu: &'static str,
    features: Vec<&'static str>,
    tuning: &'a str,
    attributes: &'static str,
}

impl<'a> Machine<'a> {
    fn of(target: &Target, host: &'a str) -> Machine<'a> {
        match &target.processor {
            Processor::X86(processor) => {
                let mut features = processor.features.clone();
                features.extend(target.vectors.has_fast_gather.then_some("fast-gather"));
                let asks = processor.has("avx512f") && target.has(Quirk::WideRegistersOnRequest);
                features.extend(asks.then_some("evex512"));
                Machine {
                    triple: "x86_64-unknown-linux-gnu",
                    cpu: "x86-64",
                    features,
                    tuning: if processor.model.is_some() { host } else { "generic" },
                    attributes: r#""prefer-vector-width"="512" "min-legal-vector-width"="512""#,
                }
            }
            Processor::Aarch64(processor) => Machine {
                triple: "aarch64-unknown-linux-gnu",
                cpu: "generic",
                features: [&["neon"], &processor.features[..]].concat(),
                tuning: match processor.model {
                    Some(_) if host != "generic" => host,
                    _ => processor.core.tuning(),
                },
                attributes: "",
            },
            Processor::Nvidia(_) => unreachable!("a GPU's unit is `crate::ptx::Unit`"),
        }
    }
}

/// For code that is vectorised already. `instcombine` is left out because it narrows masks to single
/// bits, which costs a pack and an unpack wherever one leaves a block.
fn vector_passes(target: &Target) -> String {
    let gvn = if target.has(Quirk::WideShiftLosesLane) { "" } else { "gvn," };
    format!(
        "function(sroa,early-cse<memssa>,jump-threading,simplifycfg,loop-mssa(loop-rotate,licm),\
         loop(indvars,loop-unroll-full),early-cse<memssa>,{gvn}dse,adce,simplifycfg)"
    )
}

fn scalar_passes(target: &Target) -> String {
    if !target.has(Quirk::LoopVectoriserMissesWrap) {
        return "default<O2>".into();
    }
    let options =
        if target.has(Quirk::CombinerWantsFixedPoint) { "<no-verify-fixpoint>" } else { "" };
    // No option takes the loop vectoriser out of the default pipeline, so this is its first half, and then SLP.
    format!(
        "thinlto-pre-link<O2>,function(loop-mssa(loop-rotate),slp-vectorizer,vector-combine,\
         instcombine{options},loop-mssa(licm),instsimplify,div-rem-pairs,simplifycfg)"
    )
}
