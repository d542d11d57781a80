//! Constant folding, global value numbering and peephole rules, in one walk over the dominator tree.
//!
//! Needs: nothing. `Mad` is settled here, before any folding, so that all tiers round it alike.
//! Promises: branches on constants become jumps. What that cuts off is left for [`crate::clean`].
//! Trap: a load is reused only along a chain of single predecessors, and never across anything
//! that may write its memory or let another work-item do so.

mod rules;

use crate::alias::Place;
use crate::context::Context;
use crate::range::Range;
use cruller_ir::cfg::{Cfg, Dominators};
use cruller_ir::*;
use rustc_hash::FxHashMap;

/// How many loaded and stored values are remembered.
const REMEMBERED: usize = 48;

/// How deeply one rewrite may set off others.
const DEEPEST: u32 = 8;

/// The known content of some memory.
#[derive(Clone, Copy)]
struct Cell {
    place: Place,
    value: Value,
}

struct Simplifier<'a> {
    func: &'a mut Function,
    context: &'a Context<'a>,
    dominators: Dominators,
    block: Block,
    loc: Loc,
    depth: u32,
    replaced: SecondaryMap<Value, Option<Value>>,
    ranges: SecondaryMap<Value, Option<Range>>,
    numbered: FxHashMap<(Op, Type, Values), (Value, Block)>,
    /// A condition's value in the blocks that a block dominates.
    decided: FxHashMap<Value, (Block, bool)>,
    cells: Vec<Cell>,
}

pub fn run(func: &mut Function, context: &Context) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut order = cfg.order.clone();
    order.sort_unstable_by_key(|&block| dominators.preorder(block));
    let mut numbered = FxHashMap::default();
    numbered.reserve(func.values.len() / 2);
    let mut s = Simplifier {
        block: func.entry(),
        func,
        context,
        dominators,
        loc: Loc::default(),
        depth: 0,
        replaced: SecondaryMap::new(),
        ranges: SecondaryMap::new(),
        numbered,
        decided: FxHashMap::default(),
        cells: Vec::new(),
    };
    let mut taken = SecondaryMap::<Block, Vec<EdgeId>>::new();
    let mut dead = SecondaryMap::<Block, bool>::new();
    let mut visited = SecondaryMap::<Block, bool>::new();
    let mut cells_after = SecondaryMap::<Block, Vec<Cell>>::new();
    for block in order {
        let mut later = cfg.preds[block].iter().filter(|pred| !visited[pred.0]);
        let complete = later.clone().next().is_none();
        // Irreducible flow can enter a block from one that comes later.
        let side_entry = later.any(|pred| !s.dominators.dominates(block, pred.0));
        visited[block] = true;
        let is_entered = !taken[block].is_empty() || side_entry;
        if s.dominators.parent(block).is_some_and(|parent| dead[parent] || !is_entered) {
            dead[block] = true;
            s.func.blocks[block].insts.clear();
            continue;
        }
        // With all its edges known, a block may learn its parameters, a condition and memory.
        s.block = block;
        s.cells.clear();
        if complete {
            s.merge_params(&taken[block]);
            if let [(pred, edge)] = taken[block][..] {
                s.cells.clone_from(&cells_after[pred]);
                if let Exit::Branch(condition, _) = s.func.blocks[pred].exit {
                    s.decided.insert(condition, (block, edge == 0));
                }
            }
        }
        s.visit_block();
        cells_after[block] = std::mem::take(&mut s.cells);
        for (index, edge) in s.func.blocks[block].exit.edges().iter().enumerate() {
            taken[edge.to].push((block, index));
        }
    }
}

