//! Types and their layout, which is OpenCL C's.

use crate::binary::{Id, Inst};
use crate::program::Program;
use crate::{OrFail, Result, fail, require, unsupported};
use cruller_front::{Base, Num, Opaque};
use cruller_ir::{Access, ImageKind, Space, Type};
use spirv::{AccessQualifier, Dim, Op, StorageClass};
use std::ops::Range;
use std::rc::Rc;

const MAX_DEPTH: u8 = 200;
const MAX_SIZE: u64 = 1 << 40;

pub type Ty = Rc<TypeInfo>;

pub struct TypeInfo {
    pub id: Id,
    pub kind: Kind,
    pub size: u64,
    pub align: u64,
    /// The number of scalars in it.
    pub leaves: u64,
    depth: u8,
}

pub enum Kind {
    /// `void`, or a type that has no values.
    Void,
    /// An integer is unsigned.
    Scalar(Num),
    Vector(Ty, u8),
    Array(Ty, u64),
    Struct(Vec<Member>),
    /// What it points to is in [`Program::pointees`], since it may be declared later.
    Pointer(Space),
    /// An image, a sampler, an event, a queue or a reservation.
    Handle(Base),
    Pipe(Access),
    Function(Ty, Vec<Ty>),
}

pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    first_leaf: u64,
}

/// An element of a composite.
pub struct Element<'t> {
    pub ty: &'t Ty,
    pub offset: u64,
    /// Its scalars among the composite's.
    pub leaves: Range<usize>,
}

/// The type of a number in the IR, where a truth value outside memory is a `Bool`.
pub fn value_type(num: Num) -> Type {
    if num == Num::Bool { Type::BOOL } else { num.ir() }
}

/// The type that a value has in memory, and as a parameter or a result.
pub fn stored(ty: Type) -> Type {
    if ty.is_bool() { Type::I8 } else { ty }
}

impl TypeInfo {
    /// The type and number of the components of a scalar or a vector.
    pub fn num(&self) -> Option<(Num, usize)> {
        match &self.kind {
            Kind::Scalar(num) => Some((*num, 1)),
            Kind::Vector(element, lanes) => Some((element.num()?.0, usize::from(*lanes))),
            _ => None,
        }
    }

    pub fn space(&self) -> Option<Space> {
        if let Kind::Pointer(space) = self.kind { Some(space) } else { None }
    }

    /// The same type in the table of built-in functions, unless it is a pointer.
    pub fn base(&self) -> Option<Base> {
        match self.kind {
            Kind::Void => Some(Base::Void),
            Kind::Handle(base) => Some(base),
            Kind::Pipe(_) => Some(Base::Opaque(Opaque::Pipe)),
            _ => self.num().map(|(num, lanes)| Base::Num(num, lanes as u8)),
        }
    }

    pub fn element(&self, index: u64) -> Result<Element<'_>> {
        let found = match &self.kind {
            Kind::Vector(ty, lanes) => {
                (index < u64::from(*lanes)).then(|| (ty, index * ty.size, index))
            }
            Kind::Array(ty, length) => {
                (index < *length).then(|| (ty, index * ty.size, index * ty.leaves))
            }
            Kind::Struct(members) => {
                members.get(index as usize).map(|m| (&m.ty, m.offset, m.first_leaf))
            }
            _ => None,
        };
        let (ty, offset, first) = found.or_fail("an index is outside its composite")?;
        Ok(Element { ty, offset, leaves: first as usize..(first + ty.leaves) as usize })
    }

    /// Visits the offset and the IR type of each scalar in it.
    pub fn each_leaf(&self, offset: u64, visit: &mut dyn FnMut(u64, Type)) {
        match &self.kind {
            _ if self.leaves == 0 => {}
            Kind::Scalar(num) => visit(offset, value_type(*num)),
            Kind::Handle(Base::Sampler) => visit(offset, Type::I32),
            Kind::Handle(Base::Opaque(_)) => visit(offset, Type::I64),
            Kind::Vector(ty, _) | Kind::Array(ty, _) => {
                (0..self.leaves / ty.leaves)
                    .for_each(|index| ty.each_leaf(offset + index * ty.size, visit));
            }
            Kind::Struct(members) => {
                members.iter().for_each(|m| m.ty.each_leaf(offset + m.offset, visit))
            }
            _ => visit(offset, Type::PTR),
        }
    }

    /// Visits the offset of each pointer in it. The caller has checked that it is small.
    pub fn each_pointer(&self, offset: u64, visit: &mut dyn FnMut(u64)) {
        match &self.kind {
            _ if self.leaves == 0 => {}
            Kind::Pointer(_) => visit(offset),
            Kind::Array(ty, length) => {
                (0..*length).for_each(|index| ty.each_pointer(offset + index * ty.size, visit))
            }
            Kind::Struct(members) => {
                members.iter().for_each(|m| m.ty.each_pointer(offset + m.offset, visit))
            }
            _ => {}
        }
    }

    /// The IR type of each scalar in it. The caller has checked that there are not too many.
    pub fn leaf_types(&self) -> Vec<Type> {
        let mut types = Vec::with_capacity(self.leaves as usize);
        self.each_leaf(0, &mut |_, ty| types.push(ty));
        types
    }
}

