//! Runs a kernel with barriers as one region that is repeated, each time from where it stopped.
//!
//! Every value that leaves its block lives in memory, so the code is slow, but its size is in step
//! with the kernel's however many values and paths cross the barriers.

use super::{Cut, MEM, Region, Regions, reserve, stored_type};
use crate::item::{Extra, Item};
use cruller_ir::cfg::{self, Cfg};
use cruller_ir::*;
use cruller_opt::edit::{self, Storage};

/// A place in an item's saved bytes.
#[derive(Clone, Copy)]
struct Area<'a> {
    item: &'a Item<'a>,
    offset: u64,
    ty: Type,
}

impl Area<'_> {
    fn address(self, b: &mut Builder) -> Value {
        let [lane, saved] =
            [Extra::Lane, Extra::Saved].map(|extra| self.item.extra(&b.func, extra));
        let own = b.ptr_add(saved, lane, stored_type(self.ty).size());
        b.ptr_offset(own, self.offset as i64)
    }

    fn set_number(self, b: &mut Builder, number: usize) {
        let number = b.constant(self.ty, number as u64);
        self.set(b, number);
    }
}

impl Storage for Area<'_> {
    fn get(self, b: &mut Builder) -> Value {
        let address = self.address(b);
        let stored = b.load(stored_type(self.ty), address, MEM);
        if self.ty.is_bool() { b.compare_const(CompareOp::Ne, stored, 0) } else { stored }
    }

    fn set(self, b: &mut Builder, value: Value) {
        let (address, stored) =
            (self.address(b), b.cast(CastOp::SExt, stored_type(self.ty), value));
        b.store(address, stored, MEM);
    }
}

pub(super) fn split(
    mut func: Function,
    cfg: &Cfg,
    cuts: &[Cut],
    item: &Item,
    width: u16,
) -> Regions {
    let mut saved_bytes = 0u64;
    let mut allocate = |ty| {
        let offset = reserve(&mut saved_bytes, stored_type(ty).size() * u64::from(width));
        Area { item, offset, ty }
    };
    // The index in `starts` at which an item goes on.
    let stop = allocate(Type::I32);
    let (homes, mut areas) = (cfg::homes(&func, cfg), SecondaryMap::<Value, Option<Area>>::new());
    for (value, _) in super::distant_uses(&func, cfg, &homes) {
        if homes[value].is_some_and(|home| home != func.entry()) && areas[value].is_none() {
            areas[value] = Some(allocate(func.ty(value)));
        }
    }
    edit::demote(&mut func, &cfg.order, &areas, |value, block| homes[value] != Some(block));

    let mut opening = Function::define(&func.name, &func.params, &[], Linkage::Internal);
    edit::build(&mut opening, |b| stop.set_number(b, 0));
    edit::build(&mut func, |b| {
        let (entry, finished) = (b.func.entry(), b.func.add_block());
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
            let (cell, again) = (item.extra(&b.func, Extra::Carried), b.constant(Type::I64, 1));
            b.store(cell, again, MEM);
            b.ret(&[]);
        }
        b.block = entry;
        let number = stop.get(b);
        jump_by_number(b, number, 0, &starts);
    });
    item.context.tidy(&mut func);
    super::make_vectorisable(&mut func, item, width);
    let regions = vec![Region::new(opening, item, vec![1]), Region::new(func, item, vec![0, 1])];
    Regions { regions, carried: Vec::new(), saved_bytes }
}

/// Jumps to one of `targets`, which are numbered from `first`.
fn jump_by_number(b: &mut Builder, number: Value, first: usize, targets: &[Block]) {
    if let [only] = targets {
        return b.jump(*only, &[]);
    }
    let (lower, upper) = targets.split_at(targets.len() / 2);
    let (middle, [below, above]) = (first + lower.len(), [(); 2].map(|()| b.func.add_block()));
    let is_below = b.compare_const(CompareOp::ULt, number, middle as u64);
    b.branch(is_below, below, above);
    for (block, first, targets) in [(below, first, lower), (above, middle, upper)] {
        b.block = block;
        jump_by_number(b, number, first, targets);
    }
}
