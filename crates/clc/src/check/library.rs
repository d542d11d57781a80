//! Declares the built-in library's functions when their names are first called.

use super::Checker;
use crate::ast::{Attributes, Func};
use crate::names::Name;
use crate::source::Span;
use crate::types::{Param, Prototype, Quals, Ty};
use cruller_front::{Pointer, Shape, Signature};
use std::cell::Cell;

impl<'a> Checker<'_, 'a> {
    /// The overload of a built-in function whose parameters fit.
    pub(super) fn library_function(
        &mut self,
        name: &'a str,
        fits: impl Fn(&[Param]) -> bool,
    ) -> Option<&'a Func<'a>> {
        let name = self.unit.names.intern(name.as_bytes());
        self.overloads(name).find(|func| func.is_built_in && fits(func.prototype.get().params))
    }

    /// The overloads of `name` in the program, and then those in the library.
    pub(super) fn overloads(&mut self, name: Name) -> impl Iterator<Item = &'a Func<'a>> + use<'a> {
        let built_in = self.built_ins.get(name).unwrap_or_else(|| {
            let text = self.unit.names.text(name);
            let mut last = None;
            for signature in Signature::lookup(self.unit.input.signatures, text) {
                if signature.since <= self.unit.dialect.version {
                    last = Some(self.import(text, &signature, last));
                }
            }
            self.built_ins.set(name, Some(last));
            last
        });
        self.functions.get(name).into_iter().chain(built_in).flat_map(Func::overloads)
    }

    fn import(
        &self,
        name: &'a str,
        signature: &Signature,
        previous: Option<&'a Func<'a>>,
    ) -> &'a Func<'a> {
        let span = Span::default();
        let params =
            self.unit.arena.alloc_slice_fill_iter(signature.params.iter().map(|param| Param {
                align: 1,
                name: Name::NONE,
                ty: self.type_of(param.shape),
                span,
                spelling: None,
                broadcast: param.broadcast,
            }));
        let prototype =
            Prototype { result: self.type_of(signature.result), params, is_variadic: false };
        self.keep(Func {
            name,
            span,
            prototype: Cell::new(self.keep(prototype)),
            attributes: Cell::new(Attributes {
                overloadable: true,
                form: signature.form,
                ..Attributes::default()
            }),
            is_static: false,
            is_inline: Cell::new(false),
            is_kernel: Cell::new(false),
            is_built_in: true,
            body: Cell::new(None),
            id: Cell::new(None),
            synchronizes: Cell::new(false),
            previous,
        })
    }

    fn type_of(&self, shape: Shape) -> Ty<'a> {
        let Some(Pointer { space, is_const, is_volatile }) = shape.pointer else {
            return shape.base.into();
        };
        let quals = Quals { is_const, is_volatile, space: Some(space), ..Quals::default() };
        self.pointer(Ty::from(shape.base).qualified(quals))
    }
}
