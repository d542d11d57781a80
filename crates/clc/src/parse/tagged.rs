//! Structs, unions and enumerations.

use super::Parser;
use crate::ast::{Attributes, Declaration, StorageClass};
use crate::check::{Binding, Member, Tag};
use crate::diagnostics::Result;
use crate::names::Name;
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::types::{Kind, Ty};
use cruller_front::Num;

impl<'a> Parser<'_, '_, 'a> {
    /// Reads the attributes and the tag after `struct`, `union` or `enum`. It also gives what
    /// the tag means, unless this is a definition or a declaration that hides that meaning.
    fn tag(&mut self, attributes: &mut Attributes) -> Result<(Token, Option<Tag<'a>>)> {
        self.attributes(attributes)?;
        if self.is(Tok::LBrace) || self.is(Tok::Colon) {
            return Ok((self.peek(), None));
        }
        let tag = self.name()?;
        let declares = self.is(Tok::LBrace) || self.is(Tok::Semi) || self.has_underlying_type();
        let meaning =
            self.check.scopes.tag(tag.name).filter(|&(_, is_innermost)| is_innermost || !declares);
        Ok((tag, meaning.map(|(meaning, _)| meaning)))
    }

    fn other_tag<T>(&mut self, tag: Token) -> Result<T> {
        self.error(tag.span, format!("the tag '{}' already has another meaning", self.text(tag)))
    }

