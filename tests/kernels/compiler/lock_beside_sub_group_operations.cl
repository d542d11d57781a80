/*!
# The items of one sub-group share a lock, and must still do its operations together. In round r of 3,
# each of the 20 items adds 1 under the lock, and r + 1 to a sum over the group. So each sum is 20 * 6.

[config]
name: lock_beside_sub_group_operations
build_options: -cl-std=CL3.0
dimensions: 1
global_size: 40 0 0
local_size: 20 0 0

[test]
name: a work-group function
kernel_name: over_the_group
arg_in: 0 buffer int[1] 0
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 120
arg_out: 2 buffer int[40] repeat 120

[test]
name: a sub-group function in the last round alone
kernel_name: over_the_sub_group
arg_in: 0 buffer int[1] 0
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 120
arg_out: 2 buffer int[40] repeat 1
!*/

void add_one(volatile global int *lock, volatile global int *total) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *total += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}

kernel void over_the_group(volatile global int *lock, volatile global int *total, global int *sums) {
    int sum = 0;
    for (int round = 0; round < 3; round++) {
        add_one(lock, total);
        sum += work_group_reduce_add(round + 1);
    }
    sums[get_global_id(0)] = sum;
}

kernel void over_the_sub_group(volatile global int *lock, volatile global int *total, global int *is_whole) {
#pragma nounroll
    for (int round = 0; round < 3; round++) {
        if (round == 2) is_whole[get_global_id(0)] = sub_group_reduce_add(1) == get_sub_group_size();
        add_one(lock, total);
    }
}
