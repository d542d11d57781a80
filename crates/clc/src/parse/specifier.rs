//! Declaration specifiers: storage classes, qualifiers, and the type that declarators build on.

use super::Parser;
use crate::ast::Attributes;
use crate::check::{Binding, Member, StorageClass, Tag};
use crate::diagnostics::Result;
use crate::names::{Keyword, Name};
use crate::source::Span;
use crate::token::{Tok, Token};
use crate::types::{Kind, Quals, Ty};
use cruller_front::{Base, Num};
use cruller_ir::{Access, Space};

/// What comes before the declarators of a declaration.
#[derive(Clone, Copy)]
pub struct Specifiers<'a> {
    pub ty: Ty<'a>,
    /// The typedef or enumeration that named the type.
    pub spelling: Option<&'a str>,
    pub class: StorageClass,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

/// The words of a type, as they accumulate.
#[derive(Default)]
struct Words<'a> {
    /// A type other than the integers that `short`, `long` and a sign make.
    named: Option<Ty<'a>>,
    shorts: u8,
    longs: u8,
    signed: Option<bool>,
    conflicts: bool,
    access: Option<Access>,
}

impl<'a> Words<'a> {
    fn is_empty(&self) -> bool {
        self.named.is_none() && self.shorts == 0 && self.longs == 0 && self.signed.is_none()
    }

    fn name(&mut self, ty: impl Into<Ty<'a>>) {
        self.conflicts |= self.named.replace(ty.into()).is_some();
    }

    fn resolve(&self) -> Option<Ty<'a>> {
        let signed = self.signed.unwrap_or(true);
        let named = self.named.unwrap_or(Num::Int.into());
        let size = match (named.scalar(), self.shorts, self.longs) {
            _ if self.conflicts => return None,
            (_, 0, 0) if self.signed.is_none() => return Some(named),
            (Some(Num::Char), 0, 0) => 1,
            (Some(Num::Int), 1, 0) => 2,
            (Some(Num::Int), 0, 0) => 4,
            (Some(Num::Int), 0, 1 | 2) => 8,
            _ => return None,
        };
        Some(Num::int(size, signed).into())
    }
}

impl<'a> Parser<'_, '_, 'a> {
    /// Whether a declaration or a type name can begin with this token.
    pub(super) fn starts_type(&mut self, token: Token) -> bool {
        match self.keyword_of(token) {
            Some(keyword) => keyword.starts_declaration(),
            None => {
                token.kind == Tok::Ident
                    && matches!(self.check.lookup(token.name), Binding::Typedef(_))
            }
        }
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers<'a>> {
        let span = self.peek().span;
        let mut specifiers = Specifiers {
            ty: Ty::void(),
            spelling: None,
            class: StorageClass::None,
            is_inline: false,
            is_kernel: false,
            attributes: Attributes::default(),
        };
        let (mut words, mut quals) = (Words::default(), Quals::default());
        while self.is(Tok::Ident) {
            let token = self.peek();
            match self.keyword() {
                Some(Keyword::Attribute) => self.attributes(&mut specifiers.attributes)?,
                Some(_) if self.qualifier(&mut quals)? => {}
                Some(keyword) if keyword.starts_declaration() || keyword == Keyword::Extension => {
                    self.next();
                    self.specifier_keyword(keyword, token.span, &mut specifiers, &mut words)?;
                }
                None if words.is_empty()
                    && let Binding::Typedef(ty) = self.check.lookup(token.name) =>
                {
                    self.next();
                    words.name(*ty);
                    specifiers.spelling = Some(self.text(token));
                }
                _ => break,
            }
        }
        if words.is_empty() {
            let token = self.peek();
            return match self.is_name() && self.peek_at(1).kind != Tok::LParen {
                true => {
                    self.check.error(token.span, format!("'{}' is not a type", self.text(token)))
                }
                false => self.expected("a type"),
            };
        }
        let Some(mut ty) = words.resolve() else {
            return self.check.error(span, "these words do not make a type");
        };
        match (words.access, ty.base()) {
            (Some(access), Some(Base::Image(kind, _))) => {
                ty.kind = Kind::Base(Base::Image(kind, access))
            }
            (Some(_), _) => {
                return self.check.error(span, "only an image can have an access qualifier");
            }
            _ => {}
        }
        if ty.quals.space.zip(quals.space).is_some_and(|(a, b)| a != b) {
            return self.check.error(span, "a type cannot have two address spaces");
        }
        specifiers.ty = ty.qualified(quals);
        Ok(specifiers)
    }

