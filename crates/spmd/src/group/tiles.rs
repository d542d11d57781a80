//! Runs one region for every item of a group, a tile at a time.

use super::surroundings::{Group, Position};
use super::traces;
use crate::cost::{SPARE_REGISTERS, Tiles};
use crate::item;
use crate::layout::{LARGEST_VERSIONED, Layout};
use crate::own_loops;
use crate::regions::Region;
use crate::report::Report;
use crate::saved;
use crate::shape::{Among, Shapes};
use crate::speculate::{self, Guesses};
use crate::vectorise::{Input, Leaf, Surroundings, Vectoriser};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::Copier;
use cruller_opt::{Pass, fission, tidy};
use rustc_hash::FxHashMap;

/// The share of the cycles at which a region leaves the kernel's width.
const CLEARLY_BETTER: f64 = 0.8;

/// The share of a kernel's cycles below which a region is slight.
const SLIGHT: f64 = 0.03;

/// Runs `body` for 0, `step` and so on below `end`, which is not 0.
fn count(b: &mut Builder, end: Value, step: u64, body: impl FnOnce(&mut Builder, Value)) {
    let zero = b.constant(Type::I64, 0);
    if b.func.as_const(end).is_some_and(|end| end <= step) {
        return body(b, zero);
    }
    let header = b.func.add_block();
    let done = b.func.add_block();
    let index = b.func.add_param(header, Type::I64);
    b.jump(header, &[zero]);
    b.block = header;
    body(b, index);
    let next = b.binary_const(BinaryOp::Add, index, step);
    let more = b.compare(CompareOp::SLt, next, end);
    b.exit(Exit::Branch(more, [Edge::new(header, &[next]), Edge::new(done, &[])]));
    b.block = done;
}

fn each_tile(b: &mut Builder, group: &Group, rows: u16, body: impl FnOnce(&mut Builder, Position)) {
    count(b, group.extents[2], 1, |b, outer| {
        traces::note_tile(b, group, 2, outer);
        count(b, group.extents[1], rows.into(), |b, row| {
            traces::note_tile(b, group, 1, row);
            count(b, group.extents[0], group.layout.width.into(), |b, along| {
                traces::note_tile(b, group, 0, along);
                body(b, Position { along, row, outer })
            })
        });
    });
}

/// The sizes of a region's tiles.
#[derive(Clone, Copy)]
pub struct Widths {
    pub own: u16,
    /// For tiles at the edges, since masked code is the largest and the least used.
    pub narrowest: u16,
    /// Whether the region takes too little of the kernel's time for more code than one row.
    pub is_slight: bool,
}

/// Each region gets the kernel's width, unless it is slight or clearly better off with one register.
pub fn choose_widths(group: &Group, regions: &[Region]) -> Vec<Widths> {
    let Layout { width, is_draft, .. } = group.layout;
    let register = group.item.context.target.vectors.lanes;
    let whole = regions.iter().map(|region| {
        let narrowest =
            if region.can_narrow() && register > 1 { register.min(width) } else { width };
        Widths { own: width, narrowest, is_slight: false }
    });
    // The plan has weighed a kernel of one region already.
    if regions.len() == 1 || width == 1 || register == 1 {
        return whole.collect();
    }
    let weigh = |(region, widths): (&Region, Widths)| {
        let mut func = region.func.clone();
        let flow = item::canonicalise(&mut func);
        let tiles = Tiles::new(&func, &flow, group.item, &group.layout);
        let [narrow, wide] =
            [widths.narrowest, width].map(|width| tiles.best_rows(width, is_draft).0);
        (widths, narrow, wide)
    };
    let weighed: Vec<_> = regions.iter().zip(whole).map(weigh).collect();
    let total: f64 = weighed.iter().map(|&(_, narrow, wide)| narrow.min(wide)).sum();
    let choose = |(widths, narrow, wide): (Widths, f64, f64)| {
        let is_slight = narrow < SLIGHT * total;
        let is_narrow = is_slight || narrow < CLEARLY_BETTER * wide;
        Widths { own: if is_narrow { widths.narrowest } else { width }, is_slight, ..widths }
    };
    weighed.into_iter().map(choose).collect()
}

