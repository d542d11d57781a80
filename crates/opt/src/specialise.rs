//! Specialisation: turns what is known of a kernel's arguments into constants.
//!
//! Needs: the kernel's function, with its variables promoted.
//! Promises: the code is right for the launches that keep the facts.
//! Trap: what is known of the launch's shape is not here. It reaches [`crate::simplify`] as ranges.

use crate::edit::rewrite;
use cruller_ir::*;

/// `facts`, and what the kernel itself requires of every launch.
pub fn complete(kernel: &Kernel, facts: &Facts) -> Facts {
    let required = kernel.required_group_size.filter(|_| kernel.uniform_groups);
    Facts { local_size: facts.local_size.or(required), ..facts.clone() }
}

pub fn run(func: &mut Function, facts: &Facts) {
    if facts.args.is_empty() {
        return;
    }
    let params = func.blocks[func.entry()].params.clone();
    let fact = |value| facts.args.get(params.iter().position(|&param| param == value)?);
    rewrite(func, |b, inst| {
        let (Op::Load(_), ty) = (b.func.op(inst), b.ty(inst)) else { return None };
        let (base, at) = split_offset(&b.func, b.func.args(inst)[0]);
        let ArgFact::Bytes { offset, bytes } = fact(base)? else { return None };
        let known = bytes
            .get(usize::try_from(at.checked_sub_unsigned(*offset)?).ok()?..)?
            .get(..ty.size() as usize)?;
        Some(b.constant(ty, known.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    });
    let mut constants = SecondaryMap::<Value, Option<Value>>::new();
    for (&param, fact) in params.iter().zip(&facts.args) {
        if let ArgFact::Bits(bits) = *fact {
            constants[param] = Some(func.constant(func.ty(param), bits));
        }
    }
    func.map_uses(|value| constants[value].unwrap_or(value));
}
