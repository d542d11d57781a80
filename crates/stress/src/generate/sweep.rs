//! Loops as they are written for CPUs: sweeps along arrays, reductions, searches and windows. Their iterations
//! may or may not depend on each other, often by a distance that is known only at run time.

use super::Generator;
use super::expression::Need;
use crate::model::*;
use crate::number::*;
use crate::operation::Operator::*;

/// The length of the private arrays that sweeps declare.
const LENGTH: usize = 60;

/// Something that a work-item alone may write.
#[derive(Clone)]
enum Row {
    Private(Place),
    Output(usize),
}

/// A loop that is being filled. Its counter is below `rounds`.
struct Sweep {
    counter: Expr,
    rounds: usize,
    rows: Vec<Row>,
}

impl Generator {
    /// A counter that other statements know nothing of.
    fn hidden(&mut self, ty: Type, length: usize) -> Place {
        let known = self.variables.len();
        let place = self.declare(ty, length, false);
        self.variables.truncate(known);
        place
    }

    fn counted(
        &mut self,
        counter: &Place,
        first: Expr,
        more: Expr,
        next: Expr,
        body: Vec<Stmt>,
    ) -> Stmt {
        let (label, counter) = (self.label(), counter.clone());
        Stmt::Loop(Box::new(Loop { label, counter, first, more, next, form: LoopForm::For, body }))
    }

    /// Fills some rows, sweeps over them, and makes a variable depend on all that they then hold.
    pub(super) fn sweeps(&mut self) -> Stmt {
        let ty = self.pick(&[UINT, INT, ULONG, UCHAR, SHORT]);
        let arrays: Vec<_> = (0..self.rng.usize(1..3)).map(|_| self.hidden(ty, LENGTH)).collect();
        let mut rows: Vec<_> = arrays.iter().cloned().map(Row::Private).collect();
        if self.case.cells > 8 {
            rows.extend([0, 1, 0, 1].map(Row::Output));
        }
        let mut body = Vec::new();
        for array in &arrays {
            body.push(self.over_all(|generator, at| {
                let value = generator.input_along(at.clone());
                Stmt::Assign(array.at(at), value.to(ty))
            }));
        }
        let room = if self.case.cells > 8 { self.case.cells } else { LENGTH };
        let rounds = self.pick(&[room / 6, room / 4, room / 2, room - 3, room - 3]);
        body.push(self.sweep(rows, rounds, true));
        let digest = self.varying_scalar();
        for array in &arrays {
            body.push(self.over_all(|_, at| {
                let weighed =
                    Expr::load(array.at(at.clone())).to(UINT).with(Mul, at.with_constant(Add, 1));
                Stmt::Assign(digest.clone(), Expr::load(digest.clone()).with(Add, weighed))
            }));
        }
        Stmt::Block(self.label(), body)
    }

    fn over_all(&mut self, statement: impl FnOnce(&mut Generator, Expr) -> Stmt) -> Stmt {
        let counter = self.hidden(INT, 1);
        let at = Expr::load(counter.clone());
        let body = vec![statement(self, at.clone())];
        let more = at.clone().with_constant(Less, LENGTH);
        self.counted(&counter, Expr::constant(INT, 0), more, at.with_constant(Add, 1), body)
    }

