//! The scalar numeric types of OpenCL.

use cruller_ir::Type;
use serde::{Deserialize, Serialize};

/// A scalar numeric type. The order is that of C's usual arithmetic conversions: of two
/// types, the greater is the common one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Num {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

use Num::*;

impl Num {
    /// Every type, in order.
    pub const ALL: [Num; 12] =
        [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];

    /// The name in OpenCL C.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 12] = [
            "bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half",
            "float", "double",
        ];
        NAMES[self as usize]
    }

    /// The type with this name in OpenCL C.
    pub fn from_name(name: &str) -> Option<Num> {
        Num::ALL.into_iter().find(|num| num.name() == name)
    }

    /// The integer type of 1, 2, 4 or 8 bytes.
    pub fn int(size: u64, signed: bool) -> Num {
        let (with_sign, without) = match size {
            1 => (Char, UChar),
            2 => (Short, UShort),
            4 => (Int, UInt),
            _ => (Long, ULong),
        };
        if signed { with_sign } else { without }
    }

    /// The type that holds it in the IR.
    pub fn ir(self) -> Type {
        match self {
            Bool | Char | UChar => Type::I8,
            Short | UShort | Half => Type::I16,
            Int | UInt => Type::I32,
            Long | ULong => Type::I64,
            Float => Type::F32,
            Double => Type::F64,
        }
    }

    /// Its size in bytes.
    pub fn size(self) -> u64 {
        self.ir().size()
    }

    /// The size of a vector of it, in which three components take the room of four.
    pub fn vector_size(self, lanes: u8) -> u64 {
        self.size() * u64::from(lanes).next_power_of_two()
    }

    /// True of `half`, `float` and `double`.
    pub fn is_float(self) -> bool {
        self >= Half
    }

    /// True of the signed integers.
    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    /// The type after C's integer promotions.
    pub fn promoted(self) -> Num {
        self.max(Int)
    }

    /// The signed integer of the same size, which comparisons of vectors give.
    pub fn mask(self) -> Num {
        Num::int(self.size(), true)
    }

    /// The number that an integer of this type with these bits stands for.
    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed() {
            self.ir().signed(bits).into()
        } else {
            (bits & self.ir().mask()).into()
        }
    }

    /// Whether this integer type can hold `value`.
    pub fn holds(self, value: i128) -> bool {
        self.value(value as u64) == value
    }
}
