/*!
[config]
name: choosing between a number and zero is not min or max
kernel_name: k
dimensions: 1

[test]
global_size: 1 0 0
arg_in: 1 float -0.0
arg_in: 2 double -0.0
arg_out: 0 buffer uint[4] 0 0x80000000 0 0x80000000
!*/
kernel void k(global float *out, float x, double y) {
    out[0] = x < 0 ? x : 0;
    out[1] = x > -0.0f ? x : -0.0f;
    out[2] = y < 0 ? y : 0;
    out[3] = -x > -0.0f ? -x : -0.0f;
}
