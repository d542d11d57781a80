/*!
# Items that leave a loop early wait for the rest of their sub-group, also in irreducible flow.
# Item i counts to i + 1, and 1 + 2 + 3 + 4 is 10.

[config]
name: sub_group_after_early_break
kernel_name: k
build_options: -cl-std=CL3.0

[test]
name: 4 items
dimensions: 1
global_size: 4 0 0
local_size: 4 0 0
arg_in: 0 buffer int[4] 1 2 3 4
arg_out: 1 buffer int[4] repeat 10
!*/

kernel void k(global int *limits, global int *out) {
    int id = get_global_id(0), count = 0;
    if (id & 1) goto middle;
    while (true) {
        if (count >= limits[id]) break;
    middle:
        count++;
        if (count == 2) continue;
        out[id] = count;
    }
    out[id] = sub_group_reduce_add(count);
}
