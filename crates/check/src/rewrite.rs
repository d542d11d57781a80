//! Makes the checked copy of one function.
//!
//! Each parameter, block parameter and result gains a taint, an `I64` that is 0 or the site at
//! which uninitialised memory was read. The function also takes the checker, the work-item,
//! the start of its range of sites, and the [turns](crate::turns) of the loops around its call.

use crate::hooks::Hook;
use crate::instrument::{BUILT_IN_PREFIX, Context, source_name};
use crate::marks::Mark;
use crate::objects::{ADDRESS_MASK, Origin};
use crate::request::{ALL_FENCES, Fault, Shape};
use crate::sites::{Range, Role};
use crate::turns::Turns;
use crate::variables::{Field, Variables};
use cruller_ir::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const TAINT_CELL: Mem = Mem { space: Space::Private, align: 8, volatile: false };

struct Rewriter<'a> {
    b: Builder,
    context: &'a mut Context,
    original: &'a Function,
    variables: Variables,
    range: Range,
    /// The checker and the work-item.
    who: [Value; 2],
    first_site: Value,
    /// Values without an entry are never tainted.
    taints: SecondaryMap<Value, Option<Value>>,
    replaced: SecondaryMap<Value, Option<Value>>,
    /// Where the taint of each field of a variable is kept, and its taint while it has no value.
    cells: BTreeMap<Field, (Value, Value)>,
    /// The pointers to the private variables that the checker holds.
    held: Vec<Value>,
    turns: Turns,
    /// The original block that is being copied.
    origin: Block,
    /// The results of each call, and their taints.
    results: FxHashMap<Value, Vec<(Value, Option<Value>)>>,
}

pub fn checked_copy(original: &Function, context: &mut Context) -> (Function, Range) {
    let cfg = cfg::Cfg::new(original);
    let order = &cfg.order;
    let mut func = original.clone();
    func.name = format!("checked {}", func.name);
    func.linkage = Linkage::Internal;
    let mut taints = SecondaryMap::new();
    for &block in order {
        for &param in &original.blocks[block].params {
            taints[param] = Some(func.add_param(block, Type::I64));
        }
    }
    let [checker, item, first_site, turns] =
        [(); 4].map(|()| func.add_param(func.entry(), Type::I64));
    func.params.resize(2 * func.params.len() + 4, Type::I64);
    func.results.resize(2 * func.results.len(), Type::I64);
    func.blocks.values_mut().for_each(|block| block.insts.clear());
    let mut b = Builder::new(func);
    let mut rewriter = Rewriter {
        turns: Turns::new(&mut b, original, &cfg, turns, |op| context.waits(op)),
        variables: Variables::of(&context.module, original, order),
        b,
        context,
        original,
        origin: original.entry(),
        held: Vec::new(),
        range: Range::new(source_name(original)),
        who: [checker, item],
        first_site,
        taints,
        replaced: SecondaryMap::new(),
        cells: BTreeMap::new(),
        results: FxHashMap::default(),
    };
    rewriter.set_up_objects();
    order.iter().for_each(|&block| rewriter.block(block));
    (rewriter.b.func, rewriter.range)
}

