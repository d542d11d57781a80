//! Checks that a module is well formed, without trusting any index in it.

use crate::cfg::{Cfg, Dominators};
use crate::*;

/// What is wrong, and in which function, variable or kernel.
#[derive(Debug, thiserror::Error)]
#[error("invalid IR in `{item}`: {problem}")]
pub struct VerifyError {
    pub item: String,
    pub problem: String,
}

macro_rules! require {
    ($condition:expr, $($problem:tt)*) => {
        if !$condition {
            return Err(format!($($problem)*));
        }
    };
}

/// Checks every item of a module.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let within = |item: &str, problem| VerifyError { item: item.to_owned(), problem };
    for global in module.globals.values() {
        check_global(module, global).map_err(|problem| within(&global.name, problem))?;
    }
    check_names(module).map_err(|problem| within("module", problem))?;
    for kernel in &module.kernels {
        check_kernel(module, kernel).map_err(|problem| within(&kernel.name, problem))?;
    }
    module.functions.values().try_for_each(|func| verify_function(module, func))
}

/// Checks a function that refers to the items of `module`.
pub fn verify_function(module: &Module, func: &Function) -> Result<(), VerifyError> {
    check_indices(module, func)
        .and_then(|()| check_body(module, func))
        .map_err(|problem| VerifyError { item: func.name.clone(), problem })
}

/// Checks that a well-formed function has only the operations and types of a stage.
pub fn verify_stage(func: &Function, stage: Stage) -> Result<(), VerifyError> {
    let belongs = |value: &Value| {
        func.op(*value).stages().contains(&stage)
            && (stage >= Stage::Vector || !func.ty(*value).is_vector())
    };
    let order = if func.is_defined() { Cfg::new(func).order } else { Vec::new() };
    let blocks = order.iter().map(|&block| &func.blocks[block]);
    let mut values = blocks.flat_map(|data| data.params.iter().chain(&data.insts));
    values.find(|value| !belongs(value)).map_or(Ok(()), |&value| {
        let problem = format!("`{}` has no place at stage {stage:?}", inst_text(func, value));
        Err(VerifyError { item: func.name.clone(), problem })
    })
}

fn check_global(module: &Module, global: &Global) -> Result<(), String> {
    require!(global.align.is_power_of_two(), "the alignment is not a power of two");
    require!(global.init.len() as u64 <= global.size, "the initial value is too long");
    for pointer in &global.pointers {
        require!(module.globals.is_valid(pointer.target), "it points to no variable");
        require!(pointer.at.saturating_add(8) <= global.size, "a pointer lies outside it");
    }
    Ok(())
}

fn check_names(module: &Module) -> Result<(), String> {
    let is_shared = |id| module.globals.get(id).is_some_and(|global| global.space != Space::Local);
    for &(ref name, global) in &module.host_variables {
        require!(is_shared(global), "`{name}` is no variable that the host can reach");
    }
    for &(global, func) in &module.function_addresses {
        require!(is_shared(global) && module.functions.is_valid(func), "{global} is no address");
    }
    Ok(())
}

fn check_kernel(module: &Module, kernel: &Kernel) -> Result<(), String> {
    let func = module.functions.get(kernel.func).ok_or("it has no function")?;
    require!(func.results.is_empty(), "it returns a value");
    require!(func.params.len() == kernel.args.len(), "arguments and parameters differ in number");
    for (arg, &ty) in kernel.args.iter().zip(&func.params) {
        let fits = match arg.kind {
            ArgKind::Scalar { size } => ty.size() == size && !ty.is_bool(),
            ArgKind::Sampler => ty == Type::I32,
            _ => ty == Type::PTR,
        };
        require!(fits, "argument `{}` does not match its parameter", arg.name);
        let lies_within = |Embedded { arg, offset }| {
            let kind = kernel.declared_args().get(arg).map(|outer| outer.kind);
            matches!(kind, Some(ArgKind::Bytes { size, .. }) if offset.saturating_add(8) <= size)
        };
        require!(arg.embedded.is_none_or(lies_within), "`{}` lies within no argument", arg.name);
    }
    require!(kernel.args.is_sorted_by_key(|arg| arg.embedded.is_some()), "its arguments are mixed");
    require!(
        kernel.handle.is_none_or(|id| module.globals.is_valid(id)),
        "its handle is no variable"
    );
    let is_size = |size: u32| size.is_power_of_two() && size <= 32;
    require!(kernel.required_sub_group_size.is_none_or(is_size), "no sub-group has that size");
    Ok(())
}

