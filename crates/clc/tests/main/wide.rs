//! `long long` computes as Rust's integers of 128 bits do. Constants are folded through the
//! same operations that a kernel would run.

use crate::support::*;
use proptest::prelude::*;

/// Numbers of every length, and those around the limits of each word.
fn numbers() -> impl Strategy<Value = u128> {
    let any_length = (any::<u128>(), 0..128u32).prop_map(|(bits, shift)| bits >> shift);
    let edges =
        (0..128u32, -2..3i128).prop_map(|(bit, step)| (1u128 << bit).wrapping_add_signed(step));
    (prop_oneof![any_length, edges], any::<bool>())
        .prop_map(|(bits, negate)| if negate { bits.wrapping_neg() } else { bits })
}

fn literal(bits: u128) -> String {
    format!("({}ull << 64 | {}ull)", bits >> 64, bits as u64)
}

/// Checks expressions in which `A` and `B` are unsigned, and `S` and `T` are the same bits signed.
fn check(a: u128, b: u128, cases: &[(&str, u128)]) {
    let expressions: Vec<_> = cases.iter().map(|case| case.0).collect();
    let source = format!(
        "#define A {}\n#define B {}\n#define S (long long)A\n#define T (long long)B
         constant unsigned long long x[] = {{ {} }};",
        literal(a),
        literal(b),
        expressions.join(", ")
    );
    let bytes = bytes_of_x(&clean(&source, ""));
    assert_eq!(bytes.len(), 16 * cases.len());
    for (&(expression, expected), &result) in cases.iter().zip(bytes.as_chunks().0) {
        assert_eq!(u128::from_le_bytes(result), expected, "{expression}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn operators(a in numbers(), b in numbers().prop_filter("a divisor", |&b| b != 0)) {
        let s = a as i128;
        let t = b as i128;
        let count = b as u32;
        check(a, b, &[
            ("A + B", a.wrapping_add(b)),
            ("A - B", a.wrapping_sub(b)),
            ("A * B", a.wrapping_mul(b)),
            ("A / B", a / b),
            ("A % B", a % b),
            ("S / T", s.wrapping_div(t) as u128),
            ("S % T", s.wrapping_rem(t) as u128),
            ("-A ^ ~B", a.wrapping_neg() ^ !b),
            ("A << B", a.wrapping_shl(count)),
            ("A >> B", a.wrapping_shr(count)),
            ("S >> B", s.wrapping_shr(count) as u128),
            ("A < B", (a < b).into()),
            ("S >= T", (s >= t).into()),
            ("(A & B) == A", (a & b == a).into()),
            ("!A", (a == 0).into()),
        ]);
    }

    #[test]
    fn conversions(a in numbers()) {
        let s = a as i128;
        check(a, 0, &[
            ("(int)A", a as i32 as u128),
            ("(ulong)S", a as u64 as u128),
            ("(bool)A", (a != 0).into()),
            ("as_uint((float)A)", (a as f32).to_bits().into()),
            ("as_ulong((double)S)", (s as f64).to_bits().into()),
            ("(double)A", a as f64 as u128),
            ("(double)S", s as f64 as u128),
            ("(long long)((float)S * 2.5f)", (s as f32 * 2.5) as i128 as u128),
        ]);
    }
}
