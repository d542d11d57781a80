// A large function, marked noinline and called from several places: ChaCha's twenty rounds.
#define QUARTER(a, b, c, d)                                  \
    x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], 16u);           \
    x[c] += x[d]; x[b] = rotate(x[b] ^ x[c], 12u);           \
    x[a] += x[b]; x[d] = rotate(x[d] ^ x[a], 8u);            \
    x[c] += x[d]; x[b] = rotate(x[b] ^ x[c], 7u);

__attribute__((noinline)) void permute(uint *x)
{
    for (int round = 0; round < 10; round++) {
        QUARTER(0, 4, 8, 12) QUARTER(1, 5, 9, 13) QUARTER(2, 6, 10, 14) QUARTER(3, 7, 11, 15)
        QUARTER(0, 5, 10, 15) QUARTER(1, 6, 11, 12) QUARTER(2, 7, 8, 13) QUARTER(3, 4, 9, 14)
    }
}

__kernel void sponge(__global const uint *keys, __global uint *tags)
{
    const uint key = keys[get_global_id(0)];
    uint x[16];
    for (int i = 0; i < 16; i++)
        x[i] = key + i;
    permute(x);
    x[0] ^= key;
    permute(x);
    if (x[1] & 1)
        permute(x);
    x[2] += key;
    permute(x);
    tags[get_global_id(0)] = x[0] ^ x[5] ^ x[10] ^ x[15];
}
