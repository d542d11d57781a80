//! Legalisation: rewrites IR in the operations and types that one target has, so that a code generator
//! only has to print it.
//!
//! In order: [`memory`] chooses how each vector access is done, [`arithmetic`] expands the other
//! operations, [`masks`] gives masks the target's form, and [`split`] cuts vectors into registers. For a
//! target without vectors, [`scalarise`] takes the place of all but the second. Last,
//! [`ordering`] adds the fences that a weak memory model needs.
//!
//! Trap: the simplifier would undo some expansions, so it does not run after `arithmetic`.

#![forbid(unsafe_code)]

pub mod arithmetic;
pub mod masks;
pub mod memory;
pub mod ordering;
mod parts;
pub mod scalarise;
pub mod split;
mod verify;

pub use verify::verify_machine;

use cruller_ir::{FuncId, Function, Module, Stage};
use cruller_opt::addresses::{self, IndexLimits};
use cruller_opt::{Context, Effort, Pass, clean, hoist, tidy};
use cruller_target::{MaskForm, WideVectors};

/// Makes all that `entry` reaches ready for the context's target.
pub fn run(module: &mut Module, entry: FuncId, context: &Context) {
    for id in module.reach([entry]).functions {
        if module.functions[id].is_defined() {
            let mut func = std::mem::take(&mut module.functions[id]);
            function(&mut func, &context.within(module));
            module.functions[id] = func;
        }
    }
}

/// The same for one function.
pub fn function(func: &mut Function, context: &Context) {
    let context = &context.at(Stage::Machine);
    let Context { target, effort, .. } = *context;
    let mut has_vectors = func.values.values().any(|inst| inst.ty.is_vector());
    if has_vectors && target.vectors.wide == WideVectors::Scalarised {
        *func = context.make(Pass::Scalarise, || scalarise::run(func));
        tidy(func, context);
        has_vectors = false;
    }
    let is_thorough = effort == Effort::Full && target.runs_items_in_lanes();
    if (has_vectors || is_thorough)
        && context.run(Pass::ExpandMemory, func, |func| memory::run(func, target))
    {
        // The addresses of single lanes now show their constants.
        tidy(func, context);
        context
            .run(Pass::Addresses, func, |func| addresses::split_constants(func, IndexLimits::I32));
        tidy(func, context);
    }
    context.run(Pass::ExpandArithmetic, func, |func| arithmetic::run(func, target));
    if has_vectors && target.vectors.masks != MaskForm::Bits {
        context.run(Pass::Masks, func, |func| masks::run(func, target.vectors.masks));
    }
    if has_vectors && target.vectors.wide == WideVectors::Split {
        *func = context.make(Pass::Split, || split::run(func, target.vectors.lanes));
    }
    if is_thorough && !target.hoists_invariants() {
        context.run(Pass::Hoist, func, hoist::run);
        context.run(Pass::Clean, func, clean::run);
    }
    if target.reorders_accesses() {
        context.run(Pass::Ordering, func, ordering::run);
    }
    if context.runner.verifies()
        && let Err(error) = verify_machine(func, target)
    {
        panic!("after legalising: {error}\n{func}");
    }
}
