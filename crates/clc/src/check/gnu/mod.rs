//! The built-in functions of Clang and GCC that their names alone do not lead to in the library.
//!
//! Each is rewritten as operators and calls of the library. A function here gives nothing if the
//! built-in does not take such arguments.

mod integer;
mod math;
mod vector;

use super::Checker;
use super::overload::Variant;
use crate::ast::{Expr, ExprKind};
use crate::diagnostics::Result;
use crate::source::Span;
use crate::token::Tok;
use crate::types::{Kind, Ty};
use cruller_front::Num;
use cruller_ir::{Archive, Space};
use integer::BitFunction;

/// What a call comes to, if its arguments fit.
type Expansion<'a> = Option<Result<Expr<'a>>>;

/// A built-in function that the parser reads.
#[derive(Clone, Copy)]
pub enum Form {
    AsType,
    BitCast,
    Choose,
    ConvertVector,
    OffsetOf,
    TypesCompatible,
    VectorElements,
}

impl Form {
    pub fn named(name: &[u8]) -> Option<Form> {
        Some(match name.strip_prefix(b"__builtin_")? {
            b"astype" => Form::AsType,
            b"bit_cast" => Form::BitCast,
            b"choose_expr" => Form::Choose,
            b"convertvector" => Form::ConvertVector,
            b"offsetof" => Form::OffsetOf,
            b"types_compatible_p" => Form::TypesCompatible,
            b"vectorelements" => Form::VectorElements,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy)]
pub enum Gnu {
    Constant(Num, u64),
    /// It gives its first argument as a `long`.
    Expect,
    AssumeAligned,
    /// It gives its first argument as it is.
    Same,
    Align(integer::Alignment),
    Absolute(Num),
    StringLength,
    Printf,
    IsLockFree,
    /// It does nothing, and does not evaluate its argument.
    Assume,
    /// It evaluates its arguments and does nothing.
    Prefetch,
    Unreachable,
    IsConstant,
    ClassifyType,
    ObjectSize,
    AddressOf,
    Load,
    Store,
    Line,
    Column,
    File,
    FileName,
    Function,
    /// Another name for this function of the library.
    Alias(&'static str),
    /// An `__atomic_` or `__sync_` function, which is in the library for some types.
    Atomic,
    /// On the type that is given, or else on the argument's own.
    Bits(BitFunction, Option<Num>),
    Overflow(Tok, Option<Num>),
    /// This function of the library, on the type that is given or else on the arguments' own.
    Math(&'static str, Option<Num>),
    /// The same, with a result that is converted to `long`.
    RoundToLong(&'static str, Num),
    /// These functions of the library for integers and for floating-point numbers.
    Elementwise(Option<&'static str>, Option<&'static str>),
    Reduce(vector::Reduction),
    Shuffle,
}

impl Gnu {
    pub fn named(name: &str) -> Option<Gnu> {
        let Some(name) = name.strip_prefix("__builtin_") else {
            if matches!(name, "__atomic_always_lock_free" | "__atomic_is_lock_free") {
                return Some(Gnu::IsLockFree);
            }
            return is_atomic(name).then_some(Gnu::Atomic);
        };
        Some(match name {
            "expect" | "expect_with_probability" | "unpredictable" => Gnu::Expect,
            "assume_aligned" => Gnu::AssumeAligned,
            "annotation" | "nondeterministic_value" => Gnu::Same,
            "flt_rounds" => Gnu::Constant(Num::Int, 1),
            "strlen" => Gnu::StringLength,
            "printf" => Gnu::Printf,
            "assume" => Gnu::Assume,
            "prefetch" => Gnu::Prefetch,
            "unreachable" | "trap" | "debugtrap" => Gnu::Unreachable,
            "constant_p" => Gnu::IsConstant,
            "classify_type" => Gnu::ClassifyType,
            "object_size" | "dynamic_object_size" => Gnu::ObjectSize,
            "addressof" => Gnu::AddressOf,
            "nontemporal_load" => Gnu::Load,
            "nontemporal_store" => Gnu::Store,
            "LINE" => Gnu::Line,
            "COLUMN" => Gnu::Column,
            "FILE" => Gnu::File,
            "FILE_NAME" => Gnu::FileName,
            "FUNCTION" => Gnu::Function,
            "memcpy_inline" => Gnu::Alias("__builtin_memcpy"),
            "memset_inline" => Gnu::Alias("__builtin_memset"),
            "bcmp" => Gnu::Alias("__builtin_memcmp"),
            _ => {
                return integer::named(name)
                    .or_else(|| vector::named(name))
                    .or_else(|| math::named(name));
            }
        })
    }
}

fn is_atomic(name: &str) -> bool {
    name.starts_with("__atomic_") || name.starts_with("__sync_")
}

/// The answer of `__has_builtin`.
pub fn has_builtin(name: &str, signatures: Archive) -> bool {
    let is_in_library = || signatures.get(name).is_some();
    match Gnu::named(name) {
        Some(Gnu::Atomic) => is_in_library(),
        Some(_) => true,
        None => {
            Form::named(name.as_bytes()).is_some()
                || (name.starts_with("__builtin_") && is_in_library())
        }
    }
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn call_gnu(
        &mut self,
        builtin: Gnu,
        name: &'a str,
        args: &[Expr<'a>],
        span: Span,
    ) -> Expansion<'a> {
        let place = self.unit.sources.place(span.at);
        let number = |this: &Self, num, bits| Ok(this.constant(num, bits, span));
        let nothing =
            |this: &Self| this.conversion(this.constant(Num::Int, 0, span), Ty::void(), span);
        Some(match (builtin, args) {
            (Gnu::Constant(num, bits), [] | [_]) => number(self, num, bits),
            (Gnu::Expect, [value, hints @ ..]) => {
                let value = self.cast(Num::Long.into(), value, span);
                value.and_then(|value| self.after(hints, value, span))
            }
            (Gnu::AssumeAligned, [pointer, _] | [pointer, _, _]) => {
                let target = Ty::void().in_space(pointer.ty.pointee()?.space());
                self.after(&args[1..], self.conversion(pointer, self.pointer(target), span), span)
            }
            (Gnu::Same, [value] | [value, _]) if value.ty.num().is_some() => {
                Ok(self.conversion(value, value.ty, span))
            }
            (Gnu::Align(how), &[value, alignment]) => {
                return self.align(how, value, alignment, span);
            }
            (Gnu::Absolute(num), &[value]) => return self.absolute(num, value, span),
            (Gnu::StringLength, [text]) => {
                match self.literal_text(text).filter(|text| text.is_ascii()) {
                    Some(text) => number(self, Num::ULong, text.len() as u64),
                    None => self.call_named(name, args, span),
                }
            }
            (Gnu::Printf, _) => return self.call_printf(args, span),
            (Gnu::IsLockFree, [size, _]) => {
                let is_lock_free = matches!(self.integer_value(size)?, 4 | 8);
                number(self, Num::Bool, is_lock_free.into())
            }
            (Gnu::Assume, [_]) => Ok(nothing(self)),
            (Gnu::Prefetch, [_, ..]) => self.after(args, nothing(self), span),
            (Gnu::Unreachable, []) => {
                self.watch.is_dead = true;
                if self.unit.input.target.keep_source {
                    return Some(self.call_named("__check_unreachable", &[], span));
                }
                Ok(nothing(self))
            }
            (Gnu::IsConstant, [value]) => number(self, Num::Int, value.looks_constant.into()),
            (Gnu::ClassifyType, [value]) => number(self, Num::Int, type_class(value.ty)),
            // These are the answers for an object whose size is not known, and are always allowed.
            (Gnu::ObjectSize, [_, kind]) => {
                let wants_most = self.integer_value(kind)? < 2;
                number(self, Num::ULong, if wants_most { u64::MAX } else { 0 })
            }
            (Gnu::AddressOf, [object]) => self.address_of(object, span),
            (Gnu::Load, [pointer]) => self.dereference(pointer, span),
            (Gnu::Store, [value, pointer]) => {
                let stored = self
                    .dereference(pointer, span)
                    .and_then(|target| self.assign(target, value, span));
                stored.map(|stored| self.conversion(stored, Ty::void(), span))
            }
            (Gnu::Line, []) => number(self, Num::UInt, place.line.into()),
            (Gnu::Column, []) => number(self, Num::UInt, (span.at - place.start + 1).into()),
            (Gnu::File, []) => self.text_pointer(place.name, span),
            (Gnu::FileName, []) => self.text_pointer(place.name.rsplit('/').next()?, span),
            (Gnu::Function, []) => {
                self.text_pointer(self.function.map_or("", |func| func.name), span)
            }
            (Gnu::Alias(name), _) => self.call_named(name, args, span),
            (Gnu::Atomic, _) => {
                // Overloading would let any other pointer through with a warning, and give wrong results.
                if let Some(pointee) = args.first().and_then(|pointer| pointer.ty.pointee()) {
                    let num = pointee.scalar().filter(|num| matches!(num.size(), 4 | 8))?;
                    self.library_function(name, |params| {
                        params[0].ty.pointee().and_then(Ty::scalar) == Some(num)
                    })?;
                }
                self.call_named(name, args, span)
            }
            (Gnu::Bits(function, num), _) => return self.call_bits(function, num, args, span),
            (Gnu::Overflow(op, num), &[a, b, result]) => {
                return self.overflow(op, num, [a, b], result, span);
            }
            (Gnu::Math(name, num), _) => return self.call_math(name, num, args, span),
            (Gnu::RoundToLong(name, num), _) => self
                .call_math(name, Some(num), args, span)?
                .map(|whole| self.converted(whole, Num::Long.into())),
            (Gnu::Elementwise(for_integers, for_floats), _) => {
                return self.elementwise(for_integers, for_floats, args, span);
            }
            (Gnu::Reduce(reduction), [vector]) => return self.reduce(reduction, vector, span),
            (Gnu::Shuffle, &[a, b, ref indices @ ..]) => {
                return self.shuffle([a, b], indices, span);
            }
            _ => return None,
        })
    }

    fn call_named(&mut self, name: &'a str, args: &[Expr<'a>], span: Span) -> Result<Expr<'a>> {
        let name = self.unit.names.intern(name.as_bytes());
        self.call_overloaded(name, args, span)
    }

    /// Calls the library's overload for `ty`, even if the program has a function of that name.
    fn call_for(
        &mut self,
        name: &'a str,
        ty: Ty<'a>,
        args: &[Expr<'a>],
        span: Span,
    ) -> Expansion<'a> {
        let (num, lanes) = ty.num()?;
        let func = self.library_function(name, |params| {
            params.len() == args.len() && params[0].ty.scalar() == Some(num)
        })?;
        Some(self.call_as(Variant::for_lanes(func, lanes), args, span))
    }

    /// `value`, once those of `effects` that are not constants have been evaluated.
    fn after(&mut self, effects: &[Expr<'a>], value: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let mut effects = effects.iter().filter(|effect| !effect.looks_constant);
        effects.try_rfold(value, |rest, effect| self.comma(effect, rest, span))
    }

    /// What evaluates `value` into a nameless variable, and that variable.
    fn kept(&mut self, value: Expr<'a>, span: Span) -> (Expr<'a>, Expr<'a>) {
        const ANY_ALIGNMENT: u64 = 128;
        let align = value.ty.size().next_power_of_two().min(ANY_ALIGNMENT);
        let var = self.private_variable("", value.ty.unqualified(), align, span);
        var.may_change.set(true);
        let kept = self.node(ExprKind::Var(var), var.ty.get(), span);
        (self.node(ExprKind::Assign(kept, value), value.ty.unqualified(), span), kept)
    }

    fn text_pointer(&mut self, text: &str, span: Span) -> Result<Expr<'a>> {
        let array = self.string(text.into(), span)?;
        self.value(array)
    }

    /// `__builtin_bit_cast`, which unlike `as_T` also takes structs and unions.
    pub fn bit_cast(&mut self, to: Ty<'a>, value: Expr<'a>, span: Span) -> Result<Expr<'a>> {
        let value = self.value(value)?;
        let has_record = to.layout().or(value.ty.layout()).is_some();
        if !has_record || to.size() != value.ty.size() || !to.is_complete() {
            return self.reinterpret(to, value, span);
        }
        let (store, kept) = self.kept(value, span);
        let address = self.address_of(kept, span)?;
        let address = self.converted(address, self.pointer(to.in_space(Space::Private)));
        let read = self.dereference(address, span)?;
        self.comma(store, read, span)
    }
}

/// GCC's number for a kind of type.
fn type_class(ty: Ty) -> u64 {
    match (ty.kind, ty.num()) {
        (Kind::Pointer(_), _) => 5,
        (Kind::Record(record), _) => 12 + u64::from(record.is_union),
        (_, Some((_, 2..))) => 19,
        (_, Some((Num::Bool, _))) => 4,
        (_, Some((num, _))) if num.is_float() => 8,
        (_, Some(_)) => 1,
        _ => 0,
    }
}
