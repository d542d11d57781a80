//! Functions, blocks and values.

use crate::{Op, Type};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// An instruction and its result, a block parameter or a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A private variable in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(u32);
entity_impl!(Slot, "s");

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A place in the source. `file` indexes [`crate::Module::files`]; line 0 means no place, as
/// in the built-in library, whose code takes the place of its call.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Loc {
    pub file: u16,
    pub line: u32,
    pub column: u16,
}

impl Loc {
    pub fn is_known(self) -> bool {
        self.line != 0
    }
}

/// The definition of a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
    pub loc: Loc,
}

/// A jump's target, and the values of its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Edge {
        Edge { to, args: Values::from_slice(args) }
    }
}

/// An edge, as the block that it leaves and its index among that block's edges.
pub type EdgeId = (Block, usize);

/// How a block ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Jump(Edge),
    /// A `Bool`, and the edges for true and for false.
    Branch(Value, [Edge; 2]),
    Return(Values),
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_mut(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return(_) => &mut [],
        }
    }

    /// The condition or the returned values.
    pub fn operands(&self) -> &[Value] {
        match self {
            Exit::Jump(_) => &[],
            Exit::Branch(condition, _) => std::slice::from_ref(condition),
            Exit::Return(values) => values,
        }
    }

    /// Every value used, edge arguments included.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    /// Replaces every value used.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Exit::Jump(_) => {}
            Exit::Branch(condition, _) => *condition = map(*condition),
            Exit::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
        }
        for edge in self.edges_mut() {
            edge.args.iter_mut().for_each(|value| *value = map(*value));
        }
    }
}

/// What the source asked for on a loop. It is kept on the loop's header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unroll {
    #[default]
    Auto,
    Always,
    Never,
}

/// A basic block's content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub exit: Exit,
    pub exit_loc: Loc,
    pub unroll: Unroll,
}

impl BlockData {
    /// Moves the exit out, for a block that is about to get another or to be cut off.
    pub fn take_exit(&mut self) -> Exit {
        std::mem::replace(&mut self.exit, Exit::Return(Values::new()))
    }
}

/// A private variable's storage. It lasts for the whole call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlotData {
    /// The name in the source, or empty.
    pub name: String,
    pub size: u64,
    pub align: u64,
    /// What a debugger finds here.
    pub variables: Vec<crate::debug::Variable>,
}

/// Who may refer to a function or variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    /// Defined here, for this module alone.
    #[default]
    Internal,
    /// Defined here, for every module.
    Exported,
    /// Defined here and perhaps in other modules too; the linker keeps one.
    Shared,
    /// Defined in another module or the built-in library.
    Imported,
    /// A function of the process, with the C calling convention and at most one result. The
    /// device finds it by name.
    Host,
    /// A statement of [`crate::Assembly`].
    Assembly,
}

/// What the source asked for on a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Inline {
    #[default]
    Auto,
    Always,
    Never,
    /// Rarely called: it is not inlined, and its callers need not be fast there.
    Cold,
}

/// A built-in function's symbol is this, its name, and a dot before each parameter's type.
pub const BUILT_IN_PREFIX: &str = "cl.";

/// The symbol of one of the library's own functions has this between its name and a number.
pub(crate) const HELPER_MARK: char = '#';

/// Who wrote a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin<'a> {
    Program,
    /// An overload of the built-in function with this name.
    BuiltIn(&'a str),
    LibraryHelper,
}

