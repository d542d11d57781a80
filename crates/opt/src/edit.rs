//! Edits that several passes share.

use cruller_ir::*;
use rustc_hash::FxHashMap;

/// Copies blocks, and knows how the values and blocks of the copy correspond to the original's.
#[derive(Debug, Default)]
pub struct Copier {
    pub values: FxHashMap<Value, Value>,
    pub blocks: FxHashMap<Block, Block>,
    slots: FxHashMap<Slot, Slot>,
}

impl Copier {
    /// Copies `blocks`, which are in reverse postorder, from another function, with the slots
    /// that they use. A value that already has a copy is left out. What has no location gets `loc`.
    pub fn import(&mut self, into: &mut Function, from: &Function, blocks: &[Block], loc: Loc) {
        let known = |own: Loc| if own.is_known() { own } else { loc };
        for &block in blocks {
            let copy = into.add_block();
            self.blocks.insert(block, copy);
            for &param in &from.blocks[block].params {
                self.values.entry(param).or_insert_with(|| into.add_param(copy, from.ty(param)));
            }
        }
        for &block in blocks {
            let data = &from.blocks[block];
            let copy = self.blocks[&block];
            for &inst in &data.insts {
                if self.values.contains_key(&inst) {
                    continue;
                }
                let Inst { op, ty, ref args, loc } = from.values[inst];
                let args: Values = args.iter().map(|&arg| self.imported(into, from, arg)).collect();
                let value = into.add_value(op, ty, &args, known(loc));
                into.blocks[copy].insts.push(value);
                self.values.insert(inst, value);
            }
            let mut exit = data.exit.clone();
            exit.map_uses(|value| self.imported(into, from, value));
            exit.edges_mut().iter_mut().for_each(|edge| edge.to = self.blocks[&edge.to]);
            let target = &mut into.blocks[copy];
            target.exit = exit;
            target.exit_loc = known(data.exit_loc);
            target.unroll = data.unroll;
        }
    }

    /// Ends `block` with a copy of `callee`, whose parameters have their copies already. Gives
    /// the block that receives its results, which takes over the exit of `block`.
    pub fn inline(
        &mut self,
        func: &mut Function,
        block: Block,
        callee: &Function,
        loc: Loc,
    ) -> Block {
        let rest = func.add_block();
        for &ty in &callee.results {
            func.add_param(rest, ty);
        }
        self.import(func, callee, &cfg::Cfg::new(callee).order, loc);
        for &copied in self.blocks.values() {
            if let Exit::Return(values) = &func.blocks[copied].exit {
                func.blocks[copied].exit = Exit::Jump(Edge::new(rest, values));
            }
        }
        let enter = Exit::Jump(Edge::new(self.blocks[&callee.entry()], &[]));
        func.blocks[rest].exit = std::mem::replace(&mut func.blocks[block].exit, enter);
        func.blocks[rest].exit_loc = func.blocks[block].exit_loc;
        rest
    }

    fn imported(&mut self, into: &mut Function, from: &Function, value: Value) -> Value {
        match from.op(value) {
            Op::SlotAddr(_) if let Some(&given) = self.values.get(&value) => given,
            Op::SlotAddr(slot) => {
                let slot = self
                    .slots
                    .entry(slot)
                    .or_insert_with(|| into.slots.push(from.slots[slot].clone()));
                into.unplaced(Op::SlotAddr(*slot), Type::PTR)
            }
            op if op.is_unplaced() => into.unplaced(op, from.ty(value)),
            _ => self.values[&value],
        }
    }

    /// Copies `blocks`, which are in reverse postorder, within their function. Values and
    /// blocks outside them are shared with the original.
    pub fn duplicate(func: &mut Function, blocks: &[Block]) -> Copier {
        let mut map = Copier::default();
        for &block in blocks {
            map.blocks.insert(block, func.add_block());
        }
        for &block in blocks {
            let mut data = func.blocks[block].clone();
            for value in data.params.iter_mut().chain(&mut data.insts) {
                let mut inst = func.values[*value].clone();
                inst.args.iter_mut().for_each(|arg| *arg = map.value(*arg));
                let copy = func.values.push(inst);
                map.values.insert(std::mem::replace(value, copy), copy);
            }
            data.exit.map_uses(|value| map.value(value));
            for edge in data.exit.edges_mut() {
                edge.to = map.blocks.get(&edge.to).copied().unwrap_or(edge.to);
            }
            func.blocks[map.blocks[&block]] = data;
        }
        map
    }

    fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }
}

/// Puts an empty block on an edge, and gives it.
pub fn split_edge(func: &mut Function, (from, index): EdgeId) -> Block {
    let middle = func.add_block();
    let edge =
        std::mem::replace(&mut func.blocks[from].exit.edges_mut()[index], Edge::new(middle, &[]));
    func.blocks[middle].exit = Exit::Jump(edge);
    func.blocks[middle].exit_loc = func.blocks[from].exit_loc;
    middle
}

