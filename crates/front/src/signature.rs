//! The types of built-in functions, and the names by which they are linked.
//!
//! The table of signatures is an [`Archive`] with one entry per OpenCL C name, which lists its
//! overloads. A front end picks one, and imports the function called [`Signature::link_name`].

use crate::Num;
use cruller_ir::{Access, Archive, ImageKind, Space, Type};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::fmt::{self, Display, Write};

/// A type that is not a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Base {
    Void,
    /// A scalar, or a vector of this many components.
    Num(Num, u8),
    Atomic(Num),
    Image(ImageKind, Access),
    Sampler,
    Event,
    Opaque(Opaque),
}

/// A type of pipes or of device-side enqueue, whose content only the built-in library knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Opaque {
    /// A pipe of any packets and either direction.
    Pipe,
    Reservation,
    Queue,
    DeviceEvent,
    /// The number of dimensions, three offsets, three global and three local sizes, and six unused words.
    Range,
}

impl Opaque {
    pub const ALL: [Opaque; 5] =
        [Opaque::Pipe, Opaque::Reservation, Opaque::Queue, Opaque::DeviceEvent, Opaque::Range];

    pub fn name(self) -> &'static str {
        match self {
            Opaque::Pipe => "__pipe_t",
            Opaque::Reservation => "reserve_id_t",
            Opaque::Queue => "queue_t",
            Opaque::DeviceEvent => "clk_event_t",
            Opaque::Range => "ndrange_t",
        }
    }

    /// The type and number of the values that stand for it.
    pub fn ir(self) -> (Type, u8) {
        match self {
            Opaque::Pipe => (Type::PTR, 1),
            Opaque::Range => (Type::I64, 16),
            _ => (Type::I64, 1),
        }
    }

    /// Whether it is one number, of which 0 names nothing.
    pub fn is_id(self) -> bool {
        self.ir() == (Type::I64, 1)
    }
}

/// The qualifiers of what a pointer points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pointer {
    pub space: Space,
    pub is_const: bool,
    pub is_volatile: bool,
}

/// A type that a built-in function can take or give: a [`Base`], or a pointer to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub base: Base,
    pub pointer: Option<Pointer>,
}

/// A parameter of a built-in function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    pub shape: Shape,
    /// Whether it may stay scalar in the vector forms of an elementwise function.
    pub broadcast: bool,
}

/// Which vector forms a scalar function stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// None.
    #[default]
    Plain,
    /// It is called once per component; a pointer argument advances by one component.
    Elementwise,
    /// The same, but a vector's results are 0 or -1, as wide as the first argument's components.
    Mask,
}

/// One overload of a built-in function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub params: SmallVec<[Param; 4]>,
    pub result: Shape,
    pub form: Form,
    /// The first version of OpenCL C that has it, such as 200.
    pub since: u16,
}

impl Signature {
    /// How the name of everything in the built-in library begins.
    pub const PREFIX: &str = cruller_ir::BUILT_IN_PREFIX;

    /// The overloads of the built-in function `name`; none if there is no such function.
    pub fn lookup(table: Archive, name: &str) -> Vec<Signature> {
        let decode = |bytes| postcard::from_bytes(bytes).expect("the table holds signatures");
        table.get(name).map(decode).unwrap_or_default()
    }

    /// The content of a name's entry in the table.
    pub fn encode(overloads: &[Signature]) -> Vec<u8> {
        postcard::to_stdvec(overloads).expect("signatures can be serialised")
    }

    /// The name of this overload of `name` in the IR.
    pub fn link_name(&self, name: &str) -> String {
        link_name(Signature::PREFIX, name, self.params.iter().map(|param| param.shape))
    }

    /// The types of the function's parameters and results in the IR.
    pub fn ir(&self) -> (Vec<Type>, Vec<Type>) {
        let params = self.params.iter().flat_map(|param| param.shape.ir());
        (params.collect(), self.result.ir().collect())
    }
}

/// The name of an overloaded function in the IR: the prefix, the name, and each parameter's
/// type after a dot, as in `cl.vload4.ulong.generic_const_float_ptr`.
pub fn link_name(prefix: &str, name: &str, params: impl Iterator<Item: Display>) -> String {
    let mut text = String::with_capacity(64);
    text.extend([prefix, name]);
    for param in params {
        write!(text, ".{param}").expect("a string takes any text");
    }
    text.replace(" *", "_ptr").replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_")
}

impl Shape {
    /// The type that is not a pointer.
    pub fn of(base: Base) -> Shape {
        Shape { base, pointer: None }
    }

    /// A pointer to what is neither `const` nor `volatile`.
    pub fn pointer_to(base: Base, space: Space) -> Shape {
        Shape { base, pointer: Some(Pointer { space, is_const: false, is_volatile: false }) }
    }

    /// The type of each component in the IR.
    pub fn ir(self) -> impl Iterator<Item = Type> {
        let (ty, count) = match self.base {
            _ if self.pointer.is_some() => (Type::PTR, 1),
            Base::Void => (Type::VOID, 0),
            Base::Num(num, lanes) => (num.ir(), lanes * num.words()),
            Base::Atomic(num) => (num.ir(), 1),
            Base::Image(..) | Base::Event => (Type::PTR, 1),
            Base::Sampler => (Type::I32, 1),
            Base::Opaque(opaque) => opaque.ir(),
        };
        std::iter::repeat_n(ty, count.into())
    }
}

impl Base {
    /// The name of an image type in OpenCL C.
    pub fn image_name(kind: ImageKind) -> &'static str {
        match kind {
            ImageKind::D1 => "image1d_t",
            ImageKind::D1Array => "image1d_array_t",
            ImageKind::D1Buffer => "image1d_buffer_t",
            ImageKind::D2 => "image2d_t",
            ImageKind::D2Array => "image2d_array_t",
            ImageKind::D2Depth => "image2d_depth_t",
            ImageKind::D2ArrayDepth => "image2d_array_depth_t",
            ImageKind::D3 => "image3d_t",
        }
    }
}

impl Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Base::Void => f.write_str("void"),
            Base::Num(num, 1) => f.write_str(num.name()),
            Base::Num(num, lanes) => write!(f, "{}{lanes}", num.name()),
            Base::Atomic(num) => write!(f, "atomic_{}", num.name()),
            Base::Image(kind, access) => {
                let access = match access {
                    Access::ReadOnly => "read_only",
                    Access::WriteOnly => "write_only",
                    Access::ReadWrite => "read_write",
                };
                write!(f, "{access} {}", Base::image_name(kind))
            }
            Base::Sampler => f.write_str("sampler_t"),
            Base::Event => f.write_str("event_t"),
            Base::Opaque(opaque) => f.write_str(opaque.name()),
        }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(Pointer { space, is_const, is_volatile }) = self.pointer else {
            return self.base.fmt(f);
        };
        let constness = if is_const { "const " } else { "" };
        let volatility = if is_volatile { "volatile " } else { "" };
        write!(f, "{} {constness}{volatility}{} *", space.name(), self.base)
    }
}
