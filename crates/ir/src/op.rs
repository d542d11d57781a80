//! Operations. Each lists its arguments in order.

use crate::types::named_enum;
use crate::{FuncId, GlobalId, Slot, Space};
use serde::{Deserialize, Serialize};

named_enum! {
    /// The result has the argument's type.
    UnaryOp {
        FNeg = "fneg",
        FAbs = "fabs",
        /// Correctly rounded.
        Sqrt = "sqrt",
        Floor = "floor",
        Ceil = "ceil",
        /// Rounds towards zero.
        FTrunc = "ftrunc",
        /// Rounds to the nearest, ties to even.
        Rint = "rint",
        /// Zero gives the width.
        Clz = "clz",
        /// Zero gives the width.
        Ctz = "ctz",
        Popcount = "popcount",
    }
}

named_enum! {
    /// Both arguments and the result have one type.
    ///
    /// Integers wrap. Shift and rotate counts are taken modulo the width. Division never
    /// traps: a divisor of zero, or of -1 under the least dividend, counts as 1. `And`, `Or`
    /// and `Xor` also take `Bool`. Floating point is IEEE 754, rounded to nearest.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        SMulHi = "smulhi",
        UMulHi = "umulhi",
        SDiv = "sdiv",
        UDiv = "udiv",
        SRem = "srem",
        URem = "urem",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        Rotl = "rotl",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        CopySign = "copysign",
    }
}

named_enum! {
    /// Gives `Bool`. The integer comparisons also take pointers; "greater" swaps the arguments.
    CompareOp {
        Eq = "eq",
        Ne = "ne",
        SLt = "slt",
        SLe = "sle",
        ULt = "ult",
        ULe = "ule",
        FEq = "feq",
        /// The only floating-point comparison that is true of NaN.
        FNe = "fne",
        FLt = "flt",
        FLe = "fle",
    }
}

named_enum! {
    /// A conversion to the instruction's type.
    CastOp {
        /// To a narrower integer, not to `Bool`.
        Trunc = "trunc",
        /// From `Bool` or a narrower integer.
        ZExt = "zext",
        /// From `Bool` (true is -1) or a narrower integer.
        SExt = "sext",
        /// Between `F32` and `F64`, rounded to nearest.
        FConvert = "fconvert",
        /// From any integer, rounded to nearest.
        SToF = "stof",
        UToF = "utof",
        /// To any integer, towards zero. It saturates, and NaN gives 0.
        FToS = "ftos",
        FToU = "ftou",
        /// Between types of one size; a pointer goes only to and from `I64`.
        Bitcast = "bitcast",
        /// `I16` to `F32`.
        HalfToFloat = "half_to_float",
        /// `F32` to `I16`, rounded to nearest.
        FloatToHalf = "float_to_half",
        /// Like `SExt`, for an index that only the addresses of accesses are made from. It promises
        /// that, wherever such an access runs, the argument is far from wrapping.
        Index = "index",
    }
}

named_enum! {
    /// A relaxed, device-wide atomic operation on `I32` or `I64`. Fences give stronger orders.
    /// Unless stated, it takes (address, operand) and gives the old value.
    AtomicOp {
        /// (address)
        Load = "atomic_load",
        Exchange = "atomic_exchange",
        /// (address, expected, new)
        CompareExchange = "atomic_compare_exchange",
        Add = "atomic_add",
        And = "atomic_and",
        Or = "atomic_or",
        Xor = "atomic_xor",
        SMin = "atomic_smin",
        SMax = "atomic_smax",
        UMin = "atomic_umin",
        UMax = "atomic_umax",
        /// On `F32` or `F64`.
        FAdd = "atomic_fadd",
    }
}

named_enum! {
    /// A fact about the work-item or its launch. It is an `I64` unless stated.
    Query {
        GlobalId = "global_id",
        LocalId = "local_id",
        GroupId = "group_id",
        GlobalSize = "global_size",
        /// Smaller than the enqueued size in the last group of a non-uniform launch.
        LocalSize = "local_size",
        EnqueuedLocalSize = "enqueued_local_size",
        NumGroups = "num_groups",
        GlobalOffset = "global_offset",
        /// This query and those below have no dimension, and give 0 for it.
        WorkDim = "work_dim",
        /// A power of two up to 32. Sub-groups are runs of this many linear local ids.
        MaxSubGroupSize = "max_sub_group_size",
        /// A `Ptr` to the launch's `printf` buffer.
        PrintfBuffer = "printf_buffer",
    }
}

named_enum! {
    /// Who observes a fence.
    Scope {
        Group = "group",
        Device = "device",
        System = "system",
    }
}

/// What is known of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mem {
    pub space: Space,
    /// The alignment that the source promises for this address. It may exceed the size
    /// accessed, as for the first component of a vector.
    pub align: u8,
    pub volatile: bool,
}

impl Mem {
    /// An ordinary access.
    pub fn new(space: Space, align: u64) -> Mem {
        Mem { space, align: align.clamp(1, 128) as u8, volatile: false }
    }

    /// The same access, `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Mem {
        let bits = u64::from(self.align) | offset;
        Mem { align: 1 << bits.trailing_zeros(), ..self }
    }
}

