//! The function of one work-item, with what it needs of its surroundings as parameters.

use crate::plan::{Layout, Order};
use crate::shape::{Seeds, Shape};
use crate::{SUB_GROUP_SIZE, abi};
use cruller_ir::*;
use cruller_opt::edit::{self, root};
use cruller_opt::loops;
use cruller_opt::provenance::Objects;
use cruller_opt::waiting::Progress;

/// The parameters that follow the kernel's own. Carried values come after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    /// The item's coordinate along the lanes.
    Along,
    /// The item's place among those that are stored side by side.
    Lane,
    /// Where the private variables of the item's row of lanes outlive barriers.
    Frame,
    /// Where its values do.
    Saved,
    /// Where the whole group's values do.
    Carried,
    LocalStart,
    PrivateStart,
    PrivateEnd,
}

impl Extra {
    pub const ALL: [Extra; 8] = {
        use Extra::*;
        [Along, Lane, Frame, Saved, Carried, LocalStart, PrivateStart, PrivateEnd]
    };
}

/// What the passes know of the kernel being lowered.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub kernel: &'a Kernel,
    /// The kinds of the kernel's parameters, and then of the extra ones.
    pub params: &'a [ArgKind],
    /// The worst progress of the kernel's loops.
    pub progress: Progress,
    /// The arguments whose stores bypass the caches.
    pub streamed: &'a [usize],
    pub context: cruller_opt::Context<'a>,
    /// Which functions give results that depend on their arguments alone, with no effect.
    pub pure: &'a SecondaryMap<FuncId, bool>,
}

/// Which items are compared by a shape analysis, besides the lanes of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    Lanes,
    /// The rows of a tile.
    Tile,
    /// All rows and chunks of the group.
    Group,
}