    /// Reads what follows `struct` or `union`.
    pub(super) fn record(&mut self, is_union: bool, span: Span) -> Result<Ty<'a>> {
        let mut attributes = Attributes::default();
        let record = match self.tag(&mut attributes)? {
            (_, Some(Tag::Record(record))) if record.is_union == is_union => record,
            (tag, Some(_)) => return self.other_tag(tag),
            (tag, None) => {
                let record = self.check.new_record(is_union, tag.name);
                if tag.name != Name::NONE {
                    self.check.scopes.set_tag(tag.name, Tag::Record(record), tag.span);
                }
                record
            }
        };
        self.apply_pragmas();
        if self.eat(Tok::LBrace) {
            let pack = self.pack;
            let mut members = Vec::new();
            while !self.is(Tok::RBrace) && !self.is(Tok::End) {
                self.recovering(|parser| parser.members(&mut members))?;
            }
            self.expect(Tok::RBrace)?;
            self.attributes(&mut attributes)?;
            self.check.complete_record(record, &members, &attributes, pack, span)?;
        }
        Ok(Kind::Record(record).into())
    }

    /// Reads one declaration within a struct or union.
    fn members(&mut self, members: &mut Vec<Member<'a>>) -> Result {
        if self.eat(Tok::Semi) || self.static_assertion()? {
            return Ok(());
        }
        let span = self.peek().span;
        let specifiers = self.specifiers()?;
        if specifiers.class != StorageClass::None {
            return self.error(span, "a member cannot have a storage class");
        }
        if self.eat(Tok::Semi) {
            if matches!(specifiers.ty.kind, Kind::Record(record) if record.tag.is_empty())
                && specifiers.spelling.is_none()
            {
                let Attributes { align, packed, .. } = specifiers.attributes;
                members.push(Member { name: Name::NONE, ty: specifiers.ty, span, align, packed });
            }
            return Ok(());
        }
        loop {
            let Declaration { name, ty, span, attributes, .. } =
                self.named_declarator(&specifiers)?;
            if self.is(Tok::Colon) {
                return self.error(span, "OpenCL C has no bit-fields");
            }
            let Attributes { align, packed, .. } = attributes;
            members.push(Member { name, ty, span, align, packed });
            if !self.eat(Tok::Comma) {
                break;
            }
        }
        // Clang lets the last member go without its semicolon.
        if self.is(Tok::RBrace) { Ok(()) } else { self.expect(Tok::Semi).map(drop) }
    }

    fn has_underlying_type(&mut self) -> bool {
        self.is(Tok::Colon) && self.starts_type(self.peek_at(1))
    }

    /// Reads the `: type` of an enumeration, if it is next.
    fn underlying_type(&mut self) -> Result<Option<Num>> {
        if !self.has_underlying_type() {
            return Ok(None);
        }
        let span = self.next().span;
        let ty = self.specifiers()?.ty;
        match ty.integer().filter(|num| !num.is_wide()) {
            None => self.error(span, format!("an enumeration cannot have the type '{ty}'")),
            num => Ok(num),
        }
    }

    /// Reads what follows `enum`.
    pub(super) fn enumeration(&mut self, spelling: &mut Option<&'a str>) -> Result<Ty<'a>> {
        let mut attributes = Attributes::default();
        let (tag, meaning) = self.tag(&mut attributes)?;
        *spelling = Some(self.check.unit.arena.alloc_str(&["enum ", self.text(tag)].concat()));
        let fixed = self.underlying_type()?;
        match (meaning, self.eat(Tok::LBrace)) {
            (Some(Tag::Enum(ty, _)), false) => return Ok(ty),
            (None, false) => {
                let ty = fixed.unwrap_or(Num::UInt).into();
                self.check.scopes.set_tag(tag.name, Tag::Enum(ty, false), tag.span);
                return Ok(ty);
            }
            (None | Some(Tag::Enum(_, false)), true) => {}
            _ => return self.other_tag(tag),
        }
        let enumerators = self.enumerators(fixed)?;
        self.expect(Tok::RBrace)?;
        self.attributes(&mut attributes)?;
        let num = fixed.unwrap_or_else(|| enumeration_type(&enumerators, attributes.packed));
        if attributes.align.is_some_and(|align| align != num.size()) {
            let text = "an enumeration cannot be 'aligned'; put that on a typedef of it";
            return self.error(self.previous().span, text);
        }
        for &(name, value) in enumerators.iter().filter(|(_, value)| !Num::Int.holds(*value)) {
            self.check.rebind(name.name, Binding::Enumerator(num, value as u64));
        }
        let ty = self.check.enumeration_type(num, enumerators);
        if tag.name != Name::NONE {
            self.check.scopes.set_tag(tag.name, Tag::Enum(ty, true), tag.span);
        }
        Ok(ty)
    }

    /// Declares each enumerator as it is read, and gives its name and its value.
    fn enumerators(&mut self, fixed: Option<Num>) -> Result<Vec<(Token, i128)>> {
        let mut enumerators = Vec::<(Token, i128)>::new();
        loop {
            let name = self.name()?;
            let mut attributes = Attributes::default();
            self.attributes(&mut attributes)?;
            self.check.note_availability(name.span, &attributes);
            let following = enumerators.last().map_or(0, |last| last.1 + 1);
            let value = if self.eat(Tok::Eq) { self.integer_constant()? } else { following };
            let mut types = [Num::Int, Num::UInt, Num::Long, Num::ULong].into_iter();
            if let Some(num) = fixed.filter(|num| !num.holds(value)) {
                return self.error(name.span, format!("'{}' cannot hold {value}", num.name()));
            }
            let Some(num) = fixed.or_else(|| types.find(|num| num.holds(value))) else {
                return self.error(name.span, "this enumerator is too large for any type");
            };
            self.check.bind(
                name.name,
                Binding::Enumerator(num, num.bits(value) as u64),
                name.span,
            )?;
            enumerators.push((name, value));
            if !self.eat(Tok::Comma) || self.is(Tok::RBrace) {
                return Ok(enumerators);
            }
        }
    }
}

/// The first type that holds every enumerator; it is unsigned unless one is negative.
fn enumeration_type(enumerators: &[(Token, i128)], packed: bool) -> Num {
    let signed = enumerators.iter().any(|(_, value)| *value < 0);
    let sizes = [1, 2, 4].into_iter().filter(|&size| packed || size == 4);
    let mut types = sizes.map(|size| Num::int(size, signed));
    types
        .find(|num| enumerators.iter().all(|(_, value)| num.holds(*value)))
        .unwrap_or(Num::int(8, signed))
}
