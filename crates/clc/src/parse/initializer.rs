//! Initialisers, with designators and omitted braces. They are flattened as they are read.

use super::Parser;
use crate::ast::{Expr, ExprKind, Initializer, Part};
use crate::diagnostics::Result;
use crate::names::Name;
use crate::token::Tok;
use crate::types::{Kind, Ty};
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
        let (span, mut parts) = (self.peek().span, Parts::default());
        let length = if self.is(Tok::LBrace) {
            self.braced(ty, 0, &mut parts)?
        } else {
            let value = self.element_value()?;
            self.whole(ty, 0, value, &mut parts)?
        };
        if let Some(element) = ty.element().filter(|_| !ty.is_complete()) {
            ty = self.check.array_of(Ty { quals: ty.quals, ..element }, Some(length), span)?;
        }
        let covered = parts
            .list
            .iter()
            .try_fold(0, |end, part| (part.offset == end).then_some(end + part.size));
        Ok((
            ty,
            Initializer {
                parts: self.check.keep_all(&parts.list),
                is_partial: covered != Some(ty.size()),
            },
        ))
    }

    fn element_value(&mut self) -> Result<Expr<'a>> {
        let value = self.assignment()?;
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
            return self.check.error(value.span, "an array's initialiser needs braces");
        }
        let (given, room) = (value.ty.size(), if ty.is_complete() { ty.size() } else { u64::MAX });
        if given - 1 > room {
            self.check
                .unit
                .diagnostics
                .warn(value.span, format!("this string is too long for '{ty}'"));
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
                let (mut path, mut length) =
                    (Path::from_slice(&[Cursor { ty, offset, index: 0 }]), 0);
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
                None if parser.is(Tok::LBrace) => parser.braced(ty, offset, parts)?,
                None => {
                    let value = parser.element_value()?;
                    parser.whole(ty, offset, value, parts)?
                }
            });
            Ok(())
        })?;
        Ok(length.unwrap_or(0))
    }

    fn excess(&mut self) -> Result {
        let span = self.peek().span;
        self.check
            .unit
            .diagnostics
            .warn(span, "this initialiser is one too many, and is ignored".into());
        if self.is(Tok::LBrace) {
            self.skip_group(Tok::LBrace, Tok::RBrace);
            return Ok(());
        }
        self.assignment().map(drop)
    }

    /// Reads one item in the braces of an aggregate.
    fn element(&mut self, path: &mut Path<'a>, length: &mut u64, parts: &mut Parts<'a>) -> Result {
        if self.is(Tok::Dot) || self.is(Tok::LBracket) {
            self.designation(path)?;
        }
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
                return self
                    .check
                    .error(expr.span, "an empty aggregate's initialiser needs braces");
            }
            path.push(Cursor { ty, offset, index: 0 });
        }
        if let Some(cursor) = path.last_mut() {
            cursor.advance();
        }
        Ok(())
    }

    /// Reads designators and their `=`, and points the path at what they name.
    fn designation(&mut self, path: &mut Path<'a>) -> Result {
        path.truncate(1);
        loop {
            let (opener, top) = (self.next(), path.len() - 1);
            let ty = path[top].ty;
            if opener.kind == Tok::Dot {
                let name = self.name()?;
                if !designate_member(path, name.name) {
                    return self
                        .check
                        .error(name.span, format!("'{ty}' has no member '{}'", self.text(name)));
                }
            } else {
                path[top].index = u64::try_from(self.integer_constant()?).unwrap_or(u64::MAX);
                self.expect(Tok::RBracket)?;
            }
            let is_right_kind = opener.kind == Tok::Dot || ty.element().is_some();
            let Some((ty, offset)) = path[path.len() - 1].current().filter(|_| is_right_kind)
            else {
                return self
                    .check
                    .error(opener.span, format!("this designator names nothing in '{ty}'"));
            };
            if !self.is(Tok::Dot) && !self.is(Tok::LBracket) {
                return self.expect(Tok::Eq).map(drop);
            }
            path.push(Cursor { ty, offset, index: 0 });
        }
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
