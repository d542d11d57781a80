//! Operations. Each lists its arguments in order.

use crate::types::named_enum;
use crate::{FuncId, GlobalId, Slot, Space, Type};
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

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

named_enum! {
    /// What the function of a work-item learns from the loop that runs it. It is a `Ptr` unless stated.
    Env {
        /// The item's coordinate along the lanes, as an `I64`.
        Along = "along",
        /// The item's place among those whose variables lie side by side, as an `I64`.
        Lane = "lane",
        /// Where the private variables of the item's row of lanes outlive barriers.
        Frame = "frame",
        /// Where that row's [`Area::Item`] and [`Area::Row`] are.
        Saved = "saved",
        /// Where the [`Area::Group`] cells are.
        Cells = "cells",
        LocalStart = "local_start",
        PrivateStart = "private_start",
        PrivateEnd = "private_end",
    }
}

/// Where a value waits while the other work-items come up to a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Area {
    /// Each item has one, side by side from this offset on.
    Item(u32),
    /// A row of lanes shares the one at this offset.
    Row(u32),
    /// The group shares the cell with this number. A region restores what the cell held when the
    /// region began, whatever its items have saved since.
    Group(u32),
}

named_enum! {
    /// A GPU's instruction on `F32`, whose bits are that GPU's own. `Flushed` takes denormals for zero.
    Approximation {
        /// (a, b), within 2 ulp.
        Div = "div",
        Sqrt = "sqrt",
        Rsqrt = "rsqrt",
        Exp2 = "exp2",
        /// (a, b)
        FlushedDiv = "flushed_div",
        FlushedRecip = "flushed_recip",
        FlushedSqrt = "flushed_sqrt",
        FlushedRsqrt = "flushed_rsqrt",
        FlushedExp2 = "flushed_exp2",
        FlushedLog2 = "flushed_log2",
        FlushedSin = "flushed_sin",
        FlushedCos = "flushed_cos",
        /// (a, b, c), which are halves: `a * b + c`, rounded to a half once.
        HalfFma = "half_fma",
        /// (a, b), also of `F64`. A product and a sum of these kinds may be fused.
        FusableMul = "fusable_mul",
        FusableAdd = "fusable_add",
        FusableSub = "fusable_sub",
    }
}

named_enum! {
    /// An operation as machines have it, for operands that the code before it has made safe.
    BareOp {
        /// (a, b): the divisor is not 0, nor -1 under the least dividend.
        SDiv = "sdiv",
        UDiv = "udiv",
        SRem = "srem",
        URem = "urem",
        /// (a, count): the count is below the width.
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        /// (float): what it gives for a number out of range must not be used.
        FToS = "ftos",
        FToU = "ftou",
    }
}

/// Whether a mask is known to have an active lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Occupancy {
    Unknown,
    Occupied,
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
    /// An access to a variable that the compiler has added.
    pub const SCRATCH: Mem = Mem { space: Space::Private, align: 1, volatile: false };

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

/// What a value is. Program binaries number the variants, so those up to `Result` keep their order.
///
/// Arithmetic, comparisons, casts and `Select` work lane by lane.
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

    /// (one or two `F32`)
    Approximate(Approximation),
    /// (`I32` ballot): waits for those lanes of the sub-group.
    SubGroupMeet,

    Env(Env),
    /// (value): keeps it for the regions after the next barrier.
    Save(Area),
    Restore(Area),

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
    /// (mask): an `I64` with one bit per lane.
    MaskBits,
    /// (mask): whether some lane is active.
    Any,
    /// (mask): whether every lane is.
    All,
    /// (address, mask): consecutive lanes. Inactive lanes cannot fault, and give some value.
    MaskedLoad(Mem, Occupancy),
    /// (address, value, mask)
    MaskedStore(Mem, Occupancy),
    /// (vector of addresses, mask). Inactive lanes cannot fault, and give some value.
    Gather(Mem, Occupancy),
    /// (vector of addresses, value, mask), in the order of the lanes.
    Scatter(Mem, Occupancy),
    /// (address, vector): a store that may bypass the caches, if it fills aligned cache lines. Other
    /// threads are sure to see it only after a fence.
    Stream(Mem),

    Bare(BareOp),
    /// (a, b): a comparison as a vector of integers, with all bits set where it holds. On a machine
    /// without mask registers, such a vector is what a mask becomes.
    MaskOf(CompareOp),
    /// (mask of integers, if true, if false)
    Blend,
}

/// What a pass may do with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Its result depends on the arguments and the work-item alone. It may be moved, repeated or dropped.
    Pure,
    /// Its result depends on when it runs, or it may trap elsewhere. It may only be dropped.
    Pinned,
    /// It must run even if its result is unused.
    Acts,
}

/// How far a function has come. Each stage has its own set of operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The function of one work-item, as front ends make it.
    WorkItem,
    /// The same, on its way into a loop over the items.
    Region,
    /// A function that runs whole groups, with items in the lanes of its vectors.
    Vector,
    /// The same, in the operations that one target has.
    Machine,
}

