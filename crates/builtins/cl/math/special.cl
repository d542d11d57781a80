// The error and gamma functions.

ELEMENTWISE REAL erf(REAL x) {
    REAL a = ABS(x), z = x * x;
    REAL beyond = AT_MOST(a, BY_TYPE(4.0f, 6.0)) - K(1.0);
    REAL exponent = FIT(ERF_FAR, beyond);
    REAL rounded = exponent + (ROUNDER + BIAS);
    REAL rest = exp2_reduced(exponent - (rounded - (ROUNDER + BIAS)));
    REAL far = FMA(-rest, from_exponent(TO_BITS(rounded)), K(1.0));
    return COPY_SIGN(SELECT(a < K(1.0), a * FIT(ERF, z), far), x);
}

ELEMENTWISE REAL erfc(REAL x) {
    REAL a = AT_MOST(ABS(x), BY_TYPE(10.5f, 27.5)), pivot = BY_TYPE(2.0f, 4.0);
    REAL inverse = K(1.0) / (a + pivot), u = (a - pivot) * inverse;
    REAL square = a * a;
    REAL2 reduced = reduce_by_ln2(-square);
    REAL factor = FIT(ERFC, u) * inverse;
    REAL growth = expm1_reduced(reduced.x - FMA(a, a, -square));
    REAL result = scale_twice(FMA(factor, growth, factor), TO_BITS(reduced.y));
    return SELECT(x == K(0.0), K(1.0), SELECT(x < K(0.0), K(2.0) - result, result));
}

// From this magnitude on, gamma follows Stirling's series.
#define STIRLING_FROM K(8.0)

// Steps x to within a half of 1. Gives the product p of the steps and q, where gamma x is
// p / (1 + q) if x is above 1/2, and otherwise 1 / (p (1 + q)).
static REAL2 gamma_steps(REAL x) {
    REAL f = x - __ir_rint(x), product = K(1.0);
    for (REAL t = x - K(1.0); t > f; t -= K(1.0)) product *= t;
    for (REAL t = x; t <= f; t += K(1.0)) product *= t;
    return (REAL2)(product, f * FIT(GAMMA, f));
}

static int is_gamma_pole(REAL x) { return (x <= K(0.0)) & (__ir_rint(x) == x); }

// gamma x without the power (|x| / e)^x. Negative arguments are reflected.
static REAL stirling_factor(REAL x) {
    REAL a = ABS(x), t = K(1.0) / a;
    REAL series = FIT(STIRLING, t);
    return SELECT(x > K(0.0), series, PI / (sinpi(x) * series)) / SQRT(a);
}

ELEMENTWISE COLD REAL tgamma(REAL x) {
    if (is_gamma_pole(x)) return x == K(0.0) ? K(1.0) / x : NOT_A_NUMBER;
    if (ABS(x) < STIRLING_FROM) {
        REAL2 steps = gamma_steps(x);
        if (x > K(0.5)) return steps.x / (K(1.0) + steps.y);
        return K(1.0) / FMA(steps.x, steps.y, steps.x);
    }
    x = AT_MOST(x, K(200.0));
    REAL3 logarithm = wide_log2(ABS(x));
    REAL high = logarithm.x - LOG2_E;
    REAL low = ((logarithm.x - high) - LOG2_E) + (logarithm.y - LOG2_E_LOW);
    return exp2_product(x, (REAL3)(high, low, high + low), stirling_factor(x));
}

ELEMENTWISE COLD REAL lgamma(REAL x) {
    if (is_gamma_pole(x) | isinf(x)) return INFINITE;
    if (!(ABS(x) < STIRLING_FROM))
        return FMA(x, log(ABS(x)) - K(1.0), log(ABS(stirling_factor(x))));
    REAL2 steps = gamma_steps(x);
    REAL stepped = log(ABS(steps.x));
    return (x > K(0.5) ? stepped : -stepped) - log1p(steps.y);
}

ELEMENTWISE REAL lgamma_r(REAL x, int *sign) {
    REAL halved = K(0.5) * __ir_floor(x);
    int negative = (x < K(0.0)) & (__ir_floor(halved) != halved);
    *sign = SELECT(is_gamma_pole(x), 0, SELECT(negative, -1, 1));
    return lgamma(x);
}
