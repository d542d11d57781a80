//! Cuts the work-item function at its barriers into regions without any.
//!
//! Each region runs for every item and then names the next. A value that lives across a barrier
//! is recomputed if that is cheap, carried once for the group if it is uniform, saved once per
//! row of lanes if it has a stride, and otherwise saved per item.
//!
//! Trap: a load is never repeated, because another item may have stored there before reaching
//! the barrier.

mod plain;

use crate::item::{self, Among, Extra, Item};
use crate::plan::Layout;
use crate::report::{Note, Report};
use crate::shape::Shapes;
use cruller_ir::cfg::{Cfg, Flow};
use cruller_ir::*;
use cruller_opt::edit::{self, Copy, Storage, Variable, root, split_offset};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most operations that are repeated to spare saving a value.
const RECOMPUTE_LIMIT: u32 = 24;

/// Regions repeat the code that they share, and each barrier saves what lives across it, so both can
/// grow as the square of a kernel's size. Past this size and multiple, the kernel is run [`plain`]ly.
const LARGEST_CUT: usize = 50_000;
const MOST_GROWTH: usize = 6;

/// How many unused parameters cost as much to compile as an operation.
const CARRIED_PER_OPERATION: usize = 8;

const MEM: Mem = Mem { space: Space::Private, align: 1, volatile: false };

/// Code between barriers.
#[derive(Debug)]
pub struct Region {
    pub func: Function,
    /// The regions that may follow; 0 stands for the end of the kernel. If there are several,
    /// the region stores the number of the next in the first cell of [`Extra::Carried`].
    pub next: Vec<usize>,
    /// Whether it may run at a smaller width than the kernel's.
    pub can_narrow: bool,
}

impl Region {
    fn new(func: Function, item: &Item, next: Vec<usize>) -> Region {
        let saved = item.extra(&func, Extra::Saved);
        // A first lane is saved once for a whole row, so a part of the row must not change it.
        let needs_row = |inst| match func.op(inst) {
            Op::Store(_) => split_offset(&func, func.args(inst)[0]).0 == saved,
            op => op.is_sub_group(),
        };
        let can_narrow = !func.insts().any(needs_row);
        Region { func, next, can_narrow }
    }
}