impl Op {
    /// Whether the value stands in no block and may be used anywhere.
    pub fn is_unplaced(self) -> bool {
        matches!(self, Op::Const(_) | Op::SlotAddr(_) | Op::GlobalAddr(_))
    }

    pub fn effect(self) -> Effect {
        use Op::*;
        match self {
            Load(mem) | MaskedLoad(mem, _) | Gather(mem, _) if mem.volatile => Effect::Acts,
            Store(_) | MaskedStore(..) | Scatter(..) | Stream(_) | Save(_) => Effect::Acts,
            Atomic(..) | Fence(_) | Barrier | SubGroupBarrier | SubGroupMeet => Effect::Acts,
            Call(_) => Effect::Acts,

            Load(_) | MaskedLoad(..) | Gather(..) => Effect::Pinned,
            Restore(Area::Item(_) | Area::Row(_)) => Effect::Pinned,
            Param | Result(_) | SubGroupShuffle | SubGroupBallot => Effect::Pinned,
            // The branch above it may be what makes the divisor safe.
            Bare(BareOp::SDiv | BareOp::UDiv | BareOp::SRem | BareOp::URem) => Effect::Pinned,

            Const(_) | SlotAddr(_) | GlobalAddr(_) | Query(..) | Env(_) => Effect::Pure,
            Restore(Area::Group(_)) => Effect::Pure,
            Unary(_) | Binary(_) | Compare(_) | Cast(_) | Fma | Mad | Select => Effect::Pure,
            PtrAdd(_) | InSpace(_) | Approximate(_) | Bare(_) | MaskOf(_) | Blend => Effect::Pure,
            Splat | Build | Extract | Permute | Lookup | MaskBits | Any | All => Effect::Pure,
        }
    }

    /// The stages that have this operation. On a GPU a work-item's function is the machine's, so
    /// what [`Stage::Machine`] really has is for the target to say.
    pub fn stages(self) -> RangeInclusive<Stage> {
        use Op::*;
        match self {
            Param | Const(_) | SlotAddr(_) | GlobalAddr(_) | Call(_) | Result(_) | Unary(_)
            | Binary(_) | Compare(_) | Cast(_) | Fma | Select | PtrAdd(_) | Load(_) | Store(_)
            | Atomic(..) | Fence(_) => Stage::WorkItem..=Stage::Machine,
            Mad | InSpace(_) | Barrier | Query(..) | SubGroupBarrier | SubGroupShuffle
            | SubGroupBallot => Stage::WorkItem..=Stage::Region,
            Approximate(_) | SubGroupMeet => Stage::WorkItem..=Stage::WorkItem,
            Env(_) | Save(_) | Restore(_) => Stage::Region..=Stage::Region,
            Splat | Build | Extract | Permute | Lookup | MaskBits | Any | All | MaskedLoad(..)
            | MaskedStore(..) | Gather(..) | Scatter(..) | Stream(_) => {
                Stage::Vector..=Stage::Machine
            }
            Bare(_) | MaskOf(_) | Blend => Stage::Machine..=Stage::Machine,
        }
    }

    pub fn is_pure(self) -> bool {
        self.effect() == Effect::Pure
    }

    pub fn has_effect(self) -> bool {
        self.effect() == Effect::Acts
    }

    /// Whether it reads the memory at its first argument, and does nothing else.
    pub fn is_load(self) -> bool {
        matches!(self, Op::Load(mem) | Op::MaskedLoad(mem, _) | Op::Gather(mem, _) if !mem.volatile)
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
        matches!(
            self,
            Op::SubGroupBarrier | Op::SubGroupShuffle | Op::SubGroupBallot | Op::SubGroupMeet
        )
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

impl AtomicOp {
    /// The operation that it applies, if the order of several does not matter, and its identity.
    pub fn combiner(self, ty: Type) -> Option<(BinaryOp, u64)> {
        Some(match self {
            AtomicOp::Add => (BinaryOp::Add, 0),
            AtomicOp::And => (BinaryOp::And, u64::MAX),
            AtomicOp::Or => (BinaryOp::Or, 0),
            AtomicOp::Xor => (BinaryOp::Xor, 0),
            AtomicOp::SMin => (BinaryOp::SMin, ty.mask() >> 1),
            AtomicOp::SMax => (BinaryOp::SMax, !(ty.mask() >> 1)),
            AtomicOp::UMin => (BinaryOp::UMin, u64::MAX),
            AtomicOp::UMax => (BinaryOp::UMax, 0),
            AtomicOp::Load | AtomicOp::Exchange | AtomicOp::CompareExchange | AtomicOp::FAdd => {
                return None;
            }
        })
    }
}

impl Env {
    pub fn ty(self) -> Type {
        if matches!(self, Env::Along | Env::Lane) { Type::I64 } else { Type::PTR }
    }
}

impl Approximation {
    pub fn arity(self) -> usize {
        match self {
            Approximation::HalfFma => 3,
            Approximation::Div | Approximation::FlushedDiv => 2,
            _ => 1 + usize::from(self.is_fusable()),
        }
    }

    pub fn is_fusable(self) -> bool {
        matches!(self, Self::FusableMul | Self::FusableAdd | Self::FusableSub)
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
