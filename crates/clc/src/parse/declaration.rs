//! Declarations and function definitions.

use super::Parser;
use super::label::Flow;
use super::specifier::Specifiers;
use crate::ast::*;
use crate::check::Binding;
use crate::diagnostics::Result;
use crate::names::Keyword;
use crate::token::Tok;
use crate::types::{Kind, Prototype};

/// A function of the library, whose body is read once every function has been declared.
pub struct DeferredBody<'a> {
    func: &'a Func<'a>,
    prototype: &'a Prototype<'a>,
    at: usize,
    next_pragma: usize,
    may_fuse: bool,
}

impl<'a> Parser<'_, '_, 'a> {
    pub(super) fn external_declaration(&mut self) -> Result {
        if self.eat(Tok::Semi) { Ok(()) } else { self.declaration() }
    }

    /// Reads `_Static_assert(...);` if it is next.
    pub(super) fn static_assertion(&mut self) -> Result<bool> {
        let span = self.peek().span;
        if !self.eat_keyword(Keyword::StaticAssert) {
            return Ok(false);
        }
        let (value, message) = self.parenthesized(|parser| {
            let value = parser.integer_constant()?;
            Ok((value, if parser.eat(Tok::Comma) { parser.string_bytes()? } else { Vec::new() }))
        })?;
        if value == 0 {
            let message = String::from_utf8_lossy(&message);
            self.check.report(span, format!("static assertion failed: {message}"));
        }
        self.expect(Tok::Semi).map(|_| true)
    }

    /// Reads a declaration; initialisations of private variables go to the current block.
    pub(super) fn declaration(&mut self) -> Result {
        if self.static_assertion()? {
            return Ok(());
        }
        let specifiers = self.specifiers()?;
        if self.eat(Tok::Semi) {
            return Ok(());
        }
        let first = self.named_declarator(&specifiers)?;
        if let Kind::Function(prototype) = first.ty.kind
            && self.is(Tok::LBrace)
            && first.class != StorageClass::Typedef
            && self.check.scopes.depth() == 0
        {
            return self.definition(&first, prototype);
        }
        self.declare_all(&specifiers, first)
    }

    fn declare_all(
        &mut self,
        specifiers: &Specifiers<'a>,
        mut declaration: Declaration<'a>,
    ) -> Result {
        loop {
            match declaration.ty.kind {
                _ if declaration.class == StorageClass::Typedef => {
                    self.check.declare_typedef(&declaration)?
                }
                Kind::Function(prototype) => {
                    self.check.declare_function(&declaration, prototype)?;
                }
                _ if specifiers.is_inferred => self.inferred_variable(&mut declaration)?,
                _ => self.variable(&declaration)?,
            }
            self.check.note_availability(declaration.span, &declaration.attributes);
            if !self.eat(Tok::Comma) {
                return self.expect(Tok::Semi).map(drop);
            }
            declaration = self.named_declarator(specifiers)?;
        }
    }

    fn declare_variable(
        &mut self,
        declaration: &Declaration<'a>,
        has_initializer: bool,
    ) -> Result<&'a Var<'a>> {
        let var = self.check.declare_variable(declaration, has_initializer)?;
        if matches!(var.storage, Storage::Private(_)) {
            self.check.note_variable(var, &declaration.attributes);
            if self.check.unit.input.target.keep_source {
                self.flow.statements.push(Stmt::Begin(var));
                self.flow.live.push(var);
            }
        }
        Ok(var)
    }

    /// Reads the initialiser of a variable that has `__auto_type`. Its name is not in scope there.
    fn inferred_variable(&mut self, declaration: &mut Declaration<'a>) -> Result {
        let span = declaration.span;
        self.expect(Tok::Eq)?;
        let value = self.element_value()?;
        let value = self.check.value(value)?;
        let Some(ty) = self.check.inferred(declaration.ty, value.ty.unqualified()) else {
            return self.error(span, format!("this declarator does not fit '{}'", value.ty));
        };
        declaration.ty = ty;
        let var = self.declare_variable(declaration, true)?;
        let part = Part { offset: 0, size: ty.size(), value: self.check.initial(value, ty)? };
        let initializer = Initializer { parts: self.check.keep_all(&[part]), is_partial: false };
        let statement = self.check.initialize(var, var.ty.get(), initializer, Some(declaration))?;
        self.flow.statements.extend(statement);
        Ok(())
    }

