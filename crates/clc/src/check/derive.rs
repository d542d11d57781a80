//! Makes types from types: pointers, arrays, vectors, functions, structs and unions.

use super::Checker;
use crate::ast::{Attributes, VectorAttribute};
use crate::diagnostics::Result;
use crate::limits;
use crate::names::Name;
use crate::source::Span;
use crate::types::*;
use cruller_front::{Base, Num};
use cruller_ir::Space;
use std::cell::Cell;

/// A member of a struct or union, as it was declared.
pub struct Member<'a> {
    pub name: Name,
    pub ty: Ty<'a>,
    pub span: Span,
    pub align: Option<u64>,
    pub packed: bool,
}

impl<'a> Checker<'_, 'a> {
    /// Where a pointer points if its type does not say.
    pub fn default_space(&self) -> Space {
        if self.unit.dialect.generic_space { Space::Generic } else { Space::Private }
    }

    /// A pointer to a type that has an address space.
    pub fn pointer(&self, pointee: Ty<'a>) -> Ty<'a> {
        Kind::Pointer(self.keep(pointee)).into()
    }

    /// A pointer type that the source spells.
    pub fn pointer_to(&mut self, pointee: Ty<'a>, span: Span) -> Result<Ty<'a>> {
        if matches!(pointee.kind, Kind::Function(_)) {
            return self.error(span, "OpenCL C has no pointers to functions");
        }
        if pointee.is_handle() {
            return self.error(span, format!("a pointer cannot point to '{pointee}'"));
        }
        let pointer =
            self.pointer(pointee.in_space(pointee.quals.space.unwrap_or(self.default_space())));
        self.within_limits(pointer.depth(), 0, span).map(|()| pointer)
    }

    /// The type of a variable that is declared with `void` in place of `__auto_type`.
    pub fn inferred(&self, declared: Ty<'a>, given: Ty<'a>) -> Option<Ty<'a>> {
        match declared.pointee() {
            Some(pointee) => Some(
                self.pointer(self.inferred(pointee, given.pointee()?)?).qualified(declared.quals),
            ),
            None => declared.is_void().then(|| given.qualified(declared.quals)),
        }
    }

    pub fn array_of(&mut self, element: Ty<'a>, length: Option<u64>, span: Span) -> Result<Ty<'a>> {
        if !element.is_complete() || element.is_handle() {
            return self.error(span, format!("an array cannot hold '{element}'"));
        }
        let size = element.size().max(1).saturating_mul(length.unwrap_or(0));
        self.within_limits(element.depth().saturating_add(1), size, span)?;
        Ok(Ty {
            kind: Kind::Array(self.keep(Array { element: element.kind, length })),
            quals: element.quals,
        })
    }

    fn within_limits(&mut self, depth: u8, size: u64, span: Span) -> Result {
        self.unit.diagnostics.within(limits::TYPE_DEPTH, depth, "the depth of this type", span)?;
        self.unit.diagnostics.within(limits::TYPE_BYTES, size, "the size of this type", span)
    }

    pub fn vector_of(
        &mut self,
        element: Ty<'a>,
        attribute: VectorAttribute,
        span: Span,
    ) -> Result<Ty<'a>> {
        let lanes = match attribute {
            VectorAttribute::Lanes(lanes) => lanes,
            VectorAttribute::Bytes(bytes) => bytes / element.size().max(1),
        };
        match (element.scalar(), lanes) {
            (Some(num), 2 | 3 | 4 | 8 | 16) if num != Num::Bool && !num.is_wide() => {
                Ok(Ty::vector(num, lanes as u8).qualified(element.quals))
            }
            _ => self.error(span, format!("there is no vector of {lanes} '{element}'")),
        }
    }

    pub fn function_giving(
        &mut self,
        result: Ty<'a>,
        params: &'a [Param<'a>],
        is_variadic: bool,
        span: Span,
    ) -> Result<Ty<'a>> {
        let is_handle = result.is_handle() && result.base() != Some(Base::Sampler);
        if is_handle || matches!(result.kind, Kind::Array(_) | Kind::Function(_)) {
            return self.error(span, format!("a function cannot return '{result}'"));
        }
        if result.space() != Space::Private {
            return self.error(span, "a function's result cannot have an address space");
        }
        let prototype = Prototype { result: result.of_value(), params, is_variadic };
        Ok(Kind::Function(self.keep(prototype)).into())
    }

    /// The type of a parameter that was declared as `ty`.
    pub fn parameter_type(&mut self, ty: Ty<'a>, span: Span) -> Result<Ty<'a>> {
        match ty.kind {
            Kind::Array(_) | Kind::Function(_) => self.pointer_to(ty.element().unwrap_or(ty), span),
            Kind::Base(Base::Void) => self.error(span, "a parameter cannot be 'void'"),
            Kind::Block(_) => self.error(span, "a parameter cannot be a block"),
            Kind::Base(Base::Image(..)) | Kind::Pipe(_) if ty.space() == Space::Global => {
                Ok(ty.in_space(Space::Private))
            }
            _ if ty.space() != Space::Private => {
                self.error(span, "a parameter is private, and cannot have another address space")
            }
            _ => self.available(ty.in_space(Space::Private), span),
        }
    }

    pub fn new_record(&mut self, is_union: bool, tag: Name) -> &'a Record<'a> {
        self.record_count += 1;
        let tag = self.unit.names.text(tag);
        self.keep(Record { is_union, tag, id: self.record_count, layout: Cell::new(None) })
    }

    /// Lays out a struct or union. `pack` is the greatest alignment that a pragma allows.
    pub fn complete_record(
        &mut self,
        record: &'a Record<'a>,
        members: &[Member<'a>],
        attributes: &Attributes,
        pack: Option<u64>,
        span: Span,
    ) -> Result {
        let mut fields = Vec::new();
        let mut names = Vec::new();
        let mut size = 0u64;
        let mut align = attributes.align.unwrap_or(1);
        let mut depth = 0;
        for (index, member) in members.iter().enumerate() {
            let Member { name, ty, .. } = *member;
            self.check_member(member, index + 1 == members.len())?;
            let natural = if member.packed || attributes.packed { 1 } else { ty.align() };
            let member_align = natural.max(member.align.unwrap_or(1)).min(pack.unwrap_or(u64::MAX));
            let offset = if record.is_union { 0 } else { size.next_multiple_of(member_align) };
            size = size.max(offset + ty.size());
            align = align.max(member_align);
            depth = depth.max(ty.depth().saturating_add(1));
            self.within_limits(depth, size, member.span)?;
            match ty.layout().filter(|_| name == Name::NONE) {
                Some(inner) => names.extend(inner.names.iter().map(|entry| (entry.0, index))),
                None => names.push((name, index)),
            }
            fields.push(Field { name, ty, offset });
        }
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let text = format!("member '{}' is declared twice", self.unit.names.text(pair[0].0));
            let [earlier, later] = [pair[0], pair[1]].map(|(_, index)| members[index].span);
            return Err(self.unit.diagnostics.conflict(later, text, earlier));
        }
        if record.layout.get().is_some() {
            return self.error(span, format!("'{}' is defined twice", Kind::Record(record)));
        }
        let fields = self.keep_all(&fields);
        let names = self.keep_all(&names);
        let size = size.next_multiple_of(align);
        record.layout.set(Some(self.keep(Layout { fields, names, size, align, depth })));
        Ok(())
    }

    fn check_member(&mut self, &Member { ty, span, .. }: &Member<'a>, is_last: bool) -> Result {
        let is_flexible = is_last && ty.element().is_some();
        if !(ty.is_complete() || is_flexible)
            || ty.is_handle()
            || ty.innermost().base() == Some(Base::Event)
        {
            return self.error(span, format!("a member cannot have the type '{ty}'"));
        }
        if ty.quals.space.is_some() {
            return self.error(span, "a member cannot have an address space");
        }
        Ok(())
    }
}
