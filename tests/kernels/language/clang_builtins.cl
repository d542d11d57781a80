/*!
[config]
name: the built-in functions of Clang and GCC
require_device_extensions: cl_khr_fp64

[test]
kernel_name: bits
arg_in: 0 uint 0x12345600
arg_out: 1 buffer uint[10] 3 9 9 1 10 2 0x00563412 0x006a2c48 0x34560012 77

[test]
kernel_name: overflow
arg_in: 0 uint 0xffffffff
arg_out: 1 buffer long[10] 1 1 0 -4294967294 1 1 4294967295 1 4294967295 1

[test]
kernel_name: wide_overflow
arg_in: 0 ulong 0xffffffffffffffff
arg_out: 1 buffer int[8] 0 1 1 1 0 1 1 0

[test]
kernel_name: searches
arg_in: 0 int 1
arg_out: 1 buffer int[4] 2 1 4 0

[test]
kernel_name: math
arg_in: 0 float 2.25
arg_out: 1 buffer float[9] 1.5 -3 9 0.5625 2 -3 -1 4 1

[test]
kernel_name: vectors
arg_in: 0 int4 1 -2 3 -4
arg_out: 1 buffer int[7] -2 3 -4 -1 4 254 1

[test]
kernel_name: memory
arg_in: 0 int 2
arg_out: 1 buffer int[8] 1 1 2 4 1 5 0x3f800000 7

[test]
kernel_name: atomics
global_size: 64 0 0
arg_in: 0 buffer long[4] 0 0 0 0
arg_out: 0 buffer long[4] 0x4000000000 -64 63 64
arg_in: 1 buffer uint[4] 5 0 0 0
arg_out: 1 buffer uint[4] 0xfffffffb 9 6 1
!*/

kernel void bits(uint x, global uint *out) {
    out[0] = __builtin_clz(x);
    out[1] = __builtin_ctzl(x);
    out[2] = __builtin_popcount(x);
    out[3] = __builtin_parity(x);
    out[4] = __builtin_ffs(x);
    out[5] = __builtin_clrsb(x);
    out[6] = __builtin_bswap32(x);
    out[7] = __builtin_bitreverse32(x);
    out[8] = __builtin_rotateright32(x, 24);
    out[9] = __builtin_clzg((uchar)x, 77);
}

kernel void overflow(uint most, global long *out) {
    uint word, carry;
    long wide;
    out[0] = __builtin_add_overflow(most, 2, &word);
    out[1] = word;
    out[2] = __builtin_sub_overflow(1, most, &wide);
    out[3] = wide;
    out[4] = __builtin_mul_overflow(~0ul, -1 | (ulong)most, &wide);
    out[5] = wide;
    out[6] = __builtin_addc(most, most, 1, &carry);
    out[7] = carry;
    out[8] = __builtin_subc(most, most, 1, &carry);
    out[9] = carry;
}

kernel void wide_overflow(ulong most, global int *out) {
    unsigned __int128 square, other;
    out[0] = __builtin_mul_overflow(most, most, &square);
    out[1] = __builtin_mul_overflow(square, 2, &other);
    out[2] = __builtin_add_overflow(square, square, &other);
    out[3] = __builtin_sub_overflow(most, square, &other);
    __int128 least, result;
    out[4] = __builtin_mul_overflow(-(__int128)most - 1, 1ul << 63, &least);
    out[5] = __builtin_mul_overflow(-1, least, &result);
    out[6] = __builtin_add_overflow(least, -1, &result);
    out[7] = __builtin_sub_overflow(least, -1, &result);
}

kernel void searches(int one, global int *out) {
    char text[8] __attribute__((aligned(4))) = "abc";
    out[0] = __builtin_strchr(text, 'c') - text;
    out[1] = __builtin_memchr(text, 'c', one) == 0;
    out[2] = __builtin_align_up(text + one, 4) - text;
    out[3] = __builtin_strcmp(text, "abc");
}

// The built-in does not come back to a function of the program that has the library's name.
float floor(float x) { return __builtin_floorf(x); }

kernel void math(float x, global float *out) {
    int exponent;
    out[0] = __builtin_sqrtf(x);
    out[1] = floor(-x);
    out[2] = __builtin_ldexp(x, 2);
    out[3] = __builtin_frexpf(x, &exponent);
    out[4] = exponent;
    out[5] = __builtin_lroundf(-x - 0.25f);
    out[6] = __builtin_isinf_sign(-x * __builtin_inff());
    out[7] = __builtin_fpclassify(1, 2, 3, 4, 5, 0x1p-140f);
    out[8] = __builtin_isnan(__builtin_elementwise_maximum(x, __builtin_nanf("")));
}

kernel void vectors(int4 v, global int *out) {
    int calls = 0;
    out[0] = __builtin_reduce_add((calls++, v));
    out[1] = __builtin_reduce_max(v);
    int2 mixed = __builtin_shufflevector(v, -v, 3, 4);
    out[2] = mixed.x;
    out[3] = mixed.y;
    out[4] = __builtin_elementwise_abs(v).w;
    out[5] = __builtin_convertvector(v, uchar4).y;
    out[6] = calls;
}

kernel void memory(int two, global int *out) {
    int a[4] = { 1, 2, 3, 4 };
    __builtin_memmove(a + 1, a, two * sizeof(int));
    __builtin_memcpy(out, a, sizeof a);
    out[4] = __builtin_memcmp(a + 1, a + two, 4) < 0;
    out[5] = __builtin_strlen(__builtin_FUNCTION() + 1);
    typedef struct { short low, high; } halves;
    out[6] = __builtin_bit_cast(halves, two / 2.0f).high << 16;
    __builtin_nontemporal_store(__builtin_nontemporal_load(out + 3) + 3, out + 7);
}

kernel void atomics(global long *wide, global uint *narrow) {
    __atomic_fetch_add(wide, 1l << 32, __ATOMIC_RELAXED);
    __sync_fetch_and_sub(wide + 1, 1);
    atomic_max(wide + 2, (long)get_global_id(0));
    for (long seen = 0, old = -1; seen != old;) {
        old = seen;
        seen = atomic_cmpxchg(wide + 3, old, old + 1);
    }
    if (get_global_id(0) != 0) return;
    __sync_fetch_and_nand(narrow, 6);
    narrow[2] = __atomic_add_fetch(narrow + 1, 6, __ATOMIC_SEQ_CST);
    narrow[3] = __sync_bool_compare_and_swap(narrow + 1, 6, 9);
}
