// Trigonometric functions and their inverses.
//
// Sine and cosine are computed together, ahead of any branch. The unused one is dropped, and
// calls to both on one angle share their work through value numbering.

// The sine and cosine of r + quadrant pi / 2.
static REAL2 sin_cos_reduced(REAL r, WORD quadrant) {
    REAL z = r * r;
    REAL sine = r * FMA(FIT(SIN, z), z, K(1.0));
    REAL cosine = FMA(FIT(COS, z), z, K(1.0));
    WORD odd = quadrant << (BITS(WORD) - 1), opposite = quadrant << (BITS(WORD) - 2);
    int swap = (BY_TYPE(int, long))odd < 0;
    return (REAL2)(flip_sign(SELECT(swap, cosine, sine), opposite),
                   flip_sign(SELECT(swap, sine, cosine), opposite ^ odd));
}

static COLD REAL2 sin_cos_huge(REAL x) {
    double2 reduced = reduce_huge_angle((double)ABS(x));
    REAL2 result = sin_cos_reduced((REAL)reduced.x, (WORD)(int)reduced.y);
    return (REAL2)(flip_sign(result.x, TO_BITS(x)), result.y);
}

static REAL2 sin_cos(REAL x) {
    REAL rounded = FMA(x, TWO_OVER_PI, ROUNDER);
    REAL n = rounded - ROUNDER;
    REAL r = FMA(n, -HALF_PI_LOWER, FMA(n, -HALF_PI_LOW, FMA(n, -HALF_PI, x)));
    REAL2 result = sin_cos_reduced(r, TO_BITS(rounded));
    if (ABS(x) > BY_TYPE(0x1p17f, 0x1p36)) result = sin_cos_huge(x);
    return result;
}

ELEMENTWISE REAL sin(REAL x) { return sin_cos(x).x; }
ELEMENTWISE REAL cos(REAL x) { return sin_cos(x).y; }

ELEMENTWISE REAL sincos(REAL x, REAL *cosine) {
    REAL2 both = sin_cos(x);
    *cosine = both.y;
    return both.x;
}

ELEMENTWISE REAL tan(REAL x) {
    REAL2 both = sin_cos(x);
    return both.x / both.y;
}

// Gives r and n + ROUNDER, where x = r + n / 2 modulo 2. It is exact.
static REAL2 reduce_by_halves(REAL x) {
    REAL turn = FMA(__ir_rint(K(0.5) * x), -K(2.0), x);
    REAL rounded = FMA(turn, K(2.0), ROUNDER);
    return (REAL2)(FMA(rounded - ROUNDER, -K(0.5), turn), rounded);
}

static REAL2 sin_cos_pi(REAL x) {
    REAL2 reduced = reduce_by_halves(x);
    return sin_cos_reduced(reduced.x * PI, TO_BITS(reduced.y));
}

// A zero sine has the sign of x, and a zero cosine is positive.
ELEMENTWISE REAL sinpi(REAL x) { return flip_sign(sin_cos_pi(ABS(x)).x + K(0.0), TO_BITS(x)); }
ELEMENTWISE REAL cospi(REAL x) { return sin_cos_pi(x).y + K(0.0); }

ELEMENTWISE REAL tanpi(REAL x) {
    REAL2 reduced = reduce_by_halves(ABS(x));
    REAL r = reduced.x, z = r * r;
    WORD n = TO_BITS(reduced.y);
    REAL tangent = FMA(r, PI, r * FMA(FIT(TANPI, z), z, PI_LOW));
    // At 0, 1/2, 1 and 3/2 the results are +0, +infinity, -0 and -infinity.
    tangent = SELECT(r == K(0.0), flip_sign(K(0.0), (n ^ n << 1) << (BITS(WORD) - 2)), tangent);
    return flip_sign(SELECT((n & 1) != 0, -K(1.0) / tangent, tangent), TO_BITS(x));
}

// asin a up to 1/2, and beyond that half of acos a.
static REAL asin_folded(REAL a) {
    int far = a > K(0.5);
    REAL z = SELECT(far, FMA(a, -K(0.5), K(0.5)), a * a);
    REAL s = SELECT(far, SQRT(z), a);
    return FMA(FIT(ASIN, z), z * s, s);
}

ELEMENTWISE REAL asin(REAL x) {
    REAL angle = asin_folded(ABS(x));
    return COPY_SIGN(SELECT(ABS(x) > K(0.5), FMA(angle, -K(2.0), K(0.5) * PI), angle), x);
}

ELEMENTWISE REAL acos(REAL x) {
    REAL angle = COPY_SIGN(asin_folded(ABS(x)), x);
    REAL far = FMA(angle, K(2.0), SELECT(x < K(0.0), PI, K(0.0)));
    return SELECT(ABS(x) > K(0.5), far, K(0.5) * PI - angle);
}

// The angle of a slope t up to 1, or if `steep` of the slope 1 / t.
static REAL atan_folded(REAL t, int steep) {
    REAL z = t * t;
    REAL angle = FMA(FIT(ATAN, z), z * t, t);
    return SELECT(steep, K(0.5) * PI - angle, angle);
}

ELEMENTWISE REAL atan(REAL x) {
    REAL a = ABS(x);
    return COPY_SIGN(atan_folded(SELECT(a > K(1.0), K(1.0) / a, a), a > K(1.0)), x);
}

ELEMENTWISE REAL atan2(REAL y, REAL x) {
    REAL rise = ABS(y), run = ABS(x);
    int steep = rise > run;
    REAL angle = atan_folded(SELECT(steep, run, rise) / SELECT(steep, rise, run), steep);
    // Two zeros or two infinities have no quotient.
    angle = SELECT(rise == run, SELECT(run == K(0.0), K(0.0), K(0.25) * PI), angle);
    return COPY_SIGN(SELECT(signbit(x), PI - angle, angle), y);
}

// Dividing, unlike multiplying by the inverse, makes the multiples of a quarter exact.
ELEMENTWISE REAL asinpi(REAL x) { return asin(x) / PI; }
ELEMENTWISE REAL acospi(REAL x) { return acos(x) / PI; }
ELEMENTWISE REAL atanpi(REAL x) { return atan(x) / PI; }
ELEMENTWISE REAL atan2pi(REAL y, REAL x) { return atan2(y, x) / PI; }
