// A random kernel in which LLVM 18 calls the C library's fminf.
/*!
[config]
name: fmin and fmax of halves link
kernel_name: k
build_options: -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt

[test]
dimensions: 1
global_size: 1 1 1
global_offset: 0 0 0
arg_in: 0 buffer uint[8] repeat 0 1 2 3 4 5 6
arg_out: 0 buffer uint[8] 16128 1 2 3 4 5 6 0
arg_in: 1 buffer uint[8] repeat 0 1 2 3 4 5 6
arg_out: 1 buffer uint[8] 0 1 2 3 4 5 6 0
arg_in: 2 buffer uint[18] repeat 0
arg_out: 2 buffer uint[18] 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
arg_in: 3 buffer uint[66048] repeat 124 2147483649 6 3015363967 1 8 1 121 2003747925 1480557404 7 8 3 65536 5 2147483651 7 1 4294967287 4 4 2 259 3466843795 129 4 3035484075 4 2 3 4294967292 9 4 7 34 4294967287 3 7 3798532652 6 1 8 1 1241867630 1260482258 4294967293 32768 1 3563282368 0 63 32758 9 117 248 3 65525 1 0 2147483636 1
arg_in: 4 buffer uchar[66048] repeat 112 19 63 245 3 250 4 9 1 4 5 8 0 2 252 39 168 245 0 253 21 7 1 1 7 248 248 0 25 1 70 248 4 7 1 3 70 5 0 3 5 6 53 1 0 4 130 33 65 1 8 8 3 119 55 3 3 244 170 9 2
arg_in: 5 uint 1
arg_in: 6 uint 8
!*/
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
uint observe_half(half x) { return isnan(x) ? 0 : as_ushort(x); }

kernel void k(global uint * out0, global uint * out1, global uint * counters, global const uint *restrict in0, global const uchar *restrict in1, uint n0, uint n1) {
    in0 += 512, in1 += 512;
    half4 v2 = 0;
    v2 = (fmax((half4)(5.960464477539063e-8f), convert_half4(vload4(0, &in1[0u]))) + (half4)(0));
    v2 = (fmin(v2, (half4)(1.75e0f)) + (half4)(0));
    out0[0u] = observe_half(v2.y);
}