/// Runs a region for every item of the group, which is at the region's own width.
pub fn run_region(
    b: &mut Builder,
    group: &Group,
    mut func: Function,
    widths: Widths,
    report: &mut Report,
) {
    let Group { item, ref layout, .. } = *group;
    if layout.width == 1 {
        saved::lower(&mut func);
        own_loops::run(&mut func, item, report);
        return each_tile(b, group, 1, |b, position| run_one_item(b, group, func, position));
    }
    let has_registers = item.context.target.vectors.lanes > 1;
    if has_registers {
        split_crowded_loops(group, &mut func);
    }
    let flow = item::canonicalise(&mut func);
    if is_same_for_all(group, &func, &flow) {
        saved::lower(&mut func);
        let zero = b.constant(Type::I64, 0);
        return run_one_item(b, group, func, Position { along: zero, row: zero, outer: zero });
    }
    let is_versioned = func.size() <= LARGEST_VERSIONED;
    let may_have_rows =
        has_registers && is_versioned && !func.insts().any(|inst| func.op(inst).is_sub_group());
    let rows = if may_have_rows && !widths.is_slight {
        let tiles = Tiles::new(&func, &flow, item, layout);
        let [best, rows] =
            [false, layout.is_draft].map(|is_draft| tiles.best_rows(layout.width, is_draft).1);
        report.has_rows_to_gain |= rows < best;
        rows
    } else {
        1
    };
    report.rows = report.rows.max(rows);
    let guesses =
        is_versioned.then(|| speculate::guess(&func, &flow, item.seeds(layout, among(rows))));
    let edges = &group.at_width(widths.narrowest);
    let mut tiler = Tiler { group, edges, func: &func, flow: &flow, slots: FxHashMap::default() };
    each_tile(b, group, rows, |b, position| {
        tiler.tile(b, Tile { position, rows }, guesses.as_ref(), report)
    });
}

fn split_crowded_loops(group: &Group, func: &mut Function) {
    let Group { item, ref layout, .. } = *group;
    let vectors = item.context.target.vectors;
    let weigh = |func: &Function, flow: &Flow| {
        let shapes = Shapes::new(func, flow, item.seeds(layout, Among::Lanes));
        let registers = |value| {
            (func.ty(value).bits() * u32::from(layout.width))
                .div_ceil(32 * u32::from(vectors.lanes))
        };
        let varying = func.values.keys().filter(|&value| shapes.of(value).stride.is_none());
        varying.map(|value| (value, registers(value))).collect()
    };
    item::join_returns(func);
    let most = (vectors.registers - SPARE_REGISTERS).into();
    if item.context.run(Pass::Fission, func, |func| fission::run(func, most, weigh)) {
        tidy(func, &item.context);
    }
}

/// Whether every item does the very same, so that one can stand for all.
fn is_same_for_all(group: &Group, func: &Function, flow: &Flow) -> bool {
    let shapes = Shapes::new(func, flow, group.item.seeds(&group.layout, Among::Group));
    let counts_each =
        |op: Op| matches!(op, Op::Load(mem) | Op::Store(mem) if mem.volatile) || op.is_sub_group();
    func.insts().all(|inst| !counts_each(func.op(inst)))
        && func.insts().chain(func.uses()).all(|value| shapes.of(value).is_uniform())
}

/// Runs a region for one item, with its branches as they are. Its saves are lowered.
fn run_one_item(b: &mut Builder, group: &Group, func: Function, position: Position) {
    if let Some(shown) = group.shown {
        shown.note_item(b, group, position);
    }
    let mut copier = Copier::default();
    let mut made = FxHashMap::default();
    let params = func.blocks[func.entry()].params.iter();
    let arguments = params.enumerate().map(|(index, &param)| (param, Leaf::Argument(index)));
    let others = func.insts().filter_map(|inst| Some((inst, Leaf::of_op(func.op(inst))?)));
    for (value, leaf) in arguments.chain(others) {
        let own = *made.entry(leaf).or_insert_with(|| group.leaf(b, leaf, position));
        copier.values.insert(value, own);
    }
    b.block = copier.inline(&mut b.func, b.block, &func, Loc::default());
}

fn among(rows: u16) -> Among {
    if rows > 1 { Among::Tile } else { Among::Lanes }
}

/// Some rows of lanes, by the position of their first item.
#[derive(Clone, Copy)]
struct Tile {
    position: Position,
    rows: u16,
}

