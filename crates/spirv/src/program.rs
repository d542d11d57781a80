//! The sections of a module: what it declares, and then its functions.

use crate::annotations::Annotations;
use crate::binary::{Binary, Id, Inst};
use crate::body::Body;
use crate::constant::{Constant, Deferred};
use crate::debug::Sources;
use crate::kernel::{EntryPoint, Modes};
use crate::library::Library;
use crate::routine::{Callee, Routine};
use crate::types::Ty;
use crate::{Result, SIZE_LIMIT, fail, require, requirements};
use cruller_ir::{Function, GlobalId, Linkage, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, LinkageType, Op};
use std::collections::BTreeMap;
use std::rc::Rc;

/// An extended instruction set.
#[derive(Clone, Copy, PartialEq)]
pub enum InstructionSet {
    OpenClStd,
    /// `NonSemantic.Shader.DebugInfo`, of which the lines are read.
    DebugInfo,
    /// Its instructions do not change what the program does.
    Ignored,
}

impl InstructionSet {
    fn named(name: &str) -> InstructionSet {
        match name {
            "OpenCL.std" => InstructionSet::OpenClStd,
            _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => InstructionSet::DebugInfo,
            _ => InstructionSet::Ignored,
        }
    }
}

/// What has been read of a module.
#[derive(Default)]
pub struct Program<'b> {
    pub module: Module,
    pub annotations: Annotations,
    pub types: FxHashMap<Id, Ty>,
    /// The type that each pointer type points to.
    pub pointees: FxHashMap<Id, Id>,
    pub constants: FxHashMap<Id, Rc<Constant>>,
    pub deferred: FxHashMap<Id, Deferred<'b>>,
    /// The built-in variables, with their pointer types.
    pub built_ins: FxHashMap<Id, (BuiltIn, Ty)>,
    pub sets: FxHashMap<Id, InstructionSet>,
    pub sources: Sources,
    /// By the id of each function whose address is taken, the variable that stands for it.
    pub addresses: BTreeMap<Id, GlobalId>,
    /// By the id of each function that is enqueued and the size of its captures, its kernel's handle.
    pub blocks: FxHashMap<(Id, u64), GlobalId>,
    pub routines: FxHashMap<Id, Rc<Routine<'b>>>,
    /// The functions in the order of the module.
    pub order: Vec<Id>,
    pub entry_points: Vec<EntryPoint>,
    pub kernel_names: FxHashSet<String>,
    /// By the id of the function.
    pub modes: FxHashMap<Id, Modes>,
    pub spec_values: &'b [(u32, u64)],
    pub spec_constants: Vec<(u32, usize)>,
    pub library: Library,
    has_memory_model: bool,
    spent: u64,
}

