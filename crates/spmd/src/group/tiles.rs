//! Runs one region for every item of a group, a tile at a time.

use super::{Group, count};
use crate::Machine;
use crate::cost::{SPARE_REGISTERS, Tiles};
use crate::item::{self, Among, Item};
use crate::plan::{LARGEST_VERSIONED, Layout};
use crate::report::Report;
use crate::shape::Shapes;
use crate::speculate::{self, Guesses};
use crate::vectorise::{Source, Vectoriser};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::Copy;
use rustc_hash::FxHashMap;

/// The share of the cycles at which a region leaves the kernel's width.
const CLEARLY_BETTER: f64 = 0.8;

impl Group<'_> {
    fn each_tile(&self, b: &mut Builder, rows: u16, body: impl FnOnce(&mut Builder, [Value; 3])) {
        count(b, self.extents[2], 1, |b, outer| {
            count(b, self.extents[1], rows.into(), |b, row| {
                count(b, self.extents[0], self.layout.width.into(), |b, along| {
                    body(b, [along, row, outer])
                })
            });
        });
    }

    /// The kernel's width, unless a region is clearly better off with the `narrowest`.
    pub(super) fn best_width(&self, func: &Function, narrowest: u16, machine: &Machine) -> u16 {
        let Layout { width, .. } = self.layout;
        if narrowest == width {
            return width;
        }
        let mut func = func.clone();
        let flow = item::canonicalise(&mut func);
        let tiles = Tiles::new(&func, &flow, self.item, &self.layout);
        let [narrow, wide] = [narrowest, width].map(|width| tiles.best_rows(machine, width).0);
        if narrow < CLEARLY_BETTER * wide { narrowest } else { width }
    }

    /// Runs a region for every item of the group. Tiles at the edges run at the `narrowest` width,
    /// since masked code is the largest and the least used.
    pub(super) fn region(
        &self,
        b: &mut Builder,
        mut func: Function,
        narrowest: u16,
        machine: &Machine,
        report: &mut Report,
    ) {
        if self.layout.width == 1 {
            return self.each_tile(b, 1, |b, position| self.one_item(b, &func, position));
        }
        self.split_crowded_loops(&mut func, machine);
        let flow = item::canonicalise(&mut func);
        if self.is_same_for_all(&func, &flow) {
            let zero = b.constant(Type::I64, 0);
            return self.one_item(b, &func, [zero; 3]);
        }
        let versioned = func.size() <= LARGEST_VERSIONED;
        let tiled = versioned && !func.insts().any(|inst| func.op(inst).is_sub_group());
        let rows = if tiled {
            Tiles::new(&func, &flow, self.item, &self.layout)
                .best_rows(machine, self.layout.width)
                .1
        } else {
            1
        };
        report.rows = report.rows.max(rows);
        let guesses = versioned.then(|| {
            self.item.with_seeds(&self.layout, among(rows), |seeds| {
                speculate::guess(&func, &flow, self.item, seeds)
            })
        });
        let (edges, slots) = (&self.at_width(narrowest), FxHashMap::default());
        let mut tiler = Tiler { group: self, edges, func: &func, flow: &flow, machine, slots };
        self.each_tile(b, rows, |b, position| {
            tiler.tile(b, Tile { position, rows }, guesses.as_ref(), report)
        });
    }

    fn split_crowded_loops(&self, func: &mut Function, machine: &Machine) {
        let weigh = |func: &Function, flow: &Flow| {
            let shapes = self.item.with_seeds(&self.layout, Among::Lanes, |seeds| {
                Shapes::new(func, flow, seeds, &FxHashMap::default())
            });
            let registers = |value| {
                (func.ty(value).bits() * u32::from(self.layout.width))
                    .div_ceil(32 * u32::from(machine.lanes))
            };
            func.values
                .keys()
                .filter(|&value| shapes.of(value).stride.is_none())
                .map(|value| (value, registers(value)))
                .collect()
        };
        item::join_returns(func);
        if cruller_opt::fission::run(func, (machine.registers - SPARE_REGISTERS).into(), weigh) {
            self.item.context.tidy(func);
        }
    }

    /// Whether every item does the very same, so that one can stand for all.
    fn is_same_for_all(&self, func: &Function, flow: &Flow) -> bool {
        let shapes = self.item.with_seeds(&self.layout, Among::Group, |seeds| {
            Shapes::new(func, flow, seeds, &FxHashMap::default())
        });
        let volatile = |op| matches!(op, Op::Load(mem) | Op::Store(mem) if mem.volatile);
        func.insts().all(|inst| {
            shapes.of(inst).is_uniform()
                && !volatile(func.op(inst))
                && !func.op(inst).is_sub_group()
        }) && func.uses().all(|value| shapes.of(value).is_uniform())
    }

    /// Runs a region for one item, with its branches as they are.
    fn one_item(&self, b: &mut Builder, func: &Function, position: [Value; 3]) {
        let mut copy = Copy::default();
        let queries = func.insts().filter(|&inst| matches!(func.op(inst), Op::Query(..)));
        for value in func.blocks[func.entry()].params.iter().copied().chain(queries) {
            copy.values.insert(value, self.leaf(b, func, value, position));
        }
        b.block = copy.inline(&mut b.func, b.block, func, Loc::default());
    }
}

