//! Initialisers, with designators and omitted braces. They are flattened as they are read.

use super::Parser;
use crate::ast::{Expr, ExprKind, Initializer, Part};
use crate::diagnostics::Result;
use crate::names::Name;
use crate::token::Tok;
use crate::types::{Kind, Ty};
use crate::warning::Warning;
use smallvec::SmallVec;

/// An aggregate that is being filled, and the index of its next element.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    ty: Ty<'a>,
    offset: u64,
    index: u64,
}

impl<'a> Cursor<'a> {
    /// The type and offset of the next element, unless the aggregate is full.
    fn current(&self) -> Option<(Ty<'a>, u64)> {
        match self.ty.kind {
            Kind::Array(array) => {
                let element = Ty::from(array.element);
                let most = crate::limits::TYPE_BYTES / element.size().max(1);
                (self.index < array.length.unwrap_or(most))
                    .then(|| (element, self.offset + self.index * element.size()))
            }
            _ => {
                let field = self.ty.layout()?.fields.get(usize::try_from(self.index).ok()?)?;
                field.ty.is_complete().then_some((field.ty, self.offset + field.offset))
            }
        }
    }

    fn advance(&mut self) {
        let is_union = matches!(self.ty.kind, Kind::Record(record) if record.is_union);
        self.index = if is_union { u64::MAX } else { self.index + 1 };
    }
}

/// The aggregates from the innermost braces down to the next element.
type Path<'a> = SmallVec<[Cursor<'a>; 4]>;

/// The parts so far.
#[derive(Default)]
struct Parts<'a> {
    list: SmallVec<[Part<'a>; 4]>,
    /// The end of the furthest part.
    reach: u64,
}

impl<'a> Parts<'a> {
    fn push(&mut self, offset: u64, size: u64, value: Expr<'a>) {
        self.reach = self.reach.max(offset + size);
        self.list.push(Part { offset, size, value });
    }

    /// Forgets what was given for an object that is now initialised anew as a whole.
    fn forget(&mut self, offset: u64, size: u64) {
        if offset < self.reach {
            self.list
                .retain(|part| part.offset < offset || part.offset + part.size > offset + size);
        }
    }
}

fn is_char_array(ty: Ty) -> bool {
    ty.element().and_then(Ty::integer).is_some_and(|num| num.size() == 1)
}

fn is_string(expr: Expr) -> bool {
    matches!(expr.kind, ExprKind::Var(var) if var.name.is_empty()) && is_char_array(expr.ty)
}

impl<'a> Parser<'_, '_, 'a> {
    /// Reads the initialiser of an object, and gives its type, which the initialiser may complete.
    pub(super) fn initializer(&mut self, mut ty: Ty<'a>) -> Result<(Ty<'a>, Initializer<'a>)> {
        let span = self.peek().span;
        let mut parts = Parts::default();
        let length = self.object(ty, 0, &mut parts)?;
        if let Some(element) = ty.element().filter(|_| !ty.is_complete()) {
            ty = self.check.array_of(Ty { quals: ty.quals, ..element }, Some(length), span)?;
        }
        let parts = self.check.keep_all(&parts.list);
        let covered =
            parts.iter().try_fold(0, |end, part| (part.offset == end).then_some(end + part.size));
        Ok((ty, Initializer { parts, is_partial: covered != Some(ty.size()) }))
    }

    /// Reads what initialises a whole object. For an array it gives the number of elements.
    fn object(&mut self, ty: Ty<'a>, offset: u64, parts: &mut Parts<'a>) -> Result<u64> {
        if self.is(Tok::LBrace) {
            let outer = std::mem::replace(&mut self.check.watch.is_in_braces, true);
            let length = self.braced(ty, offset, parts);
            self.check.watch.is_in_braces = outer;
            return length;
        }
        let value = self.element_value()?;
        self.whole(ty, offset, value, parts)
    }

