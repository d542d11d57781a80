//! Declarators: the pointers, arrays and parameter lists around a declared name.

use super::Parser;
use super::specifier::Specifiers;
use crate::ast::{Attributes, Declaration, StorageClass};
use crate::check::Binding;
use crate::diagnostics::Result;
use crate::names::{Keyword, Name};
use crate::source::Span;
use crate::token::Tok;
use crate::types::{Param, Quals, Ty};
use cruller_front::Num;
use smallvec::SmallVec;

/// One step from the specifiers' type towards the declared one.
#[derive(Clone, Copy)]
enum Step<'a> {
    Pointer(Quals),
    Block(Quals),
    Array(Option<u64>),
    Function { params: &'a [Param<'a>], is_variadic: bool },
}

type Steps<'a> = SmallVec<[(Step<'a>, Span); 2]>;

impl<'a> Parser<'_, '_, 'a> {
    pub(super) fn type_name(&mut self) -> Result<Ty<'a>> {
        let specifiers = self.specifiers()?;
        let declaration = self.declarator(&specifiers, false)?;
        if declaration.name != Name::NONE
            || specifiers.class != StorageClass::None
            || specifiers.is_inferred
        {
            return self.error(declaration.span, "expected only a type");
        }
        Ok(declaration.ty)
    }

    pub(super) fn named_declarator(
        &mut self,
        specifiers: &Specifiers<'a>,
    ) -> Result<Declaration<'a>> {
        self.declarator(specifiers, true)
    }

    fn declarator(
        &mut self,
        specifiers: &Specifiers<'a>,
        needs_name: bool,
    ) -> Result<Declaration<'a>> {
        let &Specifiers { ty, class, is_inline, is_kernel, attributes, .. } = specifiers;
        let span = self.peek().span;
        let mut declaration =
            Declaration { name: Name::NONE, span, ty, class, is_inline, is_kernel, attributes };
        match self.derive(&mut declaration, needs_name) {
            Err(reported) if needs_name => {
                self.check.bind(declaration.name, Binding::Faulty(reported), declaration.span)?;
                Err(reported)
            }
            outcome => outcome.map(|()| declaration),
        }
    }

    /// Reads a declarator, and applies it to a declaration that has the specifiers' type.
    fn derive(&mut self, declaration: &mut Declaration<'a>, needs_name: bool) -> Result {
        let span = declaration.span;
        let steps = self.steps(declaration, needs_name)?;
        if declaration.attributes.space.is_some() {
            return self
                .error(span, "an address space attribute must stand beside the type's name");
        }
        if let Some(mode) = declaration.attributes.mode {
            let ty = declaration.ty;
            let fits = |num: &Num| num.is_float() == mode.is_float() && steps.is_empty();
            let Some(num) = ty.scalar().filter(fits) else {
                return self.error(span, "this 'mode' does not fit the declared type");
            };
            let num = if num.is_float() { mode } else { Num::int(mode.size(), num.is_signed()) };
            declaration.ty = Ty::from(num).qualified(ty.quals);
        }
        if let Some(vector) = declaration.attributes.vector {
            declaration.ty = self.check.vector_of(declaration.ty, vector, span)?;
        }
        for (step, span) in steps {
            let ty = declaration.ty;
            declaration.ty = match step {
                Step::Pointer(quals) => self.check.pointer_to(ty, span)?.qualified(quals),
                Step::Block(quals) => self.check.block_of(ty, span)?.qualified(quals),
                Step::Array(length) => self.check.array_of(ty, length, span)?,
                Step::Function { params, is_variadic } => {
                    self.check.function_giving(ty, params, is_variadic, span)?
                }
            };
        }
        Ok(())
    }

    /// Reads a declarator, and gives its steps in the order in which they apply.
    fn steps(&mut self, declaration: &mut Declaration<'a>, needs_name: bool) -> Result<Steps<'a>> {
        let mut steps = Steps::new();
        self.attributes(&mut declaration.attributes)?;
        while self.is(Tok::Star) || self.is(Tok::Caret) {
            let token = self.next();
            let step = if token.kind == Tok::Star { Step::Pointer } else { Step::Block };
            steps.push((step(self.qualifiers(&mut declaration.attributes)?), token.span));
        }
        let mut inner = Steps::new();
        let following = self.peek_at(1);
        if self.is_name() {
            let name = self.next();
            (declaration.name, declaration.span) = (name.name, name.span);
        } else if self.is(Tok::LParen)
            && (needs_name || !(following.kind == Tok::RParen || self.starts_type(following)))
        {
            inner = self.nested(|parser| {
                parser.parenthesized(|parser| parser.steps(declaration, needs_name))
            })?;
        } else if needs_name {
            return self.expected("a name");
        }
        let first_suffix = steps.len();
        loop {
            let span = self.peek().span;
            if self.starts_bracketed_attributes() {
                self.attributes(&mut declaration.attributes)?;
            } else if self.eat(Tok::LBracket) {
                steps.push((Step::Array(self.array_length()?), span));
            } else if self.eat(Tok::LParen) {
                steps.push((self.nested(Self::parameters)?, span));
            } else {
                break;
            }
        }
        self.attributes(&mut declaration.attributes)?;
        steps[first_suffix..].reverse();
        steps.extend(inner);
        Ok(steps)
    }

    fn qualifiers(&mut self, attributes: &mut Attributes) -> Result<Quals> {
        let mut quals = Quals::default();
        loop {
            self.attributes(attributes)?;
            if !self.qualifier(&mut quals)? {
                return Ok(quals);
            }
        }
    }

    /// Reads what follows `[`.
    fn array_length(&mut self) -> Result<Option<u64>> {
        // A parameter may promise things here, none of which matter.
        while self.eat_keyword(Keyword::Static) || self.qualifier(&mut Quals::default())? {}
        self.advance_if(self.is(Tok::Star) && self.peek_at(1).kind == Tok::RBracket);
        if self.eat(Tok::RBracket) {
            return Ok(None);
        }
        let span = self.peek().span;
        let expr = self.assignment()?;
        let length = self.check.integer_value(expr);
        match length.map(u64::try_from) {
            Some(Ok(length)) => self.expect(Tok::RBracket).map(|_| Some(length)),
            Some(Err(_)) => self.error(span, "an array's length cannot be negative"),
            None => self.error(span, "an array's length must be an integer constant"),
        }
    }

    /// Reads a list of parameters, and gives the type of a function that has them.
    pub(super) fn parameters_giving(&mut self, result: Ty<'a>) -> Result<Ty<'a>> {
        let span = self.expect(Tok::LParen)?.span;
        let Step::Function { params, is_variadic } = self.parameters()? else {
            unreachable!("parameters make a function")
        };
        self.check.function_giving(result, params, is_variadic, span)
    }

    /// Reads what follows the `(` of a function declarator.
    fn parameters(&mut self) -> Result<Step<'a>> {
        let mut params = SmallVec::<[Param; 8]>::new();
        let mut is_variadic = false;
        if self.keyword() == Some(Keyword::Void) && self.peek_at(1).kind == Tok::RParen {
            self.next();
        }
        while !self.is(Tok::RParen) && !is_variadic {
            if !params.is_empty() && !self.eat(Tok::Comma) {
                break;
            }
            is_variadic = self.eat(Tok::Ellipsis);
            if !is_variadic {
                params.push(self.parameter()?);
            }
        }
        self.expect(Tok::RParen)?;
        Ok(Step::Function { params: self.check.keep_all(&params), is_variadic })
    }

    fn parameter(&mut self) -> Result<Param<'a>> {
        let specifiers = self.specifiers()?;
        let Declaration { name, span, ty, attributes, .. } = self.declarator(&specifiers, false)?;
        if specifiers.class != StorageClass::None {
            return self.error(span, "a parameter cannot have a storage class");
        }
        self.check.note_parameter(ty, &attributes, span);
        let ty = self.check.parameter_type(ty, span)?;
        let mut pointees = std::iter::successors(Some(ty), |ty| ty.pointee());
        let stars = pointees.position(|ty| ty.kind == specifiers.ty.kind);
        let spelling = specifiers.spelling.zip(stars.map(|stars| stars as u8));
        let align = attributes.align.unwrap_or(1);
        Ok(Param { name, ty, span, spelling, align, broadcast: attributes.broadcast })
    }
}
