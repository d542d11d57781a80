//! Pointers that are loaded, that may alias, that reach far, or that are only compared.

use super::access::shared;
use super::expression::Need;
use super::{Generator, Theme};
use crate::model::*;
use crate::number::*;
use crate::operation::Operator::*;

/// The ways to a `struct View`.
const VIEWS: [&str; 4] = ["view.", "views->", "views->", "view.next->"];

impl Generator {
    /// A pointer to an output: its parameter, or one that the host has stored.
    pub(super) fn output_pointer(&mut self, buffer: usize) -> String {
        if self.theme != Theme::LoadedPointers || self.chance(55) {
            return format!("out{buffer}");
        }
        let ty = self.case.output;
        match self.rng.u8(..8) {
            0 => format!("((global {ty} *)addresses[{buffer}])"),
            1 if buffer == 0 => format!("((global {ty} *)address)"),
            _ => format!("{}{}", self.pick(&VIEWS), ["first", "second"][buffer]),
        }
    }

    /// Two stores and a load, of one element if their pointers alias.
    pub(super) fn overwriting(&mut self) -> Stmt {
        let cell = Expr::constant(UINT, self.rng.usize(..self.case.cells) as i128);
        let (buffer, need) = (self.rng.usize(..2), Need { is_uniform: false, depth: 0 });
        let is_same = self.theme == Theme::LoadedPointers && self.chance(80);
        let first = self.own_output(buffer, 1, cell.clone());
        let second = self.own_output(if is_same { buffer } else { 1 - buffer }, 1, cell);
        let before = match self.chance(70) {
            true => Stmt::Assign(first.clone(), self.expression(first.ty, need)),
            false => self.absorb(Expr::load(first.clone())),
        };
        let between = Stmt::Assign(second, self.expression(first.ty, need));
        let after = self.absorb(Expr::load(first));
        Stmt::Block(self.label(), vec![before, between, after])
    }

    /// A load from the sparse mapping, a little past the launch's start.
    pub(super) fn far_load(&mut self) -> Stmt {
        let (text, channel) = match self.theme {
            Theme::LoadedPointers => (
                format!("{}sparse", self.pick(&VIEWS)),
                self.pick(&[Channel::Argument, Channel::Struct, Channel::Buffer]),
            ),
            _ => ("far".to_owned(), Channel::Argument),
        };
        let far = Place { text, region: Region::Far, ty: self.case.far_element, index: None };
        let start = Expr::new(self.case.far_index, Kind::Query(Query::FarStart(channel)), []);
        let near = match self.rng.u8(..6) {
            0 => Expr::constant(UINT, self.rng.i128(0..3)),
            1 | 2 => self.below(100, Need { is_uniform: false, depth: 0 }),
            _ => self.linear_id(),
        };
        let index = match self.rng.u8(..6) {
            0 => {
                let stride = Stride { is_backward: false, unit: Unit::Element };
                Expr::new(LONG, Kind::Walk(vec![stride; 2]), [start, near])
            }
            1 => start.to(ULONG).with(Add, near),
            2 => start.with(Add, near).with_constant(Add, self.rng.usize(1..20)),
            _ => start.with(Add, near),
        };
        self.absorb(Expr::load(far.at(index)))
    }

    /// The difference or the order of two pointers. Those into an input may be far outside it.
    pub(super) fn pointer_relation(&mut self, need: Need) -> Expr {
        let op = self.pick(&[Less, Less, LessEqual, Equal, NotEqual]);
        let relation = self.pick(&[Relation::Difference, Relation::Bytes, Relation::Compare(op)]);
        let variable = self.variable(|variable| variable.length > 1);
        let (array, length) = match (self.rng.u8(..10), variable) {
            (0, _) => return Expr::query(Query::Aliased),
            (1..=3, Some(variable)) => (variable.place, Some(variable.length)),
            (4, _) => (self.table(), Some(INPUT_PERIOD)),
            (5, _) if self.case.uses_barriers => (shared(), Some(MAX_GROUP)),
            (style, _) => (self.input_buffer(usize::from(style % 2), 1), None),
        };
        let indices = [(); 2].map(|()| match length {
            Some(length) => self.below(length, need.deeper()),
            None => self.affine(need.is_uniform).to(self.pick(&[INT, UINT, UINT, SHORT])),
        });
        let ty = if matches!(relation, Relation::Compare(_)) { INT } else { LONG };
        Expr::new(ty, Kind::Relate(relation, array), indices)
    }
}
