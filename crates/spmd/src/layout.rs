//! How a group's work-items lie in the lanes and rows of tiles.

use cruller_ir::Facts;
use serde::{Deserialize, Serialize};

/// The widest tile. Masks must fit in 64 bits.
pub const MOST_LANES: u16 = 64;

/// A larger region is compiled once, with masks, to spare the code generator.
pub const LARGEST_VERSIONED: usize = 4000;

/// The order of the dimensions when lanes run along each.
pub const AXES: [[usize; 3]; 3] = [[0, 1, 2], [1, 0, 2], [2, 1, 0]];

/// How a group's items are visited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// The dimensions of the lanes, of the rows and of what is left.
    Axes([usize; 3]),
    /// By linear local id, so that lanes run on from one row of the group into the next.
    Linear,
}

impl Order {
    /// The dimensions, from the one that changes fastest.
    pub fn axes(self) -> [usize; 3] {
        match self {
            Order::Axes(axes) => axes,
            Order::Linear => [0, 1, 2],
        }
    }
}

/// A mapping, with what follows from it for one kernel.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub width: u16,
    /// How many items' private and saved values lie side by side. It is the kernel's width, and
    /// stays so for code that runs at a smaller one.
    pub stored: u16,
    pub order: Order,
    /// Whether groups that are neighbours along the lanes run as one.
    pub merges_groups: bool,
    /// Whether it is a kernel's first optimised code, which should come soon rather than be the best.
    pub is_draft: bool,
}

impl Layout {
    /// For lanes that are not the items of a group.
    pub fn of_row(width: u16) -> Layout {
        Layout { width, stored: width, order: Order::Linear, merges_groups: false, is_draft: false }
    }

    /// The numbers of items along the lanes, the rows and what is left, where they are fixed.
    pub fn extents(&self, facts: &Facts) -> [Option<u64>; 3] {
        match self.order {
            Order::Axes(axes) => axes.map(|axis| {
                facts
                    .local_size
                    .map(|size| size[axis])
                    .filter(|_| !self.merges_groups || axis != axes[0])
            }),
            Order::Linear => [facts.local_size.map(|size| size.iter().product()), Some(1), Some(1)],
        }
    }

    /// The dimension along which neighbouring groups run as one.
    pub fn merged_axis(&self) -> Option<usize> {
        self.merges_groups.then_some(self.order.axes()[0])
    }

    /// How many such neighbours it takes to fill the lanes.
    pub fn groups_per_tile(&self, facts: &Facts) -> u64 {
        let own = facts.local_size.zip(self.merged_axis()).map(|(size, axis)| size[axis]);
        own.map_or(1, |own| u64::from(self.width).div_ceil(own))
    }

    /// How many rows of lanes a group has, if that is fixed.
    pub fn frames(&self, facts: &Facts) -> Option<u64> {
        let [along, rows, rest] = self.extents(facts);
        Some(along?.div_ceil(self.width.into()) * rows? * rest?)
    }

    /// Whether the last chunk of a row may have inactive lanes.
    pub fn has_tail(&self, facts: &Facts) -> bool {
        let unmerged = Layout { merges_groups: false, ..*self };
        self.width > 1
            && unmerged.extents(facts)[0].is_none_or(|extent| extent % u64::from(self.width) != 0)
    }
}

/// How many items run side by side, and along which dimension. This is what tuning chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mapping {
    pub width: u16,
    pub(crate) order: Order,
    /// At width 1, the lanes that the item's own loops get whatever that costs.
    pub(crate) loop_width: Option<u16>,
}

impl Mapping {
    /// Lanes along the first dimension.
    pub fn plain(width: u16) -> Mapping {
        Mapping::along(Some(0), width)
    }

    /// Lanes along a dimension, or else along the linear local id.
    pub fn along(dimension: Option<usize>, width: u16) -> Mapping {
        let order = dimension.map_or(Order::Linear, |axis| Order::Axes(AXES[axis]));
        Mapping { width: width.min(MOST_LANES).next_power_of_two(), order, loop_width: None }
    }

    /// One item at a time, with lanes along every loop of its own that allows it.
    pub fn along_loops(width: u16) -> Mapping {
        Mapping {
            loop_width: Some(width.clamp(2, MOST_LANES).next_power_of_two()),
            ..Mapping::plain(1)
        }
    }

    pub(crate) fn new(width: u16, order: Order) -> Mapping {
        Mapping { width, order, loop_width: None }
    }
}
