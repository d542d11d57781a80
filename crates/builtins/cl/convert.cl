// Conversions with saturation or a rounding mode. The front end maps the vector forms onto
// these, and treats a conversion with neither as a cast.

// Calls F(source, ...). The lists of variants.h are busy with the destination.
#define EACH_INTEGER_SOURCE(F, ...) \
    F(char, __VA_ARGS__) F(uchar, __VA_ARGS__) F(short, __VA_ARGS__) F(ushort, __VA_ARGS__) \
    F(int, __VA_ARGS__) F(uint, __VA_ARGS__) F(long, __VA_ARGS__) F(ulong, __VA_ARGS__)
#define EACH_DIRECTION(F, ...) F(_rtz, __VA_ARGS__) F(_rtp, __VA_ARGS__) F(_rtn, __VA_ARGS__)
#define EACH_MODE(F, ...) F(_rte, __VA_ARGS__) EACH_DIRECTION(F, __VA_ARGS__)

#define CAST(mode, S, D) \
    D convert_##D##mode(S x) { return (D)x; }

#define SATURATE(mode, S, D) \
    D convert_##D##_sat##mode(S x) { \
        if ((long)LEAST_##D > (long)LEAST_##S) x = max(x, (S)LEAST_##D); \
        if ((ulong)GREATEST_##D < (ulong)GREATEST_##S) x = min(x, (S)GREATEST_##D); \
        return (D)x; \
    }
#define INTEGER_TO_INTEGER(S, D) SATURATE(, S, D) EACH_MODE(SATURATE, S, D) EACH_MODE(CAST, S, D)

// A cast to an integer already saturates, and rounds towards zero.
#define WHOLE_rte __ir_rint
#define WHOLE_rtz
#define WHOLE_rtp __ir_ceil
#define WHOLE_rtn __ir_floor
#define ROUND_TO_INTEGER(mode, S, Computed, D) \
    D convert_##D##mode(S x) { return (D)WHOLE##mode((Computed)x); } \
    D convert_##D##_sat##mode(S x) { return (D)WHOLE##mode((Computed)x); }
#define REAL_TO_INTEGER(S, Computed, D) \
    D convert_##D##_sat(S x) { return (D)x; } \
    EACH_MODE(ROUND_TO_INTEGER, S, Computed, D)

#define TO_INTEGER(D, ...) \
    EACH_INTEGER_SOURCE(INTEGER_TO_INTEGER, D) \
    REAL_TO_INTEGER(half, float, D) \
    REAL_TO_INTEGER(float, float, D) \
    REAL_TO_INTEGER(double, double, D)
EACH_INTEGER(TO_INTEGER, )

// Each takes the nearest value and whether it lies above or below the exact one, and steps to
// its neighbour if that is the wrong side. A step in the bits is a step away from zero.
#define CORRECTIONS(T, I, ...) \
    static T correct_rtz(T nearest, int above, int below) { \
        return as_##T((I)(as_##I(nearest) - SELECT(as_##I(nearest) < 0, below, above))); \
    } \
    static T correct_rtp(T nearest, int above, int below) { \
        return as_##T((I)(as_##I(nearest) + SELECT(as_##I(nearest) < 0, -below, below))); \
    } \
    static T correct_rtn(T nearest, int above, int below) { \
        return as_##T((I)(as_##I(nearest) + SELECT(as_##I(nearest) < 0, above, -above))); \
    }
EACH_REAL(CORRECTIONS, )

// The greatest integer, if it needs rounding, goes up and comes back unchanged by saturation.
#define ROUND_INTEGER(mode, S, D, digits) \
    D convert_##D##mode(S x) { \
        D nearest = (D)x; \
        if (BITS(S) <= digits) return nearest; \
        S back = (S)nearest; \
        return correct##mode(nearest, (back > x) | (back == GREATEST_##S), back < x); \
    }
#define INTEGER_TO_REAL(S, D, digits) CAST(_rte, S, D) EACH_DIRECTION(ROUND_INTEGER, S, D, digits)
EACH_INTEGER_SOURCE(INTEGER_TO_REAL, float, FLT_MANT_DIG)
EACH_INTEGER_SOURCE(INTEGER_TO_REAL, double, DBL_MANT_DIG)

#define NARROW(mode, S, D) \
    D convert_##D##mode(S x) { \
        D nearest = (D)x; \
        return correct##mode(nearest, (S)nearest > x, (S)nearest < x); \
    }
EACH_DIRECTION(NARROW, double, float)
EACH_DIRECTION(NARROW, float, half)
CAST(_rte, double, float)
CAST(_rte, float, half)

// Rounding twice in one direction is the same as rounding once.
#define THROUGH_FLOAT(mode, S) \
    half convert_half##mode(S x) { return convert_half##mode(convert_float##mode(x)); }
#define TO_HALF(S, ...) CAST(_rte, S, half) EACH_DIRECTION(THROUGH_FLOAT, S)

EACH_INTEGER_SOURCE(TO_HALF, )
TO_HALF(double, )

EACH_MODE(CAST, half, half)
EACH_MODE(CAST, half, float)
EACH_MODE(CAST, half, double)
EACH_MODE(CAST, float, float)
EACH_MODE(CAST, float, double)
EACH_MODE(CAST, double, double)
