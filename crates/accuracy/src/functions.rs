//! The functions under test, with their limits from the specification and their references.

use crate::Format;
use crate::precise::{Exact, big};
use std::f64::consts::PI;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arity {
    One,
    Two,
    WithInteger,
}

pub struct Function {
    pub name: &'static str,
    pub(crate) arity: Arity,
    /// In ULPs, for half and for the other formats.
    limits: (f64, f64),
    /// Gives the special values exactly, and the others to about one ULP of a double.
    pub(crate) near: fn(f64, f64) -> f64,
    /// Absent if `near` is exact.
    pub(crate) precise: Option<Exact>,
}

impl Function {
    pub fn limit(&self, format: Format) -> f64 {
        if format == Format::Half { self.limits.0 } else { self.limits.1 }
    }

    pub fn is_unary(&self) -> bool {
        self.arity == Arity::One
    }
}

type Near = fn(f64, f64) -> f64;

const fn one(name: &'static str, limits: (f64, f64), near: Near, precise: Exact) -> Function {
    Function { name, arity: Arity::One, limits, near, precise: Some(precise) }
}

const fn two(name: &'static str, limits: (f64, f64), near: Near, precise: Exact) -> Function {
    Function { arity: Arity::Two, ..one(name, limits, near, precise) }
}

const fn with_integer(name: &'static str, near: Near, precise: Exact) -> Function {
    Function { arity: Arity::WithInteger, ..one(name, (4.0, 16.0), near, precise) }
}

/// A function that is correctly rounded.
const fn exact(name: &'static str, arity: Arity, near: Near) -> Function {
    Function { name, arity, limits: (0.5, 0.5), near, precise: None }
}

/// A function that both references know by its own name.
macro_rules! plain {
    ($name:ident, $limit:literal) => {
        one(stringify!($name), (2.0, $limit), |x, _| libm::$name(x), |n, x, _| n.$name(x))
    };
}

fn sinpi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    let folded = if turn.abs() > 0.5 { 1f64.copysign(turn) - turn } else { turn };
    if folded == 0.0 { 0f64.copysign(x) } else { libm::sin(PI * folded) }
}

fn cospi(x: f64) -> f64 {
    libm::sin(PI * (0.5 - libm::remainder(x, 2.0).abs()))
}

fn powr(x: f64, y: f64) -> f64 {
    let is_undefined = x < 0.0 || (y * x.ln()).is_nan();
    if is_undefined { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    let root = libm::pow(x.abs(), 1.0 / n);
    match n % 2.0 != 0.0 {
        true => root.copysign(x),
        false if n == 0.0 || x < 0.0 => f64::NAN,
        false => root,
    }
}

fn logb(x: f64) -> f64 {
    if x.is_finite() && x != 0.0 { libm::ilogb(x).into() } else { x.abs().ln() }
}

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    plain!(exp, 3.0),
    one("exp2", (2.0, 3.0), |x, _| libm::exp2(x), |n, x, _| n.pow(&big(2.0), x)),
    one("exp10", (2.0, 3.0), |x, _| libm::pow(10.0, x), |n, x, _| n.pow(&big(10.0), x)),
    one("expm1", (2.0, 3.0), |x, _| libm::expm1(x), |n, x, _| n.beside_one(x, |n, one| {
        let power = n.exp(&x.max(&big(-200.0)));
        n.sub(&power, one)
    })),
    one("log", (2.0, 3.0), |x, _| libm::log(x), |n, x, _| n.ln(x)),
    one("log2", (2.0, 3.0), |x, _| libm::log2(x), |n, x, _| n.log(2.0, x)),
    one("log10", (2.0, 3.0), |x, _| libm::log10(x), |n, x, _| n.log(10.0, x)),
    one("log1p", (2.0, 2.0), |x, _| libm::log1p(x), |n, x, _| n.beside_one(x, |n, one| {
        n.ln(&n.add(one, x))
    })),
    two("pow", (4.0, 16.0), libm::pow, |n, x, y| n.pow(x, y)),
    two("powr", (4.0, 16.0), powr, |n, x, y| n.pow(x, y)),
    with_integer("pown", libm::pow, |n, x, y| n.pow(x, y)),
    with_integer("rootn", rootn, |n, x, y| n.root(x, y)),
    one("cbrt", (2.0, 2.0), |x, _| libm::cbrt(x), |n, x, _| n.root(x, &big(3.0))),
    one("rsqrt", (1.0, 2.0), |x, _| 1.0 / x.sqrt(), |n, x, _| n.root(x, &big(-2.0))),
    two("hypot", (2.0, 4.0), libm::hypot, |n, x, y| n.sqrt(&n.add(&n.mul(x, x), &n.mul(y, y)))),
    plain!(sin, 4.0),
    plain!(cos, 4.0),
    plain!(tan, 5.0),
    one("sinpi", (2.0, 4.0), |x, _| sinpi(x), |n, x, _| n.times_pi(x, |n, a| n.sin(a))),
    one("cospi", (2.0, 4.0), |x, _| cospi(x), |n, x, _| n.times_pi(x, |n, a| n.cos(a))),
    one("tanpi", (2.0, 6.0), |x, _| sinpi(x) / cospi(x), |n, x, _| n.times_pi(x, |n, a| n.tan(a))),
    plain!(asin, 4.0),
    plain!(acos, 4.0),
    plain!(atan, 5.0),
    two("atan2", (2.0, 6.0), libm::atan2, |n, y, x| n.atan2(y, x)),
    one("asinpi", (2.0, 5.0), |x, _| libm::asin(x) / PI, |n, x, _| n.over_pi(|n| n.asin(x))),
    one("acospi", (2.0, 5.0), |x, _| libm::acos(x) / PI, |n, x, _| n.over_pi(|n| n.acos(x))),
    one("atanpi", (2.0, 5.0), |x, _| libm::atan(x) / PI, |n, x, _| n.over_pi(|n| n.atan(x))),
    two("atan2pi", (2.0, 6.0), |y, x| y.atan2(x) / PI, |n, y, x| n.over_pi(|n| n.atan2(y, x))),
    plain!(sinh, 4.0),
    plain!(cosh, 4.0),
    one("tanh", (2.0, 5.0), |x, _| libm::tanh(x), |n, x, _| {
        n.tanh(&x.clamp(&big(-100.0), &big(100.0)))
    }),
    plain!(asinh, 4.0),
    one("acosh", (2.0, 4.0), |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, |n, x, _| {
        n.acosh(x)
    }),
    plain!(atanh, 5.0),
    one("erf", (4.0, 16.0), |x, _| libm::erf(x), |n, x, _| n.erf(x)),
    one("erfc", (4.0, 16.0), |x, _| libm::erfc(x), |n, x, _| n.erfc(x)),
    one("tgamma", (4.0, 16.0), |x, _| libm::tgamma(x), |n, x, _| n.gamma(x)),
    exact("sqrt", Arity::One, |x, _| x.sqrt()),
    exact("round", Arity::One, |x, _| x.round()),
    exact("rint", Arity::One, |x, _| x.round_ties_even()),
    exact("floor", Arity::One, |x, _| x.floor()),
    exact("ceil", Arity::One, |x, _| x.ceil()),
    exact("trunc", Arity::One, |x, _| x.trunc()),
    exact("logb", Arity::One, |x, _| logb(x)),
    exact("fdim", Arity::Two, libm::fdim),
    exact("fmod", Arity::Two, libm::fmod),
    exact("remainder", Arity::Two, libm::remainder),
    exact("ldexp", Arity::WithInteger, |x, n| libm::ldexp(x, n as i32)),
];
