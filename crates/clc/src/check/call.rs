//! Calls.

use super::overload::{Choice, Variant};
use super::{Binding, Checker};
use crate::ast::{Expr, ExprKind, Func};
use crate::diagnostics::Result;
use crate::names::Name;
use crate::source::Span;
use crate::types::{Kind, Prototype, Ty};
use cruller_front::{Form, Num, Signature};
use smallvec::SmallVec;

type Exprs<'a> = SmallVec<[Expr<'a>; 8]>;

impl<'a> Checker<'_, 'a> {
    pub fn call(&mut self, callee: Expr<'a>, args: &[Expr<'a>]) -> Result<Expr<'a>> {
        let span = callee.span;
        if let Kind::Block(_) = callee.ty.kind {
            return self.call_block(callee, args);
        }
        let ExprKind::Function(name) = callee.kind else {
            return self.error(span, format!("cannot call a value of type '{}'", callee.ty));
        };
        let args: Exprs = args.iter().map(|arg| self.value(arg)).collect::<Result<_>>()?;
        let own =
            self.functions.get(name).filter(|_| matches!(self.lookup(name), Binding::Function));
        if let Some(func) = own.filter(|func| !func.attributes.get().overloadable) {
            return self.call_as(Variant::plain(func), &args, span);
        }
        if (own.is_none() || self.unit.dialect.is_library)
            && let Some(result) =
                self.call_compiler_builtin(self.unit.names.text(name), &args, span)
        {
            return result.map(|expansion| self.opaque(expansion));
        }
        self.call_overloaded(name, &args, span)
    }

    /// Calls the best of the program's and the library's functions of this name.
    pub(super) fn call_overloaded(
        &mut self,
        name: Name,
        args: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let text = self.unit.names.text(name);
        if self.overloads(name).next().is_none() {
            return self.error(span, self.why_absent(text));
        }
        let (which, how) = match self.choose_overload(name, args) {
            Choice::Best(variant) => return self.call_as(variant, args, span),
            Choice::Ambiguous => ("several", " equally well"),
            Choice::NoneFits => ("no", ""),
        };
        let types = list_types(args);
        self.error(span, format!("{which} overloads of '{text}' fit the arguments ({types}){how}"))
    }

    /// Calls one of the library's functions that only the compiler calls.
    pub(super) fn call_hidden(
        &mut self,
        name: &str,
        args: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let text: &str = self.unit.arena.alloc_str(&format!("__{name}"));
        let name = self.unit.names.intern(text.as_bytes());
        let mut overloads = self.overloads(name);
        let fits =
            |func: &&Func| func.is_built_in && func.prototype.get().params.len() == args.len();
        match overloads.find(fits) {
            Some(func) => self.call_as(Variant::plain(func), args, span),
            None => self.error(span, format!("'{}' cannot take these arguments", &text[2..])),
        }
    }

    fn why_absent(&self, name: &str) -> String {
        let signatures = Signature::lookup(self.unit.input.signatures, name);
        match signatures.iter().map(|signature| signature.since).min() {
            Some(since) => {
                format!("'{name}' needs -cl-std=CL{}.{} or later", since / 100, since / 10 % 10)
            }
            None => format!("function '{name}' is not declared"),
        }
    }

    pub(super) fn call_as(
        &mut self,
        variant: Variant<'a>,
        args: &[Expr<'a>],
        span: Span,
    ) -> Result<Expr<'a>> {
        let Variant { func, lanes, .. } = variant;
        let Prototype { result, params, .. } = *func.prototype.get();
        if params.len() != args.len() {
            let name = func.name;
            let expected = params.len();
            let given = args.len();
            let text = format!("'{name}' takes {expected} arguments, but is given {given}");
            return Err(self.unit.diagnostics.conflict(span, text, func.span));
        }
        if !result.is_void() && !result.is_complete() {
            let text = format!("'{}' returns the incomplete type '{result}'", func.name);
            return self.error(span, text);
        }
        self.note_call(func, span)?;
        let pairs = params.iter().zip(args);
        let converted = pairs.map(|(param, arg)| self.implicit(arg, self.widened(param, variant)));
        let args: Exprs = converted.collect::<Result<_>>()?;
        let args = self.keep_all(&args);
        if lanes == 1 {
            return Ok(self.node(ExprKind::Call(func, args), result, span));
        }
        let component = match func.attributes.get().form {
            Form::Mask => params[0].ty.scalar().map(Num::mask),
            _ => result.scalar(),
        };
        let ty = component.map_or(result, |num| Ty::vector(num, lanes));
        Ok(self.node(ExprKind::CallEach(func, args), ty, span))
    }
}

/// The types of arguments, for a message.
pub(super) fn list_types(args: &[Expr]) -> String {
    args.iter().map(|arg| arg.ty.to_string()).collect::<Vec<_>>().join(", ")
}
