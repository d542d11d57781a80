//! Specialisation: turns what is known of a kernel's arguments and sub-groups into constants, and takes the
//! pointers within its structs from their own parameters.
//!
//! Needs: the kernel's function, with its variables promoted.
//! Promises: the code is right for the launches that keep the facts.
//! Trap: what is known of the launch's shape is not here. It reaches [`crate::simplify`] as ranges.

use crate::context::Context;
use crate::edit::rewrite;
use cruller_ir::*;

/// `facts`, and what the kernel itself requires of every launch.
pub fn complete(kernel: &Kernel, facts: &Facts) -> Facts {
    let required = kernel.required_group_size.filter(|_| kernel.uniform_groups);
    Facts { local_size: facts.local_size.or(required), ..facts.clone() }
}

pub fn run(func: &mut Function, kernel: &Kernel, context: &Context) {
    let facts = context.facts;
    let sub_group_size = kernel.required_sub_group_size.unwrap_or(context.target.sub_group_size);
    let params = func.blocks[func.entry()].params.clone();
    rewrite(func, |b, inst| {
        let ty = b.ty(inst);
        let mem = match b.func.op(inst) {
            Op::Query(Query::MaxSubGroupSize, _) => {
                return Some(b.constant(ty, sub_group_size.into()));
            }
            Op::Load(mem) => mem,
            _ => return None,
        };
        let (base, at) = split_offset(&b.func, b.func.args(inst)[0]);
        let arg = params.iter().position(|&param| param == base)?;
        if let ArgKind::Bytes { .. } = kernel.args[arg].kind {
            b.func.values[inst].op = Op::Load(Mem { space: Space::Constant, ..mem });
            for (&pointer, other) in params.iter().zip(&kernel.args) {
                let place = other.embedded.filter(|place| place.arg == arg);
                let within =
                    place.and_then(|place| u64::try_from(at).ok()?.checked_sub(place.offset));
                if let Some(within) = within.filter(|within| within + ty.size() <= Type::PTR.size())
                {
                    return Some(bytes_of(b, pointer, within, ty));
                }
            }
        }
        let ArgFact::Bytes { offset, bytes } = facts.args.get(arg)? else { return None };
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

/// What a load of `ty` gives at an offset within `pointer`.
fn bytes_of(b: &mut Builder, pointer: Value, offset: u64, ty: Type) -> Value {
    let bits = b.reinterpret(pointer, Type::I64);
    let upper = b.binary_const(BinaryOp::LShr, bits, 8 * offset);
    let part = b.resize(upper, Type::int_of_size(ty.size()), false);
    b.reinterpret(part, ty)
}
