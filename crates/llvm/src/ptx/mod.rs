//! Prints a machine-ready kernel for LLVM to make PTX of, with one thread per work-item and one warp per sub-group.
//!
//! The entry point has one parameter per argument of the kernel, and then a [`GridHeader`] by value.
//! A buffer is its address, a scalar or sampler is itself, a by-value argument or an image
//! descriptor is its bytes, and a local pointer is a `u64` offset in dynamic shared memory, whose
//! first [`Ptx::local_bytes`] hold the local variables. If the descriptors would not fit, an image is the
//! address of one.

mod assembler;
mod operations;

use crate::library::Job;
use crate::text::{Writer, constant, list, type_name};
use crate::{Error, Llvm, Output};
use cruller_ir::*;
use cruller_target::{Processor, Target};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::fmt::Write;

/// The name of the entry point.
pub const ENTRY: &str = "cruller_entry";

/// The bytes of parameters that every GPU and driver takes. More need Volta, and PTX 8.1 from CUDA 12.1.
const USUAL_PARAMETER_BYTES: u64 = 4096;

/// The bytes that a thread can load or store at once.
pub const WIDEST_ACCESS: u64 = 16;

/// Each architecture, with the first version of PTX and of LLVM that know it. The driver compiles its code
/// for any later one.
const ARCHITECTURES: [(u32, u32, u32); 10] = [
    (120, 87, 20),
    (100, 86, 20),
    (90, 78, 16),
    (89, 78, 16),
    (86, 71, 15),
    (80, 70, 15),
    (75, 63, 15),
    (70, 63, 15),
    (61, 63, 15),
    (0, 63, 15),
];

const OLDEST_ARCHITECTURE: u32 = 60;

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
    /// How many neighbouring groups a block does along each dimension.
    pub groups_per_block: [u32; 3],
    /// Whether each image is the address of its descriptor.
    pub has_images_in_memory: bool,
}

