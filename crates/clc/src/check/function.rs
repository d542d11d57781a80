//! Declares functions, and checks the rules for kernels.

use super::{Binding, Checker};
use crate::ast::{Attributes, Declaration, Func, StorageClass};
use crate::diagnostics::Result;
use crate::source::Span;
use crate::types::{Kind, Param, Prototype, Ty};
use cruller_front::{Base, Num, Opaque};
use cruller_ir::Space;
use std::cell::Cell;

impl<'a> Checker<'_, 'a> {
    /// Declares a function, or finds the declaration that this one repeats.
    pub fn declare_function(
        &mut self,
        declaration: &Declaration<'a>,
        prototype: &'a Prototype<'a>,
    ) -> Result<&'a Func<'a>> {
        let &Declaration { name, span, class, mut attributes, .. } = declaration;
        let text = self.unit.names.text(name);
        let is_library = self.unit.dialect.is_library;
        attributes.overloadable |= is_library;
        let previous = self.functions.get(name);
        let repeated = previous.into_iter().flat_map(Func::overloads).find(|old| {
            !(attributes.overloadable || old.attributes.get().overloadable)
                || old.prototype.get().has_same_params(prototype)
        });
        let func = repeated.unwrap_or_else(|| {
            self.keep(Func {
                name: text,
                span,
                prototype: Cell::new(prototype),
                attributes: Cell::new(attributes),
                is_static: class == StorageClass::Static,
                is_inline: Cell::new(false),
                is_kernel: Cell::new(false),
                is_built_in: is_library,
                body: Cell::new(None),
                id: Cell::new(None),
                synchronizes: Cell::new(false),
                previous,
            })
        });
        if prototype.is_variadic {
            // A program may repeat the declaration of `printf`, which stays the built-in one.
            return match text {
                "printf" => Ok(func),
                _ => self.error(span, "OpenCL C has no variadic functions"),
            };
        }
        if repeated.is_none() {
            self.functions.set(name, Some(func));
        }
        self.bind(name, Binding::Function, span)?;
        if func.prototype.get() != prototype || (class == StorageClass::Static && !func.is_static) {
            let text = format!("'{text}' is declared again with another type or linkage");
            return Err(self.unit.diagnostics.conflict(span, text, func.span));
        }
        func.attributes.set(merge(attributes, func.attributes.get()));
        func.is_inline.set(func.is_inline.get() || declaration.is_inline);
        func.is_kernel.set(func.is_kernel.get() || declaration.is_kernel);
        self.check_function(func, prototype, span);
        Ok(func)
    }

    fn check_function(&mut self, func: &Func<'a>, prototype: &Prototype<'a>, span: Span) {
        if func.name == "main" {
            self.report(span, "a function cannot be called 'main'");
        }
        if !func.is_kernel.get() {
            return;
        }
        if !prototype.result.is_void() {
            self.report(span, "a kernel must return 'void'");
        }
        if func.is_static || func.attributes.get().overloadable {
            self.report(span, "a kernel cannot be 'static' or overloadable");
        }
        for param in prototype.params {
            if let Some(text) = self.kernel_parameter_fault(param) {
                self.report(param.span, text);
            }
        }
    }

    fn kernel_parameter_fault(&self, param: &Param<'a>) -> Option<&'static str> {
        let is_address_sized =
            matches!(param.spelling, Some(("size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t", 0)));
        Some(match param.ty.kind {
            _ if is_address_sized => {
                "a kernel cannot take an integer whose size depends on the device; use 'ulong' or 'long'"
            }
            Kind::Base(Base::Num(Num::Bool, _) | Base::Event) => {
                "a kernel cannot take a 'bool' or an 'event_t'"
            }
            Kind::Base(Base::Opaque(opaque)) if opaque != Opaque::Queue => {
                "a kernel cannot take a 'clk_event_t', an 'ndrange_t' or a 'reserve_id_t'"
            }
            Kind::Pointer(pointee)
                if matches!(pointee.space(), Space::Private | Space::Generic) =>
            {
                "a kernel's pointer parameter must point to global, constant or local memory"
            }
            Kind::Pointer(Ty { kind: Kind::Pointer(_), .. }) if self.unit.dialect.version < 200 => {
                "a kernel cannot take a pointer to a pointer before OpenCL C 2.0"
            }
            _ => return None,
        })
    }
}

/// The attributes of a function that has been declared twice.
fn merge(new: Attributes, old: Attributes) -> Attributes {
    Attributes {
        overloadable: new.overloadable || old.overloadable,
        weak: new.weak || old.weak,
        inline: new.inline.or(old.inline),
        required_group_size: new.required_group_size.or(old.required_group_size),
        sub_group_size: new.sub_group_size.or(old.sub_group_size),
        group_size_hint: new.group_size_hint.or(old.group_size_hint),
        vec_type_hint: new.vec_type_hint.or(old.vec_type_hint),
        form: if new.form == Default::default() { old.form } else { new.form },
        availability: new.availability.max(old.availability),
        never_returns: new.never_returns || old.never_returns,
        if_discarded: new.if_discarded.or(old.if_discarded),
        since: new.since.max(old.since),
        ..new
    }
}
