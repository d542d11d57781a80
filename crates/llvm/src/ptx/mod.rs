//! Prints a machine-ready kernel for LLVM to make PTX of, with one thread per work-item and one warp per sub-group.
//!
//! The entry point has one parameter per argument of the kernel, and then a [`GridHeader`] by value.
//! A buffer is its address, a scalar or sampler is itself, a by-value argument or an image
//! descriptor is its bytes, and a local pointer is a `u64` offset in dynamic shared memory, whose
//! first [`Ptx::local_bytes`] hold the local variables.

mod assembler;
mod operations;

use crate::library::Job;
use crate::text::{Writer, list, type_name};
use crate::{Error, Llvm, Output};
use cruller_ir::*;
use cruller_target::{Processor, Target};
use serde::{Deserialize, Serialize};
use std::fmt::Write;

/// The name of the entry point.
pub const ENTRY: &str = "cruller_entry";

/// More parameters than this need PTX 8.1, and so a driver of CUDA 12.1 or later.
const USUAL_PARAMETER_BYTES: u64 = 4096;

const TRIPLE: &str = "nvptx64-nvidia-cuda";

/// What a grid needs to know of its launch. One launch may take several grids: the groups at the
/// edge of a non-uniform launch have another size, and grids have a limited extent.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct GridHeader {
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// The enqueued size.
    pub local_size: [u64; 3],
    pub num_groups: [u64; 3],
    /// The id of the grid's first group.
    pub first_group: [u64; 3],
    pub work_dim: u64,
    /// The address of the program's [`DataLayout`] block.
    pub data: u64,
    /// The address of the `printf` buffer.
    pub printf: u64,
}

/// A compiled kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ptx {
    pub text: String,
    pub local_bytes: u64,
}

/// The letter for a register of this type in inline assembly.
pub(crate) fn constraint(ty: Type) -> char {
    match ty.scalar {
        Scalar::F32 => 'f',
        Scalar::F64 => 'd',
        Scalar::I16 => 'h',
        Scalar::I32 => 'r',
        _ => 'l',
    }
}

/// The size of the entry point's parameters, or a little more.
fn parameter_bytes(kernel: &Kernel) -> u64 {
    let sizes = kernel.args.iter().map(|arg| match arg.kind {
        ArgKind::Bytes { size, align } => size + align,
        ArgKind::Image(..) => size_of::<ImageDescriptor>() as u64,
        _ => 8,
    });
    sizes.sum::<u64>() + size_of::<GridHeader>() as u64
}

/// What to compile.
pub struct Unit<'a> {
    /// The variables' contents.
    pub program: &'a Module,
    /// The functions, machine-ready for `target`.
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub facts: &'a Facts,
    /// Whether each argument is a buffer that is reached in no other way.
    pub exclusive: &'a [bool],
    pub target: &'a Target,
}