    fn variable(&mut self, declaration: &Declaration<'a>) -> Result {
        let has_initializer = self.eat(Tok::Eq);
        let var = self.declare_variable(declaration, has_initializer)?;
        if !has_initializer {
            return Ok(());
        }
        let is_static = matches!(var.storage, Storage::Static(_));
        let outer = std::mem::replace(&mut self.check.in_static_initializer, is_static);
        let parsed = self.initializer(var.ty.get());
        self.check.in_static_initializer = outer;
        let (ty, initializer) = parsed?;
        let statement = self.check.initialize(var, ty, initializer, Some(declaration))?;
        self.flow.statements.extend(statement);
        Ok(())
    }

    fn definition(
        &mut self,
        declaration: &Declaration<'a>,
        prototype: &'a Prototype<'a>,
    ) -> Result {
        if prototype.is_variadic {
            return self.error(declaration.span, "OpenCL C has no variadic functions");
        }
        let func = self.check.declare_function(declaration, prototype)?;
        if !self.check.unit.dialect.is_library {
            return self.body(func, prototype);
        }
        let at = self.at;
        let next_pragma = self.next_pragma;
        let may_fuse = self.check.may_fuse;
        func.prototype.set(prototype);
        self.deferred.push(DeferredBody { func, prototype, at, next_pragma, may_fuse });
        self.skip_group(Tok::LBrace, Tok::RBrace);
        self.next_pragma = self.pragmas.partition_point(|(index, _)| *index < self.at);
        Ok(())
    }

    pub(super) fn deferred_bodies(&mut self) -> Result {
        for DeferredBody { func, prototype, at, next_pragma, may_fuse } in
            std::mem::take(&mut self.deferred)
        {
            self.at = at;
            self.next_pragma = next_pragma;
            self.check.may_fuse = may_fuse;
            self.recovering(|parser| parser.body(func, prototype))?;
        }
        Ok(())
    }

    fn body(&mut self, func: &'a Func<'a>, prototype: &'a Prototype<'a>) -> Result {
        let span = self.peek().span;
        if func.body.get().is_some() {
            let text = format!("'{}' is defined twice", func.name);
            return Err(self.check.unit.diagnostics.conflict(span, text, func.span));
        }
        func.prototype.set(prototype);
        self.check.function = Some(func);
        self.check.variable_count = 0;
        self.check.start_watching();
        let outcome = self.function_body(func, prototype);
        self.check.function = None;
        self.check.start_watching();
        self.flow = Flow::reusing(std::mem::take(&mut self.flow.statements));
        func.body.set(Some(self.check.keep(outcome?)));
        self.check.program.functions.push(func);
        Ok(())
    }

    /// Reads the body of the function or the block that the checker is in.
    pub(super) fn function_body(
        &mut self,
        func: &'a Func<'a>,
        prototype: &'a Prototype<'a>,
    ) -> Result<Body<'a>> {
        let mut types = prototype.params.iter().map(|param| param.ty).chain([prototype.result]);
        if let Some(ty) = types.find(|ty| !ty.is_complete() && !ty.is_void()) {
            let text = format!("'{}' takes or returns the incomplete type '{ty}'", func.name);
            return self.error(self.peek().span, text);
        }
        self.scoped(|parser| {
            let mut params = Vec::with_capacity(prototype.params.len());
            for param in prototype.params {
                let name = parser.check.unit.names.text(param.name);
                let var = parser.check.private_variable(name, param.ty, param.align, param.span);
                parser.check.bind(param.name, Binding::Var(var), param.span)?;
                params.push(var);
            }
            let statements: &[Stmt] = parser.collecting(Self::block_items)?;
            parser.check_gotos();
            parser.check.warn_of_function(func, &params, parser.previous().span);
            Ok(Body {
                params: parser.check.keep_all(&params),
                statements,
                variable_count: parser.check.variable_count,
                label_count: parser.flow.label_count,
                has_jumps: parser.flow.entry_count > 0,
                end: parser.previous().span,
            })
        })
    }
}
