// Powers and roots. An error in the logarithm grows with the exponent, so it is kept in two parts.

// log2 x as .x + .y, and rounded as .z. Only .z holds if the logarithm is not finite.
static REAL3 wide_log2(REAL x) {
    REAL2 parts = split_exponent(x);
    REAL f = parts.x, e = parts.y;
    // log(1 + f) = 2 atanh s, where s = f / (2 + f).
    REAL inverse = K(1.0) / (K(2.0) + f);
    REAL s = f * inverse, z = s * s, cube = z * s;
    REAL s_low = FMA(-s, f, FMA(s, -K(2.0), f)) * inverse;
    REAL slope = K(2.0) * LOG2_E;
    REAL high = FMA(s, slope, e);
    REAL low = FMA(s, K(2.0) * LOG2_E_LOW, FMA(s, slope, e - high));
    low = FMA(s_low, FMA(z, slope, slope), low);
#if IS_DOUBLE
    // With eight times the exponent range, the cubic term needs two parts as well.
    REAL cube_low = FMA(FMA(s, s, -z), s, FMA(z, s, -cube));
    REAL linear = high;
    high = FMA(cube, TWO_THIRDS_LOG2_E, linear);
    low += FMA(cube, TWO_THIRDS_LOG2_E, linear - high);
    low = FMA(cube, TWO_THIRDS_LOG2_E_LOW, FMA(cube_low, TWO_THIRDS_LOG2_E, low));
    cube *= z;
#endif
    REAL series = FIT(WIDE_LOG2, z);
    return (REAL3)(high, FMA(cube, series, low), FMA(cube, series, high));
}

// factor * 2^(y * logarithm).
static REAL exp2_product(REAL y, REAL3 logarithm, REAL factor) {
    REAL estimate = y * logarithm.z;
    REAL rounded = within(estimate, EXP2_LIMIT) + SCALE_ROUNDER;
    REAL r = FMA(y, logarithm.y, FMA(y, logarithm.x, SCALE_ROUNDER - rounded));
    r = SELECT(ABS(estimate) > EXP2_LIMIT, K(0.0), r);
    return scale_twice(exp2_reduced(r) * factor, TO_BITS(rounded));
}

// Zero times infinity is NaN, which is just what is asked of 0^0, inf^0 and 1^inf.
ELEMENTWISE REAL powr(REAL x, REAL y) { return exp2_product(y, wide_log2(x), K(1.0)); }

ELEMENTWISE REAL pow(REAL x, REAL y) {
    // A square is common, and is expected to be exact. This folds away for other constants.
    if (y == K(2.0)) return x * x;
    REAL a = ABS(x);
    REAL result = powr(a, y);
    if (!(x > K(0.0)) | (result != result)) {
        int whole = __ir_rint(y) == y;
        int odd = whole & (__ir_rint(K(0.5) * y) != K(0.5) * y);
        result = SELECT((y == K(0.0)) | (x == K(1.0)) | ((a == K(1.0)) & whole), K(1.0), result);
        result = SELECT(odd, COPY_SIGN(result, x), result);
        result = SELECT((x < K(0.0)) & (a < INFINITE) & !whole, NOT_A_NUMBER, result);
    }
    return result;
}

// |x|^(y (1 + excess)), with the sign of x if n is odd.
static REAL signed_power(REAL x, REAL y, REAL excess, int n) {
    REAL3 logarithm = wide_log2(ABS(x));
    logarithm.y = FMA(logarithm.z, excess, logarithm.y);
    REAL result = exp2_product(y, logarithm, K(1.0));
    return SELECT(n & 1, COPY_SIGN(result, x), result);
}

ELEMENTWISE REAL pown(REAL x, int n) {
    if (n == 2) return x * x;
    REAL y = (REAL)n;
    // A float cannot hold every int, but it holds both of these parts.
    REAL excess = BY_TYPE((((float)(n & ~255) - y) + (float)(n & 255)) / y, 0.0);
    return SELECT(n == 0, K(1.0), signed_power(x, y, excess, n));
}

ELEMENTWISE REAL rootn(REAL x, int n) {
    REAL y = K(1.0) / (REAL)n;
    REAL result = signed_power(x, y, FMA(-y, (REAL)n, K(1.0)), n);
    return SELECT((n == 0) | ((x < K(0.0)) & ~n & 1), NOT_A_NUMBER, result);
}

// Estimates the inverse root of 2^k (1 + f), with k from -1 to 1, and takes one Newton step.
ELEMENTWISE REAL cbrt(REAL x) {
    REAL2 parts = split_exponent(ABS(x));
    REAL f = parts.x, third = K(1.0) / K(3.0);
    REAL rounded = FMA(parts.y, third, ROUNDER);
    REAL k = FMA(rounded - ROUNDER, -K(3.0), parts.y);
    REAL a = (K(1.0) + f) * SELECT(k < K(0.0), K(0.5), k + K(1.0));
    REAL shift = SELECT(k < K(0.0), CBRT_2, SELECT(k > K(0.0), K(1.0) / CBRT_2, K(1.0)));
    REAL inverse = FIT(INVERSE_CBRT, f) * shift;
    REAL root = a * (inverse * inverse);
    root = FMA(FMA(root * root, -root, a), inverse * inverse * third, root);
    root *= from_exponent(TO_BITS(rounded) + BIAS);
    return SELECT(ABS(parts.y) < INFINITE, COPY_SIGN(root, x), x);
}