impl Item<'_> {
    /// What [`Item::params`] is for a kernel. The extra pointers are into the group's own memory.
    pub fn param_kinds(kernel: &Kernel) -> Vec<ArgKind> {
        [&kernel.arg_kinds()[..], &Extra::ALL.map(|_| ArgKind::Pointer(Space::Private))].concat()
    }

    pub fn objects(&self) -> Objects<'_> {
        self.context.objects(self.params)
    }

    pub fn extra(&self, func: &Function, extra: Extra) -> Value {
        func.param(self.kernel.args.len() + extra as usize)
    }

    pub fn extra_at(&self, index: usize) -> Option<Extra> {
        Extra::ALL.get(index.checked_sub(self.kernel.args.len())?).copied()
    }

    /// Adds the extra parameters, and states the address space of accesses where it is plain.
    pub fn prepare(&self, func: &mut Function) {
        for extra in Extra::ALL {
            add_param(
                func,
                if matches!(extra, Extra::Along | Extra::Lane) { Type::I64 } else { Type::PTR },
            );
        }
        edit::rewrite(func, |b, inst| {
            let known = |space| {
                if space == Space::Generic {
                    self.space_of(&b.func, b.func.args(inst)[0])
                } else {
                    space
                }
            };
            b.func.values[inst].op = match b.func.op(inst) {
                Op::Load(mem) => Op::Load(Mem { space: known(mem.space), ..mem }),
                Op::Store(mem) => Op::Store(Mem { space: known(mem.space), ..mem }),
                Op::Atomic(op, space) => Op::Atomic(op, known(space)),
                Op::InSpace(space) => return Some(self.in_space(b, space, b.func.args(inst)[0])),
                // Groups of one item can then run side by side.
                Op::Query(Query::GroupId, axis)
                    if self.context.facts.local_size == Some([1; 3]) =>
                {
                    let [id, offset] =
                        [Query::GlobalId, Query::GlobalOffset].map(|query| b.query(query, axis));
                    return Some(b.binary(BinaryOp::Sub, id, offset));
                }
                Op::Query(Query::MaxSubGroupSize, _) => {
                    return Some(b.constant(Type::I64, SUB_GROUP_SIZE.into()));
                }
                // One thread runs the whole group, in program order.
                Op::Fence(Scope::Group) => return Some(inst),
                op => op,
            };
            None
        });
    }

    fn space_of(&self, func: &Function, pointer: Value) -> Space {
        let root = root(func, pointer);
        let arg = func.blocks[func.entry()]
            .params
            .iter()
            .zip(&self.kernel.args)
            .find(|(param, _)| **param == root);
        match (func.op(root), arg.map(|(_, arg)| arg.kind)) {
            (Op::SlotAddr(_), _) => Space::Private,
            (Op::GlobalAddr(id), _) => self.context.module.globals[id].space,
            (_, Some(ArgKind::Pointer(space))) => space,
            _ => Space::Generic,
        }
    }

    fn in_space(&self, b: &mut Builder, space: Space, pointer: Value) -> Value {
        let [local, private, end] = [Extra::LocalStart, Extra::PrivateStart, Extra::PrivateEnd]
            .map(|extra| self.extra(&b.func, extra));
        let (start, end) = match space {
            Space::Local => (local, b.ptr_offset(local, abi::LOCAL_MEMORY_BYTES as i64)),
            Space::Private => (private, end),
            _ => (local, end),
        };
        let (above, below) =
            (b.compare(CompareOp::ULe, start, pointer), b.compare(CompareOp::ULt, pointer, end));
        let within = b.binary(BinaryOp::And, above, below);
        if matches!(space, Space::Local | Space::Private) { within } else { b.not(within) }
    }

    /// Derives the ids from the linear local id, for lanes that run across the group's rows.
    pub fn linearise_ids(&self, func: &mut Function) {
        edit::rewrite(func, |b, inst| {
            let Op::Query(query @ (Query::LocalId | Query::GlobalId), dimension) = b.func.op(inst)
            else {
                return None;
            };
            let along = self.extra(&b.func, Extra::Along);
            let mut id = b.binary_const(BinaryOp::And, along, 0xffff);
            for earlier in 0..dimension {
                let size = b.query(Query::LocalSize, earlier);
                id = b.binary(BinaryOp::UDiv, id, size);
            }
            let size = b.query(Query::LocalSize, dimension);
            id = b.binary(BinaryOp::URem, id, size);
            if query == Query::GlobalId {
                let [group, size, offset] =
                    [Query::GroupId, Query::EnqueuedLocalSize, Query::GlobalOffset]
                        .map(|query| b.query(query, dimension));
                let start = b.binary(BinaryOp::Mul, group, size);
                let start = b.binary(BinaryOp::Add, start, offset);
                id = b.binary(BinaryOp::Add, start, id);
            }
            Some(id)
        });
    }

    /// Runs `analyse` with the seeds of a shape analysis under `layout`.
    pub fn with_seeds<T>(
        &self,
        layout: &Layout,
        among: Among,
        analyse: impl FnOnce(Seeds) -> T,
    ) -> T {
        let facts = self.context.facts;
        let (rows, zeros) = (among != Among::Lanes, layout.width.trailing_zeros());
        let leaf = |func: &Function, value: Value| match (func.op(value), layout.order) {
            (
                Op::Query(query @ (Query::LocalId | Query::GlobalId), dimension),
                Order::Axes([lanes, row, _]),
            ) => {
                let whole_chunks =
                    facts.local_size.is_some_and(|size| size[lanes] % u64::from(layout.width) == 0);
                match usize::from(dimension) {
                    axis if axis == lanes
                        && (query == Query::LocalId || whole_chunks && facts.zero_offset) =>
                    {
                        Shape::strided(1, zeros)
                    }
                    axis if axis == lanes => Shape::strided(1, 0),
                    axis => Shape::UNIFORM.by_row(among == Among::Group || rows && axis == row),
                }
            }
            (Op::SlotAddr(_), _) => Shape::UNIFORM.by_row(rows),
            (Op::Param, _) => match func.blocks[func.entry()]
                .params
                .iter()
                .position(|&param| param == value)
                .and_then(|index| self.extra_at(index))
            {
                Some(Extra::Lane) if layout.width == layout.stored => Shape::strided(1, 64),
                Some(Extra::Along | Extra::Lane) => Shape::strided(1, zeros),
                Some(Extra::Frame | Extra::Saved) => Shape::UNIFORM.by_row(rows),
                _ => Shape::UNIFORM,
            },
            _ => Shape::UNIFORM,
        };
        // What the lanes of each chunk share, the chunks of a group do not.
        let group_leaf = |func: &Function, value: Value| {
            let shape = leaf(func, value);
            shape.by_row(!shape.is_uniform())
        };
        let leaf: &dyn Fn(&Function, Value) -> Shape =
            if among == Among::Group { &group_leaf } else { &leaf };
        analyse(Seeds {
            width: layout.width,
            rows,
            facts,
            leaf,
            is_pure: &|callee| self.pure[callee],
        })
    }
}

pub fn add_param(func: &mut Function, ty: Type) -> Value {
    func.params.push(ty);
    func.add_param(func.entry(), ty)
}

/// Gives the function what shape analysis needs, but for reducible flow.
pub fn canonicalise(func: &mut Function) -> cfg::Flow {
    join_returns(func);
    loops::canonicalise(func)
}

pub fn join_returns(func: &mut Function) {
    let returns: Vec<_> = cfg::Cfg::new(func)
        .order
        .into_iter()
        .filter(|&block| matches!(func.blocks[block].exit, Exit::Return(_)))
        .collect();
    if returns.len() > 1 {
        let last = func.add_block();
        returns
            .into_iter()
            .for_each(|block| func.blocks[block].exit = Exit::Jump(Edge::new(last, &[])));
    }
}

/// Which of these functions, callees first, depend on their arguments alone and have no effect.
pub fn pure_functions(module: &Module, order: &[FuncId]) -> SecondaryMap<FuncId, bool> {
    let mut pure = SecondaryMap::new();
    for &id in order {
        let func = &module.functions[id];
        pure[id] = func.is_defined()
            && func.insts().all(|inst| match func.op(inst) {
                Op::Store(_) => matches!(func.op(root(func, func.args(inst)[0])), Op::SlotAddr(_)),
                Op::Call(callee) => pure[callee],
                op => !op.has_effect(),
            });
    }
    pure
}
