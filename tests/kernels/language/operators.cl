/*!
[config]
name: operators on scalars, vectors and pointers
require_device_extensions: cl_khr_fp16 cl_khr_fp64

[test]
kernel_name: scalars
arg_in: 0 int 5
arg_out: 1 buffer int[10] 44 1 -2 -1 10 1 57 3 0 7

[test]
kernel_name: vectors
arg_in: 0 int4 1 -2 3 -4
arg_out: 1 buffer int4[8] 0 -1 0 -1  9 -2 9 -4  1 3 3 1  -1 -1 -1 -1  \
                          2 -4 6 -8  1 -2 7 -4  -4 3 -4 0  0 0 -1 -1

[test]
kernel_name: reinterpretation
arg_in: 0 ulong 0x0807060504030201
arg_out: 1 buffer uint[4] 0x08070605 0x0403 0x01020304 0x3f800000

[test]
kernel_name: halves
arg_in: 0 float 2048
arg_out: 1 buffer float[3] 2048 2050 2050

[test]
kernel_name: pointers
arg_in: 0 int 2
arg_out: 1 buffer int[5] 7 -2 1 5 1
!*/
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

inline int bump(int *counter) { return ++*counter; }

kernel void scalars(int five, global int *out) {
    uchar narrow = 255;
    narrow += five * 9;
    out[0] = narrow;
    out[1] = -five > 1u;
    out[2] = -five / 2;
    out[3] = -five % 2;
    out[4] = five << 33;
    bool truth = five * 0.1f;
    truth++;
    out[5] = truth;
    int old = five++;
    out[6] = old * 10 + ++five;
    // The call is made before the variable is read.
    int counter = 1;
    counter += bump(&counter) - 1;
    out[7] = counter;
    out[8] = counter == 0 && bump(&counter);
    int scaled = counter;
    scaled *= 2.5f;
    out[9] = scaled;
}

kernel void vectors(int4 v, global int4 *out) {
    out[0] = v < 0;
    out[1] = v ? v : 9;
    out[2] = (int4)(v.even, v.zx);
    out[3] = (int4)true;
    out[4] = v << (int4)(33);
    int4 w = v;
    w[v.z - 1] = 7;
    out[5] = w;
    w = 0;
    w.zyx.lo = v.wz;
    w.s0 += v.odd.y;
    out[6] = w;
    out[7] = !(v.xyzw * (int4)(1, 1, 0, 0)) && v;
}

kernel void reinterpretation(ulong bytes, global uint *out) {
    out[0] = as_uint2(bytes).y;
    out[1] = as_ushort4(as_double(bytes)).y;
    out[2] = as_uint(as_uchar8(bytes).s3210);
    union { float f; struct { ushort low, high; }; } one = { 1.0f };
    out[3] = one.high << 16 | ((ushort *)&one)[0];
}

// Each operation rounds to half, where the neighbours of 2048 are 2047 and 2050.
kernel void halves(float large, global float *out) {
    half h = large;
    out[0] = h + 1 + 1;
    out[1] = h + 1.0f + 1;
    out[2] = (half)(large + 1.0 + 0x1p-30);
}

kernel void pointers(int two, global int *out) {
    int grid[2][3] = { 1, 2, 3, 5, 7 };
    int (*row)[3] = grid + two - 1;
    out[0] = (*row)[1];
    out[1] = &grid[0][1] - *row;
    out[2] = (void *)grid + 12 == (void *)row;
    out[3] = *(int *)((uintptr_t)grid + 12);
    out[4] = (two ? row : 0) != NULL;
}
