//! The control-flow graph's order, dominators and loops.

use crate::{Block, EdgeId, Function, SecondaryMap};
use smallvec::SmallVec;

const UNREACHED: u32 = u32::MAX;

/// The reachable blocks and their predecessors.
#[derive(Debug)]
pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<Block>,
    pub preds: SecondaryMap<Block, SmallVec<[EdgeId; 2]>>,
    position: SecondaryMap<Block, u32>,
}

impl Cfg {
    pub fn new(func: &Function) -> Cfg {
        let mut position = SecondaryMap::with_default(UNREACHED);
        let mut order = Vec::with_capacity(func.blocks.len());
        let mut stack = vec![(func.entry(), 0)];
        position[func.entry()] = 0;
        while let Some((block, next)) = stack.last_mut() {
            // Taking the last edge first puts a branch's true side first in the order.
            let Some(edge) = func.blocks[*block].exit.edges().iter().rev().nth(*next) else {
                order.push(*block);
                stack.pop();
                continue;
            };
            *next += 1;
            if position[edge.to] == UNREACHED {
                position[edge.to] = 0;
                stack.push((edge.to, 0));
            }
        }
        order.reverse();
        let mut preds = SecondaryMap::<Block, SmallVec<_>>::new();
        preds.resize(func.blocks.len());
        for (at, &block) in (0..).zip(&order) {
            position[block] = at;
            for (index, edge) in func.blocks[block].exit.edges().iter().enumerate() {
                preds[edge.to].push((block, index));
            }
        }
        Cfg { order, preds, position }
    }

    pub fn reaches(&self, block: Block) -> bool {
        self.position[block] != UNREACHED
    }

    /// A block's place in [`Cfg::order`].
    pub fn position(&self, block: Block) -> usize {
        self.position[block] as usize
    }

    /// Whether an edge goes backwards in the order, and so closes a cycle.
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.position[to] <= self.position[from]
    }
}

/// The dominator tree.
#[derive(Debug)]
pub struct Dominators {
    parent: SecondaryMap<Block, Option<Block>>,
    /// The preorder numbers of a block's subtree.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    /// The iterative algorithm of Cooper, Harvey and Kennedy. A block's parent is where the paths up the
    /// tree from its predecessors meet. In reverse postorder, the later of two blocks is the one to move up.
    pub fn new(cfg: &Cfg) -> Dominators {
        let mut parent = vec![usize::MAX; cfg.order.len()];
        parent[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (at, &block) in cfg.order.iter().enumerate().skip(1) {
                let known = cfg.preds[block].iter().rev().map(|&(pred, _)| cfg.position(pred));
                let common =
                    known.filter(|&pred| parent[pred] != usize::MAX).reduce(|mut a, mut b| {
                        while a != b {
                            (a, b) = if a > b { (parent[a], b) } else { (a, parent[b]) };
                        }
                        a
                    });
                let common = common.expect("a predecessor comes earlier in the order");
                changed |= std::mem::replace(&mut parent[at], common) != common;
            }
        }
        // Numbering each subtree as one range makes `dominates` two comparisons.
        let mut size = vec![1; parent.len()];
        for at in (1..parent.len()).rev() {
            size[parent[at]] += size[at];
        }
        let mut tree = Dominators { parent: SecondaryMap::new(), span: SecondaryMap::new() };
        let mut free = vec![1; parent.len()];
        tree.span[cfg.order[0]] = (0, size[0]);
        for (at, &block) in cfg.order.iter().enumerate().skip(1) {
            let start = free[parent[at]];
            free[parent[at]] += size[at];
            free[at] = start + 1;
            tree.span[block] = (start, start + size[at]);
            tree.parent[block] = Some(cfg.order[parent[at]]);
        }
        tree
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// Whether every path to `b` passes `a`. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        (self.span[a].0..self.span[a].1).contains(&self.span[b].0)
    }

    /// A block's number in a preorder walk of the tree.
    pub fn preorder(&self, block: Block) -> u32 {
        self.span[block].0
    }

