//! `__attribute__((...))` and `[[...]]`. One that changes what a program means is honoured or refused,
//! and any other that is not known is ignored.

use super::Parser;
use crate::ast::{Attributes, Availability, VectorAttribute};
use crate::attribute_names::*;
use crate::diagnostics::Result;
use crate::names::{Keyword, Name};
use crate::preprocess::Pragma;
use crate::token::{Tok, Token};
use crate::warning::Warning;
use cruller_front::{Form, Num};
use cruller_ir::{Inline, Unroll};

/// The alignment of the largest type, which `aligned` gives without an argument.
const DEFAULT_ALIGN: u64 = 128;
const MAX_ALIGN: u64 = 1 << 16;

impl Parser<'_, '_, '_> {
    pub(super) fn starts_bracketed_attributes(&self) -> bool {
        self.is(Tok::LBracket) && self.peek_at(1).kind == Tok::LBracket
    }

    /// Reads any number of attribute lists.
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Result {
        loop {
            let (open, close) = if self.eat_keyword(Keyword::Attribute) {
                (Tok::LParen, Tok::RParen)
            } else if self.starts_bracketed_attributes() {
                (Tok::LBracket, Tok::RBracket)
            } else {
                return Ok(());
            };
            self.expect(open)?;
            self.expect(open)?;
            loop {
                if self.is(Tok::Ident) && (open == Tok::LParen || self.attribute_vendor()?) {
                    self.nested(|parser| parser.attribute(attributes))?;
                }
                if !self.eat(Tok::Comma) {
                    break;
                }
            }
            self.expect(close)?;
            self.expect(close)?;
        }
    }

    /// Reads `vendor::` if it is next. It is false, and skips the attribute, if that means nothing.
    fn attribute_vendor(&mut self) -> Result<bool> {
        let first = self.text(self.peek());
        let mut is_known = standard_since(first).is_some();
        if self.peek_at(1).kind == Tok::Colon {
            self.at += 2;
            self.expect(Tok::Colon)?;
            is_known = is_known_vendor(first);
        }
        if !is_known {
            let name = self.next();
            self.unknown_attribute(name);
        }
        Ok(is_known)
    }

    fn unknown_attribute(&mut self, name: Token) {
        let text = format!("the attribute '{}' is unknown, and is ignored", self.text(name));
        self.check.warn(Warning::UnknownAttributes, name.span, text);
        self.skip_arguments();
    }

    fn skip_arguments(&mut self) {
        if self.is(Tok::LParen) {
            self.skip_group(Tok::LParen, Tok::RParen);
        }
    }

    /// Skips an attribute's arguments, and gives the string that they begin with, if any.
    fn reason(&mut self) -> Name {
        let first = self.peek_at(1);
        let has_reason = self.is(Tok::LParen) && first.kind == Tok::String;
        self.skip_arguments();
        if has_reason { first.name } else { Name::NONE }
    }

    fn machine_mode(&mut self) -> Result<Num> {
        let token = self.name()?;
        Ok(match without_underscores(self.text(token)) {
            "QI" | "byte" => Num::Char,
            "HI" => Num::Short,
            "SI" => Num::Int,
            "DI" | "word" | "pointer" => Num::Long,
            "TI" => Num::LongLong,
            "HF" => Num::Half,
            "SF" => Num::Float,
            "DF" => Num::Double,
            mode => return self.error(token.span, format!("the mode '{mode}' is not supported")),
        })
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Result {
        let token = self.next();
        let has_arguments = self.is(Tok::LParen);
        let is_library = self.check.unit.dialect.is_library;
        match without_underscores(self.text(token)) {
            "aligned" if has_arguments => {
                let align = self.parenthesized(Self::alignment)?;
                attributes.align = attributes.align.max(Some(align));
            }
            "aligned" => attributes.align = attributes.align.max(Some(DEFAULT_ALIGN)),
            "packed" => attributes.packed = true,
            "ext_vector_type" => {
                attributes.vector =
                    Some(VectorAttribute::Lanes(self.parenthesized(Self::positive)?))
            }
            "vector_size" => {
                attributes.vector =
                    Some(VectorAttribute::Bytes(self.parenthesized(Self::positive)?))
            }
            "opencl_unroll_hint" if has_arguments => {
                attributes.unroll = Some(Pragma::unroll_by(self.parenthesized(Self::positive)?));
            }
            "opencl_unroll_hint" => attributes.unroll = Some(Unroll::Always),
            "overloadable" => attributes.overloadable = true,
            "mode" => attributes.mode = Some(self.parenthesized(Self::machine_mode)?),
            "deprecated" => attributes.availability = Availability::Deprecated(self.reason()),
            "unavailable" => attributes.availability = Availability::Unavailable(self.reason()),
            "unused" | "used" | "maybe_unused" => attributes.may_be_unused = true,
            "noreturn" | "_Noreturn" => attributes.never_returns = true,
            "const" | "pure" => attributes.if_discarded = Some(Warning::UnusedValue),
            "warn_unused_result" | "nodiscard" => {
                attributes.if_discarded = Some(Warning::UnusedResult);
                self.skip_arguments();
            }
            name if let Some(space) = address_space(name) => attributes.space = Some(space),
            "weak" => attributes.weak = true,
            "always_inline" => attributes.inline = Some(Inline::Always),
            "noinline" => attributes.inline = Some(Inline::Never),
            "cold" => attributes.inline = Some(Inline::Cold),
            "reqd_work_group_size" => {
                attributes.required_group_size = Some(self.parenthesized(Self::group_size)?)
            }
            "intel_reqd_sub_group_size" => {
                attributes.sub_group_size = Some(self.parenthesized(Self::sub_group_size)?)
            }
            "intel_reqd_workgroup_walk_order" => self.parenthesized(Self::walk_order)?,
            "work_group_size_hint" => {
                attributes.group_size_hint = Some(self.parenthesized(Self::group_size)?)
            }
            "vec_type_hint" => {
                attributes.vec_type_hint = self.parenthesized(Self::type_name)?.base()
            }
            "elementwise" if is_library => attributes.form = Form::Elementwise,
            "elementwise_mask" if is_library => attributes.form = Form::Mask,
            "broadcast" if is_library => attributes.broadcast = true,
            "since" if is_library => attributes.since = self.parenthesized(Self::positive)? as u16,
            name if is_refused(name) => {
                return self.error(token.span, format!("the attribute '{name}' is not supported"));
            }
            name if is_unheard_of(name) => self.unknown_attribute(token),
            _ => self.skip_arguments(),
        }
        Ok(())
    }

    fn positive(&mut self) -> Result<u64> {
        let span = self.peek().span;
        match u64::try_from(self.integer_constant()?) {
            Ok(value @ 1..) => Ok(value),
            _ => self.error(span, "expected a number greater than zero"),
        }
    }

    pub(super) fn alignment(&mut self) -> Result<u64> {
        let span = self.peek().span;
        match self.positive()? {
            align if align.is_power_of_two() && align <= MAX_ALIGN => Ok(align),
            _ => {
                self.error(span, format!("an alignment must be a power of two, up to {MAX_ALIGN}"))
            }
        }
    }

    fn sub_group_size(&mut self) -> Result<u32> {
        let span = self.peek().span;
        let own = &self.check.unit.input.target.sub_group_sizes;
        let size = self.positive()?;
        match own.iter().find(|&&own| u64::from(own) == size) {
            Some(&size) => Ok(size),
            None => self.error(
                span,
                format!("sub-groups of {size} are required, but this device's have {own:?}"),
            ),
        }
    }

    /// Reads the order of the dimensions in which work-items fill the sub-groups.
    fn walk_order(&mut self) -> Result {
        for dimension in 0..3 {
            if dimension > 0 {
                self.expect(Tok::Comma)?;
            }
            let span = self.peek().span;
            if self.integer_constant()? != dimension {
                return self.error(span, "work-items fill sub-groups only in the order 0, 1, 2");
            }
        }
        Ok(())
    }

    fn group_size(&mut self) -> Result<[u64; 3]> {
        let x = self.positive()?;
        self.expect(Tok::Comma)?;
        let y = self.positive()?;
        self.expect(Tok::Comma)?;
        Ok([x, y, self.positive()?])
    }
}
