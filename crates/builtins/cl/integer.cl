// Integer functions, bit operations and the integer dot product.

#define ORDERED(T, I, U, sign) \
    ELEMENTWISE T min(T x, BROADCAST T y) { return __ir_##sign##min(x, y); } \
    ELEMENTWISE T max(T x, BROADCAST T y) { return __ir_##sign##max(x, y); } \
    ELEMENTWISE T mul_hi(T x, T y) { return __ir_##sign##mulhi(x, y); }
EACH_SIGNED(ORDERED, s)
EACH_UNSIGNED(ORDERED, u)

#define UNSIGNED_FUNCTIONS(T, ...) \
    ELEMENTWISE T abs(T x) { return x; } \
    ELEMENTWISE T add_sat(T x, T y) { return x + __ir_umin(y, (T)~x); } \
    ELEMENTWISE T sub_sat(T x, T y) { return __ir_umax(x, y) - y; }
EACH_UNSIGNED(UNSIGNED_FUNCTIONS, )

// A sum or difference that overflows does so on the side of its first operand.
#define SIGNED_FUNCTIONS(T, I, U, ...) \
    ELEMENTWISE U abs(T x) { return __ir_smax(x, (T)-(U)x); } \
    static T limit_towards(T x) { return (x >> (BITS(T) - 1)) ^ GREATEST_##T; } \
    ELEMENTWISE T add_sat(T x, T y) { \
        T sum = (U)x + (U)y; \
        return SELECT(((sum ^ x) & (sum ^ y)) < 0, limit_towards(x), sum); \
    } \
    ELEMENTWISE T sub_sat(T x, T y) { \
        T difference = (U)x - (U)y; \
        return SELECT(((x ^ y) & (difference ^ x)) < 0, limit_towards(x), difference); \
    }
EACH_SIGNED(SIGNED_FUNCTIONS, )

// Swaps neighbouring runs of bits, unless a rotation by half of the width has done it.
#define SWAP_RUNS(U, x, run, mask) \
    if (BITS(U) > 2 * run) x = (x >> run & (U)mask) | (x & (U)mask) << run

#define INTEGER_FUNCTIONS(T, I, U, ...) \
    ELEMENTWISE U abs_diff(T x, T y) { return (U)max(x, y) - (U)min(x, y); } \
    ELEMENTWISE T hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); } \
    ELEMENTWISE T rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); } \
    ELEMENTWISE T clamp(T x, BROADCAST T low, BROADCAST T high) { return min(max(x, low), high); } \
    ELEMENTWISE T clz(T x) { return __ir_clz(x); } \
    ELEMENTWISE SINCE(200) T ctz(T x) { return __ir_ctz(x); } \
    ELEMENTWISE SINCE(120) T popcount(T x) { return __ir_popcount(x); } \
    ELEMENTWISE T mad_hi(T x, T y, T z) { return (U)mul_hi(x, y) + (U)z; } \
    ELEMENTWISE T rotate(T x, T count) { return __ir_rotl(x, count); } \
    ELEMENTWISE T bitfield_insert(T base, T insert, BROADCAST uint offset, BROADCAST uint count) { \
        U field = SELECT(count == 0, (U)0, (U)((U)GREATEST_##U >> (BITS(T) - count) << offset)); \
        return (base & ~field) | ((U)insert << offset & field); \
    } \
    ELEMENTWISE I bitfield_extract_signed(T base, BROADCAST uint offset, BROADCAST uint count) { \
        I top = (U)base << (BITS(T) - offset - count); \
        return SELECT(count == 0, (I)0, (I)(top >> (BITS(T) - count))); \
    } \
    ELEMENTWISE U bitfield_extract_unsigned(T base, BROADCAST uint offset, BROADCAST uint count) { \
        U top = (U)base << (BITS(T) - offset - count); \
        return SELECT(count == 0, (U)0, (U)(top >> (BITS(T) - count))); \
    } \
    ELEMENTWISE T bit_reverse(T base) { \
        U x = __ir_rotl(base, (T)(BITS(T) / 2)); \
        SWAP_RUNS(U, x, 16, 0x0000ffff0000fffful); \
        SWAP_RUNS(U, x, 8, 0x00ff00ff00ff00fful); \
        SWAP_RUNS(U, x, 4, 0x0f0f0f0f0f0f0f0ful); \
        SWAP_RUNS(U, x, 2, 0x3333333333333333ul); \
        SWAP_RUNS(U, x, 1, 0x5555555555555555ul); \
        return x; \
    }
EACH_INTEGER(INTEGER_FUNCTIONS, )

#define WIDENING(T, U, Wide) \
    ELEMENTWISE Wide upsample(T high, U low) { return (Wide)high << BITS(T) | low; } \
    ELEMENTWISE T mad_sat(T x, T y, T z) { \
        return clamp((Wide)((Wide)x * y + z), (Wide)LEAST_##T, (Wide)GREATEST_##T); \
    }
WIDENING(char, uchar, short)
WIDENING(uchar, uchar, ushort)
WIDENING(short, ushort, int)
WIDENING(ushort, ushort, uint)
WIDENING(int, uint, long)
WIDENING(uint, uint, ulong)

ELEMENTWISE ulong mad_sat(ulong x, ulong y, ulong z) {
    return SELECT(mul_hi(x, y) != 0, (ulong)ULONG_MAX, add_sat(x * y, z));
}

ELEMENTWISE long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * (ulong)y + (ulong)z;
    long high = mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    return SELECT(high == (long)low >> 63, (long)low, limit_towards(high));
}

// Operands beyond 24 bits are the implementation's choice, and a whole product costs no more.
#define PRODUCTS_24(T) \
    ELEMENTWISE T mul24(T x, T y) { return (uint)x * (uint)y; } \
    ELEMENTWISE T mad24(T x, T y, T z) { return (uint)x * (uint)y + (uint)z; }
PRODUCTS_24(int)
PRODUCTS_24(uint)

#define DOT_PRODUCT(Sum, A, B, signs) \
    Sum dot(A a, B b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; } \
    Sum dot_acc_sat(A a, B b, Sum sum) { return add_sat(dot(a, b), sum); } \
    Sum dot_4x8packed_##signs##_##Sum(uint a, uint b) { return dot(as_##A(a), as_##B(b)); } \
    Sum dot_acc_sat_4x8packed_##signs##_##Sum(uint a, uint b, Sum sum) { \
        return dot_acc_sat(as_##A(a), as_##B(b), sum); \
    }
DOT_PRODUCT(uint, uchar4, uchar4, uu)
DOT_PRODUCT(int, char4, char4, ss)
DOT_PRODUCT(int, uchar4, char4, us)
DOT_PRODUCT(int, char4, uchar4, su)
