/*!
[config]
clc_version_min: 30
global_size: 8 0 0
local_size: 4 0 0

[test]
kernel_name: unset_sum
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: unset_branch
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: unset_index
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: unset_counter
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: divide
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: unset_operand
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_in: 1 buffer int[8] repeat 0

[test]
kernel_name: unset_output
arg_in: 0 buffer int[8] 0 1 2 3 4 5 6 7
arg_out: 1 buffer int[8] 0 1 2 3 4 5 6 7
!*/

kernel void unset_sum(global int *in, global int *out) {
    float sum;
    for (int i = 0; i < 8; i++) sum += in[i];
    out[get_global_id(0)] = sqrt(sum); // bug: stored to global memory, from the variable `sum`
}

kernel void unset_branch(global int *in, global int *out) {
    local int tile[4];
    if (get_local_id(0) < 3) tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    int last = tile[3];
    if (last > 0) out[get_global_id(0)] = 1; // bug: a branch depends on an uninitialised value, from offset 12 of `tile`
}

kernel void unset_index(global int *in, global int *out) {
    int order[2];
    order[in[0]] = 0;
    out[get_global_id(0)] = in[order[1] & 7]; // bug: an address depends on an uninitialised value
}

kernel void unset_counter(global int *in, global int *out) {
    local int count;
    atomic_inc(&count); // bug: an atomic operation updates an uninitialised value
}

kernel void divide(global int *in, global int *out) {
    out[get_global_id(0)] = 100 % in[get_global_id(0)]; // bug: integer division by zero
}

kernel void unset_operand(global int *in, global int *out) {
    int count;
    atomic_add(out, count); // bug: an atomic operation is given an uninitialised value, from the variable `count`
}

kernel void unset_output(global int *in, global int *out) {
    out[get_global_id(0)] += in[get_global_id(0)]; // bug: stored to global memory, from offset 0 of `out`
}