impl Rewriter<'_> {
    fn word(&mut self, number: u64) -> Value {
        self.b.constant(Type::I64, number)
    }

    fn hook(&mut self, hook: Hook, args: &[Value]) -> Value {
        self.context.call(&mut self.b, hook, &[&self.who, args].concat())
    }

    fn sites(&mut self, role: Role, count: u64) -> Value {
        let offset = self.range.add(self.b.loc, role, count);
        self.b.binary_const(BinaryOp::Add, self.first_site, offset)
    }

    fn site(&mut self) -> Value {
        self.sites(Role::Check, 1)
    }

    /// What stands for an original value in the copy.
    fn value(&self, value: Value) -> Value {
        self.replaced[value].unwrap_or(value)
    }

    fn taint(&mut self, value: Value) -> Value {
        self.taints[value].unwrap_or_else(|| self.word(0))
    }

    fn any_taint(&mut self, values: &[Value]) -> Option<Value> {
        let taints = values.iter().filter_map(|&value| self.taints[value]);
        taints.reduce(|a, b| self.b.binary(BinaryOp::UMax, a, b))
    }

    /// A value's bits as an `I64`.
    fn bits(&mut self, value: Value) -> Value {
        let integer = Type::int_of_size(self.b.ty(value).size());
        let bits = self.b.reinterpret(self.value(value), integer);
        self.b.resize(bits, Type::I64, false)
    }

    fn without_tag(&mut self, bits: Value) -> Value {
        let address = self.b.binary_const(BinaryOp::And, bits, ADDRESS_MASK);
        self.b.reinterpret(address, Type::PTR)
    }

    /// Gets pointers to the variables that the checker holds, and taints the others.
    fn set_up_objects(&mut self) {
        let original = self.original;
        let mut pointers = FxHashMap::default();
        for value in original.uses() {
            let op = original.op(value);
            let tag = match op {
                _ if let Some(&pointer) = pointers.get(&op) => {
                    self.replaced[value] = Some(pointer);
                    continue;
                }
                Op::GlobalAddr(global) => self.context.tag_of(global),
                Op::SlotAddr(slot) if self.variables.is_exposed(slot) => {
                    let SlotData { name, size, .. } = &original.slots[slot];
                    self.context.declare(name, Origin::Private(*size))
                }
                _ => continue,
            };
            let tag = self.word(tag);
            let bits = self.hook(Hook::Object, &[tag]);
            let pointer = self.b.reinterpret(bits, Type::PTR);
            pointers.insert(op, pointer);
            self.held.extend(matches!(op, Op::SlotAddr(_)).then_some(bits));
            self.replaced[value] = Some(pointer);
        }
        for field in self.variables.fields().collect::<Vec<_>>() {
            let site = self.sites(Role::Variable(original.slots[field.0].name.clone()), 1);
            let cell = self.b.slot("", 8, 8);
            self.b.store(cell, site, TAINT_CELL);
            self.cells.insert(field, (cell, site));
        }
    }

    /// Reports a fault if `condition` holds. It starts a new block.
    fn fault_if(&mut self, condition: Value, fault: Fault, taint: Value) {
        let report = self.b.func.add_block();
        let rest = self.b.func.add_block();
        self.b.branch(condition, report, rest);
        self.b.block = report;
        let site = self.site();
        let fault = self.word(fault as u64);
        self.hook(Hook::Fault, &[site, fault, taint]);
        self.b.jump(rest, &[]);
        self.b.block = rest;
    }

    fn require_defined(&mut self, value: Value, fault: Fault) {
        if let Some(taint) = self.taints[value] {
            let tainted = self.b.compare_const(CompareOp::Ne, taint, 0);
            self.fault_if(tainted, fault, taint);
        }
    }

    fn block(&mut self, block: Block) {
        let data = &self.original.blocks[block];
        (self.b.block, self.origin) = (block, block);
        self.turns.enter(&mut self.b, block);
        for (index, &inst) in data.insts.iter().enumerate() {
            self.b.loc = self.original.values[inst].loc;
            let neighbour = |index: usize| data.insts.get(index).copied();
            let copies = self.is_copy(Some(inst), neighbour(index + 1))
                || self.is_copy(neighbour(index.wrapping_sub(1)), Some(inst));
            self.inst(inst, copies);
        }
        self.b.loc = data.exit_loc;
        let mut exit = data.exit.clone();
        if let Exit::Branch(condition, _) = exit {
            self.require_defined(condition, Fault::UndefinedBranch);
        }
        for edge in exit.edges_mut() {
            self.turns.leave(&mut self.b, block, edge.to);
        }
        if matches!(exit, Exit::Return(_)) {
            for pointer in self.held.clone() {
                self.hook(Hook::End, &[pointer]);
            }
        }
        let mut add_taints = |values: &mut Values| {
            let taints: Values = values.iter().map(|&value| self.taint(value)).collect();
            values.extend(taints);
        };
        match &mut exit {
            Exit::Return(values) => add_taints(values),
            _ => exit.edges_mut().iter_mut().for_each(|edge| add_taints(&mut edge.args)),
        }
        exit.map_uses(|value| self.value(value));
        self.b.exit(exit);
    }

    /// Whether a load and a store are a piece of [`Builder::copy`], which also moves padding.
    fn is_copy(&self, load: Option<Value>, store: Option<Value>) -> bool {
        let (Some(load), Some(store)) = (load, store) else { return false };
        let func = self.original;
        let index = |access| match func.args(access).first() {
            Some(&pointer) if matches!(func.op(pointer), Op::PtrAdd(_)) => {
                Some(func.args(pointer)[1])
            }
            _ => None,
        };
        matches!((func.op(load), func.op(store)), (Op::Load(_), Op::Store(_)))
            && func.args(store)[1] == load
            && func.values[load].loc == func.values[store].loc
            && index(load).is_some_and(|from| Some(from) == index(store))
    }

    /// Repeats an instruction in the copy, with these arguments.
    fn keep_with(&mut self, inst: Value, args: &[Value]) {
        self.b.func.values[inst].args = args.iter().map(|&arg| self.value(arg)).collect();
        self.b.func.blocks[self.b.block].insts.push(inst);
    }

    fn keep(&mut self, inst: Value) {
        let args = self.original.args(inst);
        self.taints[inst] = self.any_taint(args);
        self.keep_with(inst, args);
    }

    /// Keeps an operation whose result one operand decides alone, if that is `absorbing`. A short
    /// `&&` or `||` comes as such an operation, with no branch.
    fn keep_absorbing(&mut self, inst: Value, absorbing: u64) {
        self.keep(inst);
        let Some(mut taint) = self.taints[inst] else { return };
        for &operand in self.original.args(inst) {
            let decides = match self.value(operand) {
                flag if self.b.ty(flag) == Type::BOOL && absorbing == 0 => self.b.not(flag),
                flag if self.b.ty(flag) == Type::BOOL => flag,
                bits => self.b.compare_const(CompareOp::Eq, bits, absorbing),
            };
            let own = self.taint(operand);
            let lesser = self.b.binary(BinaryOp::UMin, own, taint);
            taint = self.b.select(decides, lesser, taint);
        }
        self.taints[inst] = Some(taint);
    }

    fn inst(&mut self, inst: Value, copies: bool) {
        let op = self.original.op(inst);
        let args = self.original.args(inst);
        match op {
            Op::Load(_) | Op::Store(_) if let Some(field) = self.variables.field(args[0]) => {
                self.keep_with(inst, args);
                let (cell, _) = self.cells[&field];
                match args.get(1).map(|&value| self.taint(value)) {
                    Some(taint) => self.b.store(cell, taint, TAINT_CELL),
                    None => self.taints[inst] = Some(self.b.load(Type::I64, cell, TAINT_CELL)),
                }
            }
            Op::Load(mem) => {
                self.b.func.values[inst].op = Op::Load(Mem::new(Space::Generic, 1));
                self.redirect(inst, Hook::Load, Shape::of(self.b.ty(inst), mem, copies));
                if self.b.ty(inst).is_ptr() {
                    let loaded = self.bits(inst);
                    let tagged = self.hook(Hook::Adopt, &[loaded]);
                    self.replaced[inst] = Some(self.b.reinterpret(tagged, Type::PTR));
                }
            }
            Op::Atomic(kind, space) => self.atomic(inst, kind, space),
            Op::Store(mem) => self.store(args[0], args[1], mem, copies),
            _ if let Some(mark) = Mark::of(&self.context.module, op) => self.mark(mark, args),
            Op::Call(callee) => {
                self.check_pixel(inst, callee);
                self.call(inst, callee);
            }
            Op::Result(index) => {
                let (result, taint) = self.results[&args[0]][usize::from(index)];
                self.replaced[inst] = Some(result);
                self.taints[inst] = taint;
            }
            Op::Barrier => self.barrier(inst),
            Op::Fence(_) | Op::SubGroupBarrier => {
                self.hook(
                    if op == Op::SubGroupBarrier { Hook::SubGroupBarrier } else { Hook::Fence },
                    &[],
                );
                self.keep(inst);
            }
            Op::Select if self.any_taint(&args[1..]).is_some() => {
                let yes = self.taint(args[1]);
                let no = self.taint(args[2]);
                self.taints[inst] = Some(self.b.select(self.value(args[0]), yes, no));
                self.taints[inst] = self.any_taint(&[inst, args[0]]);
                self.keep_with(inst, args);
            }
            Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem)
                if self.original.as_const(args[1]).is_none_or(|divisor| divisor == 0) =>
            {
                let is_zero = self.b.compare_const(CompareOp::Eq, self.value(args[1]), 0);
                let taint = self.taint(args[1]);
                self.fault_if(is_zero, Fault::DivisionByZero, taint);
                self.keep(inst);
            }
            Op::Binary(BinaryOp::And) => self.keep_absorbing(inst, 0),
            Op::Binary(BinaryOp::Or) => self.keep_absorbing(inst, u64::MAX),
            Op::InSpace(space) => {
                let pointer = self.bits(args[0]);
                let space = self.word(space as u64);
                let answer = self.hook(Hook::InSpace, &[pointer, space]);
                self.replaced[inst] = Some(self.b.compare_const(CompareOp::Ne, answer, 0));
            }
            // The program never sees a tag.
            Op::Compare(_) | Op::Cast(_) if self.b.ty(args[0]).is_ptr() => {
                let bits: Values = args.iter().map(|&arg| self.bits(arg)).collect();
                let plain: Values = bits.iter().map(|&bits| self.without_tag(bits)).collect();
                self.taints[inst] = self.any_taint(args);
                self.keep_with(inst, &plain);
            }
            _ => self.keep(inst),
        }
    }

    fn mark(&mut self, mark: Mark, args: &[Value]) {
        match mark {
            Mark::Begin | Mark::End if let Some((slot, _)) = self.variables.field(args[0]) => {
                for (_, &(cell, unset)) in self.cells.range((slot, 0)..=(slot, u64::MAX)) {
                    self.b.store(cell, unset, TAINT_CELL);
                }
            }
            Mark::Begin | Mark::End => {
                let pointer = self.bits(args[0]);
                self.hook(if mark == Mark::Begin { Hook::Begin } else { Hook::End }, &[pointer]);
            }
            Mark::Component => {
                let is_outside = self.b.compare_const(CompareOp::Eq, self.value(args[0]), 0);
                let taint = self.taint(args[0]);
                self.fault_if(is_outside, Fault::ComponentOutOfRange, taint);
            }
            Mark::Unreachable => {
                let args = [self.site(), self.word(Fault::Unreachable as u64), self.word(0)];
                self.hook(Hook::Fault, &args);
            }
        }
    }

    /// Makes a load or an atomic operation use the address that the checker gives.
    fn redirect(&mut self, inst: Value, hook: Hook, shape: Shape) {
        let mut args = Values::from_slice(self.original.args(inst));
        self.require_defined(args[0], Fault::UndefinedAddress);
        let site = self.site();
        let pointer = self.bits(args[0]);
        let shape = self.word(shape.pack());
        let answer = self.hook(hook, &[site, pointer, shape]);
        args[0] = self.without_tag(answer);
        self.keep_with(inst, &args);
        let undefined = self.b.compare_const(CompareOp::SLt, answer, 0);
        let clean = self.word(0);
        self.taints[inst] = Some(self.b.select(undefined, site, clean));
    }

    fn atomic(&mut self, inst: Value, kind: AtomicOp, space: Space) {
        let ty = self.b.ty(inst);
        let mem = Mem { volatile: true, ..Mem::new(space, ty.size()) };
        let hook = if kind == AtomicOp::Load { Hook::Load } else { Hook::Atomic };
        let shape = Shape { replaces: kind == AtomicOp::Exchange, ..Shape::of(ty, mem, false) };
        for &operand in &self.original.args(inst)[1..] {
            self.require_defined(operand, Fault::UndefinedOperand);
        }
        self.b.func.values[inst].op = Op::Atomic(kind, Space::Generic);
        self.redirect(inst, hook, shape);
    }

    /// Every image function of the built-in library goes through one of two helpers, whose first
    /// parameters are those of the hooks.
    fn check_pixel(&mut self, call: Value, callee: FuncId) {
        let callee = &self.context.module.functions[callee];
        let (hook, count) = match source_name(callee) {
            _ if !callee.name.starts_with(BUILT_IN_PREFIX) => return,
            "fetch" => (Hook::ReadPixel, 5),
            "store_channels" => (Hook::WritePixel, 4),
            _ => return,
        };
        let mut args = vec![self.site()];
        args.extend(self.original.args(call)[..count].iter().map(|&arg| self.bits(arg)));
        self.hook(hook, &args);
    }

    fn store(&mut self, pointer: Value, value: Value, mem: Mem, copies: bool) {
        self.require_defined(pointer, Fault::UndefinedAddress);
        let shape = Shape::of(self.b.ty(value), mem, copies).pack();
        let taint = self.taint(value);
        let taint = self.b.binary_const(BinaryOp::Shl, taint, 32);
        let shape = self.b.binary_const(BinaryOp::Or, taint, shape);
        let args = [self.site(), self.bits(pointer), shape, self.bits(value)];
        self.hook(Hook::Store, &args);
    }

    fn call(&mut self, call: Value, callee: FuncId) {
        let func = self.original;
        let mut args: Vec<Value> = func.args(call).iter().map(|&arg| self.value(arg)).collect();
        let mut types = self.context.module.functions[callee].results.clone();
        let count = types.len();
        let copy = self.context.copies[callee];
        let mut shared_taint = None;
        if copy.is_some() {
            args.extend(func.args(call).iter().map(|&arg| self.taint(arg)));
            args.extend(self.who);
            args.push(self.sites(Role::Call(callee), self.context.sites.0[callee].length));
            args.push(self.turns.hash(&mut self.b, self.origin));
            types.resize(2 * count, Type::I64);
        } else {
            shared_taint = self.any_taint(func.args(call));
        }
        let results = self.b.call(copy.unwrap_or(callee), &args, &types);
        let pair = |index| (results[index], results.get(count + index).copied().or(shared_taint));
        self.results.insert(call, (0..count).map(pair).collect());
    }

    /// Only `barrier` and `work_group_barrier` have flags. Any other orders all memory.
    fn barrier(&mut self, inst: Value) {
        let flags = match source_name(self.original) {
            "barrier" | "work_group_barrier" => self.bits(self.original.param(0)),
            _ => self.word(ALL_FENCES),
        };
        let site = self.site();
        let turns = self.turns.hash(&mut self.b, self.origin);
        self.hook(Hook::Arrive, &[site, flags, turns]);
        self.keep(inst);
        self.hook(Hook::Depart, &[]);
    }
}