/// A function or, without blocks, a declaration.
///
/// The first block is the entry: its parameters are the function's, and nothing jumps to it.
/// Blocks that cannot be reached, and values that stand in no block, mean nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub params: Vec<Type>,
    pub results: Vec<Type>,
    pub linkage: Linkage,
    pub inline: Inline,
    /// Where it is in the source, if that was built with `-g`.
    pub declared: Loc,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, Inst>,
    #[serde(skip)]
    unplaced: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// A function without a body.
    pub fn declare(name: &str, params: &[Type], results: &[Type], linkage: Linkage) -> Function {
        let name = name.to_owned();
        let params = params.to_vec();
        let results = results.to_vec();
        Function { name, params, results, linkage, ..Function::default() }
    }

    /// A function with an empty entry block.
    pub fn define(name: &str, params: &[Type], results: &[Type], linkage: Linkage) -> Function {
        let mut func = Function::declare(name, params, results, linkage);
        let entry = func.add_block();
        for &ty in params {
            func.add_param(entry, ty);
        }
        func
    }

    pub fn is_defined(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn entry(&self) -> Block {
        Block::new(0)
    }

    /// Who wrote it. Program binaries hold only its symbol, which no source can spell for the library's.
    pub fn origin(&self) -> Origin<'_> {
        let built_in =
            self.name.strip_prefix(BUILT_IN_PREFIX).and_then(|rest| rest.split('.').next());
        match built_in {
            _ if self.linkage != Linkage::Exported => Origin::Program,
            _ if self.name.contains(HELPER_MARK) => Origin::LibraryHelper,
            Some(name) => Origin::BuiltIn(name),
            None => Origin::Program,
        }
    }

    /// The edge that leaves a block in some place.
    pub fn edge(&self, (block, index): EdgeId) -> &Edge {
        &self.blocks[block].exit.edges()[index]
    }

    pub fn edge_mut(&mut self, (block, index): EdgeId) -> &mut Edge {
        &mut self.blocks[block].exit.edges_mut()[index]
    }

    /// The type that a load gives or a store takes.
    pub fn accessed_type(&self, access: Value) -> Type {
        match self.op(access) {
            Op::Store(_) => self.ty(self.args(access)[1]),
            Op::Save(_) => self.ty(self.args(access)[0]),
            _ => self.ty(access),
        }
    }

    /// The value of a parameter.
    pub fn param(&self, index: usize) -> Value {
        self.blocks[self.entry()].params[index]
    }

    /// Adds an empty block that returns nothing.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData {
            params: Vec::new(),
            insts: Vec::new(),
            exit: Exit::Return(Values::new()),
            exit_loc: Loc::default(),
            unroll: Unroll::Auto,
        })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.add_value(Op::Param, ty, &[], Loc::default());
        self.blocks[block].params.push(value);
        value
    }

    /// Makes a value without placing it in a block.
    pub fn add_value(&mut self, op: Op, ty: Type, args: &[Value], loc: Loc) -> Value {
        self.values.push(Inst { op, ty, args: Values::from_slice(args), loc })
    }

    /// A constant or an address, which stands in no block. Equal ones are usually, but not always, one value.
    pub fn unplaced(&mut self, op: Op, ty: Type) -> Value {
        if let Some(&value) = self.unplaced.get(&(op, ty))
            && self.values.get(value).is_some_and(|inst| inst.op == op && inst.ty == ty)
        {
            return value;
        }
        let value = self.add_value(op, ty, &[], Loc::default());
        self.unplaced.insert((op, ty), value);
        value
    }

    /// A constant with the low bits of `bits` in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.unplaced(Op::Const(bits & ty.mask()), ty)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn op(&self, value: Value) -> Op {
        self.values[value].op
    }

    pub fn args(&self, value: Value) -> &[Value] {
        &self.values[value].args
    }

    /// The bits of a constant.
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// A constant as a signed number.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).signed(bits))
    }

    /// The instructions of all blocks.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.values().flat_map(|block| &block.insts).copied()
    }

    /// The number of instructions and exits.
    pub fn size(&self) -> usize {
        self.blocks.values().map(|block| block.insts.len() + 1).sum()
    }

    /// Replaces every use of every value.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &inst in &block.insts {
                self.values[inst].args.iter_mut().for_each(|arg| *arg = map(*arg));
            }
            block.exit.map_uses(&mut map);
        }
    }
}