#[derive(Debug, Default)]
pub struct Regions {
    /// The first starts the kernel.
    pub regions: Vec<Region>,
    /// The types of the carried values. Each is a parameter of every region, and has an
    /// eight-byte cell after the first of [`Extra::Carried`].
    pub carried: Vec<Type>,
    /// The size of [`Extra::Saved`].
    pub saved_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Keep {
    Recompute,
    Carry,
    /// Its first lane, given this step between lanes.
    FirstLane(i64),
    EachLane,
}

/// A barrier, between the block that ends with it and the block that follows.
struct Cut {
    before: Block,
    after: Block,
    live: Vec<Value>,
}

pub fn split(mut func: Function, item: &Item, layout: &Layout, report: &mut Report) -> Regions {
    let mut cuts = isolate_barriers(&mut func);
    if cuts.is_empty() {
        return Regions { regions: vec![Region::new(func, item, vec![0])], ..Regions::default() };
    }
    let flow = item::canonicalise(&mut func);
    let analyse = |among| {
        item.with_seeds(layout, among, |seeds| {
            Shapes::new(&func, &flow, seeds, &FxHashMap::default())
        })
    };
    let shapes = flow.loops.reducible.then(|| (analyse(Among::Group), analyse(Among::Lanes)));
    let keeps =
        choose_keeps(&func, &flow, shapes.as_ref().map(|(group, lanes)| (group, lanes)), layout);
    let budget = LARGEST_CUT.max(MOST_GROWTH * func.size());
    if !regions_fit(&func, &cuts, budget) || !find_live(&func, &flow, &mut cuts, &keeps, budget) {
        return plain::split(func, &flow.cfg, &cuts, item, layout.width);
    }
    // Returning before a barrier that others reach is not allowed, but GPUs put up with it.
    let may_drop_out = shapes.is_none_or(|(group, _)| {
        group.partial.iter().any(|&(block, _)| cuts.iter().any(|cut| cut.before == block))
    });
    let mut variables = SecondaryMap::<Value, Option<Variable>>::new();
    for &value in cuts.iter().flat_map(|cut| &cut.live) {
        if variables[value].is_none() {
            variables[value] = Some(Variable::like(&mut func, value));
        }
    }
    for cut in &cuts {
        let saved = cut.live.iter().filter(|&&value| keeps[value] == Some(Keep::EachLane)).count();
        report.add(func.blocks[cut.before].exit_loc, Note::Barrier { saved });
    }
    let webs = webs(&func, &flow.cfg);
    let original = func.values.clone();
    edit::demote(&mut func, &flow.cfg.order, &variables, |_, _| true);
    let mut cutter = Cutter {
        b: Builder::new(func),
        item,
        width: layout.width.into(),
        original,
        keeps,
        variables,
        webs,
        areas: FxHashMap::default(),
        result: Regions::default(),
    };
    cutter.cut(&flow.cfg, &cuts, may_drop_out);
    cutter.result
}

/// The type in which a value of type `ty` is saved.
fn stored_type(ty: Type) -> Type {
    if ty.is_bool() { Type::I32 } else { ty }
}

/// Adds an area to the saved bytes, and gives its offset.
fn reserve(saved_bytes: &mut u64, size: u64) -> u64 {
    let offset = saved_bytes.next_multiple_of(size.min(64));
    *saved_bytes = offset + size;
    offset
}

/// A region that begins inside a loop may enter the loop's other paths at several places.
fn make_vectorisable(func: &mut Function, item: &Item, width: u16) {
    if width > 1 && !Flow::new(func).loops.reducible {
        cruller_opt::dispatch::make_reducible(func);
        item.context.tidy(func);
    }
}

/// Ends a block at each barrier, and moves all code out of the entry block.
fn isolate_barriers(func: &mut Function) -> Vec<Cut> {
    let mut cuts = Vec::new();
    if !func.insts().any(|inst| func.op(inst) == Op::Barrier) {
        return cuts;
    }
    let continue_in_new = |func: &mut Function, block: Block| {
        let next = func.add_block();
        func.blocks[next].exit =
            std::mem::replace(&mut func.blocks[block].exit, Exit::Jump(Edge::new(next, &[])));
        func.blocks[next].exit_loc = func.blocks[block].exit_loc;
        next
    };
    for mut block in Cfg::new(func).order {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        if block == func.entry() {
            block = continue_in_new(func, block);
        }
        for inst in insts {
            if func.op(inst) == Op::Barrier {
                let after = continue_in_new(func, block);
                func.blocks[block].exit_loc = func.values[inst].loc;
                cuts.push(Cut { before: block, after, live: Vec::new() });
                block = after;
            } else {
                func.blocks[block].insts.push(inst);
            }
        }
    }
    cuts
}

/// How each value would be kept. The function's parameters and floating values need nothing.
fn choose_keeps(
    func: &Function,
    flow: &Flow,
    shapes: Option<(&Shapes, &Shapes)>,
    layout: &Layout,
) -> SecondaryMap<Value, Option<Keep>> {
    let mut keeps = SecondaryMap::<Value, Option<Keep>>::new();
    let mut costs = SecondaryMap::<Value, u32>::new();
    for data in flow.cfg.order[1..].iter().map(|&block| &func.blocks[block]) {
        for &value in data.params.iter().chain(&data.insts) {
            let Inst { op, ref args, .. } = func.values[value];
            let slow = matches!(op, Op::Binary(BinaryOp::FDiv) | Op::Unary(UnaryOp::Sqrt));
            let cost = args.iter().map(|&arg| costs[arg]).sum::<u32>()
                + if slow { RECOMPUTE_LIMIT / 2 } else { 1 };
            let available = args
                .iter()
                .all(|&arg| matches!(keeps[arg], None | Some(Keep::Recompute | Keep::Carry)));
            let stride =
                shapes.and_then(|(_, lanes)| lanes.of(value).stride).filter(|_| layout.width > 1);
            keeps[value] = Some(if op.is_pure() && available && cost <= RECOMPUTE_LIMIT {
                costs[value] = cost;
                Keep::Recompute
            } else if shapes.is_some_and(|(group, _)| group.of(value).is_uniform()) {
                Keep::Carry
            } else {
                stride.map_or(Keep::EachLane, |stride| Keep::FirstLane(stride.step))
            });
        }
    }
    keeps
}

/// In reverse postorder, the blocks that `start` leads to without passing the end of one that `stops`.
fn reach(func: &Function, start: Block, stops: impl Fn(Block) -> bool) -> Vec<Block> {
    let (mut seen, mut postorder, mut stack) =
        (FxHashSet::from_iter([start]), Vec::new(), vec![(start, 0)]);
    while let Some((block, next)) = stack.last_mut() {
        let edge =
            func.blocks[*block].exit.edges().iter().rev().nth(*next).filter(|_| !stops(*block));
        *next += 1;
        match edge {
            Some(edge) => stack.extend(seen.insert(edge.to).then_some((edge.to, 0))),
            None => postorder.extend(stack.pop().map(|(block, _)| block)),
        }
    }
    postorder.reverse();
    postorder
}

/// Whether the regions after the cuts together have no more than `budget` operations.
fn regions_fit(func: &Function, cuts: &[Cut], budget: usize) -> bool {
    let ends: FxHashSet<Block> = cuts.iter().map(|cut| cut.before).collect();
    let mut blocks =
        cuts.iter().flat_map(|cut| reach(func, cut.after, |block| ends.contains(&block)));
    blocks
        .try_fold(budget, |left, block| left.checked_sub(func.blocks[block].insts.len() + 1))
        .is_some()
}

/// The uses of values outside the blocks that define them, sorted.
fn distant_uses(
    func: &Function,
    cfg: &Cfg,
    homes: &SecondaryMap<Value, Option<Block>>,
) -> Vec<(Value, Block)> {
    let mut uses = Vec::new();
    for &block in &cfg.order {
        let data = &func.blocks[block];
        let used =
            data.insts.iter().flat_map(|&inst| func.args(inst)).copied().chain(data.exit.uses());
        uses.extend(used.filter(|&value| homes[value] != Some(block)).map(|value| (value, block)));
    }
    uses.sort_unstable();
    uses
}

/// Lists the values that are live across each cut, and those that recomputing them needs. It gives
/// up, and says so, past `budget` of them.
fn find_live(
    func: &Function,
    flow: &Flow,
    cuts: &mut [Cut],
    keeps: &SecondaryMap<Value, Option<Keep>>,
    budget: usize,
) -> bool {
    let homes = cfg::homes(func, &flow.cfg);
    let mut cut_before = SecondaryMap::<Block, Option<usize>>::new();
    cuts.iter().enumerate().for_each(|(index, cut)| cut_before[cut.after] = Some(index));
    let uses = distant_uses(func, &flow.cfg, &homes);
    let (mut live_in, mut found) = (SecondaryMap::<Block, Option<Value>>::new(), 0);
    for (value, block) in uses.into_iter().filter(|&(value, _)| keeps[value].is_some()) {
        let mut pending = vec![block];
        while let Some(block) = pending.pop() {
            if homes[value] != Some(block) && live_in[block].replace(value) != Some(value) {
                if let Some(index) = cut_before[block] {
                    cuts[index].live.push(value);
                    found += 1;
                }
                pending.extend(flow.cfg.preds[block].iter().map(|pred| pred.0));
            }
        }
        if found > budget {
            return false;
        }
    }
    for cut in &mut *cuts {
        let mut pending = cut.live.clone();
        while let Some(value) = pending.pop() {
            match keeps[value] {
                Some(Keep::Recompute) => pending.extend(func.args(value)),
                Some(Keep::Carry) => cut.live.push(value),
                _ => {}
            }
        }
        cut.live.sort_unstable();
        cut.live.dedup();
    }
    // Each region has a parameter for every carried value.
    let carried =
        cuts.iter().flat_map(|cut| &cut.live).filter(|&&value| keeps[value] == Some(Keep::Carry));
    carried.collect::<FxHashSet<_>>().len() * cuts.len() <= CARRIED_PER_OPERATION * budget
}

/// For each value, one of those that block parameters join it to. Such values share storage, so
/// that passing one on to the next costs nothing.
fn webs(func: &Function, cfg: &Cfg) -> Vec<usize> {
    fn find(parents: &mut [usize], mut at: usize) -> usize {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    }
    let mut parents: Vec<_> = (0..func.values.len()).collect();
    for edge in cfg.order.iter().flat_map(|&block| func.blocks[block].exit.edges()) {
        for (param, arg) in func.blocks[edge.to]
            .params
            .iter()
            .zip(&edge.args)
            .filter(|pair| !func.op(*pair.1).is_floating())
        {
            let joined = find(&mut parents, param.index());
            parents[joined] = find(&mut parents, arg.index());
        }
    }
    (0..parents.len()).map(|at| find(&mut parents, at)).collect()
}

struct Cutter<'a> {
    b: Builder,
    item: &'a Item<'a>,
    width: u64,
    /// The definitions before uses were made to read variables.
    original: PrimaryMap<Value, Inst>,
    keeps: SecondaryMap<Value, Option<Keep>>,
    variables: SecondaryMap<Value, Option<Variable>>,
    webs: Vec<usize>,
    /// The cell or the offset of the nth value of a web that is kept in some way.
    areas: FxHashMap<(usize, Keep, usize), u64>,
    result: Regions,
}

