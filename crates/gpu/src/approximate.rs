//! Instruction selection for math: uses the GPU's approximate instructions where they meet OpenCL's
//! limits of error.
//!
//! Needs: calls of built-in functions are not yet inlined.
//! Promises: results stay within the specification's limits. They may differ from the CPU's.
//! Trap: only the program's own code is changed. The built-in library's error bounds rely on its
//! divisions and square roots being correctly rounded.

use cruller_ir::*;
use cruller_opt::edit::rewrite;
use cruller_opt::{Context, Pass};
use std::f32::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

/// What a program's options say of its arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Math {
    /// Whether division and `sqrt` are correctly rounded in single precision.
    pub exact_division: bool,
    /// Whether a product may be fused with a sum in another expression.
    pub fuses_freely: bool,
}

/// `instruction(argument * before) * after`.
struct Replacement {
    instruction: Approximation,
    before: f32,
    after: f32,
}

impl Replacement {
    fn plain(instruction: Approximation) -> Replacement {
        Replacement { instruction, before: 1.0, after: 1.0 }
    }

    fn of_built_in(name: &str, math: Math) -> Option<Replacement> {
        use Approximation::*;
        let power = |before| Replacement { before, ..Replacement::plain(FlushedExp2) };
        let logarithm = |after| Replacement { after, ..Replacement::plain(FlushedLog2) };
        Some(match name {
            "sqrt" if math.exact_division => return None,
            "sqrt" | "half_sqrt" => Replacement::plain(Sqrt),
            "rsqrt" | "half_rsqrt" => Replacement::plain(Rsqrt),
            "exp2" | "half_exp2" => Replacement::plain(Exp2),
            "native_sqrt" => Replacement::plain(FlushedSqrt),
            "native_rsqrt" => Replacement::plain(FlushedRsqrt),
            "native_recip" => Replacement::plain(FlushedRecip),
            "native_divide" => Replacement::plain(FlushedDiv),
            "native_sin" | "__relaxed_sin" => Replacement::plain(FlushedSin),
            "native_cos" | "__relaxed_cos" => Replacement::plain(FlushedCos),
            "native_exp" => power(LOG2_E),
            "native_exp2" => power(1.0),
            "native_exp10" => power(LOG2_10),
            "native_log" | "__relaxed_log" => logarithm(LN_2),
            "native_log2" | "__relaxed_log2" => logarithm(1.0),
            "native_log10" => logarithm(LOG10_2),
            _ => return None,
        })
    }

    fn emit(self, b: &mut Builder, mut args: Values) -> Value {
        args[0] = b.binary_const(BinaryOp::FMul, args[0], self.before.to_bits().into());
        let result = b.inst(Op::Approximate(self.instruction), Type::F32, &args);
        b.binary_const(BinaryOp::FMul, result, self.after.to_bits().into())
    }
}

/// The context's module, with the functions that `kernel` reaches changed. A call whose result is
/// replaced stays until it is inlined and found dead.
pub fn run(kernel: &Kernel, math: Math, context: &Context) -> Module {
    let program = context.module;
    let mut module = program.clone();
    for id in program.reach([kernel.func]).functions {
        let func = &mut module.functions[id];
        if func.is_defined() && func.origin() == Origin::Program {
            let replace = |b: &mut Builder, inst| replace(b, inst, program, math);
            context.run(Pass::Approximate, func, |func| rewrite(func, replace));
        }
    }
    module
}

fn replace(b: &mut Builder, inst: Value, program: &Module, math: Math) -> Option<Value> {
    let func = &b.func;
    let is_half = |&value: &Value| func.op(value) == Op::Cast(CastOp::HalfToFloat);
    let (ty, args) = (func.ty(inst), Values::from_slice(func.args(inst)));
    let instruction = match (func.op(inst), &args[..]) {
        (Op::Result(lane), &[call]) if ty == Type::I16 => {
            let Op::Call(callee) = func.op(call) else { return None };
            let callee = &program.functions[callee];
            let Origin::BuiltIn("fma" | "mad") = callee.origin() else { return None };
            let terms = func.args(call).iter().skip(lane.into()).step_by(callee.results.len());
            let terms: Values = terms.copied().collect();
            let terms = terms.into_iter().map(|term| b.cast(CastOp::HalfToFloat, Type::F32, term));
            let terms: Values = terms.collect();
            let fused = b.inst(Op::Approximate(Approximation::HalfFma), Type::F32, &terms);
            return Some(b.cast(CastOp::FloatToHalf, ty, fused));
        }
        (Op::Binary(op @ (BinaryOp::FMul | BinaryOp::FAdd | BinaryOp::FSub)), _)
            if math.fuses_freely =>
        {
            match op {
                BinaryOp::FMul => Approximation::FusableMul,
                BinaryOp::FAdd => Approximation::FusableAdd,
                _ => Approximation::FusableSub,
            }
        }
        _ if ty != Type::F32 => return None,
        // Division of halves must round correctly, and that by a constant may fold.
        (Op::Binary(BinaryOp::FDiv), &[_, divisor])
            if !math.exact_division && !is_half(&divisor) && func.as_const(divisor).is_none() =>
        {
            Approximation::Div
        }
        (Op::Result(0), &[call]) => {
            let Op::Call(callee) = func.op(call) else { return None };
            let callee = &program.functions[callee];
            let (Origin::BuiltIn(name), [_]) = (callee.origin(), &callee.results[..]) else {
                return None;
            };
            let args = Values::from_slice(func.args(call));
            return Some(match name {
                "exp" | "half_exp" => exponential(b, args[0]),
                _ => Replacement::of_built_in(name, math)?.emit(b, args),
            });
        }
        _ => return None,
    };
    Some(b.inst(Op::Approximate(instruction), ty, &args))
}

/// `2^n * 2^f`, where `n` is the whole number nearest to `x * log2(e)` that a normal float has as its exponent.
/// The rest, `f`, takes in what lies beyond those, so results overflow and become denormal by themselves.
fn exponential(b: &mut Builder, x: Value) -> Value {
    /// A sum with this is whole, and has the term plus the bias of exponents in its low bits.
    const SHIFTER: f32 = 12_582_912.0 + 127.0;
    let low = (std::f64::consts::LOG2_E - f64::from(LOG2_E)) as f32;
    let [high, low, shifter] =
        [LOG2_E, low, SHIFTER].map(|number| b.constant(Type::F32, number.to_bits().into()));
    let shifted = b.inst(Op::Fma, Type::F32, &[x, high, shifter]);
    // Positive floats are ordered as their bits are, and negative ones come before them.
    let bits = b.reinterpret(shifted, Type::I32);
    let bits = b.binary_const(BinaryOp::SMax, bits, (SHIFTER - 126.0).to_bits().into());
    let bits = b.binary_const(BinaryOp::SMin, bits, (SHIFTER + 127.0).to_bits().into());
    let shifted = b.reinterpret(bits, Type::F32);
    let minus_n = b.binary(BinaryOp::FSub, shifter, shifted);
    let rest = b.inst(Op::Fma, Type::F32, &[x, high, minus_n]);
    let rest = b.inst(Op::Fma, Type::F32, &[x, low, rest]);
    let power = b.binary_const(BinaryOp::Shl, bits, 23);
    let power = b.reinterpret(power, Type::F32);
    let near_one = b.inst(Op::Approximate(Approximation::FlushedExp2), Type::F32, &[rest]);
    b.binary(BinaryOp::FMul, near_one, power)
}
