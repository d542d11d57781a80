//! Copies a function with each of its vectors as several values.

use cruller_ir::cfg::Cfg;
use cruller_ir::*;

/// The values that stand for one of the original's, from its first lane on.
pub type Parts = Vec<Value>;

/// `cut` gives the types of the parts of a type, and `emit` the parts of an instruction, given those of
/// its arguments.
pub fn copy_in_parts(
    src: &Function,
    cut: impl Fn(Type) -> Vec<Type>,
    mut emit: impl FnMut(&mut Builder, &Inst, &[Parts]) -> Parts,
) -> Function {
    let mut b = Builder::new(Function::define(&src.name, &src.params, &src.results, src.linkage));
    b.func.slots = src.slots.clone();
    (b.func.inline, b.func.declared) = (src.inline, src.declared);
    let order = Cfg::new(src).order;
    let mut parts = SecondaryMap::<Value, Parts>::new();
    let mut blocks = SecondaryMap::with_default(src.entry());
    for (index, &param) in src.blocks[src.entry()].params.iter().enumerate() {
        parts[param] = vec![b.func.param(index)];
    }
    for &block in &order[1..] {
        blocks[block] = b.func.add_block();
        for &param in &src.blocks[block].params {
            let types = cut(src.ty(param)).into_iter();
            parts[param] = types.map(|ty| b.func.add_param(blocks[block], ty)).collect();
        }
    }
    let parts_of = |b: &mut Builder, parts: &SecondaryMap<Value, Parts>, value| match src.op(value)
    {
        op if op.is_unplaced() => {
            cut(src.ty(value)).into_iter().map(|ty| b.func.unplaced(op, ty)).collect()
        }
        _ => parts[value].clone(),
    };
    for block in order {
        let data = &src.blocks[block];
        b.block = blocks[block];
        for &inst in &data.insts {
            let args: Vec<_> =
                src.args(inst).iter().map(|&arg| parts_of(&mut b, &parts, arg)).collect();
            b.loc = src.values[inst].loc;
            parts[inst] = emit(&mut b, &src.values[inst], &args);
        }
        let mut exit = data.exit.clone();
        exit.map_uses(|value| parts_of(&mut b, &parts, value)[0]);
        for (edge, original) in exit.edges_mut().iter_mut().zip(data.exit.edges()) {
            let args = original.args.iter().flat_map(|&arg| parts_of(&mut b, &parts, arg));
            *edge = Edge { to: blocks[edge.to], args: args.collect() };
        }
        b.loc = data.exit_loc;
        b.exit(exit);
    }
    b.func
}

/// An operation on each part in turn. An argument of one part, such as a scalar, goes with all.
pub fn each_part(b: &mut Builder, op: Op, types: &[Type], args: &[Parts]) -> Parts {
    let emit = |(index, &ty): (usize, &Type)| {
        let args: Values = args.iter().map(|arg| arg[index.min(arg.len() - 1)]).collect();
        b.inst(op, ty, &args)
    };
    types.iter().enumerate().map(emit).collect()
}
