//! What a region gets from the loops around it, for the item at each position.

use super::numbering::Run;
use super::params::Param;
use crate::item::Item;
use crate::layout::{Layout, Order};
use crate::vectorise::Leaf;
use cruller_ir::BinaryOp::*;
use cruller_ir::*;
use rustc_hash::FxHashMap;

/// The bytes of a row of lanes that outlive barriers. See [`crate::saved`].
#[derive(Clone, Copy, Debug)]
pub struct FrameLayout {
    pub saved_at: u64,
    pub size: u64,
}

/// An item's place in its group.
#[derive(Clone, Copy)]
pub struct Position {
    pub along: Value,
    pub row: Value,
    /// Its coordinate in the dimension that is left.
    pub outer: Value,
}

/// What stays the same throughout a group, or a run of merged groups.
#[derive(Clone)]
pub struct Group<'a> {
    pub item: &'a Item<'a>,
    pub layout: Layout,
    pub frame: FrameLayout,
    pub args: &'a [Value],
    pub queries: FxHashMap<(Query, u8), Value>,
    /// The global id of the group's first item.
    pub origin: [Value; 3],
    /// The numbers of items along the lanes, the rows and what is left.
    pub extents: [Value; 3],
    pub cells: Value,
    /// What the cells that the current region restores held when it began.
    pub carried: FxHashMap<u32, Value>,
    pub shown: Option<super::traces::Shown>,
}

impl Group<'_> {
    /// Works out the ids and sizes of a run.
    pub fn enter(&mut self, b: &mut Builder, run: Run) {
        let facts = self.item.context.facts;
        let sizes = [0, 1, 2].map(|axis| {
            let [enqueued, offset, global] =
                [Query::EnqueuedLocalSize, Query::GlobalOffset, Query::GlobalSize]
                    .map(|query| self.queries[&(query, axis as u8)]);
            let skipped = b.binary(Mul, run.ids[axis], enqueued);
            self.origin[axis] = b.binary(Add, skipped, offset);
            let is_merged = self.layout.merged_axis() == Some(axis);
            let mut size = if is_merged { b.binary(Mul, run.length, enqueued) } else { enqueued };
            // The last group of a non-uniform launch is smaller.
            if facts.local_size.is_none() {
                let remaining = b.binary(Sub, global, skipped);
                size = b.binary(UMin, size, remaining);
            }
            self.queries.insert((Query::GroupId, axis as u8), run.ids[axis]);
            self.queries.insert((Query::LocalSize, axis as u8), size);
            size
        });
        let one = b.constant(Type::I64, 1);
        self.extents = match (self.layout.order, self.layout.extents(facts)[0]) {
            (Order::Axes(axes), _) => axes.map(|axis| sizes[axis]),
            (Order::Linear, Some(items)) => [b.constant(Type::I64, items), one, one],
            (Order::Linear, None) => [
                sizes[1..].iter().fold(sizes[0], |items, &size| b.binary(Mul, items, size)),
                one,
                one,
            ],
        };
    }

    pub fn at_width(&self, width: u16) -> Self {
        Group { layout: Layout { width, ..self.layout }, ..self.clone() }
    }

    pub fn leaf(&self, b: &mut Builder, leaf: Leaf, position: Position) -> Value {
        match leaf {
            Leaf::Argument(index) => self.args[index],
            Leaf::Query(query, axis) => self.query(b, query, axis, position),
            Leaf::Env(env) => self.env(b, env, position),
            Leaf::Cell(cell) => self.carried[&cell],
        }
    }

    fn query(&self, b: &mut Builder, query: Query, axis: u8, position: Position) -> Value {
        let (Query::LocalId | Query::GlobalId, Order::Axes([lanes, rows, _])) =
            (query, self.layout.order)
        else {
            return self.queries[&(query, axis)];
        };
        let id = match usize::from(axis) {
            axis if axis == lanes => position.along,
            axis if axis == rows => position.row,
            _ => position.outer,
        };
        if query == Query::LocalId { id } else { b.binary(Add, self.origin[usize::from(axis)], id) }
    }

    fn env(&self, b: &mut Builder, env: Env, position: Position) -> Value {
        match env {
            Env::Along => position.along,
            // It is 0 unless the tile is narrower than the rows that are stored.
            Env::Lane => {
                b.binary_const(And, position.along, (self.layout.stored - self.layout.width).into())
            }
            Env::Frame => self.frame(b, position),
            Env::Saved => {
                let frame = self.frame(b, position);
                b.ptr_offset(frame, self.frame.saved_at as i64)
            }
            Env::Cells => self.cells,
            Env::LocalStart => Param::Local.of(b),
            Env::PrivateStart => Param::Scratch.of(b),
            Env::PrivateEnd => Param::PrivateEnd.of(b),
        }
    }

    /// Frames lie in the order of the items, with each row of the group padded to whole frames.
    fn frame(&self, b: &mut Builder, position: Position) -> Value {
        let width = u64::from(self.layout.stored);
        let item_bytes = self.frame.size / width;
        let padded = b.binary_const(Add, self.extents[0], width - 1);
        let padded = b.binary_const(And, padded, width.wrapping_neg());
        let rows = b.binary(Mul, position.outer, self.extents[1]);
        let rows = b.binary(Add, rows, position.row);
        let before = b.binary(Mul, rows, padded);
        let start = b.ptr_add(Param::Scratch.of(b), before, item_bytes);
        let lane = self.env(b, Env::Lane, position);
        let first = b.binary(Sub, position.along, lane);
        b.ptr_add(start, first, item_bytes)
    }
}
