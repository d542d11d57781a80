//! Runs one region for every item of a group, a tile at a time.

use super::{Group, count};
use crate::Machine;
use crate::cost::{SPARE_REGISTERS, Tiles};
use crate::item::{self, Among, Item};
use crate::plan::LARGEST_VERSIONED;
use crate::report::Report;
use crate::shape::Shapes;
use crate::speculate::{self, Guesses};
use crate::vectorise::{Source, Vectoriser};
use cruller_ir::cfg::Flow;
use cruller_ir::*;
use cruller_opt::edit::Copy;
use rustc_hash::FxHashMap;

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

    /// Runs a region for every item of the group.
    pub(super) fn region(
        &self,
        b: &mut Builder,
        mut func: Function,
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
        let mut tiler =
            Tiler { group: self, func: &func, flow: &flow, machine, slots: FxHashMap::default() };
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
        let ([along, top, outer], tail) = (tile.position, layout.has_tail(item.context.facts));
        let is_first = b.func.as_const(along) == Some(0);
        let remaining = if is_first { extent } else { b.binary(BinaryOp::Sub, extent, along) };
        let masked = |vectoriser: Vectoriser| vectoriser.emit(tail.then_some(remaining));
        let can_fill = b.func.as_const(extent).is_none_or(|extent| extent >= layout.width.into());
        let Some(guesses) =
            guesses.filter(|guesses| can_fill && (tail || !guesses.shapes.is_empty()))
        else {
            return self.version(b, tile, &Guesses::default(), report, masked);
        };
        let [fast, general, done] = [(); 3].map(|()| b.func.add_block());
        let width = b.constant(Type::I64, layout.width.into());
        let full = if tail {
            b.compare(CompareOp::SLe, width, remaining)
        } else {
            b.constant(Type::BOOL, 1)
        };
        b.branch(full, fast, general);
        b.block = fast;
        self.version(b, tile, guesses, report, |vectoriser| vectoriser.emit_or(general));
        b.jump(done, &[]);
        b.block = general;
        let rows = b.constant(Type::I64, tile.rows.into());
        count(b, rows, 1, |b, row| {
            let row = Tile { position: [along, b.binary(BinaryOp::Add, top, row), outer], rows: 1 };
            self.version(b, row, &Guesses::default(), &mut Report::default(), masked);
        });
        b.jump(done, &[]);
        b.block = done;
    }

    fn version(
        &mut self,
        b: &mut Builder,
        Tile { position: [along, top, outer], rows }: Tile,
        guesses: &Guesses,
        report: &mut Report,
        emit: impl FnOnce(Vectoriser),
    ) {
        let Tiler { group, func, flow, machine, ref mut slots } = *self;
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
