//! Random places in memory, indexed in the ways that real kernels index them.

use super::expression::Need;
use super::{Generator, Variable};
use crate::model::*;
use crate::number::*;
use crate::operation::Operator::*;

/// The local array that [`Stmt::Publish`] writes.
pub fn shared() -> Place {
    Place { text: "shared".into(), region: Region::Shared, ty: UINT, index: None }
}

impl Generator {
    pub(super) fn input_buffer(&self, buffer: usize, lanes: usize) -> Place {
        let ty = self.case.inputs[buffer].0.times(lanes);
        Place { text: format!("in{buffer}"), region: Region::Input(buffer), ty, index: None }
    }

    pub(super) fn table(&self) -> Place {
        Place {
            text: "table".into(),
            region: Region::Table,
            ty: self.case.inputs[0].0,
            index: None,
        }
    }

    /// A variable, or an element if it is an array.
    pub(super) fn element(&mut self, variable: Variable, need: Need) -> Place {
        let index = (variable.length > 1).then(|| Box::new(self.below(variable.length, need)));
        Place { index, ..variable.place }
    }

    pub(super) fn linear_id(&self) -> Expr {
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
            text: self.output_pointer(buffer),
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

    pub(super) fn load(&mut self, lanes: usize, need: Need) -> Expr {
        let array = self.variable(|variable| variable.length > 1 && lanes == 1 && !need.is_uniform);
        match (self.rng.u8(..8), array) {
            (0..=2, Some(array)) => Expr::load(self.element(array, need)),
            (3, _) if !need.is_uniform && self.fits_output(lanes) => {
                Expr::load(self.output(lanes, need))
            }
            (6, _) if self.chance(50) => self.rebased_load(lanes, need),
            (4 | 5, _) if self.case.uses_barriers && lanes == 1 => {
                let index = if self.chance(60) {
                    self.affine(need.is_uniform)
                } else {
                    self.any_integer(need)
                };
                Expr::load(shared().at(index.to(UINT).with(Rem, Expr::query(Query::GroupItems))))
            }
            _ => self.input(lanes, need),
        }
    }

    fn input(&mut self, lanes: usize, need: Need) -> Expr {
        let (buffer, style) = (self.rng.usize(..2), self.rng.u8(..16));
        let array = self.input_buffer(buffer, lanes);
        let (ty, at) = (array.ty, |index| Expr::load(array.at(index)));
        let (wide, bound) = (self.pick(&[UINT, INT, ULONG]), self.pick(&[5, 16, 100, 1000]));
        match style {
            0 | 1 => {
                let narrow = if lanes == 1 { self.pick(&[UCHAR, CHAR, USHORT]) } else { UCHAR };
                if need.is_uniform || self.chance(40) {
                    return at(self.affine(need.is_uniform).to(narrow));
                }
                // This wraps within the first few work-items.
                let end = 1 << (narrow.bits() - u32::from(narrow.is_signed()));
                let id = self.pick_query(&[Query::GlobalId(0), Query::LocalId(0)]);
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
                let id = self.pick_query(&[
                    Query::GlobalLinearId,
                    Query::LocalLinearId,
                    Query::LocalId(0),
                    Query::LocalId(1),
                ]);
                let scale = self.pick(&[1, 1, 1, 2, 3, 4, 5, 8]);
                let sum = id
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
            9..=11 if !need.is_uniform => at(self.matrix_index(wide)),
            12 | 13 if lanes == 1 && buffer == 0 => {
                // Only the work-group's code shows some of these indices to be constant.
                let index = match self.chance(50) {
                    true => self.query(need.is_uniform).with_constant(And, 31),
                    false => self.below(INPUT_PERIOD, need),
                };
                Expr::load(self.table().at(index))
            }
            _ => at(self.below(bound, need)),
        }
    }

    /// An element of a work-item's row or column, most often chosen by a loop's counter.
    fn matrix_index(&mut self, ty: Type) -> Expr {
        let counter = self.variables.iter().rfind(|variable| variable.is_counter);
        let along = match counter.map(|counter| Expr::load(counter.place.clone())) {
            Some(counter) if self.chance(90) => counter.to(ty),
            _ => self.below(8, Need { is_uniform: true, depth: 0 }).to(ty),
        };
        let axis = self.pick(&[0, 0, 1, 1, 2]);
        let id = match self.case.launches.iter().all(|launch| launch.offset == [0; 3]) {
            true => Expr::query(Query::GlobalId(axis)),
            false => self.pick_query(&[Query::LocalId(axis), Query::GlobalLinearId]),
        };
        match self.rng.u8(..4) {
            0 => id.to(ty).with_constant(Mul, self.pick(&[2, 3, 4, 8])).with(Add, along),
            1 if matches!(id.kind, Kind::Query(Query::GlobalId(1))) => {
                id.to(ty).with(Mul, Expr::query(Query::GlobalSize(0))).with(Add, along)
            }
            _ => along.with_constant(Mul, self.pick(&[1, 16, 33])).with(Add, id),
        }
    }
}
