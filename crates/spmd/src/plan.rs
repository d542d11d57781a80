//! Chooses how work-items map to SIMD lanes.

use crate::item::{self, Among, Item};
use crate::report::{Report, Scalar};

use crate::{Machine, SUB_GROUP_SIZE, cost};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::dispatch;
use cruller_opt::waiting::Progress;
use serde::{Deserialize, Serialize};

/// The widest tile. Masks must fit in 64 bits.
pub const MOST_LANES: u16 = 64;

/// A larger region is compiled once, with masks, to spare the code generator.
pub const LARGEST_VERSIONED: usize = 4000;

/// A tile grows past one register only while it has no more operations than this.
const LARGEST_WIDENED: usize = 12_000;

/// Past this [`span`], vectorising would itself take many seconds.
const LONGEST_SPAN: usize = 1_000_000;

/// How far off the estimates can be, mostly for what they cannot know: how branches go, and what
/// stays in the cache.
const DOUBT: f64 = 4.0;

/// The most private memory for all lanes together.
const MOST_PRIVATE_BYTES: u64 = 2 << 20;

/// The order of the dimensions when lanes run along each.
const AXES: [[usize; 3]; 3] = [[0, 1, 2], [1, 0, 2], [2, 1, 0]];

/// How a group's items are visited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// How many items' private and saved values lie side by side. It is the kernel's width, and
    /// stays so for code that runs at a smaller one.
    pub stored: u16,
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

    /// The dimension along which neighbouring groups run as one.
    pub fn fused_axis(&self) -> Option<usize> {
        self.fused.then_some(self.order.axes()[0])
    }

    /// How many such neighbours it takes to fill the lanes.
    pub fn groups_per_tile(&self, facts: &Facts) -> u64 {
        let own = facts.local_size.zip(self.fused_axis()).map(|(size, axis)| size[axis]);
        own.map_or(1, |own| u64::from(self.width).div_ceil(own))
    }

    /// How many rows of lanes a group has, if that is fixed.
    pub fn frames(&self, facts: &Facts) -> Option<u64> {
        let [along, rows, rest] = self.extents(facts);
        Some(along?.div_ceil(self.width.into()) * rows? * rest?)
    }

    /// Whether the last chunk of a row may have inactive lanes.
    pub fn has_tail(&self, facts: &Facts) -> bool {
        let unfused = Layout { fused: false, ..*self };
        self.width > 1
            && unfused.extents(facts)[0].is_none_or(|extent| extent % u64::from(self.width) != 0)
    }
}

/// A layout, but for what follows from the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mapping {
    pub width: u16,
    pub(crate) order: Order,
}

impl Mapping {
    /// Lanes along the first dimension.
    pub fn plain(width: u16) -> Mapping {
        Mapping::along(Some(0), width)
    }

    /// Lanes along a dimension, or else along the linear local id.
    pub fn along(dimension: Option<usize>, width: u16) -> Mapping {
        let order = dimension.map_or(Order::Linear, |axis| Order::Axes(AXES[axis]));
        Mapping { width: width.min(MOST_LANES).next_power_of_two(), order }
    }
}

#[derive(Debug)]
pub struct Plan {
    pub layout: Layout,
    /// Why the width is 1.
    pub scalar: Option<Scalar>,
    /// What is worth measuring against it, the most promising first.
    pub rivals: Vec<Mapping>,
}

impl Plan {
    /// A report that so far has only what the plan decided.
    pub fn report(&self) -> Report {
        let Layout { width, order, fused, .. } = self.layout;
        let dimension = (order != Order::Linear).then_some(order.axes()[0]);
        Report { width, rows: 1, dimension, fused, scalar: self.scalar, ..Report::default() }
    }
}

/// Chooses a layout, unless one is `wanted` and possible, and prepares `func` for it.
pub fn choose(
    func: &mut Function,
    item: &Item,
    machine: &Machine,
    wanted: Option<Mapping>,
) -> Plan {
    let has_sub_groups = func.insts().any(|inst| func.op(inst).is_sub_group());
    let planner = Planner {
        item,
        machine,
        fusable: [0, 1, 2].map(|axis| !has_sub_groups && is_fusable(func, item, axis)),
        private_bytes: func.slots.values().map(|slot| slot.size).sum(),
    };
    let (mapping, scalar, rivals) = if has_sub_groups {
        (for_sub_groups(func, item.context.facts), None, Vec::new())
    } else if let Some(obstacle) = planner.obstacle(func, wanted) {
        (Mapping::plain(1), Some(obstacle), Vec::new())
    } else if let Some(wanted) = wanted {
        (wanted, None, Vec::new())
    } else {
        let (best, rivals) = planner.rank(&planner.candidates(func));
        (best, (best.width == 1).then_some(Scalar::Cheaper), rivals)
    };
    let layout = planner.layout(mapping);
    prepare(func, item, layout);
    Plan { layout, scalar, rivals }
}

