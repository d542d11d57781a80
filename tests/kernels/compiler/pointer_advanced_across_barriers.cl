/*!
# A pointer with a stride lives across barriers, and items past the end return before the first.

[config]
name: pointer_advanced_across_barriers
kernel_name: k

[test]
name: 22 of 22 items
dimensions: 1
global_size: 22 0 0
local_size: 22 0 0
arg_in: 0 buffer int[22] repeat 0
arg_out: 0 buffer int[22] 9 6 12 18 15 12 9 15 12 9 6 12 18 15 12 9 15 12 9 6 12 12
arg_in: 1 buffer int[66] repeat 0 1 2 3 4 5 6 7 8
arg_in: 2 int 22
arg_in: 3 int 3

[test]
name: 13 of 22 items
dimensions: 1
global_size: 22 0 0
local_size: 22 0 0
arg_in: 0 buffer int[22] repeat 0
arg_out: 0 buffer int[22] 9 6 12 18 15 12 9 15 12 9 6 12 12 0 0 0 0 0 0 0 0 0
arg_in: 1 buffer int[66] repeat 0 1 2 3 4 5 6 7 8
arg_in: 2 int 13
arg_in: 3 int 3
!*/

kernel void k(global int *out, global const int *in, int n, int tiles) {
    local int tile[32];
    int id = get_local_id(0), sum = 0;
    if (id >= n)
        return;
    for (in += n - 1 - id; tiles > 0; tiles--, in += n) {
        tile[id] = *in;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[(id + 1) % n];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[id] += sum;
}