    /// For each block, the joins where its dominance ends.
    pub fn frontiers(&self, cfg: &Cfg) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
        let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        for &join in cfg.order.iter().filter(|&&block| cfg.preds[block].len() > 1) {
            for &(mut at, _) in &cfg.preds[join] {
                while Some(at) != self.parent[join] && frontiers[at].last() != Some(&join) {
                    frontiers[at].push(join);
                    let Some(up) = self.parent[at] else { break };
                    at = up;
                }
            }
        }
        frontiers
    }
}

/// A natural loop.
#[derive(Debug)]
pub struct Loop {
    pub header: Block,
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Its blocks and those of its inner loops, in reverse postorder.
    pub blocks: Vec<Block>,
}

/// The natural loops. An inner loop comes before the loop around it.
#[derive(Debug)]
pub struct Loops {
    pub loops: Vec<Loop>,
    /// Whether every cycle is entered at one block, and so is a natural loop.
    pub reducible: bool,
    innermost: SecondaryMap<Block, Option<usize>>,
}

impl Loops {
    /// Walks backwards from each back edge, inner headers first, as in Havlak's algorithm.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut found =
            Loops { loops: Vec::new(), reducible: true, innermost: SecondaryMap::new() };
        for &header in cfg.order.iter().rev() {
            let mut stack = Vec::new();
            for &(pred, _) in cfg.preds[header].iter().filter(|pred| cfg.retreats(pred.0, header)) {
                if dominators.dominates(header, pred) {
                    stack.push(pred);
                } else {
                    found.reducible = false;
                }
            }
            if !stack.is_empty() {
                found.collect(cfg, header, stack);
            }
        }
        for index in (0..found.loops.len()).rev() {
            found.loops[index].depth =
                found.loops[index].parent.map_or(1, |up| found.loops[up].depth + 1);
        }
        for &block in &cfg.order {
            let mut at = found.innermost[block];
            while let Some(index) = at {
                found.loops[index].blocks.push(block);
                at = found.loops[index].parent;
            }
        }
        found
    }

    fn collect(&mut self, cfg: &Cfg, header: Block, mut stack: Vec<Block>) {
        let index = self.loops.len();
        self.loops.push(Loop { header, parent: None, depth: 0, blocks: Vec::new() });
        self.innermost[header] = Some(index);
        while let Some(mut block) = stack.pop() {
            if let Some(mut inner) = self.innermost[block] {
                while let Some(up) = self.loops[inner].parent {
                    inner = up;
                }
                if inner == index {
                    continue;
                }
                self.loops[inner].parent = Some(index);
                block = self.loops[inner].header;
            } else {
                self.innermost[block] = Some(index);
            }
            stack.extend(cfg.preds[block].iter().map(|&(pred, _)| pred));
        }
    }

    /// The innermost loop around a block.
    pub fn of(&self, block: Block) -> Option<usize> {
        self.innermost[block]
    }

    /// The loops around a block, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.of(block), |&index| self.loops[index].parent)
    }

    pub fn contains(&self, index: usize, block: Block) -> bool {
        self.around(block).any(|outer| outer == index)
    }

    /// The loop that starts at a block.
    pub fn headed_by(&self, block: Block) -> Option<usize> {
        self.of(block).filter(|&index| self.loops[index].header == block)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |index| self.loops[index].depth)
    }
}

/// All three analyses of one function.
#[derive(Debug)]
pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Flow {
    pub fn new(func: &Function) -> Flow {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        Flow { loops: Loops::new(&cfg, &dominators), cfg, dominators }
    }
}

/// The block that defines each value of the reachable code. Constants and addresses have none.
pub fn homes(func: &Function, cfg: &Cfg) -> SecondaryMap<crate::Value, Option<Block>> {
    let mut homes = SecondaryMap::new();
    homes.resize(func.values.len());
    for &block in &cfg.order {
        for &value in func.blocks[block].params.iter().chain(&func.blocks[block].insts) {
            homes[value] = Some(block);
        }
    }
    homes
}
