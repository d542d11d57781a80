// Exponentials and the hyperbolic functions, none of which branches.
//
// Each splits its result into 2^n and a factor near 1. Clamping the argument keeps n within what
// `scale_twice` takes, and the scaling then overflows or underflows by itself.

// Like ROUNDER, but the low bits of the sum suit `scale_twice`.
#define SCALE_ROUNDER (ROUNDER + 2 * BIAS)
#define EXP_LIMIT BY_TYPE(128.0f, 800.0)
#define EXP2_LIMIT BY_TYPE(200.0f, 1200.0)

static REAL within(REAL x, REAL limit) {
    REAL capped = AT_MOST(x, limit);
    return AT_LEAST(capped, -limit);
}

// Gives r and n + SCALE_ROUNDER, where x = n log 2 + r.
static REAL2 reduce_by_ln2(REAL x) {
    REAL rounded = FMA(x, LOG2_E, SCALE_ROUNDER);
    REAL n = rounded - SCALE_ROUNDER;
    return (REAL2)(FMA(n, -LN2_LOW, FMA(n, -LN2, x)), rounded);
}

static REAL exp2_reduced(REAL r) { return FMA(FIT(EXP2, r), r, K(1.0)); }
static REAL expm1_reduced(REAL r) { return FMA(FIT(EXPM1, r), r * r, r); }

ELEMENTWISE REAL exp(REAL x) {
    REAL2 reduced = reduce_by_ln2(within(x, EXP_LIMIT));
    REAL r = reduced.x;
    return scale_twice(FMA(FIT(EXP, r), r, K(1.0)), TO_BITS(reduced.y));
}

ELEMENTWISE REAL exp2(REAL x) {
    x = within(x, EXP2_LIMIT);
    REAL rounded = x + SCALE_ROUNDER;
    return scale_twice(exp2_reduced(x - (rounded - SCALE_ROUNDER)), TO_BITS(rounded));
}

ELEMENTWISE REAL exp10(REAL x) {
    x = within(x, BY_TYPE(50.0f, 350.0));
    REAL rounded = FMA(x, LOG2_10, SCALE_ROUNDER);
    REAL n = rounded - SCALE_ROUNDER;
    REAL r = FMA(n, -LOG10_2_LOW, FMA(n, -LOG10_2, x));
    return scale_twice(FMA(FIT(EXP10, r), r, K(1.0)), TO_BITS(rounded));
}

// Works with 2^(n - 1), because 2^n overflows just before the result does.
ELEMENTWISE REAL expm1(REAL x) {
    REAL capped = AT_MOST(x, BY_TYPE(89.0f, 710.0));
    REAL2 reduced = reduce_by_ln2(AT_LEAST(capped, -K(40.0)));
    REAL scale = from_exponent(TO_BITS(reduced.y) - (BIAS + 1));
    REAL halved = FMA(scale, expm1_reduced(reduced.x), scale - K(0.5));
    return SELECT(ABS(x) < K(0x1p-60), x, halved + halved);
}

// e^a / 2 for a >= 0.
static REAL half_of_exp(REAL a) {
    REAL2 reduced = reduce_by_ln2(AT_MOST(a, EXP_LIMIT));
    return scale_twice(K(1.0) + expm1_reduced(reduced.x), TO_BITS(reduced.y) - 1);
}

ELEMENTWISE REAL cosh(REAL x) {
    REAL rising = half_of_exp(ABS(x));
    return rising + K(0.25) / rising;
}

ELEMENTWISE REAL sinh(REAL x) {
    REAL a = ABS(x), z = x * x;
    REAL rising = half_of_exp(a);
    return COPY_SIGN(SELECT(a < K(1.0), FMA(FIT(SINH, z), z * a, a), rising - K(0.25) / rising), x);
}

ELEMENTWISE REAL tanh(REAL x) {
    REAL a = ABS(x);
    REAL2 reduced = reduce_by_ln2(K(2.0) * AT_MOST(a, K(20.0)));
    REAL scale = from_exponent(TO_BITS(reduced.y) - BIAS);
    REAL grown = FMA(scale, expm1_reduced(reduced.x), scale - K(1.0));
    return COPY_SIGN(grown / (grown + K(2.0)), x);
}
