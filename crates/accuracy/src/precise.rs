//! Arithmetic with many more digits than a double, to judge results in double.

use astro_float::{BigFloat, Consts, RoundingMode};

pub type Big = BigFloat;
/// Computes a function of one or two arguments.
pub type Exact = fn(&mut Numbers, &Big, &Big) -> Big;

const BITS: usize = 128;
const MODE: RoundingMode = RoundingMode::ToEven;

/// A precision, and the constants that have been computed so far.
pub struct Numbers {
    bits: usize,
    constants: Consts,
}

/// The exact value of a double, which goes by way of its fraction in case it is denormal.
pub fn big(value: f64) -> Big {
    let (fraction, exponent) = libm::frexp(value);
    let mut number = Big::from_f64(fraction, BITS);
    number.set_exponent(exponent);
    number
}

/// The magnitude as a double, near enough to count ULPs.
fn magnitude(number: &Big) -> f64 {
    match (number.mantissa_digits().and_then(<[_]>::last), number.exponent()) {
        (Some(&top), Some(exponent)) => libm::ldexp(top as f64, exponent.saturating_sub(64)),
        _ => f64::INFINITY,
    }
}

macro_rules! transcendental {
    ($($name:ident)*) => {$(
        pub fn $name(&mut self, x: &Big) -> Big {
            x.$name(self.bits, MODE, &mut self.constants)
        }
    )*};
}

macro_rules! arithmetic {
    ($($name:ident)*) => {$(
        pub fn $name(&self, x: &Big, y: &Big) -> Big {
            x.$name(y, self.bits, MODE)
        }
    )*};
}

impl Numbers {
    pub fn new() -> Numbers {
        Numbers { bits: BITS, constants: Consts::new().expect("there is memory for constants") }
    }

    transcendental!(exp ln sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh);
    arithmetic!(add sub mul div);

    /// How many of `ulp` lie between a result and the exact value.
    pub fn ulps(&mut self, result: f64, exact: Exact, x: f64, y: f64, ulp: f64) -> f64 {
        let exact = exact(self, &big(x), &big(y));
        magnitude(&self.div(&self.sub(&big(result), &exact), &big(ulp)))
    }

    /// Computes with enough extra bits to survive a cancellation.
    fn widened(&mut self, extra: usize, compute: impl FnOnce(&mut Self) -> Big) -> Big {
        self.bits += extra;
        let result = compute(self);
        self.bits -= extra;
        result
    }

    /// Computes with enough bits to hold 1 + x.
    pub fn beside_one(&mut self, x: &Big, compute: impl FnOnce(&mut Self, &Big) -> Big) -> Big {
        let extra = x.exponent().unwrap_or(0).min(0).unsigned_abs() as usize;
        self.widened(extra, |numbers| compute(numbers, &big(1.0)))
    }

    pub fn pi(&mut self) -> Big {
        self.constants.pi(self.bits, MODE)
    }

    pub fn sqrt(&self, x: &Big) -> Big {
        x.sqrt(self.bits, MODE)
    }

    pub fn over_pi(&mut self, compute: impl FnOnce(&mut Self) -> Big) -> Big {
        let angle = compute(self);
        let pi = self.pi();
        self.div(&angle, &pi)
    }

    pub fn times_pi(&mut self, x: &Big, compute: fn(&mut Self, &Big) -> Big) -> Big {
        let turn = if magnitude(x) < 2f64.powi(53) { x.rem(&big(2.0)) } else { big(0.0) };
        let pi = self.pi();
        compute(self, &self.mul(&turn, &pi))
    }

    pub fn log(&mut self, base: f64, x: &Big) -> Big {
        let above = self.ln(x);
        let below = self.ln(&big(base));
        self.div(&above, &below)
    }

    /// |x|^y, with the sign of x if `odd`.
    pub fn power(&mut self, x: &Big, y: &Big, odd: bool) -> Big {
        let logarithm = self.ln(&x.abs());
        let power = self.exp(&self.mul(y, &logarithm));
        if odd && x.is_negative() { power.neg() } else { power }
    }

    pub fn pow(&mut self, x: &Big, y: &Big) -> Big {
        self.power(x, y, magnitude(y) % 2.0 == 1.0)
    }

    pub fn root(&mut self, x: &Big, n: &Big) -> Big {
        self.power(x, &self.div(&big(1.0), n), true)
    }

    pub fn atan2(&mut self, y: &Big, x: &Big) -> Big {
        let pi = self.pi();
        let acute = match x.is_zero() {
            true => self.div(&pi, &big(2.0)),
            false => self.atan(&self.div(y, x).abs()),
        };
        let angle = if x.is_negative() { self.sub(&pi, &acute) } else { acute };
        if y.is_negative() { angle.neg() } else { angle }
    }

    /// The sum over k of z^k / (a (a + 1) ... (a + k)), for z > 0.
    fn rising_series(&self, a: &Big, z: &Big) -> Big {
        let mut term = self.div(&big(1.0), a);
        let mut sum = term.clone();
        let resolution = big(2.0).powi(self.bits, 64, MODE);
        for k in (1..).map(f64::from) {
            term = self.div(&self.mul(&term, z), &self.add(a, &big(k)));
            sum = self.add(&sum, &term);
            if magnitude(&self.mul(&self.div(&term, &sum), &resolution)) < 1.0 {
                break;
            }
        }
        sum
    }

    /// The integral of t^(a - 1) e^-t from 0 to z.
    fn lower_gamma(&mut self, a: &Big, z: &Big) -> Big {
        let power = self.power(z, a, false);
        let decay = self.exp(&z.neg());
        self.mul(&self.mul(&power, &decay), &self.rising_series(a, z))
    }

    /// For every argument with a finite, non-zero gamma, the integrand is negligible by 800.
    pub fn gamma(&mut self, x: &Big) -> Big {
        self.lower_gamma(x, &big(800.0))
    }

    pub fn erf(&mut self, x: &Big) -> Big {
        let a = x.abs().min(&big(28.0));
        let pi = self.pi();
        let area = self.lower_gamma(&big(0.5), &self.mul(&a, &a));
        let erf = self.div(&area, &self.sqrt(&pi));
        if x.is_negative() { erf.neg() } else { erf }
    }

    pub fn erfc(&mut self, x: &Big) -> Big {
        let lost = if x.is_negative() { 0.0 } else { 1.5 * magnitude(x).powi(2) };
        self.widened(lost as usize, |numbers| {
            let erf = numbers.erf(x);
            numbers.sub(&big(1.0), &erf)
        })
    }
}
