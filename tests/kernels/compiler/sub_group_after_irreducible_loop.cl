/*!
# Items leave a loop with two entries at different times, and meet again for a reduction.

[config]
name: sub_group_after_irreducible_loop
kernel_name: k
build_options: -cl-std=CL3.0

[test]
name: group 5
dimensions: 1
global_size: 5 0 0
local_size: 5 0 0
arg_out: 0 buffer int[5] 22 22 22 22 22
!*/

kernel void k(global int *out) {
    int id = get_global_id(0), count = 0;
    if (id & 1)
        goto middle;
    while (count < 2 * id) {
        count++;
    middle:
        count++;
    }
    out[id] = sub_group_reduce_add(count);
}
