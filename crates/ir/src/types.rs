//! Value types and address spaces.

use serde::{Deserialize, Serialize};

/// Declares an enum whose variants have names in the text form.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in the text form.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The variant with this name in the text form.
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// The type of one lane. Integers have no sign; a `half` is its bits in an `I16`.
    Scalar {
        /// The type of an instruction without a result.
        Void = "void",
        /// A truth value. It cannot be loaded or stored.
        Bool = "bool",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
        /// A 64-bit address, in any address space.
        Ptr = "ptr",
    }
}

named_enum! {
    /// An address space. Pointers are flat, so a space only states what is known of an access.
    Space {
        Private = "private",
        Global = "global",
        Constant = "constant",
        Local = "local",
        Generic = "generic",
    }
}

/// A scalar, or a SIMD vector with one lane per work-item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u16,
}

impl Type {
    pub const VOID: Type = Type::of(Scalar::Void);
    pub const BOOL: Type = Type::of(Scalar::Bool);
    pub const I8: Type = Type::of(Scalar::I8);
    pub const I16: Type = Type::of(Scalar::I16);
    pub const I32: Type = Type::of(Scalar::I32);
    pub const I64: Type = Type::of(Scalar::I64);
    pub const F32: Type = Type::of(Scalar::F32);
    pub const F64: Type = Type::of(Scalar::F64);
    pub const PTR: Type = Type::of(Scalar::Ptr);

    /// The one-lane type.
    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    /// The integer type of 1, 2, 4 or 8 bytes.
    pub fn int_of_size(bytes: u64) -> Type {
        match bytes {
            1 => Type::I8,
            2 => Type::I16,
            4 => Type::I32,
            8 => Type::I64,
            _ => panic!("no integer type has {bytes} bytes"),
        }
    }

    /// The same scalar with another number of lanes.
    pub const fn with_lanes(self, lanes: u16) -> Type {
        Type { lanes, ..self }
    }

    /// The type of one lane.
    pub fn lane(self) -> Type {
        self.with_lanes(1)
    }

    /// Bits in one lane.
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Void => 0,
            Scalar::Bool => 1,
            Scalar::I8 => 8,
            Scalar::I16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr => 64,
        }
    }

    /// Bytes in one lane.
    pub fn size(self) -> u64 {
        u64::from(self.bits().div_ceil(8))
    }

    /// A lane with every bit set.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// The low bits of `bits` as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits().max(1);
        ((bits << unused) as i64) >> unused
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// True of `I8` to `I64`.
    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F32 | Scalar::F64)
    }

    pub fn is_bool(self) -> bool {
        self.scalar == Scalar::Bool
    }

    pub fn is_ptr(self) -> bool {
        self.scalar == Scalar::Ptr
    }
}
