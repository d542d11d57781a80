//! Fits several sub-groups into one tile. To the vectoriser, a shuffle or a ballot spans its whole tile, so each is
//! narrowed here to the lanes of the item's own sub-group.
//!
//! ```text
//! sub-groups of 4 in a tile of 8     lane    0 1 2 3 4 5 6 7
//!                                    first   0 0 0 0 4 4 4 4
//! shuffle(x, i)  =>  shuffle(x, first + i % 4)           ballot(p)  =>  ballot(p) >> first & 0b1111
//! ```
//!
//! Needs: a tile is a run of linear local ids that begins at a multiple of its width.

use crate::item::Item;
use crate::layout::{Mapping, Order};
use cruller_ir::*;
use cruller_opt::edit::rewrite;

/// A ballot has no more bits.
pub const WIDEST_TILE: u16 = 32;

/// The mapping of this width whose tiles are such runs.
pub fn mapping(item: &Item, width: u16) -> Mapping {
    let has_whole_rows =
        |group: [u64; 3]| group[0].is_multiple_of(width.into()) || group[1..] == [1, 1];
    match item.context.facts.local_size.is_some_and(has_whole_rows) {
        true => Mapping::plain(width),
        false => Mapping::new(width, Order::Linear),
    }
}

pub fn narrow(func: &mut Function, size: u16, width: u16) {
    if size >= width {
        return;
    }
    rewrite(func, |b, inst| {
        let op @ (Op::SubGroupShuffle | Op::SubGroupBallot) = b.func.op(inst) else { return None };
        let args = Values::from_slice(b.func.args(inst));
        let along = b.env(Env::Along);
        let along = b.resize(along, Type::I32, false);
        let first = b.binary_const(BinaryOp::And, along, (width - size).into());
        if op == Op::SubGroupShuffle {
            let within = b.binary_const(BinaryOp::And, args[1], (size - 1).into());
            b.func.values[inst].args[1] = b.binary(BinaryOp::Or, first, within);
            return None;
        }
        let all = b.inst(op, Type::I32, &args);
        let own = b.binary(BinaryOp::LShr, all, first);
        Some(b.binary_const(BinaryOp::And, own, (1 << size) - 1))
    });
}
