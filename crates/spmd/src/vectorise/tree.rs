//! Orders the blocks for running one after another.
//!
//! The order is that of the dominator tree, except that what follows a loop hangs from its
//! header and comes after its body. Skipping a block skips its subtree, so every definition
//! still dominates its uses.
//!
//! ```text
//! if (c) { while (d) { B } C } D       entry              order: entry, header, B, C, D
//!                                        header           Flagged if c is uniform, else Masked
//!                                          inner: B
//!                                          after: C
//!                                        D                Always
//! ```

use crate::shape::Shapes;
use cruller_ir::cfg::Flow;
use cruller_ir::*;

/// Which lanes run a block, given those that ran its parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Entry {
    /// The same ones.
    #[default]
    Always,
    /// The same ones or none.
    Flagged,
    /// Any of them.
    Masked,
}

#[derive(Debug, Default)]
pub struct Tree {
    /// The children that run in the same iteration as a block.
    pub inner: SecondaryMap<Block, Vec<Block>>,
    /// The children of a header that run after its loop.
    pub after: SecondaryMap<Block, Vec<Block>>,
    pub entry: SecondaryMap<Block, Entry>,
}

impl Tree {
    pub fn new(func: &Function, flow: &Flow, shapes: &Shapes) -> Tree {
        let mut tree = Tree::default();
        let mut parents = SecondaryMap::<Block, Option<Block>>::new();
        for &block in &flow.cfg.order {
            let Some(dominator) = flow.dominators.parent(block) else { continue };
            let left = flow
                .loops
                .around(dominator)
                .take_while(|&index| !flow.loops.contains(index, block))
                .last();
            let parent = left.map_or(dominator, |index| flow.loops.loops[index].header);
            parents[block] = Some(parent);
            if left.is_some() { &mut tree.after[parent] } else { &mut tree.inner[parent] }
                .push(block);
        }
        let mut order = Vec::new();
        let mut position = SecondaryMap::<Block, usize>::new();
        let mut pending = vec![func.entry()];
        while let Some(block) = pending.pop() {
            position[block] = order.len();
            order.push(block);
            pending.extend(tree.children(block).rev());
        }
        // A child always runs unless some edge since its parent jumps past it.
        let mut farthest = SecondaryMap::<Block, usize>::new();
        for &block in order.iter().rev() {
            let mut reach = func.blocks[block]
                .exit
                .edges()
                .iter()
                .map(|edge| position[edge.to])
                .max()
                .unwrap_or(0);
            for child in tree.children(block).collect::<Vec<_>>() {
                if reach > position[child] {
                    tree.entry[child] = Entry::Flagged;
                }
                reach = reach.max(farthest[child]);
            }
            farthest[block] = reach;
        }
        for &(block, origin) in &shapes.partial {
            if parents[block].is_some_and(|parent| flow.dominators.dominates(parent, origin)) {
                tree.entry[block] = Entry::Masked;
            }
        }
        tree
    }

    fn children(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.inner[block].iter().chain(&self.after[block]).copied()
    }
}
