/*!
# Portable headers choose by the compiler's macros, and in `#if` a missing one counts as 0.

[config]
name: the macros that describe byte order and sizes are true of the device

[test]
name: byte order
kernel_name: low_byte
arg_out: 0 buffer uint[3] 68 68 68

[test]
name: sizes
kernel_name: sizes
arg_out: 0 buffer ulong[4] 8 8 4 18446744073709551615
!*/

kernel void low_byte(global uint *out) {
    union { uint word; uchar bytes[4]; } u = {0x11223344};
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || __BYTE_ORDER__ == __ORDER_PDP_ENDIAN__
    out[0] = u.bytes[3];
#else
    out[0] = u.bytes[0];
#endif
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    out[1] = u.bytes[0];
#endif
#if defined(__LITTLE_ENDIAN__) && !defined(__BIG_ENDIAN__)
    out[2] = u.bytes[0];
#endif
}

#define SAME(a, b) _Static_assert((a) == (b), #a)
SAME(__SIZEOF_SHORT__, sizeof(short));
SAME(__SIZEOF_INT__, sizeof(int));
SAME(__SIZEOF_LONG__, sizeof(long));
SAME(__SIZEOF_LONG_LONG__, sizeof(long long));
SAME(__SIZEOF_FLOAT__, sizeof(float));
SAME(__SIZEOF_DOUBLE__, sizeof(double));
SAME(__SIZEOF_SIZE_T__, sizeof(size_t));
SAME(__SIZEOF_PTRDIFF_T__, sizeof(ptrdiff_t));
SAME(__POINTER_WIDTH__, __CHAR_BIT__ * sizeof(void *));
SAME(__SCHAR_MAX__, SCHAR_MAX);
SAME(__SHRT_MAX__, SHRT_MAX);
SAME(__INT_MAX__, INT_MAX);
SAME(__LONG_MAX__, LONG_MAX);
SAME(__UINT32_MAX__, UINT_MAX);
SAME(__FLT_MANT_DIG__, FLT_MANT_DIG);
SAME(__DBL_MAX_EXP__, DBL_MAX_EXP);

kernel void sizes(global ulong *out) {
#if __SIZEOF_POINTER__ == 8
    out[0] = 8;
#else
    out[0] = 4;
#endif
#if defined(__LP64__) && defined(_LP64) && __LONG_MAX__ > __INT_MAX__
    out[1] = sizeof(__UINTPTR_TYPE__);
#endif
    out[2] = sizeof(__INT32_TYPE__);
    out[3] = __SIZE_MAX__;
}
