// Math functions whose results are exact or correctly rounded.

ELEMENTWISE REAL sqrt(REAL x) { return SQRT(x); }
ELEMENTWISE REAL floor(REAL x) { return __ir_floor(x); }
ELEMENTWISE REAL ceil(REAL x) { return __ir_ceil(x); }
ELEMENTWISE REAL trunc(REAL x) { return __ir_ftrunc(x); }
ELEMENTWISE REAL rint(REAL x) { return __ir_rint(x); }
ELEMENTWISE REAL copysign(REAL x, REAL y) { return COPY_SIGN(x, y); }
ELEMENTWISE REAL fma(REAL a, REAL b, REAL c) { return FMA(a, b, c); }
ELEMENTWISE REAL mad(REAL a, REAL b, REAL c) { return __ir_mad(a, b, c); }
ELEMENTWISE REAL fdim(REAL x, REAL y) { return SELECT(x <= y, K(0.0), x - y); }

ELEMENTWISE REAL nan(WORD code) {
    return FROM_BITS(TO_BITS(NOT_A_NUMBER) | (code & FRACTION_MASK));
}

// Adding a whole half would carry the value just below it up to one.
ELEMENTWISE REAL round(REAL x) {
    return __ir_ftrunc(x + COPY_SIGN(BY_TYPE(0x1.fffffep-2f, 0x1.fffffffffffffp-2), x));
}

// The test for NaN is on y, which is often a constant.
ELEMENTWISE REAL fmin(REAL x, BROADCAST REAL y) { return SELECT(y != y, x, AT_MOST(y, x)); }
ELEMENTWISE REAL fmax(REAL x, BROADCAST REAL y) { return SELECT(y != y, x, AT_LEAST(y, x)); }

ELEMENTWISE REAL maxmag(REAL x, REAL y) {
    return SELECT(ABS(x) > ABS(y), x, SELECT(ABS(y) > ABS(x), y, fmax(x, y)));
}

ELEMENTWISE REAL minmag(REAL x, REAL y) {
    return SELECT(ABS(x) < ABS(y), x, SELECT(ABS(y) < ABS(x), y, fmin(x, y)));
}

ELEMENTWISE REAL modf(REAL x, REAL *whole) {
    REAL truncated = __ir_ftrunc(x);
    *whole = truncated;
    return COPY_SIGN(SELECT(ABS(x) == INFINITE, K(0.0), x - truncated), x);
}

ELEMENTWISE REAL fract(REAL x, REAL *whole) {
    REAL below = __ir_floor(x);
    *whole = below;
    REAL fraction = AT_MOST(x - below, BY_TYPE(0x1.fffffep-1f, 0x1.fffffffffffffp-1));
    return SELECT((x == K(0.0)) | (ABS(x) == INFINITE), COPY_SIGN(K(0.0), x), fraction);
}

ELEMENTWISE REAL nextafter(REAL x, REAL y) {
    WORD step = SELECT((x < y) == (x > K(0.0)), (WORD)1, (WORD)-1);
    REAL next = SELECT(x == K(0.0), COPY_SIGN(FROM_BITS((WORD)1), y), FROM_BITS(TO_BITS(x) + step));
    return SELECT(isunordered(x, y), x + y, SELECT(x == y, y, next));
}

// Changes the sign of x if the top bit of `sign` is set.
static REAL flip_sign(REAL x, WORD sign) { return FROM_BITS(TO_BITS(x) ^ (sign & SIGN_BIT)); }

// The power of two whose exponent field is the low bits of `biased`.
static REAL from_exponent(WORD biased) { return FROM_BITS(biased << FRACTION_BITS); }

// x * 2^n, given n + 2 * BIAS in the low bits. With two factors n may pass the range of
// exponents, and only the second product rounds.
static REAL scale_twice(REAL x, WORD biased) {
    WORD first = biased >> 1;
    return x * from_exponent(first) * from_exponent(biased - first);
}

