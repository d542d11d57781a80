/*!
# Whole and partial vectors are gathered and stored by some lanes only. The rest keep their
# contents.

[config]
name: vectors_under_masks
kernel_name: k

[test]
name: group 35
dimensions: 1
global_size: 35 0 0
local_size: 35 0 0
arg_in: 0 buffer int4[35] repeat -1
arg_out: 0 buffer int4[35] 40 40 17 37 7 -1 8 -1 14 14 37 34 24 24 24 21 5 -1 6 -1 23 23 23 \
    20 33 33 33 30 1 -1 2 -1 32 32 32 29 19 19 19 16 22 -1 0 -1 16 16 16 13 26 26 26 23 20 -1 21 \
    -1 25 25 25 22 12 12 12 9 16 -1 17 -1 34 11 11 31 21 21 21 18 14 -1 15 -1 18 18 18 15 7 7 30 \
    27 12 -1 13 -1 27 27 4 24 37 37 37 34 8 -1 9 -1 13 13 13 10 23 23 23 20 6 -1 7 -1 20 43 43 \
    40 32 32 32 29 4 -1 5 -1 29 29 29 26 16 16 16 13 0 -1 1 -1
arg_in: 1 buffer int4[35] repeat 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22
arg_in: 2 buffer uchar4[35] repeat 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 \
    22
arg_out: 2 buffer uchar4[35] 0 1 2 3 5 6 7 254 9 10 11 2 13 14 15 6 17 18 19 10 20 21 22 0 2 \
    3 4 251 6 7 8 255 10 11 12 3 14 15 16 7 17 18 19 20 22 0 1 15 3 4 5 252 7 8 9 0 11 12 13 4 \
    14 15 16 17 19 20 21 12 0 1 2 16 4 5 6 253 8 9 10 1 11 12 13 14 16 17 18 9 20 21 22 13 1 2 3 \
    250 5 6 7 254 8 9 10 11 13 14 15 6 17 18 19 10 21 22 0 14 2 3 4 251 5 6 7 8 10 11 12 3 14 15 \
    16 7 18 19 20 11 22 0 1 15
arg_out: 3 buffer long2[35] 2 0 18 -18 11 -1 4 -19 20 -2 13 -20 6 -3 22 -21 15 -4 6 -22 22 \
    -5 15 -23 8 -6 1 -24 17 -7 10 -25 3 -8 19 -26 10 -9 3 -27 19 -10 12 -28 5 -11 21 -29 14 -12 \
    7 -30 0 -13 14 -31 7 -14 0 -32 16 -15 9 -33 2 -16 18 -34 11 -17
!*/

kernel void k(global int4 *out, global const int4 *in, global uchar4 *pixels, global long2 *pairs) {
    int id = get_global_id(0);
    int4 far = in[id * 8 % 35];
    if (id % 3)
        out[34 - id] = far.wzyx + in[id].xyzx;
    else
        out[34 - id].xz = far.xy;
    if (id % 5)
        pixels[id] = pixels[id].yzwx + (uchar4)(0, 0, 0, 250);
    pairs[id * 2 % 35] = (long2)(far.z, -id);
}
