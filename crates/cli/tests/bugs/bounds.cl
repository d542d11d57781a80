/*!
[config]
clc_version_min: 30
global_size: 8 0 0
local_size: 4 0 0

[test]
kernel_name: past_global
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: into_neighbour
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: before_local
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: past_private
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: past_constant
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: null
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: misaligned
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: through_built_in
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: past_images
arg_in: 0 image float repeat 1 image_type 2d image_width 7 image_height 2 \
    image_channel_order R image_channel_data_type FLOAT
arg_out: 1 image float repeat 1 image_type 2d image_width 7 image_height 2 \
    image_channel_order R image_channel_data_type FLOAT
!*/

int next(global int *data, int i) {
    return data[i + 1]; // bug: out-of-bounds read of 4 bytes at offset 32 of `in` (global, 32 bytes)
}

kernel void past_global(global int *in, global int *out) {
    out[get_global_id(0)] = next(in, get_global_id(0));
}

kernel void into_neighbour(global int *in, global int *out) {
    in[out - in] = 1; // bug: of `in`
}

kernel void before_local(global int *in, global int *out) {
    local int first[4], second[4];
    first[get_local_id(0)] = 0;
    second[(int)get_local_id(0) - 1] = 1; // bug: write of 4 bytes at offset -4 of `second` (local
}

kernel void past_private(global int *in, global int *out) {
    int own[7];
    own[in[get_global_id(0)]] = 1; // bug: at offset 28 of `own` (private, 28 bytes)
}

constant char digits[4] = {3, 1, 4, 1};

kernel void past_constant(global int *in, global int *out) {
    out[get_global_id(0)] = digits[get_global_id(0)]; // bug: at offset 4 of `digits` (constant
}

kernel void null(global int *in, global int *out) {
    global int *chosen = in[0] ? out : 0;
    chosen[2] = 1; // bug: write of 4 bytes through a null pointer
}

kernel void misaligned(global int *in, global int *out) {
    out[get_global_id(0)] = (*(global int4 *)(in + 1)).x; // bug: misaligned read at offset 4
}

kernel void through_built_in(global int *in, global int *out) {
    atomic_inc(out + 8); // bug: out-of-bounds write of 4 bytes at offset 32 of `out`
}

kernel void past_images(read_only image2d_t from, write_only image2d_t to) {
    int x = get_global_id(0);
    float4 colour = read_imagef(from, (int2)(x - 1, 1)); // bug: read of pixel (-1, 1, 0) of `from` (image, 7 x 2 x 1
    write_imagef(to, (int2)(x, 0), colour); // bug: out-of-bounds write of pixel (7, 0, 0) of `to`
}
