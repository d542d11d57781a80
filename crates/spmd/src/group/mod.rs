//! Builds the work-group function: a loop over groups and, in it, a loop over items per region.
//!
//! ```text
//! for each group:
//!     region 0:  for each tile: ..      then go to the region whose number it saved
//!     region 1:  for each tile: ..
//! ```
//!
//! Needs: regions, from [`crate::regions`].
//! Promises: the result is of [`Stage::Vector`].
//! Trap: the first tile of a region may already save to a cell, so cells are read before the loop.

mod numbering;
mod params;
mod surroundings;
mod tiles;
mod traces;

pub use params::{CONSTANT, PARAMS, Param, is_chained};
pub use surroundings::FrameLayout;

use crate::item::Item;
use crate::layout::Layout;
use crate::regions::{Region, Regions};
use crate::report::Report;
use crate::saved::{self, CELL_BYTES, NEXT_REGION};
use cruller_ir::*;
use rustc_hash::FxHashMap;
use surroundings::Group;

/// `shown` is there if a debugger is to see variables, and has those that are in the frame.
pub fn build(
    item: &Item,
    layout: Layout,
    regions: Regions,
    frame: FrameLayout,
    shown: Option<Vec<debug::Variable>>,
    report: &mut Report,
) -> Function {
    let facts = item.context.facts;
    let kernel_params = &item.context.module.functions[item.kernel.func].params;
    let is_local = |index: usize| item.kinds[index] == ArgKind::Pointer(Space::Local);
    let arg_types = kernel_params
        .iter()
        .enumerate()
        .map(|(index, &ty)| if is_local(index) { Type::I64 } else { ty });
    let params: Vec<_> = PARAMS.into_iter().chain(arg_types).collect();
    let mut builder =
        Builder::new(Function::define(&item.kernel.name, &params, &[], Linkage::Internal));
    let b = &mut builder;
    let args = (0..kernel_params.len()).map(|index| {
        let value = b.func.param(PARAMS.len() + index);
        if is_local(index) { b.ptr_add(Param::Local.of(b), value, 1) } else { value }
    });
    let args: Vec<_> = args.collect();
    let zero = b.constant(Type::I64, 0);
    let mut group = Group {
        item,
        layout,
        frame,
        args: &args,
        cells: b.slot("", CELL_BYTES * u64::from(regions.cells), CELL_BYTES),
        queries: params::launch_queries(b, facts),
        origin: [zero; 3],
        extents: [zero; 3],
        carried: FxHashMap::default(),
        shown: shown.map(|framed| traces::Shown::new(b, framed)),
    };
    let counts = [0, 1, 2].map(|axis| group.queries[&(Query::NumGroups, axis)]);
    numbering::each_run(b, counts, layout.merged_axis(), facts, |b, run| {
        group.enter(b, run);
        traces::note_group(b, &group);
        run_regions(b, &mut group, regions.regions, report);
    });
    if b.func.insts().any(|inst| matches!(b.func.op(inst), Op::Stream(_))) {
        b.inst(Op::Fence(Scope::Device), Type::VOID, &[]);
    }
    cruller_opt::promote::run(&mut builder.func);
    builder.func
}

fn run_regions(b: &mut Builder, group: &mut Group, regions: Vec<Region>, report: &mut Report) {
    let blocks: Vec<_> = regions.iter().map(|_| b.func.add_block()).collect();
    let end = b.func.add_block();
    b.jump(blocks[0], &[]);
    let widths = tiles::choose_widths(group, &regions);
    for ((region, widths), &block) in regions.into_iter().zip(widths).zip(&blocks) {
        b.block = block;
        let Region { func, next } = region;
        let cell = |b: &mut Builder, area, ty| saved::address(b, area, ty, |_, _| group.cells);
        let carried = func.insts().filter_map(|inst| match func.op(inst) {
            Op::Restore(area @ Area::Group(number)) => {
                let address = cell(b, area, func.ty(inst));
                Some((number, b.load(func.ty(inst), address, Mem::SCRATCH)))
            }
            _ => None,
        });
        let carried = carried.collect();
        // Unless some item saves another number, the kernel is over.
        let next_region = cell(b, NEXT_REGION, Type::I64);
        let over = b.constant(Type::I64, 0);
        b.store(next_region, over, Mem::SCRATCH);
        group.carried = carried;
        tiles::run_region(b, &group.at_width(widths.own), func, widths, report);
        let chosen = b.load(Type::I64, next_region, Mem::SCRATCH);
        dispatch(b, chosen, &next, |number| if number == 0 { end } else { blocks[number] });
    }
    b.block = end;
}

/// Jumps to the region whose number is `chosen`, which is one of `next`.
fn dispatch(b: &mut Builder, chosen: Value, next: &[usize], target: impl Fn(usize) -> Block) {
    for &number in next.iter().skip(1) {
        let is_next = b.compare_const(CompareOp::Eq, chosen, number as u64);
        let other = b.func.add_block();
        b.branch(is_next, target(number), other);
        b.block = other;
    }
    b.jump(target(next.first().copied().unwrap_or(0)), &[]);
}