pub fn space_of(class: StorageClass) -> Result<Space> {
    Ok(match class {
        // The built-in variables of the `Input` class are copied to private memory.
        StorageClass::Function | StorageClass::Input => Space::Private,
        StorageClass::CrossWorkgroup | StorageClass::CodeSectionINTEL => Space::Global,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Workgroup => Space::Local,
        StorageClass::Generic => Space::Generic,
        _ => return unsupported(format!("the storage class {class:?} is not supported")),
    })
}

impl Program<'_> {
    pub fn ty(&self, id: Id) -> Result<Ty> {
        self.types.get(&id).cloned().or_fail("an operand is not a type")
    }

    /// What a pointer type points to.
    pub fn pointee(&self, pointer: &Ty) -> Result<Ty> {
        self.ty(*self.pointees.get(&pointer.id).or_fail("an operand is not a pointer")?)
    }

    pub fn declare_type(&mut self, mut inst: Inst) -> Result {
        let id = inst.word()?;
        let kind = self.read_kind(id, &mut inst)?;
        let info = lay_out(id, kind, self.annotations.of(id).packed)?;
        let earlier = self.types.insert(id, Rc::new(info));
        require(
            earlier.is_none_or(|ty| ty.space().is_some() && inst.op == Op::TypePointer),
            "its id is defined twice",
        )
    }

    fn read_kind(&mut self, id: Id, inst: &mut Inst) -> Result<Kind> {
        Ok(match inst.op {
            Op::TypeVoid | Op::TypeOpaque => Kind::Void,
            Op::TypeBool => Kind::Scalar(Num::Bool),
            Op::TypeInt | Op::TypeFloat => Kind::Scalar(match (inst.op, inst.word()?) {
                (Op::TypeInt, bits @ (8 | 16 | 32 | 64)) => Num::int(u64::from(bits / 8), false),
                (Op::TypeFloat, 16) if inst.operands.is_empty() => Num::Half,
                (Op::TypeFloat, 32) => Num::Float,
                (Op::TypeFloat, 64) => Num::Double,
                (_, bits) => {
                    return unsupported(format!("a width of {bits} bits is not supported"));
                }
            }),
            Op::TypeVector => {
                let element = self.ty(inst.word()?)?;
                let lanes = inst.word()?;
                let is_valid =
                    matches!(element.kind, Kind::Scalar(_)) && matches!(lanes, 2 | 3 | 4 | 8 | 16);
                require(is_valid, "a vector needs 2, 3, 4, 8 or 16 scalars")?;
                Kind::Vector(element, lanes as u8)
            }
            Op::TypeArray => {
                Kind::Array(self.ty(inst.word()?)?, self.integer_constant(inst.word()?)?)
            }
            Op::TypeStruct => structure(self.type_list(inst.rest())?),
            Op::TypePointer | Op::TypeForwardPointer => {
                let space = space_of(inst.choice(StorageClass::from_u32)?)?;
                self.pointees.extend(inst.optional().map(|pointee| (id, pointee)));
                Kind::Pointer(space)
            }
            Op::TypeFunction => {
                Kind::Function(self.ty(inst.word()?)?, self.type_list(inst.rest())?)
            }
            Op::TypeImage => Kind::Handle(image(inst)?),
            Op::TypeSampler => Kind::Handle(Base::Sampler),
            Op::TypeEvent => Kind::Handle(Base::Event),
            Op::TypeQueue => Kind::Handle(Base::Opaque(Opaque::Queue)),
            Op::TypeDeviceEvent => Kind::Handle(Base::Opaque(Opaque::DeviceEvent)),
            Op::TypeReserveId => Kind::Handle(Base::Opaque(Opaque::Reservation)),
            Op::TypePipe => Kind::Pipe(match inst.choice(AccessQualifier::from_u32)? {
                AccessQualifier::WriteOnly => Access::WriteOnly,
                _ => Access::ReadOnly,
            }),
            // A sampled image is an image and a sampler.
            Op::TypeSampledImage => {
                let sampler = lay_out(0, Kind::Handle(Base::Sampler), false)?;
                structure(vec![self.ty(inst.word()?)?, Rc::new(sampler)])
            }
            _ => return unsupported("it is not supported"),
        })
    }

    fn type_list(&self, ids: &[Id]) -> Result<Vec<Ty>> {
        ids.iter().map(|&id| self.ty(id)).collect()
    }
}

