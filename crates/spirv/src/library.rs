//! Chooses among the overloads of built-in functions, for operands whose integers have no sign.

use cruller_front::{Base, Form, Imports, Num, Shape, Signature};
use cruller_ir::Space;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The built-in functions that a module has used.
#[derive(Default)]
pub struct Library {
    overloads: FxHashMap<String, Rc<[Signature]>>,
    pub imports: Imports,
}

/// An overload, and how often to call it.
pub struct Choice {
    pub signature: Signature,
    /// The number of components that it is called for, or 1 if it takes its arguments whole.
    pub calls: u8,
}

// What each kind of mismatch costs. The cheapest overload wins.
const OTHER_SIGN: u32 = 1;
const PER_COMPONENT: u32 = 16;
const OTHER_WIDTH: u32 = 32;
const OTHER_POINTEE: u32 = 64;

impl Library {
    pub fn overloads(&mut self, name: &str) -> Rc<[Signature]> {
        if let Some(known) = self.overloads.get(name) {
            return known.clone();
        }
        let overloads: Rc<[Signature]> =
            Signature::lookup(cruller_builtins::signatures(), name).into();
        self.overloads.insert(name.to_owned(), overloads.clone());
        overloads
    }

    pub fn is_mangled_built_in(&mut self, symbol: &str) -> bool {
        demangle(symbol).is_some_and(|(name, _)| {
            conversion_named(name).is_some() || !self.overloads(name).is_empty()
        })
    }

    /// The overload that best fits. `signed` says which integers to prefer.
    pub fn choose(
        &mut self,
        name: &str,
        args: &[Shape],
        result: Shape,
        signed: bool,
    ) -> Option<Choice> {
        let values = args.iter().chain([&result]).filter(|shape| shape.pointer.is_none());
        let widest = values.map(|shape| lanes(shape.base)).max()?;
        let overloads = self.overloads(name);
        let fitting = overloads.iter().filter(|signature| signature.params.len() == args.len());
        let forms = fitting.flat_map(|signature| [(signature, 1), (signature, widest)]);
        let priced = forms.filter_map(|(signature, calls)| {
            Some((cost(signature, calls, args, result, signed)?, signature, calls))
        });
        let (_, signature, calls) = priced.min_by_key(|form| form.0)?;
        Some(Choice { signature: signature.clone(), calls })
    }
}

fn lanes(base: Base) -> u8 {
    if let Base::Num(_, lanes) = base { lanes } else { 1 }
}

fn cost(
    signature: &Signature,
    calls: u8,
    args: &[Shape],
    result: Shape,
    signed: bool,
) -> Option<u32> {
    let component = |shape: Shape| match shape.base {
        Base::Num(num, lanes) if lanes == calls => Shape { base: Base::Num(num, 1), ..shape },
        _ => shape,
    };
    let mut total = match signature.form {
        Form::Mask if calls > 1 => 0,
        _ if result.pointer.is_none()
            && lanes(result.base) != lanes(signature.result.base) * calls =>
        {
            return None;
        }
        _ => shape_cost(signature.result, component(result))?,
    };
    total += if calls > 1 { PER_COMPONENT } else { 0 };
    for (param, &arg) in signature.params.iter().zip(args) {
        total += shape_cost(param.shape, component(arg))?;
        if let Base::Num(num, _) | Base::Atomic(num) = param.shape.base {
            total += if num.is_float() || num.is_signed() == signed { 0 } else { OTHER_SIGN };
        }
    }
    Some(total)
}

fn shape_cost(wanted: Shape, given: Shape) -> Option<u32> {
    let direct = match (wanted.base, given.base) {
        (Base::Num(a, m), Base::Num(b, n)) if m == n => num_cost(a, b),
        (Base::Atomic(a), Base::Num(b, 1)) => num_cost(a, b),
        (a, b) => (a == b).then_some(0),
    };
    match (wanted.pointer, given.pointer) {
        (None, None) => direct,
        (Some(to), Some(from))
            if to.space == from.space
                || (to.space == Space::Generic && from.space != Space::Constant) =>
        {
            Some(direct.filter(|&cost| cost == 0).unwrap_or(OTHER_POINTEE))
        }
        _ => None,
    }
}

fn num_cost(a: Num, b: Num) -> Option<u32> {
    match (a.is_float() || b.is_float(), a.size() == b.size()) {
        (true, _) => (a == b).then_some(0),
        (false, true) => Some(0),
        (false, false) => Some(OTHER_WIDTH),
    }
}

/// The name in a symbol that is mangled as in C++, and whether the first integer among its
/// parameters is signed.
pub fn demangle(symbol: &str) -> Option<(&str, bool)> {
    let (name, mut rest) = counted(symbol.strip_prefix("_Z")?)?;
    loop {
        rest = match rest.as_bytes() {
            [] | [b'a' | b'c' | b's' | b'i' | b'l', ..] => return Some((name, true)),
            [b'h' | b't' | b'j' | b'm', ..] => return Some((name, false)),
            [b'D', b'v', ..] | [b'S', ..] => rest.split_once('_')?.1,
            [b'D', _, ..] => rest.get(2..)?,
            [b'0'..=b'9', ..] => counted(rest)?.1,
            _ => rest.get(1..)?,
        };
    }
}

/// The type of the components that a function such as `convert_double2_rtz` gives, and the end of
/// its name, which states saturation and rounding.
pub fn conversion_named(name: &str) -> Option<(Num, &str)> {
    let rest = name.strip_prefix("convert_")?;
    let (ty, mode) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
    let num = Num::from_name(ty.trim_end_matches(|c: char| c.is_ascii_digit()))?;
    (num != Num::Bool && !num.is_wide()).then_some((num, mode))
}

/// Splits off a name that its length precedes.
fn counted(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}
