/*!
[config]
name: lengths survive overflow and underflow

[test]
kernel_name: measure
global_size: 5 0 0
arg_in: 0 buffer float2[5] 3e30 -4e30  0x3p-140 0x4p-140  0 0  inf -7  nan inf
arg_out: 1 buffer float4[5] 0.6 -0.8 5e30 5e30  0.6 0.8 0x5p-140 0x5p-140  0 0 0 0 \
                            1 0 inf inf  nan nan nan inf tolerance 3 ulp
!*/

kernel void measure(global const float2 *in, global float4 *out) {
    float2 p = in[get_global_id(0)];
    out[get_global_id(0)] = (float4)(normalize(p), length(p), hypot(p.x, p.y));
}
