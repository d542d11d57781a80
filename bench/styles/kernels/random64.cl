// Counts the points of a xorshift sequence, on 64-bit integers, that fall in a quarter circle.
ulong next(ulong *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

__kernel void darts(__global const ulong *seeds, __global uint *hits, const int throws)
{
    ulong state = seeds[get_global_id(0)] * 0x9E3779B97F4A7C15ul | 1;
    uint inside = 0;
    for (int i = 0; i < throws; i++) {
        const ulong bits = next(&state);
        const ulong x = bits >> 33, y = bits & 0x7FFFFFFF;
        inside += x * x + y * y < 1ul << 62;
    }
    hits[get_global_id(0)] = inside;
}
