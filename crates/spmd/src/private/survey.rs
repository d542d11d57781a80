//! Escape analysis: finds which private variables can be interleaved, and by elements of what size.
//!
//! Variables and the parameters that they are passed to form a class, which is interleaved whole or not at all.

use cruller_ir::*;
use rustc_hash::FxHashMap;

/// Where accesses of several sizes meet through a pointer, the larger ones are split, but not below this.
const SMALLEST_PIECE: u64 = 4;

/// The size of the elements behind each parameter that points to interleaved variables.
pub type Interleaved = FxHashMap<(FuncId, usize), u64>;

/// What a pointer is derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Slot(Slot),
    Param(usize),
}

/// What is done with one owner, or with a class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Use {
    /// The sizes of the accesses, as a set of bits.
    pub sizes: u64,
    /// The same for the alignments of the variables.
    aligns: u64,
    escapes: bool,
    /// Whether a pointer into it passes through a select, a block parameter or a call.
    merges: bool,
}

impl Use {
    /// The size of an element, if it can be interleaved.
    pub fn element(self) -> Option<u64> {
        let smallest = 1 << self.sizes.max(1).trailing_zeros();
        let largest = 1 << self.sizes.max(1).ilog2();
        let element = if self.merges { smallest } else { largest };
        let is_aligned = self.aligns.is_multiple_of(element);
        (!self.escapes && is_aligned && (element == largest || element >= SMALLEST_PIECE))
            .then_some(element)
    }

    fn join(self, other: Use) -> Use {
        Use {
            sizes: self.sizes | other.sizes,
            aligns: self.aligns | other.aligns,
            escapes: self.escapes || other.escapes,
            merges: self.merges || other.merges,
        }
    }
}

pub struct Survey {
    pub owners: SecondaryMap<Value, Option<Owner>>,
    pub uses: FxHashMap<Owner, Use>,
    /// Each pointer that is passed to a call: its owner, the callee and the parameter.
    pub passed: Vec<(Option<Owner>, FuncId, usize)>,
}

impl Survey {
    /// `is_owner` says which of the function's parameters to follow.
    pub fn new(func: &Function, is_owner: impl Fn(usize) -> bool) -> Survey {
        let mut survey =
            Survey { owners: SecondaryMap::new(), uses: FxHashMap::default(), passed: Vec::new() };
        for (value, inst) in &func.values {
            if let Op::SlotAddr(slot) = inst.op {
                survey.owners[value] = Some(Owner::Slot(slot));
                survey.use_of(Owner::Slot(slot)).aligns = func.slots[slot].align;
            }
        }
        for index in
            (0..func.params.len()).filter(|&index| func.params[index].is_ptr() && is_owner(index))
        {
            survey.owners[func.param(index)] = Some(Owner::Param(index));
        }
        survey.follow(func);
        func.insts().for_each(|inst| survey.note(func, inst));
        let returned = func.blocks.values().flat_map(|block| block.exit.operands());
        for owner in returned.filter_map(|&value| survey.owners[value]).collect::<Vec<_>>() {
            survey.use_of(owner).escapes = true;
        }
        survey
    }

    fn use_of(&mut self, owner: Owner) -> &mut Use {
        self.uses.entry(owner).or_default()
    }

    /// Finds the owners of derived pointers.
    fn follow(&mut self, func: &Function) {
        // Each pair is a pointer and one that it may be derived from.
        let mut flows = Vec::new();
        for block in func.blocks.values() {
            for &inst in &block.insts {
                match (func.op(inst), func.args(inst)) {
                    (Op::PtrAdd(_), &[base, _]) => flows.push((inst, base)),
                    (Op::Select, &[_, yes, no]) if func.ty(inst).is_ptr() => {
                        flows.extend([(inst, yes), (inst, no)])
                    }
                    _ => {}
                }
            }
            let edges = block.exit.edges().iter();
            let passed = edges.flat_map(|edge| func.blocks[edge.to].params.iter().zip(&edge.args));
            flows.extend(
                passed.map(|(&param, &arg)| (param, arg)).filter(|flow| func.ty(flow.0).is_ptr()),
            );
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(to, from) in &flows {
                if self.owners[to].is_none() && self.owners[from].is_some() {
                    self.owners[to] = self.owners[from];
                    changed = true;
                }
            }
        }
        for (to, from) in flows {
            let mixed = self.owners[to] != self.owners[from];
            for owner in [self.owners[to], self.owners[from]].into_iter().flatten() {
                self.use_of(owner).escapes |= mixed;
                self.use_of(owner).merges |= !matches!(func.op(to), Op::PtrAdd(_));
            }
        }
    }

    fn note(&mut self, func: &Function, inst: Value) {
        let args = func.args(inst);
        for (index, &arg) in args.iter().enumerate().filter(|&(_, &arg)| func.ty(arg).is_ptr()) {
            let is_same_owner = args.iter().all(|&other| self.owners[other] == self.owners[arg]);
            if let Op::Call(callee) = func.op(inst) {
                self.passed.push((self.owners[arg], callee, index));
            }
            let Some(owner) = self.owners[arg] else { continue };
            let uses = self.use_of(owner);
            match (func.op(inst), index) {
                (Op::PtrAdd(_) | Op::Select, _) => {}
                (Op::Call(_), _) => uses.merges = true,
                (Op::Compare(_), _) if is_same_owner => uses.merges = true,
                (Op::Load(mem) | Op::Store(mem), 0) => {
                    let size = func.accessed_type(inst).size();
                    uses.sizes |= size;
                    uses.escapes |= u64::from(mem.align) < size;
                }
                _ => uses.escapes = true,
            }
        }
    }
}

/// Decides on the classes that cross the calls of `vectorised`. A pointer that goes to any other function escapes.
pub fn across_calls(module: &Module, kernel: &Function, vectorised: &[FuncId]) -> Interleaved {
    if vectorised.is_empty() {
        return Interleaved::default();
    }
    let callees =
        vectorised.iter().map(|&id| (Some(id), Survey::new(&module.functions[id], |_| true)));
    let surveys: Vec<_> = callees.chain([(None, Survey::new(kernel, |_| false))]).collect();
    let mut uses = FxHashMap::<(Option<FuncId>, Owner), Use>::default();
    let mut links = Vec::new();
    for (id, survey) in &surveys {
        uses.extend(survey.uses.iter().map(|(&owner, &own)| ((*id, owner), own)));
    }
    for (id, survey) in &surveys {
        for &(owner, callee, index) in &survey.passed {
            let param = (Some(callee), Owner::Param(index));
            uses.entry(param).or_default().escapes |=
                owner.is_none() || !vectorised.contains(&callee);
            links.extend(owner.map(|owner| [(*id, owner), param]));
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for link in &links {
            let [a, b] = link.map(|end| uses[&end]);
            let joined = a.join(b);
            changed |= a != joined || b != joined;
            uses.extend(link.map(|end| (end, joined)));
        }
    }
    let params = uses.into_iter().filter_map(|(key, uses)| match key {
        (Some(id), Owner::Param(index)) => Some(((id, index), uses.element()?)),
        _ => None,
    });
    params.collect()
}
