//! The types of random kernels, and their operations as the specification defines them.

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Int { bits: u32, signed: bool },
    Float,
}

/// A scalar, or a vector of two or four.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

/// The bits of each component, zero-extended.
pub type Bits = [u64; 4];

pub const UCHAR: Type = Type::int(8, false);
pub const CHAR: Type = Type::int(8, true);
pub const USHORT: Type = Type::int(16, false);
pub const SHORT: Type = Type::int(16, true);
pub const UINT: Type = Type::int(32, false);
pub const INT: Type = Type::int(32, true);
pub const ULONG: Type = Type::int(64, false);
pub const LONG: Type = Type::int(64, true);
pub const FLOAT: Type = Type { scalar: Scalar::Float, lanes: 1 };

impl Type {
    pub const fn int(bits: u32, signed: bool) -> Type {
        Type { scalar: Scalar::Int { bits, signed }, lanes: 1 }
    }

    pub const fn times(self, lanes: usize) -> Type {
        Type { lanes, ..self }
    }

    /// The width of a component.
    pub fn bits(self) -> u32 {
        if let Scalar::Int { bits, .. } = self.scalar { bits } else { 32 }
    }

    pub fn size(self) -> usize {
        self.bits() as usize / 8 * self.lanes
    }

    pub fn is_float(self) -> bool {
        self.scalar == Scalar::Float
    }

    pub fn is_signed(self) -> bool {
        matches!(self.scalar, Scalar::Int { signed: true, .. })
    }

    /// The bits of the component that is `value` modulo its range.
    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits())
    }

    /// The integer that a component stands for.
    pub fn value(self, bits: u64) -> i128 {
        let is_negative = self.is_signed() && bits >> (self.bits() - 1) == 1;
        i128::from(bits) - (i128::from(is_negative) << self.bits())
    }

    fn saturate(self, value: i128) -> u64 {
        let least = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        self.wrap(value.clamp(least, least + (1 << self.bits()) - 1))
    }
}

/// An operation on two values of one type. A comparison gives an `int`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    Rotate,
    MulHi,
    AddSat,
    Less,
    LessEqual,
    Equal,
    NotEqual,
}

/// An operation on one integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Not,
    Clz,
    Popcount,
}

fn float(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        matches!(self, Operator::Less | Operator::LessEqual | Operator::Equal | Operator::NotEqual)
    }

    /// Nothing where the result is not defined.
    pub fn apply(self, ty: Type, left: u64, right: u64) -> Option<u64> {
        use Operator::*;
        if ty.is_float() {
            return Some(self.apply_float(float(left), float(right)));
        }
        let (a, b, count) = (ty.value(left), ty.value(right), right as u32 % ty.bits());
        Some(ty.wrap(match self {
            Add => a + b,
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            Div | Rem if b <= 0 => return None,
            Div => a / b,
            Rem => a % b,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << count,
            Shr => a >> count,
            Min => a.min(b),
            Max => a.max(b),
            Rotate => i128::from(left) << count | i128::from(left) >> (ty.bits() - count),
            MulHi => a.wrapping_mul(b) >> ty.bits(),
            AddSat => ty.saturate(a + b).into(),
            Less => (a < b).into(),
            LessEqual => (a <= b).into(),
            Equal => (a == b).into(),
            NotEqual => (a != b).into(),
        }))
    }

    fn apply_float(self, a: f32, b: f32) -> u64 {
        use Operator::*;
        match self {
            Add => (a + b).to_bits().into(),
            Sub => (a - b).to_bits().into(),
            Mul => (a * b).to_bits().into(),
            Less => (a < b).into(),
            LessEqual => (a <= b).into(),
            Equal => (a == b).into(),
            NotEqual => (a != b).into(),
            _ => unreachable!("{self:?} is not generated for floats"),
        }
    }
}

impl Function {
    pub fn apply(self, ty: Type, bits: u64) -> u64 {
        match self {
            Function::Not => ty.wrap(!i128::from(bits)),
            Function::Clz => (bits.leading_zeros() + ty.bits() - 64).into(),
            Function::Popcount => bits.count_ones().into(),
        }
    }
}

/// Converts a component. From `float` it saturates, so that every input has a defined result.
pub fn convert(from: Type, to: Type, bits: u64) -> u64 {
    match (from.is_float(), to.is_float()) {
        (true, true) => bits,
        (true, false) => to.saturate(float(bits) as i128),
        (false, true) => (from.value(bits) as f32).to_bits().into(),
        (false, false) => to.wrap(from.value(bits)),
    }
}

/// The bits of a `float`, with zero for NaN, whose bits may differ between compilers.
pub fn observe(bits: u64) -> u64 {
    if float(bits).is_nan() { 0 } else { bits }
}
