//! Cuts a range of work-items into CUDA grids, whose blocks are all alike and limited in number.

use cruller_runtime::NdRange;
use std::ops::Range;

/// The most blocks of a grid in each dimension.
const MAX_BLOCKS: [u64; 3] = [(1 << 31) - 1, 65535, 65535];

/// Consecutive groups of one size along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first_group: u64,
    pub groups: u32,
    pub group_size: u32,
}

/// Some whole groups along one dimension, of which each block does several.
#[derive(Clone, Debug)]
pub struct Slab {
    pub axis: usize,
    pub groups: Range<u64>,
    pub per_block: u64,
}

/// The grids that make up `range` or a slab of it, each as its spans in the three dimensions.
pub fn grids(range: &NdRange, slab: Option<&Slab>) -> impl Iterator<Item = [Span; 3]> {
    let along = move |axis: usize| {
        let size = range.local[axis];
        let (items, first, step) = match slab.filter(|slab| slab.axis == axis) {
            Some(Slab { groups, per_block, .. }) => {
                ((groups.end - groups.start) / per_block * size, groups.start, *per_block)
            }
            None => (range.global[axis], 0, 1),
        };
        spans(items, size, MAX_BLOCKS[axis])
            .map(move |span| Span { first_group: first + span.first_group * step, ..span })
    };
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
}

fn spans(items: u64, group_size: u64, limit: u64) -> impl Iterator<Item = Span> {
    let whole = items / group_size;
    let rest = items % group_size;
    let full = (0..whole).step_by(limit as usize).map(move |first_group| Span {
        first_group,
        groups: limit.min(whole - first_group) as u32,
        group_size: group_size as u32,
    });
    full.chain((rest > 0).then_some(Span {
        first_group: whole,
        groups: 1,
        group_size: rest as u32,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_and_long_dimensions_get_grids_of_their_own() {
        let range =
            NdRange { dimensions: 2, offset: [0; 3], global: [10, 140_000, 1], local: [4, 2, 1] };
        let span = |first_group, groups, group_size| Span { first_group, groups, group_size };
        let columns = [span(0, 2, 4), span(2, 1, 2)];
        let rows = [span(0, 65535, 2), span(65535, 4465, 2)];
        let expected = rows.map(|y| columns.map(|x| [x, y, span(0, 1, 1)]));
        assert_eq!(grids(&range, None).collect::<Vec<_>>(), expected.as_flattened());

        let range = NdRange { global: [4, 600_000, 1], ..range };
        let slab = Slab { axis: 1, groups: 8..300_000, per_block: 4 };
        let rows: Vec<_> = grids(&range, Some(&slab)).map(|[_, y, _]| y).collect();
        assert_eq!(rows, [span(8, 65535, 2), span(262_148, 9463, 2)]);
    }
}
