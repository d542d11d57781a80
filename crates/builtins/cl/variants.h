// Attributes, and the lists that generate a function's variants for each type and width.

// Also declares the vector forms, which call the scalar function once per component.
#define ELEMENTWISE __attribute__((elementwise))
// The same for a test: its vector forms give -1 for true, as wide as the first argument.
#define ELEMENTWISE_MASK __attribute__((elementwise_mask))
// A parameter that may stay scalar in the vector forms.
#define BROADCAST __attribute__((broadcast))
// Hides a function from earlier versions of the language.
#define SINCE(version) __attribute__((since(version)))
// A rare path, which is never inlined.
#define COLD __attribute__((cold))

// Evaluates both values, which have one type, and picks without a branch.
#define SELECT __ir_select
#define FMA __ir_fma

#define BITS(T) (8 * (int)sizeof(T))

// Each list calls F(type, the signed and the unsigned integer of that size, ...).
#define EACH_SIGNED(F, ...) \
    F(char, char, uchar, __VA_ARGS__) F(short, short, ushort, __VA_ARGS__) \
    F(int, int, uint, __VA_ARGS__) F(long, long, ulong, __VA_ARGS__)
#define EACH_UNSIGNED(F, ...) \
    F(uchar, char, uchar, __VA_ARGS__) F(ushort, short, ushort, __VA_ARGS__) \
    F(uint, int, uint, __VA_ARGS__) F(ulong, long, ulong, __VA_ARGS__)
#define EACH_REAL(F, ...) \
    F(half, short, ushort, __VA_ARGS__) F(float, int, uint, __VA_ARGS__) \
    F(double, long, ulong, __VA_ARGS__)
#define EACH_INTEGER(F, ...) EACH_SIGNED(F, __VA_ARGS__) EACH_UNSIGNED(F, __VA_ARGS__)
#define EACH_TYPE(F, ...) EACH_INTEGER(F, __VA_ARGS__) EACH_REAL(F, __VA_ARGS__)

// Each calls F(width, ...).
#define EACH_EVEN_WIDTH(F, ...) \
    F(2, __VA_ARGS__) F(4, __VA_ARGS__) F(8, __VA_ARGS__) F(16, __VA_ARGS__)
#define EACH_WIDTH(F, ...) EACH_EVEN_WIDTH(F, __VA_ARGS__) F(3, __VA_ARGS__)

// F(hexadecimal digit) for each component, with commas between.
#define COMPONENTS2(F) F(0), F(1)
#define COMPONENTS3(F) COMPONENTS2(F), F(2)
#define COMPONENTS4(F) COMPONENTS3(F), F(3)
#define COMPONENTS8(F) COMPONENTS4(F), F(4), F(5), F(6), F(7)
#define COMPONENTS16(F) COMPONENTS8(F), F(8), F(9), F(a), F(b), F(c), F(d), F(e), F(f)

#define LEAST_char CHAR_MIN
#define LEAST_short SHRT_MIN
#define LEAST_int INT_MIN
#define LEAST_long LONG_MIN
#define LEAST_uchar 0
#define LEAST_ushort 0
#define LEAST_uint 0
#define LEAST_ulong 0
#define LEAST_half (-INFINITY)
#define LEAST_float (-INFINITY)
#define LEAST_double (-INFINITY)
#define GREATEST_char CHAR_MAX
#define GREATEST_short SHRT_MAX
#define GREATEST_int INT_MAX
#define GREATEST_long LONG_MAX
#define GREATEST_uchar UCHAR_MAX
#define GREATEST_ushort USHRT_MAX
#define GREATEST_uint UINT_MAX
#define GREATEST_ulong ULONG_MAX
#define GREATEST_half INFINITY
#define GREATEST_float INFINITY
#define GREATEST_double INFINITY
