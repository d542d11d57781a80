//! Counts the turns of the loops that have barriers, so that work-items can be told apart when they
//! reach one barrier in different turns.
//!
//! A function is given a hash of the counts of the loops around its call, and adds those of its own.

use cruller_ir::cfg::{Cfg, Dominators, Loops};
use cruller_ir::*;

const COUNTER: Mem = Mem { space: Space::Private, align: 8, volatile: false };
/// Odd, and with its bits well spread.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Turns {
    /// The hash that the function is given.
    outer: Value,
    /// For each block, the header and the counter of each counted loop that it is in.
    around: SecondaryMap<Block, Vec<(Block, Value)>>,
}

impl Turns {
    /// `waits` tells whether an operation may reach a barrier.
    pub fn new(
        b: &mut Builder,
        original: &Function,
        cfg: &Cfg,
        outer: Value,
        waits: impl Fn(Op) -> bool,
    ) -> Turns {
        let mut around = SecondaryMap::<Block, Vec<_>>::new();
        let has_barrier = |&block: &Block| {
            original.blocks[block].insts.iter().any(|&inst| waits(original.op(inst)))
        };
        for found in Loops::new(cfg, &Dominators::new(cfg)).loops {
            if found.blocks.iter().any(has_barrier) {
                let counter = b.slot("", 8, 8);
                found.blocks.iter().for_each(|&block| around[block].push((found.header, counter)));
            }
        }
        Turns { outer, around }
    }

    fn counter_of(&self, header: Block) -> Option<Value> {
        self.around[header].iter().find(|own| own.0 == header).map(|own| own.1)
    }

    /// Comes at the start of a block.
    pub fn enter(&self, b: &mut Builder, block: Block) {
        if let Some(counter) = self.counter_of(block) {
            let count = b.load(Type::I64, counter, COUNTER);
            let count = b.binary_const(BinaryOp::Add, count, 1);
            b.store(counter, count, COUNTER);
        }
    }

    /// Comes before an edge, and resets the counter of a loop that it leads into.
    pub fn leave(&self, b: &mut Builder, from: Block, to: Block) {
        if let Some(counter) =
            self.counter_of(to).filter(|_| self.around[from].iter().all(|own| own.0 != to))
        {
            let zero = b.constant(Type::I64, 0);
            b.store(counter, zero, COUNTER);
        }
    }

    /// The hash at a place in `block`.
    pub fn hash(&self, b: &mut Builder, block: Block) -> Value {
        self.around[block].iter().fold(self.outer, |hash, &(_, counter)| {
            let count = b.load(Type::I64, counter, COUNTER);
            let sum = b.binary(BinaryOp::Add, hash, count);
            b.binary_const(BinaryOp::Mul, sum, MIXER)
        })
    }
}
