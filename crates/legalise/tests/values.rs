//! Each expansion of arithmetic gives what `cruller_ir::fold` gives for the operation itself.

use cruller_ir::*;
use cruller_target::{Generator, Name, System, Target};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// Each kind of target, with the lanes to try on it.
fn targets() -> Vec<(Target, u16)> {
    let target = |name: &str, generator| {
        name.parse::<Name>().unwrap().processor().target(generator, System::TYPICAL)
    };
    let llvm = target("sse2", Generator::Llvm(None));
    let cranelift = target("avx2", Generator::Cranelift);
    vec![
        (llvm.clone(), 1),
        (llvm, 8),
        (cranelift.clone(), 1),
        (cranelift, 8),
        (Target::nvidia(80), 1),
    ]
}

/// Numbers at the edges of a type, and some others.
fn samples(ty: Type) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(1);
    let powers = (0..ty.bits()).step_by(if ty.bits() > 16 { 7 } else { 1 }).chain([ty.bits() - 1]);
    let mut numbers: Vec<u64> = powers
        .flat_map(|power| [-1, 0, 1].map(|near| (1u64 << power).wrapping_add_signed(near)))
        .collect();
    numbers.extend([3, 7, 10, 100, 641, u64::MAX, u64::MAX - 1]);
    numbers.extend((0..12).map(|_| random.u64(..)));
    if ty.is_float() {
        let edges = [7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2f64.powi(power));
        let near = edges.into_iter().flat_map(|edge| [edge - 1.5, edge - 0.5, edge, edge + 0.5]);
        let reals =
            near.chain([0.0, 0.5, 1.5, f64::INFINITY, f64::NAN]).flat_map(|real| [real, -real]);
        numbers.extend(reals.map(|real| fold::from_f64(ty, real)));
    }
    numbers.iter().map(|number| number & ty.mask()).collect()
}

/// The function that applies `op` to its parameter and to another or to a constant, expanded.
fn expanded(
    op: Op,
    from: Type,
    to: Type,
    constant: Option<u64>,
    (target, lanes): &(Target, u16),
) -> Function {
    let [from, to] = [from, to].map(|ty| ty.with_lanes(*lanes));
    let mut b = Builder::new(Function::define("f", &[from; 2], &[to], Linkage::Internal));
    let right = constant.map_or(b.func.param(1), |bits| b.constant(from, bits));
    let args = [b.func.param(0), right];
    let result = b.inst(op, to, if matches!(op, Op::Binary(_)) { &args } else { &args[..1] });
    b.ret(&[result]);
    cruller_legalise::arithmetic::run(&mut b.func, target);
    verify_function(&Module::default(), &b.func).unwrap();
    b.func
}

/// What a function of one block gives when all lanes are alike. It panics where a machine would trap.
fn run(func: &Function, args: [u64; 2]) -> u64 {
    let entry = &func.blocks[func.entry()];
    let mut values = SecondaryMap::<Value, u64>::new();
    entry.params.iter().zip(args).for_each(|(&param, bits)| values[param] = bits);
    for &inst in &entry.insts {
        let Inst { op, ty, ref args, .. } = func.values[inst];
        let known = |value| func.as_const(value).or(Some(values[value]));
        let x = |index: usize| known(args[index]).unwrap();
        values[inst] = match op {
            Op::Build => x(0),
            Op::Bare(op @ (BareOp::FToS | BareOp::FToU)) => {
                let from = func.ty(args[0]);
                let cast = CastOp::from_name(op.name()).unwrap();
                let whole = fold::to_f64(from, x(0)).trunc();
                let half_range = 2f64.powi(ty.bits() as i32 - 1);
                let range = if op == BareOp::FToS {
                    -half_range..half_range
                } else {
                    0.0..2.0 * half_range
                };
                if range.contains(&whole) { fold::cast(cast, from, ty, x(0)) } else { 0x5a }
            }
            Op::Bare(op) => {
                let overflows = ty.signed(x(1)) == -1 && x(0) == ty.mask() / 2 + 1;
                match op {
                    BareOp::SDiv | BareOp::SRem => assert!(x(1) != 0 && !overflows),
                    BareOp::UDiv | BareOp::URem => assert!(x(1) != 0),
                    _ => assert!(x(1) < ty.bits().into()),
                }
                fold::binary(BinaryOp::from_name(op.name()).unwrap(), ty, x(0), x(1))
            }
            _ => fold::evaluate(func, op, ty, args, known).unwrap(),
        };
    }
    values[entry.exit.operands()[0]]
}

fn assert_same(ty: Type, actual: u64, expected: u64, what: std::fmt::Arguments) {
    let is_nan = |bits| ty.is_float() && fold::to_f64(ty, bits).is_nan();
    assert!(
        actual == expected || is_nan(actual) && is_nan(expected),
        "{what}: {actual:#x}, not {expected:#x}"
    );
}

#[test]
fn binary_operations() {
    for target in &targets() {
        for &op in BinaryOp::ALL {
            for &ty in if op.is_float() { &FLOATS[..] } else { &INTEGERS } {
                let general = expanded(Op::Binary(op), ty, ty, None, target);
                let samples = samples(ty);
                for &b in &samples {
                    let special = expanded(Op::Binary(op), ty, ty, Some(b), target);
                    for &a in &samples {
                        for func in [&general, &special] {
                            let what = format_args!("{op:?} {a:#x} {b:#x} in\n{func}");
                            assert_same(ty, run(func, [a, b]), fold::binary(op, ty, a, b), what);
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn counts_of_bits() {
    for target in &targets() {
        for (op, ty) in [UnaryOp::Clz, UnaryOp::Ctz, UnaryOp::Popcount]
            .into_iter()
            .flat_map(|op| INTEGERS.map(|ty| (op, ty)))
        {
            let func = expanded(Op::Unary(op), ty, ty, None, target);
            for a in samples(ty) {
                assert_eq!(run(&func, [a, 0]), fold::unary(op, ty, a), "{op:?} {a:#x} in\n{func}");
            }
        }
    }
}

fn check_cast(
    op: CastOp,
    from: Type,
    to: Type,
    inputs: impl Iterator<Item = u64>,
    target: &(Target, u16),
) {
    let func = expanded(Op::Cast(op), from, to, None, target);
    for a in inputs {
        assert_same(
            to,
            run(&func, [a, 0]),
            fold::cast(op, from, to, a),
            format_args!("{a:#x} in\n{func}"),
        );
    }
}

#[test]
fn conversions_between_integers_and_floats() {
    for target in &targets() {
        for (integer, float) in
            INTEGERS.into_iter().flat_map(|integer| FLOATS.map(|float| (integer, float)))
        {
            for (op, back) in [(CastOp::SToF, CastOp::FToS), (CastOp::UToF, CastOp::FToU)] {
                check_cast(op, integer, float, samples(integer).into_iter(), target);
                check_cast(back, float, integer, samples(float).into_iter(), target);
            }
        }
    }
}

#[test]
fn every_half_and_the_floats_about_each_tie() {
    let target = &targets()[0];
    check_cast(CastOp::HalfToFloat, Type::I16, Type::F32, 0..1 << 16, target);
    // A tie has at least twelve low bits clear.
    let near_ties = (0..1u64 << 20).flat_map(|high| [0, 1, 0xfff].map(|low| high << 12 | low));
    check_cast(CastOp::FloatToHalf, Type::F32, Type::I16, near_ties, target);
}