impl Cutter<'_> {
    fn cut(&mut self, cfg: &Cfg, cuts: &[Cut], may_drop_out: bool) {
        let entry = self.b.func.entry();
        let mut starts = vec![self.b.func.blocks[entry].exit.edges()[0].to];
        let mut ends = SecondaryMap::<Block, usize>::new();
        let running = may_drop_out.then(|| self.allocate(Type::I32, Keep::EachLane));
        let mark = |this: &mut Self, state| {
            running.inspect(|&area| {
                let (address, state) = (
                    this.address(Type::I32, Keep::EachLane, area),
                    this.b.constant(Type::I32, state),
                );
                this.b.store(address, state, MEM);
            })
        };
        for &block in &cfg.order {
            if matches!(self.b.func.blocks[block].exit, Exit::Return(_)) {
                self.b.block = block;
                mark(self, 0);
            }
        }
        for (number, cut) in (1..).zip(cuts) {
            let kept = self.assign_areas(cut);
            (self.b.block, self.b.loc) = (cut.before, self.b.func.blocks[cut.before].exit_loc);
            kept.iter().for_each(|&(value, keep, area)| self.save(value, keep, area));
            let (cell, next) = (
                self.item.extra(&self.b.func, Extra::Carried),
                self.b.constant(Type::I64, number as u64),
            );
            self.b.store(cell, next, MEM);
            mark(self, 1);
            self.b.ret(&[]);
            ends[cut.before] = number;

            self.b.block = self.b.func.add_block();
            starts.push(self.b.block);
            let mut restored = kept
                .iter()
                .map(|&(value, keep, area)| (value, self.restore(value, keep, area)))
                .collect();
            for &value in &cut.live {
                let restored = self.recompute(value, &mut restored);
                self.variables[value].inspect(|variable| variable.set(&mut self.b, restored));
            }
            self.resume(cut.after, running);
        }
        for start in starts {
            self.b.func.blocks[entry].exit = Exit::Jump(Edge::new(start, &[]));
            let whole = &self.b.func;
            let order = reach(whole, entry, |_| false);
            let mut next: Vec<_> = order
                .iter()
                .filter(|&&block| whole.blocks[block].exit.edges().is_empty())
                .map(|&block| ends[block])
                .collect();
            next.sort_unstable();
            next.dedup();
            let mut func = Function::declare(&whole.name, &whole.params, &[], Linkage::Internal);
            Copy::default().import(&mut func, whole, &order, Loc::default());
            self.item.context.tidy(&mut func);
            self.drop_idle_saves(&mut func);
            make_vectorisable(&mut func, self.item, self.width as u16);
            self.result.regions.push(Region::new(func, self.item, next));
        }
    }

    fn resume(&mut self, after: Block, running: Option<u64>) {
        let Some(area) = running else { return self.b.jump(after, &[]) };
        let address = self.address(Type::I32, Keep::EachLane, area);
        let state = self.b.load(Type::I32, address, MEM);
        let (is_running, done) =
            (self.b.compare_const(CompareOp::Ne, state, 0), self.b.func.add_block());
        self.b.branch(is_running, after, done);
    }

    fn assign_areas(&mut self, cut: &Cut) -> Vec<(Value, Keep, u64)> {
        let mut counts = FxHashMap::<(usize, Keep), usize>::default();
        let mut kept = Vec::new();
        for &value in &cut.live {
            let Some(keep) = self.keeps[value].filter(|&keep| keep != Keep::Recompute) else {
                continue;
            };
            let web = self.webs[value.index()];
            let key = (
                web,
                keep,
                *counts.entry((web, keep)).and_modify(|count| *count += 1).or_default(),
            );
            let area = self
                .areas
                .get(&key)
                .copied()
                .unwrap_or_else(|| self.allocate(stored_type(self.b.ty(value)), keep));
            self.areas.insert(key, area);
            kept.push((value, keep, area));
        }
        kept
    }

    fn allocate(&mut self, ty: Type, keep: Keep) -> u64 {
        if keep == Keep::Carry {
            item::add_param(&mut self.b.func, ty);
            self.result.carried.push(ty);
            return self.result.carried.len() as u64;
        }
        let size = ty.size() * if keep == Keep::EachLane { self.width } else { 1 };
        reserve(&mut self.result.saved_bytes, size)
    }

    fn address(&mut self, ty: Type, keep: Keep, area: u64) -> Value {
        let [lane, saved, carried] = [Extra::Lane, Extra::Saved, Extra::Carried]
            .map(|extra| self.item.extra(&self.b.func, extra));
        let start = match keep {
            Keep::Carry => return self.b.ptr_offset(carried, 8 * area as i64),
            Keep::EachLane => self.b.ptr_add(saved, lane, ty.size()),
            _ => saved,
        };
        self.b.ptr_offset(start, area as i64)
    }

    /// Adds the lane's number times `step`.
    fn shift(&mut self, value: Value, step: i64) -> Value {
        let (lane, ty) = (self.item.extra(&self.b.func, Extra::Lane), self.b.ty(value));
        if step == 0 {
            return value;
        }
        if ty.is_ptr() {
            return self.b.ptr_add(value, lane, step as u64);
        }
        let lane = self.b.resize(lane, ty, false);
        let offset = self.b.binary_const(BinaryOp::Mul, lane, step as u64);
        self.b.binary(BinaryOp::Add, value, offset)
    }

    fn save(&mut self, value: Value, keep: Keep, area: u64) {
        let ty = stored_type(self.b.ty(value));
        let Some(variable) = self.variables[value] else { return };
        let current = variable.get(&mut self.b);
        let mut stored = self.b.cast(CastOp::SExt, ty, current);
        if let Keep::FirstLane(step) = keep {
            stored = self.shift(stored, step.wrapping_neg());
        }
        let address = self.address(ty, keep, area);
        self.b.store(address, stored, MEM);
    }

    fn carried_param(&self, func: &Function, cell: u64) -> Value {
        func.param(self.item.kernel.args.len() + Extra::ALL.len() + cell as usize - 1)
    }

    fn restore(&mut self, value: Value, keep: Keep, area: u64) -> Value {
        let ty = stored_type(self.b.ty(value));
        let address = self.address(ty, keep, area);
        let mut stored = if keep == Keep::Carry {
            self.carried_param(&self.b.func, area)
        } else {
            self.b.load(ty, address, MEM)
        };
        if let Keep::FirstLane(step) = keep {
            stored = self.shift(stored, step);
        }
        if self.b.ty(value).is_bool() {
            self.b.compare_const(CompareOp::Ne, stored, 0)
        } else {
            stored
        }
    }

    fn recompute(&mut self, value: Value, restored: &mut FxHashMap<Value, Value>) -> Value {
        if let Some(known) =
            restored.get(&value).copied().or(self.keeps[value].is_none().then_some(value))
        {
            return known;
        }
        let Inst { op, ty, args, loc } = self.original[value].clone();
        let args: Values = args.iter().map(|&arg| self.recompute(arg, restored)).collect();
        self.b.loc = loc;
        *restored.entry(value).or_insert(self.b.inst(op, ty, &args))
    }

    /// Drops the saves that write back what was restored from the same place.
    fn drop_idle_saves(&self, func: &mut Function) {
        let [saved, carried] =
            [Extra::Saved, Extra::Carried].map(|extra| self.item.extra(func, extra));
        edit::rewrite(func, |b, inst| {
            let (Op::Store(_), &[address, value]) = (b.func.op(inst), b.func.args(inst)) else {
                return None;
            };
            let idle = match split_offset(&b.func, address) {
                (base, offset @ 8..) if base == carried => {
                    value == self.carried_param(&b.func, offset as u64 / 8)
                }
                place => {
                    root(&b.func, address) == saved
                        && b.func.op(value).is_load()
                        && split_offset(&b.func, b.func.args(value)[0]) == place
                }
            };
            idle.then_some(inst)
        });
        cruller_opt::clean::run(func);
    }
}
