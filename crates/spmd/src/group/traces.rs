//! The stores by which the work-group function tells onlookers where it is.

use super::params::Param;
use super::surroundings::{Group, Position};
use crate::abi::LaunchHeader;
use crate::layout::Order;
use crate::vectorise::Leaf;
use cruller_ir::debug::{Encoding, SourceType, Variable, Visibility};
use cruller_ir::*;
use std::mem::offset_of;

/// Nothing in the code reads these stores, and they must come before the accesses that follow them.
const KEPT: Mem = Mem { space: Space::Private, align: 8, volatile: true };

const IDS: [(&str, Query); 6] = [
    ("global_id", Query::GlobalId),
    ("local_id", Query::LocalId),
    ("group_id", Query::GroupId),
    ("global_size", Query::GlobalSize),
    ("local_size", Query::LocalSize),
    ("num_groups", Query::NumGroups),
];

fn keep(b: &mut Builder, base: Value, offset: usize, value: Value) {
    let address = b.ptr_offset(base, offset as i64);
    b.store(address, value, KEPT);
}

pub fn note_group(b: &mut Builder, group: &Group) {
    for (axis, &id) in group.origin.iter().enumerate() {
        if b.func.as_const(id) != Some(0) {
            let offset = offset_of!(LaunchHeader, whereabouts.origin) + 8 * axis;
            keep(b, Param::Launch.of(b), offset, id);
        }
    }
}

/// `level` is 0 along the lanes, 1 along the rows and 2 in what is left.
pub fn note_tile(b: &mut Builder, group: &Group, level: usize, place: Value) {
    let spanned = if level == 0 { group.layout.stored.into() } else { 1 };
    if b.func.as_const(group.extents[level]).is_none_or(|extent| extent > spanned) {
        let offset = offset_of!(LaunchHeader, whereabouts.tile) + 8 * level;
        keep(b, Param::Launch.of(b), offset, place);
    }
}

/// The slots in which a debugger finds the current item's ids and its frame.
#[derive(Clone, Copy)]
pub struct Shown {
    ids: [Value; IDS.len()],
    frame: Value,
}

impl Shown {
    /// `framed` are the variables that have moved to the frame.
    pub fn new(b: &mut Builder, framed: Vec<Variable>) -> Shown {
        let ids = IDS.map(|(name, _)| {
            let word =
                SourceType::Number { name: "size_t".into(), size: 8, encoding: Encoding::Unsigned };
            let variable = Variable {
                name: name.into(),
                types: vec![SourceType::Array { element: 1, length: 3 }, word],
                declared: Loc::default(),
                visibility: Visibility::Everywhere,
                path: Vec::new(),
            };
            let slot = b.slot("", 24, 8);
            b.describe(slot, variable);
            slot
        });
        let frame = b.slot("", 8, 8);
        framed.into_iter().for_each(|variable| b.describe(frame, variable));
        Shown { ids, frame }
    }

    pub fn note_item(self, b: &mut Builder, group: &Group, position: Position) {
        let frame = group.leaf(b, Leaf::Env(Env::Frame), position);
        keep(b, self.frame, 0, frame);
        for (slot, (_, query)) in self.ids.into_iter().zip(IDS) {
            let is_of_item = matches!(query, Query::GlobalId | Query::LocalId);
            for axis in (0..3).filter(|_| !is_of_item || group.layout.order != Order::Linear) {
                let id = group.leaf(b, Leaf::Query(query, axis), position);
                keep(b, slot, 8 * usize::from(axis), id);
            }
        }
    }
}
