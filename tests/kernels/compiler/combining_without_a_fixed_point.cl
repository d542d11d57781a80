// A random kernel for which LLVM's instcombine needs a second round, which it takes for a fatal error.
/*!
[config]
name: scalar code compiles although instcombine could do more
kernel_name: k
build_options: -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt

[test]
dimensions: 3
global_size: 1 1 4
global_offset: 0 0 0
arg_in: 0 buffer uint[8] repeat 0 1 2 3 4 5 6
arg_out: 0 buffer uint[8] 0 0 0 0 4 5 6 0
arg_in: 1 buffer uint[8] repeat 0 1 2 3 4 5 6
arg_out: 1 buffer uint[8] 0 1 2 3 4 5 6 0
arg_in: 2 buffer uint[18] repeat 0
arg_out: 2 buffer uint[18] 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
arg_in: 3 buffer float[66048] repeat 0e0 2e0 2.598223766882353e18 1e0 2e0 1.957321909385298e17 2.5e-1 2e0 1e0 NaN -0e0 0e0 1e0 8.192e3 1.25e0 1e0 1.75e0 1.0509738482436128e-42 2.25e0 inf 6.3e1 0e0 5.36870912e8 5e-1 1e0 5.36870912e8 1.75e0 5e-1 -0e0 1.073741824e9 7.5e-1 0e0 2.25e0 1e0 7.810595939869e17 2e0 2.5e-1 1.75e0 5.36870912e8 -1.3333333730697632e0 2.95e1 7.5e-1 2.25e0 1e0 7.5e-1 1.3214244518583025e-42 1.073741824e9 1.25e0 5e-1 -1e0 2.5e-1 2.305843009213694e18 1.7e1 0e0 2e0 0e0 1.5e0 7.5e-1 2.25e0 4.119817485114962e-43 8e0
arg_in: 4 buffer uint[66048] repeat 2444940312 5 2 32759 255 6 5 128 4151791525 9 1 16 6 61 2 4 6 2 7 1280611296 51 2 125 7 55 8 1 1 9 1 8 32 3343451914 2 4294967284 4294967293 4 8 4 4294967287 28 6 1602982084 32766 3802659577 59 4294967287 7 1942619698 255 8 5 1 246 33 1 4 258 128 2147483644 4294967294
arg_in: 5 uint 65536
arg_in: 6 uint 7
!*/
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
struct S { uint a; uchar b; ushort c[3]; long d; uint4 v; };

kernel void k(global uint * out0, global uint * out1, global uint * counters, global const float *restrict in0, global const uint *restrict in1, uint n0, uint n1) {
    in0 += 512, in1 += 512;
    int v0 = 0;
    struct S v5 = {0};
    ulong v6 = 0;
    v0 = (int)get_global_id(2);
    for (v6 = (ulong)(0); (v6 < (ulong)convert_int_sat((half)(short)v0)); v6 = (v6 + (ulong)(1))) {
        v5.v = (v5.v + convert_uint4_sat(vload4(0, &in0[(int)(10)])));
    }
    out0[get_global_linear_id()] = ((uint)v5.c[((uint)(short)get_global_linear_id() % 3u)] + (v5.v).s2);
}
