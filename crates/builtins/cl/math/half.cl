// Math, common and geometric functions on half, most of them by way of float.

#define UNARY(name) \
    ELEMENTWISE half name(half x) { return name((float)x); }
UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi)
UNARY(atan) UNARY(atanh) UNARY(atanpi) UNARY(cos) UNARY(cosh) UNARY(cospi)
UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanh) UNARY(tanpi)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1)
UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(logb)
UNARY(sqrt) UNARY(rsqrt) UNARY(cbrt) UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(round) UNARY(trunc)
UNARY(degrees) UNARY(radians) UNARY(sign)

#define BINARY(name, spread) \
    ELEMENTWISE half name(half x, spread half y) { return name((float)x, (float)y); }
BINARY(atan2, ) BINARY(atan2pi, ) BINARY(pow, ) BINARY(powr, ) BINARY(hypot, )
BINARY(fdim, ) BINARY(fmod, ) BINARY(remainder, ) BINARY(maxmag, ) BINARY(minmag, )
BINARY(fmin, BROADCAST) BINARY(fmax, BROADCAST) BINARY(min, BROADCAST) BINARY(max, BROADCAST)

ELEMENTWISE half pown(half x, int n) { return pown((float)x, n); }
ELEMENTWISE half rootn(half x, int n) { return rootn((float)x, n); }
ELEMENTWISE half ldexp(half x, BROADCAST int n) { return ldexp((float)x, n); }
ELEMENTWISE int ilogb(half x) { return ilogb((float)x); }
ELEMENTWISE half frexp(half x, int *exponent) { return frexp((float)x, exponent); }
ELEMENTWISE half lgamma_r(half x, int *sign) { return lgamma_r((float)x, sign); }
ELEMENTWISE half remquo(half x, half y, int *n) { return remquo((float)x, (float)y, n); }
ELEMENTWISE half nan(ushort code) { return as_half((ushort)(0x7e00 | (code & 0x1ff))); }
ELEMENTWISE half copysign(half x, half y) { return bitselect(x, y, as_half((ushort)0x8000)); }
ELEMENTWISE half mad(half a, half b, half c) { return mad((float)a, (float)b, (float)c); }
// A float would round some sums onto a tie.
ELEMENTWISE half fma(half a, half b, half c) { return fma((double)a, (double)b, (double)c); }

#define TWO_RESULTS(name, limit) \
    ELEMENTWISE half name(half x, half *second) { \
        float other, result = name((float)x, &other); \
        *second = other; \
        return AT_MOST(result, limit); \
    }
TWO_RESULTS(sincos, INFINITY)
TWO_RESULTS(modf, INFINITY)
TWO_RESULTS(fract, 0x1.ffcp-1f)

ELEMENTWISE half nextafter(half x, half y) {
    float towards = nextafter((float)x, (float)y);
    return SELECT(x < y, convert_half_rtp(towards), convert_half_rtn(towards));
}

ELEMENTWISE half step(BROADCAST half edge, half x) { return step((float)edge, (float)x); }

ELEMENTWISE half clamp(half x, BROADCAST half low, BROADCAST half high) {
    return clamp((float)x, (float)low, (float)high);
}

ELEMENTWISE half mix(half x, half y, BROADCAST half a) { return mix((float)x, (float)y, (float)a); }

ELEMENTWISE half smoothstep(BROADCAST half low, BROADCAST half high, half x) {
    return smoothstep((float)low, (float)high, (float)x);
}

#define HALF_GEOMETRY(N) \
    half dot(half##N a, half##N b) { return dot(convert_float##N(a), convert_float##N(b)); } \
    half length(half##N p) { return fast_length(convert_float##N(p)); } \
    half distance(half##N p, half##N q) { \
        return fast_distance(convert_float##N(p), convert_float##N(q)); \
    } \
    half##N normalize(half##N p) { return convert_half##N(normalize(convert_float##N(p))); }
HALF_GEOMETRY()
HALF_GEOMETRY(2)
HALF_GEOMETRY(3)
HALF_GEOMETRY(4)

half3 cross(half3 a, half3 b) { return convert_half3(cross(convert_float3(a), convert_float3(b))); }
half4 cross(half4 a, half4 b) { return convert_half4(cross(convert_float4(a), convert_float4(b))); }