    fn sweep(&mut self, rows: Vec<Row>, rounds: usize, may_nest: bool) -> Stmt {
        let ty = self.pick(&[INT, INT, INT, UINT, ULONG, LONG, UCHAR, SHORT]);
        let counter = self.hidden(ty, 1);
        let at = Expr::load(counter.clone());
        // The ends are kept in variables, which the body cannot change.
        let [low, high] = [(); 2].map(|()| self.hidden(ty, 1));
        let need = Need { is_uniform: self.chance(50), depth: 0 };
        let margins = [(); 2].map(|()| self.below(rounds.min(6).div_ceil(2), need).to(ty));
        let [first, last] = margins;
        let ends = [
            Stmt::Assign(low.clone(), first),
            Stmt::Assign(high.clone(), Expr::constant(ty, rounds as i128 - 1).with(Sub, last)),
        ];
        let [low, high] = [low, high].map(Expr::load);
        let sweep = Sweep { counter: at.clone(), rounds, rows };
        let body = (0..self.pick(&[1, 1, 2, 3])).map(|_| self.sweeping(&sweep, may_nest)).collect();
        let step = self.pick(&[1, 1, 1, 2, 3]);
        let wide = if self.chance(20) { LONG } else { ty };
        let (first, more, next) = match self.rng.u8(..6) {
            0 => (low, at.clone().with(NotEqual, high), at.with_constant(Add, 1)),
            1 => (high, low.with(Less, at.clone()), at.with_constant(Sub, 1)),
            form => {
                let compare = if form == 2 { LessEqual } else { Less };
                (low, at.clone().to(wide).with(compare, high), at.with_constant(Add, step))
            }
        };
        let iteration = self.counted(&counter, first, more, next, body);
        Stmt::Block(self.label(), ends.into_iter().chain([iteration]).collect())
    }

    fn sweeping(&mut self, sweep: &Sweep, may_nest: bool) -> Stmt {
        let value = self.swept_value(sweep);
        match self.rng.u8(..12) {
            0 | 1 => {
                let (total, combine) =
                    (self.varying_scalar(), self.pick(&[Add, Add, Sub, Xor, Max, Or, Mul]));
                let combine = if total.ty.is_float() { Add } else { combine };
                let update = Stmt::Assign(total.clone(), Expr::load(total).with(combine, value));
                self.perhaps_under(sweep, update)
            }
            2 => {
                let sum = self.swept_place(sweep, 0);
                let update = Stmt::Assign(sum.clone(), Expr::load(sum).with(Add, value));
                self.perhaps_under(sweep, update)
            }
            3 | 4 => {
                let (best, place) = (self.swept_place(sweep, 0), self.varying_scalar());
                let value = self.input_along(sweep.counter.clone()).to(best.ty);
                let found = vec![
                    Stmt::Assign(best.clone(), value.clone()),
                    Stmt::Assign(place.clone(), sweep.counter.clone().to(place.ty)),
                ];
                Stmt::If(Expr::load(best).with(Less, value), found, Vec::new())
            }
            5 if may_nest => {
                let (sum, counter) = (self.swept_place(sweep, 1), self.hidden(INT, 1));
                let inner = Expr::load(counter.clone());
                let term = self.input_along(
                    inner.clone().with_constant(Mul, 33).with(Add, sweep.counter.clone()),
                );
                let body = vec![Stmt::Assign(sum.clone(), Expr::load(sum).with(Add, term))];
                let bound = Expr::query(Query::Scalar(0)).with_constant(And, 3);
                let more = inner.clone().with(Less, bound);
                self.counted(
                    &counter,
                    Expr::constant(INT, 0),
                    more,
                    inner.with_constant(Add, 1),
                    body,
                )
            }
            6 if may_nest && sweep.rounds <= 18 => {
                self.sweep(sweep.rows.clone(), sweep.rounds, false)
            }
            _ => {
                let stride = self.pick(&[1, 1, 1, 2, 3, 5]);
                let place = self.swept_place(sweep, stride);
                let store = Stmt::Assign(place.clone(), value.to(place.ty));
                self.perhaps_under(sweep, store)
            }
        }
    }

    fn perhaps_under(&mut self, sweep: &Sweep, statement: Stmt) -> Stmt {
        if self.chance(70) {
            return statement;
        }
        let condition = self.swept_value(sweep).with_constant(And, 3).with_constant(NotEqual, 0);
        Stmt::If(condition, vec![statement], Vec::new())
    }

