//! Builds the work-group function: a loop over groups and, in it, a loop over items per region.

mod tiles;

use crate::Machine;
use crate::abi::Launch;
use crate::item::{Extra, Item};
use crate::plan::{Layout, Order};
use crate::regions::{Region, Regions};
use crate::report::Report;
use cruller_ir::*;
use rustc_hash::FxHashMap;
use std::mem::offset_of;

const PRIVATE: Mem = Mem { space: Space::Private, align: 8, volatile: false };
pub const CONSTANT: Mem = Mem { space: Space::Constant, align: 8, volatile: false };

/// The function's first parameters. One per kernel argument follows: a pointer, a scalar, or
/// an `I64` offset in local memory.
#[derive(Clone, Copy, Debug)]
pub enum Param {
    Launch,
    Data,
    Local,
    Scratch,
    PrivateEnd,
    First,
    End,
}

pub const PARAMS: [Type; 7] =
    [Type::PTR, Type::PTR, Type::PTR, Type::PTR, Type::PTR, Type::I64, Type::I64];

/// The bytes of a row of lanes that outlive barriers.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub saved_at: u64,
    pub size: u64,
}

/// What stays the same throughout a group.
#[derive(Clone)]
struct Group<'a> {
    item: &'a Item<'a>,
    layout: Layout,
    frame: Frame,
    args: Vec<Value>,
    queries: FxHashMap<(Query, u8), Value>,
    /// The global id of the group's first item.
    origin: [Value; 3],
    /// The numbers of items along the lanes, the rows and what is left.
    extents: [Value; 3],
    cells: Value,
    carried: Vec<Value>,
}

pub fn build(
    item: &Item,
    layout: Layout,
    regions: Regions,
    frame: Frame,
    machine: &Machine,
    report: &mut Report,
) -> Function {
    let kernel_params = &item.context.module.functions[item.kernel.func].params;
    let is_local = |index: usize| item.kernel.args[index].kind == ArgKind::Pointer(Space::Local);
    let arg_types = kernel_params
        .iter()
        .enumerate()
        .map(|(index, &ty)| if is_local(index) { Type::I64 } else { ty });
    let params: Vec<_> = PARAMS.into_iter().chain(arg_types).collect();
    let b = &mut Builder::new(Function::define(&item.kernel.name, &params, &[], Linkage::Internal));
    let args = (0..kernel_params.len()).map(|index| {
        let value = b.func.param(PARAMS.len() + index);
        if is_local(index) { b.ptr_add(param(b, Param::Local), value, 1) } else { value }
    });
    let args = args.collect();
    let cells = b.slot("", 8 + 8 * regions.carried.len() as u64, 8);
    let zero = b.constant(Type::I64, 0);
    let mut group = Group {
        item,
        layout,
        frame,
        args,
        queries: launch_queries(b, item),
        origin: [zero; 3],
        extents: [zero; 3],
        cells,
        carried: Vec::new(),
    };
    group.each_group(b, |group, b| {
        let blocks: Vec<_> = regions.regions.iter().map(|_| b.func.add_block()).collect();
        let end = b.func.add_block();
        b.jump(blocks[0], &[]);
        let is_alone = blocks.len() == 1;
        for (Region { func, next, can_narrow }, &block) in regions.regions.into_iter().zip(&blocks)
        {
            b.block = block;
            let carried = (1..).zip(&regions.carried).map(|(cell, &ty)| {
                let address = b.ptr_offset(cells, 8 * cell);
                b.load(ty, address, PRIVATE)
            });
            group.carried = carried.collect();
            b.store(cells, zero, PRIVATE);
            let narrowest = if can_narrow { machine.lanes.min(layout.width) } else { layout.width };
            // The plan has weighed a kernel of one region already.
            let width =
                if is_alone { layout.width } else { group.best_width(&func, narrowest, machine) };
            group.at_width(width).region(b, func, narrowest, machine, report);
            dispatch(b, cells, &next, |number| if number == 0 { end } else { blocks[number] });
        }
        b.block = end;
    });
    if b.func.insts().any(|inst| matches!(b.func.op(inst), Op::Stream(_))) {
        b.inst(Op::Fence(Scope::Device), Type::VOID, &[]);
    }
    std::mem::take(&mut b.func)
}

fn param(b: &Builder, param: Param) -> Value {
    b.func.param(param as usize)
}

/// Jumps to the region whose number is in the first cell.
fn dispatch(b: &mut Builder, cells: Value, next: &[usize], target: impl Fn(usize) -> Block) {
    let chosen = b.load(Type::I64, cells, PRIVATE);
    for &number in next.iter().skip(1) {
        let (is_next, other) =
            (b.compare_const(CompareOp::Eq, chosen, number as u64), b.func.add_block());
        b.branch(is_next, target(number), other);
        b.block = other;
    }
    b.jump(target(next.first().copied().unwrap_or(0)), &[]);
}

