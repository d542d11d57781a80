//! What a shape is, and the shapes of the values that a region gets from the loops around it.

use super::stride::Stride;
use crate::layout::{Layout, Order};
use cruller_ir::*;

/// How a value differs between the items of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// `None` if the lanes are unrelated.
    pub stride: Option<Stride>,
    /// Whether the rows differ.
    pub rows: bool,
}

impl Shape {
    pub const UNIFORM: Shape = Shape::strided(0, 0);
    pub const VARYING: Shape = Shape { stride: None, rows: false };

    pub const fn strided(step: i64, zeros: u32) -> Shape {
        Shape { stride: Some(Stride { step, zeros }), rows: false }
    }

    pub fn by_row(self, rows: bool) -> Shape {
        Shape { rows, ..self }
    }

    /// The step between lanes.
    pub fn step(self) -> Option<i64> {
        self.stride.map(|stride| stride.step)
    }

    /// Whether the lanes of a row agree.
    pub fn is_scalar(self) -> bool {
        self.step() == Some(0)
    }

    /// Whether the whole tile agrees.
    pub fn is_uniform(self) -> bool {
        self.is_scalar() && !self.rows
    }

    pub(super) fn join(self, other: Shape) -> Shape {
        let both = self.stride.zip(other.stride).filter(|(a, b)| a.step == b.step);
        let stride = both.map(|(a, b)| Stride { step: a.step, zeros: a.zeros.min(b.zeros) });
        Shape { stride, rows: self.rows || other.rows }
    }
}

/// Which items are compared by a shape analysis, besides the lanes of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    Lanes,
    /// The rows of a tile.
    Tile,
    /// All rows and chunks of the group.
    Group,
}

/// What all other shapes follow from.
#[derive(Clone, Copy)]
pub struct Seeds<'a> {
    pub layout: Layout,
    pub among: Among,
    pub facts: &'a Facts,
    /// Which functions give results that depend on their arguments alone, with no effect.
    pub pure: &'a SecondaryMap<FuncId, bool>,
}

impl Seeds<'_> {
    pub fn width(self) -> u16 {
        self.layout.width
    }

    /// Whether several rows are compared.
    pub fn has_rows(self) -> bool {
        self.among != Among::Lanes
    }

    /// The shape of a query, of an `Env` or of a slot's address.
    pub fn shape_of(self, op: Op) -> Shape {
        let Layout { width, stored, order, .. } = self.layout;
        let aligned = Shape::strided(1, width.trailing_zeros());
        let per_row = Shape::UNIFORM.by_row(self.has_rows());
        let shape = match (op, order) {
            (
                Op::Query(query @ (Query::LocalId | Query::GlobalId), axis),
                Order::Axes([lanes, row, _]),
            ) => {
                let has_whole_chunks =
                    self.facts.local_size.is_some_and(|size| size[lanes] % u64::from(width) == 0);
                let is_aligned =
                    query == Query::LocalId || has_whole_chunks && self.facts.zero_offset;
                match usize::from(axis) {
                    axis if axis == lanes && is_aligned => aligned,
                    axis if axis == lanes => Shape::strided(1, 0),
                    axis if axis == row => per_row,
                    _ => Shape::UNIFORM.by_row(self.among == Among::Group),
                }
            }
            (Op::Env(env), _) => match env {
                // The first lane is 0.
                Env::Lane if width == stored => Shape::strided(1, 64),
                Env::Lane | Env::Along => aligned,
                Env::Frame | Env::Saved => per_row,
                Env::Cells | Env::LocalStart | Env::PrivateStart | Env::PrivateEnd => {
                    Shape::UNIFORM
                }
            },
            (Op::SlotAddr(_), _) => per_row,
            _ => Shape::UNIFORM,
        };
        // A stride holds within each chunk of a group, but the chunks begin at different values.
        if self.among == Among::Group { shape.by_row(!shape.is_uniform()) } else { shape }
    }
}
