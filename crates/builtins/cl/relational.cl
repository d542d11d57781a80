// Comparisons, classification and selection.

#define SMALLEST_NORMAL_half 0x1p-14f
#define SMALLEST_NORMAL_float FLT_MIN
#define SMALLEST_NORMAL_double DBL_MIN

#define TESTS(T, I, U, ...) \
    ELEMENTWISE T fabs(T x) { return MAGNITUDE_##T(x); } \
    ELEMENTWISE_MASK int isequal(T x, T y) { return x == y; } \
    ELEMENTWISE_MASK int isnotequal(T x, T y) { return x != y; } \
    ELEMENTWISE_MASK int isgreater(T x, T y) { return x > y; } \
    ELEMENTWISE_MASK int isgreaterequal(T x, T y) { return x >= y; } \
    ELEMENTWISE_MASK int isless(T x, T y) { return x < y; } \
    ELEMENTWISE_MASK int islessequal(T x, T y) { return x <= y; } \
    ELEMENTWISE_MASK int islessgreater(T x, T y) { return (x < y) | (x > y); } \
    ELEMENTWISE_MASK int isordered(T x, T y) { return (x == x) & (y == y); } \
    ELEMENTWISE_MASK int isunordered(T x, T y) { return (x != x) | (y != y); } \
    ELEMENTWISE_MASK int isnan(T x) { return x != x; } \
    ELEMENTWISE_MASK int isinf(T x) { return fabs(x) == INFINITY; } \
    ELEMENTWISE_MASK int isfinite(T x) { return fabs(x) < INFINITY; } \
    ELEMENTWISE_MASK int isnormal(T x) { return isfinite(x) & (fabs(x) >= SMALLEST_NORMAL_##T); } \
    ELEMENTWISE_MASK int signbit(T x) { return as_##I(x) < 0; }
#define MAGNITUDE_half(x) as_half((ushort)(as_ushort(x) & 0x7fff))
#define MAGNITUDE_float __ir_fabs
#define MAGNITUDE_double __ir_fabs
EACH_REAL(TESTS, )

#define SIGN_TEST(T, I, U, name, op) \
    int name(T x) { return x < 0; } \
    int name(T##2 x) { return (x.x op x.y) < 0; } \
    int name(T##3 x) { return (x.x op x.y op x.z) < 0; } \
    int name(T##4 x) { return name(x.lo op x.hi); } \
    int name(T##8 x) { return name(x.lo op x.hi); } \
    int name(T##16 x) { return name(x.lo op x.hi); }
EACH_SIGNED(SIGN_TEST, any, |)
EACH_SIGNED(SIGN_TEST, all, &)

// A scalar condition is tested against zero, but a vector's components by their top bits.
#define VECTOR_SELECT(N, T, I, U) \
    T##N select(T##N a, T##N b, I##N c) { return c ? b : a; } \
    T##N select(T##N a, T##N b, U##N c) { return as_##I##N(c) ? b : a; }
#define SELECTION(T, I, U, ...) \
    T select(T a, T b, I c) { return SELECT(c != 0, b, a); } \
    T select(T a, T b, U c) { return SELECT(c != 0, b, a); } \
    EACH_WIDTH(VECTOR_SELECT, T, I, U) \
    ELEMENTWISE T bitselect(T a, T b, T c) { \
        return as_##T((U)(as_##U(a) ^ ((as_##U(a) ^ as_##U(b)) & as_##U(c)))); \
    }
EACH_TYPE(SELECTION, )
