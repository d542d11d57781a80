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

/// How division and `sqrt` round in single precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    Approximate,
    CorrectlyRounded,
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

    fn of_built_in(name: &str, division: Division) -> Option<Replacement> {
        use Approximation::*;
        let power = |before| Replacement { before, ..Replacement::plain(FlushedExp2) };
        let logarithm = |after| Replacement { after, ..Replacement::plain(FlushedLog2) };
        Some(match name {
            "sqrt" if division == Division::CorrectlyRounded => return None,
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
pub fn run(kernel: &Kernel, division: Division, context: &Context) -> Module {
    let program = context.module;
    let mut module = program.clone();
    for id in program.reach([kernel.func]).functions {
        let func = &mut module.functions[id];
        if func.is_defined() && func.origin() == Origin::Program {
            let replace = |b: &mut Builder, inst| replace(b, inst, program, division);
            context.run(Pass::Approximate, func, |func| rewrite(func, replace));
        }
    }
    module
}

fn replace(b: &mut Builder, inst: Value, program: &Module, division: Division) -> Option<Value> {
    let func = &b.func;
    // Division of halves must round correctly, and that by a constant may fold.
    let stays_exact =
        |divisor| matches!(func.op(divisor), Op::Cast(CastOp::HalfToFloat) | Op::Const(_));
    let (replacement, args) = match (func.op(inst), func.args(inst)) {
        _ if func.ty(inst) != Type::F32 => return None,
        (Op::Binary(BinaryOp::FDiv), args)
            if division == Division::Approximate && !stays_exact(args[1]) =>
        {
            (Replacement::plain(Approximation::Div), args)
        }
        (Op::Result(0), &[call]) => {
            let Op::Call(callee) = func.op(call) else { return None };
            let callee = &program.functions[callee];
            let (Origin::BuiltIn(name), [_]) = (callee.origin(), &callee.results[..]) else {
                return None;
            };
            (Replacement::of_built_in(name, division)?, func.args(call))
        }
        _ => return None,
    };
    let args = Values::from_slice(args);
    Some(replacement.emit(b, args))
}
