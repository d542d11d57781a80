//! Appends instructions to a function.

mod vector;

use crate::*;

/// The most pieces that [`Builder::copy`] and [`Builder::zero`] move without a loop.
const UNROLLED_PIECES: u64 = 32;

/// A function, the block being filled, and the source location of what is added.
#[derive(Debug)]
pub struct Builder {
    pub func: Function,
    pub block: Block,
    pub loc: Loc,
}

impl Builder {
    /// Starts at the end of the entry block.
    pub fn new(func: Function) -> Builder {
        Builder { block: func.entry(), func, loc: Loc::default() }
    }

    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add_value(op, ty, args, self.loc);
        self.func.blocks[self.block].insts.push(value);
        value
    }

    pub fn ty(&self, value: Value) -> Type {
        self.func.ty(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    /// Adds a private variable and gives its address.
    pub fn slot(&mut self, name: &str, size: u64, align: u64) -> Value {
        let slot = self.func.slots.push(SlotData {
            name: name.to_owned(),
            size,
            align,
            variables: Vec::new(),
        });
        self.func.unplaced(Op::SlotAddr(slot), Type::PTR)
    }

    /// Has a debugger find a variable through the slot that has this address.
    pub fn describe(&mut self, address: Value, variable: crate::debug::Variable) {
        if let Op::SlotAddr(slot) = self.func.op(address) {
            self.func.slots[slot].variables.push(variable);
        }
    }

    pub fn global(&mut self, global: GlobalId) -> Value {
        self.func.unplaced(Op::GlobalAddr(global), Type::PTR)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Value) -> Value {
        self.inst(Op::Unary(op), self.ty(a), &[a])
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.inst(Op::Binary(op), self.ty(a), &[a, b])
    }

    /// A binary operation with a constant on the right.
    pub fn binary_const(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    /// Inverts every bit of an integer or a `Bool`.
    pub fn not(&mut self, a: Value) -> Value {
        self.binary_const(BinaryOp::Xor, a, u64::MAX)
    }

    pub fn compare(&mut self, op: CompareOp, a: Value, b: Value) -> Value {
        self.inst(Op::Compare(op), Type::BOOL.with_lanes(self.ty(a).lanes), &[a, b])
    }

    /// A comparison with a constant on the right.
    pub fn compare_const(&mut self, op: CompareOp, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.compare(op, a, b)
    }

    /// Converts `a`, or gives it back if it has the type already.
    pub fn cast(&mut self, op: CastOp, to: Type, a: Value) -> Value {
        if self.ty(a) == to { a } else { self.inst(Op::Cast(op), to, &[a]) }
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, a: Value, to: Type, signed: bool) -> Value {
        let op = match (to.bits() < self.ty(a).bits(), signed) {
            (true, _) => CastOp::Trunc,
            (false, true) => CastOp::SExt,
            (false, false) => CastOp::ZExt,
        };
        self.cast(op, to, a)
    }

    /// Reads a value's bits as any type of the same size.
    pub fn reinterpret(&mut self, a: Value, to: Type) -> Value {
        let from = self.ty(a);
        let direct = from == to || from.is_int() || to.is_int();
        let through = Type::int_of_size(to.size()).with_lanes(to.lanes);
        let a = if direct { a } else { self.cast(CastOp::Bitcast, through, a) };
        self.cast(CastOp::Bitcast, to, a)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.inst(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    /// `pointer + index * scale`, for an `I64` index.
    pub fn ptr_add(&mut self, pointer: Value, index: Value, scale: u64) -> Value {
        self.inst(Op::PtrAdd(scale), self.ty(pointer), &[pointer, index])
    }

    /// `pointer + bytes`.
    pub fn ptr_offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let index = self.constant(Type::I64.with_lanes(self.ty(pointer).lanes), bytes as u64);
        self.ptr_add(pointer, index, 1)
    }

    pub fn load(&mut self, ty: Type, address: Value, mem: Mem) -> Value {
        self.inst(Op::Load(mem), ty, &[address])
    }

    pub fn store(&mut self, address: Value, value: Value, mem: Mem) {
        self.inst(Op::Store(mem), Type::VOID, &[address, value]);
    }

    pub fn env(&mut self, env: Env) -> Value {
        self.inst(Op::Env(env), env.ty(), &[])
    }

    pub fn query(&mut self, query: Query, dimension: u8) -> Value {
        let ty = if query == Query::PrintfBuffer { Type::PTR } else { Type::I64 };
        self.inst(Op::Query(query, dimension), ty, &[])
    }

    /// Calls a function whose results have the types `results`.
    pub fn call(&mut self, callee: FuncId, args: &[Value], results: &[Type]) -> Values {
        let call = self.inst(Op::Call(callee), Type::VOID, args);
        (0..).zip(results).map(|(index, &ty)| self.inst(Op::Result(index), ty, &[call])).collect()
    }

    /// Ends the current block.
    pub fn exit(&mut self, exit: Exit) {
        let block = &mut self.func.blocks[self.block];
        block.exit = exit;
        block.exit_loc = self.loc;
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.exit(Exit::Jump(Edge::new(to, args)));
    }

    /// Branches to one of two blocks without parameters.
    pub fn branch(&mut self, condition: Value, yes: Block, no: Block) {
        self.exit(Exit::Branch(condition, [Edge::new(yes, &[]), Edge::new(no, &[])]));
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.exit(Exit::Return(Values::from_slice(values)));
    }

    /// Emits both sides of a branch, each of which may give a value, and goes on where they meet.
    pub fn either(
        &mut self,
        condition: Value,
        mut side: impl FnMut(&mut Builder, bool) -> Option<Value>,
    ) -> Option<Value> {
        let [yes, no, join] = [(); 3].map(|()| self.func.add_block());
        self.branch(condition, yes, no);
        let mut ty = None;
        for (block, truth) in [(yes, true), (no, false)] {
            self.block = block;
            let result = side(self, truth);
            ty = result.map(|result| self.ty(result));
            self.jump(join, result.as_slice());
        }
        self.block = join;
        ty.map(|ty| self.func.add_param(join, ty))
    }

    /// Runs `body` for each `I64` index below `count`, which is not zero.
    pub fn repeat(&mut self, count: u64, body: impl FnOnce(&mut Builder, Value)) {
        let header = self.func.add_block();
        let done = self.func.add_block();
        let index = self.func.add_param(header, Type::I64);
        let zero = self.constant(Type::I64, 0);
        self.jump(header, &[zero]);
        self.block = header;
        body(self, index);
        let next = self.binary_const(BinaryOp::Add, index, 1);
        let more = self.compare_const(CompareOp::ULt, next, count);
        self.exit(Exit::Branch(more, [Edge::new(header, &[next]), Edge::new(done, &[])]));
        self.block = done;
    }

    /// Copies `size` bytes between places that are equal or apart. It may start a new block.
    pub fn copy(&mut self, to: Value, to_mem: Mem, from: Value, from_mem: Mem, size: u64) {
        let align = to_mem.align.min(from_mem.align);
        self.each_piece(size, align, |b, ty, index| {
            let source = b.ptr_add(from, index, ty.size());
            let target = b.ptr_add(to, index, ty.size());
            let value = b.load(ty, source, from_mem.at_offset(ty.size()));
            b.store(target, value, to_mem.at_offset(ty.size()));
        });
    }

    /// Clears `size` bytes. It may start a new block.
    pub fn zero(&mut self, to: Value, mem: Mem, size: u64) {
        self.each_piece(size, mem.align, |b, ty, index| {
            let target = b.ptr_add(to, index, ty.size());
            let zero = b.constant(ty, 0);
            b.store(target, zero, mem.at_offset(ty.size()));
        });
    }

    fn each_piece(&mut self, size: u64, align: u8, piece: impl Fn(&mut Builder, Type, Value)) {
        // Pieces of four bytes match most fields, which lets variables stay in registers.
        let ty = Type::int_of_size(1 << (size | u64::from(align) | 4).trailing_zeros());
        let count = size / ty.size();
        if count > UNROLLED_PIECES {
            return self.repeat(count, |b, index| piece(b, ty, index));
        }
        for index in 0..count {
            let index = self.constant(Type::I64, index);
            piece(self, ty, index);
        }
    }
}
