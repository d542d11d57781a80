//! Types and expressions as OpenCL C. Each expression has exactly its type, and needs no brackets.

use super::join;
use crate::model::*;
use crate::number::{LONG, Scalar, Type, UINT};
use crate::operation::{Function, Operator};
use std::fmt::{self, Display, Formatter};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let rank = self.bits().ilog2() as usize - 3;
        let (sign, name) = match self.scalar {
            Scalar::Int { signed, .. } => {
                (if signed { "" } else { "u" }, ["char", "short", "int", "long"][rank])
            }
            Scalar::Float { .. } => ("", ["half", "float", "double"][rank - 1]),
        };
        write!(f, "{sign}{name}")?;
        if self.lanes > 1 { self.lanes.fmt(f) } else { Ok(()) }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Some(index) = self.index.as_deref() else { return f.write_str(&self.text) };
        let Kind::Walk(strides) = &index.kind else { return write!(f, "{}[{index}]", self.text) };
        let mut moves: Vec<_> = strides.iter().zip(&index.operands).collect();
        let last = moves.pop_if(|(stride, _)| !stride.is_backward && stride.unit == Unit::Element);
        let moved =
            |pointer: String, (stride, term): (&Stride, _)| self.moved(&pointer, *stride, term);
        f.write_str(&moves.into_iter().fold(self.text.clone(), moved))?;
        match last {
            Some((_, term)) => write!(f, "[{term}]"),
            None => f.write_str("[0]"),
        }
    }
}

impl Place {
    /// The address space of a pointer into it, which for a variable is the generic one.
    fn space(&self) -> &'static str {
        match self.region {
            Region::Private(..) => "",
            Region::Table => "constant ",
            Region::Shared => "local ",
            Region::Input(_) | Region::Output(_) | Region::Keys(_) | Region::Far => "global ",
        }
    }

    fn moved(&self, pointer: &str, Stride { is_backward, unit }: Stride, term: &Expr) -> String {
        let (space, element) = (self.space(), self.ty.times(1));
        let sign = if is_backward { '-' } else { '+' };
        let through = match unit {
            Unit::Element => return format!("({pointer} {sign} {term})"),
            Unit::Byte => format!("({space}char *)"),
            Unit::Integer => format!("(ulong)({space}void *)"),
        };
        format!(
            "(({space}{element} *)({through}{pointer} {sign} (ulong){term} * {}))",
            element.size()
        )
    }

    pub(super) fn is_moved_by_components(&self) -> bool {
        self.index.is_some() && self.ty.lanes > 1
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let ty = self.ty;
        match (&self.kind, &self.operands[..]) {
            (Kind::Constant(bits), _) => constant(f, ty, *bits),
            (Kind::Query(query), _) => query.fmt(f),
            (Kind::Load(place), _) if place.is_moved_by_components() => {
                write!(f, "vload{}(0, &{place})", ty.lanes)
            }
            (Kind::Load(place), _) => place.fmt(f),
            (Kind::Unary(Function::Not), [a]) => write!(f, "({ty})(~{a})"),
            (Kind::Unary(Function::Negate), [a]) => write!(f, "({ty})(-{a})"),
            (Kind::Unary(Function::Abs), [a]) => write!(f, "as_{ty}(abs({a}))"),
            (Kind::Unary(function), [a]) => write!(f, "{}({a})", word(function)),
            (Kind::Binary(op), [a, b]) => binary(f, *op, a, b),
            (Kind::Fma, [a, b, c]) => write!(f, "fma({a}, {b}, {c})"),
            (Kind::Saturate, [a]) => write!(f, "convert_{ty}_sat({a})"),
            (Kind::Convert, [a]) if a.ty.is_float() && !ty.is_float() => {
                write!(f, "convert_{ty}_sat({a})")
            }
            (Kind::Convert, [a]) if ty.lanes > 1 => write!(f, "convert_{ty}({a})"),
            (Kind::Convert, [a]) => write!(f, "({ty}){a}"),
            (Kind::Reinterpret, [a]) => write!(f, "as_{ty}({a})"),
            (Kind::Observe, [a]) => write!(f, "observe_{}({a})", a.ty),
            (Kind::Choose, [condition, a, b]) => write!(f, "({ty})({condition} ? {a} : {b})"),
            (Kind::LogicalAnd, [a, b]) => write!(f, "({a} && {b})"),
            (Kind::LogicalOr, [a, b]) => write!(f, "({a} || {b})"),
            (Kind::Swizzle(lanes), [a]) => write!(f, "({a}).s{}", join(lanes, "")),
            (Kind::Shuffle, [a, b]) => write!(f, "shuffle({a}, {b})"),
            (Kind::Select(op), [a, b, c, d]) => {
                write!(f, "({a} {} {b} ? {c} : {d})", spelling(*op))
            }
            (Kind::Any(op), [a, b]) => write!(f, "any({a} {} {b})", spelling(*op)),
            (Kind::All(op), [a, b]) => write!(f, "all({a} {} {b})", spelling(*op)),
            (Kind::Walk(strides), terms) => {
                let step = |sum: Expr, (stride, term): (&Stride, &Expr)| {
                    let op = if stride.is_backward { Operator::Sub } else { Operator::Add };
                    sum.with(op, term.clone())
                };
                strides.iter().zip(terms).fold(Expr::constant(LONG, 0), step).fmt(f)
            }
            (Kind::Relate(relation, array), [a, b]) => {
                let [a, b] = [a, b].map(|index| format!("({array} + {index})"));
                match relation {
                    Relation::Difference => write!(f, "(long)({a} - {b})"),
                    Relation::Bytes => write!(f, "(long)((ulong){a} - (ulong){b})"),
                    Relation::Compare(op) => write!(f, "({a} {} {b})", spelling(*op)),
                }
            }
            (_, parts) => write!(f, "({ty})({})", join(parts, ", ")),
        }
    }
}