fn structure(types: Vec<Ty>) -> Kind {
    Kind::Struct(types.into_iter().map(|ty| Member { ty, offset: 0, first_leaf: 0 }).collect())
}

fn lay_out(id: Id, mut kind: Kind, packed: bool) -> Result<TypeInfo> {
    let (size, align, leaves, depth) = match &mut kind {
        Kind::Void => (0, 1, 0, 0),
        Kind::Function(result, params) => {
            (0, 1, 0, params.iter().fold(result.depth, |depth, ty| depth.max(ty.depth)))
        }
        Kind::Scalar(num) => (num.size(), num.size(), 1, 0),
        Kind::Handle(Base::Sampler) => (4, 4, 1, 0),
        Kind::Pointer(_) | Kind::Handle(_) | Kind::Pipe(_) => (8, 8, 1, 0),
        Kind::Vector(ty, lanes) => {
            let size = ty.size * u64::from(lanes.next_power_of_two());
            (size, size, u64::from(*lanes), ty.depth)
        }
        Kind::Array(ty, length) => {
            (ty.size.saturating_mul(*length), ty.align, ty.leaves.saturating_mul(*length), ty.depth)
        }
        Kind::Struct(members) => {
            let mut size = 0u64;
            let mut align = 1;
            let mut leaves = 0;
            let mut depth = 0;
            for member in members {
                let member_align = if packed { 1 } else { member.ty.align };
                member.offset = size.next_multiple_of(member_align);
                member.first_leaf = leaves;
                size = member.offset + member.ty.size;
                leaves += member.ty.leaves;
                align = align.max(member_align);
                depth = depth.max(member.ty.depth);
            }
            (size.next_multiple_of(align), align, leaves, depth)
        }
    };
    if depth >= MAX_DEPTH || size > MAX_SIZE {
        return fail(format!("a type exceeds the limit of {MAX_DEPTH} levels or {MAX_SIZE} bytes"));
    }
    Ok(TypeInfo { id, kind, size, align, leaves, depth: depth + 1 })
}

fn image(inst: &mut Inst) -> Result<Base> {
    let _sampled_type = inst.word()?;
    let dim = inst.choice(Dim::from_u32)?;
    let is_depth = inst.word()? == 1;
    let is_array = inst.word()? == 1;
    let is_multisampled = inst.word()? == 1;
    let _sampled = inst.word()?;
    let _format = inst.word()?;
    let access = match inst.optional().and_then(AccessQualifier::from_u32) {
        Some(AccessQualifier::WriteOnly) => Access::WriteOnly,
        Some(AccessQualifier::ReadWrite) => Access::ReadWrite,
        _ => Access::ReadOnly,
    };
    let kind = match (dim, is_depth, is_array, is_multisampled) {
        (Dim::Dim1D, false, false, false) => ImageKind::D1,
        (Dim::Dim1D, false, true, false) => ImageKind::D1Array,
        (Dim::DimBuffer, false, false, false) => ImageKind::D1Buffer,
        (Dim::Dim2D, false, false, false) => ImageKind::D2,
        (Dim::Dim2D, false, true, false) => ImageKind::D2Array,
        (Dim::Dim2D, true, false, false) => ImageKind::D2Depth,
        (Dim::Dim2D, true, true, false) => ImageKind::D2ArrayDepth,
        (Dim::Dim3D, false, false, false) => ImageKind::D3,
        _ => return unsupported("this kind of image is not supported"),
    };
    Ok(Base::Image(kind, access))
}
