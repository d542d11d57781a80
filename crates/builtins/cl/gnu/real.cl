// GCC's and Clang's functions of floating-point numbers that OpenCL C has no name for.

#define GNU_REAL(T, I, U, quiet_bit) \
    int __gnu_iszero(T x) { return x == 0; } \
    int __gnu_issubnormal(T x) { return (x != 0) & (fabs(x) < SMALLEST_NORMAL_##T); } \
    int __gnu_issignaling(T x) { return isnan(x) & !(as_##U(x) >> quiet_bit & 1); } \
    int __gnu_isinf_sign(T x) { return isinf(x) ? (signbit(x) ? -1 : 1) : 0; } \
    int __gnu_fpclassify(T x, int nan, int infinite, int normal, int subnormal, int zero) { \
        return isnan(x) ? nan : isinf(x) ? infinite : isnormal(x) ? normal : x == 0 ? zero : subnormal; \
    } \
    /* The classes are bits, from the NaNs and then from -infinity up to +infinity. */ \
    int __gnu_isfpclass(T x, int classes) { \
        int from_zero = __gnu_fpclassify(x, 0, 3, 2, 1, 0); \
        int bit = isnan(x) ? !__gnu_issignaling(x) : signbit(x) ? 5 - from_zero : 6 + from_zero; \
        return classes >> bit & 1; \
    } \
    void __gnu_sincos(T x, T *sine, T *cosine) { *sine = sincos(x, cosine); } \
    ELEMENTWISE T __gnu_canonicalize(T x) { return SELECT(isnan(x), (T)NAN, x); } \
    /* NaN wins, and -0 is below +0. */ \
    ELEMENTWISE T __gnu_maximum(T x, T y) { \
        return SELECT(isnan(x) | (x > y) | ((x == y) & signbit(y)), x, y); \
    } \
    ELEMENTWISE T __gnu_minimum(T x, T y) { \
        return SELECT(isnan(x) | (x < y) | ((x == y) & signbit(x)), x, y); \
    }
GNU_REAL(half, short, ushort, 9)
GNU_REAL(float, int, uint, 22)
GNU_REAL(double, long, ulong, 51)
