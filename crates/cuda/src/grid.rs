//! Cuts a range of work-items into CUDA grids, whose blocks are all alike and limited in number.

use cruller_runtime::NdRange;

/// The most blocks of a grid in each dimension.
const MAX_BLOCKS: [u64; 3] = [(1 << 31) - 1, 65535, 65535];

/// Consecutive groups of one size along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first_group: u64,
    pub groups: u32,
    pub group_size: u32,
}

/// The grids that make up `range`, each as its spans in the three dimensions.
pub fn grids(range: &NdRange) -> impl Iterator<Item = [Span; 3]> {
    let along = |axis: usize| spans(range.global[axis], range.local[axis], MAX_BLOCKS[axis]);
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
        assert_eq!(grids(&range).collect::<Vec<_>>(), expected.as_flattened());
    }
}
