// GCC's and Clang's functions of integers. The front end leads their many names to the `__gnu_` ones.

#define GNU_BITS(T, I, U, ...) \
    ELEMENTWISE T __gnu_clz(T x) { return __ir_clz(x); } \
    ELEMENTWISE T __gnu_ctz(T x) { return __ir_ctz(x); } \
    ELEMENTWISE T __gnu_clz(T x, T if_zero) { return SELECT(x == 0, if_zero, __ir_clz(x)); } \
    ELEMENTWISE T __gnu_ctz(T x, T if_zero) { return SELECT(x == 0, if_zero, __ir_ctz(x)); } \
    ELEMENTWISE T __gnu_popcount(T x) { return __ir_popcount(x); } \
    ELEMENTWISE T __gnu_funnel_left(T high, T low, T count) { \
        uint by = count & (BITS(T) - 1); \
        return (U)high << by | (U)low >> 1 >> (BITS(T) - 1 - by); \
    } \
    ELEMENTWISE T __gnu_funnel_right(T high, T low, T count) { \
        uint by = count & (BITS(T) - 1); \
        return (U)low >> by | (U)high << 1 << (BITS(T) - 1 - by); \
    }
EACH_INTEGER(GNU_BITS, )

#define GNU_UNSIGNED(T, I, ...) \
    T __gnu_parity(T x) { return __ir_popcount(x) & 1; } \
    T __gnu_ffs(T x) { return SELECT(x == 0, (T)0, (T)(__ir_ctz(x) + 1)); } \
    T __gnu_clrsb(T x) { return __ir_clz((T)(x ^ (I)x >> (BITS(T) - 1))) - 1; } \
    T __gnu_rotate_right(T x, T count) { return rotate(x, (T)-count); }
EACH_UNSIGNED(GNU_UNSIGNED, )

uchar __gnu_bswap(uchar x) { return x; }
ushort __gnu_bswap(ushort x) { return rotate(x, (ushort)8); }
uint __gnu_bswap(uint x) { return rotate(x & 0xff00ffu, 24u) | rotate(x & 0xff00ff00u, 8u); }
ulong __gnu_bswap(ulong x) { return upsample(__gnu_bswap((uint)x), __gnu_bswap((uint)(x >> 32))); }

// Stored program binaries may import these.
ushort __builtin_bswap16(ushort x) { return __gnu_bswap(x); }
uint __builtin_bswap32(uint x) { return __gnu_bswap(x); }
ulong __builtin_bswap64(ulong x) { return __gnu_bswap(x); }
#define ROTATIONS(T, bits) \
    T __builtin_rotateleft##bits(T x, T count) { return rotate(x, count); } \
    T __builtin_rotateright##bits(T x, T count) { return __gnu_rotate_right(x, count); }
ROTATIONS(uchar, 8)
ROTATIONS(ushort, 16)
ROTATIONS(uint, 32)
ROTATIONS(ulong, 64)

// The front end itself deals with narrower types.
#define WIDE_OVERFLOW(T, is_signed) \
    bool __gnu_add_overflow(T x, T y, T *sum) { \
        *sum = x + y; \
        return (x + y < x) != (is_signed && y < 0); \
    } \
    bool __gnu_sub_overflow(T x, T y, T *difference) { \
        *difference = x - y; \
        return (x - y > x) != (is_signed && y < 0); \
    } \
    bool __gnu_mul_overflow(T x, T y, T *product) { \
        *product = x * y; \
        if (is_signed && x == -1) return y != 0 && y == -y; \
        return x != 0 && x * y / x != y; \
    }
WIDE_OVERFLOW(long long, true)
WIDE_OVERFLOW(unsigned long long, false)

#define CARRIES(T, suffix) \
    T __builtin_addc##suffix(T x, T y, T carry, T *carry_out) { \
        T partial = x + y, sum = partial + carry; \
        *carry_out = (partial < x) | (sum < partial); \
        return sum; \
    } \
    T __builtin_subc##suffix(T x, T y, T borrow, T *borrow_out) { \
        T partial = x - y; \
        *borrow_out = (x < y) | (partial < borrow); \
        return partial - borrow; \
    }
CARRIES(uchar, b)
CARRIES(ushort, s)
CARRIES(uint, )
CARRIES(ulong, l)
CARRIES(unsigned long long, ll)
