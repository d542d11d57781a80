/*!
[config]
clc_version_min: 30
global_size: 8 0 0
local_size: 4 0 0

[test]
kernel_name: same_value
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: padding
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: unused_garbage
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: last_group_sums
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: neighbouring_bytes
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: through_integers
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: clamped_pixels
arg_in: 0 image float repeat 1 image_type 2d image_width 7 image_height 2 \
    image_channel_order R image_channel_data_type FLOAT
arg_out: 1 buffer float[8] repeat 1

[test]
kernel_name: absent_buffer
arg_in: 0 buffer int[4] NULL
arg_in: 1 buffer int[4] NULL

[test]
kernel_name: guarded_garbage
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0
arg_in: 2 long -1
!*/

// Each of these looks like a bug to a careless checker.

kernel void same_value(global int *in, global int *out) {
    if (in[get_global_id(0)] > 2) out[0] = 1;
}

typedef struct {
    char small;
    long large;
} padded;

kernel void padding(global int *in, global int *out) {
    padded made[2];
    made[in[0]].small = 1;
    made[in[0]].large = 2;
    padded copy = made[in[0]];
    if (get_global_id(0) == 0) *(global padded *)out = copy;
}

kernel void unused_garbage(global int *in, global int *out) {
    local int tile[4];
    size_t me = get_local_id(0);
    if (me < 2) tile[me] = 1;
    int2 pair;
    pair.x = tile[me] * 2;
    out[get_global_id(0)] = select(0, pair.x, me < 2);
}

kernel void last_group_sums(global int *in, global int *out) {
    if (get_local_id(0) != 0) return;
    in[get_group_id(0)] = 5;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    if (atomic_inc(out) != 1) return;
    out[0] = 0;
    out[1] = in[0] + in[1];
}

kernel void neighbouring_bytes(global int *in, global int *out) {
    ((global char *)out)[get_global_id(0)] = get_global_id(0);
}

kernel void through_integers(global int *in, global int *out) {
    global int *own = (global int *)((ulong)out + 4 * get_global_id(0));
    *own = (own == out + get_global_id(0)) + (to_global((int *)own) != 0);
}

kernel void clamped_pixels(read_only image2d_t from, global float *out) {
    const sampler_t clamped = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    const sampler_t blended = CLK_ADDRESS_NONE | CLK_FILTER_LINEAR;
    out[get_global_id(0)] = read_imagef(from, clamped, (int2)(9, -1)).x +
                            read_imagef(from, blended, (float2)(6.5f, 1.5f)).x;
}

kernel void absent_buffer(global int *optional, local int *tile) {
    tile[get_local_id(0)] = optional ? *optional : 0;
}

kernel void guarded_garbage(global int *in, global int *out, long all_ones) {
    int i = get_global_id(0), previous;
    if (i > 0) previous = in[i - 1];
    out[i] = (i == 0 || previous != i) + (previous & (i > 0 ? all_ones : 0));
    if (i != 0 && previous > 1) out[i] += i != 0 && 8 / i;
}
