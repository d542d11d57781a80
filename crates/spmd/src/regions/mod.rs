//! Barrier elimination by loop fission: cuts the work-item function at its barriers into regions
//! without any.
//!
//! Each region runs for every item and then names the next. A value that lives across a barrier
//! is recomputed if that is cheap, kept once for the group if it is uniform, once per row of lanes
//! if it has a stride, and otherwise per item.
//!
//! ```text
//! v1: i64 = local_id.0                 region 0:   v1: i64 = local_id.0
//! v2: ptr = ptr_add.4 v0, v1                       v2: ptr = ptr_add.4 v0, v1
//! v3: f32 = load.local.4 v2                        v3: f32 = load.local.4 v2
//! v4: i32 = load.local.4 v0                        v4: i32 = load.local.4 v0
//! barrier                         =>               save.item.0 v3
//! store.local.4 v2, v3                             save.group.1 v4
//! ..v4..                                           save.group.0 1:i64        the next region
//!
//!                                      region 1:   v3: f32 = restore.item.0
//!                                                  v4: i32 = restore.group.1
//!                                                  v1: i64 = local_id.0
//!                                                  v2: ptr = ptr_add.4 v0, v1
//!                                                  store.local.4 v2, v3
//! ```
//!
//! Needs: every barrier is in this function, and private variables are in the frame.
//! Promises: each region has the kernel's parameters, and reducible flow if it is to be vectorised.
//! Trap: a load is never repeated, because another item may have stored there before reaching
//! the barrier.

mod areas;
mod barriers;
mod cut;
mod live;
mod plain;

use crate::item::{self, Item};
use crate::layout::Layout;
use crate::report::{Note, Report};
use crate::shape::{Among, Shapes};
use areas::Areas;
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::{Pass, clean, dispatch, edit, tidy};
use cut::Cutter;
use live::{Keep, KnownShapes};

/// Regions repeat the code that they share, and each barrier saves what lives across it, so both can
/// grow as the square of a kernel's size. Past this size and multiple, the kernel is run [`plain`]ly.
const LARGEST_CUT: usize = 50_000;
const MOST_GROWTH: usize = 6;

/// Code between barriers.
#[derive(Debug)]
pub struct Region {
    pub func: Function,
    /// The regions that may follow; 0 stands for the end of the kernel. If there are several,
    /// the region saves the number of the next in [`crate::saved::NEXT_REGION`].
    pub next: Vec<usize>,
}

impl Region {
    /// Whether it may run at a smaller width than the kernel's. A first lane is saved once for a whole
    /// row, so a part of the row must not change it.
    pub fn can_narrow(&self) -> bool {
        let needs_row = |op: Op| matches!(op, Op::Save(Area::Row(_))) || op.is_sub_group();
        !self.func.insts().any(|inst| needs_row(self.func.op(inst)))
    }
}

#[derive(Debug)]
pub struct Regions {
    /// The first starts the kernel.
    pub regions: Vec<Region>,
    /// The size of what a row of lanes saves.
    pub saved_bytes: u64,
    /// The number of the group's cells.
    pub cells: u32,
}

pub fn split(func: Function, item: &Item, layout: &Layout, report: &mut Report) -> Regions {
    let context = &item.context;
    let has_barriers = func.insts().any(|inst| func.op(inst) == Op::Barrier);
    let (mut regions, Areas { saved_bytes, cells, .. }) = match has_barriers {
        true => context.runner.time(Pass::Regions, || cut_at_barriers(func, item, layout, report)),
        false => (vec![Region { func, next: vec![0] }], Areas::new(layout.width)),
    };
    let was_cut = regions.len() > 1;
    for Region { func, .. } in regions.iter_mut().filter(|_| was_cut) {
        tidy(func, context);
        context.run(Pass::Regions, func, |func| {
            drop_idle_saves(func);
            // A region that begins inside a loop may enter the loop's other paths at several places.
            if layout.width > 1 && !Flow::new(func).loops.reducible {
                dispatch::make_reducible(func);
                tidy(func, &context.trial());
            }
        });
    }
    Regions { regions, saved_bytes, cells }
}

fn cut_at_barriers(
    mut func: Function,
    item: &Item,
    layout: &Layout,
    report: &mut Report,
) -> (Vec<Region>, Areas) {
    let mut cuts = barriers::isolate(&mut func);
    let flow = item::canonicalise(&mut func);
    let analyse = |among| Shapes::new(&func, &flow, item.seeds(layout, among));
    let shapes = flow.loops.reducible.then(|| KnownShapes {
        among_group: analyse(Among::Group),
        among_lanes: (layout.width > 1).then(|| analyse(Among::Lanes)),
    });
    let keeps = live::choose_keeps(&func, &flow, shapes.as_ref());
    let budget = LARGEST_CUT.max(MOST_GROWTH * func.size());
    if !barriers::regions_fit(&func, &cuts, budget)
        || !live::find(&func, &flow, &mut cuts, &keeps, budget)
    {
        return plain::split(func, &flow.cfg, &cuts, layout.width);
    }
    for cut in &cuts {
        let saved = cut.live.iter().filter(|&&value| keeps[value] == Some(Keep::PerItem)).count();
        report.add(func.blocks[cut.before].exit_loc, Note::Barrier { saved });
    }
    // Returning before a barrier that others reach is not allowed, but GPUs put up with it.
    let may_drop_out = shapes.is_none_or(|shapes| {
        shapes
            .among_group
            .partial
            .iter()
            .any(|&(block, _)| cuts.iter().any(|cut| cut.before == block))
    });
    let mut cutter = Cutter::new(func, &flow.cfg, &cuts, keeps, layout.width, may_drop_out);
    let regions = cutter.starts.clone().into_iter().map(|start| {
        let (func, next) = cutter.region(start);
        Region { func, next }
    });
    (regions.collect(), cutter.areas)
}

/// Drops the saves that write back what was restored from the same place.
fn drop_idle_saves(func: &mut Function) {
    edit::rewrite(func, |b, inst| match (b.func.op(inst), b.func.args(inst)) {
        (Op::Save(area), &[value]) if b.func.op(value) == Op::Restore(area) => Some(inst),
        _ => None,
    });
    clean::run(func);
}
