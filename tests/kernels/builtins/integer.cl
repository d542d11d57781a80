/*!
# Integer functions against their definitions, computed in a wider type or bit by bit.
[config]
name: integer functions
global_size: 256 0 0
local_size: 32 0 0
passes: 4

[test]
name: char
kernel_name: built_in_char
reference_kernel: defined_char
arg_in: 0 buffer char4[256] random
arg_out: 1 buffer long16[256] reference

[test]
name: ushort
kernel_name: built_in_ushort
reference_kernel: defined_ushort
arg_in: 0 buffer ushort4[256] random
arg_out: 1 buffer long16[256] reference

[test]
name: int
kernel_name: built_in_int
reference_kernel: defined_int
arg_in: 0 buffer int4[256] random
arg_out: 1 buffer long16[256] reference

[test]
name: mad_sat on long, where the addend brings a product back into range
kernel_name: mad_sat_long
global_size: 4 0 0
local_size: 1 0 0
arg_in: 0 buffer long3[4] 0x4000000000000000 2 -1   0x4000000000000000 2 0 \
                          0x4000000000000000 -3 0x4000000000000001   -5 7 -1
arg_out: 1 buffer long[4] 0x7fffffffffffffff 0x7fffffffffffffff -0x7fffffffffffffff -36

[test]
name: dot products
kernel_name: dots
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 uint 0xff800102
arg_out: 1 buffer int[4] 81414 16390 -16634 2147483647
!*/

long saturate(long x, long least, long greatest) {
    return x < least ? least : x > greatest ? greatest : x;
}

// Bit `i` of the result is bit `first + step * i` of x, for `count` bits.
long gather_bits(long x, int first, int step, int count, int width) {
    long result = 0;
    for (int i = 0; i < count; i++) result |= (x >> ((first + step * i) & (width - 1)) & 1) << i;
    return result;
}

#define OPERANDS(T) \
    T##4 v = in[get_global_id(0)]; \
    int width = 8 * sizeof(T); \
    uint offset = v.z & (width - 1), count = (uint)v.w % (width - offset + 1)

#define KERNELS(T, least, greatest) \
    kernel void built_in_##T(global const T##4 *in, global long16 *out) { \
        OPERANDS(T); \
        out[get_global_id(0)] = (long16)( \
            abs(v.x), abs_diff(v.x, v.y), add_sat(v.x, v.y), sub_sat(v.x, v.y), \
            hadd(v.x, v.y), rhadd(v.x, v.y), mul_hi(v.x, v.y), mad_hi(v.x, v.y, v.z), \
            mad_sat(v.x, (T)(v.y % 3), v.z), rotate(v.x, v.y), popcount(v.x), clz((T)(v.x >> offset)), \
            bit_reverse(v.x), bitfield_extract_unsigned(v.x, offset, count), \
            bitfield_extract_signed(v.x, offset, count), bitfield_insert(v.x, v.y, offset, count)); \
    } \
    kernel void defined_##T(global const T##4 *in, global long16 *out) { \
        OPERANDS(T); \
        long x = v.x, y = v.y, z = v.z, ones = 0, zeros = width; \
        for (int i = 0; i < width; i++) { \
            ones += x >> i & 1; \
            if (x >> offset >> i & 1) zeros = width - 1 - i; \
        } \
        long field = gather_bits(x, offset, 1, count, width), span = 1L << count; \
        out[get_global_id(0)] = (long16)( \
            x < 0 ? -x : x, x < y ? y - x : x - y, \
            saturate(x + y, least, greatest), saturate(x - y, least, greatest), \
            (x + y) >> 1, (x + y + 1) >> 1, x * y >> width, (T)((x * y >> width) + z), \
            saturate(x * (y % 3) + z, least, greatest), (T)gather_bits(x, -y % width, 1, width, width), \
            ones, zeros, (T)gather_bits(x, -1, -1, width, width), field, \
            2 * field < span ? field : field - span, (T)(x + (((y & (span - 1)) - field) << offset))); \
    }
KERNELS(char, CHAR_MIN, CHAR_MAX)
KERNELS(ushort, 0, USHRT_MAX)
KERNELS(int, INT_MIN, INT_MAX)

kernel void mad_sat_long(global const long3 *in, global long *out) {
    long3 v = in[get_global_id(0)];
    out[get_global_id(0)] = mad_sat(v.x, v.y, v.z);
}

kernel void dots(uint x, global int4 *out) {
    *out = (int4)(dot_4x8packed_uu_uint(x, x), dot(as_char4(x), as_char4(x)),
                  dot_4x8packed_us_int(x, x), dot_acc_sat_4x8packed_ss_int(x, x, INT_MAX - 5));
}
