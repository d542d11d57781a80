//! Planning: chooses how work-items map to SIMD lanes, by the [cost model](crate::cost).
//!
//! Needs: the function is prepared.
//! Promises: a kernel with sub-group operations gets whole sub-groups in a tile, and one that may wait for an
//! item of its own group gets width 1, whatever is asked for.
//! Trap: a wish for a mapping, even the user's, is no reason to vectorise what would then deadlock.

use crate::item::{self, Item};
use crate::layout::{AXES, Layout, MOST_LANES, Mapping, Order};
use crate::report::{Obstacle, Report};
use crate::{bundles, cost, indices, locality, own_loops, prepare, private, sliding, sub_groups};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::waiting::Progress;
use cruller_opt::{Effort, dispatch, tidy};

/// A tile grows past one register only while it has no more operations than this.
const LARGEST_WIDENED: usize = 12_000;

/// Past this [`span`], vectorising would itself take many seconds.
const LONGEST_SPAN: usize = 1_000_000;

/// How far off the estimates can be, mostly for what they cannot know: how branches go, and what
/// stays in the cache.
const DOUBT: f64 = 4.0;

/// A later order of the dimensions must bring the cycles down to this share, since programs lay data out
/// for the first.
const WORTH_ANOTHER_ORDER: f64 = 0.85;

/// The most private memory for all lanes together.
const MOST_TILE_PRIVATE_BYTES: u64 = 2 << 20;

#[derive(Debug)]
pub struct Plan {
    pub layout: Layout,
    /// Why the width is 1.
    pub obstacle: Option<Obstacle>,
    /// What is worth measuring against it, the most promising first.
    pub rivals: Vec<Mapping>,
}

impl Plan {
    /// A report that so far has only what the plan decided.
    pub fn report(&self) -> Report {
        let Layout { width, order, merges_groups, .. } = self.layout;
        let dimension = (order != Order::Linear).then_some(order.axes()[0]);
        Report {
            width,
            rows: 1,
            dimension,
            merges_groups,
            obstacle: self.obstacle,
            ..Report::default()
        }
    }
}

/// Chooses a layout, unless one is `wanted` and possible, and prepares `func` for it.
pub fn choose(func: &mut Function, item: &Item, wanted: Option<Mapping>) -> Plan {
    let item = &item.trial();
    let has_sub_groups = func.insts().any(|inst| func.op(inst).is_sub_group());
    let planner = Planner {
        item,
        mergeable: [0, 1, 2].map(|axis| !has_sub_groups && is_mergeable(func, item, axis)),
        private_bytes: func.slots.values().map(|slot| slot.size).sum::<u64>()
            + item.callees.private_bytes(),
    };
    let fixed =
        |mapping, obstacle| Plan { layout: planner.layout(mapping), obstacle, rivals: Vec::new() };
    let plan = if has_sub_groups {
        planner.for_sub_groups(func, wanted)
    } else if let Some(obstacle) = planner.obstacle(func, wanted) {
        // A kernel that may wait can tell the order of its items.
        let ordered = wanted.filter(|wanted| wanted.width == 1 && !item.progress.may_wait());
        fixed(ordered.unwrap_or(Mapping::plain(1)), Some(obstacle))
    } else if let Some(wanted) = wanted {
        let width = wanted.width.max(item.context.target.vectors.narrowest);
        fixed(Mapping { width, ..wanted }, None)
    } else {
        let (first, rivals) = planner.rank(&planner.candidates(func));
        let layout = Layout { is_draft: true, ..planner.layout(first) };
        Plan { layout, rivals, obstacle: (first.width == 1).then_some(Obstacle::Cheaper) }
    };
    adapt(func, item, plan.layout);
    plan
}

/// How many blocks all forward edges together pass over. A mask must be kept over each.
fn span(func: &Function, Flow { cfg, .. }: &Flow) -> usize {
    let edges = cfg.order.iter().enumerate().flat_map(|(at, &block)| {
        func.blocks[block].exit.edges().iter().map(move |edge| (at, edge.to))
    });
    edges.map(|(at, to)| cfg.position(to).saturating_sub(at)).sum()
}

