// Logarithms and the inverse hyperbolic functions.

// Gives f and e, where x = 2^e (1 + f) and 1 + f lies between sqrt(1/2) and sqrt(2).
// The exponent field is laid into the bits of WHOLE_FROM, and adding `skew` to that leaves e.
static REAL2 split_normal(REAL x, REAL skew) {
    WORD shifted = TO_BITS(x) + (TO_BITS(K(1.0)) - TO_BITS(SQRT_HALF));
    REAL f = FROM_BITS((shifted & FRACTION_MASK) + TO_BITS(SQRT_HALF)) - K(1.0);
    return (REAL2)(f, FROM_BITS(shifted >> FRACTION_BITS | TO_BITS(WHOLE_FROM)) + skew);
}
#define NORMAL_SKEW (-WHOLE_FROM - BIAS)

// The same for any x. Where the logarithm is infinite or NaN, so is e, and f is finite.
static REAL2 split_exponent(REAL x) {
    REAL2 parts = split_normal(x, NORMAL_SKEW);
    if (!((x >= SMALLEST_NORMAL) & (x < INFINITE))) {
        REAL positive = SELECT(x < INFINITE, NORMAL_SKEW - FRACTION_BITS, x);
        REAL other = SELECT(x == K(0.0), -INFINITE, NOT_A_NUMBER);
        parts = split_normal(x * WHOLE_FROM, SELECT(x > K(0.0), positive, other));
    }
    return parts;
}

// log(1 + f) - f. A double would need three times the terms without the division.
static REAL log_excess(REAL f) {
#if IS_DOUBLE
    REAL s = f / (K(2.0) + f), z = s * s;
    return s * FMA(FIT(LOG, z), z, -f);
#else
    return FIT(LOG, f) * (f * f);
#endif
}

ELEMENTWISE REAL log(REAL x) {
    REAL2 parts = split_exponent(x);
    return FMA(parts.y, LN2, parts.x + log_excess(parts.x));
}

ELEMENTWISE REAL log2(REAL x) {
    REAL2 parts = split_exponent(x);
    return parts.y + FMA(parts.x, LOG2_E, log_excess(parts.x) * LOG2_E);
}

ELEMENTWISE REAL log10(REAL x) {
    REAL2 parts = split_exponent(x);
    REAL small = FMA(log_excess(parts.x), LOG10_E, parts.y * LOG10_2_LOW);
    return FMA(parts.y, LOG10_2, FMA(parts.x, LOG10_E, small));
}

// What 1 + x lost in rounding comes back through the derivative.
ELEMENTWISE REAL log1p(REAL x) {
    REAL sum = K(1.0) + x;
    REAL2 parts = split_normal(sum, NORMAL_SKEW);
    REAL lost = (x - (sum - K(1.0))) / sum;
    REAL result = FMA(parts.y, LN2, parts.x + (log_excess(parts.x) + lost));
    REAL special = SELECT(sum > K(0.0), x, SELECT(sum == K(0.0), -INFINITE, NOT_A_NUMBER));
    return SELECT((sum > K(0.0)) & (sum < INFINITE) & (x != K(0.0)), result, special);
}

// Past WHOLE_FROM, where squares might overflow, both of these are log(2 x).
ELEMENTWISE REAL asinh(REAL x) {
    REAL a = ABS(x);
    REAL near = FMA(a, a / (K(1.0) + SQRT(FMA(a, a, K(1.0)))), a);
    int far = a > WHOLE_FROM;
    return COPY_SIGN(log1p(SELECT(far, a, near)) + SELECT(far, LN2, K(0.0)), x);
}

ELEMENTWISE REAL acosh(REAL x) {
    REAL t = SELECT(x < K(1.0), NOT_A_NUMBER, x - K(1.0));
    int far = x > WHOLE_FROM;
    return log1p(SELECT(far, t, t + SQRT(FMA(t, t, t + t)))) + SELECT(far, LN2, K(0.0));
}

ELEMENTWISE REAL atanh(REAL x) {
    REAL a = ABS(x);
    return COPY_SIGN(K(0.5) * log1p((a + a) / (K(1.0) - a)), x);
}