/// What a value is. Arithmetic, comparisons, casts and `Select` work lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// A block's parameter.
    Param,
    /// These bits, zero-extended, in every lane. Like the two below, it stands in no block.
    Const(u64),
    /// The address of a private variable. Its content starts as some value.
    SlotAddr(Slot),
    GlobalAddr(GlobalId),

    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(CompareOp),
    Cast(CastOp),
    /// (a, b, c): `a * b + c`, rounded once.
    Fma,
    /// (a, b, c): `a * b + c`, fused if the device is fast at that.
    Mad,
    /// (`Bool`, if true, if false)
    Select,
    /// (pointer, `I64` index): `pointer + index * scale`.
    PtrAdd(u64),
    /// (pointer): whether it points into that space.
    InSpace(Space),

    /// (address)
    Load(Mem),
    /// (address, value)
    Store(Mem),
    Atomic(AtomicOp, Space),
    /// Sequentially consistent.
    Fence(Scope),
    /// Waits for the work-group, and orders all of its memory accesses.
    Barrier,
    /// A query and its dimension, 0 to 2.
    Query(Query, u8),
    /// Waits for the whole sub-group, and orders its memory accesses.
    SubGroupBarrier,
    /// (value, `I32` lane): that lane's value, or some value if it is inactive or absent.
    SubGroupShuffle,
    /// (`Bool`): an `I32` with a bit for each active lane where it is true.
    SubGroupBallot,

    /// (arguments): its type is `Void`, and `Result` reads what it returns.
    Call(FuncId),
    /// (call): one of its results. It stands in the call's block.
    Result(u16),

    /// (scalar): a vector with it in every lane.
    Splat,
    /// (one scalar per lane)
    Build,
    /// (vector, `I32` lane modulo the width)
    Extract,
    /// (a, b, one `I32` constant per result lane): picks from the lanes of `a` and then `b`.
    Permute,
    /// (vector, vector of `I32` lanes modulo the width)
    Lookup,
    /// (vector of `Bool`): an `I64` with one bit per lane.
    MaskBits,
    /// (address, mask): consecutive lanes. Inactive lanes touch no memory and give 0.
    MaskedLoad(Mem),
    /// (address, value, mask)
    MaskedStore(Mem),
    /// (vector of addresses, mask). Inactive lanes touch no memory and give 0.
    Gather(Mem),
    /// (vector of addresses, value, mask), in the order of the lanes.
    Scatter(Mem),
    /// (address, vector): a store of whole, aligned cache lines that bypasses the caches. Other
    /// threads are sure to see it only after a fence.
    Stream(Mem),
}

impl Op {
    /// Whether the value stands in no block and may be used anywhere.
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::SlotAddr(_) | Op::GlobalAddr(_))
    }

    /// Whether the result depends on the arguments and the work-item alone, so that the
    /// instruction may be moved, repeated or dropped.
    pub fn is_pure(self) -> bool {
        !self.has_effect()
            && !self.is_load()
            && !matches!(self, Op::Param | Op::Result(_) | Op::SubGroupShuffle | Op::SubGroupBallot)
    }

    /// Whether it reads memory and does nothing else.
    pub fn is_load(self) -> bool {
        matches!(self, Op::Load(mem) | Op::MaskedLoad(mem) | Op::Gather(mem) if !mem.volatile)
    }

    /// Whether the instruction must run even if its result is unused.
    pub fn has_effect(self) -> bool {
        match self {
            Op::Load(mem) | Op::MaskedLoad(mem) | Op::Gather(mem) => mem.volatile,
            Op::Store(_) | Op::MaskedStore(_) | Op::Scatter(_) | Op::Stream(_) => true,
            Op::Atomic(..) => true,
            Op::Fence(_) | Op::Barrier | Op::SubGroupBarrier | Op::Call(_) => true,
            _ => false,
        }
    }

    /// Whether it may see what another work-item wrote, with no barrier between them.
    pub fn watches(self) -> bool {
        match self {
            Op::Atomic(..) => true,
            Op::Load(mem) => mem.volatile && mem.space != Space::Private,
            _ => false,
        }
    }

    /// Whether only a program that knows of sub-groups would have it.
    pub fn reveals_sub_groups(self) -> bool {
        self.is_sub_group() || matches!(self, Op::Query(Query::MaxSubGroupSize, _))
    }

    /// Whether it involves the other work-items of the sub-group.
    pub fn is_sub_group(self) -> bool {
        matches!(self, Op::SubGroupBarrier | Op::SubGroupShuffle | Op::SubGroupBallot)
    }
}

impl BinaryOp {
    /// Whether the arguments may be swapped (NaN payloads aside).
    pub fn commutes(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Add | Mul | SMulHi | UMulHi | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul
        )
    }

    /// Whether it works on floating-point values.
    pub fn is_float(self) -> bool {
        use BinaryOp::*;
        matches!(self, FAdd | FSub | FMul | FDiv | CopySign)
    }
}

impl CompareOp {
    /// Whether it works on floating-point values.
    pub fn is_float(self) -> bool {
        matches!(self, CompareOp::FEq | CompareOp::FNe | CompareOp::FLt | CompareOp::FLe)
    }
}

impl UnaryOp {
    /// Whether it works on floating-point values.
    pub fn is_float(self) -> bool {
        !matches!(self, UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount)
    }
}
