//! Random expressions. Many are affine in the ids, since a vectoriser treats those specially.

use super::{Generator, INTEGERS, Variable, interesting_bits};
use crate::model::*;
use crate::number::Operator::*;
use crate::number::*;

/// What an expression may be.
#[derive(Clone, Copy)]
pub struct Need {
    /// Whether it must have one value in all the work-items of a group.
    pub is_uniform: bool,
    pub depth: usize,
}

impl Need {
    fn deeper(self) -> Need {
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
            9 => self.any_integer(need).to(ty),
            10 => self.condition(need).to(ty),
            11 => Expr::new(
                ty,
                Kind::Choose,
                [self.condition(need), self.expression(ty, need), self.expression(ty, need)],
            ),
            12 if self.chance(50) => self.expression(FLOAT, need).to(ty),
            12 => Expr::new(UINT, Kind::Observe, [self.expression(FLOAT, need)]).to(ty),
            13 if self.chance(40) => {
                let vector = self.pick(&super::VECTORS);
                let lane = self.rng.usize(..vector.lanes);
                Expr::new(vector.times(1), Kind::Component(lane), [self.vector(vector, need)])
                    .to(ty)
            }
            13 if !ty.is_float() => {
                let function = self.pick(&[Function::Not, Function::Clz, Function::Popcount]);
                Expr::new(ty, Kind::Unary(function), [self.expression(ty, need)])
            }
            _ => self.arithmetic(ty, need),
        }
    }

    pub(super) fn any_integer(&mut self, need: Need) -> Expr {
        let ty = self.pick(&INTEGERS);
        self.expression(ty, need)
    }

    fn arithmetic(&mut self, ty: Type, need: Need) -> Expr {
        let op = match ty.is_float() {
            true => self.pick(&[Add, Sub, Mul]),
            false => self.pick(&[
                Add, Add, Add, Sub, Sub, Mul, Mul, Div, Rem, And, Or, Xor, Xor, Shl, Shr, Shr, Min,
                Max, Rotate, MulHi, AddSat,
            ]),
        };
        let left = self.expression(ty, need);
        let right = if self.chance(40) { self.constant(ty) } else { self.expression(ty, need) };
        if !matches!(op, Div | Rem) {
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
        match (self.rng.u8(..5), own) {
            (0 | 1, Some(variable)) => Expr::load(variable.place),
            (2, _) if need.depth > 0 => self.arithmetic(ty, need.deeper()),
            (3, _) => self.load(ty.lanes, need.deeper()).to(ty),
            _ => {
                let parts: Vec<Expr> = (0..ty.lanes)
                    .map(|_| self.expression(ty.times(1), need.deeper().deeper()))
                    .collect();
                Expr::new(ty, Kind::Build, parts)
            }
        }
    }

    fn constant(&mut self, ty: Type) -> Expr {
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

    fn query(&mut self, is_uniform: bool) -> Expr {
        use Query::*;
        let (axis, scalar) = (self.pick(&[0, 0, 0, 1, 1, 2]), self.rng.usize(..2));
        Expr::query(match is_uniform || self.chance(20) {
            true => self.pick(&[
                Scalar(scalar),
                Scalar(scalar),
                GroupId(axis),
                LocalSize(axis),
                GlobalSize(axis),
            ]),
            false => self.pick(&[
                GlobalId(axis),
                GlobalId(axis),
                LocalId(axis),
                LocalId(axis),
                GlobalLinearId,
                LocalLinearId,
            ]),
        })
    }

    /// An id times a constant plus something, in a type in which it may wrap.
    fn affine(&mut self, is_uniform: bool) -> Expr {
        let (ty, scale) = (self.pick(&INTEGERS), self.pick(&[1, 1, 1, 1, 2, 3, 4, usize::MAX]));
        let scaled = self.query(is_uniform).to(ty).with_constant(Mul, scale);
        let (op, uniform_addend) = (self.pick(&[Add, Add, Sub]), is_uniform || self.chance(70));
        let addend = if self.chance(50) { self.constant(ty) } else { self.leaf(uniform_addend) };
        scaled.with(op, addend)
    }

    pub(super) fn condition(&mut self, need: Need) -> Expr {
        let (op, next) = (self.pick(&[Less, Less, LessEqual, Equal, NotEqual]), need.deeper());
        let (ty, small) = (self.pick(&INTEGERS), self.pick(&[0, 0, 1, 2, 3, 5, 8, 13, 16, 40]));
        let (left, right) = match self.rng.u8(..10) {
            0 | 1 if need.depth > 0 => {
                let kind = self.pick(&[Kind::LogicalAnd, Kind::LogicalOr]);
                return Expr::new(INT, kind, [self.condition(next), self.condition(next)]);
            }
            2 | 3 => (self.query(need.is_uniform).to(ty), Expr::constant(ty, small)),
            4 => (self.affine(need.is_uniform), self.leaf(true)),
            5 | 6 => (self.below(4, next), Expr::constant(UINT, small % 4)),
            7 if need.depth > 0 => (self.expression(FLOAT, next), self.expression(FLOAT, next)),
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

    /// A variable, or an element if it is an array.
    pub(super) fn element(&mut self, variable: Variable, need: Need) -> Place {
        let index = (variable.length > 1).then(|| Box::new(self.below(variable.length, need)));
        Place { index, ..variable.place }
    }

    fn linear_id(&self) -> Expr {
        let query = |query| Expr::query(query).to(self.index_type);
        if !self.spells_linear_id {
            return query(Query::GlobalLinearId);
        }
        let last = self.case.launches.iter().map(|launch| launch.dimensions - 1).max().unwrap_or(0);
        (0..last).rfold(query(Query::GlobalId(last)), |rows, axis| {
            rows.with(Mul, query(Query::GlobalSize(axis))).with(Add, query(Query::GlobalId(axis)))
        })
    }

    /// Whether this many of a work-item's output elements lie side by side.
    pub(super) fn fits_output(&self, lanes: usize) -> bool {
        lanes == 1 || (self.is_interleaved && lanes <= self.case.cells)
    }

    /// A neighbour's coordinate, which is clamped to the grid or wraps round it.
    fn neighbour(&mut self, axis: usize) -> Expr {
        let [id, size] = [Query::GlobalId(axis), Query::GlobalSize(axis)]
            .map(|query| Expr::query(query).to(INT));
        let step = self.variable(|variable| variable.is_counter).filter(|_| self.chance(50));
        let step = step.map_or_else(
            || Expr::constant(INT, self.rng.i128(0..5)),
            |step| Expr::load(step.place),
        );
        let moved = id.with(Add, step).with_constant(Sub, 2);
        match self.rng.u8(..4) {
            0 => moved.with(Add, size.clone()).to(UINT).with(Rem, size).to(INT),
            _ => moved.with_constant(Max, 0).with(Min, size.with_constant(Sub, 1)),
        }
    }

    /// Some output elements that belong to the work-item, from the one that `cell` numbers.
    pub(super) fn own_output(&mut self, buffer: usize, lanes: usize, cell: Expr) -> Place {
        let (item, cell) = (self.linear_id(), cell.to(self.index_type));
        let index = match self.is_interleaved {
            true => item.with_constant(Mul, self.case.cells).with(Add, cell),
            false => cell.with(Mul, Expr::query(Query::Items)).with(Add, item),
        };
        let ty = self.case.output.times(lanes);
        Place {
            text: format!("out{buffer}"),
            region: Region::Output(buffer),
            ty,
            index: Some(Box::new(index)),
        }
    }

    pub(super) fn output(&mut self, lanes: usize, need: Need) -> Place {
        let (bound, buffer) = (self.case.cells + 1 - lanes, self.rng.usize(..2));
        let cell = if self.chance(60) {
            Expr::constant(UINT, self.rng.usize(..bound) as i128)
        } else {
            self.below(bound, need)
        };
        self.own_output(buffer, lanes, cell)
    }

    fn load(&mut self, lanes: usize, need: Need) -> Expr {
        let array = self.variable(|variable| variable.length > 1 && lanes == 1 && !need.is_uniform);
        match (self.rng.u8(..8), array) {
            (0..=2, Some(array)) => Expr::load(self.element(array, need)),
            (3, _) if !need.is_uniform && self.fits_output(lanes) => {
                Expr::load(self.output(lanes, need))
            }
            (4 | 5, _) if self.case.uses_barriers && lanes == 1 => {
                let index = if self.chance(60) {
                    self.affine(need.is_uniform)
                } else {
                    self.any_integer(need)
                };
                let index =
                    Some(Box::new(index.to(UINT).with(Rem, Expr::query(Query::GroupItems))));
                Expr::load(Place { text: "shared".into(), region: Region::Shared, ty: UINT, index })
            }
            _ => self.input(lanes, need),
        }
    }

    fn input(&mut self, lanes: usize, need: Need) -> Expr {
        let (buffer, style) = (self.rng.usize(..2), self.rng.u8(..11));
        let ty = self.case.inputs[buffer].0.times(lanes);
        let at = |index| {
            let text = format!("in{buffer}");
            Expr::load(Place {
                text,
                region: Region::Input(buffer),
                ty,
                index: Some(Box::new(index)),
            })
        };
        let (wide, bound) = (self.pick(&[UINT, INT, ULONG]), self.pick(&[5, 16, 100, 1000]));
        match style {
            0 | 1 => {
                let narrow = if lanes == 1 { self.pick(&[UCHAR, CHAR, USHORT]) } else { UCHAR };
                if need.is_uniform || self.chance(40) {
                    return at(self.affine(need.is_uniform).to(narrow));
                }
                // This wraps within the first few work-items.
                let end = 1 << (narrow.bits() - u32::from(narrow.is_signed()));
                let id = Expr::query(self.pick(&[Query::GlobalId(0), Query::LocalId(0)]));
                at(id.to(wide).with_constant(Add, end - self.rng.usize(1..12)).to(narrow))
            }
            2 if lanes == 1 => {
                // The lanes that do not load may have any address.
                let index = self.affine(need.is_uniform).to(wide);
                let is_inside =
                    index.clone().to(Type::int(wide.bits(), false)).with_constant(Less, bound);
                Expr::new(ty, Kind::Choose, [is_inside, at(index), self.constant(ty)])
            }
            3..=5 if !need.is_uniform => {
                let id = self.pick(&[
                    Query::GlobalLinearId,
                    Query::LocalLinearId,
                    Query::LocalId(0),
                    Query::LocalId(1),
                ]);
                let scale = self.pick(&[1, 1, 1, 2, 3, 4, 5, 8]);
                let sum = Expr::query(id)
                    .to(wide)
                    .with_constant(Mul, scale)
                    .with(Add, self.below(6, Need { is_uniform: true, depth: 0 }));
                at(if wide.is_signed() {
                    sum.with_constant(Sub, bound.min(INPUT_MARGIN))
                } else {
                    sum
                })
            }
            6..=8 if !need.is_uniform => {
                let row = self.neighbour(1).with(Mul, Expr::query(Query::GlobalSize(0)));
                let pixel = if self.chance(60) {
                    row.with(Add, self.neighbour(0))
                } else {
                    self.neighbour(0)
                };
                at(pixel.with_constant(Mul, lanes))
            }
            _ => at(self.below(bound, need)),
        }
    }
}
