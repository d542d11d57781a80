//! Turns the typed tree into IR. Only functions that are exported or called are lowered.

mod arithmetic;
mod assembly;
mod call;
mod condition;
mod constant;
mod debug;
mod expression;
mod function;
mod kernel;
mod marks;
mod place;
mod signature;
mod statement;
mod wide;

pub use arithmetic::arithmetic_op;
pub use constant::{evaluate, initial_value};
pub use signature::signatures;

use crate::ast::{Func, Program};
use crate::diagnostics::Result;
use crate::names::Names;
use crate::source::{Sources, Span};
use crate::types::Prototype;
use crate::{Unit, limits};
use cruller_front::{Signature, link_name};
use cruller_ir::{FuncId, Function, Linkage, Module, Type};
use function::Lowering;
use rustc_hash::FxHashMap;

/// What lowering a function needs besides the module.
struct Linker<'l, 'a> {
    /// Nothing in the built-in library, whose code has no place of its own.
    sources: Option<&'l Sources<'a>>,
    /// The functions that have a place in the module, each with the first call of it.
    needed: Vec<(&'a Func<'a>, FuncId, Span)>,
    /// How many more IR values the unit may have.
    room: usize,
    relaxes_functions: bool,
    relaxes_division: bool,
    names: &'l Names<'a>,
    /// What a debugger is told.
    shows_functions: bool,
    shows_variables: bool,
    is_checked: bool,
    /// The marks for the checker that have a place in the module.
    marks: FxHashMap<&'static str, FuncId>,
}

/// The functions of floats that have a version for `-cl-unsafe-math-optimizations`.
const RELAXED: [&str; 7] = ["cos", "log", "log2", "pow", "powr", "sin", "tan"];

/// Lowers a translation unit that has no errors.
pub fn run<'a>(unit: &mut Unit<'a>, program: Program<'a>) -> Result<Module> {
    let Program { mut module, functions, enqueued } = program;
    let options = unit.input.options;
    let is_library = unit.dialect.is_library;
    let sources = Some(&unit.sources).filter(|_| !is_library);
    let is_debugged = unit.input.target.is_debugged;
    let mut linker = Linker {
        sources,
        names: &unit.names,
        shows_functions: options.debug || is_debugged,
        shows_variables: options.debug && options.opt_disable || is_debugged,
        needed: Vec::new(),
        room: limits::INSTRUCTIONS,
        relaxes_functions: options.unsafe_math,
        relaxes_division: options.unsafe_math && !options.exact_division,
        is_checked: unit.input.target.keep_source,
        marks: FxHashMap::default(),
    };
    let uniform_groups = unit.dialect.version < 200 || options.uniform_groups;
    for &func in &functions {
        if func.is_kernel.get() {
            let kernel = kernel::lower(&mut module, &mut linker, func, uniform_groups, None);
            module.kernels.push(kernel);
        }
        if !func.is_static && !options.whole_program {
            linker.id(&mut module, func, func.span);
        }
    }
    for (func, handle) in enqueued {
        let kernel = kernel::lower(&mut module, &mut linker, func, uniform_groups, Some(handle));
        module.kernels.push(kernel);
    }
    let mut done = 0;
    while let Some(&(func, id, span)) = linker.needed.get(done) {
        done += 1;
        if func.body.get().is_some() {
            let declaration = std::mem::take(&mut module.functions[id]);
            module.functions[id] =
                Lowering::function(&mut module, &mut linker, func, declaration, false);
        } else if module.functions[id].linkage == Linkage::Imported
            && (func.is_static || (options.whole_program && !func.is_built_in) || is_library)
        {
            unit.diagnostics.error(span, format!("'{}' is called, but never defined", func.name));
        }
    }
    if linker.room == 0 {
        let what = "the number of instructions in the program";
        return Err(unit.diagnostics.limit(Span::default(), what, limits::INSTRUCTIONS));
    }
    if let Some(id) = module.reach(module.kernels.iter().map(|kernel| kernel.func)).recursive
        && let Some((func, ..)) = linker.needed.iter().find(|needed| needed.1 == id)
    {
        let text = format!("'{}' calls itself, directly or not, which OpenCL C forbids", func.name);
        return Err(unit.diagnostics.error(func.span, text));
    }
    if !is_library {
        module.files = unit.sources.module_files(unit.input.target.keep_source);
    }
    Ok(module)
}

impl<'a> Linker<'_, 'a> {
    /// The function's place in the module. If it has a body, that will be lowered.
    fn id(&mut self, module: &mut Module, func: &'a Func<'a>, span: Span) -> FuncId {
        func.id.get().unwrap_or_else(|| {
            let mut declared = declaration(func);
            let is_of_floats = declared.params.iter().all(|&ty| ty == Type::F32);
            if self.relaxes_functions
                && func.is_built_in
                && is_of_floats
                && RELAXED.contains(&func.name)
            {
                declared.name =
                    declared.name.replacen(func.name, &format!("__relaxed_{}", func.name), 1);
            }
            let id = module.functions.push(declared);
            func.id.set(Some(id));
            self.needed.push((func, id, span));
            id
        })
    }
}

fn declaration(func: &Func) -> Function {
    let Prototype { result, params, .. } = func.prototype.get();
    let attributes = func.attributes.get();
    let repeated = |(ty, count): (Type, usize)| std::iter::repeat_n(ty, count);
    let mut types: Vec<Type> = params.iter().flat_map(|param| repeated(param.ty.ir())).collect();
    let mut results: Vec<Type> = repeated(result.ir()).collect();
    if result.is_aggregate() {
        // The caller passes the address for the result last.
        types.append(&mut results);
    }
    if let Some(name) = func.name.strip_prefix("__host_").filter(|_| func.is_built_in) {
        return Function::declare(&format!("cruller_{name}"), &types, &results, Linkage::Host);
    }
    let linkage = match func.body.get() {
        None => Linkage::Imported,
        Some(_) if func.is_static => Linkage::Internal,
        Some(_) if (func.is_inline.get() || attributes.weak) && !func.is_built_in => {
            Linkage::Shared
        }
        Some(_) => Linkage::Exported,
    };
    let name = match (func.is_built_in, attributes.overloadable) {
        (true, _) => link_name(Signature::PREFIX, func.name, params.iter().map(|param| param.ty)),
        (false, true) => link_name("overload.", func.name, params.iter().map(|param| param.ty)),
        (false, false) => func.name.to_owned(),
    };
    let mut function = Function::declare(&name, &types, &results, linkage);
    function.inline = attributes.inline.unwrap_or_default();
    function
}
