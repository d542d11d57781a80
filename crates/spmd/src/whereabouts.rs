//! Which work-items a thread is at. The code writes that down as it goes, for the report of a crash.

use crate::abi::LaunchHeader;
use crate::layout::Order;
use serde::{Deserialize, Serialize};

/// It starts as zeros, and code leaves out the stores of what is always 0.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Whereabouts {
    /// The global id of the group's first item.
    pub(crate) origin: [u64; 3],
    /// The tile's place in the group: along the lanes, along the rows, and in what is left.
    pub(crate) tile: [u64; 3],
}

/// How some code covers a group with tiles.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tiling {
    /// The dimensions of the lanes, the rows and what is left, unless the order is linear.
    axes: Option<[usize; 3]>,
    /// The dimension along which a tile may span several groups.
    merged: Option<usize>,
    /// Those of the largest tile.
    width: u16,
    rows: u16,
}

impl Tiling {
    pub(crate) fn new(order: Order, merged: Option<usize>, width: u16, rows: u16) -> Tiling {
        let axes = if let Order::Axes(axes) = order { Some(axes) } else { None };
        Tiling { axes, merged, width, rows: rows.max(1) }
    }

    /// The global ids of the first and the last of the items that are running together.
    pub fn running_items(&self, launch: &LaunchHeader) -> [[u64; 3]; 2] {
        let Whereabouts { origin, tile } = launch.whereabouts;
        let sizes = [0, 1, 2].map(|axis| {
            let end = launch.global_offset[axis].wrapping_add(launch.global_size[axis]);
            let rest = end.saturating_sub(origin[axis]).max(1);
            if self.merged == Some(axis) { rest } else { rest.min(launch.local_size[axis]) }
        });
        let steps = [self.width, self.rows, 1].map(|count| u64::from(count) - 1);
        let last = [0, 1, 2].map(|at| tile[at].saturating_add(steps[at]));
        [tile, last].map(|place| {
            let mut local = [0; 3];
            match self.axes {
                Some(axes) => (0..3).for_each(|at| local[axes[at]] = place[at]),
                None => {
                    let linear = place[0].min(sizes.iter().product::<u64>() - 1);
                    let row = linear / sizes[0];
                    local = [linear % sizes[0], row % sizes[1], row / sizes[1]];
                }
            }
            [0, 1, 2].map(|axis| origin[axis].wrapping_add(local[axis].min(sizes[axis] - 1)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(origin: [u64; 3], tile: [u64; 3]) -> LaunchHeader {
        LaunchHeader {
            global_size: [20, 16, 1],
            local_size: [8, 4, 1],
            whereabouts: Whereabouts { origin, tile },
            ..LaunchHeader::default()
        }
    }

    #[test]
    fn a_tile_ends_with_its_group_unless_groups_are_merged() {
        let order = Order::Axes([0, 1, 2]);
        let at = launch([8, 4, 0], [0, 2, 0]);
        assert_eq!(Tiling::new(order, None, 16, 2).running_items(&at), [[8, 6, 0], [15, 7, 0]]);
        assert_eq!(Tiling::new(order, Some(0), 16, 1).running_items(&at), [[8, 6, 0], [19, 6, 0]]);
    }

    #[test]
    fn linear_ids_count_in_the_size_of_a_smaller_last_group() {
        let tiling = Tiling::new(Order::Linear, None, 8, 1);
        assert_eq!(tiling.running_items(&launch([16, 4, 0], [8, 0, 0])), [[16, 6, 0], [19, 7, 0]]);
    }
}
