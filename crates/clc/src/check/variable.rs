//! Declares and initialises variables, and the nameless ones that hold literals.

use super::{Binding, Checker};
use crate::ast::*;
use crate::diagnostics::Result;

use crate::source::Span;
use crate::types::{Kind, Ty};
use crate::{limits, lower};
use cruller_front::{Base, Num};
use cruller_ir::{Global, GlobalId, Linkage, Space};
use std::cell::Cell;

impl<'a> Checker<'_, 'a> {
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
        let base = ty.innermost().base();
        let space = ty.space();
        let can_be_completed = is_extern || (has_initializer && ty.element().is_some());
        let text = match space {
            _ if declaration.is_kernel || declaration.is_inline => {
                "only a function can be 'kernel' or 'inline'"
            }
            _ if ty.is_void() || !(ty.is_complete() || can_be_completed) => {
                return Some(format!("a variable cannot have the incomplete type '{ty}'"));
            }
            _ if matches!(base, Some(Base::Image(..))) => "only a parameter can be an image",
            _ if matches!(ty.kind, Kind::Pipe(_)) => "only a parameter can be a pipe",
            _ if matches!(ty.kind, Kind::Block(_)) && (is_extern || !has_initializer) => {
                "a block variable needs an initialiser, and cannot be 'extern'"
            }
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
        let align = align.max(ty.align());
        let ty = Cell::new(ty);
        self.keep(Var {
            name,
            span,
            ty,
            align,
            storage,
            constant: Cell::new(None),
            may_change: Cell::new(false),
            scope_end: Cell::default(),
            usage: Cell::default(),
        })
    }

    pub fn private_variable(
        &mut self,
        name: &'a str,
        ty: Ty<'a>,
        align: u64,
        span: Span,
    ) -> &'a Var<'a> {
        let storage = Storage::Private(self.variable_count);
        self.variable_count += 1;
        self.variable(name, ty.in_space(Space::Private), align, storage, span)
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
        let text = self.unit.names.text(name);
        let align = declaration.attributes.align.unwrap_or(1);
        let earlier = self.externals.get(name);
        let var = match earlier {
            None => self.static_variable(text, ty, align, span),
            Some((var, was_initialised)) => {
                let old = var.ty.get();
                let completes = old.element().is_some()
                    && old.element() == ty.element()
                    && !(old.is_complete() && ty.is_complete());
                if (old != ty && !completes) || (was_initialised && has_initializer) {
                    let text = format!("'{text}' is declared twice");
                    return Err(self.unit.diagnostics.conflict(span, text, var.span));
                }
                var.ty.set(if ty.is_complete() { ty } else { old });
                var
            }
        };
        let was_initialised = earlier.is_some_and(|earlier| earlier.1);
        self.externals.set(name, Some((var, was_initialised || has_initializer)));
        let global = &mut self.program.module.globals[global_id(var)];
        global.size = var.ty.get().size();
        global.align = global.align.max(align);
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
        var.ty.set(match (ty.kind, initializer.parts) {
            (Kind::Block(_), [only]) => Ty { kind: only.value.ty.kind, ..ty },
            _ => ty,
        });
        let first_value =
            initializer.parts.first().map(|part| part.value).filter(|_| ty.scalar().is_some());
        self.warn_of_own_use(var, first_value);
        var.usage.set(Usage { is_set: true, first_value, ..var.usage.get() });
        let is_fixed =
            (ty.quals.is_const || ty.space() == Space::Constant) && !ty.quals.is_volatile;
        if let [only] = initializer.parts
            && is_fixed
            && (ty.scalar().is_some() || ty.base() == Some(Base::Sampler))
            && only.value.looks_constant
        {
            var.constant.set(self.evaluate(only.value).and_then(|bits| bits.try_into().ok()));
        }
        let Storage::Static(id) = var.storage else {
            return Ok(Some(Stmt::Init(var, self.keep(initializer))));
        };
        self.spend_initial_bytes(initializer.reach(), var.span)?;
        let data = lower::initial_value(&mut self.program.module, &initializer);
        let data = data.or_else(|span| {
            self.error(span, "the initialiser of a static variable must be a constant")
        })?;
        let has_linkage = self.scopes.depth() == 0;
        let global = &mut self.program.module.globals[id];
        global.size = ty.size();
        global.init = data.bytes;
        global.pointers = data.pointers;
        if global.linkage == Linkage::Imported {
            global.linkage = declaration.filter(|_| has_linkage).map_or(Linkage::Internal, linkage);
        }
        Ok(None)
    }

    /// Counts bytes against the limit on initial values.
    pub fn spend_initial_bytes(&mut self, bytes: u64, span: Span) -> Result {
        self.initialised_bytes += bytes;
        let what = "the size of all initial values";
        self.unit.diagnostics.within(limits::INITIALISER_BYTES, self.initialised_bytes, what, span)
    }

    /// An array in constant memory that holds `bytes` and a terminator.
    pub fn string(&mut self, bytes: Vec<u8>, span: Span) -> Result<Expr<'a>> {
        let length = Some(bytes.len() as u64 + 1);
        let ty = self.array_of(Ty::from(Num::Char).in_space(Space::Constant), length, span)?;
        let var = self.static_variable("", ty, 1, span);
        let global = &mut self.program.module.globals[global_id(var)];
        global.init = bytes;
        global.linkage = Linkage::Internal;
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
            let deepest = initializer.parts.iter().map(|part| part.value.depth).max().unwrap_or(0);
            let kind = ExprKind::Temporary(var, self.keep(initializer));
            return self.enclosing(kind, var.ty.get(), deepest, span);
        }
        let ty = ty.in_space(ty.quals.space.unwrap_or(Space::Constant));
        let var = self.static_variable("", ty, 1, span);
        self.initialize(var, ty, initializer, None)?;
        Ok(self.node(ExprKind::Var(var), ty, span))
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