fn constant(f: &mut Formatter, ty: Type, bits: u64) -> fmt::Result {
    match ty.is_float().then(|| ty.real(bits)) {
        Some(real) if real.is_nan() => write!(f, "({ty})(NAN)"),
        Some(f64::INFINITY) => write!(f, "({ty})(INFINITY)"),
        Some(f64::NEG_INFINITY) => write!(f, "({ty})(-INFINITY)"),
        Some(real) => write!(f, "({ty})({real:e}{})", if ty.bits() == 64 { "" } else { "f" }),
        None if ty == UINT => write!(f, "{bits}u"),
        None if ty.bits() == 64 && bits >> 31 != 0 => write!(f, "({ty})({bits}ul)"),
        None => write!(f, "({ty})({})", ty.value(bits)),
    }
}

fn binary(f: &mut Formatter, op: Operator, a: &Expr, b: &Expr) -> fmt::Result {
    use Operator::*;
    let (ty, name) = (a.ty, spelling(op));
    let is_promoted = ty.lanes == 1 && ty.bits() < 32 && !ty.is_float();
    // Signed arithmetic must not overflow, so it is done without a sign.
    let unsigned = if is_promoted { UINT } else { ty.unsigned() };
    let count = if is_promoted { format!("({b} & {})", ty.bits() - 1) } else { b.to_string() };
    let right = if matches!(op, Shl | Shr) { count } else { b.to_string() };
    match op {
        Min | Max if ty.is_float() => write!(f, "(f{name}({a}, {b}) + ({ty})(0))"),
        Rem if ty.is_float() => write!(f, "fmod({a}, {b})"),
        AbsDiff => write!(f, "as_{ty}({name}({a}, {b}))"),
        Min | Max | Rotate | MulHi | AddSat | SubSat | Hadd | Rhadd => {
            write!(f, "{name}({a}, {b})")
        }
        Add | Sub | Mul | Shl if ty.is_signed() && ty.lanes > 1 => {
            write!(f, "as_{ty}(as_{unsigned}({a}) {name} as_{unsigned}({b}))")
        }
        Add | Sub | Mul | Shl if is_promoted || ty.is_signed() => {
            write!(f, "({ty})(({unsigned}){a} {name} {right})")
        }
        _ if ty.bits() < 32 && !op.is_comparison() => write!(f, "({ty})({a} {name} {right})"),
        _ => write!(f, "({a} {name} {right})"),
    }
}

fn spelling(op: Operator) -> &'static str {
    const SPELLINGS: [&str; 23] = [
        "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "min", "max", "rotate", "mul_hi",
        "add_sat", "sub_sat", "hadd", "rhadd", "abs_diff", "<", "<=", "==", "!=",
    ];
    SPELLINGS[op as usize]
}

/// How the names of functions spell an operation.
pub(super) fn word(operation: impl fmt::Debug) -> String {
    format!("{operation:?}").to_lowercase()
}

/// An operator on two `uint` expressions.
pub(super) fn combined(op: Operator, a: &str, b: &str) -> String {
    match op {
        Operator::Max => format!("max({a}, {b})"),
        _ => format!("{a} {} {b}", spelling(op)),
    }
}

impl Display for Query {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Query::GlobalId(axis) => write!(f, "get_global_id({axis})"),
            Query::LocalId(axis) => write!(f, "get_local_id({axis})"),
            Query::GroupId(axis) => write!(f, "get_group_id({axis})"),
            Query::LocalSize(axis) => write!(f, "get_local_size({axis})"),
            Query::GlobalSize(axis) => write!(f, "get_global_size({axis})"),
            Query::GlobalLinearId => f.write_str("get_global_linear_id()"),
            Query::LocalLinearId => f.write_str("get_local_linear_id()"),
            Query::GroupItems => f.write_str("GROUP_ITEMS"),
            Query::Items => f.write_str("ITEMS"),
            Query::Scalar(index) => write!(f, "n{index}"),
            Query::GlobalOffset(axis) => write!(f, "get_global_offset({axis})"),
            Query::GroupLinearId => f.write_str("GROUP_ID"),
            Query::Aliased => f.write_str("(out0 == out1)"),
            Query::Base(index, channel) => {
                let prefix = ["base", "bases.of", "stored_bases->of"][*channel as usize];
                write!(f, "{prefix}{}", BASE_BITS[*index])
            }
            Query::FarStart(channel) => {
                f.write_str(["far_start", "view.start", "views->start"][*channel as usize])
            }
        }
    }
}
