// One radix-2 Stockham pass over a batch of complex signals, held as float2.
float2 multiply(const float2 a, const float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

__kernel void fft_pass(__global const float2 *in, __global float2 *out, const int span)
{
    const int i = get_global_id(0), pairs = get_global_size(0);
    in += get_global_id(1) * 2 * pairs;
    out += get_global_id(1) * 2 * pairs;

    const int k = i & (span - 1);
    const float angle = -M_PI_F * k / span;
    const float2 a = in[i];
    const float2 b = multiply(in[i + pairs], (float2)(cos(angle), sin(angle)));
    out[2 * i - k] = a + b;
    out[2 * i - k + span] = a - b;
}
