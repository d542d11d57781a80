/*!
# Each group waits for the sum of those before it.

[config]
name: chained_scan
kernel_name: k

[test]
name: 512 groups
dimensions: 1
global_size: 16384 0 0
local_size: 32 0 0
arg_in: 0 buffer int[512] repeat 0
arg_out: 1 buffer int[1] 512
!*/

kernel void k(volatile global int *sums, global int *total) {
    int group = get_group_id(0), before = 0;
    if (get_local_id(0) == 0) {
        while (group > 0 && (before = sums[group - 1]) == 0) {}
        sums[group] = before + 1;
        if (group == get_num_groups(0) - 1) *total = before + 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
