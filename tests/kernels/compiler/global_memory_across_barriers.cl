/*!
# An item reads the same element before and after a barrier, and another item writes it in between.

[config]
name: global_memory_across_barriers
kernel_name: k

[test]
name: one group
dimensions: 1
global_size: 64 0 0
local_size: 64 0 0
arg_in: 0 buffer int[1] 3
arg_out: 0 buffer int[1] 10
arg_out: 1 buffer int[64] repeat 7
!*/

kernel void k(global int *cell, global int *change) {
    int before = *cell;
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (int i = get_local_id(0); i < 1; i += get_local_size(0)) cell[i] = 10;
    barrier(CLK_GLOBAL_MEM_FENCE);
    change[get_global_id(0)] = *cell - before;
}
