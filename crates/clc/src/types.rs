//! The types of OpenCL C. An enumeration is simply its integer type.

use crate::names::Name;
use crate::source::Span;
use cruller_front::{Base, Num, Opaque, Pointer, Shape};
use cruller_ir::{Access, Space, Type};
use std::cell::Cell;
use std::fmt::{self, Display};
use std::num::NonZeroU16;

/// A qualified type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ty<'a> {
    pub kind: Kind<'a>,
    pub quals: Quals,
}

/// A type without its outermost qualifiers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind<'a> {
    Base(Base),
    /// The pointee always has an address space.
    Pointer(&'a Ty<'a>),
    Array(&'a Array<'a>),
    Record(&'a Record<'a>),
    Function(&'a Prototype<'a>),
    Pipe(&'a Pipe<'a>),
    /// Its value is the address of what the block has captured.
    Block(&'a Block<'a>),
}

#[derive(Debug, PartialEq)]
pub struct Pipe<'a> {
    pub packet: Kind<'a>,
    pub access: Access,
}

#[derive(Debug)]
pub struct Block<'a> {
    pub prototype: &'a Prototype<'a>,
    /// The index of the literal. No block can be reassigned or passed on, so an expression's type tells which it is.
    pub literal: Option<usize>,
}

impl PartialEq for Block<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.prototype == other.prototype
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Quals {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub space: Option<Space>,
    /// The logarithm of an alignment that a typedef gave.
    pub align_log2: Option<u8>,
    /// The number of the enumeration that an integer type was written as. Only warnings heed it.
    pub enumeration: Option<NonZeroU16>,
}

/// An array, whose qualifiers are those of the [`Ty`] that holds it.
#[derive(Debug, PartialEq)]
pub struct Array<'a> {
    pub element: Kind<'a>,
    pub length: Option<u64>,
}

/// A struct or union.
pub struct Record<'a> {
    pub is_union: bool,
    /// The tag, or empty.
    pub tag: &'a str,
    /// Tells it from all others in the unit.
    pub id: u32,
    pub layout: Cell<Option<&'a Layout<'a>>>,
}

#[derive(Debug)]
pub struct Layout<'a> {
    pub fields: &'a [Field<'a>],
    /// Each member's name, and the index of the field that is or holds it; sorted by name.
    pub names: &'a [(Name, usize)],
    pub size: u64,
    pub align: u64,
    pub depth: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// [`Name::NONE`] for an anonymous struct or union.
    pub name: Name,
    pub ty: Ty<'a>,
    pub offset: u64,
}

#[derive(Debug)]
pub struct Prototype<'a> {
    pub result: Ty<'a>,
    pub params: &'a [Param<'a>],
    pub is_variadic: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Param<'a> {
    pub name: Name,
    pub ty: Ty<'a>,
    pub span: Span,
    /// The typedef or enumeration that its type was written with, and the number of `*` after.
    pub spelling: Option<(&'a str, u8)>,
    /// The least alignment of its variable.
    pub align: u64,
    pub broadcast: bool,
}

impl PartialEq for Quals {
    fn eq(&self, other: &Quals) -> bool {
        let key = |quals: &Quals| (quals.is_const, quals.is_volatile, quals.space);
        key(self) == key(other)
    }
}

impl Quals {
    /// The qualifiers of both; where they differ, those of `self`.
    pub fn merge(self, other: Quals) -> Quals {
        Quals {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
            space: self.space.or(other.space),
            align_log2: self.align_log2.or(other.align_log2),
            enumeration: self.enumeration.or(other.enumeration),
        }
    }

    /// Those that a member or a component gets from its object.
    pub fn inherited(self) -> Quals {
        Quals { align_log2: None, is_restrict: false, ..self }
    }
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "record {}", self.id)
    }
}

impl<'a> Layout<'a> {
    /// The index of the field that is or holds the member `name`.
    pub fn position(&self, name: Name) -> Option<usize> {
        self.names
            .binary_search_by_key(&name, |entry| entry.0)
            .ok()
            .map(|found| self.names[found].1)
    }
}

impl Prototype<'_> {
    pub fn has_same_params(&self, other: &Self) -> bool {
        self.params.len() == other.params.len()
            && self.params.iter().zip(other.params).all(|(a, b)| a.ty.kind == b.ty.kind)
    }
}

impl PartialEq for Prototype<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.result.kind == other.result.kind && self.has_same_params(other)
    }
}

impl<'a> From<Kind<'a>> for Ty<'a> {
    fn from(kind: Kind<'a>) -> Ty<'a> {
        Ty { kind, quals: Quals::default() }
    }
}

impl From<Base> for Ty<'_> {
    fn from(base: Base) -> Self {
        Kind::Base(base).into()
    }
}

