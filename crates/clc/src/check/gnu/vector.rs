//! Clang's functions on vectors.

use super::{Expansion, Gnu, math};
use crate::ast::{Expr, ExprKind};
use crate::check::Checker;
use crate::diagnostics::Result;
use crate::source::Span;
use crate::token::Tok;
use crate::types::Ty;

/// How two components are combined.
#[derive(Clone, Copy)]
pub enum Reduction {
    Operator(Tok),
    Function(Option<&'static str>, Option<&'static str>),
}

/// The library's functions for integers and for floating-point numbers.
fn elementwise_named(name: &str) -> Option<(Option<&'static str>, Option<&'static str>)> {
    Some(match name {
        "abs" => (Some("abs"), Some("fabs")),
        "max" => (Some("max"), Some("fmax")),
        "min" => (Some("min"), Some("fmin")),
        "add_sat" => (Some("add_sat"), None),
        "sub_sat" => (Some("sub_sat"), None),
        "bitreverse" => (Some("bit_reverse"), None),
        "popcount" => (Some("__gnu_popcount"), None),
        "clzg" => (Some("__gnu_clz"), None),
        "ctzg" => (Some("__gnu_ctz"), None),
        "fshl" => (Some("__gnu_funnel_left"), None),
        "fshr" => (Some("__gnu_funnel_right"), None),
        "maximum" => (None, Some("__gnu_maximum")),
        "minimum" => (None, Some("__gnu_minimum")),
        "frexp" | "ilogb" | "modf" | "powi" | "remquo" | "scalbn" | "signbit" | "sincos" => {
            return None;
        }
        _ => (None, Some(math::library_name(name)?)),
    })
}

pub fn named(name: &str) -> Option<Gnu> {
    if let Some(name) = name.strip_prefix("elementwise_") {
        return elementwise_named(name)
            .map(|(integers, floats)| Gnu::Elementwise(integers, floats));
    }
    if name == "shufflevector" {
        return Some(Gnu::Shuffle);
    }
    Some(Gnu::Reduce(match name.strip_prefix("reduce_")? {
        "add" => Reduction::Operator(Tok::Plus),
        "mul" => Reduction::Operator(Tok::Star),
        "and" => Reduction::Operator(Tok::Amp),
        "or" => Reduction::Operator(Tok::Pipe),
        "xor" => Reduction::Operator(Tok::Caret),
        name @ ("max" | "min" | "maximum" | "minimum") => {
            let (integers, floats) = elementwise_named(name)?;
            Reduction::Function(integers, floats)
        }
        _ => return None,
    }))
}

impl<'a> Checker<'_, 'a> {
    /// The result has the type of the arguments, which are not promoted.
    pub(super) fn elementwise(
        &mut self,
        for_integers: Option<&'a str>,
        for_floats: Option<&'a str>,
        args: &[Expr<'a>],
        span: Span,
    ) -> Expansion<'a> {
        let ty = args.first()?.ty.unqualified();
        let name = if ty.num()?.0.is_float() { for_floats } else { for_integers }?;
        if name != "ldexp" && args.iter().any(|arg| arg.ty.kind != ty.kind) {
            return None;
        }
        Some(self.call_for(name, ty, args, span)?.map(|result| self.converted(result, ty)))
    }

    pub(super) fn reduce(
        &mut self,
        reduction: Reduction,
        vector: Expr<'a>,
        span: Span,
    ) -> Expansion<'a> {
        let (num, lanes) = vector.ty.num().filter(|&(_, lanes)| lanes > 1)?;
        let (store, kept) = self.kept(vector, span);
        let mut total = self.components(kept, &[0], span);
        for lane in 1..lanes {
            let next = self.components(kept, &[lane], span);
            let combined = match reduction {
                Reduction::Operator(op) => self.binary(op, total, next, span),
                Reduction::Function(integers, floats) => {
                    self.elementwise(integers, floats, &[total, next], span)?
                }
            };
            let Ok(combined) = combined else { return Some(combined) };
            total = self.converted(combined, num.into());
        }
        Some(self.comma(store, total, span))
    }

    /// Picks components from two vectors that are laid end to end. An index of -1 leaves the choice open.
    pub(super) fn shuffle(
        &mut self,
        vectors: [Expr<'a>; 2],
        indices: &[Expr<'a>],
        span: Span,
    ) -> Expansion<'a> {
        let (num, lanes) = vectors[0].ty.num().filter(|&(_, lanes)| lanes > 1)?;
        if vectors[0].ty.kind != vectors[1].ty.kind || !matches!(indices.len(), 2 | 3 | 4 | 8 | 16)
        {
            return None;
        }
        let kept = vectors.map(|vector| self.kept(vector, span));
        let mut picked = Vec::new();
        for index in indices {
            let index = self
                .integer_value(index)
                .filter(|index| (-1..2 * i128::from(lanes)).contains(index))?;
            let index = index.max(0) as u8;
            picked.push(self.components(
                kept[usize::from(index / lanes)].1,
                &[index % lanes],
                span,
            ));
        }
        let ty = Ty::vector(num, picked.len() as u8);
        let result = self.node(ExprKind::Vector(self.keep_all(&picked)), ty, span);
        Some(self.after(&kept.map(|(store, _)| store), result, span))
    }

    pub fn convert_vector(&mut self, to: Ty<'a>, vector: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        if !to.is_vector() || to.lanes() != vector.ty.lanes() {
            return self
                .error(span, format!("cannot convert '{}' to '{to}' by components", vector.ty));
        }
        self.available(to, span).map(|to| self.conversion(vector, to, span))
    }
}
