//! Declares variables and functions.

use super::{Binding, Checker};
use crate::ast::*;
use crate::diagnostics::Result;
use crate::names::Name;
use crate::source::Span;
use crate::types::{Kind, Param, Prototype, Ty};
use crate::{limits, lower};
use cruller_front::{Base, Num};
use cruller_ir::{Global, GlobalId, Linkage, Space};
use std::cell::Cell;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StorageClass {
    #[default]
    None,
    Typedef,
    Extern,
    Static,
}

/// One declarator, with what its specifiers said.
pub struct Declaration<'a> {
    pub name: Name,
    pub span: Span,
    pub ty: Ty<'a>,
    pub class: StorageClass,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

impl<'a> Checker<'_, 'a> {
    pub fn declare_typedef(&mut self, declaration: &Declaration<'a>) -> Result {
        let mut ty = declaration.ty;
        let align = declaration.attributes.align.map(|align| align.ilog2() as u8);
        ty.quals.align_log2 = align.or(ty.quals.align_log2);
        self.bind(declaration.name, Binding::Typedef(self.keep(ty)), declaration.span)
    }

    /// Declares a variable, whose initialiser, if any, is still to be read.
    pub fn declare_variable(
        &mut self,
        declaration: &Declaration<'a>,
        has_initializer: bool,
    ) -> Result<&'a Var<'a>> {
        let &Declaration { name, span, class, .. } = declaration;
        let at_file_scope = self.scopes.depth() == 0;
        let is_static = at_file_scope || class != StorageClass::None;
        let is_fixed = declaration.ty.quals.is_const;
        let space = match (declaration.ty.quals.space, declaration.ty.base()) {
            (Some(space), _) => space,
            (None, Some(Base::Sampler)) if is_static => Space::Constant,
            // Compilers that default to OpenCL C 3.0 accept this, so programs have it.
            (None, _) if is_static && is_fixed && !self.unit.dialect.global_variables => {
                Space::Constant
            }
            (None, _) if is_static => Space::Global,
            (None, _) => Space::Private,
        };
        let ty = declaration.ty.in_space(space);
        let fault = self.variable_fault(declaration, ty, is_static, has_initializer);
        let align = declaration.attributes.align.unwrap_or(1);
        let var = if at_file_scope || class == StorageClass::Extern {
            self.declare_external(declaration, ty, has_initializer)?
        } else if space == Space::Private {
            self.private_variable(self.unit.names.text(name), ty, align, span)
        } else {
            self.static_variable(self.unit.names.text(name), ty, align, span)
        };
        self.bind(name, Binding::Var(var), span)?;
        if let Some(text) = fault {
            return self.error(span, text);
        }
        self.available(ty.innermost(), span).map(|_| var)
    }

    fn variable_fault(
        &self,
        declaration: &Declaration<'a>,
        ty: Ty<'a>,
        is_static: bool,
        has_initializer: bool,
    ) -> Option<String> {
        let is_extern = declaration.class == StorageClass::Extern;
        let dialect = self.unit.dialect;
        let at_kernel_scope =
            self.scopes.depth() == 1 && self.function.is_some_and(|f| f.is_kernel.get());
        let (base, space) = (ty.innermost().base(), ty.space());
        let can_be_completed = is_extern || (has_initializer && ty.element().is_some());
        let text = match space {
            _ if declaration.is_kernel || declaration.is_inline => {
                "only a function can be 'kernel' or 'inline'"
            }
            _ if ty.is_void() || !(ty.is_complete() || can_be_completed) => {
                return Some(format!("a variable cannot have the incomplete type '{ty}'"));
            }
            _ if matches!(base, Some(Base::Image(..))) => "only a parameter can be an image",
            _ if is_extern && has_initializer && self.scopes.depth() > 0 => {
                "an 'extern' variable in a function cannot have an initialiser"
            }
            Space::Generic => "a variable cannot be in the generic address space",
            Space::Global | Space::Local if base == Some(Base::Sampler) => {
                "a sampler must be constant or private"
            }
            Space::Global | Space::Local | Space::Constant if base == Some(Base::Event) => {
                "an event must be private"
            }
            Space::Constant if !has_initializer && !is_extern => {
                "a constant variable needs an initialiser"
            }
            Space::Constant if is_static || base == Some(Base::Sampler) => return None,
            Space::Global if is_static && dialect.global_variables => return None,
            _ if is_static && dialect.global_variables => {
                "a static or program-scope variable must be global or constant"
            }
            _ if is_static => {
                "a static or program-scope variable must be constant; global ones need -cl-std=CL2.0 or later"
            }
            Space::Global => "a global variable in a function must be 'static'",
            Space::Local if has_initializer => "a local variable cannot have an initialiser",
            Space::Local | Space::Constant if !at_kernel_scope && !dialect.is_library => {
                "a local or constant variable in a function must be in the outermost block of a kernel"
            }
            _ => return None,
        };
        Some(text.to_owned())
    }

    fn variable(
        &self,
        name: &'a str,
        ty: Ty<'a>,
        align: u64,
        storage: Storage,
        span: Span,
    ) -> &'a Var<'a> {
        let (align, ty) = (align.max(ty.align()), Cell::new(ty));
        self.keep(Var {
            name,
            span,
            ty,
            align,
            storage,
            constant: Cell::new(None),
            may_change: Cell::new(false),
        })
    }

    pub fn private_variable(
        &mut self,
        name: &'a str,
        ty: Ty<'a>,
        align: u64,
        span: Span,
    ) -> &'a Var<'a> {
        self.variable_count += 1;
        self.variable(
            name,
            ty.in_space(Space::Private),
            align,
            Storage::Private(self.variable_count - 1),
            span,
        )
    }

    fn static_variable(
        &mut self,
        name: &'a str,
        ty: Ty<'a>,
        align: u64,
        span: Span,
    ) -> &'a Var<'a> {
        // A constant counts as imported until it has its value, so that no load is folded early.
        let linkage =
            if ty.space() == Space::Constant { Linkage::Imported } else { Linkage::Internal };
        let id = self.program.module.globals.push(Global {
            name: if name.is_empty() { "literal" } else { name }.to_owned(),
            linkage,
            space: ty.space(),
            size: ty.size(),
            align: align.max(ty.align()),
            init: Vec::new(),
            pointers: Vec::new(),
        });
        self.variable(name, ty, align, Storage::Static(id), span)
    }

    fn declare_external(
        &mut self,
        declaration: &Declaration<'a>,
        ty: Ty<'a>,
        has_initializer: bool,
    ) -> Result<&'a Var<'a>> {
        let &Declaration { name, span, class, .. } = declaration;
        let (text, align) = (self.unit.names.text(name), declaration.attributes.align.unwrap_or(1));
        let earlier = self.externals.get(name);
        let var = match earlier {
            None => self.static_variable(text, ty, align, span),
            Some((var, was_initialised)) => {
                let old = var.ty.get();
                let completes = old.element().is_some()
                    && old.element() == ty.element()
                    && !(old.is_complete() && ty.is_complete());
                if (old != ty && !completes) || (was_initialised && has_initializer) {
                    return Err(self.unit.diagnostics.conflict(
                        span,
                        format!("'{text}' is declared twice"),
                        var.span,
                    ));
                }
                var.ty.set(if ty.is_complete() { ty } else { old });
                var
            }
        };
        let was_initialised = earlier.is_some_and(|earlier| earlier.1);
        self.externals.set(name, Some((var, was_initialised || has_initializer)));
        let global = &mut self.program.module.globals[global_id(var)];
        (global.size, global.align) = (var.ty.get().size(), global.align.max(align));
        if !was_initialised && (earlier.is_none() || global.linkage == Linkage::Imported) {
            let is_defined = class != StorageClass::Extern && !has_initializer;
            global.linkage = if is_defined { linkage(declaration) } else { Linkage::Imported };
        }
        Ok(var)
    }

    /// Gives a variable its initial value, and the type that the initialiser completed. For a
    /// private variable it returns the statement that does so.
    pub fn initialize(
        &mut self,
        var: &'a Var<'a>,
        ty: Ty<'a>,
        initializer: Initializer<'a>,
        declaration: Option<&Declaration>,
    ) -> Result<Option<Stmt<'a>>> {
        var.ty.set(ty);
        let is_fixed =
            (ty.quals.is_const || ty.space() == Space::Constant) && !ty.quals.is_volatile;
        if let [only] = initializer.parts
            && is_fixed
            && (ty.scalar().is_some() || ty.base() == Some(Base::Sampler))
            && only.value.looks_constant
        {
            var.constant.set(self.evaluate(only.value));
        }
        let Storage::Static(id) = var.storage else {
            return Ok(Some(Stmt::Init(var, self.keep(initializer))));
        };
        let reach = initializer.parts.iter().map(|part| part.offset + part.size).max();
        self.spend_initial_bytes(reach.unwrap_or(0), var.span)?;
        let data = lower::initial_value(&mut self.program.module, &initializer);
        let data = data.or_else(|span| {
            self.error(span, "the initialiser of a static variable must be a constant")
        })?;
        let has_linkage = self.scopes.depth() == 0;
        let global = &mut self.program.module.globals[id];
        (global.size, global.init, global.pointers) = (ty.size(), data.bytes, data.pointers);
        if global.linkage == Linkage::Imported {
            global.linkage = declaration.filter(|_| has_linkage).map_or(Linkage::Internal, linkage);
        }
        Ok(None)
    }

    /// Counts bytes against the limit on initial values.
    pub fn spend_initial_bytes(&mut self, bytes: u64, span: Span) -> Result {
        self.initialised_bytes += bytes;
        if self.initialised_bytes > limits::INITIALISER_BYTES {
            return Err(self.unit.diagnostics.limit(
                span,
                "the size of all initial values",
                limits::INITIALISER_BYTES,
            ));
        }
        Ok(())
    }

    /// An array in constant memory that holds `bytes` and a terminator.
    pub fn string(&mut self, bytes: Vec<u8>, span: Span) -> Result<Expr<'a>> {
        let length = Some(bytes.len() as u64 + 1);
        let ty = self.array_of(Ty::from(Num::Char).in_space(Space::Constant), length, span)?;
        let var = self.static_variable("", ty, 1, span);
        let global = &mut self.program.module.globals[global_id(var)];
        (global.init, global.linkage) = (bytes, Linkage::Internal);
        Ok(self.node(ExprKind::Var(var), ty, span))
    }

    pub fn compound_literal(
        &mut self,
        ty: Ty<'a>,
        initializer: Initializer<'a>,
        span: Span,
    ) -> Result<Expr<'a>> {
        if self.function.is_some() && !self.in_static_initializer {
            let var = self.private_variable("", ty, 1, span);
            var.may_change.set(true);
            return self.enclosing(
                ExprKind::Temporary(var, self.keep(initializer)),
                var.ty.get(),
                initializer.parts.iter().map(|part| part.value.depth).max().unwrap_or(0),
                span,
            );
        }
        let ty = ty.in_space(ty.quals.space.unwrap_or(Space::Constant));
        let var = self.static_variable("", ty, 1, span);
        self.initialize(var, ty, initializer, None)?;
        Ok(self.node(ExprKind::Var(var), ty, span))
    }

    /// A node that holds expressions other than as operands, the deepest of which is given.
    pub fn enclosing(
        &mut self,
        kind: ExprKind<'a>,
        ty: Ty<'a>,
        deepest: u16,
        span: Span,
    ) -> Result<Expr<'a>> {
        let node =
            self.keep(Node { depth: deepest.saturating_add(1), ..*self.node(kind, ty, span) });
        self.shallow(node)
    }

    /// Declares a function, or finds the declaration that this one repeats.
    pub fn declare_function(
        &mut self,
        declaration: &Declaration<'a>,
        prototype: &'a Prototype<'a>,
    ) -> Result<&'a Func<'a>> {
        let &Declaration { name, span, class, mut attributes, .. } = declaration;
        let (text, is_library) = (self.unit.names.text(name), self.unit.dialect.is_library);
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
                previous,
            })
        });
        if prototype.is_variadic {
            let is_printf = text == "printf";
            return if is_printf {
                Ok(func)
            } else {
                self.error(span, "OpenCL C has no variadic functions")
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
        match param.ty.kind {
            _ if matches!(
                param.spelling,
                Some(("size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t", 0))
            ) =>
            {
                Some(
                    "a kernel cannot take an integer whose size depends on the device; use 'ulong' or 'long'",
                )
            }
            Kind::Base(Base::Num(Num::Bool, _) | Base::Event) => {
                Some("a kernel cannot take a 'bool' or an 'event_t'")
            }
            Kind::Pointer(pointee)
                if matches!(pointee.space(), Space::Private | Space::Generic) =>
            {
                Some("a kernel's pointer parameter must point to global, constant or local memory")
            }
            Kind::Pointer(Ty { kind: Kind::Pointer(_), .. }) if self.unit.dialect.version < 200 => {
                Some("a kernel cannot take a pointer to a pointer before OpenCL C 2.0")
            }
            _ => None,
        }
    }
}

fn global_id(var: &Var) -> GlobalId {
    match var.storage {
        Storage::Static(id) => id,
        Storage::Private(_) => unreachable!("'{}' was made static", var.name),
    }
}

fn linkage(declaration: &Declaration) -> Linkage {
    match declaration.class {
        StorageClass::Static => Linkage::Internal,
        _ if declaration.attributes.weak => Linkage::Shared,
        // Headers define samplers, and each unit that includes one has its own.
        _ if declaration.ty.base() == Some(Base::Sampler) => Linkage::Shared,
        _ => Linkage::Exported,
    }
}

/// The attributes of a function that has been declared twice.
fn merge(new: Attributes, old: Attributes) -> Attributes {
    Attributes {
        overloadable: new.overloadable || old.overloadable,
        weak: new.weak || old.weak,
        inline: new.inline.or(old.inline),
        required_group_size: new.required_group_size.or(old.required_group_size),
        group_size_hint: new.group_size_hint.or(old.group_size_hint),
        vec_type_hint: new.vec_type_hint.or(old.vec_type_hint),
        form: if new.form == Default::default() { old.form } else { new.form },
        since: new.since.max(old.since),
        ..new
    }
}