fn check_indices(module: &Module, func: &Function) -> Result<(), String> {
    let external = matches!(func.linkage, Linkage::Imported | Linkage::Host | Linkage::Assembly);
    require!(external != func.is_defined(), "its linkage is {:?}", func.linkage);
    for (slot, data) in &func.slots {
        require!(data.align.is_power_of_two(), "the alignment of {slot} is not a power of two");
    }
    for (block, data) in &func.blocks {
        for value in data.params.iter().chain(&data.insts).copied().chain(data.exit.uses()) {
            require!(func.values.is_valid(value), "{block} names no value with {value}");
        }
        for edge in data.exit.edges() {
            require!(
                func.blocks.is_valid(edge.to) && edge.to != func.entry(),
                "{block} jumps to {}",
                edge.to
            );
        }
    }
    for value in func.uses() {
        require!(func.values.is_valid(value), "{value} does not exist");
        match func.op(value) {
            Op::SlotAddr(slot) => require!(func.slots.is_valid(slot), "{slot} does not exist"),
            Op::GlobalAddr(id) => require!(module.globals.is_valid(id), "{id} does not exist"),
            Op::Const(bits) => require!(bits <= func.ty(value).mask(), "{value} has too many bits"),
            _ => {}
        }
    }
    require!(func.callees().all(|id| module.functions.is_valid(id)), "it calls no function");
    Ok(())
}

fn check_body(module: &Module, func: &Function) -> Result<(), String> {
    if !func.is_defined() {
        return Ok(());
    }
    let types = |values: &[Value]| values.iter().map(|&value| func.ty(value)).collect::<Vec<_>>();
    require!(
        types(&func.blocks[func.entry()].params) == func.params,
        "the entry's parameters are wrong"
    );
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    // Definitions come before their uses in this order.
    for &block in &cfg.order {
        let data = &func.blocks[block];
        let usable = |home: &SecondaryMap<_, Option<Block>>, value| {
            func.op(value).is_unplaced()
                || home[value].is_some_and(|at| dominators.dominates(at, block))
        };
        for &param in &data.params {
            require!(func.op(param) == Op::Param, "{param} is no parameter");
            require!(home[param].replace(block).is_none(), "{param} is defined twice");
        }
        for &inst in &data.insts {
            for &arg in func.args(inst) {
                require!(
                    usable(&home, arg),
                    "{inst} in {block} uses {arg}, which does not dominate it"
                );
            }
            let text = || inst_text(func, inst);
            require!(
                well_typed(module, func, inst),
                "wrong types in `{}`: {:?}",
                text(),
                types(func.args(inst))
            );
            require!(home[inst].replace(block).is_none(), "{inst} is defined twice");
        }
        for value in data.exit.uses() {
            require!(
                usable(&home, value),
                "{block} ends using {value}, which does not dominate it"
            );
        }
        match &data.exit {
            Exit::Branch(condition, _) => {
                require!(func.ty(*condition) == Type::BOOL, "{block} branches on no bool")
            }
            Exit::Return(values) => {
                require!(types(values) == func.results, "{block} returns the wrong types")
            }
            Exit::Jump(_) => {}
        }
        for edge in data.exit.edges() {
            require!(
                types(&edge.args) == types(&func.blocks[edge.to].params),
                "{block} passes the wrong types to {}",
                edge.to
            );
        }
    }
    Ok(())
}