/// How many blocks all forward edges together pass over. A mask must be kept over each.
fn span(func: &Function, Flow { cfg, .. }: &Flow) -> usize {
    let edges = cfg.order.iter().enumerate().flat_map(|(at, &block)| {
        func.blocks[block].exit.edges().iter().map(move |edge| (at, edge.to))
    });
    edges.map(|(at, to)| cfg.position(to).saturating_sub(at)).sum()
}

/// Whether the kernel cannot tell one group from its neighbours along an axis.
fn is_fusable(func: &Function, item: &Item, axis: u8) -> bool {
    let local_args = item.kernel.args.iter().any(|arg| arg.kind == ArgKind::Pointer(Space::Local));
    let tells = |value| match func.op(value) {
        Op::Barrier => true,
        Op::Query(Query::LocalId | Query::GroupId | Query::LocalSize, dimension) => {
            dimension == axis
        }
        Op::GlobalAddr(id) => item.context.module.globals[id].space == Space::Local,
        _ => false,
    };
    // Running groups as one changes the order of their items, which a kernel that waits can tell.
    !local_args && !item.progress.may_wait() && !func.insts().chain(func.uses()).any(tells)
}

fn for_sub_groups(func: &mut Function, facts: &Facts) -> Mapping {
    if !Flow::new(func).loops.reducible {
        dispatch::make_reducible(func);
    }
    let plain = Mapping::plain(SUB_GROUP_SIZE as u16);
    let whole_rows = facts
        .local_size
        .is_some_and(|size| size[0] % u64::from(SUB_GROUP_SIZE) == 0 || size[1..] == [1, 1]);
    if whole_rows { plain } else { Mapping { order: Order::Linear, ..plain } }
}

fn prepare(func: &mut Function, item: &Item, layout: Layout) {
    if layout.order == Order::Linear {
        item.linearise_ids(func);
    }
    if layout.width > 1 {
        crate::bundles::widen_narrow_accesses(func);
        item.context.tidy(func);
    }
}

/// A mapping with its estimated cycles per work-item.
#[derive(Clone, Copy)]
struct Candidate {
    mapping: Mapping,
    cycles: f64,
    /// Whether a tile may span groups, so that it matters how they are numbered.
    spans_groups: bool,
}

struct Planner<'a> {
    item: &'a Item<'a>,
    machine: &'a Machine,
    fusable: [bool; 3],
    private_bytes: u64,
}

