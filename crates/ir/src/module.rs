//! Modules: functions, variables and kernels.

use crate::{Function, Linkage, Space, Stage, VerifyError, verify_stage};
use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};

/// A function of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FuncId(u32);
entity_impl!(FuncId, "f");

/// A variable of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "g");

/// A variable in global or constant memory, of which a program has one, or in local memory,
/// of which each work-group has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub space: Space,
    pub size: u64,
    pub align: u64,
    /// The first bytes; the rest are zero. Local memory has no initial value.
    pub init: Vec<u8>,
    pub pointers: Vec<InitPointer>,
}

impl Global {
    /// A variable that is there only for its address.
    pub fn handle(name: &str) -> Global {
        Global {
            name: name.to_owned(),
            linkage: Linkage::Internal,
            space: Space::Global,
            size: 1,
            align: 1,
            init: Vec::new(),
            pointers: Vec::new(),
        }
    }
}

/// A pointer within a variable's initial value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InitPointer {
    pub at: u64,
    pub target: GlobalId,
    pub addend: i64,
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageKind {
    D1,
    D1Array,
    D1Buffer,
    D2,
    D2Array,
    D2Depth,
    D2ArrayDepth,
    D3,
}

/// What a kernel may do with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// How an argument reaches its one parameter of the kernel's function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgKind {
    /// A `Ptr` into global, constant or local memory.
    Pointer(Space),
    /// An integer or floating-point value of the parameter's type.
    Scalar { size: u64 },
    /// A vector, struct or union: a `Ptr` to its bytes, which are constant memory.
    Bytes { size: u64, align: u64 },
    /// A `Ptr` to an [`ImageDescriptor`], which is constant memory.
    Image(ImageKind, Access),
    /// An `I32`: the sum of OpenCL C's `CLK_` constants. Normalised coordinates are 1; the
    /// addressing modes none, clamp to edge, clamp, repeat and mirrored repeat are 0, 2, 4, 6
    /// and 8; the nearest and linear filters are 0x10 and 0x20.
    Sampler,
}

/// An image as kernels see it. Sizes that an image lacks are 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ImageDescriptor {
    /// The address of the first pixel.
    pub data: u64,
    pub row_pitch: u64,
    /// Bytes between the slices of a 3D image or the images of an array.
    pub slice_pitch: u64,
    pub width: u32,
    pub height: u32,
    /// The depth, or the size of an array.
    pub depth: u32,
    /// The API's `cl_channel_order`.
    pub channel_order: u32,
    /// The API's `cl_channel_type`.
    pub channel_type: u32,
    pub pixel_size: u32,
    /// A GPU's objects that filter it linearly, or 0. The first clamps to the edge, and the second to the border.
    pub textures: [u64; 2],
}

/// A kernel's argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelArg {
    pub kind: ArgKind,
    pub name: String,
    /// As `CL_KERNEL_ARG_TYPE_NAME` spells it.
    pub type_name: String,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    /// If the application does not set it, where its value lies.
    pub embedded: Option<Embedded>,
    pub object: Option<ArgObject>,
}

/// What the application must give for an argument that kernels see as a plain pointer or number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgObject {
    ReadPipe,
    WritePipe,
    DeviceQueue,
}

/// The place of a pointer within a struct that is passed by value. The kernel gets it as a further argument,
/// about which there can be [facts](crate::Facts) as about any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Embedded {
    pub arg: usize,
    pub offset: u64,
}

/// The most work-items in a group, on any device. The CPU allows so many, and passes fold comparisons by it.
pub const LARGEST_GROUP: u64 = 4096;

/// An entry point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// It has one parameter per argument, and no results.
    pub func: FuncId,
    /// The embedded ones come last.
    pub args: Vec<KernelArg>,
    pub required_group_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// Whether the group size must divide the global size.
    pub uniform_groups: bool,
    /// As `CL_KERNEL_ATTRIBUTES` spells them.
    pub attributes: String,
    /// For a block that kernels enqueue, the variable whose address names it. The application never sees such a kernel.
    /// Its arguments are what it captures, if anything, and then local pointers.
    pub handle: Option<GlobalId>,
}

impl Kernel {
    /// The arguments that the application knows of.
    pub fn declared_args(&self) -> &[KernelArg] {
        &self.args[..self.args.partition_point(|arg| arg.embedded.is_none())]
    }

    pub fn arg_kinds(&self) -> Vec<ArgKind> {
        self.args.iter().map(|arg| arg.kind).collect()
    }
}

/// A file that locations refer to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    pub name: String,
    /// The text, if it was kept for reports.
    pub text: Option<String>,
}

/// A translation unit or a linked program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub kernels: Vec<Kernel>,
    pub files: Vec<SourceFile>,
    /// For a debugger, in a module that has been through the optimiser.
    pub inlined: Vec<crate::debug::InlinedCall>,
    /// The variables that the host may read and write, by its names for them.
    pub host_variables: Vec<(String, GlobalId)>,
    /// The variables whose addresses stand for functions, until [`Module::resolve_indirect_calls`].
    pub function_addresses: Vec<(GlobalId, FuncId)>,
}

impl Module {
    /// The serialised form. Only the build of Cruller that wrote it can be relied on to read it.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a module has only sized parts")
    }

    /// Reads and verifies what [`Module::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Module, VerifyError> {
        let module: Module = postcard::from_bytes(bytes)
            .map_err(|error| VerifyError { item: "module".into(), problem: error.to_string() })?;
        crate::verify(&module)?;
        module.functions.values().try_for_each(|func| verify_stage(func, Stage::WorkItem))?;
        Ok(module)
    }

    pub fn find_function(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(_, func)| func.name == name).map(|(id, _)| id)
    }
}