impl From<Opaque> for Ty<'_> {
    fn from(opaque: Opaque) -> Self {
        Base::Opaque(opaque).into()
    }
}

impl From<Num> for Ty<'_> {
    fn from(num: Num) -> Self {
        Ty::vector(num, 1)
    }
}

impl<'a> Ty<'a> {
    pub fn void() -> Self {
        Base::Void.into()
    }

    /// A vector, or with one lane a scalar.
    pub fn vector(num: Num, lanes: u8) -> Self {
        Base::Num(num, lanes).into()
    }

    /// The numeric type with a name such as `uint` or `float4`.
    pub fn numeric_named(name: &str) -> Option<Self> {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = match &name[scalar.len()..] {
            "" => 1,
            digits @ ("2" | "3" | "4" | "8" | "16") => digits.parse().ok()?,
            _ => return None,
        };
        let num = match scalar {
            "size_t" | "uintptr_t" if lanes == 1 => Num::ULong,
            "ptrdiff_t" | "intptr_t" if lanes == 1 => Num::Long,
            _ => Num::from_name(scalar)?,
        };
        Some(Ty::vector(num, lanes))
    }

    pub fn unqualified(self) -> Self {
        self.kind.into()
    }

    /// Without qualifiers, but still known as the enumeration that it may be.
    pub fn of_value(self) -> Self {
        Ty {
            kind: self.kind,
            quals: Quals { enumeration: self.quals.enumeration, ..Quals::default() },
        }
    }

    pub fn qualified(self, quals: Quals) -> Self {
        Ty { kind: self.kind, quals: self.quals.merge(quals) }
    }

    pub fn in_space(self, space: Space) -> Self {
        Ty { kind: self.kind, quals: Quals { space: Some(space), ..self.quals } }
    }

    pub fn space(self) -> Space {
        self.quals.space.unwrap_or(Space::Private)
    }

    pub fn base(self) -> Option<Base> {
        if let Kind::Base(base) = self.kind { Some(base) } else { None }
    }

    /// The type and number of the components of a scalar or a vector.
    pub fn num(self) -> Option<(Num, u8)> {
        if let Kind::Base(Base::Num(num, lanes)) = self.kind { Some((num, lanes)) } else { None }
    }

    pub fn scalar(self) -> Option<Num> {
        if let Some((num, 1)) = self.num() { Some(num) } else { None }
    }

    pub fn integer(self) -> Option<Num> {
        self.scalar().filter(|num| !num.is_float())
    }

    pub fn lanes(self) -> u8 {
        self.num().map_or(1, |(_, lanes)| lanes)
    }

    pub fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    /// True of the integers of 128 bits.
    pub fn is_wide(self) -> bool {
        self.scalar().is_some_and(Num::is_wide)
    }

    /// Whether a kernel gets an argument of this type as [`cruller_ir::ArgKind::Bytes`].
    pub fn arrives_as_bytes(self) -> bool {
        self.is_aggregate() || self.ir().1 > 1
    }

    pub fn is_void(self) -> bool {
        self.base() == Some(Base::Void)
    }

    /// True of arrays, structs and unions, which live in memory only.
    pub fn is_aggregate(self) -> bool {
        matches!(self.kind, Kind::Array(_) | Kind::Record(_))
    }

    /// True of the types that cannot be assigned or pointed to.
    pub fn is_handle(self) -> bool {
        use Kind::{Block, Pipe};
        matches!(self.kind, Kind::Base(Base::Image(..) | Base::Sampler) | Pipe(_) | Block(_))
    }

    /// True of device queues, their events and reservations, which have a null value and can be compared.
    pub fn is_id(self) -> bool {
        matches!(self.base(), Some(Base::Opaque(opaque)) if opaque.is_id())
    }

