//! Names that should not be used, and variables that are never used or never set.

use crate::ast::{Attributes, Availability, Expr, ExprKind, Func, Storage, Usage, Var};
use crate::check::{Binding, Checker};
use crate::diagnostics::Result;
use crate::names::Name;
use crate::source::Span;
use crate::token::Token;
use crate::types::Ty;
use crate::warning::Warning;

impl<'a> Checker<'_, 'a> {
    pub fn note_availability(&mut self, declared_at: Span, attributes: &Attributes) {
        if attributes.availability != Availability::Available {
            self.watch.availability.insert(declared_at, attributes.availability);
        }
    }

    /// Checks a use of any name but a function's, whose overload is not known yet.
    pub fn check_availability(&mut self, token: Token) -> Result {
        if self.watch.availability.is_empty()
            || matches!(self.lookup(token.name), Binding::Function)
        {
            return Ok(());
        }
        let availability = self.watch.availability.get(&self.scopes.declared_at(token.name));
        self.heed_availability(
            availability.copied().unwrap_or_default(),
            self.unit.names.text(token.name),
            token.span,
        )
    }

    fn heed_availability(&mut self, availability: Availability, name: &str, span: Span) -> Result {
        let names = &self.unit.names;
        let say = |state: &str, reason: Name| match names.text(reason).trim_matches('"') {
            "" => format!("'{name}' is {state}"),
            reason => format!("'{name}' is {state}: {reason}"),
        };
        let is_excused =
            || self.function.is_some_and(|func| func.attributes.get().availability >= availability);
        match availability {
            Availability::Deprecated(reason) if !is_excused() => {
                self.warn(Warning::DeprecatedDeclarations, span, say("deprecated", reason));
            }
            Availability::Unavailable(reason) if !is_excused() => {
                return self.error(span, say("unavailable", reason));
            }
            _ => {}
        }
        Ok(())
    }

    pub(in crate::check) fn note_call(&mut self, func: &Func<'a>, span: Span) -> Result {
        let Attributes { availability, never_returns, .. } = func.attributes.get();
        self.note_meeting(func, span);
        self.watch.is_dead |= never_returns;
        self.heed_availability(availability, func.name, span)
    }

    /// `declared` is the type before an array became a pointer.
    pub fn note_parameter(&mut self, declared: Ty<'a>, attributes: &Attributes, span: Span) {
        if declared.element().is_some() {
            self.watch.array_parameters.insert(span);
        }
        if attributes.may_be_unused {
            self.watch.spare_parameters.insert(span);
        }
    }

    pub fn warn_of_sizeof(&mut self, operand: Expr<'a>, keyword: Token) {
        if operand.ty.pointee().is_some() {
            self.watch.pointer_size = Some((keyword.span, operand.ty));
        } else if let Some((_, pointer)) = self.watch.pointer_size {
            self.watch.pointee_size = Some(keyword.span)
                .filter(|_| pointer.pointee().is_some_and(|ty| ty.kind == operand.ty.kind));
        }
        if matches!(operand.kind, ExprKind::Assign(..) | ExprKind::Update { .. })
            && !(operand.is_opaque || keyword.is_expanded())
        {
            self.warn_if_live(
                Warning::UnevaluatedExpression,
                operand.span,
                "the operand of 'sizeof' is not evaluated",
            );
        }
        if let ExprKind::Var(var) = operand.kind
            && operand.ty.pointee().is_some()
            && self.watch.array_parameters.contains(&var.span)
        {
            let text = format!(
                "the parameter '{}' is a pointer, so this is not the size of an array",
                var.name
            );
            self.warn(Warning::SizeofArrayArgument, operand.span, text);
        }
    }

    pub fn note_variable(&mut self, var: &'a Var<'a>, attributes: &Attributes) {
        if !attributes.may_be_unused
            && (self.heeds(Warning::UnusedVariable) || self.heeds(Warning::Uninitialized))
        {
            self.watch.variables.push(var);
        }
    }

    pub(in crate::check) fn note_use(&self, var: &Var<'a>, span: Span) {
        let usage = var.usage.get();
        let first_run = usage.first_run.or((!self.watch.is_dead).then_some(span));
        var.usage.set(Usage { is_named: true, first_run, ..usage });
    }

    /// Comes after a variable's initialiser. `int x = x` is a way to say that it needs no value.
    pub(in crate::check) fn warn_of_own_use(&mut self, var: &Var<'a>, value: Option<Expr<'a>>) {
        if let Usage { is_set: false, first_run: Some(span), .. } = var.usage.get()
            && matches!(var.storage, Storage::Private(_))
            && value.is_some_and(|value| !matches!(value.kind, ExprKind::Var(_)))
        {
            self.warn(
                Warning::Uninitialized,
                span,
                format!("'{}' is used in its own initialiser", var.name),
            );
        }
    }

    /// Comes at the end of a function's body.
    pub fn warn_of_function(&mut self, func: &Func<'a>, params: &[&'a Var<'a>], end: Span) {
        // A statement with an error in it is missing, and may have been the one that matters.
        if self.unit.diagnostics.has_faults() {
            return;
        }
        for param in params {
            if !param.usage.get().is_named
                && self.heeds(Warning::UnusedParameter)
                && !(param.name.is_empty() || self.watch.spare_parameters.contains(&param.span))
            {
                self.warn(
                    Warning::UnusedParameter,
                    param.span,
                    format!("the parameter '{}' is never used", param.name),
                );
            }
        }
        for var in std::mem::take(&mut self.watch.variables) {
            match var.usage.get() {
                Usage { is_named: false, .. } => {
                    self.warn(
                        Warning::UnusedVariable,
                        var.span,
                        format!("the variable '{}' is never used", var.name),
                    );
                }
                Usage { is_set: false, first_run: Some(span), .. }
                    if !var.ty.get().is_aggregate() =>
                {
                    self.warn(
                        Warning::Uninitialized,
                        span,
                        format!("'{}' is used, but never given a value", var.name),
                    );
                }
                _ => {}
            }
        }
        self.warn_of_divergence();
        if !func.prototype.get().result.is_void() {
            self.warn_if_live(
                Warning::ReturnType,
                end,
                format!("'{}' can end without returning a value", func.name),
            );
        }
    }
}
