//! Completes the module around the work-group function: addresses for variables, plain operations for
//! atomics that one thread owns, and the entry point of [`crate::abi`].
//!
//! Needs: only the work-group function refers to local variables.
//! Promises: no `GlobalAddr` is left.
//! Trap: a callee has no other way to the program's data, so each gains a parameter for it.

use crate::abi::LaunchHeader;
use crate::group::{CONSTANT, PARAMS, Param};
use cruller_ir::*;
use cruller_opt::edit;
use rustc_hash::FxHashSet;

/// Gives the entry point. `program` has the contents of the variables, and `local` the places of those
/// in local memory.
pub fn run(
    module: &mut Module,
    group: FuncId,
    callees: &[FuncId],
    program: &Module,
    local: &DataLayout,
) -> FuncId {
    let places = Places {
        module: program,
        data: DataLayout::of(program),
        local,
        callees: callees.iter().copied().collect(),
    };
    places.lower(&mut module.functions[group], true);
    callees.iter().for_each(|&id| places.lower(&mut module.functions[id], false));
    module.kernels.clear();
    module.functions.push(entry(group, &module.functions[group].params))
}

/// Where the variables are.
struct Places<'a> {
    module: &'a Module,
    data: DataLayout,
    local: &'a DataLayout,
    /// The functions that get the address of the data.
    callees: FxHashSet<FuncId>,
}

impl Places<'_> {
    /// Lowers the work-group function, or else a function that it calls, which gains the address
    /// of the program's data as its last parameter.
    fn lower(&self, func: &mut Function, is_group: bool) {
        let data = if is_group {
            func.param(Param::Data as usize)
        } else {
            func.params.push(Type::PTR);
            func.add_param(func.entry(), Type::PTR)
        };
        let mut addresses = SecondaryMap::<Value, Option<Value>>::new();
        edit::prepend(func, |b| {
            for value in b.func.values.keys() {
                let Op::GlobalAddr(id) = b.func.op(value) else { continue };
                addresses[value] = match self.module.globals[id].space {
                    Space::Local => is_group.then(|| {
                        b.ptr_offset(
                            b.func.param(Param::Local as usize),
                            self.local.offset(id) as i64,
                        )
                    }),
                    _ => Some(b.ptr_offset(data, self.data.offset(id) as i64)),
                };
            }
        });
        func.map_uses(|value| addresses[value].unwrap_or(value));
        edit::rewrite(func, |b, inst| match b.func.op(inst) {
            Op::Call(callee) if self.callees.contains(&callee) => {
                b.func.values[inst].args.push(data);
                None
            }
            Op::Atomic(op, space @ (Space::Local | Space::Private)) => {
                Some(plain_atomic(b, inst, op, space))
            }
            _ => None,
        });
    }
}

fn plain_atomic(b: &mut Builder, inst: Value, op: AtomicOp, space: Space) -> Value {
    let Inst { ty, args, .. } = b.func.values[inst].clone();
    let mem = Mem::new(space, ty.size());
    let old = b.load(ty, args[0], mem);
    let new = match (op, op.combiner(ty)) {
        (_, Some((combine, _))) => b.binary(combine, old, args[1]),
        (AtomicOp::FAdd, _) => b.binary(BinaryOp::FAdd, old, args[1]),
        (AtomicOp::Exchange, _) => args[1],
        (AtomicOp::CompareExchange, _) => {
            let expected = b.compare(CompareOp::Eq, old, args[1]);
            b.select(expected, args[2], old)
        }
        _ => return old,
    };
    b.store(args[0], new, mem);
    old
}

/// The [`crate::GroupFn`] that unpacks the arguments and calls the work-group function.
fn entry(group: FuncId, params: &[Type]) -> Function {
    let types = [Type::PTR, Type::PTR, Type::PTR, Type::PTR, Type::PTR, Type::I64, Type::I64];
    let mut b = Builder::new(Function::define("entry", &types, &[], Linkage::Exported));
    let mut args = b.func.blocks[b.block].params.clone();
    let launch = args[0];
    let words = args[1];
    let mut load = |ty, base, offset: usize| {
        let address = b.ptr_offset(base, offset as i64);
        b.load(ty, address, CONSTANT)
    };
    args[Param::Data as usize] = load(Type::PTR, launch, std::mem::offset_of!(LaunchHeader, data));
    args.extend(
        params[PARAMS.len()..].iter().enumerate().map(|(index, &ty)| load(ty, words, 8 * index)),
    );
    b.call(group, &args, &[]);
    b.func
}

/// The parameters of the work-group function whose memory is reached in no other way.
pub fn unaliased(module: &Module, kernel: &Kernel, exclusive: &[bool]) -> Vec<usize> {
    let mut params = vec![Param::Launch as usize, Param::Local as usize, Param::Scratch as usize];
    if module.globals.values().all(|global| global.space != Space::Global) {
        params.push(Param::Data as usize);
    }
    let args = kernel.args.iter().enumerate().filter(|&(index, arg)| match arg.kind {
        ArgKind::Bytes { .. } | ArgKind::Image(..) | ArgKind::Pointer(Space::Constant) => true,
        ArgKind::Pointer(Space::Global) => exclusive[index],
        _ => false,
    });
    params.extend(args.map(|(index, _)| PARAMS.len() + index));
    params
}
