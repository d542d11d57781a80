use crate::{EDGES, builder, integer_comparisons, integer_ops, interpret, tidied};
use cruller_ir::*;
use fastrand::Rng;

const TYPES: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];

/// For a function of two bytes: every value of the first, beside these of the second.
fn assert_tidying_keeps_results(func: &Function, seconds: &[u64]) {
    let after = tidied(func);
    let mut values = Vec::new();
    for args in seconds.iter().flat_map(|&y| (0..256).map(move |x| [x, y])) {
        let expected = interpret(func, &args, &mut values);
        assert_eq!(interpret(&after, &args, &mut values), expected, "{args:?}\n{func}\n{after}");
    }
}

#[test]
fn every_pair_of_operations_with_constants() {
    let steps = || integer_ops().flat_map(|op| EDGES.map(|bits| (op, bits)));
    for (first, second) in steps().flat_map(|first| steps().map(move |second| (first, second))) {
        let mut b = builder(&[Type::I8; 2], Type::I8);
        let inner = b.binary_const(first.0, b.func.param(0), first.1);
        let outer = b.binary_const(second.0, inner, second.1);
        b.ret(&[outer]);
        assert_tidying_keeps_results(&b.func, &[0]);
    }
}

#[test]
fn every_operation_on_every_pair_of_bytes() {
    let all: Vec<_> = (0..256).collect();
    // A mask gives an operand a range, which more rules apply under.
    for (op, masks) in integer_ops()
        .flat_map(|op| [[0xff, 0xff], [0x7f, 0x7f], [0x0f, 0xf0]].map(|masks| (op, masks)))
    {
        let mut b = builder(&[Type::I8; 2], Type::I8);
        let [x, y] = [0, 1].map(|at| b.binary_const(BinaryOp::And, b.func.param(at), masks[at]));
        let result = b.binary(op, x, y);
        b.ret(&[result]);
        assert_tidying_keeps_results(&b.func, &all);
    }
}

/// The bytes are widened and moved next to the limits of wider types, so that those wrap too.
#[test]
fn expressions_of_mixed_widths() {
    for seed in 0..4000 {
        let mut b = builder(&[Type::I8; 2], Type::I64);
        let result = expression(&mut b, &mut Rng::with_seed(seed), Type::I64, 4);
        b.ret(&[result]);
        assert_tidying_keeps_results(&b.func, &[0, 1, 0x7f, 0x80, 0xff]);
    }
}

#[test]
fn halves_that_are_joined_again() {
    let halves = [Type::I8, Type::I16, Type::I32];
    for (half, count, signed) in halves.into_iter().flat_map(|half| {
        [8, 16, 24, 32]
            .into_iter()
            .flat_map(move |count| [false, true].map(|signed| (half, count, signed)))
    }) {
        let mut b = builder(&[Type::I8; 2], Type::I64);
        let byte = b.resize(b.func.param(0), Type::I64, false);
        let product = b.binary_const(BinaryOp::Mul, byte, 0x9e37_79b9_7f4a_7c15);
        let whole = b.binary_const(BinaryOp::Rotl, product, 29);
        let upper = b.binary_const(BinaryOp::LShr, whole, count);
        let [low, high] = [whole, upper].map(|part| {
            let piece = b.resize(part, half, false);
            b.resize(piece, Type::I64, signed)
        });
        let high = b.binary_const(BinaryOp::Shl, high, count);
        let result = b.binary(BinaryOp::Or, low, high);
        b.ret(&[result]);
        assert_tidying_keeps_results(&b.func, &[0]);
        let is_whole = (half, count, signed) == (Type::I32, 32, false);
        assert!(!is_whole || !tidied(&b.func).to_string().contains("trunc"));
    }
}

fn constant(b: &mut Builder, rng: &mut Rng, ty: Type) -> Value {
    let limit = 1u64 << rng.choice([0, 1, 3, 5, 7, 8, 15, 16, 31, 32, 63]).unwrap();
    let near = limit.wrapping_sub(rng.choice([0, 0, 1, 1, 100]).unwrap());
    b.constant(ty, if rng.u8(..4) == 0 { near.wrapping_neg() } else { near })
}

fn expression(b: &mut Builder, rng: &mut Rng, ty: Type, depth: u32) -> Value {
    if depth == 0 {
        return b.resize(b.func.param(rng.usize(..2)), ty, rng.bool());
    }
    let operand = |b: &mut Builder, rng: &mut Rng, ty| match rng.bool() {
        true => constant(b, rng, ty),
        false => expression(b, rng, ty, depth - 1),
    };
    let inner_type = if rng.bool() { ty } else { rng.choice(TYPES).unwrap() };
    let x = expression(b, rng, inner_type, depth - 1);
    let y = operand(b, rng, inner_type);
    let result = if rng.u8(..4) == 0 {
        let op = rng.choice(integer_comparisons().collect::<Vec<_>>()).unwrap();
        let truth = b.compare(op, x, y);
        match rng.u8(..4) {
            0 => b.resize(truth, inner_type, rng.bool()),
            1 => b.select(truth, x, y),
            2 => b.select(truth, y, x),
            _ => {
                let [yes, no] = [(); 2].map(|()| operand(b, rng, inner_type));
                b.select(truth, yes, no)
            }
        }
    } else {
        let op = rng.choice(integer_ops().collect::<Vec<_>>()).unwrap();
        b.binary(if rng.u8(..4) == 0 { BinaryOp::Add } else { op }, x, y)
    };
    b.resize(result, ty, rng.bool())
}
