/*!
[config]
name: long long has 128 bits, as in Clang

[test]
kernel_name: arithmetic
arg_in: 0 ulong 0xfedcba9876543210
arg_in: 1 ulong 0x123456789abcdef
arg_out: 2 buffer ulong[16] \
    0x2236d88fe5618cf0 0x121fa00ad77d742 \
    0x7f6e5d4c3b2a19 0x0 \
    0x11b4e81b4e81b4d7 0x0 \
    0x2869eddd0a444124 0xffffb5c418670c54 \
    0xfffffffffffffe70 0xffffffffffffffff \
    0x38038927 0x0 \
    0x0 0x800000000000 \
    0x0 0x121fa00ad77d740

[test]
kernel_name: each_item_divides
global_size: 4 0 0
arg_in: 0 ulong2 0xfedcba9876543210 3
arg_out: 1 buffer ulong[4] 0x921f885eec552bb9 0x3fedcba987654321 0x1c69afd9918256b9 0xcc928bb817aa706

[test]
kernel_name: cases
global_size: 4 0 0
arg_in: 0 buffer ulong[8] 5 0  5 1  0xffffffffffffffff 0xffffffffffffffff  0xffffffffffffffff 0
arg_out: 1 buffer int[4] 1 2 3 0
!*/
typedef unsigned long long u128;

static u128 product(ulong a, ulong b) { return (u128)a * b; }

kernel void arithmetic(ulong a, ulong b, global u128 *out) {
    u128 p = product(a, b), divisor = (u128)b << 9;
    divisor++;
    out[0] = p;
    out[1] = p / divisor;
    out[2] = p % divisor;
    out[3] = -(long long)p / 1000;
    out[4] = -(long long)p % 1000;
    out[5] = a % 1000000007ULL;
    out[6] = 1ULL << b;
    out[7] = (double)p;
}

// The first two dividends need both words, and the others only one.
kernel void each_item_divides(u128 x, global ulong *out) {
    int i = get_global_id(0);
    out[i] = (x >> i) / (i + 7);
}

kernel void cases(global const long long *in, global int *out) {
    size_t i = get_global_id(0);
    switch (in[i]) {
    case 5: out[i] = 1; break;
    case 1LL << 64 | 5: out[i] = 2; break;
    case -1: out[i] = 3; break;
    default: out[i] = 0;
    }
}