impl Simplifier<'_> {
    fn resolve(&mut self, value: Value) -> Value {
        let value = self.replaced[value].unwrap_or(value);
        let Inst { op, ty, .. } = self.func.values[value];
        if op.is_unplaced() {
            return self.func.unplaced(op, ty);
        }
        if ty == Type::BOOL
            && let Some(&(block, truth)) = self.decided.get(&value)
            && self.dominators.dominates(block, self.block)
        {
            return self.constant(ty, truth.into());
        }
        value
    }

    fn merge_params(&mut self, sources: &[EdgeId]) {
        for index in 0..self.func.blocks[self.block].params.len() {
            let param = self.func.blocks[self.block].params[index];
            let passed = sources.iter().map(|&edge| self.func.edge(edge).args[index]);
            let Some(first) = passed.clone().next() else { return };
            if passed.clone().all(|arg| arg == first) {
                self.replaced[param] = Some(first);
            } else if self.func.ty(param).is_int() {
                self.ranges[param] = passed.map(|arg| self.range(arg)).reduce(Range::union);
            }
        }
    }

    fn visit_block(&mut self) {
        for inst in std::mem::take(&mut self.func.blocks[self.block].insts) {
            let Inst { op, ty, loc, .. } = self.func.values[inst];
            let mut args = std::mem::take(&mut self.func.values[inst].args);
            args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
            self.loc = loc;
            let value = if op.is_pure() {
                self.pure(Some(inst), op, ty, args)
            } else {
                self.impure(inst, args)
            };
            self.replaced[inst] = Some(value);
        }
        let mut exit = self.func.blocks[self.block].take_exit();
        exit.map_uses(|value| self.resolve(value));
        if let Exit::Branch(condition, edges) = &mut exit {
            if let Some(inverse) = self.inverted(*condition) {
                *condition = inverse;
                edges.swap(0, 1);
            }
            if let Some(truth) = self.func.as_const(*condition) {
                exit = Exit::Jump(edges[usize::from(truth == 0)].clone());
            }
        }
        self.func.blocks[self.block].exit = exit;
    }

    fn place(&mut self, reused: Option<Value>, op: Op, ty: Type, args: Values) -> Value {
        let value = reused.unwrap_or_else(|| self.func.add_value(op, ty, &[], self.loc));
        self.func.values[value].op = op;
        self.func.values[value].args = args;
        self.func.blocks[self.block].insts.push(value);
        value
    }

    /// The simplest value equal to this pure operation, adding it if need be.
    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.pure(None, op, ty, Values::from_slice(args))
    }

    fn pure(&mut self, reused: Option<Value>, mut op: Op, ty: Type, mut args: Values) -> Value {
        if op == Op::Mad {
            op = Op::Fma;
            if !self.context.target.has_fma {
                let product = self.binary(BinaryOp::FMul, args[0], args[1]);
                return self.binary(BinaryOp::FAdd, product, args[2]);
            }
        }
        let commutes = matches!(op, Op::Binary(op) if op.commutes())
            || matches!(op, Op::Compare(CompareOp::Eq | CompareOp::Ne));
        let rank = |value| (self.func.as_const(value).is_some(), value);
        if commutes && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        if let Some(bits) = self.evaluate(op, ty, &args) {
            return self.constant(ty, bits);
        }
        let key = (op, ty, args);
        if let Some(&(value, block)) = self.numbered.get(&key)
            && self.dominators.dominates(block, self.block)
        {
            return value;
        }
        let range = ty.is_int().then(|| {
            Range::of(self.func, op, ty, &key.2, self.context.facts, |arg| self.range(arg))
        });
        if let Some(range) = range.filter(|range| range.low == range.high) {
            return self.constant(ty, range.low as u64);
        }
        self.depth += 1;
        let rewritten = if self.depth <= DEEPEST { self.rewrite(op, ty, &key.2) } else { None };
        self.depth -= 1;
        let value = rewritten.unwrap_or_else(|| self.place(reused, op, ty, key.2.clone()));
        if rewritten.is_none() {
            self.ranges[value] = range;
        }
        self.numbered.insert(key, (value, self.block));
        value
    }

    fn evaluate(&self, op: Op, ty: Type, args: &[Value]) -> Option<u64> {
        fold::evaluate(self.func, op, ty, args, |arg| self.func.as_const(arg))
    }

    pub fn range(&self, value: Value) -> Range {
        let known = self.func.as_signed(value).map(Range::exactly).or(self.ranges[value]);
        known.unwrap_or_else(|| Range::full(self.func.ty(value)))
    }

    fn impure(&mut self, inst: Value, args: Values) -> Value {
        let Inst { op, ty, .. } = self.func.values[inst];
        let objects = self.context.objects(self.context.params);
        match op {
            Op::Load(mem) if !mem.volatile => {
                let place = objects.place_at(self.func, args[0], ty, mem.space);
                if let Some(bits) = self.read_constant(place.base, place.offset, ty) {
                    return self.constant(ty, bits);
                }
                if let Some(cell) = self.cells.iter().find(|cell| cell.place.is_same(&place)) {
                    return cell.value;
                }
                self.remember(Cell { place, value: inst });
            }
            Op::Store(mem) if !mem.volatile => {
                let place = objects.place_at(self.func, args[0], self.func.ty(args[1]), mem.space);
                self.cells.retain(|cell| !objects.may_overlap(&cell.place, &place));
                self.remember(Cell { place, value: args[1] });
            }
            _ if op.has_effect() => self.cells.clear(),
            _ => {}
        }
        self.place(Some(inst), op, ty, args)
    }

    fn remember(&mut self, cell: Cell) {
        if self.cells.len() == REMEMBERED {
            self.cells.remove(0);
        }
        self.cells.push(cell);
    }

    fn read_constant(&self, base: Value, offset: i64, ty: Type) -> Option<u64> {
        let Op::GlobalAddr(id) = self.func.op(base) else { return None };
        let global = &self.context.module.globals[id];
        let start = u64::try_from(offset).ok()?;
        let plain = global.space == Space::Constant
            && global.linkage != Linkage::Imported
            && global.pointers.is_empty();
        (plain && !ty.is_vector() && start + ty.size() <= global.size).then(|| {
            let byte =
                |at: u64| u64::from(global.init.get((start + at) as usize).copied().unwrap_or(0));
            (0..ty.size()).map(|at| byte(at) << (8 * at)).sum()
        })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.func.ty(a), &[a, b])
    }
}
