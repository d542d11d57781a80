/*!
# A plain volatile store releases the lock. The barrier after it must not hold up that store.

[config]
name: lock_released_before_a_barrier
kernel_name: k

[test]
name: 2 groups
dimensions: 1
global_size: 64 0 0
local_size: 32 0 0
arg_out: 0 buffer int[2] 496 1520
!*/

kernel void k(global int *totals) {
    volatile local int lock, total;
    if (get_local_id(0) == 0) lock = total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (atomic_cmpxchg(&lock, 0, 1) != 0) {}
    total += get_global_id(0);
    lock = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) totals[get_group_id(0)] = total;
}
