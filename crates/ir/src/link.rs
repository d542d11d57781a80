//! Joins modules, and takes them apart.

use crate::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// Why modules cannot be joined.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum LinkError {
    #[error("`{0}` is defined more than once")]
    Duplicate(String),
    #[error("`{0}` is declared with different types")]
    Mismatch(String),
    #[error("`{0}` is used but never defined")]
    Undefined(String),
    #[error("`{0}` calls itself, and OpenCL has no recursion")]
    Recursion(String),
    #[error("too many functions that are called through pointers make such calls themselves")]
    TooIndirect,
}

/// The items that some functions refer to, directly or not, themselves included.
#[derive(Debug, Default)]
pub struct Reach {
    /// A function comes after those that it calls.
    pub functions: Vec<FuncId>,
    pub globals: Vec<GlobalId>,
    /// A function that calls itself.
    pub recursive: Option<FuncId>,
}

/// Where the items of one module went in another.
#[derive(Default)]
struct Renumbering {
    functions: FxHashMap<FuncId, FuncId>,
    globals: FxHashMap<GlobalId, GlobalId>,
    first_file: u16,
}

impl Renumbering {
    fn function(&self, mut func: Function) -> Function {
        for inst in func.values.values_mut() {
            // An item that is gone can be named only by a value that stands in no block.
            inst.op = match inst.op {
                Op::Call(id) => self.functions.get(&id).map_or(Op::Const(0), |&id| Op::Call(id)),
                Op::GlobalAddr(id) => {
                    self.globals.get(&id).map_or(Op::Const(0), |&id| Op::GlobalAddr(id))
                }
                op => op,
            };
        }
        func.locs_mut().for_each(|loc| loc.file = loc.file.saturating_add(self.first_file));
        func
    }

    fn kernel(&self, kernel: Kernel) -> Kernel {
        let handle = kernel.handle.map(|id| self.globals[&id]);
        Kernel { func: self.functions[&kernel.func], handle, ..kernel }
    }

    fn global(&self, mut global: Global) -> Global {
        global
            .pointers
            .iter_mut()
            .for_each(|pointer| pointer.target = self.globals[&pointer.target]);
        global
    }
}

/// Cuts single kernels out of a program, so that compiling one costs nothing for the others.
///
/// A kernel's module keeps the program's [`DataLayout`]. With variables `a`, `b` and `c` of 16 bytes
/// each, a kernel that uses only `c` gets a nameless variable of 32 bytes, and then `c`.
#[derive(Debug)]
pub struct Slicer {
    layout: DataLayout,
    has_pointers: bool,
}

impl Slicer {
    pub fn new(program: &Module) -> Slicer {
        let has_pointers = program.globals.values().any(|global| !global.pointers.is_empty());
        Slicer { layout: DataLayout::of(program), has_pointers }
    }

    /// A module with only this kernel of `program` and what it reaches, and without the files.
    pub fn slice(&self, program: &Module, kernel: &Kernel) -> Module {
        let Reach { mut functions, globals, .. } = program.reach([kernel.func]);
        functions.sort();
        let mut part = Module::default();
        let mut map = Renumbering::default();
        let mut end = 0;
        for &id in &globals {
            let global = &program.globals[id];
            if global.space != Space::Local {
                let offset = self.layout.offset(id);
                if offset > end {
                    part.globals.push(filler(offset - end));
                }
                end = offset + global.size;
            }
            map.globals.insert(id, part.globals.push(extern_variable(global)));
        }
        for id in globals {
            part.globals[map.globals[&id]] = map.global(program.globals[id].clone());
        }
        // Pointers that are left out still forbid copies: see `Module::is_self_contained`.
        if self.has_pointers {
            let pointers = vec![InitPointer { at: 0, target: part.globals.next_key(), addend: 0 }];
            part.globals.push(Global { pointers, ..filler(Type::PTR.size()) });
        }
        map.functions = functions.iter().copied().zip((0..).map(FuncId::new)).collect();
        part.functions =
            functions.iter().map(|&id| map.function(program.functions[id].clone())).collect();
        part.kernels.push(map.kernel(Kernel { handle: None, ..kernel.clone() }));
        part
    }
}

/// A variable that only takes up room.
fn filler(size: u64) -> Global {
    Global {
        name: String::new(),
        linkage: Linkage::Internal,
        space: Space::Constant,
        size,
        align: 1,
        init: Vec::new(),
        pointers: Vec::new(),
    }
}

/// A module that grows, with its visible names.
#[derive(Default)]
struct Linker {
    module: Module,
    functions: FxHashMap<String, FuncId>,
    globals: FxHashMap<String, GlobalId>,
    kernels: FxHashSet<String>,
}

/// Whether an item with linkage `new` replaces one of the same name with linkage `old`.
fn replaces(name: &str, old: Linkage, new: Linkage) -> Result<bool, LinkError> {
    match (old, new) {
        (Linkage::Exported, Linkage::Exported) => Err(LinkError::Duplicate(name.to_owned())),
        (Linkage::Imported, _) | (Linkage::Shared, Linkage::Exported) => Ok(true),
        _ => Ok(false),
    }
}

