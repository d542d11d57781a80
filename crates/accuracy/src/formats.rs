//! The floating-point formats. Their values are held as doubles.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    Float,
    Double,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Format::Half => "half",
            Format::Float => "float",
            Format::Double => "double",
        }
    }

    /// The bits of the fraction, and the greatest exponent.
    fn shape(self) -> (i32, i32) {
        match self {
            Format::Half => (10, 15),
            Format::Float => (23, 127),
            Format::Double => (52, 1023),
        }
    }

    pub(crate) fn round(self, value: f64) -> f64 {
        match self {
            Format::Half => f16::from_f64(value).into(),
            Format::Float => (value as f32).into(),
            Format::Double => value,
        }
    }

    /// The spacing of the format's values around `value`.
    pub(crate) fn ulp(self, value: f64) -> f64 {
        let (fraction, greatest) = self.shape();
        libm::ldexp(1.0, libm::ilogb(value).clamp(1 - greatest, greatest) - fraction)
    }

    /// The error in ULPs. A wrong special value, or sign of zero, is infinitely wrong.
    pub fn error(self, result: f64, exact: f64) -> f64 {
        let rounded = self.round(exact);
        if result.is_nan() || !rounded.is_finite() || exact == 0.0 {
            let same = result.to_bits() == rounded.to_bits() || result.is_nan() && exact.is_nan();
            return if same { 0.0 } else { f64::INFINITY };
        }
        (result - exact).abs() / self.ulp(exact)
    }

    /// Values at which functions have special cases or change their method.
    pub(crate) fn edges(self) -> Vec<f64> {
        let (fraction, greatest) = self.shape();
        let power = |exponent| libm::ldexp(1.0, exponent);
        let step = power(-fraction);
        let pi = std::f64::consts::PI;
        let small = [0.0, power(1 - greatest - fraction), power(1 - greatest), 0.25, 0.5, 1.5];
        let middle = [1.0 - step / 2.0, 1.0, 1.0 + step, pi / 2.0, 2.0, 3.0, pi, 8.0];
        let large =
            [power(fraction) + 1.0, power(greatest) * (2.0 - step), f64::INFINITY, f64::NAN];
        let magnitudes = [&small[..], &middle, &large].concat();
        magnitudes.into_iter().flat_map(|value| [self.round(value), -self.round(value)]).collect()
    }

    /// A power of two's exponent, from where it underflows to where it overflows.
    pub(crate) fn draw_exponent(self, random: &mut fastrand::Rng) -> f64 {
        let (fraction, greatest) = self.shape();
        random.f64() * f64::from(2 * greatest + fraction + 2) - f64::from(greatest + fraction + 1)
    }

    /// A value of either sign: mostly a modest one, and sometimes any at all.
    pub(crate) fn draw(self, random: &mut fastrand::Rng) -> f64 {
        let magnitude = match random.u8(..6) {
            0 => random.f64(),
            1 => random.f64() * 4.0,
            2 => random.f64() * 30.0,
            3 => (random.f64() * 80.0 - 40.0).exp2(),
            4 => self.draw_exponent(random),
            _ => self.draw_exponent(random).exp2(),
        };
        self.round(if random.bool() { magnitude } else { -magnitude })
    }
}
