//! Optimises one kernel. No pass changes a bit of any result, so every tier and every level
//! of effort computes the same values.

#![forbid(unsafe_code)]

pub mod addresses;
pub mod clean;
pub mod dispatch;
pub mod edit;
pub mod exclusive;
pub mod fission;
pub mod flatten;
pub mod inline;
pub mod loops;
pub mod promote;
pub mod provenance;
pub mod range;
mod rules;
pub mod simplify;
pub mod specialise;
pub mod unroll;
pub mod waiting;

use cruller_ir::{ArgKind, Facts, Function, Kernel, Module};
use provenance::Objects;

/// Each round unrolls one level of a loop nest.
const UNROLL_ROUNDS: usize = 6;

/// How much time the optimiser may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Only what saves the code generator more time than it costs.
    Quick,
    Full,
}

/// What the passes may assume.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The variables and the signatures that the function refers to.
    pub module: &'a Module,
    pub facts: &'a Facts,
    /// Whether `Mad` rounds once on the device.
    pub fused: bool,
}

/// A kernel is past a limit of the compiler.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` has over {limit} operations once its calls are inlined", limit = inline::HARD_LIMIT)]
    TooLarge(String),
}

impl Context<'_> {
    /// In debug builds, panics if the pass just run left the function invalid.
    pub fn check(&self, pass: &str, func: &Function) {
        if cfg!(debug_assertions)
            && let Err(error) = cruller_ir::verify_function(self.module, func)
        {
            panic!("after {pass}: {error}\n{func}");
        }
    }

    /// Promotes variables, folds, and drops what is dead.
    pub fn tidy(&self, func: &mut Function) {
        promote::run(func);
        self.check("promote", func);
        // Folding an index, or promoting a pointer, can free more variables.
        loop {
            simplify::run(func, self);
            self.check("simplify", func);
            clean::run(func);
            self.check("clean", func);
            if !promote::run(func) {
                break;
            }
        }
    }

    /// What is known of the objects of a function whose first parameters have these kinds.
    pub fn objects<'b>(&'b self, params: &'b [ArgKind]) -> Objects<'b> {
        Objects { module: self.module, facts: self.facts, params }
    }

    fn polish(&self, func: &mut Function, params: &[ArgKind]) {
        for _ in 0..UNROLL_ROUNDS {
            flatten::run(func);
            self.check("flatten", func);
            self.tidy(func);
            let unrolled = unroll::run(func);
            self.check("unroll", func);
            self.tidy(func);
            if !unrolled {
                break;
            }
        }
        flatten::run(func);
        addresses::run(func, self.objects(params));
        self.check("addresses", func);
        self.tidy(func);
    }
}

/// A module that declares the variables of `module`, under the same ids, and this one kernel, optimised.
///
/// Whatever depends on the work-item or its group is inlined into the kernel's function.
/// Functions that it no longer reaches are left as declarations.
pub fn kernel(
    module: &Module,
    kernel: &Kernel,
    facts: &Facts,
    effort: Effort,
    fused: bool,
) -> Result<Module, Error> {
    let facts = &specialise::complete(kernel, facts);
    let context = Context { module, facts, fused };
    let kinds = kernel.arg_kinds();
    let params_of = |id| if id == kernel.func { &kinds[..] } else { &[] };
    let order = module.reach([kernel.func]).functions;
    let mut inliner = inline::Inliner::new(module, &order, effort);
    for &id in order.iter().filter(|&&id| module.functions[id].is_defined()) {
        let mut func = module.functions[id].clone();
        // The budget for inlining should not be spent on the caller's loads and stores.
        promote::run_within_reason(&mut func);
        inliner.inline_into(id, &mut func)?;
        promote::run_within_reason(&mut func);
        context.check("inline", &func);
        if id == kernel.func {
            context.tidy(&mut func);
            specialise::run(&mut func, facts);
        }
        context.tidy(&mut func);
        inliner.finish(id, func);
    }
    let mut result = Module {
        functions: inliner.into_functions(),
        globals: module.globals.values().map(without_contents).collect(),
        kernels: vec![kernel.clone()],
        files: Vec::new(),
    };
    let reached = result.reach([kernel.func]).functions;
    for (_, func) in result.functions.iter_mut().filter(|(id, _)| !reached.contains(id)) {
        *func = Function::declare(
            &func.name,
            &func.params,
            &func.results,
            cruller_ir::Linkage::Imported,
        );
    }
    for id in reached {
        let func = &mut result.functions[id];
        if !func.is_defined() {
            continue;
        }
        waiting::expose_polling(func, context.objects(params_of(id)));
        if effort == Effort::Full {
            context.polish(func, params_of(id));
        }
    }
    Ok(result)
}

/// Initial values belong to the program's data block, and may be large. The variable becomes a
/// declaration, or a later pass would take it for one that holds zeros.
fn without_contents(global: &cruller_ir::Global) -> cruller_ir::Global {
    cruller_ir::Global {
        name: global.name.clone(),
        linkage: cruller_ir::Linkage::Imported,
        init: Vec::new(),
        pointers: Vec::new(),
        ..*global
    }
}
