/*!
# The first sub-group waits on a semaphore that the last one posts.

[config]
name: sub_group_semaphore
kernel_name: k
build_options: -cl-std=CL3.0

[test]
name: one group
dimensions: 1
global_size: 64 0 0
local_size: 64 0 0
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 2
!*/

kernel void k(global atomic_int *count) {
    if (get_sub_group_local_id() != 0) return;
    if (get_sub_group_id() == get_num_sub_groups() - 1) atomic_fetch_add(count, 3);
    if (get_sub_group_id() == 0) {
        int seen;
        do seen = atomic_load(count);
        while (seen == 0 || !atomic_compare_exchange_strong(count, &seen, seen - 1));
    }
}