ELEMENTWISE REAL frexp(REAL x, int *exponent) {
    int denormal = ABS(x) < SMALLEST_NORMAL;
    int ordinary = (x != K(0.0)) & (ABS(x) < INFINITE);
    WORD bits = TO_BITS(SELECT(denormal, x * WHOLE_FROM, x));
    int field = (bits & ~SIGN_BIT) >> FRACTION_BITS;
    *exponent = SELECT(ordinary, field - SELECT(denormal, BIAS - 1 + FRACTION_BITS, BIAS - 1), 0);
    return SELECT(ordinary, FROM_BITS((bits & (SIGN_BIT | FRACTION_MASK)) | TO_BITS(K(0.5))), x);
}

ELEMENTWISE REAL ldexp(REAL x, BROADCAST int n) {
    if ((uint)n + (BIAS - 1) < 2 * BIAS) return x * from_exponent((WORD)(n + BIAS));
    int exponent;
    REAL fraction = frexp(x, &exponent);
    int total = clamp(exponent + clamp(n, -4 * BIAS, 4 * BIAS), -BIAS - 64, BIAS + 64);
    return scale_twice(fraction, (WORD)(total + 2 * BIAS));
}

ELEMENTWISE int ilogb(REAL x) {
    int exponent;
    frexp(x, &exponent);
    int special = SELECT(x == K(0.0), (int)FP_ILOGB0, SELECT(x != x, (int)FP_ILOGBNAN, INT_MAX));
    return SELECT((x != K(0.0)) & (ABS(x) < INFINITE), exponent - 1, special);
}

ELEMENTWISE REAL logb(REAL x) {
    return SELECT(x == K(0.0), -INFINITE, SELECT(ABS(x) < INFINITE, (REAL)ilogb(x), ABS(x)));
}

// The exact remainder and quotient of magnitudes, where the quotient is below SHORT_QUOTIENT.
// The rounded quotient is at most one too large.
#define SHORT_QUOTIENT BY_TYPE(0x1p22f, 0x1p51)
static REAL2 divide_short(REAL a, REAL b) {
    REAL quotient = __ir_ftrunc(a / b);
    REAL rest = SELECT(a < b, a, FMA(-quotient, b, a));
    int over = rest < K(0.0);
    return (REAL2)(SELECT(over, rest + b, rest), SELECT(over, quotient - K(1.0), quotient));
}

// Takes multiples of 128 b from a until the quotient is short. That keeps its low seven bits.
static COLD REAL shorten_dividend(REAL a, REAL b) {
    if (!((a < INFINITE) & (b > K(0.0)))) return NOT_A_NUMBER;
    while (a >= b * SHORT_QUOTIENT)
        a = divide_short(a, ldexp(b, max(ilogb(a) - ilogb(b) - (FRACTION_BITS - 3), 7))).x;
    return a;
}

static REAL2 divide_magnitudes(REAL x, REAL y) {
    REAL a = ABS(x), b = ABS(y);
    if (!(a < b * SHORT_QUOTIENT)) a = shorten_dividend(a, b);
    return divide_short(a, b);
}

ELEMENTWISE REAL fmod(REAL x, REAL y) { return COPY_SIGN(divide_magnitudes(x, y).x, x); }

ELEMENTWISE REAL remquo(REAL x, REAL y, int *quotient) {
    REAL2 division = divide_magnitudes(x, y);
    REAL rest = division.x, to_next = ABS(y) - rest;
    int low_bits = TO_BITS(division.y + ROUNDER);
    int up = (rest > to_next) | ((rest == to_next) & low_bits & 1);
    low_bits = SELECT(rest == rest, (low_bits + up) & 127, 0);
    *quotient = SELECT(signbit(x) != signbit(y), -low_bits, low_bits);
    return flip_sign(SELECT(up, -to_next, rest), TO_BITS(x));
}

ELEMENTWISE REAL remainder(REAL x, REAL y) {
    int quotient;
    return remquo(x, y, &quotient);
}
