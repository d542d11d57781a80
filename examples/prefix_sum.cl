/*!
# A fast kernel, tested on random input against one that is plainly right.
[config]
name: prefix sum

[test]
name: four groups of 64
kernel_name: prefix_sum
reference_kernel: plain_version
passes: 8
global_size: 256 0 0
local_size: 64 0 0
arg_in:  0 buffer int[256] random 0 15
arg_out: 1 buffer int[256] reference
arg_in:  2 buffer int[64] NULL          # Local memory.
!*/

kernel void prefix_sum(global const int *in, global int *out, local int *sums) {
    size_t me = get_local_id(0);
    sums[me] = in[get_global_id(0)];
    for (size_t step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int earlier = me >= step ? sums[me - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[me] += earlier;
    }
    out[get_global_id(0)] = sums[me];
}

kernel void plain_version(global const int *in, global int *out, local int *unused) {
    size_t last = get_global_id(0);
    int sum = 0;
    for (size_t i = last - get_local_id(0); i <= last; i++) sum += in[i];
    out[last] = sum;
}