impl<'b> Program<'b> {
    /// Reads everything but the bodies of functions.
    pub fn declare(binary: &'b Binary, spec_values: &'b [(u32, u64)]) -> Result<Program<'b>> {
        let mut program = Program { spec_values, ..Program::default() };
        requirements::check(binary)?;
        let instructions: Vec<_> = binary.instructions().collect::<Result<_>>()?;
        let mut rest = &instructions[..];
        while let Some(&inst) = rest.split_off_first() {
            let outcome = match inst.op {
                Op::Function => program.declare_function(inst, &mut rest),
                _ => program.declaration(inst),
            };
            outcome.map_err(|error| inst.blame(error))?;
        }
        require(program.has_memory_model, "it has no memory model")?;
        let defined = |entry: &EntryPoint| {
            program.routines.get(&entry.function).is_some_and(|r| !r.body.is_empty())
        };
        require(program.entry_points.iter().all(defined), "an entry point has no function")?;
        Ok(program)
    }

    /// Translates the functions and describes the kernels.
    pub fn define(mut self, sub_group_sizes: &[u32]) -> Result<Module> {
        for (function, &global) in &self.addresses {
            let Some(&Callee::Function(func)) = self.routines.get(function).map(|r| &r.callee)
            else {
                return fail("a pointer to a function points to none");
            };
            self.module.function_addresses.push((global, func));
        }
        for id in std::mem::take(&mut self.order) {
            let routine = self.routines[&id].clone();
            if let (&Callee::Function(func), false) = (&routine.callee, routine.body.is_empty()) {
                let Function { name, params, results, linkage, inline, .. } =
                    &self.module.functions[func];
                let mut definition = Function::define(name, params, results, *linkage);
                definition.inline = *inline;
                self.module.functions[func] = Body::translate(&mut self, &routine, definition)?;
            }
        }
        for entry in std::mem::take(&mut self.entry_points) {
            self.check_modes(&entry, sub_group_sizes)?;
            self.add_kernel(entry)?;
        }
        Ok(self.module)
    }

    /// Counts work against the limit on a module's size.
    pub fn spend(&mut self, amount: u64) -> Result {
        self.spent = self.spent.saturating_add(amount);
        if self.spent <= SIZE_LIMIT {
            Ok(())
        } else {
            fail(format!("its size exceeds the limit of {SIZE_LIMIT} scalars"))
        }
    }

    /// Counts a search through so many items, each of which is much less work than a scalar.
    pub fn spend_on_search(&mut self, items: usize) -> Result {
        self.spend(items as u64 / 64)
    }

    fn declaration(&mut self, mut inst: Inst<'b>) -> Result {
        use Op::*;
        match inst.op {
            Nop | Source | SourceContinued | SourceExtension | ModuleProcessed | Line | NoLine => {}
            MemberName | DecorationGroup => {}
            Name | Decorate | DecorateId | DecorateString | GroupDecorate | MemberDecorate
            | MemberDecorateString | GroupMemberDecorate => self.annotations.read(inst)?,
            Capability | Extension => {}
            AliasDomainDeclINTEL | AliasScopeDeclINTEL | AliasScopeListDeclINTEL => {}
            MemoryModel => self.has_memory_model = true,
            ExtInstImport => {
                self.sets.insert(inst.word()?, InstructionSet::named(&inst.string()?));
            }
            String => self.sources.add_string(inst.word()?, inst.string()?),
            EntryPoint => self.entry_points.push(crate::kernel::EntryPoint::read(inst)?),
            ExecutionMode | ExecutionModeId => self.add_execution_mode(inst)?,
            TypeVoid | TypeBool | TypeInt | TypeFloat | TypeVector | TypeArray | TypeStruct => {
                self.declare_type(inst)?
            }
            TypePointer | TypeForwardPointer | TypeFunction | TypeOpaque | TypeEvent => {
                self.declare_type(inst)?
            }
            TypeImage | TypeSampler | TypeSampledImage => self.declare_type(inst)?,
            TypePipe | TypeReserveId | TypeQueue | TypeDeviceEvent => self.declare_type(inst)?,
            ExtInst | ExtInstWithForwardRefsKHR => {
                let (_result, id) = (inst.word()?, inst.word()?);
                match self.sets.get(&inst.word()?) {
                    Some(InstructionSet::DebugInfo) => self.sources.declare(id, inst),
                    Some(InstructionSet::Ignored) => {}
                    _ => return fail("it must be in a function"),
                }
            }
            _ => self.declare_constant(inst)?,
        }
        Ok(())
    }

    /// The name and linkage in the IR of a function or a variable.
    pub fn symbol(&self, id: Id) -> (String, Linkage) {
        match self.annotations.of(id).linkage {
            Some((name, LinkageType::Export)) => (name.to_string(), Linkage::Exported),
            Some((name, LinkageType::Import)) => (name.to_string(), Linkage::Imported),
            Some((name, _)) => (name.to_string(), Linkage::Shared),
            None if self.annotations.name(id).is_empty() => (format!("id{id}"), Linkage::Internal),
            None => (self.annotations.name(id).to_owned(), Linkage::Internal),
        }
    }
}