fn declaration(func: &Function) -> Function {
    let linkage = if func.linkage == Linkage::Host { Linkage::Host } else { Linkage::Imported };
    Function::declare(&func.name, &func.params, &func.results, linkage)
}

fn extern_variable(global: &Global) -> Global {
    let name = global.name.clone();
    Global { name, linkage: Linkage::Imported, init: Vec::new(), pointers: Vec::new(), ..*global }
}

impl Linker {
    fn add(&mut self, part: Module) -> Result<(), LinkError> {
        let first_file = u16::try_from(self.module.files.len()).unwrap_or(u16::MAX);
        let mut map = Renumbering { first_file, ..Renumbering::default() };
        for (id, func) in &part.functions {
            let mut add = || self.module.functions.push(declaration(func));
            let to = match func.linkage {
                Linkage::Internal | Linkage::Assembly => add(),
                _ => *self.functions.entry(func.name.clone()).or_insert_with(add),
            };
            map.functions.insert(id, to);
        }
        for (id, global) in &part.globals {
            let mut add = || self.module.globals.push(extern_variable(global));
            let to = match global.linkage {
                Linkage::Internal => add(),
                _ => *self.globals.entry(global.name.clone()).or_insert_with(add),
            };
            map.globals.insert(id, to);
        }
        for (id, func) in part.functions {
            let old = &mut self.module.functions[map.functions[&id]];
            if (&old.params, &old.results) != (&func.params, &func.results) {
                return Err(LinkError::Mismatch(func.name));
            }
            if replaces(&func.name, old.linkage, func.linkage)? {
                *old = map.function(func);
            }
        }
        for (id, global) in part.globals {
            let old = &mut self.module.globals[map.globals[&id]];
            if old.space != global.space {
                return Err(LinkError::Mismatch(global.name));
            }
            if replaces(&global.name, old.linkage, global.linkage)? {
                *old = map.global(global);
            }
        }
        for kernel in part.kernels {
            if kernel.handle.is_none() && !self.kernels.insert(kernel.name.clone()) {
                return Err(LinkError::Duplicate(kernel.name));
            }
            self.module.kernels.push(map.kernel(kernel));
        }
        self.module.files.extend(part.files);
        let named = part.host_variables.into_iter().map(|(name, id)| (name, map.globals[&id]));
        self.module.host_variables.extend(named);
        let addresses = part.function_addresses.iter();
        let addresses = addresses.map(|(global, id)| (map.globals[global], map.functions[id]));
        self.module.function_addresses.extend(addresses);
        Ok(())
    }
}

/// Joins modules by the names of their items. What none defines stays imported.
pub fn link(parts: Vec<Module>) -> Result<Module, LinkError> {
    let mut linker = Linker::default();
    parts.into_iter().try_for_each(|part| linker.add(part))?;
    Ok(linker.module)
}

impl Function {
    /// The functions called, with repeats.
    pub fn callees(&self) -> impl Iterator<Item = FuncId> + '_ {
        self.insts().filter_map(|inst| match self.op(inst) {
            Op::Call(callee) => Some(callee),
            _ => None,
        })
    }

    /// Every value used, with repeats.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let by_insts = self.insts().flat_map(|inst| self.args(inst)).copied();
        by_insts.chain(self.blocks.values().flat_map(|block| block.exit.uses()))
    }

    fn globals(&self) -> impl Iterator<Item = GlobalId> + '_ {
        self.uses().filter_map(|value| match self.op(value) {
            Op::GlobalAddr(global) => Some(global),
            _ => None,
        })
    }
}

impl Module {
    /// What `roots` refer to.
    pub fn reach(&self, roots: impl IntoIterator<Item = FuncId>) -> Reach {
        self.reach_with(roots, Vec::new())
    }

