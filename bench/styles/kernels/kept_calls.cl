// A function so large that its calls stay calls: 3,072 add-rotate-xor rounds, written out.
#define ROUND(n)                       \
    a = (rotate(a, 24u) + b) ^ (n);    \
    b = rotate(b, 3u) ^ a;
#define ROUNDS_4(n) ROUND(n) ROUND(n + 1) ROUND(n + 2) ROUND(n + 3)
#define ROUNDS_16(n) ROUNDS_4(n) ROUNDS_4(n + 4) ROUNDS_4(n + 8) ROUNDS_4(n + 12)
#define ROUNDS_64(n) ROUNDS_16(n) ROUNDS_16(n + 16) ROUNDS_16(n + 32) ROUNDS_16(n + 48)
#define ROUNDS_256(n) ROUNDS_64(n) ROUNDS_64(n + 64) ROUNDS_64(n + 128) ROUNDS_64(n + 192)
#define ROUNDS_1024(n) ROUNDS_256(n) ROUNDS_256(n + 256) ROUNDS_256(n + 512) ROUNDS_256(n + 768)

__attribute__((noinline)) uint scramble(uint a, uint b)
{
    ROUNDS_1024(1) ROUNDS_1024(1025) ROUNDS_1024(2049)
    return a + b;
}

__kernel void stretch(__global const uint *keys, __global uint *tags)
{
    const uint key = keys[get_global_id(0)];
    tags[get_global_id(0)] = scramble(scramble(key, 1), key);
}