/// Emits the versions of one region.
struct Tiler<'a> {
    group: &'a Group<'a>,
    /// The same, at the width for tiles that are not full or where a guess is wrong.
    edges: &'a Group<'a>,
    func: &'a Function,
    flow: &'a Flow,
    /// Each row's copy of a private variable, which all versions share.
    slots: FxHashMap<(Slot, usize), Value>,
}

impl Tiler<'_> {
    /// With `guesses`, a full tile that bears them out gets a version without masks.
    fn tile(
        &mut self,
        b: &mut Builder,
        tile: Tile,
        guesses: Option<&Guesses>,
        report: &mut Report,
    ) {
        let Group { layout, extents: [extent, ..], item, .. } = *self.group;
        let has_tail = layout.has_tail(item.context.facts);
        let can_fill = b.func.as_const(extent).is_none_or(|extent| extent >= layout.width.into());
        let Some(guesses) =
            guesses.filter(|guesses| can_fill && (has_tail || !guesses.shapes.is_empty()))
        else {
            return self.general(b, self.group, tile, report);
        };
        let [fast, general, done] = [(); 3].map(|()| b.func.add_block());
        let width = b.constant(Type::I64, layout.width.into());
        let remaining = self.remaining(b, tile.position.along);
        let is_full = if has_tail {
            b.compare(CompareOp::SLe, width, remaining)
        } else {
            b.constant(Type::BOOL, 1)
        };
        b.branch(is_full, fast, general);
        b.block = fast;
        self.version(b, self.group, tile, guesses, report, |vectoriser| {
            vectoriser.emit_or(general)
        });
        b.jump(done, &[]);

        b.block = general;
        let rows = b.constant(Type::I64, tile.rows.into());
        let part_width = self.edges.layout.width;
        let lanes = if has_tail && part_width < layout.width {
            b.binary(BinaryOp::SMin, width, remaining)
        } else {
            width
        };
        count(b, rows, 1, |b, row| {
            count(b, lanes, part_width.into(), |b, lane| {
                let along = b.binary(BinaryOp::Add, tile.position.along, lane);
                let row = b.binary(BinaryOp::Add, tile.position.row, row);
                let part = Tile { position: Position { along, row, ..tile.position }, rows: 1 };
                self.general(b, self.edges, part, &mut Report::default());
            })
        });
        b.jump(done, &[]);
        b.block = done;
    }

    /// The items of a row from `along` on.
    fn remaining(&self, b: &mut Builder, along: Value) -> Value {
        let extent = self.group.extents[0];
        if b.func.as_const(along) == Some(0) {
            extent
        } else {
            b.binary(BinaryOp::Sub, extent, along)
        }
    }

    /// The version for any tile.
    fn general(&mut self, b: &mut Builder, group: &Group, tile: Tile, report: &mut Report) {
        let has_tail = group.layout.has_tail(group.item.context.facts);
        let count = has_tail.then(|| self.remaining(b, tile.position.along));
        self.version(b, group, tile, &Guesses::default(), report, |vectoriser| {
            vectoriser.emit(count)
        });
    }

    fn version(
        &mut self,
        b: &mut Builder,
        group: &Group,
        tile: Tile,
        guesses: &Guesses,
        report: &mut Report,
        emit: impl FnOnce(Vectoriser),
    ) {
        let Tiler { func, flow, ref mut slots, .. } = *self;
        let seeds = group.item.seeds(&group.layout, among(tile.rows));
        let input = Input { func, flow, seeds, guesses, item: group.item, rows: tile.rows.into() };
        let mut surroundings = TileSurroundings { group, func, position: tile.position, slots };
        emit(Vectoriser::new(b, input, &mut surroundings, report));
    }
}

struct TileSurroundings<'a> {
    group: &'a Group<'a>,
    func: &'a Function,
    position: Position,
    slots: &'a mut FxHashMap<(Slot, usize), Value>,
}

impl Surroundings for TileSurroundings<'_> {
    fn leaf(&self, b: &mut Builder, leaf: Leaf, row: usize) -> Value {
        let row = b.binary_const(BinaryOp::Add, self.position.row, row as u64);
        self.group.leaf(b, leaf, Position { row, ..self.position })
    }

    fn slot(&mut self, b: &mut Builder, slot: Slot, row: usize) -> Value {
        let SlotData { size, align, .. } = self.func.slots[slot];
        *self.slots.entry((slot, row)).or_insert_with(|| b.slot("", size, align))
    }
}