    fn reach_with(
        &self,
        roots: impl IntoIterator<Item = FuncId>,
        mut globals: Vec<GlobalId>,
    ) -> Reach {
        let mut reach = Reach::default();
        let mut finished = FxHashMap::<FuncId, bool>::default();
        let mut stack: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        while let Some((id, leaving)) = stack.pop() {
            if leaving {
                finished.insert(id, true);
                reach.functions.push(id);
            } else if let Some(&done) = finished.get(&id) {
                reach.recursive = reach.recursive.or((!done).then_some(id));
            } else {
                finished.insert(id, false);
                stack.push((id, true));
                stack.extend(self.functions[id].callees().map(|callee| (callee, false)));
                globals.extend(self.functions[id].globals());
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(id) = globals.pop() {
            if seen.insert(id) {
                reach.globals.push(id);
                globals.extend(self.globals[id].pointers.iter().map(|pointer| pointer.target));
            }
        }
        reach.globals.sort();
        reach
    }

    /// Drops the functions and variables that neither a kernel nor the host reaches. Needs: indirect calls
    /// are resolved.
    pub fn prune(&mut self) {
        let handles = self.kernels.iter().filter_map(|kernel| kernel.handle);
        let named = self.host_variables.iter().map(|&(_, id)| id).chain(handles).collect();
        let reach = self.reach_with(self.kernels.iter().map(|kernel| kernel.func), named);
        let map = Renumbering {
            functions: reach.functions.iter().copied().zip((0..).map(FuncId::new)).collect(),
            globals: reach.globals.iter().copied().zip((0..).map(GlobalId::new)).collect(),
            first_file: 0,
        };
        let kept = reach.functions.iter().map(|&id| std::mem::take(&mut self.functions[id]));
        self.functions = kept.map(|func| map.function(func)).collect();
        self.globals =
            reach.globals.iter().map(|&id| map.global(self.globals[id].clone())).collect();
        self.kernels = self.kernels.drain(..).map(|kernel| map.kernel(kernel)).collect();
        self.host_variables.iter_mut().for_each(|(_, id)| *id = map.globals[id]);
    }

    /// One small module per defined item, under its name, for [`Module::import_from`].
    pub fn split_library(&self) -> BTreeMap<String, Vec<u8>> {
        // Helpers become visible, under names that no source can spell.
        let mut whole = self.clone();
        for (id, func) in
            whole.functions.iter_mut().filter(|(_, func)| func.linkage == Linkage::Internal)
        {
            func.name = format!("{}{HELPER_MARK}{}", func.name, id.index());
            func.linkage = Linkage::Exported;
        }
        for (id, global) in
            whole.globals.iter_mut().filter(|(_, global)| global.linkage == Linkage::Internal)
        {
            global.name = format!("{}#{id}", global.name);
            global.linkage = Linkage::Exported;
        }
        // Each part declares what its one item refers to, and has no locations: its code takes the
        // place of the call that brings it in.
        let mut entries = BTreeMap::new();
        for func in whole.functions.values().filter(|func| func.is_defined()) {
            let (mut part, map) = whole.imports(func.callees(), func.globals());
            let mut func = map.function(func.clone());
            func.values.values_mut().for_each(|inst| inst.loc = Loc::default());
            func.blocks.values_mut().for_each(|block| block.exit_loc = Loc::default());
            let name = func.name.clone();
            part.functions.push(func);
            entries.insert(name, part.to_bytes());
        }
        for global in whole.globals.values().filter(|global| global.linkage != Linkage::Imported) {
            let (mut part, map) =
                whole.imports([], global.pointers.iter().map(|pointer| pointer.target));
            part.globals.push(map.global(global.clone()));
            entries.insert(global.name.clone(), part.to_bytes());
        }
        entries
    }

    /// A module that only declares these items.
    fn imports(
        &self,
        functions: impl IntoIterator<Item = FuncId>,
        globals: impl IntoIterator<Item = GlobalId>,
    ) -> (Module, Renumbering) {
        let mut part = Module::default();
        let mut map = Renumbering::default();
        for id in functions {
            map.functions
                .entry(id)
                .or_insert_with(|| part.functions.push(declaration(&self.functions[id])));
        }
        for id in globals {
            map.globals
                .entry(id)
                .or_insert_with(|| part.globals.push(extern_variable(&self.globals[id])));
        }
        (part, map)
    }

    /// Takes every imported item from `library`, and refuses recursion.
    pub fn import_from(&mut self, library: Archive) -> Result<(), LinkError> {
        let mut linker = Linker { module: std::mem::take(self), ..Linker::default() };
        let result = linker.import(library);
        *self = linker.module;
        result?;
        match self.reach(self.kernels.iter().map(|kernel| kernel.func)).recursive {
            Some(func) => Err(LinkError::Recursion(self.functions[func].name.clone())),
            None => Ok(()),
        }
    }
}

impl Linker {
    /// Only imports are given names, so the library never picks up a definition of the user's.
    fn import(&mut self, library: Archive) -> Result<(), LinkError> {
        let mut functions = 0;
        let mut globals = 0;
        let mut twins = FxHashMap::default();
        for (id, func) in
            self.module.functions.iter().filter(|(_, func)| func.linkage == Linkage::Imported)
        {
            twins.insert(id, *self.functions.entry(func.name.clone()).or_insert(id));
        }
        for (id, global) in
            self.module.globals.iter().filter(|(_, global)| global.linkage == Linkage::Imported)
        {
            self.globals.insert(global.name.clone(), id);
        }
        loop {
            let (name, linkage) =
                if let Some(func) = self.module.functions.get(FuncId::new(functions)) {
                    functions += 1;
                    (&func.name, func.linkage)
                } else if let Some(global) = self.module.globals.get(GlobalId::new(globals)) {
                    globals += 1;
                    (&global.name, global.linkage)
                } else {
                    return Ok(());
                };
            if linkage != Linkage::Imported {
                continue;
            }
            let id = FuncId::new(functions.saturating_sub(1));
            if let Some(first) = twins.remove(&id).filter(|&first| first != id) {
                self.module.functions[id] = self.module.functions[first].clone();
                continue;
            }
            let part = library.get(name).and_then(|bytes| postcard::from_bytes(bytes).ok());
            self.add(part.ok_or_else(|| LinkError::Undefined(name.clone()))?)?;
        }
    }
}
