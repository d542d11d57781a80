//! Narrows the addresses that have no stride as they stand.
//!
//! An `int` index can wrap between two lanes, so its extension has no stride. Narrowing
//! ([`addresses`]) gives the stride back to an index that is accessed, and lets a gather use 32-bit
//! lanes. Where the object's size is unknown, the lanes' addresses are compared at run time instead.
//!
//! Needs: private variables are laid out, and barriers are not yet cut, which would hide the roots.
//! Promises: every access that runs reaches the same address.
//! Trap: narrowing costs an addition, so an address that has a stride already is left alone.

use crate::item::{self, Item};
use crate::layout::Layout;
use crate::shape::{Among, Shapes};
use cruller_ir::*;
use cruller_opt::addresses::{self, IndexLimits, Narrowing};
use cruller_opt::{Pass, tidy};

/// A gather instruction scales its indices by 8 at most.
pub const GATHER_SHIFT: u32 = 3;

pub fn narrow(func: &mut Function, item: &Item, layout: &Layout) {
    let mut canonical = func.clone();
    let flow = item::canonicalise(&mut canonical);
    let shapes = Shapes::new(&canonical, &flow, item.seeds(layout, Among::Lanes));
    let varies = |value| shapes.of(value).stride.is_none();
    let is_access =
        |&inst: &Value| matches!(func.op(inst), Op::Load(_) | Op::Store(_) | Op::Atomic(..));
    let accesses = func.insts().filter(is_access).filter(|&inst| varies(canonical.args(inst)[0]));
    let narrowing = Narrowing {
        limits: IndexLimits::I32,
        accesses: accesses.collect(),
        most_shift: GATHER_SHIFT,
        follows: &varies,
    };
    if narrowing.accesses.is_empty() {
        return;
    }
    item.context.run(Pass::Indices, func, |func| {
        addresses::narrow(func, item.objects(), &narrowing);
        addresses::split_constants(func, narrowing.limits);
    });
    tidy(func, &item.context);
}
