/*!
[config]
name: the shuffles and blocks of cl_intel_subgroups
require_device_extensions: cl_intel_subgroups
global_size: 8 0 0
local_size: 8 0 0

[test]
name: shuffles run on into their second source
kernel_name: shuffles
global_size: 16 0 0
local_size: 16 0 0
arg_out: 0 buffer int4[16] 7 5 2 106 6 4 4 106 5 7 6 106 4 6 5 1 3 1 7 1 2 0 101 1 1 3 100 4 0 2 102 4 15 13 10 114 14 12 12 \
        114 13 15 14 114 12 14 13 9 11 9 15 9 10 8 109 9 9 11 108 12 8 10 110 12

[test]
name: the rows of a block in a buffer are a sub-group apart
kernel_name: buffers
arg_in: 0 buffer ushort[32] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
arg_out: 1 buffer ulong[32] 24 125 226 327 428 529 630 731 16 117 218 319 420 521 622 723 8 109 210 311 412 513 614 715 0 101 \
        202 303 404 505 606 707

[test]
name: an image is read as bytes, with those of the nearest pixel outside it
kernel_name: read_blocks
arg_in: 0 image uint 50462976 117835012 185207048 252579084 319951120 387323156 454695192 522067228 589439264 656811300 \
        724183336 791555372 858927408 926299444 993671480 1061043516 1128415552 1195787588 image_type 2d image_width 6 image_height 3 \
        image_channel_order R image_channel_data_type UNSIGNED_INT32
arg_out: 1 buffer uint4[8] 858927408 858927408 1027 1 858927408 858927408 1541 2 926299444 926299444 2055 3 993671480 993671480 \
        2569 4 1061043516 1061043516 3083 5 1128415552 1128415552 3597 6 1195787588 1195787588 4111 7 \
        1195787588 1195787588 4625 8

[test]
name: a write outside an image does nothing
kernel_name: write_blocks
arg_out: 0 image uint 11 21 31 41 51 61 12 22 32 42 52 62 image_type 2d image_width 6 image_height 2 \
        image_channel_order R image_channel_data_type UNSIGNED_INT32
!*/

kernel void shuffles(global int4 *out) {
    int id = get_local_id(0), lane = get_sub_group_local_id();
    uint distance = lane % 3 + 2;
    out[id] = (int4)(intel_sub_group_shuffle((float2)(0, id), 7 - lane).y,
                     intel_sub_group_shuffle_xor((char)id, 5),
                     intel_sub_group_shuffle_down((short3)id, (short3)(100 + id), distance).z,
                     intel_sub_group_shuffle_up(100L + id, (long)id, distance));
}

kernel void buffers(global const ushort *in, global ulong *out) {
    ulong4 reversed = convert_ulong4(intel_sub_group_block_read_us4(in).wzyx);
    intel_sub_group_block_write_ul4(out, reversed + 100 * get_sub_group_local_id());
}

kernel void read_blocks(read_only image2d_t image, global uint4 *out) {
    out[get_local_id(0)] = (uint4)(intel_sub_group_block_read2(image, (int2)(-4, 2)),
                                   intel_sub_group_block_read_us(image, (int2)(3, 0)),
                                   intel_sub_group_block_read_uc(image, (int2)(1, -1)));
}

kernel void write_blocks(write_only image2d_t image) {
    uint4 rows = 10 * get_sub_group_local_id() + (uint4)(0, 1, 2, 3);
    intel_sub_group_block_write4(image, (int2)(-4, -1), rows);
}
