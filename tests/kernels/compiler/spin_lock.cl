/*!
# Items of one group take a lock in turn. In lockstep, its holder would never get to release it.

[config]
name: spin_lock
kernel_name: k

[test]
name: 3 groups
dimensions: 1
global_size: 60 0 0
local_size: 20 0 0
arg_in: 0 buffer int[1] 0
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 1770
!*/

kernel void k(volatile global int *lock, volatile global int *total) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    *total += get_global_id(0);
    atomic_xchg(lock, 0);
}
