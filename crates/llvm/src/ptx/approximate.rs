//! Uses the GPU's approximate instructions where they meet OpenCL's limits of error.
//!
//! Only the program's own code is changed. The built-in library's error bounds rely on its
//! divisions and square roots being correctly rounded.

use cruller_ir::*;
use cruller_opt::edit::rewrite;
use std::f32::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

/// The start of the name of a host function that stands for an instruction on floats.
pub const INSTRUCTION: &str = "ptx:";

/// A built-in function as an instruction, with factors for its argument and its result.
fn replacement(name: &str) -> Option<(&'static str, f32, f32)> {
    Some(match name {
        "sqrt" | "half_sqrt" => ("sqrt.approx.f32", 1.0, 1.0),
        "rsqrt" | "half_rsqrt" => ("rsqrt.approx.f32", 1.0, 1.0),
        "exp2" | "half_exp2" => ("ex2.approx.f32", 1.0, 1.0),
        "native_sqrt" => ("sqrt.approx.ftz.f32", 1.0, 1.0),
        "native_rsqrt" => ("rsqrt.approx.ftz.f32", 1.0, 1.0),
        "native_recip" => ("rcp.approx.ftz.f32", 1.0, 1.0),
        "native_divide" => ("div.approx.ftz.f32", 1.0, 1.0),
        "native_sin" => ("sin.approx.ftz.f32", 1.0, 1.0),
        "native_cos" => ("cos.approx.ftz.f32", 1.0, 1.0),
        "native_exp" => ("ex2.approx.ftz.f32", LOG2_E, 1.0),
        "native_exp2" => ("ex2.approx.ftz.f32", 1.0, 1.0),
        "native_exp10" => ("ex2.approx.ftz.f32", LOG2_10, 1.0),
        "native_log" => ("lg2.approx.ftz.f32", 1.0, LN_2),
        "native_log2" => ("lg2.approx.ftz.f32", 1.0, 1.0),
        "native_log10" => ("lg2.approx.ftz.f32", 1.0, LOG10_2),
        _ => return None,
    })
}

pub fn substitute(program: &Module, kernel: &Kernel, exact_division: bool) -> Module {
    let mut module = program.clone();
    let is_library = |func: &Function| func.insts().all(|inst| !func.values[inst].loc.is_known());
    for id in program
        .reach([kernel.func])
        .functions
        .into_iter()
        .filter(|&id| !is_library(&program.functions[id]))
    {
        let mut func = std::mem::take(&mut module.functions[id]);
        let mut declare = |instruction: &str, arity: usize| {
            let name = format!("{INSTRUCTION}{instruction}");
            let declaration =
                Function::declare(&name, &[Type::F32; 2][..arity], &[Type::F32], Linkage::Host);
            module.find_function(&name).unwrap_or_else(|| module.functions.push(declaration))
        };
        rewrite(&mut func, |b, inst| {
            let (mut args, ty) = (Values::from_slice(b.func.args(inst)), b.ty(inst));
            // Division of halves must round correctly, and that by a constant may fold.
            let exact =
                |arg: Value| matches!(b.func.op(arg), Op::Cast(CastOp::HalfToFloat) | Op::Const(_));
            let (instruction, before, after) = match b.func.op(inst) {
                Op::Binary(BinaryOp::FDiv)
                    if ty == Type::F32 && !exact_division && !exact(args[1]) =>
                {
                    ("div.full.f32", 1.0, 1.0)
                }
                Op::Result(0) if ty == Type::F32 => {
                    let Op::Call(callee) = b.func.op(args[0]) else { return None };
                    let callee = program
                        .functions
                        .get(callee)
                        .filter(|callee| is_library(callee) && callee.results.len() == 1)?;
                    args = Values::from_slice(b.func.args(args[0]));
                    let name = callee.name.split('.').nth(1)?;
                    replacement(name).filter(|_| !exact_division || name != "sqrt")?
                }
                _ => return None,
            };
            args[0] = b.binary_const(BinaryOp::FMul, args[0], before.to_bits().into());
            let result = b.call(declare(instruction, args.len()), &args, &[Type::F32])[0];
            Some(b.binary_const(BinaryOp::FMul, result, after.to_bits().into()))
        });
        module.functions[id] = func;
    }
    module
}
