// The geometric functions.

ELEMENTWISE REAL rsqrt(REAL x) { return K(1.0) / SQRT(x); }

REAL dot(REAL a, REAL b) { return a * b; }
REAL dot(REAL2 a, REAL2 b) { return __ir_mad(a.y, b.y, a.x * b.x); }
REAL dot(REAL3 a, REAL3 b) { return __ir_mad(a.z, b.z, dot(a.xy, b.xy)); }
REAL dot(REAL4 a, REAL4 b) { return __ir_mad(a.w, b.w, dot(a.xyz, b.xyz)); }

// Not fused, so that the product of a vector with itself is zero.
REAL3 cross(REAL3 a, REAL3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
REAL4 cross(REAL4 a, REAL4 b) { return (REAL4)(cross(a.xyz, b.xyz), K(0.0)); }

// Whether a sum of squares neither overflowed nor lost digits to underflow.
static int is_safe_square(REAL square) {
    return (square >= BY_TYPE(0x1p-100f, 0x1p-900)) & (square < INFINITE);
}

// The factor that brings a vector with an unsafe sum of squares into range. The optimiser may
// apply it to safe ones too and drop the result, so it gives those no denormals, which are slow.
static REAL rescaling(REAL square) {
    return SELECT(square < INFINITE, BY_TYPE(0x1p100f, 0x1p600), BY_TYPE(0x1p-66f, 0x1p-514));
}

static REAL invert_power_of_two(REAL x) { return FROM_BITS(2 * TO_BITS(K(1.0)) - TO_BITS(x)); }

REAL length(REAL p) { return ABS(p); }
REAL distance(REAL p, REAL q) { return ABS(p - q); }
REAL normalize(REAL p) { return SELECT(ABS(p) > K(0.0), COPY_SIGN(K(1.0), p), p); }

#define MEASURES(V) \
    REAL length(V p) { \
        REAL square = dot(p, p), unit = K(1.0); \
        if (!is_safe_square(square)) { \
            REAL factor = rescaling(square); \
            square = dot(p * factor, p * factor); \
            unit = invert_power_of_two(factor); \
        } \
        return SQRT(square) * unit; \
    } \
    REAL distance(V p, V q) { return length(p - q); } \
    V normalize(V p) { \
        REAL square = dot(p, p); \
        if (!is_safe_square(square)) { \
            p *= rescaling(square); \
            if (dot(p, p) == INFINITE) p = copysign(isinf(p) ? (V)K(1.0) : (V)K(0.0), p); \
            square = dot(p, p); \
            square = SELECT(square == K(0.0), K(1.0), square); \
        } \
        return p * rsqrt(square); \
    }
MEASURES(REAL2)
MEASURES(REAL3)
MEASURES(REAL4)

ELEMENTWISE REAL hypot(REAL x, REAL y) {
    return SELECT(isinf(x) | isinf(y), INFINITE, length((REAL2)(x, y)));
}