fn launch_queries(b: &mut Builder, item: &Item) -> FxHashMap<(Query, u8), Value> {
    let facts = item.context.facts;
    let groups = facts
        .global_size
        .zip(facts.local_size)
        .map(|(global, local)| [0, 1, 2].map(|axis| global[axis].div_ceil(local[axis])));
    let fields = [
        (
            Query::GlobalOffset,
            offset_of!(Launch, global_offset),
            3,
            facts.zero_offset.then_some([0; 3]),
        ),
        (Query::GlobalSize, offset_of!(Launch, global_size), 3, facts.global_size),
        (Query::EnqueuedLocalSize, offset_of!(Launch, local_size), 3, facts.local_size),
        (Query::NumGroups, offset_of!(Launch, num_groups), 3, groups),
        (Query::WorkDim, offset_of!(Launch, work_dim), 1, None),
        (Query::PrintfBuffer, offset_of!(Launch, printf), 1, None),
    ];
    let mut queries = FxHashMap::default();
    for (query, offset, count, known) in fields {
        for axis in 0..count {
            let ty = if query == Query::PrintfBuffer { Type::PTR } else { Type::I64 };
            let address = b.ptr_offset(param(b, Param::Launch), (offset + 8 * axis) as i64);
            let unused = facts
                .work_dim
                .is_some_and(|dims| axis >= dims.into())
                .then_some((query != Query::GlobalOffset).into());
            let value = match known.map(|known| known[axis]).or(unused) {
                Some(bits) => b.constant(ty, bits),
                None => b.load(ty, address, CONSTANT),
            };
            queries.insert((query, axis as u8), value);
        }
    }
    queries
}

/// Runs `body` for 0, `step` and so on below `end`, which is not 0.
fn count(b: &mut Builder, end: Value, step: u64, body: impl FnOnce(&mut Builder, Value)) {
    let zero = b.constant(Type::I64, 0);
    if b.func.as_const(end).is_some_and(|end| end <= step) {
        return body(b, zero);
    }
    let (header, done) = (b.func.add_block(), b.func.add_block());
    let index = b.func.add_param(header, Type::I64);
    b.jump(header, &[zero]);
    b.block = header;
    body(b, index);
    let next = b.binary_const(BinaryOp::Add, index, step);
    let more = b.compare(CompareOp::SLt, next, end);
    b.exit(Exit::Branch(more, [Edge::new(header, &[next]), Edge::new(done, &[])]));
    b.block = done;
}

