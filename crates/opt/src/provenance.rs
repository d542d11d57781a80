//! Pointer provenance: which object each pointer points into.
//!
//! A *root* is a pointer that is known to lie within its object: a kernel's argument, a variable's
//! address or an image's pixels. Any other pointer is a root plus offsets, a choice among such
//! pointers, or *foreign*: loaded from memory, made from an integer or returned by a call.
//!
//! Traps: only a root is sure to be within its object, since a program may step far outside and
//! come back. With system SVM, a foreign pointer can reach any memory of the process.

use cruller_ir::cfg::Cfg;
use cruller_ir::*;

/// Local memory, and the private variables of a whole tile, have at most 2^N bytes.
const OWN_MEMORY_BITS: u32 = 30;

/// What is known of the objects that a function is given.
#[derive(Clone, Copy, Debug)]
pub struct Objects<'a> {
    pub module: &'a Module,
    pub facts: &'a Facts,
    /// The kinds of the first parameters. Any other pointer may point anywhere.
    pub params: &'a [ArgKind],
}

/// The object that a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// That of the parameter with this index.
    Param(usize),
    Slot(Slot),
    Global(GlobalId),
    /// One of several, or one that has no name here.
    Any,
}

/// Where a pointer comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub object: Object,
    /// Whether it may be foreign.
    pub is_foreign: bool,
    /// If it is always derived from a root, whose object has at most 2^N bytes.
    pub object_bits: Option<u32>,
    /// How many low bits of its distance from that root are zero.
    pub zeros: u32,
}

impl Origin {
    const UNKNOWN: Origin =
        Origin { object: Object::Any, is_foreign: false, object_bits: None, zeros: 64 };
    const FOREIGN: Origin = Origin { is_foreign: true, ..Origin::UNKNOWN };

    fn of_root(object: Object, object_bits: Option<u32>) -> Origin {
        Origin { object, object_bits, ..Origin::UNKNOWN }
    }

    fn join(self, other: Origin) -> Origin {
        Origin {
            object: if self.object == other.object { self.object } else { Object::Any },
            is_foreign: self.is_foreign || other.is_foreign,
            object_bits: self.object_bits.zip(other.object_bits).map(|(a, b)| a.max(b)),
            zeros: self.zeros.min(other.zeros),
        }
    }
}

/// The origins of a function's pointers.
#[derive(Debug)]
pub struct Provenance<'a> {
    objects: Objects<'a>,
    origins: SecondaryMap<Value, Option<Origin>>,
}

impl<'a> Provenance<'a> {
    pub fn new(func: &Function, cfg: &Cfg, objects: Objects<'a>) -> Self {
        let mut this = Provenance { objects, origins: SecondaryMap::new() };
        for (index, &param) in func.blocks[func.entry()].params.iter().enumerate() {
            this.origins[param] = Some(this.of_param(index));
        }
        for (value, _) in func.values.iter().filter(|(_, inst)| inst.op.is_unplaced()) {
            this.origins[value] = Some(this.infer(func, value));
        }
        let is_pointer = |value: Value| func.ty(value).is_ptr();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let data = &func.blocks[block];
                for &inst in data.insts.iter().filter(|&&inst| is_pointer(inst)) {
                    this.origins[inst] = Some(this.infer(func, inst));
                }
                for edge in data.exit.edges() {
                    let passed = func.blocks[edge.to].params.iter().zip(&edge.args);
                    for (&param, &arg) in passed.filter(|(param, _)| is_pointer(**param)) {
                        let old = this.origins[param];
                        let new = old.map_or(this.of(arg), |old| old.join(this.of(arg)));
                        this.origins[param] = Some(new);
                        changed |=
                            old.is_some_and(|old| old != new) && cfg.retreats(block, edge.to);
                    }
                }
            }
        }
        this
    }

    pub fn of(&self, pointer: Value) -> Origin {
        self.origins[pointer].unwrap_or(Origin::FOREIGN)
    }

    /// Whether two pointers may point into one object.
    pub fn may_alias(&self, a: Object, b: Object) -> bool {
        self.objects.may_alias(a, b)
    }

    fn buffer_bits(&self) -> Option<u32> {
        self.objects.facts.object_bits.map(u32::from)
    }

    fn of_param(&self, index: usize) -> Origin {
        let bits = match self.objects.params.get(index) {
            Some(ArgKind::Pointer(Space::Local | Space::Private)) => Some(OWN_MEMORY_BITS),
            Some(ArgKind::Pointer(_)) => self.buffer_bits(),
            Some(&ArgKind::Bytes { size, .. }) => bits_for(size),
            Some(_) => None,
            None => return Origin::UNKNOWN,
        };
        Origin::of_root(Object::Param(index), bits)
    }

    fn infer(&self, func: &Function, pointer: Value) -> Origin {
        let Objects { module, params, .. } = self.objects;
        match (func.op(pointer), func.args(pointer)) {
            (Op::SlotAddr(slot), _) => {
                Origin::of_root(Object::Slot(slot), bits_for(func.slots[slot].size))
            }
            (Op::GlobalAddr(id), _) => {
                Origin::of_root(Object::Global(id), bits_for(module.globals[id].size))
            }
            (Op::Env(_), _) => Origin::of_root(Object::Any, Some(OWN_MEMORY_BITS)),
            (Op::Query(Query::PrintfBuffer, _), _) => Origin::UNKNOWN,
            (Op::PtrAdd(scale), &[base, index]) => {
                let step = func.as_const(index).unwrap_or(1).wrapping_mul(scale);
                let base = self.of(base);
                Origin { zeros: base.zeros.min(step.trailing_zeros()), ..base }
            }
            (Op::Select, &[_, yes, no]) => self.of(yes).join(self.of(no)),
            (Op::Load(_), &[address]) => match self.of(address).object {
                Object::Param(index) if matches!(params[index], ArgKind::Image(..)) => {
                    Origin::of_root(Object::Any, self.buffer_bits())
                }
                _ => Origin::FOREIGN,
            },
            _ => Origin::FOREIGN,
        }
    }
}

/// The least N such that `size` is at most 2^N.
fn bits_for(size: u64) -> Option<u32> {
    size.checked_next_power_of_two().map(u64::ilog2)
}
