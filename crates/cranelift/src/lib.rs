//! Compiles machine-ready IR for a CPU with Cranelift.

#![forbid(unsafe_code)]

mod translate;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, StackSlot};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context, FinalizedRelocTarget};
use cruller_debug::{CodeMap, FrameVariable, FunctionCode};
use cruller_ir::{EntityRef, FuncId, Function, Module, SecondaryMap};
use cruller_target::{Processor, Target};

/// Past this many operations, a function is not worth Cranelift's optimiser.
const LARGEST_OPTIMISED: usize = 3000;

/// Past this many, it is not worth a careful allocation of registers either.
const LARGEST_ALLOCATED: usize = 30_000;

/// A large frame is touched in steps of 32 KiB, so that it cannot step over the stack's guard.
const PROBE_STEP_LOG2: &str = "15";

/// A return address and a saved frame pointer.
const CALL_BYTES: u64 = 16;

/// The features that Cranelift makes use of: LLVM's name for each, and its own.
const FEATURES: [(&str, &str); 15] = [
    ("lse", "has_lse"),
    ("sse3", "has_sse3"),
    ("ssse3", "has_ssse3"),
    ("sse4.1", "has_sse41"),
    ("sse4.2", "has_sse42"),
    ("popcnt", "has_popcnt"),
    ("lzcnt", "has_lzcnt"),
    ("bmi", "has_bmi1"),
    ("bmi2", "has_bmi2"),
    ("avx", "has_avx"),
    ("avx2", "has_avx2"),
    ("fma", "has_fma"),
    ("avx512f", "has_avx512f"),
    ("avx512vl", "has_avx512vl"),
    ("avx512dq", "has_avx512dq"),
];

/// Machine code that runs at any address.
#[derive(Debug, Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    pub entry: usize,
    /// The stack that its deepest chain of calls takes, host functions aside.
    pub stack_bytes: u64,
    /// Where the eight-byte address of a host function goes, and its name. Besides the module's
    /// own, these are C's `fma`, `floor`, `ceil`, `trunc` and `nearbyint`, in
    /// both precisions, on processors without such instructions.
    pub imports: Vec<(usize, String)>,
    pub map: CodeMap,
}

/// Cranelift cannot compile for this processor, or met one of its limits.
#[derive(Debug, thiserror::Error)]
#[error("Cranelift: {0}")]
pub struct Error(String);

fn failed(cause: impl std::fmt::Display) -> Error {
    Error(cause.to_string())
}

/// What to compile, with the C calling convention.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    /// What `entry` reaches is machine-ready for `target`.
    pub module: &'a Module,
    pub entry: FuncId,
    /// Whether it has been through the whole optimiser, and is worth more of Cranelift's time too.
    pub is_optimised: bool,
    pub target: &'a Target,
}

impl Unit<'_> {
    pub fn compile(&self) -> Result<Image, Error> {
        compile(self, None)
    }

    /// The instructions, as Cranelift prints them.
    pub fn assembly(&self) -> Result<String, Error> {
        let mut text = String::new();
        compile(self, Some(&mut text))?;
        Ok(text)
    }
}

