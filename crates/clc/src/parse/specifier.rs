//! Declaration specifiers: storage classes, qualifiers, and the type that declarators build on.

use super::Parser;
use crate::ast::{Attributes, StorageClass};
use crate::check::Binding;
use crate::diagnostics::Result;
use crate::names::Keyword;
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
    /// Whether the initialiser gives the type, which until then is `void`.
    pub is_inferred: bool,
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
    is_pipe: bool,
}

impl<'a> Words<'a> {
    fn is_empty(&self) -> bool {
        self.named.is_none() && self.shorts == 0 && self.longs == 0 && self.signed.is_none()
    }

    fn name(&mut self, ty: impl Into<Ty<'a>>) {
        self.conflicts |= self.named.replace(ty.into()).is_some();
    }

    fn grant(&mut self, access: Access) {
        self.conflicts |= self.access.replace(access).is_some_and(|old| old != access);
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
            (Some(Num::Int), 0, 1) => 8,
            (Some(Num::Int), 0, 2) => 16,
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
            is_inferred: false,
            attributes: Attributes::default(),
        };
        let mut words = Words::default();
        let mut quals = Quals::default();
        while self.is(Tok::Ident) || self.starts_bracketed_attributes() {
            let token = self.peek();
            match self.keyword() {
                _ if token.kind == Tok::LBracket => self.attributes(&mut specifiers.attributes)?,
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
                    self.check.check_availability(token)?;
                    words.name(*ty);
                    specifiers.spelling = Some(self.text(token));
                }
                // Programs from before pipes use the word as a name, so it is a keyword only before a type.
                None if words.is_empty()
                    && self.text(token) == "pipe"
                    && self.starts_type(self.peek_at(1)) =>
                {
                    self.next();
                    words.is_pipe = true;
                }
                _ => break,
            }
        }
        if words.is_empty() {
            let token = self.peek();
            if self.is_name() && self.peek_at(1).kind != Tok::LParen {
                return self.error(token.span, format!("'{}' is not a type", self.text(token)));
            }
            return self.expected("a type");
        }
        if let Some(space) = specifiers.attributes.space.take()
            && quals.space.replace(space).is_some_and(|other| other != space)
        {
            return self.error(span, "a type cannot have two address spaces");
        }
        specifiers.ty = self.specified_type(&words, quals, span)?;
        Ok(specifiers)
    }

    fn specified_type(&mut self, words: &Words<'a>, quals: Quals, span: Span) -> Result<Ty<'a>> {
        let Some(mut ty) = words.resolve() else {
            return self.error(span, "these words do not make a type");
        };
        match (words.access, ty.base()) {
            _ if words.is_pipe => ty = self.check.pipe_of(ty, words.access, span)?,
            (Some(access), None) if let Kind::Pipe(pipe) = ty.kind => {
                ty = self.check.pipe_of(pipe.packet.into(), Some(access), span)?
            }
            (Some(access), Some(Base::Image(kind, _))) => {
                ty.kind = Kind::Base(Base::Image(kind, access))
            }
            (Some(_), _) => {
                return self.error(span, "only an image or a pipe can have an access qualifier");
            }
            _ => {}
        }
        if ty.quals.space.zip(quals.space).is_some_and(|(a, b)| a != b) {
            return self.error(span, "a type cannot have two address spaces");
        }
        Ok(ty.qualified(quals))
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
            Keyword::Int128 => words.longs = words.longs.saturating_add(2),
            // Narrower ones would not be promoted, and so are not `char` or `short`.
            Keyword::BitInt => match self.parenthesized(Self::integer_constant)? {
                32 => words.name(Num::Int),
                bits @ (64 | 128) => words.longs = words.longs.saturating_add(bits as u8 / 64),
                _ => return self.error(span, "a '_BitInt' must have 32, 64 or 128 bits"),
            },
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
            Keyword::TypeofUnqual => words.name(self.nested(Self::typeof_operand)?.unqualified()),
            Keyword::AutoType => {
                specifiers.is_inferred = true;
                words.name(Base::Void);
            }
            Keyword::Noreturn => specifiers.attributes.never_returns = true,
            Keyword::ReadOnly => words.grant(Access::ReadOnly),
            Keyword::WriteOnly => words.grant(Access::WriteOnly),
            Keyword::ReadWrite if self.check.unit.dialect.version >= 200 => {
                words.grant(Access::ReadWrite)
            }
            Keyword::ReadWrite => {
                return self.error(span, "'read_write' needs -cl-std=CL2.0 or later");
            }
            Keyword::Alignas => {
                let align = match self.starts_type(self.peek_at(1)) {
                    true => self.parenthesized(Self::type_name)?.align(),
                    false => self.parenthesized(Self::alignment)?,
                };
                specifiers.attributes.align = specifiers.attributes.align.max(Some(align));
            }
            Keyword::Typedef => self.set_class(specifiers, StorageClass::Typedef, span)?,
            Keyword::Extern => self.set_class(specifiers, StorageClass::Extern, span)?,
            Keyword::Static => self.set_class(specifiers, StorageClass::Static, span)?,
            Keyword::Automatic => {
                return self.error(span, "OpenCL C has no 'auto' or 'register'");
            }
            Keyword::Inline => specifiers.is_inline = true,
            Keyword::Kernel => specifiers.is_kernel = true,
            _ => {}
        }
        Ok(())
    }

    fn set_class(
        &mut self,
        specifiers: &mut Specifiers,
        class: StorageClass,
        span: Span,
    ) -> Result {
        let old = std::mem::replace(&mut specifiers.class, class);
        if old != StorageClass::None && old != class {
            return self.error(span, "a declaration cannot have two storage classes");
        }
        Ok(())
    }

    /// Reads a qualifier, if one is next.
    pub(super) fn qualifier(&mut self, quals: &mut Quals) -> Result<bool> {
        let span = self.peek().span;
        let mut space = None;
        match self.keyword() {
            Some(Keyword::Const) => quals.is_const = true,
            Some(Keyword::Volatile) => quals.is_volatile = true,
            Some(Keyword::Restrict) => quals.is_restrict = true,
            Some(Keyword::Nullability) => {}
            Some(Keyword::Global) => space = Some(Space::Global),
            Some(Keyword::Local) => space = Some(Space::Local),
            Some(Keyword::Constant) => space = Some(Space::Constant),
            Some(Keyword::Private) => space = Some(Space::Private),
            Some(Keyword::Generic) if self.check.unit.dialect.generic_space => {
                space = Some(Space::Generic)
            }
            Some(Keyword::Generic) => {
                return self.error(span, "the generic address space needs -cl-std=CL2.0 or later");
            }
            _ => return Ok(false),
        }
        if quals.space.zip(space).is_some_and(|(a, b)| a != b) {
            return self.error(span, "a type cannot have two address spaces");
        }
        quals.space = quals.space.or(space);
        self.next();
        Ok(true)
    }
}
