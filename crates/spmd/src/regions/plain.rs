//! Runs a kernel with barriers as one region that is repeated, each time from where it stopped.
//!
//! Every value that leaves its block lives in memory, so the code is slow, but its size is in step
//! with the kernel's however many values and paths cross the barriers.

use super::Region;
use super::areas::{self, Areas};
use super::barriers::Cut;
use super::live::distant_uses;
use crate::saved::NEXT_REGION;
use cruller_ir::cfg::{self, Cfg};
use cruller_ir::*;
use cruller_opt::edit::{self, Storage};

/// An item's own area, and the type of its value.
#[derive(Clone, Copy)]
struct Home {
    area: Area,
    ty: Type,
}

impl Home {
    fn set_number(self, b: &mut Builder, number: usize) {
        let number = b.constant(self.ty, number as u64);
        self.set(b, number);
    }
}

impl Storage for Home {
    fn get(self, b: &mut Builder) -> Value {
        areas::restore(b, self.area, self.ty)
    }

    fn set(self, b: &mut Builder, value: Value) {
        areas::save(b, self.area, value);
    }
}

pub fn split(mut func: Function, cfg: &Cfg, cuts: &[Cut], width: u16) -> (Vec<Region>, Areas) {
    let mut areas = Areas::new(width);
    let mut allocate = |ty| Home { area: areas.per_item(ty), ty };
    // The index in `starts` at which an item goes on.
    let stop = allocate(Type::I32);
    let blocks = cfg::homes(&func, cfg);
    let mut homes = SecondaryMap::<Value, Option<Home>>::new();
    for (value, _) in distant_uses(&func, cfg, &blocks) {
        if blocks[value].is_some_and(|block| block != func.entry()) {
            homes[value].get_or_insert_with(|| allocate(func.ty(value)));
        }
    }
    edit::demote(&mut func, &cfg.order, &homes, |value, block| blocks[value] != Some(block));

    let mut opening = Function::define(&func.name, &func.params, &[], Linkage::Internal);
    edit::build(&mut opening, |b| stop.set_number(b, 0));
    edit::build(&mut func, |b| {
        let entry = b.func.entry();
        let finished = b.func.add_block();
        let first = b.func.blocks[entry].exit.edges()[0].to;
        let starts: Vec<Block> =
            [first].into_iter().chain(cuts.iter().map(|cut| cut.after)).chain([finished]).collect();
        for &block in &cfg.order {
            if b.func.blocks[block].exit.edges().is_empty() {
                b.block = block;
                stop.set_number(b, starts.len() - 1);
            }
        }
        for (number, cut) in (1..).zip(cuts) {
            b.block = cut.before;
            stop.set_number(b, number);
            let again = b.constant(Type::I64, 1);
            areas::save(b, NEXT_REGION, again);
            b.ret(&[]);
        }
        b.block = entry;
        let number = stop.get(b);
        jump_by_number(b, number, 0, &starts);
    });
    (vec![Region { func: opening, next: vec![1] }, Region { func, next: vec![0, 1] }], areas)
}

/// Jumps to one of `targets`, which are numbered from `first`.
fn jump_by_number(b: &mut Builder, number: Value, first: usize, targets: &[Block]) {
    if let [only] = targets {
        return b.jump(*only, &[]);
    }
    let (lower, upper) = targets.split_at(targets.len() / 2);
    let middle = first + lower.len();
    let [below, above] = [(); 2].map(|()| b.func.add_block());
    let is_below = b.compare_const(CompareOp::ULt, number, middle as u64);
    b.branch(is_below, below, above);
    for (block, first, targets) in [(below, first, lower), (above, middle, upper)] {
        b.block = block;
        jump_by_number(b, number, first, targets);
    }
}
