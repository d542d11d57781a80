/*!
# Sub-groups make independent progress. Here each waits for the one after it, and then for a barrier.
# Sub-group s of n takes turn n - 1 - s in each round, so every item ends with 2 * (n - 1) + n.

[config]
name: sub_groups_wait_for_each_other
kernel_name: k
build_options: -cl-std=CL3.0

[test]
name: 2 groups
dimensions: 1
global_size: 140 0 0
local_size: 70 0 0
arg_in: 0 buffer int[2] 0 0
arg_out: 1 buffer int[140] repeat 1
!*/

void wait_for(volatile global int *turn, int own) {
    while (atomic_or(turn, 0) != own) {}
}

kernel void k(volatile global int *turns, global int *is_right) {
    volatile global int *turn = turns + get_group_id(0);
    int count = get_num_sub_groups(), sum = 0;
    for (int round = 0; round < 2; round++) {
        int own = round * count + count - 1 - get_sub_group_id(), seen = 0;
        if (get_sub_group_local_id() == 0) {
            wait_for(turn, own);
            seen = atomic_inc(turn);
        }
        sum += sub_group_broadcast(seen, 0) + get_sub_group_id();
        barrier(CLK_GLOBAL_MEM_FENCE);
        sum += *turn - (round + 1) * count;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    is_right[get_global_id(0)] = sum == 2 * (count - 1) + count;
}
