//! Where a program's variables go, and what a kernel needs of a device.

use crate::*;
use rustc_hash::FxHashMap;

/// The places of a module's global and constant variables in one block of memory.
#[derive(Clone, Debug)]
pub struct DataLayout {
    pub size: u64,
    pub align: u64,
    offsets: FxHashMap<GlobalId, u64>,
}

impl DataLayout {
    pub fn of(module: &Module) -> DataLayout {
        let shared = module.globals.iter().filter(|(_, global)| global.space != Space::Local);
        DataLayout::pack(module, shared.map(|(id, _)| id))
    }

    /// Places just these variables, in this order.
    pub fn pack(module: &Module, globals: impl IntoIterator<Item = GlobalId>) -> DataLayout {
        let mut layout = DataLayout { size: 0, align: 1, offsets: FxHashMap::default() };
        for id in globals {
            let global = &module.globals[id];
            let align = global.align.max(1);
            let offset = layout.size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
            layout.offsets.insert(id, offset);
            layout.size = offset.saturating_add(global.size);
            layout.align = layout.align.max(align);
        }
        layout
    }

    pub fn offset(&self, global: GlobalId) -> u64 {
        self.offsets.get(&global).copied().unwrap_or(0)
    }

    /// Writes the initial values into `bytes`, which kernels will see at `base_address`.
    pub fn write(&self, module: &Module, bytes: &mut [u8], base_address: u64) {
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != Space::Local)
        {
            let place = &mut bytes[self.offset(id) as usize..][..global.size as usize];
            place[..global.init.len()].copy_from_slice(&global.init);
            place[global.init.len()..].fill(0);
            for pointer in &global.pointers {
                let address = (base_address + self.offset(pointer.target))
                    .wrapping_add_signed(pointer.addend);
                place[pointer.at as usize..][..8].copy_from_slice(&address.to_le_bytes());
            }
        }
    }
}

/// What a kernel and the functions that it calls use, before optimisation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Local variables, without `local` arguments.
    pub local_bytes: u64,
    /// Private variables of one work-item.
    pub private_bytes: u64,
    pub printf: bool,
    /// Whether it uses queues or events on the device.
    pub enqueues: bool,
    pub barriers: bool,
    pub sub_groups: bool,
    /// Whether it could tell if its work-items were grouped in another way.
    pub tells_groups: bool,
}

impl Function {
    /// Whether it is one of the host's functions behind queues and events on the device.
    pub fn is_queue_service(&self) -> bool {
        self.linkage == Linkage::Host && self.name.starts_with("cruller_queue_")
    }
}

impl Module {
    pub fn usage(&self, kernel: &Kernel) -> Usage {
        let reach = self.reach([kernel.func]);
        let mut usage =
            Usage { local_bytes: self.local_layout(kernel.func).size, ..Usage::default() };
        for func in reach.functions.iter().map(|&id| &self.functions[id]) {
            usage.enqueues |= func.is_queue_service();
            let sizes = func.slots.values().map(|slot| slot.size);
            usage.private_bytes = sizes.fold(usage.private_bytes, u64::saturating_add);
            for op in func.insts().map(|inst| func.op(inst)) {
                usage.printf |= matches!(op, Op::Query(Query::PrintfBuffer, _));
                usage.barriers |= op == Op::Barrier;
                usage.sub_groups |= op.reveals_sub_groups();
                // By waiting, an item can tell which others run together with it.
                usage.tells_groups |= op.watches() || op.reveals_sub_groups() || op == Op::Barrier;
                usage.tells_groups |= matches!(
                    op,
                    Op::Query(Query::LocalId | Query::GroupId | Query::NumGroups, _)
                        | Op::Query(Query::LocalSize | Query::EnqueuedLocalSize, _)
                );
            }
        }
        let is_local = |arg: &KernelArg| arg.kind == ArgKind::Pointer(Space::Local);
        usage.tells_groups |= usage.local_bytes > 0
            || kernel.args.iter().any(is_local)
            || kernel.required_group_size.is_some();
        usage
    }

    /// Whether a copy of a variable serves as well as the original: nothing writes it, and no
    /// variable's initial value holds its address or any other.
    pub fn is_self_contained(&self, global: GlobalId) -> bool {
        self.globals[global].space == Space::Constant
            && self.globals.values().all(|other| other.pointers.is_empty())
    }

    /// The places of the local variables that a function reaches.
    pub fn local_layout(&self, func: FuncId) -> DataLayout {
        let mut globals = self.reach([func]).globals;
        globals.retain(|&id| self.globals[id].space == Space::Local);
        // The most aligned come first, so that there is no padding.
        globals.sort_by_key(|&id| (std::cmp::Reverse(self.globals[id].align), id));
        DataLayout::pack(self, globals)
    }
}
