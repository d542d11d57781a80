//! `__attribute__((...))`. One that changes what a program means is honoured or refused, and any
//! other that is not known is ignored.

use super::Parser;
use crate::ast::{Attributes, VectorAttribute};
use crate::attribute_names::{is_refused, without_underscores};
use crate::diagnostics::Result;
use crate::names::Keyword;
use crate::preprocess::Pragma;
use crate::token::Tok;
use cruller_front::Form;
use cruller_ir::{Inline, Unroll};

/// The alignment of the largest type, which `aligned` gives without an argument.
const DEFAULT_ALIGN: u64 = 128;
const MAX_ALIGN: u64 = 1 << 16;

impl Parser<'_, '_, '_> {
    /// Reads any number of attribute lists.
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Result {
        while self.eat_keyword(Keyword::Attribute) {
            self.parenthesized(|parser| {
                parser.parenthesized(|parser| {
                    loop {
                        if parser.is(Tok::Ident) {
                            parser.nested(|parser| parser.attribute(attributes))?;
                        }
                        if !parser.eat(Tok::Comma) {
                            return Ok(());
                        }
                    }
                })
            })?;
        }
        Ok(())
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
            _ if has_arguments => self.skip_group(Tok::LParen, Tok::RParen),
            _ => {}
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