impl Group<'_> {
    /// Runs `body` for each group, or for each run of fused groups.
    fn each_group(&mut self, b: &mut Builder, body: impl FnOnce(&mut Self, &mut Builder)) {
        use BinaryOp::*;
        let queries = self.queries.clone();
        let (of, lane_axis) =
            (|query, axis: usize| queries[&(query, axis as u8)], self.layout.order.axes()[0]);
        let address =
            b.ptr_offset(param(b, Param::Launch), offset_of!(Launch, fastest_axis) as i64);
        let fastest = if self.item.context.facts.work_dim == Some(1) {
            b.constant(Type::I64, 0)
        } else {
            b.load(Type::I64, address, CONSTANT)
        };
        let is_fastest = [0, 1, 2].map(|axis| b.compare_const(CompareOp::Eq, fastest, axis));
        // The fastest dimension changes places with the first.
        let swap = |b: &mut Builder, [x, y, z]: [Value; 3]| {
            let other = b.select(is_fastest[1], y, z);
            [
                b.select(is_fastest[0], x, other),
                b.select(is_fastest[1], x, y),
                b.select(is_fastest[2], x, z),
            ]
        };
        let counts = swap(b, [0, 1, 2].map(|axis| of(Query::NumGroups, axis)));
        let (first, end) = (param(b, Param::First), param(b, Param::End));
        let (zero, one) = (b.constant(Type::I64, 0), b.constant(Type::I64, 1));
        let rest = b.binary(UDiv, first, counts[0]);
        let start = [
            b.binary(URem, first, counts[0]),
            b.binary(URem, rest, counts[1]),
            b.binary(UDiv, rest, counts[1]),
        ];
        let total = b.binary(Sub, end, first);
        let (header, done) = (b.func.add_block(), b.func.add_block());
        b.jump(header, &[total, start[0], start[1], start[2]]);
        b.block = header;
        let [left, digits @ ..] = [(); 4].map(|()| b.func.add_param(header, Type::I64));
        let ids = swap(b, digits);
        let in_row = b.binary(Sub, counts[0], digits[0]);
        let in_row = b.select(is_fastest[lane_axis], in_row, one);
        let run = if self.layout.fused { b.binary(UMin, left, in_row) } else { one };
        let mut sizes = [zero; 3];
        for axis in 0..3 {
            let enqueued = of(Query::EnqueuedLocalSize, axis);
            let skipped = b.binary(Mul, ids[axis], enqueued);
            self.origin[axis] = b.binary(Add, skipped, of(Query::GlobalOffset, axis));
            sizes[axis] = if axis == lane_axis && self.layout.fused {
                b.binary(Mul, run, enqueued)
            } else {
                enqueued
            };
            if self.item.context.facts.local_size.is_none() {
                let remaining = b.binary(Sub, of(Query::GlobalSize, axis), skipped);
                sizes[axis] = b.binary(UMin, sizes[axis], remaining);
            }
            self.queries.extend([
                ((Query::GroupId, axis as u8), ids[axis]),
                ((Query::LocalSize, axis as u8), sizes[axis]),
            ]);
        }
        self.extents = match (self.layout.order, self.layout.extents(self.item.context.facts)[0]) {
            (Order::Axes(axes), _) => axes.map(|axis| sizes[axis]),
            (Order::Linear, Some(items)) => [b.constant(Type::I64, items), one, one],
            (Order::Linear, None) => [
                sizes[1..].iter().fold(sizes[0], |items, &size| b.binary(Mul, items, size)),
                one,
                one,
            ],
        };
        body(self, b);
        let (mut next, mut carry) = (vec![b.binary(Sub, left, run)], run);
        for (digit, count) in digits.into_iter().zip(counts) {
            let digit = b.binary(Add, digit, carry);
            let wraps = b.compare(CompareOp::Eq, digit, count);
            next.push(b.select(wraps, zero, digit));
            carry = b.resize(wraps, Type::I64, false);
        }
        let more = b.compare_const(CompareOp::Ne, next[0], 0);
        b.exit(Exit::Branch(more, [Edge::new(header, &next), Edge::new(done, &[])]));
        b.block = done;
    }

    fn at_width(&self, width: u16) -> Self {
        Group { layout: Layout { width, ..self.layout }, ..self.clone() }
    }

    /// The [`Extra::Lane`] of a tile's first item.
    fn lane(&self, b: &mut Builder, along: Value) -> Value {
        b.binary_const(BinaryOp::And, along, (self.layout.stored - self.layout.width).into())
    }

    /// The value of a parameter or a query of `src` for the item at a position.
    fn leaf(
        &self,
        b: &mut Builder,
        src: &Function,
        value: Value,
        [along, row, outer]: [Value; 3],
    ) -> Value {
        if let Op::Query(query, dimension) = src.op(value) {
            let (Query::LocalId | Query::GlobalId, Order::Axes(axes)) = (query, self.layout.order)
            else {
                return self.queries[&(query, dimension)];
            };
            let id = [along, row, outer]
                [axes.iter().position(|&axis| axis == dimension.into()).unwrap_or(0)];
            return if query == Query::LocalId {
                id
            } else {
                b.binary(BinaryOp::Add, self.origin[usize::from(dimension)], id)
            };
        }
        let index = src.blocks[src.entry()]
            .params
            .iter()
            .position(|&param| param == value)
            .expect("a leaf is a parameter");
        match self.item.extra_at(index) {
            Some(Extra::Along) => along,
            Some(Extra::Lane) => self.lane(b, along),
            Some(extra @ (Extra::Frame | Extra::Saved)) => {
                let width = u64::from(self.layout.stored);
                let padded = b.binary_const(BinaryOp::Add, self.extents[0], width - 1);
                let padded = b.binary_const(BinaryOp::And, padded, width.wrapping_neg());
                let rows = b.binary(BinaryOp::Mul, outer, self.extents[1]);
                let rows = b.binary(BinaryOp::Add, rows, row);
                let before = b.binary(BinaryOp::Mul, rows, padded);
                let start = b.ptr_add(param(b, Param::Scratch), before, self.frame.size / width);
                let lane = self.lane(b, along);
                let first = b.binary(BinaryOp::Sub, along, lane);
                let frame = b.ptr_add(start, first, self.frame.size / width);
                b.ptr_offset(
                    frame,
                    if extra == Extra::Saved { self.frame.saved_at as i64 } else { 0 },
                )
            }
            Some(Extra::Carried) => self.cells,
            Some(Extra::LocalStart) => param(b, Param::Local),
            Some(Extra::PrivateStart) => param(b, Param::Scratch),
            Some(Extra::PrivateEnd) => param(b, Param::PrivateEnd),
            None => self
                .args
                .get(index)
                .copied()
                .unwrap_or_else(|| self.carried[index - self.args.len() - Extra::ALL.len()]),
        }
    }
}