/// Whether the kernel cannot tell one group from its neighbours along an axis.
fn is_mergeable(func: &Function, item: &Item, axis: u8) -> bool {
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

/// Makes the changes that a layout calls for.
fn adapt(func: &mut Function, item: &Item, layout: Layout) {
    if layout.order == Order::Linear {
        prepare::linearise_ids(func);
    }
    sub_groups::narrow(func, item.sub_group_size(), layout.width);
    if layout.width > 1 {
        bundles::widen_narrow_accesses(func, item.objects());
        if item.context.effort == Effort::Full {
            sliding::run(func, item, &layout);
        }
        tidy(func, &item.context);
    }
}

/// A mapping with its estimated cycles per work-item.
#[derive(Clone, Copy)]
struct Candidate {
    mapping: Mapping,
    cycles: f64,
    /// How many times they count in a draft.
    delay: f64,
    /// Whether a tile may span groups, so that it matters how they are numbered.
    spans_groups: bool,
}

struct Planner<'a> {
    item: &'a Item<'a>,
    mergeable: [bool; 3],
    private_bytes: u64,
}

impl Planner<'_> {
    /// The 32-bit lanes of a register.
    fn lanes(&self) -> u16 {
        self.item.context.target.vectors.lanes
    }

    fn layout(&self, Mapping { width, order, .. }: Mapping) -> Layout {
        Layout {
            width,
            stored: width,
            order,
            merges_groups: order != Order::Linear && self.mergeable[order.axes()[0]],
            is_draft: false,
        }
    }

    fn for_sub_groups(&self, func: &mut Function, wanted: Option<Mapping>) -> Plan {
        let item = self.item;
        if !Flow::new(func).loops.reducible {
            dispatch::make_reducible(func);
        }
        let size = item.sub_group_size();
        let items = item.context.facts.local_size.map_or(u64::MAX, |group| group.iter().product());
        // Sub-groups that may wait for each other must not share a tile.
        let can_share = |width: u16| {
            self.lanes() > 1
                && !item.progress.may_wait()
                && u64::from(width / 2) < items
                && self.private_bytes * u64::from(width) <= MOST_TILE_PRIVATE_BYTES
        };
        let widths = (size.ilog2()..=sub_groups::WIDEST_TILE.ilog2()).map(|power| 1 << power);
        let widths = widths.filter(|&width| width == size || can_share(width));
        let mut mappings: Vec<_> = widths.map(|width| sub_groups::mapping(item, width)).collect();
        if let Some(wanted) = wanted {
            mappings.retain(|mapping| mapping.width <= wanted.width.max(size));
            mappings.drain(..mappings.len() - 1);
        } else if mappings.len() > 1 {
            let candidates = mappings.iter().filter_map(|&mapping| self.estimate(func, mapping));
            let mut candidates: Vec<_> = candidates.collect();
            candidates.sort_by(|a, b| (a.cycles * a.delay).total_cmp(&(b.cycles * b.delay)));
            let least = candidates.iter().map(|one| one.cycles).fold(f64::INFINITY, f64::min);
            let plausible = candidates.iter().filter(|one| one.cycles <= DOUBT * least);
            mappings = plausible.map(|one| one.mapping).collect();
        }
        Plan { layout: self.layout(mappings.remove(0)), obstacle: None, rivals: mappings }
    }

    /// Nothing, if a tile of several sub-groups would be too much code.
    fn estimate(&self, func: &Function, mapping: Mapping) -> Option<Candidate> {
        let layout = self.layout(mapping);
        let (trial, flow) = self.trial(func, layout);
        let tiles = cost::Tiles::new(&trial, &flow, self.item, &layout);
        let width = mapping.width;
        let fits = width == self.item.sub_group_size() || tiles.code_size(width) <= LARGEST_WIDENED;
        fits.then(|| Candidate {
            mapping,
            cycles: tiles.at_width(width, layout.extents(self.item.context.facts)[0]),
            delay: tiles.delay(width, 1),
            spans_groups: false,
        })
    }

    /// The function as the vectoriser would get it.
    fn trial(&self, func: &Function, layout: Layout) -> (Function, Flow) {
        let mut trial = func.clone();
        adapt(&mut trial, self.item, layout);
        private::run(&mut trial, self.item.interleaving(None), layout.width, false);
        indices::narrow(&mut trial, self.item, &layout);
        let flow = item::canonicalise(&mut trial);
        (trial, flow)
    }

    fn obstacle(&self, func: &Function, wanted: Option<Mapping>) -> Option<Obstacle> {
        let facts = self.item.context.facts;
        let width = wanted.map(|wanted| wanted.width);
        if width == Some(1) {
            return Some(Obstacle::Requested);
        }
        if self.lanes() == 1 {
            return Some(Obstacle::NoVectors);
        }
        let mut trial = func.clone();
        let flow = item::canonicalise(&mut trial);
        let alone = facts.local_size == Some([1; 3])
            && (!self.mergeable[0] || facts.global_size.is_some_and(|size| size[0] == 1));
        if !flow.loops.reducible {
            Some(Obstacle::Irreducible)
        } else if span(&trial, &flow) > LONGEST_SPAN {
            Some(Obstacle::TooLarge)
        } else if self.item.progress == Progress::Waits {
            Some(Obstacle::SpinLock)
        } else if self.private_bytes * u64::from(width.unwrap_or(self.lanes()))
            > MOST_TILE_PRIVATE_BYTES
        {
            Some(Obstacle::PrivateMemory)
        } else {
            (width.is_none() && alone).then_some(Obstacle::OneItem)
        }
    }

    /// Width 1, and then each order's widths from the narrowest.
    fn candidates(&self, func: &Function) -> Vec<Candidate> {
        let packed = cost::packed(func, self.item);
        let cycles = own_loops::cycles(func, self.item).map_or(packed, |cycles| cycles.min(packed));
        let scalar = Candidate {
            mapping: self.scalar_mapping(func),
            cycles,
            delay: cost::delay(func.size() + self.item.callees.size()),
            spans_groups: false,
        };
        let vectors = self.orders().into_iter().flat_map(|order| self.widths(func, order));
        std::iter::once(scalar).chain(vectors).collect()
    }

    /// Width 1, in the order that keeps neighbours close in memory.
    fn scalar_mapping(&self, func: &Function) -> Mapping {
        let flow = Flow::new(func);
        let orders = self.orders().into_iter().filter(|&order| order != Order::Linear);
        let distances =
            orders.map(|order| (order, locality::distance(func, &flow, order.axes()[0])));
        let closer = |best: (Order, f64), next: (Order, f64)| {
            if next.1 < WORTH_ANOTHER_ORDER * best.1 { next } else { best }
        };
        Mapping::new(1, distances.reduce(closer).expect("there is a first order").0)
    }

    fn orders(&self) -> Vec<Order> {
        let facts = self.item.context.facts;
        let mut orders = vec![Order::Axes(AXES[0])];
        let Some(size) = facts.local_size else { return orders };
        for axes @ [axis, ..] in [AXES[1], AXES[2]] {
            let has_neighbours = self.mergeable[axis] && facts.work_dim > Some(axis as u8);
            orders.extend((size[axis] > 1 || has_neighbours).then_some(Order::Axes(axes)));
        }
        let short_rows = size[0] < u64::from(self.lanes()) && size[1] * size[2] > 1;
        orders.extend(short_rows.then_some(Order::Linear));
        orders
    }

    fn widths(&self, func: &Function, order: Order) -> Vec<Candidate> {
        let item = self.item;
        let facts = item.context.facts;
        let axis = order.axes()[0];
        let layout = self.layout(Mapping::new(self.lanes(), order));
        let (trial, flow) = self.trial(func, layout);
        let tiles = cost::Tiles::new(&trial, &flow, item, &layout);
        let global = facts.global_size.filter(|_| layout.merges_groups);
        let extent = layout.extents(facts)[0].or(global.map(|size| size[axis]));
        // Merging groups into one tile must leave work for every thread.
        let share = global.zip(facts.local_size).map_or(u64::MAX, |(global, local)| {
            let groups = (0..3).map(|axis| global[axis] / local[axis]).fold(1, u64::saturating_mul);
            (groups / u64::from(2 * item.context.target.system.threads))
                .max(1)
                .saturating_mul(local[axis])
                .checked_next_power_of_two()
                .unwrap_or(u64::MAX)
        });
        // A row of unknown length may leave most of a wide tile empty.
        let narrowest = u64::from(item.context.target.vectors.narrowest);
        let filled = |extent: u64| extent.min(MOST_LANES.into()).next_power_of_two().max(narrowest);
        let widest = extent.map_or(2 * u64::from(self.lanes()), filled);
        let most = share.min(MOST_TILE_PRIVATE_BYTES / self.private_bytes.max(1)).min(widest);
        let fits = |&width: &u16| {
            width >= item.context.target.vectors.narrowest
                && u64::from(width) <= most
                && (width <= self.lanes() || tiles.code_size(width) <= LARGEST_WIDENED)
        };
        let candidate = |width: u16| Candidate {
            mapping: Mapping::new(width, order),
            cycles: tiles.at_width(width, extent),
            delay: tiles.delay(width, 1),
            spans_groups: layout.merges_groups
                && facts.local_size.is_none_or(|size| size[axis] < width.into()),
        };
        (1..=MOST_LANES.ilog2()).map(|power| 1 << power).filter(fits).map(candidate).collect()
    }

    /// The candidate to compile first, and its rivals.
    fn rank(&self, candidates: &[Candidate]) -> (Mapping, Vec<Mapping>) {
        let (scalar, vectors) = candidates.split_first().expect("width 1 is a candidate");
        let (first, _) = leaders(*scalar, vectors, |one| one.cycles * one.delay);
        let (best, leaders) = leaders(*scalar, vectors, |one| one.cycles);
        let lanes = self.lanes();
        let whole_registers = vectors.iter().filter(|other| {
            let Mapping { width, order, .. } = other.mapping;
            order == best.mapping.order && [lanes, 2 * lanes, 4 * lanes].contains(&width)
        });
        let other_orders = leaders
            .iter()
            .filter(|other| other.mapping.order != best.mapping.order && !other.spans_groups);
        let mut rivals: Vec<_> = whole_registers.chain(other_orders).chain([scalar]).collect();
        rivals.retain(|other| other.mapping != best.mapping && other.cycles < DOUBT * best.cycles);
        rivals.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        let rivals = std::iter::once(&best).chain(rivals).map(|rival| rival.mapping);
        (first.mapping, rivals.filter(|&rival| rival != first.mapping).collect())
    }
}

/// The best candidate by some measure, and the best of each order.
fn leaders(
    scalar: Candidate,
    vectors: &[Candidate],
    measure: fn(&Candidate) -> f64,
) -> (Candidate, Vec<Candidate>) {
    let wider = |best: Candidate, next: Candidate| {
        if measure(&next) < cost::WORTH_MORE_CODE * measure(&best) { next } else { best }
    };
    let orders = vectors.chunk_by(|a, b| a.mapping.order == b.mapping.order);
    let leaders: Vec<_> =
        orders.filter_map(|widths| widths.iter().copied().reduce(wider)).collect();
    let best = leaders.iter().fold(scalar, |best, &next| {
        let margin = if best.mapping.width == 1 { 1.0 } else { WORTH_ANOTHER_ORDER };
        if measure(&next) < margin * measure(&best) { next } else { best }
    });
    (best, leaders)
}