    fn specifier_keyword(
        &mut self,
        keyword: Keyword,
        span: Span,
        specifiers: &mut Specifiers<'a>,
        words: &mut Words<'a>,
    ) -> Result {
        match keyword {
            Keyword::Void => words.name(Base::Void),
            Keyword::Bool => words.name(Num::Bool),
            Keyword::Char => words.name(Num::Char),
            Keyword::Int => words.name(Num::Int),
            Keyword::Half => words.name(Num::Half),
            Keyword::Float => words.name(Num::Float),
            Keyword::Double => words.name(self.check.available(Num::Double.into(), span)?),
            Keyword::Short => words.shorts = words.shorts.saturating_add(1),
            Keyword::Long => words.longs = words.longs.saturating_add(1),
            Keyword::Signed | Keyword::Unsigned => {
                let signed = keyword == Keyword::Signed;
                words.conflicts |= words.signed.replace(signed) == Some(!signed);
            }
            Keyword::Struct | Keyword::Union => {
                words.name(self.nested(|parser| parser.record(keyword == Keyword::Union, span))?);
            }
            Keyword::Enum => {
                words.name(self.nested(|parser| parser.enumeration(&mut specifiers.spelling))?)
            }
            Keyword::Typeof => {
                let mut ty = self.nested(Self::typeof_operand)?;
                ty.quals.space = ty.quals.space.filter(|&space| space != Space::Private);
                words.name(ty);
            }
            Keyword::ReadOnly | Keyword::WriteOnly | Keyword::ReadWrite => {
                let access = match keyword {
                    Keyword::ReadOnly => Access::ReadOnly,
                    Keyword::WriteOnly => Access::WriteOnly,
                    _ if self.check.unit.dialect.version >= 200 => Access::ReadWrite,
                    _ => {
                        return self.check.error(span, "'read_write' needs -cl-std=CL2.0 or later");
                    }
                };
                words.conflicts |= words.access.replace(access).is_some_and(|old| old != access);
            }
            Keyword::Alignas => {
                let align = match self.starts_type(self.peek_at(1)) {
                    true => self.parenthesized(Self::type_name)?.align(),
                    false => self.parenthesized(Self::alignment)?,
                };
                specifiers.attributes.align = specifiers.attributes.align.max(Some(align));
            }
            Keyword::Typedef | Keyword::Extern | Keyword::Static => {
                let class = match keyword {
                    Keyword::Typedef => StorageClass::Typedef,
                    Keyword::Extern => StorageClass::Extern,
                    _ => StorageClass::Static,
                };
                if ![StorageClass::None, class]
                    .contains(&std::mem::replace(&mut specifiers.class, class))
                {
                    return self.check.error(span, "a declaration cannot have two storage classes");
                }
            }
            Keyword::Automatic => {
                return self.check.error(span, "OpenCL C has no 'auto' or 'register'");
            }
            Keyword::Inline => specifiers.is_inline = true,
            Keyword::Kernel => specifiers.is_kernel = true,
            _ => {}
        }
        Ok(())
    }

    /// Reads a qualifier, if one is next.
    pub(super) fn qualifier(&mut self, quals: &mut Quals) -> Result<bool> {
        let (span, mut space) = (self.peek().span, None);
        match self.keyword() {
            Some(Keyword::Const) => quals.is_const = true,
            Some(Keyword::Volatile) => quals.is_volatile = true,
            Some(Keyword::Restrict) => quals.is_restrict = true,
            Some(Keyword::Global) => space = Some(Space::Global),
            Some(Keyword::Local) => space = Some(Space::Local),
            Some(Keyword::Constant) => space = Some(Space::Constant),
            Some(Keyword::Private) => space = Some(Space::Private),
            Some(Keyword::Generic) if self.check.unit.dialect.generic_space => {
                space = Some(Space::Generic)
            }
            Some(Keyword::Generic) => {
                return self
                    .check
                    .error(span, "the generic address space needs -cl-std=CL2.0 or later");
            }
            _ => return Ok(false),
        }
        if quals.space.zip(space).is_some_and(|(a, b)| a != b) {
            return self.check.error(span, "a type cannot have two address spaces");
        }
        quals.space = quals.space.or(space);
        self.next();
        Ok(true)
    }