impl Planner<'_> {
    fn layout(&self, Mapping { width, order }: Mapping) -> Layout {
        Layout {
            width,
            stored: width,
            order,
            fused: order != Order::Linear && self.fusable[order.axes()[0]],
        }
    }

    fn obstacle(&self, func: &Function, wanted: Option<Mapping>) -> Option<Scalar> {
        let (facts, width) = (self.item.context.facts, wanted.map(|wanted| wanted.width));
        if width == Some(1) {
            return Some(Scalar::Requested);
        }
        let mut trial = func.clone();
        let flow = item::canonicalise(&mut trial);
        let alone = facts.local_size == Some([1; 3])
            && (!self.fusable[0] || facts.global_size.is_some_and(|size| size[0] == 1));
        if !flow.loops.reducible {
            Some(Scalar::Irreducible)
        } else if span(&trial, &flow) > LONGEST_SPAN {
            Some(Scalar::TooLarge)
        } else if self.item.progress == Progress::Waits {
            Some(Scalar::SpinLock)
        } else if self.private_bytes * u64::from(width.unwrap_or(self.machine.lanes))
            > MOST_PRIVATE_BYTES
        {
            Some(Scalar::PrivateMemory)
        } else {
            (width.is_none() && alone).then_some(Scalar::OneItem)
        }
    }

    /// Width 1, and then each order's widths from the narrowest.
    fn candidates(&self, func: &Function) -> Vec<Candidate> {
        let mut packed = func.clone();
        item::canonicalise(&mut packed);
        crate::pack::run(&mut packed);
        self.item.context.tidy(&mut packed);
        let flow = item::canonicalise(&mut packed);
        let register = self.layout(Mapping::plain(self.machine.lanes));
        let cycles = self
            .item
            .with_seeds(&register, Among::Lanes, |seeds| cost::scalar(&packed, &flow, seeds));
        let scalar = Candidate { mapping: Mapping::plain(1), cycles, spans_groups: false };
        let vectors = self.orders().into_iter().flat_map(|order| self.widths(func, order));
        std::iter::once(scalar).chain(vectors).collect()
    }

    fn orders(&self) -> Vec<Order> {
        let (facts, mut orders) = (self.item.context.facts, vec![Order::Axes(AXES[0])]);
        let Some(size) = facts.local_size else { return orders };
        for axes @ [axis, ..] in [AXES[1], AXES[2]] {
            let has_neighbours = self.fusable[axis] && facts.work_dim > Some(axis as u8);
            orders.extend((size[axis] > 1 || has_neighbours).then_some(Order::Axes(axes)));
        }
        let short_rows = size[0] < u64::from(self.machine.lanes) && size[1] * size[2] > 1;
        orders.extend(short_rows.then_some(Order::Linear));
        orders
    }

    fn widths(&self, func: &Function, order: Order) -> Vec<Candidate> {
        let Planner { item, machine, .. } = *self;
        let (facts, axis) = (item.context.facts, order.axes()[0]);
        let layout = self.layout(Mapping { width: machine.lanes, order });
        let mut trial = func.clone();
        prepare(&mut trial, item, layout);
        crate::private::run(&mut trial, item, layout.width, false);
        crate::indices::narrow(&mut trial, item, &layout);
        let flow = item::canonicalise(&mut trial);
        let tiles = cost::Tiles::new(&trial, &flow, item, &layout);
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
        // A row of unknown length may leave most of a wide tile empty.
        let widest = if extent.is_some() { MOST_LANES } else { 2 * machine.lanes };
        let most = share.min(MOST_PRIVATE_BYTES / self.private_bytes.max(1)).min(widest.into());
        let fits = |&width: &u16| {
            u64::from(width) <= most
                && (width <= machine.lanes || tiles.code_size(machine, width) <= LARGEST_WIDENED)
        };
        let candidate = |width: u16| Candidate {
            mapping: Mapping { width, order },
            cycles: tiles.at_width(machine, width, extent),
            spans_groups: layout.fused
                && facts.local_size.is_none_or(|size| size[axis] < width.into()),
        };
        (1..=MOST_LANES.ilog2()).map(|power| 1 << power).filter(fits).map(candidate).collect()
    }

    /// The best candidate, and its rivals.
    fn rank(&self, candidates: &[Candidate]) -> (Mapping, Vec<Mapping>) {
        let (scalar, vectors) = candidates.split_first().expect("width 1 is a candidate");
        let wider = |best: Candidate, next: Candidate| {
            if next.cycles < cost::WORTH_MORE_CODE * best.cycles { next } else { best }
        };
        let orders = vectors.chunk_by(|a, b| a.mapping.order == b.mapping.order);
        let leaders: Vec<_> =
            orders.filter_map(|widths| widths.iter().copied().reduce(wider)).collect();
        // A later order must be clearly better, since programs lay data out for the first.
        let best = leaders.iter().fold(scalar, |best, next| {
            let margin = if best.mapping.width == 1 { 1.0 } else { 0.85 };
            if next.cycles < margin * best.cycles { next } else { best }
        });
        let lanes = self.machine.lanes;
        let whole_registers = vectors.iter().filter(|other| {
            let Mapping { width, order } = other.mapping;
            order == best.mapping.order && [lanes, 2 * lanes, 4 * lanes].contains(&width)
        });
        let other_orders = leaders
            .iter()
            .filter(|other| other.mapping.order != best.mapping.order && !other.spans_groups);
        let mut rivals: Vec<_> = whole_registers.chain(other_orders).chain([scalar]).collect();
        rivals.retain(|other| other.mapping != best.mapping && other.cycles < DOUBT * best.cycles);
        rivals.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        (best.mapping, rivals.iter().map(|rival| rival.mapping).collect())
    }
}
