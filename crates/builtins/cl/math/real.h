// The vocabulary of the math functions, which are written once and compiled for float and for
// double. BY_TYPE picks its argument for the type at hand.

#define REAL BY_TYPE(float, double)
#define REAL2 BY_TYPE(float2, double2)
#define REAL3 BY_TYPE(float3, double3)
#define REAL4 BY_TYPE(float4, double4)
#define WORD BY_TYPE(uint, ulong)
#define TO_BITS BY_TYPE(as_uint, as_ulong)
#define FROM_BITS BY_TYPE(as_float, as_double)
#define IS_DOUBLE BY_TYPE(0, 1)

// A literal of the type.
#define K(literal) BY_TYPE(literal##f, literal)
// A polynomial from fits.h.
#define FIT(name, x) BY_TYPE(FLOAT_##name, DOUBLE_##name)(x)

#define FRACTION_BITS BY_TYPE(23, 52)
#define BIAS BY_TYPE(127, 1023)
#define SIGN_BIT BY_TYPE(0x80000000u, 0x8000000000000000ul)
#define FRACTION_MASK BY_TYPE(0x7fffffu, 0xffffffffffffful)
#define SMALLEST_NORMAL BY_TYPE(FLT_MIN, DBL_MIN)
#define INFINITE ((REAL)INFINITY)
#define NOT_A_NUMBER ((REAL)NAN)
// From here on every value is whole. As a factor, it makes any denormal normal.
#define WHOLE_FROM BY_TYPE(0x1p23f, 0x1p52)
// Adding this rounds a small value to an integer, which also appears in the low bits of the sum.
#define ROUNDER BY_TYPE(0x1.8p23f, 0x1.8p52)

#define ABS __ir_fabs
#define SQRT __ir_sqrt
#define COPY_SIGN __ir_copysign
// These keep a NaN in x, and are one instruction on most processors.
#define AT_MOST(x, limit) SELECT((limit) < (x), limit, x)
#define AT_LEAST(x, limit) SELECT((limit) > (x), limit, x)
