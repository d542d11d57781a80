/*!
[config]
name: vectors convert to double and half by the sign of their type
kernel_name: k
dimensions: 1
global_size: 1 0 0

[test]
arg_in: 0 buffer int[2] -1 2051
arg_out: 1 buffer double[8] -1 2051 4294967295 2051 -1 2052 -1 2050
!*/
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void k(global const int2 *in, global double2 *out) {
    out[0] = convert_double2(*in);
    out[1] = convert_double2(as_uint2(*in));
    out[2] = convert_double2(convert_half2(*in));
    out[3] = convert_double2(convert_half2_rtz(*in));
}