fn instruction_set(unit: &Unit, func: &Function) -> Result<OwnedTargetIsa, Error> {
    let size = func.size();
    let is_as_written = func.slots.values().any(|slot| !slot.variables.is_empty());
    let (triple, features) = match &unit.target.processor {
        Processor::X86(processor) => ("x86_64-unknown-linux-gnu", &processor.features),
        Processor::Aarch64(processor) => ("aarch64-unknown-linux-gnu", &processor.features),
        Processor::Nvidia(_) => return Err(failed("it has no back end for GPUs")),
    };
    // Its optimiser sinks each operation to its first use, which spills the loads of unrolled vector code.
    let optimises = !unit.is_optimised && !is_as_written && size <= LARGEST_OPTIMISED;
    let allocates = size <= LARGEST_ALLOCATED * if unit.is_optimised { 4 } else { 1 };
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", if optimises { "speed" } else { "none" }),
        ("regalloc_algorithm", if allocates { "backtracking" } else { "single_pass" }),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_multi_ret_implicit_sret", "true"),
        ("unwind_info", "false"),
        ("preserve_frame_pointers", if func.declared.is_known() { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("probestack_size_log2", PROBE_STEP_LOG2),
    ] {
        flags.set(name, value).map_err(failed)?;
    }
    let mut isa = cranelift_codegen::isa::lookup_by_name(triple).map_err(failed)?;
    for (_, flag) in FEATURES.iter().filter(|(name, _)| features.contains(name)) {
        isa.enable(flag).map_err(failed)?;
    }
    isa.finish(settings::Flags::new(flags)).map_err(failed)
}

fn compile(unit: &Unit, mut assembly: Option<&mut String>) -> Result<Image, Error> {
    let Unit { module, entry, .. } = *unit;
    let mut image = Image::default();
    let mut starts = SecondaryMap::<FuncId, usize>::new();
    let mut depths = SecondaryMap::<FuncId, u64>::new();
    let mut context = Context::new();
    // Callees come first, so their places are known when a call is patched.
    for id in
        module.reach([entry]).functions.into_iter().filter(|&id| module.functions[id].is_defined())
    {
        let isa = instruction_set(unit, &module.functions[id])?;
        context.clear();
        context.set_disasm(assembly.is_some());
        let func = &module.functions[id];
        let hosts = translate::function(module, func, unit.target, &mut context.func, &*isa);
        context
            .compile(&*isa, &mut ControlPlane::default())
            .map_err(|error| failed(format_args!("{:?}", error.inner)))?;
        let code = context.compiled_code().ok_or_else(|| failed("no code"))?;
        if let (Some(text), Some(own)) = (&mut assembly, &code.vcode) {
            text.push_str(&format!("{}:\n{own}", module.functions[id].name));
        }
        let start = image.bytes.len().next_multiple_of(64);
        image.bytes.resize(start, 0);
        image.bytes.extend(code.code_buffer());
        starts[id] = start;
        describe(func, code, start as u32, &mut image.map);
        let frame = code.buffer.frame_layout().ok_or_else(|| failed("no frame"))?;
        let own_bytes = u64::from(frame.frame_to_fp_offset) + CALL_BYTES;
        depths[id] = own_bytes;
        for reloc in code.buffer.relocs() {
            let at = start + reloc.offset as usize;
            let FinalizedRelocTarget::ExternalName(name) = &reloc.target else {
                return Err(failed("a jump table needs relocation"));
            };
            let index = |name| context.func.params.user_named_funcs()[name].index as usize;
            match (reloc.kind, name) {
                (Reloc::Abs8, ExternalName::LibCall(call)) => {
                    image.imports.push((at, libm_name(&call.to_string())))
                }
                (Reloc::Abs8, &ExternalName::User(name)) => {
                    image.imports.push((at, hosts[index(name)].clone()))
                }
                (Reloc::X86CallPCRel4 | Reloc::Arm64Call, &ExternalName::User(name)) => {
                    let callee = FuncId::new(index(name));
                    depths[id] = depths[id].max(own_bytes + depths[callee]);
                    let distance = starts[callee] as i64 + reloc.addend - at as i64;
                    let word = match reloc.kind {
                        Reloc::Arm64Call => arm_call(distance)?,
                        _ => distance as u32,
                    };
                    image.bytes[at..][..4].copy_from_slice(&word.to_le_bytes());
                }
                (kind, _) => {
                    return Err(failed(format_args!("relocation {kind} is not supported")));
                }
            }
        }
    }
    image.entry = starts[entry];
    image.stack_bytes = depths[entry];
    Ok(image)
}

/// Adds a function, whose code begins at `start`, to the map.
fn describe(func: &Function, code: &CompiledCode, start: u32, map: &mut CodeMap) {
    let mut variables = Vec::new();
    for ((slot, data), frame) in func.slots.iter().zip(code.buffer.frame_layout().iter().cycle()) {
        let above_stack = frame.stackslots[StackSlot::from_u32(slot.as_u32())].offset;
        let padding = data.align.saturating_sub(translate::STACK_ALIGN) as i64;
        let offset = i64::from(above_stack) - i64::from(frame.frame_to_fp_offset) + padding;
        let own = data.variables.iter().cloned();
        variables.extend(own.map(|variable| FrameVariable { variable, offset, align: data.align }));
    }
    let range = start..start + code.code_buffer().len() as u32;
    let function =
        FunctionCode { name: func.name.clone(), range, declared: func.declared, variables };
    let rows = code.buffer.get_srclocs_sorted().iter();
    map.add(function, rows.map(|row| (start + row.start, translate::loc_of(func, row.loc))));
}

/// The instruction `bl`, to so many bytes from itself.
fn arm_call(distance: i64) -> Result<u32, Error> {
    const REACH: i64 = 1 << 27;
    let fits = (-REACH..REACH).contains(&distance);
    let word = 0x9400_0000 | (distance >> 2) as u32 & 0x03ff_ffff;
    fits.then_some(word).ok_or_else(|| failed("a call is out of reach"))
}

/// C's name for one of Cranelift's library calls, such as `floorf` for `FloorF32`.
fn libm_name(call: &str) -> String {
    call.to_lowercase().replace("f32", "f").replace("f64", "").replace("nearest", "nearbyint")
}
