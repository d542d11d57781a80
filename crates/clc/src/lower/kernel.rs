//! Entry points, and what the API can ask about them.

use super::Linker;
use super::function::Lowering;
use crate::ast::{Attributes, Func, Var};
use crate::types::{Kind, Param, Pipe, Ty};
use cruller_front::{Base, LARGEST_SEARCHED, Opaque, expose_pointers};
use cruller_ir::{
    Access, ArgKind, ArgObject, Embedded, Function, GlobalId, Kernel, KernelArg, Linkage, Module,
    Space, Type,
};

/// Describes a kernel. If its arguments do not arrive as a caller would pass them, its body is
/// lowered once more for the launch.
pub fn lower<'a>(
    module: &mut Module,
    linker: &mut Linker<'_, 'a>,
    func: &'a Func<'a>,
    uniform_groups: bool,
    handle: Option<GlobalId>,
) -> Kernel {
    let params = func.prototype.get().params;
    let attributes = func.attributes.get();
    let variables = func.body.get().map_or(&[][..], |body| body.params);
    let args: Vec<KernelArg> =
        params.iter().zip(variables).map(|(param, var)| describe(param, var)).collect();
    let id = if args.iter().any(|arg| matches!(arg.kind, ArgKind::Bytes { .. })) {
        let received =
            |param: &Param| if param.ty.arrives_as_bytes() { Type::PTR } else { param.ty.ir().0 };
        let types: Vec<Type> = params.iter().map(received).collect();
        let declaration =
            Function::declare(&format!("{}.entry", func.name), &types, &[], Linkage::Internal);
        let entry = Lowering::function(module, linker, func, declaration, true);
        module.functions.push(entry)
    } else {
        linker.id(module, func, func.span)
    };
    let mut kernel = Kernel {
        name: func.name.to_owned(),
        func: id,
        args,
        required_group_size: attributes.required_group_size,
        required_sub_group_size: attributes.sub_group_size,
        uniform_groups,
        attributes: spell_attributes(&attributes),
        handle,
    };
    // A captured pointer may lie in a neighbour of its object, so there can be no facts about it.
    if handle.is_some() {
        return kernel;
    }
    let mut pointers = Vec::new();
    for (arg, param) in params.iter().enumerate() {
        if param.ty.arrives_as_bytes() && param.ty.size() <= LARGEST_SEARCHED {
            each_pointer(param.ty, 0, &mut |offset| pointers.push(Embedded { arg, offset }));
        }
    }
    expose_pointers(module, &mut kernel, &pointers);
    kernel
}

/// Visits the offset of each pointer in a type that is sure to be one.
fn each_pointer(ty: Ty, start: u64, visit: &mut dyn FnMut(u64)) {
    match ty.kind {
        _ if ty.size() < Type::PTR.size() => {}
        Kind::Pointer(_) => visit(start),
        Kind::Array(array) => {
            let element = Ty { kind: array.element, ..ty };
            for offset in (0..ty.size()).step_by(element.size() as usize) {
                each_pointer(element, start + offset, visit);
            }
        }
        Kind::Record(record) if !record.is_union => {
            for field in record.layout.get().iter().flat_map(|layout| layout.fields) {
                each_pointer(field.ty, start + field.offset, visit);
            }
        }
        _ => {}
    }
}

fn describe(param: &Param, var: &Var) -> KernelArg {
    let ty = param.ty;
    let kind = match ty.kind {
        Kind::Pointer(pointee) => ArgKind::Pointer(pointee.space()),
        Kind::Base(Base::Image(kind, access)) => ArgKind::Image(kind, access),
        Kind::Base(Base::Sampler) => ArgKind::Sampler,
        Kind::Pipe(_) => ArgKind::Pointer(Space::Global),
        _ if ty.arrives_as_bytes() => ArgKind::Bytes { size: ty.size(), align: ty.align() },
        _ => ArgKind::Scalar { size: ty.size() },
    };
    let pointee = ty.pointee();
    KernelArg {
        kind,
        name: var.name.to_owned(),
        type_name: match param.spelling {
            Some((name, stars)) => name.to_owned() + &"*".repeat(stars.into()),
            None => spell_type(ty),
        },
        is_const: pointee
            .is_some_and(|pointee| pointee.quals.is_const || pointee.space() == Space::Constant),
        is_restrict: pointee.is_some() && ty.quals.is_restrict,
        is_volatile: pointee.is_some_and(|pointee| pointee.quals.is_volatile),
        embedded: None,
        object: match ty.kind {
            Kind::Pipe(Pipe { access: Access::WriteOnly, .. }) => Some(ArgObject::WritePipe),
            Kind::Pipe(_) => Some(ArgObject::ReadPipe),
            Kind::Base(Base::Opaque(Opaque::Queue)) => Some(ArgObject::DeviceQueue),
            _ => None,
        },
    }
}

fn spell_type(ty: Ty) -> String {
    match ty.kind {
        Kind::Pointer(pointee) => spell_type(*pointee) + "*",
        Kind::Base(Base::Image(kind, _)) => Base::image_name(kind).to_owned(),
        Kind::Pipe(pipe) => pipe.packet.to_string(),
        _ => ty.to_string(),
    }
}

fn spell_attributes(attributes: &Attributes) -> String {
    let sizes =
        |name: &str, sizes: Option<[u64; 3]>| sizes.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let spellings = [
        sizes("reqd_work_group_size", attributes.required_group_size),
        sizes("work_group_size_hint", attributes.group_size_hint),
        attributes.vec_type_hint.map(|ty| format!("vec_type_hint({ty})")),
        attributes.sub_group_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
    ];
    spellings.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
