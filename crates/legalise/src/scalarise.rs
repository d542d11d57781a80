//! Scalarisation: replaces each vector by its lanes, for a target without vectors. That is how
//! sub-groups run on the first tier.
//!
//! Needs: masks are vectors of `Bool`.
//! Promises: no value has several lanes, and no block is added.
//! Trap: an inactive lane still accesses memory, so it is sent to a variable that means nothing.

use crate::parts::{Parts, copy_in_parts, each_part};
use cruller_ir::*;

pub fn run(src: &Function) -> Function {
    copy_in_parts(src, lane_types, emit)
}

fn lane_types(ty: Type) -> Vec<Type> {
    vec![ty.lane(); ty.lanes.into()]
}

fn emit(b: &mut Builder, &Inst { op, ty, .. }: &Inst, args: &[Parts]) -> Parts {
    match op {
        Op::Build => args.concat(),
        Op::Splat => vec![args[0][0]; ty.lanes.into()],
        Op::Permute => {
            let both = args[..2].concat();
            args[2..].iter().map(|lane| pick(b, &both, lane[0])).collect()
        }
        Op::Extract | Op::Lookup => args[1].iter().map(|&lane| pick(b, &args[0], lane)).collect(),
        Op::Any | Op::All => {
            let combine = if op == Op::Any { BinaryOp::Or } else { BinaryOp::And };
            args[0]
                .iter()
                .copied()
                .reduce(|all, next| b.binary(combine, all, next))
                .into_iter()
                .collect()
        }
        Op::MaskBits => {
            let zero = b.constant(ty, 0);
            vec![(0..).zip(&args[0]).fold(zero, |bits, (lane, &truth)| {
                let bit = b.resize(truth, ty, false);
                let bit = b.binary_const(BinaryOp::Shl, bit, lane);
                b.binary(BinaryOp::Or, bits, bit)
            })]
        }
        Op::Load(mem) | Op::MaskedLoad(mem, _) | Op::Gather(mem, _) => {
            let addresses = addresses(b, &args[0], args.get(1), ty);
            addresses.into_iter().map(|address| b.load(ty.lane(), address, mem)).collect()
        }
        Op::Store(mem) | Op::Stream(mem) | Op::MaskedStore(mem, _) | Op::Scatter(mem, _) => {
            let stored = b.ty(args[1][0]).with_lanes(args[1].len() as u16);
            for (address, &value) in
                addresses(b, &args[0], args.get(2), stored).into_iter().zip(&args[1])
            {
                b.store(address, value, mem);
            }
            Vec::new()
        }
        _ => each_part(b, op, &lane_types(ty), args),
    }
}

fn pick(b: &mut Builder, lanes: &[Value], lane: Value) -> Value {
    if let Some(lane) = b.func.as_const(lane) {
        return lanes[lane as usize % lanes.len()];
    }
    let lane = b.binary_const(BinaryOp::URem, lane, lanes.len() as u64);
    (1..).zip(&lanes[1..]).fold(lanes[0], |picked, (at, &value)| {
        let here = b.compare_const(CompareOp::Eq, lane, at);
        b.select(here, value, picked)
    })
}

/// The address of each lane of a `ty`, from the first lane's or from all.
fn addresses(b: &mut Builder, pointers: &[Value], mask: Option<&Parts>, ty: Type) -> Parts {
    let mut addresses = pointers.to_vec();
    let following = pointers.len() as i64..ty.lanes.into();
    addresses.extend(following.map(|lane| b.ptr_offset(pointers[0], lane * ty.size() as i64)));
    let Some(mask) = mask else { return addresses };
    let spare = b.slot("", 8, 8);
    let zero = b.constant(Type::I64, 0);
    b.store(spare, zero, Mem::new(Space::Private, 8));
    addresses
        .into_iter()
        .zip(mask)
        .map(|(address, &active)| b.select(active, address, spare))
        .collect()
}
