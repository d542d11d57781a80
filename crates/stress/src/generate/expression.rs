//! Random expressions. Many are affine in the ids, since a vectoriser treats those specially.

use super::{FLOATS, Generator, INTEGERS, VECTORS, Variable, interesting_bits};
use crate::model::*;
use crate::number::*;
use crate::operation::Function::{self, *};
use crate::operation::Operator::{self, *};

const COMPARISONS: [Operator; 5] = [Less, Less, LessEqual, Equal, NotEqual];

/// What an expression may be.
#[derive(Clone, Copy)]
pub struct Need {
    /// Whether it must have one value in all the work-items of a group.
    pub is_uniform: bool,
    pub depth: usize,
}

impl Need {
    pub fn deeper(self) -> Need {
        Need { depth: self.depth.saturating_sub(1), ..self }
    }
}

impl Generator {
    pub(super) fn expression(&mut self, ty: Type, mut need: Need) -> Expr {
        need.is_uniform |= self.chance(8);
        if ty.lanes > 1 {
            return self.vector(ty, need);
        }
        if need.depth == 0 {
            return self.leaf(need.is_uniform).to(ty);
        }
        let need = need.deeper();
        match self.rng.u8(..20) {
            0..=2 => self.leaf(need.is_uniform).to(ty),
            3..=5 => self.affine(need.is_uniform).to(ty),
            6..=8 => self.load(1, need).to(ty),
            9 if self.chance(30) => self.pointer_relation(need).to(ty),
            9 => self.any_integer(need).to(ty),
            10 => self.condition(need).to(ty),
            11 => Expr::new(
                ty,
                Kind::Choose,
                [self.condition(need), self.expression(ty, need), self.expression(ty, need)],
            ),
            12 if self.chance(50) => self.any_float(need).to(ty),
            12 => Expr::new(UINT, Kind::Observe, [self.any_float(need)]).to(ty),
            13 if self.chance(50) => self.of_vector(need).to(ty),
            13 | 14 => self.unary(ty, need),
            _ => self.arithmetic(ty, need),
        }
    }

    pub(super) fn any_integer(&mut self, need: Need) -> Expr {
        let ty = self.pick(&INTEGERS);
        self.expression(ty, need)
    }

    fn any_float(&mut self, need: Need) -> Expr {
        let ty = self.pick(&FLOATS);
        self.expression(ty, need)
    }

    /// A scalar that is drawn from vectors.
    fn of_vector(&mut self, need: Need) -> Expr {
        let (ty, op) = (self.pick(&VECTORS), self.pick(&COMPARISONS));
        let vector = self.vector(ty, need);
        if self.chance(70) {
            return Expr::new(
                ty.times(1),
                Kind::Swizzle(vec![self.rng.usize(..ty.lanes)]),
                [vector],
            );
        }
        let kind = self.pick(&[Kind::Any(op), Kind::All(op)]);
        Expr::new(INT, kind, [vector, self.vector(ty, need)])
    }

    /// A function of one value, or a conversion that `Expr::to` does not make.
    fn unary(&mut self, ty: Type, need: Need) -> Expr {
        let other = self.pick(&INTEGERS);
        let lanes = ty.size() / other.size();
        if self.chance(20) && ty.lanes != 3 && lanes.is_power_of_two() && lanes <= MOST_LANES {
            return Expr::new(ty, Kind::Reinterpret, [self.expression(other.times(lanes), need)]);
        } else if self.chance(20) && !ty.is_float() {
            return Expr::new(ty, Kind::Saturate, [self.expression(other.times(ty.lanes), need)]);
        }
        let function: Function = match ty.is_float() {
            true => self.pick(&[Negate, Negate, Fabs, Sqrt, Floor, Ceil, Trunc, Rint, Round]),
            false => self.pick(&[Not, Not, Clz, Ctz, Popcount, Abs]),
        };
        Expr::new(ty, Kind::Unary(function), [self.expression(ty, need)])
    }

    fn arithmetic(&mut self, ty: Type, need: Need) -> Expr {
        if ty.is_float() && ty.bits() > 16 && self.chance(10) {
            return Expr::new(ty, Kind::Fma, [(); 3].map(|()| self.expression(ty, need)));
        }
        let op = match ty.is_float() {
            true if ty.lanes == 1 && self.chance(4) => Rem,
            true => self.pick(&[Add, Add, Sub, Sub, Mul, Mul, Div, Min, Max]),
            false if self.chance(12) => {
                self.pick(&[Rotate, MulHi, AddSat, SubSat, Hadd, Rhadd, AbsDiff])
            }
            false => self.pick(&[
                Add, Add, Add, Sub, Sub, Mul, Mul, Div, Rem, And, Or, Xor, Xor, Shl, Shr, Shr, Min,
                Max,
            ]),
        };
        let left = self.expression(ty, need);
        let right = if self.chance(40) { self.constant(ty) } else { self.expression(ty, need) };
        let is_safe =
            matches!(right.kind, Kind::Constant(bits) if ![0, -1].contains(&ty.value(bits)));
        if !matches!(op, Div | Rem) || ty.is_float() || is_safe {
            return left.with(op, right);
        }
        if ty.lanes > 1 || self.chance(60) {
            return left.with(op, right.with_constant(And, 63).with_constant(Add, 1));
        }
        // The lanes that do not divide may hold a zero.
        let is_positive = Expr::constant(ty, 0).with(Less, right.clone());
        Expr::new(ty, Kind::Choose, [is_positive, left.with(op, right), self.constant(ty)])
    }