fn among(rows: u16) -> Among {
    if rows > 1 { Among::Tile } else { Among::Lanes }
}

/// Some rows of lanes, by the position of their first item.
#[derive(Clone, Copy)]
struct Tile {
    position: [Value; 3],
    rows: u16,
}

/// Emits the versions of one region.
struct Tiler<'a> {
    group: &'a Group<'a>,
    /// The same, at the width for tiles that are not full or where a guess is wrong.
    edges: &'a Group<'a>,
    func: &'a Function,
    flow: &'a Flow,
    machine: &'a Machine,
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
        let tail = layout.has_tail(item.context.facts);
        let can_fill = b.func.as_const(extent).is_none_or(|extent| extent >= layout.width.into());
        let Some(guesses) =
            guesses.filter(|guesses| can_fill && (tail || !guesses.shapes.is_empty()))
        else {
            return self.general(b, self.group, tile, report);
        };
        let [fast, general, done] = [(); 3].map(|()| b.func.add_block());
        let [along, top, outer] = tile.position;
        let (width, remaining) =
            (b.constant(Type::I64, layout.width.into()), self.remaining(b, along));
        let full = if tail {
            b.compare(CompareOp::SLe, width, remaining)
        } else {
            b.constant(Type::BOOL, 1)
        };
        b.branch(full, fast, general);
        b.block = fast;
        self.version(b, self.group, tile, guesses, report, |vectoriser| {
            vectoriser.emit_or(general)
        });
        b.jump(done, &[]);
        b.block = general;
        let (rows, part) = (b.constant(Type::I64, tile.rows.into()), self.edges.layout.width);
        let lanes = if tail && part < layout.width {
            b.binary(BinaryOp::SMin, width, remaining)
        } else {
            width
        };
        count(b, rows, 1, |b, row| {
            count(b, lanes, part.into(), |b, lane| {
                let [along, row] = [(along, lane), (top, row)]
                    .map(|(start, step)| b.binary(BinaryOp::Add, start, step));
                let part = Tile { position: [along, row, outer], rows: 1 };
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
        let tail = group.layout.has_tail(group.item.context.facts);
        let count = tail.then(|| self.remaining(b, tile.position[0]));
        self.version(b, group, tile, &Guesses::default(), report, |vectoriser| {
            vectoriser.emit(count)
        });
    }

    fn version(
        &mut self,
        b: &mut Builder,
        group: &Group,
        Tile { position: [along, top, outer], rows }: Tile,
        guesses: &Guesses,
        report: &mut Report,
        emit: impl FnOnce(Vectoriser),
    ) {
        let Tiler { func, flow, machine, ref mut slots, .. } = *self;
        let mut leaf = |b: &mut Builder, value: Value, row: usize| match func.op(value) {
            Op::SlotAddr(slot) => *slots
                .entry((slot, row))
                .or_insert_with(|| b.slot("", func.slots[slot].size, func.slots[slot].align)),
            _ => {
                let row = b.binary_const(BinaryOp::Add, top, row as u64);
                group.leaf(b, func, value, [along, row, outer])
            }
        };
        let Item { context, streamed, .. } = *group.item;
        group.item.with_seeds(&group.layout, among(rows), |seeds| {
            let source = Source { func, flow, seeds, guesses, module: context.module, streamed };
            emit(Vectoriser::new(b, &source, rows.into(), &mut leaf, machine, report));
        });
    }
}