    pub(super) fn element_value(&mut self) -> Result<Expr<'a>> {
        let value = self.sequenced(Self::assignment)?;
        self.deepest = self.deepest.max(value.depth);
        Ok(value)
    }

    /// Initialises an object with one expression. For an array it gives the number of elements.
    fn whole(
        &mut self,
        ty: Ty<'a>,
        offset: u64,
        value: Expr<'a>,
        parts: &mut Parts<'a>,
    ) -> Result<u64> {
        if ty.element().is_none() {
            parts.push(offset, ty.size(), self.check.initial(value, ty)?);
            return Ok(1);
        }
        if !is_char_array(ty) || !is_string(value) {
            return self.error(value.span, "an array's initialiser needs braces");
        }
        let given = value.ty.size();
        let room = if ty.is_complete() { ty.size() } else { u64::MAX };
        if given - 1 > room {
            self.check.warn(
                Warning::ExcessInitializers,
                value.span,
                format!("this string is too long for '{ty}'"),
            );
        }
        parts.forget(offset, ty.size());
        parts.push(offset, given.min(room), value);
        Ok(given)
    }

    /// Reads `{ ... }`. For an array it gives the number of elements.
    fn braced(&mut self, ty: Ty<'a>, offset: u64, parts: &mut Parts<'a>) -> Result<u64> {
        self.nested(|parser| {
            let span = parser.expect(Tok::LBrace)?.span;
            parts.forget(offset, ty.size());
            let length = if ty.is_vector() {
                let mut components = SmallVec::<[Expr; 16]>::new();
                parser.list(|parser| parser.element_value().map(|value| components.push(value)))?;
                let vector = parser.check.vector_literal(ty, &components, true, span)?;
                parser.whole(ty, offset, vector, parts)?
            } else if !ty.is_aggregate() || (is_char_array(ty) && parser.is_lone_string()) {
                parser.single(ty, offset, parts)?
            } else {
                let mut path = Path::from_slice(&[Cursor { ty, offset, index: 0 }]);
                let mut length = 0;
                parser.list(|parser| parser.element(&mut path, &mut length, parts))?;
                length
            };
            parser.expect(Tok::RBrace).map(|_| length)
        })
    }

    fn is_lone_string(&self) -> bool {
        let strings =
            self.tokens[self.at..].iter().take_while(|token| token.kind == Tok::String).count();
        strings > 0 && matches!(self.peek_at(strings).kind, Tok::Comma | Tok::RBrace)
    }

    /// Reads items with commas between and perhaps after them, up to a `}`.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result) -> Result {
        while !self.is(Tok::RBrace) {
            item(self)?;
            if !self.eat(Tok::Comma) {
                break;
            }
        }
        Ok(())
    }

    /// Reads what stands in the braces around a scalar or a string.
    fn single(&mut self, ty: Ty<'a>, offset: u64, parts: &mut Parts<'a>) -> Result<u64> {
        let mut length = None;
        self.list(|parser| {
            length = Some(match length {
                Some(length) => parser.excess().map(|()| length)?,
                None => parser.object(ty, offset, parts)?,
            });
            Ok(())
        })?;
        Ok(length.unwrap_or(0))
    }

    fn excess(&mut self) -> Result {
        let span = self.peek().span;
        self.check.warn(
            Warning::ExcessInitializers,
            span,
            "this initialiser is one too many, and is ignored",
        );
        if self.is(Tok::LBrace) {
            self.skip_group(Tok::LBrace, Tok::RBrace);
            return Ok(());
        }
        self.assignment().map(drop)
    }

    /// Reads one item in the braces of an aggregate.
    fn element(&mut self, path: &mut Path<'a>, length: &mut u64, parts: &mut Parts<'a>) -> Result {
        let is_designated = self.is(Tok::Dot) || self.is(Tok::LBracket) || self.is_old_designator();
        match if is_designated { self.designation(path)? } else { 0 } {
            0 => self.next_value(path, length, parts),
            further => self.range_value(path, further, length, parts),
        }
    }

    /// Whether GNU's `member:` is next, which means `.member =`.
    fn is_old_designator(&self) -> bool {
        self.is_name() && self.peek_at(1).kind == Tok::Colon
    }

    /// Reads the value of the array element that the path points at, and gives it to so many
    /// further ones.
    fn range_value(
        &mut self,
        path: &mut Path<'a>,
        further: u64,
        length: &mut u64,
        parts: &mut Parts<'a>,
    ) -> Result {
        let span = self.peek().span;
        let array = path.len() - 1;
        let (ty, first) = path[array].current().expect("the designator names an element");
        let mut element = Parts::default();
        self.object(ty, 0, &mut element)?;
        if !element.list.iter().all(|part| part.value.looks_constant) {
            return self.error(span, "the initialiser of a range must be a constant");
        }
        self.spend_range_values(further.saturating_mul(element.list.len() as u64), span)?;
        parts.forget(first, (further + 1) * ty.size());
        for start in (0..=further).map(|index| first + index * ty.size()) {
            for part in &element.list {
                parts.push(start + part.offset, part.size, part.value);
            }
        }
        path[array].index += further;
        *length = (*length).max(path[0].index + 1);
        path[array].advance();
        Ok(())
    }

    /// Reads the value of the next element, or of its first scalar if braces are left out.
    fn next_value(
        &mut self,
        path: &mut Path<'a>,
        length: &mut u64,
        parts: &mut Parts<'a>,
    ) -> Result {
        let mut value = None;
        loop {
            let Some((ty, offset)) = next_element(path) else {
                return if value.is_none() { self.excess() } else { Ok(()) };
            };
            *length = (*length).max(path[0].index + 1);
            if value.is_none() && self.is(Tok::LBrace) {
                self.braced(ty, offset, parts)?;
                break;
            }
            let expr = value.map_or_else(|| self.element_value(), Ok)?;
            value = Some(expr);
            let fits = ty.layout().is_some() && expr.ty.kind == ty.kind
                || is_char_array(ty) && is_string(expr);
            if fits || !ty.is_aggregate() {
                self.whole(ty, offset, expr, parts)?;
                break;
            }
            if ty.size() == 0 {
                return self.error(expr.span, "an empty aggregate's initialiser needs braces");
            }
            path.push(Cursor { ty, offset, index: 0 });
        }
        if let Some(cursor) = path.last_mut() {
            cursor.advance();
        }
        Ok(())
    }

    /// Reads designators and their `=`, and points the path at what they name. If the last is
    /// GNU's `[first ... last]`, it gives the number of elements after the first.
    fn designation(&mut self, path: &mut Path<'a>) -> Result<u64> {
        path.truncate(1);
        loop {
            let span = self.peek().span;
            let whole = path[path.len() - 1].ty;
            let further = self.designator(path)?;
            let Some(((ty, offset), further)) = path[path.len() - 1].current().zip(further) else {
                return self.error(span, format!("this designator names nothing in '{whole}'"));
            };
            if further > 0 || !(self.is(Tok::Dot) || self.is(Tok::LBracket)) {
                let is_old = self.previous().kind == Tok::RBracket && !self.is(Tok::Eq);
                if is_old || self.eat(Tok::Colon) {
                    return Ok(further);
                }
                return self.expect(Tok::Eq).map(|_| further);
            }
            path.push(Cursor { ty, offset, index: 0 });
        }
    }

    /// Reads `.name` or `[index]`, and gives the number of further elements that it names;
    /// nothing if they do not all exist.
    fn designator(&mut self, path: &mut Path<'a>) -> Result<Option<u64>> {
        let top = path.len() - 1;
        let ty = path[top].ty;
        if self.is_old_designator() || self.next().kind == Tok::Dot {
            let name = self.name()?;
            if !designate_member(path, name.name) {
                let text = format!("'{ty}' has no member '{}'", self.text(name));
                return self.error(name.span, text);
            }
            return Ok(Some(0));
        }
        let (first, last) = self.integer_range()?.into_inner();
        self.expect(Tok::RBracket)?;
        let [first, last] = [first, last].map(|index| u64::try_from(index).unwrap_or(u64::MAX));
        path[top].index = first;
        let exists =
            ty.element().is_some() && Cursor { index: last, ..path[top] }.current().is_some();
        Ok(last.checked_sub(first).filter(|_| exists))
    }
}

/// Leaves the aggregates that are full, and gives the next element.
fn next_element<'a>(path: &mut Path<'a>) -> Option<(Ty<'a>, u64)> {
    loop {
        let current = path.last()?.current();
        if current.is_some() || path.len() == 1 {
            return current;
        }
        path.pop();
        path.last_mut()?.advance();
    }
}

/// Points the path at a member, through any anonymous structs and unions.
fn designate_member(path: &mut Path, name: Name) -> bool {
    while let Some(cursor) = path.last_mut()
        && let Some(layout) = cursor.ty.layout()
        && let Some(index) = layout.position(name)
    {
        cursor.index = index as u64;
        let field = layout.fields[index];
        if field.name == name {
            return true;
        }
        let offset = cursor.offset + field.offset;
        path.push(Cursor { ty: field.ty, offset, index: 0 });
    }
    false
}
