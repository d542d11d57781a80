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
    /// It has 128 bits, which the IR holds as a low and a high `I64`. There are no vectors of it.
    LongLong,
    ULongLong,
    Half,
    Float,
    Double,
}

use Num::*;

impl Num {
    /// The name in OpenCL C.
    pub fn name(self) -> &'static str {
        match self {
            Bool => "bool",
            Char => "char",
            UChar => "uchar",
            Short => "short",
            UShort => "ushort",
            Int => "int",
            UInt => "uint",
            Long => "long",
            ULong => "ulong",
            LongLong => "long long",
            ULongLong => "unsigned long long",
            Half => "half",
            Float => "float",
            Double => "double",
        }
    }

    /// The type with this name, among those that OpenCL C has vectors of.
    pub fn from_name(name: &str) -> Option<Num> {
        [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
            .into_iter()
            .find(|num| num.name() == name)
    }

    /// The integer type of 1, 2, 4, 8 or 16 bytes.
    pub fn int(size: u64, signed: bool) -> Num {
        let (with_sign, without) = match size {
            1 => (Char, UChar),
            2 => (Short, UShort),
            4 => (Int, UInt),
            16 => (LongLong, ULongLong),
            _ => (Long, ULong),
        };
        if signed { with_sign } else { without }
    }

    /// The type that holds it, or each of its [words](Num::words), in the IR.
    pub fn ir(self) -> Type {
        match self {
            Bool | Char | UChar => Type::I8,
            Short | UShort | Half => Type::I16,
            Int | UInt => Type::I32,
            Long | ULong | LongLong | ULongLong => Type::I64,
            Float => Type::F32,
            Double => Type::F64,
        }
    }

    /// True of the integers of 128 bits.
    pub fn is_wide(self) -> bool {
        matches!(self, LongLong | ULongLong)
    }

    /// How many IR values hold it.
    pub fn words(self) -> u8 {
        if self.is_wide() { 2 } else { 1 }
    }

    /// Its size in bytes.
    pub fn size(self) -> u64 {
        self.ir().size() * u64::from(self.words())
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
        matches!(self, Char | Short | Int | Long | LongLong)
    }

    /// The type after C's integer promotions.
    pub fn promoted(self) -> Num {
        self.max(Int)
    }

    /// The signed integer of the same size, which comparisons of vectors give.
    pub fn mask(self) -> Num {
        Num::int(self.size(), true)
    }

    /// The bits that `value` has in this integer type.
    pub fn bits(self, value: i128) -> u128 {
        value as u128 & u128::MAX >> self.spare_bits()
    }

    /// The number that an integer of this type with these bits stands for. Beyond `i128` it wraps.
    pub fn value(self, bits: impl Into<u128>) -> i128 {
        let bits = bits.into();
        let spare = self.spare_bits();
        if self.is_signed() {
            (bits << spare) as i128 >> spare
        } else {
            self.bits(bits as i128) as i128
        }
    }

    fn spare_bits(self) -> u64 {
        128 - 8 * self.size()
    }

    /// Whether this integer type can hold `value`.
    pub fn holds(self, value: i128) -> bool {
        self.value(value as u128) == value
    }
}
