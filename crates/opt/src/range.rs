//! Value-range analysis: bounds on integers, from those of their operands and from the facts.

use cruller_ir::*;

/// The least and the greatest value, read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub fn exactly(value: i64) -> Range {
        Range { low: value, high: value }
    }

    pub fn full(ty: Type) -> Range {
        let high = (ty.mask() >> 1) as i64;
        Range { low: !high, high }
    }

    pub fn union(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn fits(self, ty: Type) -> bool {
        self.union(Range::full(ty)) == Range::full(ty)
    }

    /// The hull of `values`, or the whole type if one of them wraps.
    fn spanning(ty: Type, values: &[i128]) -> Range {
        let point =
            |value: &i128| i64::try_from(*value).map_or(Range::full(Type::I64), Range::exactly);
        let hull = values.iter().map(point).reduce(Range::union);
        hull.filter(|hull| hull.fits(ty)).unwrap_or(Range::full(ty))
    }

    /// The range of an operation, given those of its arguments.
    pub fn of(
        func: &Function,
        op: Op,
        ty: Type,
        args: &[Value],
        facts: &Facts,
        range: impl Fn(Value) -> Range,
    ) -> Range {
        match op {
            _ if !ty.is_int() => Range::full(ty),
            Op::Binary(op) => Range::of_binary(op, ty, range(args[0]), range(args[1])),
            Op::Cast(op) => Range::of_cast(op, func.ty(args[0]), ty, range(args[0])),
            Op::Unary(_) => Range { low: 0, high: ty.bits().into() },
            Op::Select => range(args[1]).union(range(args[2])),
            Op::Splat | Op::Extract => range(args[0]),
            Op::Query(query, dimension) => Range::of_query(query, dimension.into(), facts),
            _ => Range::full(ty),
        }
    }

    fn of_binary(op: BinaryOp, ty: Type, a: Range, b: Range) -> Range {
        use BinaryOp::*;
        let corners = |f: &dyn Fn(i128, i128) -> i128| {
            let pairs = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
            Range::spanning(ty, &pairs.map(|(x, y)| f(x.into(), y.into())))
        };
        let up_to = |high| Range { low: 0, high };
        let natural = a.is_natural() && b.is_natural();
        let count = b.is_natural() && b.high < ty.bits().into();
        match op {
            Add => corners(&|x, y| x + y),
            Sub => corners(&|x, y| x - y),
            Mul => corners(&|x, y| x * y),
            Shl if count => corners(&|x, y| x << y),
            AShr if count => corners(&|x, y| x >> y),
            LShr if count && a.is_natural() => corners(&|x, y| x >> y),
            LShr if count && b.low > 0 => up_to((ty.mask() >> b.low) as i64),
            SDiv if b.low > 0 => corners(&|x, y| x / y),
            UDiv if natural && b.low > 0 => corners(&|x, y| x / y),
            UDiv | LShr if a.is_natural() => up_to(a.high),
            URem if natural => up_to(a.high.min((b.high - 1).max(0))),
            URem if b.is_natural() => up_to((b.high - 1).max(0)),
            SRem if b.low > 0 => Range { low: 1 - b.high, high: b.high - 1 },
            And | UMin if natural => up_to(a.high.min(b.high)),
            And | UMin if b.is_natural() => up_to(b.high),
            And | UMin | URem | SRem if a.is_natural() => up_to(a.high),
            Or | Xor if natural => {
                up_to(u64::MAX.checked_shr((a.high | b.high).leading_zeros()).unwrap_or(0) as i64)
            }
            SMin => corners(&i128::min),
            SMax => corners(&i128::max),
            UMax if natural => corners(&i128::max),
            _ => Range::full(ty),
        }
    }

    fn of_cast(op: CastOp, from: Type, to: Type, a: Range) -> Range {
        match op {
            CastOp::SExt | CastOp::Index => a,
            CastOp::ZExt if a.is_natural() => a,
            CastOp::ZExt => Range { low: 0, high: from.mask() as i64 },
            CastOp::Trunc if a.fits(to) => a,
            _ => Range::full(to),
        }
    }

    fn of_query(query: Query, dimension: usize, facts: &Facts) -> Range {
        let between = |low: u64, high: u64| Range::spanning(Type::I64, &[low.into(), high.into()]);
        let exactly = |value: u64| between(value, value);
        let unused = facts.work_dim.is_some_and(|dims| dimension >= dims.into());
        let limit = if facts.small_ids { 1 << 30 } else { u64::MAX };
        let global =
            if unused { Some(1) } else { facts.global_size.map(|size| size[dimension].max(1)) };
        let local =
            if unused { Some(1) } else { facts.local_size.map(|size| size[dimension].max(1)) };
        let groups = global.unwrap_or(limit).div_ceil(local.unwrap_or(1));
        let zero_offset = unused || facts.zero_offset;
        match query {
            Query::GlobalId => between(0, global.filter(|_| zero_offset).unwrap_or(limit) - 1),
            Query::LocalId => between(0, local.unwrap_or(LARGEST_GROUP) - 1),
            Query::GroupId => between(0, groups - 1),
            Query::GlobalSize => global.map_or(between(1, limit), exactly),
            Query::LocalSize | Query::EnqueuedLocalSize => {
                local.map_or(between(1, LARGEST_GROUP), exactly)
            }
            Query::NumGroups if global.is_some() && local.is_some() => exactly(groups),
            Query::NumGroups => between(1, groups),
            Query::GlobalOffset => between(0, if zero_offset { 0 } else { limit }),
            Query::WorkDim => facts.work_dim.map_or(between(1, 3), |dims| exactly(dims.into())),
            Query::MaxSubGroupSize => between(1, 32),
            Query::PrintfBuffer => Range::full(Type::I64),
        }
    }

    /// The outcome of an integer comparison, if the ranges decide it.
    pub fn compare(op: CompareOp, a: Range, b: Range) -> Option<bool> {
        let natural = a.is_natural() && b.is_natural();
        let (yes, no) = match op {
            CompareOp::Eq => (false, a.high < b.low || b.high < a.low),
            CompareOp::Ne => (a.high < b.low || b.high < a.low, false),
            CompareOp::SLt => (a.high < b.low, a.low >= b.high),
            CompareOp::SLe => (a.high <= b.low, a.low > b.high),
            CompareOp::ULt if natural => return Range::compare(CompareOp::SLt, a, b),
            CompareOp::ULe if natural => return Range::compare(CompareOp::SLe, a, b),
            _ => (false, false),
        };
        (yes || no).then_some(yes)
    }
}
