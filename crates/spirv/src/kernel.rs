//! Entry points: their execution modes, and their arguments as the API sees them.

use crate::binary::{Id, Inst};
use crate::program::{Callee, Program, Routine};
use crate::types::{Kind, Ty, stored};
use crate::{OrFail, Result, fail, require};
use cruller_front::{Base, Num};
use cruller_ir::{
    ArgKind, Builder, FuncId, Function, Kernel, KernelArg, Linkage, Mem, Space, Type,
};
use spirv::{ExecutionMode, ExecutionModel, Op};

pub struct EntryPoint {
    pub function: Id,
    name: String,
    /// The operands of `LocalSize`, and whether they are ids of constants.
    group_size: Option<([u32; 3], bool)>,
}

impl EntryPoint {
    pub fn read(mut inst: Inst) -> Result<EntryPoint> {
        require(
            inst.choice(ExecutionModel::from_u32)? == ExecutionModel::Kernel,
            "it is not a kernel",
        )?;
        Ok(EntryPoint { function: inst.word()?, name: inst.string()?, group_size: None })
    }
}

impl Program<'_> {
    pub fn add_execution_mode(&mut self, mut inst: Inst) -> Result {
        let function = inst.word()?;
        match inst.choice(ExecutionMode::from_u32)? {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => {
                let size =
                    ([inst.word()?, inst.word()?, inst.word()?], inst.op == Op::ExecutionModeId);
                self.spend(self.entry_points.len() as u64 / 64)?;
                let entries =
                    self.entry_points.iter_mut().filter(|entry| entry.function == function);
                entries.for_each(|entry| entry.group_size = Some(size));
                Ok(())
            }
            mode @ (ExecutionMode::Initializer
            | ExecutionMode::Finalizer
            | ExecutionMode::SubgroupSize
            | ExecutionMode::SubgroupsPerWorkgroup
            | ExecutionMode::SubgroupsPerWorkgroupId) => {
                fail(format!("the mode {mode:?} is not supported"))
            }
            _ => Ok(()),
        }
    }

    pub fn add_kernel(&mut self, entry: EntryPoint) -> Result {
        let routine = self.routines[&entry.function].clone();
        let Callee::Function(callee) = routine.callee else {
            return fail("an entry point has no function");
        };
        if self.module.find_kernel(&entry.name).is_some() {
            return fail(format!("two kernels are called '{}'", entry.name));
        }
        self.spend(
            self.module.functions[callee].params.len() as u64
                + self.module.kernels.len() as u64 / 64,
        )?;
        let args = routine.params.iter().map(|(id, ty)| self.describe(*id, ty));
        let args: Vec<KernelArg> = args.collect::<Result<_>>()?;
        let size = |(operands, are_ids): ([u32; 3], bool)| {
            let [x, y, z] = operands.map(|operand| {
                if are_ids { self.integer_constant(operand) } else { Ok(operand.into()) }
            });
            let size = [x?, y?, z?];
            require(!size.contains(&0), "a kernel's group size is zero").map(|()| size)
        };
        let required_group_size = entry.group_size.map(size).transpose()?;
        let attributes =
            required_group_size.map(|[x, y, z]| format!("reqd_work_group_size({x},{y},{z})"));
        let func = if routine.params.iter().any(|(_, ty)| is_loaded(ty)) {
            self.wrapper(&entry.name, &routine, callee)?
        } else {
            callee
        };
        let attributes = attributes.unwrap_or_default();
        self.module.kernels.push(Kernel {
            name: entry.name,
            func,
            args,
            required_group_size,
            uniform_groups: false,
            attributes,
        });
        Ok(())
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
            _ => return fail("a kernel has a parameter of a type that no argument can have"),
        };
        let is_pointer = matches!(kind, ArgKind::Pointer(_));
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
        let params: Vec<Type> = routine
            .params
            .iter()
            .map(received)
            .collect::<Option<_>>()
            .or_fail("a parameter is void")?;
        let mut builder = Builder::new(Function::define(
            &format!("{name}.entry"),
            &params,
            &[],
            Linkage::Internal,
        ));
        let mut args = Vec::new();
        for (index, (_, ty)) in routine.params.iter().enumerate() {
            let param = builder.func.param(index);
            if !is_loaded(ty) {
                args.push(param);
                continue;
            }
            ty.each_leaf(0, &mut |offset, leaf| {
                let address = builder.ptr_offset(param, offset as i64);
                args.push(builder.load(
                    stored(leaf),
                    address,
                    Mem::new(Space::Constant, ty.align).at_offset(offset),
                ));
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
