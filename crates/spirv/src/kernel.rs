//! Entry points: their execution modes, and their arguments as the API sees them.

use crate::annotations::Number;
use crate::binary::{Id, Inst};
use crate::program::Program;
use crate::routine::{Callee, Routine};
use crate::types::{Kind, Ty, stored};
use crate::{OrFail, Result, fail, require};
use cruller_front::{Base, LARGEST_SEARCHED, Num, Opaque, expose_pointers};
use cruller_ir::{
    Access, ArgKind, ArgObject, Builder, Embedded, FuncId, Function, Global, GlobalId, Kernel,
    KernelArg, Linkage, Mem, Space, Type,
};
use spirv::{ExecutionMode, ExecutionModel};

pub struct EntryPoint {
    pub function: Id,
    name: String,
}

/// What the execution modes of a kernel require.
#[derive(Default)]
pub struct Modes {
    group_size: Option<[Number; 3]>,
    sub_group_size: Option<u32>,
    /// One that no device here has. It fails the build, which has a log, rather than the loading.
    unsupported: Option<ExecutionMode>,
}

/// The most bytes that the memory of an argument may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SizeLimit {
    pub kernel: String,
    pub argument: usize,
    pub bytes: u64,
}

impl EntryPoint {
    pub fn read(mut inst: Inst) -> Result<EntryPoint> {
        let model = inst.choice(ExecutionModel::from_u32)?;
        require(model == ExecutionModel::Kernel, "it is not a kernel")?;
        Ok(EntryPoint { function: inst.word()?, name: inst.string()? })
    }
}