fn well_typed(module: &Module, func: &Function, inst: Value) -> bool {
    let Inst { op, ty, ref args, .. } = func.values[inst];
    let types: Vec<Type> = args.iter().map(|&arg| func.ty(arg)).collect();
    let like = |scalar: Type, other: Type| scalar.with_lanes(other.lanes);
    let in_memory = |ty: Type| ty.size() > 0 && !ty.is_bool();
    let void = ty == Type::VOID;
    let is_mask = |mask: Type| mask.is_vector() && (mask.is_bool() || mask.is_int());
    let masks = |mask: Type, data: Type| is_mask(mask) && mask.lanes == data.lanes;
    match (op, &types[..]) {
        (Op::Unary(op), &[a]) => a == ty && if op.is_float() { ty.is_float() } else { ty.is_int() },
        (Op::Binary(op), &[a, b]) => {
            let logical = matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
            let kind =
                if op.is_float() { ty.is_float() } else { ty.is_int() || logical && ty.is_bool() };
            a == ty && b == ty && kind
        }
        (Op::Compare(op), &[a, b]) => {
            let kind = if op.is_float() { a.is_float() } else { a.is_int() || a.is_ptr() };
            a == b && ty == like(Type::BOOL, a) && kind
        }
        (Op::Cast(op), &[a]) => a.lanes == ty.lanes && casts(op, a.lane(), ty.lane()),
        (Op::Fma | Op::Mad, &[a, b, c]) => ty.is_float() && [a, b, c] == [ty; 3],
        (Op::Select, &[c, a, b]) => {
            (c == Type::BOOL || c == like(Type::BOOL, ty)) && a == ty && b == ty && !void
        }
        (Op::PtrAdd(_), &[p, index]) => ty.is_ptr() && p == ty && index == like(Type::I64, ty),
        (Op::InSpace(_), &[Type::PTR]) => ty == Type::BOOL,
        (Op::Load(_), &[Type::PTR]) => in_memory(ty),
        (Op::Store(_) | Op::Stream(_), &[Type::PTR, value]) => void && in_memory(value),
        (Op::Atomic(op, _), &[Type::PTR, ref operands @ ..]) => {
            let count = match op {
                AtomicOp::Load => 0,
                AtomicOp::CompareExchange => 2,
                _ => 1,
            };
            let kinds =
                if op == AtomicOp::FAdd { [Type::F32, Type::F64] } else { [Type::I32, Type::I64] };
            operands == &[ty; 2][..count] && kinds.contains(&ty)
        }
        (Op::Fence(_) | Op::Barrier | Op::SubGroupBarrier, []) => void,
        (Op::Query(Query::PrintfBuffer, _), []) => ty == Type::PTR,
        (Op::Query(_, dimension), []) => ty == Type::I64 && dimension < 3,
        (Op::SubGroupShuffle, &[value, Type::I32]) => value == ty && in_memory(ty),
        (Op::SubGroupBallot, &[Type::BOOL]) => ty == Type::I32,
        (Op::Call(callee), _) => void && module.functions[callee].params == types,
        (Op::Result(index), [_]) => {
            matches!(func.op(args[0]), Op::Call(callee) if module.functions[callee].results.get(usize::from(index)) == Some(&ty))
        }
        (Op::Splat, &[a]) => ty.is_vector() && a == ty.lane(),
        (Op::Build, _) => {
            types.len() == usize::from(ty.lanes) && types.iter().all(|&a| a == ty.lane())
        }
        (Op::Extract, &[a, Type::I32]) => a.is_vector() && ty == a.lane(),
        (Op::Permute, &[a, b, ref picks @ ..]) => {
            let known = args[2..]
                .iter()
                .all(|&pick| func.as_const(pick).is_some_and(|lane| lane < 2 * u64::from(a.lanes)));
            a == b
                && a.is_vector()
                && a.scalar == ty.scalar
                && picks.len() == usize::from(ty.lanes)
                && known
        }
        (Op::Lookup, &[a, picks]) => a == ty && picks == like(Type::I32, ty),
        (Op::MaskBits, &[a]) => is_mask(a) && a.lanes <= 64 && ty == Type::I64,
        (Op::Any | Op::All, &[a]) => a.is_bool() && is_mask(a) && ty == Type::BOOL,
        (Op::MaskedLoad(..), &[Type::PTR, mask]) => in_memory(ty) && masks(mask, ty),
        (Op::MaskedStore(..), &[Type::PTR, value, mask]) => {
            void && in_memory(value) && masks(mask, value)
        }
        (Op::Gather(..), &[p, mask]) => {
            in_memory(ty) && p == like(Type::PTR, ty) && masks(mask, ty)
        }
        (Op::Scatter(..), &[p, value, mask]) => {
            void && in_memory(value) && p == like(Type::PTR, value) && masks(mask, value)
        }
        (Op::Approximate(op), _) => {
            (ty == Type::F32 || (ty == Type::F64 && op.is_fusable()))
                && types == [ty; 3][..op.arity()]
        }
        (Op::SubGroupMeet, &[Type::I32]) => void,
        (Op::Env(env), []) => ty == env.ty(),
        (Op::Save(_), &[value]) => void && in_memory(value),
        (Op::Restore(_), []) => in_memory(ty),
        (Op::Bare(BareOp::FToS | BareOp::FToU), &[a]) => {
            a.is_float() && ty.is_int() && a.lanes == ty.lanes
        }
        (Op::Bare(BareOp::FToS | BareOp::FToU), _) => false,
        (Op::Bare(_), &[a, b]) => ty.is_int() && [a, b] == [ty; 2],
        (Op::MaskOf(op), &[a, b]) => {
            a == b && a.is_float() == op.is_float() && in_memory(a) && ty.is_int() && masks(ty, a)
        }
        (Op::Blend, &[mask, a, b]) => mask.is_int() && masks(mask, ty) && [a, b] == [ty; 2],
        _ => false,
    }
}

fn casts(op: CastOp, from: Type, to: Type) -> bool {
    match op {
        CastOp::Trunc => from.is_int() && to.is_int() && to.bits() < from.bits(),
        CastOp::ZExt | CastOp::SExt => {
            (from.is_int() || from.is_bool()) && to.is_int() && to.bits() > from.bits()
        }
        CastOp::Index => from.is_int() && to.scalar == Scalar::I64 && from != to,
        CastOp::FConvert => from.is_float() && to.is_float() && from != to,
        CastOp::SToF | CastOp::UToF => from.is_int() && to.is_float(),
        CastOp::FToS | CastOp::FToU => from.is_float() && to.is_int(),
        CastOp::Bitcast => from.bits() == to.bits() && from.is_int() != to.is_int(),
        CastOp::HalfToFloat => (from, to) == (Type::I16, Type::F32),
        CastOp::FloatToHalf => (from, to) == (Type::F32, Type::I16),
    }
}
