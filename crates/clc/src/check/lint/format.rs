//! Arguments of `printf` that do not fit its format.

use crate::ast::{Expr, ExprKind, Storage};
use crate::check::Checker;
use crate::types::Ty;
use crate::warning::Warning;

/// What follows a `%`.
struct Conversion<'f> {
    /// The number of `*`, each of which takes an argument of its own.
    stars: usize,
    lanes: u8,
    length: &'f str,
    letter: Option<char>,
}

/// Takes the characters of a set off the front of `text`.
fn take<'f>(text: &mut &'f str, set: &str) -> &'f str {
    let (taken, rest) = text.split_at(text.find(|c| !set.contains(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

impl<'f> Conversion<'f> {
    fn read(text: &mut &'f str) -> Conversion<'f> {
        let stars = take(text, "-+ #'.*0123456789").matches('*').count();
        let lanes = if take(text, "v").is_empty() {
            1
        } else {
            take(text, "0123456789").parse().unwrap_or(0)
        };
        let length = take(text, "hlLjzt");
        let mut rest = text.chars();
        let letter = rest.next();
        *text = rest.as_str();
        Conversion { stars, lanes, length, letter }
    }

    fn takes(&self, ty: Ty) -> bool {
        let Some((num, lanes)) = ty.num() else {
            let is_text = ty.pointee().is_some_and(|pointee| pointee.size() == 1);
            return self.letter == Some('p') || (self.letter == Some('s') && is_text);
        };
        let size = num.size();
        let has_size = match (self.length, lanes) {
            (_, 1) if num.is_float() => true,
            ("" | "h" | "hh" | "hl", 1) => size <= 4,
            (_, 1) => size >= 8,
            ("hh", _) => size == 1,
            ("h", _) => size == 2,
            ("hl", _) => size == 4,
            ("l", _) => size == 8,
            _ => true,
        };
        let letters = if num.is_float() { "aAeEfFgG" } else { "cdiouxX" };
        lanes == self.lanes
            && has_size
            && self.letter.is_some_and(|letter| letters.contains(letter))
    }
}

impl<'a> Checker<'_, 'a> {
    /// The text of a string literal.
    pub(in crate::check) fn literal_text(&self, expr: Expr<'a>) -> Option<String> {
        let ExprKind::AddressOf(array) = expr.kind else { return None };
        let ExprKind::Var(var) = array.kind else { return None };
        let (Storage::Static(id), "") = (var.storage, var.name) else { return None };
        let bytes = self.program.module.globals[id].init.split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    pub(in crate::check) fn warn_of_format(&mut self, args: &[Expr<'a>]) {
        let Some(format) = self.literal_text(args[0]).filter(|_| !self.watch.is_dead) else {
            return;
        };
        let span = args[0].span;
        let mut args = args[1..].iter();
        let mut rest = &format[..];
        while let Some((_, start)) = rest.split_once('%') {
            rest = start;
            let conversion = Conversion::read(&mut rest);
            let spelling = start[..start.len() - rest.len()].escape_debug();
            match conversion.letter {
                Some('%') => continue,
                Some(letter) if "aAcdeEfFgGiopsuxX".contains(letter) => {}
                // Arguments by position, and what else C has, are not judged.
                Some('$' | 'b' | 'B' | 'C' | 'S' | 'm' | 'n' | 'q') => return,
                _ => {
                    return self.warn(
                        Warning::FormatInvalidSpecifier,
                        span,
                        format!("'%{spelling}' is no conversion"),
                    );
                }
            }
            match args.nth(conversion.stars) {
                None => {
                    return self.warn(
                        Warning::FormatInsufficientArgs,
                        span,
                        format!("'%{spelling}' has no argument"),
                    );
                }
                Some(arg) if !conversion.takes(arg.ty) => {
                    self.warn(
                        Warning::Format,
                        arg.span,
                        format!("'%{spelling}' cannot print '{}'", arg.ty),
                    );
                }
                Some(_) => {}
            }
        }
        if let Some(extra) = args.next() {
            self.warn(
                Warning::FormatExtraArgs,
                extra.span,
                "the format does not use this argument",
            );
        }
    }
}