    fn vector(&mut self, ty: Type, need: Need) -> Expr {
        let own = self.variable(|variable| variable.place.ty == ty && !need.is_uniform);
        let (style, next) = (self.rng.u8(..if need.depth > 0 { 14 } else { 6 }), need.deeper());
        match (style, own) {
            (0..=2, Some(variable)) => Expr::load(variable.place),
            (0 | 3 | 4, _) => self.load(ty.lanes, next).to(ty),
            (6..=9, _) => self.arithmetic(ty, next),
            (10, _) => self.unary(ty, next),
            (11, _) => {
                let lanes = (0..ty.lanes).map(|_| self.rng.usize(..ty.lanes)).collect();
                Expr::new(ty, Kind::Swizzle(lanes), [self.vector(ty, next)])
            }
            (12, _) => {
                let kind = Kind::Select(self.pick(&COMPARISONS));
                Expr::new(ty, kind, [(); 4].map(|()| self.vector(ty, next.deeper())))
            }
            (13, _) if ty.lanes != 3 && self.chance(40) => {
                Expr::new(ty, Kind::Shuffle, [ty, ty.unsigned()].map(|ty| self.vector(ty, next)))
            }
            (13, _) => {
                let other = self.pick(&VECTORS).times(ty.lanes);
                self.vector(other, next).to(ty)
            }
            _ => {
                let parts: Vec<Expr> = (0..ty.lanes)
                    .map(|_| self.expression(ty.times(1), need.deeper().deeper()))
                    .collect();
                Expr::new(ty, Kind::Build, parts)
            }
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Expr {
        Expr::constant(ty, interesting_bits(&mut self.rng, ty).into())
    }

    pub(super) fn variable(&mut self, fits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let fitting: Vec<&Variable> =
            self.variables.iter().filter(|variable| fits(variable)).collect();
        self.rng.choice(fitting).cloned()
    }

    fn leaf(&mut self, is_uniform: bool) -> Expr {
        let variable = self
            .variable(|v| v.length == 1 && v.place.ty.lanes == 1 && (v.is_uniform || !is_uniform));
        match (self.rng.u8(..10), variable) {
            (0..=5, Some(variable)) => Expr::load(variable.place),
            (6, _) => self.constant(INT),
            _ => self.query(is_uniform),
        }
    }

    pub(super) fn query(&mut self, is_uniform: bool) -> Expr {
        use Query::*;
        let (axis, scalar) = (self.pick(&[0, 0, 0, 1, 1, 2]), self.rng.usize(..2));
        match is_uniform || self.chance(20) {
            true => self.pick_query(&[
                Scalar(scalar),
                Scalar(scalar),
                GroupId(axis),
                LocalSize(axis),
                GlobalSize(axis),
            ]),
            false => self.pick_query(&[
                GlobalId(axis),
                GlobalId(axis),
                LocalId(axis),
                LocalId(axis),
                GlobalLinearId,
                LocalLinearId,
            ]),
        }
    }

    /// One of these that the kernel may ask.
    pub(super) fn pick_query(&mut self, queries: &[Query]) -> Expr {
        use Query::*;
        let reveals_groups = |query: &&Query| {
            matches!(query, LocalId(_) | LocalLinearId | GroupId(_) | LocalSize(_))
        };
        let allowed = queries.iter().filter(|query| self.sees_groups || !reveals_groups(query));
        let allowed: Vec<Query> = allowed.copied().collect();
        Expr::query(self.pick(&allowed))
    }

    /// An id times a constant plus something, in a type in which it may wrap.
    pub(super) fn affine(&mut self, is_uniform: bool) -> Expr {
        let (ty, scale) = (self.pick(&INTEGERS), self.pick(&[1, 1, 1, 1, 2, 3, 4, usize::MAX]));
        let scaled = self.query(is_uniform).to(ty).with_constant(Mul, scale);
        let (op, uniform_addend) = (self.pick(&[Add, Add, Sub]), is_uniform || self.chance(70));
        let addend = if self.chance(50) { self.constant(ty) } else { self.leaf(uniform_addend) };
        scaled.with(op, addend)
    }

    pub(super) fn condition(&mut self, need: Need) -> Expr {
        let (op, next) = (self.pick(&COMPARISONS), need.deeper());
        let (ty, small) = (self.pick(&INTEGERS), self.pick(&[0, 0, 1, 2, 3, 5, 8, 13, 16, 40]));
        let (left, right) = match self.rng.u8(..10) {
            0 | 1 if need.depth > 0 => {
                let kind = self.pick(&[Kind::LogicalAnd, Kind::LogicalOr]);
                return Expr::new(INT, kind, [self.condition(next), self.condition(next)]);
            }
            2 | 3 => (self.query(need.is_uniform).to(ty), Expr::constant(ty, small)),
            4 => (self.affine(need.is_uniform), self.leaf(true)),
            5 | 6 => (self.below(4, next), Expr::constant(UINT, small % 4)),
            7 if need.depth > 0 => {
                let left = self.any_float(next);
                let right = self.expression(left.ty, next);
                (left, right)
            }
            _ => (self.expression(ty, next), self.expression(ty, next)),
        };
        if self.chance(25) { right.with(op, left) } else { left.with(op, right) }
    }

    /// A value from zero to less than `bound`.
    pub(super) fn below(&mut self, bound: usize, need: Need) -> Expr {
        let ty = self.pick(&[UINT, UINT, INT, ULONG]);
        let value =
            if self.chance(40) { self.affine(need.is_uniform) } else { self.any_integer(need) }
                .to(ty);
        match self.rng.u8(..4) {
            0 => Expr::constant(ty, self.rng.usize(..bound) as i128),
            1 => value.with_constant(Max, 0).with_constant(Min, bound - 1),
            _ if ty.is_signed() => value.with_constant(And, (1 << bound.ilog2()) - 1),
            _ => value.with_constant(Rem, bound),
        }
    }
}
