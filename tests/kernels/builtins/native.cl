/*!
[config]
name: native functions and whole powers

[test]
name: native functions keep five digits of the full ones
kernel_name: native
reference_kernel: full
global_size: 512 0 0
local_size: 64 0 0
arg_in: 0 buffer float[512] random -1 1
arg_out: 1 buffer float8[512] reference tolerance 1e-5

[test]
name: native functions at the ends of their ranges
kernel_name: ends
arg_in: 0 buffer float[3] -1000 1000 0
arg_out: 1 buffer float[4] 0 inf -inf 0

[test]
name: powers of ten, and their logarithms, are exact
kernel_name: tens
global_size: 8 0 0
arg_out: 0 buffer float4[8] 1 1 1 0  10 10 10 1  1e2 1e2 1e2 2  1e3 1e3 1e3 3 \
                            1e4 1e4 1e4 4  1e5 1e5 1e5 5  1e6 1e6 1e6 6  1e7 1e7 1e7 7
!*/

#define SAMPLES(name, f) \
    kernel void name(global const float *in, global float8 *out) { \
        float x = in[get_global_id(0)], a = fabs(x) + 0.01f; \
        out[get_global_id(0)] = (float8)(f(sin)(100 * x), f(cos)(100 * x), f(tan)(x), f(exp)(x), \
                                         f(exp10)(-a), f(log)(a), f(log10)(1e9f * a), f(powr)(a, 2.5f)); \
    }
#define NATIVE(name) native_##name
#define FULL(name) name
SAMPLES(native, NATIVE)
SAMPLES(full, FULL)

kernel void ends(global const float *in, global float4 *out) {
    *out = (float4)(native_exp(in[0]), native_exp(in[1]), native_log(in[2]), native_powr(in[2], 0.5f));
}

kernel void tens(global float4 *out) {
    int n = get_global_id(0);
    float power = pown(10.0f, n);
    out[n] = (float4)(pow(10.0f, (float)n), power, exp10((float)n), log10(power));
}
