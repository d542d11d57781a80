// The native_, half_ and fast_ functions, which exist for float only.
//
// The native functions keep about six digits, have no branches, and make no effort for
// denormals, huge angles or arguments outside their domains.

ELEMENTWISE float native_divide(float x, float y) { return x / y; }
ELEMENTWISE float native_recip(float x) { return 1.0f / x; }
ELEMENTWISE float native_sqrt(float x) { return SQRT(x); }
ELEMENTWISE float native_rsqrt(float x) { return 1.0f / SQRT(x); }

// At the ends of the clamp, the exponent field spells zero and infinity.
ELEMENTWISE float native_exp2(float x) {
    x = AT_MOST(x, 128.0f);
    x = AT_LEAST(x, -127.0f);
    float rounded = x + (ROUNDER + BIAS);
    float r = x - (rounded - (ROUNDER + BIAS));
    return FMA(FLOAT_NATIVE_EXP2(r), r, 1.0f) * from_exponent(as_uint(rounded));
}

ELEMENTWISE float native_log2(float x) {
    float2 parts = split_normal(x, NORMAL_SKEW);
    float f = parts.x;
    return SELECT(x == 0.0f, -INFINITY, FMA(FLOAT_NATIVE_LOG2(f), f, parts.y));
}

ELEMENTWISE float native_exp(float x) { return native_exp2(x * LOG2_E); }
ELEMENTWISE float native_exp10(float x) { return native_exp2(x * LOG2_10); }
ELEMENTWISE float native_log(float x) { return native_log2(x) * LN2; }
ELEMENTWISE float native_log10(float x) { return native_log2(x) * LOG10_2; }
ELEMENTWISE float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }

// Reduces by whole half turns, each of which changes both signs.
static float2 native_sin_cos(float x) {
    float rounded = FMA(x, M_1_PI_F, ROUNDER);
    float n = rounded - ROUNDER;
    float r = FMA(n, -2.0f * HALF_PI_LOW, FMA(n, -2.0f * HALF_PI, x)), z = r * r;
    uint sign = as_uint(rounded) << 31;
    return (float2)(as_float(as_uint(r * FMA(FLOAT_NATIVE_SIN(z), z, 1.0f)) ^ sign),
                    as_float(as_uint(FMA(FLOAT_NATIVE_COS(z), z, 1.0f)) ^ sign));
}

ELEMENTWISE float native_sin(float x) { return native_sin_cos(x).x; }
ELEMENTWISE float native_cos(float x) { return native_sin_cos(x).y; }
ELEMENTWISE float native_tan(float x) { return native_sin(x) / native_cos(x); }

// The half_ functions owe every special value, which is most of the cost of the full ones.
#define AS_FULL(name) \
    ELEMENTWISE float half_##name(float x) { return name(x); }
AS_FULL(sin) AS_FULL(cos) AS_FULL(tan)
AS_FULL(exp) AS_FULL(exp2) AS_FULL(exp10)
AS_FULL(log) AS_FULL(log2) AS_FULL(log10)
AS_FULL(sqrt) AS_FULL(rsqrt)
ELEMENTWISE float half_divide(float x, float y) { return x / y; }
ELEMENTWISE float half_recip(float x) { return 1.0f / x; }
ELEMENTWISE float half_powr(float x, float y) { return powr(x, y); }

#define FAST_MEASURES(V) \
    float fast_length(V p) { return SQRT(dot(p, p)); } \
    float fast_distance(V p, V q) { return fast_length(p - q); } \
    V fast_normalize(V p) { \
        float square = dot(p, p); \
        return p * SELECT(square == 0.0f, 1.0f, rsqrt(square)); \
    }
FAST_MEASURES(float)
FAST_MEASURES(float2)
FAST_MEASURES(float3)
FAST_MEASURES(float4)
