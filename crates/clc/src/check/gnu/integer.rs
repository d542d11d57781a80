//! Functions of bits, which are constants if their arguments are, and arithmetic that tells of overflow.

use super::{Expansion, Gnu};
use crate::ast::Expr;
use crate::check::Checker;
use crate::diagnostics::Result;
use crate::source::Span;
use crate::token::Tok;
use crate::types::Ty;
use cruller_front::Num;

#[derive(Clone, Copy, PartialEq)]
pub enum BitFunction {
    LeadingZeros,
    TrailingZeros,
    Population,
    Parity,
    FirstSet,
    RedundantSigns,
    SwapBytes,
    Reverse,
    RotateLeft,
    RotateRight,
}

use BitFunction::*;

impl BitFunction {
    /// The library has it for each unsigned type, with a result of that type.
    fn library_name(self) -> &'static str {
        match self {
            LeadingZeros => "clz",
            TrailingZeros => "__gnu_ctz",
            Population => "__gnu_popcount",
            Parity => "__gnu_parity",
            FirstSet => "__gnu_ffs",
            RedundantSigns => "__gnu_clrsb",
            SwapBytes => "__gnu_bswap",
            Reverse => "bit_reverse",
            RotateLeft => "rotate",
            RotateRight => "__gnu_rotate_right",
        }
    }

    fn counts(self) -> bool {
        !matches!(self, SwapBytes | Reverse | RotateLeft | RotateRight)
    }

    /// Its value for an argument of `width` bits. Bits of the result beyond those mean nothing.
    fn fold(self, x: u64, count: u64, width: u32) -> u64 {
        let spare = u64::BITS - width;
        let rotate_left =
            |count: u32| x << (count % width) | x >> ((width - count % width) % width);
        let signed = (x << spare) as i64 >> spare;
        match self {
            LeadingZeros => (x.leading_zeros() - spare).into(),
            TrailingZeros => x.trailing_zeros().min(width).into(),
            Population => x.count_ones().into(),
            Parity => (x.count_ones() % 2).into(),
            FirstSet if x == 0 => 0,
            FirstSet => (x.trailing_zeros() + 1).into(),
            RedundantSigns => ((signed ^ signed >> 63).leading_zeros() - spare - 1).into(),
            SwapBytes => x.swap_bytes() >> spare,
            Reverse => x.reverse_bits() >> spare,
            RotateLeft => rotate_left(count as u32),
            RotateRight => rotate_left((count as u32).wrapping_neg()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Alignment {
    Up,
    Down,
    Test,
}

pub fn named(name: &str) -> Option<Gnu> {
    match name {
        "abs" => return Some(Gnu::Absolute(Num::Int)),
        "labs" | "llabs" => return Some(Gnu::Absolute(Num::Long)),
        "align_up" => return Some(Gnu::Align(Alignment::Up)),
        "align_down" => return Some(Gnu::Align(Alignment::Down)),
        "is_aligned" => return Some(Gnu::Align(Alignment::Test)),
        _ => {}
    }
    if let Some(name) = name.strip_suffix("_overflow") {
        return overflow_named(name);
    }
    const STEMS: [(&str, BitFunction); 10] = [
        ("clz", LeadingZeros),
        ("ctz", TrailingZeros),
        ("popcount", Population),
        ("parity", Parity),
        ("ffs", FirstSet),
        ("clrsb", RedundantSigns),
        ("bswap", SwapBytes),
        ("bitreverse", Reverse),
        ("rotateleft", RotateLeft),
        ("rotateright", RotateRight),
    ];
    let (function, suffix) =
        STEMS.iter().find_map(|&(stem, function)| Some((function, name.strip_prefix(stem)?)))?;
    let num = match (function, suffix, function.counts()) {
        (LeadingZeros | TrailingZeros | Population | SwapBytes, "g", _) => {
            return Some(Gnu::Bits(function, None));
        }
        (Reverse | RotateLeft | RotateRight, "8", _) => Num::UChar,
        (LeadingZeros | TrailingZeros, "s", _) | (_, "16", false) => Num::UShort,
        (_, "", true) | (_, "32", false) => Num::UInt,
        // Programs that use the forms for `long long` mean 64 bits.
        (_, "l" | "ll", true) | (_, "64", false) => Num::ULong,
        _ => return None,
    };
    Some(Gnu::Bits(function, Some(num)))
}

/// `add`, or a form for one type such as `sadd` or `umull`.
fn overflow_named(name: &str) -> Option<Gnu> {
    let stems = [("add", Tok::Plus), ("sub", Tok::Minus), ("mul", Tok::Star)];
    let (op, affixes) = stems.iter().find_map(|&(stem, op)| Some((op, name.split_once(stem)?)))?;
    let num = match affixes {
        ("", "") => None,
        (sign @ ("s" | "u"), "") => Some(Num::int(4, sign == "s")),
        (sign @ ("s" | "u"), "l" | "ll") => Some(Num::int(8, sign == "s")),
        _ => return None,
    };
    Some(Gnu::Overflow(op, num))
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn call_bits(
        &mut self,
        function: BitFunction,
        given: Option<Num>,
        args: &[Expr<'a>],
        span: Span,
    ) -> Expansion<'a> {
        let num = given.or(args.first()?.ty.integer()).filter(|num| !num.is_wide())?;
        if let (&[x, fallback], LeadingZeros | TrailingZeros, None) = (args, function, given) {
            let (test, kept) = if x.looks_constant { (x, x) } else { self.kept(x, span) };
            let count = self.call_bits(function, None, &[kept], span)?;
            return Some(count.and_then(|count| self.conditional(test, count, fallback, span)));
        }
        let unsigned = Num::int(num.size(), false);
        let result = if function.counts() { Num::Int } else { num };
        let arity = 1 + usize::from(matches!(function, RotateLeft | RotateRight));
        if args.len() != arity || args.iter().any(|arg| arg.ty.scalar().is_none()) {
            return None;
        }
        let args: Vec<Expr> = args.iter().map(|arg| self.converted(arg, unsigned.into())).collect();
        let known = |arg: &Expr<'a>| arg.looks_constant.then(|| self.evaluate(arg))?;
        if let Some(bits) = args.iter().map(known).collect::<Option<Vec<_>>>() {
            let folded =
                function.fold(bits[0] as u64, bits[arity - 1] as u64, 8 * num.size() as u32);
            return Some(Ok(self.constant(result, folded, span)));
        }
        let call = self.call_for(function.library_name(), unsigned.into(), &args, span)?;
        Some(call.map(|call| self.converted(call, result.into())))
    }

    pub(super) fn absolute(&mut self, num: Num, value: Expr<'a>, span: Span) -> Expansion<'a> {
        value.ty.scalar()?;
        let value = self.converted(value, num.into());
        if let Some(known) = self.small_constant(value) {
            return Some(Ok(self.constant(num, known.unsigned_abs() as u64, span)));
        }
        Some(
            self.call_for("abs", num.into(), &[value], span)?
                .map(|size| self.converted(size, num.into())),
        )
    }

    /// A pointer is moved rather than made anew, so that it is still known to be within its object.
    pub(super) fn align(
        &mut self,
        how: Alignment,
        value: Expr<'a>,
        alignment: Expr<'a>,
        span: Span,
    ) -> Expansion<'a> {
        alignment.ty.integer()?;
        let word = Ty::from(Num::ULong);
        let steps = match value.ty.pointee() {
            Some(pointee) => self.pointer(Ty::void().in_space(pointee.space())),
            None => value.ty.integer()?.into(),
        };
        let (first, kept) =
            if value.looks_constant { (value, value) } else { self.kept(value, span) };
        let mut expand = || -> Result<Expr<'a>> {
            let mask = self.binary(
                Tok::Minus,
                self.converted(alignment, word),
                self.constant(Num::ULong, 1, span),
                span,
            )?;
            let bits = self.converted(kept, word);
            let bits =
                if how == Alignment::Up { self.unary(Tok::Minus, bits, span)? } else { bits };
            let distance = self.binary(Tok::Amp, bits, mask, span)?;
            let (result, ty) = match how {
                Alignment::Test => (self.unary(Tok::Bang, distance, span)?, Num::Bool.into()),
                _ => {
                    let op = if how == Alignment::Up { Tok::Plus } else { Tok::Minus };
                    (self.binary(op, self.converted(kept, steps), distance, span)?, value.ty)
                }
            };
            self.after(&[first], self.converted(result, ty), span)
        };
        Some(expand())
    }

    /// Computes in a signed type of twice the width, and tests whether storing changes the result.
    /// Only a product of two unsigned numbers can wrap there, and what it wraps to is out of range too.
    pub(super) fn overflow(
        &mut self,
        op: Tok,
        given: Option<Num>,
        operands: [Expr<'a>; 2],
        result: Expr<'a>,
        span: Span,
    ) -> Expansion<'a> {
        let target = result.ty.pointee()?.integer()?;
        if target.is_wide() {
            // The library takes operands of the result's type, which must then hold them.
            let fits = |num: Num| {
                num == target
                    || given.is_some()
                    || (!num.is_wide() && (target.is_signed() || !num.is_signed()))
            };
            let mut fits = |operand: Expr<'a>| {
                operand.ty.integer().is_some_and(fits)
                    || self.small_constant(operand).is_some_and(|value| value >= 0)
            };
            let name = match op {
                Tok::Plus => "__gnu_add_overflow",
                Tok::Minus => "__gnu_sub_overflow",
                _ => "__gnu_mul_overflow",
            };
            (fits(operands[0]) && fits(operands[1]) && given.is_none_or(|num| num.size() == 8))
                .then_some(())?;
            return self.call_for(name, target.into(), &[operands[0], operands[1], result], span);
        }
        let [a, b] = operands.map(|operand| self.overflow_operand(operand, given));
        let [a, b] = [a?, b?];
        if given.is_some_and(|num| num.size() != target.size()) {
            return None;
        }
        let widest = target.size().max(a.ty.size()).max(b.ty.size());
        let wide = Ty::from(if widest > 4 { Num::LongLong } else { Num::Long });
        let mut expand = || -> Result<Expr<'a>> {
            let exact = self.binary(op, self.converted(a, wide), self.converted(b, wide), span)?;
            let (compute, exact) = self.kept(exact, span);
            let place = self.dereference(result, span)?;
            let stored = self.assign(place, exact, span)?;
            let stored = self.converted(stored, given.unwrap_or(target).into());
            let differs = self.binary(Tok::Ne, self.converted(stored, wide), exact, span)?;
            self.comma(compute, self.converted(differs, Num::Bool.into()), span)
        };
        Some(expand())
    }

    /// An operand in a type of at most 64 bits.
    fn overflow_operand(&mut self, operand: Expr<'a>, given: Option<Num>) -> Option<Expr<'a>> {
        let own = operand.ty.integer()?;
        let num = match given {
            None if own.is_wide() => {
                let value = self.integer_value(operand)?;
                [Num::Long, Num::ULong].into_iter().find(|num| num.holds(value))?
            }
            _ => given.unwrap_or(own),
        };
        Some(self.converted(operand, num.into()))
    }
}
