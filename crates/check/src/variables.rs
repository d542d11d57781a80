//! Finds the private variables that need no checks on their addresses.
//!
//! These are only loaded and stored, within bounds, in fields that never overlap. They stay in
//! the function, where the optimiser puts them into registers; the checker holds all others.

use crate::marks::Mark;
use cruller_ir::*;
use std::collections::BTreeMap;

/// A variable, and an offset into it.
pub type Field = (Slot, u64);

#[derive(Default)]
pub struct Variables {
    places: SecondaryMap<Value, Option<Field>>,
    sizes: BTreeMap<Field, u64>,
    exposed: SecondaryMap<Slot, bool>,
}

impl Variables {
    /// `order` has the reachable blocks, each after those that dominate it.
    pub fn of(module: &Module, func: &Function, order: &[Block]) -> Variables {
        let mut found = Variables::default();
        for (value, inst) in &func.values {
            if let Op::SlotAddr(slot) = inst.op {
                found.places[value] = Some((slot, 0));
            }
        }
        for block in order.iter().map(|&block| &func.blocks[block]) {
            for &inst in &block.insts {
                let understood =
                    Mark::of(module, func.op(inst)).is_some() || found.follow(func, inst).is_some();
                func.args(inst).iter().skip(understood.into()).for_each(|&arg| found.expose(arg));
            }
            block.exit.uses().for_each(|value| found.expose(value));
        }
        let next_fields = found.sizes.keys().skip(1);
        for ((&(slot, offset), size), &next) in found.sizes.iter().zip(next_fields) {
            found.exposed[slot] |= next < (slot, offset + size);
        }
        found
    }

    /// Notes what an instruction does with its first argument, if that is harmless.
    fn follow(&mut self, func: &Function, inst: Value) -> Option<()> {
        let args = func.args(inst);
        let (slot, offset) = self.places[*args.first()?]?;
        let (mem, ty) = match func.op(inst) {
            Op::PtrAdd(scale) => {
                let step = func.as_signed(args[1])?.checked_mul(scale.try_into().ok()?)?;
                self.places[inst] = Some((slot, offset.checked_add_signed(step)?));
                return Some(());
            }
            Op::Load(mem) => (mem, func.ty(inst)),
            Op::Store(mem) => (mem, func.ty(args[1])),
            _ => return None,
        };
        let fits = offset.checked_add(ty.size())? <= func.slots[slot].size;
        let is_sound = fits && offset.is_multiple_of(mem.align.into());
        (is_sound && *self.sizes.entry((slot, offset)).or_insert(ty.size()) == ty.size())
            .then_some(())
    }

    fn expose(&mut self, pointer: Value) {
        if let Some((slot, _)) = self.places[pointer] {
            self.exposed[slot] = true;
        }
    }

    pub fn is_exposed(&self, slot: Slot) -> bool {
        self.exposed[slot]
    }

    /// The field that a pointer names, if its variable stays in the function.
    pub fn field(&self, pointer: Value) -> Option<Field> {
        self.places[pointer].filter(|place| !self.exposed[place.0])
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.sizes.keys().copied().filter(|field| !self.exposed[field.0])
    }
}
