// What stands for some functions of floats under -cl-unsafe-math-optimizations, within that option's looser bounds.
// Like the native functions, they have no branches, and make no effort outside their domains.
// The exponentials have none, since the full ones are as fast.

static float relaxed_logarithm(float x, float of_two, float of_e) {
    int tiny = x < FLT_MIN;
    float2 parts = split_normal(x * SELECT(tiny, 0x1p24f, 1.0f), NORMAL_SKEW);
    float exponent = parts.y - SELECT(tiny, 24.0f, 0.0f);
    float fraction = FMA(parts.x, of_e, log_excess(parts.x) * of_e);
    return SELECT(x == 0.0f, -INFINITY, FMA(exponent, of_two, fraction));
}

ELEMENTWISE float __relaxed_log(float x) { return relaxed_logarithm(x, LN2, 1.0f); }
ELEMENTWISE float __relaxed_log2(float x) { return relaxed_logarithm(x, 1.0f, LOG2_E); }

ELEMENTWISE float __relaxed_sin(float x) { return native_sin(x); }
ELEMENTWISE float __relaxed_cos(float x) { return native_cos(x); }
ELEMENTWISE float __relaxed_tan(float x) { return native_sin(x) * (1.0f / native_cos(x)); }

ELEMENTWISE float __relaxed_powr(float x, float y) { return exp2(y * __relaxed_log2(x)); }

ELEMENTWISE float __relaxed_pow(float x, float y) {
    float size = __relaxed_powr(ABS(x), y);
    int odd = __ir_rint(0.5f * y) != 0.5f * y;
    float power = SELECT(odd, COPY_SIGN(size, x), size);
    return SELECT(y == 2.0f, x * x, SELECT(y == 0.0f, 1.0f, power));
}
