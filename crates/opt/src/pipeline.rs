//! The order of the passes on the function of a work-item.

use crate::context::{Context, Effort};
use crate::inline::{Inliner, TooLarge};
use crate::runner::Pass;
use crate::{
    addresses, chains, clean, flatten, loop_memory, promote, simplify, specialise, unroll, waiting,
};
use cruller_ir::{FuncId, Function, Global, Kernel, Linkage, Module, SecondaryMap};

/// Each round unrolls one level of a loop nest.
const UNROLL_ROUNDS: usize = 6;

/// Each round takes accesses out of one level of a loop nest.
const LOOP_MEMORY_ROUNDS: usize = 3;

/// Promotes variables, folds, and drops what is dead.
pub fn tidy(func: &mut Function, context: &Context) {
    context.run(Pass::Promote, func, promote::run);
    // Folding an index, or promoting a pointer, can free more variables.
    loop {
        context.run(Pass::Simplify, func, |func| simplify::run(func, context));
        context.run(Pass::Clean, func, clean::run);
        if !context.run(Pass::Promote, func, promote::run) {
            break;
        }
    }
}

/// A module that declares the variables of the context's, under the same ids, and has this one kernel,
/// optimised.
///
/// Whatever depends on the work-item or its group is inlined into the kernel's function.
/// Functions that it no longer reaches are left as declarations.
pub fn kernel(kernel: &Kernel, context: &Context) -> Result<Module, TooLarge> {
    let mut result = Module {
        globals: context.module.globals.values().map(without_contents).collect(),
        kernels: vec![kernel.clone()],
        ..inline_all(kernel, context)?.into_module()
    };
    let reached = result.reach([kernel.func]).functions;
    for (_, func) in result.functions.iter_mut().filter(|(id, _)| !reached.contains(id)) {
        *func = Function::declare(&func.name, &func.params, &func.results, Linkage::Imported);
    }
    let kinds = kernel.arg_kinds();
    let is_private = loop_memory::private_functions(&result, &reached);
    for id in reached {
        let func = &mut result.functions[id];
        if !func.is_defined() {
            continue;
        }
        let params = if id == kernel.func { &kinds[..] } else { &[] };
        context.run(Pass::Polling, func, |func| {
            waiting::expose_polling(func, context.objects(params))
        });
        if context.effort == Effort::Full {
            polish(func, &is_private, &context.with_params(params));
        }
    }
    Ok(result)
}

fn inline_all<'a>(kernel: &Kernel, context: &Context<'a>) -> Result<Inliner<'a>, TooLarge> {
    let module = context.module;
    let order = module.reach([kernel.func]).functions;
    let mut inliner = Inliner::new(&order, context);
    for &id in order.iter().filter(|&&id| module.functions[id].is_defined()) {
        let mut func = module.functions[id].clone();
        // The budget for inlining should not be spent on the caller's loads and stores.
        context.run(Pass::Promote, &mut func, promote::run_within_reason);
        if context.target.runs_items_in_lanes() {
            context.run(Pass::Chains, &mut func, chains::run);
        }
        context.runner.time(Pass::Inline, || inliner.inline_into(id, &mut func))?;
        context.finished(Pass::Inline, &func);
        context.run(Pass::Promote, &mut func, promote::run_within_reason);
        if id == kernel.func {
            tidy(&mut func, context);
            context.run(Pass::Specialise, &mut func, |func| specialise::run(func, kernel, context));
        }
        tidy(&mut func, context);
        inliner.finish(id, func);
    }
    Ok(inliner)
}

fn polish(func: &mut Function, is_private: &SecondaryMap<FuncId, bool>, context: &Context) {
    let objects = context.objects(context.params);
    for _ in 0..UNROLL_ROUNDS {
        context.run(Pass::Flatten, func, flatten::run);
        tidy(func, context);
        let unrolled = context.run(Pass::Unroll, func, unroll::run);
        tidy(func, context);
        if !unrolled {
            break;
        }
    }
    context.run(Pass::Flatten, func, flatten::run);
    context.run(Pass::Addresses, func, |func| addresses::run(func, objects));
    tidy(func, context);
    // A GPU's generator does this better, but a barrier keeps it from knowing which memory is apart.
    let is_wanted = context.target.runs_items_in_lanes()
        || func.insts().any(|inst| func.op(inst) == cruller_ir::Op::Barrier);
    for _ in (0..LOOP_MEMORY_ROUNDS).filter(|_| is_wanted) {
        if !context.run(Pass::LoopMemory, func, |func| loop_memory::run(func, objects, is_private))
        {
            return context.run(Pass::Clean, func, clean::run);
        }
        tidy(func, context);
    }
}

/// Initial values belong to the program's data block, and may be large. The variable becomes a
/// declaration, or a later pass would take it for one that holds zeros.
fn without_contents(global: &Global) -> Global {
    Global {
        name: global.name.clone(),
        linkage: Linkage::Imported,
        init: Vec::new(),
        pointers: Vec::new(),
        ..*global
    }
}