    /// Reads the attributes and the tag after `struct`, `union` or `enum`. It also gives what
    /// the tag means, unless this is a definition or a declaration that hides that meaning.
    fn tag(&mut self, attributes: &mut Attributes) -> Result<(Token, Option<Tag<'a>>)> {
        self.attributes(attributes)?;
        if self.is(Tok::LBrace) {
            return Ok((self.peek(), None));
        }
        let tag = self.name()?;
        let declares = self.is(Tok::LBrace) || self.is(Tok::Semi);
        let meaning =
            self.check.scopes.tag(tag.name).filter(|&(_, is_innermost)| is_innermost || !declares);
        Ok((tag, meaning.map(|(meaning, _)| meaning)))
    }

    fn other_tag<T>(&mut self, tag: Token) -> Result<T> {
        self.check
            .error(tag.span, format!("the tag '{}' already has another meaning", self.text(tag)))
    }

    fn record(&mut self, is_union: bool, span: Span) -> Result<Ty<'a>> {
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
            let (pack, mut members) = (self.pack, Vec::new());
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
            return self.check.error(span, "a member cannot have a storage class");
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
            let declaration = self.named_declarator(&specifiers)?;
            if self.is(Tok::Colon) {
                return self.check.error(declaration.span, "OpenCL C has no bit-fields");
            }
            let Attributes { align, packed, .. } = declaration.attributes;
            members.push(Member {
                name: declaration.name,
                ty: declaration.ty,
                span: declaration.span,
                align,
                packed,
            });
            if !self.eat(Tok::Comma) {
                // Clang lets the last member go without its semicolon.
                return if self.is(Tok::RBrace) {
                    Ok(())
                } else {
                    self.expect(Tok::Semi).map(drop)
                };
            }
        }
    }

    fn enumeration(&mut self, spelling: &mut Option<&'a str>) -> Result<Num> {
        let mut attributes = Attributes::default();
        let (tag, meaning) = self.tag(&mut attributes)?;
        *spelling = Some(self.check.unit.arena.alloc_str(&["enum ", self.text(tag)].concat()));
        match (meaning, self.eat(Tok::LBrace)) {
            (Some(Tag::Enum(num)), false) => return Ok(num.unwrap_or(Num::UInt)),
            (None, false) => {
                self.check.scopes.set_tag(tag.name, Tag::Enum(None), tag.span);
                return Ok(Num::UInt);
            }
            (None | Some(Tag::Enum(None)), true) => {}
            _ => return self.other_tag(tag),
        }
        let mut enumerators = Vec::<(Token, i128)>::new();
        loop {
            let name = self.name()?;
            self.attributes(&mut Attributes::default())?;
            let following = enumerators.last().map_or(0, |last| last.1 + 1);
            let value = if self.eat(Tok::Eq) { self.integer_constant()? } else { following };
            let mut types = [Num::Int, Num::UInt, Num::Long, Num::ULong].into_iter();
            let Some(num) = types.find(|num| num.holds(value)) else {
                return self.check.error(name.span, "this enumerator is too large for any type");
            };
            self.check.bind(name.name, Binding::Enumerator(num, value as u64), name.span)?;
            enumerators.push((name, value));
            if !self.eat(Tok::Comma) || self.is(Tok::RBrace) {
                break;
            }
        }
        self.expect(Tok::RBrace)?;
        self.attributes(&mut attributes)?;
        let num = enumeration_type(&enumerators, attributes.packed);
        for &(name, value) in enumerators.iter().filter(|(_, value)| !Num::Int.holds(*value)) {
            self.check.rebind(name.name, Binding::Enumerator(num, value as u64));
        }
        if tag.name != Name::NONE {
            self.check.scopes.set_tag(tag.name, Tag::Enum(Some(num)), tag.span);
        }
        Ok(num)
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