/// One module of several kernels' code, whose entry points have different names.
pub fn joined(modules: &[String]) -> String {
    let is_header = |line: &&str| {
        [".version", ".target", ".address_size", ".extern .shared"]
            .iter()
            .any(|word| line.starts_with(word))
    };
    let (mut headers, bodies): (Vec<_>, Vec<_>) =
        modules.iter().flat_map(|text| text.lines()).partition(is_header);
    // The latest version is the one to keep, and it comes first.
    headers.sort_by_key(|&line| {
        (!line.starts_with(".v"), !line.starts_with(".t"), !line.starts_with(".a"), Reverse(line))
    });
    headers.dedup_by_key(|line| line.split_whitespace().next());
    headers.into_iter().chain(bodies).flat_map(|line| [line, "\n"]).collect()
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

/// The size of the entry point's parameters, if an image takes so many bytes.
fn parameter_bytes(kernel: &Kernel, image_bytes: usize) -> u64 {
    let args = kernel.args.iter().map(|arg| match arg.kind {
        ArgKind::Bytes { size, align } => (size, align),
        ArgKind::Scalar { size } => (size, size),
        ArgKind::Sampler => (4, 4),
        ArgKind::Image(..) => (image_bytes as u64, 8),
        ArgKind::Pointer(_) => (8, 8),
    });
    let all = args.chain([(size_of::<GridHeader>() as u64, 8)]);
    all.fold(0, |end: u64, (size, align)| end.next_multiple_of(align) + size)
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
    /// Whether each pointer that is an argument is a multiple of [`WIDEST_ACCESS`].
    pub is_aligned: bool,
    pub groups_per_block: [u32; 3],
    /// The kernel's variables that lie in shared memory, each with the distance between two threads' copies.
    pub shared_slots: &'a [(Slot, u64)],
    /// The name of the entry point, which the other symbols begin with.
    pub entry: &'a str,
    pub target: &'a Target,
}

impl Unit<'_> {
    pub fn compile(&self, llvm: &Llvm) -> Result<Ptx, Error> {
        let Processor::Nvidia(capability) = self.target.processor else {
            unreachable!("a CPU's unit is `crate::cpu::Unit`")
        };
        let known = ARCHITECTURES
            .into_iter()
            .find(|&(own, _, since)| own <= capability && since <= llvm.version());
        let (architecture, version, _) = known.expect("the last suits any");
        let cpu = &format!("sm_{}", architecture.max(OLDEST_ARCHITECTURE));
        let features = &format!("+ptx{version}");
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
        let is_large = parameter_bytes(self.kernel, self.image_bytes()) > USUAL_PARAMETER_BYTES;
        let version = (is_large && version < 81).then_some("8.1");
        Ok(Ptx {
            text: assembler::amend(text.trim_end_matches('\0'), version, self.target),
            local_bytes: self.shared_slot_places(&locals).last().unwrap_or(locals.size),
            groups_per_block: self.groups_per_block,
            has_images_in_memory: self.image_bytes() < size_of::<ImageDescriptor>(),
        })
    }

    fn image_bytes(&self) -> usize {
        let whole = size_of::<ImageDescriptor>();
        if parameter_bytes(self.kernel, whole) <= USUAL_PARAMETER_BYTES {
            whole
        } else {
            size_of::<u64>()
        }
    }

    /// The end of each of the `shared_slots`, which follow the local variables.
    fn shared_slot_places(&self, locals: &DataLayout) -> impl Iterator<Item = u64> {
        let items: u64 = self.facts.local_size.iter().flatten().product();
        self.shared_slots.iter().scan(locals.size, move |end, (_, stride)| {
            *end = end.next_multiple_of(WIDEST_ACCESS) + items * stride;
            Some(*end)
        })
    }

    fn text(&self, locals: &DataLayout) -> String {
        let special = |writer: &mut Writer, func: &Function, inst, args: &[_]| {
            self.special(writer, func, inst, args)
        };
        let mut writer = Writer::new(self.module, self.target);
        let entry = self.entry;
        writer.special = &special;
        writer.prefix = entry;
        writer.line(format_args!("target triple = \"{TRIPLE}\"\n@local = external addrspace(3) global [0 x i8], align 128"));
        let reach = self.module.reach([self.kernel.func]);
        let mut addresses = String::new();
        for &id in reach.globals.iter().filter(|&&id| self.program.is_self_contained(id)) {
            let Global { size, align, ref init, .. } = self.program.globals[id];
            let bytes = (0..size as usize).fold(String::new(), |text, at| {
                text + &format!("\\{:02x}", init.get(at).unwrap_or(&0))
            });
            writer.line(format_args!(
                "@{entry}{id} = internal addrspace(1) constant [{size} x i8] c\"{bytes}\", align {align}"
            ));
            let _ =
                writeln!(addresses, "  %{id} = addrspacecast ptr addrspace(1) @{entry}{id} to ptr");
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
        writer.line(format_args!("!nvvm.annotations = !{{!0}}\n!0 = !{{ptr @{entry}, !\"kernel\", i32 1, {limits}}}\n!1 = !{{}}"));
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
                    let mask = if self.is_aligned { -(WIDEST_ACCESS as i64) } else { -1 };
                    let _ = writeln!(
                        setup,
                        "  %{param}.aligned = and i64 %{param}.offset, {mask}\n  \
                         %{param} = getelementptr i8, ptr %local, i64 %{param}.aligned"
                    );
                    format!("i64 %{param}.offset")
                }
                ArgKind::Pointer(space) => {
                    let distinct = space == Space::Constant || self.exclusive[index];
                    let align = if self.is_aligned { WIDEST_ACCESS } else { 1 };
                    format!("ptr align {align} {}%{param}", if distinct { "noalias " } else { "" })
                }
                ArgKind::Bytes { size, align } => by_value(size, align, param.to_string()),
                ArgKind::Image(..) if self.image_bytes() < size_of::<ImageDescriptor>() => {
                    format!("ptr noalias %{param}")
                }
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
        writer
            .line(format_args!("define ptx_kernel void @{}({params}) #0 {{\n{setup}", self.entry));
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
        let items: u64 = self.facts.local_size.iter().flatten().product();
        for (&(slot, stride), end) in self.shared_slots.iter().zip(self.shared_slot_places(locals))
        {
            let id = self.linear_id(writer);
            let own = writer.simple("mul", &id, &constant(Type::I64, stride));
            let offset = writer.simple("add", &own, &constant(Type::I64, end - items * stride));
            writer.line(format_args!("  %{slot} = getelementptr i8, ptr %local, {offset}"));
            writer.placed_slots.push(slot);
        }
        writer.body(func);
    }
}
