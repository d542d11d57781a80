//! The sections of a module: what it declares, and then its functions.

use crate::annotations::Annotations;
use crate::binary::{Binary, Id, Inst};
use crate::body::Body;
use crate::constant::{Constant, Deferred};
use crate::kernel::{EntryPoint, Modes};
use crate::library::Library;
use crate::routine::{Callee, Routine};
use crate::types::Ty;
use crate::{
    CAPABILITIES, EXTENSIONS, INSTRUCTION_SETS, OrFail, Result, SIZE_LIMIT, fail, require,
};
use cruller_ir::{Function, Linkage, Module, SourceFile};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AddressingModel, BuiltIn, Capability, LinkageType, MemoryModel, Op};
use std::rc::Rc;

/// An extended instruction set.
#[derive(Clone, Copy, PartialEq)]
pub enum InstructionSet {
    OpenClStd,
    /// Its instructions do not change what the program does.
    Ignored,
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
    pub strings: FxHashMap<Id, String>,
    files: FxHashMap<Id, u16>,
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
        let instructions = binary.instructions()?;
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
    pub fn define(mut self, sub_group_size: u32) -> Result<Module> {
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
            self.check_modes(&entry, sub_group_size)?;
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

    /// The index among the IR's files of the one that this `OpString` names.
    pub fn file(&mut self, id: Id) -> Result<u16> {
        let name = self.strings.get(&id).or_fail("an operand is not a string")?;
        Ok(*self.files.entry(id).or_insert_with(|| {
            self.module.files.push(SourceFile { name: name.clone(), text: None });
            u16::try_from(self.module.files.len() - 1).unwrap_or(u16::MAX)
        }))
    }

    fn declaration(&mut self, mut inst: Inst<'b>) -> Result {
        use Op::*;
        match inst.op {
            Nop | Source | SourceContinued | SourceExtension | ModuleProcessed | Line | NoLine => {}
            MemberName | DecorationGroup => {}
            Name | Decorate | DecorateId | DecorateString | GroupDecorate | MemberDecorate
            | MemberDecorateString | GroupMemberDecorate => self.annotations.read(inst)?,
            Capability | Extension | ExtInstImport | MemoryModel => self.requirement(inst)?,
            String => drop(self.strings.insert(inst.word()?, inst.string()?)),
            EntryPoint => self.entry_points.push(crate::kernel::EntryPoint::read(inst)?),
            ExecutionMode | ExecutionModeId => self.add_execution_mode(inst)?,
            TypeVoid | TypeBool | TypeInt | TypeFloat | TypeVector | TypeArray | TypeStruct => {
                self.declare_type(inst)?
            }
            TypePointer | TypeForwardPointer | TypeFunction | TypeOpaque | TypeEvent => {
                self.declare_type(inst)?
            }
            TypeImage | TypeSampler | TypeSampledImage => self.declare_type(inst)?,
            ExtInst => {
                let set = inst.operands.get(2).and_then(|set| self.sets.get(set));
                require(set == Some(&InstructionSet::Ignored), "it must be in a function")?;
            }
            _ => self.declare_constant(inst)?,
        }
        Ok(())
    }

    /// Reads an instruction that says what the module needs.
    fn requirement(&mut self, mut inst: Inst) -> Result {
        let (name, is_supported) = match inst.op {
            Op::Capability => {
                let capability = inst.choice(Capability::from_u32)?;
                (format!("{capability:?}"), CAPABILITIES.contains(&(capability as u32)))
            }
            Op::Extension => {
                let name = inst.string()?;
                let is_supported = EXTENSIONS.contains(&name.as_str());
                (name, is_supported)
            }
            Op::ExtInstImport => {
                let id = inst.word()?;
                let name = inst.string()?;
                let set = if name == "OpenCL.std" {
                    InstructionSet::OpenClStd
                } else {
                    InstructionSet::Ignored
                };
                self.sets.insert(id, set);
                let is_debug = name.starts_with("NonSemantic.") || name == "SPIRV.debug";
                let is_supported = is_debug || INSTRUCTION_SETS.contains(&name.as_str());
                (name, is_supported)
            }
            _ => {
                let addressing = inst.choice(AddressingModel::from_u32)?;
                let memory = inst.choice(MemoryModel::from_u32)?;
                self.has_memory_model = true;
                let is_supported =
                    addressing == AddressingModel::Physical64 && memory == MemoryModel::OpenCL;
                (format!("{addressing:?} {memory:?}"), is_supported)
            }
        };
        if is_supported { Ok(()) } else { fail(format!("{name} is not supported")) }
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
