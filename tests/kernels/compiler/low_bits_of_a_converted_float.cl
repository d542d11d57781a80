/*!
[config]
name: the low bytes of a float are stored as bits, not as its value
kernel_name: k
dimensions: 1

[test]
global_size: 1 0 0
arg_in: 2 int 5
arg_out: 0 buffer uchar[2] 0 0
arg_out: 1 buffer ushort[1] 0
!*/
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global uchar *bytes, global ushort *shorts, int n) {
    bytes[0] = as_uint((float)n);
    bytes[1] = as_ushort((half)n);
    shorts[0] = as_uint((float)n);
}