    fn swept_value(&mut self, sweep: &Sweep) -> Expr {
        let term = |generator: &mut Generator| match generator.rng.u8(..6) {
            0 | 1 => generator.input_along(sweep.counter.clone()),
            2 => sweep.counter.clone(),
            _ => {
                let stride = generator.pick(&[0, 1, 1, 1, 2, 3, 5]);
                Expr::load(generator.swept_place(sweep, stride))
            }
        };
        let first = term(self).to(self.pick(&[UINT, UINT, ULONG]));
        if self.chance(50) { first } else { first.with(self.pick(&[Add, Xor, Mul]), term(self)) }
    }

    /// An element that moves by about `stride` in each round, as far as its row has room.
    fn swept_place(&mut self, sweep: &Sweep, stride: usize) -> Place {
        let row = self.pick(&sweep.rows);
        let length = if matches!(row, Row::Private(_)) { LENGTH } else { self.case.cells };
        let stride = stride.min((length - 1) / sweep.rounds);
        let room = length - stride * (sweep.rounds - 1);
        let offset = match self.rng.u8(..4) {
            0 => Expr::query(Query::Scalar(self.rng.usize(..2))).with_constant(Rem, room),
            1 => Expr::constant(UINT, self.rng.usize(..room) as i128),
            _ => Expr::constant(UINT, self.rng.usize(..room.min(stride + 1)) as i128),
        };
        let ty = if sweep.counter.ty.bits() < 32 { INT } else { sweep.counter.ty };
        let index = sweep.counter.clone().to(ty).with_constant(Mul, stride).with(Add, offset);
        match row {
            Row::Private(array) => array.at(index),
            Row::Output(buffer) => self.own_output(buffer, 1, index),
        }
    }

    /// An integer from an input, so far along from a place that may depend on the work-item.
    fn input_along(&mut self, distance: Expr) -> Expr {
        let buffer = self.rng.usize(..2);
        let start = if self.chance(50) { self.linear_id().to(INT) } else { Expr::constant(INT, 7) };
        let value = Expr::load(self.input_buffer(buffer, 1).at(start.with(Add, distance)));
        if value.ty.is_float() { Expr::new(UINT, Kind::Observe, [value]) } else { value }
    }

    /// A sum over a work-item's neighbours, with bounds that are clipped to the grid or slide along with it.
    pub(super) fn window(&mut self) -> Stmt {
        let axis = self.pick(&[0, 0, 1]);
        let [id, offset, size] =
            [Query::GlobalId(axis), Query::GlobalOffset(axis), Query::GlobalSize(axis)]
                .map(|query| Expr::query(query).to(INT));
        let [zero, id] = [Expr::constant(INT, 0), id.with(Sub, offset)];
        let reach = Expr::query(Query::Scalar(self.rng.usize(..2))).with_constant(And, 3).to(INT);
        let last = size.with_constant(Sub, 1);
        let counter = self.hidden(INT, 1);
        let at = Expr::load(counter.clone());
        let [before, after] = [Sub, Add].map(|side| id.clone().with(side, reach.clone()));
        let (first, bound, index) = match self.rng.u8(..3) {
            0 => {
                let [lowest, room] =
                    [reach.clone(), id.clone()].map(|end| zero.clone().with(Sub, end));
                (
                    lowest.with(Max, room),
                    reach.with(Min, last.with(Sub, id.clone())),
                    id.with(Add, at.clone()),
                )
            }
            1 => (before.with(Max, zero), after.with(Min, last), at.clone()),
            _ => (before, after, at.clone()),
        };
        let value = Expr::load(self.input_buffer(0, 1).at(index));
        let value =
            if value.ty.is_float() { Expr::new(UINT, Kind::Observe, [value]) } else { value };
        let body = vec![self.absorb(value.with(Xor, at.clone()))];
        let more = at.clone().with(self.pick(&[Less, LessEqual]), bound);
        self.counted(&counter, first, more, at.with_constant(Add, 1), body)
    }
}