impl Program<'_> {
    pub fn add_execution_mode(&mut self, mut inst: Inst) -> Result {
        use ExecutionMode::*;
        let modes = self.modes.entry(inst.word()?).or_default();
        match inst.choice(ExecutionMode::from_u32)? {
            LocalSize | LocalSizeId => {
                let [x, y, z] = [(); 3].map(|()| Number::read(&mut inst));
                modes.group_size = Some([x?, y?, z?]);
            }
            SubgroupSize => modes.sub_group_size = Some(inst.word()?),
            // No two instructions are ever contracted, and the others are hints.
            ContractionOff | LocalSizeHint | LocalSizeHintId | VecTypeHint => {}
            MaximumRegistersINTEL | MaximumRegistersIdINTEL | NamedMaximumRegistersINTEL => {}
            other => modes.unsupported = Some(other),
        }
        Ok(())
    }

    /// Fails unless a device whose sub-groups have one of `sizes` can do what the kernel's modes say.
    pub fn check_modes(&self, EntryPoint { function, name }: &EntryPoint, sizes: &[u32]) -> Result {
        match self.modes.get(function) {
            Some(Modes { unsupported: Some(mode), .. }) => {
                fail(format!("the mode {mode:?} of '{name}' is not supported"))
            }
            Some(&Modes { sub_group_size: Some(size), .. }) if !sizes.contains(&size) => fail(
                format!("'{name}' requires sub-groups of {size}, but this device's have {sizes:?}"),
            ),
            _ => Ok(()),
        }
    }

    /// What `MaxByteOffset` says of the kernels' parameters.
    pub fn size_limits(&self) -> Result<Vec<SizeLimit>> {
        let mut limits = Vec::new();
        for EntryPoint { function, name } in &self.entry_points {
            for (argument, (id, _)) in self.routines[function].params.iter().enumerate() {
                if let Some(bytes) = self.annotations.of(*id).max_byte_offset {
                    limits.push(SizeLimit {
                        kernel: name.clone(),
                        argument,
                        bytes: self.number(bytes)?,
                    });
                }
            }
        }
        Ok(limits)
    }

    pub fn add_kernel(&mut self, EntryPoint { function, name }: EntryPoint) -> Result {
        let routine = self.routines[&function].clone();
        let Callee::Function(callee) = routine.callee else {
            return fail("an entry point has no function");
        };
        // LLVM's tools also make an entry point of each enqueued block, which no application could launch.
        if routine.params.first().is_some_and(|(_, ty)| ty.space() == Some(Space::Generic))
            && !self.blocks.is_empty()
        {
            return Ok(());
        }
        if !self.kernel_names.insert(name.clone()) {
            return fail(format!("two kernels are called '{name}'"));
        }
        self.spend(self.module.functions[callee].params.len() as u64)?;
        let args = routine.params.iter().map(|(id, ty)| self.describe(*id, ty));
        let args: Vec<KernelArg> = args.collect::<Result<_>>()?;
        let required_group_size = self.required_group_size(function)?;
        let required_sub_group_size =
            self.modes.get(&function).and_then(|modes| modes.sub_group_size);
        let attributes = [
            required_group_size.map(|[x, y, z]| format!("reqd_work_group_size({x},{y},{z})")),
            required_sub_group_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
        ];
        let needs_wrapper = routine.params.iter().any(|(_, ty)| is_loaded(ty));
        let mut kernel = Kernel {
            func: if needs_wrapper { self.wrapper(&name, &routine, callee)? } else { callee },
            name,
            args,
            required_group_size,
            required_sub_group_size,
            uniform_groups: false,
            attributes: attributes.into_iter().flatten().collect::<Vec<_>>().join(" "),
            handle: None,
        };
        let mut pointers = Vec::new();
        for (arg, (_, ty)) in routine.params.iter().enumerate() {
            if let ArgKind::Bytes { size: ..=LARGEST_SEARCHED, .. } = kernel.args[arg].kind {
                let content = self.pointee(ty).unwrap_or_else(|_| ty.clone());
                content.each_pointer(0, &mut |offset| pointers.push(Embedded { arg, offset }));
            }
        }
        expose_pointers(&mut self.module, &mut kernel, &pointers);
        self.module.kernels.push(kernel);
        Ok(())
    }

    /// The handle of the kernel that runs a function as a block, which has captured so many bytes.
    pub fn block_kernel(&mut self, function: Id, size: u64, align: u64) -> Result<GlobalId> {
        if let Some(&handle) = self.blocks.get(&(function, size)) {
            return Ok(handle);
        }
        let routine = self.routines.get(&function).cloned().or_fail("it enqueues no function")?;
        let (&Callee::Function(func), Some((captures, locals))) =
            (&routine.callee, routine.params.split_first())
        else {
            return fail("it enqueues no block");
        };
        let is_fit = captures.1.space().is_some()
            && locals.iter().all(|(_, ty)| ty.space() == Some(Space::Local));
        require(
            is_fit && align.is_power_of_two(),
            "a block takes its captures, and then local pointers",
        )?;
        self.spend(size.saturating_add(locals.len() as u64))?;
        let mut args = vec![KernelArg {
            kind: ArgKind::Bytes { size, align },
            name: "captured".into(),
            type_name: String::new(),
            is_const: false,
            is_restrict: false,
            is_volatile: false,
            embedded: None,
            object: None,
        }];
        for (id, ty) in locals {
            args.push(self.describe(*id, ty)?);
        }
        let name = self.module.functions[func].name.clone();
        let handle = self.module.globals.push(Global::handle(&name));
        self.module.kernels.push(Kernel {
            name,
            func,
            args,
            required_group_size: None,
            required_sub_group_size: None,
            uniform_groups: false,
            attributes: String::new(),
            handle: Some(handle),
        });
        self.blocks.insert((function, size), handle);
        Ok(handle)
    }

    fn required_group_size(&self, function: Id) -> Result<Option<[u64; 3]>> {
        let Some(size) = self.modes.get(&function).and_then(|modes| modes.group_size) else {
            return Ok(None);
        };
        let [x, y, z] = size.map(|number| self.number(number));
        let size = [x?, y?, z?];
        require(!size.contains(&0), "a kernel's group size is zero").map(|()| Some(size))
    }

    fn describe(&self, id: Id, ty: &Ty) -> Result<KernelArg> {
        let decorations = self.annotations.of(id);
        let shown = if ty.space() == Some(Space::Private) && decorations.by_value {
            self.pointee(ty)?
        } else {
            ty.clone()
        };
        let kind = match shown.kind {
            _ if shown.id != ty.id || is_loaded(ty) => {
                ArgKind::Bytes { size: shown.size, align: shown.align }
            }
            Kind::Pointer(space @ (Space::Global | Space::Constant | Space::Local)) => {
                ArgKind::Pointer(space)
            }
            Kind::Scalar(num) if num != Num::Bool => ArgKind::Scalar { size: num.size() },
            Kind::Handle(Base::Image(kind, access)) => ArgKind::Image(kind, access),
            Kind::Handle(Base::Sampler) => ArgKind::Sampler,
            Kind::Pipe(_) => ArgKind::Pointer(Space::Global),
            Kind::Handle(Base::Opaque(Opaque::Queue)) => ArgKind::Scalar { size: shown.size },
            _ => return fail("a kernel has a parameter of a type that no argument can have"),
        };
        let object = match shown.kind {
            Kind::Pipe(Access::WriteOnly) => Some(ArgObject::WritePipe),
            Kind::Pipe(_) => Some(ArgObject::ReadPipe),
            Kind::Handle(Base::Opaque(Opaque::Queue)) => Some(ArgObject::DeviceQueue),
            _ => None,
        };
        let is_pointer = matches!(kind, ArgKind::Pointer(_)) && object.is_none();
        Ok(KernelArg {
            kind,
            name: self.annotations.name(id).to_owned(),
            type_name: if is_pointer {
                self.spell(&self.pointee(ty)?) + "*"
            } else {
                self.spell(&shown)
            },
            is_const: is_pointer
                && (decorations.is_const || kind == ArgKind::Pointer(Space::Constant)),
            is_restrict: is_pointer && decorations.is_restrict,
            is_volatile: is_pointer && decorations.is_volatile,
            embedded: None,
            object,
        })
    }

    /// The nearest that OpenCL C can come to a type's name.
    fn spell(&self, ty: &Ty) -> String {
        match ty.base() {
            Some(Base::Image(kind, _)) => Base::image_name(kind).to_owned(),
            Some(base) => base.to_string(),
            None => self.annotations.name(ty.id).replacen('.', " ", 1),
        }
    }

    /// A function that loads the composite arguments and calls the kernel's own.
    fn wrapper(&mut self, name: &str, routine: &Routine, callee: FuncId) -> Result<FuncId> {
        let received = |(_, ty): &(Id, Ty)| {
            if is_loaded(ty) { Some(Type::PTR) } else { ty.leaf_types().pop() }
        };
        let params: Option<Vec<Type>> = routine.params.iter().map(received).collect();
        let name = format!("{name}.entry");
        let params = params.or_fail("a parameter is void")?;
        let mut builder = Builder::new(Function::define(&name, &params, &[], Linkage::Internal));
        let mut args = Vec::new();
        for (index, (_, ty)) in routine.params.iter().enumerate() {
            let param = builder.func.param(index);
            if !is_loaded(ty) {
                args.push(param);
                continue;
            }
            ty.each_leaf(0, &mut |offset, leaf| {
                let address = builder.ptr_offset(param, offset as i64);
                let mem = Mem::new(Space::Constant, ty.align).at_offset(offset);
                args.push(builder.load(stored(leaf), address, mem));
            });
        }
        builder.call(callee, &args, &[]);
        Ok(self.module.functions.push(builder.func))
    }
}

/// Whether an argument of this type arrives as bytes, but is a value within the kernel.
fn is_loaded(ty: &Ty) -> bool {
    matches!(ty.kind, Kind::Vector(..) | Kind::Array(..) | Kind::Struct(_))
}
