//! Chooses how work-items map to SIMD lanes.

use crate::item::{self, Among, Item};
use crate::report::Scalar;

use crate::{Machine, SUB_GROUP_SIZE, cost, waiting};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::dispatch;

/// The widest tile. Masks must fit in 64 bits.
pub const MOST_LANES: u16 = 64;

/// A larger region is compiled once, with masks, to spare the code generator.
pub const LARGEST_VERSIONED: usize = 4000;

/// The most private memory for all lanes together.
const MOST_PRIVATE_BYTES: u64 = 2 << 20;

/// How a group's items are visited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The dimensions of the lanes, of the rows and of what is left.
    Axes([usize; 3]),
    /// By linear local id, so that lanes run on from one row of the group into the next.
    Linear,
}

impl Order {
    /// The dimensions, from the one that changes fastest.
    pub fn axes(self) -> [usize; 3] {
        match self {
            Order::Axes(axes) => axes,
            Order::Linear => [0, 1, 2],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub width: u16,
    pub order: Order,
    /// Whether groups that are neighbours along the lanes run as one.
    pub fused: bool,
}

impl Layout {
    /// The numbers of items along the lanes, the rows and what is left, where they are fixed.
    pub fn extents(&self, facts: &Facts) -> [Option<u64>; 3] {
        match self.order {
            Order::Axes(axes) => axes.map(|axis| {
                facts.local_size.map(|size| size[axis]).filter(|_| !self.fused || axis != axes[0])
            }),
            Order::Linear => [facts.local_size.map(|size| size.iter().product()), Some(1), Some(1)],
        }
    }

    /// Whether the last chunk of a row may have inactive lanes.
    pub fn has_tail(&self, facts: &Facts) -> bool {
        let unfused = Layout { fused: false, ..*self };
        self.width > 1
            && unfused.extents(facts)[0].is_none_or(|extent| extent % u64::from(self.width) != 0)
    }
}

/// Chooses a layout, and prepares `func` for it.
pub fn choose(
    func: &mut Function,
    item: &Item,
    machine: &Machine,
    width: Option<u16>,
) -> (Layout, Option<Scalar>) {
    let facts = item.context.facts;
    let has = |test: &dyn Fn(Op) -> bool| {
        func.insts().chain(func.uses()).any(|value| test(func.op(value)))
    };
    let sub_groups = has(&Op::is_sub_group);
    let local_args = item.kernel.args.iter().any(|arg| arg.kind == ArgKind::Pointer(Space::Local));
    let fusable = [0, 1, 2].map(|axis| {
        !(sub_groups
            || local_args
            || has(&|op| match op {
                Op::Barrier => true,
                Op::Query(Query::LocalId | Query::GroupId | Query::LocalSize, dimension) => {
                    dimension == axis
                }
                Op::GlobalAddr(id) => item.context.module.globals[id].space == Space::Local,
                _ => false,
            }))
    });
    let fused = fusable[0];
    let scalar = Layout { width: 1, order: Order::Axes([0, 1, 2]), fused };
    if sub_groups {
        if !Flow::new(func).loops.reducible {
            dispatch::make_reducible(func);
        }
        let whole_rows = facts
            .local_size
            .is_some_and(|size| size[0] % u64::from(SUB_GROUP_SIZE) == 0 || size[1..] == [1, 1]);
        let order = if whole_rows { scalar.order } else { Order::Linear };
        return (prepared(func, item, Layout { width: SUB_GROUP_SIZE as u16, order, fused }), None);
    }
    if width == Some(1) {
        return (scalar, Some(Scalar::Requested));
    }
    let mut trial = func.clone();
    let flow = item::canonicalise(&mut trial);
    let private_bytes: u64 = func.slots.values().map(|slot| slot.size).sum();
    let obstacle = match () {
        () if !flow.loops.reducible => Some(Scalar::Irreducible),
        () if !waiting::loops(&trial, &flow, facts).is_empty() => Some(Scalar::SpinLock),
        () if private_bytes * u64::from(width.unwrap_or(machine.lanes)) > MOST_PRIVATE_BYTES => {
            Some(Scalar::PrivateMemory)
        }
        () if width.is_none()
            && facts.local_size == Some([1; 3])
            && (!fused || facts.global_size.is_some_and(|size| size[0] == 1)) =>
        {
            Some(Scalar::OneItem)
        }
        () => None,
    };
    if obstacle.is_some() {
        return (scalar, obstacle);
    }
    if let Some(width) = width {
        return (
            prepared(
                func,
                item,
                Layout { width: width.min(MOST_LANES).next_power_of_two(), ..scalar },
            ),
            None,
        );
    }
    crate::pack::run(&mut trial);
    item.context.tidy(&mut trial);
    let flow = item::canonicalise(&mut trial);
    let plain = Layout { width: machine.lanes, ..scalar };
    let mut best =
        (item.with_seeds(&plain, Among::Lanes, |seeds| cost::scalar(&trial, &flow, seeds)), scalar);
    let mut orders = vec![scalar.order];
    if let Some(size) = facts.local_size {
        orders.extend(
            (size[1] > 1 || fusable[1] && facts.work_dim >= Some(2))
                .then_some(Order::Axes([1, 0, 2])),
        );
        orders.extend(
            (size[2] > 1 || fusable[2] && facts.work_dim >= Some(3))
                .then_some(Order::Axes([2, 1, 0])),
        );
        orders.extend(
            (size[0] < u64::from(machine.lanes) && size[1] * size[2] > 1).then_some(Order::Linear),
        );
    }
    for order in orders {
        let axis = order.axes()[0];
        let layout =
            Layout { width: machine.lanes, order, fused: fusable[axis] && order != Order::Linear };
        let mut trial = func.clone();
        prepared(&mut trial, item, layout);
        crate::private::run(&mut trial, item, layout.width, false);
        let flow = item::canonicalise(&mut trial);
        let global = facts.global_size.filter(|_| layout.fused);
        let extent = layout.extents(facts)[0].or(global.map(|size| size[axis]));
        // Fusing groups into one tile must leave work for every thread.
        let share = global.zip(facts.local_size).map_or(u64::MAX, |(global, local)| {
            let groups = (0..3).map(|axis| global[axis] / local[axis]).fold(1, u64::saturating_mul);
            (groups / u64::from(2 * machine.threads))
                .max(1)
                .saturating_mul(local[axis])
                .checked_next_power_of_two()
                .unwrap_or(u64::MAX)
        });
        let most = share.min(MOST_PRIVATE_BYTES / private_bytes.max(1));
        let (cost, width) =
            cost::Tiles::new(&trial, &flow, item, &layout).best_width(machine, extent, most);
        // A later order must be clearly better, since programs lay data out for the first.
        if cost < best.0 * if order == scalar.order || best.1.width == 1 { 1.0 } else { 0.85 } {
            best = (cost, Layout { width, ..layout });
        }
    }
    (prepared(func, item, best.1), (best.1.width == 1).then_some(Scalar::Cheaper))
}

fn prepared(func: &mut Function, item: &Item, layout: Layout) -> Layout {
    if layout.order == Order::Linear {
        item.linearise_ids(func);
    }
    if layout.width > 1 {
        crate::bundles::widen_narrow_accesses(func);
        item.context.tidy(func);
    }
    layout
}