    pub fn pointee(self) -> Option<Ty<'a>> {
        if let Kind::Pointer(pointee) = self.kind { Some(*pointee) } else { None }
    }

    /// The type of an array's elements.
    pub fn element(self) -> Option<Ty<'a>> {
        if let Kind::Array(array) = self.kind {
            Some(Ty { kind: array.element, quals: self.quals.inherited() })
        } else {
            None
        }
    }

    /// What is left when all array dimensions are taken off.
    pub fn innermost(self) -> Ty<'a> {
        self.element().map_or(self, Ty::innermost)
    }

    pub fn layout(self) -> Option<&'a Layout<'a>> {
        if let Kind::Record(record) = self.kind { record.layout.get() } else { None }
    }

    /// Whether it has a size.
    pub fn is_complete(self) -> bool {
        match self.kind {
            Kind::Base(base) => base != Base::Void,
            Kind::Pointer(_) | Kind::Pipe(_) | Kind::Block(_) => true,
            Kind::Array(array) => array.length.is_some(),
            Kind::Record(record) => record.layout.get().is_some(),
            Kind::Function(_) => false,
        }
    }

    /// The size in bytes: 1 for `void`, as in GNU C, and 0 for other incomplete types.
    pub fn size(self) -> u64 {
        match self.kind {
            Kind::Base(Base::Void) => 1,
            Kind::Base(Base::Num(num, lanes)) => num.vector_size(lanes),
            Kind::Base(_) | Kind::Pointer(_) | Kind::Pipe(_) | Kind::Block(_) => {
                self.ir().0.size() * self.ir().1 as u64
            }
            Kind::Array(array) => array.length.unwrap_or(0) * Ty::from(array.element).size(),
            Kind::Record(_) | Kind::Function(_) => self.layout().map_or(0, |layout| layout.size),
        }
    }

    pub fn align(self) -> u64 {
        match (self.quals.align_log2, self.kind) {
            (Some(log2), _) => 1 << log2,
            (_, Kind::Array(array)) => Ty::from(array.element).align(),
            (_, Kind::Record(_) | Kind::Function(_)) => {
                self.layout().map_or(1, |layout| layout.align)
            }
            _ => self.size(),
        }
    }

    /// How many types lie within one another in it.
    pub fn depth(self) -> u8 {
        match self.kind {
            Kind::Base(_) | Kind::Function(_) | Kind::Pipe(_) | Kind::Block(_) => 0,
            // A struct may point to itself.
            Kind::Pointer(Ty { kind: Kind::Record(_), .. }) => 1,
            Kind::Pointer(pointee) => pointee.depth().saturating_add(1),
            Kind::Array(array) => Ty::from(array.element).depth().saturating_add(1),
            Kind::Record(_) => self.layout().map_or(0, |layout| layout.depth),
        }
    }

    /// The type and number of the IR values that stand for it. An aggregate is its address.
    pub fn ir(self) -> (Type, usize) {
        match self.kind {
            Kind::Base(Base::Void) => (Type::VOID, 0),
            Kind::Base(Base::Num(num, lanes)) => (num.ir(), (lanes * num.words()).into()),
            Kind::Base(Base::Atomic(num)) => (num.ir(), 1),
            Kind::Base(Base::Sampler) => (Type::I32, 1),
            Kind::Base(Base::Opaque(opaque)) => (opaque.ir().0, opaque.ir().1.into()),
            _ => (Type::PTR, 1),
        }
    }

    /// The same type for the table of built-in functions, if it can stand there.
    pub fn shape(self) -> Option<Shape> {
        let Some(pointee) = self.pointee() else {
            return self.base().map(Shape::of);
        };
        let Quals { is_const, is_volatile, .. } = pointee.quals;
        let pointer = Some(Pointer { space: pointee.space(), is_const, is_volatile });
        Some(Shape { base: pointee.base()?, pointer })
    }
}

impl Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Kind::Base(base) => base.fmt(f),
            Kind::Pointer(pointee) => {
                let constness = if pointee.quals.is_const { "const " } else { "" };
                let volatility = if pointee.quals.is_volatile { "volatile " } else { "" };
                let space = pointee.space().name();
                match pointee.kind {
                    Kind::Pointer(_) => {
                        write!(f, "{} {space} {constness}{volatility}*", pointee.kind)
                    }
                    _ => write!(f, "{space} {constness}{volatility}{} *", pointee.kind),
                }
            }
            Kind::Array(_) => {
                let mut rest = *self;
                Ty::from(rest).innermost().fmt(f)?;
                while let Kind::Array(array) = rest {
                    match array.length {
                        Some(length) => write!(f, "[{length}]")?,
                        None => f.write_str("[]")?,
                    }
                    rest = array.element;
                }
                Ok(())
            }
            Kind::Record(record) => {
                let keyword = if record.is_union { "union" } else { "struct" };
                match record.tag {
                    "" => write!(f, "{keyword} #{}", record.id),
                    tag => write!(f, "{keyword} {tag}"),
                }
            }
            Kind::Function(prototype) => write!(f, "function giving {}", prototype.result),
            Kind::Pipe(Pipe { packet, access }) => {
                let access = if *access == Access::WriteOnly { "write_only" } else { "read_only" };
                write!(f, "{access} pipe {packet}")
            }
            Kind::Block(Block { prototype, .. }) => {
                let params: Vec<_> = prototype.params.iter().map(|p| p.ty.to_string()).collect();
                write!(f, "{} (^)({})", prototype.result, params.join(", "))
            }
        }
    }
}

/// Shows it without its outermost qualifiers.
impl Display for Ty<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.kind.fmt(f)
    }
}
