//! Decides whether a result is close enough to the expected one.

use crate::Dialect;
use crate::data::{self, Layout};
use crate::element::{Class, Element, FLOAT};

/// How far a result may be from the expected value.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Integer(u64),
    Absolute(f64),
    Ulps(f64),
}

/// The distance from a value to its neighbour away from zero.
fn gap(element: Element, bits: u64) -> f64 {
    (element.real(bits.wrapping_add(1)) - element.real(bits)).abs()
}

fn matches(element: Element, got: u64, expected: u64, tolerance: Tolerance) -> bool {
    let allowed = match tolerance {
        Tolerance::Integer(most) => {
            return element.integer(got).abs_diff(element.integer(expected)) <= most.into();
        }
        Tolerance::Absolute(most) => most,
        Tolerance::Ulps(count) if gap(element, expected).is_infinite() => {
            count * gap(element, expected - 1)
        }
        Tolerance::Ulps(count) => count * gap(element, expected),
    };
    let got = element.real(got);
    let expected = element.real(expected);
    if got.is_finite() && expected.is_finite() {
        (got - expected).abs() <= allowed
    } else {
        got == expected || got.is_nan() && expected.is_nan()
    }
}

/// Piglit's comparison, which accepts much that is wrong.
fn matches_piglit(element: Element, got: u64, expected: u64, tolerance: Tolerance) -> bool {
    let count = match tolerance {
        Tolerance::Integer(_) => return matches(element, got, expected, tolerance),
        Tolerance::Absolute(most) => (most as f32).to_bits().into(),
        Tolerance::Ulps(count) => count as u64,
    };
    let got = element.real(got);
    let expected = element.real(expected);
    let (element, count, digits) = match element.bytes {
        2 => (FLOAT, (count as u32).wrapping_mul(8192).into(), f32::MANTISSA_DIGITS),
        4 => (FLOAT, (count as u32).into(), f32::MANTISSA_DIGITS),
        _ => (element, count, f64::MANTISSA_DIGITS),
    };
    let too_far = (got - expected).abs() > count as f64 * gap(element, element.round(expected));
    got.is_nan() && expected.is_nan() || count >> digits != 0 || !(got.is_nan() || too_far)
}

/// Describes the first components that differ, if any do.
pub fn mismatches(
    layout: Layout,
    got: &[u8],
    expected: &[u8],
    tolerance: Tolerance,
    dialect: Dialect,
) -> Option<String> {
    const SHOWN: usize = 4;
    let element = layout.element;
    let accepts = if dialect == Dialect::Piglit { matches_piglit } else { matches };
    let pairs = layout.unpack(got).zip(layout.unpack(expected)).enumerate();
    let mut wrong = pairs.filter(|&(_, (got, wanted))| !accepts(element, got, wanted, tolerance));
    let describe = |(i, (got, wanted)): (usize, (u64, u64))| {
        let component = match layout.width {
            1 => String::new(),
            width => format!(".s{:x}", i % width),
        };
        let place = format!("[{}]{component}", i / layout.width);
        let shown = element.show(got);
        let distance = element.real(got) - element.real(wanted);
        let result = if got == data::poison(element, wanted) {
            format!("was never written (it holds {shown})")
        } else if element.class == Class::Real && distance.is_finite() {
            format!("is {shown} ({:.3e} ulp off)", distance.abs() / gap(element, wanted))
        } else {
            format!("is {shown}")
        };
        format!("\n  {place} {result}, expected {}", element.show(wanted))
    };
    let first: Vec<String> = wrong.by_ref().take(SHOWN).map(describe).collect();
    let count = first.len() + wrong.count();
    (count > 0)
        .then(|| format!("{count} of {} values differ{}", layout.components(), first.concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdicts of our comparison and of Piglit's on two floats.
    fn verdicts(got: f32, expected: f32, tolerance: Tolerance) -> (bool, bool) {
        let got = got.to_bits().into();
        let expected = expected.to_bits().into();
        (matches(FLOAT, got, expected, tolerance), matches_piglit(FLOAT, got, expected, tolerance))
    }

    #[test]
    fn only_piglit_accepts_wrong_answers() {
        let exact = Tolerance::Ulps(0.0);
        assert_eq!(verdicts(5.0, 1.0, Tolerance::Absolute(0.1)), (false, true));
        assert_eq!(verdicts(5.0, f32::NAN, exact), (false, true));
        assert_eq!(verdicts(f32::NEG_INFINITY, f32::INFINITY, exact), (false, true));
        assert_eq!(verdicts(5.0, f32::MAX, Tolerance::Ulps(1.0)), (false, true));
        assert_eq!(verdicts(f32::NAN, f32::INFINITY, exact), (false, false));
    }

    #[test]
    fn tolerances_include_their_bounds() {
        let two_up = 1.0 + 2.0 * f32::EPSILON;
        assert_eq!(verdicts(two_up, 1.0, Tolerance::Ulps(2.0)), (true, true));
        assert_eq!(verdicts(two_up, 1.0, Tolerance::Ulps(1.0)), (false, false));
        assert_eq!(verdicts(f32::MAX.next_down(), f32::MAX, Tolerance::Ulps(1.0)), (true, true));
        assert_eq!(verdicts(1.25, 1.0, Tolerance::Absolute(0.25)), (true, true));
        let long = Element::named("long").unwrap();
        assert!(matches(long, long.wrap(-1), 1, Tolerance::Integer(2)));
        assert!(!matches(long, 1 << 63, u64::MAX >> 1, Tolerance::Integer(2)));
    }
}
