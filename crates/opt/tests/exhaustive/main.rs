//! Checks the rewrites against `cruller_ir::fold` on every value of small types.

mod addresses;
mod ranges;
mod rules;

use cruller_ir::*;

/// Where most wrapping goes wrong.
const EDGES: [u64; 10] = [0, 1, 2, 7, 8, 0x40, 0x7f, 0x80, 0xf0, 0xff];

fn integer_ops() -> impl Iterator<Item = BinaryOp> + Clone {
    BinaryOp::ALL.iter().copied().filter(|op| !op.is_float())
}

fn integer_comparisons() -> impl Iterator<Item = CompareOp> + Clone {
    CompareOp::ALL.iter().copied().filter(|op| !op.is_float())
}

fn builder(params: &[Type], result: Type) -> Builder {
    Builder::new(Function::define("f", params, &[result], Linkage::Exported))
}

/// Runs a function without calls or stores. A load gives its address.
fn interpret(func: &Function, args: &[u64], values: &mut Vec<u64>) -> u64 {
    values.resize(func.values.len(), 0);
    let get = |values: &[u64], value: Value| func.as_const(value).unwrap_or(values[value.index()]);
    let mut block = func.entry();
    let mut passed = args.to_vec();
    loop {
        let data = &func.blocks[block];
        data.params.iter().zip(&passed).for_each(|(param, &bits)| values[param.index()] = bits);
        for &inst in &data.insts {
            let Inst { op, ty, ref args, .. } = func.values[inst];
            let arg = |at: usize| get(values, args[at]);
            values[inst.index()] = match op {
                Op::Unary(op) => fold::unary(op, ty, arg(0)),
                Op::Binary(op) => fold::binary(op, ty, arg(0), arg(1)),
                Op::Compare(op) => fold::compare(op, func.ty(args[0]), arg(0), arg(1)).into(),
                Op::Cast(op) => fold::cast(op, func.ty(args[0]), ty, arg(0)),
                Op::Select => arg(2 - arg(0) as usize),
                Op::PtrAdd(scale) => arg(0).wrapping_add(arg(1).wrapping_mul(scale)),
                Op::Load(_) => arg(0),
                _ => panic!("`{op}` is not interpreted"),
            };
        }
        let edge = match &data.exit {
            Exit::Return(results) => return get(values, results[0]),
            Exit::Jump(edge) => edge,
            Exit::Branch(condition, edges) => &edges[1 - get(values, *condition) as usize],
        };
        passed.clear();
        passed.extend(edge.args.iter().map(|&arg| get(values, arg)));
        block = edge.to;
    }
}

fn tidied(func: &Function) -> Function {
    let mut func = func.clone();
    let module = &Module::default();
    let facts = &Facts::default();
    let target = &cruller_target::Target::nvidia(80);
    let runner = &Default::default();
    cruller_opt::tidy(
        &mut func,
        &cruller_opt::Context::new(module, facts, target, cruller_opt::Effort::Full, runner),
    );
    func
}
