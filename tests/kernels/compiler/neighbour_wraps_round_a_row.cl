/*!
[config]
name: the last work-item's neighbour is the first of its row
kernel_name: k
dimensions: 2

[test]
global_size: 8 4 0
local_size: 8 2 0
arg_in: 1 buffer ushort[32] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
arg_out: 0 buffer uchar[32] 9 10 11 12 13 14 15 8 17 18 19 20 21 22 23 16 25 26 27 28 29 30 31 24 1 2 3 4 5 6 7 0
!*/
kernel void k(global uchar *out, global const ushort *in) {
    uint x = get_global_id(0), y = get_global_id(1);
    uint width = get_global_size(0), height = get_global_size(1);
    out[(int)(y * width + x)] = in[(int)((y + 1) % height * width + (x + 1) % width)];
}