impl Unit<'_> {
    pub fn compile(&self, llvm: &Llvm) -> Result<Ptx, Error> {
        let Processor::Nvidia(capability) = self.target.processor else {
            unreachable!("a CPU's unit is `crate::cpu::Unit`")
        };
        // Every LLVM knows these, and the driver compiles them for any later GPU.
        let (cpu, features) = match capability {
            80.. => ("sm_80", "+ptx70"),
            70.. => ("sm_70", "+ptx63"),
            60.. => ("sm_60", "+ptx63"),
            _ => ("sm_50", "+ptx63"),
        };
        let locals = self.program.local_layout(self.kernel.func);
        let job = Job {
            triple: TRIPLE,
            cpu,
            features,
            passes: "default<O3>",
            unroll: true,
            output: Output::Assembly,
        };
        let text = llvm.compile(&self.text(&locals), &job)?;
        let text = String::from_utf8_lossy(&text);
        // Not every LLVM knows this version, which changes nothing else that we use.
        let version = (parameter_bytes(self.kernel) > USUAL_PARAMETER_BYTES).then_some("8.1");
        let text = assembler::amend(text.trim_end_matches('\0'), version, self.target);
        Ok(Ptx { text, local_bytes: locals.size })
    }

    fn text(&self, locals: &DataLayout) -> String {
        let special = |writer: &mut Writer, func: &Function, inst, args: &[_]| {
            self.special(writer, func, inst, args)
        };
        let mut writer = Writer::new(self.module, self.target);
        writer.special = &special;
        writer.line(format_args!("target triple = \"{TRIPLE}\"\n@local = external addrspace(3) global [0 x i8], align 128"));
        let reach = self.module.reach([self.kernel.func]);
        let mut addresses = String::new();
        for &id in reach.globals.iter().filter(|&&id| self.program.is_self_contained(id)) {
            let Global { size, align, ref init, .. } = self.program.globals[id];
            let bytes = (0..size as usize).fold(String::new(), |text, at| {
                text + &format!("\\{:02x}", init.get(at).unwrap_or(&0))
            });
            writer.line(format_args!(
                "@{id} = internal addrspace(1) constant [{size} x i8] c\"{bytes}\", align {align}"
            ));
            let _ = writeln!(addresses, "  %{id} = addrspacecast ptr addrspace(1) @{id} to ptr");
        }
        writer.preamble = addresses;
        for &id in reach.functions.iter().filter(|&&id| id != self.kernel.func) {
            writer.function(id, None, &[]);
        }
        self.entry(&mut writer, &reach.globals, locals);
        let limits = match self.facts.local_size {
            Some([x, y, z]) => {
                format!("!\"reqntidx\", i32 {x}, !\"reqntidy\", i32 {y}, !\"reqntidz\", i32 {z}")
            }
            // This limits the registers so that any group can run.
            None => format!("!\"maxntidx\", i32 {}", cruller_target::LARGEST_BLOCK),
        };
        writer.line(format_args!("!nvvm.annotations = !{{!0}}\n!0 = !{{ptr @{ENTRY}, !\"kernel\", i32 1, {limits}}}\n!1 = !{{}}"));
        writer.finish("nounwind convergent \"no-builtins\"")
    }

    fn entry(&self, writer: &mut Writer, globals: &[GlobalId], locals: &DataLayout) {
        let func = &self.module.functions[self.kernel.func];
        let by_value =
            |size: u64, align: u64, name| format!("ptr byval([{size} x i8]) align {align} %{name}");
        let mut setup = String::from("  %local = addrspacecast ptr addrspace(3) @local to ptr\n");
        let params = self.kernel.args.iter().enumerate().map(|(index, arg)| {
            let param = func.param(index);
            match arg.kind {
                ArgKind::Pointer(Space::Local) => {
                    let _ = writeln!(
                        setup,
                        "  %{param} = getelementptr i8, ptr %local, i64 %{param}.offset"
                    );
                    format!("i64 %{param}.offset")
                }
                ArgKind::Pointer(space) => {
                    let distinct = space == Space::Constant || self.exclusive[index];
                    format!("ptr {}%{param}", if distinct { "noalias " } else { "" })
                }
                ArgKind::Bytes { size, align } => by_value(size, align, param.to_string()),
                ArgKind::Image(..) => {
                    by_value(size_of::<ImageDescriptor>() as u64, 8, param.to_string())
                }
                ArgKind::Scalar { .. } | ArgKind::Sampler => {
                    format!("{} %{param}", type_name(func.ty(param)))
                }
            }
        });
        let params =
            list(params.chain([by_value(size_of::<GridHeader>() as u64, 8, "launch".into())]));
        writer.line(format_args!("define ptx_kernel void @{ENTRY}({params}) #0 {{\n{setup}"));
        let data =
            operations::launch_field(writer, Type::PTR, std::mem::offset_of!(GridHeader, data))
                .name;
        let data_layout = DataLayout::of(self.program);
        for &id in globals.iter().filter(|&&id| !self.program.is_self_contained(id)) {
            let is_local = self.program.globals[id].space == Space::Local;
            let (base, layout) =
                if is_local { ("%local", locals) } else { (data.as_str(), &data_layout) };
            writer.line(format_args!(
                "  %{id} = getelementptr i8, ptr {base}, i64 {}",
                layout.offset(id)
            ));
        }
        writer.body(func);
    }
}
