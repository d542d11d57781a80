//! Makes the checked form of a kernel.
//!
//! The module keeps its functions and gains a checked copy of each that the kernel reaches, so
//! that built-ins which only compute can go on calling the plain ones.

use crate::hooks::Hook;
use crate::objects::{Declared, Origin};
use crate::report::Folding;
use crate::rewrite;
use crate::sites::{FIRST_SITE, Site, Sites, Trace};
use cruller_ir::*;
use rustc_hash::FxHashMap;

/// A kernel is past a limit of the checker.
#[derive(Debug, thiserror::Error)]
#[error("the kernel has too many {0} to be checked")]
pub struct Error(&'static str);

/// A kernel that checks itself. It has the parameters of the original.
#[derive(Debug)]
pub struct Instrumented {
    /// It has the variables of the original under the same ids, and this one kernel.
    pub module: Module,
    /// The first are the arguments. An object's tag is its index plus one.
    pub(crate) objects: Vec<Declared>,
    sites: Sites,
    original: FuncId,
    pub(crate) folding: Folding,
}

/// What the functions of one kernel share while they are rewritten.
pub(crate) struct Context {
    pub module: Module,
    pub sites: Sites,
    /// The checked copy of each function that has one.
    pub copies: SecondaryMap<FuncId, Option<FuncId>>,
    /// Whether each function that has been copied may reach a barrier.
    waits: SecondaryMap<FuncId, bool>,
    objects: Vec<Declared>,
    tags: FxHashMap<GlobalId, u64>,
    hooks: FxHashMap<Hook, FuncId>,
}

impl Context {
    /// Adds an object, and gives its tag.
    pub fn declare(&mut self, name: &str, origin: Origin) -> u64 {
        self.objects.push(Declared { name: name.to_owned(), origin });
        self.objects.len() as u64
    }

    /// Whether an operation may reach a barrier.
    pub fn waits(&self, op: Op) -> bool {
        op == Op::Barrier || matches!(op, Op::Call(callee) if self.waits[callee])
    }

    pub fn tag_of(&self, global: GlobalId) -> u64 {
        self.tags[&global]
    }

    /// Calls a hook with `I64` arguments.
    pub fn call(&mut self, b: &mut Builder, hook: Hook, args: &[Value]) -> Value {
        let callee = *self.hooks.entry(hook).or_insert_with(|| {
            let params = vec![Type::I64; args.len()];
            let declaration = Function::declare(hook.name(), &params, &[Type::I64], Linkage::Host);
            self.module.functions.push(declaration)
        });
        b.call(callee, args, &[Type::I64])[0]
    }

    /// The kernel's new function, which tags the pointer arguments and calls the checked copy.
    fn entry(&mut self, kernel: &Kernel) -> Function {
        let params = self.module.functions[kernel.func].params.clone();
        let mut b =
            Builder::new(Function::define("checked kernel", &params, &[], Linkage::Internal));
        let checker = self.call(&mut b, Hook::Enter, &[]);
        let mut item = b.query(Query::LocalId, 2);
        for axis in [1, 0] {
            let size = b.query(Query::LocalSize, axis);
            let id = b.query(Query::LocalId, axis);
            let rows = b.binary(BinaryOp::Mul, item, size);
            item = b.binary(BinaryOp::Add, rows, id);
        }
        let mut args: Vec<Value> = (0..params.len()).map(|index| b.func.param(index)).collect();
        for (tag, arg) in (1..).zip(&mut args) {
            if b.ty(*arg).is_ptr() {
                let tag = b.constant(Type::I64, tag);
                let pointer = self.call(&mut b, Hook::Object, &[checker, item, tag]);
                *arg = b.reinterpret(pointer, Type::PTR);
            }
        }
        args.resize(2 * params.len(), b.constant(Type::I64, 0));
        args.extend([
            checker,
            item,
            b.constant(Type::I64, FIRST_SITE.into()),
            b.constant(Type::I64, 0),
        ]);
        b.call(self.copies[kernel.func].expect("the kernel has a copy"), &args, &[]);
        b.func
    }
}

/// Whether a function is a built-in that can go wrong in no way, and whose results may be taken
/// to depend on all of its arguments.
fn only_computes(module: &Module, id: FuncId) -> bool {
    let func = &module.functions[id];
    let is_plain = |&id: &FuncId| {
        let func = &module.functions[id];
        func.insts().map(|inst| &func.values[inst]).all(|inst| {
            let orders = matches!(inst.op, Op::Barrier | Op::SubGroupBarrier | Op::Fence(_));
            let prints = inst.op == Op::Query(Query::PrintfBuffer, 0);
            !(orders || prints || inst.loc.is_known())
        })
    };
    // These pick among their arguments, and one that is not picked may be uninitialised.
    let picks = ["select", "shuffle", "shuffle2"].contains(&source_name(func));
    !picks
        && !func.params.iter().chain(&func.results).any(|ty| ty.is_ptr())
        && module.reach([id]).functions.iter().all(is_plain)
}

/// A built-in is called `cl.NAME.TYPES`.
pub(crate) const BUILT_IN_PREFIX: &str = "cl.";

/// A function's name as the source spells it.
pub(crate) fn source_name(func: &Function) -> &str {
    let name = func.name.strip_prefix(BUILT_IN_PREFIX).unwrap_or(&func.name);
    name.split('.').next().unwrap_or_default()
}

impl Instrumented {
    /// Instruments one kernel of a linked module.
    pub fn new(module: &Module, kernel: &Kernel) -> Result<Instrumented, Error> {
        let mut context = Context {
            module: module.clone(),
            sites: Sites::default(),
            copies: SecondaryMap::new(),
            waits: SecondaryMap::new(),
            objects: Vec::new(),
            tags: FxHashMap::default(),
            hooks: FxHashMap::default(),
        };
        for (index, arg) in kernel.args.iter().enumerate() {
            let number = arg.embedded.map_or(index, |place| place.arg);
            let name = match kernel.args[number].name.is_empty() {
                true => &format!("argument {number}{}", arg.name),
                false => &arg.name,
            };
            context.declare(name, Origin::Argument(index));
        }
        let reach = module.reach([kernel.func]);
        let layout = DataLayout::of(module);
        for (id, global) in &module.globals {
            let origin = match global.space {
                Space::Local if !reach.globals.contains(&id) => continue,
                Space::Local => Origin::Local(global.size),
                space => Origin::Program { space, offset: layout.offset(id), size: global.size },
            };
            let tag = context.declare(&global.name, origin);
            context.tags.insert(id, tag);
        }
        // Going down from the kernel finds the functions to copy, and going up copies them.
        let mut wanted = SecondaryMap::<FuncId, bool>::new();
        wanted[kernel.func] = true;
        for &id in reach.functions.iter().rev() {
            wanted[id] &= id == kernel.func || !only_computes(module, id);
            if wanted[id] {
                module.functions[id].callees().for_each(|callee| wanted[callee] = true);
            }
        }
        for &id in reach.functions.iter().filter(|&&id| wanted[id]) {
            let func = &module.functions[id];
            context.waits[id] = func.insts().any(|inst| context.waits(func.op(inst)));
            let (copy, range) = rewrite::checked_copy(func, &mut context);
            context.sites.0[id] = range;
            context.copies[id] = Some(context.module.functions.push(copy));
        }
        if context.sites.0[kernel.func].length >= Site::MAX.into() {
            return Err(Error("chains of calls"));
        }
        if context.objects.len() >= crate::objects::MOST_OBJECTS {
            return Err(Error("variables"));
        }
        let entry = context.entry(kernel);
        let Context { mut module, sites, objects, .. } = context;
        module.kernels = vec![Kernel { func: module.functions.push(entry), ..kernel.clone() }];
        Ok(Instrumented {
            module,
            objects,
            sites,
            original: kernel.func,
            folding: Folding::default(),
        })
    }

    /// The kernel to compile and launch.
    pub fn kernel(&self) -> &Kernel {
        &self.module.kernels[0]
    }

    /// How much private memory the checker holds for each work-item.
    pub fn private_bytes(&self) -> u64 {
        self.objects.iter().fold(0, |sum, object| match object.origin {
            Origin::Private(size) => sum.saturating_add(size),
            _ => sum,
        })
    }

    pub(crate) fn trace(&self, site: Site) -> Trace<'_> {
        self.sites.trace(self.original, site)
    }
}