/// Adds a block with the parameters of `target` that passes them on to it.
pub fn forwarder(func: &mut Function, target: Block) -> Block {
    let block = func.add_block();
    let params = func.blocks[target].params.clone();
    let args: Values = params.iter().map(|&param| func.add_param(block, func.ty(param))).collect();
    func.blocks[block].exit = Exit::Jump(Edge { to: target, args });
    block
}

/// Runs `edit` with a builder that appends to the entry block of `func`.
pub fn build<T>(func: &mut Function, edit: impl FnOnce(&mut Builder) -> T) -> T {
    let mut builder = Builder::new(std::mem::take(func));
    let result = edit(&mut builder);
    *func = builder.func;
    result
}

/// The same, but what it adds comes before the function's own code. It must not start a block.
pub fn prepend<T>(func: &mut Function, edit: impl FnOnce(&mut Builder) -> T) -> T {
    let entry = func.entry();
    let body = std::mem::take(&mut func.blocks[entry].insts);
    let result = build(func, edit);
    func.blocks[entry].insts.extend(body);
    result
}

/// A cursor over the whole function, with definitions before their uses.
///
/// Each instruction goes to `rewrite`, with a builder that adds code just before it and may branch. If
/// that gives a value, the instruction is dropped and the value takes its place.
pub fn rewrite(func: &mut Function, mut rewrite: impl FnMut(&mut Builder, Value) -> Option<Value>) {
    let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
    let order = cfg::Cfg::new(func).order;
    build(func, |b| {
        for block in order {
            b.block = block;
            let mut exit = b.func.blocks[block].take_exit();
            let exit_loc = b.func.blocks[block].exit_loc;
            for inst in std::mem::take(&mut b.func.blocks[block].insts) {
                let data = &mut b.func.values[inst];
                data.args.iter_mut().for_each(|arg| *arg = replaced[*arg].unwrap_or(*arg));
                b.loc = data.loc;
                match rewrite(b, inst) {
                    Some(value) => replaced[inst] = Some(value),
                    None => b.func.blocks[b.block].insts.push(inst),
                }
            }
            exit.map_uses(|value| replaced[value].unwrap_or(value));
            b.loc = exit_loc;
            b.exit(exit);
        }
    });
}

/// A place that holds a value.
pub trait Storage: Copy {
    fn get(self, b: &mut Builder) -> Value;
    fn set(self, b: &mut Builder, value: Value);
}

/// A value of any type that is assigned like a variable, until [`crate::promote`] puts it in
/// SSA form. Passes use these in place of repairing SSA form by hand.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    address: Value,
    ty: Type,
}

impl Variable {
    pub fn new(func: &mut Function, ty: Type) -> Variable {
        let size = ty.size() * u64::from(ty.lanes);
        let slot = func.slots.push(SlotData {
            name: String::new(),
            size,
            align: 1,
            variables: Vec::new(),
        });
        Variable { address: func.unplaced(Op::SlotAddr(slot), Type::PTR), ty }
    }

    /// A variable of a value's type.
    pub fn like(func: &mut Function, value: Value) -> Variable {
        Variable::new(func, func.ty(value))
    }

    /// Gives it a value that nothing will rely on, so that its old one is dead.
    pub fn clear(self, b: &mut Builder) {
        let zero = b.constant(self.ty, 0);
        self.set(b, zero);
    }
}

impl Storage for Variable {
    fn get(self, b: &mut Builder) -> Value {
        b.load(self.ty, self.address, Mem::SCRATCH)
    }

    fn set(self, b: &mut Builder, value: Value) {
        b.store(self.address, value, Mem::SCRATCH);
    }
}

/// Assigns each value in `variables` to its variable where it is defined, and makes the uses for
/// which `reads` holds read the variable.
pub fn demote(
    func: &mut Function,
    order: &[Block],
    variables: &SecondaryMap<Value, Option<impl Storage>>,
    reads: impl Fn(Value, Block) -> bool,
) {
    build(func, |b| {
        for &block in order {
            b.block = block;
            let read = |b: &mut Builder, value| match variables[value] {
                Some(variable) if reads(value, block) => variable.get(b),
                _ => value,
            };
            let assign = |b: &mut Builder, value| {
                variables[value].inspect(|variable| variable.set(b, value))
            };
            let insts = std::mem::take(&mut b.func.blocks[block].insts);
            for param in b.func.blocks[block].params.clone() {
                assign(b, param);
            }
            for inst in insts {
                let args = b.func.values[inst].args.clone();
                b.func.values[inst].args = args.iter().map(|&arg| read(b, arg)).collect();
                b.func.blocks[block].insts.push(inst);
                assign(b, inst);
            }
            let mut exit = b.func.blocks[block].exit.clone();
            exit.map_uses(|value| read(b, value));
            b.func.blocks[block].exit = exit;
        }
    });
}
