/*!
[config]
clc_version_min: 30
global_size: 8 0 0
local_size: 4 0 0

[test]
kernel_name: no_barrier
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: too_eager
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: wrong_fence
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: across_groups
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: reset_counter
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: half_arrive
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: two_barriers
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: early_total
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0
!*/

kernel void no_barrier(global int *in, global int *out) {
    local int tile[4];
    if (get_local_id(0) == 0) tile[0] = in[0];
    out[get_global_id(0)] = tile[0]; // bug: data race within a work-group at offset 0 of `tile`
}

kernel void too_eager(global int *in, global int *out) {
    local int tile[4];
    tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[3];
    tile[get_local_id(0)] = 2; // bug: data race within a work-group at offset 12 of `tile`
}

kernel void wrong_fence(global int *in, global int *out) {
    in[get_global_id(0)] += 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = in[get_global_id(0) ^ 1]; // bug: data race within a work-group
}

kernel void across_groups(global int *in, global int *out) {
    out[get_local_id(0)] = get_group_id(0); // bug: data race between work-groups at offset 0 of `out`
}

kernel void reset_counter(global int *in, global int *out) {
    if (get_global_id(0) == 0) out[0] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(out); // bug: data race between work-groups
}

kernel void half_arrive(global int *in, global int *out) {
    if (get_local_id(0) >= 2) return;
    barrier(CLK_LOCAL_MEM_FENCE); // bug: barrier divergence: 2 of 4 work-items
}

kernel void two_barriers(global int *in, global int *out) {
    if (get_local_id(0) == 0)
        barrier(CLK_LOCAL_MEM_FENCE); // bug: barrier divergence: 1 of 4 work-items
    else
        barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void early_total(global int *in, global int *out) {
    atomic_inc(out);
    if (get_global_id(0) == 7) in[0] = out[0]; // bug: data race between work-groups at offset 0 of `out`
}
